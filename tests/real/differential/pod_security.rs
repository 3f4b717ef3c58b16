//! The Pod Security Standards: opless refuses a pod exactly if a server's own admission plugin
//! does.

use super::judge::Judge;
use crate::support::{Scratch, cluster::list};
use fastrand::Rng;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const PODS: usize = 500;
/// Every pod is tried in the first two, and in one of the others.
const NAMESPACES: [(&str, &str); 6] = [
    ("baseline", "latest"),
    ("restricted", "latest"),
    ("baseline", "v1.26"),
    ("baseline", "v1.30"),
    ("restricted", "v1.18"),
    ("restricted", "v1.22"),
];

/// Sets the value at `path`, making the maps on the way. Null removes it.
fn set(target: &mut Value, path: &str, value: &Value) {
    match path.split_once('.') {
        Some((key, rest)) => set(&mut target[key], rest, value),
        None if value.is_null() => _ = target.as_object_mut().map(|map| map.remove(path)),
        None => target[path] = value.clone(),
    }
}

/// A pod that meets `restricted`, and then gets up to three changes.
fn pod(rng: &mut Rng, changes: &Value) -> Value {
    let inherited = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    let is_on_pod = rng.bool();
    let container = |name: &str| {
        let mut context = if is_on_pod { json!({}) } else { inherited.clone() };
        context["allowPrivilegeEscalation"] = false.into();
        context["capabilities"] = json!({"drop": ["ALL"]});
        json!({"name": name, "image": "app", "securityContext": context})
    };
    let mut init = container("init");
    init["restartPolicy"] = "Always".into();
    let mut pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "spec": {"containers": [container("app"), container("side")], "initContainers": [init]},
    });
    if is_on_pod {
        pod["spec"]["securityContext"] = inherited;
    }
    for _ in 0..rng.usize(1..=3) {
        let sort = rng.choice(["pod", "container", "both"]).unwrap();
        let containers = ["/spec/containers/0", "/spec/containers/1", "/spec/initContainers/0"];
        let is_pod = sort == "pod" || (sort == "both" && rng.bool());
        let Some(target) =
            pod.pointer_mut(if is_pod { "/spec" } else { rng.choice(containers).unwrap() })
        else {
            continue;
        };
        let change = rng.choice(changes[sort].as_array().unwrap()).unwrap();
        change.as_object().unwrap().iter().for_each(|(path, value)| set(target, path, value));
    }
    if let Some(profile) = rng
        .choice(["runtime/default", "unconfined", "localhost/own"])
        .filter(|_| rng.usize(..25) == 0)
    {
        pod["metadata"]["annotations"]["container.apparmor.security.beta.kubernetes.io/side"] =
            profile.into();
    }
    pod
}

#[test]
#[ignore = "needs real programs"]
fn both_levels_get_the_verdict_of_the_server() {
    let judge = Judge::start();
    let mut rng = Rng::with_seed(1);
    let changes: Value = serde_yaml::from_str(include_str!("pod_security.yaml")).unwrap();
    let namespace = |(index, (level, version))| {
        let labels = json!({
            "pod-security.kubernetes.io/enforce": level,
            "pod-security.kubernetes.io/enforce-version": version,
        });
        json!({
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {"name": format!("n{index}"), "labels": labels},
        })
    };
    let namespaces: Vec<Value> = NAMESPACES.into_iter().enumerate().map(namespace).collect();
    judge.cluster.apply(list(&namespaces));

    // Each with whether the server refuses it. Only pods that are valid otherwise count.
    let mut pods = Vec::<(Value, bool)>::new();
    let mut seen = BTreeSet::new();
    while pods.len() < PODS * 3 {
        let pod = pod(&mut rng, &changes);
        let number = pods.len() / 3;
        if !seen.insert(pod.to_string()) {
            continue;
        }
        for index in [0, 1, 2 + number % 4] {
            let mut pod = pod.clone();
            pod["metadata"]["name"] = format!("p{number}").into();
            pod["metadata"]["namespace"] = format!("n{index}").into();
            match judge.refusal(&pod) {
                Some(why) if !why.contains("violates PodSecurity") => break,
                refusal => pods.push((pod, refusal.is_some())),
            }
        }
    }

    let scratch = Scratch::new();
    scratch.write(
        "opless.yaml",
        "{apiVersion: opless.dev/v1, kind: Project, podSecurity: privileged}",
    );
    scratch.write("namespaces.json", list(&namespaces));
    scratch.write(
        "pods.yaml",
        pods.iter().map(|(pod, _)| format!("---\n{pod}\n")).collect::<String>(),
    );
    let report = scratch.opless(&["check", "--format", "json"]).exits(2).json();
    let errors = report["diagnostics"].as_array().unwrap();
    let refused: BTreeSet<_> =
        errors.iter().map(|error| error["object"].as_str().unwrap()).collect();
    let is_refused = |pod: &Value| {
        let [namespace, name] =
            ["namespace", "name"].map(|key| pod["metadata"][key].as_str().unwrap());
        refused.contains(&*format!("Pod {namespace}/{name}"))
    };
    let wrong: Vec<_> = pods
        .iter()
        .filter(|(pod, verdict)| is_refused(pod) != *verdict)
        .map(|it| format!("{} {}", it.1, it.0))
        .collect();
    assert!(
        wrong.is_empty(),
        "the server refuses (true) or accepts (false):\n{}",
        wrong.join("\n")
    );
    for (index, level) in ["baseline", "restricted"].into_iter().enumerate() {
        let refusals = pods.iter().skip(index).step_by(3).filter(|(_, verdict)| *verdict).count();
        println!("{level}: both refuse {refusals} of {PODS} pods");
        assert!((75..425).contains(&refusals));
    }
}
