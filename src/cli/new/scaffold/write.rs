//! Puts a scaffold on disk: all of it or none, only once its case renders, and never over a file
//! that is there.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use opless_data::diagnostic::{Diagnostic, Diagnostics, count};
use opless_engine::render::Options;
use opless_io::files::{Files, describe, project_file};
use opless_io::request::{Purpose, Request};

use super::{Scaffold, Texts};
use crate::cli::test::{CaseStatus, Suite};

pub fn is_project(folder: &Path) -> bool {
    project_file(folder).is_some()
}

/// Gives the paths that it made.
pub fn write(
    scaffold: &Scaffold,
    folder: &Path,
    files: &Files,
) -> Result<Vec<PathBuf>, Diagnostics> {
    let project_exists = is_project(folder);
    let (case, mut texts) = scaffold.layout(project_exists);
    let expected = format!("snapshots/{case}.snap");

    // Files that are there already would become part of the pack or the case, so those folders must
    // be new as well.
    let folders = [format!("templates/{}", scaffold.pack_name), format!("fixtures/{case}")];
    let loose = texts
        .keys()
        .filter(|path| !folders.iter().any(|folder| path.starts_with(&format!("{folder}/"))));
    let taken: Vec<String> =
        (folders.iter().chain(loose).chain([&expected]).map(|path| folder.join(path)))
            .filter(|path| path.symlink_metadata().is_ok())
            .map(|path| files.name(&path))
            .collect();
    if !taken.is_empty() {
        let message =
            format!("{} would be overwritten: {}", count(taken.len(), "path"), taken.join(", "));
        return Err(Diagnostic::error(message)
            .hint("nothing was written; name another folder or `--kind`")
            .into());
    }

    let (ledger, output) = rehearse(scaffold, files)?;
    texts.extend(output.map(|output| (expected, output)));
    if !project_exists {
        texts.extend(ledger);
    }
    create_all(folder, &texts).map_err(|(path, error)| {
        Diagnostic::error(format!("cannot create {}: {}", files.name(&path), describe(&error)))
            .into()
    })
}

/// Renders the scaffold in a temporary folder, and gives the files of its ledger, and the expected
/// output of its case if it has one.
fn rehearse(scaffold: &Scaffold, files: &Files) -> Result<(Texts, Option<String>), Diagnostics> {
    let failed = |error: &io::Error| {
        Diagnostic::error(format!("cannot use a temporary folder: {}", describe(error)))
    };
    let stage = tempfile::tempdir().map_err(|error| failed(&error))?;
    let (case, texts) = scaffold.layout(false);
    create_all(stage.path(), &texts).map_err(|(_, error)| failed(&error))?;
    let files = Files { base: stage.path().to_owned(), ..files.clone() };
    let options = Options { allow_empty: !scaffold.has_resource(), ..Options::default() };
    let request = Request { options, purpose: Purpose::Write, ..Request::default() };
    let project = request.load(&[], &files)?;
    let pages = request.writer(&project, &files).plan(&request.render(&project, &files)?)?;
    let ledger = pages.into_iter().map(|page| (page.path, page.new)).collect();
    if !scaffold.has_resource() {
        return Ok((ledger, None));
    }
    let outcomes = Suite::open(stage.path(), &[], &files)?.run("", true)?;
    if let Some(outcome) = outcomes.iter().find(|outcome| outcome.status == CaseStatus::Failed) {
        return Err(Diagnostic::error(format!("the new case fails: {}", outcome.report)).into());
    }
    let output = fs::read_to_string(stage.path().join(format!("snapshots/{case}.snap")))
        .map_err(|error| failed(&error))?;
    Ok((ledger, Some(output)))
}

/// Creates each file. On failure it removes the files and folders that it made.
fn create_all(root: &Path, texts: &Texts) -> Result<Vec<PathBuf>, (PathBuf, io::Error)> {
    let mut made = Vec::new();
    let mut made_folders = Vec::new();
    for (path, text) in texts.iter().map(|(path, text)| (root.join(path), text)) {
        let mut create = || {
            let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
            let missing: Vec<&Path> = path.ancestors().skip(1).take_while(is_missing).collect();
            for folder in missing.into_iter().rev().filter(is_missing) {
                fs::create_dir(folder)?;
                made_folders.push(folder.to_owned());
            }
            let mut file = fs::File::create_new(&path)?;
            made.push(path.clone());
            file.write_all(text.as_bytes())
        };
        if let Err(error) = create() {
            for file in &made {
                _ = fs::remove_file(file);
            }
            for folder in made_folders.iter().rev() {
                _ = fs::remove_dir(folder);
            }
            return Err((path, error));
        }
    }
    Ok(made)
}
