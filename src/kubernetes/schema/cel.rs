//! A schema's CEL rules (`x-kubernetes-validations`), run by kube-cel.
//!
//! kube-cel bounds neither its parser's stack nor a rule's work, so a rule is measured before it is parsed, and priced on
//! each object before it is run.

mod cost;

use std::sync::LazyLock;

use kube_cel::{CompiledSchema, ErrorKind};
use regex::Regex;
use serde_json::{Map, Value as Json, json};

use super::compile::local_target;
use crate::data::diagnostic::{Report, quote};
use crate::data::limits;
use crate::data::node::{FieldPath, Node};

/// The compiled rules, or the limit that they are past.
pub struct Rules(Result<CompiledSchema, String>);

impl Rules {
    /// The rules of `schema`, if it has any.
    pub fn compile(schema: &Node, document: &Node) -> Option<Rules> {
        let mut inliner = Inliner { document, budget: limits::SCHEMA_NODES, bytes: 0, secrets: 0, refusal: None };
        let json = inliner.inline(schema, 0);
        (inliner.bytes > 0).then(|| Rules(inliner.refusal.map_or_else(|| Ok(kube_cel::compile_schema(&json)), Err)))
    }

    /// `object` is the root of `report`, and has the types that the schema states.
    pub fn check(&self, object: &Node, old: Option<&Node>, report: &mut Report) {
        let compiled = match &self.0 {
            Ok(compiled) => compiled,
            Err(why) => {
                report.error(object, format!("cannot be checked: {why}"));
                return;
            }
        };
        if let Some((node, rule)) = cost::first_over_budget(compiled, object, &mut { limits::CEL_COST }) {
            let why = format!("the rule {} may take more than {} steps on it", shown(rule), limits::CEL_COST);
            report.error(node, format!("cannot be checked: {why}")).hint("shorten its lists, or simplify the rule");
            return;
        }
        let before = old.map(Node::to_json);
        let Err(errors) = kube_cel::validate_compiled(compiled, &object.to_json(), before.as_ref()) else { return };
        // They come in the order of a hash map, and the report keeps only the first few.
        let mut errors: Vec<_> =
            errors.into_iter().filter(|error| old.is_none() || error.rule.contains("oldSelf")).collect();
        errors.sort_by(|a, b| a.field_path.cmp(&b.field_path));
        for error in errors {
            let trail = FieldPath::parse(&error.field_path).unwrap_or_default().trail(object);
            let node = trail.last().copied().unwrap_or(object);
            // kube-cel cannot run every rule that an API server can, and that is no fault of the object.
            if error.kind == ErrorKind::ValidationFailure {
                report.error(node, format!("breaks a rule of its schema: {}", error.message));
            } else {
                let rule = shown(&error.rule);
                report.warning(node, format!("was not checked against the rule {rule}, which opless cannot run"));
            }
        }
    }
}

fn shown(rule: &str) -> String {
    quote(&rule.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Whether parsing `expression` stays well within the stack.
fn is_modest(expression: &str) -> bool {
    static TEXT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let strings =
            ["'''", "\"\"\"", "'", "\""].map(|mark| format!(r"[rR][bB]?{mark}.*?{mark}|{mark}(\\.|[^\\])*?{mark}"));
        Regex::new(&format!(r"(?s)//[^\n]*|{}", strings.join("|"))).ok()
    });
    // What stands in strings and comments does not count, but few rules are long enough for that to matter.
    fits(expression) || TEXT.as_ref().is_some_and(|text| fits(&text.replace_all(expression, "")))
}

fn fits(code: &str) -> bool {
    // The chain so far and the longest one, here and outside each open bracket.
    let (mut chain, mut longest, mut outside) = (0, 0, Vec::new());
    let conditions = code.matches('?').count();
    code.chars().all(|c| {
        match c {
            '(' | '[' | '{' => outside.push((std::mem::take(&mut chain), std::mem::take(&mut longest))),
            ')' | ']' | '}' => {
                let (before, other) = outside.pop().unwrap_or_default();
                (chain, longest) = (before.max(longest) + 1, other);
            }
            '&' | '|' | ',' => chain = 0,
            _ => chain += usize::from("+-*/%<>=!?.".contains(c)),
        }
        longest = longest.max(chain);
        chain <= limits::CEL_OPERATORS && outside.len() + conditions <= limits::CEL_NESTING
    })
}

/// Writes a schema as kube-cel takes it: with no `$ref`, and with only the keywords that it reads.
struct Inliner<'a> {
    document: &'a Node,
    budget: usize,
    /// Of the rules so far.
    bytes: usize,
    /// Fields so far whose values must not appear in a message.
    secrets: usize,
    refusal: Option<String>,
}

impl Inliner<'_> {
    fn inline(&mut self, schema: &Node, depth: usize) -> Json {
        self.budget = self.budget.saturating_sub(1);
        let is_partial = schema["x-opless-overlay"].as_bool() == Some(true);
        if self.budget == 0 || depth > limits::NESTING / 2 || is_partial || self.refusal.is_some() {
            return json!({});
        }
        let secrets_before = self.secrets;
        self.secrets += usize::from(matches!(schema["format"].text(), "byte" | "password"));
        let reference = schema.get("$ref").or_else(|| schema["allOf"].items().first()?.get("$ref"));
        let target = reference
            .filter(|name| !name.text().contains("io.k8s."))
            .and_then(|name| local_target(self.document, name.text()));
        let mut out = match target.map(|target| self.inline(target, depth + 1)) {
            Some(Json::Object(map)) => map,
            _ => Map::new(),
        };
        for entry in schema.entries() {
            let value = match entry.key.as_str() {
                "properties" => entry
                    .node
                    .entries()
                    .iter()
                    .map(|field| (field.key.to_string(), self.inline(&field.node, depth + 1)))
                    .collect(),
                "items" | "additionalProperties" if entry.node.is_map() => self.inline(&entry.node, depth + 1),
                "x-kubernetes-validations" => {
                    let mut rules =
                        out.remove(entry.key.as_str()).and_then(|rules| rules.as_array().cloned()).unwrap_or_default();
                    // Keys are sorted, so all that the rules can read has been met by now.
                    let reads_secret = self.secrets > secrets_before;
                    rules.extend(entry.node.items().iter().map(|rule| self.rule(rule, reads_secret)));
                    Json::Array(rules)
                }
                "type"
                | "format"
                | "x-kubernetes-int-or-string"
                | "x-kubernetes-preserve-unknown-fields"
                | "x-kubernetes-embedded-resource" => entry.node.to_json(),
                _ => continue,
            };
            out.insert(entry.key.to_string(), value);
        }
        Json::Object(out)
    }

    fn rule(&mut self, rule: &Node, reads_secret: bool) -> Json {
        let mut rule = rule.clone();
        if reads_secret {
            rule.remove("messageExpression");
        }
        for expression in [rule["rule"].text(), rule["messageExpression"].text()] {
            self.bytes += expression.len() + 1;
            if !is_modest(expression) {
                let (operators, nesting) = (limits::CEL_OPERATORS, limits::CEL_NESTING);
                let limit = format!("a chain of more than {operators} operators, or more than {nesting} levels");
                self.refusal = Some(format!("its schema's rule {} has {limit}", shown(expression)));
            } else if self.bytes > limits::CEL_BYTES && self.refusal.is_none() {
                self.refusal = Some(format!("its schema has more than {} KiB of rules", limits::CEL_BYTES >> 10));
            }
        }
        rule.to_json()
    }
}
