//! The changes between two renderings that a cluster would refuse, though it accepts each side as a
//! new object, and those that it would accept at the cost of an outage.

use opless_data::diagnostic::{Diagnostics, Fault, FaultKind, Report, quote};
use opless_data::limits;
use opless_data::node::{FieldPath, Node};
use opless_data::source::Origin;
use opless_engine::project::{ClusterProject, Project};
use opless_engine::render::{Manifest, Rendering, verdict};
use opless_kubernetes::schema::KindSchema;
use opless_kubernetes::server::{Objection, Update, UpdateRefusal};
use opless_kubernetes::sync::{Tool, apply};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::effect::{Effect, overlap};
use super::fields::{self, ChangedField};
use super::no_effect;
use super::outages::{self, Addresses, Autoscalers};

/// `project` gave `new`.
pub fn refusals(project: &Project, old: &Rendering, new: &Rendering) -> Diagnostics {
    let mut found = of_resources(project, old, new);
    found.extend(of_manifests(project, old, new));
    found
}

fn of_resources(project: &Project, old: &Rendering, new: &Rendering) -> Diagnostics {
    let before: FxHashMap<_, _> =
        old.resources.iter().map(|it| ((&it.cluster, &it.id), &it.node)).collect();
    let found = new.resources.par_iter().flat_map_iter(|resource| {
        let own = project.of(&resource.cluster);
        let faults = match before.get(&(&resource.cluster, &resource.id)) {
            Some(old) if **old != resource.node => {
                let filled = |object| own.settings.placeholders.filled(object);
                broken_rules(&resource.schema, &filled(old), &filled(&resource.node))
            }
            _ => Vec::new(),
        };
        in_cluster(project, verdict::explain(own, faults, &resource.node, None), &resource.cluster)
    });
    found.collect()
}

fn of_manifests(project: &Project, old: &Rendering, new: &Rendering) -> Diagnostics {
    let before: FxHashMap<_, _> =
        old.manifests.iter().map(|it| ((&it.key.cluster, &it.key.id), it.node())).collect();
    let mut addresses = Addresses::default();
    for service in old.manifests.iter().filter(|manifest| manifest.key.id.is_service()) {
        let placeholders = &project.of(&service.key.cluster).settings.placeholders;
        addresses.add(&service.key, &placeholders.filled(service.node()));
    }
    let mut autoscalers = Autoscalers::default();
    for manifest in &old.manifests {
        autoscalers.add(&manifest.key, manifest.node());
    }
    let found = new.manifests.par_iter().flat_map_iter(|manifest| {
        let old = before.get(&(&manifest.key.cluster, &manifest.key.id)).copied();
        if old == Some(manifest.node()) {
            return Diagnostics::new();
        }
        let own = project.of(&manifest.key.cluster);
        let resource = manifest.resource().map(|index| &new.resources[index]);
        let new = own.settings.placeholders.filled(manifest.node());
        let mut faults = addresses.taken(&manifest.key, &new);
        if let Some(old) = old {
            let old = own.settings.placeholders.filled(old);
            let declared = resource.map(|it| &it.node);
            faults.extend(outages::lost_pods(&manifest.key.id, &old, &new, declared));
            faults.extend(outages::stale_handover(&manifest.key.id, &old, &new, declared));
            faults.extend(autoscalers.taken_back(&manifest.key, &old, &new));
            if !is_made_anew(&new, project.settings.sync.tools()) {
                let update = Update::between(&old, &new, None);
                faults.extend(refused_fields(own, manifest, &update));
                faults.extend(no_effect::check(&update, &new));
                if let Some(schema) = verdict::schema_of(own, manifest.node(), resource) {
                    faults.extend(broken_rules(&schema, &old, &new));
                }
            }
        }
        in_cluster(
            project,
            verdict::explain(own, faults, manifest.node(), resource),
            &manifest.key.cluster,
        )
    });
    found.collect()
}

fn in_cluster(project: &Project, found: Diagnostics, cluster: &SmolStr) -> Diagnostics {
    found.into_iter().map(|diagnostic| project.settings.in_cluster(diagnostic, cluster)).collect()
}

/// The schema's rules with `oldSelf`.
fn broken_rules(schema: &KindSchema, old: &Node, new: &Node) -> Vec<Fault> {
    // A server converts the old object first, and only its webhook knows how.
    if old["apiVersion"] != new["apiVersion"] {
        return Vec::new();
    }
    let mut report = Report::new(new);
    schema.check_change(old, new, &mut report);
    report.into_faults()
}

fn refused_fields(own: ClusterProject, manifest: &Manifest, update: &Update) -> Vec<Fault> {
    let refusals = update.refusals();
    if refusals.is_empty() {
        return Vec::new();
    }
    let changed =
        fields::of_update(&manifest.key.id, update, &|value| value.is_secret(&own.project.sources));
    let mut faults: Vec<Fault> =
        refusals.iter().filter_map(|refusal| special_fault(manifest, refusal)).collect();
    let is_immutable = |field: &&ChangedField| {
        let covers = |refusal: &UpdateRefusal| {
            refusal.objection == Objection::Immutable && overlap(&refusal.path, &field.path)
        };
        field.effect == Some(Effect::Immutable) && refusals.iter().any(covers)
    };
    for field in changed.iter().filter(is_immutable).take(limits::FAULTS_PER_OBJECT) {
        let from = match &field.old {
            Some(old) if old.scalar_text().is_some() && !manifest.key.id.is_secret() => {
                format!(" from {}", old.quoted())
            }
            _ => String::new(),
        };
        let predicate = format!("cannot change{from} once the object exists");
        faults.push(fault(
            manifest,
            &field.path,
            FaultKind::Error,
            predicate,
            immutable_hint(own.project, manifest.node()),
        ));
    }
    faults
}

/// `None` for an immutable field, where the fault names the very value that changed.
fn special_fault(manifest: &Manifest, refusal: &UpdateRefusal) -> Option<Fault> {
    let (kind, predicate, hint) = match &refusal.objection {
        Objection::Immutable => return None,
        Objection::MayBeAssigned => (
            FaultKind::Warning,
            "was left to the cluster, and cannot change once it has a value".to_owned(),
            "state the value that the live object has, or leave the field out".to_owned(),
        ),
        Objection::KeptBeside(kept) => (
            FaultKind::Error,
            format!("would keep the `{kept}` that the server filled in, which it refuses beside \
                 the new value"),
            format!(
                "a server-side apply removes only what a manifest stated. First state \
                 `{kept}` as the live object has it, and sync. Then make this change"
            ),
        ),
        Objection::StoredVersion(version) => (
            FaultKind::Error,
            format!("cannot lose {}, since objects are stored in that version", quote(version)),
            "keep it with `storage: false`. It may go once each object has been written again, and \
             the version is out of the live CRD's `status.storedVersions`"
                .to_owned(),
        ),
    };
    Some(fault(manifest, &refusal.path, kind, predicate, hint))
}

fn fault(
    manifest: &Manifest,
    path: &FieldPath,
    kind: FaultKind,
    predicate: String,
    hint: String,
) -> Fault {
    let origin = path.origin_in(manifest.node());
    Fault { kind, path: path.clone(), predicate, origin, other: Origin::NONE, hint: Some(hint) }
}

/// Whether the sync deletes the object and creates it again, rather than update it.
pub(super) fn is_made_anew(object: &Node, tools: &[Tool]) -> bool {
    tools.iter().all(|tool| apply::is_made_anew(object, *tool))
}

fn immutable_hint(project: &Project, object: &Node) -> String {
    let tools = project.settings.sync.tools();
    if let Some(tool) = tools.iter().find(|tool| apply::is_made_anew(object, **tool)) {
        return format!(
            "only {tool} would delete it and make it again. If that syncs the project, say so in \
             opless.yaml: `sync: {{tool: {}}}`",
            tool.key()
        );
    }
    let annotation = |tool: &Tool| format!("`{}`", apply::annotation_to_make_anew(*tool));
    let annotations: Vec<String> = tools.iter().map(annotation).collect();
    format!(
        "undo the change, or give the object a new name. To have it deleted and made again, \
         annotate it with {}",
        annotations.join(" and ")
    )
}
