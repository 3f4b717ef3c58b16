//! Knows the ConfigMaps and Secrets that kustomize's generators name by a hash of their content.
//! Each edit gives such an object a new name, so the old one is free to leave.

use opless_data::node::Node;
use opless_data::words::hex;
use sha2::{Digest, Sha256};

const HASH_LENGTH: usize = 10;

pub fn is_named_by_hash(object: &Node) -> bool {
    let kind = &object["kind"];
    if !matches!(kind.text(), "ConfigMap" | "Secret") {
        return false;
    }
    let suffix = object["metadata"]["name"].text().rsplit_once('-').map(|(_, suffix)| suffix);
    suffix.is_some_and(|suffix| suffix.len() == HASH_LENGTH && suffix == hash(object))
}

/// kustomize hashes these fields as Go writes JSON. It leaves the name empty.
fn hash(object: &Node) -> String {
    let or_empty = |key: &str| object.get(key).cloned().unwrap_or_else(|| "".into());
    let mut hashed = Node::object(["data", "kind"].map(|key| (key, or_empty(key))));
    hashed.set("name", "".into());
    let is_secret = object["kind"].text() == "Secret";
    if is_secret {
        hashed.set("type", or_empty("type"));
    }
    if let Some(more) = object.entry(if is_secret { "stringData" } else { "binaryData" }) {
        hashed.set(&more.key, more.node.clone());
    }
    let mut json = hashed.json_text();
    for escaped in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        json = json.replace(escaped, &format!("\\u{:04x}", u32::from(escaped)));
    }
    let digits = hex(&Sha256::digest(json)[..HASH_LENGTH / 2]);
    digits.chars().map(without_vowels).collect()
}

/// So that no hash spells a word.
fn without_vowels(digit: char) -> char {
    match digit {
        '0' => 'g',
        '1' => 'h',
        '3' => 'k',
        'a' => 'm',
        'e' => 't',
        other => other,
    }
}
