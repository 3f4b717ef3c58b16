//! Reads the CRDs and OpenAPI documents that `schemas` lists.
//!
//! `observe --schemas` writes `CLUSTER.yaml` for each cluster. So in a fleet, a listed folder's
//! file of such a name counts only for that cluster.

use std::path::{Path, PathBuf};

use opless_data::diagnostic::Diagnostic;
use opless_data::source::Role;
use opless_engine::project::fleet::Fleet;
use opless_engine::project::paths::Named;
use opless_kubernetes::object;
use opless_kubernetes::schema::Registry;

use super::{data_files, read_each};
use crate::files::Files;

fn own_file(folder: &Named, cluster: &str) -> PathBuf {
    folder.path.join(format!("{cluster}.yaml"))
}

/// Whether `cluster` has schemas that no other has, though they list the same.
pub fn has_own(listed: &[Named], cluster: &str) -> bool {
    listed.iter().any(|named| own_file(named, cluster).is_file())
}

pub fn add(
    registry: &mut Registry,
    named: &Named,
    cluster: &str,
    fleet: &Fleet,
    files: &Files,
) -> Result<(), Diagnostic> {
    let mut paths = data_files(named, files)?;
    let is_anothers = |path: &Path| {
        let name = path
            .strip_prefix(&named.path)
            .ok()
            .and_then(Path::to_str)
            .and_then(|it| it.strip_suffix(".yaml"));
        name.is_some_and(|name| name != cluster && fleet.clusters.contains_key(name))
    };
    paths.retain(|path| !is_anothers(path));
    let mut documents = Vec::new();
    for document in read_each(&paths, named, Role::Pack, files)?
        .into_iter()
        .flat_map(|(_, documents)| documents)
    {
        object::flatten_lists(document, &mut documents);
    }
    if documents.iter().filter(|document| registry.add(document)).count() == 0 && !paths.is_empty()
    {
        let message =
            format!("{} holds no CRD and no OpenAPI v3 document", files.name(&named.path));
        return Err(Diagnostic::error(message).at(named.origin));
    }
    Ok(())
}
