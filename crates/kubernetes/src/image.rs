//! The parts of a container image's reference.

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
