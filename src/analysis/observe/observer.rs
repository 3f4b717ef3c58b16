//! One cluster while it is observed: what has been read of it, and the snapshot that follows.

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::census::Census;
use super::facts::{self, Question, Read};
use super::inventory::Parts;
use super::memory::Memory;
use super::reach::Reach;
use super::{ByCluster, Kind, Options, Target, is_another, known_id, wrong_cluster};
use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::data::node::Node;
use crate::engine::project::Project;
use crate::engine::render::{Expansion, Manifest, Prepared, removal};
use crate::engine::snapshot::{Observed, Query};
use crate::kubernetes::object::ObjectId;

pub struct Observer<'a> {
    pub project: &'a Project,
    pub prepared: &'a Prepared,
    pub target: &'a Target<'a>,
    pub identity: Identity,
    pub reach: Reach<'a>,
    pub read: Read,
    pub options: Options,
}

impl<'a> Observer<'a> {
    pub fn cluster(&self) -> &'a SmolStr {
        &self.target.cluster
    }

    /// Whether its old snapshot still counts. Nothing of a cluster that was replaced is kept for its successor, and
    /// without a snapshot nothing was rendered.
    pub fn is_continued(&self) -> bool {
        !self.identity.is_replaced && !self.target.old.is_empty()
    }

    /// What `expansion` asked of its API server.
    pub fn questions(&self, expansion: &Expansion) -> Vec<Question<'a>> {
        let (project, cluster) = (self.project, self.cluster());
        let looked_up = expansion.lookups.iter().filter(|(_, lookup)| lookup.cluster == *cluster);
        let looked_up = looked_up.map(|(_, lookup)| (&*project.packs[lookup.pack], lookup.query.clone()));
        let whole_kinds = self.reach.packs.iter().filter(|_| self.options.all).flat_map(|pack| {
            pack.observes.iter().map(|observes| {
                let (api_version, kind) = (observes.api_version.clone(), observes.kind.clone());
                (*pack, Query { api_version, kind, ..Query::default() })
            })
        });
        let mut seen = FxHashSet::default();
        (looked_up.chain(whole_kinds))
            .filter(|(_, query)| self.reach.masks.contains_key(&Kind::new(&query.api_version, &query.kind)))
            .filter(|(pack, query)| seen.insert((&pack.name, query.clone())))
            .collect()
    }

    /// All that has been read of it.
    pub fn today(&self) -> Result<Observed, Diagnostics> {
        Observed::new(&[self.read.facts(&self.reach.masks).file(self.cluster(), &[])], self.cluster())
    }

    pub fn parts<'p>(&'p self, expansion: &'p Expansion, manifests: &ByCluster<'p>) -> Parts<'p> {
        let (project, prepared, sources, cluster) = (self.project, self.prepared, &self.reach.sources, self.cluster());
        let rendered = manifests.get(cluster).cloned().unwrap_or_default();
        let is_rendered: FxHashSet<&ObjectId> = rendered.iter().map(|manifest| &manifest.id).collect();
        let state = project.observed.clusters.get(cluster).filter(|_| self.is_continued());
        let pending = state.map(|state| {
            removal::in_snapshots(state, &|id| !is_rendered.contains(id), &|source| sources.contains(&*source.key()))
        });
        let (old, pending) = (state.and_then(|state| state.inventory.as_ref()), pending.unwrap_or_default());
        Parts { project, prepared, cluster, reader: self.target.reader, expansion, rendered, sources, old, pending }
    }

    /// The snapshot, and what could not be seen. `earlier` is what the old facts give for the cluster.
    pub fn snapshot(
        &self,
        parts: &Parts,
        census: &Census,
        earlier: &[&Manifest],
        memory: &Memory,
    ) -> Result<(Node, Diagnostics), Diagnostics> {
        let (cluster, masks, mut questions) = (self.cluster(), &self.reach.masks, self.questions(parts.expansion));
        let not_observed = |kind: SmolStr| {
            Diagnostic::warning(format!("the dump of cluster {cluster} holds no {kind}, so that kind is not observed"))
                .hint("whatever looks one up waits; add the kind to the dump, or observe the cluster itself")
        };
        let remarks =
            self.read.unknown(&questions).into_iter().map(not_observed).chain(parts.remarks(census)).collect();
        let blind = parts.blind_namespaces(census);
        questions.retain(|(_, query)| query.namespace.as_ref().is_none_or(|namespace| !blind.contains(namespace)));
        let own = self.today()?;
        let mut facts = facts::answers(&own, cluster, &questions, masks);
        facts.carry_over(self.target.old, &self.reach.external);

        let stock = parts.stock(census, earlier)?;
        let last_known = memory.lapsed(cluster, &self.reach.packs, own.clusters.get(cluster), parts.expansion);
        let mut snapshot = facts.snapshot(cluster, self.identity.id.as_deref(), &last_known, &stock);
        if let Some(picked_by) = parts.picked_by(&stock) {
            snapshot.set("pickedBy", picked_by);
        }
        Ok((snapshot, remarks))
    }
}

pub struct Identity {
    id: Option<SmolStr>,
    is_replaced: bool,
}

pub fn identify(project: &Project, target: &Target, options: Options) -> Result<Identity, Diagnostic> {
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
