//! A small project with a pack of its own, for tests to spoil.

use crate::support::{self, OPLESS, Run, Scratch};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

pub const PROJECT: &str = "\
apiVersion: opless.dev/v1
kind: Project
packs:
  - pack
observed:
  - observed.yaml
namespace: retail
values:
  web:
    motto: |
      première ligne
      last line
";

pub const RESOURCES: &str = "\
apiVersion: example.com/v1
kind: WebApp
metadata:
  name: shop
spec:
  port: 8080
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: banner
data:
  text: |
    café 😀
    last line
";

pub const OBSERVED: &str = "\
apiVersion: v1
kind: Service
metadata:
  name: shop
  namespace: retail
status:
  loadBalancer:
    ingress:
      - ip: 192.0.2.7
";

const PACK: &str = "\
apiVersion: opless.dev/v1
kind: Pack
name: web
kinds:
  - group: example.com
    kind: WebApp
    versions: [v1]
    schema: schema.yaml
    templates: [service.yaml.j2, address.yaml.j2]
observes: [{apiVersion: v1, kind: Service, fields: [status.loadBalancer.ingress]}]
renders: [{apiVersion: v1, kind: Service}, {apiVersion: v1, kind: ConfigMap}]
values: {motto: none}
";

const SCHEMA: &str = "\
type: object
properties:
  spec:
    type: object
    properties:
      port: {type: integer, maximum: 65535}
      text: {type: string}
";

const SERVICE: &str = "\
apiVersion: v1
kind: Service
metadata:
  name: {{ metadata.name }}
spec:
  type: LoadBalancer
  ports:
    {% for port in [spec.port] %}
    - port: {{ port }}
    {% endfor %}
";

const ADDRESS: &str = "\
{% set service = observed.get(\"v1\", \"Service\", \"shop\") | or_wait(\"no Service yet\") %}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ metadata.name }}-address
data:
  motto: {{ values.motto }}
  hosts: |
    {{ service.status.loadBalancer.ingress[0].ip }} shop
    last line
";

pub const FILES: [(&str, &str); 7] = [
    ("opless.yaml", PROJECT),
    ("resources.yaml", RESOURCES),
    ("observed.yaml", OBSERVED),
    ("pack/pack.yaml", PACK),
    ("pack/schema.yaml", SCHEMA),
    ("pack/service.yaml.j2", SERVICE),
    ("pack/address.yaml.j2", ADDRESS),
];

/// A snapshot that makes `shop-address` wait.
pub const NOTHING_OBSERVED: &str = "{apiVersion: opless.dev/v1, kind: Snapshot, cluster: local}\n";

pub fn project() -> Scratch {
    let scratch = Scratch::new();
    for (name, text) in FILES {
        scratch.write(name, text);
    }
    scratch
}

/// What the unspoilt project prints.
pub fn rendered() -> String {
    let run = project().opless(&["render", "--strict"]).success();
    let objects = run.objects();
    let data = &support::find(&objects, "ConfigMap", "shop-address")["data"];
    assert_eq!(objects.len(), 3);
    assert_eq!(data["hosts"], "192.0.2.7 shop\nlast line\n");
    assert_eq!(data["motto"], "première ligne\nlast line\n");
    assert_eq!(
        support::find(&objects, "ConfigMap", "banner")["data"]["text"],
        "café 😀\nlast line\n"
    );
    run.stdout
}

/// WebApps with these numbers in their names.
pub fn fleet(numbers: std::ops::Range<usize>, port: u16) -> String {
    let one = |number| {
        let metadata = format!("{{name: app-{number}, namespace: team-{}}}", number / 10);
        format!(
            "---\napiVersion: example.com/v1\nkind: WebApp\nmetadata: {metadata}\nspec: \
             {{port: {port}}}\n"
        )
    };
    numbers.map(one).collect()
}

/// The text of each file below `folder`, by its relative path.
pub fn tree(folder: impl AsRef<Path>) -> BTreeMap<String, String> {
    let entry = |file: std::path::PathBuf| {
        let name = file.strip_prefix(&folder).unwrap().to_str().unwrap().to_owned();
        (name, String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned())
    };
    support::files(&folder).into_iter().map(entry).collect()
}

/// `opless ARGS`, run by a shell after `setup`.
pub fn after(setup: &str, scratch: &Scratch, args: &[&str]) -> Command {
    let mut command = support::program("sh");
    command
        .current_dir(scratch.path())
        .args(["-c", &format!("{setup} && exec \"$0\" \"$@\""), OPLESS])
        .args(args);
    command
}

/// Asserts an error that says `text`, with nothing printed.
#[track_caller]
pub fn refused(run: Run, text: &str) -> Run {
    let run = run.exits(2).says(text);
    assert!(run.stdout.is_empty() && !run.stderr.contains("panicked"), "{run:?}");
    run
}
