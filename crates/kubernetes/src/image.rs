//! The parts of a container image's reference.

use std::sync::LazyLock;

use opless_data::node::{Entry, Node};
use regex::Regex;

/// The image `name` with a tag, a digest or both.
pub fn with_version(name: &str, version: &str) -> String {
    let version = version.trim_start_matches('@');
    let mark = if version.contains(':') && !version.contains('@') { '@' } else { ':' };
    format!("{name}{mark}{version}")
}

/// The ways to write the default registry, the full one first.
const DEFAULT_REGISTRY: [&str; 3] = ["docker.io/", "index.docker.io/", ""];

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

/// `name` as a container runtime completes it: `nginx` is `docker.io/library/nginx`.
pub fn full_name(name: &str) -> String {
    match in_default_registry(name) {
        Some(path) if path.contains('/') => format!("{}{path}", DEFAULT_REGISTRY[0]),
        Some(path) => format!("{}library/{path}", DEFAULT_REGISTRY[0]),
        None => name.to_owned(),
    }
}

/// The entry of `map` whose key names the same image as `name`, in any spelling.
pub fn entry<'a>(map: &'a Node, name: &str) -> Option<&'a Entry> {
    if in_default_registry(name).is_none() {
        return map.entry(name);
    }
    let full = full_name(name);
    let long = &full[DEFAULT_REGISTRY[0].len()..];
    let paths = [long, long.strip_prefix("library/").unwrap_or(long)];
    let spellings = DEFAULT_REGISTRY.iter().flat_map(|start| paths.map(|it| [start, it].concat()));
    spellings.filter_map(|key| map.entry(&key)).find(|entry| full_name(&entry.key) == full)
}

/// `name` without its registry, if that is the default one.
fn in_default_registry(name: &str) -> Option<&str> {
    let is_host = |first: &str| {
        first == "localhost" || first.contains(|c: char| ".:".contains(c) || c.is_uppercase())
    };
    match name.split_once('/') {
        Some(("docker.io" | "index.docker.io", path)) => Some(path),
        Some((first, _)) if is_host(first) => None,
        _ => Some(name),
    }
}
