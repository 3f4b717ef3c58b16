//! Holds every pod template to the project's Pod Security Standard, and to the one that its
//! Namespace enforces.

use opless_data::diagnostic::{Diagnostics, Fault, Report};
use opless_kubernetes::pod_security::Standard;
use opless_kubernetes::{object, rules};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Manifest, Resource, verdict};
use crate::project::{ClusterProject, Project};

/// The standard that `manifest` enforces, if it is a Namespace that refuses any pod.
pub fn enforced_by(manifest: &Manifest, project: &Project) -> Option<Standard> {
    let id = &manifest.key.id;
    if id.kind != "Namespace" || !id.group.is_empty() {
        return None;
    }
    let own = project.of(&manifest.key.cluster);
    let standard = Standard::of_namespace(&manifest.filled(own), own.settings.rules.release)?;
    standard.refuses_any().then_some(standard)
}

/// `manifests` are those of one cluster. `others` are there too, and are not judged.
pub fn check(
    manifests: &[Manifest],
    others: &[Manifest],
    resources: &[Resource],
    own: ClusterProject,
) -> Diagnostics {
    let enforced: FxHashMap<_, _> = manifests
        .iter()
        .chain(others)
        .filter_map(|it| Some((&it.key.id.name, enforced_by(it, own.project)?)))
        .collect();
    let mut all = own.units().chain([own]);
    if enforced.is_empty() && all.all(|it| it.settings.pod_security.is_none()) {
        return Vec::new();
    }
    let check = |manifest: &Manifest| {
        let least = own.unit(manifest.unit).settings.pod_security;
        let labelled = enforced.get(&manifest.key.id.namespace).copied();
        let standards = match (least, labelled) {
            (Some(least), Some(it)) if it.is_stricter_than(&least) => [labelled, Some(least)],
            _ => [least, labelled],
        };
        // The second would mostly repeat the first.
        let mut standards = standards.into_iter().flatten();
        standards.find_map(|standard| breaches(manifest, standard, resources, own))
    };
    manifests.par_iter().filter_map(check).flatten_iter().collect()
}

/// `None` if there are none.
fn breaches(
    manifest: &Manifest,
    standard: Standard,
    resources: &[Resource],
    own: ClusterProject,
) -> Option<Diagnostics> {
    // A held manifest is what the cluster has already, and no change to its resource could fix it.
    if manifest.held.is_some() || object::is_encrypted(manifest.node()) {
        return None;
    }
    rules::pod_of(manifest.node())?;
    let node = manifest.filled(own);
    let mut report = Report::new(&node);
    standard.check(&node, &mut report);
    let place = |fault: &Fault| {
        verdict::place(own, fault, manifest.node(), manifest.maker(resources))
            .labelled(standard.origin, "asked for here")
    };
    let errors: Diagnostics = report.into_faults().iter().map(place).collect();
    (!errors.is_empty()).then_some(errors)
}
