//! Generates the Kustomization or Application of each unit. They are manifests of the root.
//!
//! One exists for as long as the ledger gives it a unit's folder. While the settings want another,
//! or none, it stays as it was last given: today's patches may no longer say where it applies.

mod checks;

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_kubernetes::schema::KindSchema;
use opless_kubernetes::sync::Tool;
use opless_kubernetes::sync::objects::{self, SyncContent, SyncPlan, SyncedUnit};
use rayon::prelude::*;
use smol_str::SmolStr;

use super::{UnitFolders, UnitLayout};
use crate::key::ObjectKey;
use crate::ledger::{CopyId, EntryRole, HeldCopy, Ledger, LedgerEntry, Protection};
use crate::project::Project;
use crate::project::units::ROOT;
use crate::removal::{Removal, RemovalStage, protection};
use crate::render::finish::{self, Placement};
use crate::render::patches::Stage;
use crate::render::{Expansion, Manifest, Options, Past, Prepared, Settlement, blame};

pub struct Generator<'a> {
    pub project: &'a Project,
    pub prepared: &'a Prepared,
    pub options: &'a Options,
    pub old: &'a Ledger,
    pub past: &'a dyn Past,
}

/// The sync object of one unit in one cluster.
#[derive(Clone, Copy)]
struct Child<'a> {
    cluster: &'a SmolStr,
    unit: &'a SmolStr,
    key: &'a ObjectKey,
    siblings: &'a UnitFolders,
}

#[derive(Default)]
struct Made {
    /// `None` if it has an error, or if it must stay as it was and nothing has its content.
    manifest: Option<Manifest>,
    /// As it was last given, if it must stay so.
    copy: Option<Node>,
    diagnostics: Diagnostics,
}

impl Generator<'_> {
    /// `members` are the clusters whose sync objects this run may give.
    pub fn add_all(
        &self,
        members: &BTreeMap<SmolStr, UnitFolders>,
        expansion: &mut Expansion,
        settlement: &mut Settlement,
    ) {
        let settings = &self.project.settings;
        let mut children = Vec::new();
        for (cluster, siblings) in members {
            let synced = siblings.iter().filter_map(|(unit, key)| Some((unit, key.as_ref()?)));
            children.extend(synced.map(|(unit, key)| Child { cluster, unit, key, siblings }));
        }
        children.retain(|child| {
            self.options.gives(self.project, &child.key.cluster)
                && (settings.selects_named(ROOT) || settings.selects_named(child.unit))
        });
        settlement.diagnostics.extend(checks::shared_names(&children));
        let layout = &settlement.layout;
        let schema = KindSchema::unknown(Some(true));
        let made: Vec<Made> =
            children.par_iter().map(|it| self.make(*it, layout, &schema)).collect();
        let objects = children.iter().zip(&made);
        let objects =
            Vec::from_iter(objects.filter_map(|(it, made)| Some((it, made.manifest.as_ref()?))));
        let mut errors = checks::shared_destinations(&objects);
        errors.extend(checks::unmet_needs(self.project, &objects, layout, &expansion.manifests));
        settlement.diagnostics.append(&mut errors);

        let given: BTreeSet<&ObjectKey> = children.iter().map(|child| child.key).collect();
        // The project's files may have had an object of this name.
        settlement.removals.retain(|removal| !given.contains(&removal.key));
        if self.options.keeps_listed_files {
            expansion.manifests.retain(|it| it.held.is_none() || !given.contains(&it.key));
        }
        for (child, made) in children.iter().zip(made) {
            self.add(child.key, child.cluster, made, expansion, settlement);
        }
        if settings.selects_named(ROOT) {
            self.settle_unwanted(&given, expansion, settlement);
        }
        settlement.removals.sort_by(|a, b| a.key.cmp(&b.key));
    }

    fn make(&self, child: Child, layout: &UnitLayout, schema: &KindSchema) -> Made {
        let settings = &self.project.settings;
        let is_wanted =
            settings.sync.object_for(child.cluster, child.unit).as_ref() == Some(child.key);
        let labels = settings.labels_of(child.cluster);
        let is_declared = settings.units.find(child.unit).is_some_and(|unit| unit.is_in(&labels))
            && settings.fleet.home_of(child.cluster).is_some();
        if !(is_wanted && is_declared) {
            if !settings.selects_named(ROOT) {
                return Made::default();
            }
            let kept = self.as_last_given(child.key, self.synced_unit(child).ok());
            if kept.manifest.is_some() || !is_wanted {
                return kept;
            }
        }
        let generated = self.generate(child, layout, schema);
        generated.unwrap_or_else(|error| Made { diagnostics: error.into(), ..Made::default() })
    }

    fn synced_unit<'c>(&self, child: Child<'c>) -> Result<SyncedUnit<'c>, Diagnostic> {
        let sync = &self.project.settings.sync;
        let error = |message: &str| Diagnostic::error(message).at(sync.written.origin);
        match sync.content_of(child.cluster, child.unit) {
            Some(SyncContent::Plugin(_))
                if Tool::of_sync_object(&child.key.id) == Some(Tool::Flux) =>
            {
                Err(error("Flux runs no plugin, so its Kustomizations need an output folder")
                    .hint("add `output: rendered` to opless.yaml"))
            }
            Some(content) => Ok(SyncedUnit { cluster: child.cluster, unit: child.unit, content }),
            None => Err(error("the output folder lies outside the repository that `sync` names")
                .hint("set `output` to a folder inside it")),
        }
    }

    fn generate(
        &self,
        child: Child,
        layout: &UnitLayout,
        schema: &KindSchema,
    ) -> Result<Made, Diagnostic> {
        let settings = &self.project.settings;
        let Some(source) = &settings.sync.source else { return Ok(Made::default()) };
        let ObjectKey { cluster: hub, id } = child.key;
        let origin =
            settings.units.find(child.unit).map_or(settings.sync.written.origin, |it| it.origin());
        checks::require_usable_name(&id.name, source.tool()).map_err(|error| error.at(origin))?;
        let plan = self.plan(child, layout, source.tool());
        let object = source.object(id, &self.synced_unit(child)?, &plan);

        let own = self.project.of(hub);
        let known = own.registry.get(object["apiVersion"].text(), &id.kind);
        let schema = known.map_or(schema, |known| known);
        let placement = Placement::new(hub, &id.namespace);
        let patches = &self.prepared.patches;
        let finished =
            finish::finish(self.project, patches, object, schema, &placement, Stage::Passed, None)?;
        let Some((mut manifest, faults)) = finished.filter(|(it, _)| it.key == *child.key) else {
            return Err(checks::patched_away(child).at(origin));
        };
        let node = manifest.node().clone();
        if plan.remote.is_some() && node["spec"][source.tool().remote_field()].is_empty() {
            return Err(checks::would_apply_to_hub(child, source.tool())
                .at(settings.sync.written["cluster"].origin));
        }
        let in_hub = |fault| settings.in_cluster(blame::in_object(own, fault, &node), hub);
        let diagnostics = faults.iter().map(in_hub).collect();
        manifest.unpatched = Some(Box::new(node));
        Ok(Made { manifest: Some(manifest), copy: None, diagnostics })
    }

    fn plan<'p>(&'p self, child: Child<'p>, layout: &UnitLayout, tool: Tool) -> SyncPlan<'p> {
        static UNKNOWN: std::sync::LazyLock<Node> = std::sync::LazyLock::new(Node::default);
        let order = layout.orders.get(child.cluster);
        let needed = order.into_iter().flat_map(|order| order.before(child.unit));
        let objects = needed.filter_map(|(unit, _)| child.siblings.get(unit)?.as_ref());
        let beside = objects.filter(|other| {
            other.cluster == child.key.cluster
                && other.id.kind == child.key.id.kind
                && other.id.namespace == child.key.id.namespace
        });
        let described = self.project.settings.fleet.clusters.get(child.cluster);
        let remote = described.map_or(&*UNKNOWN, |cluster| &cluster.written[tool.remote_field()]);
        SyncPlan {
            after: beside.map(|other| other.id.name.as_str()).collect(),
            wave: order.map_or(0, |order| order.wave_of(child.unit)),
            remote: (child.key.cluster != *child.cluster || !remote.is_null()).then_some(remote),
        }
    }

    /// From the ledger, the output folder or git's history. It follows the folder of `unit`, which
    /// moves with the cluster's name or with `output`.
    fn as_last_given(&self, key: &ObjectKey, unit: Option<SyncedUnit>) -> Made {
        let copy_key = (key.cluster.clone(), CopyId::of_manifest(&key.id));
        let stored = self.old.pages.get(&key.cluster).and_then(|page| page.copies.get(&copy_key.1));
        let from_history = || self.past.last_outputs(&[copy_key.clone()].into()).remove(&copy_key);
        let mut made = Made::default();
        made.copy = stored
            .and_then(|copy| copy.document.clone())
            .or_else(|| self.past.written(key).map_err(|it| made.diagnostics.push(it)).ok()?)
            .or_else(|| Some(from_history()?.document));
        made.manifest = made.copy.clone().map(|mut node| {
            if let Some((tool, unit)) = Tool::of_sync_object(&key.id).zip(unit) {
                objects::point_at(&mut node, tool, &unit);
            }
            let mut manifest = Manifest::new(key.clone(), node);
            manifest.unpatched = made.copy.clone().map(Box::new);
            manifest
        });
        made
    }

    /// Adds a sync object to the manifests and to the root's ledger. A run without the root leaves
    /// that ledger alone, and gives only an object that it lists, since the order may have changed.
    fn add(
        &self,
        key: &ObjectKey,
        synced: &SmolStr,
        made: Made,
        expansion: &mut Expansion,
        settlement: &mut Settlement,
    ) {
        let settings = &self.project.settings;
        let is_lost = made.manifest.is_none() && made.diagnostics.is_empty();
        settlement.diagnostics.extend(made.diagnostics);
        let old = self.old.entry(key);
        let mut entry = LedgerEntry::new(None, Protection::Plain, 1);
        if let Some(mut manifest) = made.manifest {
            let guards = &self.project.of(&key.cluster).settings.removal;
            let known = (&key.id, manifest.node());
            entry.protection = protection::of_manifest(guards, &key.cluster, known, &[], false);
            manifest.protection = entry.protection;
            if settings.selects_named(ROOT) || (old.is_some() && !settings.is_glimpse()) {
                expansion.manifests.push(manifest);
            }
        }
        if !settings.selects_named(ROOT) {
            return;
        } else if is_lost {
            let reason = "until its unit's manifests have left it".to_owned();
            let protection = entry.protection;
            settlement.removals.push(Removal {
                key: key.clone(),
                stage: RemovalStage::Lost,
                protection,
                reason,
            });
        }
        entry.life = self.old.pages.get(&key.cluster).map_or(1, |page| page.life_of(&key.id));
        entry.role = Some(Box::new(EntryRole::Syncs(synced.clone())));
        let page = settlement.ledger.pages.entry(key.cluster.clone()).or_default();
        page.remove(&key.id);
        page.pruned.remove(&key.id);
        page.entries.insert(key.id.clone(), entry);
        if let Some(document) = made.copy {
            let copy = HeldCopy { document: Some(document), ..HeldCopy::default() };
            page.copies.insert(CopyId::of_manifest(&key.id), copy);
        }
    }

    /// A sync object leaves freely with a folder that the ledger knows to be empty. If the ledger
    /// has lost that unit's file, only `prune` can take it out.
    fn settle_unwanted(
        &self,
        given: &BTreeSet<&ObjectKey>,
        expansion: &mut Expansion,
        settlement: &mut Settlement,
    ) {
        let covered = self.old.pages.iter().filter(|(it, _)| self.options.gives(self.project, it));
        for (cluster, page) in covered {
            for (id, entry) in &page.entries {
                let Some(synced) = entry.synced_cluster() else { continue };
                let key = ObjectKey::new(cluster, id);
                if given.contains(&key) || settlement.ledger.entry(&key).is_some() {
                    continue;
                }
                let mut known =
                    self.old.pages.get(synced).into_iter().flat_map(|it| it.units.values());
                let is_free = known.any(|object| object.as_ref() == Some(&key))
                    && entry.protection != Protection::Protected;
                let stage = if is_free { RemovalStage::Freed } else { RemovalStage::Listed };
                if !is_free {
                    let kept = self.as_last_given(&key, None);
                    if self.options.keeps_listed_files {
                        expansion.manifests.extend(kept.manifest);
                    }
                    let page = settlement.ledger.pages.entry(cluster.clone()).or_default();
                    page.entries.insert(id.clone(), entry.clone());
                }
                let reason =
                    "it no longer has a unit; all that it still syncs goes with it".to_owned();
                settlement.removals.push(Removal {
                    key,
                    stage,
                    protection: entry.protection,
                    reason,
                });
            }
        }
    }
}
