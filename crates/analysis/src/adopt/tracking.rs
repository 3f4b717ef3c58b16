//! The Applications and Kustomizations that sync the objects now, and what they would delete.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::server::managers::Manager;
use opless_kubernetes::sync::applier::Applier;
use opless_kubernetes::sync::owners::{self, SyncOwner};
use opless_kubernetes::sync::{Tool, markers};

use super::accept::Consent;
use super::live::LiveCluster;
use super::report::{Findings, HazardClass, SyncResult, some_of};
use crate::status::notice;

/// Accepted of a sync object, it says that other files give it the objects which are no manifests.
const OTHERS: &str = "$others";

/// An Application or a Kustomization.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tracker {
    pub tool: Tool,
    pub id: ObjectId,
    /// Whether objects name it by a label, which they may have for another reason.
    is_by_label: bool,
}

/// What came of looking for a sync object.
#[derive(PartialEq)]
pub enum Sought {
    Found(Node),
    Gone,
    /// It could not be read, or may be in another cluster.
    Unknown,
}

impl Tracker {
    pub fn new(tool: Tool, id: &ObjectId) -> Tracker {
        Tracker { tool, id: id.clone(), is_by_label: false }
    }

    /// Those that `object` names.
    fn named_by(object: &Node) -> impl Iterator<Item = Tracker> {
        let tracker = |tool: Tool, owner: SyncOwner, is_by_label| {
            let namespace = Some(owner.namespace).filter(|it| !it.is_empty());
            let id = tool.sync_object(namespace.unwrap_or(tool.namespace()), owner.name);
            Tracker { tool, id, is_by_label }
        };
        let named =
            Tool::ALL.map(|tool| Some(tracker(tool, owners::owner_of(object, tool)?, false)));
        let by_label = owners::application_by_label(object);
        named.into_iter().flatten().chain(by_label.map(|it| tracker(Tool::ArgoCd, it, true)))
    }

    /// Those that have applied `object`. A controller or a chart may have given it their labels too.
    pub fn of(object: &Node) -> impl Iterator<Item = Tracker> {
        Tracker::named_by(object).filter(|tracker| {
            let may_be_copied = match tracker.tool {
                Tool::ArgoCd => tracker.is_by_label,
                Tool::Flux => object["metadata"].has("ownerReferences"),
            };
            !may_be_copied || owners::has_written(object, tracker.tool)
        })
    }

    /// Whether it may be the one that syncs the project.
    pub fn may_sync(&self, live: &LiveCluster) -> bool {
        live.project.settings.sync.tools().contains(&self.tool)
    }
}

/// Reports what the first sync would prune, and gives it.
pub fn find(live: &LiveCluster, findings: &mut Findings) -> BTreeSet<ObjectId> {
    report_moves(live, findings);
    let inventories: BTreeMap<&Tracker, BTreeSet<ObjectId>> = (live.trackers.iter())
        .filter_map(|(tracker, sought)| {
            let Sought::Found(object) = sought else { return None };
            let listed = owners::inventory(object, tracker.tool);
            Some((tracker, listed.into_iter().map(|(id, _)| id).collect()))
        })
        .collect();
    let prunes = |tracker: &Tracker, id: &ObjectId, object: &Node| {
        // Argo CD goes by what the object says, and Flux by its own list too.
        let is_listed = match inventories.get(tracker) {
            Some(listed) if tracker.tool == Tool::Flux => listed.contains(id),
            _ => {
                Tracker::of(object).any(|own| own == *tracker)
                    || !object["metadata"].has("ownerReferences")
            }
        };
        live.trackers.contains_key(tracker)
            && tracker.may_sync(live)
            && is_listed
            && (markers::is_pruned(object, tracker.tool) || is_marker_undone(object, tracker.tool))
    };
    let mut pruned = BTreeSet::new();
    for (id, object) in live.objects.iter().filter(|(id, object)| is_dropped(live, id, object)) {
        let Some(tracker) = Tracker::named_by(object).find(|it| prunes(it, id, object)) else {
            continue;
        };
        if !findings.accepted.names(&tracker.id, OTHERS) {
            report_pruning(live, id, &tracker, findings);
            pruned.insert(id.clone());
        }
    }
    pruned
}

/// Flux removes what kubectl added, a marker too, if it syncs the old commit once more.
fn is_marker_undone(object: &Node, tool: Tool) -> bool {
    let argument = markers::as_argument(tool);
    let key = argument.split('=').next().unwrap_or_default();
    let has_it = |it: &Manager| !it.fields_at(&["metadata", "annotations", key]).is_null();
    let mut setters = Manager::all(object).filter(has_it).peekable();
    let is_undone = |setter: Manager| {
        setter.name() != tool.field_manager()
            && Applier::Tool(tool).takes_over(setter.name(), false, [object, object])
    };
    setters.peek().is_some() && setters.all(is_undone)
}

/// Whether the output lacks the object, and someone could miss it.
fn is_dropped(live: &LiveCluster, id: &ObjectId, object: &Node) -> bool {
    !live.manifests.contains_key(id)
        && !live.of_other_units.contains(id)
        && !object["metadata"].has("deletionTimestamp")
        && !object["metadata"]["labels"].has(notice::LABEL)
}

fn report_pruning(live: &LiveCluster, id: &ObjectId, tracker: &Tracker, findings: &mut Findings) {
    findings.object(id, SyncResult::Pruned, Vec::new());
    let is_holder = live.holders.contains(id);
    let held = if is_holder { ", with the rendered objects that it holds" } else { "" };
    let message = format!("no manifest replaces it, so {} would prune it{held}", tracker.id);
    let hint = format!(
        "to keep it, add its manifest, or run `kubectl annotate --field-manager=keep` on it with \
         `{}`; if other files give it to that {}, pass {}",
        markers::as_argument(tracker.tool),
        tracker.id.kind,
        Consent::to_fields(&tracker.id, [OTHERS]).flags()
    );
    let hazard = findings.hazard(HazardClass::Prune, Some(id), message).by_hand(hint);
    hazard.consent = (!is_holder).then(|| Consent::to_object(id));
}

/// A sync object deletes what it loses to another, unless that is marked.
fn report_moves(live: &LiveCluster, findings: &mut Findings) {
    let mut moves = BTreeMap::<Tracker, Vec<&ObjectId>>::new();
    for (id, object) in live.taken_over() {
        let next = live.sync_objects.get(id);
        for tracker in Tracker::of(object).filter(|it| live.trackers.contains_key(it)) {
            let stays = tracker.may_sync(live) && next.is_none_or(|it| it.name == tracker.id.name);
            if !stays
                && live.trackers[&tracker] != Sought::Gone
                && !markers::is_marked(object, tracker.tool)
            {
                moves.entry(tracker).or_default().push(id);
            }
        }
    }
    for (Tracker { tool, id, .. }, objects) in moves {
        let message = format!(
            "it syncs these now, and would delete them when it loses them or is deleted: {}",
            some_of(&objects)
        );
        let hint = format!("first have it sync the annotation `{}`", markers::as_argument(tool));
        let hazard = findings.hazard(HazardClass::Owner, Some(&id), message).by_hand(hint);
        hazard.unless("if it is gone", Consent::to_fields(&id, ["$gone"]));
    }
}
