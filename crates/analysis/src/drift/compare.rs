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
    /// `change` is one of `sync`. `sources` know which values were secret where they were written.
    pub fn new(change: FieldChange, sync: &Update, sources: &Sources) -> Difference {
        let is_metadata = change.path.0.first() == Some(&Step::Key("metadata".into()));
        let mut values = change.old.iter().chain(&change.new);
        let is_hidden = (object::is_secret(sync.before()) && !is_metadata)
            || values.any(|value| has_secret(value, change.ty.as_deref(), sources));
        let mut difference = Difference {
            path: change.path,
            rendered: change.new.unwrap_or_default(),
            live: change.old.unwrap_or_default(),
            is_hidden: false,
        };
        if is_hidden {
            difference.hide();
        }
        difference
    }

    pub fn hide(&mut self) {
        self.is_hidden = true;
        self.rendered = Node::default();
        self.live = Node::default();
    }

    /// For an object that may still have a password which has left the repo. Nothing marks that, so
    /// only an image is known to be none.
    pub fn hide_live_text(&mut self) {
        fn has_text(node: &Node) -> bool {
            node.as_str().is_some() || node.children().any(has_text)
        }
        if has_text(&self.live) && self.path.0.last() != Some(&Step::Key("image".into())) {
            self.hide();
        }
    }
}

/// What the next apply of `manifest` would change.
pub fn differences(manifest: &Node, live: &Node, ty: &Ty, sources: &Sources) -> Vec<Difference> {
    let mut applied = managers::applied(live);
    applied.remove_at(&["metadata", "labels", TRACKING_LABEL]);
    let [applied, stated] =
        [applied, manifest.clone()].map(|it| managers::comparable(it, manifest));
    let sync = Update::of_live(live, &applied, &stated, Some(ty));
    let changes = sync.changes().into_iter().filter(|change| !is_filled_in(change));
    changes.map(|change| Difference::new(change, &sync, sources)).collect()
}

fn is_filled_in(change: &FieldChange) -> bool {
    let is_such_a_field =
        matches!(change.path.0.last(), Some(Step::Key(key)) if FILLED_IN.contains(&key.as_str()));
    is_such_a_field && change.new.as_ref().and_then(Node::as_str) == Some("")
}

pub fn has_secret(node: &Node, schema: Option<&Schema>, sources: &Sources) -> bool {
    let item_ty = schema.and_then(|ty| ty.items.as_deref());
    let field_ty = |key: &str| schema.and_then(|ty| ty.field(key)).map(|ty| &**ty);
    schema.is_some_and(|ty| matches!(ty.format.as_str(), "byte" | "password"))
        || (!node.is_map() && node.is_secret(sources))
        || node.items().iter().any(|item| has_secret(item, item_ty, sources))
        || node.entries().iter().any(|entry| has_secret(&entry.node, field_ty(&entry.key), sources))
}
