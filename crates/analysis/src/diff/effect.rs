//! What applying a changed field does, for the kinds that are built into Kubernetes.

use opless_data::node::{FieldPath, Step};
use opless_kubernetes::server::{Objection, Update};

/// The graver first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// The API server refuses the update: the object must be deleted and created again.
    Immutable,
    /// The field is immutable, and the sync tool deletes the object and creates it again.
    MadeAnew,
    RestartsPods,
}

/// The effect of the change at each of `paths`.
pub fn effects<'a>(
    update: &Update,
    paths: impl Iterator<Item = &'a FieldPath>,
) -> Vec<Option<Effect>> {
    let mut refusals = update.refusals();
    refusals.retain(|refusal| refusal.objection != Objection::MayBeAssigned);
    let kind = update.builtin_type().map_or("", |ty| ty.short_name());
    let replaces_pods = matches!(kind, "DaemonSet" | "Deployment" | "StatefulSet")
        && update.after()["spec"]["updateStrategy"]["type"].text() != "OnDelete"
        && update.changes_at(&["spec", "template"]);
    let template = FieldPath(vec![Step::Key("spec".into()), Step::Key("template".into())]);

    let effect = |path: &FieldPath| {
        let is_pods_image =
            kind == "Pod" && matches!(&path.0[..], [_, _, _, Step::Key(key)] if key == "image");
        if is_pods_image {
            Some(Effect::RestartsPods)
        } else if refusals.iter().any(|refusal| overlap(&refusal.path, path)) {
            Some(Effect::Immutable)
        } else if replaces_pods && overlap(&template, path) {
            Some(Effect::RestartsPods)
        } else {
            None
        }
    };
    paths.map(effect).collect()
}

/// Whether one of the two fields lies within the other.
pub fn overlap(a: &FieldPath, b: &FieldPath) -> bool {
    a.0.iter().zip(&b.0).all(|(a, b)| a == b)
}
