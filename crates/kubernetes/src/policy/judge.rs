//! Decides which policies apply to each object of one cluster, and what they see of it.

use std::collections::BTreeMap;

use opless_data::node::Node;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::evaluation::{Evaluation, Finding};
use super::matching::{Maybe, Subject, both};
use super::parameters::Parameters;
use super::read::is_namespace;
use super::stored::{self, stored};
use super::{GROUP, Policies, Policy, UNDECLARED_NAMESPACE};
use crate::cel::{Halt, Typing, Val};
use crate::object::{self, ObjectId};
use crate::schema::Registry;
use crate::server::admitted;

const USER: &str = "the user";
const USER_OR_NAME: &str = "the user, or the name that the server generates";
const AUTHORIZER: &str = "what the user may do";
const ENCRYPTED: &str = "values that SOPS encrypted";

pub struct Judge<'a> {
    policies: Vec<(&'a Policy, Parameters)>,
    namespaces: FxHashMap<SmolStr, Node>,
}

impl Policies {
    /// Whether [`Judge::new`] has a use for `object`.
    pub fn read_by_any(&self, object: &Node) -> bool {
        is_namespace(object)
            || self.policies.iter().any(|policy| policy.takes_as_parameters(object))
    }
}

impl<'a> Judge<'a> {
    /// `declared` are the cluster's own Namespaces and parameters, which win over those beside the
    /// policies. One of those that states no namespace is in `namespace`.
    pub fn new(
        policies: &'a Policies,
        declared: Vec<Node>,
        registry: &Registry,
        namespace: &str,
    ) -> Judge<'a> {
        let schema_of =
            |object: &Node| registry.get(object["apiVersion"].text(), object["kind"].text());
        let is_namespaced = |object: &Node| schema_of(object).and_then(|schema| schema.namespaced);
        let mut known = BTreeMap::new();
        for mut object in policies.objects.iter().cloned().chain(declared) {
            match is_namespaced(&object) {
                Some(true) if !object["metadata"].has("namespace") => {
                    object.set_at(&["metadata", "namespace"], namespace.into())
                }
                Some(false) => _ = object.remove_at(&["metadata", "namespace"]),
                _ => {}
            }
            known.insert(
                ObjectId::of(&object),
                stored(&object, schema_of(&object).map(|schema| &**schema)),
            );
        }
        let with_parameters = |policy: &'a Policy| {
            let objects = known.values().filter(|object| policy.takes_as_parameters(object));
            (policy, Parameters::new(objects, is_namespaced(&policy.written["spec"]["paramKind"])))
        };
        let namespaces = known.iter().filter(|(_, object)| is_namespace(object));
        Judge {
            policies: policies.policies.iter().map(with_parameters).collect(),
            namespaces: namespaces.map(|(id, object)| (id.name.clone(), object.clone())).collect(),
        }
    }

    pub fn check(&self, subject: &Subject) -> Vec<Finding> {
        let concerned = self.policies_that_may_name(subject);
        if concerned.is_empty() {
            return Vec::new();
        }
        let mut object = stored(subject.node, subject.schema);
        if subject.is_name_generated() {
            object.set_at(&["metadata", "name"], Node::default());
        }
        let reads_request = concerned.iter().any(|(policy, ..)| policy.reads_request);
        let request = if reads_request { request(subject) } else { Node::default() };
        let namespace = self.namespaces.get(subject.namespace);
        let stand_in = if namespace.is_none() {
            undeclared_namespace(subject.namespace)
        } else {
            Node::default()
        };
        // In the order of `GLOBALS`.
        let globals = vec![
            object_value(subject, &object),
            Ok(Val::Null),
            Ok(Val::of(
                &request,
                Typing::Partly(if subject.is_name_generated() { &USER_OR_NAME } else { &USER }),
            )),
            Ok(Val::Null),
            Ok(namespace
                .map_or(Val::of(&stand_in, Typing::Partly(&UNDECLARED_NAMESPACE)), stored::value)),
            Err(Halt::Unknown(AUTHORIZER)),
        ];

        let mut evaluation = Evaluation::new(&object, subject.request_namespace(), globals);
        let picks =
            |selection| subject.is_picked_by(selection, &object["metadata"]["labels"], namespace);
        for (policy, parameters, is_named) in concerned {
            for binding in &policy.bindings {
                let narrower = &binding["spec"]["matchResources"];
                let is_named = both(is_named, || subject.is_named_by(narrower));
                let is_picked = both(picks(policy.constraints()), || picks(narrower));
                match (is_named, is_picked) {
                    (Ok(false), _) | (_, Ok(false)) => {}
                    (Err(unknown), _) => evaluation.cannot_tell(policy, unknown),
                    (Ok(true), applies) => evaluation.binding(policy, binding, parameters, applies),
                }
            }
        }
        evaluation.into_findings()
    }

    /// Each with whether its rules name `subject`, which may be unknown.
    fn policies_that_may_name(&self, subject: &Subject) -> Vec<(&Policy, &Parameters, Maybe)> {
        // A server exempts policies from policies, so that a bad one can always be fixed.
        if subject.group == GROUP && subject.kind.contains("AdmissionPolicy") {
            return Vec::new();
        }
        self.policies
            .iter()
            .map(|(policy, parameters)| {
                (*policy, parameters, subject.is_named_by(policy.constraints()))
            })
            .filter(|(.., is_named)| *is_named != Ok(false))
            .collect()
    }
}

fn object_value<'o>(subject: &Subject, object: &'o Node) -> Result<Val<'o>, Halt> {
    if object::is_encrypted(object) {
        Err(Halt::Unknown(ENCRYPTED))
    } else if subject.is_name_generated() {
        Ok(Val::of(object, Typing::Assigned(is_assigned_or_name)))
    } else {
        Ok(stored::value(object))
    }
}

/// The name is also the value of some labels that a server adds, such as a Job's `job-name`.
fn is_assigned_or_name(key: &str) -> bool {
    key.ends_with("name") || admitted::is_assigned(key)
}

/// The request to create `subject`. Each null in it is unknown.
fn request(subject: &Subject) -> Node {
    let in_group = |key, name: &str| {
        Node::object([
            ("group", subject.group.into()),
            ("version", subject.version.into()),
            (key, name.into()),
        ])
    };
    let kind = in_group("kind", subject.kind);
    let resource = in_group("resource", &subject.plural);
    let mut request = Node::object([
        ("dryRun", false.into()),
        ("kind", kind.clone()),
        ("name", if subject.is_name_generated() { Node::default() } else { subject.name.into() }),
        ("operation", "CREATE".into()),
        ("options", Node::default()),
        ("requestKind", kind),
        ("requestResource", resource.clone()),
        ("resource", resource),
        ("userInfo", Node::default()),
    ]);
    if !subject.request_namespace().is_empty() {
        request.set("namespace", subject.request_namespace().into());
    }
    request
}

/// A Namespace of which only the name is known: each null in it is unknown. A cluster-wide object
/// has no Namespace at all.
fn undeclared_namespace(name: &str) -> Node {
    if name.is_empty() {
        return Node::default();
    }
    let unknown = ["annotations", "creationTimestamp", "finalizers", "labels", "resourceVersion"];
    let mut metadata = Node::object(unknown.map(|key| (key, Node::default())));
    metadata.set("name", name.into());
    Node::object([("metadata", metadata), ("spec", Node::default()), ("status", Node::default())])
}
