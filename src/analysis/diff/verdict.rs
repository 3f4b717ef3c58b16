//! The changes between two renderings that a cluster would refuse, though it accepts each side as a new object.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::effect::Effect;
use super::fields::{self, Field};
use crate::data::diagnostic::{Diagnostics, Fault, FaultKind, Report};
use crate::data::limits;
use crate::data::memory::{Forecast, Shortage};
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::engine::project::Project;
use crate::engine::render::{Manifest, Rendering, verdict};
use crate::kubernetes::schema::KindSchema;

/// Immutable fields that changed, and broken `oldSelf` rules of resources and manifests. `project` gave `new`.
pub fn refusals(project: &Project, old: &Rendering, new: &Rendering) -> Diagnostics {
    let resources: FxHashMap<_, _> = old.resources.iter().map(|it| ((&it.cluster, &it.id), &it.node)).collect();
    let manifests: FxHashMap<_, _> = old.manifests.iter().map(|it| ((&it.cluster, &it.id), &it.node)).collect();
    let in_cluster = |found: Diagnostics, cluster: &SmolStr| -> Diagnostics {
        found.into_iter().map(|it| project.settings.in_cluster(it, cluster)).collect()
    };
    let of_resources = new.resources.par_iter().flat_map_iter(|resource| {
        let project = project.of(&resource.cluster);
        let old = resources.get(&(&resource.cluster, &resource.id)).filter(|old| ***old != resource.node);
        let faults = old.map(|old| broken_rules(project, &resource.schema, old, &resource.node)).unwrap_or_default();
        in_cluster(verdict::explain(project, faults, &resource.node, None), &resource.cluster)
    });
    let of_manifests = new.manifests.par_iter().flat_map_iter(|manifest| {
        let project = project.of(&manifest.cluster);
        let old = manifests.get(&(&manifest.cluster, &manifest.id)).filter(|old| ***old != manifest.node);
        let resource = manifest.resource.map(|index| &new.resources[index]);
        let mut faults = Vec::new();
        if let Some(old) = old.filter(|_| !is_made_anew(&manifest.node)) {
            faults = match immutable(project, manifest, old) {
                Ok(faults) => faults,
                Err(shortage) => return shortage.error(&format!("compare {}", manifest.id), "make it smaller").into(),
            };
            let schema = verdict::schema_of(project, &manifest.node, resource);
            faults.extend(schema.iter().flat_map(|schema| broken_rules(project, schema, old, &manifest.node)));
        }
        in_cluster(verdict::explain(project, faults, &manifest.node, resource), &manifest.cluster)
    });
    of_resources.chain(of_manifests).collect()
}

fn broken_rules(project: &Project, schema: &KindSchema, old: &Node, new: &Node) -> Vec<Fault> {
    // A server converts the old object first, and only its webhook knows how.
    if old["apiVersion"] != new["apiVersion"] {
        return Vec::new();
    }
    let [old, new] = [old, new].map(|node| project.settings.placeholders.fill(node).unwrap_or_else(|| node.clone()));
    let mut report = Report::new(&new);
    schema.check_change(&old, &new, &mut report);
    report.into_faults()
}

fn immutable(project: &Project, manifest: &Manifest, old: &Node) -> Result<Vec<Fault>, Shortage> {
    const HINT: &str = "undo the change, or give the object a new name. To have it deleted and made again, annotate it with \
        `argocd.argoproj.io/sync-options: Force=true,Replace=true` or `kustomize.toolkit.fluxcd.io/force: enabled`";
    let fault = |field: Field| {
        let before = field.old.filter(|old| old.scalar_text().is_some() && !manifest.id.is_secret());
        let before = before.map_or(String::new(), |old| format!(" from {}", old.quoted()));
        Fault {
            kind: FaultKind::Error,
            predicate: format!("cannot change{before} once the object exists"),
            origin: field.path.origin_in(&manifest.node),
            path: field.path,
            other: Origin::NONE,
            hint: Some(HINT.to_owned()),
        }
    };
    let changed = fields::compare(
        &manifest.id,
        old,
        &manifest.node,
        &|origin| project.sources.is_secret(origin),
        &Forecast::default(),
    )?;
    let refused = changed.into_iter().filter(|field| field.effect == Some(Effect::Immutable));
    Ok(refused.take(limits::FAULTS_PER_OBJECT).map(fault).collect())
}

/// Whether Argo CD or Flux is told to delete the object and create it again, rather than update it.
fn is_made_anew(object: &Node) -> bool {
    const FLUX: &str = "kustomize.toolkit.fluxcd.io/force";
    let (labels, annotations) = (&object["metadata"]["labels"], &object["metadata"]["annotations"]);
    annotations["argocd.argoproj.io/sync-options"].text().split(',').any(|option| option.trim() == "Force=true")
        || ["argocd.argoproj.io/hook", "helm.sh/hook"].iter().any(|key| annotations.has(key))
        || [labels, annotations].iter().any(|map| map[FLUX].text().eq_ignore_ascii_case("enabled"))
}
