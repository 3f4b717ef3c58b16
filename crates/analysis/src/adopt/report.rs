//! What `adopt` finds: the result of the first sync for each object, the hazards, the steps of the
//! script, and the patches.

use opless_data::diagnostic::Diagnostics;
use opless_data::node::Node;
use opless_engine::key::ObjectKey;
use opless_kubernetes::object::ObjectId;
use smol_str::SmolStr;

use super::accept::{Accepted, Consent};
use super::steps::{ScriptAction, ScriptStep};

/// How many fields or objects one message names.
const MOST_NAMED: usize = 12;

#[derive(Default)]
pub struct Adoption {
    pub objects: Vec<JudgedObject>,
    /// Those that are not accepted.
    pub hazards: Vec<Hazard>,
    pub accepted: usize,
    pub steps: Vec<ScriptStep>,
    pub patches: Vec<KeepingPatch>,
    pub remarks: Diagnostics,
}

pub struct JudgedObject {
    pub cluster: SmolStr,
    pub id: ObjectId,
    pub result: SyncResult,
    /// The fields that the sync changes.
    pub changes: Vec<String>,
}

/// What the first sync does to an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SyncResult {
    Created,
    Unchanged,
    Changed,
    RestartsPods,
    Immutable,
    Pruned,
    /// It was the old owner's, and no manifest replaces it.
    Left,
    Unknown,
}

/// A patch that keeps one object as it is in the cluster.
pub struct KeepingPatch {
    pub key: ObjectKey,
    /// `None` leaves the manifest out.
    pub patch: Option<Node>,
}

pub struct Hazard {
    pub cluster: SmolStr,
    pub class: HazardClass,
    /// The object or resource that it is about.
    pub subject: Option<ObjectId>,
    pub message: String,
    /// The field that changes, or the field of the resource to set.
    pub field: Option<String>,
    /// The old and the new value of a change, unless they are secret.
    pub values: Option<[Node; 2]>,
    /// What to do by hand.
    pub hint: Option<String>,
    /// `None` if it cannot be accepted.
    pub consent: Option<Consent>,
}

impl Hazard {
    pub fn by_hand(&mut self, hint: impl Into<String>) -> &mut Hazard {
        self.hint = Some(hint.into());
        self
    }

    pub fn passes_with(&mut self, consent: Consent) -> &mut Hazard {
        self.consent = Some(consent);
        self
    }

    /// For a hazard that is no choice, but that the user may know to be false. `condition` starts a
    /// sentence, which follows the hint.
    pub fn unless(&mut self, condition: &str, consent: Consent) -> &mut Hazard {
        let hint = self.hint.take().unwrap_or_default();
        self.by_hand(format!("{hint}; {condition}, pass {}", consent.flags())).passes_with(consent)
    }

    pub fn is_for_the_script(&self) -> bool {
        self.hint.is_none() && self.consent.is_none()
    }
}

/// In the order in which to deal with them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HazardClass {
    Unread,
    Webhook,
    Pack,
    Immutable,
    Missing,
    Data,
    Serving,
    Prune,
    New,
    Change,
    Left,
    Owner,
    Finalizer,
    Fields,
}

impl HazardClass {
    /// Whether it is about something that the user may well want.
    pub fn is_a_choice(self) -> bool {
        (HazardClass::Data..=HazardClass::Change).contains(&self)
    }
}

/// The findings about one cluster.
pub struct Findings<'a> {
    pub cluster: &'a SmolStr,
    pub accepted: &'a Accepted<'a>,
    pub all: &'a mut Adoption,
}

impl Findings<'_> {
    /// The script clears it, unless it then gets a hint or a consent.
    pub fn hazard(
        &mut self,
        class: HazardClass,
        subject: Option<&ObjectId>,
        message: impl Into<String>,
    ) -> &mut Hazard {
        self.all.hazards.push_mut(Hazard {
            cluster: self.cluster.clone(),
            class,
            subject: subject.cloned(),
            message: message.into(),
            field: None,
            values: None,
            hint: None,
            consent: None,
        })
    }

    pub fn object(&mut self, id: &ObjectId, result: SyncResult, changes: Vec<String>) {
        self.all.objects.push(JudgedObject {
            cluster: self.cluster.clone(),
            id: id.clone(),
            result,
            changes,
        });
    }

    pub fn step(&mut self, live: &Node, action: ScriptAction) {
        self.all.steps.push(ScriptStep::new(self.cluster, live, action));
    }
}

pub fn some_of(names: &[impl ToString]) -> String {
    let shown =
        names.iter().take(MOST_NAMED).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if names.len() > MOST_NAMED {
        format!("{shown} and {} more", names.len() - MOST_NAMED)
    } else {
        shown
    }
}
