//! What to render, as the project file and the flags say it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use smol_str::SmolStr;

use super::fleet::Fleet;
use super::{Guards, Part};
use crate::data::diagnostic::{Diagnostic, Diagnostics, quote};
use crate::data::node::{Entry, FieldPath, Node};
use crate::data::source::Origin;
use crate::engine::pack::release::check_requires;
use crate::engine::{formats, ledger};
use crate::kubernetes::image;
use crate::kubernetes::placeholders::Placeholders;
use crate::kubernetes::pod_security::Standard;
use crate::kubernetes::rules::Rules;
use crate::kubernetes::schema::Release;
use crate::kubernetes::selector::Selector;

/// The path that stands for standard input.
pub const STDIN: &str = "-";

/// The lists in a project file whose entries are targets, or have one.
pub const TARGETS: [&[&str]; 4] = [&["patches"], &["removal", "protect"], &["removal", "free"], &["drift", "ignore"]];

/// A path, and where the project file names it.
#[derive(Clone, Debug)]
pub struct Named {
    pub path: PathBuf,
    pub origin: Origin,
}

impl From<PathBuf> for Named {
    fn from(path: PathBuf) -> Named {
        Named { path, origin: Origin::NONE }
    }
}

/// `[CLUSTER=]PATH`.
#[derive(Clone, Debug)]
pub struct SnapshotPath {
    pub cluster: Option<SmolStr>,
    pub file: Named,
}

impl SnapshotPath {
    pub fn parse(text: &str, folder: &Path, origin: Origin) -> SnapshotPath {
        let (cluster, path) = match text.split_once('=') {
            Some((cluster, path)) if is_cluster_name(cluster) => (Some(cluster.into()), path),
            _ => (None, text),
        };
        SnapshotPath { cluster, file: Named { path: resolve(folder, Path::new(path)), origin } }
    }
}

#[derive(Clone, Debug)]
pub enum PackPath {
    Builtin(String, Origin),
    /// A pack, or a folder of packs.
    Folder(Named),
    /// A published pack, which is read from its committed copy.
    Remote(crate::engine::pack::Remote),
}

impl PackPath {
    fn from_entry(entry: &Node, folder: &Path) -> Result<PackPath, Diagnostic> {
        match entry.as_str() {
            Some(text) => Ok(PackPath::parse(text, folder, entry.origin)),
            None if entry.is_map() => crate::engine::pack::Remote::from_entry(entry, None).map(PackPath::Remote),
            None => Err(Diagnostic::error(format!("a pack must be a string or a map, not {}", entry.type_name()))
                .at(entry.origin)),
        }
    }

    pub fn parse(text: &str, folder: &Path, origin: Origin) -> PackPath {
        match text.strip_prefix("builtin:") {
            Some(name) => PackPath::Builtin(name.to_owned(), origin),
            None => PackPath::Folder(Named { path: folder.join(text), origin }),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// The folder of the project file, if there is one.
    pub root: Option<PathBuf>,
    /// Its `metadata.name`, or null.
    pub name: Node,
    pub resources: Vec<Named>,
    pub observed: Vec<SnapshotPath>,
    /// `None` for every built-in pack.
    pub packs: Option<Vec<PackPath>>,
    /// Where `opless.lock` and `opless-packs/` are. `None` for the working directory.
    pub lock_folder: Option<PathBuf>,
    pub schemas: Vec<Named>,
    pub policies: Vec<Named>,
    pub output: Option<PathBuf>,
    /// The name of the notice of waits in the output folder, if it has one.
    pub wait_notice: Option<SmolStr>,
    pub cluster: SmolStr,
    pub namespace: SmolStr,
    /// `validate: warn`.
    pub lenient: bool,
    pub rules: Rules,
    pub pod_security: Option<Standard>,
    pub placeholders: Placeholders,
    /// By pack name.
    pub values: Node,
    /// Each as `PACK.KEY=VALUE`.
    pub set: Vec<String>,
    /// Whether a flag chose the packs, so that the project file may hold values for others.
    pub packs_replaced: bool,
    /// Whether the packs are only described, so that the values that they require may be missing.
    pub describes_only: bool,
    /// The project file's `patches`.
    pub patches: Node,
    /// Each field of `drift.ignore`, after its target.
    pub drift_ignore: Vec<(Node, FieldPath)>,
    pub removal: Guards,
    /// The ledger's folder, whether or not it exists; `None` if there is no place for one.
    pub ledger: Option<PathBuf>,
    /// The namespace that all goes to, if this is a preview.
    pub preview: Option<SmolStr>,
    /// Whether a file of the project is as an earlier release had it, so that `opless upgrade` is due.
    pub is_outdated: bool,
    /// Whether a snapshot may lack its end, as one that was shortened for a test case does.
    pub takes_short_snapshots: bool,
    /// Snapshots and output that a flag replaced. They are still no resources.
    pub replaced: Vec<PathBuf>,
    /// By name, a tag or a digest.
    pub images: Node,
    /// What it is put together from; none if it has no `extends`, `layers` or `clusters`.
    pub parts: Arc<[Part]>,
    pub fleet: Option<Arc<Fleet>>,
    /// The clusters that flags narrow a fleet to.
    pub selected: Option<Arc<BTreeSet<SmolStr>>>,
    /// Where each part's entries start in `packs`. A pack replaces that of its name from an earlier part.
    pub pack_starts: Vec<usize>,
    /// Whether a flag chose the namespace.
    pub namespace_replaced: bool,
}

/// A cluster's name is also a folder's.
pub fn is_cluster_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    name.len() <= 200 && name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.bytes().all(is_allowed)
}

pub fn bad_cluster_name(name: &Node) -> Diagnostic {
    let error = Diagnostic::error(format!("{} cannot be a cluster's name", name.quoted())).at(name.origin);
    error.hint("it names a folder too: use letters, digits, `-`, `_` and `.`, and start with a letter or a digit")
}

/// `path` from `folder`, unless it stands for standard input.
pub fn resolve(folder: &Path, path: &Path) -> PathBuf {
    if path == Path::new(STDIN) { path.to_owned() } else { folder.join(path) }
}

impl Settings {
    /// The settings in a Project document whose paths are relative to `root`.
    pub fn from_document(document: &Node, root: &Path) -> Result<Settings, Diagnostics> {
        let project = checked(document)?;
        let paths = |list: &Node| {
            list.items().iter().map(|path| Named { path: root.join(path.text()), origin: path.origin }).collect()
        };
        let packs = |list: &Node| -> Result<_, Diagnostic> {
            list.items().iter().map(|pack| PackPath::from_entry(pack, root)).collect()
        };
        let mut settings = Settings {
            root: Some(root.to_owned()),
            name: project["metadata"]["name"].clone(),
            resources: project.get("resources").map_or_else(|| vec![root.join(".").into()], paths),
            observed: project["observed"]
                .items()
                .iter()
                .map(|path| SnapshotPath::parse(path.text(), root, path.origin))
                .collect(),
            packs: project.get("packs").map(packs).transpose()?,
            lock_folder: Some(root.to_owned()),
            ledger: Some(root.join(ledger::FOLDER)),
            schemas: paths(&project["schemas"]),
            policies: paths(&project["policies"]),
            output: project["output"].as_str().map(|output| root.join(output)),
            wait_notice: project["waitNotice"].scalar_text(),
            lenient: project["validate"].text() == "warn",
            values: project["values"].clone(),
            patches: project["patches"].clone(),
            images: project["images"].clone(),
            ..Settings::default()
        };
        let mut errors = faults_in(&project);
        settings.removal = Guards::new(&project["removal"], &mut errors);
        match project.get("cluster") {
            Some(name) if !is_cluster_name(name.text()) => errors.push(bad_cluster_name(name)),
            Some(name) => settings.cluster = name.text().into(),
            None => {}
        }
        if let Some(namespace) = project.get("namespace") {
            match checked_namespace(namespace.text()) {
                Ok(name) => settings.namespace = name,
                Err(error) => errors.push(error.at(namespace.origin)),
            }
        }
        if let Some(range) = project.get("nodePortRange") {
            let ends = range
                .text()
                .split_once('-')
                .and_then(|(low, high)| low.trim().parse::<u16>().ok().zip(high.trim().parse::<u16>().ok()));
            match ends.filter(|(low, high)| low <= high) {
                Some((low, high)) => settings.rules.node_ports = low.into()..=high.into(),
                None => errors
                    .push(Diagnostic::error("`nodePortRange` must be two ports, such as 30000-32767").at(range.origin)),
            }
        }
        match project.get("kubernetes").map(Release::of).transpose() {
            Ok(release) => settings.rules.release = release.unwrap_or_default(),
            Err(error) => errors.push(error),
        }
        settings.pod_security = Standard::new(&project["podSecurity"], settings.rules.release);
        settings.placeholders = Placeholders(project["placeholders"].clone());
        for rule in project["drift"]["ignore"].items() {
            for field in rule["fields"].items() {
                match FieldPath::parse(field.text()).filter(|_| !field.text().starts_with('/')) {
                    Some(path) => settings.drift_ignore.push((rule["target"].clone(), path)),
                    None => errors.push(
                        Diagnostic::error(format!("{} is not the path of a field", field.quoted()))
                            .at(field.origin)
                            .hint("write it as `drift` shows it, such as `spec.containers[name=web].image`"),
                    ),
                }
            }
        }
        if errors.is_empty() { Ok(settings) } else { Err(errors) }
    }

    /// What a command is given to render this: the project's folder, or else its resources.
    pub fn paths(&self) -> Vec<PathBuf> {
        match &self.root {
            Some(root) => vec![Path::new(".").join(root)],
            None => self.resources.iter().map(|named| named.path.clone()).collect(),
        }
    }

    /// The namespace of what a cluster-wide resource gives, if its template states none.
    pub fn default_namespace(&self) -> &SmolStr {
        self.preview.as_ref().unwrap_or(&self.namespace)
    }
}

pub fn checked_namespace(namespace: &str) -> Result<SmolStr, Diagnostic> {
    // A pack's name follows the same rule: both are DNS labels.
    if !crate::engine::pack::is_pack_name(namespace) {
        return Err(Diagnostic::error(format!("{} cannot be a namespace", quote(namespace)))
            .hint("use up to 63 lower-case letters, digits and dashes"));
    }
    Ok(namespace.into())
}

/// A valid Project document. Elsewhere a key with no value is unset; where that would pick everything, it is an error.
pub fn checked(document: &Node) -> Result<Node, Diagnostics> {
    check_requires(document)?;
    let own = document["clusters"].entries().iter().map(|cluster| &cluster.node).chain([document]);
    let listed =
        own.flat_map(|own| TARGETS.iter().flat_map(move |path| path.iter().fold(own, |node, key| &node[*key]).items()));
    let blanks = listed.chain(document["layers"].items()).flat_map(|entry| {
        let keys = entry.get("target").unwrap_or(entry).entries().iter();
        keys.filter(|key| key.node.is_null() && (key.key == "clusters" || entry.has("delete")))
    });
    let error = |key: &Entry| {
        Diagnostic::error(format!("`{}` has no value", key.key))
            .at(key.origin)
            .hint("give it one; or, to pick all, remove the key")
    };
    match blanks.map(error).collect::<Diagnostics>() {
        errors if errors.is_empty() => formats::PROJECT.check(document),
        errors => Err(errors),
    }
}

/// The faults in the images, patches and targets of a project file that its schema cannot find.
pub fn faults_in(document: &Node) -> Diagnostics {
    let mut errors = Vec::new();
    for entry in document["images"].entries() {
        if image::split(&entry.key).0 != entry.key {
            let error =
                Diagnostic::error(format!("{} is not the name of an image", quote(&entry.key))).at(entry.origin);
            errors.push(error.hint("the key is the name alone, and the value is the tag or digest"));
        } else if !image::is_version(entry.node.text()) {
            let error =
                Diagnostic::error(format!("{} is not a tag or a digest", entry.node.quoted())).at(entry.node.origin);
            errors.push(
                error.hint("write it as `1.4.2`, `sha256:…` or `1.4.2@sha256:…`; to change the name, use a patch"),
            );
        }
    }
    for patch in document["patches"].items() {
        let deletes = patch["delete"].as_bool() == Some(true);
        if deletes == patch.has("patch") {
            errors.push(Diagnostic::error("a patch takes either `patch` or `delete: true`").at(patch.origin));
        } else if deletes && !["kind", "name", "labels"].iter().any(|key| !patch["target"][*key].is_empty()) {
            let error =
                Diagnostic::error("this patch does not say which objects it deletes").at(patch["target"].origin);
            errors.push(error.hint("give its target a `kind`, a `name` or `labels`"));
        }
    }
    for path in TARGETS {
        let entries = path.iter().fold(document, |node, key| &node[*key]).items().iter();
        let selectors = entries.filter_map(|entry| entry.get("target").unwrap_or(entry).get("clusters"));
        errors.extend(selectors.filter_map(|written| Selector::of(written).err()));
    }
    errors
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            root: None,
            name: Node::default(),
            resources: Vec::new(),
            observed: Vec::new(),
            packs: None,
            lock_folder: None,
            schemas: Vec::new(),
            policies: Vec::new(),
            output: None,
            wait_notice: None,
            cluster: "local".into(),
            namespace: "default".into(),
            lenient: false,
            rules: Rules::default(),
            pod_security: None,
            placeholders: Placeholders::default(),
            values: Node::default(),
            set: Vec::new(),
            packs_replaced: false,
            describes_only: false,
            patches: Node::default(),
            drift_ignore: Vec::new(),
            removal: Guards::default(),
            ledger: None,
            preview: None,
            is_outdated: false,
            takes_short_snapshots: false,
            replaced: Vec::new(),
            images: Node::default(),
            parts: Arc::default(),
            fleet: None,
            selected: None,
            pack_starts: Vec::new(),
            namespace_replaced: false,
        }
    }
}
