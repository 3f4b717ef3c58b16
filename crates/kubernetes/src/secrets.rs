//! Finds a Secret's readable data, and the annotations that may hold a copy of it. Tools keep what
//! they applied in one, each under its own key and in its own encoding, so this goes by what a
//! value looks like.

use opless_data::node::{Entry, Node};
use opless_data::source::Origin;

use crate::object::{is_encrypted, is_secret};

/// The longest word that is no encoded data: a SHA-256 sum with its prefix fits.
const LONGEST_WORD: usize = 80;

/// The first value of a Secret that anyone who has `object` can read: in its data, or in an
/// annotation that holds the Secret as it was applied.
pub fn readable_value(object: &Node) -> Option<&Node> {
    if !is_secret(object) {
        return None;
    }
    let is_readable_copy = |annotation: &&Node| {
        let copy = serde_json::from_str(annotation.text());
        copy.is_ok_and(|copy| readable_data(&Node::from_json(&copy, Origin::NONE)).is_some())
    };
    readable_data(object).or(object["metadata"]["annotations"].children().find(is_readable_copy))
}

pub fn readable_data(object: &Node) -> Option<&Node> {
    // SOPS encrypts only the fields that its rules pick.
    let is_ciphertext = |text: &str| is_encrypted(object) && text.starts_with("ENC[");
    let mut values = object["data"].children().chain(object["stringData"].children());
    values.find(|value| {
        let text = value.scalar_text().unwrap_or_default();
        !text.is_empty() && !is_ciphertext(&text) && !is_variable(&text)
    })
}

/// Whether `text` is `${NAME}`, which a sync tool fills in.
pub fn is_variable(text: &str) -> bool {
    let name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    name.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

/// The annotations of `object` that may hold a Secret's data.
pub fn copies(object: &Node) -> impl Iterator<Item = &Entry> {
    object["metadata"]["annotations"].entries().iter().filter(|entry| {
        if is_secret(object) {
            is_opaque(entry) || repeats_data(entry.node.text(), object)
        } else {
            is_whole_secret(entry.node.text())
        }
    })
}

/// Removes a Secret's data, and each copy of one.
pub fn remove_data(object: &mut Node) {
    for key in copies(object).map(|entry| entry.key.clone()).collect::<Vec<_>>() {
        object.remove_at(&["metadata", "annotations", &key]);
    }
    if is_secret(object) {
        object.remove("data");
        object.remove("stringData");
    }
}

fn is_opaque(entry: &Entry) -> bool {
    let key = entry.key.to_ascii_lowercase();
    let text = entry.node.text().trim();
    let is_encoded = |word: &str| {
        word.len() > LONGEST_WORD || ["H4sI", "UEsD", "eyJ"].iter().any(|it| word.starts_with(it))
    };
    ["original", "applied", "applied-configuration", ".value", "token", "password"]
        .iter()
        .any(|end| key.ends_with(end))
        || text.contains(['{', '\n'])
        || text.split([' ', ',']).any(is_encoded)
}

fn repeats_data(text: &str, secret: &Node) -> bool {
    use base64::Engine as _;
    let decoded =
        |value: &str| String::from_utf8(base64::prelude::BASE64_STANDARD.decode(value).ok()?).ok();
    let values = secret["data"]
        .entries()
        .iter()
        .chain(secret["stringData"].entries())
        .map(|entry| entry.node.text());
    // A short value, such as `true`, is in many a text by chance.
    let mut forms = values.flat_map(|value| [Some(value.to_owned()), decoded(value)]).flatten();
    forms.any(|form| form.len() >= 6 && text.contains(&form))
}

fn is_whole_secret(text: &str) -> bool {
    text.starts_with('{')
        && text.contains("\"Secret\"")
        && serde_json::from_str::<serde_json::Value>(text)
            .is_ok_and(|object| object["kind"] == "Secret")
}
