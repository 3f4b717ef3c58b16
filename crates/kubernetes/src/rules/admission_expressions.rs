//! Rules for the CEL in a ValidatingAdmissionPolicy: what each expression may read, and must give.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::{FieldChecks, is_zero};
use crate::cel::{Environment, Invalid, StaticType, type_of};
use crate::schema::Release;

/// Where in a policy an expression stands.
#[derive(Clone, Copy, PartialEq)]
enum Usage {
    Condition,
    Variable,
    Validation,
    Message,
    AuditAnnotation,
}

pub fn check(spec: &Node, release: Release, report: &mut Report) {
    let mut policy =
        Expressions { release, has_params: spec["paramKind"].is_map(), variables: Vec::new() };
    for condition in spec["matchConditions"].items() {
        policy.check(report.require(condition, "expression"), Usage::Condition, report);
    }
    for variable in spec["variables"].items() {
        // Without this variable's type, the expressions that read it cannot be judged.
        let Some(ty) =
            policy.check(report.require(variable, "expression"), Usage::Variable, report)
        else {
            return;
        };
        policy.variables.push((variable["name"].text(), ty.as_variable()));
    }
    for validation in spec["validations"].items() {
        policy.check(report.require(validation, "expression"), Usage::Validation, report);
        if !is_zero(&validation["messageExpression"]) {
            policy.check(&validation["messageExpression"], Usage::Message, report);
        }
    }
    for annotation in spec["auditAnnotations"].items() {
        policy.check(report.require(annotation, "valueExpression"), Usage::AuditAnnotation, report);
    }
}

/// What the expressions of one policy share.
struct Expressions<'a> {
    release: Release,
    has_params: bool,
    /// Those that are declared so far. A variable may read only the ones before it.
    variables: Vec<(&'a str, StaticType)>,
}

impl Expressions<'_> {
    /// Gives the type of the expression, if that can be found.
    fn check(&self, expression: &Node, usage: Usage, report: &mut Report) -> Option<StaticType> {
        match self.type_of(expression.as_str()?, usage) {
            Ok(ty) => {
                check_result(expression, &ty, usage, report);
                Some(ty)
            }
            // The limit is opless's own, so a server may well take the expression.
            Err(Invalid::TooDeep) => None,
            Err(invalid) => {
                report.error(expression, invalid.predicate());
                None
            }
        }
    }

    fn type_of(&self, text: &str, usage: Usage) -> Result<StaticType, Invalid> {
        let mut globals = vec![
            ("object", StaticType::Dyn),
            ("oldObject", StaticType::Dyn),
            ("request", StaticType::named("Request")),
            ("namespaceObject", StaticType::named("Namespace")),
        ];
        let mut withheld = Vec::new();
        if self.has_params {
            globals.push(("params", StaticType::Dyn));
        } else {
            withheld.push(("params", "in a policy with no `paramKind`"));
        }
        if usage == Usage::Message {
            withheld.push(("authorizer", "in a `messageExpression`"));
        } else {
            globals.push(("authorizer", StaticType::named("Authorizer")));
        }
        if usage == Usage::Condition {
            withheld
                .push(("variables", "in `matchConditions`; repeat the variable's expression here"));
        }
        let environment = Environment {
            minor: self.release.minor(),
            globals: &globals,
            withheld: &withheld,
            variables: &self.variables,
        };
        type_of(text, environment)
    }
}

/// A server wants to be sure of the result's type, so `dyn` is not enough.
fn check_result(expression: &Node, ty: &StaticType, usage: Usage, report: &mut Report) {
    let (wanted, remedy) = match usage {
        Usage::Variable => return,
        Usage::AuditAnnotation if ty.name() == "null" => return,
        Usage::Condition | Usage::Validation => ("bool", "add `== true`"),
        Usage::Message | Usage::AuditAnnotation => ("string", "put it in `string(…)`"),
    };
    if *ty == StaticType::Dyn {
        report
            .error(
                expression,
                format!("must give a {wanted}, but its type is not known before it runs"),
            )
            .hint(remedy);
    } else if ty.name() != wanted {
        report.error(expression, format!("must give a {wanted}, not {ty}"));
    }
}
