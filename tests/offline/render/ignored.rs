//! What git ignores, or a flag gives, reaches no file that git would take.

use crate::support::cluster::list;
use crate::support::integrations::{append, edit, init, refuses};
use crate::support::shop::{self, service};
use crate::support::{Run, Scratch, files};

const SETTINGS: &str = "observed: [observed.yaml]\npacks: [pack]";
const MAP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: VALUE}}";

fn project(settings: &str) -> Scratch {
    let project = shop::project();
    shop::configure(&project, &format!("{SETTINGS}\n{settings}"));
    init(project.write(".gitignore", "private*\n").path());
    project
}

fn see(project: &Scratch, address: Option<&str>) -> Run {
    project.opless_with(&["observe", "--from", "-"], list(&[service("shop", address)]))
}

#[test]
fn an_output_folder_takes_nothing_from_a_file_that_git_ignores() {
    let patch = "apiVersion: v1\nkind: Service\nmetadata: {name: shop, labels: {a: hunter22}}";
    let layer = "{apiVersion: opless.dev/v1, kind: Project, patches: [{target: {kind: Service}, \
                 patch: {metadata: {labels: {a: hunter22}}}}]}";
    let object = MAP.replace("VALUE", "hunter22");
    for (settings, file, text, other) in [
        ("", "resources/private.txt", "hunter22", MAP.replace("VALUE", "!file private.txt")),
        ("", "resources/private.yaml", &object, String::new()),
        ("patches: [{file: private.yaml}]", "private.yaml", patch, String::new()),
        ("layers: [{path: private.yaml}]", "private.yaml", layer, String::new()),
    ] {
        let project = project(&format!("output: out\n{settings}"));
        project.write(file, text).write("resources/other.yaml", other);
        for command in [&["render"][..], &["check"], &["check", "--fix"]] {
            let run = refuses(project.opless(command), "but not out").says("private.");
            assert!(!run.stderr.contains("hunter22"), "{run:?}");
        }
        assert!(files(project.path().join("out")).is_empty());
        project.opless(&["render", "-o", "private-out"]).success();
        assert!(project.opless(&["render", "-o", "-"]).success().stdout.contains("hunter22"));
        crate::support::integrations::sh(project.path(), &format!("git add -f {file}"));
        project.opless(&["render"]).success();
    }
}

#[test]
fn the_ledger_keeps_no_copy_of_an_included_file_that_git_ignores() {
    for value in ["spec.image", "spec.image | b64encode"] {
        let project = project("");
        edit(&project, "pack/main.yaml.j2", "{{ spec.image }}", &format!("{{{{ {value} }}}}"));
        project.write("resources/private.txt", "hunter222");
        project.write("resources/shop.yaml", shop::app("shop", "{image: !file private.txt}"));
        see(&project, Some("192.0.2.1")).success();
        see(&project, None).success();
        let ledger = project.read("opless-ledger/local.txt");
        assert!(ledger.contains("copy apps/Deployment"), "{ledger}");
        assert!(!ledger.contains("hunter22") && !ledger.contains("aHVudGVy"), "{ledger}");
    }
}

#[test]
fn a_flag_for_one_run_does_not_change_the_projects_folder() {
    let project = project("output: out");
    append(&project, "pack/pack.yaml", "values: {size: 1}\n");
    see(&project, Some("192.0.2.1")).success();
    project.opless(&["render"]).success();
    for flag in ["--image=shop:2", "--set=app.size=2"] {
        for command in
            [&["render"][..], &["render", "-o", "./out"], &["check", "--fix"], &["prune"]]
        {
            refuses(project.opless(&[command, &[flag]].concat()), "is for one run");
        }
        project.opless(&["render", "-o", "private-out", flag]).success();
    }
    project.opless(&["check"]).success();
}
