//! The units of a rendering with their order, as text, as JSON and as a Mermaid graph.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::words::table;
use opless_engine::key::ObjectKey;
use opless_engine::project::Project;
use opless_engine::project::units::Unit;
use opless_engine::render::Rendering;
use opless_engine::render::units::OrderReason;
use serde_json::{Value as Json, json};
use smol_str::SmolStr;

/// The most clusters that a line names.
const NAMED: usize = 4;

pub struct UnitList<'a> {
    /// Each after those that it needs.
    rows: Vec<Row<'a>>,
    /// How many clusters are selected.
    clusters: usize,
}

struct Row<'a> {
    unit: &'a Unit,
    clusters: Vec<InCluster<'a>>,
}

struct InCluster<'a> {
    name: &'a SmolStr,
    wave: usize,
    manifests: usize,
    sync_object: Option<&'a ObjectKey>,
    after: Vec<(&'a SmolStr, &'a OrderReason)>,
}

impl<'a> UnitList<'a> {
    pub fn new(project: &'a Project, rendering: &'a Rendering) -> UnitList<'a> {
        let layout = rendering.layout();
        let mut counts = BTreeMap::<_, usize>::new();
        for manifest in &rendering.manifests {
            *counts.entry((&manifest.key.cluster, manifest.unit)).or_default() += 1;
        }
        let mut rows = Vec::new();
        for (id, unit) in
            project.settings.units.iter().filter(|(id, _)| project.settings.selects(*id))
        {
            let in_cluster = |name: &'a SmolStr| {
                let order = layout.orders.get(name)?;
                Some(InCluster {
                    name,
                    wave: order.wave_of(&unit.name),
                    manifests: counts.get(&(name, id)).copied().unwrap_or(0),
                    sync_object: layout.folders.get(name)?.get(&unit.name)?.as_ref(),
                    after: order.before(&unit.name).collect(),
                })
            };
            let clusters =
                Vec::from_iter(rendering.selection.clusters.iter().filter_map(in_cluster));
            rows.extend((!clusters.is_empty()).then_some(Row { unit, clusters }));
        }
        rows.sort_by_key(|row| row.clusters.iter().map(|cluster| cluster.wave).max());
        UnitList { rows, clusters: rendering.selection.clusters.len() }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn text(&self) -> String {
        let mut cells = vec![["UNIT", "PATH", "CLUSTERS", "AFTER"].map(str::to_owned)];
        let mut reasons = String::new();
        for row in &self.rows {
            let name = &row.unit.name;
            let clusters = Vec::from_iter(row.clusters.iter().map(|it| it.name.as_str()));
            let clusters =
                if clusters.len() == self.clusters { "all".to_owned() } else { some_of(&clusters) };
            let after = Vec::from_iter(row.after().into_keys().map(SmolStr::as_str));
            let after = if after.is_empty() { "-".to_owned() } else { after.join(",") };
            cells.push([name.to_string(), row.unit.folder.clone(), clusters, after]);
            for (other, (reason, clusters)) in row.after() {
                let is_everywhere = clusters.len() == row.clusters.len();
                let only = if is_everywhere {
                    String::new()
                } else {
                    format!(" in {}", some_of(&clusters))
                };
                reasons += &format!("{name} comes after {other}{only}: {reason}\n");
            }
        }
        [table(cells), reasons]
            .into_iter()
            .filter(|it| !it.is_empty())
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub fn json(&self) -> Json {
        let need = |(unit, reason): &(&SmolStr, &OrderReason)| {
            let (reason, object) = match reason {
                OrderReason::Stated(_) => ("after", None),
                OrderReason::Namespace(id) => ("namespace", Some(id.key())),
                OrderReason::Kind(id) => ("crd", Some(id.key())),
            };
            json!({"unit": ***unit, "reason": reason, "object": object})
        };
        let cluster = |it: &InCluster| {
            let object =
                it.sync_object.map(|key| json!({"cluster": *key.cluster, "object": key.id.key()}));
            json!({
                "name": **it.name,
                "wave": it.wave,
                "manifests": it.manifests,
                "syncObject": object,
                "after": it.after.iter().map(need).collect::<Json>(),
            })
        };
        let unit = |row: &Row| {
            json!({
                "name": *row.unit.name,
                "path": row.unit.folder,
                "namespaces": row.unit.namespaces().map(|list| list.to_json()),
                "clusters": row.clusters.iter().map(cluster).collect::<Json>(),
            })
        };
        self.rows.iter().map(unit).collect()
    }

    /// An arrow leads from a unit to one that comes after it.
    pub fn mermaid(&self) -> String {
        let needed = self.rows.iter().flat_map(|row| row.after().into_keys());
        let names = BTreeSet::from_iter(self.rows.iter().map(|row| &row.unit.name).chain(needed));
        // A name such as `end` means something to Mermaid.
        let node = |name: &str| format!("u_{}", name.replace('-', "_"));
        let mut text = "flowchart LR\n".to_owned();
        text.extend(names.iter().map(|name| format!("  {}[\"{name}\"]\n", node(name))));
        for row in &self.rows {
            for (other, (reason, _)) in row.after() {
                let label = match reason {
                    OrderReason::Stated(_) => "after".to_owned(),
                    OrderReason::Namespace(id) => format!("Namespace {}", id.namespace),
                    OrderReason::Kind(id) => format!("CRD {}", id.kind),
                };
                text += &format!("  {} -->|\"{label}\"| {}\n", node(other), node(&row.unit.name));
            }
        }
        text
    }
}

impl<'a> Row<'a> {
    /// Each unit that it comes after, with the first reason, and the clusters where it does.
    fn after(&self) -> BTreeMap<&'a SmolStr, (&'a OrderReason, Vec<&'a str>)> {
        let mut all = BTreeMap::new();
        for cluster in &self.clusters {
            for (other, reason) in &cluster.after {
                all.entry(*other).or_insert((*reason, Vec::new())).1.push(cluster.name.as_str());
            }
        }
        all
    }
}

fn some_of(clusters: &[&str]) -> String {
    match clusters.split_at_checked(NAMED) {
        Some((named, rest @ [_, ..])) => format!("{} and {} more", named.join(","), rest.len()),
        _ => clusters.join(","),
    }
}
