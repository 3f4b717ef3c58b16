//! The nulls that mean something in an object that passes through. Any other null field is dropped.

use opless_data::diagnostic::Report;
use opless_data::node::{Entry, Node, Value};

use super::schema::Schema;
use super::server::exclusive;

/// Reports each null list of peers in a NetworkPolicy. A text template leaves one when its loop has
/// no items, and a server reads it as "everyone".
pub fn check(object: &Node, report: &mut Report) {
    if object["kind"].text() != "NetworkPolicy"
        || object["apiVersion"].text() != "networking.k8s.io/v1"
    {
        return;
    }
    for (direction, key) in [("ingress", "from"), ("egress", "to")] {
        let lists = object["spec"][direction].items().iter().filter_map(|rule| rule.entry(key));
        for peers in lists.filter(|peers| peers.node.is_null()) {
            let fault = report.error(&peers.node, "is null, so this rule allows every peer");
            fault.hint(format!(
                "list the peers; to allow none, remove the rule; to allow all, remove `{key}`"
            ));
            fault.origin = peers.origin;
        }
    }
}

/// `cleaned`, which is `written` without its null fields, with those put back that stand beside a
/// field which excludes them. Client-side apply reads such a null as "delete the live field", and
/// the server would refuse to have both.
pub fn with_deletions(written: &Node, cleaned: &Node, schema: &Schema) -> Node {
    match (&written.value, &schema.items) {
        _ if written == cleaned => cleaned.clone(),
        (Value::List(items), Some(ty)) => Node::list(
            items.iter().zip(cleaned.items()).map(|(a, b)| with_deletions(a, b, ty)),
            cleaned.origin,
        ),
        (Value::Map(map), _) => {
            let kept = |entry: &Entry| match (cleaned.get(&entry.key), schema.field(&entry.key)) {
                (Some(node), Some(ty)) => Some(entry.with(with_deletions(&entry.node, node, ty))),
                (Some(node), None) => Some(entry.with(node.clone())),
                (None, _) => exclusive::is_displaced(schema.short_name(), &entry.key, cleaned)
                    .then(|| entry.clone()),
            };
            Node::map(map.iter().filter_map(kept), cleaned.origin)
        }
        _ => cleaned.clone(),
    }
}
