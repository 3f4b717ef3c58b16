//! A rendering as a tree: each resource, its manifests, and what waits, is held or is removed.

pub mod notice;

use std::collections::BTreeMap;

use opless_data::diagnostic::count;
use opless_data::words::table;
use opless_engine::key::ObjectKey;
use opless_engine::project::Project;
use opless_engine::project::units::{ROOT, in_unit};
use opless_engine::removal::{LostLayer, Removal, RemovalStage};
use opless_engine::render::units::UnitLayout;
use opless_engine::render::{HeldFrom, Manifest, Rendering, Resource, Wait};
use opless_kubernetes::object::ObjectId;
use serde_json::{Value as Json, json};

use crate::handover::{self, InHandover};

/// Each stage of a removal, with its title in text and its name in JSON.
const STAGES: [(RemovalStage, &str, &str); 5] = [
    (RemovalStage::Freed, "Removed", "free"),
    (RemovalStage::Listed, "Refused until `opless prune` takes it out", "refused"),
    (RemovalStage::HeldUntilPrune, "Held until `opless prune` takes it out", "held"),
    (RemovalStage::HeldUntilFinished, "Held until the new resources have finished", "later"),
    (RemovalStage::Lost, "Must be held, and its content is not known", "lost"),
];

pub struct Status<'a> {
    project: &'a Project,
    branches: Vec<Branch<'a>>,
    passed: Vec<&'a Manifest>,
    removals: &'a [Removal],
    lost_layers: &'a [LostLayer],
    layout: &'a UnitLayout,
    in_handover: Vec<InHandover>,
    /// By cluster: resources, those that wait, manifests, and those that are held. They count what
    /// is not shown too.
    numbers: BTreeMap<&'a str, [usize; 4]>,
    shown: Shown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    All,
    /// What waits or is held.
    Waiting,
    /// Only the numbers.
    Summary,
}

struct Branch<'a> {
    resource: &'a Resource,
    manifests: Vec<&'a Manifest>,
    /// The runs of one template that wait for the same reason count once.
    waits: Vec<&'a Wait>,
}

impl<'a> Status<'a> {
    /// If a cluster is `selected`, a resource shows only if it is in that one, has manifests there,
    /// or waits.
    pub fn new(
        project: &'a Project,
        rendering: &'a Rendering,
        selected: Option<&str>,
        shown: Shown,
    ) -> Status<'a> {
        let branch = |resource| Branch { resource, manifests: Vec::new(), waits: Vec::new() };
        let (mut branches, mut passed): (Vec<Branch>, _) =
            (rendering.resources.iter().map(branch).collect(), Vec::new());
        for manifest in &rendering.manifests {
            manifest
                .resource()
                .map_or(&mut passed, |index| &mut branches[index].manifests)
                .push(manifest);
        }
        rendering.waits.iter().for_each(|wait| branches[wait.resource].waits.push(wait));
        for branch in &mut branches {
            branch.waits.sort_by_key(|wait| (&wait.run.template, &wait.reason, &wait.last_known));
            branch.waits.dedup_by_key(|wait| (&wait.run.template, &wait.reason, &wait.last_known));
        }
        branches.retain(|branch| {
            let cluster = &branch.resource.cluster;
            (selected.is_none_or(|selected| selected == cluster)
                && project.settings.is_selected(cluster))
                || !branch.manifests.is_empty()
                || !branch.waits.is_empty()
        });
        let mut numbers: BTreeMap<&str, [usize; 4]> =
            rendering.selection.clusters.iter().map(|it| (it.as_str(), [0; 4])).collect();
        for branch in &branches {
            let own = numbers.entry(&branch.resource.cluster).or_default();
            own[0] += 1;
            own[1] += usize::from(!branch.waits.is_empty());
        }
        for manifest in &rendering.manifests {
            let own = numbers.entry(&manifest.key.cluster).or_default();
            own[2] += 1;
            own[3] += usize::from(manifest.held.is_some());
        }
        let is_shown = |manifest: &&Manifest| {
            shown == Shown::All || (shown == Shown::Waiting && manifest.held.is_some())
        };
        let is_removal = |manifest: &Manifest| {
            let removals = &rendering.settlement.removals;
            removals.binary_search_by(|removal| removal.key.cmp(&manifest.key)).is_ok()
        };
        passed.retain(|manifest| is_shown(manifest) && !is_removal(manifest));
        branches.iter_mut().for_each(|branch| branch.manifests.retain(is_shown));
        branches.retain(|branch| match shown {
            Shown::Waiting => !branch.waits.is_empty() || !branch.manifests.is_empty(),
            _ => shown == Shown::All,
        });
        let settlement = &rendering.settlement;
        let removals = if shown == Shown::Summary { &[] } else { &settlement.removals[..] };
        Status {
            project,
            branches,
            passed,
            removals,
            lost_layers: &settlement.lost_layers,
            layout: &settlement.layout,
            in_handover: if shown == Shown::Summary {
                Vec::new()
            } else {
                handover::pending(project, rendering)
            },
            numbers,
            shown,
        }
    }

    pub fn text(&self) -> String {
        let place = |id: &ObjectId, cluster: &str| {
            if self.project.settings.default_cluster == cluster {
                id.to_string()
            } else {
                format!("{id} in cluster {cluster}")
            }
        };
        let manifest = |manifest: &&Manifest| {
            let held =
                manifest.held.as_ref().map(|held| format!(": held from {}", held.from.describe()));
            // Below a resource, its unit goes without saying.
            let unit = self.layout.unit_of(manifest);
            let is_said =
                manifest.resource().is_some() && unit == self.layout.units.name(manifest.unit);
            let unit = in_unit(if is_said { ROOT } else { unit });
            place(&manifest.key.id, &manifest.key.cluster) + &unit + &held.unwrap_or_default()
        };
        let wait = |wait: &&Wait| {
            format!(
                "{} waits: {}",
                wait.run.template,
                wait.describe().replace(char::is_control, " ")
            )
        };
        let mut text = String::new();
        let mut tree = |root: String, leaves: Vec<String>| {
            text += &(root + "\n");
            for (index, leaf) in leaves.iter().enumerate() {
                text +=
                    &format!("{} {leaf}\n", if index + 1 == leaves.len() { "└─" } else { "├─" });
            }
        };
        for branch @ Branch { resource, manifests, waits } in &self.branches {
            let unit = in_unit(self.layout.units.name(resource.unit));
            let root =
                format!("{}{unit}: {}", place(&resource.id, &resource.cluster), branch.state());
            let reports = resource.reports().iter().map(|it| it.replace(char::is_control, " "));
            let leaves = manifests.iter().map(manifest).chain(waits.iter().map(wait));
            tree(root, leaves.chain(reports).collect());
        }
        if !self.passed.is_empty() {
            tree("Passed through".to_owned(), self.passed.iter().map(manifest).collect());
        }
        for (stage, title, _) in STAGES {
            let removal = |Removal { key, reason, .. }: &Removal| {
                format!(
                    "{}{}: {}",
                    place(&key.id, &key.cluster),
                    in_unit(self.unit_in_ledger(key)),
                    reason.replace(char::is_control, " ")
                )
            };
            let mut leaves: Vec<String> =
                self.removals.iter().filter(|it| it.stage == stage).map(removal).collect();
            if stage == RemovalStage::Listed {
                leaves.extend(
                    self.lost_layers
                        .iter()
                        .map(|it| format!("the layer {} of cluster {}", it.path, it.cluster)),
                );
            }
            if !leaves.is_empty() {
                tree(title.to_owned(), leaves);
            }
        }
        let step =
            |it: &InHandover| format!("{}: {}", place(&it.key.id, &it.key.cluster), it.describe());
        if !self.in_handover.is_empty() {
            tree("For `opless handover`".to_owned(), self.in_handover.iter().map(step).collect());
        }
        if self.has_summary() && self.shown != Shown::Waiting {
            let heading =
                ["CLUSTER", "RESOURCES", "WAITING", "MANIFESTS", "HELD"].map(str::to_owned);
            let row = |(cluster, numbers): (&&str, &[usize; 4])| {
                let [resources, waiting, manifests, held] =
                    numbers.map(|number| number.to_string());
                [cluster.to_string(), resources, waiting, manifests, held]
            };
            text += if text.is_empty() { "" } else { "\n" };
            text += &table([heading].into_iter().chain(self.numbers.iter().map(row)).collect());
        }
        let [resources, waiting, manifests, held] = self.totals();
        text += if text.is_empty() && self.shown != Shown::All { "" } else { "\n" };
        text + &format!(
            "{}, {waiting} waiting; {}, {held} held\n",
            count(resources, "resource"),
            count(manifests, "manifest")
        )
    }

    pub fn json(&self) -> Json {
        let has_units = self.project.has_units();
        let identity = |id: &ObjectId, cluster: &str, unit: &str| {
            let mut json = json!({
                "cluster": cluster,
                "group": *id.group,
                "kind": *id.kind,
                "namespace": *id.namespace,
                "name": *id.name,
            });
            if has_units {
                json["unit"] = if unit == ROOT { Json::Null } else { unit.into() };
            }
            json
        };
        let manifest = |manifest: &&Manifest| {
            let mut json =
                identity(&manifest.key.id, &manifest.key.cluster, self.layout.unit_of(manifest));
            json["heldFrom"] = json!(manifest.held.as_ref().map(|held| match held.from {
                HeldFrom::Ledger => "ledger",
                HeldFrom::History => "history",
                HeldFrom::Output => "output",
            }));
            json
        };
        let wait = |wait: &&Wait| {
            let mut json = json!({"template": *wait.run.template, "reason": wait.reason});
            if !wait.holds() {
                json["lastKnown"] = json!(wait.last_known);
            }
            json
        };
        let resource = |branch: &Branch| {
            let mut json = identity(
                &branch.resource.id,
                &branch.resource.cluster,
                self.layout.units.name(branch.resource.unit),
            );
            json["pack"] = json!(*self.project.packs[branch.resource.pack].name);
            json["state"] = json!(branch.state());
            json["manifests"] = branch.manifests.iter().map(manifest).collect();
            json["waits"] = branch.waits.iter().map(wait).collect();
            if !branch.resource.reports().is_empty() {
                json["reports"] = json!(branch.resource.reports());
            }
            json
        };
        let removal = |removal: &Removal| {
            let mut json =
                identity(&removal.key.id, &removal.key.cluster, self.unit_in_ledger(&removal.key));
            json["stage"] = json!(
                STAGES.iter().find(|(stage, ..)| *stage == removal.stage).map(|(.., name)| name)
            );
            json["protected"] = json!(removal.is_protected());
            json["reason"] = json!(removal.reason);
            json
        };
        let numbers = |[resources, waiting, manifests, held]: [usize; 4]| {
            json!({
                "resources": resources,
                "waiting": waiting,
                "manifests": manifests,
                "held": held,
            })
        };
        let mut json = json!({
            "resources": self.branches.iter().map(resource).collect::<Json>(),
            "passedThrough": self.passed.iter().map(manifest).collect::<Json>(),
            "removed": self.removals.iter().map(removal).collect::<Json>(),
            "totals": numbers(self.totals()),
        });
        if has_units {
            let step = |it: &InHandover| {
                let mut json = identity(&it.key.id, &it.key.cluster, &it.to.unit);
                json["step"] = it.stage.name().into();
                json
            };
            json["handover"] = self.in_handover.iter().map(step).collect();
        }
        if !self.lost_layers.is_empty() {
            json["lostLayers"] = self
                .lost_layers
                .iter()
                .map(|it| json!({"cluster": *it.cluster, "path": *it.path}))
                .collect();
        }
        if self.has_summary() {
            json["clusters"] =
                self.numbers.iter().map(|(cluster, own)| (*cluster, numbers(*own))).collect();
        }
        json
    }

    fn unit_in_ledger(&self, key: &ObjectKey) -> &str {
        self.project.ledger.entry(key).map_or(ROOT, |entry| &entry.unit)
    }

    fn has_summary(&self) -> bool {
        self.shown == Shown::Summary
            || (self.project.settings.fleet.clusters.len() > 1 && self.numbers.len() > 1)
    }

    fn totals(&self) -> [usize; 4] {
        std::array::from_fn(|at| self.numbers.values().map(|own| own[at]).sum())
    }
}

impl Branch<'_> {
    fn state(&self) -> &'static str {
        match self.waits[..] {
            [] if self.resource.is_unread() => "unread",
            [] => "rendered",
            _ => "waiting",
        }
    }
}
