//! Reads a project that has `clusters`: each file once, and from those a project for each cluster.
//!
//! Of a cluster that is not selected, only what packs that cross clusters need is kept, and its faults stop nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::resources::{self, Read};
use super::{judges, observed_in, packs, schemas};
use crate::data::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::engine::gap::Gap;
use crate::engine::pack::Pack;
use crate::engine::project::fleet::{Fleet, picks_nothing};
use crate::engine::project::placement::{CROSSING, ELSEWHERE, Placed, Standing};
use crate::engine::project::{Project, Settings};
use crate::io::files::Files;
use crate::kubernetes::object::{CLUSTER_ANNOTATION, ObjectId};
use crate::kubernetes::schema::is_crd;

/// What one file or folder gave, with its objects ready to place.
struct Piece {
    read: Read,
    placed: Vec<Placed>,
    /// For each of `placed`, why its annotations look like a slip.
    doubts: Vec<Option<(String, Origin)>>,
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
    let pieces: Vec<Piece> = reads.into_iter().map(|read| Piece::new(read, &settings, fleet)).collect();
    let may_cross =
        |object: &Node| crossing.iter().any(|pack| pack.is_near(object["apiVersion"].text(), object["kind"].text()));
    let has_crossing = pieces.iter().flat_map(|piece| &piece.placed).any(|placed| may_cross(&placed.object));
    if let Some(name) = settings.only_selected().filter(|name| !has_crossing && !fleet.clusters.contains_key(*name)) {
        remarks.push(fleet.unknown(name));
    }
    let mut gaps = Vec::new();
    let homes = homes(&crossing, fleet, &parts, &pieces, &mut gaps, &mut remarks);
    let of_home = |home: &SmolStr| {
        settings.picked_by(home).into_iter().map(|entry| format!("{entry}{ELSEWHERE}{home}")).collect::<Vec<_>>()
    };
    let in_use = crossing.iter().filter(|_| !homes.is_empty()).map(|pack| format!("{CROSSING}{}", pack.name));
    let from_afar: Vec<String> = homes.iter().flat_map(of_home).chain(in_use).collect();
    for Piece { read, .. } in &pieces {
        if read.parts.iter().any(|part| selected.contains(part)) {
            remarks.extend(read.remarks.iter().cloned());
        } else {
            gaps.extend(read.remarks.iter().find(|remark| remark.is_error()).map(Gap::of_error));
            gaps.extend(read.gaps.iter().cloned());
        }
    }
    gaps.extend(
        settings
            .parts
            .iter()
            .filter(|_| !crossing.is_empty())
            .filter_map(|part| part.errors.first().map(Gap::of_error)),
    );
    if settings.selected.is_none() {
        remarks.extend(unpicked(&settings, fleet, &parts, &pieces));
    }

    let is_looked_up = |object: &Node| {
        may_cross(object) || is_crd(object) || crossing.iter().any(|pack| pack.quotes(object["kind"].text()))
    };
    let wanted = lists.iter().flat_map(|(names, packs)| names.iter().map(move |name| (name, packs)));
    let wanted: Vec<_> = wanted.filter(|(name, _)| settings.is_selected(name) || has_crossing).collect();
    let member = |(name, packs): &(&SmolStr, &Vec<Pack>)| {
        let (own, is_selected) = (settings.of_cluster(name)?, settings.is_selected(name));
        let (mut objects, standing, gaps) = objects_of(&own, &from_afar, &parts[name], &pieces);
        objects.retain(|object| is_selected || is_looked_up(object));
        let mut packs = (*packs).clone();
        let errors = packs::set_values(&mut packs, &own, &every_pack, files);
        let project = Project { objects, standing, gaps, ..super::without_objects(own, files) };
        if errors.is_empty() { Ok((project, packs)) } else { Err(errors) }
    };
    let read_observed = || observed_in(&settings, has_crossing, files);
    let (observed, members) =
        rayon::join(read_observed, || wanted.par_iter().map(member).collect::<Vec<Result<_, Diagnostics>>>());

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
            Err(errors) => gaps.extend(errors.first().map(Gap::of_error)),
        }
    }
    let observed = observed.map_err(|errors| remarks.extend(errors)).map(Arc::new).unwrap_or_default();
    let top = super::without_objects(settings, files);
    let (registry, policies) = judges(&top, files, &mut remarks);
    if has_errors(&remarks) {
        return Err(remarks);
    }
    let packs: Arc<[Arc<Pack>]> = all.into();
    let members =
        loaded.into_iter().map(|it| (it.settings.cluster.clone(), Project { packs: packs.clone(), ..it })).collect();
    Ok(Project {
        own_packs: 0..packs.len(),
        crossing: crossing.iter().map(|pack| pack.name.clone()).collect(),
        packs,
        members: Arc::new(members),
        registry,
        policies,
        observed,
        remarks,
        gaps,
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
    fn new(mut read: Read, settings: &Settings, fleet: &Fleet) -> Piece {
        let objects = std::mem::take(&mut read.objects).into_iter();
        let placed: Vec<Placed> =
            objects.filter_map(|it| Placed::new(it, fleet).map_err(|error| read.remarks.push(error)).ok()).collect();
        let is_covered = |labels: &&Node| read.parts.iter().any(|part| settings.parts[*part].applies_to(labels));
        let covered = || fleet.clusters.values().map(|cluster| &cluster.labels).filter(is_covered);
        let doubts = placed.iter().map(|placed| placed.doubt(fleet, covered())).collect();
        Piece { read, placed, doubts }
    }

    fn is_in(&self, parts: &[usize]) -> bool {
        self.read.parts.iter().any(|part| parts.contains(part))
    }
}

/// The objects of the cluster that has `settings` and `parts`.
fn objects_of(
    settings: &Settings,
    from_afar: &[String],
    parts: &[usize],
    pieces: &[Piece],
) -> (Vec<Node>, Standing, Vec<Gap>) {
    let (labels, pieces) = (settings.labels_of(&settings.cluster), pieces.iter().filter(|piece| piece.is_in(parts)));
    let picked_by: BTreeSet<String> =
        settings.picked_by(&settings.cluster).into_iter().chain(from_afar.iter().cloned()).collect();
    let (mut objects, mut unplaced) = (Vec::new(), Vec::new());
    for (placed, doubt) in pieces.clone().flat_map(|piece| piece.placed.iter().zip(&piece.doubts)) {
        if placed.goes_to(&labels) {
            objects.push(placed.object.clone());
        } else if let Some((why, origin)) = doubt {
            unplaced.push((ObjectId::of(&placed.object), why.clone(), *origin));
        }
    }
    let gaps = pieces.flat_map(|piece| piece.read.gaps.iter().cloned()).collect();
    (objects, Standing { picked_by: picked_by.into_iter().collect(), unplaced }, gaps)
}

/// The clusters that have a resource of the `crossing` packs. One that goes to several is an error, and to none a gap.
fn homes(
    crossing: &[&Pack],
    fleet: &Fleet,
    parts: &BTreeMap<&SmolStr, Vec<usize>>,
    pieces: &[Piece],
    gaps: &mut Vec<Gap>,
    errors: &mut Diagnostics,
) -> BTreeSet<SmolStr> {
    let mut all = BTreeSet::new();
    for (piece, placed) in pieces.iter().flat_map(|piece| piece.placed.iter().map(move |placed| (piece, placed))) {
        let object = &placed.object;
        let Some(pack) = crossing.iter().find(|pack| pack.expands(object["apiVersion"].text(), object["kind"].text()))
        else {
            continue;
        };
        let homes =
            parts.iter().filter(|(name, own)| piece.is_in(own) && placed.goes_to(&fleet.clusters[**name].labels));
        match homes.map(|(name, _)| *name).collect::<Vec<_>>()[..] {
            [] => {
                let gap = Gap::new(
                    format!("{} goes to no cluster", ObjectId::of(object)),
                    "look for a mistyped label or selector",
                );
                gaps.push(Gap {
                    origin: object["kind"].origin,
                    text: Some(object.json_text().replace(':', " ")),
                    ..gap
                });
            }
            [home] => _ = all.insert(home.clone()),
            [first, second, ..] => {
                let message = format!(
                    "the pack `{}` crosses clusters, so this resource must be in one, not in {first} and {second}",
                    pack.name
                );
                let error = Diagnostic::error(message).at(object["kind"].origin).about(ObjectId::of(object));
                errors.push(error.hint(format!("name its cluster with the annotation `{CLUSTER_ANNOTATION}`")));
            }
        }
    }
    all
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
