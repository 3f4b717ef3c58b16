//! Two projects with one output folder.

use super::*;

fn write(repo: &Scratch, project: &str, clusters: &[&str]) {
    let map = |cluster: &&str| {
        format!(
            "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a, annotations: \
             {{opless.dev/cluster: {cluster}}}}}}}\n"
        )
    };
    repo.write(
        format!("{project}/opless.yaml"),
        "{apiVersion: opless.dev/v1, kind: Project, output: ../clusters}",
    )
    .write(format!("{project}/a.yaml"), clusters.iter().map(map).collect::<String>());
}

fn clusters(repo: &Scratch) -> Vec<&'static str> {
    let has = |name: &&str| {
        repo.path().join(format!("clusters/{name}/default/configmap_a.yaml")).exists()
    };
    ["eu", "us", "staging"].into_iter().filter(has).collect()
}

#[test]
fn each_keeps_its_own_clusters_and_can_remove_only_those() {
    let repo = Scratch::new();
    write(&repo, "prod", &["eu", "us"]);
    write(&repo, "staging", &["staging"]);
    for project in ["prod", "staging", "prod"] {
        repo.opless(&["render", project, "--strict"]).success();
    }
    assert_eq!(clusters(&repo), ["eu", "us", "staging"]);

    write(&repo, "staging", &["staging", "eu"]);
    repo.opless(&["render", "staging"]).exits(2).says("clusters/eu belongs to the project in prod");
    std::fs::rename(repo.path().join("prod"), repo.path().join("live")).unwrap();
    write(&repo, "live", &["eu"]);
    repo.opless(&["render", "live"]).exits(2).says("ConfigMap default/a in us");
    repo.opless(&["prune", "live"]).success();
    assert_eq!(clusters(&repo), ["eu", "staging"]);
}

#[test]
fn a_folder_that_names_no_project_is_current_and_is_left_alone_by_others() {
    let repo = Scratch::new();
    write(&repo, "prod", &["eu"]);
    write(&repo, "staging", &["staging"]);
    repo.opless(&["render", "prod"]).success();
    edit(&repo, "clusters/eu/kustomization.yaml", "# Project: ../prod\n", "");
    repo.opless(&["check", "prod"]).success();
    repo.opless(&["render", "staging", "--strict"]).success().says("clusters/eu is left alone");
    assert_eq!(clusters(&repo), ["eu", "staging"]);
}

#[test]
fn a_folder_that_only_flags_name_is_marked_once_it_is_shared() {
    let repo = Scratch::new();
    let run = |command, project| repo.opless(&[command, project, "-o", "clusters"]).success();
    let render = |project| run("render", project);
    write(&repo, "prod", &["eu", "us"]);
    render("prod");
    assert!(!repo.read("clusters/eu/kustomization.yaml").contains("Project"));
    write(&repo, "staging", &["staging"]);
    render("staging");
    write(&repo, "prod", &["eu"]);
    run("prune", "prod");
    render("staging");
    assert_eq!(clusters(&repo), ["eu", "staging"]);
}
