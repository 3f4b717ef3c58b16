//! Looks at the values of a ChartRelease, which no schema of opless describes.

use opless_data::diagnostic::{Diagnostic, Diagnostics, nearest};
use opless_data::node::{Entry, FieldPath, Node, Step};
use opless_data::source::{Origin, Role, Sources};

/// The path in a ChartRelease of the value that `steps` lead to.
fn field(steps: &[Step]) -> FieldPath {
    FieldPath([&[Step::Key("spec".into()), Step::Key("values".into())], steps].concat())
}

/// A warning for each key of `values` that `known` lacks, and that is close to one which it has.
pub fn slips(values: &Node, known: &Node) -> Diagnostics {
    let mut warnings = Vec::new();
    find_slips(values, known, &mut Vec::new(), &mut warnings);
    warnings
}

fn find_slips(values: &Node, known: &Node, above: &mut Vec<Step>, warnings: &mut Diagnostics) {
    for entry in values.entries() {
        above.push(Step::Key(entry.key.clone()));
        // Two keys that are both set are most likely both meant.
        let unset = known.entries().iter().filter(|other| values.get(&other.key).is_none());
        let unset = unset.filter(|other| are_close(&other.key, &entry.key));
        if let Some(known) = known.get(&entry.key) {
            find_slips(&entry.node, known, above, warnings);
        } else if let Some(near) = nearest(&entry.key, unset.map(|other| other.key.as_str())) {
            let message = format!("`{}` is not among the chart's values", field(above));
            let warning = Diagnostic::warning(message).at(entry.origin);
            warnings.push(warning.hint(format!("did you mean `{near}`?")));
        }
        above.pop();
    }
}

/// A chart takes many keys that its defaults lack, such as `minAvailable` beside `maxUnavailable`.
fn are_close(a: &str, b: &str) -> bool {
    strsim::osa_distance(&a.to_lowercase(), &b.to_lowercase()) <= 2
}

/// The field of `release` that the keys and indexes in `path` name among its values, and where as
/// much of it as exists is written.
pub fn locate(release: &Node, path: &[String]) -> (FieldPath, Origin) {
    let mut node = &release["spec"]["values"];
    let mut steps = Vec::new();
    for part in path {
        let index = part.parse().ok().filter(|index| *index < node.items().len());
        node = index.map_or(&node[part.as_str()], |index: usize| &node.items()[index]);
        steps.push(index.map_or_else(|| Step::Key(part.into()), Step::Index));
    }
    let field = field(&steps);
    let origin = field.origin_in(release);
    (field, origin)
}

/// Puts the nulls of a patch's values, which a merge uses up, back into the patched `values`. As in
/// a second file of values, each removes the chart's default too.
pub fn keep_nulls(values: &mut Node, patch: &Node) {
    for entry in patch.entries() {
        if entry.node.is_null() {
            values.set(&entry.key, entry.node.clone());
        } else if let Some(below) = values.get_mut(&entry.key) {
            keep_nulls(below, &entry.node);
        }
    }
}

/// `values` without each null of a patch that has no default to remove. Helm would hand it to the
/// templates, which would print it, as in a label with no value.
pub fn without_spent_nulls(values: &Node, known: &Node, sources: &Sources) -> Node {
    if !values.is_map() {
        return values.clone();
    }
    let is_spent = |entry: &Entry| {
        entry.node.is_null()
            && known.get(&entry.key).is_none()
            && sources.role(entry.node.origin) == Some(Role::Project)
    };
    let kept = values.entries().iter().filter(|entry| !is_spent(entry)).map(|entry| {
        entry.with(without_spent_nulls(&entry.node, &known[entry.key.as_str()], sources))
    });
    Node::map(kept, values.origin)
}

/// The strings and numbers among `values` that their keys call a password or a token.
pub fn passwords(values: &Node) -> Vec<&Node> {
    let is_secret = |key: &str| {
        let key = key.to_ascii_lowercase();
        key.ends_with("password") || key.ends_with("token")
    };
    let is_set = |value: &Node| !value.text().is_empty() || value.as_f64().is_some();
    let own = values.entries().iter().filter(|it| is_set(&it.node) && is_secret(&it.key));
    own.map(|entry| &entry.node).chain(values.children().flat_map(passwords)).collect()
}

/// Where the one value is written that equals `scalar`. A short one may be equal by chance.
pub fn only_source(values: &Node, scalar: &Node) -> Option<Origin> {
    fn find(node: &Node, text: &str, found: &mut Vec<Origin>) {
        if node.as_bool().is_none() && node.scalar_text().is_some_and(|own| own == text) {
            found.push(node.origin);
        }
        node.children().for_each(|child| find(child, text, found));
    }
    let text = scalar.scalar_text().filter(|text| text.len() >= 3)?;
    let mut found = Vec::new();
    find(values, &text, &mut found);
    if let [only] = found[..] { Some(only) } else { None }
}

#[cfg(test)]
mod tests {
    use opless_data::yaml::testing::node;

    #[test]
    fn only_a_key_that_is_close_to_a_known_one_is_a_slip() {
        let known = node("{web: {replicaCount: 1, env: {}, maxUnavailable: 1}, worker1: {}}");
        let values = node(
            "{web: {replicacount: 2, env: {A: b}, minAvailable: 1}, worker1: {}, worker2: {}}",
        );
        let found: Vec<_> =
            super::slips(&values, &known).into_iter().map(|it| it.message).collect();
        assert_eq!(found, ["`spec.values.web.replicacount` is not among the chart's values"]);
    }
}
