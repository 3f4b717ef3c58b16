//! The ways into opless from other tools, with those tools: pre-commit, flux, kustomize, buildah,
//! bash and an API server.

mod deploy;
mod hooks;
mod images;
mod observer_git;
mod patch_files;
mod release;
mod sync_tools;
mod tools;
mod units;
