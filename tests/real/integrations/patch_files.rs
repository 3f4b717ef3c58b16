//! A patch file gives the same objects in opless as in kustomize.

use serde_json::Value;

use crate::support::{Run, Scratch, program};

const OBJECTS: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: till, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: till}}
  template:
    metadata: {labels: {app: till}}
    spec:
      nodeSelector: {disk: fast}
      containers:
        - name: main
          image: till:1
          args: [one, two]
          env: [{name: A, value: a}, {name: B, value: b}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: till, namespace: shop}, data: {k: v}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: spare, namespace: shop}, data: {k: v}}
";

const MERGES: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: till, namespace: shop, labels: {tier: gold}}
spec:
  replicas: null
  template:
    spec:
      nodeSelector: {$patch: replace, zone: a}
      containers:
        - name: main
          args: [three]
          env: [{name: A, value: new}, {name: B, $patch: delete}]
---
{$patch: delete, apiVersion: v1, kind: ConfigMap, metadata: {name: spare, namespace: shop}}
";

const ANY_NAME: &str = "apiVersion: v1
kind: ConfigMap
metadata: {name: any, namespace: other}
data: {more: x}
";

const OPERATIONS: &str = "- {op: test, path: /spec/replicas, value: 2}
- {op: add, path: /spec/template/spec/containers/0/args/-, value: last}
- {op: add, path: /spec/template/spec/containers/0/args/0, value: first}
- {op: replace, path: /spec/template/spec/containers/0/args/1, value: second}
- {op: remove, path: /spec/template/spec/containers/0/env/0}
- {op: replace, path: /spec/paused, value: true}
- {op: add, path: /metadata/annotations/example.com~1note, value: a}
- {op: copy, from: /spec/template/metadata/labels, path: /metadata/labels}
- {op: move, from: /spec/replicas, path: /spec/minReadySeconds}
- {op: replace, path: /metadata/name, value: renamed}
";

const IN_JSON: &str = r#"[{"op": "add", "path": "/data/0", "value": "zero"}]"#;

fn sorted(run: Run) -> Vec<Value> {
    let mut objects = run.success().objects();
    objects.sort_by_key(|object| format!("{} {}", object["kind"], object["metadata"]["name"]));
    objects
}

#[test]
#[ignore = "needs kustomize"]
fn both_forms_give_what_kustomize_gives() {
    for (patch, target, renames) in [
        (MERGES, "", false),
        (ANY_NAME, ", target: {kind: ConfigMap}", false),
        (ANY_NAME, ", target: {kind: ConfigMap, name: spare}", true),
        (OPERATIONS, ", target: {group: apps, kind: Deployment, name: till}", true),
        (IN_JSON, ", target: {kind: ConfigMap}", false),
    ] {
        let ours = format!(
            "apiVersion: opless.dev/v1\nkind: Project\nresources: [objects.yaml]\n\
             patches: [{{file: patch.yaml{target}, rename: {renames}}}]"
        );
        let theirs = format!(
            "resources: [objects.yaml]\n\
             patches: [{{path: patch.yaml{target}, options: {{allowNameChange: {renames}}}}}]"
        );
        let project = Scratch::new();
        project.write("objects.yaml", OBJECTS).write("patch.yaml", patch);
        project.write("opless.yaml", ours).write("kustomization.yaml", theirs);
        let built = Run::of(program("kustomize").arg("build").arg(project.path()));
        assert_eq!(sorted(project.opless(&["render"])), sorted(built), "{patch}");
    }
}
