//! Calls: fragments, lookups, and the functions that end a run.

use std::rc::Rc;

use minijinja::machinery::ast::{Call, Expr, Spanned};
use opless_data::diagnostic::{Diagnostic, quote, suggest};
use opless_data::node::{FieldPath, Step};
use opless_data::source::Origin;
use smol_str::SmolStr;

use super::arguments::{Arguments, MayBeUnset};
use super::statements::Visit;
use super::types::{Input, InputSource, TypeKind, ValueType, id};
use super::{Checker, Followed};
use crate::template::syntax::{SITE, walk};
use crate::template::{functions, lookups};

impl Visit {
    /// Takes over from a fragment what it uses with no guard, and what is set once it has run.
    fn inherit(&mut self, fragment: &Followed) {
        if !self.state.is_dead {
            for mut unguarded in fragment.unguarded.iter().cloned() {
                unguarded.needs.retain(|id| !self.state.set.contains(id));
                if !unguarded.needs.is_empty()
                    && self.unguarded.iter().all(|known| known.origin != unguarded.origin)
                {
                    self.unguarded.push(unguarded);
                }
            }
        }
        for id in &fragment.set {
            if !self.state.set.contains(id) {
                self.state.set.push(*id);
            }
        }
    }
}

impl Checker<'_> {
    pub(super) fn call(&mut self, visit: &mut Visit, call: &Spanned<Call>) -> ValueType {
        let is_global = |visit: &Visit, name: &&str| visit.state.variable(name).is_none();
        if let Expr::GetAttr(method) = &call.expr
            && let Expr::Var(owner) = &method.expr
            && matches!(owner.id, "observed" | "declared")
            && is_global(visit, &owner.id)
        {
            let arguments = self.arguments(visit, &call.args, MayBeUnset::Selectors);
            return self.lookup(owner.id, method.name, &arguments, self.at(visit, &call.expr));
        }
        match walk::callee(call).filter(|name| is_global(visit, name)) {
            Some(SITE) => ValueType::default(),
            Some("fragment") => self.fragment(visit, call),
            Some(name @ ("fail" | "warn" | "wait")) => {
                let arguments = self.arguments(visit, &call.args, MayBeUnset::Keywords);
                self.check_keywords(
                    name,
                    &arguments,
                    if name == "wait" { &[] } else { &["at", "field", "hint"] },
                );
                if let Some((path, at)) =
                    arguments.keyword("field").and_then(|(it, at)| Some((it.constant()?, at)))
                {
                    self.field_path(self.resource.clone(), path, at);
                }
                visit.state.is_dead |= name != "warn";
                ValueType::default()
            }
            Some("report") => {
                let arguments = self.arguments(visit, &call.args, MayBeUnset::None);
                self.check_keywords("report", &arguments, &["cluster"]);
                let error = Diagnostic::error("`report` takes an object and a text");
                let is_wrong = arguments.positional.len() != 2 && !arguments.is_open;
                self.judge(self.at(visit, &call.expr), "report", is_wrong.then_some(error));
                ValueType::default()
            }
            Some("range") => {
                self.arguments(visit, &call.args, MayBeUnset::None);
                ValueType::list(TypeKind::Number.into())
            }
            _ => {
                self.expression(
                    visit,
                    if let Expr::GetAttr(method) = &call.expr { &method.expr } else { &call.expr },
                );
                self.arguments(visit, &call.args, MayBeUnset::All)
                    .all()
                    .for_each(|argument| self.use_whole(argument));
                ValueType::any()
            }
        }
    }

    /// The field of `object` at a path as users write it.
    fn field_path(&mut self, object: ValueType, path: &str, at: Origin) -> ValueType {
        let steps = FieldPath::parse(path).unwrap_or_default().0;
        steps.iter().fold(object, |whole, step| match step {
            Step::Key(key) => self.field_through_list(&whole, key, at),
            _ => self.item(&whole, None),
        })
    }

    fn fragment(&mut self, visit: &mut Visit, call: &Spanned<Call>) -> ValueType {
        let file = call
            .args
            .first()
            .and_then(|name| self.engine.number(walk::constant(walk::argument(name))?));
        // A block's arguments are the variables around it, which it is given below.
        let is_block = file.is_some_and(|file| self.engine.files[file].signature.is_block);
        let arguments = self.arguments(
            visit,
            if is_block { &call.args[..1] } else { &call.args },
            MayBeUnset::Keywords,
        );
        let Some((names, at)) = arguments.at(0).and_then(|(name, at)| Some((name.texts()?, at)))
        else {
            for argument in arguments.all() {
                self.use_whole(argument);
            }
            self.calls_any = true;
            return ValueType::any();
        };
        let mut results = Vec::new();
        for name in &names {
            let Some(file) = self.engine.number(name) else {
                self.judge(
                    at,
                    "",
                    (names.len() == 1).then(|| functions::no_template(self.engine, name)),
                );
                results.push(ValueType::any());
                continue;
            };
            let followed = if is_block {
                self.template(file, visit.state.variables.clone(), visit.is_open)
            } else {
                let variables = self.checked_arguments(file, name, &arguments, at);
                self.template(file, variables, arguments.is_open)
            };
            visit.inherit(&followed);
            results.push(followed.result.clone());
        }
        let mut result = ValueType::union(results);
        if result.id == 0 {
            result.id = id((&names, arguments.ids()));
        }
        for file in names.iter().filter_map(|name| self.engine.number(name)) {
            self.note_list(result.id, file);
        }
        result
    }

    /// The variables that a call gives the fragment numbered `file`, which it calls `name`.
    fn checked_arguments(
        &mut self,
        file: usize,
        name: &str,
        arguments: &Arguments,
        at: Origin,
    ) -> Vec<(SmolStr, ValueType)> {
        let mut variables: Vec<_> = arguments
            .keywords
            .iter()
            .map(|(key, value, _)| ((*key).into(), value.clone()))
            .collect();
        if arguments.is_open {
            return variables;
        }
        let signature = &self.engine.files[file].signature;
        let given: Vec<&str> = arguments.keywords.iter().map(|(key, ..)| *key).collect();
        self.judge(at, "()", signature.refuses(name, &given));
        // A missing argument is one error at the call, and not one more at each use of it.
        for parameter in &signature.parameters {
            if parameter.is_required && !given.contains(&parameter.name.as_str()) {
                variables.push((parameter.name.clone(), ValueType::any()));
            }
        }
        variables
    }

    fn lookup(
        &mut self,
        owner: &str,
        method: &str,
        arguments: &Arguments,
        at: Origin,
    ) -> ValueType {
        let methods: &[&str] =
            if owner == "observed" { &["get", "list", "covers"] } else { &["get", "list"] };
        if !methods.contains(&method) {
            let error = Diagnostic::error(format!("`{owner}` has no function {}", quote(method)));
            self.judge(
                at,
                method,
                Some(error.maybe_hint(suggest(method, methods.iter().copied()))),
            );
            return ValueType::any();
        }
        self.check_keywords(
            method,
            arguments,
            &["name", "namespace", "cluster", "labels", "fields", "selector", "namespaceSelector"],
        );
        arguments.all().for_each(|argument| self.use_whole(argument));
        let text = |index: usize| arguments.positional.get(index).and_then(|(it, _)| it.texts());
        let mut object = match (text(0), text(1)) {
            (versions, Some(kinds)) if kinds.len() == 1 => {
                self.object(owner, versions, &kinds[0], at)
            }
            (_, kinds) => {
                if owner == "declared" {
                    self.reads.has_any_kind |= kinds.is_none();
                    self.reads.kinds.extend(kinds.iter().flatten().cloned());
                    self.reads.wholes.extend(kinds.into_iter().flatten());
                }
                ValueType::any()
            }
        };
        object.id = id((owner, arguments.ids()));
        for kind in arguments.keyword("fields").iter().flat_map(|(fields, _)| &fields.kinds) {
            let TypeKind::Record(fields) = kind else {
                self.use_whole(&object);
                continue;
            };
            for (path, at, _) in &fields.fields {
                let field = self.field_path(object.clone(), path, *at);
                object.selected.extend(field.needs);
            }
        }
        match method {
            "get" => ValueType { needs: vec![object.id], ..object },
            "list" => ValueType::list(object),
            _ => TypeKind::Bool(None).into(),
        }
    }

    /// An object that is looked up, in one of `versions` or else in any.
    fn object(
        &mut self,
        owner: &str,
        versions: Option<Vec<SmolStr>>,
        kind: &SmolStr,
        at: Origin,
    ) -> ValueType {
        let input = |ty, readable, source, path| {
            ValueType::from(TypeKind::Input(Rc::new(Input { ty, readable, source, path })))
        };
        if owner == "declared" {
            self.reads.kinds.insert(kind.clone());
            self.reads.wholes.extend(versions.is_none().then(|| kind.clone()));
            let slip =
                versions.iter().flatten().find_map(|version| (self.pack.slip)(version, kind));
            self.judge(at, "slip", slip);
            let typed = |version: &SmolStr| {
                input(
                    (self.pack.type_of)(version, kind),
                    None,
                    InputSource::Defaulted,
                    kind.clone(),
                )
            };
            return versions.map_or_else(ValueType::any, |versions| {
                ValueType::union(versions.iter().map(typed))
            });
        }
        let is_asked =
            |version| versions.as_ref().is_none_or(|versions| versions.contains(version));
        let observed =
            self.observes.iter().filter(|(version, known, _)| known == kind && is_asked(version));
        let objects: Vec<ValueType> = observed
            .map(|(version, _, readable)| {
                // A pack's own schema says what users write, and the live object has more.
                let is_own = self.pack.kinds.iter().any(|own| own.kind == *kind);
                let ty = if self.is_thorough && !is_own {
                    (self.pack.type_of)(version, kind)
                } else {
                    None
                };
                input(
                    ty,
                    Some(readable.clone()),
                    InputSource::Observed,
                    format!("{version}/{kind}").replace('.', " ").into(),
                )
            })
            .collect();
        let version = versions.iter().flatten().next().map_or("…", SmolStr::as_str);
        self.judge(
            at,
            "observes",
            objects.is_empty().then(|| lookups::not_observed(version, kind)),
        );
        if objects.is_empty() { ValueType::any() } else { ValueType::union(objects) }
    }
}
