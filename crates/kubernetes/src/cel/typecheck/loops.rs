//! The type of a macro that names variables, such as `all`, `map` or `optMap`.

use cel::common::ast::{CallExpr, ComprehensionExpr, IdedExpr};

use super::super::syntax::name_of;
use super::{Checked, Checker, StaticType, boolean, optional};

impl<'a> Checker<'a> {
    /// A macro that the parser has turned into a loop, which builds its result step by step.
    pub(super) fn comprehension(&mut self, each: &'a ComprehensionExpr) -> Checked {
        let range = self.expr(&each.iter_range)?;
        let item = self.item_of(&range)?;
        let so_far = self.expr(&each.accu_init)?;
        self.with_locals([(&each.accu_var, so_far.clone()), (&each.iter_var, item)], |checker| {
            let step = checker.expr(&each.loop_step)?;
            checker.inference.fit(&so_far, &step);
            checker.expr(&each.result)
        })
    }

    /// A macro that the parser leaves as a call. `None` if `call` is no macro.
    pub(super) fn macro_call(&mut self, call: &'a CallExpr) -> Option<Checked> {
        let target = call.target.as_deref()?;
        let name = if call.func_name == "existsOne_" { "existsOne" } else { &call.func_name };
        Some(match (name, &call.args[..]) {
            ("optMap" | "optFlatMap", [variable, body]) => {
                self.optional_map(name, target, name_of(variable)?, body)
            }
            ("sortBy", [variable, key]) => self.sort_by(target, name_of(variable)?, key),
            ("all" | "exists" | "existsOne" | "exists_one", [key, value, body]) => {
                self.pair_loop(name, target, [name_of(key)?, name_of(value)?], None, body)
            }
            ("existsOne", _) => {
                Err("`existsOne` takes two names; with one, write `exists_one`".to_owned())
            }
            (
                "transformList" | "transformMap" | "transformMapEntry",
                [key, value, filter @ .., body],
            ) if filter.len() <= 1 => {
                self.pair_loop(name, target, [name_of(key)?, name_of(value)?], filter.first(), body)
            }
            _ => return None,
        })
    }

    fn optional_map(
        &mut self,
        name: &str,
        target: &'a IdedExpr,
        variable: &'a str,
        body: &'a IdedExpr,
    ) -> Checked {
        let target = self.expr(target)?;
        let value = self.inference.new_unknown();
        if !self.inference.fit(&target, &optional(value.clone())) {
            return Err(format!("`{name}` does not take {target}"));
        }
        let result = self.with_locals([(variable, value)], |checker| checker.expr(body))?;
        if name == "optMap" {
            return Ok(optional(result));
        }
        let none = optional(self.inference.new_unknown());
        self.apply("_?_:_", false, &[boolean(), result.clone(), none])
            .map_err(|_| format!("`{name}` must give an optional value, not {result}"))
    }

    fn sort_by(&mut self, target: &'a IdedExpr, variable: &'a str, key: &'a IdedExpr) -> Checked {
        let list = self.expr(target)?;
        let item = self.item_of(&list)?;
        let key = self.with_locals([(variable, item)], |checker| checker.expr(key))?;
        self.apply("@sortBy", false, &[list, key])
    }

    /// A loop that names both the index or key, and the value.
    fn pair_loop(
        &mut self,
        name: &str,
        target: &'a IdedExpr,
        [key_name, value_name]: [&'a str; 2],
        filter: Option<&'a IdedExpr>,
        body: &'a IdedExpr,
    ) -> Checked {
        if key_name == value_name {
            return Err(format!("`{name}` needs two different names"));
        }
        let range = self.expr(target)?;
        let (key, value) = self.key_and_value_of(&range)?;
        let result =
            self.with_locals([(key_name, key.clone()), (value_name, value)], |checker| {
                if let Some(filter) = filter {
                    let ty = checker.expr(filter)?;
                    if !checker.inference.fit(&ty, &boolean()) {
                        return Err(format!("the filter of `{name}` must give a bool, not {ty}"));
                    }
                }
                checker.expr(body)
            })?;
        match name {
            "transformMap" => self.apply("@transformMap", false, &[key, result]),
            "exists_one" => self.apply("@existsOne", false, &[result]),
            _ => self.apply(&format!("@{name}"), false, &[result]),
        }
    }

    /// What the only variable of a loop holds: a list's item, or a map's key.
    fn item_of(&mut self, range: &StaticType) -> Checked {
        let (key, value) = self.key_and_value_of(range)?;
        Ok(if range.name() == "map" { key } else { value })
    }

    fn key_and_value_of(&mut self, range: &StaticType) -> Result<(StaticType, StaticType), String> {
        match (range.name(), range.parts()) {
            ("list", [item]) => Ok((StaticType::named("int"), item.clone())),
            ("map", [key, value]) => Ok((key.clone(), value.clone())),
            ("dyn", _) => {
                self.inference.fit(&StaticType::Dyn, range);
                Ok((StaticType::Dyn, StaticType::Dyn))
            }
            _ => Err(format!("a loop needs a list or a map, not {range}")),
        }
    }

    fn with_locals<const N: usize>(
        &mut self,
        locals: [(&'a str, StaticType); N],
        check: impl FnOnce(&mut Self) -> Checked,
    ) -> Checked {
        let outer = self.locals.len();
        self.locals.extend(locals);
        let checked = check(self);
        self.locals.truncate(outer);
        checked
    }
}
