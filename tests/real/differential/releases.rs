//! Servers of two releases: each agrees with opless under its own `kubernetes` setting, and under
//! its own schemas.
//!
//! `DIFFERENTIAL_APISERVER` names a kube-apiserver of another release, to try in place of 1.29.

use super::judge::{Judge, TABLES};
use crate::support::cluster::{Options, list};
use crate::support::{Scratch, repo, rule_examples};
use rayon::prelude::*;
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// An older server discards these fields unchecked, by a feature gate. opless still refuses a
/// mistake in one.
const GATED: [&str; 8] = [
    "a whole pod",
    "pod's limit",
    "hostUsers",
    "resourceClaims",
    "resources.claims",
    "matchLabelKeys",
    "procMount",
    "resizePolicy",
];

/// An object with nothing but a name, of each kind that some release has and that can be applied.
fn bare_objects() -> Vec<Value> {
    let rows =
        TABLES.iter().flat_map(|table| table.lines()).filter_map(|line| line.split_once("kind\t"));
    let rows: BTreeSet<Vec<&str>> = rows.map(|(_, row)| row.split('\t').collect()).collect();
    let is_stored = |row: &&Vec<&str>| {
        !row[1].ends_with("Review") && !["Binding", "ComponentStatus"].contains(&row[1])
    };
    let bare = |row: &Vec<&str>| {
        let namespace = if row[3] == "Namespaced" { "default" } else { "" };
        json!({
            "apiVersion": row[0],
            "kind": row[1],
            "metadata": {"name": "bare", "namespace": namespace},
        })
    };
    rows.iter().filter(is_stored).map(bare).collect()
}

/// Asserts that the server and the project `settings` give each object one verdict. Gives how many
/// both refuse.
fn agree(judge: &Judge, scratch: &Scratch, settings: &str, objects: &[Value]) -> usize {
    let render = |(index, object): (usize, &Value)| {
        scratch.write(
            format!("{index}/opless.yaml"),
            format!("{{apiVersion: opless.dev/v1, kind: Project, {settings}}}"),
        );
        scratch
            .write(format!("{index}/object.json"), object.to_string())
            .opless(&["render", &index.to_string()])
    };
    let verdicts: Vec<_> = objects.par_iter().enumerate().map(render).collect();
    let mut wrong = Vec::new();
    let mut refusals = 0;
    for (object, run) in objects.iter().zip(verdicts) {
        let refusal = judge.refusal(object);
        refusals += usize::from(refusal.is_some());
        let is_on_purpose = refusal.is_none()
            && GATED
                .iter()
                .any(|field| run.stderr.lines().next().is_some_and(|it| it.contains(field)));
        if refusal.is_some() != (run.code != 0) && is_on_purpose {
            println!("refused on purpose: {}", run.stderr.lines().next().unwrap());
        } else if refusal.is_some() != (run.code != 0) {
            wrong.push(format!(
                "{object}\n  the server: {refusal:?}\n  opless: {:?}",
                run.stderr.lines().next()
            ));
        }
    }
    assert!(wrong.is_empty(), "under {settings}:\n{}", wrong.join("\n"));
    println!("{settings}: both refuse {refusals} of {}", objects.len());
    refusals
}

#[test]
#[ignore = "needs real programs"]
fn a_server_of_1_34_agrees_with_its_release() {
    let judge = Judge::start();
    let scratch = Scratch::new();
    let dated = rule_examples::read(include_str!("releases.yaml"));
    let objects: Vec<Value> =
        dated.into_iter().map(|example| example.object).chain(bare_objects()).collect();
    assert!(agree(&judge, &scratch, "kubernetes: '1.34'", &objects) > 30);
}

#[test]
#[ignore = "needs real programs"]
fn a_server_of_1_29_agrees_with_its_release() {
    let oldest =
        || Some(repo().join(".tools/kubernetes-1.29/bin/kube-apiserver").display().to_string());
    let apiserver = std::env::var("DIFFERENTIAL_APISERVER").ok().or_else(oldest);
    let judge = Judge::start_with(Options { apiserver, ..Options::default() });
    let scratch = Scratch::new();
    let examples =
        rule_examples::read(include_str!("releases.yaml")).into_iter().chain(rule_examples::all());
    let objects: Vec<Value> =
        examples.map(|example| example.object).chain(bare_objects()).collect();
    let version =
        judge.cluster.kubectl(&["get", "--raw", "/version"]).success().json()["gitVersion"].clone();
    assert!(agree(&judge, &scratch, &format!("kubernetes: {version}"), &objects) > 250);

    // With its saved schemas in place of the setting. They say nothing of rules, or of kinds that
    // it lacks.
    let is_of_a_field = |object: &Value| {
        let kind = object["kind"].as_str().unwrap();
        let text = object.to_string();
        ["Deployment", "Job", "HorizontalPodAutoscaler", "NetworkPolicy"].contains(&kind)
            && !text.contains("searches")
    };
    let dated = rule_examples::read(include_str!("releases.yaml"))
        .into_iter()
        .map(|example| example.object);
    let fields: Vec<Value> = dated.filter(is_of_a_field).collect();
    scratch
        .write(
            "opless.yaml",
            "{apiVersion: opless.dev/v1, kind: Project, resources: [all.json], schemas: [schemas]}",
        )
        .write("all.json", list(&fields));
    let save =
        || judge.cluster.opless(scratch.path(), &["observe", "--schemas", "schemas"]).success();
    save().says("created schemas/local.yaml");
    assert_eq!(save().stderr, "");
    let saved = scratch.read("schemas/local.yaml");
    assert!(
        saved.len() < 100_000 && !saved.contains("description:") && !saved.contains("StatefulSet")
    );
    assert!(agree(&judge, &scratch, "schemas: [../schemas]", &fields) > 10);
}
