//! Checks the types of an expression as an API server does before it stores a policy.
//!
//! The interpreter needs no types, and runs more than a server compiles. So without this check, a
//! policy could pass here and then fail the sync that deploys it.

mod calls;
mod constants;
mod declarations;
mod loops;
mod types;

pub use types::StaticType;

use cel::common::ast::{EntryExpr, Expr, IdedExpr, ListExpr, LiteralValue, MapExpr};
use opless_data::diagnostic::quote;

use super::Invalid;
use super::syntax::{dotted_name, missing, parse};
use declarations::DECLARATIONS;
use types::Inference;

/// What an expression may use.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    /// Of the cluster's release: 34 for 1.34.
    pub minor: u8,
    pub globals: &'a [(&'a str, StaticType)],
    /// The names that other expressions of the policy have and this one lacks, each with the
    /// reason.
    pub withheld: &'a [(&'a str, &'a str)],
    /// What may follow `variables.`.
    pub variables: &'a [(&'a str, StaticType)],
}

/// The type of the expression `text`, if a server compiles it.
pub fn type_of(text: &str, environment: Environment) -> Result<StaticType, Invalid> {
    // The parser reads `existsOne(x, …)` as `exists_one`, but a server has only `existsOne(k, v,
    // …)`. Under another name it stays a call, whose arguments can be counted.
    let parsed = parse(&text.replace(".existsOne(", ".existsOne_("))?;
    let mut checker = Checker {
        environment,
        inference: Inference::default(),
        locals: Vec::new(),
        literals: Vec::new(),
        is_in_format: false,
        last_list: Vec::new(),
    };
    let checked = checker.whole(&parsed);
    if checker.inference.gave_up() {
        return Err(Invalid::TooDeep);
    }
    checked.map_err(Invalid::Wrong)
}

/// The type of `variables`, whose fields each policy declares for itself.
const VARIABLES: &str = "Variables";

type Checked = Result<StaticType, String>;

struct Checker<'a> {
    environment: Environment<'a>,
    inference: Inference,
    /// The variables of loops, innermost last.
    locals: Vec<(&'a str, StaticType)>,
    /// For each list or map that is written out, the types that must be the same in the end.
    literals: Vec<Vec<StaticType>>,
    /// Inside a call of `format`, a list may mix types.
    is_in_format: bool,
    /// The type of each item of the list that was checked last. `format` needs them one by one.
    last_list: Vec<StaticType>,
}

impl<'a> Checker<'a> {
    fn whole(&mut self, parsed: &'a IdedExpr) -> Checked {
        let ty = self.expr(parsed)?;
        for types in std::mem::take(&mut self.literals) {
            let types: Vec<_> = types.iter().map(|ty| self.inference.finish(ty)).collect();
            if let Some([a, b]) = types.array_windows().find(|[a, b]| a != b) {
                return Err(format!(
                    "a list or map in it mixes {a} and {b}; put each value in `dyn(…)`"
                ));
            }
        }
        Ok(self.inference.finish(&ty))
    }

    fn expr(&mut self, parsed: &'a IdedExpr) -> Checked {
        let ty = match &parsed.expr {
            Expr::Literal(literal) => type_of_literal(literal),
            Expr::Ident(name) => self.name(name.trim_start_matches('.'))?,
            Expr::Select(select) => match dotted_name(parsed).as_deref().and_then(type_named) {
                Some(ty) => ty,
                None if select.test => {
                    self.select(&select.operand, &select.field).map(|_| boolean())?
                }
                None => self.select(&select.operand, &select.field)?,
            },
            Expr::List(list) => self.list(list)?,
            Expr::Map(map) => self.map(map)?,
            Expr::Call(call) => self.call(parsed, call)?,
            Expr::Comprehension(comprehension) => self.comprehension(comprehension)?,
            Expr::Struct(object) if object.type_name.starts_with("google.protobuf.") => {
                StaticType::Dyn
            }
            Expr::Struct(object) => return Err(missing("type", &object.type_name, [])),
            Expr::Unspecified => return Err("a part of it is missing".to_owned()),
        };
        Ok(self.inference.resolve(&ty))
    }

    fn name(&self, name: &str) -> Checked {
        let mut declared = self.locals.iter().rev().chain(self.environment.globals);
        let names = declared.clone().map(|(known, _)| *known);
        if let Some((_, ty)) = declared.find(|(known, _)| *known == name) {
            return Ok(ty.clone());
        }
        if let Some((_, why)) = self.environment.withheld.iter().find(|(known, _)| *known == name) {
            return Err(format!("there is no variable {} {why}", quote(name)));
        }
        if name == "variables" {
            return Ok(StaticType::named(VARIABLES));
        }
        type_named(name).ok_or_else(|| missing("variable", name, names))
    }

    /// `operand.field`. A field of an optional value is optional too.
    fn select(&mut self, operand: &'a IdedExpr, field: &str) -> Checked {
        let owner = self.expr(operand)?;
        match (owner.name(), owner.parts()) {
            ("optional", [inner]) => self.field(inner, field).map(optional),
            _ => self.field(&owner, field),
        }
    }

    /// `operand.?field`.
    fn select_optional(&mut self, operand: &'a IdedExpr, field: &str) -> Checked {
        let owner = self.expr(operand)?;
        match (owner.name(), owner.parts()) {
            ("optional", [inner]) => self.field(inner, field).map(optional),
            _ => self.field(&owner, field).map(optional),
        }
    }

    fn field(&mut self, owner: &StaticType, field: &str) -> Checked {
        match (owner.name(), owner.parts()) {
            ("dyn", _) => {
                self.inference.fit(&StaticType::Dyn, owner);
                Ok(StaticType::Dyn)
            }
            ("map", [_, value]) => Ok(value.clone()),
            (VARIABLES, _) => {
                let variables = self.environment.variables;
                let found =
                    variables.iter().rfind(|(name, _)| *name == field).map(|(_, ty)| ty.clone());
                found.ok_or_else(|| {
                    missing("variable", field, variables.iter().map(|(name, _)| *name))
                })
            }
            (name, _) => {
                let fields = DECLARATIONS.fields.get(name);
                let fields =
                    fields.ok_or_else(|| format!("{owner} has no field {}", quote(field)))?;
                fields
                    .get(field)
                    .cloned()
                    .ok_or_else(|| missing("field", field, fields.keys().map(String::as_str)))
            }
        }
    }

    fn list(&mut self, list: &'a ListExpr) -> Checked {
        let mut items = Vec::new();
        for (index, item) in list.elements.iter().enumerate() {
            items.push(self.element(item, list.optional_indices.binary_search(&index).is_ok())?);
        }
        self.last_list.clone_from(&items);
        Ok(StaticType::of("list", [self.common_type(items)]))
    }

    fn map(&mut self, map: &'a MapExpr) -> Checked {
        let mut keys = Vec::new();
        let mut values = Vec::new();
        for entry in &map.entries {
            let EntryExpr::MapEntry(entry) = &entry.expr else {
                return Err("a map cannot have fields".to_owned());
            };
            keys.push(self.expr(&entry.key)?);
            values.push(self.element(&entry.value, entry.optional)?);
        }
        Ok(StaticType::of("map", [self.common_type(keys), self.common_type(values)]))
    }

    /// An item of a list or a value of a map. `is_optional` if it is marked with `?`.
    fn element(&mut self, parsed: &'a IdedExpr, is_optional: bool) -> Checked {
        let ty = self.expr(parsed)?;
        match (ty.name(), ty.parts()) {
            _ if !is_optional => Ok(ty),
            ("optional", [inner]) => Ok(inner.clone()),
            ("dyn", _) if self.is_in_format => Ok(ty),
            _ => Err(format!("`?` in a list or map takes an optional value, not {ty}")),
        }
    }

    /// The one type of the items, keys or values of a literal.
    fn common_type(&mut self, types: Vec<StaticType>) -> StaticType {
        let Some((first, rest)) = types.split_first() else { return self.inference.new_unknown() };
        let mut common = first;
        for ty in rest {
            common = if self.inference.fit(common, ty) {
                common.more_general(ty)
            } else {
                &StaticType::Dyn
            };
        }
        let common = common.clone();
        if !self.is_in_format {
            self.literals.push(types);
        }
        common
    }
}

fn boolean() -> StaticType {
    StaticType::named("bool")
}

fn optional(inner: StaticType) -> StaticType {
    StaticType::of("optional", [inner])
}

fn type_of_literal(literal: &LiteralValue) -> StaticType {
    StaticType::named(match literal {
        LiteralValue::Null => "null",
        LiteralValue::Boolean(_) => "bool",
        LiteralValue::Int(_) => "int",
        LiteralValue::UInt(_) => "uint",
        LiteralValue::Double(_) => "double",
        LiteralValue::String(_) => "string",
        LiteralValue::Bytes(_) => "bytes",
    })
}

/// The type of a name that stands for a type, as `int` does in `type(x) == int`.
fn type_named(name: &str) -> Option<StaticType> {
    let meant = match name {
        "bool" | "bytes" | "double" | "int" | "string" | "type" | "uint" => StaticType::named(name),
        "list" => StaticType::of(name, [StaticType::Dyn]),
        "map" => StaticType::of(name, [StaticType::Dyn, StaticType::Dyn]),
        "null_type" => StaticType::named("null"),
        "optional_type" => optional(StaticType::Dyn),
        "google.protobuf.Duration" => StaticType::named("duration"),
        "google.protobuf.Timestamp" => StaticType::named("timestamp"),
        "net.IP" => StaticType::named("IP"),
        "net.CIDR" => StaticType::named("CIDR"),
        _ => return None,
    };
    Some(StaticType::of("type", [meant]))
}
