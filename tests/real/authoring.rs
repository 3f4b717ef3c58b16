//! Authoring against real programs: CRDs on an API server, a real chart as a pack, and opless as
//! Cargo installs it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::support::cluster::Cluster;
use crate::support::integrations::{outside_cargo, sh, sharing_the_build};
use crate::support::{self, Run, Scratch};
use serde_json::{Value, json};

/// Each feature of a pack's schema that a CRD cannot take as it stands.
const AWKWARD_SCHEMA: &str = r##"
type: object
definitions:
  range:
    type: object
    required: [low]
    properties: {low: {type: integer, default: 1}, high: {type: integer, default: 2}}
    x-kubernetes-validations: [{rule: self.low <= self.high, message: low is above high}]
properties:
  metadata: {type: object, properties: {name: {type: string, maxLength: 20}}}
  status: {type: object, properties: {ready: {type: boolean}}}
  spec:
    type: object
    oneOf: [{required: [image]}, {required: [build]}]
    properties:
      image: {type: string, format: ip-or-name}
      build: {}
      range: {$ref: "#/definitions/range", default: {}}
      weight: {type: number, minimum: 0, exclusiveMinimum: true, nullable: true}
      disk: {format: quantity, default: 1Gi}
      either: {anyOf: [{type: string}, {type: boolean}]}
      port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
      tags: {type: array, uniqueItems: true, items: {type: string}}
      pairs: {type: array, uniqueItems: true, items: {type: object}}
      bare: {type: array}
      keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id], items: {type: object, properties: {id: {type: string}}}}
      mixed: {type: object, properties: {a: {type: string}}, additionalProperties: {type: string}}
      old: {x-opless-ignored: it is old}
      job: {$ref: io.k8s.api.batch.v1.JobTemplateSpec}
      sidecars: {type: array, x-opless-overlay: true, items: {$ref: io.k8s.api.core.v1.Container}}
      recursive: {$ref: io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps}
"##;

#[test]
#[ignore = "needs real programs"]
fn an_api_server_accepts_the_crds_and_their_resources() {
    let cluster = Cluster::start();
    let scratch = Scratch::new();
    scratch.opless(&["new", "starter"]).success();
    scratch.opless(&["new", "awkward", "--kind", "Policy", "--group", "test.k8s.io"]).success();
    scratch.write("awkward/templates/policy/schema.yaml", AWKWARD_SCHEMA);
    let printed =
        |project| scratch.opless(&["schema", "--crd", "--project", project]).success().stdout;
    let crds = [".", "starter", "awkward"].map(printed).concat();
    let applied =
        cluster.kubectl_with(&["apply", "--server-side", "-o", "name", "-f", "-"], &crds).success();
    assert_eq!(applied.stderr, "");

    let listing = scratch.opless(&["kinds", "--format", "json"]).success().json();
    let packs = listing["packs"].as_array().unwrap();
    for kind in packs.iter().flat_map(|pack| pack["kinds"].as_array().unwrap()) {
        let is_its = |crd: &Value| {
            crd["spec"]["group"] == kind["group"] && crd["spec"]["names"]["kind"] == kind["kind"]
        };
        assert!(support::objects(&crds).iter().any(is_its), "no CRD for {}", kind["kind"]);
    }
    cluster
        .kubectl(&["wait", "--for=condition=Established", "--timeout=60s", "crd", "--all"])
        .success();

    let example = |pack: &Value| {
        support::repo().join("templates").join(pack["name"].as_str().unwrap()).join("example.yaml")
    };
    let files =
        packs.iter().map(example).chain([scratch.path().join("starter/resources/shop.yaml")]);
    let resources: Vec<Value> =
        files.flat_map(|file| support::objects(&fs::read_to_string(file).unwrap())).collect();
    assert_eq!(cluster.dry_run(&resources).success().stdout.lines().count(), resources.len());

    let policy = |spec: Value| {
        [json!({
            "apiVersion": "test.k8s.io/v1",
            "kind": "Policy",
            "metadata": {"name": "a"},
            "spec": spec,
        })]
    };
    cluster
        .dry_run(&policy(
            json!({"image": "a", "either": true, "sidecars": [{"$patch": "replace"}]}),
        ))
        .success();
    cluster
        .dry_run(&policy(json!({"image": "a", "range": {"low": 3}})))
        .exits(1)
        .says("low is above high");
    cluster.dry_run(&policy(json!({"image": "a", "tags": ["a", "a"]}))).exits(1).says("spec.tags");
    cluster.dry_run(&policy(json!({"image": "a", "weight": 0}))).exits(1).says("spec.weight");
    cluster.dry_run(&policy(json!({"image": "a", "build": 1}))).exits(1).says("oneOf");
}

#[test]
#[ignore = "needs real programs"]
fn a_pack_from_a_chart_renders_what_helm_does_for_another_release() {
    let scratch = Scratch::new();
    let helm = |args: &[&str]| {
        Run::of(support::program("helm").current_dir(scratch.path()).args(args)).success()
    };
    helm(&["create", "site"]);
    let release = |name: &str, replicas: &str| {
        helm(&[
            "template",
            name,
            "site",
            "--skip-tests",
            "--set",
            "ingress.enabled=true",
            "--set",
            replicas,
        ])
        .stdout
    };
    scratch
        .opless_with(&["new", "demo", "--from-manifests", "-"], release("web", "replicaCount=1"))
        .success();
    scratch.opless(&["test", "demo"]).success();

    let other =
        "{apiVersion: example.com/v1, kind: App, metadata: {name: blog}, spec: {replicas: 4}}";
    let mut ours = scratch
        .write("demo/resources/web.yaml", other)
        .opless(&["render", "demo", "--allow-prune"])
        .success()
        .objects();
    for metadata in ours.iter_mut().map(|manifest| manifest["metadata"].as_object_mut().unwrap()) {
        assert_eq!(metadata.remove("annotations").unwrap().as_object().unwrap().len(), 1);
        metadata["labels"].as_object_mut().unwrap().remove("opless.dev/pack");
    }
    let is_helms = |line: &&str| {
        ["helm.sh/chart:", "app.kubernetes.io/managed-by:"].iter().any(|key| line.contains(key))
    };
    let theirs = release("blog", "replicaCount=4")
        .lines()
        .filter(|line| !is_helms(line))
        .collect::<Vec<_>>()
        .join("\n");
    assert_eq!(ours, scratch.opless_with(&["render", "-"], theirs).success().objects());
}

#[test]
#[ignore = "needs real programs"]
fn an_api_server_accepts_the_resource_that_is_made_up_for_a_crd() {
    #[rustfmt::skip]
    let formats = [
        "bsonobjectid", "byte", "cidr", "creditcard", "date", "date-time", "datetime", "duration", "email", "hexcolor",
        "hostname", "ipv4", "ipv6", "isbn", "isbn10", "isbn13", "k8s-long-name", "k8s-short-name", "mac", "rgbcolor",
        "ssn", "uri", "uuid", "uuid3", "uuid4", "uuid5",
    ];
    let mut fields: serde_json::Map<_, _> = formats
        .iter()
        .map(|format| (format.to_string(), json!({"type": "string", "format": format})))
        .collect();
    let embedded = json!({
        "type": "object",
        "x-kubernetes-embedded-resource": true,
        "x-kubernetes-preserve-unknown-fields": true,
    });
    fields.insert("template".into(), embedded);
    let spec = json!({
        "type": "object",
        "required": fields.keys().collect::<Vec<_>>(),
        "properties": fields,
    });
    let metadata = json!({
        "type": "object",
        "properties": {"name": {"type": "string", "pattern": "^door-[0-9]+$"}},
    });
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"metadata": metadata, "spec": spec}}});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "doors.a.io"},
        "spec": {"group": "a.io", "names": {"kind": "Door", "plural": "doors"}, "scope": "Cluster",
                 "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}]},
    });
    let cluster = Cluster::start();
    let scratch = Scratch::new();
    scratch.opless_with(&["new", "--from-crd", "-"], crd.to_string()).success();
    cluster.apply(crd.to_string());
    cluster
        .kubectl(&["wait", "--for=condition=Established", "--timeout=60s", "crd", "--all"])
        .success();
    cluster.apply(scratch.read("resources/door-1.yaml"));
}

fn cargo(folder: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    outside_cargo(&mut cargo).current_dir(folder);
    cargo
}

/// Installs from `source` into a folder of its own, and gives the binary's path.
fn install(source: &[&str], root: &Scratch) -> PathBuf {
    let flags = sharing_the_build(&root.path().join("target"), 17);
    Run::of(
        cargo(root.path()).args(["install", "--locked", "--root", "."]).args(flags).args(source),
    )
    .success();
    root.path().join(format!("bin/opless{}", env::consts::EXE_SUFFIX))
}

fn assert_works(binary: &Path) {
    let scratch = Scratch::new();
    let opless = |args: &[&str]| {
        Run::of(Command::new(binary).current_dir(scratch.path()).args(args)).success()
    };
    opless(&["new", "demo"]);
    assert_eq!(opless(&["render", "demo"]).objects().len(), 2);
    opless(&["test", "demo"]);
    for name in support::built_in_packs() {
        opless(&["new", &name, "--from-builtin", &name]);
        opless(&["test", &name, "--packs", &format!("builtin:{name}")]);
        opless(&["render", &format!("{name}/resources"), "-o", &format!("{name}/out")]);
        assert!(
            scratch
                .read(format!("{name}/snapshots/basic.snap"))
                .contains(&format!("opless.dev/pack: {name}"))
        );
    }
}

#[test]
#[ignore = "needs real programs"]
fn it_works_when_installed_from_its_crate_or_from_git() {
    let unpacked = Scratch::new();
    let root = Scratch::new();
    let version = env!("CARGO_PKG_VERSION");
    let package = ["package", "--workspace", "--locked", "--no-verify", "--allow-dirty"];
    Run::of(cargo(&support::repo()).args(package).arg("--target-dir").arg(unpacked.path()))
        .success();
    // A crate's files have a fixed time, so Cargo would keep what an earlier run built.
    sh(unpacked.path(), "for it in package/*.crate; do tar -xzf $it --touch; done");
    // The layers come from their own packages, in place of a registry.
    let folder = |name: &str| unpacked.path().join(format!("{name}-{version}"));
    let mut source = vec![format!("--path={}", folder("opless").display())];
    for layer in ["analysis", "data", "engine", "io", "kubernetes", "packs"] {
        let name = format!("opless-{layer}");
        source.push(format!("--config=patch.crates-io.{name}.path={:?}", folder(&name)));
    }
    let binary = install(&Vec::from_iter(source.iter().map(String::as_str)), &root);
    // Nothing may be read from where it was built.
    drop(unpacked);
    assert_works(&binary);

    let root = Scratch::new();
    assert_works(&install(
        &["--git", &format!("file://{}", support::repo().display()), "opless"],
        &root,
    ));
}
