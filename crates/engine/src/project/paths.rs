//! The paths in a project file or a flag: of resources, snapshots and packs.

use std::path::{Path, PathBuf};

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_data::source::Origin;
use smol_str::SmolStr;

use super::names::is_cluster_name;
use crate::pack::Remote;

/// The path that stands for standard input.
pub const STDIN: &str = "-";

/// A path, and where the project file names it.
#[derive(Clone, Debug)]
pub struct Named {
    pub path: PathBuf,
    pub origin: Origin,
}

impl From<PathBuf> for Named {
    fn from(path: PathBuf) -> Named {
        Named { path, origin: Origin::NONE }
    }
}

impl Named {
    /// Each path in `list`, from `folder`.
    pub fn all(list: &Node, folder: &Path) -> Vec<Named> {
        list.items().iter().filter_map(|path| Named::new(path, folder)).collect()
    }

    /// The path of each `{kustomize: PATH}` in `list`, from `folder`.
    pub fn kustomizations(list: &Node, folder: &Path) -> Vec<Named> {
        list.items().iter().filter_map(|entry| Named::new(&entry["kustomize"], folder)).collect()
    }

    fn new(path: &Node, folder: &Path) -> Option<Named> {
        Some(Named { path: folder.join(path.as_str()?), origin: path.origin })
    }
}

/// `[CLUSTER=]PATH`.
#[derive(Clone, Debug)]
pub struct SnapshotPath {
    pub cluster: Option<SmolStr>,
    pub file: Named,
}

impl SnapshotPath {
    pub fn parse(text: &str, folder: &Path, origin: Origin) -> SnapshotPath {
        let (cluster, path) = match text.split_once('=') {
            Some((cluster, path)) if is_cluster_name(cluster) => (Some(cluster.into()), path),
            _ => (None, text),
        };
        SnapshotPath { cluster, file: Named { path: resolve(folder, Path::new(path)), origin } }
    }
}

#[derive(Clone, Debug)]
pub enum PackPath {
    Builtin(String, Origin),
    /// A pack, or a folder of packs.
    Folder(Named),
    /// A published pack, which is read from its committed copy.
    Remote(Remote),
}

impl PackPath {
    pub(super) fn from_entry(entry: &Node, folder: &Path) -> Result<PackPath, Diagnostic> {
        match entry.as_str() {
            Some(text) => Ok(PackPath::parse(text, folder, entry.origin)),
            None if entry.is_map() => Remote::from_entry(entry, None).map(PackPath::Remote),
            None => Err(Diagnostic::error(format!(
                "a pack must be a string or a map, not {}",
                entry.type_name()
            ))
            .at(entry.origin)),
        }
    }

    pub fn parse(text: &str, folder: &Path, origin: Origin) -> PackPath {
        match text.strip_prefix("builtin:") {
            Some(name) => PackPath::Builtin(name.to_owned(), origin),
            None => PackPath::Folder(Named { path: folder.join(text), origin }),
        }
    }
}

/// `path` from `folder`, unless it stands for standard input.
pub fn resolve(folder: &Path, path: &Path) -> PathBuf {
    if path == Path::new(STDIN) { path.to_owned() } else { folder.join(path) }
}
