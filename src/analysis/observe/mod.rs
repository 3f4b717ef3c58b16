//! Makes snapshots: runs the templates, reads what they look up, and repeats until they ask for nothing new.
//!
//! A snapshot follows from the project, the facts that it asks for, and what has to be held. Nothing else in a cluster
//! can change it. Clusters are read through [`Reader`]; this module touches nothing outside its arguments.

mod census;
mod document;
mod dump;
mod facts;
mod inventory;
mod memory;
mod moved;
mod observer;
mod picked_by;
mod rbac;
mod reach;
mod reader;
mod synced;
mod together;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use smol_str::SmolStr;

pub use census::{census, rendered_kinds, whole_objects};
pub use dump::Dump;
pub use rbac::roles;
pub use reach::reaches;
#[cfg_attr(not(feature = "cluster"), allow(unused_imports))]
pub use reader::{Keep, Kind, Listing, Reader, Request, Scope, Sought};
pub use together::{Failure, ask_all, ask_each};

use self::facts::Read;
use self::memory::Memory;
use self::observer::{Observer, identify};
use self::reach::Reach;
use crate::data::diagnostic::{Diagnostic, Diagnostics, Severity, has_errors};
use crate::data::node::Node;
use crate::engine::project::Project;
use crate::engine::render::{self, Expansion, Manifest, Prepared};
use crate::engine::snapshot::{Observed, SnapshotFile};

/// A cluster to observe.
pub struct Target<'a> {
    pub cluster: SmolStr,
    pub reader: &'a dyn Reader,
    /// The documents of its old snapshot; none if there is no file yet.
    pub old: &'a [Node],
}

#[derive(Clone, Copy)]
pub struct Options {
    /// Keep whole kinds.
    pub all: bool,
    /// Go on if a snapshot was taken from another cluster.
    pub replace: bool,
    /// Drop every last known fact.
    pub forget: bool,
}

pub struct Observation {
    /// One for each target.
    pub snapshots: Vec<Node>,
    /// How many resources wait.
    pub waiting: usize,
    /// Notes and warnings. What templates refused with `fail` is among them, since it must not keep the facts from
    /// being written.
    pub remarks: Diagnostics,
}

/// `project.observed` is the old state. `others` are the snapshot files that stay as they are.
pub fn observe(
    project: &Project,
    prepared: &Prepared,
    targets: &[Target],
    others: &[SnapshotFile],
    options: Options,
) -> Result<Observation, Failure> {
    let mut observers = ask_all(targets.iter().map(|target| (&target.cluster, target)), |cluster, target| {
        let (identity, reach) = (identify(project, target, options)?, Reach::new(project, prepared, cluster));
        Ok(Observer { project, prepared, target, identity, reach, read: Read::default(), options })
    })?;

    // The old facts give the manifests to hold, and mostly every lookup too, so that one more run settles it.
    let recording = render::Options { record_lookups: true, ..render::Options::default() };
    let earlier = render::expand(project, prepared, &project.observed, &recording);
    read(&mut observers, &earlier)?;
    let remembering = observers.iter().filter(|it| it.is_continued() && !options.forget);
    let mut memory = Memory::new(project, prepared, remembering.map(|it| it.cluster()));

    let (expansion, censuses) = loop {
        let own = observers.iter().map(|observer| {
            let mut facts = observer.read.facts(&observer.reach.masks);
            facts.carry_over(observer.target.old, &observer.reach.external);
            facts.file(observer.cluster(), memory.of(observer.cluster()))
        });
        let observed =
            Observed::new(&own.chain(others.iter().cloned()).collect::<Vec<_>>(), &project.settings.cluster)?;
        let expansion = render::expand(project, prepared, &Arc::new(observed), &recording);
        if read(&mut observers, &expansion)? || memory.recall(&expansion, &observers)? {
            continue;
        } else if has_errors(&expansion.diagnostics) {
            return Err(expansion.diagnostics.into());
        }
        let manifests = by_cluster(expansion.manifests.iter());
        let censuses = ask_all(observers.iter().map(|it| (it.cluster(), it)), |cluster, observer| {
            Ok((cluster, observer.parts(&expansion, &manifests).census(&observer.reach.used)?))
        })?;
        let censuses = BTreeMap::from_iter(censuses);
        if !memory.drop_gone(&censuses) {
            break (expansion, censuses);
        }
    };

    let warning = |failure: &Diagnostic| {
        Diagnostic { severity: Severity::Warning, ..failure.clone() }.hint("`opless render` will refuse this")
    };
    let mut remarks: Diagnostics = expansion.failures.iter().map(warning).collect();
    remarks.extend(unprotected(project, targets, &expansion));
    let (manifests, valid) = (by_cluster(expansion.manifests.iter()), by_cluster(valid_manifests(&earlier)));
    let written = ask_all(observers.iter().map(|it| (it.cluster(), it)), |cluster, observer| {
        let earlier = valid.get(cluster).filter(|_| observer.is_continued()).map_or(&[][..], Vec::as_slice);
        observer.snapshot(&observer.parts(&expansion, &manifests), &censuses[cluster], earlier, &memory)
    })?;
    let (snapshots, more): (Vec<Node>, Vec<Diagnostics>) = written.into_iter().unzip();
    remarks.extend(more.into_iter().flatten());
    let waiting: BTreeSet<usize> = expansion.waits.iter().map(|wait| wait.resource).collect();
    Ok(Observation { snapshots, waiting: waiting.len(), remarks })
}

type ByCluster<'a> = BTreeMap<&'a SmolStr, Vec<&'a Manifest>>;

fn by_cluster<'a>(manifests: impl Iterator<Item = &'a Manifest>) -> ByCluster<'a> {
    let mut all = ByCluster::new();
    manifests.for_each(|manifest| all.entry(&manifest.cluster).or_default().push(manifest));
    all
}

/// Reads what `expansion` asked for. False if all of it was read already.
fn read(observers: &mut [Observer], expansion: &Expansion) -> Result<bool, Failure> {
    let has_read = ask_all(observers.iter_mut().map(|it| (it.cluster(), it)), |_, observer| {
        let questions = observer.questions(expansion);
        Ok(observer.read.extend(observer.target.reader, &questions, &observer.reach.masks)?)
    })?;
    Ok(has_read.contains(&true))
}

/// Whether two ids are of different clusters. The UIDs of different namespaces say nothing of that.
pub fn is_another(known: &str, found: &str) -> bool {
    let namespace = |id: &str| id.split_once('/').map(|(namespace, _)| namespace.to_owned());
    known != found && namespace(known) == namespace(found)
}

/// The UID of `kube-system` that the snapshots record for `cluster`.
pub fn known_id<'a>(project: &'a Project, cluster: &str) -> Option<&'a SmolStr> {
    project.observed.clusters.get(cluster)?.cluster_id.as_ref()
}

pub fn wrong_cluster(cluster: &str, known: &str, found: &str) -> Diagnostic {
    let (known, found) = (known.escape_debug(), found.escape_debug());
    Diagnostic::error(format!(
        "the snapshot of cluster {cluster} was taken from another cluster: its `clusterId` is {known}, and this one's is {found}"
    ))
    .hint(format!("choose the right one with `--context {cluster}=NAME`"))
}

/// A note on the clusters whose manifests nothing would hold.
fn unprotected(project: &Project, targets: &[Target], expansion: &Expansion) -> Option<Diagnostic> {
    let has_snapshot = |cluster: &&str| {
        project.observed.clusters.contains_key(*cluster) || targets.iter().any(|target| target.cluster == *cluster)
    };
    let rendered = expansion.manifests.iter().filter(|manifest| manifest.resource.is_some());
    let clusters: BTreeSet<&str> =
        rendered.map(|manifest| manifest.cluster.as_str()).filter(|own| !has_snapshot(own)).collect();
    let first = clusters.first().filter(|_| project.settings.output.is_none())?;
    let others = if clusters.len() > 1 { format!(" and {} more", clusters.len() - 1) } else { String::new() };
    let note = Diagnostic::note(format!(
        "nothing would hold the manifests of cluster {first}{others} if their resources came to wait"
    ));
    Some(note.hint("give each cluster a path under `observed`, or set `output` in opless.yaml"))
}

/// The manifests of the resources that rendered without an error.
fn valid_manifests(expansion: &Expansion) -> impl Iterator<Item = &Manifest> {
    let is_valid = move |index: usize| expansion.faulty.binary_search(&index).is_err();
    expansion.manifests.iter().filter(move |manifest| manifest.resource.is_some_and(is_valid))
}
