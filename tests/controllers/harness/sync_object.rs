//! An Application or a Kustomization, made from the shipped file or from the manual's.

use serde_json::{Value, json};

use super::programs::INTERVAL_SECONDS;
use super::{Api, Controllers, Repo, Site, Tool, until};
use crate::support::integrations::{Page, document, shipped};

pub const APPLICATION: &str = "argoproj.io/v1alpha1 Application";
pub const KUSTOMIZATION: &str = "kustomize.toolkit.fluxcd.io/v1 Kustomization";
pub const GIT_REPOSITORY: &str = "source.toolkit.fluxcd.io/v1 GitRepository";

/// How the manifests get to a tool.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Flux,
    ArgoFolder,
    ArgoPlugin,
}

impl Way {
    pub fn tool(self) -> Tool {
        if self == Way::Flux { Tool::Flux } else { Tool::ArgoCd }
    }

    /// The lines that a project file needs for it.
    pub fn settings(self) -> &'static str {
        if self == Way::ArgoPlugin { "" } else { "output: rendered\n" }
    }
}

pub struct SyncObject<'a> {
    controllers: &'a Controllers,
    repo: &'a Repo,
    /// A test may edit it before [`SyncObject::apply`].
    pub manifest: Value,
}

impl<'a> SyncObject<'a> {
    /// As [`Controllers::sync`], but not applied yet. Flux's source has the name of the repo.
    pub fn new(
        controllers: &'a Controllers,
        way: Way,
        name: &str,
        repo: &'a Repo,
        cluster: &str,
        site: &Site,
    ) -> SyncObject<'a> {
        let is_home = site.cluster.context() == controllers.home.cluster.context();
        let remote = (!is_home).then_some(site);
        let mut manifest = match way {
            Way::Flux => kustomization(repo, cluster, remote),
            _ => application(way, repo, cluster, remote),
        };
        manifest["metadata"]["name"] = name.into();
        SyncObject { controllers, repo, manifest }
    }

    /// One that something else makes, such as a parent.
    pub fn named(controllers: &'a Controllers, name: &str, repo: &'a Repo) -> SyncObject<'a> {
        let way = if controllers.tool == Tool::Flux { Way::Flux } else { Way::ArgoFolder };
        SyncObject::new(controllers, way, name, repo, "", &controllers.home)
    }

    fn api(&self) -> Api {
        self.controllers.home.api
    }

    pub fn apply(&self) {
        if self.controllers.tool == Tool::Flux {
            self.api().apply(&json!({
                "apiVersion": "source.toolkit.fluxcd.io/v1",
                "kind": "GitRepository",
                "metadata": {"name": self.repo.name, "namespace": "flux-system"},
                "spec": {"url": self.repo.url, "ref": {"branch": "main"}, "interval": "1m"},
            }));
        }
        self.api().apply(&self.manifest);
    }

    /// Stops its syncs.
    pub fn suspend(&self) {
        self.patch_spec(json!({"suspend": true}), json!({"syncPolicy": {"automated": null}}));
    }

    pub fn resume(&self) {
        let policy = &self.manifest["spec"]["syncPolicy"];
        self.patch_spec(json!({"suspend": false}), json!({"syncPolicy": policy}));
    }

    fn patch_spec(&self, for_flux: Value, for_argo: Value) {
        let spec = if self.controllers.tool == Tool::Flux { for_flux } else { for_argo };
        let patch = json!({"spec": spec});
        self.api().patch(&Api::kind_of(&self.manifest), &Api::place_of(&self.manifest), &patch);
    }

    /// Deletes it, and waits until the tool has let it go.
    pub fn delete(&self) {
        self.api().delete(&Api::kind_of(&self.manifest), &Api::place_of(&self.manifest));
        until("it is deleted", || if self.live().is_null() { Ok(()) } else { Err(self.show()) });
    }

    pub fn live(&self) -> Value {
        self.api().get(&Api::kind_of(&self.manifest), &Api::place_of(&self.manifest))
    }

    pub fn status(&self) -> Value {
        self.live()["status"].take()
    }

    /// Its state, for the message of a test that fails.
    pub fn show(&self) -> String {
        let name = &self.manifest["metadata"]["name"];
        format!("git has {}, and {name} has {}", self.repo.head(), self.status())
    }

    /// Whether it is Synced or Ready, at the newest commit.
    pub fn is_synced(&self) -> bool {
        let head = self.repo.head();
        let live = self.live();
        let status = &live["status"];
        if self.controllers.tool == Tool::Flux {
            let is_at_head = status["lastAppliedRevision"] == format!("main@sha1:{head}");
            // Each comparison makes it Unknown for a while, so the last result counts then.
            let ready = &ready_condition(status)["status"];
            let was_ready =
                status["history"][0]["lastReconciledStatus"] == "ReconciliationSucceeded";
            return is_at_head && (ready == "True" || (ready == "Unknown" && was_ready));
        }
        let revision = status["sync"].get("revision").unwrap_or(&status["sync"]["revisions"][0]);
        *revision == head && status["sync"]["status"] == "Synced" && live["operation"].is_null()
    }

    #[track_caller]
    pub fn await_synced(&self) {
        until("the sync", || if self.is_synced() { Ok(()) } else { Err(self.show()) });
    }

    /// Waits until the tool shows an error with `text`.
    #[track_caller]
    pub fn await_error(&self, text: &str) {
        until(&format!("an error with {text:?}"), || {
            let status = self.status();
            let shown = match self.controllers.tool {
                Tool::ArgoCd => &status["conditions"],
                Tool::Flux => ready_condition(&status),
            };
            if shown.to_string().contains(text) { Ok(()) } else { Err(self.show()) }
        });
    }

    /// Makes the tool compare the cluster with git now, and waits until it has.
    #[track_caller]
    pub fn await_comparison(&self) {
        let token = fastrand::u64(..).to_string();
        let (key, value) = match self.controllers.tool {
            Tool::ArgoCd => ("argocd.argoproj.io/refresh", "normal"),
            Tool::Flux => ("reconcile.fluxcd.io/requestedAt", token.as_str()),
        };
        let patch = json!({"metadata": {"annotations": {key: value}}});
        self.api().patch(&Api::kind_of(&self.manifest), &Api::place_of(&self.manifest), &patch);
        until("a comparison", || {
            let live = self.live();
            let is_done = live["metadata"]["annotations"][key].is_null()
                || live["status"]["lastHandledReconcileAt"] == token;
            if is_done { Ok(()) } else { Err(self.show()) }
        });
    }
}

fn ready_condition(status: &Value) -> &Value {
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}

fn kustomization(repo: &Repo, cluster: &str, remote: Option<&Site>) -> Value {
    let mut object = document(&Page::named("flux").yaml("sync.yaml"));
    let spec = &mut object["spec"];
    spec["sourceRef"]["name"] = repo.name.as_str().into();
    spec["path"] = format!("./rendered/{cluster}").into();
    spec["interval"] = format!("{INTERVAL_SECONDS}s").into();
    // By default it would shrink with the interval.
    spec["timeout"] = "10m".into();
    if let Some(site) = remote {
        spec["kubeConfig"] = json!({"secretRef": {"name": site.cluster.context()}});
    }
    object
}

fn application(way: Way, repo: &Repo, cluster: &str, remote: Option<&Site>) -> Value {
    let mut object = document(&shipped("deploy/argocd/application.yaml"));
    let source = &mut object["spec"]["source"];
    source["repoURL"] = repo.url.as_str().into();
    if way == Way::ArgoPlugin {
        source["path"] = ".".into();
        source["plugin"]["parameters"] = json!([{"name": "cluster", "string": cluster}]);
    } else {
        source["path"] = format!("rendered/{cluster}").into();
        source.as_object_mut().unwrap().remove("plugin");
    }
    if let Some(site) = remote {
        object["spec"]["destination"]["server"] = site.cluster.server_url().into();
    }
    object
}
