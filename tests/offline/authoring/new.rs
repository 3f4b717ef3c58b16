//! `opless new`.

use std::fs;

use serde_json::{Value, json};

use super::{edit, starter};
use crate::support::{self, Scratch, find};

fn contents(scratch: &Scratch) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    support::files(scratch.path())
        .into_iter()
        .map(|file| (file.clone(), fs::read(file).unwrap()))
        .collect()
}

/// The manifests of `project`, once its case has passed.
#[track_caller]
fn rendered(scratch: &Scratch, project: &str) -> Vec<Value> {
    let report = scratch.opless(&["test", project]).success().stdout;
    assert!(report.ends_with("1 passed, 0 failed, 0 updated\n"), "{report}");
    scratch.opless(&["render", project]).success().objects()
}

#[test]
fn the_starter_renders_without_a_remark_and_its_case_can_fail() {
    let project = starter();
    assert_eq!(project.opless(&["render", "--strict"]).success().stderr, "");
    let pod =
        find(&rendered(&project, "."), "Deployment", "shop")["spec"]["template"]["spec"].clone();
    assert_eq!(pod["containers"][0]["env"][0]["value"], "http://203.0.113.7:80");
    edit(&project, "templates/webapp/service.yaml.j2", "port: 80", "port: 81");
    project.opless(&["test"]).exits(1);
}

#[test]
fn chosen_names_stay_strings() {
    let scratch = Scratch::new();
    scratch
        .opless(&["new", "a b/é", "--kind", "No", "--group", "a.io", "--name", "on", "-n", "123"])
        .success();
    let metadata = &rendered(&scratch, "a b/é")[0]["metadata"];
    assert_eq!(metadata["annotations"]["opless.dev/source"], "a.io/No/123/on");
    assert_eq!(metadata["labels"]["opless.dev/pack"], "no");
}

#[test]
fn a_resource_may_be_called_like_one_of_the_own_files() {
    let scratch = Scratch::new();
    for name in ["case", "observed", "opless", "pack", "kustomization", "chart"] {
        scratch.opless(&["new", name, "--name", name]).success();
        find(&rendered(&scratch, name), "Deployment", name);
    }
}

#[test]
fn what_a_folder_of_manifests_loses_or_keeps_is_said() {
    let scratch = Scratch::new();
    let account = |metadata: &str| {
        format!("---\n{{apiVersion: v1, kind: ServiceAccount, metadata: {{{metadata}}}}}\n")
    };
    let local = "name: c, annotations: {config.kubernetes.io/local-config: 'true'}";
    scratch.write(
        "base/accounts.yaml",
        ["name: web-a", "name: web-b", "name: other", local].map(account).concat(),
    );
    scratch.write("base/kustomization.yaml", "namePrefix: dev-");
    let new = || scratch.opless(&["new", "demo", "--from-manifests", "base"]);
    new().exits(2).says("`namePrefix` would have no effect").says("pipe in `kustomize build base`");
    scratch.write("base/kustomization.yaml", "resources: [accounts.yaml]");
    new()
        .success()
        .says("ServiceAccount other keeps its name")
        .says("ServiceAccount c is left out");
    assert_eq!(rendered(&scratch, "demo").len(), 3);
    assert!(
        scratch
            .read("demo/templates/app/serviceaccount.yaml.j2")
            .contains("name: {{ metadata.name }}-b")
    );
}

#[test]
fn names_that_cannot_work_are_refused_before_anything_is_written() {
    let scratch = Scratch::new();
    for (flag, value) in [
        ("--kind", "web-app"),
        ("--kind", "../X"),
        ("--group", "apps"),
        ("--name", "../x"),
        ("-n", "A"),
    ] {
        scratch.opless(&["new", "demo", flag, value]).exits(2).says("cannot be");
    }
    // Only rendering shows that a Service's name cannot start with a digit.
    scratch.opless(&["new", "demo", "--name", "1st"]).exits(2).says("metadata.name");
    scratch
        .opless(&["new", "demo", "--from-builtin", "kongg"])
        .exits(2)
        .says("did you mean `kong`");
    assert!(!scratch.path().join("demo").exists());
}

#[test]
fn nothing_is_overwritten_or_half_made() {
    for taken in [
        "observed.yaml",
        "resources/shop.yaml",
        "templates/webapp/old.j2",
        "snapshots/basic.snap",
        "templates",
    ] {
        let scratch = Scratch::new();
        scratch.write(taken, "mine");
        let before = contents(&scratch);
        scratch.opless(&["new"]).exits(2);
        assert_eq!(contents(&scratch), before, "{taken}");
        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 1, "{taken}");
    }
    let project = starter();
    let before = contents(&project);
    project.opless(&["new"]).exits(2).says("would be overwritten: templates/webapp");
    assert_eq!(contents(&project), before);
}

#[cfg(unix)]
#[test]
fn a_link_that_leads_nowhere_is_not_written_through() {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink("elsewhere.yaml", scratch.path().join("observed.yaml")).unwrap();
    scratch.opless(&["new"]).exits(2).says("observed.yaml");
    assert!(!scratch.path().join("elsewhere.yaml").exists());
}

#[test]
fn a_project_gets_a_pack_and_a_case_but_no_new_manifest() {
    let project = starter();
    edit(&project, "opless.yaml", "packs: [templates]", "packs: [templates/webapp]");
    let files = contents(&project);
    let manifests = project.opless(&["render"]).success();
    project.opless(&["new", "--kind", "Tenant"]).success().says("templates/tenant");
    assert!(files.iter().all(|file| contents(&project).contains(file)));
    assert_eq!(project.opless(&["render"]), manifests);
    assert!(project.opless(&["test"]).success().stdout.contains("ok       tenant"));
}

#[test]
fn a_copy_of_each_builtin_pack_renders_what_the_pack_does() {
    let scratch = Scratch::new();
    let listing = scratch.opless(&["kinds", "--format", "json"]).success().json();
    for name in
        listing["packs"].as_array().unwrap().iter().map(|pack| pack["name"].as_str().unwrap())
    {
        scratch.opless(&["new", name, "--from-builtin", name]).success();
        scratch.opless(&["test", name]).success();
        scratch.opless(&["test", name, "--packs", &format!("builtin:{name}")]).success();
        assert!(
            scratch
                .read(format!("{name}/snapshots/basic.snap"))
                .contains(&format!("opless.dev/pack: {name}"))
        );
    }
    fs::remove_file(scratch.path().join("kong/templates/kong/dataplane/services.yaml.j2")).unwrap();
    scratch.opless(&["render", "kong"]).exits(2).says("has no template");
}

fn crd(kind: &str, scope: &str, spec: Value) -> String {
    let version = |name: &str, storage: bool| {
        let schema = json!({"type": "object", "properties": {"spec": spec}});
        json!({
            "name": name,
            "served": true,
            "storage": storage,
            "schema": {"openAPIV3Schema": schema},
        })
    };
    let plural = kind.to_lowercase() + "s";
    let names = json!({"kind": kind, "plural": plural});
    let spec = json!({
        "group": "a.io",
        "names": names,
        "scope": scope,
        "versions": [version("v1", true), version("v2", false)],
    });
    let head = json!({"name": format!("{plural}.a.io")});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": head,
        "spec": spec,
    })
    .to_string()
}

#[test]
fn a_crd_gets_a_resource_that_meets_its_schema_and_rules() {
    let spec = json!({
        "type": "object",
        "required": ["mode", "zone", "size", "peers", "key", "range"],
        "x-kubernetes-validations": [{"rule": "has(self.disk) || has(self.claim)"}],
        "properties": {
            "mode": {"type": "string", "enum": ["fast", "safe"]},
            "zone": {"type": "string", "pattern": "^[A-Z]{2}-\\d+(\\.\\d+)?$", "minLength": 5},
            "size": {"type": "integer", "minimum": 10, "exclusiveMinimum": true, "multipleOf": 4},
            "key": {"type": "string", "format": "byte"},
            "range": {"type": "string", "format": "cidr"},
            "peers": {"type": "array", "minItems": 1, "items": {
                "type": "object", "oneOf": [{"required": ["host"]}, {"required": ["ip"]}],
                "properties": {"host": {"type": "string"}, "ip": {"type": "string"}},
            }},
            "claim": {"type": "string"},
            "disk": {"type": "string"},
        },
    });
    let scratch = Scratch::new();
    scratch
        .opless_with(&["new", "demo", "--from-crd", "-"], crd("Store", "Cluster", spec))
        .success();
    let resource = support::objects(&scratch.read("demo/resources/example.yaml")).remove(0);
    assert_eq!(
        (&resource["apiVersion"], &resource["spec"]["size"]),
        (&json!("a.io/v1"), &json!(12))
    );
    assert_eq!(
        rendered(&scratch, "demo")[0]["metadata"]["annotations"]["opless.dev/source"],
        "a.io/Store//example"
    );
    edit(&scratch, "demo/resources/example.yaml", "mode: fast", "mode: slow");
    scratch.opless(&["render", "demo"]).exits(2).says("`spec.mode` cannot be `slow`");
}

#[test]
fn a_crd_whose_rules_cannot_be_guessed_takes_an_example() {
    let rules = json!([{"rule": "self.word == 'please'", "message": "say the word"}]);
    let spec = json!({
        "type": "object",
        "required": ["word"],
        "properties": {"word": {"type": "string"}},
        "x-kubernetes-validations": rules,
    });
    let scratch = Scratch::new();
    scratch
        .write("crds/door.json", crd("Door", "Namespaced", spec))
        .write("crds/b.json", crd("Bell", "Cluster", json!({})));
    scratch.write(
        "door.yaml",
        "{apiVersion: a.io/v2, kind: Door, metadata: {name: front}, spec: {word: please}}",
    );
    scratch
        .opless(&["new", "demo", "--from-crd", "crds"])
        .exits(2)
        .says("several CRDs")
        .says("--kind");
    scratch
        .opless(&["new", "demo", "--from-crd", "door.yaml"])
        .exits(2)
        .says("no CustomResourceDefinition");
    let args = ["new", "demo", "--from-crd", "crds", "--kind", "Door", "--example", "door.yaml"];
    scratch
        .opless(&["new", "draft", "--from-crd", "crds", "--kind", "Door"])
        .success()
        .says("say the word")
        .says("--example");
    assert!(!scratch.path().join("draft/fixtures").exists());
    scratch.opless(&["render", "draft"]).exits(2).says("no Kubernetes objects");
    scratch.write(
        "draft/resources/door.yaml",
        scratch.read("draft/resources/example.yaml.draft").replace("word: example", "word: please"),
    );
    assert_eq!(
        scratch.opless(&["render", "draft"]).success().objects()[0]["data"]["spec.yaml"],
        "word: please\n"
    );
    scratch.opless(&args).success();
    assert_eq!(rendered(&scratch, "demo")[0]["data"]["spec.yaml"], "word: please\n");
}

const CHART: &str = r#"
# Source: redis/templates/all.yaml
apiVersion: v1
kind: Namespace
metadata: {name: data}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: redis-rules, namespace: data, labels: {app.kubernetes.io/instance: redis}}
data:
  alert: |
    summary: {{ $labels.pod }} is down {% of %} {# times #} {{{ x }}}
    {%- if a -%}
      - {{- indented }} {{ range .Alerts }}

    end
  key: "{%- on -%}"
  enabled: "on"
  empty: ""
  name: redis
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: redis, namespace: data, annotations: {"a.io/note": "{{ raw }}: 1"}}
spec:
  replicas: 3
  selector: {matchLabels: {app: redis}}
  template:
    metadata: {labels: {app: redis}}
    spec:
      initContainers: [{name: 1st-step, image: busybox}]
      containers:
        - {name: redis, image: redis, args: [redis, "0644"], ports: [{name: redis, containerPort: 6379}], resources: {}}
        - {name: log-shipper, image: "shipper:1", envFrom: [{configMapRef: {name: redis-rules}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "system:redis"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: default, namespace: data}]
---
apiVersion: a.io/v1
kind: ClusterThing
metadata: {name: redis}
spec: {nothing: null, list: [[], {}, [1.5]], $overlay: {a: b}, "<<": {c: d}}
"#;

#[test]
fn a_pack_from_manifests_renders_those_manifests() {
    let scratch = Scratch::new();
    scratch.write("chart.yaml", CHART);
    scratch
        .opless(&["new", "demo", "--from-manifests", "chart.yaml"])
        .success()
        .says("ClusterThing is taken to be cluster-wide");
    scratch.write(
        "demo/opless.yaml",
        scratch.read("demo/opless.yaml") + "removal: {markers: false}\n",
    );
    let mut manifests = rendered(&scratch, "demo");
    for metadata in
        manifests.iter_mut().map(|manifest| manifest["metadata"].as_object_mut().unwrap())
    {
        for own in metadata.values_mut().filter_map(Value::as_object_mut) {
            own.retain(|key, _| !key.starts_with("opless.dev/"));
        }
        metadata.retain(|_, value| *value != json!({}));
    }
    assert_eq!(manifests, scratch.opless(&["render", "chart.yaml"]).success().objects());
}

#[test]
fn a_second_resource_of_a_pack_from_manifests_gets_objects_of_its_own() {
    let scratch = Scratch::new();
    scratch.opless_with(&["new", "--from-manifests", "-"], CHART).success();
    let second = "{apiVersion: example.com/v1, kind: App, metadata: {name: queue, namespace: \
         jobs}, spec: {logShipperImage: other}}";
    let manifests =
        scratch.write("resources/queue.yaml", second).opless(&["render"]).success().objects();
    let pod = &find(&manifests, "Deployment", "queue")["spec"]["template"];
    assert_eq!(pod["metadata"]["labels"]["app"], "queue");
    let [main, shipper] = [0, 1].map(|index| &pod["spec"]["containers"][index]);
    assert_eq!([&main["image"], &main["args"][0], &main["ports"][0]["name"]], ["redis"; 3]);
    assert_eq!(
        [&shipper["image"], &shipper["envFrom"][0]["configMapRef"]["name"]],
        ["other", "queue-rules"]
    );
    assert_eq!(
        find(&manifests, "ClusterRoleBinding", "system:queue")["subjects"][0]["namespace"],
        "jobs"
    );
}

#[test]
fn helms_labels_and_the_version_are_not_frozen_in_silence() {
    let labels = "{app: web, app.kubernetes.io/managed-by: Helm, helm.sh/chart: web-1.0.0, \
         app.kubernetes.io/version: '1.10'}";
    let chart = |selector: &str| {
        format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web, labels: {labels}}}, spec: {{selector: {{matchLabels: {selector}}},
              template: {{metadata: {{labels: {labels}}}, spec: {{containers: [{{name: web, image: 'web:1.10'}}]}}}}}}}}"
        )
    };
    let pod_labels = |scratch: &Scratch, project| {
        rendered(scratch, project)[0]["spec"]["template"]["metadata"]["labels"].clone()
    };
    let scratch = Scratch::new();
    let run = scratch
        .opless_with(&["new", "free", "--from-manifests", "-"], chart("{app: web}"))
        .success();
    run.says("left out: app.kubernetes.io/managed-by, helm.sh/chart")
        .says("restarts")
        .says("now `spec.version`");
    assert_eq!(
        pod_labels(&scratch, "free"),
        json!({"app": "web", "app.kubernetes.io/version": "1.10"})
    );
    edit(&scratch, "free/resources/web.yaml", "version: \"1.10\"", "version: \"2.0\"");
    assert!(!scratch.opless(&["render", "free"]).success().stdout.contains("version: \"1.10\""));

    // A selector cannot change, so what it names must stay.
    let run =
        scratch.opless_with(&["new", "held", "--from-manifests", "-"], chart(labels)).success();
    run.says(
        "keep today's value in the templates: app.kubernetes.io/managed-by, \
         app.kubernetes.io/version, helm.sh/chart",
    );
    assert_eq!(pod_labels(&scratch, "held")["app.kubernetes.io/managed-by"], "Helm");
    assert!(!scratch.read("held/resources/web.yaml").contains("version:"));
}

#[test]
fn a_secret_among_the_manifests_is_named_and_written_nowhere() {
    let scratch = Scratch::new();
    let input = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: \
         hunter2}}\n---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: db}}";
    let run = scratch
        .opless_with(&["new", "--from-manifests", "-"], input)
        .success()
        .says("Secret db is left out");
    assert!(!run.stderr.contains("hunter2"));
    assert!(
        contents(&scratch)
            .iter()
            .all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains("hunter2"))
    );
}

#[test]
fn a_mistake_in_the_manifests_is_shown_in_their_own_file() {
    let scratch = Scratch::new();
    scratch.write(
        "chart.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {debug: on}\n",
    );
    scratch
        .opless(&["new", "demo", "--from-manifests", "chart.yaml"])
        .exits(2)
        .says("chart.yaml:4:");
    scratch.opless_with(&["new", "demo", "--from-manifests", "-"], "").exits(2);
    assert!(!scratch.path().join("demo").exists());
}
