//! Runs the policies that apply to one object, in the order of a server.

use opless_data::diagnostic::{Fault, FaultKind, Report, quote};
use opless_data::limits;
use opless_data::node::Node;
use opless_data::source::Origin;
use smol_str::SmolStr;

use super::matching::Maybe;
use super::parameters::Parameters;
use super::{Check, NAMESPACE_OBJECT, PARAMS, Policy, UNDECLARED_NAMESPACE, Validation, stored};
use crate::cel::{Halt, Interpreter, Val};
use crate::object;

const UNDECLARED_PARAMETERS: &str = "parameters that the project does not declare";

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

pub struct Evaluation<'a> {
    run: Interpreter<'a>,
    /// As the server would hold it.
    object: &'a Node,
    /// Where a binding looks for parameters, unless it names a namespace itself.
    namespace: &'a str,
    findings: Vec<Finding>,
}

/// A policy as one binding applies it to the object.
#[derive(Clone, Copy)]
struct Bound<'a> {
    policy: &'a Policy,
    /// What a failure is. `None` if it is only written to the audit log.
    severity: Option<FaultKind>,
    applies: Maybe,
}

impl Bound<'_> {
    /// A server refuses the object for a fault in the policy's set-up, whatever the binding's
    /// actions are.
    fn denying(self) -> Self {
        Bound { severity: Some(FaultKind::Error), ..self }
    }
}

impl<'a> Evaluation<'a> {
    pub fn new(
        object: &'a Node,
        namespace: &'a str,
        globals: Vec<Result<Val<'a>, Halt>>,
    ) -> Evaluation<'a> {
        Evaluation { run: Interpreter::new(globals), object, namespace, findings: Vec::new() }
    }

    pub fn into_findings(self) -> Vec<Finding> {
        self.findings
    }

    /// Records that the policy's verdict depends on `unknown`.
    pub fn cannot_tell(&mut self, policy: &Policy, unknown: &'static str) {
        self.doubt(policy, unknown, false);
    }

    /// Runs `policy` once for each object of `parameters` that `binding` picks.
    pub fn binding(
        &mut self,
        policy: &'a Policy,
        binding: &Node,
        parameters: &'a Parameters,
        applies: Maybe,
    ) {
        let bound = Bound { policy, severity: severity_of(binding), applies };
        let reference = &binding["spec"]["paramRef"];
        if reference.is_null() || policy.written["spec"]["paramKind"].is_null() {
            return self.policy(bound, Val::Null);
        }
        let may_be_missing =
            reference["parameterNotFoundAction"].text() == "Allow" || policy.ignores_failures();
        match parameters.find(reference, self.namespace) {
            Err(_) if policy.ignores_failures() => {}
            Err(why) => self.refuse_for_parameters(bound, reference, why),
            Ok(found) if !found.is_empty() => {
                for parameters in found {
                    self.policy(bound, stored::value(parameters));
                }
            }
            Ok(_) if !may_be_missing => self.refuse_for_parameters(
                bound,
                reference,
                "neither the resources nor `policies` have its parameters",
            ),
            Ok(_) if bound.severity.is_some() => self.cannot_tell(policy, UNDECLARED_PARAMETERS),
            Ok(_) => {}
        }
    }

    fn refuse_for_parameters(&mut self, bound: Bound, reference: &Node, why: &str) {
        let predicate =
            format!("is refused by the policy {}, since {why}", quote(bound.policy.name()));
        self.refuse(bound.denying(), self.object, predicate, reference.origin);
    }

    fn policy(&mut self, bound: Bound<'a>, parameters: Val<'a>) {
        if bound.severity.is_none() && bound.policy.audit_annotations.is_empty() {
            return;
        }
        self.run.globals[PARAMS] = Ok(parameters);
        self.run.define(&bound.policy.variables);
        // A server gives conditions no Namespace.
        let namespace = std::mem::replace(&mut self.run.globals[NAMESPACE_OBJECT], Ok(Val::Null));
        let matched = self.conditions(bound);
        self.run.globals[NAMESPACE_OBJECT] = namespace;
        let Some(bound) = matched else { return };

        if bound.severity.is_some() {
            for validation in &bound.policy.validations {
                self.validation(bound, validation);
            }
        }
        for annotation in &bound.policy.audit_annotations {
            // Its value is only logged, so there is nothing to say if that is unknown.
            if let Err(stop @ (Halt::Error(_) | Halt::Exhausted)) =
                self.run.evaluate(&annotation.program)
            {
                self.stopped(bound.denying(), annotation, stop);
            }
        }
    }

    /// `None` if the policy ends here. A condition that is false wins over one that fails.
    fn conditions(&mut self, mut bound: Bound<'a>) -> Option<Bound<'a>> {
        let mut first_failure = None;
        for condition in &bound.policy.conditions {
            match self.run.holds(&condition.program) {
                Ok(true) => {}
                Ok(false) => return None,
                Err(Halt::Unknown(unknown)) => bound.applies = bound.applies.and(Err(unknown)),
                Err(stop) => first_failure = first_failure.or(Some((condition, stop))),
            }
        }
        let Some((condition, stop)) = first_failure else { return Some(bound) };
        self.stopped(bound, condition, stop);
        None
    }

    fn validation(&mut self, bound: Bound<'a>, validation: &'a Validation) {
        let check = &validation.check;
        match self.run.holds(&check.program) {
            Ok(true) => {}
            Ok(false) => {
                let message = self.message(bound.policy, validation);
                let predicate =
                    format!("breaks the policy {}: {message}", quote(bound.policy.name()));
                let at = self.run.culprit(&check.program, self.object);
                self.refuse(bound, at, predicate, check.origin);
            }
            Err(stop) => self.stopped(bound, check, stop),
        }
    }

    fn message(&mut self, policy: &Policy, validation: &'a Validation) -> String {
        // A computed message could quote a Secret's data.
        let sees_secret = object::is_secret(self.object)
            || policy.written["spec"]["paramKind"]["kind"].text() == "Secret";
        if !sees_secret
            && let Some(program) = &validation.message_program
            && let Some(computed) = self.run.message(program)
        {
            return computed;
        }
        match validation.check.message.as_str() {
            "" => format!("{} is false", validation.shown),
            stated => stated.to_owned(),
        }
    }

    /// Reports an expression that gave no value.
    fn stopped(&mut self, bound: Bound<'a>, check: &'a Check, stop: Halt) {
        let (at, why) = match stop {
            Halt::Unknown(unknown) => return self.cannot_tell(bound.policy, unknown),
            Halt::Exhausted => (
                self.object,
                format!("the policies take more than {} steps on it", limits::CEL_COST),
            ),
            Halt::Error(_) if bound.policy.ignores_failures() => return,
            Halt::Error(why) => (self.run.culprit(&check.program, self.object), why.into_owned()),
        };
        let mut predicate = format!("makes the policy {} fail: {why}", quote(bound.policy.name()));
        if !check.message.is_empty() {
            predicate += &format!("; its message is: {}", check.message);
        }
        self.refuse(bound, at, predicate, check.origin);
    }

    /// `at` is in the object, and `origin` in the policy.
    fn refuse(&mut self, bound: Bound, at: &Node, predicate: String, origin: Origin) {
        let Some(severity) = bound.severity else { return };
        if let Err(unknown) = bound.applies {
            return self.doubt(bound.policy, unknown, true);
        }
        let mut report = Report::new(self.object);
        report.add(severity, at, predicate);
        self.findings
            .extend(report.into_faults().into_iter().map(|fault| Finding::Refusal(fault, origin)));
    }

    fn doubt(&mut self, policy: &Policy, depends_on: &'static str, is_broken: bool) {
        let hint = matches!(depends_on, UNDECLARED_NAMESPACE | UNDECLARED_PARAMETERS)
            .then_some("declare it as a resource, or list a copy under `policies`");
        self.findings.push(Finding::Doubt(Doubt {
            policy: policy.name().into(),
            depends_on,
            is_broken,
            hint,
        }));
    }
}

fn severity_of(binding: &Node) -> Option<FaultKind> {
    binding["spec"]["validationActions"].items().iter().find_map(|action| match action.text() {
        "Deny" => Some(FaultKind::Error),
        "Warn" => Some(FaultKind::Warning),
        _ => None,
    })
}
