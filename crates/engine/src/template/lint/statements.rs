//! Follows a template's statements, down both sides of every condition.

use std::collections::BTreeSet;
use std::rc::Rc;

use minijinja::machinery::ast::{EmitExpr, Expr, ForLoop, IfCond, Macro, Spanned, Stmt};
use opless_data::diagnostic::quote;
use opless_data::source::Origin;
use smol_str::SmolStr;

use super::layout::{Holes, Layout, hole_at};
use super::types::{Id, Record, TypeKind, ValueType};
use super::{Checker, Unguarded};
use crate::template::globals;

/// What is known at one place in a template.
#[derive(Clone, Default)]
pub struct Knowledge {
    pub variables: Vec<(SmolStr, ValueType)>,
    /// The optional values that are set here.
    pub set: Vec<Id>,
    /// Whether no run gets here: after a `fail`, or where a caller's arguments rule the branch out.
    pub is_dead: bool,
}

/// One template, as it is followed for one caller.
pub struct Visit {
    pub file: usize,
    pub layout: Rc<Layout>,
    pub state: Knowledge,
    /// Whether it may have variables that are not known.
    pub is_open: bool,
    pub holes: Holes,
    /// Whether its output is text here, as in a macro.
    pub prints_text: bool,
    /// What it uses with no guard. A caller may have one.
    pub unguarded: Vec<Unguarded>,
}

impl Knowledge {
    /// Takes `condition` to be true, or false.
    pub fn assume(&mut self, condition: &ValueType, truth: bool) {
        self.is_dead |= condition.truth() == Some(!truth);
        if truth {
            self.set.extend(condition.implied());
        } else {
            self.set.extend(&condition.if_false);
        }
    }

    /// `value` as it is here, where some of what it needs is set.
    pub fn known(&self, mut value: ValueType) -> ValueType {
        value
            .if_true
            .extend(value.needs.extract_if(.., |id| self.is_dead || self.set.contains(id)));
        value
    }

    pub fn variable(&self, name: &str) -> Option<&ValueType> {
        self.variables.iter().rfind(|(known, _)| known == name).map(|(_, ty)| ty)
    }

    /// Turns this, the state after the `else` of a condition, into the state after either side. The
    /// first `outer` variables are from before the condition.
    fn join(&mut self, yes: Knowledge, outer: usize, is_open: bool) {
        let assigned = yes.variables[outer..].iter().chain(&self.variables[outer..]);
        let names: BTreeSet<&SmolStr> = assigned.map(|(name, _)| name).collect();
        let mut joined = Vec::new();
        for name in names {
            let mut value =
                ValueType::union([&yes, &*self].map(|side| match side.variable(name) {
                    Some(value) => side.known(value.clone()),
                    None if is_open || globals::is_known(name) => ValueType::any(),
                    None => TypeKind::Unset.into(),
                }));
            // If only the first side sets the variable, then its being true shows that that side
            // ran.
            if self.variable(name).is_none() {
                value.if_true.extend(&yes.set);
            }
            joined.push((name.clone(), value));
        }
        self.variables.truncate(outer);
        self.variables.extend(joined);
        if yes.is_dead {
            return;
        }
        if self.is_dead {
            self.set = yes.set;
            self.is_dead = false;
        } else {
            self.set.retain(|id| yes.set.contains(id));
        }
    }
}

/// The type of the variable `loop`.
fn loop_variable() -> ValueType {
    let numbers = ["index", "index0", "revindex", "revindex0", "length", "depth", "depth0"]
        .map(|it| (it, TypeKind::Number));
    let others = [
        ("first", TypeKind::Bool(None)),
        ("last", TypeKind::Bool(None)),
        ("previtem", TypeKind::Any),
        ("nextitem", TypeKind::Any),
    ];
    let fields = numbers
        .into_iter()
        .chain(others)
        .map(|(name, kind)| (name.into(), Origin::NONE, kind.into()));
    ValueType::record(Record { fields: fields.collect(), ..Record::default() })
}

impl Visit {
    /// Notes that `value`, which `what` describes, must be set.
    pub fn require(&mut self, value: &ValueType, origin: Origin, what: impl FnOnce() -> String) {
        let needs: Vec<Id> =
            value.needs.iter().copied().filter(|id| !self.state.set.contains(id)).collect();
        if !needs.is_empty() && !self.state.is_dead {
            // Past this, it is set: the first use is the one to report.
            self.state.set.extend(&needs);
            self.unguarded.push(Unguarded { needs, origin, what: what() });
        }
    }
}

impl Checker<'_> {
    pub(super) fn body(&mut self, visit: &mut Visit, body: &[Stmt]) {
        if self.descend() {
            for statement in body {
                self.statement(visit, statement);
            }
        }
        self.depth -= 1;
    }

    fn statement(&mut self, visit: &mut Visit, statement: &Stmt) {
        match statement {
            Stmt::EmitExpr(emit) => self.emit(visit, emit),
            Stmt::IfCond(branch) => self.condition(visit, branch),
            Stmt::ForLoop(each) => self.each(visit, each),
            Stmt::Set(set) => {
                let value = self.expression(visit, &set.expr);
                self.assign(visit, &set.target, value);
            }
            Stmt::WithBlock(with) => {
                let outer = visit.state.variables.len();
                for (target, value) in &with.assignments {
                    let value = self.expression(visit, value);
                    self.assign(visit, target, value);
                }
                self.body(visit, &with.body);
                visit.state.variables.truncate(outer);
            }
            Stmt::SetBlock(set) => {
                self.text(visit, &set.body);
                self.assign(
                    visit,
                    &set.target,
                    if set.filter.is_some() { ValueType::any() } else { ValueType::text() },
                );
            }
            Stmt::FilterBlock(block) => self.text(visit, &block.body),
            Stmt::AutoEscape(block) => self.body(visit, &block.body),
            Stmt::Block(block) => self.body(visit, &block.body),
            Stmt::Macro(declared) => {
                visit.state.variables.push((declared.name.into(), ValueType::any()));
                self.declaration(visit, declared);
            }
            Stmt::CallBlock(block) => {
                self.call(visit, &block.call);
                self.declaration(visit, &block.macro_decl);
            }
            Stmt::Do(statement) => _ = self.call(visit, &statement.call),
            Stmt::Include(include) => self.include(visit, &include.name),
            Stmt::Extends(extends) => self.include(visit, &extends.name),
            Stmt::Import(import) => {
                self.include(visit, &import.expr);
                self.assign(visit, &import.name, ValueType::any());
            }
            Stmt::FromImport(import) => {
                self.include(visit, &import.expr);
                for (name, to) in &import.names {
                    self.assign(visit, to.as_ref().unwrap_or(name), ValueType::any());
                }
            }
            Stmt::Break(_) | Stmt::Continue(_) => visit.state.is_dead = true,
            Stmt::Template(_) | Stmt::EmitRaw(_) => {}
        }
    }

    /// A `{{ }}`.
    fn emit(&mut self, visit: &mut Visit, emit: &Spanned<EmitExpr>) {
        let value = self.expression(visit, &emit.expr);
        let file = &self.engine.files[visit.file];
        let hole = match file.holes.get(hole_at(file, emit.span().start_offset)) {
            Some(hole) if !visit.prints_text => hole,
            _ => return self.use_whole(&value),
        };
        let origin = file.written_at(hole.offset);
        let may_be_unset =
            super::filters::is_optional(&emit.expr) || visit.layout.overlays.contains(&origin);
        if !may_be_unset && !file.is_expression {
            visit.require(&value, origin, || quote(&hole.expression));
        }
        visit
            .holes
            .insert(origin, if may_be_unset { visit.state.known(value) } else { value.set() });
    }

    fn text(&mut self, visit: &mut Visit, body: &[Stmt]) {
        let outer = std::mem::replace(&mut visit.prints_text, true);
        self.body(visit, body);
        visit.prints_text = outer;
    }

    /// A macro is followed once, where it is declared. Its callers, and so its guards, are not
    /// known.
    fn declaration(&mut self, visit: &mut Visit, declared: &Macro) {
        let outer = visit.state.clone();
        let was_open = std::mem::replace(&mut visit.is_open, true);
        for default in &declared.defaults {
            let value = self.expression(visit, default);
            self.use_whole(&value);
        }
        // It sees its variables as they are when it is called, which may be anything.
        for (_, value) in &mut visit.state.variables {
            value.kinds.push(TypeKind::Any);
        }
        for parameter in &declared.args {
            self.assign(visit, parameter, ValueType::any());
        }
        visit.state.is_dead = true;
        self.text(visit, &declared.body);
        visit.state = outer;
        visit.is_open = was_open;
    }

    fn assign(&mut self, visit: &mut Visit, target: &Expr, value: ValueType) {
        let targets = match target {
            Expr::Var(variable) => return visit.state.variables.push((variable.id.into(), value)),
            Expr::List(list) => &list.items,
            Expr::Tuple(tuple) => &tuple.items,
            // A field of a `namespace()`, which is not followed.
            _ => return self.use_whole(&value),
        };
        for (index, target) in targets.iter().enumerate() {
            let part = self.item(&value, Some(index));
            self.assign(visit, target, part);
        }
    }

    fn condition(&mut self, visit: &mut Visit, branch: &IfCond) {
        let condition = self.expression(visit, &branch.expr);
        let before = visit.state.clone();
        let outer = visit.state.variables.len();
        visit.state.assume(&condition, true);
        self.body(visit, &branch.true_body);
        let yes = std::mem::replace(&mut visit.state, before);
        visit.state.assume(&condition, false);
        self.body(visit, &branch.false_body);

        visit.state.join(yes, outer, visit.is_open);
    }

    fn each(&mut self, visit: &mut Visit, each: &ForLoop) {
        let list = self.expression(visit, &each.iter);
        let before = visit.state.clone();
        let item = self.item(&list, None);
        self.use_keys(&list);
        if matches!(each.target, Expr::List(_) | Expr::Tuple(_)) {
            self.check_unpacking(&list, self.at(visit, &each.iter));
        }
        if each.recursive {
            self.use_whole(&list);
        }
        visit.state.assume(&list, true);
        self.assign(visit, &each.target, if each.recursive { ValueType::any() } else { item });
        if let Some(filter) = &each.filter_expr {
            let condition = self.expression(visit, filter);
            visit.state.assume(&condition, true);
        }
        visit.state.variables.push(("loop".into(), loop_variable()));
        self.body(visit, &each.body);

        visit.state = before.clone();
        self.body(visit, &each.else_body);
        // What the `else` sets may outlast the loop.
        let added: Vec<_> = visit.state.variables.drain(before.variables.len()..).collect();
        visit.state = before;
        visit.state.variables.extend(added.into_iter().map(|(name, _)| (name, ValueType::any())));
    }

    /// Another file that sees this one's variables, and may set them.
    fn include(&mut self, visit: &mut Visit, name: &Expr) {
        let name = self.expression(visit, name);
        let files = name.texts().map(|names| {
            names.iter().filter_map(|name| self.engine.number(name)).collect::<Vec<_>>()
        });
        self.calls_any |= files.is_none();
        for file in files.into_iter().flatten() {
            let followed = self.template(file, visit.state.variables.clone(), true);
            self.documents(&followed.document);
        }
        for (_, value) in &mut visit.state.variables {
            value.kinds.push(TypeKind::Any);
        }
        visit.is_open = true;
    }
}
