//! Reads each file of resources once, and says which of its objects go to which cluster.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_engine::pack::Pack;
use opless_engine::project::fleet::picks_nothing;
use opless_engine::project::namespaces::{
    DEFAULT_NAMESPACE, FileNamespaces, Namespaces, PartInUse,
};
use opless_engine::project::placement::Placed;
use opless_engine::project::{Depth, Settings, UnitId};
use opless_kubernetes::object::{CLUSTER_ANNOTATION, ObjectId};
use smol_str::SmolStr;

use super::resources::{self, FileRead};
use crate::files::Files;

pub struct Objects<'a> {
    settings: &'a Settings,
    /// The indexes of the parts of each cluster that is read, and then those of its units.
    parts: BTreeMap<&'a SmolStr, Vec<usize>>,
    pieces: Vec<Piece>,
    /// The indexes of each unit's pieces.
    by_unit: BTreeMap<UnitId, Vec<usize>>,
    /// The indexes of the parts in which an object was found.
    with_objects: BTreeSet<usize>,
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

    /// For a file that two parts list, each with its own namespace: an error if an object of it
    /// states none.
    fn require_namespaces(&self, [first, second]: [&Node; 2]) -> Result<(), Diagnostic> {
        let mut objects = self.placed.iter().map(|placed| &placed.object);
        let Some(object) = objects.find(|it| it["metadata"]["namespace"].is_empty()) else {
            return Ok(());
        };
        let message = format!(
            "this file is listed for both the namespace {} and {}",
            first.quoted(),
            second.quoted()
        );
        Err(Diagnostic::error(message)
            .at(object["kind"].origin)
            .labelled(first.origin, "one is here")
            .labelled(second.origin, "the other is here")
            .hint("a file is read once: list it in one place, or give each layer its own copy"))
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
        let is_read = |index: &usize| settings.depth_of(unit_of(settings, *index)) > Depth::Unread;
        let parts_of = |name| {
            let mut own = if settings.parts.is_empty() { vec![0] } else { settings.parts_of(name) };
            own.extend(settings.unit_parts_of(name).into_values().flatten().filter(is_read));
            own
        };
        let parts: BTreeMap<&SmolStr, Vec<usize>> =
            names.map(|name| (name, parts_of(name))).collect();
        let mut needed: BTreeSet<usize> = parts.values().flatten().copied().collect();
        if with_others {
            needed.extend((0..settings.parts.len()).filter(is_read));
        }
        let mut reads = resources::load(settings, &needed, files);
        let own = settings.parts.iter().position(|part| part.name.is_empty() && part.is_for_all());
        reads.push(FileRead {
            objects: given,
            parts: vec![own.unwrap_or(0)],
            ..FileRead::default()
        });
        let filled = reads.iter().filter(|read| !read.objects.is_empty());
        let with_objects = filled.flat_map(|read| read.parts.iter().copied()).collect();
        let piece = |mut read: FileRead| {
            let mut placed = Vec::with_capacity(read.objects.len());
            let is_own = read.is_own(settings);
            for object in std::mem::take(&mut read.objects) {
                match Placed::new(object, &settings.fleet) {
                    Ok(object) => match object.unknown_label(&settings.fleet, !is_own) {
                        Some(error) => read.remarks.push(error),
                        None => placed.push(object),
                    },
                    Err(error) => read.remarks.push(error),
                }
            }
            Piece { read, placed }
        };
        let mut by_unit = BTreeMap::<UnitId, Vec<usize>>::new();
        for (index, read) in reads.iter().enumerate() {
            for unit in BTreeSet::from_iter(read.parts.iter().map(|it| unit_of(settings, *it))) {
                by_unit.entry(unit).or_default().push(index);
            }
        }
        let pieces = reads.into_iter().map(piece).collect();
        Objects { settings, parts, pieces, by_unit, with_objects }
    }

    fn pieces_of(&self, unit: UnitId) -> impl Iterator<Item = &Piece> {
        self.by_unit.get(&unit).into_iter().flatten().map(|index| &self.pieces[*index])
    }

    /// The indexes of the parts that apply to all of `cluster`, which must have been read.
    fn common_parts(&self, cluster: &SmolStr) -> &[usize] {
        let all = &self.parts[cluster];
        &all[..all.partition_point(|index| unit_of(self.settings, *index) == UnitId::ROOT)]
    }

    pub fn all(&self) -> impl Iterator<Item = &Node> {
        self.pieces.iter().flat_map(|piece| &piece.placed).map(|placed| &placed.object)
    }

    /// Those that are in no unit.
    pub fn of_cluster(&self, cluster: &SmolStr) -> Vec<Node> {
        self.of_parts(cluster, UnitId::ROOT, self.common_parts(cluster))
    }

    /// `parts` are those that `unit` has in `cluster`.
    pub fn of_parts(&self, cluster: &SmolStr, unit: UnitId, parts: &[usize]) -> Vec<Node> {
        let labels = self.settings.labels_of(cluster);
        let pieces = self.pieces_of(unit).filter(|piece| piece.is_in(parts));
        let placed =
            pieces.flat_map(|piece| &piece.placed).filter(|placed| placed.goes_to(&labels));
        placed.map(|placed| placed.object.clone()).collect()
    }

    /// The default namespace of `cluster`, and those of its objects that get another. `None` if one
    /// namespace is for all.
    pub fn namespaces(
        &self,
        cluster: &SmolStr,
    ) -> Result<Option<(SmolStr, FileNamespaces)>, Diagnostic> {
        self.namespaces_in(UnitId::ROOT, self.common_parts(cluster), DEFAULT_NAMESPACE)
    }

    /// The same for the parts of `unit` at `indexes`. `otherwise` is the default if they set none.
    pub fn namespaces_in(
        &self,
        unit: UnitId,
        indexes: &[usize],
        otherwise: &str,
    ) -> Result<Option<(SmolStr, FileNamespaces)>, Diagnostic> {
        let Settings { parts, run, .. } = self.settings;
        if parts.is_empty() || run.namespace.is_some() {
            return Ok(None);
        }
        let in_use = |index: &usize| {
            let part = &parts[*index];
            let is_listing = part.resources.iter().any(|named| named.origin.is_known());
            let has_resources = is_listing || self.with_objects.contains(index);
            PartInUse { index: *index, part, has_resources }
        };
        let namespaces =
            Namespaces::new(&indexes.iter().map(in_use).collect::<Vec<_>>(), otherwise);
        let mut of_files = FileNamespaces::default();
        for piece in self.pieces_of(unit) {
            let mut listing = piece.read.parts.iter().filter_map(|index| {
                Some((namespaces.of_parts.get(index)?, &parts[*index].namespace))
            });
            let Some((namespace, written)) = listing.next() else { continue };
            if let Some((_, other)) = listing.find(|(other, _)| *other != namespace) {
                piece.require_namespaces([written, other])?;
            }
            piece.placed.iter().for_each(|placed| of_files.add(&placed.object, namespace));
        }
        Ok(Some((namespaces.default, of_files)))
    }

    /// The remarks on the files of the selected clusters, and the errors in the files of the
    /// others.
    pub fn remarks(&self) -> (Diagnostics, Diagnostics) {
        let selected = self.parts.iter().filter(|(name, _)| self.settings.is_selected(name));
        let mut selected: BTreeSet<&usize> = selected.flat_map(|(_, parts)| parts).collect();
        selected.retain(|index| self.settings.selects(unit_of(self.settings, **index)));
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

    /// The errors in the files of each unit that is read and not selected.
    pub fn errors_of_units(&self) -> BTreeMap<UnitId, Diagnostics> {
        let mut all = BTreeMap::new();
        for unit in self.by_unit.keys().filter(|unit| !self.settings.selects(**unit)) {
            let remarks = self.pieces_of(*unit).flat_map(|piece| &piece.read.remarks);
            let errors = Vec::from_iter(remarks.filter(|it| it.is_error()).cloned());
            all.extend((!errors.is_empty()).then_some((*unit, errors)));
        }
        all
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
            .filter(|(index, part)| !used.contains(index) && !part.is_inherited)
            .filter(|(_, part)| self.settings.selects(part.unit));
        let selectors = unused.filter_map(|(_, part)| part.selectors.last());
        let mut errors: Diagnostics = selectors.map(picks_nothing).collect();
        let units = self.by_unit.keys().filter(|unit| self.settings.selects(**unit));
        let pieces = units.flat_map(|unit| self.pieces_of(*unit));
        for piece in pieces.filter(|piece| piece.read.is_own(self.settings)) {
            let lost =
                piece.placed.iter().filter(|placed| self.homes(piece, placed).next().is_none());
            errors.extend(lost.filter_map(|placed| placed.goes_nowhere(fleet)));
        }
        errors
    }
}

/// The unit of the part at `index`.
fn unit_of(settings: &Settings, index: usize) -> UnitId {
    settings.parts.get(index).map_or(UnitId::ROOT, |part| part.unit)
}
