//! Reads the files under `policies`.

use opless_data::diagnostic::Diagnostics;
use opless_data::source::Role;
use opless_engine::project::ClusterSettings;
use opless_kubernetes::object;
use opless_kubernetes::policy::Policies;
use opless_kubernetes::schema::{Registry, is_crd};

use super::read_all;
use crate::files::Files;

/// A CRD among them goes into `registry`, since a parameter takes its defaults from it.
pub fn load(
    settings: &ClusterSettings,
    files: &Files,
    registry: &mut Registry,
    remarks: &mut Diagnostics,
) -> Policies {
    let mut objects = Vec::new();
    for named in &settings.policies {
        let read = read_all(named, Role::Pack, files)
            .map_err(|error| remarks.push(error))
            .unwrap_or_default();
        for document in read.into_iter().flat_map(|(_, documents)| documents) {
            let is_kustomization =
                document["apiVersion"].text().starts_with("kustomize.config.k8s.io/");
            if super::non_resources::looks_like_object(&document) && !is_kustomization {
                object::flatten_lists(document, &mut objects);
            }
        }
    }
    objects.iter().filter(|object| is_crd(object)).for_each(|crd| _ = registry.add(crd));
    Policies::read(objects, &settings.rules, remarks)
}
