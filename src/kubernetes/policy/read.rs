//! Checks and compiles policies. What would make one judge nothing is never passed over in silence.

use rustc_hash::FxHashMap;

use super::{GLOBALS, GROUP, POLICY, Policies, Policy, REQUEST};
use crate::data::diagnostic::{Diagnostic, Diagnostics, Report, has_errors, quote, suggest};
use crate::data::limits;
use crate::data::node::Node;
use crate::kubernetes::cel::{Names, Program, shown};
use crate::kubernetes::object::{self, ObjectId, group_of};
use crate::kubernetes::schema::{self, Mode, is_crd, table};

const BINDING: &str = "ValidatingAdmissionPolicyBinding";

fn is(object: &Node, kind: &str) -> bool {
    object["kind"].text() == kind && group_of(object["apiVersion"].text()) == GROUP
}

impl Policies {
    /// `objects` are all that the files under `policies` hold.
    pub fn read(objects: Vec<Node>, diagnostics: &mut Diagnostics) -> Policies {
        let (mut own, others): (Vec<_>, Vec<_>) = objects.into_iter().partition(|it| is(it, POLICY) || is(it, BINDING));
        let (mut faults, mut seen) = (Vec::new(), FxHashMap::default());
        own.iter_mut().for_each(object::strip_server_fields);
        own.retain(|object| match seen.insert(ObjectId::of(object), object.clone()) {
            Some(first) if first != *object => {
                let error = Diagnostic::error(format!("{} is declared twice", ObjectId::of(object)));
                faults.push(error.at(name(object).origin).labelled(name(&first).origin, "also here"));
                false
            }
            first => first.is_none(),
        });
        own.sort_by_cached_key(ObjectId::of);
        faults.extend(own.iter().flat_map(check));
        let is_sound = !has_errors(&faults);
        diagnostics.extend(faults);
        if !is_sound {
            return Policies::default();
        }

        let (written, bindings): (Vec<_>, Vec<_>) = own.into_iter().partition(|object| is(object, POLICY));
        let mut policies: Vec<Policy> = written.into_iter().map(|policy| compile(policy, diagnostics)).collect();
        for binding in bindings {
            let wanted = &binding["spec"]["policyName"];
            match policies.iter_mut().find(|policy| policy.name() == wanted.text()) {
                Some(policy) => policy.bindings.push(binding),
                None => diagnostics.push(
                    Diagnostic::warning(format!(
                        "this binding has no effect, since there is no policy {}",
                        wanted.quoted()
                    ))
                    .at(wanted.origin)
                    .maybe_hint(suggest(wanted.text(), policies.iter().map(Policy::name))),
                ),
            }
        }
        for policy in policies.iter().filter(|policy| policy.bindings.is_empty()) {
            let warning = Diagnostic::warning(format!(
                "the policy {} judges nothing, since it has no binding",
                quote(policy.name())
            ));
            let hint = format!("add a {BINDING} with `policyName` and `validationActions: [Deny]`");
            diagnostics.push(warning.at(name(&policy.written).origin).hint(hint));
        }
        let is_used = |object: &Node| {
            is_namespace(object) || is_crd(object) || policies.iter().any(|policy| policy.takes(object))
        };
        for object in others.iter().filter(|object| !is_used(object)) {
            let warning = Diagnostic::warning(format!(
                "{} has no effect under `policies`, and is not rendered",
                ObjectId::of(object)
            ));
            let hint = format!("only a {POLICY}, its bindings, its parameters and Namespaces belong here");
            diagnostics.push(warning.at(object["kind"].origin).hint(hint));
        }
        policies.retain(|policy| !policy.bindings.is_empty());
        Policies { policies, objects: others }
    }
}

pub(super) fn is_namespace(object: &Node) -> bool {
    object["kind"].text() == "Namespace" && object["apiVersion"].text() == "v1"
}

fn name(object: &Node) -> &Node {
    object["metadata"].get("name").unwrap_or(object)
}

/// The faults for which a server refuses a policy or a binding. Earlier versions of both have the same fields.
fn check(object: &Node) -> Diagnostics {
    let mut report = Report::new(object);
    if let Some(ty) = table::kind_in_group(GROUP, object["kind"].text()).and_then(|kind| kind.ty()) {
        schema::validate(object, &ty, Mode::default(), &mut report);
    }
    let mut need = |parent: &Node, key: &str| {
        if parent.is_map() && parent[key].is_empty() {
            report.error(parent, format!("needs the field `{key}`"));
        }
    };
    let spec = &object["spec"];
    need(object, "metadata");
    need(&object["metadata"], "name");
    need(object, "spec");
    let selection = if is(object, POLICY) { &spec["matchConstraints"] } else { &spec["matchResources"] };
    if is(object, POLICY) {
        need(spec, "matchConstraints");
        need(selection, "resourceRules");
        need(spec, if spec["auditAnnotations"].is_empty() { "validations" } else { "auditAnnotations" });
        ["apiVersion", "kind"].into_iter().for_each(|key| need(&spec["paramKind"], key));
    } else {
        need(spec, "policyName");
        need(spec, "validationActions");
        if !spec["paramRef"].has("selector") {
            need(&spec["paramRef"], "name");
        }
    }
    for rule in selection["resourceRules"].items().iter().chain(selection["excludeResourceRules"].items()) {
        ["apiGroups", "apiVersions", "operations", "resources"].into_iter().for_each(|key| need(rule, key));
    }
    let mut choose = |value: &Node, choices: &[&str]| {
        if !value.is_null() && !choices.contains(&value.text()) {
            report.error(value, format!("cannot be {}", value.quoted())).hint =
                suggest(value.text(), choices.iter().copied());
        }
    };
    choose(&spec["paramRef"]["parameterNotFoundAction"], &["Allow", "Deny"]);
    for rule in selection["resourceRules"].items().iter().chain(selection["excludeResourceRules"].items()) {
        choose(&rule["scope"], &["*", "Cluster", "Namespaced"]);
    }
    for selector in [&selection["namespaceSelector"], &selection["objectSelector"], &spec["paramRef"]["selector"]] {
        for term in selector["matchExpressions"].items() {
            choose(&term["operator"], &["In", "NotIn", "Exists", "DoesNotExist"]);
        }
    }
    report.into_faults().into_iter().map(|fault| Diagnostic::from(fault).about(ObjectId::of(object))).collect()
}

fn compile(written: Node, diagnostics: &mut Diagnostics) -> Policy {
    let (spec, globals) = (&written["spec"], GLOBALS.map(|name| (name, None)));
    let variables: Vec<&str> = spec["variables"].items().iter().map(|variable| variable["name"].text()).collect();
    let (mut bytes, mut reads_request) = (0, false);
    let mut program = |text: &Node, known: usize| {
        bytes += text.text().len();
        let compiled = match bytes > limits::CEL_BYTES {
            true => Err(format!("takes its policy past {} KiB of expressions", limits::CEL_BYTES >> 10)),
            false => Program::compile(text.text(), Names { globals: &globals, variables: &variables[..known] })
                .map_err(|invalid| invalid.predicate()),
        };
        let error = |why| Diagnostic::error(format!("the expression {} {why}", shown(text.text()))).at(text.origin);
        let program = compiled.map_err(|why| diagnostics.push(error(why).about(ObjectId::of(&written)))).ok();
        program.inspect(|program| reads_request |= program.reads(REQUEST))
    };
    let mut list = |key: &str, known: &dyn Fn(usize) -> usize| {
        let items = spec[key].items().iter().enumerate();
        items.filter_map(|(index, item)| program(&item["expression"], known(index))).collect::<Vec<_>>()
    };
    let all = variables.len();
    // A variable may read only those before it.
    let (variables, conditions) = (list("variables", &|index| index), list("matchConditions", &|_| all));
    let validations = list("validations", &|_| all);
    let messages = spec["validations"].items().iter().map(|item| {
        Some(&item["messageExpression"]).filter(|text| !text.text().is_empty()).and_then(|text| program(text, all))
    });
    let messages = messages.collect();
    Policy { written, variables, conditions, validations, messages, reads_request, bindings: Vec::new() }
}
