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
    if inputs.plugins.is_none() {
        command.arg("--load-restrictor=LoadRestrictionsNone");
    }
    let printed =
        KUSTOMIZE.run(command.arg(&inputs.root)).map_err(|error| error.at(named.origin))?;
    let text = printed.map_err(|complaint| {
        let why = complaint.error().replace(&*inputs.root.to_string_lossy(), &name);
        Diagnostic::error(format!("kustomize cannot build {name}: {why}"))
            .at(named.origin)
            .labelled(
                inputs.plugins.unwrap_or_default(),
                "with a plugin, no file may lie above the kustomization that lists it",
            )
    })?;
    let source = files.sources.add(format!("{name} (built by kustomize)"), Role::Resource, text);
    let objects = yaml::read_leniently(&source.text, source.start)?;
    let mut warnings = inputs.warnings();
    if objects.is_empty() {
        warnings.push(Diagnostic::warning(format!("{name} builds nothing")).at(named.origin));
    }
    Ok((objects, warnings))
}
