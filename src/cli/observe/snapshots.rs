//! The snapshot files of a project: which one `observe` writes for each cluster, and writing it
//! only if it changes.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::path::{Path, PathBuf};

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_engine::project::Settings;
use opless_engine::project::paths::SnapshotPath;
use opless_engine::snapshot::{Observed, SnapshotFile, text};
use opless_io::files::{Files, STDIN, describe};
use opless_io::load::{read_snapshots, read_whole_snapshot};
use opless_io::output::folder::Action;
use opless_io::replace::write_atomically;
use smol_str::SmolStr;

/// The first file that a project lists for a cluster.
pub struct OwnFile {
    pub path: PathBuf,
    /// Its documents: none before the first observe, and errors if it is damaged.
    pub old: Result<Vec<Node>, Diagnostics>,
    is_outdated: bool,
}

pub struct Snapshots {
    /// By cluster.
    pub own: BTreeMap<SmolStr, OwnFile>,
    /// The files that are only ever read.
    pub others: Vec<SnapshotFile>,
    /// Those of a fleet's clusters that are not selected. They are not read yet.
    unselected: Vec<SnapshotPath>,
}

impl Snapshots {
    pub fn read(settings: &Settings, files: &Files) -> Result<Snapshots, Diagnostics> {
        let mut own = BTreeMap::<SmolStr, OwnFile>::new();
        let mut others = Vec::new();
        let is_selected = |listed: &SnapshotPath| {
            listed.cluster.as_ref().is_none_or(|it| settings.is_selected(it))
        };
        let (selected, mut unselected): (Vec<_>, Vec<_>) =
            settings.observed.iter().cloned().partition(is_selected);
        for listed in &selected {
            let path = &listed.file.path;
            // A later file of a cluster is only ever read, and may be a large dump.
            let is_later = listed
                .cluster
                .as_ref()
                .map_or(own.contains_key(&settings.default_cluster), |it| own.contains_key(it));
            let read = read_one(listed, &settings.default_cluster, is_later, files);
            let named = read
                .as_ref()
                .ok()
                .and_then(|read| read.first())
                .map(|file| file.cluster_or(&settings.default_cluster));
            let cluster = listed
                .cluster
                .clone()
                .or(named)
                .unwrap_or_else(|| settings.default_cluster.clone());
            if !settings.is_selected(&cluster) {
                unselected.push(listed.clone());
                continue;
            }
            let slot = match own.entry(cluster) {
                Entry::Vacant(slot) => slot,
                Entry::Occupied(first) => {
                    // An export may have to follow the first observe. Later, a missing one means
                    // that it failed.
                    let is_first_time = first.get().old.as_ref().is_ok_and(Vec::is_empty);
                    if !is_first_time
                        || path == Path::new(STDIN)
                        || !matches!(path.try_exists(), Ok(false))
                    {
                        others.push(listed.clone());
                    }
                    continue;
                }
            };
            if path.is_dir() || path == Path::new(STDIN) {
                let error = Diagnostic::error(format!(
                    "{} is not a file that `observe` could write",
                    files.name(path)
                ));
                let hint = format!(
                    "list a file for the cluster {} before it; to read from it, use `--from`",
                    slot.key()
                );
                return Err(error.at(listed.file.origin).hint(hint).into());
            }
            let is_outdated = read.iter().flatten().any(|file| file.is_outdated);
            let old = read.map(|read| read.into_iter().flat_map(|file| file.documents).collect());
            slot.insert(OwnFile { path: path.clone(), old, is_outdated });
        }
        Ok(Snapshots { own, others: read_snapshots(&others, files)?, unselected })
    }

    /// Adds the files of the other clusters, for packs that cross clusters. A lookup into one that
    /// cannot be read waits.
    pub fn add_unselected(&mut self, settings: &Settings, files: &Files) {
        let read = |listed: SnapshotPath| {
            read_snapshots(&[listed], files)
                .ok()
                .filter(|read| Observed::new(read, &settings.default_cluster).is_ok())
        };
        self.others.extend(self.unselected.drain(..).filter_map(read).flatten());
    }

    /// The files, as they are now, of the clusters that `wants` takes.
    pub fn files(&self, wants: &dyn Fn(&str) -> bool) -> Result<Vec<SnapshotFile>, Diagnostics> {
        let mut files = Vec::new();
        for (cluster, file) in self.own.iter().filter(|(cluster, _)| wants(cluster)) {
            let documents = file.old.clone()?;
            if !documents.is_empty() {
                files.push(SnapshotFile {
                    is_outdated: file.is_outdated,
                    ..SnapshotFile::new(Some(cluster.clone()), documents)
                });
            }
        }
        files.extend(self.others.iter().cloned());
        Ok(files)
    }
}

/// Nothing if the file is missing or empty. With `may_skim`, a large dump's objects are not among
/// the documents.
fn read_one(
    listed: &SnapshotPath,
    default_cluster: &str,
    may_skim: bool,
    files: &Files,
) -> Result<Vec<SnapshotFile>, Diagnostics> {
    let path = &listed.file.path;
    if matches!(path.try_exists(), Ok(false))
        || path.is_dir()
        || fs::metadata(path).is_ok_and(|file| file.len() == 0)
    {
        return Ok(Vec::new());
    }
    let read = if may_skim {
        read_snapshots(std::slice::from_ref(listed), files)
    } else {
        read_whole_snapshot(listed, files)
    };
    let hint = "fix the file, or start again with `opless observe --replace`";
    read.and_then(|read| Observed::new(&read, default_cluster).map(|_| read))
        .map_err(|errors| errors.into_iter().map(|error| error.hint(hint)).collect())
}

impl OwnFile {
    pub fn documents(&self) -> &[Node] {
        self.old.as_deref().unwrap_or_default()
    }

    /// `None` if the file says just this already, in whatever layout.
    pub fn write(&self, snapshot: &Node, files: &Files) -> Result<Option<Action>, Diagnostic> {
        if self.documents() == std::slice::from_ref(snapshot) {
            return Ok(None);
        }
        let text = text::of_file(snapshot, &self.path);
        // A link stays a link.
        let (action, path) = match fs::canonicalize(&self.path) {
            Ok(real) => (Action::Update, real),
            Err(_) => (Action::Create, self.path.clone()),
        };
        (path
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| write_atomically(&path, text.as_bytes())))
        .map_err(|error| {
            Diagnostic::error(format!(
                "cannot write {}: {}",
                files.name(&self.path),
                describe(&error)
            ))
        })?;
        Ok(Some(action))
    }
}
