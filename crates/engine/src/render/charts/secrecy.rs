//! Follows secrets through a chart. Helm's templates are not traced, so this compares the values
//! that went in with the objects that came out.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use opless_data::node::Node;
use opless_data::passwords::Passwords;
use opless_data::source::Sources;

use crate::chart::ChartOutput;

/// A shorter value is inside many a text by chance. It counts only as a whole value of a Secret.
const DISTINCT: usize = 6;

/// Marks each of a release's `values` that its chart put into `secret`.
pub fn mark_values_in(secret: &Node, values: &Node, sources: &Sources) {
    let encoded = secret["data"].children().filter_map(|it| decoded(it.text()));
    let plain = secret["stringData"].children().filter_map(Node::scalar_text).map(String::from);
    let texts: Vec<String> = encoded.chain(plain).collect();
    for_each_scalar(values, &mut |value, own| {
        let has_it = |text: &String| text == own || (own.len() >= DISTINCT && text.contains(own));
        if texts.iter().any(has_it) {
            sources.mark_secret(value.origin);
        }
    });
}

/// Tells `passwords` the forms that `b64enc` and `urlquery` may have given to those among `values`.
pub fn follow_passwords(values: &Node, output: &ChartOutput, passwords: &Passwords) {
    let mut has_any = false;
    for_each_scalar(values, &mut |_, text| {
        has_any |= passwords.is_in(text);
        passwords.follow(text, || vec![url_query(text).into()]);
    });
    if !has_any {
        return;
    }
    let is_base64 = |it: char| it.is_ascii_alphanumeric() || "+/=".contains(it);
    for object in &output.objects {
        for_each_scalar(&object.node, &mut |_, text| {
            // In `KEY=VALUE`, the first `=` is no padding.
            let words = text.split(|it| !is_base64(it));
            for word in words.flat_map(|it| [it, it.split_once('=').unwrap_or_default().1]) {
                passwords.follow(&decoded(word).unwrap_or_default(), || vec![word.into()]);
            }
        });
    }
}

/// Each string and each number, with its text, unless that is empty.
fn for_each_scalar(node: &Node, visit: &mut dyn FnMut(&Node, &str)) {
    match node.scalar_text() {
        Some(text) if text.is_empty() || node.as_bool().is_some() => {}
        Some(text) => visit(node, &text),
        None => node.children().for_each(|child| for_each_scalar(child, visit)),
    }
}

fn decoded(text: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(text.replace('\n', "")).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// As Go's `url.QueryEscape`.
fn url_query(text: &str) -> String {
    let escaped = |byte: u8| match byte {
        b' ' => "+".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(escaped).collect()
}
