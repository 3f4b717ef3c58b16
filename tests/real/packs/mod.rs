//! What real programs make of each built-in pack's manifests.

mod kamaji;
mod kong_powervs;
mod kubeslice;
mod prometheus;
