//! Present, known absent and not observed; and `declared`.

use super::site::{self, PROJECT, SHOP};
use crate::support::{Run, find};

const SNAPSHOT: &str = "apiVersion: opless.dev/v1\nkind: Snapshot\n";

/// Renders `expression` into a ConfigMap, against `snapshot`.
fn ask(expression: &str, snapshot: &str) -> Run {
    site::with_data(&format!("{{answer: \"{{{{ {expression} }}}}\"}}"))
        .write("observed.yaml", snapshot)
        .opless(&["render", "-o", "-", "--allow-prune"])
}

fn answer(run: Run) -> String {
    find(&run.success().objects(), "ConfigMap", "shop")["data"]["answer"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn a_fact_is_present_known_absent_or_not_observed() {
    let exists = |name: &str, snapshot: &str| {
        ask(&format!("observed.get('v1', 'Service', '{name}') is defined"), snapshot)
    };
    assert_eq!(answer(exists("shop", &site::dump("{}"))), "true");
    assert_eq!(
        answer(exists("blog", &site::dump("{}"))),
        "false",
        "a dump covers the kinds that it holds"
    );
    let covered = format!(
        "{SNAPSHOT}covers: [{{apiVersion: v1, kind: Service, namespace: default, name: blog}}]"
    );
    assert_eq!(answer(exists("blog", &covered)), "false");
    for snapshot in [covered.as_str(), "apiVersion: v1\nkind: List\nitems: []"] {
        assert_eq!(
            exists("wiki", snapshot)
                .success()
                .says("Service default/wiki is not observed")
                .objects()
                .len(),
            1
        );
    }
}

#[test]
fn a_cover_answers_narrower_questions_only() {
    let snapshot =
        format!("{SNAPSHOT}covers: [{{apiVersion: v1, kind: Service, labels: {{a: b}}}}]");
    let covers = |arguments: &str| {
        answer(ask(&format!("observed.covers('v1', 'Service'{arguments})"), &snapshot))
    };
    assert_eq!(
        [
            covers(", labels={'a': 'b', 'c': 'd'}, namespace='x'"),
            covers(", labels={'a': 'c'}"),
            covers("")
        ],
        ["true", "false", "false"]
    );
}

#[test]
fn a_list_is_filtered_and_sorted_whatever_the_dumps_order() {
    let service = |index: usize| {
        let labels = ["{}", "{a: b}"][index % 2];
        let ip = index % 3;
        format!(
            "---\napiVersion: v1\nkind: Service\nmetadata: {{name: s{index:02}, namespace: \
             n, labels: {labels}}}\nspec: {{clusterIP: 10.0.0.{ip}}}\n"
        )
    };
    let dump: String =
        (0..20).rev().map(service).collect::<String>().replace("namespace: n,", "namespace: ns,");
    let list =
        "observed.list('v1', 'Service', labels={'a': 'b'}, fields={'spec.clusterIP': '10.0.0.0'})";
    assert_eq!(
        answer(ask(&format!("{list} | map(attribute='metadata.name') | join(' ')"), &dump)),
        "s03 s09 s15"
    );
}

#[test]
fn only_what_the_pack_observes_can_be_read_and_what_was_not_kept_waits() {
    let service = "observed.get('v1', 'Service', 'shop')";
    let dump = site::dump("{}") + "spec: {type: NodePort, clusterIP: None}\n";
    ask(&format!("{service}.spec.type"), &dump).exits(2).says("does not observe the field `type`");
    ask(&format!("'type' in {service}.spec"), &dump)
        .exits(2)
        .says("does not observe the field `type`");
    ask("observed.list('v1', 'Node') | length", &dump).exits(2).says("does not observe v1 Node");
    assert_eq!(
        answer(ask(&format!("{service}.spec | json_text"), &dump)),
        r#"{"clusterIP":"None"}"#
    );

    let item = "{apiVersion: v1, kind: Service, metadata: {name: shop, namespace: default}}";
    let trimmed =
        format!("{SNAPSHOT}fields: {{v1/Service: [status.loadBalancer.ingress]}}\nitems: [{item}]");
    ask(&format!("{service}.spec.clusterIP | default('none')"), &trimmed)
        .success()
        .says("did not keep a field");
}

#[test]
fn two_snapshots_must_agree() {
    let project = site::project();
    project.write("opless.yaml", PROJECT.replace("observed.yaml", "observed.yaml, again.yaml"));
    project.write("again.yaml", project.read("observed.yaml")).opless(&["render"]).success();
    project
        .write("again.yaml", site::dump("{}"))
        .opless(&["render"])
        .exits(2)
        .says("disagree on Service default/shop");
}

#[test]
fn declared_sees_defaults_and_never_a_secrets_data() {
    let declared = |expression: &str| {
        let project = site::with_data(&format!("{{answer: \"{{{{ {expression} }}}}\"}}"));
        let secret =
            "---\napiVersion: v1\nkind: Secret\nmetadata: {name: key}\nstringData: {k: v}\n";
        project
            .write("more.yaml", SHOP.replace("name: shop", "name: blog") + "  port: 81\n" + secret)
            .opless(&["render", "--allow-prune"])
    };
    assert_eq!(
        answer(declared("declared.get('example.com/v1', 'Site', 'blog').spec.replicas")),
        "2"
    );
    assert_eq!(
        answer(declared(
            "declared.list('example.com/v1', 'Site', fields={'spec.port': 80})[0].metadata.name"
        )),
        "shop"
    );
    assert_eq!(answer(declared("declared.get('v1', 'Secret', 'key') is defined")), "true");
    declared("declared.get('v1', 'Secret', 'key').stringData.k")
        .exits(2)
        .says("`stringData` is not a known field");
}

#[test]
fn a_field_outside_the_schema_is_an_error_in_a_condition_too() {
    site::with_data("{a: {% if spec.teir %}x{% endif %}}")
        .opless(&["render"])
        .exits(2)
        .says("pack/extra.yaml.j2:4:")
        .says("did you mean `tier`?");
    assert_eq!(
        answer(ask("resource.spec.replicas is defined", &site::dump("{}"))),
        "false",
        "`resource` has no defaults"
    );
}
