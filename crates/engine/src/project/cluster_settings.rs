//! The settings that may differ between clusters.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::{FieldPath, Node};
use opless_kubernetes::pod_security::Standard;
use opless_kubernetes::rules::Rules;
use opless_kubernetes::schema::Release;
use opless_kubernetes::sync::placeholders::Placeholders;
use opless_kubernetes::sync::substitution;
use smol_str::SmolStr;

use super::Guards;
use super::namespaces::{DEFAULT_NAMESPACE, FileNamespaces};
use super::paths::{Named, PackPath};
use super::pins::ImagePath;
use crate::chart::ChartEntry;

#[derive(Clone, Debug)]
pub struct ClusterSettings {
    /// `None` for every built-in pack.
    pub packs: Option<Vec<PackPath>>,
    /// Where each part's entries start in `packs`. A pack replaces that of its name from an earlier
    /// part.
    pub pack_starts: Vec<usize>,
    pub charts: Vec<ChartEntry>,
    pub schemas: Vec<Named>,
    pub policies: Vec<Named>,
    /// That of the objects whose project file has none of its own.
    pub namespace: SmolStr,
    /// Empty until the objects are read.
    pub file_namespaces: Arc<FileNamespaces>,
    /// `validate: warn`.
    pub lenient: bool,
    pub rules: Rules,
    pub pod_security: Option<Standard>,
    pub placeholders: Placeholders,
    /// By pack name.
    pub values: Node,
    /// The project file's `patches`.
    pub patches: Node,
    /// By name, a tag or a digest.
    pub images: Node,
    pub image_paths: Vec<ImagePath>,
    /// Each field of `drift.ignore`, after its target.
    pub drift_ignore: Vec<(Node, FieldPath)>,
    pub removal: Guards,
}

impl ClusterSettings {
    /// Those in a Project document that fits its schema. What else is wrong goes to `errors`.
    pub(super) fn new(project: &Node, root: &Path, errors: &mut Diagnostics) -> ClusterSettings {
        let mut rules = Rules::default();
        if let Some(ports) = read(project.get("nodePortRange"), port_range, errors) {
            rules.node_ports = ports;
        }
        rules.release = read(project.get("kubernetes"), Release::of, errors).unwrap_or_default();
        errors.extend(misnamed_placeholders(&project["placeholders"]));
        let packs = |list: &Node| {
            list.items().iter().map(|pack| PackPath::from_entry(pack, root)).collect()
        };
        ClusterSettings {
            packs: read(project.get("packs"), packs, errors),
            pack_starts: Vec::new(),
            charts: ChartEntry::all(&project["charts"], root),
            schemas: Named::all(&project["schemas"], root),
            policies: Named::all(&project["policies"], root),
            namespace: project["namespace"].as_str().unwrap_or(DEFAULT_NAMESPACE).into(),
            file_namespaces: Arc::default(),
            lenient: project["validate"].text() == "warn",
            pod_security: Standard::new(&project["podSecurity"], rules.release),
            rules,
            placeholders: Placeholders(project["placeholders"].clone()),
            values: project["values"].clone(),
            patches: project["patches"].clone(),
            images: project["images"].clone(),
            image_paths: ImagePath::all(&project["imagePaths"]),
            drift_ignore: ignored_fields(&project["drift"]["ignore"], errors),
            removal: Guards::new(&project["removal"], errors),
        }
    }
}

fn misnamed_placeholders(placeholders: &Node) -> impl Iterator<Item = Diagnostic> {
    let misnamed = placeholders.entries().iter().filter(|it| !substitution::is_name(&it.key));
    misnamed.map(|entry| {
        Diagnostic::error("this key of `placeholders` is no name of a variable")
            .at(entry.node.origin)
            .hint("write the name alone, in letters, digits and `_`: `{DOMAIN: example.com}`")
    })
}

impl Default for ClusterSettings {
    fn default() -> ClusterSettings {
        ClusterSettings::new(&Node::default(), Path::new(""), &mut Vec::new())
    }
}

/// The value of a key that is stated and valid.
fn read<T>(
    stated: Option<&Node>,
    parse: impl Fn(&Node) -> Result<T, Diagnostic>,
    errors: &mut Diagnostics,
) -> Option<T> {
    parse(stated?).map_err(|error| errors.push(error)).ok()
}

fn port_range(range: &Node) -> Result<RangeInclusive<i64>, Diagnostic> {
    let port = |text: &str| text.trim().parse::<u16>().ok();
    let (low, high) = range.text().split_once('-').unwrap_or_default();
    match (port(low), port(high)) {
        (Some(low), Some(high)) if low <= high => Ok(low.into()..=high.into()),
        _ => Err(Diagnostic::error("`nodePortRange` must be two ports, such as 30000-32767")
            .at(range.origin)),
    }
}

fn ignored_fields(rules: &Node, errors: &mut Diagnostics) -> Vec<(Node, FieldPath)> {
    let mut fields = Vec::new();
    for rule in rules.items() {
        for field in rule["fields"].items() {
            match FieldPath::parse(field.text()) {
                Some(path) if !field.text().starts_with('/') => {
                    fields.push((rule["target"].clone(), path))
                }
                _ => errors.push(
                    Diagnostic::error(format!("{} is not the path of a field", field.quoted()))
                        .at(field.origin)
                        .hint(
                            "write it as `drift` shows it, such as \
                             `spec.containers[name=web].image`",
                        ),
                ),
            }
        }
    }
    fields
}
