//! Finds the files that opless wrote, and that the next commit would lack. Those that git ignores
//! are among them, since a checkout needs them all the same.

use std::fs;
use std::path::{Path, PathBuf};

use opless_data::diagnostic::Diagnostic;
use opless_engine::project::{Settings, UnitId};

use crate::files::Files;
use crate::git;
use crate::locked::{COPIES, LOCK, Store};
use crate::output::layout;

/// Their names in messages, sorted.
pub fn missing(settings: &Settings, files: &Files) -> Result<Vec<String>, Diagnostic> {
    let has_ending = |path: &Path, ending: &str| path.extension().is_some_and(|it| it == ending);
    let is_manifest = |path: &Path| {
        has_ending(path, "yaml") && fs::read(path).is_ok_and(|text| layout::is_ours(&text))
    };
    let mut all = Vec::new();
    if let Some(ledger) = &settings.ledger {
        all.extend(below(ledger, &|path| has_ending(path, "txt"))?);
    }
    if let Some(output) = &settings.output {
        all.extend(below(output, &is_manifest)?);
    }
    for unit in settings.units.iter().map(|(id, _)| id).chain([UnitId::ROOT]) {
        let store = Store::of_unit(settings, unit, files).root;
        if store.join(LOCK).exists() {
            all.extend(git::untracked(&store, LOCK)?);
            all.extend(below(&store.join(COPIES), &|_| true)?);
        }
    }
    let mut names: Vec<String> = all.iter().map(|path| files.name(path)).collect();
    names.sort();
    names.dedup();
    Ok(names)
}

/// The untracked files in `folder` that are not hidden, and that `is_own` takes.
fn below(folder: &Path, is_own: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>, Diagnostic> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let is_hidden = |path: &Path| {
        let mut names = path.strip_prefix(folder).unwrap_or(path).iter();
        names.any(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    let mut untracked = git::untracked(folder, ".")?;
    untracked.retain(|path| !is_hidden(path) && is_own(path));
    Ok(untracked)
}
