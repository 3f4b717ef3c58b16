//! What a fleet adds to the guards: a cluster that loses a label, a layer or its entry keeps its manifests.

use super::{Previous, Removal, Step, WAY_OUT};
use crate::data::diagnostic::{Diagnostic, count, quote};
use crate::data::source::Origin;
use crate::engine::project::Gap;
use crate::engine::project::placement::{LABEL, layer_entry};
use crate::engine::render::{Destination, Manifest};
use crate::kubernetes::object::ObjectId;

impl Step<'_> {
    /// An error if `removals`, which are of one cluster, may come from a slip in a name, a label or a selector.
    pub(super) fn left_behind(
        &self,
        removals: &[&Removal],
        previous: &Previous,
        held: &[Manifest],
    ) -> Option<Diagnostic> {
        let (fleet, cluster) = (self.project.settings.fleet.as_ref()?, &removals.first()?.cluster);
        let (cause, origin) = match fleet.clusters.get(cluster) {
            // A pack that crosses clusters may name some of its own.
            None if removals.iter().all(|removal| self.is_from_afar(removal))
                && !previous.picked_by.contains_key(cluster) =>
            {
                return None;
            }
            None => (format!("the cluster {cluster} is not under `clusters`"), Origin::NONE),
            Some(entry) => self.lost(cluster, removals, previous).or_else(|| {
                let is_empty =
                    !self.expansion.manifests.iter().chain(held).any(|manifest| manifest.cluster == *cluster);
                (is_empty && !self.options.allow_empty)
                    .then(|| (format!("the cluster {cluster} has no manifests left"), entry.origin))
            })?,
        };
        let (manifests, first) = (count(removals.len(), "manifest"), &removals[0].id);
        let error = Diagnostic::error(format!("{cause}, and {manifests} would be removed, such as {first}")).at(origin);
        let error = error.labelled(fleet.clusters.get(cluster).map_or(Origin::NONE, |it| it.origin), "the cluster");
        Some(error.hint(format!("look for a mistyped name, label or selector; if the removal is meant, {WAY_OUT}")))
    }

    /// What picked `cluster` before and does so no longer.
    fn lost(&self, cluster: &str, removals: &[&Removal], previous: &Previous) -> Option<(String, Origin)> {
        let (settings, standing) = (&self.project.settings, &self.project.of(cluster).standing);
        let in_folder = previous.picked_by.get(cluster);
        let in_snapshot = self.project.observed.clusters.get(cluster).and_then(|state| state.picked_by.as_ref());
        let in_snapshot =
            in_snapshot.filter(|_| in_folder.is_none() || self.options.destination != Destination::Folder);
        let is_known = in_folder.or(in_snapshot).is_some();
        let gone: Vec<&String> =
            in_folder.into_iter().chain(in_snapshot).flatten().filter(|it| !standing.picked_by.contains(it)).collect();

        let labels = settings.labels_of(cluster);
        let mut others = settings.parts.iter().filter(|part| part.is_layer && !part.applies_to(&labels));
        if let Some(layer) = others.find(|layer| !is_known || gone.contains(&&layer_entry(&layer.name))) {
            let cause = match is_known {
                true => format!("the layer {} no longer picks the cluster {cluster}", layer.name),
                false => format!("nothing says whether the layer {} picked the cluster {cluster} before", layer.name),
            };
            return Some((cause, layer.selectors.last().map_or(Origin::NONE, |selector| selector.origin)));
        }
        if let Some(label) = gone.iter().find_map(|entry| entry.strip_prefix(LABEL)) {
            return Some((format!("the cluster {cluster} no longer has the label {}", quote(label)), Origin::NONE));
        }
        let is_removed = |id: &ObjectId| {
            let mut declared = removals.iter().map(|removal| removal.previous.source.as_ref().unwrap_or(&removal.id));
            declared.any(|it| (&it.kind, &it.name) == (&id.kind, &id.name))
        };
        let (_, selector) = standing.unplaced.iter().find(|(id, _)| is_removed(id))?;
        Some((format!("the selector {} picks no cluster", quote(&selector.to_string())), selector.origin))
    }

    /// Whether a pack that crosses clusters made `removal`.
    fn is_from_afar(&self, removal: &Removal) -> bool {
        let mut kinds = self.project.packs.iter().filter(|pack| pack.is_cross_cluster).flat_map(|pack| &pack.kinds);
        removal
            .previous
            .source
            .as_ref()
            .is_some_and(|source| kinds.any(|it| it.kind == source.kind && it.group == source.group))
    }

    /// The broken inputs that could have given `removal`.
    pub(super) fn gaps_for(&self, removal: &Removal) -> impl Iterator<Item = &Gap> {
        let (own, is_from_afar) =
            (self.project.of(&removal.cluster), !self.project.members.is_empty() && self.is_from_afar(removal));
        let others = is_from_afar.then(|| self.project.members.values().chain([self.project])).into_iter().flatten();
        others.chain((!is_from_afar).then_some(own)).flat_map(|project| &project.gaps)
    }
}
