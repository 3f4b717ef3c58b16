//! A project's `clusters`.

use std::collections::BTreeMap;

use smol_str::SmolStr;

use super::part::Part;
use super::settings::{bad_cluster_name, is_cluster_name};
use crate::data::diagnostic::{Diagnostic, Diagnostics, quote, suggest};
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::kubernetes::object::CLUSTER_ANNOTATION;
use crate::kubernetes::schema::Release;
use crate::kubernetes::selector::{Selector, is_label_key, is_label_value};

#[derive(Debug)]
pub struct Fleet {
    pub clusters: BTreeMap<SmolStr, Cluster>,
    /// What templates see as `clusters`.
    pub for_templates: Node,
}

#[derive(Debug)]
pub struct Cluster {
    /// With `opless.dev/cluster`.
    pub labels: Node,
    pub aliases: Vec<SmolStr>,
    /// Its kubeconfig context.
    pub context: Option<SmolStr>,
}

/// The labels of a cluster that the project does not describe.
pub fn only_name(name: &str) -> Node {
    Node::object([(CLUSTER_ANNOTATION, name.into())])
}

impl Fleet {
    /// `written` is the project's `clusters`.
    pub(super) fn new(written: &Node, parts: &[Part]) -> Result<Fleet, Diagnostics> {
        let (mut clusters, mut errors) = (BTreeMap::new(), Vec::new());
        let mut names: BTreeMap<&str, Origin> =
            written.entries().iter().map(|it| (it.key.as_str(), it.origin)).collect();
        for entry in written.entries() {
            if !is_cluster_name(&entry.key) {
                errors.push(bad_cluster_name(&Node::string(entry.key.clone(), entry.origin)));
            }
            for label in entry.node["labels"].entries() {
                if !is_label_key(&label.key) || !is_label_value(label.node.text()) || label.key == CLUSTER_ANNOTATION {
                    let error = Diagnostic::error(format!(
                        "{} cannot be a cluster's label",
                        quote(&format!("{}: {}", label.key, label.node.text()))
                    ));
                    errors.push(error.at(label.origin).hint(format!(
                        "use letters, digits, `-`, `_` and `.`; `{CLUSTER_ANNOTATION}` is set by opless"
                    )));
                }
            }
            let aliases = entry.node["aliases"].items();
            for alias in aliases {
                if let Some(other) = names.insert(alias.text(), alias.origin) {
                    let error = Diagnostic::error(format!(
                        "the name {} is given to two clusters, or twice to one",
                        alias.quoted()
                    ));
                    errors.push(
                        error
                            .at(alias.origin)
                            .labelled(other, "also here")
                            .hint("a name or an alias picks one cluster: remove one"),
                    );
                }
            }
            let mut labels = entry.node["labels"].clone();
            labels.set(CLUSTER_ANNOTATION, entry.key.as_str().into());
            let (aliases, context) =
                (aliases.iter().map(|it| it.text().into()).collect(), entry.node["context"].scalar_text());
            clusters.insert(entry.key.clone(), Cluster { labels, aliases, context });
        }
        if clusters.is_empty() {
            errors.push(
                Diagnostic::error("`clusters` lists no cluster").at(written.origin).hint("add one, or remove the key"),
            );
        }
        let releases: Vec<&Part> = parts.iter().filter(|part| part.document.has("kubernetes")).collect();
        let describe = |(name, cluster): (&SmolStr, &Cluster)| {
            let stated = releases.iter().rfind(|part| part.applies_to(&cluster.labels));
            (
                name.clone(),
                for_templates(&cluster.labels, stated.and_then(|part| part.document["kubernetes"].scalar_text())),
            )
        };
        let for_templates = Node::object(clusters.iter().map(describe));
        if errors.is_empty() { Ok(Fleet { clusters, for_templates }) } else { Err(errors) }
    }

    /// The name of the cluster that has `name` as its own or as an alias.
    pub fn find(&self, name: &str) -> Option<&SmolStr> {
        let by_alias = || self.clusters.iter().find(|(_, cluster)| cluster.aliases.iter().any(|alias| alias == name));
        self.clusters.get_key_value(name).or_else(by_alias).map(|(name, _)| name)
    }

    /// The clusters whose names `selector` has in the place of a label's key.
    pub fn named_in(&self, selector: &Selector) -> Vec<&str> {
        selector.to_string().split(',').filter_map(|word| Some(self.find(word.trim())?.as_str())).collect()
    }

    pub fn picked_by<'a>(&'a self, selector: &'a Selector) -> impl Iterator<Item = &'a SmolStr> {
        self.clusters.iter().filter(|(_, cluster)| selector.picks(&cluster.labels)).map(|(name, _)| name)
    }

    pub fn unknown(&self, name: &str) -> Diagnostic {
        let known = self.clusters.iter().flat_map(|(name, cluster)| cluster.aliases.iter().chain([name]));
        let error = Diagnostic::error(format!("the project has no cluster {}", quote(name)));
        error.maybe_hint(suggest(name, known.map(SmolStr::as_str))).hint("`opless clusters` lists them")
    }
}

pub fn picks_nothing(selector: &Selector, fleet: Option<&Fleet>) -> Diagnostic {
    let error = Diagnostic::error(format!("the selector {} picks no cluster", quote(&selector.to_string())));
    let names = fleet.map(|fleet| fleet.named_in(selector)).unwrap_or_default();
    error.at(selector.origin).hint(match names[..] {
        [] => "`opless clusters` lists their labels".to_owned(),
        [name] => format!("a selector goes by labels; to pick by name, write `{CLUSTER_ANNOTATION}={name}`"),
        _ => {
            format!("a selector goes by labels; to pick by name, write `{CLUSTER_ANNOTATION} in ({})`", names.join(","))
        }
    })
}

/// One entry of what templates see as `clusters`.
pub fn for_templates(labels: &Node, kubernetes: Option<SmolStr>) -> Node {
    let kubernetes = kubernetes.unwrap_or_else(|| Release::default().to_string().into());
    Node::object([("labels", labels.clone()), ("kubernetes", kubernetes.as_str().into())])
}
