//! An output folder is committed, so it may be made only of what is committed too. What git ignores
//! may be a secret. What a flag gave, the next plain render would undo.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_data::source::{Origin, Source};
use opless_engine::project::Project;

use crate::files::Files;
use crate::git;
use crate::load::Overrides;

/// An error if `--image` or `--set` would change the project's own output folder.
pub fn require_no_flags(
    project: &Project,
    overrides: &Overrides,
    folder: &Path,
    files: &Files,
) -> Result<(), Diagnostic> {
    let (flag, lasting) = match overrides {
        Overrides { images, .. } if !images.is_empty() => ("--image", "run `opless pin`"),
        Overrides { set, .. } if !set.is_empty() => ("--set", "state it under `values`"),
        _ => return Ok(()),
    };
    let mut replaced = project.settings.run.replaced.iter();
    let is_own = overrides.output.is_none()
        || replaced.any(|own| without_links(own) == without_links(folder));
    if !is_own {
        return Ok(());
    }
    let name = files.name(folder);
    let message = format!("`{flag}` is for one run, and {name} is the project's output folder");
    let hint = format!("to keep the change, {lasting}; or pass `-o -` or another folder");
    Err(Diagnostic::error(message).hint(hint))
}

/// An error for each file of objects or settings that git ignores, if git would take `folder`.
pub fn require_no_ignored_input(
    project: &Project,
    folder: &Path,
    files: &Files,
) -> Result<(), Diagnostics> {
    let written = without_links(folder).join("kustomization.yaml");
    if git::top(&written).is_none() {
        return Ok(());
    }
    let ignored = ignored_inputs(project, files);
    if ignored.is_empty() || !git::ignored_among([written.as_path()].into_iter()).is_empty() {
        return Ok(());
    }
    let error = |(name, origin): (String, Origin)| {
        let folder = files.name(folder);
        let message = format!("git ignores {name}, but not {folder}, which would get its content");
        Diagnostic::error(message).at(origin).hint(
            "commit it if it is no secret; or else use an encrypted Secret, or print with `-o -`",
        )
    };
    Err(ignored.into_iter().map(error).collect())
}

/// The name of each, with the place that includes it, if one does.
fn ignored_inputs(project: &Project, files: &Files) -> Vec<(String, Origin)> {
    let sources = inputs(project);
    let real = |source: &Source| files.real(&files.base.join(&source.name)).ok();
    let paths: BTreeMap<PathBuf, &str> =
        sources.iter().filter_map(|it| Some((real(it)?, it.name.as_str()))).collect();
    let ignored = git::ignored_among(paths.keys().map(PathBuf::as_path));
    let names = ignored.iter().filter_map(|path| paths.get(path));
    let included = sources.iter().filter_map(|it| it.ignored_includes.get()).flatten();
    names.map(|name| (name.to_string(), Origin::NONE)).chain(included.cloned()).collect()
}

/// The files that give the clusters an object, a value or a patch.
fn inputs(project: &Project) -> Vec<Arc<Source>> {
    let mut origins = rustc_hash::FxHashSet::default();
    let mut add = |node: &Node| _ = origins.insert(node.origin.at(0));
    for own in project.each() {
        own.objects.iter().for_each(&mut add);
        own.settings.patches.items().iter().flat_map(Node::children).for_each(&mut add);
    }
    project.settings.parts.iter().for_each(|part| add(&part.document));
    origins.into_iter().filter_map(|origin| project.sources.get(origin)).collect()
}

/// The real path of a folder that may not exist yet.
fn without_links(folder: &Path) -> PathBuf {
    let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
    let real =
        |above: &Path| Some(above.canonicalize().ok()?.join(folder.strip_prefix(above).ok()?));
    folder.ancestors().find_map(real).unwrap_or_else(|| folder.clone())
}
