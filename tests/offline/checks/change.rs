//! `check --base`. `tests/real/differential/updates` holds its verdicts to a real server.

use super::{app, project};
use crate::support::integrations::{edit, init, sh};
use crate::support::{Run, Scratch, repo};

const CLAIM: &str = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: a}\nspec:\n  \
     storageClassName: slow\n  accessModes: [ReadWriteOnce]\n  resources: {requests: {storage: \
     1Gi}}\n";

/// Judges the change from a file with `old` to one with `new`.
fn change(old: &str, new: &str) -> Run {
    Scratch::new()
        .write("old.yaml", old)
        .write("new.yaml", new)
        .opless(&["check", "new.yaml", "--base", "old.yaml"])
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
    run.says("`spec.storageClassName` cannot change from `slow` once the object exists")
        .says("a.yaml:5");
    assert!(scratch.read("out/local/default/persistentvolumeclaim_a.yaml").contains("1Gi"));
    let report = scratch.opless(&["check", "--base", "HEAD", "--format", "json"]).exits(2).json();
    assert_eq!(report["diagnostics"][0]["field"], "spec.storageClassName");
    scratch
        .opless(&["check", "--base", "nowhere"])
        .exits(2)
        .says("neither a git revision nor a path");
}

#[test]
fn an_object_that_is_made_anew_may_change() {
    let changed =
        |metadata: &str| change(CLAIM, &CLAIM.replace("slow", "fast").replace("name: a", metadata));
    changed("name: b").success();
    changed("name: a, annotations: {opless.dev/validate: warn}")
        .success()
        .says("warning: `spec.storageClassName`");

    // Each row has the annotations, and the exit status under Argo CD, Flux and no stated tool.
    let argo = "argocd.argoproj.io/sync-options: 'Force=true,Replace=true'";
    let flux = "kustomize.toolkit.fluxcd.io/force: Enabled";
    for (annotations, codes) in [
        (argo, [0, 2, 2]),
        (flux, [2, 0, 2]),
        (&format!("{argo}, {flux}"), [0, 0, 0]),
        ("argocd.argoproj.io/sync-options: Replace=true", [2, 2, 2]),
        ("helm.sh/hook: pre-upgrade", [0, 2, 2]),
        ("helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed", [2, 2, 2]),
    ] {
        let claim = CLAIM.replace("name: a", &format!("name: a, annotations: {{{annotations}}}"));
        for (sync, code) in ["sync: {tool: argocd}", "sync: {tool: flux}", ""].iter().zip(codes) {
            let base = project(sync, &claim);
            let base = base.path().to_str().unwrap();
            let new = project(sync, &claim.replace("slow", "fast"));
            let run = new.opless(&["check", "--base", base]).exits(code);
            let is_one_tools = code == 2 && codes.contains(&0);
            assert_eq!(run.stderr.contains("If that syncs"), is_one_tools && sync.is_empty());
        }
    }
}

#[test]
fn a_broken_base_does_not_block_its_repair() {
    change(&CLAIM.replace("1Gi", "much"), CLAIM).success().says("the change is not judged");
}

#[test]
fn a_refused_change_shows_no_secret() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, immutable: true, \
         stringData: {key: hunter2}}";
    let run = change(secret, &secret.replace("hunter2", "hunter3"))
        .exits(2)
        .says("`stringData.key` cannot change");
    assert!(!run.stderr.contains("hunter"), "{run:?}");
}

#[test]
fn a_rendered_manifest_is_refused_at_the_users_line() {
    let old = app("", "", "{image: a, overlay: {hostname: a}}");
    let new = app("", "", "{image: b, overlay: {hostname: b}}");
    let run = new.opless(&["check", "--base", old.path().to_str().unwrap()]).exits(2);
    assert_eq!(
        run.says("`spec.hostname` cannot change")
            .says("--> a.yaml:4")
            .stderr
            .matches("cannot change")
            .count(),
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
    change(objects, &objects.replace("size: 5", "size: 4"))
        .exits(2)
        .says("a disk cannot shrink")
        .says("new.yaml:19");
}

#[test]
fn the_built_in_packs_have_the_transition_rules_of_their_kinds() {
    let example = |pack: &str| {
        std::fs::read_to_string(repo().join(format!("templates/{pack}/example.yaml"))).unwrap()
    };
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
        (
            "v1.32.9",
            "dataStore: default, dataStoreSchema: a",
            Some("cannot go back to an earlier minor version"),
        ),
        ("v1.35.0", "dataStore: default, dataStoreSchema: a", Some("cannot skip a minor version")),
        (
            "v1.33.2",
            "dataStore: default, dataStoreSchema: b",
            Some("`dataStoreSchema` cannot change"),
        ),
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
    let cluster = "{apiVersion: infrastructure.cluster.x-k8s.io/v1beta3, kind: IBMPowerVSCluster, \
         metadata: {name: a}, spec: {topology: LoadBalancer, zone: dal10, network: {type: \
         Provision}}}";
    change(cluster, &cluster.replace("Provision", "Reference, reference: {id: a}"))
        .exits(2)
        .says("`spec.network.type`");
    change(cluster, &cluster.replace("zone: ", "zone: x")).exits(2).says("`zone` cannot change");
}

/// A workload of `kind` with more fields in its `spec`, and in its pods' `spec`.
fn workload(kind: &str, spec: &str, pod: &str) -> String {
    let (version, own) = match kind {
        "Job" => ("batch/v1", "restartPolicy: Never,"),
        _ => ("apps/v1", ""),
    };
    let selector = if kind == "Job" { "" } else { "selector: {matchLabels: {a: b}}," };
    let pod = format!(
        "{{metadata: {{labels: {{a: b}}}}, spec: {{{own} containers: [{{name: a, image: \
         a}}], {pod}}}}}"
    );
    format!(
        "{{apiVersion: {version}, kind: {kind}, metadata: {{name: a}}, spec: {{{selector} \
         template: {pod}, {spec}}}}}"
    )
}

#[test]
fn stating_a_default_is_no_change() {
    let claims = |head: &str, mode: &str| {
        let spec = format!(
            "{{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}, {mode}}}"
        );
        workload(
            "StatefulSet",
            &format!("volumeClaimTemplates: [{{{head} metadata: {{name: a}}, spec: {spec}}}]"),
            "",
        )
    };
    for (bare, stated) in [
        (workload("Job", "", ""), workload("Job", "backoffLimit: 6", "dnsPolicy: ClusterFirst")),
        (
            workload("Deployment", "", ""),
            workload("Deployment", "paused: false", "securityContext: {}"),
        ),
        (
            claims("", ""),
            claims("apiVersion: v1, kind: PersistentVolumeClaim,", "volumeMode: Filesystem"),
        ),
    ] {
        for (old, new) in [(&bare, &stated), (&stated, &bare)] {
            change(old, new).success();
            let scratch = Scratch::new();
            scratch.write("old.yaml", old).write("new.yaml", new);
            scratch.opless(&["diff", "new.yaml", "--base", "old.yaml"]).success();
        }
    }
}

#[test]
fn a_default_that_an_apply_keeps_can_block_the_change() {
    for (kind, key, new) in
        [("Deployment", "strategy", "Recreate"), ("StatefulSet", "updateStrategy", "OnDelete")]
    {
        let new = workload(kind, &format!("{key}: {{type: {new}}}"), "");
        change(&workload(kind, "", ""), &new)
            .exits(2)
            .says(&format!("`spec.{key}` would keep the `rollingUpdate`"));
        change(&workload(kind, &format!("{key}: {{rollingUpdate: {{}}}}"), ""), &new).success();
    }
    change(
        &workload("DaemonSet", "", ""),
        &workload("DaemonSet", "updateStrategy: {type: OnDelete}", ""),
    )
    .success();
}

#[test]
fn a_crd_keeps_the_version_in_which_objects_are_stored() {
    let crd = |versions: &[(&str, bool)]| {
        let version = |(name, storage): &(&str, bool)| {
            format!(
                "{{name: {name}, served: true, storage: {storage}, schema: \
                 {{openAPIV3Schema: {{type: object}}}}}}"
            )
        };
        let versions = versions.iter().map(version).collect::<Vec<_>>().join(", ");
        format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, \
             metadata: {{name: as.b.c}}, spec: {{group: b.c, scope: Cluster, names: {{kind: \
             A, plural: as}}, versions: [{versions}]}}}}"
        )
    };
    let both = crd(&[("v1", false), ("v2", true)]);
    change(&crd(&[("v1", true)]), &crd(&[("v2", true)]))
        .exits(2)
        .says("`spec.versions` cannot lose `v1`");
    change(&crd(&[("v1", true)]), &both).success();
    change(&both, &crd(&[("v2", true)])).success();
}

#[test]
fn replicas_may_go_only_once_they_are_handed_over() {
    let with = |spec: &str| workload("Deployment", spec, "");
    let annotated = |number: &str| {
        with("").replacen(
            "{name: a}",
            &format!("{{name: a, annotations: {{opless.dev/replicas-handed-over: '{number}'}}}}"),
            1,
        )
    };
    change(&with("replicas: 4"), &with(""))
        .exits(2)
        .says("from 4 pods to 1")
        .says("--field-manager=handover");
    change(&with("replicas: 4"), &annotated("4")).success();
    change(&with("replicas: 4"), &annotated("3")).exits(2);
    change(&with("replicas: 4"), &with("replicas: 1")).success();
    change(&with("replicas: 1"), &with("")).success();
}

#[test]
fn turning_a_packs_autoscaler_on_or_off_loses_no_pod_silently() {
    let data_plane = |annotations: &str, deployment: &str| {
        format!(
            "{{apiVersion: gateway-operator.konghq.com/v1beta1, kind: DataPlane, metadata: {{name: \
             a, annotations: {{{annotations}}}}}, spec: {{deployment: {{podTemplateSpec: {{spec: \
             {{containers: [{{name: proxy, image: 'kong:3.8'}}]}}}}, {deployment}}}}}}}"
        )
    };
    let scaling = "scaling: {horizontal: {minReplicas: 4, maxReplicas: 9}}";
    let handed_over = "opless.dev/replicas-handed-over: '4'";
    let fixed = data_plane("", "replicas: 4");
    let scaled = data_plane(handed_over, scaling);
    change(&fixed, &data_plane("", scaling)).exits(2).says("from 4 pods to 1");
    change(&fixed, &scaled).success();
    change(&scaled, &data_plane("", "")).exits(2).says("keeps at least 4 pods running");
    change(&scaled, &data_plane(handed_over, "replicas: 4")).exits(2).says("no longer handed over");
    change(&scaled, &fixed).success();
}

/// Whether `diff` finds a change from `old` to `new`.
fn differs(old: &str, new: &str) -> bool {
    let scratch = Scratch::new();
    scratch.write("old.yaml", old).write("new.yaml", new);
    let run = scratch.opless(&["diff", "new.yaml", "--base", "old.yaml"]);
    assert!(run.code < 2, "{run:?}");
    run.code == 1
}

fn pod(image: &str, container: &str, spec: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{{name: a, \
         image: '{image}', {container}}}], {spec}}}}}"
    )
}

#[test]
fn the_default_pull_policy_follows_the_image_as_a_server_parses_it() {
    for (image, policy) in [
        ("a", "Always"),
        ("Example.com:5000/a/b:latest", "Always"),
        ("a:1", "IfNotPresent"),
        ("Upper", "IfNotPresent"),
        ("a/", "IfNotPresent"),
    ] {
        let stated = pod(image, &format!("imagePullPolicy: {policy}"), "");
        assert!(!differs(&pod(image, "", ""), &stated), "{image}");
    }
}

#[test]
fn stating_what_a_server_adds_or_drops_is_no_change() {
    let daemon_set = workload("DaemonSet", "", "");
    let counted = "{name: a, annotations: {deprecated.daemonset.template.generation: '1'}}";
    let account =
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}, secrets: [{name: b}]}";
    let namespace =
        "{apiVersion: v1, kind: Namespace, metadata: {name: a}, spec: {finalizers: []}}";
    for (bare, stated) in [
        (namespace.to_owned(), namespace.replace("[]", "[kubernetes]")),
        (pod("a", "", ""), pod("a", "", "priority: 0, preemptionPolicy: PreemptLowerPriority")),
        (daemon_set.clone(), daemon_set.replacen("{name: a}", counted, 1)),
        (account.to_owned(), account.replace("name: b", "name: b, namespace: c")),
        (CLAIM.to_owned(), format!("{CLAIM}  dataSource: {{kind: Other, name: b}}")),
    ] {
        assert!(!differs(&bare, &stated) && !differs(&stated, &bare), "{stated}");
    }
}

#[test]
fn an_update_cannot_lose_what_a_server_added() {
    change(&pod("a", "", ""), &pod("a", "", "tolerations: [{key: b}]")).success();
    change(&pod("a", "", ""), &pod("a", "", "tolerations: [{operator: Exists}]")).exits(2);
    let job =
        |metadata: &str| workload("Job", "", "").replace("metadata: {labels: {a: b}},", metadata);
    change(&job(""), &job("metadata: {},")).success();
    change(&job("metadata: {},"), &job("")).exits(2).says("`spec.template.metadata` cannot change");
}

#[test]
fn only_the_storage_of_a_claims_requests_may_change() {
    change(CLAIM, &CLAIM.replace("1Gi", "1Gi, iops: 5")).exits(2).says("requests.iops` cannot");
}

#[test]
fn a_manifest_that_cannot_be_applied_twice_is_refused() {
    let port = "ports: [{containerPort: 80, protocol: ''}]";
    for (manifest, error) in [
        (workload("Job", "selector: {}", ""), "unless `manualSelector` is true"),
        (pod("a", port, ""), "a second apply would add the port again"),
    ] {
        Scratch::new().write("a.yaml", manifest).opless(&["check", "a.yaml"]).exits(2).says(error);
    }
}

fn service(name: &str, spec: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: Service, metadata: {{name: {name}}}, spec: {{{spec}}}}}\n"
    )
}

#[test]
fn a_node_port_cannot_change_its_service_at_once() {
    let on = |name: &str, port: u16| {
        service(name, &format!("type: NodePort, ports: [{{port: 80, nodePort: {port}}}]"))
    };
    let both = on("a", 30001) + &on("b", 30002);
    change(&on("a", 30001), &on("b", 30001))
        .exits(2)
        .says("is 30001, which Service default/a still has");
    change(&both, &(on("a", 30002) + &on("b", 30001))).exits(2).says("is 30001").says("is 30002");
    change(&both, &(on("a", 30003) + &on("b", 30002))).success();
    change(&on("a", 30001), &on("a", 30001).replace("port: 80", "port: 81")).success();
}

#[test]
fn a_stated_ip_cannot_change_its_service_at_once() {
    let on =
        |name: &str, ip: &str| service(name, &format!("clusterIP: {ip}, ports: [{{port: 80}}]"));
    change(&on("a", "10.96.0.9"), &on("b", "10.96.0.9"))
        .exits(2)
        .says("is 10.96.0.9, which Service default/a still has");
    change(&on("a", "None"), &(on("a", "None") + &on("b", "None"))).success();
}

#[test]
fn taking_replicas_back_from_any_autoscaler_loses_no_pod() {
    let deployment = |replicas: &str| {
        format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: a}}, spec: {{{replicas} \
             selector: {{matchLabels: {{a: b}}}}, template: {{metadata: {{labels: {{a: b}}}}, \
             spec: {{containers: [{{name: a, image: 'a:1'}}]}}}}}}}}\n"
        )
    };
    let scaler = "---\n{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, \
                  metadata: {name: a, namespace: default}, \
                  spec: {scaleTargetRef: {name: a}, minReplicaCount: 5}}\n";
    let scaled = deployment("") + scaler;
    change(&scaled, &deployment("replicas: 2,")).exits(2).says("keeps at least 5 pods running");
    change(&scaled, &(deployment("replicas: 5,") + scaler)).success();
}

#[test]
fn stating_what_the_cluster_may_have_assigned_is_a_warning() {
    let with = |address: &str| service("a", &format!("ports: [{{port: 80}}], {address}"));
    change(&with(""), &with("clusterIP: 10.96.0.9"))
        .success()
        .says("warning: `spec.clusterIP` was left to the cluster");
    change(&with(""), &with("clusterIP: None")).exits(2);
    change(&with("clusterIP: 10.96.0.8"), &with("clusterIP: 10.96.0.9")).exits(2);
}

#[test]
fn a_policy_sees_the_defaults_and_the_nulls_of_every_kind() {
    let judge = |object: &str, expression: &str| {
        let policy = format!(
            "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{name: p}}
spec:
  matchConstraints: {{resourceRules: [{{apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*']}}]}}
  validations: [{{expression: \"{expression}\"}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{name: p}}
spec: {{policyName: p, validationActions: [Deny]}}"
        );
        let scratch = project("policies: [policy.yaml]", object);
        scratch.write("policy.yaml", policy).opless(&["check"])
    };
    let class =
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: a}, value: 5}";
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}}";
    for (object, truth) in [
        (class, "object.preemptionPolicy == 'PreemptLowerPriority'"),
        (role, "object.rules == null"),
    ] {
        judge(object, truth).success();
        judge(object, &format!("!({truth})")).exits(2).says("breaks the policy");
    }
}

#[test]
fn a_force_annotation_excuses_no_lost_pod() {
    let forced = |spec| {
        let annotated = "name: a, annotations: {kustomize.toolkit.fluxcd.io/force: enabled}";
        format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{{annotated}}}, spec: {{{spec} \
             selector: {{matchLabels: {{a: b}}}}, template: {{metadata: {{labels: {{a: b}}}}, \
             spec: {{containers: [{{name: a, image: 'a:1'}}]}}}}}}}}"
        )
    };
    change(&forced("replicas: 5,"), &forced("")).exits(2).says("from 5 pods to 1");
}

#[test]
fn an_edit_that_a_server_takes_and_does_not_follow_is_a_warning() {
    let policy = |rules: &str| {
        format!(
            "{{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {{name: a}}, \
             spec: {{podSelector: {{}}{rules}}}}}"
        )
    };
    let egress = policy(", egress: [{ports: [{port: 53}]}]");
    change(&policy(""), &egress).success().says("is not enforced");

    let template = |account: &str| {
        format!(
            "{{apiVersion: v1, kind: PodTemplate, metadata: {{name: a}}, template: {{spec: \
             {{{account} containers: [{{name: a, image: 'a:1'}}]}}}}}}"
        )
    };
    let admin = template("serviceAccountName: admin,");
    change(&admin, &template("")).success().says("keeps the ServiceAccount `admin`");
    let run = change(&admin, &template("serviceAccountName: default,")).success();
    assert!(!run.stderr.contains("warning"), "{run:?}");
}
