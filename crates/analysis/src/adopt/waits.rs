//! What a waiting template may take over later. Nothing says which manifests it will give, so each
//! live object counts that is of a kind which its pack renders, and that the project does not know.

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_engine::pack::Renders;
use opless_engine::project::Project;
use opless_engine::render::{Rendering, Wait};
use opless_kubernetes::object::{self, ObjectId, group_of};

use super::accept::Consent;
use super::helm::HelmRelease;
use super::live::LiveCluster;
use super::report::{Findings, HazardClass, some_of};
use super::steps::LEFT_BY;

/// Accepted of a resource, it says that its waiting templates take over nothing.
const WAITS: &str = "$waits";
const HINT: &str = "run `opless observe`, and then this command again";

/// Each wait that may give `cluster` a manifest, with the kinds that its packs render.
pub fn with_kinds<'a>(
    project: &'a Project,
    rendering: &'a Rendering,
    cluster: &str,
) -> Vec<(&'a Wait, Vec<&'a Renders>)> {
    let kinds = |wait: &Wait| {
        let packs = project.with_used(rendering.resources[wait.resource].pack);
        packs.into_iter().flat_map(|pack| &project.packs[pack].renders).collect()
    };
    let waits = rendering.waits.iter().filter(|wait| wait.holds() && wait.reaches(cluster));
    waits.map(|wait| (wait, kinds(wait))).collect()
}

pub fn find(live: &LiveCluster, rendering: &Rendering, findings: &mut Findings) {
    let unclaimed: Vec<&ObjectId> = live
        .objects
        .iter()
        .filter(|(id, object)| is_unclaimed(live, id, object))
        .map(|(id, _)| id)
        .collect();
    for (wait, kinds) in with_kinds(live.project, rendering, findings.cluster) {
        let may_give = |id: &&ObjectId| {
            let is_it = |it: &Renders| {
                it.kind.text == id.kind && group_of(&it.api_version.text) == id.group
            };
            // A chart may give any kind.
            kinds.iter().any(|it| is_it(it) || it.is_chart_release())
        };
        let resource = &wait.maker.resource.id;
        let (owned, mut others): (Vec<&ObjectId>, Vec<_>) = (unclaimed.iter().copied())
            .filter(may_give)
            .partition(|id| has_old_owner(live, &live.objects[*id]));
        others.retain(|id| is_anybodys(live, id, resource));
        let message = |ids: &[&ObjectId]| {
            format!("it waits ({}), and may then take over {}", wait.reason, some_of(ids))
        };
        if !owned.is_empty() {
            findings.hazard(HazardClass::Unread, Some(resource), message(&owned)).by_hand(HINT);
        } else if !others.is_empty() {
            let hazard = findings.hazard(HazardClass::New, Some(resource), message(&others));
            hazard.by_hand(HINT).passes_with(Consent::to_fields(resource, [WAITS]));
        } else {
            let warning =
                Diagnostic::warning(format!("what {resource} gives after its wait is not judged"));
            findings.all.remarks.push(warning.hint(HINT));
        }
    }
}

fn has_old_owner(live: &LiveCluster, object: &Node) -> bool {
    !live.foreign_owners(object).is_empty() || HelmRelease::of(object).is_some()
}

/// Whether `id`, which has no old owner, lies beside `resource` and may be a person's own.
fn is_anybodys(live: &LiveCluster, id: &ObjectId, resource: &ObjectId) -> bool {
    let metadata = &live.objects[id]["metadata"];
    let is_in_every_namespace = ["default", "kube-root-ca.crt"].contains(&id.name.as_str());
    (resource.namespace.is_empty() || id.namespace == resource.namespace)
        && !is_in_every_namespace
        && !metadata.has("ownerReferences")
        && !metadata["annotations"].has(LEFT_BY)
}

/// Whether the project does not account for `object`.
fn is_unclaimed(live: &LiveCluster, id: &ObjectId, object: &Node) -> bool {
    !(live.manifests.contains_key(id)
        || live.resources.contains_key(id)
        || live.holders.contains(id)
        || object::source_of(object).is_some())
}
