//! The Argo CD plugin, run as the sidecar runs it: the commands of the shipped `plugin.yaml`, in a
//! copy of the checkout under a random name, with Argo CD's variables and no others.

use crate::support::integrations::*;
use crate::support::{OPLESS, Run, Scratch, find};
use serde_json::{Value, json};
use std::path::Path;
use std::process::Command;

pub const APP: &str = "apps/shop";
pub const SHOP: [&str; 3] = ["NetworkPolicy/shop", "Service/shop", "Deployment/shop"];

/// Runs the command at `pointer` in `plugin.yaml`, in `folder`.
fn run_in(folder: &Path, pointer: &str, variables: &[(&str, &str)]) -> Run {
    let plugin = document(&shipped("deploy/argocd/plugin.yaml"));
    let words: Vec<String> =
        serde_json::from_value(plugin.pointer(pointer).unwrap()["command"].clone()).unwrap();
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .current_dir(folder)
        .env_clear()
        .env("PATH", Path::new(OPLESS).parent().unwrap())
        .envs([
            ("ARGOCD_APP_NAME", "shop"),
            ("ARGOCD_APP_NAMESPACE", ""),
            ("ARGOCD_APP_REVISION", &format!("{:040x}", fastrand::u128(..))),
            ("ARGOCD_APP_SOURCE_PATH", APP),
            ("ARGOCD_APP_SOURCE_REPO_URL", "https://git.example.com/team/platform.git"),
            ("ARGOCD_APP_SOURCE_TARGET_REVISION", "main"),
            ("KUBE_VERSION", "1.34.3"),
        ]);
    Run::of(command.envs(variables.iter().copied()))
}

pub fn sidecar(checkout: &Scratch, pointer: &str, variables: &[(&str, &str)]) -> Run {
    let copy = Scratch::new();
    run_in(&copy.copy(checkout.path(), "").path().join(APP), pointer, variables)
}

pub fn generate(checkout: &Scratch, parameters: Value) -> Run {
    sidecar(checkout, "/spec/generate", &[("ARGOCD_APP_PARAMETERS", &parameters.to_string())])
}

pub fn one(name: &str, string: &str) -> Value {
    json!([{"name": name, "string": string}])
}

/// The shop lost its address, and the ledger holds its Deployment.
pub fn holding() -> Scratch {
    let checkout = project(APP);
    checkout
        .opless_with(
            &["observe", APP, "--forget", "--from", "-"],
            services(&[("other", "203.0.113.1")]),
        )
        .success();
    checkout
}

#[test]
fn it_prints_what_render_prints_whatever_the_folder_and_revision() {
    let checkout = project(APP);
    let rendered = checkout.opless(&["render", APP]).success();
    assert_eq!(names(&rendered.objects()), SHOP);
    assert_eq!(sidecar(&checkout, "/spec/generate", &[]), rendered);
    for parameters in
        [json!(null), json!([]), json!([{"name": "set"}, {"name": "strict", "string": ""}])]
    {
        assert_eq!(generate(&checkout, parameters), rendered);
    }
}

#[test]
fn discovery_claims_a_project_even_if_it_is_broken_and_nothing_else() {
    let checkout = project(APP);
    // With a rule, Argo CD would send the sidecar every other Application's repository.
    assert!(document(&shipped("deploy/argocd/plugin.yaml"))["spec"]["discover"].is_null());
    let discover = || {
        crate::support::opless(checkout.path().join(APP), &["argocd", "discover"]).success().stdout
    };
    assert_eq!(discover(), "opless.yaml\n");
    checkout.write("apps/shop/opless.yaml", "{{{");
    assert_eq!(discover(), "opless.yaml\n");
    std::fs::remove_file(checkout.path().join("apps/shop/opless.yaml")).unwrap();
    assert_eq!(discover(), "");
    refuses(generate(&checkout, json!(null)), "no opless.yaml");
}

#[test]
fn the_announced_defaults_are_accepted_and_change_nothing() {
    let checkout = project(APP);
    append(&checkout, "apps/shop/opless.yaml", "cluster: hub\n");
    forget(&checkout, APP);
    record(&checkout, APP);
    let announced = sidecar(&checkout, "/spec/parameters/dynamic", &[]).success().json();
    assert_eq!(
        (&announced[0]["name"], &announced[0]["string"]),
        (&json!("cluster"), &json!("hub"))
    );
    assert_eq!(generate(&checkout, announced.clone()).success(), generate(&checkout, json!(null)));
    let page = shipped("docs/argocd.md");
    for parameter in announced.as_array().unwrap() {
        assert!(
            page.contains(&format!("`{}`", parameter["name"].as_str().unwrap())),
            "{parameter}"
        );
    }
}

#[test]
fn parameters_select_snapshot_packs_and_values() {
    let checkout = project(APP);
    checkout
        .write("facts/live.yaml", services(&[("shop", "203.0.113.99")]))
        .copy("examples/webapp/templates", "packs");
    edit(&checkout, "packs/webapp/service.yaml.j2", "443", "8443");
    let run = generate(
        &checkout,
        json!([
            {"name": "observed", "array": ["../../facts/live.yaml"]},
            {"name": "packs", "string": "../../packs"},
            {"name": "set", "map": {"webapp.runAsUser": "1000"}},
        ]),
    );
    for text in ["https://203.0.113.99/shop", "port: 8443", "runAsUser: 1000"] {
        assert!(run.stdout.contains(text), "{text}: {run:?}");
    }
}

#[test]
fn a_bad_parameter_is_an_error() {
    let checkout = project(APP);
    for (parameters, error) in [
        (one("clustr", "w1"), "did you mean `cluster`?"),
        (one("cluster", "w9"), "no cluster `w9`"),
        (one("cluster", ""), "`cluster` is empty"),
        (json!([{"name": "cluster"}]), "`cluster` is empty"),
        (json!([{"name": "cluster", "array": ["local"]}]), "under `string`"),
        (json!([{"name": "strict"}, {"name": "strict"}]), "given twice"),
        (one("strict", "yes"), "not true or false"),
        (one("set", "webapp.runAsUser=1"), "under `map`"),
        (json!([{"name": "set", "map": {"webapp.runAsUsr": "1"}}]), "not a value of the pack"),
        (json!([{"name": "set", "map": {"webapp.runAsUser=1 #": "2"}}]), "not PACK.KEY"),
        (one("namespace", "No Good"), "cannot be a namespace"),
        (json!({"cluster": "w1"}), "not a list of parameters"),
    ] {
        refuses(generate(&checkout, parameters), error);
    }
}

#[test]
fn an_error_prints_nothing_and_names_no_temporary_folder() {
    let checkout = project(APP);
    edit(&checkout, "apps/shop/resources/shop.yaml", "allowFrom", "alowFrom");
    let run = refuses(generate(&checkout, json!(null)), "--> resources/shop.yaml:6");
    assert_eq!(run, generate(&checkout, json!(null)));
}

#[cfg(unix)]
#[test]
fn nothing_outside_the_checkout_is_read() {
    // What to add to the project file, a link to make, and a parameter. The neighbour is a sound
    // project.
    let elsewhere = "../../../neighbour";
    let ways = [
        ("resources: [NEIGHBOUR/resources]", "", json!(null)),
        ("resources: [NEIGHBOUR]", "", json!(null)),
        ("observed: [NEIGHBOUR/observed.yaml]", "", json!(null)),
        ("packs: [NEIGHBOUR/templates]", "", json!(null)),
        ("schemas: [NEIGHBOUR/observed.yaml]", "", json!(null)),
        ("", "resources/shop.yaml", json!(null)),
        ("", "resources", json!(null)),
        ("", "opless.yaml", json!(null)),
        ("", "observed.yaml", json!(null)),
        ("", "templates", json!(null)),
        ("", "templates/webapp/service.yaml.j2", json!(null)),
        ("", "templates/webapp/webapp.schema.yaml", json!(null)),
        ("", "", one("observed", "NEIGHBOUR/observed.yaml")),
        ("", "", one("observed", "local=NEIGHBOUR/observed.yaml")),
        ("", "", one("observed", "-")),
        ("", "", one("packs", "NEIGHBOUR/templates")),
    ];
    for (setting, link, parameters) in ways {
        for is_absolute in [false, true] {
            let sidecar = project("neighbour");
            let folder =
                sidecar.copy("examples/webapp", "r4nd0m/apps/shop").path().join("r4nd0m/apps/shop");
            let neighbour = sidecar.path().join("neighbour");
            let place = |text: &str| {
                text.replace(
                    "NEIGHBOUR",
                    if is_absolute { neighbour.to_str().unwrap() } else { elsewhere },
                )
            };
            if !setting.is_empty() {
                let text =
                    format!("apiVersion: opless.dev/v1\nkind: Project\n{}\n", place(setting));
                sidecar.write("r4nd0m/apps/shop/opless.yaml", text);
            }
            if !link.is_empty() {
                sh(&folder, &format!("rm -r {link}"));
                let up = if is_absolute {
                    String::new()
                } else {
                    "../".repeat(link.matches('/').count())
                };
                std::os::unix::fs::symlink(
                    up + &place(&format!("NEIGHBOUR/{link}")),
                    folder.join(link),
                )
                .unwrap();
            }
            let run = run_in(
                &folder,
                "/spec/generate",
                &[("ARGOCD_APP_PARAMETERS", &place(&parameters.to_string()))],
            );
            refuses(run, "outside the checkout");
        }
    }
}

#[test]
fn an_error_does_not_tell_whether_a_file_exists_outside() {
    let sidecar = project("r4nd0m/apps/shop");
    let parameters = one("observed", "../../../other.yaml").to_string();
    let run = || {
        run_in(
            &sidecar.path().join("r4nd0m/apps/shop"),
            "/spec/generate",
            &[("ARGOCD_APP_PARAMETERS", &parameters)],
        )
    };
    let without = refuses(run(), "outside the checkout");
    sidecar.write("other.yaml", EMPTY_CLUSTER);
    assert_eq!(run(), without);
}

#[test]
fn a_partly_sent_checkout_renders_and_is_confined_too() {
    // With manifest-generate-paths, only what is below `apps` arrives.
    let sidecar = project("r4nd0m/shop");
    sidecar
        .write("r4nd0m/inside.yaml", services(&[("shop", "203.0.113.1")]))
        .write("outside.yaml", EMPTY_CLUSTER);
    let run = |path| {
        let parameters = one("observed", path).to_string();
        run_in(
            &sidecar.path().join("r4nd0m/shop"),
            "/spec/generate",
            &[("ARGOCD_APP_PARAMETERS", &parameters)],
        )
    };
    assert_eq!(names(&run("../inside.yaml").success().objects()), SHOP);
    refuses(run("../../outside.yaml"), "outside the checkout");
}

#[test]
fn a_wait_must_be_in_the_ledger() {
    let checkout = project(APP);
    checkout.write("apps/shop/observed.yaml", EMPTY_CLUSTER);
    refuses(generate(&checkout, json!(null)), "Deployment retail/shop must be held");
    forget(&checkout, APP);
    refuses(generate(&checkout, json!(null)), "run `opless check --fix`");
    record(&checkout, APP);
    let first_sync =
        ["NetworkPolicy/shop", "Service/shop", "ConfigMap/opless-waiting-shop-f0122c22"];
    assert_eq!(names(&generate(&checkout, json!(null)).success().objects()), first_sync);
    assert_eq!(names(&generate(&checkout, one("strict", "true")).success().objects()), first_sync);
}

#[test]
fn a_hold_shows_as_one_more_object_and_changes_no_other() {
    let before = generate(&project(APP), json!(null)).success();
    let checkout = holding();
    let mut objects = generate(&checkout, json!(null)).success().objects();
    assert_eq!(
        objects.pop().unwrap(),
        document(&Page::named("argocd").yaml("What the Application shop shows"))
    );
    assert_eq!(objects, before.objects());
    assert_eq!(generate(&checkout, one("show-waits", "false")).stdout, before.stdout);
    assert_eq!(checkout.opless(&["render", APP]).stdout, before.stdout);
}

#[test]
fn each_application_has_a_valid_notice_of_its_own() {
    let checkout = holding();
    let long = "x".repeat(250);
    let mut seen = std::collections::BTreeSet::new();
    for name in ["team_shop", "team-shop", "team.shop", "", &long, &format!("{long}y")] {
        let run = sidecar(
            &checkout,
            "/spec/generate",
            &[("ARGOCD_APP_NAME", name), ("ARGOCD_APP_NAMESPACE", "unused")],
        );
        let notice = run.success().objects().pop().unwrap();
        assert_eq!(notice["metadata"]["namespace"], "retail");
        assert!(seen.insert(notice["metadata"]["name"].to_string()));
        checkout.opless_with(&["check", "-"], notice.to_string()).success();
    }
}

#[test]
fn a_notice_of_many_waits_stays_small() {
    let checkout = project(APP);
    let many: Vec<String> = (0..149).map(|index| webapp(&format!("app{index}"), "")).collect();
    checkout.write("apps/shop/resources/many.yaml", many.join("---\n"));
    observe_dump(&checkout, APP, &services(&[("other", "203.0.113.1")]));
    let notice = generate(&checkout, json!(null)).success().objects().pop().unwrap();
    let waiting = notice["data"]["waiting"].as_str().unwrap();
    assert!(waiting.lines().count() == 101 && waiting.ends_with("and 50 more\n"), "{waiting}");
}

/// The shop is in the default cluster, and the cart in w1.
pub fn two_clusters() -> Scratch {
    let checkout = project(APP);
    edit(&checkout, "apps/shop/opless.yaml", "[observed.yaml]", "[observed.yaml, w1=w1.yaml]");
    checkout.write("apps/shop/resources/cart.yaml", webapp("cart", "opless.dev/cluster: w1"));
    checkout.write("apps/shop/w1.yaml", services(&[("cart", "203.0.113.8")]));
    record(&checkout, APP);
    checkout
}

#[test]
fn another_clusters_manifests_are_never_printed_by_default() {
    let checkout = two_clusters();
    assert_eq!(names(&generate(&checkout, json!(null)).success().objects()), SHOP);

    // All of the default cluster waits.
    edit(
        &checkout,
        "apps/shop/templates/webapp/pack.yaml",
        ", service.yaml.j2, networkpolicy.yaml.j2",
        "",
    );
    checkout.write("apps/shop/observed.yaml", EMPTY_CLUSTER);
    forget(&checkout, APP);
    record(&checkout, APP);
    for parameters in [json!(null), one("show-waits", "false"), one("allow-empty", "true")] {
        refuses(generate(&checkout, parameters), "all that the cluster local would get waits")
            .says("the Service has no address yet");
    }
    refuses(checkout.opless(&["render", APP]), "--cluster");

    // Its last resource is deleted.
    checkout.write("apps/shop/resources/shop.yaml", "[]");
    refuses(generate(&checkout, json!(null)), "the cluster local has no manifests")
        .says("parameter `cluster`: w1");
    assert_eq!(generate(&checkout, one("allow-empty", "true")).success().stdout, "");
}

#[test]
fn a_wait_that_cannot_reach_this_cluster_neither_stops_it_nor_is_shown_here() {
    let checkout = two_clusters();
    checkout.write("apps/shop/observed.yaml", EMPTY_CLUSTER);
    let objects = generate(&checkout, one("cluster", "w1")).success().objects();
    assert_eq!(names(&objects), ["NetworkPolicy/cart", "Service/cart", "Deployment/cart"]);
}

#[test]
fn a_destination_namespace_is_never_silently_ignored() {
    let checkout = project(APP);
    let run = || sidecar(&checkout, "/spec/generate", &[("ARGOCD_APP_NAMESPACE", "sales")]);
    run().success();
    checkout.write(
        "apps/shop/resources/flags.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}}",
    );
    record(&checkout, APP);
    refuses(run(), "ConfigMap `flags` states no namespace");
    append(&checkout, "apps/shop/opless.yaml", "namespace: default\n");
    assert_eq!(
        find(&run().success().objects(), "ConfigMap", "flags")["metadata"]["namespace"],
        "default"
    );
}

#[test]
fn the_shipped_applications_and_the_docs_work() {
    let checkout = two_clusters();
    let page = Page::named("argocd");
    let plugin = document(&shipped("deploy/argocd/plugin.yaml"));
    assert!(plugin["kind"] == "ConfigManagementPlugin" && plugin["spec"]["version"].is_null());
    let set = document(&shipped("deploy/argocd/applicationset.yaml").replace("{{ .name }}", "w1"));
    for (source, expected) in [
        (&document(&shipped("deploy/argocd/application.yaml"))["spec"]["source"], "shop:1.4.2"),
        (&set["spec"]["template"]["spec"]["source"], "cart:1"),
        (&document(&page.yaml("In an Application's spec.source")), "runAsUser: 1000"),
    ] {
        assert_eq!(source["plugin"]["name"], plugin["metadata"]["name"]);
        let checkout = if expected == "runAsUser: 1000" { &project(APP) } else { &checkout };
        assert!(
            generate(checkout, source["plugin"]["parameters"].clone())
                .success()
                .stdout
                .contains(expected)
        );
    }
    assert_eq!(names(&sh(checkout.path().join(APP), &page.script()).objects()), SHOP);
}

#[test]
fn the_patch_the_helm_values_and_the_image_agree() {
    let pod =
        &document(&shipped("deploy/argocd/repo-server-patch.yaml"))["spec"]["template"]["spec"];
    let helm = &document(&shipped("deploy/argocd/helm-values.yaml"))["repoServer"];
    assert_eq!(
        (&json!([pod["containers"][1]]), &pod["volumes"]),
        (&helm["extraContainers"], &helm["volumes"])
    );
    assert_eq!(pod["containers"][1]["securityContext"]["runAsUser"], 999);
    let health = &document(&shipped("deploy/argocd/health-patch.yaml"))["data"];
    assert_eq!(&document(&shipped("deploy/argocd/helm-values.yaml"))["configs"]["cm"], health);

    let dockerfile = shipped("deploy/Dockerfile");
    assert!(
        dockerfile
            .contains("deploy/argocd/plugin.yaml /home/argocd/cmp-server/config/plugin.yaml\n")
    );
    for file in
        dockerfile.lines().filter_map(|line| line.strip_prefix("COPY deploy/")?.split(' ').next())
    {
        assert!(!shipped(&format!("deploy/{file}")).is_empty());
    }
}
