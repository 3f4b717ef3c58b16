//! ValidatingAdmissionPolicies, judged as an API server judges the creation of an object.

mod judge;
mod matching;
mod misnamed;
mod read;
mod stored;

pub use judge::{Doubt, Finding, Judge};
pub use matching::Subject;

use crate::data::node::Node;
use crate::kubernetes::cel::Program;

const GROUP: &str = "admissionregistration.k8s.io";
pub const POLICY: &str = "ValidatingAdmissionPolicy";

/// What an expression may read, besides `variables`.
const GLOBALS: [&str; 6] = ["object", "oldObject", "request", "params", "namespaceObject", "authorizer"];
const REQUEST: usize = 2;
const PARAMS: usize = 3;

/// A project's policies, compiled.
#[derive(Default)]
pub struct Policies {
    /// Those that have a binding.
    policies: Vec<Policy>,
    /// The parameters and Namespaces that were listed with them.
    objects: Vec<Node>,
}

struct Policy {
    written: Node,
    /// Each in the order of its list in `written`.
    variables: Vec<Program>,
    conditions: Vec<Program>,
    validations: Vec<Program>,
    messages: Vec<Option<Program>>,
    reads_request: bool,
    bindings: Vec<Node>,
}

impl Policies {
    pub fn is_empty(&self) -> bool {
        self.policies.is_empty()
    }
}

impl Policy {
    fn name(&self) -> &str {
        self.written["metadata"]["name"].text()
    }

    fn takes(&self, object: &Node) -> bool {
        let kind = &self.written["spec"]["paramKind"];
        ["kind", "apiVersion"].into_iter().all(|key| kind[key] == object[key])
    }
}
