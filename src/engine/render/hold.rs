//! Not knowing never deletes. While a resource waits, each manifest of it that existed before is output again; where that
//! cannot be done, or a resource has lost its pack, nothing is output at all.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::finish::{self, Placement};
use super::patches::Stage;
use super::{Expansion, Manifest, Options, Prepared, blame};
use crate::data::diagnostic::{Diagnostic, Diagnostics, count};
use crate::data::node::Node;
use crate::engine::project::Project;
use crate::engine::snapshot::{Observed, applied};
use crate::kubernetes::object::{self, ObjectId};
use crate::kubernetes::schema::{KindSchema, table};

/// The output of an earlier render.
pub trait PreviousOutput {
    /// Its manifests, each with its cluster. Those that are among `rendered` may be left out.
    fn manifests(&self, rendered: &[&Manifest]) -> Result<Vec<(SmolStr, Node)>, Diagnostics>;
}

pub struct NoOutput;

impl PreviousOutput for NoOutput {
    fn manifests(&self, _: &[&Manifest]) -> Result<Vec<(SmolStr, Node)>, Diagnostics> {
        Ok(Vec::new())
    }
}

/// In order of preference.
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

/// A manifest that existed before: its source, and its content unless it is only named.
pub struct PreviousManifest {
    pub source: SmolStr,
    pub content: Option<(HeldFrom, Node)>,
}

/// Adds the held manifests to `expansion`. Gives a note for each, and an error for whatever would be pruned.
pub fn hold(
    project: &Project,
    prepared: &Prepared,
    expansion: &mut Expansion,
    options: &Options,
    earlier: &dyn PreviousOutput,
) -> Diagnostics {
    // Resources in different clusters can share a source.
    let mut waiting = FxHashMap::<SmolStr, Vec<usize>>::default();
    for index in expansion.waits.iter().map(|wait| wait.resource).collect::<BTreeSet<_>>() {
        waiting.entry(prepared.resources[index].id.key().into()).or_default().push(index);
    }
    let unexpanded = unexpanded(project, prepared);
    if waiting.is_empty() && unexpanded.is_empty() {
        return Vec::new();
    }
    let is_selected = |cluster: &SmolStr| options.cluster.as_ref().is_none_or(|selected| selected == cluster);
    let rendered: Vec<&Manifest> = expansion.manifests.iter().filter(|manifest| manifest.resource.is_some()).collect();
    let mut before = match earlier.manifests(&rendered) {
        Ok(in_output) => before(&project.observed, in_output, &|source| {
            waiting.contains_key(source) || unexpanded.contains_key(source)
        }),
        Err(errors) => return errors,
    };
    let is_output: FxHashSet<(&SmolStr, &ObjectId)> =
        expansion.manifests.iter().map(|manifest| (&manifest.cluster, &manifest.id)).collect();
    before.retain(|(cluster, id), before| {
        // A bare resource takes the place even of a manifest with its own identity, so that one is lost too.
        let is_bare = unexpanded.get(&before.source).is_some_and(|passed| object::source_of(&passed.node).is_none());
        is_selected(cluster) && (is_bare || !is_output.contains(&(cluster, id)))
    });

    let (mut diagnostics, mut orphans, mut accounted) =
        (Vec::new(), BTreeMap::<SmolStr, Vec<ObjectId>>::new(), BTreeSet::new());
    for ((cluster, id), PreviousManifest { source, content }) in before {
        let Some(namesakes) = waiting.get(&source) else {
            orphans.entry(source).or_default().push(id);
            continue;
        };
        let index =
            *namesakes.iter().find(|index| prepared.resources[**index].cluster == cluster).unwrap_or(&namesakes[0]);
        let resource = &prepared.resources[index];
        accounted.insert(index);
        let place = if cluster == project.settings.cluster { String::new() } else { format!(" in cluster {cluster}") };
        match content {
            Some((from, node)) => {
                diagnostics.push(Diagnostic::note(format!(
                    "{id}{place} is held from {}, while {} waits",
                    from.describe(),
                    resource.id
                )));
                let held = finish_held(project, prepared, expansion, index, &cluster, node, &mut diagnostics);
                expansion.manifests.extend(held.map(|manifest| Manifest {
                    resource: Some(index),
                    held: Some(from),
                    ..manifest
                }));
            }
            None if options.allow_prune => {
                diagnostics.push(Diagnostic::note(format!("{id}{place} is left out, and will be pruned")))
            }
            None => diagnostics.push(only_named(&id, &place, &why(expansion, prepared, index)).at(resource.origin())),
        }
    }

    if !options.allow_prune {
        let unaccounted = waiting.into_values().flatten().filter(|index| !accounted.contains(index));
        let blind = unaccounted.filter(|_| options.needs_inventory && !has_inventory(project, options));
        diagnostics.extend(
            blind.map(|index| cannot_tell(&why(expansion, prepared, index)).at(prepared.resources[index].origin())),
        );
        diagnostics.extend(orphans.iter().map(|(source, ids)| lost_its_pack(unexpanded[source], ids)));
    }
    diagnostics
}

/// Only the inventory of the cluster that is output can tell, not that of one which merely gives facts.
fn has_inventory(project: &Project, options: &Options) -> bool {
    let output = options.cluster.as_ref().unwrap_or(&project.settings.cluster);
    project.observed.clusters.get(output).is_some_and(|state| state.inventory.is_some())
}

fn only_named(id: &ObjectId, place: &str, why: &str) -> Diagnostic {
    let error =
        Diagnostic::error(format!("{id}{place} would be pruned: {why}, and there is no earlier manifest to hold"));
    error.hint(match id.is_secret() {
        true => "no snapshot stores a Secret: hold it from an output folder; or pass `--allow-prune`",
        false => "run `opless observe`, which stores the manifests to hold; or pass `--allow-prune`",
    })
}

fn cannot_tell(why: &str) -> Diagnostic {
    let hint = "leaving them out could prune them: commit a snapshot from `opless observe`, which has an inventory; or pass `--allow-prune`";
    Diagnostic::error(format!("{why}, and no snapshot says which of its manifests exist")).hint(hint)
}

fn lost_its_pack(object: &Manifest, ids: &[ObjectId]) -> Diagnostic {
    let (manifests, first) = (count(ids.len(), "manifest"), &ids[0]);
    let message =
        format!("no pack expands {} any more, so its {manifests} would be pruned, {first} among them", object.id);
    let hint = "add its pack to `packs`; or pass `--allow-prune` to hand it over to an operator";
    Diagnostic::error(message).at(object.origin()).hint(hint)
}

fn why(expansion: &Expansion, prepared: &Prepared, index: usize) -> String {
    let first = expansion.waits.partition_point(|wait| wait.resource < index);
    format!("{} waits ({})", prepared.resources[index].id, expansion.waits.get(first).map_or("", |wait| &wait.reason))
}

/// The custom resources that pass through, by each source that a pack could have given their manifests.
pub fn unexpanded<'a>(project: &Project, prepared: &'a Prepared) -> FxHashMap<SmolStr, &'a Manifest> {
    let is_custom = |passed: &&Manifest| {
        table::kind_in_group(&passed.id.group, &passed.id.kind).is_none()
            && object::source_of(&passed.node).is_none_or(|source| source == passed.id.key())
    };
    let mut by_source = FxHashMap::default();
    for passed in prepared.passed.iter().filter(is_custom) {
        let stated = &passed.id.namespace;
        let namespace = if stated.is_empty() { &project.settings.namespace } else { stated };
        // It may also have lost its pack by a change of its own group.
        let namesakes = project.packs.iter().flat_map(|pack| &pack.kinds).filter(|known| known.kind == passed.id.kind);
        for group in namesakes.map(|known| &known.group).chain([&passed.id.group]) {
            for namespace in [namespace.clone(), SmolStr::default()] {
                by_source
                    .insert(ObjectId { group: group.clone(), namespace, ..passed.id.clone() }.key().into(), passed);
            }
        }
    }
    // The same name may be a resource in another cluster or version.
    if !by_source.is_empty() {
        prepared.resources.iter().for_each(|resource| _ = by_source.remove(resource.id.key().as_str()));
    }
    by_source
}

/// Every manifest of the `wanted` sources that the output folder or a snapshot knows of, from the best place that has it.
pub fn before(
    observed: &Observed,
    in_output: Vec<(SmolStr, Node)>,
    wanted: &dyn Fn(&str) -> bool,
) -> BTreeMap<(SmolStr, ObjectId), PreviousManifest> {
    let mut found = BTreeMap::new();
    let mut add = |cluster: &SmolStr, object: &Node, content: &dyn Fn() -> Option<(HeldFrom, Node)>| {
        if let Some(source) = object::source_of(object).filter(|source| wanted(source)) {
            found
                .entry((cluster.clone(), ObjectId::of(object)))
                .or_insert_with(|| PreviousManifest { source: source.into(), content: content() });
        }
    };
    for (cluster, manifest) in &in_output {
        add(cluster, manifest, &|| Some((HeldFrom::Output, manifest.clone())));
    }
    for (cluster, state) in &observed.clusters {
        for manifest in &state.held {
            add(cluster, manifest, &|| Some((HeldFrom::Snapshot, manifest.clone())));
        }
        for live in state.dumped.iter().filter(|live| applied::is_manifest(live)) {
            add(cluster, live, &|| applied::manifest_of(live).map(|manifest| (HeldFrom::Dump, manifest)));
        }
    }
    for (cluster, state) in &observed.clusters {
        for (source, ids) in state.inventory.iter().flatten().filter(|(source, _)| wanted(source)) {
            for id in ids {
                found
                    .entry((cluster.clone(), id.clone()))
                    .or_insert_with(|| PreviousManifest { source: source.clone(), content: None });
            }
        }
    }
    found
}

/// Patches and checks an earlier manifest of the resource `index`.
fn finish_held(
    project: &Project,
    prepared: &Prepared,
    expansion: &Expansion,
    index: usize,
    cluster: &SmolStr,
    node: Node,
    diagnostics: &mut Diagnostics,
) -> Option<Manifest> {
    let resource = &prepared.resources[index];
    let (api_version, kind) = (node["apiVersion"].text(), node["kind"].text());
    let own = expansion.hosts[resource.pack]
        .as_ref()
        .and_then(|host| host.renderable(api_version, kind))
        .map(|known| &known.schema);
    let schema = own
        .or_else(|| project.registry.get(api_version, kind))
        .cloned()
        .unwrap_or_else(|| Arc::new(KindSchema::unknown(None)));
    let stamp = finish::Stamp::new(&project.packs[resource.pack].name, &resource.id.key());
    let placement = Placement { cluster, namespace: &resource.id.namespace, namespaced: None, stamp: Some(&stamp) };
    let finished = finish::finish(project, &prepared.patches, node, &schema, &placement, Stage::Held);
    let (manifest, faults) = finished.map_err(|error| diagnostics.push(error)).ok()?;
    diagnostics.extend(faults.iter().map(|fault| {
        blame::in_object(project, fault, &manifest.node).about(format!("{}, held for {}", manifest.id, resource.id))
    }));
    Some(manifest)
}
