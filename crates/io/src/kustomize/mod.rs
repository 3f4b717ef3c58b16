//! Builds a kustomization with the real `kustomize`, once it is known to use only files of the
//! checkout.

mod inputs;

use std::path::PathBuf;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_data::source::Role;
use opless_data::yaml;
use opless_engine::project::paths::Named;

pub use inputs::KustomizeInputs;

use crate::files::Files;
use crate::git::scratch;
use crate::program::KUSTOMIZE;

/// The objects of the kustomization at `named`, and warnings about it. It may read only below the
/// real paths in `reach`.
pub fn build(
    named: &Named,
    reach: &[PathBuf],
    files: &Files,
) -> Result<(Vec<Node>, Diagnostics), Diagnostics> {
    let inputs = KustomizeInputs::of(named, reach, files);
    if !inputs.errors.is_empty() {
        return Err(inputs.errors);
    }
    let name = files.name(&named.path);
    let empty = scratch()?;
    let mut command = KUSTOMIZE.offline(empty.path());
    command.arg("build");
    // As in Flux, a file may lie above its kustomization. That is safe if all files are known.
    if !inputs.has_plugins {
        command.arg("--load-restrictor=LoadRestrictionsNone");
    }
    let said = KUSTOMIZE.run(command.arg(&inputs.root)).map_err(|error| error.at(named.origin))?;
    let text = said.map_err(|said| {
        let start = said.find("Error: ").map_or(0, |at| at + "Error: ".len());
        let why = said[start..].replace(&*inputs.root.to_string_lossy(), &name);
        Diagnostic::error(format!("kustomize cannot build {name}: {why}")).at(named.origin)
    })?;
    let source = files.sources.add(format!("{name} (built by kustomize)"), Role::Resource, text);
    let objects = yaml::read_leniently(&source.text, source.start)?;
    let mut warnings = inputs.warnings();
    if objects.is_empty() {
        warnings.push(Diagnostic::warning(format!("{name} builds nothing")).at(named.origin));
    }
    Ok((objects, warnings))
}
