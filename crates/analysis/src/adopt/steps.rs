//! What the script is to do to one live object.

use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::sync::applier;
use smol_str::SmolStr;

/// The field manager of the script's own annotation.
pub const MARKER: &str = "opless-adopt";
/// The manager to which the script gives the old fields.
pub const RECEIVER: &str = applier::CLIENT_SIDE_MANAGER;
/// The script puts it on an object that no manifest replaces, since nothing else would say whose it
/// was.
pub const LEFT_BY: &str = "opless.dev/left-by";

pub struct ScriptStep {
    pub cluster: SmolStr,
    pub id: ObjectId,
    pub api_version: SmolStr,
    pub uid: SmolStr,
    pub action: ScriptAction,
}

pub enum ScriptAction {
    /// Removes an owner reference. `left_by` is the owner, if no manifest replaces the object.
    Disown {
        uid: SmolStr,
        left_by: Option<String>,
    },
    /// Notes whose an object was that no manifest replaces.
    Mark(String),
    Unblock {
        finalizer: SmolStr,
        is_owner: bool,
    },
    HandOver {
        managers: Vec<SmolStr>,
        fields: Node,
        outline: Node,
    },
    /// Hides a revision of a release from Helm.
    Retire,
}

impl ScriptStep {
    pub fn new(cluster: &SmolStr, live: &Node, action: ScriptAction) -> ScriptStep {
        ScriptStep {
            cluster: cluster.clone(),
            id: ObjectId::of(live),
            api_version: live["apiVersion"].text().into(),
            uid: live["metadata"]["uid"].text().into(),
            action,
        }
    }
}

/// The entry of `managedFields` that gives `fields` to the receiver.
pub fn receiver(api_version: &str, fields: &Node) -> Node {
    Node::object([
        ("manager", RECEIVER.into()),
        ("operation", "Update".into()),
        ("apiVersion", api_version.into()),
        ("fieldsType", "FieldsV1".into()),
        ("fieldsV1", fields.clone()),
    ])
}
