//! What the script is to do to one live object.

use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use smol_str::SmolStr;

/// The field manager of the script's own annotation.
pub const MARKER: &str = "opless-adopt";
/// The manager of `kubectl apply`. kubectl, Argo CD and Flux all take its fields as their own.
pub const RECEIVER: &str = "kubectl-client-side-apply";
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
