//! What ties an object to its old owner: owner references, finalizers and Helm's record of a
//! release.

use std::collections::BTreeSet;

use opless_data::diagnostic::quote;
use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use smol_str::SmolStr;

use super::accept::Consent;
use super::helm::{self, HelmRelease};
use super::live::{LiveCluster, SyncedCluster};
use super::report::{Findings, HazardClass, SyncResult};
use super::steps::{LEFT_BY, ScriptAction};
use super::{fields, serving};

/// `clastix.io` of `kamaji.clastix.io`. Many unrelated projects share Kubernetes' own domains, so
/// those stay whole.
fn maker(group: &str) -> &str {
    let start = group.rmatch_indices('.').nth(1).map_or(0, |(at, _)| at + 1);
    if group.ends_with("k8s.io") { group } else { &group[start..] }
}

struct Owners<'a> {
    live: &'a LiveCluster<'a>,
    /// Of the old owners' API groups.
    makers: BTreeSet<SmolStr>,
    /// Those that made a rendered object, and that Helm still knows.
    releases: BTreeSet<&'a HelmRelease>,
    pruned: &'a BTreeSet<ObjectId>,
}

pub fn find(live: &LiveCluster, synced: &SyncedCluster, findings: &mut Findings) {
    let groups = live.old.iter().map(|id| &id.group).filter(|group| group.contains('.'));
    let owners = Owners {
        live,
        makers: groups.map(|group| maker(group).into()).collect(),
        releases: live.revisions.values().collect(),
        pruned: &synced.pruned,
    };
    let used: BTreeSet<&ObjectId> =
        live.needs.iter().map(|need| &need.id).chain(&live.holders).collect();
    for (id, object) in &live.objects {
        // The operator of a resource that its pack renders again stays, unless it made an old owner.
        let is_rendered_again = live.manifests.contains_key(id) && live.resources.contains_key(id);
        if is_rendered_again && !live.old.contains(id) {
            continue;
        } else if live.manifests.contains_key(id) || used.contains(id) {
            owners.kept(id, object, findings);
        } else if live.old.contains(id) {
            owners.finalizers(id, object, true, findings);
        } else if let Some(release) = live.revisions.get(id) {
            let message = format!(
                "`helm uninstall` would delete the objects of {release}, and an upgrade \
                 would undo the sync"
            );
            findings.hazard(HazardClass::Owner, None, message);
            findings.step(object, ScriptAction::Retire);
        } else {
            owners.unreplaced(id, object, findings);
        }
    }
    for (id, release) in &live.possible_revisions {
        let message =
            format!("it may belong to {release}, whose objects `helm uninstall` would then delete");
        findings
            .hazard(HazardClass::Owner, Some(id), message)
            .by_hand(format!("label it `owner={}`", helm::RETIRED))
            .unless("if it is another release's", Consent::to_object(id));
    }
}

impl Owners<'_> {
    /// An object that is rendered, that a rendered one uses, or that holds one.
    fn kept(&self, id: &ObjectId, object: &Node, findings: &mut Findings) {
        if object["metadata"].has("deletionTimestamp") {
            let hint =
                "save it, let the deletion finish, and make it again; the script leaves it alone";
            findings.hazard(HazardClass::Finalizer, Some(id), "it is being deleted").by_hand(hint);
            return;
        }
        for (owner, uid) in self.live.foreign_owners(object) {
            // A Secret may well belong to another controller, which is to go on renewing it.
            let may_go = self.live.old.contains(&owner) || self.pruned.contains(&owner);
            if may_go || self.makers.contains(maker(&owner.group)) {
                let held =
                    if self.live.holders.contains(id) { ", and all that it holds" } else { "" };
                let message = format!("deleting {owner} would delete it{held}");
                findings.hazard(HazardClass::Owner, Some(id), message);
                findings.step(object, ScriptAction::Disown { uid: uid.into(), left_by: None });
            }
        }
        self.finalizers(id, object, false, findings);
    }

    fn unreplaced(&self, id: &ObjectId, object: &Node, findings: &mut Findings) {
        let owners = self
            .live
            .foreign_owners(object)
            .into_iter()
            .filter(|(owner, _)| self.live.old.contains(owner));
        let owners: Vec<(ObjectId, &str)> = owners.collect();
        let mark = object["metadata"]["annotations"][LEFT_BY].as_str();
        // A ReplicaSet or a Job has its controller's annotations, and goes with it.
        let release = if mark.is_some() || object["metadata"].has("ownerReferences") {
            None
        } else {
            let is_known = |own: &HelmRelease| self.releases.iter().any(|it| it.is_same(own));
            HelmRelease::of(object).filter(is_known)
        };
        let owner = owners
            .first()
            .map(|(owner, _)| owner.to_string())
            .or(release.as_ref().map(HelmRelease::to_string));
        let Some(whose) = owner.clone().or(mark.map(|mark| mark.escape_debug().to_string())) else {
            return;
        };
        if self.pruned.contains(id) {
            return self.finalizers(id, object, false, findings);
        }
        findings.object(id, SyncResult::Left, Vec::new());

        let is_serving = serving::has_pods(object) || id.is_service() || id.kind == "NetworkPolicy";
        let hint =
            "give a manifest its name, or delete it; the script only frees it from its owner";
        if object["metadata"].has("deletionTimestamp") {
            let message =
                format!("it was made by {whose}, no manifest replaces it, and it is being deleted");
            let hint = "if it may go, remove its finalizers by hand";
            findings.hazard(HazardClass::Left, Some(id), message).by_hand(hint);
            return;
        } else if owner.is_some() {
            let message = format!("no manifest replaces it, and it would be deleted with {whose}");
            findings.hazard(HazardClass::Left, Some(id), message).hint =
                is_serving.then(|| hint.to_owned());
        } else if is_serving {
            let message =
                format!("it was made by {whose}, no manifest replaces it, and it is still at work");
            findings
                .hazard(HazardClass::Left, Some(id), message)
                .by_hand("give a manifest its name, or delete it")
                .unless("if it is to stay until after the sync", Consent::to_object(id));
        }
        for (_, uid) in owners {
            findings.step(
                object,
                ScriptAction::Disown { uid: uid.into(), left_by: Some(whose.clone()) },
            );
        }
        if let Some(release) = release {
            findings.step(object, ScriptAction::Mark(release.to_string()));
        }
        self.finalizers(id, object, false, findings);
    }

    /// The finalizers that only the old operator would remove.
    fn finalizers(&self, id: &ObjectId, object: &Node, is_owner: bool, findings: &mut Findings) {
        let manifest = self.live.manifests.get(id).map(|manifest| manifest.node());
        for finalizer in object["metadata"]["finalizers"].items() {
            let domain = finalizer.text().split('/').next().unwrap_or_default();
            let is_stated = manifest
                .is_some_and(|own| own["metadata"]["finalizers"].items().contains(finalizer));
            // That of a rendered custom resource belongs to its own controller.
            let is_own = !is_owner && id.group.contains('.') && maker(&id.group) == maker(domain);
            let is_old = self.makers.contains(maker(domain))
                || (!is_owner
                    && !domain.ends_with("kubernetes.io")
                    && fields::came_with_owner(self.live, object, finalizer));
            if is_stated || is_own || !is_old {
                continue;
            }
            let name = quote(finalizer.text());
            let is_going = object["metadata"].has("deletionTimestamp");
            let message =
                format!("with the operator gone, the finalizer {name} would block its deletion");
            let hint = is_going.then_some(
                "it is being deleted already: run the script, and then remove the finalizer \
                     by hand",
            );
            findings.hazard(HazardClass::Finalizer, Some(id), message).hint = hint.map(Into::into);
            findings.step(
                object,
                ScriptAction::Unblock { finalizer: finalizer.text().into(), is_owner },
            );
        }
    }
}
