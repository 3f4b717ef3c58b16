//! Holds every pod template to the project's Pod Security Standard, and to the one that its
//! Namespace enforces.

use opless_data::diagnostic::{Diagnostics, Report};
use opless_kubernetes::pod_security::Standard;
use opless_kubernetes::{object, rules};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Manifest, Resource, verdict};
use crate::project::ClusterProject;

/// `manifests` are those of one cluster.
pub fn check(manifests: &[Manifest], resources: &[Resource], own: ClusterProject) -> Diagnostics {
    let settings = own.settings;
    let Some(least) = settings.pod_security else { return Vec::new() };
    let filled = |manifest: &Manifest| {
        settings.placeholders.fill(manifest.node()).unwrap_or_else(|| manifest.node().clone())
    };
    let namespaces = manifests
        .iter()
        .filter(|manifest| manifest.key.id.kind == "Namespace" && manifest.key.id.group.is_empty());
    let enforced: FxHashMap<_, _> = namespaces
        .filter_map(|it| {
            Some((
                (&it.key.cluster, &it.key.id.name),
                Standard::of_namespace(&filled(it), settings.rules.release)?,
            ))
        })
        .collect();
    let check = |manifest: &Manifest| {
        let node = filled(manifest);
        let resource = manifest.maker(resources);
        let standards = match enforced.get(&(&manifest.key.cluster, &manifest.key.id.namespace)) {
            Some(labelled) if labelled.is_stricter_than(&least) => [Some(*labelled), Some(least)],
            labelled => [Some(least), labelled.copied()],
        };
        // The second would mostly repeat the first.
        standards.into_iter().flatten().find_map(|standard| {
            let mut report = Report::new(&node);
            standard.check(&node, &mut report);
            let faults = Some(report.into_faults()).filter(|faults| !faults.is_empty())?;
            let place = |fault| verdict::place(own, fault, manifest.node(), resource);
            Some(
                faults
                    .iter()
                    .map(|fault| place(fault).labelled(standard.origin, "asked for here"))
                    .collect::<Vec<_>>(),
            )
        })
    };
    // A held manifest is what the cluster has already, and no change to its resource could fix it.
    let is_judged = |it: &&Manifest| {
        it.held.is_none() && rules::pod_of(it.node()).is_some() && !object::is_encrypted(it.node())
    };
    manifests.par_iter().filter(is_judged).filter_map(check).flatten_iter().collect()
}
