//! A shell script stands in for a `helm` that misbehaves, or that has another version.

use std::os::unix::fs::PermissionsExt;

use crate::support::charts::*;
use crate::support::integrations::refuses;
use crate::support::{Run, Scratch, command};

const OBJECT: &str = "echo '{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}'";

/// `template` is the script's answer to `helm template`.
fn install(project: &Scratch, version: &str, template: &str) {
    let script = format!(
        "#!/bin/sh\nPATH=/usr/bin:/bin\ncase $1 in version) echo v{version};; *) {template};; esac\n"
    );
    // A file that this process had open for writing might still be busy.
    project.write(".bin/script", script);
    crate::support::integrations::sh(project.path(), "cp .bin/script .bin/helm");
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(project.path().join(".bin/helm"), executable).unwrap();
}

fn opless(project: &Scratch, args: &[&str]) -> Run {
    super::without_programs(project, args)
}

#[test]
fn a_run_that_never_ends_or_prints_without_end_is_stopped() {
    let project = chart_project("", "");
    install(&project, "4.2.0", "exec cat /dev/zero");
    refuses(opless(&project, &["render"]), "printed more than 128 MiB").says("shop.yaml:5");

    install(&project, "4.2.0", "exec sleep 600");
    let mut render = command(project.path());
    render.env("PATH", project.path().join(".bin")).env("OPLESS_PROGRAM_TIMEOUT", "2");
    refuses(Run::of(render.arg("render")), "ran for more than 2 s");
}

#[test]
fn a_run_that_is_killed_gives_none_of_its_output() {
    let project = chart_project("", "");
    install(&project, "4.2.0", &format!("{OBJECT}; kill -9 $$"));
    refuses(opless(&project, &["render"]), "helm ended with signal");
}

#[test]
fn helm_sees_none_of_the_users_cluster_or_settings() {
    let project = chart_project("", "");
    install(&project, "4.2.0", &format!("env > .seen; {OBJECT}"));
    let mut render = command(project.path());
    render.env("PATH", project.path().join(".bin")).arg("render");
    for name in ["KUBECONFIG", "HELM_PLUGINS", "HELM_KUBETOKEN", "https_proxy", "NO_PROXY"] {
        render.env(name, "the-users-own");
    }
    Run::of(&mut render).success();
    let seen = project.read(".seen");
    assert!(!seen.contains("the-users-own") && seen.contains("HTTPS_PROXY="), "{seen}");
}

#[test]
fn the_lock_records_the_version_of_helm() {
    let project = chart_project("", "");
    install(&project, "4.2.0+g1", OBJECT);
    opless(&project, &["pack", "get"]).success().says("recorded Helm 4.2.0");
    install(&project, "4.2.7", OBJECT);
    assert_eq!(opless(&project, &["render"]).success().stderr, "");
    install(&project, "4.3.0", OBJECT);
    opless(&project, &["render", "--strict"]).success().says("note: this is Helm 4.3.0");

    install(&project, "3.19.0", OBJECT);
    opless(&project, &["pack", "get"]).success();
    refuses(opless(&project, &["render"]), "opless.lock has 4.2.0").says("pack update helm");
    opless(&project, &["pack", "update", "helm"]).success();
    opless(&project, &["render"]).success();
    install(&project, "5.0.0", OBJECT);
    refuses(opless(&project, &["render"]), "needs Helm 3 or 4");
}

#[test]
fn no_chart_is_fetched_without_encryption() {
    let project = chart_project("", "");
    install(&project, "4.2.0", "exit 1");
    let settings = "charts: {web: {repository: 'http://example.invalid', name: web}}";
    project.write("opless.yaml", project_file(settings));
    refuses(opless(&project, &["pack", "get"]), "would not be encrypted");
}
