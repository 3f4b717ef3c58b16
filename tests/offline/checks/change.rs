//! `check --base`. `tests/real/integrations/immutable.rs` holds the immutable fields to a real server.

use super::{app, project};
use crate::support::integrations::{edit, init, sh};
use crate::support::{Run, Scratch, repo};

const CLAIM: &str = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: a}\nspec:\n  storageClassName: slow\n  accessModes: [ReadWriteOnce]\n  resources: {requests: {storage: 1Gi}}\n";

/// Judges the change from a file with `old` to one with `new`.
fn change(old: &str, new: &str) -> Run {
    Scratch::new().write("old.yaml", old).write("new.yaml", new).opless(&["check", "new.yaml", "--base", "old.yaml"])
}

#[test]
fn an_immutable_field_cannot_change_since_a_revision() {
    let scratch = project("output: out", CLAIM);
    scratch.opless(&["render"]).success();
    init(scratch.path());
    sh(scratch.path(), "git add -A && git commit -q --allow-empty -m base").success();
    edit(&scratch, "a.yaml", "1Gi", "2Gi");
    scratch.opless(&["check", "--base", "HEAD"]).exits(1).says("stale");
    edit(&scratch, "a.yaml", "slow", "fast");
    let run = scratch.opless(&["check", "--base", "HEAD", "--fix"]).exits(2);
    run.says("`spec.storageClassName` cannot change from `slow` once the object exists").says("a.yaml:5");
    assert!(scratch.read("out/local/default/persistentvolumeclaim_a.yaml").contains("1Gi"));
    let report = scratch.opless(&["check", "--base", "HEAD", "--format", "json"]).exits(2).json();
    assert_eq!(report["diagnostics"][0]["field"], "spec.storageClassName");
    scratch.opless(&["check", "--base", "nowhere"]).exits(2).says("neither a git revision nor a path");
}

#[test]
fn an_object_that_is_made_anew_may_change() {
    let changed = |metadata: &str| change(CLAIM, &CLAIM.replace("slow", "fast").replace("name: a", metadata));
    changed("name: b").success();
    changed("name: a, annotations: {argocd.argoproj.io/sync-options: 'Force=true,Replace=true'}").success();
    changed("name: a, annotations: {argocd.argoproj.io/sync-options: Replace=true}").exits(2);
    changed("name: a, labels: {kustomize.toolkit.fluxcd.io/force: enabled}").success();
    changed("name: a, annotations: {opless.dev/validate: warn}").success().says("warning: `spec.storageClassName`");
}

#[test]
fn a_broken_base_does_not_block_its_repair() {
    change(&CLAIM.replace("1Gi", "much"), CLAIM).success().says("the change is not judged");
}

#[test]
fn a_refused_change_shows_no_secret() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, immutable: true, stringData: {key: hunter2}}";
    let run = change(secret, &secret.replace("hunter2", "hunter3")).exits(2).says("`stringData.key` cannot change");
    assert!(!run.stderr.contains("hunter"), "{run:?}");
}

#[test]
fn a_rendered_manifest_is_refused_at_the_users_line() {
    let (old, new) =
        (app("", "", "{image: a, overlay: {hostname: a}}"), app("", "", "{image: b, overlay: {hostname: b}}"));
    let run = new.opless(&["check", "--base", old.path().to_str().unwrap()]).exits(2);
    assert_eq!(
        run.says("`spec.hostname` cannot change").says("--> a.yaml:4").stderr.matches("cannot change").count(),
        1
    );
}

#[test]
fn the_transition_rules_of_a_crd_judge_its_objects() {
    let objects = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: disks.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Disk, plural: disks}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            size: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf, message: a disk cannot shrink}]}
---
{apiVersion: example.com/v1, kind: Disk, metadata: {name: a}, size: 5}";
    change(objects, &objects.replace("size: 5", "size: 6")).success();
    change(objects, &objects.replace("size: 5", "size: 4")).exits(2).says("a disk cannot shrink").says("new.yaml:19");
}

#[test]
fn the_built_in_packs_have_the_transition_rules_of_their_kinds() {
    let example = |pack: &str| std::fs::read_to_string(repo().join(format!("templates/{pack}/example.yaml"))).unwrap();
    let secret = "{secretReference: {name: db, namespace: default, keyPath: a}}";
    let kamaji = |version: &str, spec: &str| {
        format!("
apiVersion: kamaji.clastix.io/v1alpha1
kind: DataStore
metadata: {{name: default}}
spec: {{driver: MySQL, endpoints: ['db.example:3306'], basicAuth: {{username: {secret}, password: {secret}}}}}
---
apiVersion: kamaji.clastix.io/v1alpha1
kind: TenantControlPlane
metadata: {{name: a}}
spec: {{kubernetes: {{version: {version}, kubelet: {{}}}}, controlPlane: {{service: {{serviceType: LoadBalancer}}}}, {spec}}}")
    };
    let old = kamaji("v1.33.2", "dataStore: default, dataStoreSchema: a");
    for (version, spec, error) in [
        ("v1.33.1", "dataStore: default, dataStoreSchema: a", None),
        ("v1.34.0", "dataStore: default, dataStoreSchema: a", None),
        ("v1.32.9", "dataStore: default, dataStoreSchema: a", Some("cannot go back to an earlier minor version")),
        ("v1.35.0", "dataStore: default, dataStoreSchema: a", Some("cannot skip a minor version")),
        ("v1.33.2", "dataStore: default, dataStoreSchema: b", Some("`dataStoreSchema` cannot change")),
        ("v1.33.2", "dataStore: default", Some("`dataStoreSchema` cannot change")),
        ("v1.33.2", "dataStoreSchema: a", Some("`dataStore` cannot be removed")),
        (
            "v1.33.2",
            "dataStore: default, dataStoreSchema: a, networkProfile: {clusterDomain: a.b}",
            Some("DNS domain cannot change"),
        ),
        (
            "v1.33.2",
            "dataStore: default, dataStoreSchema: a, networkProfile: {loadBalancerClass: a}",
            Some("cannot gain or lose"),
        ),
    ] {
        let run = change(&old, &kamaji(version, spec));
        error.map_or_else(|| run.clone().success(), |error| run.clone().exits(2).says(error));
    }
    let slice = example("kubeslice");
    change(&slice, &slice.replace("sliceSubnet: 10.", "sliceSubnet: 10.2"))
        .exits(2)
        .says("`sliceSubnet` cannot change");
    let cluster = "{apiVersion: infrastructure.cluster.x-k8s.io/v1beta3, kind: IBMPowerVSCluster, metadata: {name: a}, \
        spec: {topology: LoadBalancer, zone: dal10, network: {type: Provision}}}";
    change(cluster, &cluster.replace("Provision", "Reference, reference: {id: a}"))
        .exits(2)
        .says("`spec.network.type`");
    change(cluster, &cluster.replace("zone: ", "zone: x")).exits(2).says("`zone` cannot change");
}
