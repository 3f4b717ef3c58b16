//! What a fleet adds to the guards: a cluster that loses a label, a layer or its entry keeps its manifests.

use super::{Previous, Removal, Step, WAY_OUT, picks};
use crate::data::diagnostic::{Diagnostic, count};
use crate::data::source::Origin;
use crate::engine::gap::Gap;
use crate::engine::pack::Pack;
use crate::engine::project::fleet::Fleet;
use crate::engine::project::placement::{CROSSING, ELSEWHERE, layer_entry};
use crate::engine::render::{Destination, Manifest};
use crate::kubernetes::object::ObjectId;
use crate::kubernetes::selector::Selector;

impl Step<'_> {
    /// An error if `removals`, which are of one cluster, may come from a slip in a name, a label or a selector.
    pub(super) fn left_behind(
        &self,
        removals: &[&Removal],
        previous: &Previous,
        held: &[Manifest],
    ) -> Option<Diagnostic> {
        let (fleet, cluster) = (self.project.settings.fleet.as_deref(), &removals.first()?.cluster);
        let in_folder = previous.picked_by.get(cluster);
        let in_snapshot = self.project.observed.clusters.get(cluster).and_then(|state| state.picked_by.as_ref());
        let in_snapshot = in_snapshot
            .filter(|_| self.options.destination != Destination::Folder || !previous.counts.contains_key(cluster));
        let memory =
            in_folder.or(in_snapshot).map(|_| in_folder.into_iter().chain(in_snapshot).flatten().collect::<Vec<_>>());
        let entry = fleet.and_then(|fleet| fleet.clusters.get(cluster));
        let (cause, origin) = match fleet.zip(entry) {
            // A pack that crosses clusters may name some of its own.
            None if memory.is_none() && (fleet.is_none() || removals.iter().all(|it| self.is_from_afar(it))) => {
                return None;
            }
            None => (format!("the cluster {cluster} is not under `clusters`"), Origin::NONE),
            Some((fleet, entry)) => (self.lost(cluster, removals, memory.as_deref()))
                .or_else(|| self.doubt(fleet, removals))
                .or_else(|| {
                    let is_empty =
                        !self.expansion.manifests.iter().chain(held).any(|manifest| manifest.cluster == *cluster);
                    (is_empty && !self.options.allow_empty)
                        .then(|| (format!("the cluster {cluster} has no manifests left"), entry.origin))
                })?,
        };
        let (manifests, first) = (count(removals.len(), "manifest"), &removals[0].id);
        let error = Diagnostic::error(format!("{cause}, and {manifests} would be removed, such as {first}")).at(origin);
        let error = error.labelled(entry.map_or(Origin::NONE, |it| it.origin), "the cluster");
        Some(error.hint(format!("look for a mistyped name, label or selector; if the removal is meant, {WAY_OUT}")))
    }

    /// What `cluster` had when `memory` was written, and has no longer.
    fn lost(&self, cluster: &str, removals: &[&Removal], memory: Option<&[&String]>) -> Option<(String, Origin)> {
        let (settings, labels) = (&self.project.settings, self.project.settings.labels_of(cluster));
        let mut others = settings.parts.iter().filter(|part| part.is_layer && !part.applies_to(&labels));
        if let Some(layer) =
            others.find(|layer| memory.is_none_or(|memory| memory.contains(&&layer_entry(&layer.name))))
        {
            let is_listed_again = settings.picked_by(cluster).contains(&layer_entry(&layer.name));
            let cause = match memory {
                Some(_) => format!("the layer {} no longer picks the cluster {cluster}", layer.name),
                None => format!("nothing says whether the layer {} picked the cluster {cluster} before", layer.name),
            };
            if !is_listed_again {
                return Some((cause, layer.selectors.last().map_or(Origin::NONE, |selector| selector.origin)));
            }
        }
        let mut sources = removals.iter().filter_map(|removal| removal.previous.source.as_ref());
        let may_be_from_afar = sources.any(|source| self.declared(source).iter().all(|it| it.cluster != cluster));
        let cause = |entry: &&String| match (entry.rsplit_once(ELSEWHERE), entry.strip_prefix(CROSSING)) {
            (Some((entry, home)), _) => (may_be_from_afar && !settings.picked_by(home).iter().any(|it| it == entry))
                .then(|| format!("the cluster {home} no longer has the {entry}")),
            (_, Some(pack)) => (may_be_from_afar && !self.project.crossing.iter().any(|it| it == pack))
                .then(|| format!("the pack `{pack}` is gone, cannot be read or no longer says `crossCluster: true`")),
            _ => (!settings.picked_by(cluster).contains(entry))
                .then(|| format!("the cluster {cluster} no longer has the {entry}")),
        };
        Some((memory?.iter().find_map(cause)?, Origin::NONE))
    }

    /// An annotation or a patch that takes one of `removals` away, and that looks like a slip.
    fn doubt(&self, fleet: &Fleet, removals: &[&Removal]) -> Option<(String, Origin)> {
        let (cluster, settings) = (&removals.first()?.cluster, &self.project.settings);
        let is_removed = |id: &ObjectId| {
            let mut declared = removals.iter().map(|removal| removal.previous.source.as_ref().unwrap_or(&removal.id));
            declared.any(|it| (&it.kind, &it.name) == (&id.kind, &id.name))
        };
        if let Some((_, why, origin)) =
            self.project.of(cluster).standing.unplaced.iter().find(|(id, ..)| is_removed(id))
        {
            return Some((why.clone(), *origin));
        }
        let mut patches =
            settings.parts_of(cluster).into_iter().flat_map(|part| settings.parts[part].document["patches"].items());
        patches.find_map(|patch| {
            let mut target = patch["target"].clone();
            let selector = Selector::of(&target.remove("clusters")?).ok()?;
            let takes = |it: &&Removal| {
                picks(&target, cluster, &it.id, it.previous.makers(), it.previous.node()) != Some(false)
            };
            Some((fleet.doubt(&selector).filter(|_| removals.iter().any(takes))?, selector.origin))
        })
    }

    /// Whether a pack that crosses clusters made `removal`.
    fn is_from_afar(&self, removal: &Removal) -> bool {
        let expands = |pack: &Pack, source: &ObjectId| {
            pack.kinds.iter().any(|it| it.kind == source.kind && it.group == source.group)
        };
        removal.previous.source.as_ref().is_some_and(|source| {
            match self.project.packs.iter().find(|pack| expands(pack, source)) {
                Some(pack) => pack.is_cross_cluster,
                // Only a cluster that is not selected may have the pack.
                None => !self.project.crossing.is_empty(),
            }
        })
    }

    /// The broken inputs that could have given `removal`.
    pub(super) fn gaps_for(&self, removal: &Removal) -> impl Iterator<Item = &Gap> {
        let (own, is_from_afar) =
            (self.project.of(&removal.cluster), !self.project.members.is_empty() && self.is_from_afar(removal));
        let others = is_from_afar.then(|| self.project.members.values().chain([self.project])).into_iter().flatten();
        others.chain((!is_from_afar).then_some(own)).flat_map(|project| &project.gaps)
    }
}
