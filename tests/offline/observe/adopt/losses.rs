//! Take-overs that would lose objects, data or traffic, or whose sync a server would refuse.

use serde_json::{Value, json};

use super::{
    NONE, OWNER, adopt, config, deployment, hazards, live, object, owned, service, web, with,
};
use crate::support::Scratch;
use crate::support::cluster::list;

/// The hazards of replacing the operator's `now` with `then`.
#[track_caller]
fn change(now: &Value, then: &Value) -> Vec<String> {
    hazards(std::slice::from_ref(then), &[live(now.clone(), "")])
}

#[test]
fn what_holds_a_rendered_object_must_outlive_the_old_owner() {
    let site = object("{apiVersion: ops.example.com/v1, kind: Site, metadata: {name: shop}}");
    let thing = object("{apiVersion: a.test/v1, kind: Thing, metadata: {name: t, namespace: a}}");
    let namespace = object("{apiVersion: v1, kind: Namespace, metadata: {name: a}}");
    let crd = object(
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.a.test},
          spec: {group: a.test, names: {kind: Thing}}}",
    );
    let manifests = [thing.clone()];
    let cluster = |holders: &[Value]| [&[site.clone(), owned(thing.clone())], holders].concat();

    let both = cluster(&[owned(namespace.clone()), owned(crd.clone())]);
    let found = hazards(&manifests, &both);
    assert_eq!(
        found,
        ["owner Namespace/a", "owner Thing/t", "owner CustomResourceDefinition/things.a.test"]
    );
    let script = adopt(&manifests, &both, &["--format", "script"]).stdout;
    assert!(
        script.contains(
            "if object 'Namespace.v1.' '' 'a' 'u-1'; then\n  drop ownerReferences uid 'u-site'\n"
        ),
        "{script}"
    );

    let anothers = live(
        namespace,
        "ownerReferences: [{apiVersion: teams.example.org/v1, kind: Team, name: x, uid: u-2}]",
    );
    assert_eq!(hazards(&manifests, &cluster(&[anothers, crd.clone()])), ["owner Thing/t"]);
    assert_eq!(hazards(&manifests, &cluster(&[crd])), ["unread Site/shop", "owner Thing/t"]);
}

#[test]
fn the_script_never_drops_data() {
    let secret = object(
        "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: a}, data: {user: dQ==}}",
    );
    let plain = object(
        "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: a}, stringData: {user: u}}",
    );
    let map = config("s", json!({"user": "u"}));
    for (manifest, stored, kind) in [(&plain, &secret, "Secret"), (&map, &map, "ConfigMap")] {
        assert_eq!(change(stored, manifest), NONE);
        let manifests = [manifest.clone()];
        let mut more = live(with(stored.clone(), "data/password", "aHVudGVyMg=="), "");
        let script =
            adopt(&manifests, std::slice::from_ref(&more), &["--format", "script"]).exits(1).stdout;
        assert!(
            script.contains("the sync would delete data.password")
                && !script.contains("if object '"),
            "{script}"
        );
        assert!(!script.contains("aHVudGVyMg"));

        // The sync itself deletes a key that was applied, and leaves one that another manager
        // added.
        let applied =
            json!({"kind": kind, "metadata": {"name": "s"}, "data": {"password": ""}}).to_string();
        more["metadata"]["managedFields"] =
            live(stored.clone(), "")["metadata"]["managedFields"].clone();
        assert_eq!(hazards(&manifests, std::slice::from_ref(&more)), NONE);
        more["metadata"]["annotations"] =
            json!({"kubectl.kubernetes.io/last-applied-configuration": applied});
        assert_eq!(hazards(&manifests, &[more]), [format!("data {kind}/s")]);
    }
}

#[test]
fn other_resources_of_an_old_owners_kind_are_named() {
    let site = |name: &str, namespace: &str| {
        object(&format!(
            "{{apiVersion: ops.example.com/v1, kind: Site, metadata: {{name: {name}, \
             namespace: {namespace}}}}}"
        ))
    };
    let cluster = [
        live(web(), &format!("ownerReferences: [{OWNER}]")),
        site("shop", "a"),
        site("blog", "a"),
        site("shop", "b"),
    ];
    adopt(&[web()], &cluster, &[])
        .says("not taken over: Site a/blog, Site b/shop\n")
        .says("keep the CRD of Site");
    assert!(!adopt(&[web()], &cluster[..2], &[]).stderr.contains("not taken over"));
}

#[test]
fn a_service_must_keep_the_pods_that_it_selects_by_a_label_of_the_operators() {
    let by_role = |role: &str| with(service("web"), "spec/selector/role", role);
    let pod = object(
        "{apiVersion: v1, kind: Pod, metadata: {name: web-5d-x, namespace: a, labels: {app: web, role: primary},
          ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d, uid: u-2}]}}",
    );
    let cluster = [live(web(), ""), live(by_role("primary"), ""), pod];
    assert_eq!(hazards(&[web(), by_role("master")], &cluster), ["serving Service/web"]);
    adopt(&[web(), by_role("primary")], &cluster, &[])
        .success()
        .says("by a label which their template lacks");

    let restarts = deployment("web", "web", "hostname: new");
    assert_eq!(hazards(&[restarts.clone(), by_role("primary")], &cluster), ["serving Service/web"]);
    let labelled = with(restarts, "spec/template/metadata/labels/role", "primary");
    assert_eq!(hazards(&[labelled, by_role("primary")], &cluster), NONE);
}

#[test]
fn pods_need_their_account_and_their_classes() {
    let others = [
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: there, namespace: a}}",
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: there}}",
        "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: there}}",
    ];
    let cluster = [&others.map(object)[..], &[live(web(), "")]].concat();
    let needs = |pod: &str| hazards(&[deployment("web", "web", pod)], &cluster);
    for field in ["serviceAccountName", "priorityClassName", "runtimeClassName"] {
        assert_eq!(needs(&format!("{field}: absent")), ["missing Deployment/web"], "{field}");
        assert_eq!(needs(&format!("{field}: there")), NONE, "{field}");
    }
    assert_eq!(needs("serviceAccountName: default, priorityClassName: system-node-critical"), NONE);
}

#[test]
fn replicas_must_not_fall() {
    let scaled = |replicas: &str| with(web(), "spec/replicas", replicas);
    assert_eq!(change(&scaled("8"), &scaled("1")), ["serving Deployment/web"]);
    assert_eq!(change(&scaled("8"), &scaled("9")), NONE);
    let scaler = |most: u32| {
        object(&format!(
            "{{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {{name: web, namespace: a}},
              spec: {{maxReplicas: {most}, scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: web}}}}}}"
        ))
    };
    let cluster = [live(scaled("8"), ""), live(scaler(20), "")];
    assert_eq!(hazards(&[scaler(4)], &cluster), ["serving HorizontalPodAutoscaler/web"]);
    assert_eq!(hazards(&[scaler(8)], &cluster), NONE);
}

#[test]
fn a_service_must_keep_its_addresses() {
    let plain = service("web");
    let set = |pointer: &str, value: &str| with(service("web"), pointer, value);
    let balancer = set("spec/type", "LoadBalancer");
    for (now, then) in [
        (&balancer, &plain),
        (&balancer, &set("spec/type", "NodePort")),
        (&with(balancer.clone(), "spec/loadBalancerIP", "203.0.113.7"), &balancer),
        (&set("spec/externalIPs", "[203.0.113.7]"), &plain),
        (&set("spec/ports/0/port", "81"), &plain),
        (
            &with(balancer.clone(), "spec/ports/0/nodePort", "30001"),
            &with(balancer.clone(), "spec/ports/0/nodePort", "30002"),
        ),
    ] {
        let mut now = live(now.clone(), "");
        now["metadata"]["managedFields"][0]["fieldsV1"]["f:spec"]["f:ports"] = json!({format!("k:{}", json!({"port": now["spec"]["ports"][0]["port"]})): {"f:port": {}}});
        let manifests = [then.clone()];
        let cluster = [now];
        assert_eq!(hazards(&manifests, &cluster).last().unwrap(), "serving Service/web", "{then}");
    }
    assert_eq!(change(&plain, &balancer), NONE);
    // The server itself drops what only the old type had.
    let running = with(balancer.clone(), "spec/externalTrafficPolicy", "Cluster");
    let running = with(running, "spec/ports/0/nodePort", "30001");
    assert_eq!(change(&running, &set("spec/type", "ClusterIP")), ["serving Service/web"]);
    assert_eq!(change(&with(balancer.clone(), "spec/ports/0/nodePort", "30001"), &balancer), NONE);
}

#[test]
fn a_field_that_excludes_its_replacement_fails_the_sync() {
    let container = |field: &str| format!("spec/template/spec/containers/0/{field}");
    for (pointer, now, then) in [
        (container("readinessProbe"), "{httpGet: {port: 80}}", "{tcpSocket: {port: 80}}"),
        (
            container("env"),
            "[{name: A, value: b}]",
            "[{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]",
        ),
        (
            container("ports"),
            "[{name: http, containerPort: 80}]",
            "[{name: http, containerPort: 81}]",
        ),
        (
            "spec/template/spec/volumes".into(),
            "[{name: a, hostPath: {path: /a}}]",
            "[{name: a, emptyDir: {}}]",
        ),
        (
            "spec/strategy".into(),
            "{type: RollingUpdate, rollingUpdate: {maxSurge: 25%}}",
            "{type: Recreate}",
        ),
        ("spec/strategy".into(), "{type: Recreate}", "{rollingUpdate: {maxSurge: 1}}"),
    ] {
        let [now, then] = [now, then].map(|value| with(web(), &pointer, value));
        assert_eq!(change(&now, &then)[0], "immutable Deployment/web", "{then}");
        assert_eq!(change(&then, &then), NONE);
    }
}

#[test]
fn a_claim_template_is_replaced_as_a_whole() {
    let set = |template: &str| {
        let set = with(with(web(), "kind", "StatefulSet"), "spec/serviceName", "web");
        with(set, "spec/volumeClaimTemplates", &format!("[{{metadata: {{name: d}}, {template}}}]"))
    };
    let stored = |class: &str| {
        set(&format!(
            "apiVersion: v1, kind: PersistentVolumeClaim, status: {{phase: Pending}},
             spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}, volumeMode: Filesystem, {class}}}"
        ))
    };
    let manifest =
        set("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}");
    assert_eq!(change(&stored(""), &manifest), NONE);
    assert_eq!(change(&stored("storageClassName: fast"), &manifest), ["immutable StatefulSet/web"]);
}

#[test]
fn adopt_and_check_refuse_the_same_changes() {
    let claim = |size: &str| {
        object(&format!(
            "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: web, namespace: a}},
              spec: {{accessModes: [ReadWriteOnce], storageClassName: fast, resources: {{requests: {{storage: {size}}}}}}}}}"
        ))
    };
    let headless = with(service("web"), "spec/clusterIP", "None");
    let balancer = with(service("web"), "spec/type", "LoadBalancer");
    for (now, then, is_refused) in [
        (&claim("10Gi"), &claim("1Gi"), true),
        (&claim("1Gi"), &claim("10Gi"), false),
        (&headless, &balancer, true),
        (&service("web"), &balancer, false),
    ] {
        let expected =
            is_refused.then(|| format!("immutable {}/web", now["kind"].as_str().unwrap()));
        assert_eq!(change(now, then), Vec::from_iter(expected));
        let scratch = Scratch::new();
        scratch
            .write("old.json", list(std::slice::from_ref(now)))
            .write("new.json", list(std::slice::from_ref(then)));
        scratch.opless(&["check", "new.json", "--base", "old.json"]).exits(if is_refused {
            2
        } else {
            0
        });
    }
    let pending = with(claim("1Gi"), "status/phase", "Pending");
    assert_eq!(change(&pending, &claim("10Gi")), ["immutable PersistentVolumeClaim/web"]);
}
