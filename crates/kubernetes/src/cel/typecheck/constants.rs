//! The parts of an expression that a server already computes when it compiles.

use cel::common::ast::{EntryExpr, Expr, IdedExpr, LiteralValue};
use opless_data::diagnostic::{count, quote};

use super::super::syntax::dotted_name;
use super::super::{Halt, Interpreter, Names, lower};
use super::{Checker, StaticType, type_named};
use crate::re2;

const CONVERSIONS: [&str; 10] =
    ["bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"];

impl Checker<'_> {
    /// Refuses a pattern that is not valid, a conversion that cannot succeed, and an index that
    /// nothing can have. `arguments` are those of `call`, with its receiver first.
    pub(super) fn check_constants(
        &self,
        call: &IdedExpr,
        function: &str,
        arguments: &[&IdedExpr],
    ) -> Result<(), String> {
        match (function, arguments) {
            (
                "matches" | "find" | "findAll",
                [_, IdedExpr { expr: Expr::Literal(LiteralValue::String(text)), .. }, ..],
            ) => re2::check(text)
                .map_err(|why| format!("the pattern {} is not valid: {why}", quote(text))),
            ("_[_]" | "_[?_]", [_, index]) => match self.compute(index) {
                Some(Ok("bool" | "double" | "int" | "string" | "uint")) | Some(Err(_)) | None => {
                    Ok(())
                }
                Some(Ok(other)) => Err(format!("an index cannot be of the type {other}")),
            },
            _ => match self.compute(call) {
                Some(Err(Halt::Error(why))) => {
                    Err(format!("`{function}` always fails here: {why}"))
                }
                _ => Ok(()),
            },
        }
    }

    /// Runs `parsed` if it is a constant, and gives the name of its value's type.
    fn compute(&self, parsed: &IdedExpr) -> Option<Result<&'static str, Halt>> {
        if !self.is_constant(parsed) {
            return None;
        }
        let program = lower::lower(parsed, Names::default()).ok()?;
        Some(Interpreter::new(Vec::new()).evaluate(&program).map(|value| value.type_name()))
    }

    fn is_constant(&self, parsed: &IdedExpr) -> bool {
        match &parsed.expr {
            Expr::Literal(_) => true,
            Expr::List(list) => list.elements.iter().all(|item| self.is_constant(item)),
            Expr::Map(map) => map.entries.iter().all(|entry| {
                matches!(&entry.expr, EntryExpr::MapEntry(it) if self.is_constant(&it.key) && self.is_constant(&it.value))
            }),
            Expr::Call(call) => {
                call.target.is_none()
                    && CONVERSIONS.contains(&call.func_name.as_str())
                    && call.args.iter().all(|argument| self.is_constant(argument))
            }
            _ => dotted_name(parsed).is_some_and(|name| {
                type_named(&name).is_some() && self.locals.iter().all(|(local, _)| *local != name)
            }),
        }
    }
}

/// Checks the string of `format` against the types of its values.
pub fn check_format(format: &str, values: &[StaticType]) -> Result<(), String> {
    let verbs = verbs(format)?;
    if verbs.len() != values.len() {
        return Err(format!(
            "the format {} takes {}, not {}",
            quote(format),
            count(verbs.len(), "value"),
            values.len()
        ));
    }
    match verbs.iter().zip(values).find(|(verb, ty)| !takes(**verb, ty)) {
        Some((verb, ty)) => Err(format!("`%{verb}` does not take {ty}")),
        None => Ok(()),
    }
}

/// The letter of each `%s`, `%.2f` and the like.
fn verbs(format: &str) -> Result<Vec<char>, String> {
    let mut verbs = Vec::new();
    let mut rest = format;
    while let Some((_, clause)) = rest.split_once('%') {
        let precision = clause
            .strip_prefix('.')
            .map(|digits| digits.trim_start_matches(|c: char| c.is_ascii_digit()));
        let mut letters = precision.unwrap_or(clause).chars();
        match letters.next() {
            Some('%') => {}
            Some(verb) if "sdfebxXo".contains(verb) => verbs.push(verb),
            _ => {
                return Err(format!(
                    "the format {} has a `%` that means nothing; write `%%`",
                    quote(format)
                ));
            }
        }
        rest = letters.as_str();
    }
    Ok(verbs)
}

fn takes(verb: char, ty: &StaticType) -> bool {
    match ty.name() {
        "dyn" => true,
        "int" | "uint" => "sdbxXo".contains(verb),
        "double" => "sfe".contains(verb),
        "string" => "sfexX".contains(verb),
        "bytes" => "sxX".contains(verb),
        "bool" => "sb".contains(verb),
        "duration" | "list" | "map" | "null" | "timestamp" | "type" => verb == 's',
        _ => false,
    }
}
