//! What a schema asks of a value beyond its type: enums, bounds, patterns and alternatives.

use std::sync::OnceLock;

use opless_data::diagnostic::{Diagnostic, Report, count, quote, suggest};
use opless_data::limits;
use opless_data::node::{Node, Value};
use opless_data::pattern::Pattern;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::compile::Compiler;
use super::{Dialect, Ty};
use crate::re2;

#[derive(Clone, Debug, Default)]
pub struct Constraints {
    pub choices: Vec<Node>,
    /// Each bound, and whether it is exclusive.
    pub minimum: Option<(f64, bool)>,
    pub maximum: Option<(f64, bool)>,
    pub multiple_of: Option<f64>,
    /// For a whole number, a server drops the fraction of `multipleOf`.
    cuts_step: bool,
    /// Characters of a string, items of a list or keys of a map.
    pub min_size: Option<usize>,
    pub max_size: Option<usize>,
    pub unique: bool,
    pub pattern: Option<SmolStr>,
    /// Compiled on first use, since a CRD can hold hundreds that no resource reaches.
    regex: OnceLock<Option<Pattern>>,
    pub all_of: Vec<Ty>,
    pub any_of: Vec<Ty>,
    pub one_of: Vec<Ty>,
    pub not: Option<Ty>,
    /// Why setting the field has no effect.
    pub ignored: Option<SmolStr>,
    /// Whether no template reads the field, and setting it is harmless. Only `lint` asks.
    pub is_unread: bool,
    /// Why the field must not be set.
    pub unsupported: Option<SmolStr>,
}

const KEYWORDS: [&str; 19] = [
    "enum",
    "minimum",
    "maximum",
    "multipleOf",
    "minLength",
    "minItems",
    "minProperties",
    "maxLength",
    "maxItems",
    "maxProperties",
    "uniqueItems",
    "pattern",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "x-opless-ignored",
    "x-opless-unread",
    "x-opless-unsupported",
];

impl Constraints {
    /// Refuses every value, for the reason `why`.
    pub(super) fn refusing(why: &str) -> Box<Constraints> {
        Box::new(Constraints { unsupported: Some(why.into()), ..Constraints::default() })
    }

    /// `base` with the constraints of `node` laid over it.
    pub(super) fn compile(
        node: &Node,
        base: Option<Box<Constraints>>,
        is_reference: bool,
        compiler: &mut Compiler,
    ) -> Option<Box<Constraints>> {
        if !node.entries().iter().any(|entry| KEYWORDS.contains(&entry.key.as_str())) {
            return base;
        }
        let mut this = base.unwrap_or_default();
        if let Some(choices) =
            compiler.keyword(node, "enum", "a list", |list| list.is_list().then(|| list.items()))
        {
            this.choices = choices.to_vec();
        }
        let mut bound = |keyword: &str, exclusive: &str| match node[exclusive].as_f64() {
            Some(limit) => Some((limit, true)),
            None => compiler
                .keyword(node, keyword, "a number", Node::as_f64)
                .map(|limit| (limit, compiler.flag(node, exclusive))),
        };
        this.minimum = bound("minimum", "exclusiveMinimum").or(this.minimum);
        this.maximum = bound("maximum", "exclusiveMaximum").or(this.maximum);
        this.multiple_of =
            compiler.keyword(node, "multipleOf", "a number", Node::as_f64).or(this.multiple_of);
        this.cuts_step = compiler.dialect == Dialect::Crd;
        let mut size = |keywords: [&str; 3]| {
            keywords.into_iter().find_map(|keyword| {
                compiler
                    .keyword(node, keyword, "a whole number", |size| size.as_i64()?.try_into().ok())
            })
        };
        this.min_size = size(["minLength", "minItems", "minProperties"]).or(this.min_size);
        this.max_size = size(["maxLength", "maxItems", "maxProperties"]).or(this.max_size);
        this.unique |= compiler.flag(node, "uniqueItems");
        if let Some(pattern) = compiler.keyword(node, "pattern", "a string", Node::as_str) {
            if let Err(error) = re2::check(pattern) {
                compiler.refuse(
                    Diagnostic::error(format!("this pattern is not valid: {error}"))
                        .at(node["pattern"].origin),
                );
            }
            this.pattern = Some(pattern.into());
        }
        let mut schemas = |keyword: &str| {
            node[keyword].items().iter().map(|schema| compiler.ty(schema)).collect::<Vec<_>>()
        };
        if !is_reference || node.has("$ref") {
            this.all_of.extend(schemas("allOf"));
        }
        this.any_of.extend(schemas("anyOf"));
        this.one_of.extend(schemas("oneOf"));
        this.not = node.get("not").map(|schema| compiler.ty(schema)).or(this.not);
        let mut reason = |keyword: &str| {
            compiler.keyword(node, keyword, "a sentence that says why", |why| {
                Some(why.as_str()?.trim().into())
            })
        };
        this.ignored = reason("x-opless-ignored").or(this.ignored);
        this.unsupported = reason("x-opless-unsupported").or(this.unsupported);
        this.is_unread |= compiler.flag(node, "x-opless-unread");
        Some(this)
    }

    /// Whether a default or a null inside `node` can change the verdict on it.
    pub(super) fn reads_inside(&self, node: &Node) -> bool {
        let lists = [&self.all_of, &self.any_of, &self.one_of];
        let compares = self.unique
            || !self.choices.is_empty()
            || self.not.is_some()
            || lists.iter().any(|list| !list.is_empty());
        (node.is_list() && compares)
            || (node.is_map() && (compares || self.min_size.or(self.max_size).is_some()))
    }

    /// Checks all but the alternatives. `shown` is the value as a message may show it.
    pub(super) fn check(&self, node: &Node, shown: &dyn Fn() -> String, report: &mut Report) {
        if !self.choices.is_empty() && !self.choices.contains(node) {
            let choices: Vec<SmolStr> = self.choices.iter().filter_map(Node::scalar_text).collect();
            report.error(node, format!("cannot be {}", shown())).hint = suggest(
                node.text(),
                choices.iter().map(SmolStr::as_str).filter(|choice| !choice.is_empty()),
            );
        }
        if let Some(number) = node.as_f64() {
            if let Some((limit, exclusive)) = self
                .minimum
                .filter(|(limit, exclusive)| number < *limit || (*exclusive && number == *limit))
            {
                report.error(
                    node,
                    format!(
                        "must be {} {limit}, not {}",
                        if exclusive { "above" } else { "at least" },
                        shown()
                    ),
                );
            }
            if let Some((limit, exclusive)) = self
                .maximum
                .filter(|(limit, exclusive)| number > *limit || (*exclusive && number == *limit))
            {
                report.error(
                    node,
                    format!(
                        "must be {} {limit}, not {}",
                        if exclusive { "below" } else { "at most" },
                        shown()
                    ),
                );
            }
            let step = self.multiple_of.map(|step| {
                if self.cuts_step && node.as_i64().is_some() { step.trunc() } else { step }
            });
            if step == Some(0.0) {
                report.error(
                    node,
                    "cannot be a whole number, which a server refuses if `multipleOf` is below 1",
                );
            } else if let Some(step) =
                step.filter(|step| (number / step - (number / step).round()).abs() > 1e-9)
            {
                report.error(node, format!("must be a multiple of {step}, not {}", shown()));
            }
        }
        self.check_size(node, report);
        if let (Some(text), Some(pattern)) = (node.as_str(), &self.pattern) {
            match self.regex.get_or_init(|| re2::compile(pattern).ok()) {
                Some(compiled) if compiled.cost(text) > limits::REGEX_COST => {
                    _ = report.error(
                        node,
                        format!("is too long to be matched against {}", quote(pattern)),
                    )
                }
                Some(compiled) if compiled.regex.is_match(text) => {}
                Some(_) => {
                    _ = report.error(
                        node,
                        format!("must match {}, and {} does not", quote(pattern), shown()),
                    )
                }
                None => {
                    _ = report.warning(
                        node,
                        format!(
                            "was not checked, since its pattern {} is too large or not valid",
                            quote(pattern)
                        ),
                    )
                }
            }
        }
        if self.unique {
            let mut seen = FxHashSet::default();
            for item in node.items().iter().filter(|item| !seen.insert(item.json_text())) {
                report.error(item, "repeats an earlier entry");
            }
        }
    }

    fn check_size(&self, node: &Node, report: &mut Report) {
        let (size, unit) = match &node.value {
            Value::String(text) if self.min_size.or(self.max_size).is_some() => {
                (text.chars().count(), "character")
            }
            Value::List(items) => (items.len(), "item"),
            Value::Map(map) => (map.len(), "key"),
            _ => return,
        };
        match (self.min_size, self.max_size) {
            (Some(1), _) if size == 0 => _ = report.error(node, "must not be empty"),
            (Some(least), _) if size < least => {
                _ = report
                    .error(node, format!("must have at least {}, not {size}", count(least, unit)))
            }
            (_, Some(most)) if size > most => {
                _ = report
                    .error(node, format!("must have at most {}, not {size}", count(most, unit)))
            }
            _ => {}
        }
    }
}
