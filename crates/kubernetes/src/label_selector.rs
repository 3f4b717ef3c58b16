//! A label selector as an object's field holds it, with `matchLabels` and `matchExpressions`.

use opless_data::node::Node;

pub fn selects(selector: &Node, labels: &Node) -> bool {
    let holds = |term: &Node| term_holds(term, labels[term["key"].text()].as_str());
    has_all(&selector["matchLabels"], labels)
        && selector["matchExpressions"].items().iter().all(holds)
}

/// Whether `labels` has each entry of the map `wanted`.
pub fn has_all(wanted: &Node, labels: &Node) -> bool {
    wanted.entries().iter().all(|entry| labels[&*entry.key].as_str() == Some(entry.node.text()))
}

/// Whether one entry of `matchExpressions` holds for the `value` of its label. An unknown operator
/// is a fault of its own, and holds.
pub fn term_holds(term: &Node, value: Option<&str>) -> bool {
    let is_among_values = || term["values"].items().iter().any(|it| Some(it.text()) == value);
    match term["operator"].text() {
        "In" => is_among_values(),
        "NotIn" => !is_among_values(),
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        _ => true,
    }
}
