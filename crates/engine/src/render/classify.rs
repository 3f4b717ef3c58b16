//! Decides what an `apiVersion` and `kind` are: a pack's, another's, or a typo of one of those.
//!
//! A mistake must be an error. Passed through, it would remove all that the resource used to
//! render.

use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, nearest, quote};
use opless_kubernetes::object::{group_of, split_api_version};
use opless_kubernetes::schema::{KindSchema, Release, table};
use strsim::osa_distance;

use crate::pack::{Pack, is_chart_release};
use crate::project::ClusterProject;

#[derive(Clone)]
pub enum Class {
    /// The indexes of the pack, of its kind and of that kind's version.
    Resource {
        pack: usize,
        kind: usize,
        version: usize,
    },
    /// With an error that `validate: warn` waives, if Kubernetes does not seem to have it.
    Other(Arc<KindSchema>, Option<Miss>),
    Miss(Miss),
}

#[derive(Clone)]
pub struct Miss {
    /// `apiVersion` or `kind`.
    pub field: &'static str,
    pub diagnostic: Diagnostic,
}

fn miss(field: &'static str, message: String, hint: String) -> Miss {
    Miss { field, diagnostic: Diagnostic::error(message).hint(hint) }
}

pub fn classify(own: ClusterProject, api_version: &str, kind: &str) -> Class {
    let (group, version) = split_api_version(api_version);
    let packs = &own.packs().map(|(_, pack)| pack.clone()).collect::<Vec<_>>();
    for (pack_index, pack) in own.packs() {
        for (kind_index, known) in pack
            .kinds
            .iter()
            .enumerate()
            .filter(|(_, known)| known.group == group && known.kind == kind)
            .filter(|(_, known)| !known.is_conditional())
        {
            if let Some(version) = known.versions.iter().position(|known| known == version) {
                return Class::Resource { pack: pack_index, kind: kind_index, version };
            }
        }
    }
    if is_chart_release(api_version, kind) && own.charts.by_name.is_empty() {
        let message = "a ChartRelease needs `charts`, and its cluster has none".to_owned();
        let hint = "list the chart under `charts` in opless.yaml".to_owned();
        return Class::Miss(miss("kind", message, hint));
    }
    // Letters that only look right are too far from any known kind to count as a near miss.
    if let Some((field, text)) =
        [("apiVersion", api_version), ("kind", kind)].into_iter().find(|(_, it)| !it.is_ascii())
    {
        let message =
            format!("{} has characters that are not ASCII, which no `{field}` has", quote(text));
        return Class::Miss(miss(field, message, "type it again".to_owned()));
    }
    let schema = own.registry.get(api_version, kind);
    let mentions = |pack: &Arc<Pack>| {
        let rendered = pack.renders.iter().map(|entry| (&entry.api_version.text, &entry.kind.text));
        let mut all =
            rendered.chain(pack.observes.iter().map(|entry| (&entry.api_version, &entry.kind)));
        all.any(|(api_version, known)| known == kind && group_of(api_version) == group)
    };
    let is_known = schema.is_some() || packs.iter().any(mentions);
    if let Some(miss) = pack_miss(packs, group, version, kind, is_known) {
        return Class::Miss(miss);
    }
    let unknown = || {
        Arc::new(KindSchema::unknown(
            table::kind_in_group(group, kind).map(|known| known.namespaced),
        ))
    };
    match schema {
        Some(schema) => Class::Other(schema.clone(), None),
        None => Class::Other(unknown(), unserved(own, api_version, kind)),
    }
}

fn is_near(a: &str, b: &str) -> bool {
    a.len().abs_diff(b.len()) <= 2
        && osa_distance(&a.to_lowercase(), &b.to_lowercase()) <= if b.len() < 8 { 1 } else { 2 }
}

/// Whether `group` stands for Kubernetes' own group `known`, given that it is written with a kind
/// of that one. Only Kubernetes may name a group under `k8s.io`.
fn is_slip_for(group: &str, known: &str) -> bool {
    is_near(group, known)
        || [".k8s.io", ".kubernetes.io"].iter().any(|domain| group.ends_with(domain))
        || group.split('.').all(|part| known.split('.').any(|own| own == part))
}

/// `kubeslice` of `worker.kubeslice.io`.
fn owner(group: &str) -> Option<&str> {
    group.rsplit('.').nth(1)
}

/// Why a template's lookup of a kind that the project has none of is surely a typo of one of
/// `pack`'s.
pub fn misspelt(pack: &Arc<Pack>, api_version: &str, kind: &str) -> Option<Diagnostic> {
    let (group, version) = split_api_version(api_version);
    (!pack.expands(api_version, kind))
        .then(|| pack_miss(std::slice::from_ref(pack), group, version, kind, false))?
        .map(|miss| miss.diagnostic)
}

fn pack_miss(
    packs: &[Arc<Pack>],
    group: &str,
    version: &str,
    kind: &str,
    is_known: bool,
) -> Option<Miss> {
    let kinds = || packs.iter().flat_map(|pack| pack.own_kinds().map(move |known| (pack, known)));
    let served: Vec<&str> = kinds()
        .filter(|(_, known)| known.group == group && known.kind == kind)
        .flat_map(|(_, known)| &known.versions)
        .map(|known| known.as_str())
        .collect();
    if !served.is_empty() {
        return Some(miss(
            "apiVersion",
            format!("no pack serves {kind} in version {}", quote(version)),
            format!("the versions are {}", served.join(", ")),
        ));
    }
    if is_known {
        return None;
    }
    let (pack, known) = kinds().find(|(pack, known)| {
        // The group may be misspelt, be another of the pack's, have lost its version, or be left
        // out.
        let is_its_group = is_near(group, &known.group)
            || is_near(version, &known.group)
            || pack.own_kinds().any(|other| other.group == group);
        (is_its_group && is_near(kind, &known.kind))
            || (kind == known.kind && owner(group) == owner(&known.group))
            || (!group.contains('.') && kind.eq_ignore_ascii_case(&known.kind))
    })?;
    let field = if known.kind == kind { "apiVersion" } else { "kind" };
    let meant = format!("{}/{} {}", known.group, known.versions.first()?, known.kind);
    let mut miss = miss(
        field,
        format!("no pack expands this kind, but it is close to one of the pack `{}`", pack.name),
        format!("did you mean `{meant}`?"),
    );
    miss.diagnostic = miss
        .diagnostic
        .hint("if it is a kind of its own, list its CRD under `schemas` in opless.yaml");
    Some(miss)
}

/// Why no API server would take a kind whose schema is not known; `None` if it may well be a custom
/// one.
pub fn unserved(own: ClusterProject, api_version: &str, kind: &str) -> Option<Miss> {
    const OTHERWISE: &str = "if your cluster has it, list its OpenAPI document under `schemas`, \
         or set `validate: warn`";
    let group = group_of(api_version);
    let release = own.settings.rules.release;
    let version =
        if release == Release::DEFAULT { table::version().to_owned() } else { release.to_string() };
    let message =
        format!("Kubernetes {version} does not serve {} in {}", quote(kind), quote(api_version));
    let versions = own.registry.versions_of(group, kind);
    if group == "opless.dev" {
        return Some(miss(
            "kind",
            format!("opless has no file of kind {}", quote(kind)),
            "its kinds are Project, Pack, Snapshot, Case and ChartRelease".to_owned(),
        ));
    } else if !versions.is_empty() {
        return Some(miss(
            "apiVersion",
            format!("the CRD of {kind} does not serve {}", quote(api_version)),
            format!("it serves {}", versions.join(", ")),
        ));
    }
    let in_group = || table::kinds().iter().filter(|known| group_of(known.api_version) == group);
    // A CRD's group must have a dot.
    let is_reserved = !group.contains('.') || in_group().next().is_some();
    let same_kind = table::kinds().iter().filter(|known| {
        known.kind == kind && (is_reserved || is_slip_for(group, group_of(known.api_version)))
    });
    if let Some(known) = same_kind.max_by_key(|known| group_of(known.api_version) == group) {
        return Some(miss("apiVersion", message, format!("did you mean `{}`?", known.api_version)));
    }
    let guess = nearest(kind, in_group().map(|known| known.kind))
        .map(|near| format!("did you mean `{near}`?"));
    is_reserved.then(|| miss("kind", message, guess.unwrap_or_else(|| OTHERWISE.to_owned())))
}
