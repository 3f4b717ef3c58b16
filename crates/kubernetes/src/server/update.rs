//! One change to one object: what it changes on a server, and whether the server takes it.

use opless_data::node::{FieldPath, Node, Step};

use super::apply::{Trees, apply};
use super::assigned;
use super::compare::{self, Baseline, FieldChange, Reported, Version};
use super::exclusive;
use super::immutable::{self, Objection, UpdateRefusal};
use super::stored::{is_builtin, stored, type_of, with_encoded_data};
use crate::object::{self, ObjectId};
use crate::schema::{Schema, Ty};

pub struct Update {
    baseline: Baseline,
    ty: Option<Ty>,
    /// The two sides as a reader knows them.
    old: Node,
    new: Node,
    /// The two sides as the server stores them.
    before: Node,
    after: Node,
}

impl Update {
    /// The server-side apply of the manifest `new`, where only the manifest `old` was applied
    /// before. `known` is the project's schema for the kind.
    pub fn between(old: &Node, new: &Node, known: Option<&Ty>) -> Update {
        let ty = type_of(new, known);
        let is_same_version = old["apiVersion"] == new["apiVersion"];
        let before = created(old, if is_same_version { known } else { None });
        let after = match ty.as_deref() {
            Some(ty) if is_same_version && is_builtin(ty) => {
                let trees = Trees {
                    live: &before,
                    applied: &with_encoded_data(old),
                    stated: &with_encoded_data(new),
                };
                stored(&apply(trees, Some(ty)), known)
            }
            _ => created(new, known),
        };
        Update {
            baseline: Baseline::Manifest,
            ty,
            old: old.clone(),
            new: new.clone(),
            before,
            after,
        }
    }

    /// The apply of `manifest` to `live`. `applied` has the fields that the same manager applied
    /// before, as [`super::managers::applied`] gives them.
    pub fn of_live(live: &Node, applied: &Node, manifest: &Node, known: Option<&Ty>) -> Update {
        Update::onto(live, live, applied, manifest, known)
    }

    /// The same, where only the part `base` of the live object can outlast the apply.
    pub(super) fn onto(
        live: &Node,
        base: &Node,
        applied: &Node,
        manifest: &Node,
        known: Option<&Ty>,
    ) -> Update {
        let ty = type_of(live, known);
        let [applied, stated] = [applied, manifest].map(with_encoded_data);
        let mut merged =
            apply(Trees { live: base, applied: &applied, stated: &stated }, ty.as_deref());
        if ObjectId::of(live).is_service() {
            assigned::drop_for_new_type(&mut merged, live);
        }
        let before = stored(live, known);
        let after = stored(&merged, known);
        Update { baseline: Baseline::Live, ty, old: live.clone(), new: merged, before, after }
    }

    pub fn before(&self) -> &Node {
        &self.before
    }

    pub fn after(&self) -> &Node {
        &self.after
    }

    /// Whether the server stores something else than before at a path of keys.
    pub fn changes_at(&self, path: &[&str]) -> bool {
        let before = path.iter().fold(&self.before, |node, key| &node[*key]);
        let after = path.iter().fold(&self.after, |node, key| &node[*key]);
        let ty = path.iter().fold(self.ty.as_deref(), |ty, key| ty?.field(key).map(|ty| &**ty));
        !compare::is_same(before, after, ty)
    }

    /// The changes that have an effect.
    pub fn changes(&self) -> Vec<FieldChange> {
        self.compared(Reported::WithEffect)
    }

    /// The same, with each new order of a list, and each field that opless does not know.
    pub fn every_change(&self) -> Vec<FieldChange> {
        self.compared(Reported::All)
    }

    fn compared(&self, reported: Reported) -> Vec<FieldChange> {
        let before = with_string_data(&self.before);
        let after = with_string_data(&self.after);
        let old = Version { written: Some(&self.old), stored: Some(&before) };
        let new = Version { written: Some(&self.new), stored: Some(&after) };
        compare::changes(old, new, self.ty.as_ref(), self.baseline, reported)
    }

    /// Why the server would refuse it. A CRD's own rules are not among these.
    pub fn refusals(&self) -> Vec<UpdateRefusal> {
        let Some(ty) = self.builtin_type() else { return Vec::new() };
        let mut refusals = immutable::refusals(&self.before, &self.after, ty);
        if self.baseline == Baseline::Live {
            // A live object shows what the cluster assigned.
            refusals.retain(|refusal| refusal.objection != Objection::MayBeAssigned);
            return refusals;
        }
        for mut path in exclusive::leftovers(&self.new, &self.after, ty) {
            if let Some(Step::Key(kept)) = path.0.pop() {
                refusals.push(UpdateRefusal { path, objection: Objection::KeptBeside(kept) });
            }
        }
        if object::is_secret(&self.new)
            && refusals.iter().any(|refusal| refusal.path.0 == [Step::Key("data".into())])
        {
            let path = FieldPath(vec![Step::Key("stringData".into())]);
            refusals.push(UpdateRefusal { path, objection: Objection::Immutable });
        }
        refusals
    }

    /// `None` for a custom resource.
    pub fn builtin_type(&self) -> Option<&Schema> {
        self.ty.as_deref().filter(|ty| is_builtin(ty))
    }
}

/// What a server holds once it has created `manifest`, as far as that can be known.
fn created(manifest: &Node, known: Option<&Ty>) -> Node {
    let mut object = manifest.clone();
    if let Some(ty) = type_of(manifest, None) {
        assigned::add(&mut object, ty.short_name());
    }
    stored(&object, known)
}

/// A Secret's `stringData` is stored as `data`. With a copy under the written name, each written
/// field finds its stored value.
fn with_string_data(stored: &Node) -> Node {
    let mut object = stored.clone();
    if object::is_secret(stored) && stored.has("data") {
        object.set("stringData", stored["data"].clone());
    }
    object
}
