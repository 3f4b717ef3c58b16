//! A pack from git has the files of its commit, whatever git's settings are.

use super::{GET, Repository};
use crate::support::integrations::{init, sh, tool};
use crate::support::published::*;
use crate::support::{Run, Scratch};

const UPDATE: &[&str] = &["pack", "update"];

/// Runs `opless ARGS` with this text as the user's own settings of git.
fn with_settings(project: &Scratch, settings: &str, args: &[&str]) -> Run {
    let file = project.write(".gitconfig", settings).path().join(".gitconfig");
    Run::of(tool("opless", project.path()).env("GIT_CONFIG_GLOBAL", file).args(args))
}

#[test]
fn attributes_change_nothing() {
    let repository = Repository::with(&[]);
    repository.0.write("app/.gitattributes", "schema.yaml export-ignore\nREADME.md ident\n");
    repository.0.write("app/README.md", "$Id$\n");
    repository.release("app", "1.0.0", "");
    let project = repository.project("version: ^1");
    assert_eq!(rendered_version(&project), "1.0.0");
    assert_eq!(project.read("opless-packs/app@1.0.0/README.md"), "$Id$\n");

    let own = project.write(".attributes", "*.md export-ignore\n").path().join(".attributes");
    let settings = format!("[core]\nattributesFile = {own:?}\n");
    with_settings(&project, &settings, UPDATE).success().says("up to date");
}

#[test]
fn the_repository_may_have_another_hash_than_the_users_default() {
    for [theirs, ours] in [["sha256", "sha1"], ["sha1", "sha256"]] {
        let repository = Repository(Scratch::new());
        repository.sh(&format!("git init -q -b main --object-format={theirs}"));
        repository.release("app", "1.0.0", "");
        let commit = format!("ref: '{}'", repository.sh("git rev-parse HEAD").trim());
        for pick in ["version: ^1", "ref: main", &commit] {
            let project = project(&repository.entry("app", pick));
            sh(project.path(), &format!("git init -q --object-format={ours}"));
            Run::of(tool("opless", project.path()).env("GIT_DEFAULT_HASH", ours).args(GET))
                .success();
            assert_eq!(rendered_version(&project), "1.0.0");
        }
    }
}

#[cfg(unix)]
#[test]
fn the_settings_for_the_projects_repository_apply() {
    let repository = Repository::with(&["1.0.0"]);
    let project = project("{git: 'file:///by-name', path: app}");
    init(project.path());
    let key = format!("url.file://{}.insteadOf", repository.0.path().display());
    sh(project.path(), &format!("git config --file .work '{key}' file:///by-name"));
    let only_in = |folder: &str| format!("[includeIf \"gitdir:{folder}/\"]\npath = .work\n");
    with_settings(&project, &only_in("/elsewhere"), GET).exits(2);
    let here = only_in(project.path().canonicalize().unwrap().to_str().unwrap());
    with_settings(&project, &here, GET).success();

    // As in git, a later value of a key wins over an included one.
    sh(project.path(), "git config --file .work protocol.file.allow never");
    with_settings(&project, &here, UPDATE).exits(2).says("not allowed");
    with_settings(&project, &(here + "[protocol \"file\"]\nallow = always\n"), UPDATE).success();

    sh(project.path(), &format!("git config '{key}' file:///by-name"));
    with_settings(&project, "", UPDATE).success();
}

#[cfg(unix)]
#[test]
fn links_within_the_repository_are_followed() {
    let repository = Repository::with(&["1.0.0"]);
    repository.0.write("LICENSE", "Ours.\n");
    repository.sh("mv app/parts shared && ln -s ../shared app/parts && ln -s ../LICENSE app/");
    repository.tag("app/v1.0.0");
    let project = repository.project("version: ^1");
    assert_eq!(rendered_version(&project), "1.0.0");
    assert_eq!(project.read("opless-packs/app@1.0.0/LICENSE"), "Ours.\n");

    let outside = Scratch::new();
    let outside = outside.write("secret", "").path().join("secret").display().to_string();
    for target in [&outside, "../../up", "more", "../app"] {
        repository.sh(&format!("ln -sfn '{target}' app/more"));
        repository.tag("app/v1.1.0");
        fails(&project, UPDATE, "is a link that git cannot follow within the repository");
    }
    repository.sh("rm app/more; for number in $(seq 100); do ln -s ../shared app/$number; done");
    repository.tag("app/v1.1.0");
    fails(&project, UPDATE, "too many links to folders");
}

#[test]
fn what_a_commit_only_points_at_is_an_error() {
    let repository = Repository::with(&["1.0.0"]);
    let project = project(&repository.entry("app", "ref: main"));
    let add_submodule = |path: &str| {
        let entry = format!("160000,$(git rev-parse HEAD),app/{path}");
        repository.sh(&format!("git update-index --add --cacheinfo {entry}; git commit -qm next"));
    };
    add_submodule("fixtures/cases");
    project.opless(GET).success();
    add_submodule("crds");
    fails(&project, UPDATE, "`crds` is a submodule");

    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n";
    repository.0.write("app/logo.png", pointer).write("app/schema.yaml", pointer);
    repository.tag("next");
    let said = fails(&project, UPDATE, "`schema.yaml`: it is kept in Git LFS");
    assert!(!said.contains("git lfs pull"), "{said}");
}
