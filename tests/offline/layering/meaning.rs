//! A setting means what it says: a slip in one is an error, and never another meaning.

use serde_json::json;

use super::*;
use crate::support::find;

/// Each place that takes a target, with `TARGET` for it.
const PLACES: [&str; 4] = [
    "patches: [{target: TARGET, patch: {metadata: {labels: {a: b}}}}]",
    "removal: {protect: [TARGET]}",
    "removal: {free: [TARGET]}",
    "drift: {ignore: [{target: TARGET, fields: [spec]}]}",
];

#[test]
fn a_slip_in_any_target_is_an_error_for_every_cluster_that_it_could_reach() {
    for (target, message) in [
        ("{kind: Pod, namespace: }", "`namespace` has no value"),
        ("{kind: Pod, name: ''}", "`name` has no value"),
        ("{kind: Pod, labels: {}}", "`labels` has no value"),
        ("{kind: PVC}", "did you mean `PersistentVolumeClaim`?"),
        ("{kind: configmaps}", "did you mean `ConfigMap`?"),
        ("{kind: Pod, clusters: env!=prdo}", "did you mean `prod`?"),
        ("{kind: Pod, clusters: '!regoin'}", "did you mean `region`?"),
    ] {
        for place in PLACES {
            let project = fleet(&place.replace("TARGET", target));
            render(&project, "eu").exits(2).says(message).says("opless.yaml:8");
        }
    }
}

#[test]
fn a_target_names_only_what_something_knows() {
    for (target, message) in [
        ("{kind: Database}", "there is no kind `Database`"),
        ("{group: apps, kind: Pod}", "the group `apps` has no Pod"),
        ("{group: exampel.com}", "did you mean `example.com`?"),
        ("{kind: Pod, cluster: ue}", "the project has no cluster `ue`"),
    ] {
        for place in PLACES {
            fleet(&place.replace("TARGET", target)).opless(&["check"]).exits(2).says(message);
        }
    }
    let known = "removal: {protect: [{group: '', kind: Secret}, {kind: Web}, {namespace: ''}]}";
    fleet(known).opless(&["check", "--strict"]).success();
    let project = fleet("");
    project.write("opless.yaml", file("packs: [pack]\nremoval: {free: [{clusters: env!=prod}]}"));
    project.opless(&["check"]).exits(2).says("names the label `env`");
}

#[test]
fn a_kind_may_be_known_in_another_cluster_or_only_to_the_ledger() {
    let layer = "layers: [{path: prod, clusters: env=prod}]";
    let project = fleet(&format!("output: out\n{layer}\nremoval: {{protect: [{{kind: Rule}}]}}"));
    project.write("prod/rule.yaml", "{apiVersion: a.test/v1, kind: Rule, metadata: {name: a}}");
    project.opless(&["render"]).success();
    render(&project, "dev").success();
    project.write("prod/rule.yaml", "");
    project.opless(&["render"]).exits(2).says("Rule a (protected)");

    let project = fleet("extends: [org.yaml]");
    project.write("org.yaml", file("removal: {protect: [{kind: Certificate}]}"));
    project.opless(&["check", "--strict"]).success();
    project.write("org.yaml", file("removal: {protect: [{kind: sts}]}"));
    project.opless(&["check"]).exits(2).says("did you mean `StatefulSet`?");
}

#[test]
fn every_selector_names_only_labels_and_values_that_a_cluster_has() {
    for selector in ["env!=prdo", "env notin (dev,prdo)", "env in (dev,prdo)", "env=dev,!regoin"] {
        let project = fleet(&format!("layers: [{{path: dev.yaml, clusters: '{selector}'}}]"));
        project.write("dev.yaml", file("values: {web: {size: 0}}"));
        render(&project, "eu").exits(2).says("which no cluster has").says("opless.yaml:8");

        let project = fleet("");
        project.opless(&["check", "--clusters", selector]).exits(2).says("which no cluster has");
        project.write("apps/lab.yaml", web("lab", &format!("opless.dev/clusters: '{selector}'")));
        render(&project, "eu").exits(2).says("which no cluster has").says("lab.yaml:5");
    }
}

#[test]
fn a_setting_with_no_value_does_not_fall_back_to_its_default() {
    for key in ["namespace", "podSecurity", "output"] {
        let project = fleet(&format!("{key}:"));
        project.opless(&["check"]).exits(2).says(&format!("`{key}` has no value"));
    }
    let lost =
        "patches: [{target: {kind: Pod}, patch: {spec: {containers: [{name: web, args: }]}}}]";
    fleet(lost).opless(&["check"]).exits(2).says("`args` has no value");
    fleet(&lost.replace("args: ", "args: null")).opless(&["check"]).success();
    fleet("patches:\nvalues:\n").opless(&["check", "--strict"]).success();
}

/// Version 2 calls `size` `scale`, and dev has it.
fn rollout(shared: &str, next: &str) -> Scratch {
    let layers = "layers: [{path: next.yaml, clusters: env=dev}]";
    let project = fleet(&format!("values: {{web: {{{shared}}}}}\n{layers}"));
    add_pack(&project, "next");
    replace(&project, "next/pack.yaml", "values: {size", "version: 2.0.0\nvalues: {scale");
    replace(&project, "next/pod.j2", "values.size", "values.scale");
    project.write("next.yaml", file(&format!("packs: [next]\nvalues: {{web: {{{next}}}}}")));
    project
}

#[test]
fn a_value_that_a_clusters_version_lacks_is_never_dropped_in_silence() {
    const LACKS: &str = "`web.size` is not a value of version 2.0.0 of the pack";
    let project = rollout("", "size: 12");
    render(&project, "dev").exits(2).says(&format!("error: {LACKS}")).says("next.yaml:4");
    render(&project, "eu").success();

    let project = rollout("size: 12", "");
    render(&project, "dev").success().says(&format!("warning: {LACKS}"));
    project.opless(&["check", "--cluster", "eu", "--strict"]).success();

    let project = rollout("", "");
    replace(&project, "opless.yaml", "{env: dev}", "{env: dev}, values: {web: {size: 2}}");
    render(&project, "dev").exits(2).says(LACKS);

    let project = rollout("size: 12", "size: null, scale: 12");
    project.opless(&["check", "--strict"]).success();
    project.opless(&["kinds"]).success();
    for cluster in ["dev", "eu"] {
        assert_eq!(container(&project, cluster)["args"][0], "12");
    }
}

#[test]
fn values_for_a_pack_that_none_of_their_clusters_has_are_an_error() {
    let layers =
        "layers: [{path: dev.yaml, clusters: env=dev}, {path: prod.yaml, clusters: env=prod}]";
    let project = fleet(&format!("{layers}\nvalues: {{queue: {{size: 2}}}}"));
    add_pack(&project, "queue");
    replace(&project, "queue/pack.yaml", "name: web", "name: queue");
    replace(&project, "queue/pack.yaml", "example.com, kind: Web", "acme.io, kind: Queue");
    project.write("dev.yaml", file("packs: [queue]")).write("prod.yaml", file(""));
    project.opless(&["check", "--strict"]).success();
    project.write("prod.yaml", file("values: {queue: {size: 3}}"));
    render(&project, "eu").exits(2).says("has the pack `queue`").says("prod.yaml:3");
}

#[test]
fn null_removes_a_value_and_a_lost_value_removes_nothing() {
    let layers = "layers: [{path: dev.yaml, clusters: env=dev}]";
    let project = fleet(&format!("values: {{web: {{nodes: {{pool: a, os: linux}}}}}}\n{layers}"));
    replace(&project, "pack/pack.yaml", "values: {", "values: {nodes: {}, ");
    replace(
        &project,
        "pack/pod.j2",
        "spec:\n",
        "spec:\n  nodeSelector: {{ values.nodes | optional }}\n",
    );
    let with = |values: &str| {
        project.write("dev.yaml", file(&format!("values:\n  web:\n    {values}\n")));
        render(&project, "dev")
    };
    let nodes =
        |run: Run| find(&run.success().objects(), "Pod", "shop")["spec"]["nodeSelector"].clone();
    assert_eq!(nodes(with("nodes: {pool: null}")), json!({"os": "linux"}));
    assert_eq!(nodes(render(&project, "eu")), json!({"os": "linux", "pool": "a"}));
    assert_eq!(nodes(with("nodes: ~")), json!(null));
    with("hasMap: null").exits(2).says("`web.hasMap` is a switch").says("default is `true`");
    with("nodse: null").exits(2).says("`web.nodse` is not a value of the pack");
    for lost in ["nodes:", "nodes: # none\r", "nodes: {pool: }", "nodes: {pool}", "nodes: &a"] {
        with(lost).exits(2).says("has no value").says("dev.yaml:5");
    }
}

/// Two teams, each with a namespace and an object in its folder.
fn teams(settings: &str) -> Scratch {
    let project = fleet(settings);
    for team in ["billing", "search"] {
        project.write(format!("{team}/opless.yaml"), file(&format!("namespace: {team}")));
        project.write(format!("{team}/web.yaml"), web(team, ""));
    }
    project
}

/// Each pod of `cluster`, as `NAMESPACE/NAME`.
#[track_caller]
fn pods(project: &Scratch, cluster: &str) -> Vec<String> {
    let objects = render(project, cluster).success().objects();
    let pods = objects.iter().filter(|it| it["kind"] == "Pod").map(|it| &it["metadata"]);
    pods.map(|it| format!("{}/{}", it["namespace"], it["name"]).replace('"', "")).collect()
}

#[test]
fn a_namespace_is_that_of_the_resources_of_its_own_file() {
    for both in ["layers: [{path: billing}, {path: search}]", "extends: [billing, search]"] {
        assert_eq!(pods(&teams(both), "eu"), ["billing/billing", "default/shop", "search/search"]);
        let project = teams(&format!("{both}\nnamespace: retail"));
        assert_eq!(pods(&project, "eu"), ["billing/billing", "retail/shop", "search/search"]);
        project.opless(&["render", "--cluster", "eu", "--preview", "billing"]).exits(2);
    }
    let project = teams("layers: [{path: billing}, {path: search}]");
    project.write("billing/opless.yaml", file("namespace: billing\nlayers: [{path: more}]"));
    project.write("billing/more/web.yaml", web("more", ""));
    assert!(pods(&project, "eu").contains(&"billing/more".to_owned()));
    project.write("billing/opless.yaml", file("namespace: Billing"));
    render(&project, "eu").exits(2).says("cannot be a namespace");
}

#[test]
fn a_file_with_no_resources_sets_the_default_namespace() {
    let layers = "layers: [{path: dev, clusters: env=dev}, {path: billing}]";
    let project = teams(&format!("resources: [apps]\nnamespace: retail\n{layers}"));
    project.write("dev/opless.yaml", file("namespace: lab"));
    replace(&project, "opless.yaml", "region: us}", "region: us}, namespace: west");
    assert_eq!(pods(&project, "dev"), ["billing/billing", "lab/shop"]);
    assert_eq!(pods(&project, "eu"), ["billing/billing", "retail/shop"]);
    assert_eq!(pods(&project, "us"), ["billing/billing", "west/shop"]);
}

#[test]
fn a_project_that_extends_one_other_shares_or_moves_its_namespace() {
    let project = teams("resources: [apps]\nextends: [billing]");
    assert_eq!(pods(&project, "eu"), ["billing/billing", "billing/shop"]);
    configure(&project, "resources: []\nextends: [billing]\nnamespace: staging");
    assert_eq!(pods(&project, "eu"), ["staging/billing"]);
}

#[test]
fn a_cluster_wide_resource_gives_to_the_namespace_of_its_file() {
    let project = teams("resources: [apps]\nlayers: [{path: billing}, {path: search}]");
    replace(&project, "pack/pack.yaml", "kind: Web,", "kind: Web, scope: Cluster,");
    assert_eq!(pods(&project, "eu"), ["billing/billing", "default/shop", "search/search"]);
}

#[test]
fn an_included_file_that_is_empty_or_conflicted_is_an_error() {
    let project = fleet("");
    replace(&project, "apps/shop.yaml", "spec: {}", "spec:\n  text: !file a.conf");
    let conflict = format!("a\r\n{} HEAD\r\nb\r\n", "<".repeat(7));
    for (text, message) in [
        ("", "apps/a.conf is empty"),
        ("\u{feff}\r\n", "apps/a.conf is empty"),
        (&conflict, "apps/a.conf has a merge conflict at line 2"),
    ] {
        render(project.write("apps/a.conf", text), "dev")
            .exits(2)
            .says(message)
            .says("shop.yaml:7");
    }
    render(project.write("apps/a.conf", "Title\n=======\n"), "dev").success();
}

#[test]
fn a_packs_address_is_not_read_as_a_path() {
    let project = fleet("layers: [{path: envs/dev.yaml}]");
    project.write("envs/dev.yaml", file("packs: ['oci://registry.example.com/app:1.0.0']"));
    project.opless(&["check"]).exits(2).says("`{oci: HOST/REPOSITORY").says("dev.yaml:3");
}

#[test]
fn a_plain_slip_is_an_error_even_if_it_is_inherited() {
    let patch = |target: &str| format!("patches: [{{target: {target}, patch: {{}}}}]");
    let pins =
        |pins: &str| format!("images: {{{}}}", pins.replace('@', "registry.example.com:5000/"));
    for (slip, for_others) in [
        (patch("{kind: Pod, name: shpo}"), patch("{kind: Pod, name: shop2}")),
        (patch("{namespace: defualt}"), patch("{namespace: retail}")),
        (patch("{clusters: env!=prdo}"), patch("{clusters: env!=lab}")),
        (patch("{clusters: '!regoin'}"), patch("{clusters: region!=uk}")),
        (pins("@wbe: '2'"), pins("@web: '2', @webs: '2', @api: '2'")),
        ("removal: {protect: [{name: shpo}]}".into(), "removal: {protect: [{name: db}]}".into()),
        (
            "layers: [{path: none, clusters: env=prdo}]".into(),
            "layers: [{path: none, clusters: pci}]".into(),
        ),
    ] {
        let project = fleet("resources: [apps]\nlayers: [{path: prod.yaml, clusters: env=prod}]");
        project.write("prod.yaml", file("extends: [base.yaml]")).write("none/.keep", "");
        project.write("base.yaml", file(&slip));
        project.opless(&["check"]).exits(2).says("did you mean").says("base.yaml:3");
        project.write("base.yaml", file(&for_others));
        project.opless(&["check", "--strict"]).success();
    }
}

#[test]
fn a_guard_that_protects_nothing_is_reported() {
    let check =
        |target: &str| fleet(&format!("removal: {{protect: [{target}]}}")).opless(&["check"]);
    check("{kind: Pod, name: shpo}").exits(2).says("protects nothing").says("did you mean `shop`?");
    check("{namespace: defualt}").exits(2).says("did you mean `default`?");
    check("{labels: {tier: db}}").success().says("warning: the target");
    for right in ["{kind: Pod, name: shop, clusters: env=prod}", "{kind: Web, name: shop}"] {
        assert_eq!(check(right).success().stderr, "");
    }
}

#[test]
fn a_file_that_two_layers_list_has_no_two_namespaces() {
    let project = teams("resources: [apps]\nlayers: [{path: billing}, {path: search}]");
    project
        .write("search/opless.yaml", file("namespace: search\nresources: [../billing/web.yaml]"));
    render(&project, "eu").exits(2).says("both the namespace `billing` and `search`");
    replace(&project, "billing/web.yaml", "name: billing", "name: billing\n  namespace: own");
    assert_eq!(pods(&project, "eu"), ["default/shop", "own/billing"]);
}
