//! The clusters that a project describes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote, suggest};
use opless_data::node::{Entry, Node};
use opless_data::source::Origin;
use opless_data::words::is_slip;
use opless_kubernetes::object::CLUSTER_ANNOTATION;
use opless_kubernetes::schema::Release;
use opless_kubernetes::selector::{Selector, is_label_key, is_label_value};
use sha2::{Digest, Sha256};
use smol_str::SmolStr;

use super::names::{bad_cluster_name, is_cluster_name};
use super::part::{INHERITED_HINT, Part};

#[derive(Debug)]
pub struct Fleet {
    pub clusters: BTreeMap<SmolStr, Cluster>,
    /// What templates see as `clusters`.
    pub for_templates: Node,
    /// Whether the project has the key `clusters`. Each cluster then has objects of its own.
    /// Otherwise there is one, and an annotation may send its objects to any other. This is for
    /// the code that reads settings. Commands ask [`Fleet::home_of`] or [`Fleet::unnamed`].
    pub is_listed: bool,
    digest: OnceLock<[u8; 32]>,
}

#[derive(Debug)]
pub struct Cluster {
    /// With `opless.dev/cluster`.
    pub labels: Node,
    pub aliases: Vec<SmolStr>,
    /// Its kubeconfig context.
    pub context: Option<SmolStr>,
    /// Its entry of `clusters`, less its settings.
    pub written: Node,
}

/// The labels of a cluster that the project does not describe.
pub fn only_name(name: &str) -> Node {
    Node::object([(CLUSTER_ANNOTATION, name.into())])
}

impl Fleet {
    /// The fleet of a project without `clusters`.
    pub fn of_one(name: &str, release: Release) -> Fleet {
        let cluster = Cluster {
            labels: only_name(name),
            aliases: Vec::new(),
            context: None,
            written: Node::default(),
        };
        let described = for_templates(&cluster.labels, Some(release.to_string().into()));
        Fleet {
            for_templates: Node::object([(SmolStr::from(name), described)]),
            clusters: BTreeMap::from([(name.into(), cluster)]),
            is_listed: false,
            digest: OnceLock::new(),
        }
    }

    /// `written` is the project's `clusters`.
    pub(super) fn listed(written: &Node, parts: &[Part]) -> Result<Fleet, Diagnostics> {
        let errors = faults_in(written);
        if !errors.is_empty() {
            return Err(errors);
        }
        let entries = written.entries().iter();
        let clusters: BTreeMap<_, _> =
            entries.map(|entry| (entry.key.clone(), Cluster::new(entry))).collect();
        let releases: Vec<&Part> =
            parts.iter().filter(|part| part.document.has("kubernetes")).collect();
        let describe = |(name, cluster): (&SmolStr, &Cluster)| {
            let stated = releases.iter().rfind(|part| part.applies_to(&cluster.labels));
            let release = stated.and_then(|part| part.document["kubernetes"].scalar_text());
            (name.clone(), for_templates(&cluster.labels, release))
        };
        let for_templates = Node::object(clusters.iter().map(describe));
        Ok(Fleet { clusters, for_templates, is_listed: true, digest: OnceLock::new() })
    }

    /// A digest of what templates see as `clusters`.
    pub fn digest(&self) -> &[u8; 32] {
        self.digest.get_or_init(|| Sha256::digest(self.for_templates.json_text()).into())
    }

    /// The name of the cluster that has `name` as its own or as an alias.
    pub fn find(&self, name: &str) -> Option<&SmolStr> {
        let by_alias = || {
            self.clusters
                .iter()
                .find(|(_, cluster)| cluster.aliases.iter().any(|alias| alias == name))
        };
        self.clusters.get_key_value(name).or_else(by_alias).map(|(name, _)| name)
    }

    /// The described cluster whose files and settings serve the cluster `name`. A cluster that
    /// only a pack names has none.
    pub fn home_of(&self, name: &str) -> Option<&SmolStr> {
        self.unnamed().or_else(|| Some(self.clusters.get_key_value(name)?.0))
    }

    /// The cluster that reports need not name, since the project lists none.
    pub fn unnamed(&self) -> Option<&SmolStr> {
        if self.is_listed { None } else { self.clusters.keys().next() }
    }

    pub fn picked_by<'a>(&'a self, selector: &'a Selector) -> impl Iterator<Item = &'a SmolStr> {
        self.clusters
            .iter()
            .filter(|(_, cluster)| selector.picks(&cluster.labels))
            .map(|(name, _)| name)
    }

    /// An error if `selector` names a label or a value that no cluster has. Negated, such a slip
    /// would pick the very clusters that it was to leave out.
    pub fn require_labels(&self, selector: &Selector) -> Result<(), Diagnostic> {
        let labels = || self.clusters.values().map(|cluster| &cluster.labels);
        let error = |what: String| {
            let shown = quote(&selector.to_string());
            Diagnostic::error(format!("the selector {shown} names {what}, which no cluster has"))
                .at(selector.origin)
        };
        for (key, values) in selector.names() {
            // Without `clusters`, an annotation may name any cluster.
            if key == CLUSTER_ANNOTATION && !self.is_listed {
                continue;
            }
            let known = || labels().filter_map(|labels| labels.get(key)).map(Node::text);
            if known().next().is_none() {
                let keys = labels().flat_map(Node::entries).map(|label| label.key.as_str());
                let hint =
                    self.by_name(selector).or_else(|| suggest(key, BTreeSet::from_iter(keys)));
                return Err(error(format!("the label {}", quote(key))).maybe_hint(hint));
            }
            if let Some(value) = values.iter().find(|value| known().all(|it| it != *value)) {
                let hint = suggest(value, BTreeSet::from_iter(known()));
                return Err(error(format!("the value {}", quote(value))).maybe_hint(hint));
            }
        }
        Ok(())
    }

    /// As [`Fleet::require_labels`], for an inherited selector. That may name the labels of another
    /// project's clusters, so only a plain slip is an error.
    pub fn require_no_slip(&self, selector: &Selector) -> Result<(), Diagnostic> {
        let Err(error) = self.require_labels(selector) else { return Ok(()) };
        let labels = || self.clusters.values().flat_map(|cluster| cluster.labels.entries());
        let is_slip_among = |written: &str, known: Vec<&str>| {
            !known.contains(&written) && known.iter().any(|it| is_slip(written, it))
        };
        let has_slip = selector.names().any(|(key, values)| {
            let known = || labels().filter(|label| label.key == key).map(|it| it.node.text());
            is_slip_among(key, labels().map(|label| label.key.as_str()).collect())
                || values.iter().any(|value| is_slip_among(value, known().collect()))
        });
        if has_slip { Err(error.hint(INHERITED_HINT)) } else { Ok(()) }
    }

    /// What to write in place of a selector that has clusters' names for labels.
    fn by_name(&self, selector: &Selector) -> Option<String> {
        let names: Vec<&str> =
            selector.names().filter_map(|(key, _)| Some(self.find(key)?.as_str())).collect();
        let right = match names[..] {
            [] => return None,
            [name] => format!("{CLUSTER_ANNOTATION}={name}"),
            _ => format!("{CLUSTER_ANNOTATION} in ({})", names.join(",")),
        };
        Some(format!("a selector goes by labels; to pick by name, write `{right}`"))
    }

    pub fn unknown(&self, name: &str) -> Diagnostic {
        let known =
            self.clusters.iter().flat_map(|(name, cluster)| cluster.aliases.iter().chain([name]));
        let error = Diagnostic::error(format!("the project has no cluster {}", quote(name)));
        error
            .maybe_hint(suggest(name, known.map(SmolStr::as_str)))
            .hint("`opless clusters` lists them")
    }
}

impl Cluster {
    fn new(entry: &Entry) -> Cluster {
        let mut labels = entry.node["labels"].clone();
        labels.set(CLUSTER_ANNOTATION, entry.key.as_str().into());
        let aliases =
            entry.node["aliases"].items().iter().map(|alias| alias.text().into()).collect();
        let context = entry.node["context"].scalar_text();
        Cluster { labels, aliases, context, written: entry.node.clone() }
    }
}

/// What is wrong with a project's `clusters`, though it fits the schema.
fn faults_in(written: &Node) -> Diagnostics {
    let mut errors = Vec::new();
    let mut names: BTreeMap<&str, Origin> =
        written.entries().iter().map(|it| (it.key.as_str(), it.origin)).collect();
    if names.is_empty() {
        let error = Diagnostic::error("`clusters` lists no cluster").at(written.origin);
        errors.push(error.hint("add one, or remove the key"));
    }
    for entry in written.entries() {
        if !is_cluster_name(&entry.key) {
            errors.push(bad_cluster_name(&Node::string(entry.key.clone(), entry.origin)));
        }
        errors.extend(entry.node["labels"].entries().iter().filter_map(bad_label));
        for alias in entry.node["aliases"].items() {
            if let Some(other) = names.insert(alias.text(), alias.origin) {
                let message = format!(
                    "the name {} is given to two clusters, or twice to one",
                    alias.quoted()
                );
                let error =
                    Diagnostic::error(message).at(alias.origin).labelled(other, "also here");
                errors.push(error.hint("a name or an alias picks one cluster: remove one"));
            }
        }
    }
    errors
}

fn bad_label(label: &Entry) -> Option<Diagnostic> {
    if is_label_key(&label.key)
        && is_label_value(label.node.text())
        && label.key != CLUSTER_ANNOTATION
    {
        return None;
    }
    let shown = quote(&format!("{}: {}", label.key, label.node.text()));
    let hint =
        format!("use letters, digits, `-`, `_` and `.`; `{CLUSTER_ANNOTATION}` is set by opless");
    Some(
        Diagnostic::error(format!("{shown} cannot be a cluster's label"))
            .at(label.origin)
            .hint(hint),
    )
}

pub fn picks_nothing(selector: &Selector) -> Diagnostic {
    Diagnostic::error(format!("the selector {} picks no cluster", quote(&selector.to_string())))
        .at(selector.origin)
        .hint("`opless clusters` lists their labels")
}

/// One entry of what templates see as `clusters`.
fn for_templates(labels: &Node, kubernetes: Option<SmolStr>) -> Node {
    let kubernetes = kubernetes.unwrap_or_else(|| Release::default().to_string().into());
    Node::object([("labels", labels.clone()), ("kubernetes", kubernetes.as_str().into())])
}
