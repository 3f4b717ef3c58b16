//! The plural of a kind whose CRD is not at hand.

/// By the convention that CRD generators follow.
pub fn guess_plural(kind: &str) -> String {
    let name = kind.to_ascii_lowercase();
    match name.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'i', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if ["s", "x", "z", "ch", "sh"].iter().any(|end| name.ends_with(end)) => name + "es",
        None => name + "s",
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn plurals_follow_english() {
        let plurals = ["App", "Policy", "Gateway", "Class", "Box", "Mesh"].map(super::guess_plural);
        assert_eq!(plurals, ["apps", "policies", "gateways", "classes", "boxes", "meshes"]);
    }
}
