//! What ties an object to its old owner: owner references, finalizers and Helm's record of a release.

use std::collections::BTreeSet;
use std::fmt;

use smol_str::SmolStr;

use super::live::Live;
use super::script::Action;
use super::{Class, Fate, Findings, fields, serving};
use crate::data::diagnostic::quote;
use crate::data::node::Node;
use crate::kubernetes::object::{ObjectId, group_of};

/// The script puts it on an object that no manifest replaces, since nothing else would say whose it was.
pub const LEFT_BY: &str = "opless.dev/left-by";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub namespace: SmolStr,
    name: SmolStr,
}

impl Release {
    /// The Helm release that made `object`.
    pub fn of(object: &Node) -> Option<Release> {
        let text = |key: &str| object["metadata"]["annotations"][key].scalar_text();
        Some(Release { namespace: text("meta.helm.sh/release-namespace")?, name: text("meta.helm.sh/release-name")? })
    }

    /// The release of which `object` stores a revision.
    fn stored_in(object: &Node) -> Option<Release> {
        let (metadata, labels) = (&object["metadata"], &object["metadata"]["labels"]);
        let release = Release { namespace: metadata["namespace"].scalar_text()?, name: labels["name"].scalar_text()? };
        (labels["owner"].text() == "helm").then_some(release)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the Helm release {}/{}", self.namespace.escape_debug(), self.name.escape_debug())
    }
}

/// The owner that `reference` of `object` names. It has the object's namespace even if its kind has none.
pub fn owner_id(reference: &Node, object: &Node) -> ObjectId {
    ObjectId {
        group: group_of(reference["apiVersion"].text()).into(),
        kind: reference["kind"].text().into(),
        namespace: object["metadata"]["namespace"].text().into(),
        name: reference["name"].text().into(),
    }
}

/// Each owner of `object` that is not rendered, with its UID.
pub fn foreign_owners<'a>(live: &Live, object: &'a Node) -> Vec<(ObjectId, &'a str)> {
    let owner = |reference: &'a Node| {
        let near = owner_id(reference, object);
        let wide = ObjectId { namespace: SmolStr::default(), ..near.clone() };
        let is_wide = live.objects.contains_key(&wide) || live.resources.contains_key(&wide);
        let id = if is_wide || live.manifests.contains_key(&wide) { wide } else { near };
        (!live.manifests.contains_key(&id)).then_some((id, reference["uid"].text()))
    };
    object["metadata"]["ownerReferences"].items().iter().filter_map(owner).collect()
}

/// `clastix.io` of `kamaji.clastix.io`. Many unrelated projects share Kubernetes' own domains, so those stay whole.
fn maker(group: &str) -> &str {
    let start = group.rmatch_indices('.').nth(1).map_or(0, |(at, _)| at + 1);
    if group.ends_with("k8s.io") { group } else { &group[start..] }
}

struct Owners<'a> {
    live: &'a Live<'a>,
    /// Of the old owners' API groups.
    makers: BTreeSet<SmolStr>,
    /// Those that made a rendered object, and that Helm still knows.
    releases: BTreeSet<Release>,
}

/// The rendered objects that exist, less the resources that their pack renders again.
fn taken_over<'a>(live: &'a Live) -> impl Iterator<Item = (&'a ObjectId, &'a Node)> {
    live.taken_over().filter(|(id, _)| !live.resources.contains_key(id))
}

/// The project's resources, and whatever else owns a rendered object.
pub fn old(live: &Live) -> BTreeSet<ObjectId> {
    let resources = live.resources.keys().filter(|id| !live.manifests.contains_key(id)).cloned();
    let awaited = live.awaited.keys().filter_map(|id| live.objects.get_key_value(id));
    let owners = taken_over(live).chain(awaited).flat_map(|(_, object)| foreign_owners(live, object)).map(|(id, _)| id);
    resources.chain(owners).collect()
}

pub fn find(live: &Live, findings: &mut Findings) {
    let groups = live.old.iter().map(|id| &id.group).filter(|group| group.contains('.'));
    let made: BTreeSet<Release> = taken_over(live).filter_map(|(_, object)| Release::of(object)).collect();
    let stored = live.objects.values().filter_map(Release::stored_in);
    let owners = Owners {
        live,
        makers: groups.map(|group| maker(group).into()).collect(),
        releases: stored.filter(|release| made.contains(release)).collect(),
    };

    let used: BTreeSet<&ObjectId> = live.needs.iter().map(|need| &need.id).chain(&live.holders).collect();
    for (id, object) in &live.objects {
        if live.manifests.contains_key(id) && live.resources.contains_key(id) {
            continue;
        } else if live.manifests.contains_key(id) || used.contains(id) {
            owners.kept(id, object, findings);
        } else if let Some(reason) = live.awaited.get(id) {
            let message = format!("its manifest waits, so it cannot be judged: {reason}");
            findings.hazard(
                Class::Unread,
                Some(id),
                message,
                Some("run `opless observe`, and then this command again"),
            );
            findings.object(id, Fate::Unknown, Vec::new());
            owners.kept(id, object, findings);
        } else if live.old.contains(id) {
            owners.finalizers(id, object, true, findings);
        } else if let Some(release) = Release::stored_in(object).filter(|release| owners.releases.contains(release)) {
            let message =
                format!("`helm uninstall` would delete the objects of {release}, and an upgrade would undo the sync");
            findings.hazard(Class::Owner, None, message, None);
            findings.step(object, Action::Retire);
        } else {
            owners.unreplaced(id, object, findings);
        }
    }
}

impl Owners<'_> {
    /// An object that is rendered, that a rendered one uses, or that holds one.
    fn kept(&self, id: &ObjectId, object: &Node, findings: &mut Findings) {
        if object["metadata"].has("deletionTimestamp") {
            let hint = "save it, let the deletion finish, and make it again; the script leaves it alone";
            return findings.hazard(Class::Finalizer, Some(id), "it is being deleted".to_owned(), Some(hint));
        }
        for (owner, uid) in foreign_owners(self.live, object) {
            // A Secret may well belong to another controller, which is to go on renewing it.
            if self.live.old.contains(&owner) || self.makers.contains(maker(&owner.group)) {
                let held = if self.live.holders.contains(id) { ", and all that it holds" } else { "" };
                findings.hazard(Class::Owner, Some(id), format!("deleting {owner} would delete it{held}"), None);
                findings.step(object, Action::Disown { uid: uid.into(), left_by: None });
            }
        }
        self.finalizers(id, object, false, findings);
    }

    fn unreplaced(&self, id: &ObjectId, object: &Node, findings: &mut Findings) {
        let owners = foreign_owners(self.live, object).into_iter().filter(|(owner, _)| self.live.old.contains(owner));
        let owners: Vec<(ObjectId, &str)> = owners.collect();
        let mark = object["metadata"]["annotations"][LEFT_BY].as_str();
        let release = Release::of(object).filter(|release| mark.is_none() && self.releases.contains(release));
        // A ReplicaSet or a Job has its controller's annotations, and goes with it.
        let release = release.filter(|_| !object["metadata"].has("ownerReferences"));
        let owner = owners.first().map(|(owner, _)| owner.to_string()).or(release.as_ref().map(Release::to_string));
        let Some(whose) = owner.clone().or(mark.map(|mark| mark.escape_debug().to_string())) else { return };
        findings.object(id, Fate::Left, Vec::new());

        let is_serving = serving::has_pods(object) || (id.group.is_empty() && id.kind == "Service");
        let hint = format!(
            "give a manifest its name, or delete it when its replacement serves; the script only frees it from its owner. \
             To keep it as it is, then remove its annotation {LEFT_BY}"
        );
        if object["metadata"].has("deletionTimestamp") {
            let message = format!("it was made by {whose}, no manifest replaces it, and it is being deleted");
            return findings.hazard(
                Class::Left,
                Some(id),
                message,
                Some("if it may go, remove its finalizers by hand"),
            );
        } else if owner.is_some() {
            let message = format!("no manifest replaces it, and it would be deleted with {whose}");
            findings.hazard(Class::Left, Some(id), message, is_serving.then_some(&hint));
        } else if is_serving {
            let message = format!("it was made by {whose}, no manifest replaces it, and it still serves");
            findings.hazard(Class::Left, Some(id), message, Some(&hint));
        }
        for (_, uid) in owners {
            findings.step(object, Action::Disown { uid: uid.into(), left_by: Some(whose.clone()) });
        }
        if let Some(release) = release {
            findings.step(object, Action::Mark(release.to_string()));
        }
        self.finalizers(id, object, false, findings);
    }

    /// The finalizers that only the old operator would remove.
    fn finalizers(&self, id: &ObjectId, object: &Node, is_owner: bool, findings: &mut Findings) {
        let manifest = self.live.manifests.get(id).map(|manifest| &manifest.node);
        for finalizer in object["metadata"]["finalizers"].items() {
            let domain = finalizer.text().split('/').next().unwrap_or_default();
            let is_stated = manifest.is_some_and(|own| own["metadata"]["finalizers"].items().contains(finalizer));
            // That of a rendered custom resource belongs to its own controller.
            let is_own = !is_owner && id.group.contains('.') && maker(&id.group) == maker(domain);
            let is_old = self.makers.contains(maker(domain))
                || (!is_owner
                    && !domain.ends_with("kubernetes.io")
                    && fields::came_with_owner(self.live, object, finalizer));
            if is_stated || is_own || !is_old {
                continue;
            }
            let (name, is_going) = (quote(finalizer.text()), object["metadata"].has("deletionTimestamp"));
            let message = format!("with the operator gone, the finalizer {name} would block its deletion");
            let hint = is_going
                .then_some("it is being deleted already: run the script, and then remove the finalizer by hand");
            findings.hazard(Class::Finalizer, Some(id), message, hint);
            findings.step(object, Action::Unblock { finalizer: finalizer.text().into(), is_owner });
        }
    }
}
