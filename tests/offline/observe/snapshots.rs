//! What `observe` writes, and when it writes nothing.

use serde_json::{Value, json};

use super::observe;
use crate::support::cluster::list;
use crate::support::shop::{self, applied, deployment, service, snapshot};
use crate::support::{find, objects};

const ADDRESS: Option<&str> = Some("203.0.113.7");

fn system_namespace(uid: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": "kube-system", "uid": uid},
    })
}

fn names(objects: &Value) -> Vec<&str> {
    objects
        .as_array()
        .unwrap()
        .iter()
        .map(|object| object["metadata"]["name"].as_str().unwrap())
        .collect()
}

#[test]
fn the_first_snapshot_holds_what_was_looked_up_and_renders_like_the_dump() {
    let project = shop::project();
    let dump = [service("shop", ADDRESS), service("other", ADDRESS), system_namespace("a1")];
    let run = observe(&project, &dump, &[]).success();
    assert_eq!(
        (&*run.stdout, &*run.stderr),
        ("", "created observed.yaml\ncreated opless-ledger/local.txt\n")
    );
    assert_eq!(
        snapshot(&project),
        json!({
            "apiVersion": "opless.dev/v1",
            "kind": "Snapshot",
            "cluster": "local",
            "clusterId": "a1",
            "covers": [{"apiVersion": "v1", "kind": "Service", "namespace": "retail", "name": "shop"}],
            "fields": {"v1/Service": ["status.loadBalancer.ingress.ip"]},
            "items": [{
                "apiVersion": "v1",
                "kind": "Service",
                "metadata": {"name": "shop", "namespace": "retail"},
                "status": {"loadBalancer": {"ingress": [{"ip": "203.0.113.7"}]}},
            }],
        })
    );
    let from_dump = project.opless_with(&["render", "--observed", "-"], list(&dump)).success();
    assert_eq!(project.opless(&["render"]).success(), from_dump);
}

#[test]
fn unrelated_changes_and_the_sync_itself_change_no_byte() {
    let project = shop::project();
    observe(&project, &[service("shop", ADDRESS)], &[]).success();
    // Nor is a file rewritten that a formatter has been over.
    let before = serde_json::to_string_pretty(&snapshot(&project)).unwrap();
    project.write("observed.yaml", &before);

    let mut touched = service("shop", ADDRESS);
    touched["metadata"]["resourceVersion"] = "99".into();
    touched["metadata"]["annotations"] = json!({"note": "hello"});
    touched["spec"]["clusterIP"] = "10.96.0.10".into();
    let own = deployment("203.0.113.7");
    let mut foreign = own.clone();
    foreign["metadata"]["name"] = "theirs".into();
    foreign["metadata"]["annotations"]["opless.dev/source"] =
        "example.com/App/retail/theirs".into();
    let mut copy = own.clone();
    copy["metadata"]["name"] = "made-by-a-controller".into();
    copy["metadata"]["ownerReferences"] = json!([{"controller": true}]);
    let run = observe(
        &project,
        &[applied(&foreign), copy, service("new", None), applied(&own), touched],
        &[],
    )
    .success();
    assert_eq!((&*run.stderr, project.read("observed.yaml")), ("", before));
}

#[test]
fn a_real_change_is_reported_once() {
    let project = shop::project();
    observe(&project, &[service("shop", ADDRESS)], &[]).success();
    let moved = [service("shop", Some("203.0.113.8"))];
    let result =
        || observe(&project, &moved, &["--format", "json"]).success().json()["snapshots"].clone();
    assert_eq!(
        result(),
        json!([{"cluster": "local", "file": "observed.yaml", "result": "updated"}])
    );
    assert_eq!(result()[0]["result"], "unchanged");
}

#[test]
fn lookups_that_depend_on_lookups_settle() {
    let observes = "  - {apiVersion: v1, kind: ConfigMap, fields: [data.next]}";
    let chain = r#"end: {{ observed.get("v1", "Service", observed.get("v1", "ConfigMap", observed.get("v1", "ConfigMap", "a").data.next).data.next).status.loadBalancer.ingress[0].ip }}"#;
    let project = shop::project_reading(observes, chain);
    let link = |name, next| {
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": name, "namespace": "retail"},
            "data": {"next": next},
        })
    };
    let dump = |first| {
        [
            link("a", first),
            link("b", "x"),
            link("c", "y"),
            service("x", ADDRESS),
            service("y", ADDRESS),
        ]
    };
    observe(&project, &dump("b"), &["--strict"]).success();
    assert_eq!(names(&snapshot(&project)["items"]), ["a", "b", "x"]);
    // What only the old facts led to is dropped.
    observe(&project, &dump("c"), &["--strict"]).success();
    assert_eq!(names(&snapshot(&project)["items"]), ["a", "c", "y"]);
}

#[test]
fn a_wider_question_covers_a_narrower_one_and_all_keeps_whole_kinds() {
    let both = r#"n: "{{ observed.covers("v1", "Service", "shop") }} {{ observed.list("v1", "Service", namespace="retail") | length }}""#;
    let project = shop::project_reading("", both);
    let mut elsewhere = service("far", None);
    elsewhere["metadata"]["namespace"] = "away".into();
    let dump = [service("shop", None), service("near", None), elsewhere];
    observe(&project, &dump, &[]).success();
    assert_eq!(
        snapshot(&project)["covers"],
        json!([{"apiVersion": "v1", "kind": "Service", "namespace": "retail"}])
    );
    assert_eq!(
        find(&project.opless(&["render"]).success().objects(), "ConfigMap", "facts")["data"]["n"],
        "true 2"
    );

    observe(&project, &dump, &["--all"]).success();
    assert_eq!(snapshot(&project)["covers"], json!([{"apiVersion": "v1", "kind": "Service"}]));
    assert_eq!(names(&snapshot(&project)["items"]), ["far", "near", "shop"]);
}

#[test]
fn a_kind_that_the_dump_lacks_is_not_observed_rather_than_absent() {
    let project = shop::project();
    observe(&project, &[system_namespace("a1")], &[])
        .success()
        .says("holds no Service, so that kind is not observed");
    assert_eq!(snapshot(&project)["covers"], json!([]));
    project.opless(&["render"]).success().says("Service retail/shop is not observed");
    observe(&project, &[system_namespace("a1")], &["--strict"]).exits(2);
}

#[test]
fn another_cluster_is_refused_until_it_is_replaced() {
    let project = shop::project();
    observe(&project, &[service("shop", ADDRESS), system_namespace("a1")], &[]).success();
    let before = project.read("observed.yaml");
    let other = [service("shop", None), system_namespace("b2")];
    observe(&project, &other, &[])
        .exits(2)
        .says("its `clusterId` is a1, and this one's is b2")
        .says("--replace");
    // A dump that cannot say which cluster it is from keeps the id.
    observe(&project, &[service("shop", ADDRESS)], &[]).success();
    assert_eq!(project.read("observed.yaml"), before);

    observe(&project, &other, &["--replace"]).success();
    assert_eq!(snapshot(&project)["clusterId"], "b2");
}

#[test]
fn a_damaged_snapshot_needs_replace_and_an_empty_one_does_not() {
    let project = shop::project();
    let dump = [service("shop", ADDRESS)];
    project.write("observed.yaml", "<<<<<<< HEAD\nkind: [\n");
    observe(&project, &dump, &[]).exits(2).says("observe --replace");
    assert!(project.read("observed.yaml").starts_with("<<<"));
    observe(&project, &dump, &["--replace"]).success();
    project.write("observed.yaml", "");
    observe(&project, &dump, &[]).success();
    assert_eq!(names(&snapshot(&project)["items"]), ["shop"]);
}

#[test]
fn an_invalid_project_leaves_the_file_but_a_fail_does_not() {
    let project = shop::project();
    observe(&project, &[service("shop", ADDRESS)], &[]).success();
    let before = project.read("observed.yaml");
    let useless = [service("shop", Some("0.0.0.0"))];
    project.write("resources/shop.yaml", shop::app("shop", "{imge: x}"));
    observe(&project, &useless, &[]).exits(2).says("imge");
    assert_eq!(project.read("observed.yaml"), before);

    project.write("resources/shop.yaml", shop::app("shop", "{}"));
    observe(&project, &useless, &[])
        .success()
        .says("that address is of no use")
        .says("updated observed.yaml");
    project.opless(&["render"]).exits(2).says("that address is of no use");
    // The last good Deployment outlives the failure.
    observe(&project, &[service("shop", None)], &[]).success();
    assert!(project.opless(&["render"]).success().objects().contains(&deployment("203.0.113.7")));
}

#[test]
fn external_kinds_stay_where_they_are() {
    let observes = "  - {apiVersion: cloud.test/v1, kind: Zone, scope: Cluster, external: true, \
         fields: [spec.id]}";
    let project = shop::project_reading(
        observes,
        r#"id: {{ observed.get("cloud.test/v1", "Zone", "z").spec.id }}"#,
    );
    let zone = json!({
        "apiVersion": "cloud.test/v1",
        "kind": "Zone",
        "metadata": {"name": "z"},
        "spec": {"id": "z-1"},
    });
    let rendered_id = || {
        find(&project.opless(&["render"]).success().objects(), "ConfigMap", "facts")["data"]["id"]
            .clone()
    };

    // With no export, it is not observed, and never absent.
    observe(&project, &[service("shop", None)], &["--all"]).success().says("1 resource waiting");
    assert!(!project.read("observed.yaml").contains("Zone"));

    project.write("cloud.json", zone.to_string());
    shop::configure(&project, "observed: [observed.yaml, cloud.json]\npacks: [pack]");
    observe(&project, &[service("shop", None)], &["--strict"]).success();
    assert!(!project.read("observed.yaml").contains("Zone"));
    assert_eq!((project.read("cloud.json"), rendered_id()), (zone.to_string(), json!("z-1")));

    shop::configure(&project, "observed: [observed.yaml]\npacks: [pack]");
    project.write("observed.yaml", zone.to_string());
    for _ in 0..2 {
        observe(&project, &[service("shop", None)], &["--strict"]).success();
        assert_eq!((&snapshot(&project)["items"], rendered_id()), (&json!([zone]), json!("z-1")));
    }
}

#[test]
fn no_secret_reaches_a_snapshot() {
    let observes = "  - {apiVersion: v1, kind: Secret, fields: [metadata.annotations]}";
    let project = shop::project_reading(
        observes,
        r#"by: {{ observed.get("v1", "Secret", "key").metadata.annotations.by }}"#,
    );
    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "key", "namespace": "retail", "annotations": {"by": "me"}},
        "data": {"key": "aHVudGVyMg=="},
    });
    observe(&project, &[applied(&secret)], &["--strict"]).success();
    assert_eq!(snapshot(&project)["items"][0]["metadata"]["annotations"], json!({"by": "me"}));
    assert!(!project.read("observed.yaml").contains("aHVudGVyMg"));
}

#[test]
fn each_cluster_has_its_own_file_and_source() {
    let project = shop::project_reading(
        "",
        r#"ip: {{ observed.get("v1", "Service", "shop", cluster="east").status.loadBalancer.ingress[0].ip }}"#,
    );
    shop::configure(&project, "observed: [observed.yaml, east=facts/east.json]\npacks: [pack]");
    project.write(".east.json", service("shop", ADDRESS).to_string());
    observe(&project, &[service("shop", None)], &[]).success().says("the cluster east is not read");
    observe(&project, &[service("shop", None)], &["--from", "east=.east.json", "--strict"])
        .success();
    let east: Value = serde_json::from_str(&project.read("facts/east.json")).unwrap();
    assert_eq!((&east["cluster"], names(&east["items"])), (&json!("east"), vec!["shop"]));
    assert_eq!(snapshot(&project)["items"], json!([]));

    let run = observe(&project, &[service("shop", Some("203.0.113.8"))], &["--cluster", "east"])
        .success();
    assert_eq!(run.stderr, "updated facts/east.json\n");
}

#[test]
fn mistakes_in_the_flags_are_explained() {
    let project = shop::project();
    let refused = |args: &[&str], text: &str| {
        _ = project.opless(&[&["observe"], args].concat()).exits(2).says(text)
    };
    refused(&["--context", "locl=a"], "did you mean `local`?");
    refused(&["--context", "a", "--from", "b"], "the cluster local is given twice");
    refused(&["--from", "absent.yaml"], "cannot read absent.yaml");
    refused(&["--observed", "east=east.yaml"], "nothing says where to read the cluster east");
    refused(&["--observed", "resources"], "not a file that `observe` could write");
    refused(&["--exec", "true"], "--watch");
    observe(&project, &[service("shop", None)], &[]).success();
    refused(&["--from", "observed.yaml"], "this is a snapshot");
    project.write(
        ".page.json",
        r#"{"apiVersion": "v1", "kind": "List", "metadata": {"continue": "x"}, "items": []}"#,
    );
    refused(&["--from", ".page.json"], "only one page");
    shop::configure(&project, "packs: [pack]");
    refused(&[], "names no snapshot to write");
}

#[test]
fn the_role_lists_only_what_packs_observe() {
    let observes =
        "  - {apiVersion: a.test/v1, kind: Gateway}\n  - {apiVersion: a.test/v1, kind: Policy}
  - {apiVersion: a.test/v2, kind: Policy}\n  - {apiVersion: a.test/v1, kind: Class}
  - {apiVersion: cloud.test/v1, kind: Zone, external: true}\n  - {apiVersion: v1, kind: Secret}";
    let run = shop::project_reading(observes, "a: b")
        .opless(&["observe", "--rbac"])
        .success()
        .says("can list Secrets");
    let verbs = ["list", "watch"];
    assert_eq!(
        objects(&run.stdout)[0]["rules"],
        json!([
            {"apiGroups": [""], "resources": ["namespaces"], "resourceNames": ["kube-system"], "verbs": ["get"]},
            {"apiGroups": [""], "resources": ["secrets", "services"], "verbs": verbs},
            {"apiGroups": ["a.test"], "resources": ["classes", "gateways", "policies"], "verbs": verbs},
        ])
    );
}
