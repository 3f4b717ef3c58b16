//! Turns the parser's tree into ours, and refuses a name, field or function that does not exist.

use std::sync::OnceLock;

use cel::common::ast::{self, CallExpr, ComprehensionExpr, EntryExpr, IdedExpr, LiteralValue};
use opless_data::node::{Node, Value};
use opless_data::source::Origin;

use super::compare::Comparison;
use super::field::Field;
use super::library::Function;
use super::syntax::{dotted_name, missing, name_of};
use super::tree::{Access, Expr, Loop, LoopKind};
use super::{Names, Program, Sort, Type};
use crate::re2;

const TYPES: [&str; 15] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
    "google.protobuf.Duration",
    "google.protobuf.Timestamp",
    "net.IP",
    "net.CIDR",
];

type Lowered = Result<Expr, String>;

pub fn lower(parsed: &IdedExpr, names: Names) -> Result<Program, String> {
    let mut lowerer = Lowerer { names, locals: Vec::new(), reads: 0 };
    Ok(Program { root: lowerer.expr(parsed)?, reads: lowerer.reads })
}

struct Lowerer<'a> {
    names: Names<'a>,
    /// Innermost last.
    locals: Vec<(&'a str, Option<&'a dyn Type>)>,
    reads: u32,
}

fn arguments(parsed: &IdedExpr) -> (&str, &[IdedExpr]) {
    if let ast::Expr::Call(call) = &parsed.expr { (&call.func_name, &call.args) } else { ("", &[]) }
}

impl<'a> Lowerer<'a> {
    fn expr(&mut self, parsed: &'a IdedExpr) -> Lowered {
        match &parsed.expr {
            ast::Expr::Literal(literal) => Ok(match literal {
                LiteralValue::Null => Expr::Constant(Node::default()),
                LiteralValue::Boolean(value) => Expr::Constant((**value).into()),
                LiteralValue::Int(value) => Expr::Constant((**value).into()),
                LiteralValue::String(text) => Expr::Constant(Node::string(&**text, Origin::NONE)),
                LiteralValue::UInt(value) => Expr::Uint(**value),
                LiteralValue::Double(value) => Expr::Double(**value),
                LiteralValue::Bytes(bytes) => Expr::Bytes(bytes.to_vec().into()),
            }),
            ast::Expr::Ident(name) => self.name(name.trim_start_matches('.')),
            ast::Expr::Select(select) => {
                match dotted_name(parsed)
                    .and_then(|name| TYPES.into_iter().find(|known| *known == name))
                {
                    Some(name) if !self.locals.iter().any(|(local, _)| name.starts_with(local)) => {
                        Ok(Expr::Type(name))
                    }
                    _ => self.select(
                        &select.operand,
                        &select.field,
                        if select.test { Access::Test } else { Access::Required },
                    ),
                }
            }
            ast::Expr::List(list) => self.list(list),
            ast::Expr::Map(map) => {
                let entries = map.entries.iter().map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => {
                        Ok((self.expr(&entry.key)?, self.expr(&entry.value)?, entry.optional))
                    }
                    EntryExpr::StructField(_) => Err("a map cannot have fields".to_owned()),
                });
                Ok(Expr::Map(entries.collect::<Result<_, String>>()?))
            }
            ast::Expr::Call(call) => self.call(call),
            ast::Expr::Comprehension(each) => self.comprehension(each),
            ast::Expr::Struct(object) => Err(missing("type", &object.type_name, [])),
            ast::Expr::Unspecified => Err("a part of it is missing".to_owned()),
        }
    }

    fn list(&mut self, list: &'a ast::ListExpr) -> Lowered {
        let items =
            list.elements.iter().map(|item| self.expr(item)).collect::<Result<Vec<_>, _>>()?;
        let constant =
            |item: &Expr| if let Expr::Constant(node) = item { Some(node.clone()) } else { None };
        Ok(match items.iter().map(constant).collect::<Option<Vec<_>>>() {
            Some(nodes) if list.optional_indices.is_empty() => {
                Expr::Constant(Node::list(nodes, Origin::NONE))
            }
            _ => {
                let is_optional = |index| list.optional_indices.binary_search(&index).is_ok();
                Expr::List(
                    items
                        .into_iter()
                        .enumerate()
                        .map(|(index, item)| (item, is_optional(index)))
                        .collect(),
                )
            }
        })
    }

    fn name(&mut self, name: &str) -> Lowered {
        if let Some(depth) = self.locals.iter().rev().position(|(known, _)| *known == name) {
            return Ok(Expr::Local(depth));
        }
        if let Some(index) = self.names.globals.iter().position(|(known, _)| *known == name) {
            self.reads |= 1 << index;
            return Ok(Expr::Global(index));
        }
        let known = self.names.globals.iter().chain(&self.locals).map(|(known, _)| *known);
        TYPES
            .into_iter()
            .find(|known| *known == name)
            .map(Expr::Type)
            .ok_or_else(|| missing("variable", name, known))
    }

    fn select(&mut self, of: &'a IdedExpr, name: &str, access: Access) -> Lowered {
        if name_of(of) == Some("variables") && self.name("variables").is_err() {
            let known = self.names.variables;
            let index = known.iter().position(|known| *known == name);
            let variable = Expr::Variable(
                index.ok_or_else(|| missing("variable", name, known.iter().copied()))?,
            );
            return Ok(match access {
                Access::Required => variable,
                Access::Test => Expr::Constant(true.into()),
                Access::Optional => Expr::Call(Function::named("optional.of", 1)?, vec![variable]),
            });
        }
        let of = self.expr(of)?;
        let field = Field::new(name);
        match self
            .schema(&of)
            .filter(|schema| schema.field(&field.property).is_none())
            .and_then(Type::only_fields)
        {
            Some(known) => Err(missing("field", &field.property, known)),
            None => Ok(Expr::Select(Box::new(of), field, access)),
        }
    }

    /// The schema of the value, where it is read straight from an object.
    fn schema(&self, expr: &Expr) -> Option<&'a dyn Type> {
        match expr {
            Expr::Global(index) => self.names.globals[*index].1,
            Expr::Local(depth) => self.locals[self.locals.len() - 1 - depth].1,
            Expr::Select(of, field, Access::Required | Access::Optional) => {
                self.schema(of)?.field(&field.property)
            }
            Expr::Index(parts, _) => {
                let schema =
                    self.schema(&parts[0]).filter(|schema| schema.sort() != Sort::Object)?;
                schema.item().or(schema.field(""))
            }
            _ => None,
        }
    }

    fn each<const N: usize>(
        &mut self,
        parsed: [&'a IdedExpr; N],
    ) -> Result<Box<[Expr; N]>, String> {
        let lowered =
            parsed.into_iter().map(|part| self.expr(part)).collect::<Result<Box<[Expr]>, _>>()?;
        lowered.try_into().map_err(|_| String::new())
    }

    fn call(&mut self, call: &'a CallExpr) -> Lowered {
        let name = call.func_name.as_str();
        let parts: Vec<&IdedExpr> = call.target.as_deref().into_iter().chain(&call.args).collect();
        match (name, &parts[..]) {
            ("_&&_" | "_||_", _) => {
                let decides = name == "_||_";
                let mut terms = Vec::new();
                for part in parts {
                    match self.expr(part)? {
                        Expr::Logic(same, more) if same == decides => terms.extend(more),
                        term => terms.push(term),
                    }
                }
                Ok(Expr::Logic(decides, terms))
            }
            ("!_", [a]) => Ok(Expr::Not(Box::new(self.expr(a)?))),
            ("_?_:_", [a, b, c]) => Ok(Expr::If(self.each([a, b, c])?)),
            ("_[_]", [a, b]) => Ok(Expr::Index(self.each([a, b])?, Access::Required)),
            ("_[?_]", [a, b]) => Ok(Expr::Index(self.each([a, b])?, Access::Optional)),
            (
                "_?._",
                [a, IdedExpr { expr: ast::Expr::Literal(LiteralValue::String(field)), .. }],
            ) => self.select(a, field, Access::Optional),
            ("or" | "orValue", [a, b]) => {
                Ok(Expr::Otherwise(name == "orValue", self.each([a, b])?))
            }
            ("_==_", [a, b]) => self.compare(Comparison::Equal, a, b),
            ("_!=_", [a, b]) => self.compare(Comparison::NotEqual, a, b),
            ("_<_", [a, b]) => self.compare(Comparison::Less, a, b),
            ("_<=_", [a, b]) => self.compare(Comparison::AtMost, a, b),
            ("_>_", [a, b]) => self.compare(Comparison::Greater, a, b),
            ("_>=_", [a, b]) => self.compare(Comparison::AtLeast, a, b),
            ("@in", [a, b]) => Ok(Expr::Compare(Comparison::In, self.each([a, b])?)),
            _ => self.macro_call(name, &parts).unwrap_or_else(|| self.function(call, &parts)),
        }
    }

    fn compare(&mut self, how: Comparison, a: &'a IdedExpr, b: &'a IdedExpr) -> Lowered {
        let parts = self.each([a, b])?;
        let sort = |expr: &Expr| match (expr, self.schema(expr).map(Type::sort)) {
            (Expr::Select(_, _, Access::Optional) | Expr::Index(_, Access::Optional), _) => None,
            (Expr::Constant(Node { value: Value::String(_), .. }), _) | (_, Some(Sort::String)) => {
                Some("a string")
            }
            (Expr::Constant(Node { value: Value::Int(_), .. }) | Expr::Double(_), _)
            | (_, Some(Sort::Int | Sort::Double)) => Some("a number"),
            (Expr::Constant(Node { value: Value::Bool(_), .. }), _) | (_, Some(Sort::Bool)) => {
                Some("a boolean")
            }
            _ => None,
        };
        match (sort(&parts[0]), sort(&parts[1])) {
            (Some(a), Some(b)) if a != b => Err(format!("it compares {a} with {b}")),
            _ => Ok(Expr::Compare(how, parts)),
        }
    }

    fn function(&mut self, call: &'a CallExpr, parts: &[&'a IdedExpr]) -> Lowered {
        let name = call.func_name.as_str();
        let space = call
            .target
            .as_deref()
            .and_then(name_of)
            .filter(|space| self.locals.iter().all(|(local, _)| local != space));
        let spaced = space
            .and_then(|space| Function::named(&format!("{space}.{name}"), call.args.len()).ok());
        let parts = &parts[usize::from(spaced.is_some())..];
        let args = parts.iter().map(|part| self.expr(part)).collect::<Result<Vec<_>, _>>()?;
        if let ("matches" | "find", [_, pattern]) | ("findAll", [_, pattern] | [_, pattern, _]) =
            (name, &args[..])
        {
            if let Expr::Constant(pattern) = pattern {
                re2::check(pattern.text()).map_err(|why| {
                    format!("the pattern {} is not valid: {why}", pattern.quoted())
                })?;
            }
            return Ok(Expr::Search(name.into(), args, OnceLock::new()));
        }
        Ok(Expr::Call(spaced.map_or_else(|| Function::named(name, args.len()), Ok)?, args))
    }

    /// The macros that the parser leaves as calls.
    fn macro_call(&mut self, name: &str, parts: &[&'a IdedExpr]) -> Option<Lowered> {
        let (kind, count) = match (name, parts.len()) {
            ("all", 4) => (LoopKind::All, 2),
            ("exists", 4) => (LoopKind::Exists, 2),
            ("existsOne" | "exists_one", 4) => (LoopKind::ExistsOne, 2),
            ("transformList", 4 | 5) => (LoopKind::ToList, 2),
            ("transformMap", 4 | 5) => (LoopKind::ToMap, 2),
            ("transformMapEntry", 4 | 5) => (LoopKind::ToEntries, 2),
            ("sortBy", 3) => (LoopKind::SortBy, 1),
            ("optMap", 3) => (LoopKind::OptMap, 1),
            ("optFlatMap", 3) => (LoopKind::OptFlatMap, 1),
            ("bind", 4) if name_of(parts[0]) == Some("cel") => {
                return Some(self.looped(
                    LoopKind::Bind,
                    parts[2],
                    &[name_of(parts[1])?],
                    None,
                    Some(parts[3]),
                ));
            }
            _ => return None,
        };
        let names =
            parts[1..=count].iter().map(|part| name_of(part)).collect::<Option<Vec<_>>>()?;
        let filter = (parts.len() == 5).then(|| parts[3]);
        Some(self.looped(kind, parts[0], &names, filter, parts.last().copied()))
    }

    /// The macros that the parser expands, known by the step that it gives each.
    fn comprehension(&mut self, each: &'a ComprehensionExpr) -> Lowered {
        let appended = |step: &'a IdedExpr| match &arguments(step).1.get(1)?.expr {
            ast::Expr::List(list) => list.elements.first(),
            _ => None,
        };
        let (kind, filter, body) = match arguments(&each.loop_step) {
            ("_&&_", [_, test]) => (LoopKind::All, None, Some(test)),
            ("_||_", [_, test]) => (LoopKind::Exists, None, Some(test)),
            ("_?_:_", [test, step, _]) if appended(step).is_some() => {
                (LoopKind::ToList, Some(test), appended(step))
            }
            ("_?_:_", [test, ..]) => (LoopKind::ExistsOne, None, Some(test)),
            _ => (LoopKind::ToList, None, appended(&each.loop_step)),
        };
        self.looped(kind, &each.iter_range, &[&each.iter_var], filter, body)
    }

    fn looped(
        &mut self,
        kind: LoopKind,
        over: &'a IdedExpr,
        names: &[&'a str],
        filter: Option<&'a IdedExpr>,
        body: Option<&'a IdedExpr>,
    ) -> Lowered {
        let over = self.expr(over)?;
        let outer = self.locals.len();
        let is_single = matches!(kind, LoopKind::OptMap | LoopKind::OptFlatMap | LoopKind::Bind);
        let item = self
            .schema(&over)
            .and_then(|schema| if is_single { Some(schema) } else { schema.item() });
        self.locals.extend(
            names
                .iter()
                .enumerate()
                .map(|(at, name)| (*name, if at + 1 == names.len() { item } else { None })),
        );
        let filter = filter.map(|filter| self.expr(filter)).transpose()?;
        let body = self.expr(body.ok_or("it has a macro that opless does not know")?)?;
        self.locals.truncate(outer);
        Ok(Expr::Loop(Box::new(Loop { kind, over, is_pair: names.len() == 2, filter, body })))
    }
}
