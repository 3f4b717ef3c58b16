//! What a waiting template may take over later. Nothing says which manifests it will give, so each
//! live object counts that has an old owner, and is of a kind that its pack renders.

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_engine::pack::Renders;
use opless_engine::project::Project;
use opless_engine::render::{Rendering, Wait};
use opless_kubernetes::object::{self, ObjectId, group_of};

use super::helm::HelmRelease;
use super::live::LiveCluster;
use super::report::{Findings, HazardClass, some_of};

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
        let at_risk: Vec<&ObjectId> = unclaimed.iter().copied().filter(may_give).collect();
        let resource = &wait.maker.resource.id;
        if at_risk.is_empty() {
            let warning =
                Diagnostic::warning(format!("what {resource} gives after its wait is not judged"));
            findings.all.remarks.push(warning.hint(HINT));
        } else {
            let message =
                format!("it waits ({}), and may then take over {}", wait.reason, some_of(&at_risk));
            findings.hazard(HazardClass::Unread, Some(resource), message).by_hand(HINT);
        }
    }
}

/// Whether an operator or Helm owns `object`, and the project does not account for it.
fn is_unclaimed(live: &LiveCluster, id: &ObjectId, object: &Node) -> bool {
    let has_old_owner =
        !live.foreign_owners(object).is_empty() || HelmRelease::of(object).is_some();
    let is_known = live.manifests.contains_key(id)
        || live.resources.contains_key(id)
        || live.holders.contains(id)
        || object::source_of(object).is_some();
    has_old_owner && !is_known
}
