//! Follows a template's statements, down both sides of every condition.

use std::collections::BTreeSet;
use std::rc::Rc;

use minijinja::machinery::ast::{EmitExpr, Expr, ForLoop, IfCond, Macro, Spanned, Stmt};
use smol_str::SmolStr;

use super::layout::{Holes, Layout, hole_at};
use super::types::{Id, Kind, Record, Type};
use super::{Checker, Unguarded};
use crate::data::diagnostic::quote;
use crate::data::source::Origin;
use crate::engine::template::globals;

/// What is known at one place in a template.
#[derive(Clone, Default)]
pub struct State {
    pub variables: Vec<(SmolStr, Type)>,
    /// The optional values that are set here.
    pub set: Vec<Id>,
    /// Whether no run gets here: after a `fail`, or where a caller's arguments rule the branch out.
    pub is_dead: bool,
}

/// One template, as it is followed for one caller.
pub struct Frame {
    pub file: usize,
    pub layout: Rc<Layout>,
    pub state: State,
    /// Whether it may have variables that are not known.
    pub is_open: bool,
    pub holes: Holes,
    /// Whether its output is text here, as in a macro.
    pub prints_text: bool,
    /// What it uses with no guard. A caller may have one.
    pub unguarded: Vec<Unguarded>,
}

impl State {
    /// Takes `condition` to be true, or false.
    pub fn assume(&mut self, condition: &Type, truth: bool) {
        self.is_dead |= condition.truth() == Some(!truth);
        if truth {
            self.set.extend(condition.needs.iter().chain(&condition.if_true));
        } else {
            self.set.extend(&condition.if_false);
        }
    }

    /// `value` as it is here, where some of what it needs is set.
    pub fn known(&self, mut value: Type) -> Type {
        value.if_true.extend(value.needs.extract_if(.., |id| self.is_dead || self.set.contains(id)));
        value
    }

    pub fn variable(&self, name: &str) -> Option<&Type> {
        self.variables.iter().rfind(|(known, _)| known == name).map(|(_, ty)| ty)
    }

    /// Turns this, the state after the `else` of a condition, into the state after either side. The
    /// first `outer` variables are from before the condition.
    fn join(&mut self, yes: State, outer: usize, is_open: bool) {
        let assigned = yes.variables[outer..].iter().chain(&self.variables[outer..]);
        let names: BTreeSet<&SmolStr> = assigned.map(|(name, _)| name).collect();
        let mut joined = Vec::new();
        for name in names {
            let mut value = Type::union([&yes, &*self].map(|side| match side.variable(name) {
                Some(value) => side.known(value.clone()),
                None if is_open || globals::is_known(name) => Type::any(),
                None => Kind::Unset.into(),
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
fn loop_variable() -> Type {
    let numbers =
        ["index", "index0", "revindex", "revindex0", "length", "depth", "depth0"].map(|it| (it, Kind::Number));
    let others =
        [("first", Kind::Bool(None)), ("last", Kind::Bool(None)), ("previtem", Kind::Any), ("nextitem", Kind::Any)];
    let fields = numbers.into_iter().chain(others).map(|(name, kind)| (name.into(), Origin::NONE, kind.into()));
    Type::record(Record { fields: fields.collect(), ..Record::default() })
}

impl Frame {
    /// Notes that `value`, which `what` describes, must be set.
    pub fn require(&mut self, value: &Type, origin: Origin, what: impl FnOnce() -> String) {
        let needs: Vec<Id> = value.needs.iter().copied().filter(|id| !self.state.set.contains(id)).collect();
        if !needs.is_empty() && !self.state.is_dead {
            // Past this, it is set: the first use is the one to report.
            self.state.set.extend(&needs);
            self.unguarded.push(Unguarded { needs, origin, what: what() });
        }
    }
}

impl Checker<'_> {
    pub(super) fn body(&mut self, frame: &mut Frame, body: &[Stmt]) {
        if self.descend() {
            for statement in body {
                self.statement(frame, statement);
            }
        }
        self.depth -= 1;
    }

    fn statement(&mut self, frame: &mut Frame, statement: &Stmt) {
        match statement {
            Stmt::EmitExpr(emit) => self.emit(frame, emit),
            Stmt::IfCond(branch) => self.condition(frame, branch),
            Stmt::ForLoop(each) => self.each(frame, each),
            Stmt::Set(set) => {
                let value = self.expression(frame, &set.expr);
                self.assign(frame, &set.target, value);
            }
            Stmt::WithBlock(with) => {
                let outer = frame.state.variables.len();
                for (target, value) in &with.assignments {
                    let value = self.expression(frame, value);
                    self.assign(frame, target, value);
                }
                self.body(frame, &with.body);
                frame.state.variables.truncate(outer);
            }
            Stmt::SetBlock(set) => {
                self.text(frame, &set.body);
                self.assign(frame, &set.target, if set.filter.is_some() { Type::any() } else { Type::text() });
            }
            Stmt::FilterBlock(block) => self.text(frame, &block.body),
            Stmt::AutoEscape(block) => self.body(frame, &block.body),
            Stmt::Block(block) => self.body(frame, &block.body),
            Stmt::Macro(declared) => {
                frame.state.variables.push((declared.name.into(), Type::any()));
                self.declaration(frame, declared);
            }
            Stmt::CallBlock(block) => {
                self.call(frame, &block.call);
                self.declaration(frame, &block.macro_decl);
            }
            Stmt::Do(statement) => _ = self.call(frame, &statement.call),
            Stmt::Include(include) => self.include(frame, &include.name),
            Stmt::Extends(extends) => self.include(frame, &extends.name),
            Stmt::Import(import) => {
                self.include(frame, &import.expr);
                self.assign(frame, &import.name, Type::any());
            }
            Stmt::FromImport(import) => {
                self.include(frame, &import.expr);
                for (name, to) in &import.names {
                    self.assign(frame, to.as_ref().unwrap_or(name), Type::any());
                }
            }
            Stmt::Break(_) | Stmt::Continue(_) => frame.state.is_dead = true,
            Stmt::Template(_) | Stmt::EmitRaw(_) => {}
        }
    }

    /// A `{{ }}`.
    fn emit(&mut self, frame: &mut Frame, emit: &Spanned<EmitExpr>) {
        let value = self.expression(frame, &emit.expr);
        let file = &self.engine.files[frame.file];
        let hole = match file.holes.get(hole_at(file, emit.span().start_offset)) {
            Some(hole) if !frame.prints_text => hole,
            _ => return self.use_whole(&value),
        };
        let origin = file.written_at(hole.offset);
        let may_be_unset = super::filters::is_optional(&emit.expr) || frame.layout.overlays.contains(&origin);
        if !may_be_unset && !file.is_expression {
            frame.require(&value, origin, || quote(&hole.expression));
        }
        frame.holes.insert(origin, if may_be_unset { frame.state.known(value) } else { value.set() });
    }

    fn text(&mut self, frame: &mut Frame, body: &[Stmt]) {
        let outer = std::mem::replace(&mut frame.prints_text, true);
        self.body(frame, body);
        frame.prints_text = outer;
    }

    /// A macro is followed once, where it is declared. Its callers, and so its guards, are not
    /// known.
    fn declaration(&mut self, frame: &mut Frame, declared: &Macro) {
        let outer = frame.state.clone();
        let was_open = std::mem::replace(&mut frame.is_open, true);
        for default in &declared.defaults {
            let value = self.expression(frame, default);
            self.use_whole(&value);
        }
        // It sees its variables as they are when it is called, which may be anything.
        for (_, value) in &mut frame.state.variables {
            value.kinds.push(Kind::Any);
        }
        for parameter in &declared.args {
            self.assign(frame, parameter, Type::any());
        }
        frame.state.is_dead = true;
        self.text(frame, &declared.body);
        frame.state = outer;
        frame.is_open = was_open;
    }

    fn assign(&mut self, frame: &mut Frame, target: &Expr, value: Type) {
        let targets = match target {
            Expr::Var(variable) => return frame.state.variables.push((variable.id.into(), value)),
            Expr::List(list) => &list.items,
            Expr::Tuple(tuple) => &tuple.items,
            // A field of a `namespace()`, which is not followed.
            _ => return self.use_whole(&value),
        };
        for (index, target) in targets.iter().enumerate() {
            let part = self.item(&value, Some(index));
            self.assign(frame, target, part);
        }
    }

    fn condition(&mut self, frame: &mut Frame, branch: &IfCond) {
        let condition = self.expression(frame, &branch.expr);
        let before = frame.state.clone();
        let outer = frame.state.variables.len();
        frame.state.assume(&condition, true);
        self.body(frame, &branch.true_body);
        let yes = std::mem::replace(&mut frame.state, before);
        frame.state.assume(&condition, false);
        self.body(frame, &branch.false_body);

        frame.state.join(yes, outer, frame.is_open);
    }

    fn each(&mut self, frame: &mut Frame, each: &ForLoop) {
        let list = self.expression(frame, &each.iter);
        let before = frame.state.clone();
        let item = self.item(&list, None);
        frame.state.assume(&list, true);
        self.assign(frame, &each.target, if each.recursive { Type::any() } else { item });
        if let Some(filter) = &each.filter_expr {
            let condition = self.expression(frame, filter);
            frame.state.assume(&condition, true);
        }
        frame.state.variables.push(("loop".into(), loop_variable()));
        self.body(frame, &each.body);

        frame.state = before.clone();
        self.body(frame, &each.else_body);
        // What the `else` sets may outlast the loop.
        let added: Vec<_> = frame.state.variables.drain(before.variables.len()..).collect();
        frame.state = before;
        frame.state.variables.extend(added.into_iter().map(|(name, _)| (name, Type::any())));
    }

    /// Another file that sees this one's variables, and may set them.
    fn include(&mut self, frame: &mut Frame, name: &Expr) {
        let name = self.expression(frame, name);
        let files =
            name.texts().map(|names| names.iter().filter_map(|name| self.engine.number(name)).collect::<Vec<_>>());
        self.calls_any |= files.is_none();
        for file in files.into_iter().flatten() {
            let followed = self.template(file, frame.state.variables.clone(), true);
            self.documents(&followed.document);
        }
        for (_, value) in &mut frame.state.variables {
            value.kinds.push(Kind::Any);
        }
        frame.is_open = true;
    }
}
