//! Makes snapshots: runs the templates, reads what they look up, and repeats until they ask for
//! nothing new. Nothing else in a cluster is read.
//!
//! Clusters are read through [`Reader`]; this module touches nothing outside its arguments.

mod document;
mod dump;
mod facts;
mod last_known;
mod ledger;
mod observer;
mod rbac;
mod reach;
mod reached;
mod reader;
mod together;
mod wanted_keys;

use std::collections::BTreeSet;
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics, Severity, has_errors};
use opless_data::node::Node;
use opless_engine::ledger::Ledger;
use opless_engine::project::Project;
use opless_engine::render::{self, Expansion, Past, Prepared};
use opless_engine::snapshot::{Observed, SnapshotFile};
use opless_engine::template::Lookup;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

pub use dump::Dump;
pub use rbac::roles;
pub use reach::reaches;
pub use reader::{Keep, Kind, ListRequest, ListScope, Listing, Reader, whole_objects};
pub use together::{Failure, ask_all, ask_each};

use self::facts::Read;
use self::last_known::{InUse, LastKnownFacts};
use self::ledger::{Bookkeeper, Side};
use self::observer::{Observer, identify};
use self::reach::PacksInUse;

/// A cluster to observe.
pub struct ObservedCluster<'a> {
    pub cluster: SmolStr,
    pub reader: &'a dyn Reader,
    /// The documents of its old snapshot; none if there is no file yet.
    pub old: &'a [Node],
}

#[derive(Clone, Copy)]
pub struct ObserveOptions {
    /// Keep whole kinds.
    pub all: bool,
    /// Go on if a snapshot was taken from another cluster.
    pub replace: bool,
    /// Drop every last known fact.
    pub forget: bool,
}

/// A project that is ready to be observed for. Its `observed` is the old state.
pub struct Observing<'a> {
    pub project: &'a Project,
    pub prepared: &'a Prepared,
    pub rendering: &'a render::Options,
    pub history: &'a dyn Past,
    pub options: ObserveOptions,
}

pub struct Observation {
    /// One for each target.
    pub snapshots: Vec<Node>,
    /// The pages that go with them.
    pub ledger: Ledger,
    /// The clusters that are not selected, and whose output the new facts change.
    pub reached: BTreeSet<SmolStr>,
    /// How many resources wait.
    pub waiting: usize,
    /// Notes and warnings. What templates refused with `fail` is among them, since it must not keep
    /// the facts from being written.
    pub remarks: Diagnostics,
}

impl Observing<'_> {
    /// `others` are the snapshot files that stay as they are.
    pub fn observe(
        &self,
        targets: &[ObservedCluster],
        others: &[SnapshotFile],
    ) -> Result<Observation, Failure> {
        let Observing { project, prepared, options, .. } = *self;
        let packs = PacksInUse::new(project, prepared);
        let mut observers =
            ask_all(targets.iter().map(|target| (&target.cluster, target)), |cluster, target| {
                let identity = identify(project, target, options)?;
                Ok(Observer {
                    project,
                    target,
                    identity,
                    reach: packs.reach(cluster),
                    read: Read::default(),
                    options,
                })
            })?;
        // The old facts mostly give every lookup, so that one more run settles it.
        let mut books = Bookkeeper::new(project, prepared, self.rendering, self.history);
        read(&mut observers, &books.before.expansion)?;
        let remembering =
            observers.iter().filter(|observer| observer.is_continued() && !options.forget);
        let mut last_known =
            LastKnownFacts::new(project, prepared, remembering.map(Observer::cluster));

        let after = loop {
            let side = books.render(&facts_so_far(project, &observers, &last_known, others)?);
            if read(&mut observers, &side.expansion)?
                || last_known.recall(&side.expansion, &observers)?
            {
                continue;
            } else if has_errors(&side.expansion.diagnostics) {
                return Err(side.expansion.diagnostics.into());
            } else if !books.follow_facts(&side) {
                break side;
            }
        };

        let is_other = |cluster: &str| !self.rendering.covers(project, cluster);
        let reached = reached::clusters(&books.before, &after, &is_other);
        let Side { expansion, settlement } = after;
        let mut failures = expansion.failures.clone();
        failures.extend(
            settlement.diagnostics.iter().filter(|it| it.severity == Severity::Error).cloned(),
        );
        let ledger = books.finish(settlement, targets.iter().map(|target| &target.cluster));
        let in_use = InUse::new(&expansion, &ledger);
        let lookups = lookups_by_cluster(&expansion);
        let written = ask_all(
            observers.iter().map(|observer| (observer.cluster(), observer)),
            |cluster, observer| {
                observer.snapshot(
                    lookups.get(cluster).map_or(&[], Vec::as_slice),
                    &expansion.keys_read,
                    &last_known,
                    &in_use,
                )
            },
        )?;
        let (snapshots, unseen): (Vec<Node>, Vec<Diagnostics>) = written.into_iter().unzip();
        let warning = |failure: &Diagnostic| {
            Diagnostic { severity: Severity::Warning, ..failure.clone() }
                .hint("`opless render` will refuse this")
        };
        let mut remarks: Diagnostics = failures.iter().map(warning).collect();
        remarks.extend(unseen.into_iter().flatten());
        remarks.extend(books.notes());
        let waiting: BTreeSet<usize> = expansion.waits.iter().map(|wait| wait.resource).collect();
        Ok(Observation { snapshots, ledger, reached, waiting: waiting.len(), remarks })
    }
}

fn facts_so_far(
    project: &Project,
    observers: &[Observer],
    last_known: &LastKnownFacts,
    others: &[SnapshotFile],
) -> Result<Arc<Observed>, Diagnostics> {
    let own = observers.iter().map(|observer| {
        let mut facts = observer.read.facts(&observer.reach.masks);
        facts.carry_over(observer.target.old, &observer.reach.external);
        facts.file(observer.cluster(), last_known.of(observer.cluster()))
    });
    let files: Vec<SnapshotFile> = own.chain(others.iter().cloned()).collect();
    Observed::new(&files, &project.settings.default_cluster).map(Arc::new)
}

fn lookups_by_cluster(expansion: &Expansion) -> FxHashMap<&SmolStr, Vec<&Lookup>> {
    let mut all = FxHashMap::<_, Vec<_>>::default();
    for (_, lookup) in &expansion.lookups {
        all.entry(&lookup.cluster).or_default().push(lookup);
    }
    all
}

/// Reads what `expansion` asked for. False if all of it was read already.
fn read(observers: &mut [Observer], expansion: &Expansion) -> Result<bool, Failure> {
    let lookups = lookups_by_cluster(expansion);
    let has_read = ask_all(
        observers.iter_mut().map(|observer| (observer.cluster(), observer)),
        |cluster, observer| {
            let questions = observer.questions(lookups.get(cluster).map_or(&[], Vec::as_slice));
            Ok(observer.read.extend(observer.target.reader, &questions, &observer.reach.masks)?)
        },
    )?;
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
    let known = known.escape_debug();
    let found = found.escape_debug();
    Diagnostic::error(format!(
        "the snapshot of cluster {cluster} was taken from another cluster: its `clusterId` \
         is {known}, and this one's is {found}"
    ))
    .hint(format!("choose the right one with `--context {cluster}=NAME`"))
}
