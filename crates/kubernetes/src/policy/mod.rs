//! ValidatingAdmissionPolicies, judged as an API server judges the creation of an object.

mod evaluation;
mod judge;
mod matching;
mod misnamed;
mod parameters;
mod read;
mod stored;

pub use evaluation::{Doubt, Finding};
pub use judge::Judge;
pub use matching::Subject;
pub use read::is_policy_or_binding;

use opless_data::diagnostic::Diagnostics;
use opless_data::node::Node;
use opless_data::source::Origin;

use crate::cel::Program;

const GROUP: &str = "admissionregistration.k8s.io";
pub const POLICY: &str = "ValidatingAdmissionPolicy";

/// What an expression may read, besides `variables`.
const GLOBALS: [&str; 6] =
    ["object", "oldObject", "request", "params", "namespaceObject", "authorizer"];
const REQUEST: usize = 2;
const PARAMS: usize = 3;
const NAMESPACE_OBJECT: usize = 4;

/// Completes "it depends on".
const UNDECLARED_NAMESPACE: &str = "a Namespace that the project does not declare";

/// A project's policies, compiled.
#[derive(Default)]
pub struct Policies {
    /// Those that have a binding.
    policies: Vec<Policy>,
    /// The parameters and Namespaces that were listed with them.
    objects: Vec<Node>,
    /// Every policy and binding, as written.
    written: Vec<Node>,
    /// A warning for each listed object that has no effect.
    pub idle: Diagnostics,
}

struct Policy {
    written: Node,
    variables: Vec<Program>,
    conditions: Vec<Check>,
    validations: Vec<Validation>,
    audit_annotations: Vec<Check>,
    reads_request: bool,
    bindings: Vec<Node>,
}

/// An expression that can refuse an object.
struct Check {
    program: Program,
    origin: Origin,
    /// Empty if it has none.
    message: String,
}

struct Validation {
    check: Check,
    message_program: Option<Program>,
    /// The expression, as a message quotes it.
    shown: String,
}

impl Policies {
    pub fn is_empty(&self) -> bool {
        self.policies.is_empty()
    }

    /// Whether there is a policy, with a binding or without.
    pub fn has_any(&self) -> bool {
        self.written.iter().any(|object| object["kind"].text() == POLICY)
    }
}

impl Policy {
    fn name(&self) -> &str {
        self.written["metadata"]["name"].text()
    }

    fn constraints(&self) -> &Node {
        &self.written["spec"]["matchConstraints"]
    }

    fn ignores_failures(&self) -> bool {
        self.written["spec"]["failurePolicy"].text() == "Ignore"
    }

    fn takes_as_parameters(&self, object: &Node) -> bool {
        let kind = &self.written["spec"]["paramKind"];
        ["kind", "apiVersion"].into_iter().all(|key| kind[key] == object[key])
    }
}
