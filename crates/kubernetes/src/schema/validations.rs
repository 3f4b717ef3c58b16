//! A schema's CEL rules (`x-kubernetes-validations`).

use std::sync::{Arc, OnceLock};

use opless_data::diagnostic::{Diagnostic, Diagnostics, Report};
use opless_data::limits;
use opless_data::node::Node;
use smol_str::SmolStr;

use super::{ListKind, Schema, Shape, Ty};
use crate::cel::{Halt, Interpreter, Invalid, Names, Program, Sort, Type, Typing, Val, shown};

/// The place of `oldSelf` among the globals.
const OLD: usize = 1;

impl Type for Schema {
    fn sort(&self) -> Sort {
        match (self.shape, self.format.as_str()) {
            _ if !self.properties.is_empty() => Sort::Object,
            (Shape::String | Shape::Any, "byte") => Sort::Bytes,
            (Shape::String | Shape::Any, "duration") => Sort::Duration,
            (Shape::String | Shape::Any, "date") => Sort::Date,
            (Shape::String | Shape::Any, "date-time") => Sort::Timestamp,
            (Shape::String, _) => Sort::String,
            (Shape::Boolean, _) => Sort::Bool,
            (Shape::Integer, _) => Sort::Int,
            (Shape::Number, _) => Sort::Double,
            _ => Sort::Any,
        }
    }

    fn field(&self, key: &str) -> Option<&dyn Type> {
        Some(&**Schema::field(self, key)?)
    }

    fn item(&self) -> Option<&dyn Type> {
        Some(&**self.items.as_ref()?)
    }

    fn only_fields(&self) -> Option<Vec<&str>> {
        (!self.properties.is_empty() && !self.open && self.additional.is_none())
            .then(|| self.property_names().collect())
    }

    fn identity(&self) -> Option<&[SmolStr]> {
        match &self.list {
            ListKind::Atomic => None,
            ListKind::Set => Some(&[]),
            ListKind::Keyed(keys) => Some(keys),
        }
    }
}

/// One rule. It is compiled on first use, since a CRD can hold hundreds that no object reaches.
#[derive(Debug)]
pub struct Validation {
    written: Node,
    program: OnceLock<Result<Program, Invalid>>,
    message: OnceLock<Option<Program>>,
}

impl Validation {
    pub(super) fn new(written: &Node) -> Arc<Validation> {
        Arc::new(Validation {
            written: written.clone(),
            program: OnceLock::new(),
            message: OnceLock::new(),
        })
    }

    fn compile(&self, key: &str, schema: &Schema) -> Result<Program, Invalid> {
        let own: Option<&dyn Type> = Some(schema);
        let old = if self.is_old_optional() { None } else { own };
        Program::compile(
            self.written[key].text(),
            Names { globals: &[("self", own), ("oldSelf", old)], variables: &[] },
        )
    }

    fn program(&self, schema: &Schema) -> &Result<Program, Invalid> {
        self.program.get_or_init(|| self.compile("rule", schema))
    }

    fn is_old_optional(&self) -> bool {
        self.written["optionalOldSelf"].as_bool() == Some(true)
    }

    /// Why it cannot be a rule of `schema`, if it cannot.
    fn mistake(&self, schema: &Schema) -> Option<Diagnostic> {
        let message = self
            .written
            .has("messageExpression")
            .then(|| self.compile("messageExpression", schema).err());
        let (key, invalid) = match self.program(schema) {
            Err(invalid) => ("rule", invalid.clone()),
            Ok(_) => ("messageExpression", message??),
        };
        let at = self.written.get(key).unwrap_or(&self.written);
        Some(
            Diagnostic::error(format!("the {key} {} {}", shown(at.text()), invalid.predicate()))
                .at(at.origin),
        )
    }

    /// The part of `node` that `fieldPath` names, or as much of that as exists.
    fn subject<'n>(&self, mut node: &'n Node) -> &'n Node {
        let mut rest = self.written["fieldPath"].text();
        while !rest.is_empty() {
            let plain = rest.strip_prefix('.').unwrap_or(rest);
            let step = match rest.strip_prefix("['") {
                Some(quoted) => quoted.split_once("']"),
                None => Some(plain.split_at(plain.find(['.', '[']).unwrap_or(plain.len()))),
            };
            let Some((inner, after)) = step.and_then(|(key, after)| Some((node.get(key)?, after)))
            else {
                break;
            };
            (node, rest) = (inner, after);
        }
        node
    }
}

/// Adds an error for each rule in `ty` that does not compile.
pub(super) fn mistakes(ty: &Ty, errors: &mut Diagnostics) {
    if ty.has_validations() && errors.len() < limits::FAULTS_PER_OBJECT {
        errors.extend(ty.validations.iter().filter_map(|rule| rule.mistake(ty)));
        ty.parts().for_each(|part| mistakes(part, errors));
    }
}

/// Runs the rules on `object`, which is the root of `report` and has its defaults. With `old`, runs
/// those that compare the two instead.
pub(super) fn check<'a>(
    schema: &'a Schema,
    object: &'a Node,
    old: Option<&'a Node>,
    report: &mut Report,
) {
    let run = Interpreter::new(vec![Ok(Val::Null), Ok(Val::Null)]);
    Checker { run, report, is_change: old.is_some() }.node(schema, object, old);
}

struct Checker<'a, 'r, 'o> {
    run: Interpreter<'a>,
    report: &'r mut Report<'o>,
    is_change: bool,
}

impl<'a> Checker<'a, '_, '_> {
    /// `None` ends the check.
    fn node(&mut self, schema: &'a Schema, node: &'a Node, old: Option<&'a Node>) -> Option<()> {
        let old = old.filter(|old| !old.is_null());
        if node.is_null() || (self.is_change && old.is_none()) {
            return Some(());
        }
        schema.validations.iter().try_for_each(|rule| self.rule(rule, schema, node, old))?;
        for entry in node.entries() {
            if let Some(ty) = schema.field(&entry.key).filter(|ty| ty.has_validations()) {
                self.node(ty, &entry.node, old.and_then(|old| old.get(&entry.key)))?;
            }
        }
        if let Some(ty) = schema.items.as_ref().filter(|ty| ty.has_validations()) {
            // Only keys say which item was which.
            let earlier = match (old, &schema.list) {
                (Some(old), ListKind::Keyed(_)) => old.items(),
                _ => &[],
            };
            for item in node.items() {
                self.node(
                    ty,
                    item,
                    earlier.iter().find(|old| schema.key_of(old).eq(schema.key_of(item))),
                )?;
            }
        }
        let parts = schema.constraints.iter().flat_map(|constraints| &constraints.all_of);
        parts.filter(|ty| ty.has_validations()).try_for_each(|ty| self.node(ty, node, old))
    }

    fn rule(
        &mut self,
        rule: &'a Validation,
        schema: &'a Schema,
        node: &'a Node,
        old: Option<&'a Node>,
    ) -> Option<()> {
        let text = || shown(rule.written["rule"].text());
        let program = match rule.program(schema) {
            Ok(program)
                if self.is_change != program.reads(OLD)
                    && (self.is_change || !rule.is_old_optional()) =>
            {
                return Some(());
            }
            Ok(program) => program,
            Err(_) if self.is_change => return Some(()),
            Err(invalid @ Invalid::TooDeep) => {
                self.report.error(
                    node,
                    format!(
                        "cannot be checked: its schema's rule {} {}",
                        text(),
                        invalid.predicate()
                    ),
                );
                return None;
            }
            // A newer server may know more than we do, and that is no fault of the object.
            Err(Invalid::Wrong(why)) => {
                self.report
                    .warning(
                        node,
                        format!(
                            "was not checked against the rule {}, which opless cannot run",
                            text()
                        ),
                    )
                    .hint(why);
                return Some(());
            }
        };
        let was = old.map(|old| Val::of(old, Typing::By(schema)));
        self.run.globals[0] = Ok(Val::of(node, Typing::By(schema)));
        self.run.globals[OLD] =
            Ok(if rule.is_old_optional() { Val::optional(was) } else { was.unwrap_or(Val::Null) });
        match self.run.holds(program) {
            Ok(true) => {}
            Ok(false) => {
                let program = rule
                    .message
                    .get_or_init(|| rule.compile("messageExpression", schema).ok())
                    .as_ref();
                let may_show_secret =
                    [Some(node), old].into_iter().flatten().any(|node| holds_secret(schema, node));
                let program = if may_show_secret { None } else { program };
                let message = program
                    .and_then(|program| self.run.message(program))
                    .or_else(|| rule.written["message"].as_str().map(str::to_owned))
                    .unwrap_or_else(|| format!("failed rule: {}", rule.written["rule"].text()));
                self.report
                    .error(rule.subject(node), format!("breaks a rule of its schema: {message}"));
            }
            Err(Halt::Error(why)) => {
                let fault = self
                    .report
                    .error(node, format!("makes its schema's rule {} fail: {why}", text()));
                fault.hint = rule.written["message"]
                    .as_str()
                    .map(|message| format!("the rule says: {message}"));
            }
            Err(Halt::Unknown(_)) => {
                self.report.warning(
                    node,
                    format!("was not checked against the rule {}, which opless cannot run", text()),
                );
            }
            Err(Halt::Exhausted) => {
                let why = format!(
                    "the rule {} may take more than {} steps on it",
                    text(),
                    limits::CEL_COST
                );
                self.report
                    .error(node, format!("cannot be checked: {why}"))
                    .hint("shorten its lists, or simplify the rule");
                return None;
            }
        }
        Some(())
    }
}

/// Whether a value in `node` must not appear in a message.
fn holds_secret(schema: &Schema, node: &Node) -> bool {
    let within = |ty: Option<&Ty>, part: &Node| ty.is_some_and(|ty| holds_secret(ty, part));
    matches!(schema.format.as_str(), "byte" | "password")
        || node.entries().iter().any(|entry| within(schema.field(&entry.key), &entry.node))
        || node.items().iter().any(|item| within(schema.items.as_ref(), item))
}
