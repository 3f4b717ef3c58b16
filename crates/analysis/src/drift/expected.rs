//! Differences that are no drift: those that Argo CD or Flux make on purpose, and those that the
//! project names.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use opless_data::node::{FieldPath, Node, Step, Value};
use opless_engine::ledger::Protection;
use opless_engine::project::{ClusterProject, Project, Target};
use opless_engine::render::Manifest;
use opless_kubernetes::object;
use opless_kubernetes::quantity::Quantity;
use opless_kubernetes::sync::Tool;
use opless_kubernetes::sync::apply::{self, SyncScope};
use opless_kubernetes::sync::owners::{self, SyncOwner, TRACKING_LABEL};
use opless_kubernetes::sync::{markers, placeholders};

use super::compare::Difference;

/// How much of `manifest` its sync keeps true. If neither the project nor the live object says
/// which tool that is, an order to either one counts.
pub fn sync_scope(project: &Project, manifest: &Node, live: Option<&Node>) -> SyncScope {
    let tools = match project.settings.sync.tools() {
        [_, _] if live.and_then(kustomization).is_some() => &[Tool::Flux],
        tools => tools,
    };
    let most =
        if object::is_encrypted(manifest) { SyncScope::Existence } else { SyncScope::Fields };
    tools.iter().map(|tool| apply::scope(manifest, live, *tool)).fold(most, Ord::min)
}

/// `manifest` and `live`, each less the fields that the project's `drift.ignore` names.
pub fn without_ignored(project: &Project, manifest: &Manifest, live: &Node) -> [Node; 2] {
    let applies = |target: &Node| {
        Target(target).matches(&manifest.key.id, &manifest.key.cluster, manifest.node())
    };
    let paths = project
        .of(&manifest.key.cluster)
        .unit(manifest.unit)
        .settings
        .drift_ignore
        .iter()
        .filter(|(target, _)| applies(target))
        .map(|(_, path)| path);
    paths.fold([as_synced(project, manifest, live), live.clone()], |sides, path| {
        sides.map(|side| without(&side, &path.0))
    })
}

/// With no project file, the ledger lies in an output folder that this run does not know. So a
/// protected manifest may have been synced with its markers or without, and `live` says which.
fn as_synced(project: &Project, manifest: &Manifest, live: &Node) -> Node {
    let mut synced = manifest.node().clone();
    if project.settings.root.is_none() && manifest.protection == Protection::Protected {
        let tools = Tool::ALL.into_iter().filter(|tool| markers::is_marked(live, *tool));
        markers::add(&mut synced, &tools.collect::<Vec<_>>());
    }
    synced
}

/// Null if nothing is left. A key that meets a list is looked for in each of its entries.
fn without(node: &Node, path: &[Step]) -> Node {
    match (&node.value, path) {
        (_, []) => Node::default(),
        (Value::Map(map), [Step::Key(key), rest @ ..]) if node.has(key) => {
            let entries = map.iter().map(|it| {
                if it.key == *key { it.with(without(&it.node, rest)) } else { it.clone() }
            });
            let left = Node::map(entries.filter(|entry| !entry.node.is_null()), node.origin);
            if left.is_empty() { Node::default() } else { left }
        }
        (Value::List(items), [step, rest @ ..]) => {
            let item = |(index, item): (usize, &Node)| match step {
                Step::Key(_) => without(item, path),
                Step::Index(own) if *own == index => without(item, rest),
                Step::Named { key, value, .. }
                    if item[&**key].scalar_text().as_ref() == Some(value) =>
                {
                    without(item, rest)
                }
                _ => item.clone(),
            };
            let left = Node::list(
                items.iter().enumerate().map(item).filter(|item| !item.is_null()),
                node.origin,
            );
            if left.is_empty() { Node::default() } else { left }
        }
        _ => node.clone(),
    }
}

/// The labels and annotations that each Flux Kustomization seems to have as its `commonMetadata`.
///
/// That takes no right to read the Kustomization. They are those that all its objects have alike,
/// and that not every manifest states.
pub struct Stamps<'a>(BTreeMap<SyncOwner<'a>, Vec<Stamp<'a>>>);

struct Stamp<'a> {
    section: &'static str,
    key: &'a str,
    value: &'a Node,
    is_always_stated: bool,
}

fn kustomization(live: &Node) -> Option<SyncOwner<'_>> {
    owners::owner_of(live, Tool::Flux)
}

impl<'a> Stamps<'a> {
    /// From each manifest with its live object.
    pub fn new(pairs: impl Iterator<Item = (&'a Node, &'a Node)>) -> Stamps<'a> {
        let mut all = BTreeMap::<_, Vec<Stamp>>::new();
        for (manifest, live) in pairs {
            let Some(owner) = kustomization(live) else { continue };
            let of_section = |section: &'static str| {
                let entries = live["metadata"][section].entries().iter();
                entries.map(move |it| Stamp {
                    section,
                    key: &it.key,
                    value: &it.node,
                    is_always_stated: true,
                })
            };
            let stamps = all
                .entry(owner)
                .or_insert_with(|| of_section("labels").chain(of_section("annotations")).collect());
            stamps.retain_mut(|stamp| {
                stamp.is_always_stated &= manifest["metadata"][stamp.section].has(stamp.key);
                live["metadata"][stamp.section][stamp.key] == *stamp.value
            });
        }
        Stamps(all)
    }

    /// Whether `difference` is in a label or an annotation that the sync tool sets on `live`.
    pub fn explain(&self, difference: &Difference, live: &Node) -> bool {
        let [Step::Key(top), Step::Key(section), Step::Key(key)] = &difference.path.0[..] else {
            return false;
        };
        let metadata = &live["metadata"];
        let stamps = kustomization(live).and_then(|owner| self.0.get(&owner));
        let is_common =
            |stamp: &Stamp| stamp.section == section && stamp.key == key && !stamp.is_always_stated;
        // A dump may lack the managers.
        let managers = metadata["managedFields"].items();
        let may_be_argo = managers.is_empty()
            || managers.iter().any(|it| it["manager"].text().starts_with("argocd"));
        let is_tracking = section == "labels"
            && key == TRACKING_LABEL
            && metadata["labels"].has(key)
            && may_be_argo;
        top == "metadata"
            && (is_tracking || stamps.is_some_and(|stamps| stamps.iter().any(is_common)))
    }
}

/// Drops the differences in text that Flux's `postBuild` fills in, with values that only the
/// cluster has.
pub fn drop_substituted(
    own: ClusterProject,
    manifest: &Node,
    live: &Node,
    differences: &mut Vec<Difference>,
) {
    let Some(filled) = differences.first().and_then(|_| own.settings.placeholders.fill(manifest))
    else {
        return;
    };
    differences.retain(|difference| !is_substituted(difference, [manifest, &filled], live));
}

/// Whether some values of the manifest's placeholders would end `difference`. `filled` is the
/// manifest with their examples.
pub fn is_substituted(
    difference: &Difference,
    [manifest, filled]: [&Node; 2],
    live: &Node,
) -> bool {
    let Difference { path, live: shown, is_hidden, .. } = difference;
    let values = || match &path.0[..] {
        [Step::Key(data), Step::Key(key)]
            if data == "data" && object::is_secret(live) && manifest["stringData"].has(key) =>
        {
            let bytes = STANDARD.decode(live["data"][&**key].as_str()?).ok()?;
            let [written, example] = [manifest, filled].map(|object| &object["stringData"][&**key]);
            Some((written, example, Node::from(&*String::from_utf8_lossy(&bytes))))
        }
        _ => Some((
            path.get(manifest)?,
            path.get(filled)?,
            if *is_hidden { by_keys(path).get(live)? } else { shown }.clone(),
        )),
    };
    let Some((written, example, found)) = values() else { return false };
    // A server stores `1024Mi` as `1Gi`.
    let is_amount = || Quantity::of(example).is_some() && Quantity::of(&found).is_some();
    let can_give = |text| placeholders::can_give(text, &found) || is_amount();
    written != example && !found.is_null() && written.as_str().is_some_and(can_give)
}

/// `path` for another tree, whose lists may be in another order.
fn by_keys(path: &FieldPath) -> FieldPath {
    let step = |step: &Step| match step.clone() {
        Step::Named { key, value, .. } => Step::Named { key, value, index: None },
        other => other,
    };
    FieldPath(path.0.iter().map(step).collect())
}
