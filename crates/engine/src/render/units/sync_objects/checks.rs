//! What would keep a generated sync object from working, or send it to the wrong cluster.

use std::collections::BTreeSet;

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote};
use opless_kubernetes::object::is_encrypted;
use opless_kubernetes::sync::Tool;
use opless_kubernetes::sync::objects::{self, CLUSTER_LABEL};
use opless_kubernetes::syntax::Syntax;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::Child;
use crate::project::Project;
use crate::render::Manifest;
use crate::render::units::UnitLayout;

/// A Kustomization inherits nothing from the root's.
pub(super) fn unmet_needs(
    project: &Project,
    objects: &[(&Child, &Manifest)],
    layout: &UnitLayout,
    manifests: &[Manifest],
) -> Diagnostics {
    let of_flux =
        objects.iter().filter(|(it, _)| Tool::of_sync_object(&it.key.id) == Some(Tool::Flux));
    let by_folder: FxHashMap<_, _> =
        of_flux.map(|(it, own)| ((it.cluster, it.unit), *own)).collect();
    if by_folder.is_empty() {
        return Vec::new();
    }
    let has_placeholders = project.each().any(|own| !own.settings.placeholders.0.is_null());
    let unmet = |manifest: &Manifest| {
        let is_secret = manifest.resource().is_none() && is_encrypted(manifest.node());
        let placeholders = || &project.of(&manifest.key.cluster).settings.placeholders;
        let has_variable = has_placeholders && placeholders().fill(manifest.node()).is_some();
        if !is_secret && !has_variable {
            return None;
        }
        let object = by_folder.get(&(&manifest.key.cluster, layout.unit_of(manifest)))?;
        let (what, field) = if is_secret && !objects::decrypts(object.node()) {
            ("is encrypted", "decryption")
        } else if has_variable && !objects::substitutes(object.node()) {
            ("has a placeholder", "postBuild")
        } else {
            return None;
        };
        let message =
            format!("{} {what}, and its unit's Kustomization has no `{field}`", manifest.key.id);
        let hint = format!(
            "in the project's own file, add a patch that gives `kind: Kustomization` a `spec.{field}`"
        );
        let error = Diagnostic::error(message).at(manifest.origin()).hint(hint);
        Some(project.settings.in_cluster(error, &manifest.key.cluster))
    };
    manifests.par_iter().filter_map(unmet).collect()
}

pub(super) fn require_usable_name(name: &str, tool: Tool) -> Result<(), Diagnostic> {
    let most = tool.longest_name();
    if name.len() <= most && Syntax::Subdomain.accepts(name) {
        return Ok(());
    }
    let error = Diagnostic::error(format!("{tool} cannot use the name {}", quote(name)));
    Err(error.hint(format!(
        "a sync object is called CLUSTER-UNIT: keep that to {most} lower-case letters, digits, `-` and `.`"
    )))
}

pub(super) fn patched_away(child: Child) -> Diagnostic {
    let message = format!("a patch deletes, renames or moves {}, which syncs a unit", child.key.id);
    Diagnostic::error(message)
        .hint("narrow the patch's target; the unit's `clusters` and `name`, and `sync.namespace`, do that safely")
}

pub(super) fn would_apply_to_hub(child: Child, tool: Tool) -> Diagnostic {
    let Child { cluster, key, .. } = child;
    let field = tool.remote_field();
    let message =
        format!("the units of {cluster} have no `{field}`, so they would apply to {}", key.cluster);
    Diagnostic::error(message).hint(format!(
        "give {cluster} a `{field}` under `clusters`; or patch the sync objects that have the label `{CLUSTER_LABEL}: {cluster}`"
    ))
}

/// In a hub, `a-b` and `c` give the same name as `a` and `b-c`.
pub(super) fn shared_names(children: &[Child]) -> Diagnostics {
    let mut seen = FxHashMap::default();
    let error = |(index, child): (usize, &Child)| {
        let first = children[seen.insert(child.key.clone(), index)?];
        let message = format!(
            "the unit {} of {} and the unit {} of {} would share {}",
            first.unit, first.cluster, child.unit, child.cluster, child.key.id
        );
        Some(Diagnostic::error(message).hint("give one of the units another `name`"))
    };
    children.iter().enumerate().filter_map(error).collect()
}

/// Two clusters' units that go to one place would overwrite each other there.
pub(super) fn shared_destinations(objects: &[(&Child, &Manifest)]) -> Diagnostics {
    let mut seen = FxHashMap::default();
    let in_hubs = objects.iter().filter(|(child, _)| child.key.cluster != *child.cluster);
    let hubs: BTreeSet<&SmolStr> = in_hubs.map(|(child, _)| &child.key.cluster).collect();
    let error = |(child, manifest): &(&Child, &Manifest)| {
        let field = Tool::of_sync_object(&child.key.id)?.remote_field();
        let mut place = manifest.node()["spec"][field].clone();
        place.remove("namespace");
        let first =
            seen.entry((child.key.cluster.clone(), field, place)).or_insert(child.cluster.clone());
        let message =
            format!("the units of {first} and of {} have the same `{field}`", child.cluster);
        let hint = "each cluster needs its own, and a patch for one must not reach the other's";
        (first != child.cluster).then(|| Diagnostic::error(message).hint(hint))
    };
    objects
        .iter()
        .filter(|(child, _)| hubs.contains(&child.key.cluster))
        .filter_map(error)
        .collect()
}
