//! Drafts the inputs of each unit in a cluster.
//!
//! A fleet has thousands of them, and few that differ. So settings and packs are put together once
//! for each list of parts.

use std::sync::{Arc, Mutex, PoisonError};

use opless_data::diagnostic::{Diagnostics, has_errors};
use opless_data::node::Node;
use opless_engine::pack::Pack;
use opless_engine::project::{ClusterSettings, Depth, Settings, UnitId};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::files::Files;
use crate::load::objects::Objects;
use crate::load::packs;
use crate::load::values::{PackList, Setter};

pub struct UnitDraft {
    pub unit: UnitId,
    pub settings: ClusterSettings,
    /// `None` if it has those of its cluster, with the same values, and its charts too.
    pub packs: Option<Arc<[Arc<Pack>]>>,
    pub objects: Vec<Node>,
    pub remarks: Diagnostics,
}

type Composed = Result<Arc<UnitDraft>, Diagnostics>;

/// The lists of packs that units have of their own, by the parts that list them.
pub type OwnLists = Vec<(Vec<usize>, Result<PackList, Diagnostics>)>;

pub fn own_lists(settings: &Settings, files: &Files) -> OwnLists {
    let read = |(parts, clusters): (Vec<usize>, Vec<SmolStr>)| {
        let own = settings.with_packs_of(&parts);
        let packs = own.and_then(|own| packs::without_values(&own, files));
        (parts, packs.map(|packs| (clusters, packs)))
    };
    settings.unit_pack_lists().into_iter().map(read).collect()
}

pub struct UnitDrafter<'a> {
    settings: &'a Settings,
    objects: &'a Objects<'a>,
    /// The clusters' lists of packs.
    lists: &'a [PackList],
    own_lists: &'a OwnLists,
    files: &'a Files,
    composed: Mutex<FxHashMap<Vec<usize>, Composed>>,
}

impl<'a> UnitDrafter<'a> {
    pub fn new(setter: &Setter<'a>, objects: &'a Objects<'a>, own_lists: &'a OwnLists) -> Self {
        let Setter { settings, lists, files } = *setter;
        UnitDrafter { settings, objects, lists, own_lists, files, composed: Mutex::default() }
    }

    /// `base` and `packs` are what `cluster` has without its units. The packs have no values yet.
    pub fn of_cluster(
        &self,
        cluster: &SmolStr,
        base: &ClusterSettings,
        packs: &[Pack],
    ) -> Vec<(UnitId, Result<UnitDraft, Diagnostics>)> {
        let settings = self.settings;
        if settings.units.is_empty() {
            return Vec::new();
        }
        let common = settings.parts_of(cluster);
        let draft = |unit, own: &[usize]| {
            let composed = self.composed(cluster, unit, &[&common, own].concat(), base, packs)?;
            let mut settings = composed.settings.clone();
            if let Some((default, of_files)) =
                self.objects.namespaces_in(unit, own, &base.namespace)?
            {
                settings.namespace = default;
                settings.file_namespaces = Arc::new(of_files);
            }
            let objects = self.objects.of_parts(cluster, unit, own);
            let (packs, remarks) = (composed.packs.clone(), composed.remarks.clone());
            Ok(UnitDraft { unit, settings, packs, objects, remarks })
        };
        let all = settings.unit_parts_of(cluster).into_iter();
        let read = all.filter(|(unit, _)| settings.depth_of(*unit) > Depth::Unread);
        read.map(|(unit, own)| (unit, draft(unit, &own))).collect()
    }

    fn composed(
        &self,
        cluster: &str,
        unit: UnitId,
        parts: &[usize],
        base: &ClusterSettings,
        packs: &[Pack],
    ) -> Composed {
        let known = || self.composed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(composed) = known().get(parts) {
            return composed.clone();
        }
        let composed = self.compose(cluster, unit, parts, base, packs).map(Arc::new);
        if self.settings.are_alike_everywhere(parts) {
            known().insert(parts.to_vec(), composed.clone());
        }
        composed
    }

    fn compose(
        &self,
        cluster: &str,
        unit: UnitId,
        parts: &[usize],
        base: &ClusterSettings,
        common_packs: &[Pack],
    ) -> Result<UnitDraft, Diagnostics> {
        let UnitDrafter { settings: all, files, .. } = *self;
        let settings = all.of_unit(cluster, parts, base)?;
        let mut draft =
            UnitDraft { unit, settings, packs: None, objects: Vec::new(), remarks: Vec::new() };
        let mut own_parts = parts.iter().map(|it| &all.parts[*it]).filter(|part| part.unit == unit);
        if !own_parts
            .any(|part| ["values", "packs", "charts"].iter().any(|it| part.document.has(it)))
        {
            return Ok(draft);
        }
        let listing = all.pack_parts(parts);
        let mut packs = match self.own_lists.iter().find(|(parts, _)| *parts == listing) {
            Some((_, list)) => list.clone()?.1,
            None => common_packs.to_vec(),
        };
        let is_its = |parts: &[usize]| parts.iter().any(|it| all.parts[*it].unit == unit);
        let its_lists = self.own_lists.iter().filter(|(parts, _)| is_its(parts));
        let mut lists = Vec::from_iter(its_lists.filter_map(|(_, list)| list.clone().ok()));
        if !lists.is_empty() {
            lists.extend(self.lists.iter().cloned());
            draft.remarks.extend(packs.iter().flat_map(Pack::unused_files));
        }
        let lists = if lists.is_empty() { self.lists } else { &lists };
        let setter = Setter { settings: all, lists, files };
        draft.remarks.extend(setter.set(&mut packs, &draft.settings.values));
        if has_errors(&draft.remarks) {
            return Err(draft.remarks);
        }
        Ok(UnitDraft { packs: Some(packs.into_iter().map(Arc::new).collect()), ..draft })
    }
}
