//! `kubernetes`, and a cluster's own schemas. `tests/real/differential/releases.rs` asks real
//! servers.

use super::{app, pod, project};
use crate::support::files;

const SERVICE: &str = "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: \
     80}], trafficDistribution: PreferClose}}";
const FLOW: &str = "{apiVersion: flowcontrol.apiserver.k8s.io/v1beta3, kind: FlowSchema, \
     metadata: {name: a}, spec: {priorityLevelConfiguration: {name: a}}}";
const MUTATION: &str = "{apiVersion: admissionregistration.k8s.io/v1, kind: \
     MutatingAdmissionPolicyBinding, metadata: {name: a}, spec: {policyName: a}}";

#[test]
fn a_kind_or_field_of_other_releases_is_refused_with_its_history() {
    let workload = pod("", "workloadRef: {name: a, podGroup: a}", "");
    for (object, has, lacks, error) in [
        (
            SERVICE,
            "1.30",
            "1.29",
            "`spec.trafficDistribution` is not a field in Kubernetes 1.29: it was added in 1.30",
        ),
        (&workload, "1.35", "1.34", "it was added in 1.35"),
        (&workload, "1.35", "1.37", "it was removed in 1.36"),
        (FLOW, "1.31", "1.34", "Kubernetes 1.34 has no FlowSchema: it was removed in 1.32"),
        (FLOW, "1.29", "1.32", "did you mean `flowcontrol.apiserver.k8s.io/v1`?"),
        (MUTATION, "v1.36.2-eks-1", "1.35", "it was added in 1.36"),
        (&SERVICE.replace("name: a", "name: 1a"), "1.36", "1.35", "must be a Service name"),
        (&pod("", "", "env: [{name: 'a:b'}]"), "1.32", "1.31", "is allowed from 1.32"),
    ] {
        project(&format!("kubernetes: '{has}'"), object).opless(&["render", "--strict"]).success();
        project(&format!("kubernetes: '{lacks}'"), object).opless(&["render"]).exits(2).says(error);
    }
    project("", MUTATION)
        .opless(&["render"])
        .exits(2)
        .says("Kubernetes 1.34 has no MutatingAdmissionPolicyBinding");
    project("validate: warn", MUTATION).opless(&["render"]).success().says("warning");
}

#[test]
fn only_a_known_release_can_be_set() {
    project("kubernetes: '1.28'", SERVICE)
        .opless(&["render"])
        .exits(2)
        .says("a release from 1.29 to 1.37, not `1.28`");
    project("kubernetes: 1.30", SERVICE)
        .opless(&["render"])
        .exits(2)
        .says("`kubernetes` must be a string");
}

#[test]
fn a_resource_may_use_the_fields_of_its_release_and_is_blamed_for_others() {
    let spec = "{image: a, overlay: {schedulingGroup: {podGroupName: a}}}";
    let pods =
        app("kubernetes: '1.37'", "", spec).opless(&["render", "--strict"]).success().objects();
    assert_eq!(pods[0]["spec"]["schedulingGroup"]["podGroupName"], "a");
    app("", "", spec).opless(&["render"]).exits(2).says("added in 1.36").says("a.yaml:4");
    let spec = "{image: a, overlay: {hostnameOverride: a}}";
    app("kubernetes: '1.33'", "", spec)
        .opless(&["render"])
        .exits(2)
        .says("added in 1.34")
        .says("a.yaml:4");
}

#[test]
fn no_file_of_the_output_depends_on_the_release() {
    let policy = "{apiVersion: admissionregistration.k8s.io/v1, kind: \
         ValidatingAdmissionPolicyBinding, metadata: {name: a}, spec: {policyName: a, \
         validationActions: [Deny]}}";
    let written = |release: &str| {
        let scratch = project(
            &format!("kubernetes: '{release}', validate: warn, output: out"),
            &[policy, FLOW, MUTATION, SERVICE].join("\n---\n"),
        );
        scratch.opless(&["render"]).success();
        let out = scratch.path().join("out");
        files(&out)
            .iter()
            .map(|file| {
                (file.strip_prefix(&out).unwrap_or(file).to_owned(), scratch.read(out.join(file)))
            })
            .collect::<Vec<_>>()
    };
    let oldest = written("1.29");
    assert!(oldest.iter().any(|(path, _)| {
        path.ends_with("mutatingadmissionpolicybinding.admissionregistration.k8s.io_a.yaml")
    }));
    assert_eq!((&oldest, &oldest), (&written("1.34"), &written("1.37")));
}

#[test]
fn a_clusters_own_document_wins_over_the_table_both_ways() {
    let document = "
        openapi: 3.0.0
        components:
          schemas:
            io.k8s.api.core.v1.Service:
              x-kubernetes-group-version-kind: [{group: '', version: v1, kind: Service}]
              properties:
                apiVersion: {type: string}
                kind: {type: string}
                metadata: {type: object}
                spec: {allOf: [{$ref: '#/components/schemas/io.k8s.api.core.v1.ServiceSpec'}], default: {}}
            io.k8s.api.core.v1.ServiceSpec:
              properties:
                ports: {type: array, items: {type: object}}
                type: {type: string, enum: [ClusterIP]}
                newer: {type: string}";
    let render = |object: &str| {
        project("schemas: [core.yaml]", object)
            .write("core.yaml", document)
            .opless(&["render", "--strict"])
    };
    render(SERVICE).exits(2).says("`spec.trafficDistribution` is not a known field");
    render(&SERVICE.replace("trafficDistribution", "type: '', newer")).success();
    render(&SERVICE.replace("trafficDistribution", "newer").replace("80", "0"))
        .exits(2)
        .says("between 1 and 65535");
}

#[test]
fn a_slip_in_a_built_in_group_is_no_custom_kind() {
    let object = |group: &str, kind: &str| {
        project("", &format!("{{apiVersion: {group}/v1, kind: {kind}, metadata: {{name: a}}}}"))
    };
    for group in ["network.k8s.io", "networking.io", "networking.kubernetes.io"] {
        object(group, "Ingress")
            .opless(&["render"])
            .exits(2)
            .says("did you mean `networking.k8s.io/v1`?");
    }
    object("apps.k8s.io", "Deployment")
        .opless(&["render"])
        .exits(2)
        .says("did you mean `apps/v1`?");
    for (group, kind) in [
        ("serving.knative.dev", "Service"),
        ("crd.projectcalico.org", "NetworkPolicy"),
        ("gateway.networking.k8s.io", "Gateway"),
        ("ipam.cluster.x-k8s.io", "IPAddress"),
        ("migration.k8s.io", "StorageVersionMigration"),
    ] {
        object(group, kind).opless(&["render", "--strict"]).success();
    }
}

#[test]
fn a_release_without_quotes_is_told_to_have_them() {
    for settings in ["kubernetes: 1.31", "kubernetes: 1.30", "clusters: {a: {kubernetes: 1.30}}"] {
        project(settings, SERVICE)
            .opless(&["render"])
            .exits(2)
            .says("kubernetes` must be a string")
            .says("quote it");
    }
}
