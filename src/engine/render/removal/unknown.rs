//! The cases in which opless cannot tell what exists, so that leaving something out might prune it.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use smol_str::SmolStr;

use super::guards::blank_templates;
use super::{Existing, Previous, PreviousOutput, Step, Wanted};
use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::engine::gap::Gap;
use crate::engine::render::prospect::Prospects;
use crate::engine::render::{Destination, Wait};
use crate::engine::snapshot::Inventory;
use crate::kubernetes::object::{CLUSTER_ANNOTATION, ObjectId};

impl Step<'_> {
    fn inventory(&self, cluster: &str) -> Option<&Inventory> {
        self.project.observed.clusters.get(cluster)?.inventory.as_ref()
    }

    fn holding(&self) -> impl Iterator<Item = &Wait> {
        self.expansion.waits.iter().filter(|wait| wait.holds())
    }

    /// Whether what is printed for `cluster` may be pruned against.
    fn is_printed(&self, cluster: &str) -> bool {
        let default = &self.project.settings.cluster;
        match self.options.destination {
            Destination::Folder => false,
            Destination::Stream if self.options.cluster.is_none() => {
                cluster == default || !self.clusters.contains(default)
            }
            _ => self.is_selected(cluster),
        }
    }

    /// The resources that wait while nothing says which manifests they have. `accounted` have some that are known.
    pub(super) fn unknown_waits(&self, previous: &Previous, accounted: &BTreeSet<usize>) -> Diagnostics {
        let (mut diagnostics, mut seen) = (Vec::new(), BTreeSet::new());
        for wait in self.holding() {
            let resource = &self.prepared.resources[wait.resource];
            let known: BTreeSet<&SmolStr> =
                wait.prospects.iter().filter_map(|it| it.address.cluster.as_ref()).collect();
            let is_anywhere = wait.prospects.iter().any(|prospect| prospect.address.cluster.is_none());
            let others = self.clusters.iter().chain(&self.options.cluster).filter(|_| is_anywhere);
            for cluster in known.into_iter().chain(others).filter(|cluster| self.is_selected(cluster)) {
                let inventory = self.inventory(cluster);
                if inventory.is_some_and(|it| it.knows(&resource.id)) || !seen.insert((wait.resource, cluster)) {
                    continue;
                }
                let is_required =
                    self.options.require_observed || self.project.of(cluster).settings.removal.require_observed;
                let has_folder = previous.counts.contains_key(cluster);
                let is_blind = inventory.is_none() && !accounted.contains(&wait.resource);
                if is_blind && self.options.destination == Destination::Plugin {
                    let hint = "leaving them out could prune them: commit a snapshot from `opless observe`, which has an inventory; or pass `--allow-prune`";
                    let message = format!("{}, and no snapshot says which of its manifests exist", self.why(wait));
                    diagnostics.push(Diagnostic::error(message).at(resource.origin()).hint(hint));
                } else if is_required
                    && !(has_folder && accounted.contains(&wait.resource))
                    && self.project.observed.clusters.contains_key(cluster)
                {
                    let message =
                        format!("{}, and the inventory of cluster {cluster} does not know it", self.why(wait));
                    diagnostics.push(match self.is_printed(cluster) && !has_folder {
                        true => Diagnostic::error(message).at(resource.origin()).hint(
                            "with `removal.requireObserved`, run `opless observe` before it may wait; or pass `--allow-prune`",
                        ),
                        false => Diagnostic::note(message + " yet; run `opless observe`"),
                    });
                }
            }
        }
        diagnostics
    }

    /// The resources that wait, and that `--namespace` or `--packs` has made other than the ones that are remembered. An
    /// observer without that flag never lists their manifests, so they are not new just because nothing knows them.
    pub(super) fn unobserved_waits(&self, existing: &Existing, accounted: &BTreeSet<usize>) -> Diagnostics {
        let settings = &self.project.settings;
        let flags = [("`--namespace`", settings.namespace_replaced), ("`--packs`", settings.packs_replaced)];
        let flags =
            flags.iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| *flag).collect::<Vec<_>>().join(" and ");
        // What is remembered and not declared now: sources, and objects that passed through.
        let others = LazyCell::new(|| {
            let inventories = self.project.observed.clusters.values().flat_map(|state| &state.inventory);
            let listed = inventories.flat_map(|it| it.rendered.keys()).filter_map(|source| ObjectId::parse(source));
            let sources = listed.chain(existing.values().filter_map(|old| old.source.clone()));
            let passed = existing.iter().filter(|(_, old)| old.source.is_none()).map(|((_, id), _)| id.clone());
            let all = sources.filter(|source| self.declared(source).is_empty()).chain(passed);
            all.map(|id| (id.group, id.kind, id.name)).collect::<BTreeSet<_>>()
        });
        let mut seen = accounted.clone();
        let error = |wait: &Wait| {
            let resource = &self.prepared.resources[wait.resource];
            let ObjectId { group, kind, name, .. } = resource.id.clone();
            let is_at_risk = |cluster: &SmolStr| {
                wait.reaches(cluster)
                    && self.is_printed(cluster)
                    && !self.inventory(cluster).is_some_and(|it| it.rendered.contains_key(resource.id.key().as_str()))
            };
            if !self.clusters.iter().any(is_at_risk)
                || !others.contains(&(group, kind, name))
                || !seen.insert(wait.resource)
            {
                return None;
            }
            let message = format!("{}, and nothing says which of its manifests exist", self.why(wait));
            Some(
                Diagnostic::error(message)
                    .at(resource.origin())
                    .hint(format!("the snapshot or the output folder knows it only as it is without {flags}"))
                    .hint("put that setting in opless.yaml, where `opless observe` sees it; or pass `--allow-prune`"),
            )
        };
        self.holding().filter(|_| !flags.is_empty()).filter_map(error).collect()
    }

    /// The broken inputs, if nothing says what they held before and the output is surely pruned against.
    pub(super) fn unknown_inputs(&self, previous: &Previous) -> Diagnostics {
        let cluster = self.options.cluster.as_ref().filter(|_| self.options.destination == Destination::Plugin);
        let Some(cluster) = cluster.filter(|cluster| !previous.counts.contains_key(*cluster)) else {
            return Vec::new();
        };
        // An inventory from before the objects that pass through were listed says nothing of them.
        let has_passed = || self.prepared.passed.iter().any(|passed| passed.cluster == *cluster);
        if self.inventory(cluster).is_some_and(|inventory| !inventory.passed.is_empty() || !has_passed()) {
            return Vec::new();
        }
        let used = self.project.packs.iter().zip(&self.expansion.hosts).filter(|(_, host)| host.is_some());
        let unread = self.project.of(cluster).gaps.iter().filter(|gap| gap.text.is_none()).cloned();
        let error = |gap: Gap| {
            let message = format!("{}, and no inventory says whether that removes something", gap.what);
            Diagnostic::error(message).at(gap.origin).hint(gap.hint)
        };
        unread.chain(used.flat_map(|(pack, _)| blank_templates(pack))).map(error).collect()
    }

    /// An error if the project's `cluster` seems to have a new name while something waits. What must be held is then
    /// known only under the old one.
    pub(super) fn renamed_cluster(
        &self,
        output: &dyn PreviousOutput,
        previous: &Previous,
        prospects: &Prospects,
    ) -> Result<Option<Diagnostic>, Diagnostics> {
        let project = self.project;
        let is_new = |name: &&SmolStr| {
            let is_known = previous.counts.contains_key(*name) || project.observed.clusters.contains_key(*name);
            !is_known && self.is_selected(name) && self.holding().any(|wait| wait.reaches(name))
        };
        let new: Vec<&SmolStr> = project.each().map(|own| &own.settings.cluster).filter(is_new).collect();
        if new.is_empty() {
            return Ok(None);
        }
        let everywhere = output.read(&Wanted {
            project,
            clusters: self.clusters,
            selected: None,
            is_everywhere: true,
            rendered: &[],
            must_be_whole: false,
        })?;
        let in_snapshots = project.observed.clusters.iter().flat_map(|(cluster, state)| {
            let known = super::in_snapshots(state, &|_| true, &|source| !self.declared(source).is_empty());
            known.into_iter().map(move |(id, manifest)| ((cluster.clone(), id), manifest))
        });
        let is_left = |cluster: &SmolStr| {
            !self.clusters.contains(cluster)
                && project.settings.fleet.as_ref().is_none_or(|fleet| !fleet.clusters.contains_key(cluster))
        };
        let mut left =
            everywhere.manifests.into_iter().chain(in_snapshots).filter(|((cluster, _), _)| is_left(cluster));
        Ok(left.find_map(|((old, id), manifest)| {
            let (new, wait) = new.iter().find_map(|new| Some((new, prospects.find(new, &id, manifest.source.as_ref())?.wait)))?;
            let resource = &self.prepared.resources[wait.resource];
            let states_its_own = resource.written["metadata"]["annotations"].has(CLUSTER_ANNOTATION);
            let message = format!("{id} is known only in the cluster {old}, and would be missing from {new}: {}", self.why(wait));
            let hint = format!("if the cluster was renamed, give its output folder and its snapshot the name `{new}` too; or pass `--allow-prune`");
            (!states_its_own).then(|| Diagnostic::error(message).at(resource.origin()).hint(hint))
        }))
    }
}
