//! `${NAME}` in a manifest, which Flux's `postBuild` replaces after opless has run. It is checked as an example value.

use crate::data::node::{Entry, Node, Value};

/// The label or annotation by which Flux leaves an object as it is.
const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";

/// The example values by name, as a map; null if the project has no `placeholders`.
#[derive(Clone, Debug, Default)]
pub struct Placeholders(pub Node);

impl Placeholders {
    /// `object` as the cluster will get it, with the same origins. `None` if that is `object` itself.
    pub fn fill(&self, object: &Node) -> Option<Node> {
        let opts_out = |key| object["metadata"][key][OPT_OUT].text() == "disabled";
        if self.0.is_null() || opts_out("labels") || opts_out("annotations") {
            return None;
        }
        Some(self.node(object)).filter(|filled| filled != object)
    }

    fn node(&self, node: &Node) -> Node {
        match &node.value {
            Value::String(text) if text.contains("${") => Node::new(self.value(text), node.origin),
            Value::List(items) => Node::list(items.iter().map(|item| self.node(item)), node.origin),
            Value::Map(map) => {
                let entry = |entry: &Entry| Entry {
                    key: if entry.key.contains("${") { self.text(&entry.key).into() } else { entry.key.clone() },
                    ..entry.with(self.node(&entry.node))
                };
                Node::map(map.iter().map(entry), node.origin)
            }
            _ => node.clone(),
        }
    }

    /// A placeholder that stands alone has the type of its value, since Flux replaces it in the YAML text.
    fn value(&self, text: &str) -> Value {
        let alone = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).filter(|it| !it.contains('}'));
        alone
            .and_then(|inside| self.lookup(inside))
            .map_or_else(|| Value::String(self.text(text).into()), |node| node.value)
    }

    fn text(&self, text: &str) -> String {
        let (parts, end) = split(text);
        let fill = |(before, inside): (String, &str)| match self.lookup(inside).and_then(|node| node.scalar_text()) {
            Some(value) => format!("{before}{value}"),
            None => format!("{before}${{{inside}}}"),
        };
        parts.into_iter().map(fill).chain([end]).collect()
    }

    /// The value of `NAME`, or of `NAME:=DEFAULT` and its like.
    fn lookup(&self, inside: &str) -> Option<Node> {
        let (name, rest) =
            inside.split_at(inside.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(inside.len()));
        let default = [":=", ":-", "="].iter().find_map(|operator| rest.strip_prefix(operator));
        let stated = self.0.get(name).filter(|_| rest.is_empty() || default.is_some()).cloned();
        stated.or_else(|| {
            let default = default?;
            Some(
                default
                    .parse::<i64>()
                    .map(Node::from)
                    .or(default.parse::<bool>().map(Node::from))
                    .unwrap_or(default.into()),
            )
        })
    }
}

/// What is inside each placeholder of `text`, after the fixed text before it; and the fixed text at the end.
fn split(text: &str) -> (Vec<(String, &str)>, String) {
    let (mut parts, mut fixed, mut rest) = (Vec::new(), String::new(), text);
    while let Some((before, (inside, after))) = rest.split_once("${").and_then(|(a, b)| Some((a, b.split_once('}')?))) {
        fixed.push_str(before);
        match before.ends_with('$') {
            // `$${NAME}` is how one writes `${NAME}` itself.
            true => fixed.extend(["{", inside, "}"]),
            false => parts.push((std::mem::take(&mut fixed), inside)),
        }
        rest = after;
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
    between.and_then(|all| middle.iter().try_fold(all, |rest, (fixed, _)| Some(rest.split_once(fixed)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::tests::node;

    #[test]
    fn each_form_is_filled_as_flux_fills_it() {
        let placeholders = Placeholders(node("{A: x, COUNT: 3}"));
        for (written, filled) in [
            ("'${A}.${A}-${COUNT}'", "x.x-3"),
            ("'${COUNT}'", "3"),
            ("'${COUNT:=1}'", "3"),
            ("'${B:=2}'", "2"),
            ("'a${B:-b}'", "ab"),
            ("'${B} ${A} ${'", "'${B} x ${'"),
            ("'$${A} $(A) $A'", "'${A} $(A) $A'"),
            ("{'${A}/key': ['${A}']}", "{x/key: [x]}"),
        ] {
            assert_eq!(
                placeholders.fill(&node(&format!("[{written}]"))),
                Some(node(&format!("[{filled}]"))),
                "{written}"
            );
        }
        let exempt = node(&format!("{{metadata: {{name: '${{A}}', labels: {{{OPT_OUT}: disabled}}}}}}"));
        assert_eq!(placeholders.fill(&exempt), None);
    }
}
