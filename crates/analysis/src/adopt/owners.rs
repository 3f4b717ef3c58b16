//! What ties an object to its old owner: owner references, finalizers and Helm's record of a
//! release.

use std::collections::BTreeSet;

use opless_data::diagnostic::quote;
use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use smol_str::SmolStr;

use super::helm::HelmRelease;
use super::live::LiveCluster;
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
    releases: BTreeSet<HelmRelease>,
}

pub fn find(live: &LiveCluster, findings: &mut Findings) {
    let groups = live.old.iter().map(|id| &id.group).filter(|group| group.contains('.'));
    let made: BTreeSet<HelmRelease> =
        live.changing_hands().filter_map(|(_, object)| HelmRelease::of(object)).collect();
    let stored = live.objects.values().filter_map(HelmRelease::stored_in);
    let owners = Owners {
        live,
        makers: groups.map(|group| maker(group).into()).collect(),
        releases: stored.filter(|release| made.contains(release)).collect(),
    };

    let used: BTreeSet<&ObjectId> =
        live.needs.iter().map(|need| &need.id).chain(&live.holders).collect();
    for (id, object) in &live.objects {
        if live.manifests.contains_key(id) && live.resources.contains_key(id) {
            continue;
        } else if live.manifests.contains_key(id) || used.contains(id) {
            owners.kept(id, object, findings);
        } else if live.old.contains(id) {
            owners.finalizers(id, object, true, findings);
        } else if let Some(release) =
            HelmRelease::stored_in(object).filter(|release| owners.releases.contains(release))
        {
            let message = format!(
                "`helm uninstall` would delete the objects of {release}, and an upgrade \
                 would undo the sync"
            );
            findings.hazard(HazardClass::Owner, None, message, None);
            findings.step(object, ScriptAction::Retire);
        } else {
            owners.unreplaced(id, object, findings);
        }
    }
}

impl Owners<'_> {
    /// An object that is rendered, that a rendered one uses, or that holds one.
    fn kept(&self, id: &ObjectId, object: &Node, findings: &mut Findings) {
        if object["metadata"].has("deletionTimestamp") {
            let hint =
                "save it, let the deletion finish, and make it again; the script leaves it alone";
            return findings.hazard(
                HazardClass::Finalizer,
                Some(id),
                "it is being deleted".to_owned(),
                Some(hint),
            );
        }
        for (owner, uid) in self.live.foreign_owners(object) {
            // A Secret may well belong to another controller, which is to go on renewing it.
            if self.live.old.contains(&owner) || self.makers.contains(maker(&owner.group)) {
                let held =
                    if self.live.holders.contains(id) { ", and all that it holds" } else { "" };
                findings.hazard(
                    HazardClass::Owner,
                    Some(id),
                    format!("deleting {owner} would delete it{held}"),
                    None,
                );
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
            HelmRelease::of(object).filter(|release| self.releases.contains(release))
        };
        let owner = owners
            .first()
            .map(|(owner, _)| owner.to_string())
            .or(release.as_ref().map(HelmRelease::to_string));
        let Some(whose) = owner.clone().or(mark.map(|mark| mark.escape_debug().to_string())) else {
            return;
        };
        findings.object(id, SyncResult::Left, Vec::new());

        let is_serving = serving::has_pods(object) || (id.group.is_empty() && id.kind == "Service");
        let hint = format!(
            "give a manifest its name, or delete it when its replacement serves; the script \
             only frees it from its owner. To keep it as it is, then remove its annotation \
             {LEFT_BY}"
        );
        if object["metadata"].has("deletionTimestamp") {
            let message =
                format!("it was made by {whose}, no manifest replaces it, and it is being deleted");
            return findings.hazard(
                HazardClass::Left,
                Some(id),
                message,
                Some("if it may go, remove its finalizers by hand"),
            );
        } else if owner.is_some() {
            let message = format!("no manifest replaces it, and it would be deleted with {whose}");
            findings.hazard(HazardClass::Left, Some(id), message, is_serving.then_some(&hint));
        } else if is_serving {
            let message =
                format!("it was made by {whose}, no manifest replaces it, and it still serves");
            findings.hazard(HazardClass::Left, Some(id), message, Some(&hint));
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
            findings.hazard(HazardClass::Finalizer, Some(id), message, hint);
            findings.step(
                object,
                ScriptAction::Unblock { finalizer: finalizer.text().into(), is_owner },
            );
        }
    }
}
