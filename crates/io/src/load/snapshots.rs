//! Reads snapshots and dumps. A file that is empty is an error: read as "no facts", it would hide a
//! failed export.

use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::source::{Role, Source};
use opless_data::{limits, yaml};
use opless_engine::project::paths::SnapshotPath;
use opless_engine::snapshot::{SnapshotFile, large_dump, text};
use rayon::prelude::*;

use crate::files::Files;
use crate::upgrade;

const HINT: &str = "`opless observe` writes a snapshot; so does `kubectl get KIND,KIND -A -o yaml`";

pub fn read_snapshots(
    paths: &[SnapshotPath],
    files: &Files,
) -> Result<Vec<SnapshotFile>, Diagnostics> {
    read(paths, false, files)
}

/// With all that it holds among its documents, however large it is.
pub fn read_whole_snapshot(
    path: &SnapshotPath,
    files: &Files,
) -> Result<Vec<SnapshotFile>, Diagnostics> {
    read_within(std::slice::from_ref(path), false, usize::MAX, files)
}

pub(super) fn read(
    paths: &[SnapshotPath],
    may_be_short: bool,
    files: &Files,
) -> Result<Vec<SnapshotFile>, Diagnostics> {
    read_within(paths, may_be_short, limits::DUMP_BYTES, files)
}

/// Dumps of more than `most` bytes in all are read one object at a time.
fn read_within(
    paths: &[SnapshotPath],
    may_be_short: bool,
    most: usize,
    files: &Files,
) -> Result<Vec<SnapshotFile>, Diagnostics> {
    let texts = |SnapshotPath { file, .. }: &SnapshotPath| -> Result<Vec<Arc<Source>>, Diagnostic> {
        let paths = super::data_files(file, files)?;
        paths
            .par_iter()
            .map(|path| files.source(path, Role::Snapshot, file.origin))
            .collect::<Vec<_>>()
            .into_iter()
            .collect()
    };
    let texts: Vec<_> = paths.par_iter().map(texts).collect();
    let may_be_dump = |source: &Source| !text::is_from_observe(&source.text);
    let dumps = texts.iter().flatten().flatten().filter(|source| may_be_dump(source));
    let is_large = dumps.map(|source| source.text.len()).sum::<usize>() > most;
    let parse_all = |(path, sources): (&SnapshotPath, Result<Vec<Arc<Source>>, Diagnostic>)| {
        let parsed = |source: Arc<Source>| {
            Ok((parse(&source, path, is_large && may_be_dump(&source))?, source))
        };
        sources?.into_par_iter().map(parsed).collect::<Vec<_>>().into_iter().collect()
    };
    let read: Vec<Result<Vec<_>, Diagnostic>> =
        paths.par_iter().zip(texts).map(parse_all).collect();

    let mut snapshots = Vec::new();
    let mut errors = Vec::new();
    for (path, result) in paths.iter().zip(read) {
        let result = result.map_err(|error| {
            errors.push(if files.real(&path.file.path).is_ok() { error } else { error.hint(HINT) })
        });
        for (file, source) in result.unwrap_or_default() {
            let name = &source.name;
            if file.documents.is_empty() && file.unread.is_empty() {
                errors.push(
                    Diagnostic::error(format!("the snapshot {name} is empty"))
                        .at(path.file.origin)
                        .hint(HINT),
                );
            } else if !may_be_short && is_cut_short(&source, &file) {
                let error = Diagnostic::error(format!(
                    "the snapshot {name} is cut short, so it cannot say what is absent"
                ));
                let hint =
                    "restore it from git; if you shortened it yourself, delete its first line";
                errors.push(error.at(source.start.at(source.text.trim_end().len())).hint(hint));
            }
            snapshots.push(file);
        }
    }
    if errors.is_empty() { Ok(snapshots) } else { Err(errors) }
}

fn parse(
    source: &Arc<Source>,
    path: &SnapshotPath,
    is_large_dump: bool,
) -> Result<SnapshotFile, Diagnostic> {
    if is_large_dump && let Some(file) = large_dump::read(source, path.cluster.clone()) {
        return Ok(file);
    }
    let mut file = SnapshotFile::new(path.cluster.clone(), yaml::read(&source.text, source.start)?);
    for document in &mut file.documents {
        file.is_outdated |= upgrade::convert_snapshot(document);
    }
    Ok(file)
}

fn is_cut_short(source: &Source, file: &SnapshotFile) -> bool {
    let is_whole =
        text::is_whole(&source.text).unwrap_or_else(|| upgrade::has_its_end(&source.text));
    !is_whole && !file.documents.is_empty()
}
