//! A unit's project file reaches that unit alone.

use super::{add_pack, note, pod, set, use_pack};
use crate::support::integrations::{append, edit, names};
use crate::support::units::*;
use crate::support::{example, find};

#[test]
fn values_patches_images_and_the_namespace_stay_in_their_unit() {
    let project = project(
        "images: {web: '2'}\npatches: [{target: {kind: Pod}, patch: {metadata: {labels: {by: fleet, all: 'yes'}}}}]\n",
    );
    use_pack(&project, "{{ values.word }}");
    for unit in ["cart", "shop"] {
        let bare = format!("{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: {unit}}}}}");
        project.write(
            format!("units/{unit}/more.yaml"),
            [note(&format!("n-{unit}")), pod(unit), bare].join("\n---\n"),
        );
    }
    set(
        &project,
        "shop",
        "namespace: own\nvalues: {note: {word: own}}\nimages: {web: '3'}\npatches: [{target: {}, patch: {metadata: {labels: {by: shop}}}}]",
    );
    let all = project.opless(&["render", "--strict"]).success().objects();
    for (unit, word, image, by, namespace) in
        [("shop", "own", "web:3", "shop", "own"), ("cart", "common", "web:2", "fleet", "default")]
    {
        assert_eq!(find(&all, "ConfigMap", &format!("n-{unit}"))["data"]["a"], word);
        let pod = find(&all, "Pod", unit);
        assert_eq!(pod["spec"]["containers"][0]["image"], image);
        assert_eq!(
            [&pod["metadata"]["labels"]["by"], &pod["metadata"]["labels"]["all"]],
            [by, "yes"]
        );
        assert_eq!(find(&all, "ServiceAccount", unit)["metadata"]["namespace"], namespace);
    }
    assert!(find(&all, "ConfigMap", "root")["metadata"]["labels"].is_null());
}

#[test]
fn a_unit_can_have_another_version_of_a_pack() {
    let project = project("");
    use_pack(&project, "old");
    add_pack(&project, "units/shop/next", "new");
    set(&project, "shop", "packs: [next]");
    project.write("units/shop/n.yaml", note("a")).write("units/cart/n.yaml", note("b"));
    let all = project.opless(&["render", "--strict"]).success().objects();
    assert_eq!(["a", "b"].map(|it| &find(&all, "ConfigMap", it)["data"]["a"]), ["new", "old"]);
}

#[test]
fn a_patch_or_a_pin_for_another_unit_matches_nothing() {
    let project = project("");
    project.write("units/cart/pod.yaml", pod("cart"));
    set(&project, "cart", "images: {web: '2'}");
    set(&project, "shop", "patches: [{target: {name: cart}, patch: {data: {a: '2'}}}]");
    project.opless(&["check"]).exits(2).says("matches nothing");
    set(&project, "shop", "images: {web: '3'}");
    project
        .opless(&["check"])
        .exits(2)
        .says("no container runs the image `web`")
        .says("units/shop");
    project.opless(&["check", "--unit", "cart"]).success();
}

#[test]
fn a_unit_has_layers_and_losing_one_is_an_error() {
    let project =
        project(&format!("{FOLDER}clusters: {{dev: {{}}, prod: {{labels: {{env: prod}}}}}}\n"));
    set(&project, "shop", "layers: [{path: prod, clusters: env=prod}]");
    project.write("units/shop/prod/extra.yaml", map("web", "extra"));
    project.opless(&["render"]).success();
    assert_eq!(names(&build(&project, "out/dev/_units/shop")), ["ConfigMap/shop"]);
    assert_eq!(build(&project, "out/prod/_units/shop").len(), 2);
    assert!(project.read("opless-ledger/prod/shop.txt").contains("\nlayer shop:prod\n"));
    set(&project, "shop", "layers: [{path: prod}]");
    project.opless(&["render"]).exits(2).says("was for some clusters");
    delete(&project, "units/shop/opless.yaml");
    project.opless(&["render"]).exits(2).says("the layer shop:opless.yaml");
    project.opless(&["render", "--unit", "cart"]).success();
}

#[test]
fn two_units_can_list_one_base_in_two_namespaces() {
    let project = project("");
    project.write("base/a.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}");
    for unit in ["cart", "shop"] {
        set(&project, unit, &format!("namespace: {unit}\nresources: [., ../../base]"));
    }
    let all = project.opless(&["render", "--strict"]).success().objects();
    let accounts = all.iter().filter(|it| it["kind"] == "ServiceAccount");
    assert_eq!(Vec::from_iter(accounts.map(|it| &it["metadata"]["namespace"])), ["cart", "shop"]);
}

#[test]
fn a_unit_can_tighten_a_guard_for_itself() {
    let project = project(FOLDER);
    project.write("units/cart/pod.yaml", pod("cart"));
    set(&project, "shop", "podSecurity: restricted\nremoval: {protect: [{kind: ConfigMap}]}");
    project.opless(&["render"]).success();
    let all = build(&project, "out/local");
    assert_eq!(["shop", "cart"].map(|it| is_marked(find(&all, "ConfigMap", it))), [true, false]);
    project
        .write("units/shop/pod.yaml", pod("shop"))
        .opless(&["render"])
        .exits(2)
        .says("Pod web/shop");
}

#[test]
fn a_selector_picks_the_clusters_of_a_unit() {
    let project =
        project(&format!("{FOLDER}clusters: {{lab: {{labels: {{env: lab}}}}, prod: {{}}}}\n"));
    add_entry(&project, "path: units/shop, clusters: env!=lab");
    project.opless(&["render"]).success();
    assert_eq!(["lab", "prod"].map(|it| build(&project, &format!("out/{it}")).len()), [3, 4]);
    let listed =
        project.opless(&["clusters", "--unit", "shop", "--format", "json"]).success().json();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["name"]), (1, &"prod".into()));
    let run = project.opless(&["render", "--cluster", "lab", "--unit", "shop"]);
    run.exits(2).says("the cluster lab does not have the unit shop");
    edit(&project, "opless.yaml", "env!=lab", "env=lab");
    project.opless(&["render"]).exits(2).says("ConfigMap web/shop in prod");
}

#[test]
fn reports_name_the_unit() {
    let project = recorded(FOLDER);
    let before = crate::support::Scratch::new();
    before.copy(project.path(), "");
    edit(&project, "units/shop/shop.yaml", r#""1""#, r#""2""#);
    let base = before.path().to_str().unwrap();
    for (command, text) in [
        (&["status"][..], "ConfigMap web/shop (unit shop)\n"),
        (&["explain", "ConfigMap/shop"], "# ConfigMap web/shop in cluster local, unit shop\n"),
        (&["diff", "--base", base], "! changed ConfigMap web/shop (unit shop)\n"),
    ] {
        let run = project.opless(command);
        assert!(run.stdout.contains(text), "{run:?}");
        let json = project.opless(&[command, &["--format", "json"]].concat()).json().to_string();
        assert!(json.contains(r#""unit":"shop""#), "{json}");
    }
    project.opless(&["diff", "--base", base, "--unit", "cart"]).success();
}

#[test]
fn two_teams_never_change_the_same_generated_file() {
    let edits = [
        ("blog", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: new}}"),
        ("maps", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: new}}"),
    ];
    for sync in ["", FLUX, ARGO] {
        let changed = edits.map(|(team, new)| {
            let fleet = example("fleet");
            append(&fleet, "opless.yaml", sync);
            edit(&fleet, "opless.yaml", "output: rendered", "output: out");
            fleet.opless(&["render", "--cluster", "dev-eu"]).success();
            let before = generated(&fleet);
            // It deletes its app, adds an object and a claim, and changes its settings.
            delete(&fleet, &format!("teams/{team}"));
            fleet.write(
                format!("teams/{team}/new.yaml"),
                [new, &claim(team, "data")].join("\n---\n"),
            );
            fleet.write(format!("teams/{team}/opless.yaml"), format!("{HEAD}namespace: {team}\n"));
            fleet.opless(&["prune", "--all", "--cluster", "dev-eu"]).success();
            let after = generated(&fleet);
            let differing =
                before.iter().chain(&after).filter(|it| before.contains(it) != after.contains(it));
            Vec::from_iter(differing.map(|(name, _)| name.clone()))
        });
        assert!(changed.iter().all(|files| files.len() > 5), "{changed:?}");
        assert!(changed[0].iter().all(|file| !changed[1].contains(file)), "{changed:?}");
    }
}
