//! Reads each file of resources once, and says which of its objects go to which cluster.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_engine::pack::Pack;
use opless_engine::project::Settings;
use opless_engine::project::fleet::picks_nothing;
use opless_engine::project::placement::Placed;
use opless_kubernetes::object::{CLUSTER_ANNOTATION, ObjectId};
use smol_str::SmolStr;

use super::resources::{self, FileRead};
use crate::files::Files;

pub struct Objects<'a> {
    settings: &'a Settings,
    /// The indexes of the parts of each cluster that is read.
    parts: BTreeMap<&'a SmolStr, Vec<usize>>,
    pieces: Vec<Piece>,
}

/// What one file or folder gave, with its objects ready to place.
struct Piece {
    read: FileRead,
    placed: Vec<Placed>,
}

impl Piece {
    fn is_in(&self, parts: &[usize]) -> bool {
        self.read.parts.iter().any(|part| parts.contains(part))
    }
}

impl<'a> Objects<'a> {
    /// Those of the selected clusters, or `with_others` those of all. `given` come from no file.
    pub fn read(
        settings: &'a Settings,
        with_others: bool,
        given: Vec<Node>,
        files: &Files,
    ) -> Objects<'a> {
        let names =
            settings.fleet.clusters.keys().filter(|name| with_others || settings.is_selected(name));
        // A project that has no parts counts as part 0.
        let parts_of =
            |name| if settings.parts.is_empty() { vec![0] } else { settings.parts_of(name) };
        let parts: BTreeMap<&SmolStr, Vec<usize>> =
            names.map(|name| (name, parts_of(name))).collect();
        let mut needed: BTreeSet<usize> = parts.values().flatten().copied().collect();
        if with_others {
            needed.extend(0..settings.parts.len());
        }
        let mut reads = resources::load(settings, &needed, files);
        let own = settings.parts.iter().position(|part| part.name.is_empty() && part.is_for_all());
        reads.push(FileRead {
            objects: given,
            parts: vec![own.unwrap_or(0)],
            ..FileRead::default()
        });
        let piece = |mut read: FileRead| {
            let mut placed = Vec::with_capacity(read.objects.len());
            for object in std::mem::take(&mut read.objects) {
                match Placed::new(object, &settings.fleet) {
                    Ok(object) => placed.push(object),
                    Err(error) => read.remarks.push(error),
                }
            }
            Piece { read, placed }
        };
        Objects { settings, parts, pieces: reads.into_iter().map(piece).collect() }
    }

    pub fn all(&self) -> impl Iterator<Item = &Node> {
        self.pieces.iter().flat_map(|piece| &piece.placed).map(|placed| &placed.object)
    }

    /// `cluster` must have been read.
    pub fn of_cluster(&self, cluster: &SmolStr) -> Vec<Node> {
        let labels = self.settings.labels_of(cluster);
        let pieces = self.pieces.iter().filter(|piece| piece.is_in(&self.parts[cluster]));
        let placed =
            pieces.flat_map(|piece| &piece.placed).filter(|placed| placed.goes_to(&labels));
        placed.map(|placed| placed.object.clone()).collect()
    }

    /// The remarks on the files of the selected clusters, and the errors in the files of the
    /// others.
    pub fn remarks(&self) -> (Diagnostics, Diagnostics) {
        let selected = self.parts.iter().filter(|(name, _)| self.settings.is_selected(name));
        let selected: BTreeSet<&usize> = selected.flat_map(|(_, parts)| parts).collect();
        let mut remarks = Vec::new();
        let mut elsewhere = Vec::new();
        for Piece { read, .. } in &self.pieces {
            if read.parts.iter().any(|part| selected.contains(part)) {
                remarks.extend(read.remarks.iter().cloned());
            } else {
                elsewhere.extend(read.remarks.iter().filter(|remark| remark.is_error()).cloned());
            }
        }
        elsewhere.extend(self.settings.parts.iter().flat_map(|part| part.errors.iter().cloned()));
        if self.settings.run.selected.is_none() {
            remarks.extend(self.unpicked());
        }
        (remarks, elsewhere)
    }

    /// The clusters that an object of `piece` goes to.
    fn homes<'s>(
        &'s self,
        piece: &'s Piece,
        placed: &'s Placed,
    ) -> impl Iterator<Item = &'a SmolStr> + 's {
        let clusters = &self.settings.fleet.clusters;
        let covered =
            self.parts.iter().filter(|(_, parts)| piece.is_in(parts)).map(|(name, _)| *name);
        covered.filter(|name| placed.goes_to(&clusters[*name].labels))
    }

    /// An error for each resource of the `crossing` packs that goes to more than one cluster.
    pub fn in_several_clusters(&self, crossing: &[&Pack]) -> Diagnostics {
        let error = |piece: &Piece, placed: &Placed| {
            let object = &placed.object;
            let pack = crossing
                .iter()
                .find(|pack| pack.expands(object["apiVersion"].text(), object["kind"].text()))?;
            let mut homes = self.homes(piece, placed);
            let first = homes.next()?;
            let second = homes.next()?;
            let name = &pack.name;
            let message = format!(
                "the pack `{name}` crosses clusters, so this resource must be in one, not \
                 in {first} and {second}"
            );
            let error =
                Diagnostic::error(message).at(object["kind"].origin).about(ObjectId::of(object));
            Some(error.hint(format!("name its cluster with the annotation `{CLUSTER_ANNOTATION}`")))
        };
        self.pieces
            .iter()
            .flat_map(|piece| piece.placed.iter().filter_map(|placed| error(piece, placed)))
            .collect()
    }

    /// An error for each layer and each object that goes to no cluster, unless it is inherited.
    fn unpicked(&self) -> Diagnostics {
        let Settings { parts, fleet, .. } = self.settings;
        let used: BTreeSet<&usize> = self.parts.values().flatten().collect();
        let unused = parts
            .iter()
            .enumerate()
            .filter(|(index, part)| !used.contains(index) && !part.is_inherited);
        let selectors = unused.filter_map(|(_, part)| part.selectors.last());
        let mut errors: Diagnostics =
            selectors.map(|selector| picks_nothing(selector, fleet)).collect();
        let is_own = |index: &usize| parts.get(*index).is_some_and(|part| !part.is_inherited);
        for piece in self.pieces.iter().filter(|piece| piece.read.parts.iter().any(is_own)) {
            let lost =
                piece.placed.iter().filter(|placed| self.homes(piece, placed).next().is_none());
            errors.extend(lost.filter_map(|placed| placed.goes_nowhere(fleet)));
        }
        errors
    }
}
