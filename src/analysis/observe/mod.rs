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
mod picked_by;
mod rbac;
mod reader;
mod synced;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

pub use census::{census, rendered_kinds, whole_objects};
pub use dump::Dump;
pub use rbac::roles;
#[cfg_attr(not(feature = "cluster"), allow(unused_imports))]
pub use reader::{Keep, Kind, Listing, Reader, Request, Scope, Sought};

use self::facts::{Masks, Question, Read};
use self::inventory::Parts;
use self::memory::Memory;
use crate::data::diagnostic::{Diagnostic, Diagnostics, Severity, has_errors};
use crate::data::node::Node;
use crate::engine::pack::Pack;
use crate::engine::project::Project;
use crate::engine::render::{self, Expansion, Manifest, Prepared, removal};
use crate::engine::snapshot::{Observed, Query, SnapshotFile};
use crate::kubernetes::object::ObjectId;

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
) -> Result<Observation, Diagnostics> {
    let identities: Vec<Identity> =
        targets.iter().map(|target| identify(project, target, options)).collect::<Result<_, _>>()?;
    let packs = packs_in_reach(project, prepared);
    let observer = Observer { project, masks: facts::masks(&packs), packs, options };

    // The old facts give the manifests to hold, and mostly every lookup too, so that one more run settles it.
    let recording = render::Options { record_lookups: true, ..render::Options::default() };
    let earlier = render::expand(project, prepared, &project.observed, &recording);
    let mut reads: Vec<Read> = targets.iter().map(|_| Read::default()).collect();
    observer.read(targets, &mut reads, &earlier)?;
    // Nothing of a cluster that was replaced is kept for its successor, and without a snapshot nothing was rendered.
    let continued = targets.iter().zip(&identities).filter(|(target, it)| !it.is_replaced && !target.old.is_empty());
    let continued: BTreeSet<&SmolStr> = continued.map(|(target, _)| &target.cluster).collect();
    let mut memory = Memory::new(project, prepared, continued.iter().copied().filter(|_| !options.forget));
    let (sources, used) = (sources(project, prepared), packs_in_use(project, prepared));
    let basis = Basis { project, prepared, sources: &sources, continued: &continued };

    let (expansion, censuses) = loop {
        let own = targets.iter().zip(&reads).map(|(target, read)| {
            let mut facts = read.facts(&observer.masks);
            facts.carry_over(target.old, &observer.external());
            facts.file(&target.cluster, memory.of(&target.cluster))
        });
        let observed =
            Observed::new(&own.chain(others.iter().cloned()).collect::<Vec<_>>(), &project.settings.cluster)?;
        let expansion = render::expand(project, prepared, &Arc::new(observed), &recording);
        if observer.read(targets, &mut reads, &expansion)? || memory.recall(&expansion) {
            continue;
        } else if has_errors(&expansion.diagnostics) {
            return Err(expansion.diagnostics);
        }
        let manifests = by_cluster(expansion.manifests.iter());
        let count = |target| basis.parts(target, &expansion, &manifests).census(&used);
        let censuses =
            targets.iter().map(|target| Ok((&target.cluster, count(target)?))).collect::<Result<_, Diagnostic>>()?;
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
    let mut snapshots = Vec::new();
    for ((target, read), identity) in targets.iter().zip(&reads).zip(&identities) {
        let (cluster, mut questions) = (&target.cluster, observer.questions(&target.cluster, &expansion));
        for kind in read.unknown(&questions) {
            let warning = Diagnostic::warning(format!(
                "the dump of cluster {cluster} holds no {kind}, so that kind is not observed"
            ));
            remarks.push(
                warning.hint("whatever looks one up waits; add the kind to the dump, or observe the cluster itself"),
            );
        }
        let (parts, census) = (basis.parts(target, &expansion, &manifests), &censuses[cluster]);
        let blind = parts.blind_namespaces(census);
        questions.retain(|(_, query)| query.namespace.as_ref().is_none_or(|namespace| !blind.contains(namespace)));
        let own = Observed::new(&[read.facts(&observer.masks).file(cluster, &[])], cluster)?;
        let mut facts = facts::answers(&own, cluster, &questions, &observer.masks);
        facts.carry_over(target.old, &observer.external());

        remarks.extend(parts.remarks(census));
        let earlier = valid.get(cluster).filter(|_| continued.contains(cluster));
        let stock = parts.stock(census, earlier.map_or(&[], Vec::as_slice))?;
        let last_known = memory.lapsed(cluster, own.clusters.get(cluster), &expansion);
        let mut snapshot = facts.snapshot(cluster, identity.id.as_deref(), &last_known, &stock);
        if let Some(picked_by) = parts.picked_by(&stock) {
            snapshot.set("pickedBy", picked_by);
        }
        snapshots.push(snapshot);
    }
    let waiting: BTreeSet<usize> = expansion.waits.iter().map(|wait| wait.resource).collect();
    Ok(Observation { snapshots, waiting: waiting.len(), remarks })
}

type ByCluster<'a> = BTreeMap<&'a SmolStr, Vec<&'a Manifest>>;

fn by_cluster<'a>(manifests: impl Iterator<Item = &'a Manifest>) -> ByCluster<'a> {
    let mut all = ByCluster::new();
    manifests.for_each(|manifest| all.entry(&manifest.cluster).or_default().push(manifest));
    all
}

/// What the inventories of all clusters start from.
#[derive(Clone, Copy)]
struct Basis<'a> {
    project: &'a Project,
    prepared: &'a Prepared,
    sources: &'a FxHashSet<SmolStr>,
    /// The clusters whose old snapshots still count.
    continued: &'a BTreeSet<&'a SmolStr>,
}

impl Basis<'_> {
    fn parts<'p>(&'p self, target: &'p Target, expansion: &'p Expansion, manifests: &ByCluster<'p>) -> Parts<'p> {
        let (Basis { project, prepared, sources, .. }, cluster) = (*self, &target.cluster);
        let rendered = manifests.get(cluster).cloned().unwrap_or_default();
        let is_rendered: FxHashSet<&ObjectId> = rendered.iter().map(|manifest| &manifest.id).collect();
        let state = project.observed.clusters.get(cluster).filter(|_| self.continued.contains(cluster));
        let pending = state.map(|state| {
            removal::in_snapshots(state, &|id| !is_rendered.contains(id), &|source| sources.contains(&*source.key()))
        });
        let (old, pending) = (state.and_then(|state| state.inventory.as_ref()), pending.unwrap_or_default());
        Parts { project, prepared, cluster, reader: target.reader, expansion, rendered, sources, old, pending }
    }
}

struct Observer<'a> {
    project: &'a Project,
    packs: Vec<&'a Pack>,
    masks: Masks,
    options: Options,
}

impl Observer<'_> {
    /// The kinds that no API server serves.
    fn external(&self) -> BTreeSet<Kind> {
        let all = self.project.packs.iter().flat_map(|pack| &pack.observes);
        let external =
            all.filter(|observes| observes.external).map(|observes| Kind::new(&observes.api_version, &observes.kind));
        external.filter(|kind| !self.masks.contains_key(kind)).collect()
    }

    /// What `expansion` asked of an API server of `cluster`.
    fn questions(&self, cluster: &str, expansion: &Expansion) -> Vec<Question<'_>> {
        let looked_up = expansion
            .lookups
            .iter()
            .filter(|(_, lookup)| lookup.cluster == cluster)
            .map(|(_, lookup)| (&*self.project.packs[lookup.pack], lookup.query.clone()));
        let whole_kinds = self.packs.iter().filter(|_| self.options.all).flat_map(|pack| {
            pack.observes.iter().map(|observes| {
                let (api_version, kind) = (observes.api_version.clone(), observes.kind.clone());
                (*pack, Query { api_version, kind, ..Query::default() })
            })
        });
        let mut seen = FxHashSet::default();
        (looked_up.chain(whole_kinds))
            .filter(|(_, query)| self.masks.contains_key(&Kind::new(&query.api_version, &query.kind)))
            .filter(|(pack, query)| seen.insert((&pack.name, query.clone())))
            .collect()
    }

    /// Reads what `expansion` asked for. False if all of it was read already.
    fn read(&self, targets: &[Target], reads: &mut [Read], expansion: &Expansion) -> Result<bool, Diagnostic> {
        let mut has_read = false;
        for (target, read) in targets.iter().zip(reads) {
            has_read |= read.extend(target.reader, &self.questions(&target.cluster, expansion), &self.masks)?;
        }
        Ok(has_read)
    }
}

struct Identity {
    id: Option<SmolStr>,
    is_replaced: bool,
}

fn identify(project: &Project, target: &Target, options: Options) -> Result<Identity, Diagnostic> {
    let (old, new) = (known_id(project, &target.cluster).cloned(), target.reader.id()?);
    match old.as_ref().zip(new.as_ref()).filter(|(old, new)| is_another(old, new)) {
        Some((old, new)) if !options.replace => {
            Err(wrong_cluster(&target.cluster, old, new).hint("if the cluster was rebuilt, pass `--replace`"))
        }
        // An account that can read less leaves the id of the whole cluster in place.
        None if old.as_ref().is_some_and(|old| !old.contains('/')) => Ok(Identity { is_replaced: false, id: old }),
        other => Ok(Identity { is_replaced: other.is_some(), id: new.or(old) }),
    }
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

/// The sources that this project's manifests can have: its resources, and those that have lost their pack.
fn sources(project: &Project, prepared: &Prepared) -> FxHashSet<SmolStr> {
    let resources = prepared.resources.iter().map(|resource| resource.id.key().into());
    resources.chain(removal::unexpanded(project, prepared).keys().map(|source| source.key().into())).collect()
}

fn packs_in_use<'a>(project: &'a Project, prepared: &Prepared) -> Vec<&'a Pack> {
    let used: BTreeSet<usize> = prepared.resources.iter().map(|resource| resource.pack).collect();
    let used: BTreeSet<usize> = used.into_iter().flat_map(|pack| project.with_used(pack)).collect();
    used.into_iter().map(|index| &*project.packs[index]).collect()
}

/// The packs that the project names, used or not; if it names none, the built-in ones that it uses.
fn packs_in_reach<'a>(project: &'a Project, prepared: &Prepared) -> Vec<&'a Pack> {
    match project.settings.packs {
        Some(_) => project.packs.iter().map(|pack| &**pack).collect(),
        None => packs_in_use(project, prepared),
    }
}
