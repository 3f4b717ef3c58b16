//! Runs expressions on one object, within one budget.

use std::rc::Rc;

use opless_data::limits;
use opless_data::node::Node;
use rustc_hash::FxHashMap;

use super::field::Field;
use super::library::{self, patterns};
use super::tree::{Access, Expr};
use super::value::{CelMap, List, Text, Typing};
use super::{Budget, Halt, Outcome, Program, Val, compare, error};

pub struct Interpreter<'a> {
    /// In the order of the names that the programs were compiled with.
    pub globals: Vec<Outcome<'a>>,
    variables: &'a [Program],
    /// The variables that have been read.
    known: Vec<Option<Outcome<'a>>>,
    /// Expressions inside each other, across variables.
    depth: usize,
    /// Innermost last.
    pub(super) locals: Vec<Val<'a>>,
    arguments: Vec<Val<'a>>,
    pub(super) budget: Budget,
    /// The addresses of what was read, latest last; kept only to find what a failure is about.
    pub(super) trail: Option<Vec<usize>>,
}

impl<'a> Interpreter<'a> {
    pub fn new(globals: Vec<Outcome<'a>>) -> Interpreter<'a> {
        Interpreter {
            globals,
            variables: &[],
            known: Vec::new(),
            depth: 0,
            locals: Vec::new(),
            arguments: Vec::new(),
            budget: Budget(limits::CEL_COST),
            trail: None,
        }
    }

    /// Sets what `variables` holds. Each is computed when it is first read.
    pub fn define(&mut self, variables: &'a [Program]) {
        self.variables = variables;
        self.known.clear();
        self.known.resize(variables.len(), None);
    }

    pub fn evaluate(&mut self, program: &'a Program) -> Outcome<'a> {
        self.value(&program.root)
    }

    pub fn holds(&mut self, program: &'a Program) -> Result<bool, Halt> {
        self.test(&program.root)
    }

    /// The value of a `messageExpression`, if it is one that a server would show.
    pub fn message(&mut self, program: &'a Program) -> Option<String> {
        let Ok(Val::Str(text)) = self.value(&program.root) else { return None };
        Some(text.trim())
            .filter(|text| (1..=5 << 10).contains(&text.len()) && !text.contains('\n'))
            .map(str::to_owned)
    }

    /// The part of `root` that `program` reads last, which for one that fails is nearly always the
    /// part at fault.
    pub fn culprit<'n>(&mut self, program: &'a Program, root: &'n Node) -> &'n Node {
        self.define(self.variables);
        self.trail = Some(Vec::new());
        _ = self.value(&program.root);
        let trail = self.trail.take().unwrap_or_default();
        let mut by_address = FxHashMap::default();
        // Nearly every expression tests the kind, and that is never the fault.
        let parts = root
            .entries()
            .iter()
            .filter(|entry| !matches!(entry.key.as_str(), "kind" | "apiVersion"));
        let mut pending: Vec<&Node> = parts.map(|entry| &entry.node).collect();
        while let Some(node) = pending.pop() {
            by_address.extend(address(&Val::of(node, Typing::Free)).map(|address| (address, node)));
            by_address.insert(std::ptr::from_ref(node).addr(), node);
            pending
                .extend(node.items().iter().chain(node.entries().iter().map(|entry| &entry.node)));
        }
        trail.iter().rev().find_map(|address| by_address.get(address).copied()).unwrap_or(root)
    }

    fn note(&mut self, address: impl FnOnce() -> Option<usize>) {
        if let Some(trail) = &mut self.trail {
            if trail.len() >= 1 << 16 {
                trail.drain(..1 << 15);
            }
            trail.extend(address());
        }
    }

    pub(super) fn test(&mut self, expr: &'a Expr) -> Result<bool, Halt> {
        match self.value(expr)? {
            Val::Bool(value) => Ok(value),
            other => {
                Err(error(format!("it has {} where true or false belongs", other.type_name())))
            }
        }
    }

    pub(super) fn value(&mut self, expr: &'a Expr) -> Outcome<'a> {
        self.budget.spend(1)?;
        self.depth += 1;
        let outcome = self.compute(expr);
        self.depth -= 1;
        outcome
    }

    fn compute(&mut self, expr: &'a Expr) -> Outcome<'a> {
        match expr {
            Expr::Constant(node) => Ok(Val::of(node, Typing::Free)),
            Expr::Uint(number) => Ok(Val::Uint(*number)),
            Expr::Double(number) => Ok(Val::Double(*number)),
            Expr::Bytes(bytes) => {
                self.budget.build_text(bytes.len()).map(|()| Val::Bytes(Rc::from(&**bytes)))
            }
            Expr::Type(name) => Ok(Val::Type(name)),
            Expr::Global(index) => self.globals[*index].clone(),
            Expr::Variable(index) => self.variable(*index),
            Expr::Local(depth) => {
                let value = self.locals[self.locals.len() - 1 - depth].clone();
                self.note(|| address(&value));
                Ok(value)
            }
            Expr::Select(of, field, access) => {
                self.value(of).and_then(|of| self.select(&of, field, *access))
            }
            Expr::Index(parts, access) => {
                self.value(&parts[0]).and_then(|of| self.index(&of, &parts[1], *access))
            }
            Expr::List(items) => self.list(items),
            Expr::Map(entries) => self.map(entries),
            Expr::Not(expr) => self.test(expr).map(|value| Val::Bool(!value)),
            Expr::Logic(decides, terms) => {
                self.decide(*decides, terms.len(), |run, index| run.test(&terms[index]))
            }
            Expr::If(parts) => {
                self.test(&parts[0]).and_then(|holds| self.value(&parts[if holds { 1 } else { 2 }]))
            }
            Expr::Compare(how, parts) => {
                let a = self.value(&parts[0])?;
                let b = self.value(&parts[1])?;
                compare::compare(*how, &a, &b, &mut self.budget).map(Val::Bool)
            }
            Expr::Otherwise(unwraps, parts) => match self.value(&parts[0])? {
                Val::Optional(None) => self.value(&parts[1]),
                Val::Optional(Some(value)) if *unwraps => Ok(Rc::unwrap_or_clone(value)),
                // A server passes on a value that is not optional, too.
                value => Ok(value),
            },
            Expr::Call(function, args) => {
                self.call(args, |args, budget| function.call(args, budget))
            }
            Expr::Search(name, args, kept) => {
                let kept = matches!(args[1], Expr::Constant(_)).then_some(kept);
                self.call(args, |args, budget| patterns::search(name, args, kept, budget))
            }
            Expr::Loop(each) => self.looped(each),
        }
    }

    fn variable(&mut self, index: usize) -> Outcome<'a> {
        if let Some(known) = &self.known[index] {
            return known.clone();
        }
        if self.depth > limits::CEL_OPERATORS {
            return Err(Halt::Exhausted);
        }
        let outcome = self.value(&self.variables[index].root);
        self.known[index].insert(outcome).clone()
    }

    fn call(
        &mut self,
        args: &'a [Expr],
        call: impl FnOnce(&[Val<'a>], &mut Budget) -> Outcome<'a>,
    ) -> Outcome<'a> {
        let start = self.arguments.len();
        let pushed =
            args.iter().try_for_each(|arg| self.value(arg).map(|value| self.arguments.push(value)));
        let outcome = pushed.and_then(|()| call(&self.arguments[start..], &mut self.budget));
        self.arguments.truncate(start);
        outcome
    }

    /// `&&` or `||` over `count` terms. A term that decides wins over one that is unknown, and that
    /// over an error.
    pub(super) fn decide(
        &mut self,
        decides: bool,
        count: usize,
        mut term: impl FnMut(&mut Self, usize) -> Result<bool, Halt>,
    ) -> Outcome<'a> {
        let mut stopped = None;
        let mut read = None;
        for index in 0..count {
            match term(self, index) {
                Ok(value) if value == decides => return Ok(Val::Bool(decides)),
                Ok(_) => {}
                Err(Halt::Exhausted) => return Err(Halt::Exhausted),
                Err(stop) if stopped.is_none() || matches!(stop, Halt::Unknown(_)) => {
                    (stopped, read) = (Some(stop), self.trail.as_ref().map(Vec::len));
                }
                Err(_) => {}
            }
        }
        self.forget_since(read);
        stopped.map_or(Ok(Val::Bool(!decides)), Err)
    }

    /// Cuts the trail back to an earlier length.
    pub(super) fn forget_since(&mut self, length: Option<usize>) {
        if let (Some(trail), Some(length)) = (&mut self.trail, length) {
            trail.truncate(length);
        }
    }

    fn select(&mut self, of: &Val<'a>, field: &Field, access: Access) -> Outcome<'a> {
        let found = match of {
            Val::Map(map) => map.field(field, &mut self.budget)?,
            Val::Optional(Some(inner)) if access == Access::Test => {
                return self.select(inner, field, access);
            }
            Val::Optional(Some(inner)) => return self.select(inner, field, Access::Optional),
            Val::Optional(None) if access == Access::Required => return Ok(Val::Optional(None)),
            _ if access == Access::Required => {
                return Err(error(format!("{} has no field `{}`", of.type_name(), field.property)));
            }
            // Asking a value that has no fields is no error, not even if it is null.
            _ => None,
        };
        self.note(|| part_address(of, &field.written));
        accessed(found, access, || format!("`{}` is not set", field.property))
    }

    fn index(&mut self, of: &Val<'a>, key: &'a Expr, access: Access) -> Outcome<'a> {
        let found = match of {
            Val::Optional(Some(inner)) => return self.index(inner, key, Access::Optional),
            Val::Optional(None) => return Ok(Val::Optional(None)),
            Val::Map(map) => {
                let key = self.value(key)?;
                self.note(|| if let Val::Str(key) = &key { part_address(of, key) } else { None });
                map.get(&key, &mut self.budget)?
            }
            Val::List(list) => {
                let index = match self.value(key)? {
                    Val::Int(index) => usize::try_from(index).ok(),
                    Val::Uint(index) => usize::try_from(index).ok(),
                    Val::Double(index) if index.fract() == 0.0 => {
                        usize::try_from(index as i64).ok()
                    }
                    other => {
                        return Err(error(format!(
                            "a list has no index of type {}",
                            other.type_name()
                        )));
                    }
                };
                let item = index
                    .filter(|index| *index < list.len())
                    .map(|index| list.at(index, &mut self.budget));
                item.transpose()?.inspect(|item| self.note(|| address(item)))
            }
            _ if access == Access::Required => {
                return Err(error(format!("{} has no items", of.type_name())));
            }
            _ => self.value(key).map(|_| None)?,
        };
        accessed(found, access, || match key {
            Expr::Constant(key) => format!("there is no item {}", key.quoted()),
            _ => "there is no such item".to_owned(),
        })
    }

    /// The value of an item or entry of a literal; `None` if it is optional and has none.
    fn element(&mut self, expr: &'a Expr, is_optional: bool) -> Result<Option<Val<'a>>, Halt> {
        match self.value(expr)? {
            Val::Optional(value) if is_optional => Ok(value.map(Rc::unwrap_or_clone)),
            other if is_optional => Err(library::mismatch("?", &[other])),
            value => Ok(Some(value)),
        }
    }

    fn list(&mut self, items: &'a [(Expr, bool)]) -> Outcome<'a> {
        self.budget.build_items(1 + items.len())?;
        let items = items
            .iter()
            .filter_map(|(item, is_optional)| self.element(item, *is_optional).transpose());
        Ok(Val::List(List::Made(items.collect::<Result<_, _>>()?)))
    }

    fn map(&mut self, entries: &'a [(Expr, Expr, bool)]) -> Outcome<'a> {
        let mut made = Vec::new();
        for (key, value, is_optional) in entries {
            let key = self.value(key)?;
            made.extend(self.element(value, *is_optional)?.map(|value| (key, value)));
        }
        CelMap::made(made, &mut self.budget)
    }
}

fn accessed<'a>(
    found: Option<Val<'a>>,
    access: Access,
    lack: impl FnOnce() -> String,
) -> Outcome<'a> {
    match access {
        Access::Required => found.ok_or_else(|| error(lack())),
        Access::Optional => Ok(Val::optional(found)),
        Access::Test => Ok(Val::Bool(found.is_some())),
    }
}

/// Where in memory a value that was read from a tree lies.
fn address(value: &Val) -> Option<usize> {
    match value {
        Val::Str(Text::Read(text)) => Some(text.as_ptr().addr()),
        Val::List(List::Read(node, _)) | Val::Map(CelMap::Read(node, _)) => {
            Some(std::ptr::from_ref(*node).addr())
        }
        _ => None,
    }
}

fn part_address(map: &Val, key: &str) -> Option<usize> {
    let Val::Map(CelMap::Read(node, _)) = map else { return None };
    Some(std::ptr::from_ref(node.get(key).unwrap_or(node)).addr())
}
