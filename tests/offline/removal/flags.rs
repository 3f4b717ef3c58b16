//! A flag or a plugin parameter that the observer does not have must not turn a wait into a removal.

use super::*;
use crate::support::integrations::refuses;

const UNKNOWN: &str = "and nothing says which of its manifests exist";

#[test]
fn a_resource_may_not_wait_in_a_namespace_that_the_observer_was_not_given() {
    let project = shop::project();
    replace(&project, "resources/shop.yaml", ", namespace: retail", "");
    let (live, parameters) = ([service("shop", None)], r#"[{"name":"namespace","string":"retail"}]"#);
    observe(&project, &live, &[]);
    refuses(generate(&project, parameters), UNKNOWN).says("without the plugin parameter `namespace`");
    refuses(project.opless(&["render", "--namespace", "retail"]), UNKNOWN);
    project.opless(&["render", "--namespace", "retail", "--allow-prune"]).success();
    project.opless(&["render", "--namespace", "default"]).success();

    // With the same flag the observer knows it, and a resource that is only new may wait.
    observe(&project, &live, &["--namespace", "retail"]);
    project.write("resources/cart.yaml", shop::app("cart", "{}"));
    generate(&project, parameters).success().says("App retail/cart waits");
}

#[test]
fn nor_may_one_of_a_pack_that_the_observer_lacks() {
    let project = shop::project();
    shop::configure(&project, "observed: [observed.yaml]\npacks: [builtin:kong]");
    observe(&project, &[service("shop", None)], &[]);
    refuses(generate(&project, r#"[{"name":"packs","array":["pack"]}]"#), UNKNOWN);
    refuses(project.opless(&["render", "--packs", "pack"]), "without `--packs`");
}

#[test]
fn nor_may_a_wait_that_only_a_value_brings_about_remove_anything() {
    let project = shop::project();
    project.write("pack/pack.yaml", format!("{}values: {{web: false}}\n", shop::PACK));
    replace(&project, "pack/main.yaml.j2", "not spec.exposeOnly", "values.web");
    project.write("observed.yaml", service("shop", Some(ADDRESS)).to_string());
    let parameters = r#"[{"name":"set","map":{"app.web":"true"}}]"#;
    let live: Vec<Value> = generate(&project, parameters).success().objects().iter().map(applied).collect();
    remove(&project, "observed.yaml");
    observe(&project, &live, &[]);
    refuses(generate(&project, parameters), "Deployment retail/shop would be pruned");
}
