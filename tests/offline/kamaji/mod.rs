//! The `kamaji` pack, beyond what its cases in `fixtures/` can assert: what holds for all inputs of
//! a kind.

mod fields;

use crate::support::kamaji::{items, tenant, text};
use crate::support::{Scratch, cases, find};
use serde_json::{Value, json};

/// Renders in this process, for the tests that render hundreds of times.
fn renderer(dir: &Scratch) -> opless::Renderer {
    opless::Renderer::new(dir.path()).pack("builtin:kamaji").allow_prune()
}

#[test]
fn each_addon_is_on_only_when_it_holds_an_object() {
    let dir = Scratch::new();
    dir.copy("fixtures/kamaji/_stores", ".");
    let addons = [
        ("coreDNS", "coredns"),
        ("kubeProxy", "kube-proxy"),
        ("konnectivity", "konnectivity-agent"),
    ];
    let states = [None, Some(Value::Null), Some(json!({}))];
    for combination in 0..27 {
        let state = |index: usize| &states[combination / 3_usize.pow(index as u32) % 3];
        let written: Value =
            (0..3).filter_map(|index| Some((addons[index].0, state(index).clone()?))).collect();
        let spec = json!({"addons": written, "networkProfile": {"address": "192.0.2.10"}});
        dir.write("tenant.json", tenant(spec).to_string());

        let rendering = renderer(&dir).allow_prune().render().expect("the tenant renders");
        let objects = rendering.json("acme.tenants");
        find(&objects, "ConfigMap", "kubeadm-config");
        for (key, name) in addons {
            let rendered = objects.iter().any(|object| object["metadata"]["name"] == name);
            assert_eq!(rendered, written[key].is_object(), "{name} with {written}");
        }
        let management = rendering.yaml("local");
        assert_eq!(
            management.contains("konnectivity"),
            written["konnectivity"].is_object(),
            "{written}"
        );
    }
}

#[test]
fn no_case_renders_a_secret_and_only_the_controller_manager_mounts_a_ca() {
    let mut control_planes = 0;
    for case in cases::render("kamaji") {
        for object in case.clusters.values().flatten() {
            let whole = object.to_string();
            let secret = object["kind"] == "Secret"
                || whole.contains("PRIVATE KEY")
                || whole.contains("key-data");
            assert!(!secret, "{} renders {whole}", case.name);
            if object["metadata"]["labels"]["kamaji.clastix.io/component"] != "deployment" {
                continue;
            }
            control_planes += 1;
            let pod = &object["spec"]["template"]["spec"];
            let readers = |suffix: &str| -> Vec<&str> {
                let secret = format!("\"{}-{suffix}\"", text(&object["metadata"]["name"]));
                let holds = |mount: &Value| {
                    items(&pod["volumes"])
                        .any(|v| v["name"] == mount["name"] && v.to_string().contains(&secret))
                };
                let containers = items(&pod["containers"]).chain(items(&pod["initContainers"]));
                containers
                    .filter(|c| items(&c["volumeMounts"]).any(holds))
                    .map(|c| text(&c["name"]))
                    .collect()
            };
            assert_eq!(readers("ca"), ["kube-controller-manager"], "{}", case.name);
            for unmounted in ["front-proxy-ca", "admin-certificate", "super-admin-certificate"] {
                assert!(readers(unmounted).is_empty(), "{} mounts {unmounted}", case.name);
            }
        }
    }
    assert!(control_planes > 30, "only {control_planes} control planes were checked");
}
