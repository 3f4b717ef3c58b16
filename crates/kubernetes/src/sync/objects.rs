//! Sync objects: the Kustomization or Application that syncs one folder of a repository.
//!
//! With these specs, a unit is created after those that it needs, and then waits for none of them.

use opless_data::node::Node;
use opless_data::source::Origin;
use serde_json::{Value as Json, json};
use smol_str::SmolStr;

use super::{COMPARE_OPTIONS, SYNC_WAVE, Tool, UNIT_LABEL};
use crate::object::ObjectId;
use crate::syntax::Syntax;

/// Names the cluster that a generated sync object applies to, so that a patch can pick it in a hub.
pub const CLUSTER_LABEL: &str = "opless.dev/for-cluster";
/// The file by which a folder is known to be `flux bootstrap`'s.
pub const BOOTSTRAP_FILE: &str = "flux-system/gotk-sync.yaml";
const PLUGIN: &str = "opless";

/// Where a tool gets the repository.
#[derive(Clone, Debug)]
pub enum SyncSource {
    Flux { kind: SmolStr, name: SmolStr },
    ArgoCd { url: SmolStr, revision: SmolStr },
}

/// What a sync object syncs. Each path is from the top of the repository.
#[derive(Clone, Debug)]
pub enum SyncContent {
    Folder(String),
    /// What the plugin prints in the project's folder.
    Plugin(String),
}

/// One unit in one cluster.
pub struct SyncedUnit<'a> {
    pub cluster: &'a str,
    pub unit: &'a str,
    pub content: SyncContent,
}

/// When and where a unit is synced.
pub struct SyncPlan<'a> {
    /// The names of the sync objects that are to be created first.
    pub after: Vec<&'a str>,
    /// More than the wave of each of those.
    pub wave: usize,
    /// In a hub, the value of [`Tool::remote_field`], or null. `None` if it needs none.
    pub remote: Option<&'a Node>,
}

impl Tool {
    /// The group, version and kind of its sync objects.
    fn sync_kind(self) -> [&'static str; 3] {
        match self {
            Tool::ArgoCd => ["argoproj.io", "v1alpha1", "Application"],
            Tool::Flux => ["kustomize.toolkit.fluxcd.io", "v1", "Kustomization"],
        }
    }

    /// The tool for which `id` is a sync object.
    pub fn of_sync_object(id: &ObjectId) -> Option<Tool> {
        Tool::ALL.into_iter().find(|tool| {
            let [group, _, kind] = tool.sync_kind();
            id.kind == kind && id.group == group
        })
    }

    pub fn sync_api_version(self) -> String {
        self.sync_kind()[..2].join("/")
    }

    pub fn sync_object(self, namespace: &str, name: &str) -> ObjectId {
        let [group, _, kind] = self.sync_kind().map(SmolStr::new_static);
        ObjectId { group, kind, namespace: namespace.into(), name: name.into() }
    }

    /// Where it is installed by default.
    pub fn namespace(self) -> &'static str {
        match self {
            Tool::ArgoCd => "argocd",
            Tool::Flux => "flux-system",
        }
    }

    /// A server takes a longer name, but the tool then fails to apply anything.
    pub fn longest_name(self) -> usize {
        match self {
            Tool::ArgoCd => 200,
            Tool::Flux => 63,
        }
    }

    /// The field of a sync object's `spec` that sends its manifests to another cluster.
    pub fn remote_field(self) -> &'static str {
        match self {
            Tool::ArgoCd => "destination",
            Tool::Flux => "kubeConfig",
        }
    }
}

impl SyncSource {
    pub fn tool(&self) -> Tool {
        match self {
            SyncSource::Flux { .. } => Tool::Flux,
            SyncSource::ArgoCd { .. } => Tool::ArgoCd,
        }
    }

    /// The sync object `id`, with the default spec.
    pub fn object(&self, id: &ObjectId, unit: &SyncedUnit, plan: &SyncPlan) -> Node {
        let mut json = match self {
            SyncSource::Flux { kind, name } => kustomization(kind, name, plan),
            SyncSource::ArgoCd { url, revision } => application(url, revision, plan),
        };
        let tool = self.tool();
        json["apiVersion"] = tool.sync_api_version().into();
        json["kind"] = id.kind.as_str().into();
        let metadata = &mut json["metadata"];
        metadata["name"] = id.name.as_str().into();
        metadata["namespace"] = id.namespace.as_str().into();
        metadata["labels"][UNIT_LABEL] = unit.unit.into();
        if Syntax::LabelValue.accepts(unit.cluster) {
            metadata["labels"][CLUSTER_LABEL] = unit.cluster.into();
        }
        let mut object = Node::from_json(&json, Origin::NONE);
        if let Some(remote) = plan.remote.filter(|remote| !remote.is_null()) {
            object.set_at(&["spec", tool.remote_field()], remote.clone());
        }
        point_at(&mut object, tool, unit);
        object
    }
}

fn kustomization(kind: &str, name: &str, plan: &SyncPlan) -> Json {
    let mut spec = json!({
        "sourceRef": {"kind": kind, "name": name},
        "interval": "10m",
        "retryInterval": "30s",
        "prune": true,
    });
    // By default Flux asks that a dependency is ready now, so its outage would block every fix.
    let was_applied = "has(dep.status.lastAppliedRevision)";
    let needs = plan.after.iter().map(|name| json!({"name": name, "readyExpr": was_applied}));
    if !plan.after.is_empty() {
        spec["dependsOn"] = needs.collect();
    }
    json!({"spec": spec})
}

fn application(url: &str, revision: &str, plan: &SyncPlan) -> Json {
    let mut object = json!({
        "metadata": {
            // Without it, the server's defaults are a difference for ever, and self-heal backs off.
            "annotations": {COMPARE_OPTIONS: "ServerSideDiff=true"},
            "finalizers": ["resources-finalizer.argocd.argoproj.io"],
        },
        "spec": {
            "project": "default",
            "source": {"repoURL": url, "targetRevision": revision},
            "syncPolicy": {
                "automated": {"prune": true, "selfHeal": true, "allowEmpty": true},
                "syncOptions": ["ServerSideApply=true"],
                // An Application that still retries cannot be deleted, so there is a limit.
                "retry": {
                    "limit": 20,
                    "refresh": true,
                    "backoff": {"duration": "5s", "factor": 2, "maxDuration": "1m"},
                },
            },
        },
    });
    if plan.wave > 0 {
        object["metadata"]["annotations"][SYNC_WAVE] = plan.wave.to_string().into();
    }
    if plan.remote.is_none() {
        object["spec"]["destination"] = json!({"server": "https://kubernetes.default.svc"});
    }
    object
}

/// Makes `object` sync `unit`. Flux runs no plugin, so for that it stays as it is.
pub fn point_at(object: &mut Node, tool: Tool, unit: &SyncedUnit) {
    match (tool, &unit.content) {
        (Tool::Flux, SyncContent::Folder(path)) => {
            object.set_at(&["spec", "path"], format!("./{path}").as_str().into());
        }
        (Tool::Flux, SyncContent::Plugin(_)) => {}
        (Tool::ArgoCd, SyncContent::Folder(path)) => {
            object.remove_at(&["spec", "source", "plugin"]);
            object.set_at(&["spec", "source", "path"], path.as_str().into());
        }
        (Tool::ArgoCd, SyncContent::Plugin(path)) => {
            let own = [("cluster", unit.cluster), ("unit", unit.unit)];
            let stated = object["spec"]["source"]["plugin"]["parameters"].items().iter();
            let others = stated.filter(|it| own.iter().all(|(name, _)| it["name"].text() != *name));
            let own = own.map(|(name, value)| {
                Node::object([("name", name.into()), ("string", value.into())])
            });
            let parameters = Node::list(own.into_iter().chain(others.cloned()), Origin::NONE);
            object.set_at(&["spec", "source", "plugin", "parameters"], parameters);
            if !object["spec"]["source"]["plugin"].has("name") {
                object.set_at(&["spec", "source", "plugin", "name"], PLUGIN.into());
            }
            object.set_at(&["spec", "source", "path"], path.as_str().into());
        }
    }
}

/// Whether the sync object `object` syncs `content`, from whatever repository.
pub fn syncs(object: &Node, content: &SyncContent) -> bool {
    let spec = &object["spec"];
    let (SyncContent::Folder(path) | SyncContent::Plugin(path)) = content;
    let parts = |path| str::split(path, '/').filter(|part| !["", "."].contains(part));
    let is_preview = |source: &Node| {
        let mut parameters = source["plugin"]["parameters"].items().iter();
        parameters.any(|parameter| parameter["name"].text() == "preview")
    };
    let mut sources = [spec, &spec["source"]].into_iter().chain(spec["sources"].items());
    sources.any(|source| {
        // The project's folder is often `.`, as is that of many another repository.
        let is_that_way = source.has("plugin") || matches!(content, SyncContent::Folder(_));
        let is_that_path = source["path"].as_str().is_some_and(|own| parts(own).eq(parts(path)));
        is_that_way && is_that_path && !is_preview(source)
    })
}

/// Whether a Kustomization replaces `${NAME}`.
pub fn substitutes(kustomization: &Node) -> bool {
    !kustomization["spec"]["postBuild"].is_empty()
}

/// Whether a Kustomization decrypts what SOPS encrypted.
pub fn decrypts(kustomization: &Node) -> bool {
    !kustomization["spec"]["decryption"].is_empty()
}

/// Whether the live sync object `live` is being deleted, or still counts `id` among its objects.
pub fn may_still_touch(live: &Node, tool: Tool, id: &ObjectId) -> bool {
    let ObjectId { group, kind, namespace, name } = id;
    let status = &live["status"];
    let has_it = match tool {
        Tool::ArgoCd => status["resources"].items().iter().any(|it| {
            ["group", "kind", "namespace", "name"].map(|key| it[key].text())
                == [group, kind, namespace, name].map(SmolStr::as_str)
        }),
        Tool::Flux => {
            let key = format!("{namespace}_{}_{group}_{kind}", name.replace(':', "__"));
            status["inventory"]["entries"].items().iter().any(|it| it["id"].text() == key)
        }
    };
    has_it || live["metadata"].has("deletionTimestamp")
}

/// Whether `tool` notes itself on `manifest`'s live object, and deletes that when it leaves git.
pub fn is_tracked(manifest: &Node, tool: Tool) -> bool {
    let is_crd = crate::schema::is_crd(manifest);
    tool == Tool::Flux || !(is_crd || super::hooks::is_hook(manifest, tool))
}
