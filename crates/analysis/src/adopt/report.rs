//! What `adopt` finds: the result of the first sync for each object, the hazards, and the steps of
//! the script.

use opless_data::diagnostic::Diagnostics;
use opless_data::node::{FieldPath, Node};
use opless_kubernetes::object::ObjectId;
use smol_str::SmolStr;

use super::steps::{ScriptAction, ScriptStep};

/// How many fields of one object a text names. JSON has every change.
pub const MOST_FIELDS: usize = 12;

#[derive(Default)]
pub struct Adoption {
    pub objects: Vec<JudgedObject>,
    pub hazards: Vec<Hazard>,
    pub steps: Vec<ScriptStep>,
    pub remarks: Diagnostics,
}

pub struct JudgedObject {
    pub cluster: SmolStr,
    pub id: ObjectId,
    pub result: SyncResult,
    /// The fields that the sync changes.
    pub changes: Vec<FieldPath>,
}

/// What the first sync does to an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SyncResult {
    Created,
    Unchanged,
    Changed,
    RestartsPods,
    Immutable,
    /// It was the old owner's, and no manifest replaces it.
    Left,
    Unknown,
}

pub struct Hazard {
    pub cluster: SmolStr,
    pub class: HazardClass,
    /// The object or resource that it is about.
    pub subject: Option<ObjectId>,
    pub message: String,
    /// The field of the resource to set.
    pub field: Option<String>,
    /// What to do by hand; `None` if the script clears it.
    pub hint: Option<String>,
}

/// In the order in which to deal with them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HazardClass {
    Unread,
    Pack,
    Immutable,
    Data,
    Missing,
    Serving,
    Left,
    Owner,
    Finalizer,
    Fields,
}

/// The findings about one cluster.
pub struct Findings<'a> {
    pub cluster: &'a SmolStr,
    pub all: &'a mut Adoption,
}

impl Findings<'_> {
    pub fn hazard(
        &mut self,
        class: HazardClass,
        subject: Option<&ObjectId>,
        message: String,
        hint: Option<&str>,
    ) {
        self.all.hazards.push(Hazard {
            cluster: self.cluster.clone(),
            class,
            subject: subject.cloned(),
            message,
            field: None,
            hint: hint.map(str::to_owned),
        });
    }

    pub fn object(&mut self, id: &ObjectId, result: SyncResult, changes: Vec<FieldPath>) {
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

pub fn some_of(paths: &[impl ToString]) -> String {
    let shown =
        paths.iter().take(MOST_FIELDS).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if paths.len() > MOST_FIELDS {
        format!("{shown} and {} more", paths.len() - MOST_FIELDS)
    } else {
        shown
    }
}
