//! `adopt` on dumps. The take-overs on a real API server are in `tests/real/adopt`.

mod around;
mod changes;
mod losses;

use serde_json::{Value, json};

use crate::support::cluster::list;
use crate::support::{self, Run, Scratch};

const OWNER: &str =
    "{apiVersion: ops.example.com/v1, kind: Site, name: shop, uid: u-site, controller: true}";

fn object(text: &str) -> Value {
    support::objects(&format!("---\n{text}")).remove(0)
}

fn deployment(name: &str, label: &str, pod: &str) -> Value {
    object(&format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}, namespace: a}}, spec: {{selector: {{matchLabels: {{app: {label}}}}},
          template: {{metadata: {{labels: {{app: {label}}}}}, spec: {{containers: [{{name: web, image: 'web:1'}}], {pod}}}}}}}}}"
    ))
}

fn service(label: &str) -> Value {
    object(&format!(
        "{{apiVersion: v1, kind: Service, metadata: {{name: web, namespace: a}}, spec: \
         {{selector: {{app: {label}}}, ports: [{{port: 80}}]}}}}"
    ))
}

fn config(name: &str, data: Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "namespace": "a"},
        "data": data,
    })
}

/// The set of all fields of `value`, as a server would record it. Only lists of named entries have
/// keys.
fn fields(value: &Value) -> Value {
    match value {
        Value::Object(map) => {
            map.iter().map(|(key, value)| (format!("f:{key}"), fields(value))).collect()
        }
        Value::Array(items)
            if items.iter().all(|item| item["name"].is_string() && item["uid"].is_null()) =>
        {
            items
                .iter()
                .map(|item| (format!("k:{}", json!({"name": item["name"]})), fields(item)))
                .collect()
        }
        _ => json!({}),
    }
}

/// `object` as the manager `operator` made it, with `more` in its metadata.
fn live(mut object: Value, more: &str) -> Value {
    let metadata = serde_yaml::from_str::<Value>(&format!("{{uid: u-1, {more}}}")).unwrap();
    let mut owned = fields(&json!({"spec": object["spec"], "data": object["data"]}));
    owned.as_object_mut().unwrap().retain(|_, fields| *fields != json!({}));
    let entry = json!({
        "manager": "operator",
        "operation": "Update",
        "apiVersion": object["apiVersion"],
        "fieldsV1": owned,
    });
    object["metadata"].as_object_mut().unwrap().extend(metadata.as_object().unwrap().clone());
    object["metadata"]["managedFields"] = json!([entry]);
    object
}

fn owned(object: Value) -> Value {
    live(object, &format!("ownerReferences: [{OWNER}]"))
}

fn adopt(manifests: &[Value], cluster: &[Value], flags: &[&str]) -> Run {
    adopt_in(&project(manifests, ""), cluster, flags)
}

/// Each hazard as `CLASS KIND/NAME`.
#[track_caller]
fn all_hazards(run: &Run) -> Vec<String> {
    let report = run.json();
    let line = |hazard: &Value| {
        let [class, kind, name] =
            [&hazard["class"], &hazard["object"]["kind"], &hazard["object"]["name"]]
                .map(|text| text.as_str().unwrap_or(""));
        format!("{class} {kind}/{name}")
    };
    let listed = report["hazards"].as_array().unwrap_or_else(|| panic!("{run:?}"));
    let found: Vec<String> = listed.iter().map(line).collect();
    assert_eq!(
        (run.code, &report["safe"]),
        (i32::from(!found.is_empty()), &json!(found.is_empty()))
    );
    found
}

/// Those that say more than that something is new or changes.
#[track_caller]
fn hazards(manifests: &[Value], cluster: &[Value]) -> Vec<String> {
    let mut found = all_hazards(&adopt(manifests, cluster, &["--format", "json"]));
    found.retain(|line| !line.starts_with("change ") && !line.starts_with("new "));
    found
}

/// `object` with the YAML `value` at a JSON pointer.
fn with(mut object: Value, pointer: &str, value: &str) -> Value {
    let mut place = &mut object;
    for key in pointer.split('/') {
        place =
            if let Ok(index) = key.parse::<usize>() { &mut place[index] } else { &mut place[key] };
    }
    *place = serde_yaml::from_str(value).unwrap();
    object
}

fn web() -> Value {
    deployment("web", "web", "")
}

/// `object` as `manager` applied it on the server.
fn applied_by(manager: &str, object: Value, more: &str) -> Value {
    let object = with(live(object, more), "metadata/managedFields/0/manager", manager);
    with(object, "metadata/managedFields/0/operation", "Apply")
}

/// A project with these manifests and settings.
fn project(manifests: &[Value], settings: &str) -> Scratch {
    let project = Scratch::new();
    let head = "apiVersion: opless.dev/v1\nkind: Project\nresources: [all.json]\n";
    project.write("all.json", list(manifests)).write("opless.yaml", format!("{head}{settings}\n"));
    project
}

fn adopt_in(project: &Scratch, cluster: &[Value], flags: &[&str]) -> Run {
    project.opless_with(&[&["adopt", "--from", "-"], flags].concat(), list(cluster))
}

const JSON: &[&str] = &["--format", "json"];
const NONE: [&str; 0] = [];

#[test]
fn each_object_has_its_fate() {
    let manifests = [
        config("new", json!({"a": "1"})),
        config("same", json!({"a": "1"})),
        config("other", json!({"a": "2"})),
        deployment("rolls", "r", "hostname: new"),
        deployment("stuck", "new", ""),
    ];
    let cluster = [
        config("same", json!({"a": "1"})),
        config("other", json!({"a": "1"})),
        deployment("rolls", "r", "hostname: old"),
        deployment("stuck", "old", ""),
    ];
    let cluster = cluster.map(|object| live(object, ""));
    let report = adopt(&manifests, &cluster, &[])
        .exits(1)
        .says("5 hazards: 1 to clear by hand, 4 to keep or accept")
        .stdout;
    for line in [
        "created               ConfigMap a/new\n",
        "taken over unchanged  ConfigMap a/same\n",
        "changed in place      ConfigMap a/other\n",
        "restarts pods         Deployment a/rolls\n",
        "cannot be updated     Deployment a/stuck\n",
        "the server would refuse the change of spec.selector.matchLabels.app\n",
    ] {
        assert!(report.contains(line), "{line}{report}");
    }
}

#[test]
fn a_field_survives_unless_it_is_a_default_or_anothers() {
    let manifest = deployment("web", "web", "");
    let mut defaulted = deployment(
        "web",
        "web",
        "dnsPolicy: ClusterFirst, securityContext: {}, terminationGracePeriodSeconds: 30",
    );
    defaulted["spec"]["replicas"] = 8.into();
    let mut cluster = live(defaulted, "annotations: {mesh.example.com/id: '7'}");
    let injector = json!({
        "manager": "mesh",
        "operation": "Update",
        "fieldsV1": fields(&json!({"metadata": {"annotations": {"mesh.example.com/id": ""}}})),
    });
    cluster["metadata"]["managedFields"].as_array_mut().unwrap().push(injector);
    assert_eq!(hazards(std::slice::from_ref(&manifest), &[cluster]), [""; 0]);

    let mut more = deployment("web", "web", "terminationGracePeriodSeconds: 300");
    more["spec"]["template"]["spec"]["containers"][0]["env"] =
        json!([{"name": "PASSWORD", "value": "hunter2"}]);
    let cluster = [live(more, "")];
    let flags = ["--accept", "Deployment/web", "--format"];
    for format in ["text", "json"] {
        let run =
            adopt(std::slice::from_ref(&manifest), &cluster, &[&flags[..], &[format]].concat());
        let run = run.exits(1);
        assert!(
            run.stdout.contains("PASSWORD") && run.stdout.contains("terminationGracePeriodSeconds"),
            "{run:?}"
        );
        assert!(!format!("{run:?}").contains("hunter2"));
    }
}

#[test]
fn replicas_that_were_applied_and_are_no_longer_stated_are_a_hazard() {
    let mut running = deployment("web", "web", "");
    running["spec"]["replicas"] = 8.into();
    let running = applied_by("argocd-controller", running, "");
    assert_eq!(hazards(&[deployment("web", "web", "")], &[running]), ["serving Deployment/web"]);
}

#[test]
fn only_the_old_owners_hold_on_an_object_is_a_hazard() {
    let pod =
        "volumes: [{name: a, configMap: {name: used}}, {name: b, configMap: {name: renewed}}]";
    let others = "ownerReferences: [{apiVersion: vault.example.org/v1, kind: Lease, name: x, uid: \
         u-2}], finalizers: [vault.example.org/keep]";
    let cluster = [
        owned(deployment("web", "web", pod)),
        live(
            config("used", json!({})),
            &format!("ownerReferences: [{OWNER}], finalizers: [ops.example.com/wait]"),
        ),
        live(config("renewed", json!({})), others),
        owned(config("spare", json!({}))),
        live(
            config("unrelated", json!({})),
            &format!("ownerReferences: [{}]", OWNER.replace("shop", "blog")),
        ),
    ];
    let found = hazards(&[deployment("web", "web", pod)], &cluster);
    assert_eq!(
        found,
        [
            "left ConfigMap/spare",
            "owner ConfigMap/used",
            "owner Deployment/web",
            "finalizer ConfigMap/used"
        ]
    );
}

#[test]
fn what_was_left_behind_is_a_hazard_while_it_serves() {
    let mark = "annotations: {opless.dev/left-by: Site a/shop}";
    let manifests = [config("new", json!({}))];
    let mut old = live(deployment("old", "old", ""), mark);
    let spare = live(config("spare", json!({})), mark);
    assert_eq!(hazards(&manifests, &[spare.clone(), old.clone()]), ["left Deployment/old"]);
    old["spec"]["replicas"] = 0.into();
    let report = adopt(&manifests, &[spare, old], &[]).success().stdout;
    assert!(report.contains("left behind           ConfigMap a/spare\n"), "{report}");
}

#[test]
fn pods_need_what_exists_or_is_rendered_or_is_asked_for() {
    let secret = |name: &str, optional: bool| {
        format!("{{name: {name}, secret: {{secretName: {name}, optional: {optional}}}}}")
    };
    let volumes = [("there", false), ("issued", false), ("spare", true), ("absent", false)]
        .map(|(name, optional)| secret(name, optional));
    let certificate = object(
        "{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: c, namespace: \
         a}, spec: {secretName: issued}}",
    );
    let manifests = [
        deployment("web", "web", &format!("volumes: [{}]", volumes.join(", "))),
        certificate.clone(),
    ];
    let there = object("{apiVersion: v1, kind: Secret, metadata: {name: there, namespace: a}}");
    let cluster = [live(deployment("x", "x", ""), ""), live(certificate, ""), there];
    assert_eq!(hazards(&manifests, &cluster), ["missing Deployment/web"]);
    assert!(adopt(&manifests, &cluster, &[]).stdout.contains("it needs Secret a/absent,"));
    // With no Secret in the dump, nothing can be said.
    assert_eq!(hazards(&manifests, &cluster[..2]), ["unread Deployment/web"; 2]);
}

#[test]
fn a_service_must_keep_both_the_pods_that_run_and_their_successors() {
    let cluster = [live(deployment("old", "old", ""), ""), live(service("old"), "")];
    assert_eq!(
        hazards(&[deployment("new", "new", ""), service("new")], &cluster),
        ["serving Service/web"]
    );
    assert_eq!(hazards(&[deployment("new", "new", ""), service("old")], &cluster), [""; 0]);

    let mut tiered = deployment("old", "old", "");
    let mut selector = service("old");
    tiered["spec"]["template"]["metadata"]["labels"]["tier"] = "front".into();
    selector["spec"]["selector"] = json!({"tier": "front"});
    let found = hazards(&[deployment("old", "old", "")], &[live(tiered, ""), live(selector, "")]);
    assert_eq!(found, ["serving Service/web"]);
}

#[test]
fn a_dump_that_cannot_say_is_not_called_safe() {
    let manifests = [service("web")];
    let plain = service("web");
    assert_eq!(hazards(&manifests, &[plain]), ["unread /"]);
    assert_eq!(hazards(&manifests, &[config("x", json!({}))]), ["unread /"]);
    let cluster = [live(service("web"), "")];
    adopt(&manifests, &cluster, &[]).success().says("holds none of these kinds");
    assert_eq!(adopt(&manifests, &cluster, &["--strict"]).exits(2).stdout, "");
}

#[test]
fn an_object_whose_manifest_waits_is_not_taken_for_one_that_is_left_behind() {
    let project = Scratch::new();
    project.opless(&["new", "--namespace", "a"]).success();
    project.write("observed.yaml", "{apiVersion: opless.dev/v1, kind: Snapshot}");
    project.write(
        "templates/webapp/deployment.yaml.j2",
        "{% set service = observed.get('v1', 'Service', 'shop') %}\napiVersion: apps/v1\n\
         kind: Deployment\nmetadata: {name: shop}\nspec: {{ spec }}\n",
    );
    let cluster = list(&[owned(deployment("shop", "shop", "")), service("other")]);
    let report = project.opless_with(&["adopt", "--from", "-"], cluster).exits(1).stdout;
    assert!(
        report.contains("WebApp a/shop: it waits (")
            && report.contains("may then take over Deployment a/shop"),
        "{report}"
    );
    assert!(!report.contains("left"), "{report}");

    let unowned = list(&[live(deployment("shop", "shop", ""), ""), service("other")]);
    let report = project.opless_with(&["adopt", "--from", "-"], unowned).exits(1).stdout;
    assert!(report.contains("shop:$waits'"), "{report}");
}

#[test]
fn a_field_that_is_newer_than_its_pack_is_said_to_be() {
    let export = "{apiVersion: kamaji.clastix.io/v1alpha1, kind: DataStore, metadata: {name: a}, \
         spec: {driver: etcd, endpoints: ['a:1'], shards: 2}}";
    let run = Scratch::new()
        .opless_with(&["render", "-"], export)
        .exits(2)
        .says("`spec.shards` is not a known field");
    run.says("follows: Kamaji of August 2026")
        .says("if the field is newer than this, the pack does not know it yet");
}

#[cfg(unix)]
#[test]
fn the_script_passes_any_name_as_it_is_and_leaves_alone_what_is_being_deleted() {
    let name = "it's $(touch broken) `touch broken`";
    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "Role",
        "metadata": {"name": name, "namespace": "a"},
    });
    let going = format!(
        "ownerReferences: [{OWNER}], deletionTimestamp: '2030-01-02T03:04:05Z', finalizers: \
         [ops.example.com/wait]"
    );
    let cluster = [owned(role.clone()), live(deployment("web", "web", ""), &going)];
    let script = adopt(&[role, deployment("web", "web", "")], &cluster, &["--format", "script"])
        .exits(1)
        .stdout;
    assert!(
        script.contains("#   hazard (finalizer): Deployment a/web")
            && !script.contains("drop finalizers"),
        "{script}"
    );

    let scratch = Scratch::new();
    let kubectl = "kubectl() { printf '%s\\n' \"$@\" >> calls; case $* in *deletionTimestamp*) \
         echo u-1;; *range*) echo other; echo u-site;; esac; }\n";
    Run::of(
        support::program("sh")
            .current_dir(scratch.path())
            .args(["-c", &format!("{kubectl}{script}")]),
    )
    .success();
    let calls = scratch.read("calls");
    assert!(
        calls.contains(&format!("\npatch\nRole.v1.rbac.authorization.k8s.io/{name}\n")),
        "{calls}"
    );
    assert!(
        calls.contains(r#""remove", "path": "/metadata/ownerReferences/1""#)
            && !calls.contains("\ndelete\n"),
        "{calls}"
    );
    assert!(!scratch.path().join("broken").exists());
}

#[test]
fn a_packs_hazards_see_live_facts_or_the_exports_status_and_nothing_else_runs_them() {
    let page = std::fs::read_to_string(support::repo().join("docs/adopt.md"))
        .unwrap()
        .replace("\r\n", "\n");
    let block =
        |start: &str| page.split_once(start).unwrap().1.split_once("```").unwrap().0.to_owned();
    let project = Scratch::new();
    let head = "apiVersion: opless.dev/v1\nkind: Pack\nname: cache\nrenders: [{apiVersion: v1, \
         kind: ConfigMap}]\n";
    project
        .write("pack/pack.yaml", head.to_owned() + &block("```yaml\n"))
        .write("pack/shards.yaml.j2", block("```jinja\n"));
    project.write(
        "pack/schema.yaml",
        "{type: object, properties: {spec: {type: object, properties: {shards: {type: integer}}}}}",
    );
    project
        .write("pack/cache.yaml.j2", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: cache}\n");
    project.write(
        "opless.yaml",
        "{apiVersion: opless.dev/v1, kind: Project, packs: [pack], resources: [cache.json]}",
    );
    let cache = |status: Value| {
        json!({
            "apiVersion": "example.com/v1",
            "kind": "Cache",
            "metadata": {"name": "c", "namespace": "a"},
            "spec": {"shards": 2},
            "status": status,
        })
    };
    let stated = |cluster: &[Value]| {
        let cluster = [cluster, &[config("x", json!({}))]].concat();
        project.opless_with(&["adopt", "--from", "-", "--format", "json"], list(&cluster)).json()["hazards"][0].clone()
    };

    project.write("cache.json", cache(Value::Null).to_string());
    assert_eq!(stated(&[])["class"], "unread");
    assert_eq!(stated(&[cache(json!({"shards": 2}))]), Value::Null);
    let hazard = stated(&[cache(json!({"shards": 5}))]);
    assert_eq!(
        [&hazard["class"], &hazard["field"], &hazard["byHand"]],
        ["pack", "spec.shards", "set it to 5"]
    );
    project.write("cache.json", cache(json!({"shards": 4})).to_string());
    assert_eq!(stated(&[])["byHand"], "set it to 4");

    assert_eq!(project.opless(&["render", "--strict"]).success().stderr, "");
    assert!(!project.opless(&["observe", "--rbac"]).success().stdout.contains("caches"));
}
