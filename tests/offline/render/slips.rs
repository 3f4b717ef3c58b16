//! Slips that would otherwise end with status 0 and an object missing or misplaced.

use super::site::{self, PROJECT, SHOP};
use crate::support::find;

#[test]
fn a_patch_neither_strips_an_objects_type_nor_removes_it() {
    let with = |patch: &str| {
        let settings =
            format!("{PROJECT}patches: [{{target: {{kind: Service}}, patch: {patch}}}]\n");
        site::project().write("opless.yaml", settings).opless(&["render"])
    };
    let objects = with("{$patch: replace, metadata: {name: shop}, spec: {ports: [{port: 1}]}}")
        .success()
        .objects();
    assert_eq!(find(&objects, "Service", "shop")["apiVersion"], "v1");
    with("{$patch: delete}").exits(2).says("cannot remove a whole object");
}

#[test]
fn a_resource_in_another_group_does_not_lose_its_manifests() {
    let project = site::project();
    project.opless(&["render", "-o", "out"]).success();
    let in_group = |group: &str| {
        project
            .write("shop.yaml", SHOP.replace("example.com", group))
            .opless(&["render", "-o", "out"])
    };
    in_group("example.org").exits(2).says("did you mean `example.com/v1 Site`?");
    in_group("elsewhere.test").exits(2).says("would be removed");
}

#[test]
fn a_misnamed_pack_in_a_folder_of_packs_is_an_error() {
    for file in ["other/pack.yml", "other/deeper/pack.yaml"] {
        let project = site::project();
        project.write(file, project.read("pack/pack.yaml"));
        project
            .opless(&["render", "shop.yaml", "--packs", "."])
            .exits(2)
            .says(&format!("{file} is not read as a pack"));
    }
}

#[test]
fn a_bases_namespace_is_not_lost_in_silence() {
    let project = site::project();
    project.write("opless.yaml", format!("{PROJECT}namespace: retail\n"));
    let environment =
        "apiVersion: opless.dev/v1\nkind: Project\nresources: [..]\npacks: [../pack]\n";
    project
        .write("env/opless.yaml", environment)
        .opless(&["check", "env"])
        .success()
        .says("the `namespace` of");
    let run = project
        .write("env/opless.yaml", format!("{environment}namespace: test\n"))
        .opless(&["check", "env"]);
    assert!(!run.success().stderr.contains("warning"));
}

#[test]
fn a_typo_in_a_subscript_or_a_declared_kind_is_an_error() {
    let condition = |test: &str| {
        site::with_data(&format!("{{a: \"{{{{ 1 if {test} else 2 }}}}\"}}")).opless(&["render"])
    };
    condition("spec['replcas']").exits(2).says("did you mean `replicas`?");
    condition("values['tga']").exits(2).says("did you mean `tag`?");
    condition("declared.list('example.com/v1', 'Sites')")
        .exits(2)
        .says("did you mean `example.com/v1 Site`?");
    condition("declared.list('example.com/v1', 'Certificate')").success();
}

#[test]
fn a_misspelt_or_misplaced_cluster_annotation_is_an_error() {
    for metadata in [
        "annotations: {opless.dev/Cluster: west}",
        "annotations: {opless.io/cluster: west}",
        "labels: {opless.dev/cluster: west}",
    ] {
        let resource = SHOP.replace("name: shop", &format!("name: shop\n  {metadata}"));
        site::project()
            .write("shop.yaml", resource)
            .opless(&["render"])
            .exits(2)
            .says("does not choose a cluster");
    }
}

#[test]
fn an_object_of_unknown_scope_says_that_it_gets_no_namespace() {
    let project = site::project();
    project.write("route.yaml", "apiVersion: gateway.test/v1\nkind: Route\nmetadata: {name: r}\n");
    project
        .opless(&["check", "-n", "retail"])
        .success()
        .says("Route r does not get the namespace `retail`");
}

#[test]
fn an_empty_input_that_was_named_is_reported() {
    site::project()
        .opless_with(&["check", "shop.yaml", "-", "--packs", "pack"], "")
        .success()
        .says("<stdin> is empty");
}

#[test]
fn a_resource_that_is_marked_as_output_does_not_lose_its_manifests() {
    let project = site::project();
    project.opless(&["render", "-o", "out"]).success();
    let marked = SHOP.replace(
        "name: shop",
        "name: shop\n  namespace: default\n  annotations: {opless.dev/source: \
         example.com/Site/default/shop}",
    );
    project
        .write("shop.yaml", marked)
        .opless(&["render", "-o", "out"])
        .exits(2)
        .says("would be removed");
}

#[test]
fn a_held_manifest_is_not_matched_by_a_label_that_a_patch_gave_it() {
    let project = site::project();
    let patches = "patches:\n- {target: {labels: {tier: x}}, patch: {metadata: {annotations: {hit: \
         here}}}}\n- {target: {kind: Deployment}, patch: {metadata: {labels: {tier: x}}}}\n";
    project.write("opless.yaml", format!("{PROJECT}output: out\n{patches}"));
    project.write(
        "other.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, labels: {tier: x}}\n",
    );
    project.opless(&["render"]).success();
    crate::support::integrations::observe_dump(&project, ".", &site::dump("{}"));
    let run = project.opless(&["render"]).success().says("is held");
    assert!(!run.stderr.contains("updated"), "{run:?}");
}

#[test]
fn emptied_source_ranges_do_not_open_a_load_balancer() {
    let project = site::project();
    let ranges = "  loadBalancerSourceRanges:\n    {% for range in spec.data.ranges %}\n    - {{ \
         range }}\n    {% endfor %}\n";
    project.write("pack/service.yaml.j2", project.read("pack/service.yaml.j2") + ranges);
    project.opless(&["render"]).exits(2).says("`loadBalancerSourceRanges` came out empty");
}

#[test]
fn selecting_an_empty_cluster_is_a_warning() {
    let project = site::project();
    project.write(
        "shop.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, annotations: \
         {opless.dev/cluster: west}}\n",
    );
    project
        .opless(&["render", "--cluster", "local"])
        .success()
        .says("warning: the cluster local has no manifests");
}

#[test]
fn what_kustomize_or_sops_would_refuse_is_not_written() {
    let project = site::project();
    project.write("more.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {generateName: a-}\n");
    project.opless(&["render", "-o", "out"]).exits(2).says("cannot go in an output folder");
    project
        .write("more.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nsops: {mac: x}\n");
    project.write(
        "opless.yaml",
        format!("{PROJECT}patches: [{{target: {{kind: Secret}}, patch: {{type: x}}}}]\n"),
    );
    project.opless(&["render"]).exits(2).says("since SOPS encrypted the object");
}

#[test]
fn a_secrets_value_is_in_no_explanation_and_no_test_snapshot() {
    let secret = r#"{apiVersion: v1, kind: Secret, stringData: {a: hunter2}, metadata: {name: s, annotations: {copy: '{"a":"hunter2"}'}}}"#;
    let project = site::project();
    project.write("secret.yaml", secret);
    assert!(!project.opless(&["explain", ".", "Secret/s"]).success().stdout.contains("hunter2"));
    project.write("fixtures/one/secret.yaml", secret).opless(&["test", "--update"]).success();
    let snapshot = project.read("snapshots/one.snap");
    assert!(snapshot.contains("stringData") && !snapshot.contains("hunter2"), "{snapshot}");
}
