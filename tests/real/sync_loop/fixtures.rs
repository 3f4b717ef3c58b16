//! What a server stores of each case's manifests is no drift.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, Options, list};
use crate::support::{cases, objects, repo};

/// For each kind among `manifests` that the server lacks, a CRD that takes any fields.
fn define_kinds(cluster: &Cluster, manifests: &[&Value]) {
    let served = cluster.kubectl(&["api-versions"]).success().stdout;
    let mut kinds = BTreeMap::<_, BTreeSet<&str>>::new();
    for manifest in manifests
        .iter()
        .filter(|manifest| served.lines().all(|version| manifest["apiVersion"] != version))
    {
        let (group, version) = manifest["apiVersion"].as_str().unwrap().split_once('/').unwrap();
        let scope =
            if manifest["metadata"]["namespace"].is_null() { "Cluster" } else { "Namespaced" };
        kinds
            .entry((group, manifest["kind"].as_str().unwrap(), scope))
            .or_default()
            .insert(version);
    }
    let crd = |((group, kind, scope), versions): (&(&str, &str, &str), &BTreeSet<&str>)| {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let version = |(index, name)| {
            json!({
                "name": name,
                "served": true,
                "storage": index == 0,
                "schema": schema,
            })
        };
        let plural = kind.to_lowercase() + "s";
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved, a test"}},
            "spec": {
                "group": group,
                "scope": scope,
                "names": {"kind": kind, "plural": plural},
                "versions": versions.iter().enumerate().map(version).collect::<Vec<_>>(),
            },
        })
    };
    cluster.apply(list(&kinds.iter().map(crd).collect::<Vec<_>>()));
    cluster
        .kubectl(&["wait", "--for=condition=Established", "--timeout=300s", "crd", "--all"])
        .success();
}

/// The flags with which the case is rendered.
fn flags(case: &str) -> Vec<String> {
    let dir = repo().join("fixtures").join(case);
    let file = objects(&fs::read_to_string(dir.join("case.yaml")).unwrap()).remove(0);
    let mut flags: Vec<String> = serde_json::from_value(file["args"].clone()).unwrap_or_default();
    let is_named = flags.iter().any(|flag| flag.rsplit('=').next() == Some("observed.yaml"));
    if !is_named && !dir.join("opless.yaml").exists() && dir.join("observed.yaml").exists() {
        flags.push("--observed=observed.yaml".into());
    }
    if !dir.join("opless.yaml").exists() {
        flags.push(format!("--packs=builtin:{}", case.split('/').next().unwrap()));
    }
    flags
}

#[test]
#[ignore = "needs real programs"]
fn no_case_shows_drift_straight_after_it_is_applied() {
    // The cases' fixed addresses all lie in these networks.
    let apiserver_args = vec!["--service-cluster-ip-range=10.96.0.0/16,fd00::/120".into()];
    let cluster = Cluster::start_with(Options { apiserver_args, ..Options::default() });
    let groups = crate::support::built_in_packs().into_iter();
    let rendered: Vec<cases::Rendered> = groups.flat_map(|group| cases::render(&group)).collect();
    let all: Vec<&Value> =
        rendered.iter().flat_map(|case| case.clusters.values().flatten()).collect();
    define_kinds(&cluster, &all);
    cluster.ensure_namespaces(&all.iter().copied().cloned().collect::<Vec<_>>());

    let mut seen = BTreeSet::new();
    let mut failures = Vec::new();
    let mut compared = 0;
    for case in &rendered {
        for (name, manifests) in
            case.clusters.iter().filter(|(_, manifests)| seen.insert(list(manifests)))
        {
            cluster
                .kubectl_with(
                    &["apply", "--server-side", "--force-conflicts", "-f", "-"],
                    list(manifests),
                )
                .success();
            let mut args = flags(&case.name);
            args.extend([
                "--format=json".into(),
                format!("--cluster={name}"),
                format!("--context={name}="),
            ]);
            let args: Vec<&str> =
                ["drift"].into_iter().chain(args.iter().map(String::as_str)).collect();
            let run = cluster.opless(repo().join("fixtures").join(&case.name), &args);
            if run.code != 0 || run.json()["compared"] != manifests.len() {
                failures.push(format!("{} in cluster {name}: {run:?}", case.name));
            }
            compared += manifests.len();
            // With no controllers, a deleted namespace would never go.
            let removable: Vec<Value> = manifests
                .iter()
                .filter(|manifest| manifest["kind"] != "Namespace")
                .cloned()
                .collect();
            if !removable.is_empty() {
                cluster
                    .kubectl_with(&["delete", "--wait=false", "-f", "-"], list(&removable))
                    .success();
            }
        }
    }
    println!(
        "{} cases gave {} distinct sets of manifests, with {compared} in all",
        rendered.len(),
        seen.len()
    );
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(compared > 100, "only {compared} manifests were compared");
}
