//! Charts and kustomizations in units.

use serde_json::Value;

use crate::support::Scratch;
use crate::support::charts::{config_map, project_file, write_chart};
use crate::support::integrations::{edit, init, sh};
use crate::support::units::{self, FLUX, FOLDER, build, crd, map, rename};

fn set(project: &Scratch, unit: &str, settings: &str) {
    project.write(format!("units/{unit}/opless.yaml"), project_file(settings));
}

/// The unit has a release of the chart `web`, with its own name.
fn add_release(project: &Scratch, unit: &str) {
    let release = format!(
        "{{apiVersion: opless.dev/v1, kind: ChartRelease, \
         metadata: {{name: {unit}, namespace: web}}, spec: {{chart: web}}}}"
    );
    project.write(format!("units/{unit}/release.yaml"), release);
}

/// Writes a chart that gives the ConfigMap `RELEASE-chart`, with this `data`.
fn add_chart(project: &Scratch, folder: &str, version: &str, data: &str) {
    let template = config_map("{{ .Release.Name }}-chart", data);
    write_chart(project, folder, ("web", version), &template);
}

fn data_of_chart(project: &Scratch, unit: &str) -> Value {
    let objects = build(project, &format!("out/local/_units/{unit}"));
    let name = format!("{unit}-chart");
    objects.iter().find(|it| it["metadata"]["name"] == name).unwrap()["data"].clone()
}

#[test]
#[ignore = "needs helm"]
fn a_chart_of_a_unit_reaches_only_that_unit() {
    let project = units::project(&format!("{FLUX}{FOLDER}charts: {{web: {{path: web}}}}\n"));
    add_chart(&project, "web", "1.0.0", "from: fleet");
    add_release(&project, "cart");
    add_release(&project, "shop");
    project.opless(&["render", "--strict"]).success();
    let base = Scratch::new();
    base.copy(project.path(), ".");

    add_chart(&project, "units/shop/own", "2.0.0", "from: shop");
    let patch = "patches: [{target: {kind: ConfigMap}, patch: {data: {patched: x}}}]";
    set(&project, "shop", &format!("charts: {{web: {{path: own}}}}\n{patch}"));
    let diff = project.opless(&["diff", "--base", base.path().to_str().unwrap()]);
    assert!(diff.stdout.contains("chart web: 1.0.0 → 2.0.0"), "{}", diff.stdout);
    project.opless(&["render", "--strict"]).success();
    assert_eq!(data_of_chart(&project, "shop")["from"], "shop");
    assert_eq!(data_of_chart(&project, "shop")["patched"], "x");
    assert_eq!(data_of_chart(&project, "cart"), serde_json::json!({"from": "fleet"}));
    for (unit, chart) in [("shop", "web 2.0.0"), ("cart", "web 1.0.0")] {
        let run = project.opless(&["explain", &format!("ConfigMap/{unit}-chart")]).success();
        assert!(run.stdout.contains(chart), "{}", run.stdout);
    }
}

#[test]
#[ignore = "needs helm"]
fn a_fault_in_a_chart_stops_only_its_unit() {
    let project = units::project(&format!("{FLUX}{FOLDER}"));
    for unit in ["cart", "shop"] {
        add_chart(&project, &format!("units/{unit}/own"), "1.0.0", "a: old");
        set(&project, unit, "charts: {web: {path: own}}");
        add_release(&project, unit);
    }
    project.opless(&["render", "--strict"]).success();

    add_chart(&project, "units/cart/own", "1.0.0", "a: '{{ fail \"broken\" }}'");
    add_chart(&project, "units/shop/own", "1.0.0", "a: new");
    project.opless(&["render"]).exits(2);
    project.opless(&["render", "--unit", "shop", "--strict"]).success();
    assert_eq!(data_of_chart(&project, "shop")["a"], "new");

    // A new manifest makes it read all units.
    set(&project, "cart", "charts: {web: {path: missing}}");
    project.write("units/shop/more.yaml", map("web", "more"));
    project.opless(&["render", "--unit", "shop", "--strict"]).success();

    add_release(&project, "base");
    let run = project.opless(&["render", "--unit", "base"]).exits(2);
    assert!(run.stderr.contains("a ChartRelease needs `charts`"), "{}", run.stderr);
}

#[test]
#[ignore = "needs helm"]
fn a_chart_sees_the_crds_of_other_units() {
    let project = units::project(&format!("{FLUX}{FOLDER}charts: {{web: {{path: web}}}}\n"));
    add_chart(
        &project,
        "web",
        "1.0.0",
        "has: '{{ .Capabilities.APIVersions.Has \"a.example/v1\" }}'",
    );
    add_release(&project, "shop");
    project.write("units/cart/crd.yaml", crd("a.example"));
    for args in [&["render"][..], &["render", "--unit", "shop"]] {
        project.opless(args).success();
        assert_eq!(data_of_chart(&project, "shop")["has"], "true");
    }

    project.write("units/cart/typo.yaml", "kind: [");
    project.opless(&["check", "--unit", "shop"]).success();
    for text in ["kind: [", ""] {
        project.write("units/cart/crd.yaml", text);
        project
            .opless(&["render", "--unit", "shop"])
            .exits(2)
            .says("the unit cart, which has that");
        project.write("units/cart/typo.yaml", "");
    }
}

#[test]
#[ignore = "needs helm"]
fn a_crd_of_a_chart_orders_the_units_and_is_in_only_one() {
    let project = units::project(&format!("{FLUX}{FOLDER}charts: {{web: {{path: web}}}}\n"));
    add_chart(&project, "web", "1.0.0", "a: b");
    project.write("web/crds/widgets.yaml", crd("a.example"));
    add_release(&project, "shop");
    let metadata = serde_json::json!({"name": "one", "namespace": "web"});
    project.write("units/cart/widget.yaml", units::widget("a.example", metadata));
    let run = project.opless(&["units"]).success();
    assert!(run.stdout.contains("cart comes after shop: Widget web/one"), "{}", run.stdout);

    add_release(&project, "base");
    let run = project.opless(&["render"]).exits(2);
    assert!(run.stderr.contains("an object can be in only one unit"), "{}", run.stderr);
    edit(&project, "units/base/release.yaml", "chart: web", "chart: web, crds: drop");
    project.opless(&["render"]).success();
}

#[test]
#[ignore = "needs helm"]
fn a_unit_locks_its_own_chart_in_its_own_folder() {
    let repository = Scratch::new();
    add_chart(&repository, "web", "1.0.0", "a: old");
    init(repository.path());
    let entry = format!("{{git: '{}', path: web, ref: main}}", repository.path().display());
    let project = units::project(&format!("{FLUX}{FOLDER}charts: {{web: {entry}}}\n"));
    set(&project, "shop", &format!("charts: {{web: {entry}}}"));
    add_release(&project, "cart");
    add_release(&project, "shop");
    project.opless(&["pack", "get"]).success();

    add_chart(&repository, "web", "1.0.1", "a: new");
    sh(repository.path(), "git commit -qam new");
    let lock = project.read("opless.lock");
    project.opless(&["pack", "update", "web", "--unit", "shop"]).success();
    project.opless(&["render", "--strict"]).success();
    assert_eq!(["cart", "shop"].map(|it| data_of_chart(&project, it)["a"].clone()), ["old", "new"]);
    assert_eq!(project.read("opless.lock"), lock);
}

#[test]
#[ignore = "needs kustomize"]
fn a_unit_builds_its_own_kustomization() {
    let project = units::project(&format!("{FLUX}{FOLDER}"));
    rename(&project, "units/shop/shop.yaml", "common/shop.yaml");
    project.write("common/kustomization.yaml", "resources: [shop.yaml]\n");
    project.write("units/shop/kustomization.yaml", "resources: [../../common]\nnamePrefix: my-\n");
    let run = project.opless(&["render"]).exits(2);
    let hint = "write `{kustomize: .}` under `resources` in units/shop/opless.yaml";
    assert!(run.stderr.contains(hint), "{}", run.stderr);

    set(&project, "shop", "resources: [{kustomize: .}]");
    project.opless(&["render", "--strict"]).success();
    let names = |folder| {
        Vec::from_iter(build(&project, folder).iter().map(|it| it["metadata"]["name"].clone()))
    };
    assert_eq!(names("out/local/_units/shop"), ["my-shop"]);
    assert_eq!(names("out/local"), ["root", "local-base", "local-cart", "local-shop"]);

    project.write("units/shop/kustomization.yaml", "resources: [missing]\n");
    project.write("units/cart/more.yaml", map("web", "more"));
    project.opless(&["render", "--unit", "cart", "--strict"]).success();
}
