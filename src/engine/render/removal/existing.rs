//! All that is known to exist and is not rendered now: from the output folder, from inventories and from dumps.

use std::collections::{BTreeMap, BTreeSet};

use smol_str::SmolStr;

use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::data::node::Node;
use crate::data::yaml;
use crate::engine::project::Project;
use crate::engine::render::{Makers, Manifest, through_of};
use crate::engine::snapshot::{Body, ClusterState, applied};
use crate::kubernetes::object::{self, ObjectId};

/// The output of an earlier render.
pub trait PreviousOutput {
    fn read(&self, wanted: &Wanted) -> Result<Previous, Diagnostics>;
}

pub struct Wanted<'a> {
    pub project: &'a Project,
    /// The clusters that the project renders for now.
    pub clusters: &'a BTreeSet<SmolStr>,
    /// If set, no other cluster is read.
    pub selected: Option<&'a str>,
    /// Whether the clusters of a fleet that are not selected are read too.
    pub is_everywhere: bool,
    /// The manifests that may be left out.
    pub rendered: &'a [&'a Manifest],
    /// Whether something may have to be held, so that it is an error if a part of the output cannot be listed.
    pub must_be_whole: bool,
}

#[derive(Default)]
pub struct Previous {
    /// The number of manifests of each cluster that is the project's own.
    pub counts: BTreeMap<SmolStr, usize>,
    pub manifests: BTreeMap<(SmolStr, ObjectId), PreviousManifest>,
    /// The labels and layers that each cluster of a fleet had.
    pub picked_by: BTreeMap<SmolStr, Vec<String>>,
    pub remarks: Diagnostics,
}

pub struct NoOutput;

impl PreviousOutput for NoOutput {
    fn read(&self, _: &Wanted) -> Result<Previous, Diagnostics> {
        Ok(Previous::default())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HeldFrom {
    Output,
    Snapshot,
    Dump,
}

impl HeldFrom {
    pub fn describe(self) -> &'static str {
        match self {
            HeldFrom::Output => "the output folder",
            HeldFrom::Snapshot => "the snapshot",
            HeldFrom::Dump => "the dump",
        }
    }
}

/// A manifest that exists.
#[derive(Clone, Default)]
pub struct PreviousManifest {
    /// The resource that it was rendered from; `None` if it passed through, or if nothing says.
    pub source: Option<ObjectId>,
    /// The inner resources that led to it, if a used pack made it.
    pub through: Option<SmolStr>,
    /// `None` if it is only named.
    pub content: Option<(HeldFrom, Node)>,
    /// Why its file in the output folder cannot be read.
    pub damage: Option<Diagnostic>,
    pub is_in_output: bool,
}

impl PreviousManifest {
    pub fn new(from: HeldFrom, manifest: Node) -> PreviousManifest {
        PreviousManifest {
            source: object::source_of(&manifest).and_then(ObjectId::parse),
            through: through_of(&manifest),
            content: Some((from, manifest)),
            damage: None,
            is_in_output: from == HeldFrom::Output,
        }
    }

    /// What a live object says of the manifest that was applied.
    pub fn of_live(live: &Node) -> PreviousManifest {
        PreviousManifest {
            source: object::source_of(live).and_then(ObjectId::parse),
            through: through_of(live),
            content: applied::manifest_of(live).map(|manifest| (HeldFrom::Dump, manifest)),
            ..PreviousManifest::default()
        }
    }

    pub fn makers(&self) -> Makers<'_> {
        Makers { source: self.source.as_ref(), through: self.through.as_deref() }
    }

    pub fn node(&self) -> Option<&Node> {
        self.content.as_ref().map(|(_, node)| node)
    }

    /// Adds what another place says of the same manifest, where this one says nothing.
    pub fn complete(&mut self, other: PreviousManifest) {
        let is_part_of = |whole: &Node| self.node().is_some_and(|own| is_cut_from(own, whole));
        if self.content.is_none() || other.node().is_some_and(is_part_of) {
            self.source = other.source.or(self.source.take());
            self.through = other.through.or(self.through.take());
            self.content = other.content;
        }
    }
}

/// Whether the text of `part` is only the start of that of `whole`, as that of a file which was cut at a line end is.
fn is_cut_from(part: &Node, whole: &Node) -> bool {
    let [part, whole] = [part, whole].map(yaml::to_string);
    whole.len() > part.len() && whole.starts_with(part.trim_end_matches("null\n").trim_end())
}

/// What the snapshots of one cluster know of the manifests that `is_wanted` takes. A dump shows every project's, so there
/// a manifest counts only if the inventory lists it or `is_declared` takes its source.
pub fn in_snapshots(
    state: &ClusterState,
    is_wanted: &dyn Fn(&ObjectId) -> bool,
    is_declared: &dyn Fn(&ObjectId) -> bool,
) -> BTreeMap<ObjectId, PreviousManifest> {
    let mut found = BTreeMap::new();
    for manifest in state.held.iter().filter(|manifest| is_wanted(&ObjectId::of(manifest))) {
        found
            .entry(ObjectId::of(manifest))
            .or_insert_with(|| PreviousManifest::new(HeldFrom::Snapshot, manifest.clone()));
    }
    for (id, source) in state.inventory.iter().flat_map(|inventory| inventory.entries()).filter(|(id, _)| is_wanted(id))
    {
        let source = source.and_then(|source| ObjectId::parse(source));
        let through = state.inventory.as_ref().and_then(|inventory| inventory.through.get(id)).cloned();
        found.entry(id.clone()).or_insert_with(|| PreviousManifest { source, through, ..PreviousManifest::default() });
    }
    for live in state.dumped.iter().map(Body::node).filter(applied::is_manifest) {
        let live = &live;
        let (id, source) = (ObjectId::of(live), object::source_of(live).and_then(ObjectId::parse));
        if is_wanted(&id) && (found.contains_key(&id) || source.is_some_and(|source| is_declared(&source))) {
            found.entry(id).or_default().complete(PreviousManifest::of_live(live));
        }
    }
    found
}

/// Whether `live`, which a waiting run of `resource` would give under that very name, is the project's to hold though no
/// inventory lists it: someone applied it as a plain manifest, or the resource made it under another kind or group.
pub fn is_predecessor(live: &Node, resource: &ObjectId) -> bool {
    match object::source_of(live).and_then(ObjectId::parse) {
        Some(source) => is_namesake(resource, &source) && applied::is_manifest(live),
        None => applied::was_applied(live),
    }
}

/// Whether two resources differ at most in their kind and group.
pub fn is_namesake(a: &ObjectId, b: &ObjectId) -> bool {
    a.name == b.name && a.namespace == b.namespace
}
