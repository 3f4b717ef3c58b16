//! One test for each rule in `docs/overlays.md`. The properties are in `invariants`.

use opless_data::yaml::testing::node;

use super::*;
use crate::schema::{compile, table};

fn run(type_name: &str, base: &str, overlay: &str) -> (Node, Vec<String>) {
    let ty = table::named(&format!("io.k8s.api.{type_name}")).unwrap();
    let mut faults = Vec::new();
    let merged = merge(&node(base), &node(overlay), Some(&ty), FieldPath::default(), &mut faults);
    (merged, faults.iter().map(|fault| format!("{:?}: {}", fault.kind, fault.message())).collect())
}

#[track_caller]
fn gives(type_name: &str, base: &str, overlay: &str, expected: &str) {
    let (merged, faults) = run(type_name, base, overlay);
    assert_eq!((merged.json_text(), faults), (node(expected).json_text(), Vec::new()));
}

#[track_caller]
fn container(base: &str, overlay: &str, expected: &str) {
    gives("core.v1.Container", base, overlay, expected);
}

#[track_caller]
fn reports(type_name: &str, base: &str, overlay: &str, fault: &str) {
    let (_, faults) = run(type_name, base, overlay);
    assert!(faults.len() == 1 && faults[0].contains(fault), "{faults:?}");
}

#[test]
fn zero_values_win_and_an_empty_map_only_creates() {
    container(
        "{image: a, tty: true, resources: {limits: {cpu: 1}}}",
        "{image: '', tty: false, resources: {}, lifecycle: {}}",
        "{image: '', tty: false, resources: {limits: {cpu: 1}}, lifecycle: {}}",
    );
}

#[test]
fn null_removes_and_never_stays_even_in_a_new_entry() {
    container(
        "{image: a, args: [x]}",
        "{args: null, workingDir: null, env: [{name: A, value: null}]}",
        "{image: a, env: [{name: A}]}",
    );
    container("{image: a}", "null", "{image: a}");
}

#[test]
fn directives_delete_and_replace() {
    let base = "{env: [{name: A}, {name: B}], resources: {limits: {cpu: 1}}}";
    container(
        base,
        "{env: [{name: A, $patch: delete}, {name: Z, $patch: delete}]}",
        "{env: [{name: B}], resources: {limits: {cpu: 1}}}",
    );
    container(
        base,
        "{env: [{name: C}, {$patch: replace}], resources: {$patch: replace}}",
        "{env: [{name: C}], resources: {}}",
    );
    reports("core.v1.Container", base, "{$retainKeys: [env]}", "`$retainKeys`");
    reports("core.v1.Container", base, "{resources: {$patch: remove}}", "means nothing");
    reports("core.v1.PodSpec", "{}", "{tolerations: [{key: a, $patch: delete}]}", "has no key");
}

#[test]
fn keyed_lists_merge_by_all_their_keys_and_keep_the_bases_order() {
    container(
        "{volumeMounts: [{name: v, mountPath: /a}]}",
        "{volumeMounts: [{name: v, mountPath: /a/}, {mountPath: /a, readOnly: true}]}",
        "{volumeMounts: [{name: v, mountPath: /a, readOnly: true}, {name: v, mountPath: /a/}]}",
    );
    gives(
        "core.v1.ServiceSpec",
        "{ports: [{port: 53, name: tcp}]}",
        "{ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP, nodePort: 1}]}",
        "{ports: [{port: 53, name: tcp, protocol: TCP, nodePort: 1}, {port: 53, protocol: UDP}]}",
    );
    let spread = |list: &str| format!("{{topologySpreadConstraints: [{list}]}}");
    let hard = "{topologyKey: z, whenUnsatisfiable: DoNotSchedule}";
    let soft = "{topologyKey: z, whenUnsatisfiable: ScheduleAnyway}";
    gives("core.v1.PodSpec", &spread(hard), &spread(soft), &spread(&format!("{hard}, {soft}")));
}

#[test]
fn sets_unite_and_other_lists_are_replaced() {
    gives(
        "core.v1.Pod",
        "{metadata: {finalizers: [a, b]}}",
        "{metadata: {finalizers: [c, a, c]}}",
        "{metadata: {finalizers: [a, b, c]}}",
    );
    container(
        "{args: [a], command: [b], env: [{name: A}]}",
        "{args: [c], command: [], env: [], ports: []}",
        "{args: [c], command: [], env: [{name: A}]}",
    );
    gives(
        "core.v1.PodSpec",
        "{nodeSelector: {a: b}}",
        "{nodeSelector: {c: d}}",
        "{nodeSelector: {a: b, c: d}}",
    );
}

#[test]
fn an_entry_needs_its_key_once() {
    reports(
        "core.v1.Container",
        "{}",
        "{ports: [{name: http}]}",
        "`ports[name=http]` needs its key `containerPort`",
    );
    reports(
        "core.v1.Container",
        "{}",
        "{env: [{name: A}, {name: A}]}",
        "`env[name=A]` is listed twice",
    );
}

#[test]
fn a_volume_named_without_a_source_changes_nothing_or_warns() {
    gives(
        "core.v1.PodSpec",
        "{volumes: [{name: v, secret: {}}]}",
        "{volumes: [{name: v}]}",
        "{volumes: [{name: v, secret: {}}]}",
    );
    reports(
        "core.v1.PodSpec",
        "{}",
        "{volumes: [{name: v}]}",
        "Warning: `volumes[name=v]` has no source",
    );
}

#[test]
fn choosing_one_member_drops_the_others_and_keeps_the_rest() {
    for (type_name, base, overlay, expected) in [
        (
            "core.v1.EnvVar",
            "{name: A, valueFrom: {fieldRef: {}}}",
            "{value: ''}",
            "{name: A, value: ''}",
        ),
        ("core.v1.EnvVar", "{name: A, value: x}", "{valueFrom: null}", "{name: A, value: x}"),
        (
            "core.v1.EnvVarSource",
            "{fieldRef: {}}",
            "{fileKeyRef: {key: k}}",
            "{fileKeyRef: {key: k}}",
        ),
        (
            "core.v1.Volume",
            "{name: v, emptyDir: {}}",
            "{nfs: {path: /}}",
            "{name: v, nfs: {path: /}}",
        ),
        (
            "core.v1.Probe",
            "{exec: {}, periodSeconds: 3}",
            "{grpc: {port: 1}}",
            "{grpc: {port: 1}, periodSeconds: 3}",
        ),
        (
            "core.v1.Probe",
            "{httpGet: {port: 1, path: /}}",
            "{httpGet: {port: 2}}",
            "{httpGet: {port: 2, path: /}}",
        ),
        (
            "core.v1.LifecycleHandler",
            "{exec: {}}",
            "{sleep: {seconds: 1}}",
            "{sleep: {seconds: 1}}",
        ),
        ("core.v1.VolumeMount", "{subPath: a}", "{subPathExpr: b}", "{subPathExpr: b}"),
        (
            "core.v1.PodResourceClaim",
            "{resourceClaimName: a}",
            "{resourceClaimTemplateName: b}",
            "{resourceClaimTemplateName: b}",
        ),
        (
            "policy.v1.PodDisruptionBudgetSpec",
            "{minAvailable: 1}",
            "{maxUnavailable: 0}",
            "{maxUnavailable: 0}",
        ),
        (
            "core.v1.AppArmorProfile",
            "{type: Localhost, localhostProfile: p}",
            "{type: Unconfined}",
            "{type: Unconfined}",
        ),
        (
            "apps.v1.DeploymentStrategy",
            "{rollingUpdate: {maxSurge: 1}}",
            "{type: Recreate}",
            "{type: Recreate}",
        ),
        (
            "apps.v1.DaemonSetUpdateStrategy",
            "{rollingUpdate: {}}",
            "{type: OnDelete}",
            "{type: OnDelete}",
        ),
        (
            "apps.v1.StatefulSetUpdateStrategy",
            "{rollingUpdate: {}}",
            "{type: RollingUpdate}",
            "{type: RollingUpdate, rollingUpdate: {}}",
        ),
    ] {
        gives(type_name, base, overlay, expected);
    }
    reports("core.v1.Probe", "{}", "{exec: {}, grpc: {port: 1}}", "sets both `exec` and `grpc`");
}

#[test]
fn a_small_reference_is_replaced_whole() {
    gives(
        "core.v1.EnvVarSource",
        "{secretKeyRef: {name: a, key: k, optional: true}}",
        "{secretKeyRef: {name: b, key: k}}",
        "{secretKeyRef: {name: b, key: k}}",
    );
}

#[test]
fn a_variable_moves_to_just_before_its_first_user() {
    let names = |base: &str, overlay: &str| {
        let (merged, faults) =
            run("core.v1.Container", &format!("env: [{base}]"), &format!("env: [{overlay}]"));
        (
            merged["env"]
                .items()
                .iter()
                .map(|variable| variable["name"].text())
                .collect::<String>(),
            faults.len(),
        )
    };
    assert_eq!(
        names(
            "{name: X}, {name: A}, {name: Z}",
            "{name: A, value: $(B)}, {name: B, value: $(C)}, {name: C}"
        ),
        ("XCBAZ".into(), 0)
    );
    assert_eq!(
        names("{name: A}", "{name: A, value: $$(B) $(A) $(OTHER)}, {name: B}"),
        ("AB".into(), 0)
    );
    assert_eq!(
        names("{name: A}", "{name: A, value: $(B)}, {name: B, value: $(A)}"),
        ("AB".into(), 1)
    );
}

#[test]
fn a_crds_lists_merge_by_its_own_keys() {
    let schema = node(
        "properties: {rules: {type: array, x-kubernetes-list-type: map, \
         x-kubernetes-list-map-keys: [host], items: {type: object}}}",
    );
    let ty = compile(&schema, &schema, true).unwrap();
    let merged = merge(
        &node("rules: [{host: a, x: 1}]"),
        &node("rules: [{host: b}, {host: a, z: 2}]"),
        Some(&ty),
        FieldPath::default(),
        &mut Vec::new(),
    );
    assert_eq!(merged, node("rules: [{host: a, x: 1, z: 2}, {host: b}]"));
}

#[test]
fn a_patch_of_an_overlay_does_what_the_two_would_do_in_turn() {
    let schema =
        node("properties: {pod: {$ref: io.k8s.api.core.v1.Container, x-opless-overlay: true}}");
    let resource = compile(&schema, &schema, true).unwrap();
    let ty = table::named("io.k8s.api.core.v1.Container").unwrap();
    let over = |base: &Node, overlay: &Node, ty: &Schema| {
        merge(base, overlay, Some(ty), FieldPath::default(), &mut Vec::new())
    };
    let base = node(
        "{image: a, env: [{name: A, value: x}, {name: B}], resources: {limits: {cpu: 1}}, \
         livenessProbe: {exec: {}}}",
    );
    let first = node("pod: {resources: null, env: [{name: A, $patch: delete}]}");
    let second = node(
        "pod: {resources: {requests: {cpu: 1}}, livenessProbe: null, env: [{name: A}, \
         {name: B, $patch: delete}]}",
    );
    let in_turn = over(&over(&base, &first["pod"], &ty), &second["pod"], &ty);
    assert_eq!(in_turn, node("{image: a, env: [{name: A}], resources: {requests: {cpu: 1}}}"));
    assert_eq!(over(&base, &over(&first, &second, &resource)["pod"], &ty), in_turn);
}
