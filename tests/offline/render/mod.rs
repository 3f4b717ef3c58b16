//! `render` and `check`, through the real binary, on a small pack of this test's own.

mod convert;
mod errors;
mod folder;
mod for_folder;
mod ignored;
mod library;
mod lookups;
mod patch_files;
mod patches;
mod restart;
mod selection;
mod site;
mod slips;
mod uses;
mod values;
