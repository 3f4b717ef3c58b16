//! Reads a chart's `values.schema.json` for the keys that it names, and for what it would make
//! Helm fetch. Helm itself checks the values.

use opless_data::diagnostic::quote;
use opless_data::node::Node;
use opless_data::source::{self, Origin};
use opless_kubernetes::schema::local_target;

/// The most schemas that are followed for their keys. A `$ref` may lead back to its own schema.
const SCHEMAS: usize = 100_000;
const DEPTH: usize = 24;
/// Helm has these built in, after `http://` or `https://`.
const DRAFTS: [&str; 6] = [
    "json-schema.org/schema",
    "json-schema.org/draft-04/schema",
    "json-schema.org/draft-06/schema",
    "json-schema.org/draft-07/schema",
    "json-schema.org/draft/2019-09/schema",
    "json-schema.org/draft/2020-12/schema",
];

/// Null if the chart has none. The error completes a sentence about the file.
pub fn read(bytes: Option<&[u8]>) -> Result<Node, String> {
    let Some(bytes) = bytes else { return Ok(Node::default()) };
    let failed = |why: String| format!("cannot be read: {why}");
    let text = source::decode(bytes.to_vec()).map_err(failed)?;
    let json = serde_json::from_str(&text).map_err(|error| failed(error.to_string()))?;
    Ok(Node::from_json(&json, Origin::NONE))
}

/// A tree with the keys of both.
pub fn united(a: &Node, b: &Node) -> Node {
    if a.entries().is_empty() || b.entries().is_empty() {
        return if a.entries().is_empty() { b.clone() } else { a.clone() };
    }
    let both = b.entries().iter().map(|it| it.with(united(&a[it.key.as_str()], &it.node)));
    Node::map(a.entries().iter().cloned().chain(both), Origin::NONE)
}

/// A tree with each key that `schema` names.
pub fn keys(schema: &Node) -> Node {
    keys_of(schema, schema, DEPTH, &mut { SCHEMAS })
}

fn keys_of(schema: &Node, document: &Node, depth: usize, left: &mut usize) -> Node {
    if depth == 0 || *left == 0 {
        return Node::default();
    }
    *left -= 1;
    let mut below = |schema: &Node| keys_of(schema, document, depth - 1, left);
    let own = schema["properties"].entries().iter().map(|it| it.with(below(&it.node)));
    let own = Node::map(Vec::from_iter(own), Origin::NONE);
    let branches = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|key| schema[key].items());
    let referred = schema["$ref"].as_str().and_then(|it| local_target(document, it));
    branches.chain(referred).fold(own, |keys, other| united(&keys, &below(other)))
}

/// What Helm would fetch for `schema`. It completes a sentence about the file.
pub fn need_of_network(schema: &Node) -> Option<String> {
    let address = quote(&outside_reference(schema)?);
    Some(format!("refers to {address}, and a render uses no network"))
}

/// The first address in `schema` of a document that it does not hold itself.
fn outside_reference(schema: &Node) -> Option<String> {
    let mut references = Vec::new();
    let mut own = Vec::new();
    find_addresses(schema, &mut references, &mut own);
    let is_at_hand = |address: &str| {
        let place = address.split_once("://").map_or(address, |(_, place)| place);
        // A relative address starts at the `$id` around it.
        let is_own = |id: &&str| *id == address || id.ends_with(&format!("/{address}"));
        address.is_empty() || DRAFTS.contains(&place) || own.iter().any(is_own)
    };
    references.into_iter().find(|address| !is_at_hand(address)).map(str::to_owned)
}

/// Each without its fragment.
fn find_addresses<'a>(node: &'a Node, references: &mut Vec<&'a str>, ids: &mut Vec<&'a str>) {
    let address = |key: &str| node[key].as_str()?.split('#').next();
    references
        .extend(["$ref", "$dynamicRef", "$recursiveRef", "$schema"].map(address).iter().flatten());
    ids.extend(address("$id"));
    node.items().iter().for_each(|item| find_addresses(item, references, ids));
    for entry in node.entries() {
        match entry.key.as_str() {
            // These hold data.
            "const" | "default" | "enum" | "examples" => {}
            // Below these, any word is a name.
            "$defs" | "definitions" | "dependencies" | "dependentSchemas" | "patternProperties"
            | "properties" => {
                entry.node.children().for_each(|named| find_addresses(named, references, ids))
            }
            _ => find_addresses(&entry.node, references, ids),
        }
    }
}

#[cfg(test)]
mod tests {
    use opless_data::yaml::testing::node;

    use super::*;

    #[test]
    fn only_a_document_that_the_schema_lacks_is_outside() {
        let found = |text: &str| outside_reference(&node(text));
        let own = "{$schema: 'http://json-schema.org/draft-07/schema#', a: {$ref: '#/b'}, \
                   c: {$id: 'https://example.com/c'}, d: {$ref: c}}";
        assert_eq!(found(own), None);
        assert_eq!(found("{default: {$schema: 'https://example.com/a'}}"), None);
        assert_eq!(found("{properties: {default: {$ref: a.json}}}").unwrap(), "a.json");
        for address in ["https://example.com/a.json", "other.json", "file:///a"] {
            assert_eq!(found(&format!("{{a: [{{$ref: '{address}#/b'}}]}}")).unwrap(), address);
        }
    }

    #[test]
    fn keys_come_from_branches_and_references_that_lead_back_too() {
        let schema = "{properties: {a: {$ref: '#/d'}}, anyOf: [{properties: {b: {}}}], \
                      d: {properties: {c: {$ref: '#/d'}}}}";
        let keys = keys(&node(schema));
        assert!(keys.has("b") && keys["a"]["c"].has("c"));
    }
}
