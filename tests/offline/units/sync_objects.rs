//! The generated Kustomizations and Applications, and the folders that they sync.

use serde_json::json;

use crate::support::integrations::{append, edit, init, names, refuses, sh};
use crate::support::units::*;
use crate::support::{Scratch, find};

#[test]
fn with_no_source_the_units_are_synced_as_one_and_move_freely() {
    let project = recorded(FOLDER);
    let all = ["ConfigMap/root", "Namespace/web", "ConfigMap/cart", "ConfigMap/shop"];
    assert_eq!(names(&build(&project, "out/local")), all);
    rename(&project, "units/shop", "units/store");
    project.opless(&["render", "--unit", "store"]).exits(2).says("only one is selected");
    project.opless(&["render"]).success().says("removed opless-ledger/local/shop.txt");
    assert_eq!(names(&build(&project, "out/local")), all);
    assert!(!project.path().join("out/local/_units/shop").exists());
    project.opless(&["check", "--strict"]).success();
}

#[test]
fn flux_gets_a_kustomization_with_the_path_from_the_top_of_the_checkout() {
    let repo = Scratch::new();
    init(repo.copy(project(&format!("{FOLDER}{FLUX}")).path(), "deep/fleet").path());
    repo.opless(&["render", "deep/fleet"]).success();
    let root = build(&repo, "deep/fleet/out/local");
    assert_eq!(root.len(), 4);
    assert_eq!(
        *find(&root, "Kustomization", "local-base"),
        json!({
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
            "kind": "Kustomization",
            "metadata": {
                "name": "local-base",
                "namespace": "flux-system",
                "labels": {"opless.dev/unit": "base", "opless.dev/for-cluster": "local"},
            },
            "spec": {
                "sourceRef": {"kind": "GitRepository", "name": "repo"},
                "path": "./deep/fleet/out/local/_units/base",
                "interval": "10m",
                "retryInterval": "30s",
                "prune": true,
            },
        })
    );
    sh(
        repo.path(),
        "git add -A && git commit -qm render && cd deep && opless check fleet && opless diff fleet",
    );
}

#[test]
fn the_plugin_prints_applications_that_name_it() {
    let project = recorded(ARGO);
    let root = plugin(&project, &[]).success().objects();
    assert_eq!(root.len(), 4);
    let shop = find(&root, "Application", "local-shop");
    let parameters =
        json!([{"name": "cluster", "string": "local"}, {"name": "unit", "string": "shop"}]);
    assert_eq!(
        shop["spec"]["source"],
        json!({
            "repoURL": "https://git.example.com/a.git",
            "targetRevision": "HEAD",
            "path": ".",
            "plugin": {"name": "opless", "parameters": parameters},
        })
    );
    assert_eq!(
        shop["spec"]["syncPolicy"]["automated"],
        json!({"prune": true, "selfHeal": true, "allowEmpty": true})
    );
    assert_eq!(
        shop["metadata"]["annotations"]["argocd.argoproj.io/compare-options"],
        "ServerSideDiff=true"
    );
    assert_eq!(
        names(&plugin(&project, &[("unit", "shop")]).success().objects()),
        ["ConfigMap/shop"]
    );

    // A broken unit stops only its own Application.
    project.write("units/cart/opless.yaml", "kind: [");
    assert_eq!(plugin(&project, &[]).success().objects(), root);
    plugin(&project, &[("unit", "shop")]).success();
    refuses(plugin(&project, &[("unit", "cart")]), "units/cart/opless.yaml");
    refuses(plugin(&project, &[("unit", "")]), "is empty");
    project.write("units/new/a.yaml", map("web", "new"));
    refuses(plugin(&project, &[]), "the ledger is out of date");
}

#[test]
fn the_plugin_syncs_no_unit_by_itself_behind_the_ledgers_back() {
    let project = recorded("");
    assert_eq!(plugin(&project, &[]).success().objects().len(), 4);
    refuses(plugin(&project, &[("unit", "shop")]), "is synced with the rest of local");
}

#[test]
fn an_empty_unit_keeps_its_folder_and_a_deleted_one_needs_one_prune() {
    for settings in [format!("{FOLDER}{FLUX}"), format!("{FOLDER}{ARGO}"), ARGO.to_owned()] {
        let project = project(&settings);
        project
            .write("units/shop/data.yaml", claim("web", "data"))
            .opless(&["check", "--fix"])
            .exits(1);
        let children = || project.opless(&["render", "-o", "-"]).success().objects().len() - 1;
        rename(&project, "units/cart/cart.yaml", "units/cart/README");
        project.write("units/cart/README", "").opless(&["prune"]).success();
        assert_eq!(children(), 3);
        if settings == ARGO {
            assert_eq!(plugin(&project, &[("unit", "cart")]).success().stdout, "");
        } else {
            assert!(build(&project, "out/local/_units/cart").is_empty());
        }

        delete(&project, "units/shop");
        project.opless(&["render"]).exits(2).says("2 manifests would be removed");
        project.opless(&["prune"]).exits(1);
        assert!(project.read("opless-ledger/local.txt").contains("local-shop"));
        assert!(project.opless(&["prune", "--all"]).success().stdout.contains("kubectl"));
        assert_eq!(children(), 2);
        assert!(generated(&project).iter().all(|(name, _)| !name.contains("shop")));
        project.opless(&["check", "--strict"]).success();
    }
}

#[test]
fn a_unit_that_is_pruned_alone_leaves_a_folder_for_the_root_to_list() {
    let project = recorded(FOLDER);
    delete(&project, "units/shop");
    project.opless(&["prune", "--unit", "shop"]).success();
    assert_eq!(build(&project, "out/local").len(), 3);
    project.opless(&["render"]).success().says("removed out/local/_units/shop/kustomization.yaml");
}

#[test]
fn losing_a_units_ledger_file_removes_nothing() {
    let project = recorded(&format!("{FOLDER}{FLUX}"));
    delete(&project, "units/shop");
    delete(&project, "opless-ledger/local/shop.txt");
    project.opless(&["render"]).exits(2).says("Kustomization flux-system/local-shop");

    let project = recorded(FOLDER);
    init(project.path());
    delete(&project, "opless-ledger/local/shop.txt");
    project
        .opless(&["render"])
        .exits(2)
        .says("git's HEAD has the ledger opless-ledger/local/shop.txt");
}

#[test]
fn patches_reach_them_but_cannot_take_them_away() {
    let with = |patch: &str| {
        let target = "{labels: {opless.dev/unit: shop}}";
        project(&format!("{FOLDER}{FLUX}patches: [{{target: {target}, {patch}}}]\n"))
            .opless(&["render", "-o", "-"])
    };
    let all = with("patch: {spec: {interval: 1m}}").success().objects();
    let interval = |name| &find(&all, "Kustomization", name)["spec"]["interval"];
    assert_eq!(["local-shop", "local-cart"].map(interval), ["1m", "10m"]);
    for patch in ["delete: true", "patch: {metadata: {namespace: other}}"] {
        refuses(
            with(patch),
            "a patch deletes, renames or moves Kustomization flux-system/local-shop",
        );
    }
}

#[test]
fn what_flux_could_not_sync_is_an_error() {
    let start = || project(&format!("{FOLDER}{FLUX}"));
    let patch = |spec: &str| {
        format!("patches: [{{target: {{name: local-shop}}, patch: {{spec: {spec}}}}}]\n")
    };

    let project = start();
    append(&project, "opless.yaml", "placeholders: {DOMAIN: example.com}\n");
    project.opless(&["render"]).success();
    edit(&project, "units/shop/shop.yaml", r#""1""#, r#""www.${DOMAIN}""#);
    for flags in [&[][..], &["--unit", "shop"]] {
        refuses(project.opless(&[&["render"], flags].concat()), "has no `postBuild`");
    }
    append(&project, "opless.yaml", &patch("{postBuild: {substitute: {DOMAIN: a}}}"));
    project.opless(&["render"]).success();

    let project = start();
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: web}, data: {a: 'ENC[AES256_GCM,data:a]'}, sops: {mac: a}}";
    refuses(project.write("units/shop/s.yaml", secret).opless(&["render"]), "has no `decryption`");
    append(&project, "opless.yaml", &patch("{decryption: {provider: sops}}"));
    project.opless(&["render"]).success();

    let project = start();
    project.write("out/local/flux-system/gotk-sync.yaml", "# Flux's own");
    refuses(project.opless(&["render"]), "`flux bootstrap` owns the output folder");

    for cluster in ["Prod_1", &"a".repeat(60)] {
        let project = start();
        append(&project, "opless.yaml", &format!("cluster: {cluster}\n"));
        refuses(project.opless(&["render"]), "Flux cannot use the name");
    }
}

#[test]
fn an_application_for_the_top_of_another_repository_is_not_protected() {
    let project = project(ARGO);
    for (name, source) in [
        ("root", json!({"path": ".", "plugin": {"name": "opless"}})),
        ("other", json!({"path": "."})),
    ] {
        let metadata = json!({"name": name, "namespace": "argocd"});
        let object = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": {"source": source}});
        project.write(format!("{name}.json"), object.to_string());
    }
    project.opless(&["check", "--fix"]).exits(1);
    let root = plugin(&project, &[]).success().objects();
    assert_eq!(
        ["root", "other"].map(|it| is_marked(find(&root, "Application", it))),
        [true, false]
    );
}

#[test]
fn a_sync_object_that_manages_itself_is_protected() {
    let project = project(&format!("{FOLDER}{FLUX}"));
    for (name, path) in [("root", "./out/local/"), ("other", "./elsewhere")] {
        let metadata = json!({"name": name, "namespace": "flux-system"});
        let object = json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": metadata, "spec": {"path": path}});
        project.write(format!("{name}.json"), object.to_string());
    }
    project.opless(&["render"]).success();
    let root = build(&project, "out/local");
    assert_eq!(
        ["root", "other"].map(|it| is_marked(find(&root, "Kustomization", it))),
        [true, false]
    );
}
