//! The checks that keep a unit within its bounds.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use rayon::prelude::*;

use super::UnitLayout;
use crate::project::Project;
use crate::project::units::Unit;
use crate::render::cross_checks::declared_at;
use crate::render::{Manifest, Options, Resource, policy};

pub fn check(project: &Project, manifests: &[Manifest], resources: &[Resource]) -> Diagnostics {
    let settings = &project.settings;
    let of_manifest = |manifest: &Manifest| {
        let unit = settings.units.get(manifest.unit)?;
        let error = outside_its_namespaces(project, manifest, unit)
            .or_else(|| outside_its_clusters(project, manifest, unit, resources))
            .or_else(|| replaces_a_policy(project, manifest))?;
        let error = error.at(declared_at(manifest, resources));
        Some(settings.in_cluster(error, &manifest.key.cluster))
    };
    manifests.par_iter().filter_map(of_manifest).collect()
}

/// An error if the selected cluster does not have the unit that was asked for.
pub fn of_selection(
    project: &Project,
    options: &Options,
    layout: &UnitLayout,
) -> Option<Diagnostic> {
    let (cluster, unit) = options.cluster.as_ref().zip(options.unit.as_ref())?;
    if project.settings.run.is_base || layout.units_in(cluster).any(|own| own == unit) {
        return None;
    }
    let error = Diagnostic::error(format!("the cluster {cluster} does not have the unit {unit}"));
    Some(error.hint("`opless units` lists the clusters of each unit"))
}

fn outside_its_namespaces(
    project: &Project,
    manifest: &Manifest,
    unit: &Unit,
) -> Option<Diagnostic> {
    let id = &manifest.key.id;
    if unit.may_use(&id.namespace) || project.settings.run.preview.is_some() {
        return None;
    }
    let (what, hint) = if id.namespace.is_empty() {
        (
            "has no namespace",
            "state one; or move what is cluster-wide to a unit with no `namespaces`",
        )
    } else {
        (
            "is in another namespace",
            "state the right one, or set `namespace` in the unit's opless.yaml",
        )
    };
    let message = format!("the unit {} must keep to its `namespaces`, and {id} {what}", unit.name);
    let stated = unit.namespaces()?.origin;
    Some(
        Diagnostic::error(message)
            .at(manifest.origin())
            .labelled(stated, "they are these")
            .hint(hint),
    )
}

fn outside_its_clusters(
    project: &Project,
    manifest: &Manifest,
    unit: &Unit,
    resources: &[Resource],
) -> Option<Diagnostic> {
    let cluster = &manifest.key.cluster;
    let is_at_home = resources[manifest.resource()?].cluster == *cluster;
    if is_at_home || project.of(cluster).unit(manifest.unit).unit == manifest.unit {
        return None;
    }
    let message = format!(
        "the unit {} gives {} to the cluster {cluster}, which does not have that unit",
        unit.name, manifest.key.id
    );
    Some(
        Diagnostic::error(message)
            .hint("add that cluster to the project, and to the unit's `clusters`"),
    )
}

/// A policy among the manifests takes the place of its namesake under `policies`.
fn replaces_a_policy(project: &Project, manifest: &Manifest) -> Option<Diagnostic> {
    if !policy::is_policy(manifest) {
        return None;
    }
    let listed = project.of(&manifest.key.cluster).policies.listed(&manifest.key.id)?;
    let is_that_file = listed["spec"] == manifest.node()["spec"];
    let message = format!("a unit cannot replace {}, which is under `policies`", manifest.key.id);
    let error =
        Diagnostic::error(message).at(manifest.origin()).labelled(listed.origin, "listed here");
    (!is_that_file).then(|| error.hint("give it another name, or change it under `policies`"))
}
