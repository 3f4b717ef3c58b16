//! Finds the folders that a project lists under `units`.

use std::fs;
use std::path::{Path, PathBuf};

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_engine::project::Settings;
use opless_engine::project::units::{Unit, Units};
use opless_kubernetes::selector::Selector;

use super::parts::name_of;
use crate::files::{Files, describe};
use crate::locked::COPIES;

/// The units that the `entries` of a project's `units` stand for.
pub(super) fn find(
    entries: &Node,
    root: &Path,
    settings: &Settings,
    files: &Files,
) -> Result<Units, Diagnostics> {
    let (patterns, named): (Vec<&Node>, Vec<&Node>) =
        entries.items().iter().partition(|entry| entry["path"].text().contains('*'));
    let mut all = Vec::new();
    for entry in named {
        let path = root.join(entry["path"].text());
        let real = real_folder(&path, files).map_err(|error| error.at(entry["path"].origin));
        let mut unit = unit(entry, Path::new(entry["path"].text()), real.clone().unwrap_or(path));
        unit.errors.extend(real.err());
        all.push(unit);
    }
    // A pattern leaves out each folder that has an entry of its own, and those that opless writes.
    let written = [settings.output.clone(), settings.ledger.clone(), Some(root.join(COPIES))];
    let written = written.into_iter().flatten().filter_map(|path| files.real(&path).ok());
    let taken: Vec<PathBuf> = all.iter().map(|unit| unit.real.clone()).chain(written).collect();
    let mut errors = Vec::new();
    for entry in patterns {
        let found = matches(entry, root, files).map_err(|error| errors.push(error));
        let own = found.into_iter().flatten().filter(|(_, real)| !taken.contains(real));
        all.extend(own.map(|(folder, real)| unit(entry, &folder, real)));
    }
    let top = files.real(root).unwrap_or_default();
    if let Some(unit) = all.iter().find(|unit| top.starts_with(&unit.real)) {
        let error = Diagnostic::error("a unit cannot hold the project itself").at(unit.origin());
        return Err(error.hint("name a folder below the project's").into());
    }
    Ok(Units::new(all, errors, &settings.fleet)?)
}

fn unit(entry: &Node, folder: &Path, real: PathBuf) -> Unit {
    let folder = name_of(folder);
    let name = entry["name"].as_str().or(folder.rsplit('/').next()).unwrap_or_default().into();
    let mut errors = Vec::new();
    let selector =
        entry.get("clusters").and_then(|it| Selector::of(it).map_err(|why| errors.push(why)).ok());
    Unit { name, folder, real, entry: entry.clone(), selector, errors }
}

fn real_folder(path: &Path, files: &Files) -> Result<PathBuf, Diagnostic> {
    let real = files.real(path).map_err(|why| files.cannot_read(path, &why))?;
    if !real.is_dir() {
        return Err(Diagnostic::error(format!(
            "a unit is a folder, and {} is none",
            files.name(path)
        )));
    }
    Ok(real)
}

/// The folders that an entry's pattern picks, each from `root` and as a real path.
fn matches(
    entry: &Node,
    root: &Path,
    files: &Files,
) -> Result<Vec<(PathBuf, PathBuf)>, Diagnostic> {
    let pattern = &entry["path"];
    let error = |message: String| Diagnostic::error(message).at(pattern.origin);
    let path = Path::new(pattern.text());
    let above = path.parent().unwrap_or(path);
    if !path.ends_with("*") || above.to_string_lossy().contains('*') {
        return Err(error(format!("{} can have `*` only as its last name", pattern.quoted())));
    } else if let Some(name) = entry.get("name") {
        let error = Diagnostic::error("the units of a pattern are named after their folders");
        return Err(error.at(name.origin).hint("to name one, give it an entry of its own"));
    }
    let parent = root.join(above);
    let unreadable = |why: String| files.cannot_read(&parent, &why).at(pattern.origin);
    let real_parent = files.real(&parent).map_err(unreadable)?;
    let entries = fs::read_dir(&real_parent).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut found = Vec::new();
    for inner in entries.map_err(|error| unreadable(describe(&error)))? {
        let is_folder = inner.file_type().is_ok_and(|kind| kind.is_dir());
        let real =
            if is_folder { Some(inner.path()) } else { real_folder(&inner.path(), files).ok() };
        // Git keeps no empty folder, so a clone would not have this unit.
        let is_hidden = inner.file_name().as_encoded_bytes().starts_with(b".");
        found.extend(
            real.filter(|real| !is_hidden && holds_a_file(real))
                .map(|it| (above.join(inner.file_name()), it)),
        );
    }
    if found.is_empty() {
        return Err(error(format!("{} picks no folder", pattern.quoted()))
            .hint("each unit is a folder with files in it"));
    }
    Ok(found)
}

/// A hidden file, such as `.DS_Store`, is most often in no commit. One that keeps a folder is.
fn holds_a_file(folder: &Path) -> bool {
    let counts = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.') || [".gitkeep", ".keep", ".gitignore"].contains(&&*name)
    };
    let mut entries = walkdir::WalkDir::new(folder).min_depth(1).into_iter().filter_entry(counts);
    entries.any(|entry| !entry.is_ok_and(|entry| entry.file_type().is_dir()))
}
