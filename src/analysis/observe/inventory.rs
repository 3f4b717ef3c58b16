//! One cluster's new `inventory` and `held`. Nothing is forgotten unless it was seen to be gone.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::census::{Census, census, rendered_kinds, whole_objects};
use super::reader::{Kind, Reader, Sought};
use super::{reaches, synced};
use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::data::node::Node;
use crate::engine::pack::Pack;
use crate::engine::project::Project;
use crate::engine::render::removal::{self, PreviousManifest};
use crate::engine::render::{Expansion, Makers, Manifest, Prepared, Prospects, Wait, through_of};
use crate::engine::snapshot::Inventory;
use crate::kubernetes::object::{self, ObjectId};

#[derive(Default)]
pub struct Stock {
    pub inventory: Inventory,
    pub held: BTreeMap<ObjectId, Node>,
}

/// What the stock of one cluster is taken from.
pub struct Parts<'a> {
    pub project: &'a Project,
    pub prepared: &'a Prepared,
    pub cluster: &'a SmolStr,
    pub reader: &'a dyn Reader,
    /// What the new facts give.
    pub expansion: &'a Expansion,
    /// The manifests of `expansion` that are for the cluster.
    pub rendered: Vec<&'a Manifest>,
    /// The sources that the project declares.
    pub sources: &'a FxHashSet<SmolStr>,
    /// The old inventory, and what the old snapshot knows of manifests that are not rendered now.
    pub old: Option<&'a Inventory>,
    pub pending: BTreeMap<ObjectId, PreviousManifest>,
}

impl Parts<'_> {
    /// The runs that wait, gave nothing, and could give something to the cluster.
    fn waits(&self) -> impl Iterator<Item = &Wait> {
        self.expansion.waits.iter().filter(|wait| wait.holds() && wait.reaches(self.cluster))
    }

    /// `packs` are those in use.
    pub fn census(&self, packs: &[&Pack]) -> Result<Census, Diagnostic> {
        let old_sources = self.pending.values().filter_map(|old| Some(old.source.as_ref()?.key().into()));
        let plain = self.pending.iter().filter(|(_, old)| old.source.is_none()).map(|(id, _)| id.clone());
        let prospects = self.waits().flat_map(|wait| &wait.prospects).filter_map(|prospect| prospect.exact());
        let sought = Sought {
            sources: self.sources.iter().cloned().chain(old_sources).collect(),
            ids: plain.chain(prospects.filter(|(cluster, _)| cluster == self.cluster).map(|(_, id)| id)).collect(),
        };
        // Only these kinds were needed before the inventory listed all, so only these are in every observer's role.
        let is_declared =
            |old: &PreviousManifest| old.source.as_ref().is_some_and(|it| self.sources.contains(&*it.key()));
        let needed = rendered_kinds(packs, self.pending.iter().filter(|(_, old)| is_declared(old)).map(|(id, _)| id));
        let mut census = census(self.reader, needed, self.pending.keys().map(Kind::of_id).collect(), sought)?;
        census.drop_copies(&self.rendered, &|id| self.pending.contains_key(id));
        Ok(census)
    }

    /// `earlier` is what the old facts give for the cluster.
    pub fn stock(&self, census: &Census, earlier: &[&Manifest]) -> Result<Stock, Diagnostic> {
        let (resources, cluster) = (&self.prepared.resources, self.cluster);
        let prospects = Prospects::new(&self.expansion.waits, resources);
        let is_rendered: FxHashSet<&ObjectId> = self.rendered.iter().map(|manifest| &manifest.id).collect();
        let failed = self.expansion.failed.iter().map(|index| &resources[*index]);
        let failed: FxHashSet<&ObjectId> =
            failed.filter(|it| reaches(self.project, it, cluster)).map(|it| &it.id).collect();
        let mut existing = self.existing(census, &prospects);
        existing.retain(|id, _| !is_rendered.contains(id));
        let earlier: BTreeMap<&ObjectId, &Node> =
            earlier.iter().map(|manifest| (&manifest.id, &manifest.node)).collect();
        let through = |id: &ObjectId| {
            self.pending.get(id).map(|old| old.through.clone()).unwrap_or_else(|| through_of(earlier.get(id)?))
        };
        let is_awaited = |id: &ObjectId, source: Option<&ObjectId>, existing: &BTreeMap<ObjectId, _>| {
            let exists = |own: &SmolStr, id: &ObjectId| own == cluster && existing.contains_key(id);
            prospects.holder(cluster, id, Makers { source, through: through(id).as_deref() }, &exists).is_some()
                || source.is_some_and(|it| failed.contains(it))
        };
        for (id, node) in earlier.iter().filter(|(id, _)| !is_rendered.contains(*id) && !census.lacks(id)) {
            if !existing.contains_key(*id)
                && !census.manifests.contains_key(*id)
                && is_awaited(id, source_id(node).as_ref(), &existing)
            {
                existing.insert((*id).clone(), source_id(node));
            }
        }

        let (mut stock, mut to_read) = (Stock::default(), BTreeMap::new());
        let mut entries: BTreeMap<&ObjectId, Option<ObjectId>> = BTreeMap::new();
        for (id, source) in &existing {
            let (sighting, is_awaited) = (census.manifests.get(id), is_awaited(id, source.as_ref(), &existing));
            let stored = self.pending.get(id).and_then(PreviousManifest::node);
            let allow = &self.project.of(cluster).settings.removal.allow;
            let chain = through(id);
            let makers = Makers { source: source.as_ref(), through: chain.as_deref() };
            let is_allowed = allow.iter().any(|it| removal::picks(it, cluster, id, makers, stored) == Some(true));
            if !is_awaited && (is_allowed || sighting.is_some_and(|it| it.is_exempt)) {
                continue;
            }
            entries.insert(id, source.clone());
            // What is stored stays as it is, since the live object has the patches that were added during the hold.
            let fresh = earlier.get(id).copied().filter(|_| is_awaited);
            stock.held.extend(fresh.or(stored).filter(|_| !id.is_secret()).map(|node| (id.clone(), node.clone())));
            if let Some(sighting) =
                sighting.filter(|_| is_awaited && !id.is_secret() && (fresh.is_some() || stored.is_none()))
            {
                to_read.insert(id, sighting.api_version.as_str());
            }
        }
        for listing in self.reader.list(&whole_objects(to_read.iter().map(|(id, version)| (*id, *version))))? {
            for (id, live) in
                listing.items.iter().map(|live| (ObjectId::of(live), live)).filter(|(id, _)| to_read.contains_key(id))
            {
                let synced = synced::manifest(live, earlier.get(&id).copied());
                stock.held.extend(synced.map(|manifest| (id, manifest)));
            }
        }

        entries
            .extend(self.rendered.iter().filter(|it| !it.id.name.is_empty()).map(|it| (&it.id, source_id(&it.node))));
        let here = resources.iter().filter(|resource| resource.cluster == *cluster);
        let declared = here.chain(self.waits().map(|wait| &resources[wait.resource]));
        stock.inventory.rendered = declared.map(|resource| (resource.id.key().into(), Vec::new())).collect();
        let kept = entries.keys().filter_map(|id| Some((*id, through(id).filter(|_| !is_rendered.contains(id))?)));
        let fresh = self
            .rendered
            .iter()
            .filter(|it| !it.id.name.is_empty())
            .filter_map(|it| Some((&it.id, through_of(&it.node)?)));
        stock.inventory.through = kept.chain(fresh).map(|(id, chain)| (id.clone(), chain)).collect();
        for (id, source) in entries {
            match source {
                Some(source) => stock.inventory.rendered.entry(source.key().into()).or_default().push(id.clone()),
                None => stock.inventory.passed.push(id.clone()),
            }
        }
        if !self.is_first() {
            stock.inventory.unseen = self.unseen(census).map(|(resource, _)| resource.clone()).collect();
        }
        Ok(stock)
    }

    /// On a project's first observe nothing of it is known to exist, so a dump is taken at its word.
    fn is_first(&self) -> bool {
        self.old.is_none_or(|old| old.entries().next().is_none())
    }

    /// What was seen, and what was known and was not seen to be gone; each with its source.
    fn existing(&self, census: &Census, prospects: &Prospects) -> BTreeMap<ObjectId, Option<ObjectId>> {
        let unconfirmed = self.pending.iter().filter(|(id, _)| !census.lacks(id) && !census.manifests.contains_key(id));
        let mut existing: BTreeMap<_, _> = unconfirmed.map(|(id, old)| (id.clone(), old.source.clone())).collect();
        let old_sources: FxHashSet<&ObjectId> = self.pending.values().filter_map(|old| old.source.as_ref()).collect();
        for (id, sighting) in &census.manifests {
            let source = sighting.source.as_deref().and_then(ObjectId::parse);
            let waiting =
                || Some(&self.prepared.resources[prospects.find(self.cluster, id, source.as_ref())?.wait.resource].id);
            let entry = match (&source, self.pending.get(id)) {
                (Some(own), _) if self.sources.contains(&*own.key()) || old_sources.contains(own) => {
                    Some(source.clone())
                }
                (Some(other), _) => waiting().filter(|it| removal::is_namesake(it, other)).map(|_| source.clone()),
                (None, Some(old)) => Some(old.source.clone()),
                (None, None) => sighting.was_applied.then_some(None),
            };
            existing.extend(entry.map(|source| (id.clone(), source)));
        }
        existing
    }

    /// The resources that wait, that the old inventory did not know, and that could give a kind or into a namespace which
    /// was not read; each with what that is.
    fn unseen<'c>(&'c self, census: &'c Census) -> impl Iterator<Item = (&'c ObjectId, String)> {
        self.waits().filter_map(move |wait| {
            let resource = &self.prepared.resources[wait.resource].id;
            let mut prospects = wait.prospects.iter().filter(|_| !self.old.is_some_and(|old| old.knows(resource)));
            let lack = prospects.find_map(|prospect| {
                let kind = Kind { group: prospect.group.clone(), name: prospect.kind.clone() };
                let namespace = prospect.address.namespace.as_ref().unwrap_or(&resource.namespace);
                match census.shows(&kind, "") {
                    true => (!census.shows(&kind, namespace)).then(|| format!("nothing in the namespace {namespace}")),
                    false => Some(format!("no {}", kind.name)),
                }
            });
            Some((resource, lack?))
        })
    }

    /// What could not be seen.
    pub fn remarks(&self, census: &Census) -> Diagnostics {
        let (cluster, mut remarks) = (self.cluster, Vec::from_iter(census.moved.clone()));
        let (read, widen) = match census.is_live {
            true => ("what `--only-namespaces` reads", "add that namespace to the flag"),
            false => ("the dump", "make the dump with `-A`"),
        };
        if let Some((resource, lack)) = self.unseen(census).next() {
            let (result, risk) = match self.is_first() {
                true => (format!("says that {resource} has none"), "if it has, a sync would prune it: "),
                false => (format!("cannot say what {resource} has"), ""),
            };
            let message = format!("{read} of cluster {cluster} holds {lack}, so the inventory {result}");
            remarks.push(Diagnostic::warning(message).hint(format!("{risk}add that to {read}, and observe again")));
        }
        remarks.extend(self.blind_namespaces(census).into_iter().map(|namespace| {
            let message = format!("{read} of cluster {cluster} holds nothing in the namespace {namespace}, where the inventory lists manifests");
            Diagnostic::warning(message).hint(format!("they stay listed, and nothing there is observed; {widen}"))
        }));
        remarks.extend(census.forbidden.iter().map(|kind| {
            let message = format!(
                "the cluster {cluster} forbids listing {}, so none that was removed leaves the inventory",
                kind.name
            );
            Diagnostic::note(message)
                .hint("`opless observe --rbac` prints the role; or name them under `removal.allow`")
        }));
        remarks
    }

    /// The namespaces in which resources that are still declared have manifests, and of which a dump holds nothing.
    pub fn blind_namespaces(&self, census: &Census) -> BTreeSet<SmolStr> {
        let entries = self.old.into_iter().flat_map(Inventory::entries);
        let declared = entries.filter(|(_, source)| source.is_some_and(|source| self.sources.contains(source)));
        let namespaces: BTreeSet<&SmolStr> = declared.map(|(id, _)| &id.namespace).collect();
        namespaces.into_iter().filter(|namespace| census.is_blind_to(namespace)).cloned().collect()
    }
}

fn source_id(manifest: &Node) -> Option<ObjectId> {
    object::source_of(manifest).and_then(ObjectId::parse)
}
