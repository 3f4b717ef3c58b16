//! The phases of [`render`](super::render), in their order.
//!
//! After an error some manifests are missing. A phase that would draw a conclusion from that does
//! nothing then, so that the user sees the cause and not its effects.

use std::collections::BTreeMap;

use opless_data::diagnostic::{self, Diagnostic, Diagnostics, Severity, count, has_errors};
use opless_kubernetes::sync::markers;
use rayon::prelude::*;
use smol_str::SmolStr;

use super::units::{self, UnitLayout, others};
use super::{
    ClusterSelection, Expansion, Manifest, Options, PackVersions, Past, Prepared, Rendering,
    Settlement, Wait, cross_checks, order, pod_security, policy, reports, restart, unknown_targets,
    unmatched, unmatched_pins, unrest,
};
use crate::ledger::Protection;
use crate::project::units::ROOT;
use crate::project::{ClusterInputs, Project};

pub struct Phases<'a> {
    project: &'a Project,
    options: &'a Options,
    /// Of all phases so far.
    diagnostics: Diagnostics,
}

impl<'a> Phases<'a> {
    pub fn new(project: &'a Project, options: &'a Options) -> Phases<'a> {
        Phases { project, options, diagnostics: project.remarks.clone() }
    }

    /// Sorts the objects into resources and plain manifests, and validates the resources.
    pub fn prepare(&mut self) -> Prepared {
        let mut prepared = super::prepare(self.project, self.options.allow_empty);
        self.diagnostics.append(&mut prepared.diagnostics);
        prepared
    }

    /// Runs the templates. Each manifest gets its patches and images, and is validated.
    pub fn expand(&mut self, prepared: &Prepared) -> Expansion {
        let project = self.project;
        let run = |text_only| {
            let options = Options { text_only, ..self.options.clone() };
            super::expand(project, prepared, &project.observed, &options)
        };
        let text_only = self.options.text_only
            && !project.inputs.all().into_iter().any(states_a_judge)
            && !self.has_a_judge(&prepared.passed);
        let mut expansion = run(text_only);
        // Only now is it known whether a template gives one.
        if text_only && self.has_a_judge(&expansion.manifests) {
            expansion = run(false);
        }
        expansion.move_diagnostics(&mut self.diagnostics);
        if project.settings.run.units.is_some() {
            if !has_errors(&self.diagnostics) {
                self.diagnostics.extend(others::unanswered(project, prepared, &expansion));
            }
            self.diagnostics.extend(others::drop_twins(project, prepared, &mut expansion));
        }
        expansion
    }

    /// Whether one of `manifests` judges the others, which then need their trees.
    fn has_a_judge(&self, manifests: &[Manifest]) -> bool {
        manifests.par_iter().any(|manifest| {
            policy::is_policy(manifest)
                || pod_security::enforced_by(manifest, self.project).is_some()
        })
    }

    /// Compares with the ledger, and adds the held manifests to `expansion`.
    pub fn settle(
        &mut self,
        prepared: &Prepared,
        past: &dyn Past,
        expansion: &mut Expansion,
    ) -> Settlement {
        let is_needed = self.options.has_ledger || !self.project.settings.units.is_empty();
        if !is_needed || has_errors(&self.diagnostics) {
            let layout = UnitLayout::new(self.project);
            others::set_aside(self.project, &layout, expansion);
            return Settlement { layout, ..Settlement::default() };
        }
        let memory = (&*self.project.ledger, past);
        let mut settlement = super::settle(self.project, prepared, self.options, memory, expansion);
        self.diagnostics.append(&mut settlement.diagnostics);
        expansion.move_diagnostics(&mut self.diagnostics);
        settlement
    }

    /// Reports each setting, such as a patch, that is meant for manifests and matches none.
    pub fn match_targets(
        &mut self,
        prepared: &Prepared,
        expansion: &Expansion,
        settlement: &mut Settlement,
    ) {
        if !settlement.refused_clusters().is_empty() {
            settlement.command_to_drop_pins =
                unmatched_pins::command_to_drop(self.project, prepared);
        }
        if !has_errors(&self.diagnostics) {
            self.diagnostics.extend(unknown_targets::check(self.project, expansion, settlement));
        }
        if !has_errors(&self.diagnostics) {
            let found = unmatched::unmatched(self.project, prepared, expansion, settlement);
            self.diagnostics.extend(found);
            let patches = prepared.selected_patches(self.project);
            self.diagnostics.extend(patches.flat_map(|it| it.ambiguous()));
            if !expansion.waits.iter().any(Wait::holds) {
                self.diagnostics.extend(expansion.charts.unused(self.project));
            }
        }
    }

    /// Gives each workload that asks for it a digest of its ConfigMaps.
    pub fn link_config(
        &mut self,
        prepared: &Prepared,
        expansion: &mut Expansion,
        settlement: &Settlement,
    ) {
        let is_whole = !has_errors(&self.diagnostics) && settlement.refused_clusters().is_empty();
        if is_whole {
            self.diagnostics.extend(restart::not_passed_on(
                self.project,
                &prepared.resources,
                expansion,
            ));
        }
        self.diagnostics.extend(restart::add_digests(self.project, expansion, is_whole));
    }

    /// Gives the manifests their last form, and sorts them.
    pub fn arrange(&mut self, manifests: &mut Vec<Manifest>, settlement: &Settlement) {
        if self.project.settings.run.preview.is_some() {
            self.diagnostics.extend(drop_cluster_wide(manifests));
        }
        for manifest in manifests.iter_mut() {
            if manifest.protection == Protection::Protected
                && self.options.marks(self.project, &manifest.key.cluster)
            {
                manifest.edit(|node| markers::add(node, self.project.settings.sync.tools()));
            }
        }
        let marked = &settlement.layout.marked;
        if !marked.is_empty() {
            for manifest in manifests.iter_mut() {
                if let Some(tools) = marked.get(&manifest.key) {
                    manifest.edit(|node| markers::add(node, tools));
                }
            }
        }
        order::sort(manifests);
    }

    /// The checks that need all of a cluster's manifests.
    pub fn check(&mut self, prepared: &Prepared, expansion: &Expansion) {
        let resources = &prepared.resources;
        let Expansion { manifests, of_other_units: others, .. } = expansion;
        if !self.project.settings.units.is_empty() {
            self.diagnostics.extend(units::checks::check(self.project, manifests, resources));
        }
        if self.project.settings.run.units.is_some() {
            self.diagnostics.extend(units::missing::check(self.project, expansion, resources));
        }
        self.diagnostics.extend(cross_checks::check(manifests, resources, self.project));
        if self.project.settings.run.skips_policies {
            return;
        }
        for same in manifests.chunk_by(|a, b| a.key.cluster == b.key.cluster) {
            let cluster = &same[0].key.cluster;
            let own = self.project.of(cluster);
            let others = &others[others.partition_point(|it| it.key.cluster < *cluster)..];
            let others = &others[..others.partition_point(|it| it.key.cluster == *cluster)];
            let mut found = pod_security::check(same, others, resources, own);
            found.extend(policy::check(same, others, resources, own));
            for diagnostic in found {
                self.diagnostics.push(self.project.settings.in_cluster(diagnostic, cluster));
            }
        }
    }

    /// Reports what a sync tool would make or change again for ever.
    pub fn check_the_loop(&mut self, prepared: &Prepared, expansion: &Expansion) {
        if !self.project.settings.run.is_base {
            let Expansion { manifests, lookups, .. } = expansion;
            self.diagnostics.extend(unrest::check(
                self.project,
                &prepared.resources,
                manifests,
                lookups,
            ));
        }
    }

    /// Gives each resource its lines of status, and warns of those that nothing reads.
    pub fn report(&mut self, prepared: &mut Prepared, expansion: &mut Expansion) {
        if !has_errors(&self.diagnostics) {
            reports::deliver(self.project, prepared, expansion);
            self.diagnostics.extend(reports::mark_unread(self.project, prepared, expansion));
        }
    }

    /// Keeps the manifests of the cluster that was asked for.
    pub fn select(
        &mut self,
        prepared: &Prepared,
        expansion: &mut Expansion,
        settlement: &Settlement,
    ) -> ClusterSelection {
        let selection =
            ClusterSelection::new(self.project, self.options, &prepared.resources, expansion);
        if !has_errors(&self.diagnostics) {
            self.diagnostics.extend(selection.check(self.project, self.options, expansion));
            let layout = &settlement.layout;
            self.diagnostics.extend(units::checks::of_selection(
                self.project,
                self.options,
                layout,
            ));
        }
        if let Some(cluster) = &self.options.cluster {
            expansion.manifests.retain(|manifest| manifest.key.cluster == *cluster);
        }
        selection
    }

    /// Reports the waits, and gives the rendering unless there was an error.
    pub fn conclude(
        self,
        prepared: Prepared,
        expansion: Expansion,
        mut settlement: Settlement,
        selection: ClusterSelection,
    ) -> Result<Rendering, Diagnostics> {
        let Phases { project, options, diagnostics: mut remarks } = self;
        let Expansion { manifests, waits, lookups, charts, .. } = expansion;
        let resources = prepared.resources;
        for wait in waits.iter().filter(|it| project.settings.selects(resources[it.resource].unit))
        {
            let remark = wait.diagnostic(&resources, options.strict && !options.lets_waits_be);
            remarks.push(project.settings.in_cluster(remark, &wait.maker.resource.cluster));
        }
        if options.strict {
            diagnostic::make_strict(&mut remarks);
        }
        let has_failed = has_errors(&remarks);
        if has_failed && !manifests.is_empty() {
            remarks.retain(|remark| remark.severity != Severity::Note);
        }
        diagnostic::tidy(&mut remarks, &project.sources);
        if has_failed {
            return Err(remarks);
        }
        let versions = versions(project);
        if !options.has_ledger {
            settlement.ledger.pages.clear();
        }
        let mut rendering = Rendering {
            resources,
            manifests,
            waits,
            settlement,
            selection,
            lookups,
            versions,
            charts: charts.versions,
            remarks,
        };
        if project.settings.run.units.is_some() {
            others::drop_resources(project, &mut rendering);
        }
        Ok(rendering)
    }
}

fn states_a_judge(own: &ClusterInputs) -> bool {
    own.settings.pod_security.is_some()
        || !own.policies.is_empty()
        || own.units.iter().any(states_a_judge)
}

/// A preview has a namespace of its own, and what has no namespace would be shared with others.
fn drop_cluster_wide(manifests: &mut Vec<Manifest>) -> Option<Diagnostic> {
    let left: Vec<Manifest> =
        manifests.extract_if(.., |manifest| manifest.key.id.namespace.is_empty()).collect();
    let first = &left.first()?.key.id;
    let objects = count(left.len(), "cluster-wide object");
    Some(Diagnostic::note(format!("a preview leaves out {objects}, such as {first}")))
}

fn versions(project: &Project) -> PackVersions {
    let mut all = BTreeMap::new();
    for own in project.each_with_units().filter(|own| project.settings.is_selected(own.name)) {
        let unit = project.settings.units.name(own.unit);
        let is_unnamed = project.settings.fleet.unnamed() == Some(own.name);
        let cluster = if is_unnamed { SmolStr::default() } else { own.name.clone() };
        for (_, pack) in own.packs() {
            let Some(version) = pack.release.version.as_ref().map(ToString::to_string) else {
                continue;
            };
            let key = |unit: &str| (cluster.clone(), pack.name.clone(), unit.into());
            if all.get(&key(ROOT)) != Some(&version) {
                all.insert(key(unit), version);
            }
        }
    }
    all
}
