//! Compares a manifest with the live object. A difference is what the next apply would change.

use opless_data::node::{FieldPath, Node, Step};
use opless_data::source::Sources;
use opless_kubernetes::object;
use opless_kubernetes::schema::{Schema, Ty};
use opless_kubernetes::server::{FieldChange, Update, managers};
use opless_kubernetes::sync::owners::TRACKING_LABEL;

/// Manifests state these as `""`, for a controller to fill in.
const FILLED_IN: [&str; 2] = ["caBundle", "volumeName"];

pub struct Difference {
    pub path: FieldPath,
    /// Each is null if that side has no such field, and both are if `is_hidden`.
    pub rendered: Node,
    pub live: Node,
    /// The values are secret.
    pub is_hidden: bool,
}

impl Difference {
    /// For an object that may still have a password which has left the repo. Nothing marks that, so
    /// only an image is known to be none.
    pub(super) fn hide_live_text(&mut self) {
        fn has_text(node: &Node) -> bool {
            node.as_str().is_some() || node.children().any(has_text)
        }
        if has_text(&self.live) && self.path.0.last() != Some(&Step::Key("image".into())) {
            self.is_hidden = true;
            self.rendered = Node::default();
            self.live = Node::default();
        }
    }
}

/// The next apply of `manifest`. It also removes the fields of `handed_over`, which may be null.
pub fn next_sync(manifest: &Node, live: &Node, handed_over: &Node, ty: &Ty) -> Update {
    let mut manifest = manifest.clone();
    let mut applied = managers::applied(live);
    applied.remove_at(&["metadata", "labels", TRACKING_LABEL]);
    // A controller writes the rules of an aggregated role.
    let is_aggregated = manifest.has("aggregationRule");
    for tree in [&mut manifest, &mut applied] {
        tree.remove("status");
        tree.remove_at(&["metadata", "namespace"]);
        if is_aggregated {
            tree.remove("rules");
        }
    }
    if handed_over.is_null() {
        Update::of_live(live, &[&applied], &manifest, Some(ty))
    } else {
        Update::of_live(live, &[&applied, handed_over], &manifest, Some(ty))
    }
}

/// `sources` know which values were secret where they were written.
pub fn differences(sync: &Update, sources: &Sources) -> Vec<Difference> {
    let is_secret = object::is_secret(sync.before());
    let difference = |change: FieldChange| {
        let is_metadata = change.path.0.first() == Some(&Step::Key("metadata".into()));
        let is_hidden = (is_secret && !is_metadata)
            || change
                .old
                .iter()
                .chain(&change.new)
                .any(|value| has_secret(value, change.ty.as_deref(), sources));
        let shown = |value: Option<Node>| {
            if is_hidden { Node::default() } else { value.unwrap_or_default() }
        };
        Difference {
            path: change.path,
            rendered: shown(change.new),
            live: shown(change.old),
            is_hidden,
        }
    };
    sync.changes().into_iter().filter(|change| !is_filled_in(change)).map(difference).collect()
}

fn is_filled_in(change: &FieldChange) -> bool {
    let is_such_a_field =
        matches!(change.path.0.last(), Some(Step::Key(key)) if FILLED_IN.contains(&key.as_str()));
    is_such_a_field && change.new.as_ref().and_then(Node::as_str) == Some("")
}

fn has_secret(node: &Node, schema: Option<&Schema>, sources: &Sources) -> bool {
    let item_ty = schema.and_then(|ty| ty.items.as_deref());
    let field_ty = |key: &str| schema.and_then(|ty| ty.field(key)).map(|ty| &**ty);
    schema.is_some_and(|ty| matches!(ty.format.as_str(), "byte" | "password"))
        || (!node.is_map() && node.is_secret(sources))
        || node.items().iter().any(|item| has_secret(item, item_ty, sources))
        || node.entries().iter().any(|entry| has_secret(&entry.node, field_ty(&entry.key), sources))
}
