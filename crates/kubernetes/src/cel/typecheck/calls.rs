//! The type of a call: of a function, a method or an operator.

use cel::common::ast::{CallExpr, Expr, IdedExpr, LiteralValue};

use super::super::syntax::{dotted_name, missing};
use super::declarations::{DECLARATIONS, Overload};
use super::{Checked, Checker, StaticType, constants};

impl<'a> Checker<'a> {
    /// `parsed` is the expression that holds `call`.
    pub(super) fn call(&mut self, parsed: &IdedExpr, call: &'a CallExpr) -> Checked {
        if let (
            "_?._",
            [operand, IdedExpr { expr: Expr::Literal(LiteralValue::String(field)), .. }],
        ) = (call.func_name.as_str(), &call.args[..])
        {
            return self.select_optional(operand, field);
        }
        if let Some(checked) = self.macro_call(call) {
            return checked;
        }
        let was_in_format = self.is_in_format;
        self.is_in_format |= call.func_name == "format";
        let checked = self.function_call(parsed, call);
        self.is_in_format = was_in_format;
        checked
    }

    fn function_call(&mut self, parsed: &IdedExpr, call: &'a CallExpr) -> Checked {
        let (name, receiver) = self.name_and_receiver(call);
        if !DECLARATIONS.functions.contains_key(declared_name(&name)) {
            let known = DECLARATIONS.functions.keys().map(String::as_str);
            return Err(missing(
                "function",
                &name,
                known.filter(|known| known.starts_with(char::is_alphabetic)),
            ));
        }
        let arguments: Vec<&IdedExpr> = receiver.into_iter().chain(&call.args).collect();
        let types: Vec<_> =
            arguments.iter().map(|argument| self.expr(argument)).collect::<Result<_, _>>()?;
        let result = self.apply(&name, receiver.is_some(), &types)?;
        self.check_constants(parsed, &name, &arguments)?;
        if let ("format", [format, values]) = (name.as_str(), &arguments[..])
            && let (Expr::Literal(LiteralValue::String(format)), Expr::List(_)) =
                (&format.expr, &values.expr)
        {
            constants::check_format(format, &self.last_list)?;
        }
        Ok(result)
    }

    /// In `a.b(c)`, `a` is a value, or else the first part of a name such as `sets.contains`.
    fn name_and_receiver(&self, call: &'a CallExpr) -> (String, Option<&'a IdedExpr>) {
        let name = call.func_name.trim_start_matches('.');
        let receiver = call.target.as_deref();
        if let Some(prefix) = receiver.and_then(dotted_name) {
            let whole = format!("{prefix}.{name}");
            // These are in other programs' CEL, so the message should name the whole function.
            let is_foreign =
                matches!(prefix.as_str(), "base64" | "cel" | "jsonpatch" | "math" | "regex");
            if DECLARATIONS.functions.contains_key(&whole)
                || (is_foreign && self.name(&prefix).is_err())
            {
                return (whole, None);
            }
        }
        (name.to_owned(), receiver)
    }

    /// The type of the result of `name`. If several of its overloads fit and differ, that is `dyn`.
    pub(super) fn apply(&mut self, name: &str, is_method: bool, types: &[StaticType]) -> Checked {
        let overloads =
            DECLARATIONS.functions.get(declared_name(name)).map_or(&[][..], Vec::as_slice);
        let minor = self.environment.minor;
        let mut results = Vec::new();
        for overload in overloads.iter().filter(|it| it.is_method == is_method && it.since <= minor)
        {
            results.extend(self.result_of(overload, types));
        }
        match results.split_first() {
            Some((first, others)) if others.iter().all(|other| other == first) => Ok(first.clone()),
            Some(_) => Ok(StaticType::Dyn),
            None => Err(self.why_none_fits(name, is_method, types, overloads)),
        }
    }

    fn result_of(&mut self, overload: &Overload, types: &[StaticType]) -> Option<StaticType> {
        // The declaration's A and B mean other types in each call.
        let unknowns = [self.inference.new_unknown(), self.inference.new_unknown()];
        let for_this_call = |ty: &StaticType| ty.map_unknowns(&|index| unknowns[index].clone());
        let parameters: Vec<_> = overload.parameters.iter().map(for_this_call).collect();
        if !self.inference.fit_all(types, &parameters) {
            return None;
        }
        Some(self.inference.resolve(&for_this_call(&overload.result)))
    }

    fn why_none_fits(
        &mut self,
        name: &str,
        is_method: bool,
        types: &[StaticType],
        overloads: &[Overload],
    ) -> String {
        let shown = name.trim_start_matches('@').replace('_', "");
        let fitting = overloads.iter().find(|overload| self.result_of(overload, types).is_some());
        match fitting {
            Some(overload) if overload.is_method == is_method => format!(
                "a policy may use `{shown}` like this from Kubernetes 1.{}, and \
                 `kubernetes` in opless.yaml is 1.{}",
                overload.since, self.environment.minor
            ),
            Some(_) if is_method => {
                format!("`{shown}` is a function: write `{shown}(x)`, not `x.{shown}()`")
            }
            Some(_) => format!("`{shown}` is a method: write `x.{shown}()`, not `{shown}(x)`"),
            None if types.is_empty() => format!("`{shown}` needs an argument"),
            None => {
                let types: Vec<String> =
                    types.iter().map(|ty| self.inference.finish(ty).to_string()).collect();
                format!("`{shown}` does not take {}", types.join(" and "))
            }
        }
    }
}

/// The four comparisons take the same types, so only one is declared.
fn declared_name(name: &str) -> &str {
    if matches!(name, "_<=_" | "_>_" | "_>=_") { "_<_" } else { name }
}
