//! A program that was written against the released library still compiles, and gets the same answers.

use super::checkout;
use crate::support::{Scratch, find, objects};
use opless::{Error, Rendered, Renderer};
use serde_json::Value;
use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::process::ExitCode;

#[test]
fn each_item_keeps_its_signature_and_its_traits() {
    fn shared<T: Debug + Send + Sync + Unpin + 'static>() {}
    fn plain<T: Clone + UnwindSafe + RefUnwindSafe>() {}
    shared::<Renderer>();
    shared::<Rendered>();
    shared::<Error>();
    plain::<Renderer>();
    plain::<Error>();

    let _: fn() -> ExitCode = opless::main;
    let _: [fn(Renderer, String) -> Renderer; 3] = [Renderer::observed, Renderer::pack, Renderer::set];
    let _: fn(Renderer) -> Renderer = Renderer::strict;
    let _: fn(&Renderer) -> Result<Rendered, Error> = Renderer::render;
    let _: fn(&Rendered, &str) -> String = Rendered::yaml;
    let _: fn(&Rendered, &str) -> Vec<Value> = Rendered::json;
    let _: fn(&Rendered) -> bool = Rendered::waits;
    let _: fn(&Rendered) -> &str = Rendered::remarks;

    let error: Box<dyn std::error::Error + Send + Sync> = Renderer::new("no-such-folder").render().unwrap_err().into();
    assert!(error.to_string().contains("no-such-folder"), "{error}");
}

#[test]
fn a_project_gives_the_released_bytes() {
    let project = Scratch::new();
    project.copy("tests/offline/released/stored/project", "");
    let rendered = Renderer::new(project.path()).render().unwrap();
    assert_eq!(rendered.clusters().collect::<Vec<&str>>(), ["east", "local", "west"]);
    assert!(rendered.waits());
    assert!(rendered.remarks().contains("Deployment retail/shop in cluster east is held"), "{}", rendered.remarks());

    let yaml = rendered.yaml("east");
    let file = project.read("rendered/east/retail/deployment_shop.yaml");
    assert!(yaml.contains(&file[file.find("apiVersion: ").unwrap()..]), "{yaml}");
    assert_eq!(objects(&yaml), rendered.json("east"));
    assert_eq!((rendered.yaml("unknown"), rendered.json("unknown")), (String::new(), Vec::new()));
}

#[test]
fn each_option_works_like_its_flag() {
    let release = checkout(&["examples/webapp"]);
    let path = |name: &str| release.path().join("examples/webapp").join(name).to_str().unwrap().to_owned();
    let renderer = Renderer::new(path("resources")).pack(path("templates")).set("webapp.runAsUser=7");

    let waiting = renderer.render().unwrap();
    assert!(waiting.waits());
    assert_eq!(waiting.json("local").len(), 2);
    let error = renderer.clone().strict().render().unwrap_err().to_string();
    assert!(error.starts_with("error: ") && error.contains("WebApp retail/shop") && !error.ends_with('\n'), "{error}");

    let complete = renderer.observed(format!("local={}", path("observed.yaml"))).strict().render().unwrap();
    assert_eq!((complete.waits(), complete.remarks()), (false, ""));
    let manifests = complete.json("local");
    let pod = &find(&manifests, "Deployment", "shop")["spec"]["template"]["spec"];
    assert_eq!(pod["securityContext"]["runAsUser"], 7);
    assert_eq!(pod["containers"][0]["env"][0]["value"], "https://203.0.113.7/shop");
}
