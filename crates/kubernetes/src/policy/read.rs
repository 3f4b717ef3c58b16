//! Checks and compiles policies. One that would judge nothing gets an error or a warning.

use opless_data::diagnostic::{
    Diagnostic, Diagnostics, FaultKind, Report, has_errors, quote, suggest,
};
use opless_data::limits;
use opless_data::node::Node;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Check, GLOBALS, GROUP, NAMESPACE_OBJECT, POLICY, Policies, Policy, REQUEST, Validation,
};
use crate::cel::{Names, Program, shown};
use crate::object::{self, ObjectId, group_of};
use crate::rules::{self, Rules};
use crate::schema::{self, Mode, is_crd, table};

const BINDING: &str = "ValidatingAdmissionPolicyBinding";

impl Policies {
    /// `objects` are all that the files under `policies` hold.
    pub fn read(objects: Vec<Node>, rules: &Rules, diagnostics: &mut Diagnostics) -> Policies {
        let (own, others): (Vec<_>, Vec<_>) =
            objects.into_iter().partition(|it| is(it, POLICY) || is(it, BINDING));
        let mut faults = Vec::new();
        let own = without_repeats(own, &mut faults);
        faults.extend(own.iter().flat_map(|object| check(object, rules)));
        let is_sound = !has_errors(&faults);
        diagnostics.extend(faults);
        if !is_sound {
            return Policies::default();
        }
        Policies::new(own, Vec::new(), others, diagnostics)
    }

    /// These, and the policies and bindings that a cluster is given. Such a one replaces a listed
    /// one of its name. It is no fault if it has no effect, since its other half may come from
    /// elsewhere; and its own faults are reported with those of every manifest.
    pub fn with_deployed(&self, mut deployed: Vec<Node>, rules: &Rules) -> Policies {
        deployed.retain(|object| !has_errors(&check(object, rules)));
        let ids: FxHashSet<ObjectId> = deployed.iter().map(ObjectId::of).collect();
        let written_ids: FxHashSet<ObjectId> = self.written.iter().map(ObjectId::of).collect();
        let mut listed = self.written.clone();
        listed.retain(|object| !ids.contains(&ObjectId::of(object)));
        let (replacing, added): (Vec<_>, Vec<_>) =
            deployed.into_iter().partition(|object| written_ids.contains(&ObjectId::of(object)));
        listed.extend(replacing);
        Policies::new(listed, added, self.objects.clone(), &mut Vec::new())
    }

    /// The policy or binding `id`, as it is written.
    pub fn listed(&self, id: &ObjectId) -> Option<&Node> {
        self.written.iter().find(|object| ObjectId::of(object) == *id)
    }

    /// `listed` and `deployed` are sound policies and bindings.
    fn new(
        listed: Vec<Node>,
        deployed: Vec<Node>,
        objects: Vec<Node>,
        diagnostics: &mut Diagnostics,
    ) -> Policies {
        let is_listed = |object: &Node| !deployed.contains(object);
        let written = [&listed[..], &deployed[..]].concat();
        let mut policies = Vec::new();
        for object in written.iter().filter(|object| is(object, POLICY)) {
            let mut errors = Vec::new();
            let policy = compile(object.clone(), &mut errors);
            if errors.is_empty() {
                diagnostics.extend(namespace_warnings(&policy));
                policies.push(policy);
            }
            diagnostics.extend(errors);
        }
        let mut idle = Vec::new();
        for binding in written.iter().filter(|object| is(object, BINDING)) {
            let wanted = binding["spec"]["policyName"].text();
            match policies.iter_mut().find(|policy| policy.name() == wanted) {
                Some(policy) => policy.bindings.push(binding.clone()),
                None if is_listed(binding) => idle.push(stray_warning(binding, &policies)),
                None => {}
            }
        }
        let unbound = policies.iter().filter(|policy| policy.bindings.is_empty());
        idle.extend(unbound.filter(|policy| is_listed(&policy.written)).map(unbound_warning));
        idle.extend(objects.iter().filter(|it| !is_used(it, &policies)).map(unused_warning));
        policies.retain(|policy| !policy.bindings.is_empty());
        Policies { policies, objects, written, idle }
    }
}

pub fn is_policy_or_binding(group: &str, kind: &str) -> bool {
    group == GROUP && [POLICY, BINDING].contains(&kind)
}

fn is(object: &Node, kind: &str) -> bool {
    object["kind"].text() == kind && group_of(object["apiVersion"].text()) == GROUP
}

pub(super) fn is_namespace(object: &Node) -> bool {
    object["kind"].text() == "Namespace" && object["apiVersion"].text() == "v1"
}

fn name(object: &Node) -> &Node {
    object["metadata"].get("name").unwrap_or(object)
}

/// `objects` in order, each once. Two that have one name and differ are an error.
fn without_repeats(objects: Vec<Node>, errors: &mut Diagnostics) -> Vec<Node> {
    let mut by_id: FxHashMap<ObjectId, Node> = FxHashMap::default();
    for mut object in objects {
        object::strip_server_fields(&mut object);
        let id = ObjectId::of(&object);
        match by_id.get(&id) {
            None => _ = by_id.insert(id, object),
            Some(first) if *first == object => {}
            Some(first) => errors.push(
                Diagnostic::error(format!("{id} is declared twice"))
                    .at(name(&object).origin)
                    .labelled(name(first).origin, "also here"),
            ),
        }
    }
    let mut distinct: Vec<Node> = by_id.into_values().collect();
    distinct.sort_by_cached_key(ObjectId::of);
    distinct
}

/// The faults for which a server refuses a policy or a binding. Earlier versions of both have the
/// same fields.
fn check(object: &Node, rules: &Rules) -> Diagnostics {
    let mut report = Report::new(object);
    if let Some(ty) = table::kind_in_group(GROUP, object["kind"].text()).and_then(|kind| kind.ty())
    {
        schema::validate(object, &ty, Mode::default(), &mut report);
    }
    if !report.has(FaultKind::Error) {
        rules::manifest(object, rules, &mut report);
    }
    report
        .into_faults()
        .into_iter()
        .map(|fault| Diagnostic::from(fault).about(ObjectId::of(object)))
        .collect()
}

fn stray_warning(binding: &Node, policies: &[Policy]) -> Diagnostic {
    let wanted = &binding["spec"]["policyName"];
    let message =
        format!("this binding has no effect, since there is no policy {}", wanted.quoted());
    Diagnostic::warning(message)
        .at(wanted.origin)
        .maybe_hint(suggest(wanted.text(), policies.iter().map(Policy::name)))
}

fn unbound_warning(policy: &Policy) -> Diagnostic {
    Diagnostic::warning(format!(
        "the policy {} judges nothing, since it has no binding",
        quote(policy.name())
    ))
    .at(name(&policy.written).origin)
    .hint(format!("add a {BINDING} with `policyName` and `validationActions: [Deny]`"))
}

/// A server compiles a condition that reads `namespaceObject`, but never gives it a Namespace.
fn namespace_warnings(policy: &Policy) -> impl Iterator<Item = Diagnostic> {
    policy.conditions.iter().filter(|condition| condition.program.reads(NAMESPACE_OBJECT)).map(
        |condition| {
            Diagnostic::warning("`namespaceObject` is always null in `matchConditions`")
                .at(condition.origin)
                .about(ObjectId::of(&policy.written))
                .hint("use a `namespaceSelector`, or read the Namespace in `validations`")
        },
    )
}

fn is_used(object: &Node, policies: &[Policy]) -> bool {
    is_namespace(object)
        || is_crd(object)
        || policies.iter().any(|policy| policy.takes_as_parameters(object))
}

fn unused_warning(object: &Node) -> Diagnostic {
    Diagnostic::warning(format!(
        "{} has no effect under `policies`, and is not rendered",
        ObjectId::of(object)
    ))
    .at(object["kind"].origin)
    .hint(format!("only a {POLICY}, its bindings, its parameters and Namespaces belong here"))
}

fn compile(written: Node, errors: &mut Diagnostics) -> Policy {
    let spec = &written["spec"];
    let mut compiler = Compiler {
        policy: &written,
        variables: Vec::new(),
        bytes: 0,
        reads_request: false,
        errors,
    };
    let conditions = compiler.checks(&spec["matchConditions"], "expression");
    let mut variables = Vec::new();
    for variable in spec["variables"].items() {
        variables.extend(compiler.program(&variable["expression"]));
        compiler.variables.push(variable["name"].text());
    }
    let validations =
        spec["validations"].items().iter().filter_map(|item| compiler.validation(item)).collect();
    let audit_annotations = compiler.checks(&spec["auditAnnotations"], "valueExpression");
    let reads_request = compiler.reads_request;
    Policy {
        written,
        variables,
        conditions,
        validations,
        audit_annotations,
        reads_request,
        bindings: Vec::new(),
    }
}

/// Compiles the expressions of one policy.
struct Compiler<'a> {
    policy: &'a Node,
    /// The names that are declared so far. A variable may read only those before it.
    variables: Vec<&'a str>,
    /// Of all its expressions so far.
    bytes: usize,
    reads_request: bool,
    errors: &'a mut Diagnostics,
}

impl Compiler<'_> {
    fn checks(&mut self, list: &Node, key: &str) -> Vec<Check> {
        list.items().iter().filter_map(|item| self.check(item, key)).collect()
    }

    fn check(&mut self, item: &Node, key: &str) -> Option<Check> {
        let message = item["message"].text().trim().to_owned();
        Some(Check { program: self.program(&item[key])?, origin: item[key].origin, message })
    }

    fn validation(&mut self, item: &Node) -> Option<Validation> {
        let check = self.check(item, "expression")?;
        let text = &item["messageExpression"];
        let message_program = if text.text().is_empty() { None } else { self.program(text) };
        Some(Validation { check, message_program, shown: shown(item["expression"].text()) })
    }

    fn program(&mut self, text: &Node) -> Option<Program> {
        self.bytes += text.text().len();
        let compiled = if self.bytes > limits::CEL_BYTES {
            Err(format!("takes its policy past {} KiB of expressions", limits::CEL_BYTES >> 10))
        } else {
            let names =
                Names { globals: &GLOBALS.map(|name| (name, None)), variables: &self.variables };
            Program::compile(text.text(), names).map_err(|invalid| invalid.predicate())
        };
        match compiled {
            Ok(program) => {
                self.reads_request |= program.reads(REQUEST);
                Some(program)
            }
            Err(why) => {
                let error =
                    Diagnostic::error(format!("the expression {} {why}", shown(text.text())));
                self.errors.push(error.at(text.origin).about(ObjectId::of(self.policy)));
                None
            }
        }
    }
}
