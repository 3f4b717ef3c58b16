//! A rendering as a tree: each resource, its manifests, and what waits, is held or is removed.

pub mod notice;

use serde_json::{Value as Json, json};

use crate::data::diagnostic::count;
use crate::engine::project::Project;
use crate::engine::render::{HeldFrom, Manifest, Removal, Rendering, Resource, Wait};
use crate::kubernetes::object::ObjectId;

pub struct Status<'a> {
    project: &'a Project,
    branches: Vec<Branch<'a>>,
    passed: Vec<&'a Manifest>,
    removals: &'a [Removal],
}

struct Branch<'a> {
    resource: &'a Resource,
    manifests: Vec<&'a Manifest>,
    /// The runs of one template that wait for the same reason count once.
    waits: Vec<&'a Wait>,
}

impl<'a> Status<'a> {
    /// If a cluster is `selected`, a resource shows only if it is in that one, has manifests there, or waits.
    pub fn new(project: &'a Project, rendering: &'a Rendering, selected: Option<&str>) -> Status<'a> {
        let branch = |resource| Branch { resource, manifests: Vec::new(), waits: Vec::new() };
        let (mut branches, mut passed): (Vec<Branch>, _) =
            (rendering.resources.iter().map(branch).collect(), Vec::new());
        for manifest in &rendering.manifests {
            manifest.resource.map_or(&mut passed, |index| &mut branches[index].manifests).push(manifest);
        }
        rendering.waits.iter().for_each(|wait| branches[wait.resource].waits.push(wait));
        for branch in &mut branches {
            branch.waits.sort_by_key(|wait| (&wait.run.template, &wait.reason, &wait.last_known));
            branch.waits.dedup_by_key(|wait| (&wait.run.template, &wait.reason, &wait.last_known));
        }
        branches.retain(|branch| {
            selected.is_none_or(|selected| selected == branch.resource.cluster)
                || !branch.manifests.is_empty()
                || !branch.waits.is_empty()
        });
        Status { project, branches, passed, removals: &rendering.removals }
    }

    pub fn text(&self) -> String {
        let place = |id: &ObjectId, cluster: &str| match self.project.settings.cluster == cluster {
            true => id.to_string(),
            false => format!("{id} in cluster {cluster}"),
        };
        let manifest = |manifest: &&Manifest| {
            let held = manifest.held.map(|from| format!(": held from {}", from.describe()));
            place(&manifest.id, &manifest.cluster) + &held.unwrap_or_default()
        };
        let wait =
            |wait: &&Wait| format!("{} waits: {}", wait.run.template, wait.describe().replace(char::is_control, " "));
        let mut text = String::new();
        let mut tree = |root: String, leaves: Vec<String>| {
            text += &(root + "\n");
            for (index, leaf) in leaves.iter().enumerate() {
                text += &format!("{} {leaf}\n", if index + 1 == leaves.len() { "└─" } else { "├─" });
            }
        };
        for branch @ Branch { resource, manifests, waits } in &self.branches {
            let root = format!("{}: {}", place(&resource.id, &resource.cluster), branch.state());
            tree(root, manifests.iter().map(manifest).chain(waits.iter().map(wait)).collect());
        }
        if !self.passed.is_empty() {
            tree("Passed through".to_owned(), self.passed.iter().map(manifest).collect());
        }
        if !self.removals.is_empty() {
            let removal =
                |it: &Removal| format!("{}: {}", place(&it.id, &it.cluster), it.reason.replace(char::is_control, " "));
            tree("Removed".to_owned(), self.removals.iter().map(removal).collect());
        }
        let [resources, waiting, manifests, held] = self.totals();
        text + &format!(
            "\n{}, {waiting} waiting; {}, {held} held\n",
            count(resources, "resource"),
            count(manifests, "manifest")
        )
    }

    pub fn json(&self) -> Json {
        let identity = |id: &ObjectId, cluster: &str| json!({"cluster": cluster, "group": *id.group, "kind": *id.kind, "namespace": *id.namespace, "name": *id.name});
        let manifest = |manifest: &&Manifest| {
            let mut json = identity(&manifest.id, &manifest.cluster);
            json["heldFrom"] = json!(manifest.held.map(|from| match from {
                HeldFrom::Output => "output",
                HeldFrom::Snapshot => "snapshot",
                HeldFrom::Dump => "dump",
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
            let mut json = identity(&branch.resource.id, &branch.resource.cluster);
            json["pack"] = json!(*self.project.packs[branch.resource.pack].name);
            json["state"] = json!(branch.state());
            json["manifests"] = branch.manifests.iter().map(manifest).collect();
            json["waits"] = branch.waits.iter().map(wait).collect();
            json
        };
        let removal = |removal: &Removal| {
            let mut json = identity(&removal.id, &removal.cluster);
            json["reason"] = json!(removal.reason);
            json
        };
        let [resources, waiting, manifests, held] = self.totals();
        json!({
            "resources": self.branches.iter().map(resource).collect::<Json>(),
            "passedThrough": self.passed.iter().map(manifest).collect::<Json>(),
            "removed": self.removals.iter().map(removal).collect::<Json>(),
            "totals": {"resources": resources, "waiting": waiting, "manifests": manifests, "held": held},
        })
    }

    /// Resources, those that wait, manifests, and those that are held.
    fn totals(&self) -> [usize; 4] {
        let manifests = || self.branches.iter().flat_map(|branch| &branch.manifests).chain(&self.passed);
        let waiting = self.branches.iter().filter(|branch| !branch.waits.is_empty()).count();
        [
            self.branches.len(),
            waiting,
            manifests().count(),
            manifests().filter(|manifest| manifest.held.is_some()).count(),
        ]
    }
}

impl Branch<'_> {
    fn state(&self) -> &'static str {
        if self.waits.is_empty() { "rendered" } else { "waiting" }
    }
}
