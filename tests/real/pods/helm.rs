//! A Helm release is taken over while it serves requests.

use super::eventually;
use super::images::{Images, TOOLS};
use super::network::Network;
use super::node::Node;
use crate::support::{Run, Scratch, charts};

const CHART: &str = r#"
{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {index.html: "{{ .Values.text }}"}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {selector: {app: shop}, ports: [{port: 80, targetPort: http}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      containers:
        - name: web
          image: {{ .Values.image }}
          command: [httpd, -f, -p, "8080", -h, /site]
          env: {{ toJson .Values.env }}
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {tcpSocket: {port: http}, periodSeconds: 1}
          volumeMounts: [{name: site, mountPath: /site}]
      volumes: [{name: site, configMap: {name: shop}}]
"#;
/// Prints each answer on a line.
const LOAD: &str = "while true; do wget -qO- http://shop.retail.svc.cluster.local || printf failed; \
                    echo; sleep 0.05; done";
const HELMS_MARKS: &str = r#"--accept '*:metadata.annotations["meta.helm.sh/release-name"]' \
    --accept '*:metadata.annotations["meta.helm.sh/release-namespace"]' \
    --accept '*:metadata.labels["app.kubernetes.io/managed-by"]'"#;

#[test]
#[ignore = "needs real programs"]
fn a_release_is_taken_over_with_no_restart_and_no_failed_request() {
    let network = Network::new();
    let node = Node::cluster(&network, "shop", 1, &Images::new());
    // The project has other values than the release was given.
    let values = format!("values: {{image: '{TOOLS}', text: closed, replicas: 1, env: []}}");
    let project = charts::chart_project(CHART, &values);
    let sh = |script: &str| shell(&node, &project, script);
    sh(&format!(
        "helm install shop ./web -n retail --create-namespace --wait --timeout=300s \
         --set image={TOOLS},text=open,replicas=2,env[0].name=MODE,env[0].value=fast"
    ))
    .success();
    eventually("the Service answers", || {
        node.api.exec("deployment/shop -n retail", "wget -qO- http://shop").stdout == "open"
    });
    sh(&format!("kubectl run load --image={TOOLS} --command -- sh -c '{LOAD}'")).success();
    await_answers(&node, 20);
    let before = pods(&node);

    let report = sh("opless adopt").exits(1).stdout;
    for text in ["restarts pods", "from 2 to 1", r#""open" → "closed""#, "`helm uninstall` would"]
    {
        assert!(report.contains(text), "{report}");
    }
    sh(&format!("opless adopt {HELMS_MARKS} --format patches >> opless.yaml")).exits(1);
    sh(&format!("opless adopt {HELMS_MARKS} --format script > take-over.sh")).exits(1);
    sh("sh take-over.sh").success();
    sh(&format!("opless adopt {HELMS_MARKS}")).success();
    node.api.apply(&sh("opless render").success().stdout);
    sh("helm uninstall shop -n retail").exits(1).says("not found");
    sh("opless adopt").success();

    let deployment = || node.api.get("deployment shop -n retail");
    eventually("the controller has seen the sync", || {
        deployment()["status"]["observedGeneration"] == deployment()["metadata"]["generation"]
    });
    let answers = await_answers(&node, answers(&node).len() + 100);
    assert!(answers.iter().all(|answer| answer == "open"), "{answers:?}");
    assert_eq!(pods(&node), before);
    assert!(!deployment()["metadata"].to_string().contains("helm"), "{}", deployment());
    println!("{} requests", answers.len());
}

fn shell(node: &Node, project: &Scratch, script: &str) -> Run {
    Run::of(node.api.program("sh").current_dir(project.path()).args(["-ec", script]))
}

/// The UID of each pod, and how often it has restarted.
fn pods(node: &Node) -> String {
    let fields = "UID:.metadata.uid,RESTARTS:.status.containerStatuses[0].restartCount";
    node.api.kubectl(&format!("get pods -n retail -o custom-columns={fields}"))
}

/// Those that are complete.
fn answers(node: &Node) -> Vec<String> {
    let log = node.api.try_kubectl("logs load").stdout;
    log.split_inclusive('\n').filter_map(|line| Some(line.strip_suffix('\n')?.to_owned())).collect()
}

fn await_answers(node: &Node, count: usize) -> Vec<String> {
    eventually(&format!("{count} requests are made"), || answers(node).len() >= count);
    answers(node)
}
