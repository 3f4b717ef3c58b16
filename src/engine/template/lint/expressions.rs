//! The type of an expression, and what its being true or false says.

use minijinja::machinery::ast::{BinOp, BinOpKind, Expr, GetItem, IfExpr, Test, UnaryOpKind};

use super::layout::joined;
use super::lists::ListUse;
use super::statements::Frame;
use super::types::{Id, Kind, Record, Type, id};
use super::{Checker, Reading};
use crate::data::diagnostic::{Diagnostic, quote};
use crate::data::source::Origin;
use crate::engine::template::globals::{self, Meaning};
use crate::engine::template::syntax::{self, walk};
use crate::engine::template::value;
use crate::kubernetes::schema::Shape;

fn boolean(truth: Option<bool>, if_true: Vec<Id>, if_false: Vec<Id>) -> Type {
    Type { if_true, if_false, ..Kind::Bool(truth).into() }
}

/// The values that are set if `value` is true.
fn implied(value: &Type) -> Vec<Id> {
    [&value.needs[..], &value.if_true].concat()
}

fn common(a: &[Id], b: &[Id]) -> Vec<Id> {
    a.iter().copied().filter(|id| b.contains(id)).collect()
}

impl Checker<'_> {
    pub(super) fn at(&self, frame: &Frame, expression: &Expr) -> Origin {
        self.engine.files[frame.file].at(walk::start(expression))
    }

    /// An expression whose value must be set.
    pub(super) fn operand(&mut self, frame: &mut Frame, expression: &Expr) -> Type {
        let value = self.expression(frame, expression);
        frame.require(&value, self.at(frame, expression), || {
            spelling(expression).map_or("this".into(), |it| quote(&it))
        });
        value.set()
    }

    pub(super) fn expression(&mut self, frame: &mut Frame, expression: &Expr) -> Type {
        let value = if self.descend() { self.typed(frame, expression) } else { Type::any() };
        self.depth -= 1;
        value
    }

    fn typed(&mut self, frame: &mut Frame, expression: &Expr) -> Type {
        match expression {
            Expr::Var(variable) => self.variable(frame, variable.id, self.at(frame, expression)),
            Expr::Const(it) => value::to_node(&it.value, Origin::NONE).map_or(Type::any(), |node| Type::of(&node)),
            Expr::GetAttr(it) => {
                let whole = self.expression(frame, &it.expr);
                let end = it.span().end_offset as usize;
                self.written_field(frame, &whole, it.name, expression, end - it.name.len()..end)
            }
            Expr::GetItem(it) => self.subscript(frame, it, expression),
            Expr::Slice(it) => {
                for bound in [&it.start, &it.stop, &it.step].into_iter().flatten() {
                    self.expression(frame, bound);
                }
                let whole = self.expression(frame, &it.expr);
                self.sequence(&whole)
            }
            Expr::UnaryOp(it) if matches!(it.op, UnaryOpKind::Not) => {
                let value = self.expression(frame, &it.expr);
                boolean(value.truth().map(|truth| !truth), value.if_false.clone(), implied(&value))
            }
            Expr::UnaryOp(it) => Type { kinds: vec![Kind::Number], ..self.operand(frame, &it.expr) },
            Expr::BinOp(it) => self.binary(frame, it),
            Expr::Compare(it) => {
                let operands = [&it.expr].into_iter().chain(it.ops.iter().map(|next| &next.expr));
                boolean(None, operands.flat_map(|it| self.expression(frame, it).needs).collect(), Vec::new())
            }
            Expr::IfExpr(it) => self.choice(frame, it),
            Expr::Filter(filter) => self.filter(frame, filter, expression),
            Expr::Test(test) => self.test(frame, test),
            Expr::Call(call) => self.call(frame, call),
            Expr::List(it) => Kind::Tuple(it.items.iter().map(|item| self.part(frame, item)).collect()).into(),
            Expr::Tuple(it) => Kind::Tuple(it.items.iter().map(|item| self.part(frame, item)).collect()).into(),
            Expr::Map(it) => {
                let mut record = Record { origin: self.at(frame, expression), ..Record::default() };
                for (key, value) in it.keys.iter().zip(&it.values) {
                    record.add_computed(&self.expression(frame, key), self.at(frame, key), self.part(frame, value));
                }
                Type::record(record)
            }
        }
    }

    fn part(&mut self, frame: &mut Frame, expression: &Expr) -> Type {
        let value = self.expression(frame, expression);
        frame.state.known(value)
    }

    fn variable(&mut self, frame: &Frame, name: &str, at: Origin) -> Type {
        let value = frame.state.variable(name).cloned().or_else(|| match globals::meaning(name) {
            Some(Meaning::Field) => Some(self.field(&self.resource.clone(), name, None)),
            Some(Meaning::Resource) => Some(self.written.clone()),
            Some(Meaning::Values) => Some(self.values.clone()),
            Some(Meaning::Cluster) => Some(Type::text()),
            Some(Meaning::Item) => Some(self.item.clone()),
            Some(Meaning::Function(_) | Meaning::Clusters) => Some(Type::any()),
            None => (frame.is_open || globals::is_known(name)).then(Type::any),
        });
        if let Some(value) = value {
            self.hit(at, name);
            return value;
        }
        let known = frame.state.variables.iter().map(|(name, _)| name.as_str());
        self.judge(at, name, Some(syntax::unknown("variable", name, known)));
        Type::any()
    }

    /// `end` is the range of the last token of `expression`, which reads the field.
    fn written_field(
        &mut self,
        frame: &Frame,
        whole: &Type,
        key: &str,
        expression: &Expr,
        end: std::ops::Range<usize>,
    ) -> Type {
        let at = self.engine.files[frame.file].at(end.start);
        self.check_list_use(whole, ListUse::Field, at);
        let field = self.field(whole, key, Some(at));
        if self.is_missed(at, key) {
            self.readings.insert(at, Reading { file: frame.file, start: walk::start(expression), last_token: end });
        }
        field
    }

    fn subscript(&mut self, frame: &mut Frame, it: &GetItem, expression: &Expr) -> Type {
        let whole = self.expression(frame, &it.expr);
        let key = self.expression(frame, &it.subscript_expr);
        if let Some(key) = walk::constant(&it.subscript_expr) {
            let end = it.subscript_expr.span().start_offset as usize..expression.span().end_offset as usize;
            return self.written_field(frame, &whole, key, expression, end);
        } else if let Some(keys) = key.texts() {
            let fields: Vec<Type> = keys.iter().map(|key| self.field(&whole, key, None)).collect();
            return Type::union(fields);
        }
        let index = if let Expr::Const(index) = &it.subscript_expr { index.value.as_usize() } else { None };
        let (maps, others) = whole.kinds.iter().cloned().partition(|kind| kind.shape() == Shape::Object);
        let values = self.values(&Type { kinds: maps, ..whole.clone() });
        let item = self.item(&Type { kinds: others, ..whole.clone() }, index);
        let mut part = if values.kinds.is_empty() { item } else { Type::union([values, item]) };
        // The list's length is not known. But with a literal index, the item is unset if the list
        // is.
        if index.is_some() {
            part.needs.extend(&whole.needs);
        }
        part.if_true.extend(implied(&whole));
        part
    }

    /// Some of the items of a list, or some of a string.
    pub(super) fn sequence(&mut self, whole: &Type) -> Type {
        if whole.kinds.iter().all(|kind| kind.shape() == Shape::Array || matches!(kind, Kind::Unset)) {
            return Type { if_true: implied(whole), ..Type::list(self.item(whole, None)) };
        }
        if whole.kinds.iter().all(|kind| kind.shape() == Shape::String) {
            return Type::text();
        }
        self.use_whole(whole);
        Type::any()
    }

    /// An expression that is reached only if `condition` is `truth`. Also whether no run gets past
    /// it.
    fn given(&mut self, frame: &mut Frame, condition: &Type, truth: bool, expression: &Expr) -> (Type, bool) {
        let set = frame.state.set.len();
        let was_dead = frame.state.is_dead;
        frame.state.assume(condition, truth);
        let value = self.part(frame, expression);
        frame.state.set.truncate(set);
        (value, std::mem::replace(&mut frame.state.is_dead, was_dead))
    }

    fn choice(&mut self, frame: &mut Frame, it: &IfExpr) -> Type {
        let condition = self.expression(frame, &it.test_expr);
        let (mut yes, _) = self.given(frame, &condition, true, &it.true_expr);
        let no = match &it.false_expr {
            Some(otherwise) => self.given(frame, &condition, false, otherwise).0,
            None => {
                yes.if_true.extend(implied(&condition));
                Kind::Unset.into()
            }
        };
        Type::union([yes, no])
    }

    fn binary(&mut self, frame: &mut Frame, it: &BinOp) -> Type {
        use BinOpKind::*;
        match it.op {
            ScAnd => self.and(frame, it),
            ScOr => self.or(frame, it),
            Eq | Ne | Lt | Lte | Gt | Gte | In => self.comparison(frame, it),
            Concat => joined(&self.operand(frame, &it.left), &self.operand(frame, &it.right)),
            Add | Sub | Mul | Div | FloorDiv | Rem | Pow => self.arithmetic(frame, it),
        }
    }

    fn and(&mut self, frame: &mut Frame, it: &BinOp) -> Type {
        let left = self.expression(frame, &it.left);
        let (mut right, _) = self.given(frame, &left, true, &it.right);
        right.id = id((left.id, right.id));
        right.if_false = common(&left.if_false, &right.if_false);
        right.if_true.extend(implied(&left));
        match left.truth() {
            Some(true) => right,
            Some(false) if right.kinds.iter().all(|kind| matches!(kind, Kind::Bool(_))) => left,
            // The result is the left side only when that is false or empty, so `false` can stand
            // for it.
            _ => Type::union([right.clone(), Type { id: right.id, ..Kind::Bool(Some(false)).into() }]),
        }
    }

    fn or(&mut self, frame: &mut Frame, it: &BinOp) -> Type {
        let left = self.expression(frame, &it.left);
        let (right, ends_run) = self.given(frame, &left, false, &it.right);
        // After `x or fail(…)`, `x` is true.
        if ends_run && left.truth().is_none() {
            frame.state.assume(&left, true);
        }
        let if_true = common(&implied(&left), &implied(&right));
        let if_false = [&left.if_false[..], &right.if_false].concat();
        Type { if_true, if_false, ..Type::union([left.set(), right]) }
    }

    fn comparison(&mut self, frame: &mut Frame, it: &BinOp) -> Type {
        let left = self.expression(frame, &it.left);
        let right = self.expression(frame, &it.right);
        let set = [&left.needs[..], &right.needs].concat();
        let is_equal = left.constant().zip(right.constant()).map(|(left, right)| left == right);
        if matches!(it.op, BinOpKind::Eq | BinOpKind::Ne) {
            self.use_whole(&left);
            self.use_whole(&right);
        }
        match it.op {
            BinOpKind::Eq => boolean(is_equal, set, Vec::new()),
            BinOpKind::Ne => boolean(is_equal.map(|is_equal| !is_equal), Vec::new(), set),
            _ => boolean(None, set, Vec::new()),
        }
    }

    fn arithmetic(&mut self, frame: &mut Frame, it: &BinOp) -> Type {
        let sides = [self.operand(frame, &it.left), self.operand(frame, &it.right)];
        let count = |shapes: &[Shape]| {
            let fits =
                |side: &&Type| !side.kinds.is_empty() && side.kinds.iter().all(|kind| shapes.contains(&kind.shape()));
            sides.iter().filter(fits).count()
        };
        let texts = count(&[Shape::String]);
        let numbers = count(&[Shape::Integer, Shape::Number]);
        let lists = count(&[Shape::Array]);
        match it.op {
            BinOpKind::Add if texts > 0 => {
                let error = Diagnostic::error("`+` cannot join a string and a number").hint("write `~`");
                self.judge(self.at(frame, &it.right), "+", (numbers > 0).then_some(error));
                joined(&sides[0], &sides[1])
            }
            BinOpKind::Add if lists > 0 => Type::list(Type::union(sides.map(|side| self.item(&side, None)))),
            // These two also work on strings and lists.
            BinOpKind::Add | BinOpKind::Mul if numbers < 2 => {
                self.use_whole(&sides[0]);
                self.use_whole(&sides[1]);
                Type::any()
            }
            _ => Kind::Number.into(),
        }
    }

    fn test(&mut self, frame: &mut Frame, test: &Test) -> Type {
        let value = self.expression(frame, &test.expr);
        for argument in &test.args {
            self.expression(frame, walk::argument(argument));
        }
        if matches!(test.name, "defined" | "undefined") {
            self.check_list_use(&value, ListUse::AsksIfSet, self.at(frame, &test.expr));
        }
        let is_unset = matches!(value.kinds[..], [Kind::Unset]);
        let set = implied(&value);
        match test.name {
            "undefined" => boolean(is_unset.then_some(true), Vec::new(), set),
            "none" | "ne" => boolean(None, Vec::new(), set),
            _ => boolean(is_unset.then_some(false), set, Vec::new()),
        }
    }
}

/// A chain of fields, as it is written.
fn spelling(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Var(variable) => Some(variable.id.to_owned()),
        Expr::GetAttr(it) => Some(format!("{}.{}", spelling(&it.expr)?, it.name)),
        Expr::GetItem(it) if let Expr::Const(key) = &it.subscript_expr => {
            Some(format!("{}[{}]", spelling(&it.expr)?, value::to_node(&key.value, Origin::NONE).ok()?.json_text()))
        }
        _ => None,
    }
}
