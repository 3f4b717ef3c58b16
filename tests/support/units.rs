//! A small project with units, and a sync tool that has applied it.

use std::fs;

use serde_json::{Value, json};

use super::integrations::edit;
use super::{Run, Scratch, files, objects};

pub const HEAD: &str = "apiVersion: opless.dev/v1\nkind: Project\n";
pub const FLUX: &str = "sync: {tool: flux, source: repo}\n";
pub const ARGO: &str = "sync: {tool: argocd, repoURL: 'https://git.example.com/a.git'}\n";
pub const FOLDER: &str = "output: out\n";

pub fn map(namespace: &str, name: &str) -> String {
    let metadata = json!({"name": name, "namespace": namespace});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "1"}})
        .to_string()
}

pub fn namespace(name: &str) -> String {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}).to_string()
}

pub fn claim(namespace: &str, name: &str) -> String {
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let metadata = json!({"name": name, "namespace": namespace});
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec})
        .to_string()
}

/// The CRD of `Widget` in `group`. Its `spec.parts` merge by name.
pub fn crd(group: &str) -> String {
    let part = json!({
        "type": "object",
        "required": ["name"],
        "properties": {"name": {"type": "string"}},
    });
    let parts = json!({
        "type": "array",
        "items": part,
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["name"],
    });
    let spec = json!({"type": "object", "properties": {"parts": parts}});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("widgets.{group}")},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    crd.to_string()
}

pub fn widget(group: &str, metadata: Value) -> String {
    let spec = json!({"parts": [{"name": "a"}]});
    json!({"apiVersion": format!("{group}/v1"), "kind": "Widget", "metadata": metadata, "spec": spec}).to_string()
}

/// The units `base`, `cart` and `shop`, and a root with one ConfigMap. `base` has the Namespace
/// `web`, and the others a ConfigMap in it. Nothing is recorded yet.
pub fn project(settings: &str) -> Scratch {
    let project = Scratch::new();
    project
        .write("opless.yaml", format!("{HEAD}units: [{{path: units/*}}]\n{settings}"))
        .write("root.yaml", map("default", "root"))
        .write("units/base/web.yaml", namespace("web"))
        .write("units/cart/cart.yaml", map("web", "cart"))
        .write("units/shop/shop.yaml", map("web", "shop"));
    project
}

/// The same, with its ledger and output folder.
pub fn recorded(settings: &str) -> Scratch {
    let project = project(settings);
    project.opless(&["check", "--fix"]).exits(1);
    project
}

#[track_caller]
pub fn rename(project: &Scratch, from: &str, to: &str) {
    let to = project.path().join(to);
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    fs::rename(project.path().join(from), to).unwrap();
}

#[track_caller]
pub fn delete(project: &Scratch, path: &str) {
    let path = project.path().join(path);
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
}

/// Gives one unit an entry of its own, such as `path: units/shop, after: [cart]`.
pub fn add_entry(project: &Scratch, entry: &str) {
    edit(project, "opless.yaml", "units: [", &format!("units: [{{{entry}}}, "));
}

/// Each file that opless has written, with its text.
pub fn generated(project: &Scratch) -> Vec<(String, String)> {
    let all = ["out", "opless-ledger"].into_iter().flat_map(|it| files(project.path().join(it)));
    let named = |file: std::path::PathBuf| {
        let name = file.strip_prefix(project.path()).unwrap().to_string_lossy().replace('\\', "/");
        (name, project.read(&file))
    };
    all.map(named).collect()
}

/// What kustomize builds of a folder.
pub fn build(project: &Scratch, folder: &str) -> Vec<Value> {
    let index = objects(&project.read(format!("{folder}/kustomization.yaml"))).remove(0);
    let paths = index["resources"].as_array().unwrap().iter();
    let read = |path: String| {
        if path.ends_with(".yaml") { objects(&project.read(path)) } else { build(project, &path) }
    };
    paths.flat_map(|path| read(format!("{folder}/{}", path.as_str().unwrap()))).collect()
}

/// Runs the Argo CD plugin, with parameters that are strings.
pub fn plugin(project: &Scratch, parameters: &[(&str, &str)]) -> Run {
    let all: Value =
        parameters.iter().map(|(name, it)| json!({"name": name, "string": it})).collect();
    let mut command = super::command(project.path());
    Run::of(command.args(["argocd", "generate"]).env("ARGOCD_APP_PARAMETERS", all.to_string()))
}

pub fn is_sync_object(object: &Value) -> bool {
    object["metadata"]["labels"]["opless.dev/unit"].is_string()
}

pub fn is_marked(object: &Value) -> bool {
    let annotations = &object["metadata"]["annotations"];
    let options = annotations["argocd.argoproj.io/sync-options"].as_str().unwrap_or_default();
    annotations["kustomize.toolkit.fluxcd.io/prune"] == "disabled"
        || options.contains("Prune=false")
}

/// `manifest` as the sync object `owner` leaves it in a cluster, under either tool.
pub fn applied(manifest: &Value, owner: &str) -> Value {
    let mut live = manifest.clone();
    let [group, kind, namespace, name] = identity(manifest);
    let metadata = &mut live["metadata"];
    metadata["labels"]["kustomize.toolkit.fluxcd.io/name"] = owner.into();
    metadata["labels"]["kustomize.toolkit.fluxcd.io/namespace"] = "flux-system".into();
    metadata["annotations"]["argocd.argoproj.io/tracking-id"] =
        format!("{owner}:{group}/{kind}:{namespace}/{name}").into();
    live
}

/// The sync object `name` of each tool, once it has applied `manifests`.
pub fn having<'a>(name: &str, manifests: impl Iterator<Item = &'a Value>) -> [Value; 2] {
    let ids: Vec<_> = manifests.map(identity).collect();
    let entry = |[group, kind, namespace, name]: &[String; 4]| json!({"id": format!("{namespace}_{name}_{group}_{kind}")});
    let resource = |[group, kind, namespace, name]: &[String; 4]| json!({"group": group, "kind": kind, "namespace": namespace, "name": name});
    let kustomization = json!({
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {"name": name, "namespace": "flux-system"},
        "status": {"inventory": {"entries": ids.iter().map(entry).collect::<Value>()}},
    });
    let application = json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "namespace": "argocd"},
        "status": {"resources": ids.iter().map(resource).collect::<Value>()},
    });
    [kustomization, application]
}

fn identity(object: &Value) -> [String; 4] {
    let group = object["apiVersion"].as_str().unwrap().rsplit_once('/').unwrap_or_default().0;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let metadata = &object["metadata"];
    [group.to_owned(), text(&object["kind"]), text(&metadata["namespace"]), text(&metadata["name"])]
}

/// By the name of each sync object of `cluster`, what it applies. That of the root is `root`.
/// `read` gives the objects of the root, or of the unit that a sync object names.
pub fn by_owner<E>(
    read: impl Fn(Option<&Value>) -> Result<Vec<Value>, E>,
) -> Result<Vec<(String, Vec<Value>)>, E> {
    let (children, own): (Vec<_>, Vec<_>) = read(None)?.into_iter().partition(is_sync_object);
    let mut all = vec![("root".to_owned(), own)];
    for child in &children {
        all.push((child["metadata"]["name"].as_str().unwrap().to_owned(), read(Some(child))?));
    }
    Ok(all)
}

/// The folder that a sync object syncs, if it syncs no plugin.
pub fn path_of(child: &Value) -> Option<&str> {
    let source = child["spec"].get("source").unwrap_or(&child["spec"]);
    if source["plugin"].is_null() { source["path"].as_str() } else { None }
}

pub fn unit_of(child: &Value) -> &str {
    child["metadata"]["labels"]["opless.dev/unit"].as_str().unwrap()
}
