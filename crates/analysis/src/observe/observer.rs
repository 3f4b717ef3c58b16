//! One cluster while it is observed: what has been read of it, and the snapshot that follows.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_engine::project::Project;
use opless_engine::snapshot::kept_keys::KeysRead;
use opless_engine::snapshot::{Observed, Query};
use opless_engine::template::Lookup;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::facts::{self, Question, Read};
use super::last_known::{InUse, LastKnownFacts};
use super::reach::Reach;
use super::wanted_keys::WantedKeys;
use super::{Kind, ObserveOptions, ObservedCluster, is_another, known_id, wrong_cluster};

pub struct Observer<'a> {
    pub project: &'a Project,
    pub target: &'a ObservedCluster<'a>,
    pub identity: Identity,
    pub reach: Reach<'a>,
    pub read: Read,
    pub options: ObserveOptions,
}

impl<'a> Observer<'a> {
    pub fn cluster(&self) -> &'a SmolStr {
        &self.target.cluster
    }

    /// Whether its last known facts still count. Those of a cluster that was replaced do not.
    pub fn is_continued(&self) -> bool {
        !self.identity.is_replaced && !self.target.old.is_empty()
    }

    /// What `lookups`, which are into its cluster, ask of its API server.
    pub fn questions(&self, lookups: &[&Lookup]) -> Vec<Question<'a>> {
        let looked_up =
            lookups.iter().map(|lookup| (&*self.project.packs[lookup.pack], lookup.query.clone()));
        let packs = if self.options.all { &self.reach.packs[..] } else { &[] };
        let whole_kinds = packs.iter().flat_map(|pack| {
            pack.observes.iter().map(|observes| {
                (
                    *pack,
                    Query {
                        api_version: observes.api_version.clone(),
                        kind: observes.kind.clone(),
                        ..Query::default()
                    },
                )
            })
        });
        let mut seen = FxHashSet::default();
        (looked_up.chain(whole_kinds))
            .filter(|(_, query)| {
                self.reach.masks.contains_key(&Kind::new(&query.api_version, &query.kind))
            })
            .filter(|(pack, query)| seen.insert((&pack.name, query.clone())))
            .collect()
    }

    /// All that has been read of it.
    pub fn today(&self) -> Result<Observed, Diagnostics> {
        Observed::new(
            &[self.read.facts(&self.reach.masks).file(self.cluster(), &[])],
            self.cluster(),
        )
    }

    /// The snapshot, and what could not be seen.
    pub fn snapshot(
        &self,
        lookups: &[&Lookup],
        keys_read: &KeysRead,
        last_known: &LastKnownFacts,
        in_use: &InUse,
    ) -> Result<(Node, Diagnostics), Diagnostics> {
        let cluster = self.cluster();
        let questions = self.questions(lookups);
        let not_observed = |kind: SmolStr| {
            Diagnostic::warning(format!(
                "the dump of cluster {cluster} holds no {kind}, so that kind is not observed"
            ))
            .hint(
                "whatever looks one up waits; add the kind to the dump, or observe the \
                     cluster itself",
            )
        };
        let remarks = self.read.unknown(&questions).into_iter().map(not_observed).collect();
        let today = self.today()?;
        let mut facts = facts::answers(&today, cluster, &questions, &self.reach.masks);
        facts.narrow(&self.reach.masks, &WantedKeys::new(self, &questions, keys_read));
        facts.carry_over(self.target.old, &self.reach.external);
        let lapsed = last_known.lapsed(self, today.clusters.get(cluster), in_use);
        let mut snapshot = facts.document(cluster, &lapsed);
        if let Some(id) = &self.identity.id {
            snapshot.set("clusterId", id.as_str().into());
        }
        Ok((snapshot, remarks))
    }
}

pub struct Identity {
    id: Option<SmolStr>,
    is_replaced: bool,
}

pub fn identify(
    project: &Project,
    target: &ObservedCluster,
    options: ObserveOptions,
) -> Result<Identity, Diagnostic> {
    let old = known_id(project, &target.cluster).cloned();
    let new = target.reader.id()?;
    // The id is that of one of the account's own namespaces, and the snapshot has another.
    let is_unproven =
        old.is_some() && new != old && new.as_ref().is_some_and(|it| it.contains('/'));
    match old.as_ref().zip(new.as_ref()).filter(|(old, new)| is_another(old, new)) {
        Some((old, new)) if !options.replace => Err(wrong_cluster(&target.cluster, old, new)
            .hint("if the cluster was rebuilt, pass `--replace`")),
        None if is_unproven && !options.replace => Err(unproven(&target.cluster)),
        other => Ok(Identity { is_replaced: other.is_some() || is_unproven, id: new.or(old) }),
    }
}

fn unproven(cluster: &str) -> Diagnostic {
    let message = format!(
        "this account cannot read the Namespace by which the snapshot knows the cluster {cluster}"
    );
    Diagnostic::error(message)
        .hint("let it get the Namespace kube-system")
        .hint("or if you are sure of the context, pass `--replace` once")
}
