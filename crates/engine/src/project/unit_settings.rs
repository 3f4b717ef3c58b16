//! Puts a unit's settings together: its cluster's, and then those of its own parts. Also says
//! which packs, pins and layers are a unit's own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use opless_data::diagnostic::Diagnostics;
use opless_data::node::Node;
use opless_data::source::Origin;
use smol_str::SmolStr;

use super::compose::{faults_in_selectors, require_picks};
use super::document::targets_in;
use super::unit_guards;
use super::units::{Unit, UnitId};
use super::{ClusterSettings, Part, Settings, pins};

impl Settings {
    /// Adds the parts of each of `units`, after the root's. So in a list of a cluster's parts, the
    /// last says whose list it is.
    pub fn add_unit_parts(&mut self, units: Vec<(UnitId, Vec<Part>)>) {
        let mut all = self.parts.to_vec();
        for (id, mut parts) in units {
            // A layer whose selector is wrong may apply nowhere, so the unit as a whole fails.
            let mut errors = Vec::new();
            for part in parts.iter().filter(|part| !part.is_inherited) {
                errors.extend(require_picks(part, &self.fleet).err());
                errors.extend(faults_in_selectors(&part.document, &self.fleet));
            }
            if let Some(own) = parts.iter_mut().find(|part| part.is_for_all()) {
                own.errors.append(&mut errors);
            }
            let selector = self.units.get(id).and_then(|unit| unit.selector.as_ref());
            for mut part in parts {
                part.selectors.splice(0..0, selector.cloned());
                all.push(Part { unit: id, ..part });
            }
        }
        self.parts = Arc::from(all);
    }

    pub fn units_in(&self, cluster: &str) -> impl Iterator<Item = (UnitId, &Unit)> {
        let labels = self.fleet.home_of(cluster).map(|home| &self.fleet.clusters[home].labels);
        self.units.iter().filter(move |(_, unit)| labels.is_some_and(|it| unit.is_in(it)))
    }

    /// Each unit of `cluster` whose parts were read, with the indexes of those that apply there.
    pub fn unit_parts_of(&self, cluster: &str) -> BTreeMap<UnitId, Vec<usize>> {
        let mut all = BTreeMap::<_, Vec<usize>>::new();
        let Some(home) = self.fleet.home_of(cluster) else { return all };
        let labels = &self.fleet.clusters[home].labels;
        for (index, part) in self.parts.iter().enumerate() {
            if part.unit != UnitId::ROOT && part.applies_to(labels) {
                all.entry(part.unit).or_default().push(index);
            }
        }
        all
    }

    /// The settings of a unit in `cluster`, with the flags. `parts` are the cluster's and then the
    /// unit's, and `base` is what the cluster has without those.
    pub fn of_unit(
        &self,
        cluster: &str,
        parts: &[usize],
        base: &ClusterSettings,
    ) -> Result<ClusterSettings, Diagnostics> {
        let parts: Vec<&Part> = parts.iter().map(|index| &self.parts[*index]).collect();
        let own = parts.iter().filter(|part| part.unit != UnitId::ROOT);
        let errors: Diagnostics =
            own.flat_map(|it| unit_guards::loosened(&it.document, base)).collect();
        if errors.is_empty() { self.of_parts_in(cluster, &parts) } else { Err(errors) }
    }

    /// Whether the parts at `indexes` say the same in each cluster that has them all.
    pub fn are_alike_everywhere(&self, indexes: &[usize]) -> bool {
        let mut targets = indexes.iter().flat_map(|it| targets_in(&self.parts[*it].document));
        targets.all(|target| !target.has("clusters"))
    }

    /// Those of the parts at `indexes` that list packs.
    pub fn pack_parts(&self, indexes: &[usize]) -> Vec<usize> {
        indexes.iter().copied().filter(|it| self.parts[*it].document.has("packs")).collect()
    }

    /// As [`Settings::pack_lists`], for the units that list packs of their own.
    pub fn unit_pack_lists(&self) -> BTreeMap<Vec<usize>, Vec<SmolStr>> {
        let mut lists = BTreeMap::<_, Vec<SmolStr>>::new();
        let mut of_units = self.parts.iter().filter(|part| part.unit != UnitId::ROOT);
        if !of_units.any(|part| part.document.has("packs")) {
            return lists;
        }
        for cluster in self.fleet.clusters.keys() {
            let common = self.pack_parts(&self.parts_of(cluster));
            for own in self.unit_parts_of(cluster).values().map(|parts| self.pack_parts(parts)) {
                if !own.is_empty() {
                    lists.entry([&common[..], &own].concat()).or_default().push(cluster.clone());
                }
            }
        }
        lists
    }

    /// These settings, once with each list of packs that the lock of `unit` serves. There is at
    /// least one.
    pub fn lists_to_lock(&self, unit: UnitId) -> Result<Vec<Settings>, Diagnostics> {
        let mut lists =
            if unit == UnitId::ROOT { self.pack_lists() } else { self.unit_pack_lists() };
        lists.retain(|parts, _| parts.last().is_none_or(|last| self.parts[*last].unit == unit));
        if !lists.is_empty() {
            return lists.keys().map(|parts| self.with_packs_of(parts)).collect();
        }
        let mut settings = Settings { unit_of_packs: unit, ..self.clone() };
        if unit != UnitId::ROOT {
            settings.stated_for_all.packs = Some(Vec::new());
        }
        Ok(vec![settings])
    }

    /// `unit`, if its own files have the entry of `packs` or `charts` at `origin`; or else the root.
    pub fn lister_of(&self, origin: Origin, unit: UnitId) -> UnitId {
        let has_it = |part: &Part| {
            part.document["packs"].items().iter().any(|pack| pack.origin == origin)
                || part.document["charts"].entries().iter().any(|chart| chart.origin == origin)
        };
        let is_own =
            unit != UnitId::ROOT && self.parts.iter().any(|it| it.unit == unit && has_it(it));
        if is_own { unit } else { UnitId::ROOT }
    }

    /// By unit, what [`Settings::pins_anywhere`] is for one that has pins of its own.
    pub fn pins_of_units(&self, common: &Node) -> BTreeMap<UnitId, Node> {
        let mut all = BTreeMap::new();
        for part in self.parts.iter().filter(|part| part.unit != UnitId::ROOT) {
            if let Some(own) = part.document.get("images") {
                let known = all.entry(part.unit).or_insert_with(|| common.clone());
                *known = pins::merged([&*known, own].into_iter());
            }
        }
        all
    }

    /// How the ledger knows the project files and layers of the units in `cluster`.
    pub fn unit_layers_of(&self, cluster: &str) -> BTreeSet<SmolStr> {
        let mut layers = BTreeSet::new();
        for (id, parts) in self.unit_parts_of(cluster) {
            let Some(unit) = self.units.get(id) else { continue };
            for part in parts.into_iter().map(|index| &self.parts[index]) {
                let is_bare_folder = part.name == unit.folder && !part.document.is_map();
                if !is_bare_folder {
                    layers.extend(part.paths().iter().map(|path| unit.layer_name(path)));
                }
            }
        }
        layers
    }
}
