//! The ways into opless from other tools, with those tools: pre-commit, flux, kustomize, bash and an API server.

mod deploy;
mod hooks;
mod immutable;
mod tools;
