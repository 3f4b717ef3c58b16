//! The type of an expression, and what its being true or false says.

use minijinja::machinery::ast::{BinOp, BinOpKind, Expr, GetItem, IfExpr, Test, UnaryOpKind};
use opless_data::diagnostic::{Diagnostic, quote};
use opless_data::source::Origin;
use opless_kubernetes::schema::Shape;

use super::layout::joined;
use super::lists::ListUse;
use super::statements::Visit;
use super::types::{Id, Record, TypeKind, ValueType, id};
use super::{Checker, Reading};
use crate::template::globals::{self, Meaning};
use crate::template::syntax::{self, walk};
use crate::template::value;

fn boolean(truth: Option<bool>, if_true: Vec<Id>, if_false: Vec<Id>) -> ValueType {
    ValueType { if_true, if_false, ..TypeKind::Bool(truth).into() }
}

/// Stands for `map` having the computed `key`.
fn entry_id(map: &ValueType, key: &ValueType) -> Option<Id> {
    (map.id != 0 && key.id != 0).then(|| id((map.id, "has", key.id)))
}

/// Stands for `text` having passed a test by a pattern.
pub fn match_id(text: &ValueType) -> Id {
    id(("matches", text.id))
}

fn common(a: &[Id], b: &[Id]) -> Vec<Id> {
    a.iter().copied().filter(|id| b.contains(id)).collect()
}

impl Checker<'_> {
    pub(super) fn at(&self, visit: &Visit, expression: &Expr) -> Origin {
        self.engine.files[visit.file].at(walk::start(expression))
    }

    /// An expression whose value must be set.
    pub(super) fn operand(&mut self, visit: &mut Visit, expression: &Expr) -> ValueType {
        let value = self.expression(visit, expression);
        visit.require(&value, self.at(visit, expression), || {
            spelling(expression).map_or("this".into(), |it| quote(&it))
        });
        value.set()
    }

    pub(super) fn expression(&mut self, visit: &mut Visit, expression: &Expr) -> ValueType {
        let value = if self.descend() { self.typed(visit, expression) } else { ValueType::any() };
        self.depth -= 1;
        value
    }

    fn typed(&mut self, visit: &mut Visit, expression: &Expr) -> ValueType {
        match expression {
            Expr::Var(variable) => self.variable(visit, variable.id, self.at(visit, expression)),
            Expr::Const(it) => value::to_node(&it.value, Origin::NONE)
                .map_or(ValueType::any(), |node| ValueType::of(&node)),
            Expr::GetAttr(it) => {
                let whole = self.expression(visit, &it.expr);
                let end = it.span().end_offset as usize;
                self.written_field(visit, &whole, it.name, expression, end - it.name.len()..end)
            }
            Expr::GetItem(it) => self.subscript(visit, it, expression),
            Expr::Slice(it) => {
                for bound in [&it.start, &it.stop, &it.step].into_iter().flatten() {
                    self.expression(visit, bound);
                }
                let whole = self.expression(visit, &it.expr);
                self.sequence(&whole)
            }
            Expr::UnaryOp(it) if matches!(it.op, UnaryOpKind::Not) => {
                let value = self.expression(visit, &it.expr);
                boolean(value.truth().map(|truth| !truth), value.if_false.clone(), value.implied())
            }
            Expr::UnaryOp(it) => {
                ValueType { kinds: vec![TypeKind::Number], ..self.operand(visit, &it.expr) }
            }
            Expr::BinOp(it) => self.binary(visit, it),
            Expr::Compare(it) => {
                let operands = [&it.expr].into_iter().chain(it.ops.iter().map(|next| &next.expr));
                boolean(
                    None,
                    operands.flat_map(|it| self.expression(visit, it).needs).collect(),
                    Vec::new(),
                )
            }
            Expr::IfExpr(it) => self.choice(visit, it),
            Expr::Filter(filter) => self.filter(visit, filter, expression),
            Expr::Test(test) => self.test(visit, test),
            Expr::Call(call) => self.call(visit, call),
            Expr::List(it) => {
                TypeKind::Tuple(it.items.iter().map(|item| self.part(visit, item)).collect()).into()
            }
            Expr::Tuple(it) => {
                TypeKind::Tuple(it.items.iter().map(|item| self.part(visit, item)).collect()).into()
            }
            Expr::Map(it) => {
                let mut record = Record { origin: self.at(visit, expression), ..Record::default() };
                for (key, value) in it.keys.iter().zip(&it.values) {
                    record.add_computed(
                        &self.expression(visit, key),
                        self.at(visit, key),
                        self.part(visit, value),
                    );
                }
                ValueType::record(record)
            }
        }
    }

    fn part(&mut self, visit: &mut Visit, expression: &Expr) -> ValueType {
        let value = self.expression(visit, expression);
        visit.state.known(value)
    }

    fn variable(&mut self, visit: &Visit, name: &str, at: Origin) -> ValueType {
        let value = visit.state.variable(name).cloned().or_else(|| match globals::meaning(name) {
            Some(Meaning::Field) => Some(self.field(&self.resource.clone(), name, None)),
            Some(Meaning::Resource) => Some(self.written.clone()),
            Some(Meaning::Values) => Some(self.values.clone()),
            Some(Meaning::Cluster) => Some(ValueType::text()),
            Some(Meaning::Item) => Some(self.item.clone()),
            Some(Meaning::Function(_) | Meaning::Clusters) => Some(ValueType::any()),
            None => (visit.is_open || globals::is_known(name)).then(ValueType::any),
        });
        if let Some(value) = value {
            self.hit(at, name);
            return value;
        }
        let known = visit.state.variables.iter().map(|(name, _)| name.as_str());
        self.judge(at, name, Some(syntax::unknown("variable", name, known)));
        ValueType::any()
    }

    /// `end` is the range of the last token of `expression`, which reads the field.
    fn written_field(
        &mut self,
        visit: &Visit,
        whole: &ValueType,
        key: &str,
        expression: &Expr,
        end: std::ops::Range<usize>,
    ) -> ValueType {
        let at = self.engine.files[visit.file].at(end.start);
        self.check_list_use(whole, ListUse::Field, at);
        let field = self.field(whole, key, Some(at));
        if self.is_missed(at, key) {
            self.readings.insert(
                at,
                Reading { file: visit.file, start: walk::start(expression), last_token: end },
            );
        }
        field
    }

    fn subscript(&mut self, visit: &mut Visit, it: &GetItem, expression: &Expr) -> ValueType {
        let whole = self.expression(visit, &it.expr);
        let key = self.expression(visit, &it.subscript_expr);
        if let Some(key) = walk::constant(&it.subscript_expr) {
            let end = it.subscript_expr.span().start_offset as usize
                ..expression.span().end_offset as usize;
            return self.written_field(visit, &whole, key, expression, end);
        } else if let Some(keys) = key.texts() {
            let fields: Vec<ValueType> =
                keys.iter().map(|key| self.field(&whole, key, None)).collect();
            return ValueType::union(fields);
        }
        let index =
            if let Expr::Const(index) = &it.subscript_expr { index.value.as_usize() } else { None };
        let (maps, others) =
            whole.kinds.iter().cloned().partition(|kind| kind.shape() == Shape::Object);
        let values = self.values(&ValueType { kinds: maps, ..whole.clone() });
        let item = self.item(&ValueType { kinds: others, ..whole.clone() }, index);
        let mut part =
            if values.kinds.is_empty() { item } else { ValueType::union([values, item]) };
        // The list's length is not known. But with a literal index, the item is unset if the list
        // is.
        if index.is_some() {
            part.needs.extend(&whole.needs);
        }
        let takes_any_key = |kind: &TypeKind| match kind {
            TypeKind::Input(input) => input.ty.as_ref().is_some_and(|ty| ty.additional.is_some()),
            _ => false,
        };
        if whole.kinds.iter().any(takes_any_key) {
            part.needs.extend(entry_id(&whole, &key));
        }
        part.if_true.extend(whole.implied());
        part
    }

    /// Some of the items of a list, or some of a string.
    pub(super) fn sequence(&mut self, whole: &ValueType) -> ValueType {
        if whole
            .kinds
            .iter()
            .all(|kind| kind.shape() == Shape::Array || matches!(kind, TypeKind::Unset))
        {
            return ValueType {
                if_true: whole.implied(),
                ..ValueType::list(self.item(whole, None))
            };
        }
        if whole.kinds.iter().all(|kind| kind.shape() == Shape::String) {
            return ValueType::text();
        }
        self.use_whole(whole);
        ValueType::any()
    }

    /// An expression that is reached only if `condition` is `truth`. Also whether no run gets past
    /// it.
    fn given(
        &mut self,
        visit: &mut Visit,
        condition: &ValueType,
        truth: bool,
        expression: &Expr,
    ) -> (ValueType, bool) {
        let set = visit.state.set.len();
        let was_dead = visit.state.is_dead;
        visit.state.assume(condition, truth);
        let value = self.part(visit, expression);
        visit.state.set.truncate(set);
        (value, std::mem::replace(&mut visit.state.is_dead, was_dead))
    }

    fn choice(&mut self, visit: &mut Visit, it: &IfExpr) -> ValueType {
        let condition = self.expression(visit, &it.test_expr);
        let (mut yes, _) = self.given(visit, &condition, true, &it.true_expr);
        let no = match &it.false_expr {
            Some(otherwise) => self.given(visit, &condition, false, otherwise).0,
            None => {
                yes.if_true.extend(condition.implied());
                yes.needs.extend(condition.truth_id().filter(|_| condition.truth().is_none()));
                TypeKind::Unset.into()
            }
        };
        ValueType::union([yes, no])
    }

    fn binary(&mut self, visit: &mut Visit, it: &BinOp) -> ValueType {
        use BinOpKind::*;
        match it.op {
            ScAnd => self.and(visit, it),
            ScOr => self.or(visit, it),
            Eq | Ne | Lt | Lte | Gt | Gte | In => self.comparison(visit, it),
            Concat => joined(&self.operand(visit, &it.left), &self.operand(visit, &it.right)),
            Add | Sub | Mul | Div | FloorDiv | Rem | Pow => self.arithmetic(visit, it),
        }
    }

    fn and(&mut self, visit: &mut Visit, it: &BinOp) -> ValueType {
        let left = self.expression(visit, &it.left);
        let (mut right, _) = self.given(visit, &left, true, &it.right);
        right.id = id((left.id, right.id));
        right.if_false = common(&left.if_false, &right.if_false);
        right.if_true.extend(left.implied());
        match left.truth() {
            Some(true) => right,
            Some(false) if right.kinds.iter().all(|kind| matches!(kind, TypeKind::Bool(_))) => left,
            // The result is the left side only when that is false or empty, so `false` can stand
            // for it.
            _ => ValueType::union([
                right.clone(),
                ValueType { id: right.id, ..TypeKind::Bool(Some(false)).into() },
            ]),
        }
    }

    fn or(&mut self, visit: &mut Visit, it: &BinOp) -> ValueType {
        let left = self.expression(visit, &it.left);
        let (right, ends_run) = self.given(visit, &left, false, &it.right);
        // After `x or fail(…)`, `x` is true.
        if ends_run && left.truth().is_none() {
            visit.state.assume(&left, true);
        }
        let if_true = common(&left.implied(), &right.implied());
        let if_false = [&left.if_false[..], &right.if_false].concat();
        ValueType { if_true, if_false, ..ValueType::union([left.set(), right]) }
    }

    fn comparison(&mut self, visit: &mut Visit, it: &BinOp) -> ValueType {
        let left = self.expression(visit, &it.left);
        let right = self.expression(visit, &it.right);
        let mut set = [&left.needs[..], &right.needs].concat();
        let is_equal = left.constant().zip(right.constant()).map(|(left, right)| left == right);
        if matches!(it.op, BinOpKind::Eq | BinOpKind::Ne) {
            self.use_whole(&left);
            self.use_whole(&right);
            let written = if left.constant().is_some() { &it.left } else { &it.right };
            self.check_equality(&left, &right, self.at(visit, written));
        } else if matches!(it.op, BinOpKind::In) {
            self.check_membership(&left, &right, self.at(visit, &it.right));
            self.use_whole(&left);
            self.use_keys(&right);
            let item = self.item(&right, None);
            self.use_whole(&item);
        }
        // A value that is compared is as good as tested, as in `list | length > 0`.
        set.extend([&left, &right].into_iter().flat_map(|side| side.if_true.clone()));
        let result = match it.op {
            BinOpKind::Eq => boolean(is_equal, set, Vec::new()),
            BinOpKind::Ne => boolean(is_equal.map(|is_equal| !is_equal), Vec::new(), set),
            BinOpKind::In => {
                set.extend(entry_id(&right, &left));
                boolean(None, set, Vec::new())
            }
            _ => boolean(None, set, Vec::new()),
        };
        ValueType { id: id((std::mem::discriminant(&it.op), left.id, right.id)), ..result }
    }

    fn arithmetic(&mut self, visit: &mut Visit, it: &BinOp) -> ValueType {
        let sides = [self.operand(visit, &it.left), self.operand(visit, &it.right)];
        let count = |shapes: &[Shape]| {
            let fits = |side: &&ValueType| {
                !side.kinds.is_empty()
                    && side.kinds.iter().all(|kind| shapes.contains(&kind.shape()))
            };
            sides.iter().filter(fits).count()
        };
        let texts = count(&[Shape::String]);
        let numbers = count(&[Shape::Integer, Shape::Number]);
        let lists = count(&[Shape::Array]);
        match it.op {
            BinOpKind::Add if texts > 0 => {
                let error =
                    Diagnostic::error("`+` cannot join a string and a number").hint("write `~`");
                self.judge(self.at(visit, &it.right), "+", (numbers > 0).then_some(error));
                joined(&sides[0], &sides[1])
            }
            BinOpKind::Add if lists > 0 => {
                ValueType::list(ValueType::union(sides.map(|side| self.item(&side, None))))
            }
            // These two also work on strings and lists.
            BinOpKind::Add | BinOpKind::Mul if numbers < 2 => {
                self.use_whole(&sides[0]);
                self.use_whole(&sides[1]);
                ValueType::any()
            }
            _ => TypeKind::Number.into(),
        }
    }

    fn test(&mut self, visit: &mut Visit, test: &Test) -> ValueType {
        let value = self.expression(visit, &test.expr);
        for argument in &test.args {
            let argument = walk::argument(argument);
            let other = self.expression(visit, argument);
            self.check_test(&value, test.name, (&other, self.at(visit, argument)));
        }
        if matches!(test.name, "defined" | "undefined") {
            self.check_list_use(&value, ListUse::AsksIfSet, self.at(visit, &test.expr));
        }
        let is_unset = matches!(value.kinds[..], [TypeKind::Unset]);
        let mut set = value.implied();
        set.extend((test.name == "matching").then(|| match_id(&value)));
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
        Expr::GetItem(it) if let Expr::Const(key) = &it.subscript_expr => Some(format!(
            "{}[{}]",
            spelling(&it.expr)?,
            value::to_node(&key.value, Origin::NONE).ok()?.json_text()
        )),
        _ => None,
    }
}
