//! What would keep the loop from settling. `tests/controllers` has a gate that does settle.

use super::project;
use crate::support::integrations::{append, edit, init, record};
use crate::support::{Run, Scratch, find, shop};

const GET: &str = r#"observed.get("batch/v1", "Job", "migrate")"#;
const TTL: &str = "ttlSecondsAfterFinished: 60,";
const HOOK: &str = "annotations: {argocd.argoproj.io/hook: PreSync}";

fn job(metadata: &str, spec: &str) -> String {
    format!(
        "apiVersion: batch/v1\nkind: Job\nmetadata: {{name: migrate, namespace: retail, {metadata}}}\n\
         spec: {{{spec} template: {{spec: {{restartPolicy: Never, containers: [{{name: a, image: \
         'a:1'}}]}}}}}}\n"
    )
}

/// Renders a project whose template makes `lookup`, beside a `job` that passes through.
fn gate(lookup: &str, job: &str, settings: &str) -> Run {
    let observes = "  - {apiVersion: batch/v1, kind: Job, fields: [status.succeeded]}";
    let project = shop::project_reading(observes, &format!("done: x{{{{ {lookup} is defined }}}}"));
    append(&project, "opless.yaml", &format!("output: out\n{settings}\n"));
    project.write("resources/job.yaml", job).opless(&["render"])
}

#[test]
fn a_lookup_of_a_job_that_is_made_again_is_an_error() {
    let helm = "annotations: {helm.sh/hook: pre-upgrade}";
    let forced = "annotations: {argocd.argoproj.io/sync-options: 'Force=true,Replace=true'}";
    // Each row has the Job, and the exit status under Argo CD, Flux and no stated tool.
    for (job, codes) in [
        (job("", ""), [0, 0, 0]),
        (job("", TTL), [2, 2, 2]),
        (job(HOOK, ""), [2, 0, 2]),
        (job(helm, ""), [2, 0, 2]),
        (job(forced, ""), [2, 0, 2]),
        (job(&helm.replace("pre-upgrade", "pre-delete"), ""), [0, 0, 0]),
        (job(HOOK, "").replace("name: migrate", "name: other"), [0, 0, 0]),
    ] {
        for (sync, code) in ["sync: {tool: argocd}", "sync: {tool: flux}", ""].iter().zip(codes) {
            let run = gate(GET, &job, sync).exits(code);
            assert_eq!(run.stderr.contains("would never settle"), code == 2, "{run:?}");
        }
    }
    let run = gate(GET, &job("", TTL), "").says("`spec.ttlSecondsAfterFinished` lets the Job");
    run.says("resources/job.yaml:4").says("a template of this resource looks it up");
}

#[test]
fn a_list_counts_if_it_may_have_the_job() {
    let hook = job(&format!("{HOOK}, labels: {{app: shop}}"), "");
    for (filter, code) in [
        ("", 2),
        (r#", labels={"app": "shop"}"#, 2),
        (r#", labels={"job-name": "migrate"}"#, 2),
        (r#", fields={"status.succeeded": 1}"#, 2),
        (r#", labels={"app": "cart"}"#, 0),
        (r#", namespace="other""#, 0),
    ] {
        gate(&format!(r#"observed.list("batch/v1", "Job"{filter})"#), &hook, "").exits(code);
    }
}

const AUTOSCALER: &str = "
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop, namespace: retail}
spec: {minReplicas: 2, maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}}
";
const ROLE: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: readers}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}
rules: []
";
const ENDPOINTS: &str = "
apiVersion: v1
kind: Endpoints
metadata: {name: shop, namespace: retail}
subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 443}]}]
";

/// What `render` prints on stderr for `object`, beside the shop's Service and Deployment.
fn warnings(object: &str, settings: &str) -> String {
    let project = shop::project();
    append(&project, "opless.yaml", settings);
    project.write("observed.yaml", shop::service("shop", Some("192.0.2.7")).to_string());
    let printed = project.write("resources/it.yaml", object).opless(&["render"]).success().stderr;
    // That render keeps only the text of most manifests, and this one their trees.
    assert_eq!(project.opless(&["check"]).success().stderr, printed);
    printed
}

#[test]
fn what_a_controller_undoes_for_ever_is_a_warning() {
    for (object, text) in [
        (AUTOSCALER, "is Deployment retail/shop, which states `replicas`"),
        (ROLE, "`rules` is written by a controller"),
        (ENDPOINTS, "remove `selector` from Service retail/shop"),
        (&job("", TTL), "runs it again, for ever"),
        (&job(HOOK, TTL), "set `sync: {tool: argocd}`"),
    ] {
        let found = warnings(object, "");
        assert!(found.starts_with("warning") && found.contains(text), "{found}");
    }
}

#[test]
fn what_comes_to_rest_is_no_warning() {
    let ignored = "drift: {ignore: [{target: {kind: Deployment}, fields: [spec.replicas]}]}";
    let once = "readers, annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}";
    for (object, settings) in [
        (AUTOSCALER.replace("maxReplicas: 5", "maxReplicas: 2"), ""),
        (AUTOSCALER.replace("kind: Deployment", "kind: StatefulSet"), ""),
        (AUTOSCALER.to_owned(), ignored),
        (ROLE.replace("rules: []", ""), ""),
        (ROLE.replace("readers", once), "sync: {tool: flux}"),
        (ENDPOINTS.replace("name: shop", "name: other"), ""),
        (job(HOOK, TTL), "sync: {tool: argocd}"),
    ] {
        assert_eq!(warnings(&object, settings), "", "{object}");
    }
}

#[test]
fn diff_and_check_give_one_verdict_on_a_changed_hook() {
    let hook = job("annotations: {helm.sh/hook: pre-upgrade}", "");
    for (tool, code, mark) in [("argocd", 0, "makes it again"), ("flux", 2, "will be refused")] {
        let scratch = project(&format!("sync: {{tool: {tool}}}"), &hook);
        init(scratch.path());
        edit(&scratch, "a.yaml", "a:1", "a:2");
        scratch.opless(&["check", "--base", "HEAD"]).exits(code);
        let report = scratch.opless(&["diff"]).stdout;
        assert!(report.contains(mark), "{report}");
    }
}

fn pinned(project: &Scratch) -> serde_json::Value {
    find(&project.opless(&["render"]).success().objects(), "ConfigMap", "facts")["data"].clone()
}

#[test]
fn a_template_can_see_the_pin_of_an_image() {
    let in_macro = "{% macro it(image) %}{{ image | pinned }}{% endmacro %}";
    let data = format!(
        "own: {{{{ spec.image | pinned }}}}\n  other: {{{{ 'cart:1' | pinned }}}}\n  \
         {in_macro}\n  long: {{{{ it('docker.io/library/shop') }}}}"
    );
    let project = shop::project_reading("", &data);
    project.write("resources/job.yaml", job("", "").replace("a:1", "shop:1"));
    record(&project, ".");
    assert_eq!(pinned(&project)["own"], "shop:1");
    project.opless(&["pin", "opless.yaml", "shop:2"]).success();
    let expected =
        serde_json::json!({"own": "shop:2", "other": "cart:1", "long": "docker.io/library/shop:2"});
    assert_eq!(pinned(&project), expected);
}
