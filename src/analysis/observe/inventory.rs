//! Which of a project's manifests one cluster has, and what to hold of them. Other projects' manifests never show.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::reader::{Keep, Kind, Reader, Request, Scope};
use crate::data::diagnostic::Diagnostic;
use crate::data::node::Node;
use crate::engine::pack::Pack;
use crate::engine::render::{Manifest, PreviousManifest};
use crate::engine::snapshot::{Query, applied};
use crate::kubernetes::object::{self, ObjectId};

#[derive(Default)]
pub struct Inventory {
    /// By source.
    pub names: BTreeMap<SmolStr, BTreeSet<ObjectId>>,
    pub held: BTreeMap<ObjectId, Node>,
}

/// The manifests that exist in a cluster.
#[derive(Default)]
pub struct Census {
    /// Each with its source, and the `apiVersion` that it was applied in.
    pub manifests: BTreeMap<ObjectId, (SmolStr, SmolStr)>,
    /// The kinds of which a dump says nothing.
    pub unknown: BTreeSet<Kind>,
}

/// The kinds that `packs` render, with their versions, and those of `known` manifests, whose pack may be gone.
pub fn rendered_kinds<'a>(packs: &[&Pack], known: impl Iterator<Item = &'a ObjectId>) -> BTreeMap<Kind, Vec<SmolStr>> {
    let mut kinds: BTreeMap<Kind, Vec<SmolStr>> = known.map(|id| (Kind::of_id(id), Vec::new())).collect();
    for entry in packs.iter().flat_map(|pack| &pack.renders) {
        let version = entry.api_version.text.clone();
        let versions = kinds.entry(Kind::new(&version, &entry.kind.text)).or_default();
        if !versions.contains(&version) {
            versions.push(version);
        }
    }
    kinds
}

pub fn census(
    reader: &dyn Reader,
    kinds: BTreeMap<Kind, Vec<SmolStr>>,
    sources: &Arc<FxHashSet<SmolStr>>,
) -> Result<Census, Diagnostic> {
    let request =
        |(kind, versions)| Request { kind, versions, scope: Scope::default(), keep: Keep::Identity(sources.clone()) };
    let requests: Vec<Request> = kinds.into_iter().map(request).collect();
    let mut census = Census::default();
    for (listing, request) in reader.list(&requests)?.into_iter().zip(requests) {
        census.unknown.extend((!listing.is_known()).then_some(request.kind));
        for item in &listing.items {
            let source = object::source_of(item).unwrap_or_default();
            census.manifests.insert(ObjectId::of(item), (source.into(), item["apiVersion"].text().into()));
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

/// What an inventory is made from, for one cluster.
pub struct Parts<'a> {
    pub census: Census,
    /// What renders from the new facts.
    pub rendered: Vec<&'a Manifest>,
    /// What rendered from the old facts.
    pub earlier: Vec<&'a Manifest>,
    /// What the old snapshot held or named.
    pub before: Vec<(&'a ObjectId, &'a PreviousManifest)>,
    /// The sources that wait or fail.
    pub unsettled: &'a FxHashSet<SmolStr>,
}

pub fn inventory(reader: &dyn Reader, parts: Parts) -> Result<Inventory, Diagnostic> {
    let Parts { census, rendered, earlier, before, unsettled } = parts;
    let source = |node: &Node| SmolStr::from(object::source_of(node).unwrap_or_default());
    // A manifest has one source: if it moves to another resource, the newest word counts.
    let mut sources = BTreeMap::<&ObjectId, SmolStr>::new();
    let unconfirmed = before.iter().filter(|(id, _)| census.unknown.contains(&Kind::of_id(id)));
    sources.extend(unconfirmed.map(|(id, before)| (*id, before.source.clone())));
    sources.extend(census.manifests.iter().map(|(id, (source, _))| (id, source.clone())));
    sources.extend(rendered.iter().map(|manifest| (&manifest.id, source(&manifest.node))));

    let is_rendered: FxHashSet<&ObjectId> = rendered.iter().map(|manifest| &manifest.id).collect();
    let is_wanted =
        |id: &ObjectId, source: &str| unsettled.contains(source) && !is_rendered.contains(id) && !id.is_secret();
    let stored = before.iter().filter_map(|(id, before)| Some((*id, &before.content.as_ref()?.1)));
    let mut held = BTreeMap::new();
    for (id, node) in earlier.iter().map(|manifest| (&manifest.id, &manifest.node)).chain(stored) {
        if is_wanted(id, &source(node)) && !held.contains_key(id) {
            sources.insert(id, source(node));
            held.insert(id.clone(), node.clone());
        }
    }

    let lacking: BTreeMap<&ObjectId, &str> = (census.manifests.iter())
        .filter(|(id, (source, _))| is_wanted(id, source) && !held.contains_key(id))
        .map(|(id, (_, version))| (id, version.as_str()))
        .collect();
    for listing in reader.list(&whole_objects(lacking.iter().map(|(id, version)| (*id, *version))))? {
        let live =
            listing.items.iter().map(|live| (ObjectId::of(live), live)).filter(|(id, _)| lacking.contains_key(id));
        held.extend(live.filter_map(|(id, live)| Some((id, applied::manifest_of(live)?))));
    }

    let mut names = BTreeMap::<SmolStr, BTreeSet<ObjectId>>::new();
    for (id, source) in sources {
        names.entry(source).or_default().insert(id.clone());
    }
    Ok(Inventory { names, held })
}
