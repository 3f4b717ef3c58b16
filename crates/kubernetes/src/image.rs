//! The parts of a container image's reference.

use std::sync::LazyLock;

use regex::Regex;

/// Whether a server can parse `image`. It takes one that it cannot, which then fails on the node.
pub fn is_reference(image: &str) -> bool {
    static GRAMMAR: LazyLock<Regex> = LazyLock::new(|| {
        let label = "[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?";
        let host = format!(r"({label}(\.{label})*|\[[a-fA-F0-9:]+\])(:[0-9]+)?");
        let part = "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*";
        let tag = "[a-zA-Z0-9_][a-zA-Z0-9_.-]*";
        let digest = "sha(256|384|512):[a-f0-9]+";
        Regex::new(&format!("^({host}/)?{part}(/{part})*(:{tag})?(@{digest})?$")).unwrap()
    });
    let name = split(image).0;
    let is_image_id = image.len() == 64 && image.bytes().all(|byte| byte.is_ascii_hexdigit());
    // The limit of 255 includes the `library/` that a name with no folder gets.
    let most = if name.contains('/') { 255 } else { 247 };
    name.len() <= most && !is_image_id && GRAMMAR.is_match(image)
}

/// Its name, and what follows that without the first `:` or `@`: a tag, a digest, `TAG@DIGEST`, or
/// nothing.
pub fn split(image: &str) -> (&str, &str) {
    let before_digest = image.split('@').next().unwrap_or(image);
    let end = before_digest
        .rfind(':')
        .filter(|colon| !before_digest[*colon..].contains('/'))
        .unwrap_or(before_digest.len());
    (&image[..end], image.get(end + 1..).unwrap_or(""))
}

/// Whether `text` is a tag, a digest, or `TAG@DIGEST`.
pub fn is_version(text: &str) -> bool {
    let is_tag = |tag: &str| {
        (1..=128).contains(&tag.len())
            && tag.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
            && !tag.starts_with(['.', '-'])
    };
    let is_digest = |digest: &str| {
        digest.split_once(':').is_some_and(|(kind, hex)| {
            is_tag(kind) && hex.len() >= 32 && hex.chars().all(|c| c.is_ascii_hexdigit())
        })
    };
    match text.split_once('@') {
        Some((tag, digest)) => (tag.is_empty() || is_tag(tag)) && is_digest(digest),
        None => is_tag(text) || is_digest(text),
    }
}
