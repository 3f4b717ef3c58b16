//! The files that users of an earlier release stored still open.

mod files;
