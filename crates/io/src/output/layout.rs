//! The names and contents of the files in an output folder: `CLUSTER/NAMESPACE/KIND_NAME.yaml` and
//! `CLUSTER/kustomization.yaml`. A unit has the same in `CLUSTER/_units/UNIT/`.
//!
//! A name follows from the object's identity alone. No two identities share one, on case-blind file
//! systems either, and none can lead out of its folder.

use opless_data::node::Node;
use opless_data::yaml;
use opless_engine::render::Manifest;
use opless_kubernetes::object::{ObjectId, group_of};
use opless_kubernetes::schema::table;
use sha2::{Digest, Sha256};

/// What marks a file as opless's. Stored folders start with it, so it must never change.
const MARK: &str = "# Rendered by opless.";
const HEADER: &str = "# Rendered by opless. Edits here are overwritten.\n";

pub const KUSTOMIZATION: &str = "kustomization.yaml";
/// A manifest's file may come to be held as it is, so it shows where it ends.
const MANIFEST_HEADER: &str =
    "# Rendered by opless. Edits here are overwritten. The last line is `# end`.\n";
const END: &str = "# end\n";
/// Starts the second line of a kustomization whose folder lies outside its project. The path of the
/// project follows.
const OWNER: &str = "# Project: ";
/// The folder of objects that have no namespace. No namespace can have this name.
const NO_NAMESPACE: &str = "_cluster";

/// Whether a file that starts with `bytes` was written by opless.
pub fn is_ours(bytes: &[u8]) -> bool {
    bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes).starts_with(MARK.as_bytes())
}

/// The path of a manifest within its cluster's folder.
pub fn path(id: &ObjectId) -> String {
    let mut path = String::with_capacity(80);
    let is_exact = push_part(&mut path, &id.namespace, 63);
    if id.namespace.is_empty() {
        path.push_str(NO_NAMESPACE);
    } else if is_device(&path) || path == KUSTOMIZATION {
        path.push('_');
    }
    path.push('/');
    // Kinds differ by more than case, or an API server would refuse the second one's CRD.
    let mut is_exact =
        is_exact & push_part(&mut path, &id.kind.to_ascii_lowercase(), 63) & !id.kind.contains('.');
    if table::kinds()
        .iter()
        .find(|known| known.kind == id.kind)
        .is_none_or(|known| group_of(known.api_version) != id.group)
    {
        path.push('.');
        is_exact &= push_part(&mut path, &id.group, 63);
    }
    path.push('_');
    if !(is_exact & push_part(&mut path, &id.name, 100)) {
        path.push('_');
        path.extend(Sha256::digest(id.key()).iter().take(8).map(|byte| format!("{byte:02x}")));
    }
    path + ".yaml"
}

/// Appends `text`, made safe for a file name. True if that changed nothing.
fn push_part(path: &mut String, text: &str, longest: usize) -> bool {
    let start = path.len();
    for (index, c) in text.chars().take(longest).enumerate() {
        path.push(if c.is_ascii_alphanumeric() || (c == '.' && index > 0) {
            c.to_ascii_lowercase()
        } else {
            '-'
        });
    }
    path[start..] == *text
}

/// Names that Windows keeps for devices, and so cannot check out.
fn is_device(name: &str) -> bool {
    matches!(
        name.as_bytes(),
        b"con"
            | b"prn"
            | b"aux"
            | b"nul"
            | [b'c', b'o', b'm', b'1'..=b'9']
            | [b'l', b'p', b't', b'1'..=b'9']
    )
}

pub fn manifest_text(manifest: &Manifest, text: &mut String) {
    text.push_str(MANIFEST_HEADER);
    manifest.write_yaml(text);
    text.push_str(END);
}

/// Whether the text of a manifest's file lacks the end that its first line promises.
pub fn is_cut_short(text: &str) -> bool {
    text.starts_with(MANIFEST_HEADER)
        && text.lines().rfind(|line| !line.is_empty()) != Some(END.trim_end())
}

/// The paths that a kustomization lists. Read by lines, so that a merge conflict in it hides none.
pub fn listed(kustomization: &str) -> impl Iterator<Item = &str> {
    kustomization
        .lines()
        .filter_map(|line| Some(line.trim().strip_prefix("- ")?.trim_matches(['"', '\''])))
}

/// The project that a kustomization names, as a path from the output folder.
pub fn owner(kustomization: &str) -> Option<&str> {
    kustomization.lines().nth(1)?.strip_prefix(OWNER).map(str::trim_end)
}

/// Whether two texts of opless's differ in nothing but its own comments.
pub fn has_same_content(old: &str, new: &str) -> bool {
    let is_content = |line: &&str| {
        !line.starts_with(MARK) && !line.starts_with(OWNER) && *line != END.trim_end()
    };
    !is_cut_short(old) && old.lines().filter(is_content).eq(new.lines().filter(is_content))
}

/// Lists `paths` in their order, which is apply order.
pub fn kustomization_text<'a>(paths: impl Iterator<Item = &'a str>, owner: Option<&str>) -> String {
    let resources = Node::list(paths.map(Node::from), Default::default());
    let mut text = HEADER.to_owned();
    text.extend(owner.map(|owner| format!("{OWNER}{owner}\n")));
    let header = [
        ("apiVersion", "kustomize.config.k8s.io/v1beta1".into()),
        ("kind", "Kustomization".into()),
    ];
    yaml::emit(&Node::object(header.into_iter().chain([("resources", resources)])), &mut text);
    text
}

/// The line of a kustomization that makes kustomize build `config_map`. So it has no file, and is
/// never taken for a manifest to hold or to guard.
pub fn generator_line(config_map: &Node) -> String {
    let metadata = &config_map["metadata"];
    let literals = config_map["data"]
        .entries()
        .iter()
        .map(|entry| format!("{}={}", entry.key, entry.node.text()));
    let generator = serde_json::json!([{
        "name": metadata["name"],
        "namespace": metadata["namespace"],
        "literals": literals.collect::<Vec<_>>(),
        "options": {
            "disableNameSuffixHash": true,
            "labels": metadata["labels"],
            "annotations": metadata["annotations"],
        },
    }]);
    format!("configMapGenerator: {generator}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path_of(key: &str) -> String {
        path(&ObjectId::parse(key).unwrap())
    }

    #[test]
    fn ordinary_objects_get_readable_names() {
        assert_eq!(path_of("apps/Deployment/retail/shop"), "retail/deployment_shop.yaml");
        assert_eq!(
            path_of("cert-manager.io/Certificate/a/b.c"),
            "a/certificate.cert-manager.io_b.c.yaml"
        );
        assert_eq!(path_of("/Namespace//con"), "_cluster/namespace_con.yaml");
    }

    #[test]
    fn odd_names_neither_collide_nor_escape() {
        let long = "x".repeat(250);
        let names = [
            "view",
            "View",
            "system:view",
            "system-view",
            "system_view",
            "../x",
            "..",
            "a\\b",
            "é",
            &long,
            &format!("{long}y"),
        ];
        let mut paths: Vec<String> = names
            .iter()
            .map(|name| path_of(&format!("rbac.authorization.k8s.io/Role/../{name}")))
            .collect();
        for path in &paths {
            assert!(
                path.len() < 255
                    && path.matches('/').count() == 1
                    && !path.starts_with('.')
                    && *path == path.to_lowercase(),
                "{path}"
            );
        }
        paths.sort();
        paths.dedup();
        assert_eq!(paths.len(), names.len());
    }
}
