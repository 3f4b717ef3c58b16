//! Which of a project's manifests one cluster has. Other projects' manifests never show.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::reader::{Keep, Kind, Reader, Request, Scope, Sought};
use crate::data::diagnostic::Diagnostic;
use crate::engine::pack::Pack;
use crate::engine::snapshot::Query;
use crate::kubernetes::object::{self, ObjectId};

/// A manifest that was seen.
pub struct Sighting {
    pub source: Option<SmolStr>,
    /// The one that it was applied in.
    pub api_version: SmolStr,
    pub uid: Option<SmolStr>,
    /// Whether it tells the sync tool not to prune it.
    pub is_exempt: bool,
    /// False if a controller or Helm made it.
    pub was_applied: bool,
    pub is_from_flux: bool,
}

#[derive(Default)]
pub struct Census {
    pub manifests: BTreeMap<ObjectId, Sighting>,
    /// The kinds that were read, each with the only namespaces in which it was; `None` for all.
    shown: BTreeMap<Kind, Option<Arc<FxHashSet<SmolStr>>>>,
    /// The kinds of which a dump says nothing.
    pub unknown: BTreeSet<Kind>,
    pub forbidden: BTreeSet<Kind>,
    /// Whether a server answered, and not a dump.
    pub is_live: bool,
    /// A warning, if Flux applies manifests to another namespace than theirs.
    pub moved: Option<Diagnostic>,
}

impl Census {
    /// Whether an object of `kind` in `namespace` would have been seen. With no namespace, the kind must have none.
    pub fn shows(&self, kind: &Kind, namespace: &str) -> bool {
        let is_among = |only: &Arc<FxHashSet<SmolStr>>| namespace.is_empty() || only.contains(namespace);
        self.shown.get(kind).is_some_and(|namespaces| namespaces.as_ref().is_none_or(is_among))
    }

    /// Whether `id` was seen to be gone.
    pub fn lacks(&self, id: &ObjectId) -> bool {
        self.shows(&Kind::of_id(id), &id.namespace) && !self.manifests.contains_key(id)
    }

    /// Whether some kind was read, but nothing in `namespace`.
    pub fn is_blind_to(&self, namespace: &str) -> bool {
        !self.shown.is_empty() && !self.shown.keys().any(|kind| self.shows(kind, namespace))
    }
}

/// The kinds that `packs` render, with their versions, and those of `known` manifests, whose pack may be gone.
pub fn rendered_kinds<'a>(packs: &[&Pack], known: impl Iterator<Item = &'a ObjectId>) -> BTreeMap<Kind, Vec<SmolStr>> {
    let mut kinds: BTreeMap<Kind, Vec<SmolStr>> = known.map(|id| (Kind::of_id(id), Vec::new())).collect();
    for entry in packs.iter().flat_map(|pack| pack.renders.iter().filter(|entry| pack.expander_of(entry).is_none())) {
        let version = entry.api_version.text.clone();
        let versions = kinds.entry(Kind::new(&version, &entry.kind.text)).or_default();
        if !versions.contains(&version) {
            versions.push(version);
        }
    }
    kinds
}

/// It is no error if the cluster forbids a list of one of the `optional` kinds.
pub fn census(
    reader: &dyn Reader,
    kinds: BTreeMap<Kind, Vec<SmolStr>>,
    optional: BTreeSet<Kind>,
    sought: Sought,
) -> Result<Census, Diagnostic> {
    let sought = Arc::new(sought);
    let (needed, optional) =
        (kinds.len(), Vec::from_iter(optional.into_iter().filter(|kind| !kinds.contains_key(kind))));
    let request =
        |(kind, versions)| Request { kind, versions, scope: Scope::default(), keep: Keep::Identity(sought.clone()) };
    let requests: Vec<Request> =
        kinds.into_iter().chain(optional.into_iter().map(|kind| (kind, Vec::new()))).map(request).collect();
    let mut census = Census::default();
    for (index, (listing, request)) in reader.list_permitted(&requests)?.into_iter().zip(requests).enumerate() {
        if listing.is_err() && index >= needed {
            census.forbidden.insert(request.kind);
            continue;
        }
        let listing = listing?;
        census.is_live |= listing.namespaced.is_some();
        for item in &listing.items {
            let sighting = Sighting {
                source: object::source_of(item).map(SmolStr::from),
                api_version: item["apiVersion"].text().into(),
                uid: item["metadata"]["uid"].scalar_text(),
                is_exempt: item["exempt"].as_bool() == Some(true),
                is_from_flux: item["flux"].as_bool() == Some(true),
                was_applied: item["applied"].as_bool() == Some(true),
            };
            census.manifests.insert(ObjectId::of(item), sighting);
        }
        if listing.is_known() {
            census.shown.insert(request.kind, listing.namespaces);
        } else {
            census.unknown.insert(request.kind);
        }
    }
    Ok(census)
}

/// Requests for all of each object, one for each kind and version. A Secret is asked for by name, so that no other is
/// read.
pub fn whole_objects<'a>(objects: impl Iterator<Item = (&'a ObjectId, &'a str)>) -> Vec<Request> {
    let mut requests = BTreeMap::new();
    for (id, api_version) in objects {
        let mut scope = Scope::of(&Query { namespace: Some(id.namespace.clone()), ..Query::default() });
        scope.name = id.is_secret().then(|| id.name.clone());
        let key = (Kind::of_id(id), api_version, id.is_secret().then_some(id));
        let (wide, names) = requests.entry(key).or_insert_with(|| (scope.clone(), FxHashSet::default()));
        wide.widen(&scope);
        names.insert(id.name.clone());
    }
    let request = |((kind, version, _), (scope, names)): ((Kind, &str, _), _)| Request {
        kind,
        versions: vec![version.into()],
        scope,
        keep: Keep::Whole(names),
    };
    requests.into_iter().map(request).collect()
}
