//! Resources that depend on each other across units.

use super::{PROJECT, TARGETS, object, print, project};
use crate::support::Scratch;
use crate::support::integrations::{append, refuses};
use crate::support::units::HEAD;

#[test]
fn a_gateway_keeps_its_planes_while_the_unit_of_its_class_is_broken() {
    let object = |kind: &str, name: &str, spec: &str| {
        format!(
            "apiVersion: gateway.networking.k8s.io/v1\nkind: {kind}\n\
             metadata: {{name: {name}}}\nspec: {{{spec}}}\n"
        )
    };
    let gateway = |name: &str| {
        let spec =
            format!("gatewayClassName: {name}, listeners: [{{name: a, port: 80, protocol: HTTP}}]");
        object("Gateway", name, &spec).replace("metadata: {", "metadata: {namespace: web, ")
    };
    let project = Scratch::new();
    let class = object("GatewayClass", "kong", "controllerName: konghq.com/gateway-operator");
    project
        .write("opless.yaml", format!("{HEAD}units: [{{path: units/*}}]\noutput: out\n"))
        .write("units/platform/class.yaml", class)
        .write("units/shop/gateway.yaml", gateway("kong"))
        .write("units/blog/gateway.yaml", gateway("other"));
    project.opless(&["render"]).success();
    project.opless(&["check", "--unit", "shop"]).success();

    append(&project, "units/platform/class.yaml", "kind: [");
    let prune = project.opless(&["prune", "--unit", "shop"]);
    refuses(prune, "names GatewayClass kong, which a unit with errors").says("class.yaml");
    project.opless(&["check", "--unit", "blog"]).success();
}

#[test]
fn a_pack_refuses_an_object_of_its_kind_that_its_schema_has_not_checked() {
    let project = project(TARGETS, &[]);
    project
        .write("opless.yaml", format!("{HEAD}resources: []\nunits: [{{path: units/*}}]\n"))
        .write("units/ops/opless.yaml", PROJECT.replace("[packs]", "[../../packs]"))
        .write("units/ops/main.yaml", object("Scraper", "main"))
        .write("units/team/blog.yaml", object("Target", "blog"));
    refuses(print(&project), "the pack `scraper` finds Target blog, whose unit lacks that pack");
}
