//! What writes no ledger gives nothing that the ledger lacks.

use serde_json::json;

use super::*;

fn function(project: &Scratch) -> Run {
    let config = crate::support::objects(&project.read("opless.yaml")).remove(0);
    project.opless_with(
        &["fn"],
        json!({"kind": "ResourceList", "functionConfig": config, "items": []}).to_string(),
    )
}

fn with_a_value() -> Scratch {
    let project = in_folder("");
    append(&project, "pack/pack.yaml", "values: {web: true, replicas: 2}\n");
    edit(&project, "pack/main.yaml.j2", "not spec.exposeOnly", "values.web");
    edit(&project, "pack/main.yaml.j2", "replicas: 2", "replicas: {{ values.replicas }}");
    project
}

#[test]
fn each_refuses_a_new_manifest_until_it_is_recorded() {
    let project = in_folder("");
    configure(&project, "");
    edit(&project, "opless.yaml", "output: out", "");
    project.write("resources/map.yaml", config_map("map"));
    let ledger = project.read(LEDGER);
    let runs =
        || [generate(&project, ""), function(&project), project.opless(&["render", "--locked"])];
    for run in runs() {
        run.exits(2)
            .says("ConfigMap retail/map: not in the ledger")
            .says("run `opless check --fix`");
    }
    assert!(opless::Renderer::new(project.path()).render().is_err());
    project.opless(&["check"]).exits(1);
    assert_eq!(project.read(LEDGER), ledger);

    project.opless(&["render"]).success();
    assert_eq!(runs().map(|run| run.code), [0; 3]);
    assert!(opless::Renderer::new(project.path()).render().is_ok());
}

#[test]
fn with_no_ledger_the_plugin_refuses_and_a_stream_refuses_a_wait() {
    let project = shop::project();
    project.write("observed.yaml", service("shop", Some(ADDRESS)).to_string());
    assert_eq!(names(&rendered(&project)), SHOP);
    refuses(generate(&project, ""), "the project has no ledger");
    project.write("observed.yaml", service("shop", None).to_string());
    refuses(project.opless(&["render"]), "no ledger says which manifests it had");
    function(&project).exits(2);
    assert!(!project.path().join("opless-ledger").exists());
    project.opless(&["check", "--fix"]).exits(1);
    assert_eq!(names(&rendered(&project)), ["Service/shop"]);
}

#[test]
fn with_no_project_file_the_ledger_lies_in_the_output_folder() {
    let folder = Scratch::new();
    folder.write("in/a.yaml", config_map("a")).write("in/b.yaml", config_map("b"));
    folder.opless(&["render", "in", "-o", "out"]).success();
    assert!(folder.read("out/opless-ledger/local.txt").contains("/ConfigMap/retail/b"));
    remove(&folder, "in/b.yaml");
    folder.opless(&["render", "in", "-o", "out"]).exits(2).says("run `opless prune in -o out`");
    folder
        .opless(&["prune", "in", "-o", "out"])
        .success()
        .says("removed out/local/retail/configmap_b.yaml");
}

#[test]
fn a_stream_with_an_override_leaves_the_ledger_alone() {
    let project = in_folder("");
    let before = all_files(&project);
    project.write("resources/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: map}}");
    project.opless(&["render", "-o", "-", "--namespace", "other"]).success();
    remove(&project, "resources/map.yaml");
    assert_eq!(all_files(&project), before);
}

#[test]
fn a_parameter_may_change_a_field_but_not_which_objects_exist() {
    let project = with_a_value();
    let set = |key: &str, value: &str| {
        generate(&project, &json!([{"name": "set", "map": {key: value}}]).to_string())
    };
    assert_eq!(
        find(&set("app.replicas", "7").success().objects(), "Deployment", "shop")["spec"]["replicas"],
        7
    );
    refuses(set("app.web", "false"), "state it in a layer");

    // The copy was made without the parameter, and would undo it.
    see(&project, None);
    refuses(set("app.replicas", "7"), "is held as it was given without this run's values");
}

#[test]
fn a_preview_keeps_to_its_own_namespace_and_reads_no_ledger() {
    let project = in_folder("");
    set_spec(&project, SWITCHED_OFF);
    project.write("resources/data.yaml", CLAIM);
    project
        .write("resources/ns.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: retail}}");
    let before = all_files(&project);
    let by_parameter = generate(&project, r#"[{"name": "preview", "string": "pr-7"}]"#);
    for run in [project.opless(&["render", "--preview", "pr-7"]), by_parameter] {
        let objects = run.success().objects();
        assert_eq!(names(&objects), ["PersistentVolumeClaim/data", "Service/shop"]);
        assert!(objects.iter().all(|object| object["metadata"]["namespace"] == "pr-7"));
        assert_eq!(objects[0]["metadata"].get("annotations"), None);
    }
    refuses(
        project.opless(&["render", "--preview", "retail"]),
        "the project uses the namespace retail",
    );
    assert_eq!(all_files(&project), before);
}
