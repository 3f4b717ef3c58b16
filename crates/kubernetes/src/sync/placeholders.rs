//! `${NAME}` in a manifest, which Flux's `postBuild` replaces after opless has run. It is checked
//! as an example value.
//!
//! Flux writes the object as YAML, replaces the placeholders in that text, and reads it again. Most
//! strings are written without quotes, so `"${PORT}"` comes back as a number.

use opless_data::diagnostic::{Fault, Report};
use opless_data::node::{Entry, Node, Value};
use opless_data::source::Origin;
use opless_data::yaml;

use super::apply;
use super::substitution::{Token, Variable, may_change, tokens};

const HINT: &str = "Flux puts the value in unquoted YAML; to get a string, put quotes inside the \
     value or the default, as in `'\"80\"'` or `${NAME:=\"80\"}`";

/// Text that Flux would change or fail on, and that is not written for it.
enum Unmeant<'a> {
    Unlisted(&'a str),
    Malformed,
    Escape,
}

/// The example values by name, as a map; null if the project has no `placeholders`.
#[derive(Clone, Debug, Default)]
pub struct Placeholders(pub Node);

impl Placeholders {
    /// `manifest` as the cluster will get it, with the same origins. `None` if nothing changes.
    pub fn fill(&self, manifest: &Node) -> Option<Node> {
        self.fill_with(manifest, &|text| {
            self.as_flux_reads(text).unwrap_or_else(|| string(&self.replace(text)))
        })
    }

    /// The same, whether or not anything changes.
    pub fn filled(&self, manifest: &Node) -> Node {
        self.fill(manifest).unwrap_or_else(|| manifest.clone())
    }

    /// The same for a resource that a pack expands. Flux never sees that, and a template may put
    /// the text inside a longer one. So a placeholder that stands alone has the type of its
    /// example.
    pub fn fill_resource(&self, resource: &Node) -> Option<Node> {
        self.fill_with(resource, &|text| match self.as_flux_reads(text) {
            Some(read @ Value::String(_)) => read,
            _ => self.example_alone(text).unwrap_or_else(|| string(&self.replace(text))),
        })
    }

    /// Adds a fault for each string of `manifest` that Flux would spoil. Each of `faults` that is
    /// about a string which Flux turns into something else gets the way to prevent that. No fault
    /// quotes a part of a node that `is_secret`.
    pub fn explain(
        &self,
        manifest: &Node,
        is_secret: &dyn Fn(&Node) -> bool,
        faults: &mut Vec<Fault>,
    ) {
        if !self.applies_to(manifest) {
            return;
        }
        for fault in faults.iter_mut() {
            let text = fault.path.get(manifest).map_or("", Node::text);
            if text.contains("${") && !matches!(self.as_flux_reads(text), Some(Value::String(_))) {
                fault.hint(HINT);
            }
        }
        let mut report = Report::new(manifest);
        let is_crd = manifest["kind"].text() == "CustomResourceDefinition";
        each_value(manifest, "", &mut |key, node| {
            if let Some(unmeant) = self.unmeant(key) {
                unmeant.report(node, "has a key with", false, &mut report);
            }
            match self.unmeant(node.text()) {
                // Many CRDs describe Kubernetes' own `$$`. To change that does no harm.
                Some(Unmeant::Escape) if is_crd && key == "description" => {}
                Some(unmeant) => unmeant.report(node, "has", is_secret(node), &mut report),
                None if may_change(node.text()) && self.as_flux_reads(node.text()).is_none() => {
                    let predicate = "is not valid YAML once Flux has replaced its placeholders";
                    report.error(node, predicate).hint(HINT);
                }
                None => {}
            }
        });
        faults.extend(report.into_faults());
    }

    /// The first in `text`. An escape comes last, since it does the least harm.
    fn unmeant<'a>(&self, text: &'a str) -> Option<Unmeant<'a>> {
        if !may_change(text) {
            return None;
        }
        let tokens = tokens(text);
        let worst = tokens.iter().find_map(|token| match *token {
            Token::Malformed(_) => Some(Unmeant::Malformed),
            Token::Variable(it) if !self.0.has(it.name) && !it.has_stated_default() => {
                Some(Unmeant::Unlisted(it.name))
            }
            Token::Variable(it) => self.unmeant(it.operation),
            Token::Text(_) | Token::Escape => None,
        });
        worst.or_else(|| has_bare_escape(&tokens).then_some(Unmeant::Escape))
    }

    fn applies_to(&self, object: &Node) -> bool {
        !self.0.is_null() && !apply::is_never_substituted(object)
    }

    fn fill_with(&self, object: &Node, value_of: &dyn Fn(&str) -> Value) -> Option<Node> {
        if !self.applies_to(object) {
            return None;
        }
        let filled = self.fill_node(object, value_of);
        (filled != *object).then_some(filled)
    }

    fn fill_node(&self, node: &Node, value_of: &dyn Fn(&str) -> Value) -> Node {
        match &node.value {
            Value::String(text) if may_change(text) => Node::new(value_of(text), node.origin),
            Value::List(items) => {
                Node::list(items.iter().map(|item| self.fill_node(item, value_of)), node.origin)
            }
            Value::Map(map) => {
                let entry = |entry: &Entry| Entry {
                    key: if may_change(&entry.key) {
                        self.replace(&entry.key).into()
                    } else {
                        entry.key.clone()
                    },
                    ..entry.with(self.fill_node(&entry.node, value_of))
                };
                Node::map(map.iter().map(entry), node.origin)
            }
            _ => node.clone(),
        }
    }

    /// The value that the string `text` becomes. `None` if Flux fails on it.
    fn as_flux_reads(&self, text: &str) -> Option<Value> {
        let replaced = self.replace(text);
        let is_unquoted = !text.contains('\n') && read_unquoted(text) == Some(string(text));
        if is_unquoted { read_unquoted(&replaced) } else { Some(string(&replaced)) }
    }

    /// The example for `text`, if that is one placeholder and nothing else.
    fn example_alone(&self, text: &str) -> Option<Value> {
        match tokens(text)[..] {
            [Token::Variable(variable)] => Some(self.example(variable)?.value),
            _ => None,
        }
    }

    /// `text` with its placeholders replaced. One that has no example stays.
    fn replace(&self, text: &str) -> String {
        let mut replaced = String::new();
        for token in tokens(text) {
            match token {
                Token::Text(text) | Token::Malformed(text) => replaced += text,
                Token::Escape => replaced.push('$'),
                Token::Variable(variable) => {
                    match self.example(variable).and_then(|example| example.scalar_text()) {
                        // Flux drops the line breaks of a value.
                        Some(value) => replaced.extend(value.split('\n')),
                        None => replaced += variable.written,
                    }
                }
            }
        }
        replaced
    }

    /// The value of `${NAME}`, or of `${NAME:=DEFAULT}` and its like.
    fn example(&self, variable: Variable) -> Option<Node> {
        let stated = self.0.get(variable.name);
        if variable.is_plain() {
            return stated.cloned();
        }
        let fallback = variable.fallback()?;
        Some(match stated {
            Some(stated) if stated.as_str() != Some("") => stated.clone(),
            _ => typed_default(&self.replace(fallback)),
        })
    }
}

impl Unmeant<'_> {
    fn report(&self, node: &Node, has: &str, is_secret: bool, report: &mut Report) {
        let (what, remedy) = match self {
            Unmeant::Unlisted(name) => {
                let name = if is_secret { String::new() } else { format!(" `{name}`") };
                (
                    format!("a variable{name}, which `placeholders` does not list"),
                    "Flux would replace it, or fail. List it, or write `$${` to keep the text",
                )
            }
            Unmeant::Malformed => {
                ("a `${` that Flux cannot read".to_owned(), "write `$${` to keep the text")
            }
            Unmeant::Escape => (
                "`$$`, which Flux turns into `$`".to_owned(),
                "write `$` for one, or `$$$$` for two",
            ),
        };
        report.error(node, format!("{has} {what}")).hint(format!(
            "{remedy}. If nothing in the object is for Flux, annotate it with `{}: disabled`",
            apply::FLUX_SUBSTITUTE
        ));
    }
}

/// Visits `node` and all below it, each with its key. An item of a list has an empty one.
fn each_value<'a>(node: &'a Node, key: &'a str, visit: &mut dyn FnMut(&'a str, &'a Node)) {
    visit(key, node);
    node.items().iter().for_each(|item| each_value(item, "", visit));
    node.entries().iter().for_each(|entry| each_value(&entry.node, &entry.key, visit));
}

/// Whether there is a `$$` that does not look meant for Flux, as `$${`, `$$${` and `$$$$` do.
fn has_bare_escape(tokens: &[Token]) -> bool {
    let mut rest = tokens.iter();
    while rest.any(|token| *token == Token::Escape) {
        match rest.next() {
            Some(Token::Escape | Token::Variable(_)) => {}
            Some(Token::Text(text)) if text.starts_with('{') => {}
            _ => return true,
        }
    }
    false
}

fn string(text: &str) -> Value {
    Value::String(text.into())
}

/// A whole number or a boolean, if `text` is just how that is written.
fn typed_default(text: &str) -> Node {
    match (text.parse::<i64>(), text.parse::<bool>()) {
        (Ok(number), _) if number.to_string() == text => number.into(),
        (_, Ok(boolean)) => boolean.into(),
        _ => text.into(),
    }
}

/// What `text` means after `key: `, if that is valid YAML.
fn read_unquoted(text: &str) -> Option<Value> {
    let document = yaml::read_one(&format!("key: {text}"), Origin::NONE).ok()?;
    Some(document.get("key")?.value.clone())
}

/// The fixed text before the first variable of `text`, and after each one.
fn fixed_parts(text: &str) -> Vec<String> {
    let mut parts = Vec::new();
    let mut fixed = String::new();
    for token in tokens(text) {
        match token {
            Token::Text(text) | Token::Malformed(text) => fixed += text,
            Token::Escape => fixed.push('$'),
            Token::Variable(_) => parts.push(std::mem::take(&mut fixed)),
        }
    }
    parts.push(fixed);
    parts
}

/// Whether some values of the placeholders in `text` make it `found`.
pub fn can_give(text: &str, found: &Node) -> bool {
    let parts = fixed_parts(text);
    let Some(found) = found.scalar_text() else { return parts == ["", ""] };
    let [start, middle @ .., end] = &parts[..] else { return found == parts[0] };
    let between = found.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    between
        .and_then(|all| middle.iter().try_fold(all, |rest, fixed| Some(rest.split_once(fixed)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use opless_data::yaml::testing::node;

    #[test]
    fn each_form_is_filled_as_flux_fills_it() {
        let placeholders =
            Placeholders(node(r#"{A: x, COUNT: 3, PORT: "80", QUOTED: '"80"', EMPTY: ""}"#));
        for (written, filled) in [
            ("'${A}.${A}-${COUNT}'", "x.x-3"),
            ("'${COUNT}'", "3"),
            ("'${COUNT:=1}'", "3"),
            ("'${B:=2}'", "2"),
            ("'a${B:-b}'", "ab"),
            ("'${PORT}'", "80"),
            ("'${COUNT}.${PORT}'", "3.8"),
            ("'${B:=0.5}'", "0.5"),
            ("'${B:=off}'", "false"),
            ("'${B:=[a, b]}'", "[a, b]"),
            ("'${EMPTY}'", "null"),
            ("'${EMPTY:=5}'", "5"),
            ("'${QUOTED}'", "'80'"),
            (r#"'${B:="80"}'"#, "'80'"),
            ("'v${B:=007}'", "v007"),
            ("'a: ${PORT}'", "'a: 80'"),
            (r#""${PORT}\n""#, r#""80\n""#),
            ("'${B} ${A} ${'", "'${B} x ${'"),
            ("'${B:=${A}.}b'", "x.b"),
            ("'$$$$ $$${A}'", "'$$ $x'"),
            ("'$${A} $(A) $A'", "'${A} $(A) $A'"),
            ("{'${A}/key': ['${A}']}", "{x/key: [x]}"),
        ] {
            assert_eq!(
                placeholders.fill(&node(&format!("[{written}]"))),
                Some(node(&format!("[{filled}]"))),
                "{written}"
            );
        }
        let key = apply::FLUX_SUBSTITUTE;
        let exempt =
            node(&format!("{{metadata: {{name: '${{A}}', labels: {{{key}: disabled}}}}}}"));
        assert_eq!(placeholders.fill(&exempt), None);
    }
}
