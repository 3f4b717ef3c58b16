//! The type that each filter gives, and the names among its arguments.

use minijinja::machinery::ast::{CallArg, Expr, Filter};

use super::Checker;
use super::lists::ListUse;
use super::statements::Frame;
use super::types::{Kind, Record, Type, id};
use crate::data::diagnostic::{Diagnostic, quote, suggest};
use crate::data::source::Origin;
use crate::engine::template::filters::{NAMES, TEXT};
use crate::engine::template::syntax::{self, walk};
use crate::kubernetes::schema::Shape;

/// The arguments of a call or a filter, each with its place.
#[derive(Default)]
pub struct Arguments<'s> {
    pub positional: Vec<(Type, Origin)>,
    pub keywords: Vec<(&'s str, Type, Origin)>,
    /// Whether there are more, by `*` or `**`.
    pub is_open: bool,
}

impl Arguments<'_> {
    pub fn keyword(&self, name: &str) -> Option<(&Type, Origin)> {
        self.keywords.iter().find(|(known, ..)| *known == name).map(|(_, ty, at)| (ty, *at))
    }

    pub fn all(&self) -> impl Iterator<Item = &Type> {
        self.positional.iter().map(|(ty, _)| ty).chain(self.keywords.iter().map(|(_, ty, _)| ty))
    }
}

/// Whether an expression ends in `optional`, on some branch.
pub fn is_optional(expression: &Expr) -> bool {
    match expression {
        Expr::Filter(filter) => filter.name == "optional",
        Expr::IfExpr(it) => is_optional(&it.true_expr) || it.false_expr.as_ref().is_some_and(is_optional),
        Expr::BinOp(it) => is_optional(&it.right),
        _ => false,
    }
}

fn keywords(filter: &str) -> Option<&'static [&'static str]> {
    Some(match filter {
        "default" => &["boolean"],
        "map" => &["attribute", "default"],
        "sort" => &["attribute", "reverse", "case_sensitive"],
        "unique" => &["attribute", "case_sensitive"],
        "dictsort" => &["by", "reverse", "case_sensitive"],
        "groupby" => &["attribute", "default", "case_sensitive"],
        "json_patch" => &["add_missing"],
        "indent" => &["width", "first"],
        _ => return None,
    })
}

fn numbers(fields: &[&str]) -> Record {
    Record {
        fields: fields.iter().map(|it| ((*it).into(), Origin::NONE, Kind::Number.into())).collect(),
        ..Record::default()
    }
}

impl Checker<'_> {
    /// `may_be_unset` says which ones may, by keyword.
    pub(super) fn arguments<'s>(
        &mut self,
        frame: &mut Frame,
        written: &[CallArg<'s>],
        may_be_unset: impl Fn(Option<&str>) -> bool,
    ) -> Arguments<'s> {
        let mut arguments = Arguments::default();
        for argument in written {
            let (key, expression) =
                (if let CallArg::Kwarg(key, _) = argument { Some(*key) } else { None }, walk::argument(argument));
            let value =
                if may_be_unset(key) { self.expression(frame, expression) } else { self.operand(frame, expression) };
            let (value, at) = (frame.state.known(value), self.at(frame, expression));
            match argument {
                CallArg::Pos(_) => arguments.positional.push((value, at)),
                CallArg::Kwarg(key, _) => arguments.keywords.push((key, value, at)),
                CallArg::PosSplat(_) | CallArg::KwargSplat(_) => {
                    self.use_whole(&value);
                    arguments.is_open = true;
                }
            }
        }
        arguments
    }

    pub(super) fn check_keywords(&mut self, function: &str, arguments: &Arguments, known: &[&str]) {
        for (key, _, at) in arguments.keywords.iter().filter(|(key, ..)| !known.contains(key)) {
            let error = Diagnostic::error(format!("`{function}` has no argument {}", quote(key)));
            self.judge(*at, key, Some(error.maybe_hint(suggest(key, known.iter().copied()))));
        }
    }

    pub(super) fn filter(&mut self, frame: &mut Frame, filter: &Filter, expression: &Expr) -> Type {
        let (name, Some(input)) = (filter.name, &filter.expr) else { return Type::any() };
        let takes_unset = matches!(name, "default" | "optional" | "or_wait" | super::MISSPELT);
        let input = if takes_unset { self.expression(frame, input) } else { self.operand(frame, input) };
        let skips_unset = matches!(name, "default" | "merge" | "overlay" | "json_patch");
        let arguments = self.arguments(frame, &filter.args, |_| skips_unset);
        if let Some(known) = keywords(name) {
            self.check_keywords(name, &arguments, known);
        }
        if let Some(list_use) = ListUse::of_filter(name, &arguments) {
            self.check_list_use(&input, list_use, self.at(frame, expression));
        }
        if name == "or_wait" {
            frame.state.set.extend(&input.needs);
        }
        let of = id((name, input.id, arguments.all().map(|it| it.id).collect::<Vec<_>>()));
        let result = self.filtered(name, input, &arguments, self.at(frame, expression));
        Type { id: if result.id == 0 { of } else { result.id }, ..result }
    }

    /// Checks a string that names a filter or a test.
    fn check_name(&mut self, what: &str, name: Option<&(Type, Origin)>) {
        let Some((name, at)) = name.and_then(|(name, at)| Some((name.constant()?, *at))) else { return };
        let (is_known, known) = match what {
            "filter" => (NAMES.contains(&name.as_str()), NAMES),
            _ => (minijinja::tests::is_test(&self.engine.env.empty_state(), name), &[][..]),
        };
        self.judge(at, name, (!is_known).then(|| syntax::unknown(what, name, known.iter().copied())));
    }

    /// The field of `item` that an argument names.
    fn attribute(&mut self, item: &Type, path: Option<(&Type, Origin)>) -> Type {
        match path.and_then(|(path, at)| Some((path.texts()?, at))) {
            Some((paths, at)) => {
                Type::union(paths.iter().map(|path| self.path(item, path, at, false)).collect::<Vec<_>>())
            }
            None => {
                self.use_whole(item);
                Type::any()
            }
        }
    }

    fn filtered(&mut self, name: &str, input: Type, arguments: &Arguments, at: Origin) -> Type {
        let (first, item) = (arguments.positional.first(), self.item(&input, None));
        let first_path = first.map(|(path, at)| (path, *at));
        let list = |item| Type { if_true: input.if_true.clone(), ..Type::list(item) };
        match name {
            TEXT | "or_wait" => input.set(),
            "optional" | super::MISSPELT => input,
            "default" => {
                let fallback = first.map_or_else(Type::any, |(fallback, _)| fallback.clone());
                // Its fields are those of the input, so a guard on one counts for the other.
                let id = if fallback.is_empty_literal() { input.id } else { id((input.id, fallback.id)) };
                Type { id, ..Type::union([input.set(), fallback]) }
            }
            "list" | "select" | "reject" | "sort" | "unique" => {
                if matches!(name, "select" | "reject") {
                    self.check_name("test", first);
                } else if let Some(path) =
                    arguments.keyword("attribute").filter(|(it, _)| it.constant().is_none_or(|it| !it.contains(',')))
                {
                    self.attribute(&item, Some(path));
                }
                list(if name == "select" { item.set() } else { item })
            }
            "reverse" => self.sequence(&input),
            "selectattr" | "rejectattr" => {
                self.check_name("test", arguments.positional.get(1));
                let (field, mut item) = (self.attribute(&item, first_path), item);
                item.selected.extend(field.needs);
                if let ("selectattr", [(key, _)]) = (name, &arguments.positional[..])
                    && let Some(key) = key.constant().and_then(|path| path.split('.').next())
                {
                    item.kinds.retain(|kind| !matches!(kind, Kind::Record(record) if record.lacks(key)));
                }
                list(item)
            }
            "map" if first.is_none() => {
                let field = self.attribute(&item, arguments.keyword("attribute")).set();
                list(Type::union([field].into_iter().chain(arguments.keyword("default").map(|(it, _)| it.clone()))))
            }
            "map" => {
                self.check_name("filter", first);
                let rest = Arguments { positional: arguments.positional[1..].to_vec(), ..Arguments::default() };
                let name = first.and_then(|(name, _)| name.constant()).map_or("", |name| name.as_str());
                list(self.filtered(name, item.set(), &rest, at))
            }
            "first" | "last" | "min" | "max" => Type { if_true: [&item.if_true[..], &input.if_true].concat(), ..item },
            "flatten" => {
                let mut flat = item;
                for _ in 0..4 {
                    let (lists, others): (Vec<_>, _) =
                        flat.kinds.iter().cloned().partition(|it| it.shape() == Shape::Array);
                    if !lists.is_empty() {
                        flat = Type::union([
                            self.item(&Type { kinds: lists, ..flat.clone() }, None),
                            Type { kinds: others, ..flat },
                        ]);
                    }
                }
                flat.kinds.extend(flat.kinds.iter().any(|it| it.shape() == Shape::Array).then_some(Kind::Any));
                list(flat)
            }
            "chain" | "zip" if !arguments.is_open && input.kinds.iter().all(|kind| kind.shape() == Shape::Array) => {
                let items: Vec<_> = [item].into_iter().chain(arguments.all().map(|it| self.item(it, None))).collect();
                list(if name == "zip" { Kind::Tuple(items.into()).into() } else { Type::union(items) })
            }
            "keys" => list(item),
            "values" => list(self.values(&input)),
            "items" | "dictsort" => list(Kind::Tuple([item, self.values(&input)].into()).into()),
            "merge" if !arguments.is_open => {
                let mut record = Record { origin: at, ..Record::default() };
                [&input].into_iter().chain(arguments.all()).for_each(|map| record.merge(map));
                Type::record(record)
            }
            "pick" | "omit"
                if let Some(keys) = arguments.all().map(|it| it.constant().cloned()).collect::<Option<Vec<_>>>() =>
            {
                let mut record = Record { origin: at, ..Record::default() };
                if name == "omit" {
                    record.merge(&input);
                    record.fields.retain(|(key, ..)| !keys.contains(key));
                }
                for (key, (_, at)) in keys.iter().zip(&arguments.positional).filter(|_| name == "pick") {
                    record.add(key, *at, self.field(&input, key, Some(*at)));
                }
                Type::record(record)
            }
            "split" | "lines" => Type::list(Type::text()),
            "length" | "int" | "float" | "abs" | "round" | "sum" | "quantity" | "cidr_prefix" => Kind::Number.into(),
            "bool" | "cidr_contains" | "version_at_least" => Kind::Bool(None).into(),
            "version" => Type::record(Record { origin: at, ..numbers(&["major", "minor", "patch"]) }),
            "split_host_port" => {
                let mut record = Record { origin: at, ..numbers(&["port"]) };
                record.add(&"host".into(), Origin::NONE, Type::text());
                Type::record(record)
            }
            _ => {
                [&input].into_iter().chain(arguments.all()).for_each(|value| self.use_whole(value));
                let gives_data = [
                    "",
                    "parse_yaml",
                    "overlay",
                    "json_patch",
                    "groupby",
                    "batch",
                    "slice",
                    "pick",
                    "omit",
                    "merge",
                    "chain",
                    "zip",
                ];
                if gives_data.contains(&name) || !NAMES.contains(&name) { Type::any() } else { Type::text() }
            }
        }
    }
}
