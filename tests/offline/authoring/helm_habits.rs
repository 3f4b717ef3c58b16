//! Helm's commands, flags and files are each shown the opless way. Its template syntax is in
//! `template_errors`.

use super::{edit, starter};

const BANNER: &str =
    "apiVersion: v1\nkind: Service\nmetadata: {name: banner}\nspec: {ports: [{port: 80}]}\n";

#[test]
fn a_helm_command_or_flag_names_its_counterpart() {
    let project = starter();
    for (args, advice) in [
        ("template .", "`opless render`"),
        ("create demo", "`opless new DIR`"),
        ("install shop .", "changes no cluster"),
        ("render -f values.yaml", "under `values` in opless.yaml"),
        ("render --show-only a", "`opless explain"),
        ("render --set replicas=3", "edit the resource"),
        ("render --set spec.replicas=3", "edit the resource"),
        ("test basic", "`--filter CASE`"),
    ] {
        let run = project.opless(&args.split(' ').collect::<Vec<_>>()).exits(2).says(advice);
        assert!(!run.stderr.contains("similar"), "{run:?}");
    }
    project.opless(&["rendr"]).exits(2).says("'render'");
}

#[test]
fn a_template_that_nothing_runs_is_a_warning() {
    let project = starter();
    project
        .write("templates/webapp/_draft.yaml.j2", BANNER)
        .opless(&["check", "--strict"])
        .success();
    project.write("templates/webapp/banner.yaml.j2", BANNER);
    project
        .opless(&["render"])
        .success()
        .says("warning: templates/webapp/banner.yaml.j2 is never rendered");
    project.opless(&["check", "--strict"]).exits(2);
    edit(
        &project,
        "templates/webapp/pack.yaml",
        "- service.yaml.j2",
        "- service.yaml.j2\n      - ./banner.yaml.j2",
    );
    project.opless(&["render", "--strict"]).success();
}

#[test]
fn a_template_that_another_runs_is_no_warning() {
    for caller in
        ["{% include 'banner.yaml.j2' %}\n", "{{ fragment(\"banner\" + \".yaml.j2\") }}\n"]
    {
        let project = starter();
        project
            .write("templates/webapp/banner.yaml.j2", BANNER)
            .write("templates/webapp/service.yaml.j2", caller);
        project.opless(&["render", "--strict", "--allow-prune"]).success();
    }
}

#[test]
fn a_values_file_in_a_pack_is_a_warning() {
    let project = starter();
    project.write("templates/webapp/values.yaml", "runAsUser: 1\n");
    project
        .opless(&["render"])
        .success()
        .says("warning: templates/webapp/values.yaml is never read");
}

#[test]
fn a_block_scalar_fragment_stands_in_for_a_file() {
    let project = starter();
    project.write("templates/webapp/app.conf.j2", "|\n  listen: {{ spec.port }}\n  # all\n");
    let annotated = "metadata:\n  annotations: {conf: {{ fragment(\"app.conf.j2\") }}}";
    edit(&project, "templates/webapp/service.yaml.j2", "metadata:", annotated);
    let service = project.opless(&["render"]).success().objects().remove(0);
    assert_eq!(service["metadata"]["annotations"]["conf"], "listen: 8080\n# all\n");
}
