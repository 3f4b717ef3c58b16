//! Works out the type of a filter's result, from what the table of filters says that it returns.

use minijinja::machinery::ast::{Expr, Filter};
use opless_data::source::Origin;
use opless_kubernetes::schema::Shape;
use smol_str::SmolStr;

use super::arguments::{Arguments, MayBeUnset};
use super::expressions::match_id;
use super::lists::ListUse;
use super::statements::Visit;
use super::types::{Record, TypeKind, ValueType, id};
use super::{Checker, MISSPELT};
use crate::template::filters::{self, Returns, TEXT, Takes};
use crate::template::syntax;

/// `flatten` is followed through this many levels of lists.
const FLATTENED_LEVELS: usize = 4;

/// Whether an expression ends in `optional`, on some branch.
pub fn is_optional(expression: &Expr) -> bool {
    match expression {
        Expr::Filter(filter) => filter.name == "optional",
        Expr::IfExpr(it) => {
            is_optional(&it.true_expr) || it.false_expr.as_ref().is_some_and(is_optional)
        }
        Expr::BinOp(it) => is_optional(&it.right),
        _ => false,
    }
}

fn returns(name: &str) -> Returns {
    if name == MISSPELT {
        return Returns::Input;
    }
    filters::find(name).map_or(Returns::Unknown, |filter| filter.returns)
}

/// A map that a filter gives at `origin`.
fn fixed_map(origin: Origin, fields: &[(&str, TypeKind)]) -> ValueType {
    let fields =
        fields.iter().map(|(name, kind)| ((*name).into(), Origin::NONE, kind.clone().into()));
    ValueType::record(Record { origin, fields: fields.collect(), ..Record::default() })
}

/// A list that is made from the items of `input`, and so is empty if that is.
fn list_from(input: &ValueType, item: ValueType) -> ValueType {
    let if_true = input.if_true.iter().copied().chain(input.truth_id()).collect();
    ValueType { if_true, ..ValueType::list(item) }
}

/// The result of `default`.
fn or_fallback(input: ValueType, arguments: &Arguments) -> ValueType {
    let fallback = arguments.at(0).map_or_else(ValueType::any, |(fallback, _)| fallback.clone());
    // The fields of `x | default({})` are those of `x`, so a guard on one counts for the other.
    let id = if fallback.is_empty_literal() { input.id } else { id((input.id, fallback.id)) };
    ValueType { id, ..ValueType::union([input.set(), fallback]) }
}

fn constant_keys(arguments: &Arguments) -> Option<Vec<SmolStr>> {
    arguments.all().map(|key| key.constant().cloned()).collect()
}

impl Checker<'_> {
    pub(super) fn filter(
        &mut self,
        visit: &mut Visit,
        filter: &Filter,
        expression: &Expr,
    ) -> ValueType {
        let Some(input) = &filter.expr else { return ValueType::any() };
        let name = filter.name;
        let known = filters::find(name);
        let takes = known.map_or(Takes::Any, |known| known.takes);
        let returns = returns(name);
        let at = self.at(visit, expression);

        let takes_unset = name == MISSPELT || (takes == Takes::MaybeUnset && name != TEXT);
        let input =
            if takes_unset { self.expression(visit, input) } else { self.operand(visit, input) };
        let skips_unset = takes == Takes::UnsetArguments || returns == Returns::Fallback;
        let may_be_unset = if skips_unset { MayBeUnset::All } else { MayBeUnset::None };
        let arguments = self.arguments(visit, &filter.args, may_be_unset);
        if let Some(known) = known.filter(|known| !known.keywords.is_empty()) {
            self.check_keywords(name, &arguments, known.keywords);
        }
        if let Some(list_use) = ListUse::of_filter(name, &arguments) {
            self.check_list_use(&input, list_use, at);
        }
        if matches!(returns, Returns::Keys | Returns::Values | Returns::Pairs) {
            self.check_is_map(name, &input, at);
        }
        if matches!(returns, Returns::Keys | Returns::Items | Returns::Number | Returns::OneItem) {
            self.use_keys(&input);
        }
        if returns == Returns::SetInput {
            visit.state.set.extend(&input.needs);
        }

        let own_id = id((name, input.id, arguments.ids()));
        let is_filtered = match returns {
            Returns::Selected | Returns::Rejected => true,
            Returns::SelectedByField | Returns::RejectedByField => true,
            Returns::Items | Returns::Mapped => input.is_filtered,
            _ => false,
        };
        let mut result = self.result_of(returns, input, &arguments, at);
        result.is_filtered |= is_filtered;
        if result.id == 0 {
            result.id = own_id;
        }
        result
    }

    fn result_of(
        &mut self,
        returns: Returns,
        input: ValueType,
        arguments: &Arguments,
        at: Origin,
    ) -> ValueType {
        match returns {
            Returns::Texts => {
                self.use_all(&input, arguments);
                ValueType::list(ValueType::text())
            }
            // A length that is tested says that the list has items.
            Returns::Number => {
                ValueType { if_true: Vec::from_iter(input.truth_id()), ..TypeKind::Number.into() }
            }
            Returns::Match => {
                let has_pattern =
                    |kind: &TypeKind| matches!(kind, TypeKind::Input(input) if input.has_pattern());
                let may_miss = !input.kinds.iter().any(has_pattern);
                ValueType {
                    needs: Vec::from_iter(may_miss.then(|| match_id(&input))),
                    ..ValueType::text()
                }
            }
            Returns::Bool => TypeKind::Bool(None).into(),
            Returns::Version => fixed_map(
                at,
                &[
                    ("major", TypeKind::Number),
                    ("minor", TypeKind::Number),
                    ("patch", TypeKind::Number),
                ],
            ),
            Returns::HostPort => {
                fixed_map(at, &[("port", TypeKind::Number), ("host", TypeKind::Text(None))])
            }
            Returns::Flag => {
                fixed_map(at, &[("name", TypeKind::Text(None)), ("value", TypeKind::Text(None))])
            }
            Returns::Input => input,
            Returns::SetInput => input.set(),
            Returns::Fallback => or_fallback(input, arguments),
            Returns::Reversed => self.sequence(&input),
            Returns::OneItem => {
                let mut item = self.item(&input, None);
                item.if_true.extend(&input.if_true);
                item.needs.extend(input.truth_id().filter(|_| input.is_filtered));
                item
            }
            Returns::Text => {
                self.use_all(&input, arguments);
                ValueType::text()
            }
            _ => {
                let list = self
                    .result_item(returns, &input, arguments, at)
                    .map(|item| list_from(&input, item));
                let result = list.or_else(|| self.result_map(returns, &input, arguments, at));
                result.unwrap_or_else(|| {
                    self.use_all(&input, arguments);
                    ValueType::any()
                })
            }
        }
    }

    /// For a filter whose result is not followed: any part of what it is given may end up in a
    /// manifest.
    fn use_all(&mut self, input: &ValueType, arguments: &Arguments) {
        self.use_whole(input);
        for argument in arguments.all() {
            self.use_whole(argument);
        }
    }

    /// An item of the result, if that is a list whose items are known.
    fn result_item(
        &mut self,
        returns: Returns,
        input: &ValueType,
        arguments: &Arguments,
        at: Origin,
    ) -> Option<ValueType> {
        let item = self.item(input, None);
        Some(match returns {
            Returns::Items => {
                // `sort(attribute="a,b")` names several fields, which are not checked.
                let names_one =
                    |path: &ValueType| path.constant().is_none_or(|path| !path.contains(','));
                match arguments.keyword("attribute") {
                    Some(path) if names_one(path.0) => _ = self.attribute(&item, Some(path)),
                    Some(_) => self.use_whole(&item),
                    None => {}
                }
                item
            }
            Returns::Selected | Returns::Rejected => {
                self.check_test_name(arguments.at(0));
                if returns == Returns::Selected { item.set() } else { item }
            }
            Returns::SelectedByField | Returns::RejectedByField => {
                self.chosen_by_field(returns, item, arguments)
            }
            Returns::Mapped => self.mapped(item, arguments, at),
            Returns::Flattened => self.flattened(item),
            Returns::Chained | Returns::Zipped => {
                if arguments.is_open || input.kinds.iter().any(|kind| kind.shape() != Shape::Array)
                {
                    return None;
                }
                let mut items = vec![item];
                items.extend(arguments.all().map(|list| self.item(list, None)));
                if returns == Returns::Zipped {
                    TypeKind::Tuple(items.into()).into()
                } else {
                    ValueType::union(items)
                }
            }
            Returns::Keys => item,
            Returns::Values => self.values(input),
            Returns::Pairs => TypeKind::Tuple([item, self.values(input)].into()).into(),
            _ => return None,
        })
    }

    /// The result, if it is a map whose keys are known.
    fn result_map(
        &mut self,
        returns: Returns,
        input: &ValueType,
        arguments: &Arguments,
        at: Origin,
    ) -> Option<ValueType> {
        let mut record = Record { origin: at, ..Record::default() };
        match returns {
            Returns::Merged if !arguments.is_open => {
                record.merge(input);
                for map in arguments.all() {
                    record.merge(map);
                }
            }
            Returns::Omitted => {
                let keys = constant_keys(arguments)?;
                record.merge(input);
                record.fields.retain(|(key, ..)| !keys.contains(key));
            }
            Returns::Picked => {
                for (key, (_, at)) in constant_keys(arguments)?.iter().zip(&arguments.positional) {
                    record.add(key, *at, self.field(input, key, Some(*at)));
                }
            }
            _ => return None,
        }
        Some(ValueType::record(record))
    }

    fn chosen_by_field(
        &mut self,
        returns: Returns,
        mut item: ValueType,
        arguments: &Arguments,
    ) -> ValueType {
        self.check_test_name(arguments.at(1));
        let field = self.attribute(&item, arguments.at(0));
        if let Some((test, argument)) = arguments.at(1).zip(arguments.at(2)) {
            self.check_test(&field, test.0.constant().map_or("", |name| name), argument);
        }
        item.selected.extend(field.needs);
        // With no test, `selectattr` keeps only the items that have the field.
        if returns == Returns::SelectedByField
            && let [(path, _)] = &arguments.positional[..]
            && let Some(key) = path.constant().and_then(|path| path.split('.').next())
        {
            item.kinds
                .retain(|kind| !matches!(kind, TypeKind::Record(record) if record.lacks(key)));
        }
        item
    }

    /// What `map` makes of one item.
    fn mapped(&mut self, item: ValueType, arguments: &Arguments, at: Origin) -> ValueType {
        let Some((name, name_at)) = arguments.at(0) else {
            let field = self.attribute(&item, arguments.keyword("attribute")).set();
            let default = arguments.keyword("default").map(|(default, _)| default.clone());
            return ValueType::union([field].into_iter().chain(default));
        };
        let mut item_returns = Returns::Unknown;
        if let Some(name) = name.constant() {
            let is_unknown = filters::names().all(|known| known != name);
            self.judge(
                name_at,
                name,
                is_unknown.then(|| syntax::unknown("filter", name, filters::names())),
            );
            item_returns = returns(name);
        }
        let rest =
            Arguments { positional: arguments.positional[1..].to_vec(), ..Arguments::default() };
        self.result_of(item_returns, item.set(), &rest, at)
    }

    fn flattened(&mut self, mut item: ValueType) -> ValueType {
        let is_list = |kind: &TypeKind| kind.shape() == Shape::Array;
        for _ in 0..FLATTENED_LEVELS {
            let (lists, others): (Vec<_>, Vec<_>) = item.kinds.iter().cloned().partition(is_list);
            if lists.is_empty() {
                break;
            }
            let inner = self.item(&ValueType { kinds: lists, ..item.clone() }, None);
            item = ValueType::union([inner, ValueType { kinds: others, ..item }]);
        }
        if item.kinds.iter().any(is_list) {
            item.kinds.push(TypeKind::Any);
        }
        item
    }

    /// Checks an argument that names a test.
    fn check_test_name(&mut self, argument: Option<(&ValueType, Origin)>) {
        let Some((name, at)) = argument else { return };
        let Some(name) = name.constant() else { return };
        let is_unknown = !minijinja::tests::is_test(&self.engine.env.empty_state(), name);
        self.judge(at, name, is_unknown.then(|| syntax::unknown("test", name, [])));
    }

    /// The field of `item` that an argument names.
    fn attribute(&mut self, item: &ValueType, argument: Option<(&ValueType, Origin)>) -> ValueType {
        let Some((paths, at)) = argument.and_then(|(path, at)| Some((path.texts()?, at))) else {
            self.use_whole(item);
            return ValueType::any();
        };
        ValueType::union(paths.iter().map(|path| self.path(item, path, at)))
    }
}
