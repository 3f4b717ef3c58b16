//! The nulls that mean something in an object that passes through. Any other null field is dropped.

use opless_data::diagnostic::{Fault, FaultKind, Report};
use opless_data::node::{Entry, Node, Value};

use super::schema::{Schema, Shape, table};
use super::server::exclusive;

/// The lists of rules in a NetworkPolicy, each with the key of its peers.
const PEERS: [(&str, &str); 2] = [("ingress", "from"), ("egress", "to")];

fn is_network_policy(object: &Node) -> bool {
    object["kind"].text() == "NetworkPolicy"
        && object["apiVersion"].text() == "networking.k8s.io/v1"
}

/// Reports each null list of peers in a NetworkPolicy. A text template leaves one when its loop has
/// no items, and a server reads it as "everyone".
pub fn check(object: &Node, report: &mut Report) {
    if !is_network_policy(object) {
        return;
    }
    for (direction, key) in PEERS {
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

/// Replaces each null that opless would refuse with what a server reads it as. It is for the
/// objects of a chart, which the user cannot correct. Warns of each that opens a NetworkPolicy.
pub fn read_as_server(object: &mut Node) -> Vec<Fault> {
    let kind = table::kind(object["apiVersion"].text(), object["kind"].text());
    let Some(ty) = kind.and_then(|kind| kind.ty()) else { return Vec::new() };
    let mut report = Report::new(object);
    check(object, &mut report);
    let mut read = with_zeros(object, &ty);
    let directions = if is_network_policy(object) { &PEERS[..] } else { &[] };
    for &(direction, key) in directions {
        let rules = &object["spec"][direction];
        for rule in rules.items().iter().filter(|rule| rule.is_null()) {
            report.error(rule, "is null, so this rule allows every peer");
        }
        if rules.is_list() {
            let mut rules = read["spec"][direction].items().to_vec();
            rules.iter_mut().filter(|rule| !rule.has(key)).for_each(|rule| _ = rule.remove(key));
            let origin = read["spec"][direction].origin;
            read.set_at(&["spec", direction], Node::list(rules, origin));
        }
    }
    let mut warnings = report.into_faults();
    warnings.iter_mut().for_each(|warning| warning.kind = FaultKind::Warning);
    *object = read;
    warnings
}

/// `node`, with Go's zero value for each null that is an item of a list or a value of a free map.
fn with_zeros(node: &Node, ty: &Schema) -> Node {
    let part = |node: &Node, ty: &Schema| match (&node.value, &ty.shape) {
        (Value::Null, Shape::Object) => Node::map([], node.origin),
        (Value::Null, Shape::String) => Node::string("", node.origin),
        (Value::Null, Shape::Quantity) => Node::string("0", node.origin),
        _ => with_zeros(node, ty),
    };
    let field = |entry: &Entry| match (ty.property(&entry.key), &ty.additional) {
        (Some(ty), _) => entry.with(with_zeros(&entry.node, ty)),
        (None, Some(ty)) => entry.with(part(&entry.node, ty)),
        (None, None) => entry.clone(),
    };
    match (&node.value, &ty.items) {
        (Value::List(items), Some(ty)) => {
            Node::list(items.iter().map(|item| part(item, ty)), node.origin)
        }
        (Value::Map(map), _) => Node::map(map.iter().map(field), node.origin),
        _ => node.clone(),
    }
}
