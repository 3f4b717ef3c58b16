//! Which of the objects that a cluster's parts declare go to that cluster.

use super::Settings;
use super::fleet::{Fleet, picks_nothing};
use crate::data::diagnostic::Diagnostic;
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::kubernetes::object::{CLUSTER_ANNOTATION, ObjectId};
use crate::kubernetes::selector::Selector;

pub const SELECTOR_ANNOTATION: &str = "opless.dev/clusters";

/// An object, less the annotations that narrow where it goes.
pub struct Placed {
    pub object: Node,
    pub selector: Option<Selector>,
    /// The cluster that it names, and where.
    name: Option<Node>,
}

impl Placed {
    pub fn new(mut object: Node, fleet: &Fleet) -> Result<Placed, Diagnostic> {
        let (id, mut take) = (ObjectId::of(&object), |key| object.remove_at(&["metadata", "annotations", key]));
        let [selector, name] = [SELECTOR_ANNOTATION, CLUSTER_ANNOTATION].map(&mut take);
        let selector = selector.map(|written| Selector::of(&written)).transpose().map_err(|error| error.about(&id))?;
        let name = name.map(|written| match fleet.find(written.text()) {
            Some(name) => Ok(Node::string(name.clone(), written.origin)),
            None => Err(fleet.unknown(&written.scalar_text().unwrap_or_default()).at(written.origin).about(&id)),
        });
        Ok(Placed { object, selector, name: name.transpose()? })
    }

    pub fn goes_to(&self, labels: &Node) -> bool {
        self.name.as_ref().is_none_or(|name| labels[CLUSTER_ANNOTATION] == *name)
            && self.selector.as_ref().is_none_or(|selector| selector.picks(labels))
    }

    /// Why its annotations look like a slip, if they do. `covered` are the labels of the clusters that its file is for.
    pub fn doubt<'a>(&self, fleet: &Fleet, mut covered: impl Iterator<Item = &'a Node>) -> Option<(String, Origin)> {
        let origin = self.selector.as_ref().map(|it| it.origin).or(self.name.as_ref().map(|it| it.origin))?;
        let goes_nowhere = || {
            (!covered.any(|labels| self.goes_to(labels)))
                .then(|| format!("{} goes to no cluster", ObjectId::of(&self.object)))
        };
        Some((self.selector.as_ref().and_then(|selector| fleet.doubt(selector)).or_else(goes_nowhere)?, origin))
    }

    /// The error for an object that goes to none of the clusters which its file is for.
    pub fn goes_nowhere(&self, fleet: &Fleet) -> Option<Diagnostic> {
        let error = match (&self.selector, &self.name) {
            (Some(selector), _) if fleet.picked_by(selector).next().is_none() => picks_nothing(selector, Some(fleet)),
            (None, None) => return None,
            (selector, name) => {
                let origin = selector.as_ref().map(|it| it.origin).or(name.as_ref().map(|it| it.origin))?;
                let error = Diagnostic::error("this picks none of the clusters that its layer is for").at(origin);
                error.hint("correct the annotation, or move the file")
            }
        };
        Some(error.about(ObjectId::of(&self.object)))
    }
}

/// How a cluster came by its objects.
#[derive(Clone, Default)]
pub struct Standing {
    /// Its labels and layers, those of the clusters whose resources may give it manifests, and the packs that can. The
    /// output folder and the snapshot remember them, so that the loss of one can be told from a deletion.
    pub picked_by: Vec<String>,
    /// The objects in its files that do not go to it, and whose annotation looks like a slip; with why, and where.
    pub unplaced: Vec<(ObjectId, String, Origin)>,
}

/// Stands between an entry of another cluster and that cluster's name.
pub const ELSEWHERE: &str = " in the cluster ";
pub const CROSSING: &str = "cross-cluster pack ";

pub fn layer_entry(name: &str) -> String {
    format!("layer {name}").replace(char::is_control, " ")
}

impl Settings {
    /// The labels and layers of one of the fleet's clusters.
    pub fn picked_by(&self, cluster: &str) -> Vec<String> {
        let labels = self.labels_of(cluster);
        let own = labels.entries().iter().filter(|label| label.key != CLUSTER_ANNOTATION);
        let mut entries: Vec<String> = own.map(|label| format!("label {}={}", label.key, label.node.text())).collect();
        for layer in self.parts.iter().filter(|part| part.is_layer && part.applies_to(&labels)) {
            entries.push(layer_entry(&layer.name));
            entries.extend(layer.root.as_ref().map(|_| format!("project file of the {}", layer_entry(&layer.name))));
        }
        entries
    }
}
