//! Reads the CRDs and OpenAPI documents that `schemas` lists.
//!
//! `observe --schemas` writes `CLUSTER.yaml` for each cluster. So in a fleet, a listed folder's file of such a name
//! counts only for that cluster.

use std::path::{Path, PathBuf};

use super::{data_files, read_each};
use crate::data::diagnostic::Diagnostic;
use crate::data::source::Role;
use crate::engine::project::Settings;
use crate::engine::project::settings::Named;
use crate::io::files::Files;
use crate::kubernetes::object;
use crate::kubernetes::schema::Registry;

fn own_file(folder: &Named, settings: &Settings) -> PathBuf {
    folder.path.join(format!("{}.yaml", settings.cluster))
}

/// Whether the cluster has schemas that no other has, though they list the same.
pub fn has_own(settings: &Settings) -> bool {
    settings.schemas.iter().any(|named| own_file(named, settings).is_file())
}

pub fn add(registry: &mut Registry, named: &Named, settings: &Settings, files: &Files) -> Result<(), Diagnostic> {
    let (mut paths, own) = (data_files(named, files)?, own_file(named, settings));
    let is_anothers = |path: &Path| {
        let name = path.strip_prefix(&named.path).ok().and_then(Path::to_str).and_then(|it| it.strip_suffix(".yaml"));
        path != own && name.zip(settings.fleet.as_ref()).is_some_and(|(name, fleet)| fleet.clusters.contains_key(name))
    };
    paths.retain(|path| !is_anothers(path));
    let mut documents = Vec::new();
    for document in read_each(&paths, named, Role::Pack, files)?.into_iter().flat_map(|(_, documents)| documents) {
        object::flatten_lists(document, &mut documents);
    }
    if documents.iter().filter(|document| registry.add(document)).count() == 0 && !paths.is_empty() {
        let message = format!("{} holds no CRD and no OpenAPI v3 document", files.name(&named.path));
        return Err(Diagnostic::error(message).at(named.origin));
    }
    Ok(())
}
