//! Take-overs on a real API server whose garbage collector runs. They share one, each in a
//! namespace of its own.
//!
//! No operator runs. The YAML files beside this one are the objects that each would make, by its
//! source.

mod helm;
mod kamaji;
mod kong;
mod kubeslice;
mod seeded;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, list, stand_in_crd};
use crate::support::{self, Run, Scratch};

const KINDS: [(&str, &str); 7] = [
    ("cert-manager.io/v1", "Certificate"),
    ("cert-manager.io/v1", "Issuer"),
    ("gateway-operator.konghq.com/v1beta1", "ControlPlane"),
    ("gateway-operator.konghq.com/v1beta1", "DataPlane"),
    ("kamaji.clastix.io/v1alpha1", "TenantControlPlane"),
    ("networking.kubeslice.io/v1beta1", "Slice"),
    ("networking.kubeslice.io/v1beta1", "SliceGateway"),
];

#[test]
#[ignore = "needs real programs"]
fn operators_and_helm_are_left_with_no_object_lost() {
    let cluster = Cluster::start_with_controllers();
    cluster.apply(list(&KINDS.map(|(version, kind)| stand_in_crd(version, kind))));
    let mut issuers = stand_in_crd("cert-manager.io/v1", "ClusterIssuer");
    issuers["spec"]["scope"] = "Cluster".into();
    cluster.apply(issuers.to_string());
    cluster
        .kubectl(&["wait", "--for=condition=Established", "--timeout=120s", "crd", "--all"])
        .success();
    thread::scope(|scope| {
        for take_over in [
            kamaji::take_over,
            kong::take_over,
            kubeslice::take_over,
            helm::take_over,
            helm::keep_the_chart,
        ] {
            let cluster = &cluster;
            scope.spawn(move || take_over(cluster));
        }
    });
}

/// The code block of a page that holds `marker`.
#[track_caller]
fn block(page: &str, marker: &str) -> String {
    let text = fs::read_to_string(support::repo().join(page)).unwrap().replace("\r\n", "\n");
    let found = text.split("```").skip(1).step_by(2).find(|block| block.contains(marker));
    found
        .unwrap_or_else(|| panic!("{page} has no block with {marker}"))
        .split_once('\n')
        .unwrap()
        .1
        .to_owned()
}

/// A user with a project, and a namespace to take over.
struct Site<'a> {
    cluster: &'a Cluster,
    dir: Scratch,
    namespace: &'a str,
    /// Those of each opless command that reads the cluster.
    flags: &'a [&'a str],
    /// The flags of `adopt` that the user has copied from its report.
    accepted: RefCell<String>,
}

impl<'a> Site<'a> {
    fn new(cluster: &'a Cluster, namespace: &'a str) -> Site<'a> {
        cluster.kubectl(&["create", "namespace", namespace]).success();
        Site { cluster, dir: Scratch::new(), namespace, flags: &[], accepted: RefCell::default() }
    }

    #[track_caller]
    fn kubectl(&self, args: &[&str], stdin: &str) -> Run {
        self.cluster.kubectl_with(&[&["-n", self.namespace], args].concat(), stdin).success()
    }

    fn opless(&self, args: &[&str]) -> Run {
        self.cluster.opless(self.dir.path(), &[args, self.flags].concat())
    }

    #[track_caller]
    fn sh(&self, script: &str) -> Run {
        Run::of(self.cluster.program("sh").current_dir(self.dir.path()).args(["-c", script]))
            .success()
    }

    /// Creates the objects of `text` as `manager`, and gives them. `$KIND` is a reference to that
    /// one of `owners`.
    fn create(&self, manager: &str, text: &str, owners: &[Value]) -> Vec<Value> {
        let text = owners.iter().rev().fold(text.to_owned(), |text, owner| {
            let kind = owner["kind"].as_str().unwrap();
            let metadata = &owner["metadata"];
            let reference = json!({
                "apiVersion": owner["apiVersion"], "kind": kind, "name": metadata["name"], "uid": metadata["uid"], "controller": true,
            });
            text.replace(&format!("[${kind}]"), &format!("[{reference}]")).replace("$UID", metadata["uid"].as_str().unwrap())
        });
        let made = self.kubectl(
            &["create", "--field-manager", manager, "-o", "json", "-f", "-"],
            &format!("---\n{text}"),
        );
        serde_json::Deserializer::from_str(&made.stdout).into_iter().map(Result::unwrap).collect()
    }

    fn create_issuer(&self, name: &str) {
        let head = "apiVersion: cert-manager.io/v1, kind: ClusterIssuer";
        self.create("test", &format!("{{{head}, metadata: {{name: {name}}}}}"), &[]);
    }

    fn adopt_command(&self) -> String {
        format!("opless adopt {} {}", self.flags.join(" "), self.accepted.borrow())
    }

    fn adopt(&self, more: &str) -> Run {
        let script = format!("{} {more}", self.adopt_command());
        Run::of(self.cluster.program("sh").current_dir(self.dir.path()).args(["-c", &script]))
    }

    /// Copies the flags that the report ends with.
    #[track_caller]
    fn accept_the_rest(&self) {
        let report = self.adopt("").exits(1).stdout;
        let flags = report.split_once("add:\n").unwrap_or_else(|| panic!("{report}")).1;
        *self.accepted.borrow_mut() += flags.trim_end();
    }

    /// Asserts that each of `expected` is part of some line about a hazard, and gives the report.
    #[track_caller]
    fn hazards(&self, expected: &[&str]) -> String {
        let report = self.adopt("").exits(if expected.is_empty() { 0 } else { 1 }).stdout;
        for text in expected {
            assert!(
                report.split_once("\nhazard").unwrap().1.contains(text),
                "no hazard says {text}:\n{report}"
            );
        }
        report
    }

    /// Runs the script, and then again. Neither run may change more than
    /// metadata.
    #[track_caller]
    fn run_script(&self) {
        let specs = || {
            self.objects()
                .into_values()
                .map(|object| (object["spec"].clone(), object["data"].clone()))
                .collect::<Vec<_>>()
        };
        let before = specs();
        self.adopt("--format script > take-over.sh");
        self.sh("sh take-over.sh");
        let again = self.sh("sh take-over.sh");
        assert_eq!((again.stdout.as_str(), again.stderr.as_str()), ("", ""));
        assert_eq!(specs(), before);
    }

    /// By `KIND/NAME`.
    fn objects(&self) -> BTreeMap<String, Value> {
        let kinds = "configmaps,deployments,hpa,pdb,secrets,services";
        let all = self.kubectl(&["get", kinds, "--show-managed-fields", "-o", "json"], "").json();
        let named = |object: &Value| {
            (
                format!(
                    "{}/{}",
                    object["kind"].as_str().unwrap(),
                    object["metadata"]["name"].as_str().unwrap()
                ),
                object.clone(),
            )
        };
        all["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(named)
            .filter(|(name, _)| name != "ConfigMap/kube-root-ca.crt")
            .collect()
    }

    /// Applies the manifests with these flags, and asserts that each object is then as if the
    /// manifest had replaced it.
    #[track_caller]
    fn sync(&self, apply: &[&str], old_manager: &str) {
        let render = [&["render", "-o", "-"], self.flags.get(..2).unwrap_or_default()].concat();
        let manifests = self.dir.opless(&render).success().objects();
        self.cluster.ensure_namespaces(&manifests);
        let send = |args: &[&str]| {
            self.cluster.kubectl_with(&[args, &["-f", "-"]].concat(), list(&manifests)).success()
        };
        send(&[&["apply"], apply].concat());
        let replaced = send(&["replace", "--dry-run=server", "-o", "json"]).stdout;
        let live = self.objects();
        for wanted in
            serde_json::Deserializer::from_str(&replaced).into_iter::<Value>().map(Result::unwrap)
        {
            let name = format!(
                "{}/{}",
                wanted["kind"].as_str().unwrap(),
                wanted["metadata"]["name"].as_str().unwrap()
            );
            let Some(object) = live.get(&name) else { continue };
            assert_eq!(stated(object), stated(&wanted), "{name}");
            let managers = object["metadata"]["managedFields"].as_array().unwrap();
            assert!(
                managers.iter().all(|entry| entry["manager"] != old_manager),
                "{name}: {managers:#?}"
            );
        }
    }

    /// Deletes the old owners and their CRDs, and waits until the garbage collector has deleted
    /// what they still own.
    #[track_caller]
    fn delete(&self, owners: &[Value]) {
        for owner in owners {
            let kind = owner["kind"].as_str().unwrap();
            let name = owner["metadata"]["name"].as_str().unwrap();
            let canary = format!(
                "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: canary, \
                 ownerReferences: [${kind}]}}}}"
            );
            self.create("test", &canary, std::slice::from_ref(owner));
            // This kind of deletion ends only once the collector has learnt of the new CRD.
            self.kubectl(&["delete", kind, name, "--cascade=foreground", "--timeout=200s"], "");
            self.kubectl(&["wait", "--for=delete", "configmap/canary", "--timeout=200s"], "");
            let group = owner["apiVersion"].as_str().unwrap().split('/').next().unwrap();
            self.kubectl(
                &["delete", "crd", &format!("{}s.{group}", kind.to_lowercase()), "--timeout=200s"],
                "",
            );
        }
    }

    /// Asserts that each of `before` is still the same object, and that nothing owns or blocks it.
    #[track_caller]
    fn still_has(&self, before: &BTreeMap<String, Value>) {
        let now = self.objects();
        for (name, object) in before {
            let metadata = &now.get(name).unwrap_or_else(|| panic!("{name} is gone"))["metadata"];
            assert_eq!(metadata["uid"], object["metadata"]["uid"], "{name}");
            for key in ["ownerReferences", "finalizers", "deletionTimestamp"] {
                assert_eq!(metadata[key], Value::Null, "{name}");
            }
        }
    }
}

/// What a manifest decides of an object.
fn stated(object: &Value) -> Value {
    let mut spec = object["spec"].clone();
    let mut annotations = object["metadata"]["annotations"].clone();
    spec.as_object_mut().map(|spec| spec.remove("replicas"));
    for key in
        ["deployment.kubernetes.io/revision", "kubectl.kubernetes.io/last-applied-configuration"]
    {
        annotations.as_object_mut().map(|annotations| annotations.remove(key));
    }
    json!([object["metadata"]["labels"], annotations, spec, object["data"]])
}

const SERVER_SIDE: &[&str] =
    &["--server-side", "--force-conflicts", "--field-manager=argocd-controller"];
