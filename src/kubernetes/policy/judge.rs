//! Runs the policies on the objects of one cluster.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::matching::{Maybe, Subject, both, selects};
use super::read::is_namespace;
use super::stored::{self, stored};
use super::{GROUP, PARAMS, Policies, Policy, REQUEST};
use crate::data::diagnostic::{Fault, FaultKind, Report, quote};
use crate::data::limits;
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::kubernetes::cel::{Program, Run, Stop, Typing, Val, shown};
use crate::kubernetes::object::{self, ObjectId};
use crate::kubernetes::schema::Registry;

pub(super) const NAMESPACE: &str = "a Namespace that the project does not declare";
const PARAMETERS: &str = "parameters that the project does not declare";
const USER: &str = "the user";
const AUTHORIZER: &str = "what the user may do";
const ENCRYPTED: &str = "values that SOPS encrypted";

pub enum Finding {
    /// With where the policy says so. `Warn` makes the fault a warning.
    Refusal(Fault, Origin),
    Doubt(Doubt),
}

/// A policy whose verdict depends on something that opless does not know.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Doubt {
    pub policy: SmolStr,
    pub depends_on: &'static str,
    /// Whether the object breaks it, so that the doubt is only whether it applies.
    pub is_broken: bool,
    /// How to remove the doubt, where that can be done.
    pub hint: Option<&'static str>,
}

pub struct Judge<'a> {
    policies: &'a Policies,
    namespaces: FxHashMap<SmolStr, Node>,
    /// For each policy, the objects of its `paramKind` by namespace.
    parameters: Vec<FxHashMap<SmolStr, Vec<Node>>>,
}

impl Policies {
    /// Whether [`Judge::new`] has a use for `object`.
    pub fn read_by_any(&self, object: &Node) -> bool {
        is_namespace(object) || self.policies.iter().any(|policy| policy.takes(object))
    }
}

impl<'a> Judge<'a> {
    /// `declared` are the cluster's own Namespaces and parameters, which win over those beside the policies. One of
    /// those that states no namespace is in `namespace`.
    pub fn new(policies: &'a Policies, declared: Vec<Node>, registry: &Registry, namespace: &str) -> Judge<'a> {
        let mut known = BTreeMap::new();
        for mut object in policies.objects.iter().cloned().chain(declared) {
            let schema = registry.get(object["apiVersion"].text(), object["kind"].text());
            match schema.and_then(|schema| schema.namespaced) {
                Some(true) if !object["metadata"].has("namespace") => {
                    object.set_at(&["metadata", "namespace"], namespace.into())
                }
                Some(false) => _ = object.remove_at(&["metadata", "namespace"]),
                _ => {}
            }
            known.insert(ObjectId::of(&object), stored(&object, schema.map(|schema| &**schema)));
        }
        let namespaces = known.iter().filter(|(_, object)| is_namespace(object));
        let parameters = policies.policies.iter().map(|policy| {
            let mut by_namespace: FxHashMap<SmolStr, Vec<Node>> = FxHashMap::default();
            for (id, object) in known.iter().filter(|(_, object)| policy.takes(object)) {
                by_namespace.entry(id.namespace.clone()).or_default().push(object.clone());
            }
            by_namespace
        });
        Judge {
            policies,
            namespaces: namespaces.map(|(id, object)| (id.name.clone(), object.clone())).collect(),
            parameters: parameters.collect(),
        }
    }

    pub fn check(&self, subject: &Subject) -> Vec<Finding> {
        // A server lets no policy stand in the way of mending a policy.
        let is_exempt = subject.group == GROUP && subject.kind.contains("AdmissionPolicy");
        let named = |policy: &Policy| subject.is_named_by(&policy.written["spec"]["matchConstraints"]);
        let all = self
            .policies
            .policies
            .iter()
            .zip(&self.parameters)
            .map(|(policy, parameters)| (policy, parameters, named(policy)));
        let concerned: Vec<_> = all.filter(|(.., is_named)| !is_exempt && *is_named != Ok(false)).collect();
        if concerned.is_empty() {
            return Vec::new();
        }
        let object = stored(subject.node, subject.schema);
        let request = concerned.iter().any(|(policy, ..)| policy.reads_request).then(|| request(subject));
        let namespace = self.namespaces.get(subject.namespace);
        let stand_in = (namespace.is_none() && !subject.namespace.is_empty()).then(|| undeclared(subject.namespace));
        let mut run = Run::new(vec![
            if object::is_encrypted(&object) { Err(Stop::Unknown(ENCRYPTED)) } else { Ok(stored::value(&object)) },
            Ok(Val::Null),
            Ok(Val::Null),
            Ok(Val::Null),
            Ok(match (namespace, &stand_in) {
                (Some(namespace), _) => stored::value(namespace),
                (_, Some(stand_in)) => Val::of(stand_in, Typing::Partly(&NAMESPACE)),
                _ => Val::Null,
            }),
            Err(Stop::Unknown(AUTHORIZER)),
        ]);
        if let Some(request) = &request {
            run.globals[REQUEST] = Ok(Val::of(request, Typing::Partly(&USER)));
        }
        let mut hearing = Hearing { run, subject, object: &object, findings: Vec::new() };
        for (policy, parameters, is_named) in concerned {
            let picks = |selection| subject.is_picked_by(selection, &object["metadata"]["labels"], namespace);
            for binding in &policy.bindings {
                let own = &binding["spec"]["matchResources"];
                let named = both(is_named, || subject.is_named_by(own));
                let picked = both(picks(&policy.written["spec"]["matchConstraints"]), || picks(own));
                match (named, picked) {
                    (Ok(false), _) | (_, Ok(false)) => {}
                    (Err(what), _) => hearing.doubt(policy, what, false),
                    (Ok(true), applies) => hearing.binding(policy, binding, parameters, applies),
                }
            }
        }
        hearing.findings
    }
}

/// Each null in it is unknown.
fn request(subject: &Subject) -> Node {
    let named = |key, name: &str| {
        Node::object([("group", subject.group.into()), ("version", subject.version.into()), (key, name.into())])
    };
    let (kind, resource) = (named("kind", subject.kind), named("resource", &subject.plural));
    let namespace = if subject.is_namespace() { subject.name } else { subject.namespace };
    let fields = [
        ("dryRun", false.into()),
        ("kind", kind.clone()),
        ("name", subject.name.into()),
        ("operation", "CREATE".into()),
        ("options", Node::default()),
        ("requestKind", kind),
        ("requestResource", resource.clone()),
        ("resource", resource),
        ("userInfo", Node::default()),
    ];
    Node::object(fields.into_iter().chain((!namespace.is_empty()).then(|| ("namespace", namespace.into()))))
}

fn undeclared(name: &str) -> Node {
    let metadata = Node::object([("annotations", Node::default()), ("labels", Node::default()), ("name", name.into())]);
    Node::object([("metadata", metadata), ("spec", Node::default()), ("status", Node::default())])
}

/// The policies' work on one object.
struct Hearing<'a> {
    run: Run<'a>,
    subject: &'a Subject<'a>,
    /// As the server would hold it.
    object: &'a Node,
    findings: Vec<Finding>,
}

/// One way in which an object fails a policy.
struct Failure<'a> {
    at: &'a Node,
    predicate: String,
    /// In the policy.
    origin: Origin,
}

impl<'a> Hearing<'a> {
    fn doubt(&mut self, policy: &Policy, depends_on: &'static str, is_broken: bool) {
        let hint = matches!(depends_on, NAMESPACE | PARAMETERS)
            .then_some("declare it as a resource, or list a copy under `policies`");
        self.findings.push(Finding::Doubt(Doubt { policy: policy.name().into(), depends_on, is_broken, hint }));
    }

    fn refuse(&mut self, policy: &Policy, kind: FaultKind, failure: Failure, applies: Maybe) {
        if let Err(what) = applies {
            return self.doubt(policy, what, true);
        }
        let mut report = Report::new(self.object);
        report.add(kind, failure.at, failure.predicate);
        self.findings.extend(report.into_faults().into_iter().map(|fault| Finding::Refusal(fault, failure.origin)));
    }

    fn binding(
        &mut self,
        policy: &'a Policy,
        binding: &Node,
        known: &'a FxHashMap<SmolStr, Vec<Node>>,
        applies: Maybe,
    ) {
        let (spec, reference) = (&policy.written["spec"], &binding["spec"]["paramRef"]);
        let acts = |action: &str| binding["spec"]["validationActions"].items().iter().any(|own| own.text() == action);
        let kind = if acts("Deny") { FaultKind::Error } else { FaultKind::Warning };
        if !acts("Deny") && !acts("Warn") {
            return;
        }
        if reference.is_null() || !spec.has("paramKind") {
            return self.policy(policy, Val::Null, kind, applies);
        }
        // Parameters that have no namespace are of a kind that has none.
        let near = known.get(reference["namespace"].as_str().unwrap_or(self.subject.namespace)).or(known.get(""));
        let is_meant = |object: &&Node| match reference.get("name") {
            Some(name) => object["metadata"]["name"] == *name,
            None => selects(&reference["selector"], &object["metadata"]["labels"]),
        };
        let mut meant = near.into_iter().flatten().filter(is_meant).peekable();
        if meant.peek().is_some() {
            meant.for_each(|parameters| self.policy(policy, stored::value(parameters), kind, applies));
        } else if reference["parameterNotFoundAction"].text() == "Allow" || spec["failurePolicy"].text() == "Ignore" {
            self.doubt(policy, PARAMETERS, false);
        } else {
            let predicate = format!(
                "is refused by the policy {}, since neither the resources nor `policies` have its parameters",
                quote(policy.name())
            );
            self.refuse(
                policy,
                FaultKind::Error,
                Failure { at: self.object, predicate, origin: reference.origin },
                applies,
            );
        }
    }

    fn policy(&mut self, policy: &'a Policy, parameters: Val<'a>, kind: FaultKind, mut applies: Maybe) {
        let spec = &policy.written["spec"];
        self.run.globals[PARAMS] = Ok(parameters);
        self.run.define(&policy.variables);
        let mut broken = None;
        for (program, written) in policy.conditions.iter().zip(spec["matchConditions"].items()) {
            match self.run.holds(program) {
                Ok(true) => {}
                Ok(false) => return,
                Err(Stop::Unknown(what)) => applies = applies.and(Err(what)),
                Err(stop) => broken = broken.or(Some((program, written, stop))),
            }
        }
        if let Some((program, written, stop)) = broken {
            return self.stopped(policy, program, written, stop, (kind, applies));
        }
        for (index, (program, written)) in policy.validations.iter().zip(spec["validations"].items()).enumerate() {
            match self.run.holds(program) {
                Ok(true) => {}
                Ok(false) => {
                    let may_quote = !object::is_secret(self.object) && spec["paramKind"]["kind"].text() != "Secret";
                    let computed = policy.messages[index]
                        .as_ref()
                        .filter(|_| may_quote)
                        .and_then(|message| self.run.message(message));
                    let stated =
                        || Some(written["message"].text().trim()).filter(|text| !text.is_empty()).map(str::to_owned);
                    let message = computed
                        .or_else(stated)
                        .unwrap_or_else(|| format!("{} is false", shown(written["expression"].text())));
                    let predicate = format!("breaks the policy {}: {message}", quote(policy.name()));
                    let at = self.run.culprit(program, self.object);
                    self.refuse(policy, kind, Failure { at, predicate, origin: written["expression"].origin }, applies);
                }
                Err(stop) => self.stopped(policy, program, written, stop, (kind, applies)),
            }
        }
    }

    fn stopped(
        &mut self,
        policy: &Policy,
        program: &'a Program,
        written: &Node,
        stop: Stop,
        (kind, applies): (FaultKind, Maybe),
    ) {
        let (at, why) = match stop {
            Stop::Unknown(what) => return self.doubt(policy, what, false),
            Stop::Exhausted => (self.object, format!("the policies take more than {} steps on it", limits::CEL_COST)),
            Stop::Error(_) if policy.written["spec"]["failurePolicy"].text() == "Ignore" => return,
            Stop::Error(why) => (self.run.culprit(program, self.object), why.into_owned()),
        };
        let says = written["message"].as_str().map(|message| format!("; its message is: {}", message.trim()));
        let predicate = format!("makes the policy {} fail: {why}{}", quote(policy.name()), says.unwrap_or_default());
        self.refuse(policy, kind, Failure { at, predicate, origin: written["expression"].origin }, applies);
    }
}
