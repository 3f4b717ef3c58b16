//! `pack get` and `pack update`.

use std::fs;

use super::{GET, Repository};
use crate::support::integrations::append;
use crate::support::published::*;

#[test]
fn a_version_moves_only_on_update_or_when_its_range_leaves_it() {
    let repository = Repository::with(&["1.2.0", "1.10.0", "1.11.0-rc.1", "2.0.0"]);
    let project = project(&repository.entry("app", "version: ^1.2"));
    fails(&project, &["render"], "run `opless pack get`");
    project.opless(GET).success().says("added app 1.10.0");
    assert_eq!(rendered_version(&project), "1.10.0");

    repository.release("app", "1.12.0", "");
    let before = state(&project);
    project.opless(GET).success().says("up to date");
    assert_eq!(state(&project), before);
    set_packs(&project, &repository.entry("app", "version: ^1.3"));
    project.opless(GET).success();
    assert_eq!(rendered_version(&project), "1.10.0");

    fails(&project, &["pack", "update", "ap"], "did you mean `app`?");
    project.write("opless-packs/README.md", "Ours.");
    project
        .opless(&["pack", "update", "app"])
        .success()
        .says("added app 1.12.0")
        .says("removed app 1.10.0");
    assert_eq!(copies(&project), ["README.md", "app@1.12.0"]);

    set_packs(&project, &repository.entry("app", "version: 1.2.0"));
    project.opless(GET).success();
    assert_eq!(rendered_version(&project), "1.2.0");
    set_packs(&project, &repository.entry("app", "version: ^3"));
    fails(&project, GET, "its newest versions are 2.0.0, 1.12.0, 1.11.0-rc.1, 1.10.0, 1.2.0");

    set_packs(&project, "builtin:kong");
    project.opless(GET).success().says("removed app 1.2.0");
    assert!(copies(&project) == ["README.md"] && !project.path().join("opless.lock").exists());
}

#[test]
fn plain_tags_serve_a_pack_at_the_top_that_states_no_version() {
    let repository = Repository::with(&[]);
    pack(&repository.0, "app", "0.0.0", "");
    repository.sh("mv app/* . && sed /^version/d pack.yaml > new && mv new pack.yaml");
    repository.tag("v1.4.0");
    let project = project(&format!("{{git: '{}'}}", repository.0.path().display()));
    project.opless(GET).success().says("added app 1.4.0");
    assert_eq!(rendered_version(&project), "0.0.0");
}

#[test]
fn a_branch_stays_at_its_locked_commit_until_update() {
    let repository = Repository::with(&["1.0.0"]);
    let project = repository.project("ref: main");
    assert!(project.read("opless.lock").contains(repository.sh("git rev-parse HEAD").trim()));
    repository.release("app", "1.1.0", "");
    fs::remove_dir_all(project.path().join("opless-packs")).unwrap();
    project.opless(GET).success().says("restored app 1.0.0 at ");
    assert_eq!(rendered_version(&project), "1.0.0");
    project.opless(&["pack", "update"]).success();
    assert_eq!((rendered_version(&project).as_str(), copies(&project).len()), ("1.1.0", 1));
}

#[test]
fn a_tag_with_other_content_than_the_lock_is_refused() {
    let repository = Repository::with(&["1.0.0"]);
    let project = repository.project("version: ^1");
    append(&repository.0, "app/schema.yaml", "description: changed\n");
    repository.tag("app/v1.0.0");
    fails(&project, &["pack", "update"], "now has other content than opless.lock records");
    fs::remove_dir_all(project.path().join("opless-packs")).unwrap();
    fails(&project, GET, "now has other content than opless.lock records");
    fs::remove_file(project.path().join("opless.lock")).unwrap();
    project.opless(GET).success();
}

#[test]
fn a_release_that_cannot_be_used_changes_nothing() {
    let repository = Repository::with(&["1.0.0"]);
    let project = repository.project("version: ^1");
    let update = &["pack", "update"];
    repository.tag("app/v1.1.0");
    fails(&project, update, "holds a pack whose `version` is 1.0.0");
    repository.release("app", "1.2.0", "requires: {opless: '>=99'}\nlaterKey: true");
    assert!(!fails(&project, update, "needs opless >=99").contains("is not a"));
    repository.sh("git rm -qr app");
    repository.tag("app/v1.3.0");
    fails(&project, update, "there is no folder `app`");
    #[cfg(unix)]
    {
        repository.sh("mkdir app && ln -s ../other.yaml app/link.yaml");
        repository.release("app", "1.4.0", "");
        fails(&project, update, "`link.yaml` is a link");
    }
}

#[test]
fn a_bad_entry_says_what_is_wrong_and_shows_no_login() {
    for (entry, text) in [
        ("{version: ^1}", "needs either `oci` or `git`"),
        ("{git: x, oci: localhost/a}", "needs either `oci` or `git`"),
        ("{git: x, verison: ^1}", "did you mean `version`?"),
        ("{git: x, version: latest}", "is not a range of versions"),
        ("{git: x, version: 1.10}", "must be a string"),
        ("{git: x, version: ^1, ref: main}", "either `version` or `ref`"),
        ("{git: x, path: ../a}", "must stay inside the repository"),
        ("{git: --help}", "is not a git repository"),
        ("{git: ./absent}", "cannot read ./absent"),
        ("{oci: 'localhost/a:1.0.0'}", "with no tag"),
        ("{oci: packs/app}", "is not a repository in a registry"),
        ("{git: 'https://hunter2@localhost/a.git'}", "holds a login"),
        ("{git: 'https://me:hunter2/x@localhost/a.git'}", "holds a login"),
        ("{oci: 'me:hunter2@localhost/a'}", "holds a login"),
        ("5", "must be a string or a map"),
    ] {
        assert!(!fails(&project(entry), GET, text).contains("hunter2"));
    }
    fails(
        &project("{git: 'http://localhost:1/a.git'}"),
        &["pack", "get", "--plain-http=false"],
        "not be encrypted",
    );
}

#[test]
fn a_rewritten_range_keeps_its_version_while_another_cluster_has_another() {
    let repository = Repository::with(&["1.0.0"]);
    let project = repository.project("version: ^1");
    repository.release("app", "1.1.0", "");
    let get = |[prod, dev]: [&str; 2]| {
        let [prod, dev] =
            [prod, dev].map(|range| repository.entry("app", &format!("version: '{range}'")));
        set_packs(&project, &prod);
        append(&project, "opless.yaml", "clusters: {dev: {}, prod: {}}\n");
        append(
            &project,
            "opless.yaml",
            "layers: [{path: next.yaml, clusters: opless.dev/cluster=dev}]\n",
        );
        project.write(
            "next.yaml",
            format!("{{apiVersion: opless.dev/v1, kind: Project, packs: [{dev}]}}"),
        );
        project.opless(GET).success();
        let version = |cluster| {
            project.opless(&["render", "--cluster", cluster]).success().objects().remove(0)
        };
        ["prod", "dev"]
            .map(|cluster| version(cluster)["data"]["version"].as_str().unwrap().to_owned())
    };
    for ranges in [["^1", "^1.1"], ["^1.0", "^1.1"], ["^1.0", ">=1"], ["<2", ">=1.1"]] {
        assert_eq!(get(ranges), ["1.0.0", "1.1.0"], "{ranges:?}");
    }
    assert_eq!(get(["^1.1", ">=1.1"]), ["1.1.0", "1.1.0"]);
}
