//! A probe, a `targetPort` or a selector that names nothing in its pods is a warning.

use super::{app, pod, project};
use crate::support::{Run, Scratch};

const WEB_PORT: &str = "ports: [{name: web, containerPort: 80}]";

/// One resource that gives a pod with the label `app: shop` and the port `web`, and `other`.
fn resource_with(other: &str) -> Scratch {
    let scratch = app("", "", "{image: shop}");
    let pack = scratch
        .read("pack/pack.yaml")
        .replace("[pod.yaml.j2]", "[other.yaml.j2, pod.yaml.j2]")
        .replace(
            "renders: [",
            "renders: [{apiVersion: v1, kind: Service}, {apiVersion: policy/v1, kind: \
         PodDisruptionBudget}, ",
        );
    scratch.write("pack/pack.yaml", pack).write("pack/other.yaml.j2", other);
    scratch.write("pack/pod.yaml.j2", pod("labels: {app: shop} ", "", WEB_PORT));
    scratch
}

fn service(metadata: &str, selector: &str, port: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Service\nmetadata: {{name: a, {metadata} }}\n\
         spec:\n  selector: {{{selector}}}\n  ports: [{{port: 80, {port}}}]\n"
    )
}

fn render(project: &Scratch) -> Run {
    project.opless(&["render"]).success()
}

#[test]
fn a_probe_or_a_hook_must_name_a_port_of_its_own_container() {
    for handler in
        ["readinessProbe: {httpGet: {port: NAME}}", "lifecycle: {preStop: {httpGet: {port: NAME}}}"]
    {
        let naming = |name| {
            project("", &pod("", "", &format!("{WEB_PORT}, {}", handler.replace("NAME", name))))
        };
        render(&naming("http"))
            .says("warning: ")
            .says("is `http`, but the container has no port of that name");
        naming("http").opless(&["check", "--strict"]).exits(2);
        assert_eq!(render(&naming("web")).stderr, "");
        assert_eq!(render(&naming("8080")).stderr, "");
    }
}

#[test]
fn a_target_port_must_name_a_port_of_the_selected_pods() {
    let with_port = |port| render(&resource_with(&service("", "app: shop", port)));
    with_port("targetPort: webs")
        .says("no TCP port of that name")
        .says("did you mean `web`?")
        .says("other.yaml.j2:6");
    with_port("targetPort: web, protocol: UDP").says("no UDP port of that name");
    assert_eq!(with_port("targetPort: web").stderr, "");
    assert_eq!(with_port("targetPort: 81").stderr, "");
}

#[test]
fn a_selector_must_match_a_pod_of_its_resource() {
    let budget = "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: a}\n\
                  spec:\n  selector:\n    matchLabels: {app: shoq}\n";
    for object in [&service("", "app: shoq", ""), &service("", "app: shop, tier: web", ""), budget]
    {
        let project = resource_with(object);
        render(&project).says("warning: ").says("selects none of this resource's pods");
        project.opless(&["check", "--strict"]).exits(2).says("selects none");
    }
}

#[test]
fn a_selector_may_be_for_pods_that_opless_does_not_see() {
    for object in [
        service("annotations: {opless.dev/pods: external}", "app: other", ""),
        service("namespace: other", "app: other", ""),
        service("", "app: shop, statefulset.kubernetes.io/pod-name: shop-0", ""),
    ] {
        assert_eq!(render(&resource_with(&object)).stderr, "", "{object}");
    }
}

#[test]
fn a_selector_is_not_checked_while_a_template_waits() {
    let project = resource_with(&service("", "app: later", ""));
    project.write(
        "pack/pack.yaml",
        project.read("pack/pack.yaml").replace("[other.", "[later.yaml.j2, other."),
    );
    project.write("pack/later.yaml.j2", "{{ wait('not yet') }}");
    let said = project.opless(&["check"]).says("not yet").stderr;
    assert!(!said.contains("selects none"), "{said}");
}

#[test]
fn a_plain_service_is_held_to_the_plain_pods_that_it_selects() {
    let with = |selector, port| {
        let objects = [pod("labels: {app: shop}", "", WEB_PORT), service("", selector, port)];
        render(&project("", &objects.join("---\n")))
    };
    with("app: shop", "targetPort: http").says("no TCP port of that name");
    assert_eq!(with("app: shop", "targetPort: web").stderr, "");
    assert_eq!(with("app: other", "targetPort: http").stderr, "");
}
