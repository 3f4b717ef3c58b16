//! The checks that keep a unit within its bounds.

use std::collections::BTreeMap;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use rayon::prelude::*;

use super::UnitLayout;
use crate::ledger::EntryRole;
use crate::project::units::{Unit, title};
use crate::project::{Project, Target};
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
    let mut found: Diagnostics = manifests.par_iter().filter_map(of_manifest).collect();
    if !project.errors_of_units.is_empty() {
        found.extend(manifests.iter().filter_map(|it| lacks_its_schema(project, it, resources)));
        let makers = manifests.iter().filter_map(|it| it.maker(resources));
        let releases = makers.filter(|it| project.packs[it.pack].is_for_charts());
        let by_cluster = BTreeMap::from_iter(releases.map(|it| (&it.cluster, it)));
        found.extend(by_cluster.into_values().filter_map(|it| lacks_a_capability(project, it)));
    }
    found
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

/// For a manifest whose CRD is in a unit that cannot be read. Without the schema, nothing says
/// whether it has a namespace, or by which keys a patch merges its lists.
fn lacks_its_schema(
    project: &Project,
    manifest: &Manifest,
    resources: &[Resource],
) -> Option<Diagnostic> {
    let (cluster, id) = (&manifest.key.cluster, &manifest.key.id);
    let own = project.of(cluster).unit(manifest.unit);
    if !id.group.contains('.') || !own.registry.versions_of(&id.group, &id.kind).is_empty() {
        return None;
    }
    let role = EntryRole::Defines(id.kind.clone());
    let (_, crd) = project.ledger.pages.get(cluster)?.entries.iter().find(|(crd, entry)| {
        entry.role.as_deref() == Some(&role) && crd.defined_group() == id.group
    })?;
    project.errors_of_units.get(&project.settings.units.id(&crd.unit))?;
    let merges_lists = own.settings.patches.items().iter().any(|it| {
        has_list(&it["patch"]) && Target(&it["target"]).matches(id, cluster, manifest.node())
    });
    let is_in_doubt = id.namespace.is_empty() && project.ledger.entry(&manifest.key).is_none();
    let unit = title(&crd.unit);
    let remark = if merges_lists || is_in_doubt {
        Diagnostic::error(format!(
            "{id} depends on its CRD, and {unit}, which has that, cannot be read"
        ))
    } else {
        Diagnostic::warning(format!(
            "{id} is not validated, since {unit} has its CRD and cannot be read"
        ))
    };
    Some(
        remark.at(declared_at(manifest, resources)).hint("`opless check` shows that unit's errors"),
    )
}

/// Helm is told of each CRD among a cluster's files. Without one, a chart may give other objects.
fn lacks_a_capability(project: &Project, release: &Resource) -> Option<Diagnostic> {
    let registry = project.of(&release.cluster).registry;
    let entries = &project.ledger.pages.get(&release.cluster)?.entries;
    let (crd, entry) = entries.iter().find(|(crd, entry)| {
        let Some(EntryRole::Defines(kind)) = entry.role.as_deref() else { return false };
        entry.maker.is_none()
            && project.errors_of_units.contains_key(&project.settings.units.id(&entry.unit))
            && registry.versions_of(crd.defined_group(), kind).is_empty()
    })?;
    let message = format!(
        "the chart of {} may ask for {crd}, and {}, which has that, cannot be read",
        release.id,
        title(&entry.unit)
    );
    let error = Diagnostic::error(message).at(release.origin());
    Some(error.hint("`opless check` shows that unit's errors"))
}

fn has_list(node: &Node) -> bool {
    node.is_list() || node.children().any(has_list)
}
