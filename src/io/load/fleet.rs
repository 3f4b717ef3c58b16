//! Reads a project that has `clusters`: each file once, and from those a project for each cluster.
//!
//! Of a cluster that is not selected, only what packs that cross clusters need is kept, and its faults stop nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::resources::{self, Read};
use super::{Memory, judges, packs, schemas};
use crate::data::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::data::node::Node;
use crate::engine::pack::Pack;
use crate::engine::project::fleet::{Fleet, picks_nothing};
use crate::engine::project::placement::Placed;
use crate::engine::project::{Project, Settings};
use crate::io::files::Files;
use crate::kubernetes::object::{CLUSTER_ANNOTATION, ObjectId};
use crate::kubernetes::schema::is_crd;

/// What one file or folder gave, with its objects ready to place.
struct Piece {
    read: Read,
    placed: Vec<Placed>,
}

pub fn load(settings: Settings, fleet: &Fleet, files: &Files, given: Vec<Node>) -> Result<Project, Diagnostics> {
    let (lists, mut remarks) = pack_lists(&settings, files);
    let every_pack: Vec<&Pack> = lists.iter().flat_map(|(_, packs)| packs).collect();
    let crossing: Vec<&Pack> = every_pack.iter().copied().filter(|pack| pack.is_cross_cluster).collect();
    let parts: BTreeMap<&SmolStr, Vec<usize>> = (fleet.clusters.keys())
        .filter(|name| settings.is_selected(name) || !crossing.is_empty())
        .map(|name| (name, settings.parts_of(name)))
        .collect();
    let selected: BTreeSet<usize> =
        parts.iter().filter(|(name, _)| settings.is_selected(name)).flat_map(|(_, own)| own.clone()).collect();

    let needed = if crossing.is_empty() { selected.clone() } else { (0..settings.parts.len()).collect() };
    let mut reads = resources::load(&settings, &needed, files);
    let own = settings.parts.iter().position(|part| part.name.is_empty() && part.is_for_all());
    reads.push(Read { objects: given, parts: Vec::from_iter(own), ..Read::default() });
    let pieces: Vec<Piece> = reads.into_iter().map(|read| Piece::new(read, fleet)).collect();
    let may_cross =
        |object: &Node| crossing.iter().any(|pack| pack.is_near(object["apiVersion"].text(), object["kind"].text()));
    let has_crossing = pieces.iter().flat_map(|piece| &piece.placed).any(|placed| may_cross(&placed.object));
    remarks.extend(in_several_clusters(&crossing, fleet, &parts, &pieces));
    let mut errors_elsewhere = Vec::new();
    for Piece { read, .. } in &pieces {
        if read.parts.iter().any(|part| selected.contains(part)) {
            remarks.extend(read.remarks.iter().cloned());
        } else {
            errors_elsewhere.extend(read.remarks.iter().filter(|remark| remark.is_error()).cloned());
        }
    }
    errors_elsewhere.extend(settings.parts.iter().flat_map(|part| part.errors.iter().cloned()));
    if settings.selected.is_none() {
        remarks.extend(unpicked(&settings, fleet, &parts, &pieces));
    }

    let is_looked_up = |object: &Node| {
        may_cross(object) || is_crd(object) || crossing.iter().any(|pack| pack.quotes(object["kind"].text()))
    };
    let wanted = lists.iter().flat_map(|(names, packs)| names.iter().map(move |name| (name, packs)));
    let wanted: Vec<_> = wanted.filter(|(name, _)| settings.is_selected(name) || has_crossing).collect();
    let clusters_digest = Arc::<OnceLock<_>>::default();
    let member = |(name, packs): &(&SmolStr, &Vec<Pack>)| {
        let (own, is_selected) = (settings.of_cluster(name)?, settings.is_selected(name));
        let mut objects = objects_of(&own, &parts[name], &pieces);
        objects.retain(|object| is_selected || is_looked_up(object));
        let mut packs = (*packs).clone();
        let errors = packs::set_values(&mut packs, &own, &every_pack, files);
        let project =
            Project { objects, clusters_digest: clusters_digest.clone(), ..super::without_objects(own, files) };
        if errors.is_empty() { Ok((project, packs)) } else { Err(errors) }
    };
    let read_memory = || Memory::read(&settings, has_crossing, files);
    let (memory, members) =
        rayon::join(read_memory, || wanted.par_iter().map(member).collect::<Vec<Result<_, Diagnostics>>>());

    let (mut all, mut loaded, mut registries) = (Vec::new(), Vec::new(), FxHashMap::default());
    for ((name, _), member) in wanted.iter().zip(members) {
        let member = member.and_then(|(project, packs)| {
            let crds: Vec<_> = project.objects.iter().filter(|object| is_crd(object)).map(|crd| crd.origin).collect();
            let own = &project.settings;
            let paths = [&own.schemas, &own.policies]
                .map(|list| list.iter().map(|named| named.path.clone()).collect::<Vec<_>>());
            let alone = schemas::has_own(own).then_some(name);
            let ((registry, policies), found) = (registries.entry((own.rules.release.to_string(), paths, crds, alone)))
                .or_insert_with(|| {
                    let mut found = Vec::new();
                    (judges(&project, files, &mut found), found)
                })
                .clone();
            if has_errors(&found) {
                return Err(found);
            }
            remarks.extend(found.into_iter().filter(|_| settings.is_selected(name)));
            Ok((Project { registry, policies, ..project }, packs))
        });
        match member {
            Ok((project, packs)) => {
                loaded.push(Project { own_packs: all.len()..all.len() + packs.len(), ..project });
                all.extend(packs.into_iter().map(Arc::new));
            }
            Err(errors) if settings.is_selected(name) => {
                remarks.extend(errors.into_iter().map(|it| settings.in_cluster(it, name)))
            }
            Err(errors) => errors_elsewhere.extend(errors),
        }
    }
    let mut top = super::without_objects(settings, files);
    match memory {
        Ok(memory) => top = memory.given_to(top),
        Err(errors) => remarks.extend(errors),
    }
    // A cluster that has left the project can still be selected, to prune it.
    if let Some(name) = top.settings.only_selected()
        && !(has_crossing || fleet.clusters.contains_key(name) || top.ledger.pages.contains_key(name))
    {
        remarks.push(fleet.unknown(name));
    }
    let (registry, policies) = judges(&top, files, &mut remarks);
    if has_errors(&remarks) {
        return Err(remarks);
    }
    let packs: Arc<[Arc<Pack>]> = all.into();
    let members =
        loaded.into_iter().map(|it| (it.settings.cluster.clone(), Project { packs: packs.clone(), ..it })).collect();
    Ok(Project {
        own_packs: 0..packs.len(),
        packs,
        members: Arc::new(members),
        registry,
        policies,
        remarks,
        errors_elsewhere,
        ..top
    })
}

/// The clusters that have one list of packs, and those packs.
type PackList = (Vec<SmolStr>, Vec<Pack>);

/// Each distinct list of packs, and the remarks on those that a selected cluster has.
fn pack_lists(settings: &Settings, files: &Files) -> (Vec<PackList>, Diagnostics) {
    let (mut lists, mut remarks) = (Vec::new(), Vec::new());
    for (parts, names) in settings.pack_lists() {
        let packs = settings.with_packs_of(&parts).and_then(|own| packs::without_values(&own, files));
        if names.iter().any(|name| settings.is_selected(name)) {
            remarks.extend(
                packs.as_ref().map_or_else(Clone::clone, |packs| packs.iter().flat_map(Pack::unused_files).collect()),
            );
        }
        lists.extend(packs.map(|packs| (names, packs)));
    }
    (lists, remarks)
}

impl Piece {
    fn new(mut read: Read, fleet: &Fleet) -> Piece {
        let objects = std::mem::take(&mut read.objects).into_iter();
        let placed: Vec<Placed> =
            objects.filter_map(|it| Placed::new(it, fleet).map_err(|error| read.remarks.push(error)).ok()).collect();
        Piece { read, placed }
    }

    fn is_in(&self, parts: &[usize]) -> bool {
        self.read.parts.iter().any(|part| parts.contains(part))
    }
}

/// The objects of the cluster that has `settings` and `parts`.
fn objects_of(settings: &Settings, parts: &[usize], pieces: &[Piece]) -> Vec<Node> {
    let labels = settings.labels_of(&settings.cluster);
    let placed = pieces.iter().filter(|piece| piece.is_in(parts)).flat_map(|piece| &piece.placed);
    placed.filter(|placed| placed.goes_to(&labels)).map(|placed| placed.object.clone()).collect()
}

/// An error for each resource of the `crossing` packs that goes to more than one cluster.
fn in_several_clusters(
    crossing: &[&Pack],
    fleet: &Fleet,
    parts: &BTreeMap<&SmolStr, Vec<usize>>,
    pieces: &[Piece],
) -> Diagnostics {
    let error = |piece: &Piece, placed: &Placed| {
        let object = &placed.object;
        let pack = crossing.iter().find(|pack| pack.expands(object["apiVersion"].text(), object["kind"].text()))?;
        let mut homes =
            parts.iter().filter(|(name, own)| piece.is_in(own) && placed.goes_to(&fleet.clusters[**name].labels));
        let (first, _) = homes.next()?;
        let (second, _) = homes.next()?;
        let message = format!(
            "the pack `{}` crosses clusters, so this resource must be in one, not in {first} and {second}",
            pack.name
        );
        let error = Diagnostic::error(message).at(object["kind"].origin).about(ObjectId::of(object));
        Some(error.hint(format!("name its cluster with the annotation `{CLUSTER_ANNOTATION}`")))
    };
    pieces.iter().flat_map(|piece| piece.placed.iter().filter_map(|placed| error(piece, placed))).collect()
}

/// An error for each layer and each object that goes to no cluster, unless it is inherited.
fn unpicked(
    settings: &Settings,
    fleet: &Fleet,
    parts: &BTreeMap<&SmolStr, Vec<usize>>,
    pieces: &[Piece],
) -> Vec<Diagnostic> {
    let used: BTreeSet<&usize> = parts.values().flatten().collect();
    let unused = settings.parts.iter().enumerate().filter(|(index, part)| !used.contains(index) && !part.is_inherited);
    let mut errors: Diagnostics =
        unused.filter_map(|(_, part)| Some(picks_nothing(part.selectors.last()?, Some(fleet)))).collect();
    for piece in pieces.iter().filter(|piece| piece.read.parts.iter().any(|part| !settings.parts[*part].is_inherited)) {
        let covered =
            || parts.iter().filter(|(_, own)| piece.is_in(own)).map(|(name, _)| &fleet.clusters[*name].labels);
        let lost = piece.placed.iter().filter(|placed| !covered().any(|labels| placed.goes_to(labels)));
        errors.extend(lost.filter_map(|placed| placed.goes_nowhere(fleet)));
    }
    errors
}
