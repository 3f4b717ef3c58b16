//! Copies of manifests that Flux has put in another namespace than theirs, as `targetNamespace` makes it do.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::census::Census;
use crate::data::diagnostic::Diagnostic;
use crate::engine::render::Manifest;
use crate::kubernetes::object::{self, ObjectId};

impl Census {
    /// Forgets the copies, which were never rendered and so must not be held. If one stands in place of its manifest,
    /// `moved` says so. `was_rendered` takes those that an earlier rendering did put there.
    pub fn drop_copies(&mut self, rendered: &[&Manifest], was_rendered: &dyn Fn(&ObjectId) -> bool) {
        if !self.manifests.values().any(|seen| seen.is_from_flux) {
            return;
        }
        let nowhere = |id: &ObjectId| ObjectId { namespace: SmolStr::default(), ..id.clone() };
        let is_rendered: FxHashSet<&ObjectId> = rendered.iter().map(|manifest| &manifest.id).collect();
        let namespaced = rendered.iter().filter(|manifest| !manifest.id.namespace.is_empty());
        let originals: BTreeMap<_, _> =
            namespaced.map(|it| ((object::source_of(&it.node), nowhere(&it.id)), &it.id)).collect();
        let is_unexpected = |id: &ObjectId| !is_rendered.contains(id) && !was_rendered(id);

        let mut places = BTreeSet::new();
        for (id, seen) in self.manifests.iter().filter(|(id, seen)| seen.is_from_flux && is_unexpected(id)) {
            let Some(original) = originals.get(&(seen.source.as_deref(), nowhere(id))) else { continue };
            places.insert((seen.source.clone(), id.namespace.clone()));
            if self.moved.is_none() && !self.manifests.contains_key(original) {
                self.moved = Some(warning(original, &id.namespace));
            }
        }
        // The copies of what waits now have no original to be known by.
        self.manifests
            .retain(|id, seen| !(is_unexpected(id) && places.contains(&(seen.source.clone(), id.namespace.clone()))));
    }
}

fn warning(original: &ObjectId, namespace: &str) -> Diagnostic {
    let namespace = namespace.escape_debug();
    Diagnostic::warning(format!("Flux has put {original} in the namespace {namespace}, where no template looks for it"))
        .hint("remove `targetNamespace` from the Kustomization, or `namespace` from the kustomization.yaml that it builds")
        .hint(format!("to use that namespace, set `namespace: {namespace}` in opless.yaml, and state no other in the resources"))
}
