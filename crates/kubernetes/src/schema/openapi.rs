//! Reads and trims the OpenAPI v3 documents that an API server publishes.

use std::cell::RefCell;
use std::collections::BTreeMap;

use opless_data::node::{Entry, Node};
use opless_data::source::Origin;
use smol_str::SmolStr;

const IDENTITY: &str = "x-kubernetes-group-version-kind";

/// The `apiVersion` and `kind` of a type that is a whole object.
pub(super) fn kind_of(schema: &Node) -> Option<(SmolStr, SmolStr)> {
    let [identity] = schema[IDENTITY].items() else { return None };
    let api_version = [identity["group"].text(), identity["version"].text()].join("/");
    Some((api_version.trim_start_matches('/').into(), identity["kind"].text().into()))
}

pub fn defines(document: &Node, api_version: &str, kind: &str) -> bool {
    let mut kinds =
        document["components"]["schemas"].entries().iter().filter_map(|entry| kind_of(&entry.node));
    kinds.any(|known| known.0 == api_version && known.1 == kind)
}

/// The path at which objects of the type `schema` are created.
pub(super) fn path_of<'a>(document: &'a Node, schema: &Node) -> Option<&'a Entry> {
    let identity = schema[IDENTITY].items().first()?;
    document["paths"].entries().iter().find(|path| path.node["post"][IDENTITY] == *identity)
}

/// The name of the type that `schema` refers to.
pub(super) fn target(schema: &Node) -> Option<&str> {
    schema["$ref"].as_str()?.rsplit('/').next()
}

/// `schema` after `change` has seen it and each schema within it.
pub(super) fn rewritten(schema: &Node, change: &dyn Fn(&mut Node)) -> Node {
    if !schema.is_map() {
        return schema.clone();
    }
    let inner = |entry: &Entry| {
        let node = &entry.node;
        entry.with(match entry.key.as_str() {
            "properties" => Node::map(
                node.entries().iter().map(|it| it.with(rewritten(&it.node, change))),
                node.origin,
            ),
            "allOf" | "anyOf" | "oneOf" => {
                Node::list(node.items().iter().map(|it| rewritten(it, change)), node.origin)
            }
            "items" | "additionalProperties" | "not" => rewritten(node, change),
            _ => node.clone(),
        })
    };
    let mut schema = Node::map(schema.entries().iter().map(inner), schema.origin);
    change(&mut schema);
    schema
}

/// The types called `names` and all that they refer to, sorted, without what no verdict depends on.
pub(super) fn types_from<'a>(
    document: &Node,
    names: impl IntoIterator<Item = &'a str>,
) -> Vec<Entry> {
    let mut found = BTreeMap::new();
    let pending = RefCell::new(Vec::from_iter(names.into_iter().map(SmolStr::from)));
    let trim = |schema: &mut Node| {
        pending.borrow_mut().extend(target(schema).map(SmolStr::from));
        for key in [
            "description",
            "example",
            "externalDocs",
            "x-kubernetes-patch-strategy",
            "x-kubernetes-unions",
        ] {
            schema.remove(key);
        }
    };
    while let Some(name) = { pending.borrow_mut().pop() } {
        if let Some(schema) = document["components"]["schemas"].get(&name)
            && !found.contains_key(&name)
        {
            found.insert(name, rewritten(schema, &trim));
        }
    }
    found.into_iter().map(|(name, schema)| Entry::new(name, schema)).collect()
}

/// One document with what `documents` say of the kinds that `is_wanted` picks, by `apiVersion` and
/// `kind`. It holds nothing that changes while the schemas do not.
pub fn trimmed(documents: &[Node], is_wanted: impl Fn(&str, &str) -> bool) -> Node {
    let mut types = Vec::new();
    let mut paths = Vec::new();
    for document in documents {
        let is_root = |entry: &&Entry| {
            kind_of(&entry.node).is_some_and(|(api_version, kind)| is_wanted(&api_version, &kind))
        };
        let roots = || document["components"]["schemas"].entries().iter().filter(is_root);
        types.extend(types_from(document, roots().map(|entry| entry.key.as_str())));
        // The path tells whether the kind has namespaces.
        for path in roots().filter_map(|root| path_of(document, &root.node)) {
            paths.push(path.with(Node::object([(
                "post",
                Node::object([(IDENTITY, path.node["post"][IDENTITY].clone())]),
            )])));
        }
    }
    Node::object([
        ("openapi", "3.0.0".into()),
        ("paths", Node::map(paths, Origin::NONE)),
        ("components", Node::object([("schemas", Node::map(types, Origin::NONE))])),
    ])
}
