//! Which of the objects that a cluster's parts declare go to that cluster.

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_kubernetes::object::{CLUSTER_ANNOTATION, ObjectId};
use opless_kubernetes::selector::Selector;

use super::fleet::{Fleet, picks_nothing};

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
        // In a fleet of one, the annotations say where its manifests go.
        if !fleet.is_listed {
            return Ok(Placed { object, selector: None, name: None });
        }
        let id = ObjectId::of(&object);
        let selector = object.remove_at(&["metadata", "annotations", SELECTOR_ANNOTATION]);
        let name = object.remove_at(&["metadata", "annotations", CLUSTER_ANNOTATION]);
        let selector = selector
            .map(|written| Selector::of(&written))
            .transpose()
            .map_err(|error| error.about(&id))?;
        let name = name.map(|written| match fleet.find(written.text()) {
            Some(name) => Ok(Node::string(name.clone(), written.origin)),
            None => Err(fleet
                .unknown(&written.scalar_text().unwrap_or_default())
                .at(written.origin)
                .about(&id)),
        });
        Ok(Placed { object, selector, name: name.transpose()? })
    }

    /// The error for a selector that names what no cluster has.
    pub fn unknown_label(&self, fleet: &Fleet, is_inherited: bool) -> Option<Diagnostic> {
        let require = if is_inherited { Fleet::require_no_slip } else { Fleet::require_labels };
        let error = require(fleet, self.selector.as_ref()?).err()?;
        Some(error.about(ObjectId::of(&self.object)))
    }

    pub fn goes_to(&self, labels: &Node) -> bool {
        self.name.as_ref().is_none_or(|name| labels[CLUSTER_ANNOTATION] == *name)
            && self.selector.as_ref().is_none_or(|selector| selector.picks(labels))
    }

    /// The error for an object that goes to none of the clusters which its file is for.
    pub fn goes_nowhere(&self, fleet: &Fleet) -> Option<Diagnostic> {
        let error = match (&self.selector, &self.name) {
            (Some(selector), _) if fleet.picked_by(selector).next().is_none() => {
                picks_nothing(selector)
            }
            (None, None) => return None,
            (selector, name) => {
                let origin =
                    selector.as_ref().map(|it| it.origin).or(name.as_ref().map(|it| it.origin))?;
                let error =
                    Diagnostic::error("this picks none of the clusters that its layer is for")
                        .at(origin);
                error.hint("correct the annotation, or move the file")
            }
        };
        Some(error.about(ObjectId::of(&self.object)))
    }
}
