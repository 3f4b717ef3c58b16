//! Last known facts: what one run last rendered from, kept while the cluster does not have it.

use std::collections::BTreeSet;

use opless_data::node::Node;
use opless_data::source::Origin;
use opless_kubernetes::object::ObjectId;
use smol_str::SmolStr;

use super::Mask;
use crate::key::ObjectKey;
use crate::ledger::Ledger;

/// The fields by which two lists can be told to have the same item, best first.
const ITEM_KEYS: [&str; 6] = ["name", "type", "key", "port", "containerPort", "id"];

/// One run of a template.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId {
    /// The cluster of the resource.
    pub cluster: SmolStr,
    /// As in the source annotation.
    pub resource: SmolStr,
    pub template: SmolStr,
    /// Empty for a template without `each`.
    pub item: SmolStr,
}

impl RunId {
    pub fn is_of_same_template(&self, other: &RunId) -> bool {
        self.cluster == other.cluster
            && self.resource == other.resource
            && self.template == other.template
    }
}

/// An entry of a snapshot's `lastKnown`.
#[derive(Clone)]
pub struct LastKnown {
    pub run: RunId,
    /// What the run gave.
    pub manifests: BTreeSet<ObjectKey>,
    pub items: Vec<Node>,
}

impl LastKnown {
    pub fn from_node(entry: &Node) -> LastKnown {
        let text = |node: &Node| node.scalar_text().unwrap_or_default();
        let manifest = |node: &Node| {
            Some(ObjectKey {
                cluster: text(&node["cluster"]),
                id: ObjectId::parse(node["object"].text())?,
            })
        };
        LastKnown {
            run: RunId {
                cluster: text(&entry["cluster"]),
                resource: text(&entry["resource"]),
                template: text(&entry["template"]),
                item: text(&entry["item"]),
            },
            manifests: entry["manifests"].items().iter().filter_map(manifest).collect(),
            items: entry["items"].items().to_vec(),
        }
    }

    /// False once all that its run gave has left the ledger. A resource that comes back starts
    /// anew.
    pub fn is_in(&self, ledger: &Ledger) -> bool {
        self.manifests.is_empty() || self.manifests.iter().any(|key| ledger.may_have(key))
    }

    pub fn to_node(&self) -> Node {
        let texts = |pairs: &[(&'static str, &str)]| {
            Node::object(
                pairs
                    .iter()
                    .filter(|(_, text)| !text.is_empty())
                    .map(|(key, text)| (*key, (*text).into())),
            )
        };
        let manifests = self
            .manifests
            .iter()
            .map(|key| texts(&[("cluster", &key.cluster), ("object", &key.id.key())]));
        let RunId { cluster, resource, template, item } = &self.run;
        let mut entry = texts(&[
            ("cluster", cluster),
            ("resource", resource),
            ("template", template),
            ("item", item),
        ]);
        entry.set("manifests", Node::list(manifests, Origin::NONE));
        entry.set("items", Node::list(self.items.iter().cloned(), Origin::NONE));
        entry
    }
}

/// How much of an object or a list item comes back when all of it is missing.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// All that was observed of it.
    Whole,
    /// Only the last known fields, and those that name it.
    LastKnown,
}

/// `today`, with what it lacks of the `fields` of `old`. `today` is null if the object is missing.
pub fn fill(today: &Node, old: &Node, fields: &Mask, extent: Extent) -> Node {
    match today.is_null() {
        true if !has_any(old, fields) => today.clone(),
        true if extent == Extent::Whole => old.clone(),
        true => fill_part(&Mask::identity().trim(old), old, fields, extent),
        false => fill_part(today, old, fields, extent),
    }
}

fn fill_part(today: &Node, old: &Node, fields: &Mask, extent: Extent) -> Node {
    let is_missing = today.is_empty() || today.as_str() == Some("");
    if !has_any(old, fields) {
        today.clone()
    } else if is_missing && fields.is_whole() {
        old.clone()
    } else if old.is_map() && (today.is_map() || is_missing) {
        let filled = old.entries().iter().filter_map(|entry| {
            let node = fill_part(
                &today[entry.key.as_str()],
                &entry.node,
                fields.below(&entry.key)?,
                extent,
            );
            (!node.is_null()).then(|| entry.with(node))
        });
        Node::map(today.entries().iter().cloned().chain(filled), old.origin)
    } else if old.is_list() && (today.is_list() || is_missing) {
        Node::list(fill_list(today.items(), old.items(), fields, extent), old.origin)
    } else {
        today.clone()
    }
}

fn fill_list(today: &[Node], old: &[Node], fields: &Mask, extent: Extent) -> Vec<Node> {
    let restore = |item: &Node| match extent {
        Extent::LastKnown if !fields.is_whole() => {
            let names =
                item.entries().iter().filter(|entry| ITEM_KEYS.contains(&entry.key.as_str()));
            fill_part(&Node::map(names.cloned(), item.origin), item, fields, extent)
        }
        _ => item.clone(),
    };
    let Some(key) =
        ITEM_KEYS.into_iter().find(|key| today.iter().chain(old).all(|item| item.has(key)))
    else {
        return match today.len() {
            0 => old.iter().map(restore).collect(),
            // Within a value that is there, such as a list of addresses, an item is the fact: it is
            // not mixed with another.
            length if length == old.len() => (today.iter().zip(old))
                .map(|(own, old)| {
                    if fields.is_whole() && !own.is_empty() {
                        own.clone()
                    } else {
                        fill_part(own, old, fields, extent)
                    }
                })
                .collect(),
            _ => today.to_vec(),
        };
    };
    let namesake =
        |list: &'_ [Node], item: &Node| list.iter().position(|other| other[key] == item[key]);
    let filled = |own: &Node| {
        namesake(old, own)
            .map_or_else(|| own.clone(), |at| fill_part(own, &old[at], fields, extent))
    };
    let mut items: Vec<Node> = today.iter().map(filled).collect();
    for (index, item) in old.iter().enumerate() {
        if namesake(today, item).is_none() && has_any(item, fields) {
            items.insert(index.min(items.len()), restore(item));
        }
    }
    items
}

fn has_any(node: &Node, fields: &Mask) -> bool {
    let has_below =
        |key: &str, child: &Node| fields.below(key).is_some_and(|fields| has_any(child, fields));
    (fields.is_whole() && !node.is_empty())
        || node.items().iter().any(|item| has_any(item, fields))
        || node.entries().iter().any(|entry| has_below(&entry.key, &entry.node))
}

/// What [`fill`] needs of `old` while the object itself is there: its name, the `fields`, and the
/// lists that hold them.
pub fn needed(old: &Node, fields: &Mask) -> Node {
    fn part(old: &Node, fields: &Mask) -> Node {
        let kept = old
            .entries()
            .iter()
            .filter_map(|entry| Some(entry.with(part(&entry.node, fields.below(&entry.key)?))));
        if old.is_map() { Node::map(kept, old.origin) } else { old.clone() }
    }
    let mut fields = fields.clone();
    ["apiVersion", "kind", "metadata.name", "metadata.namespace"]
        .iter()
        .for_each(|path| _ = fields.add(path));
    part(old, &fields)
}

#[cfg(test)]
mod tests {
    use super::*;
    use opless_data::yaml::testing::node;

    #[test]
    fn only_what_is_missing_of_the_named_fields_is_filled_in() {
        let ports = "{ports: [{name: a, node: 1, ready: true}, {name: b, node: 2, ready: true}]}";
        for (field, today, old, extent, expected) in [
            (
                "s.ips",
                "{s: {}}",
                "{s: {ips: [{ip: a}], ok: true}}",
                Extent::Whole,
                "{s: {ips: [{ip: a}]}}",
            ),
            (
                "s.ips",
                "{s: {ips: [{host: h}]}}",
                "{s: {ips: [{ip: a}]}}",
                Extent::Whole,
                "{s: {ips: [{host: h}]}}",
            ),
            (
                "s.ips.ip",
                "{s: {ips: [{}]}}",
                "{s: {ips: [{ip: a}]}}",
                Extent::Whole,
                "{s: {ips: [{ip: a}]}}",
            ),
            ("ips", "{ips: [b]}", "{ips: [a, c]}", Extent::Whole, "{ips: [b]}"),
            (
                "ports.node",
                "{ports: [{name: b}]}",
                ports,
                Extent::LastKnown,
                "{ports: [{name: a, node: 1}, {name: b, node: 2}]}",
            ),
            (
                "ports.node",
                "{ports: [{name: b, node: 9}]}",
                ports,
                Extent::Whole,
                "{ports: [{name: a, node: 1, ready: true}, {name: b, node: 9}]}",
            ),
        ] {
            let mut fields = Mask::default();
            fields.add(field);
            assert_eq!(
                fill(&node(today), &node(old), &fields, extent),
                node(expected),
                "{today} from {old}"
            );
        }
    }
}
