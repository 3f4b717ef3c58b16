//! The changes that `opless upgrade` makes to a project's own files.

use std::fs;
use std::path::{Path, PathBuf};

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_data::source::{Origin, Role};
use opless_data::yaml;
use opless_engine::project::paths::SnapshotPath;
use opless_engine::project::{Project, Settings};
use opless_engine::render::Rendering;
use opless_engine::snapshot::{SnapshotFile, text};
use smol_str::SmolStr;

use super::{convert_snapshot, edit, memory, old_project_keys};
use crate::files::{Files, STDIN, describe, project_file};
use crate::output::folder::{Action, Folder};
use crate::replace::write_atomically;
use crate::walk::data_files;

/// Earlier releases refuse this key, and so cannot write their own memory beside the ledger.
const REQUIRES: &str = ">=0.3";

/// Each file with its new text; `None` to delete it.
#[derive(Default)]
pub struct Rewrites(Vec<(PathBuf, Option<String>)>);

/// A file under `observed` that has the keys of an earlier release.
pub(super) struct OldSnapshot {
    path: PathBuf,
    pub cluster: SmolStr,
    pub documents: Vec<Node>,
}

pub(super) fn old_snapshots(
    settings: &Settings,
    files: &Files,
) -> Result<Vec<OldSnapshot>, Diagnostic> {
    let is_there =
        |listed: &&SnapshotPath| listed.file.path != Path::new(STDIN) && listed.file.path.exists();
    let is_selected =
        |listed: &&SnapshotPath| listed.cluster.as_ref().is_none_or(|it| settings.is_selected(it));
    let mut found = Vec::new();
    for listed in settings.observed.iter().filter(is_there).filter(is_selected) {
        for path in data_files(&listed.file, files)? {
            let source = files.source(&path, Role::Snapshot, listed.file.origin)?;
            // A dump can be very large, and is no snapshot.
            if !source.text.contains("Snapshot") {
                continue;
            }
            let file =
                SnapshotFile::new(listed.cluster.clone(), yaml::read(&source.text, source.start)?);
            if file.documents.iter().any(|document| convert_snapshot(&mut document.clone())) {
                found.push(OldSnapshot {
                    path,
                    cluster: file.cluster_or(&settings.default_cluster),
                    documents: file.documents,
                });
            }
        }
    }
    Ok(found)
}

impl Rewrites {
    /// It writes nothing.
    pub fn plan(
        project: &Project,
        folder: Option<&Folder>,
        rendering: &Rendering,
        files: &Files,
    ) -> Result<Rewrites, Diagnostic> {
        let settings = &project.settings;
        let mut rewrites = Rewrites::default();
        for old in old_snapshots(settings, files)? {
            let text = snapshot_text(&old.path, old.documents);
            rewrites.0.push((old.path, Some(text)));
        }
        // A project that this one extends may serve others, which are not upgraded yet.
        let layers = settings
            .parts
            .iter()
            .filter(|part| part.is_layer && !part.is_inherited && part.root.is_some());
        for layer in layers.filter(|layer| layer.cluster.is_none()) {
            rewrites.add_project_file(
                &project_file(&layer.path).unwrap_or(layer.path.clone()),
                None,
                files,
            )?;
        }
        if let Some(file) = settings.root.as_deref().and_then(project_file) {
            rewrites.add_project_file(&file, Some(REQUIRES), files)?;
        }
        if let Some(folder) = folder {
            rewrites
                .0
                .extend(memory::leftovers(folder, rendering)?.into_iter().map(|path| (path, None)));
        }
        rewrites.0.dedup();
        Ok(rewrites)
    }

    fn add_project_file(
        &mut self,
        path: &Path,
        requires: Option<&str>,
        files: &Files,
    ) -> Result<(), Diagnostic> {
        let source = files.source(path, Role::Project, Origin::NONE)?;
        let document = yaml::read_one(&source.text, source.start)?;
        let mut text = Some(source.text.to_string());
        for key in old_project_keys(&document) {
            text = text.and_then(|text| edit::without(&text, &key));
        }
        if let Some(range) = requires
            && !document.has("requires")
        {
            text = text.and_then(|text| edit::with_requires(&text, range));
        }
        let text = text.ok_or_else(|| {
            Diagnostic::error(format!(
                "cannot edit {} and leave the rest of it as it is",
                source.name
            ))
            .hint("write `removal` as plain YAML, with no anchor or alias, and run this again")
        })?;
        if text != source.text {
            let has_crlf = fs::read(path).is_ok_and(|bytes| bytes.contains(&b'\r'));
            self.0.push((
                path.to_owned(),
                Some(if has_crlf { text.replace('\n', "\r\n") } else { text }),
            ));
        }
        Ok(())
    }

    /// Gives what it did to each file, with the file's name.
    pub fn write(&self, files: &Files) -> Result<Vec<(Action, String)>, Diagnostic> {
        let mut done = Vec::new();
        for (path, text) in &self.0 {
            let result = match text {
                Some(text) => {
                    path.canonicalize().and_then(|real| write_atomically(&real, text.as_bytes()))
                }
                None => fs::remove_file(path).map(|()| _ = path.parent().map(fs::remove_dir)),
            };
            let name = files.name(path);
            result.map_err(|error| {
                Diagnostic::error(format!("cannot write {name}: {}", describe(&error)))
            })?;
            done.push((if text.is_some() { Action::Update } else { Action::Remove }, name));
        }
        Ok(done)
    }
}

fn snapshot_text(path: &Path, mut documents: Vec<Node>) -> String {
    documents.iter_mut().for_each(|document| _ = convert_snapshot(document));
    match &documents[..] {
        [snapshot] => text::of_file(snapshot, path),
        _ => documents.iter().map(yaml::to_string).collect::<Vec<_>>().join("---\n"),
    }
}
