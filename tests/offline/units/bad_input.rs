//! Each mistake gets an error that names its place.

use serde_json::json;

use super::{note, set, use_pack};
use crate::support::Scratch;
use crate::support::integrations::{append, refuses};
use crate::support::units::*;

#[test]
fn a_wrong_entry_is_an_error_at_its_line() {
    for (entry, error) in [
        ("path: other/shop", "two units are called `shop`: other/shop and units/shop"),
        ("path: units/shop/inner", "the unit inner lies inside the unit shop"),
        ("path: units/shop, name: Shop", "`Shop` cannot be a unit's name"),
        ("path: units/shop, after: [kart]", "did you mean `cart`?"),
        ("path: units/shop, after: [shop]", "the units make a cycle: shop → shop"),
        ("path: units/shop, clusters: env=prdo", "which no cluster has"),
        ("path: units/shop, namespaces: [Web]", "cannot be a namespace"),
        ("path: units/shop, namespace: web", "namespaces"),
        ("path: units/shop, clusters: ", "has no value"),
        ("path: units/none", "cannot read units/none"),
        ("path: root.yaml", "a unit is a folder"),
        ("path: .", "cannot hold the project itself"),
        ("path: 'other/*', name: a", "named after their folders"),
        ("path: '*/shop'", "only as its last name"),
        ("path: 'units/cart/*'", "picks no folder"),
    ] {
        let project = project("clusters: {a: {labels: {env: prod}}}\n");
        project
            .write("other/shop/a.yaml", map("web", "a"))
            .write("units/shop/inner/b.yaml", map("web", "b"));
        add_entry(&project, entry);
        refuses(project.opless(&["render"]), error).says("opless.yaml:3");
    }
}

#[test]
fn a_unit_cannot_come_after_one_that_its_cluster_lacks() {
    let project = project("clusters: {lab: {}, prod: {labels: {env: prod}}}\n");
    add_entry(&project, "path: units/shop, after: [cart]");
    add_entry(&project, "path: units/cart, clusters: env=prod");
    let run = project.opless(&["check"]);
    refuses(run, "the unit shop comes after cart, which the cluster lab does not have");
}

#[test]
fn an_object_cannot_come_from_two_units() {
    for (text, file) in [(map("web", "cart"), "cart.yaml"), (note("a"), "n.yaml")] {
        let project = project(FOLDER);
        use_pack(&project, "b");
        project.write("units/cart/n.yaml", note("a")).opless(&["render"]).success();
        project.write(format!("units/shop/{file}"), text);
        for flags in [&[][..], &["--unit", "shop"]] {
            refuses(
                project.opless(&[&["render"], flags].concat()),
                "an object can be in only one unit",
            );
        }
        // The unit that has had it is not at fault.
        project.opless(&["render", "--unit", "cart"]).success();
    }
}

#[test]
fn a_unit_keeps_to_its_namespaces() {
    let project = project("");
    add_entry(&project, "path: units/shop, namespaces: [web]");
    project.opless(&["check"]).success();
    for (text, error) in [
        (map("kube-system", "a"), "ConfigMap kube-system/a is in another namespace"),
        (namespace("more"), "Namespace more has no namespace"),
    ] {
        refuses(project.write("units/shop/a.yaml", text).opless(&["render"]), error)
            .says("units/shop/a.yaml");
    }
    delete(&project, "units/shop/a.yaml");
    set(&project, "shop", "patches: [{target: {}, patch: {metadata: {namespace: other}}}]");
    refuses(project.opless(&["render"]), "ConfigMap other/shop is in another namespace");
}

fn add_policy(project: &Scratch, file: &str, expression: &str) {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]});
    let object = |kind: &str, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "p"}, "spec": spec});
    let spec = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]});
    let binding = json!({"policyName": "p", "validationActions": ["Deny"]});
    let both = [
        object("ValidatingAdmissionPolicy", spec),
        object("ValidatingAdmissionPolicyBinding", binding),
    ];
    project.write(file, crate::support::cluster::list(&both));
}

#[test]
fn a_unit_cannot_loosen_a_guard() {
    let project = project("podSecurity: baseline\npolicies: [policies]\n");
    add_policy(&project, "policies/p.json", "object.metadata.name != 'bad'");
    for (settings, error) in [
        ("podSecurity: privileged", "a unit cannot loosen `podSecurity`"),
        ("validate: warn", "a unit cannot loosen `validate`"),
        ("policies: []", "a unit cannot set `policies`"),
        ("schemas: [.]", "a unit cannot set `schemas`"),
        ("removal: {markers: false}", "a unit cannot set `removal.markers`"),
        ("kubernetes: '1.37'", "a unit cannot set `kubernetes`"),
        ("sync: {tool: flux}", "a unit cannot set `sync`"),
        ("units: []", "a unit cannot set `units`"),
    ] {
        set(&project, "shop", settings);
        refuses(project.opless(&["render"]), error).says("units/shop/opless.yaml:3");
        project.write("layer.yaml", format!("{HEAD}{settings}\n"));
        set(&project, "shop", "layers: [{path: ../../layer.yaml}]");
        refuses(project.opless(&["render"]), error).says("layer.yaml:3");
    }
    delete(&project, "units/shop/opless.yaml");
    add_policy(&project, "units/shop/p.json", "true");
    refuses(project.opless(&["render"]), "a unit cannot replace ValidatingAdmissionPolicy p");
}

#[test]
fn a_unit_cannot_free_what_the_project_protects() {
    let project = project(&format!("{FOLDER}removal: {{protect: [{{name: shop}}]}}\n"));
    set(&project, "shop", "removal: {protect: [], free: [{kind: ConfigMap}]}");
    project.opless(&["render"]).success();
    delete(&project, "units/shop/shop.yaml");
    project.opless(&["render"]).exits(2).says("ConfigMap web/shop (protected)");
}

#[test]
fn a_policy_in_one_unit_judges_another_that_is_rendered_alone() {
    let project = project(FOLDER);
    add_policy(&project, "units/base/p.json", "object.data.a == '1'");
    project.opless(&["render"]).success();
    project.write("units/shop/shop.yaml", map("web", "shop").replace(r#""1""#, r#""2""#));
    project.opless(&["render", "--unit", "shop"]).exits(2).says("ConfigMap web/shop");
    project.opless(&["render", "--unit", "cart"]).success();
}

#[test]
fn settings_of_sync_that_would_do_nothing_are_errors() {
    for (sync, error) in [
        ("{source: a}", "`sync.source` needs `tool: flux`"),
        ("{tool: flux, repoURL: a}", "`sync.repoURL` needs `tool: argocd`"),
        ("{tool: argocd, revision: a}", "`sync.revision` needs `repoURL`"),
        ("{tool: flux, cluster: local}", "`sync.cluster` needs `source` or `repoURL`"),
        ("{tool: flux, source: a, cluster: hub}", "the project has no cluster `hub`"),
        ("{tool: flux, source: a}", "Flux runs no plugin"),
    ] {
        refuses(project(&format!("sync: {sync}\n")).opless(&["render"]), error)
            .says("opless.yaml:4");
    }
    let project = project("");
    append(
        project.write("layer.yaml", format!("{HEAD}units: []")),
        "opless.yaml",
        "layers: [{path: layer.yaml}]",
    );
    refuses(project.opless(&["render"]), "cannot have `units`");
}
