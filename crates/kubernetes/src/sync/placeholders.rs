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
use crate::object;

const HINT: &str = "Flux puts the value in unquoted YAML; to get a string, put quotes inside the \
     value or the default, as in `'\"80\"'` or `${NAME:=\"80\"}`";

const DEFAULT_OPERATORS: [&str; 5] = [":=", ":-", ":?", ":+", "="];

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

    /// Adds a fault for each string of `manifest` that Flux cannot read back. Each of `faults` that
    /// is about a string which Flux turns into something else gets the way to prevent that.
    pub fn explain(&self, manifest: &Node, faults: &mut Vec<Fault>) {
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
        self.report_unreadable(manifest, &mut report);
        self.report_unmeant(manifest, manifest, &mut report);
        faults.extend(report.into_faults());
    }

    /// Reports the text that Flux would change or fail on, and that is no variable of the project.
    fn report_unmeant(&self, manifest: &Node, node: &Node, report: &mut Report) {
        let or_opt_out = |hint: &str| {
            let key = apply::FLUX_SUBSTITUTE;
            format!("{hint}. If the object has no variable, annotate it with `{key}: disabled`")
        };
        // A CRD has `$$` in descriptions, where the change does no harm.
        let is_crd = || manifest["kind"].text() == "CustomResourceDefinition";
        if let Some(name) = self.unknown_name(node.text()) {
            let is_shown = !name.is_empty() && !object::is_secret(manifest);
            let what = if is_shown { format!("`${{{name}}}`") } else { "a `${`".to_owned() };
            let predicate =
                format!("has {what} that `placeholders` does not list, so Flux would fail on it");
            report.error(node, predicate).hint(or_opt_out("list it, or write `$${` for `${`"));
        } else if has_bare_pair(node.text()) && !is_crd() {
            let hint = or_opt_out("write `$` for one, or `$$$$` for two");
            report.error(node, "has `$$`, which Flux turns into `$`").hint(hint);
        }
        node.children().for_each(|child| self.report_unmeant(manifest, child, report));
    }

    /// The first variable in `text` that has no example and no default. It is empty if Flux cannot
    /// read the name.
    fn unknown_name<'a>(&self, text: &'a str) -> Option<&'a str> {
        if !text.contains("${") {
            return None;
        }
        split(text).0.into_iter().find_map(|(_, inside)| {
            let (name, rest) = name_and_rest(inside.strip_prefix('#').unwrap_or(inside));
            let has_default = DEFAULT_OPERATORS.iter().any(|operator| rest.starts_with(operator));
            let is_known = !name.is_empty() && (has_default || self.0.has(name));
            (!is_known).then_some(name)
        })
    }

    fn report_unreadable(&self, node: &Node, report: &mut Report) {
        if node.text().contains("${") && self.as_flux_reads(node.text()).is_none() {
            report
                .error(node, "is not valid YAML once Flux has replaced its placeholders")
                .hint(HINT);
        }
        for part in node.items().iter().chain(node.entries().iter().map(|entry| &entry.node)) {
            self.report_unreadable(part, report);
        }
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
            Value::String(text) if is_changed(text) => Node::new(value_of(text), node.origin),
            Value::List(items) => {
                Node::list(items.iter().map(|item| self.fill_node(item, value_of)), node.origin)
            }
            Value::Map(map) => {
                let entry = |entry: &Entry| Entry {
                    key: if is_changed(&entry.key) {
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
        let (parts, end) = split(text);
        match &parts[..] {
            [(before, inside)] if before.is_empty() && end.is_empty() => {
                Some(self.example(inside)?.value)
            }
            _ => None,
        }
    }

    /// `text` with its placeholders replaced. One that has no example stays.
    fn replace(&self, text: &str) -> String {
        let (parts, end) = split(text);
        let mut replaced = String::new();
        for (before, inside) in parts {
            replaced += &before;
            match self.example(inside).and_then(|example| example.scalar_text()) {
                // Flux drops the line breaks of a value.
                Some(value) => replaced.extend(value.split('\n')),
                None => replaced += &format!("${{{inside}}}"),
            }
        }
        replaced + &end
    }

    /// The value of `NAME`, or of `NAME:=DEFAULT` and its like.
    fn example(&self, inside: &str) -> Option<Node> {
        let (name, rest) = name_and_rest(inside);
        let stated = self.0.get(name);
        if rest.is_empty() {
            return stated.cloned();
        }
        let default = DEFAULT_OPERATORS.iter().find_map(|operator| rest.strip_prefix(operator))?;
        Some(match stated {
            Some(stated) if stated.as_str() != Some("") => stated.clone(),
            _ => typed_default(default),
        })
    }
}

/// Whether Flux may change `text`.
fn is_changed(text: &str) -> bool {
    text.contains("${") || text.contains("$$")
}

/// Whether `text` has a `$$` that does not look meant for Flux, as `$${` and `$$$$` do.
fn has_bare_pair(text: &str) -> bool {
    text.contains("$$")
        && text.replace("$$$$", "").replace("$$${", "").replace("$${", "").contains("$$")
}

fn name_and_rest(inside: &str) -> (&str, &str) {
    let end = inside.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    inside.split_at(end.unwrap_or(inside.len()))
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

/// What is inside each placeholder of `text`, after the fixed text before it; and the fixed text at
/// the end.
fn split(text: &str) -> (Vec<(String, &str)>, String) {
    let mut parts = Vec::new();
    let mut fixed = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        fixed.push_str(before);
        if let Some(opened) = after.strip_prefix('{') {
            let (inside, after) = opened.split_once('}').unwrap_or(("", opened));
            parts.push((std::mem::take(&mut fixed), inside));
            rest = after;
        } else {
            // `$$` is how one writes `$` itself.
            fixed.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        }
    }
    (parts, fixed + rest)
}

/// Whether some values of the placeholders in `text` make it `found`.
pub fn can_give(text: &str, found: &Node) -> bool {
    let (parts, end) = split(text);
    let Some(found) = found.scalar_text() else {
        return end.is_empty() && matches!(&parts[..], [(start, _)] if start.is_empty());
    };
    let Some(((start, _), middle)) = parts.split_first() else { return found == end };
    let between = found.strip_prefix(start).and_then(|rest| rest.strip_suffix(&end));
    between
        .and_then(|all| {
            middle.iter().try_fold(all, |rest, (fixed, _)| Some(rest.split_once(fixed)?.1))
        })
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
            ("'${B} ${A}'", "'${B} x'"),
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
