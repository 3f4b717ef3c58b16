//! A marked secret stands in each place that can hold one, and every command runs in every format.
//! It may be in a manifest that is asked for, and nowhere else.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use fastrand::Rng;

use crate::support::integrations::{init, sh};
use crate::support::{Run, Scratch, files};

/// In the files, `@PLACE@` stands for the secret of that place.
const PLACES: [&str; 9] =
    ["field", "item", "inner", "value", "patched", "secret", "patch", "unread", "live"];

const PROJECT: &str = "\
apiVersion: opless.dev/v1
kind: Project
packs: [packs]
resources: [in]
observed: [observed.yaml]
output: out
waitNotice: a
values: {site: {token: @value@}}
patches:
  - {target: {kind: Site, name: b}, patch: {spec: {login: @patched@}}}
  - {target: {kind: Secret}, patch: {stringData: {b: @patch@}}}
";

const RESOURCES: &str = "\
{apiVersion: example.com/v1, kind: Site, metadata: {name: a}, spec: {login: @field@, keys: [@item@], code: none-at-all}}
---
{apiVersion: example.com/v1, kind: Site, metadata: {name: b}, spec: {keys: [], code: @inner@}}
---
{apiVersion: example.com/v1, kind: Reader, metadata: {name: c}}
";

const SECRET: &str = "\
{apiVersion: v1, kind: ConfigMap, metadata: {name: db}}
---
apiVersion: v1
kind: Secret
metadata: {name: db, annotations: {opless.dev/plain: 'true'}}
stringData: {a: @secret@}
";

const SITE_PACK: &str = "\
apiVersion: opless.dev/v1
kind: Pack
name: site
uses: [{name: login}]
kinds:
  - group: example.com
    kind: Site
    versions: [v1]
    schema: schema.yaml
    templates: [site.yaml.j2, {file: key.yaml.j2, each: spec.keys}]
  - {group: example.com, kind: Reader, versions: [v1], schema: any.yaml, templates: [reader.yaml.j2]}
observes: [{apiVersion: v1, kind: ConfigMap, fields: [data], lastKnown: [data.zone]}, {apiVersion: v1, kind: Secret}]
renders: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: example.org/v1, kind: Login}]
valuesSchema: values.schema.yaml
";

const SITE_SCHEMA: &str = "\
properties:
  spec:
    properties:
      login: {type: string, format: password}
      keys: {type: array, items: {type: string, format: password}}
      code: {type: string}
";

/// Each form of a password has a manifest of its own, so that none hides behind another.
const SITE: &str = r#"{% do observed.get("v1", "Secret", "db") %}
{% set host = observed.get("v1", "ConfigMap", "facts").data.host | or_wait("no host for " ~ spec.login) %}
{{ warn("odd: " ~ spec.login ~ " " ~ (values.token | b64encode)) }}
{% for form in [spec.login, "db://u:" ~ spec.login ~ "@" ~ host, spec.login | upper,
    ("u:" ~ spec.login) | b64encode, spec | json_text, values | yaml_text, values.token] %}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ metadata.name }}-{{ loop.index }}"}
immutable: true
data: {form: {{ form }}}
{% endfor %}
---
apiVersion: example.org/v1
kind: Login
metadata: {name: {{ metadata.name }}}
spec: {text: "as {{ spec.login }}", code: {{ spec.code }}}
"#;

const KEY: &str = r#"{% set fact = observed.get("v1", "ConfigMap", "facts").data.zone | or_wait("no zone") %}
{apiVersion: v1, kind: ConfigMap, metadata: {name: key}, data: {key: {{ item }}}}
"#;

const READER: &str = r#"{% set fact = observed.get("v1", "ConfigMap", "facts").data.host | or_wait("no host") %}
apiVersion: v1
kind: ConfigMap
metadata: {name: reader}
data: {login: {{ declared.get("example.com/v1", "Site", "a").spec.login }}}
"#;

const LOGIN_PACK: &str = "\
apiVersion: opless.dev/v1
kind: Pack
name: login
kinds: [{group: example.org, kind: Login, versions: [v1], schema: schema.yaml, templates: [a.yaml.j2]}]
renders: [{apiVersion: v1, kind: ConfigMap}]
";

const LOGIN_SCHEMA: &str = "properties: {spec: {properties: {text: {type: string}, code: {type: string, format: password}}}}";

const LOGIN: &str = r#"apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ metadata.name }}-login"}
data: {text: {{ spec.text }}, code: "is {{ spec.code }}"}
"#;

const DUMP: &str = r#"apiVersion: v1
kind: ConfigMap
metadata: {name: facts, namespace: default}
data: {host: db.example, zone: west, password: @unread@}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: a-2, namespace: default}
data: {form: @live@}
---
apiVersion: v1
kind: Secret
metadata: {name: db, namespace: default, annotations: {example.com/applied: '{"a": "@live@"}'}}
stringData: {a: @live@}
"#;

const FILES: [(&str, &str); 14] = [
    ("opless.yaml", PROJECT),
    ("in/all.yaml", RESOURCES),
    ("in/secret.yaml", SECRET),
    ("dump.yaml", DUMP),
    ("packs/site/pack.yaml", SITE_PACK),
    ("packs/site/schema.yaml", SITE_SCHEMA),
    ("packs/site/any.yaml", "{}"),
    ("packs/site/values.schema.yaml", "properties: {token: {type: string, format: password}}"),
    ("packs/site/site.yaml.j2", SITE),
    ("packs/site/key.yaml.j2", KEY),
    ("packs/site/reader.yaml.j2", READER),
    ("packs/login/pack.yaml", LOGIN_PACK),
    ("packs/login/schema.yaml", LOGIN_SCHEMA),
    ("packs/login/a.yaml.j2", LOGIN),
];

/// Each with the formats that it has.
const REPORTS: [(&str, &str); 17] = [
    ("units", "text json mermaid"),
    ("check", "text json github sarif"),
    ("check --base HEAD", "text json github sarif"),
    ("lint", "text json github sarif"),
    ("diff", "text json markdown"),
    ("status", "text json"),
    ("explain . ConfigMap/a-4", "text json"),
    ("explain . ConfigMap/b-login", "text json"),
    ("explain . ConfigMap/reader", "text json"),
    ("explain . Secret/db", "text json"),
    ("explain . Site/a", "text json"),
    ("drift --from dump.yaml", "text json"),
    ("adopt --from dump.yaml", "text json script patches"),
    ("pack diff packs/site packs/login", "text json"),
    ("test", "text json"),
    ("clusters", "text json"),
    ("kinds", "text json"),
];

/// `pack push` reads the pack, and stops before it connects, since the pack has no version.
const OTHERS: [&str; 17] = [
    "schema",
    "schema Project",
    "schema Site --crd",
    "observe --rbac",
    "argocd discover",
    "completions bash",
    "pack get",
    "pack update",
    "pack push packs/site oci://127.0.0.1:1/site",
    "pin opless.yaml --from opless.yaml",
    "pin opless.yaml --drop none",
    "new made",
    "new made-too --from-manifests in/secret.yaml --kind Made",
    "upgrade",
    "resolve",
    "handover --format json",
    "prune --format json",
];

struct Trial {
    scratch: Scratch,
    rng: Rng,
    /// Each form of each secret so far, with its place.
    marks: Vec<(String, &'static str)>,
}

impl Trial {
    /// Writes the project with a new secret in each place.
    fn mark(&mut self) {
        let mut texts = FILES.map(|(_, text)| text.to_owned());
        for place in PLACES {
            let letters: String =
                (0..self.rng.usize(9..30)).map(|_| self.rng.lowercase()).collect();
            let end = self.rng.choice(["", " x", "\"x", "\\", "é", "\nx"]).unwrap();
            // The live Secret has it inside quotes too.
            let end = if place == "live" { "" } else { end };
            let secret = format!("{letters}{end}");
            let written =
                if end.is_empty() { secret.clone() } else { serde_json::json!(secret).to_string() };
            texts.iter_mut().for_each(|text| *text = text.replace(&format!("@{place}@"), &written));
            let encoded = |text: &str| BASE64_STANDARD.encode(&text[..9]);
            let forms = [encoded(&secret), encoded(&format!("u:{secret}")), letters.to_uppercase()];
            self.marks.extend(forms.into_iter().chain([letters]).map(|form| (form, place)));
        }
        for ((path, _), text) in FILES.iter().zip(texts) {
            self.scratch.write(path, text);
        }
    }

    #[track_caller]
    fn assert_clean(&self, text: &str, source: &str) {
        let found = self.marks.iter().find(|(mark, _)| text.contains(mark));
        assert!(found.is_none(), "{source} shows {found:?}:\n{text}");
    }

    #[track_caller]
    fn run(&self, command: &str) -> Run {
        let run = self.scratch.opless(&command.split(' ').collect::<Vec<_>>());
        assert!(!run.stderr.contains("Usage:"), "{run:?}");
        self.assert_clean(&format!("{run:?}"), command);
        for file in files(self.scratch.path()) {
            let name = file.strip_prefix(self.scratch.path()).unwrap().to_str().unwrap();
            let is_input = name.starts_with(".git") || FILES.iter().any(|(path, _)| *path == name);
            if !is_input && !name.starts_with("out/local/default/") {
                self.assert_clean(&self.scratch.read(name), name);
            }
        }
        run
    }

    fn run_reports(&self) {
        for (command, formats) in REPORTS {
            formats.split(' ').for_each(|it| _ = self.run(&format!("{command} --format {it}")));
        }
        let config = self.scratch.read("opless.yaml").replace('\n', "\n  ");
        let list = format!("kind: ResourceList\nitems: []\nfunctionConfig:\n  {config}");
        for command in ["render -o -", "render --format json", "argocd generate", "fn"] {
            let run = self.scratch.opless_with(&command.split(' ').collect::<Vec<_>>(), &list);
            self.assert_clean(&run.stderr, command);
        }
    }

    /// The commands that report on no rendering, or that write.
    fn run_the_rest(&self) {
        for command in OTHERS {
            self.run(command);
        }
        sh(self.scratch.path(), "rm -rf made made-too");
    }

    #[track_caller]
    fn edit(&self, path: &str, from: &str, to: &str) {
        crate::support::integrations::edit(&self.scratch, path, from, to);
    }

    fn commit(&self) {
        sh(self.scratch.path(), "git add -A && git commit -q --allow-empty -m change").success();
    }
}

#[test]
fn a_marked_secret_is_in_no_message_and_no_file_but_its_manifest() {
    let mut trial = Trial { scratch: Scratch::new(), rng: Rng::with_seed(24), marks: Vec::new() };
    trial.mark();
    init(trial.scratch.path());
    trial.run("observe --from dump.yaml --all").success();
    trial.run("render").success().says("odd: (hidden) (hidden)");
    trial.run_reports();
    trial.run_the_rest();
    trial.commit();

    // Every secret changes.
    trial.mark();
    assert!(trial.run("diff").exits(1).stdout.contains("(hidden)"));
    trial.run_reports();
    trial.run("check --fix").exits(1);
    trial.commit();

    // The facts go, so that manifests are held and the notice has the reasons.
    trial.edit("dump.yaml", "host: db.example, zone: west, ", "");
    trial.run("observe --from dump.yaml --format json").success();
    trial.run("render").success();
    assert!(trial.scratch.read("out/local/kustomization.yaml").contains("no host for (hidden)"));
    assert!(trial.scratch.read("observed.yaml").contains("lastKnown"));
    trial.run_reports();
    trial.run_the_rest();

    // With no history, they are held from the output folder.
    sh(trial.scratch.path(), "mv .git .git-away").success();
    assert!(trial.run("status").stdout.contains("held from the output folder"));
    trial.run_reports();
    sh(trial.scratch.path(), "mv .git-away .git").success();

    // An inner resource, a manifest and a template each refuse one.
    trial.mark();
    trial.run("observe --from dump.yaml").success();
    trial.run("render").success();
    trial.commit();
    trial.edit("packs/login/schema.yaml", "text: {type: string", "text: {pattern: '^a$'");
    trial.edit("packs/site/site.yaml.j2", "immutable: true", "immutable: {{ form }}");
    trial.edit("packs/site/key.yaml.j2", "{{ item }}", "{{ item | quantity }}");
    trial.run("render").exits(2).says("must match").says("is not a quantity");
    trial.run_reports();
    trial.run_the_rest();

    // One password leaves, and the cluster still has it.
    sh(trial.scratch.path(), "git checkout -q .").success();
    let live = trial.scratch.opless(&["render", "-o", "-"]).success().stdout;
    let resources = trial.scratch.read("in/all.yaml");
    let others = resources.split_once('\n').unwrap().1;
    let changed = "{apiVersion: example.com/v1, kind: Site, metadata: {name: a}, \
                   spec: {login: '', keys: [], code: none-at-all}}";
    trial.scratch.write("in/all.yaml", format!("{changed}\n{others}"));
    for command in [
        "drift --from - --format text",
        "drift --from - --format json",
        "adopt --from -",
        "adopt --from - --format patches",
    ] {
        let run = trial.scratch.opless_with(&command.split(' ').collect::<Vec<_>>(), &live);
        trial.assert_clean(&format!("{:?}", run.exits(1)), command);
    }

    // The passwords leave, and only the output folder and the history still have them.
    sh(trial.scratch.path(), "git checkout -q .").success();
    trial.scratch.write("in/all.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: z}}");
    trial.scratch.write("in/secret.yaml", "");
    trial.scratch.write("opless.yaml", PROJECT.split("values:").next().unwrap());
    assert!(trial.run("check --allow-prune").exits(1).stdout.contains("-(hidden)"));
    trial.run_reports();
    trial.run("prune --all").success();
}

#[test]
fn every_command_is_tried() {
    let help = Scratch::new().opless(&["--help"]).success().stdout;
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|it| !it.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let tried = REPORTS.iter().map(|(command, _)| *command).chain(OTHERS);
    let tried: Vec<&str> = tried.filter_map(|command| command.split(' ').next()).collect();
    for name in names.filter(|name| !["", "help", "render", "fn"].contains(name)) {
        assert!(tried.contains(&name), "add `{name}` to REPORTS or OTHERS");
    }
}

#[test]
fn pack_push_says_why_it_lacks_a_file_that_the_pack_needs() {
    let scratch = Scratch::new();
    for (path, text) in FILES.iter().filter(|(path, _)| path.starts_with("packs/site/")) {
        scratch.write(path, text);
    }
    init(scratch.write(".gitignore", "values.schema.yaml").path());
    let run = scratch.opless(&["pack", "push", "packs/site", "oci://127.0.0.1:1/site"]).exits(2);
    run.says("values.schema.yaml is not published, since git ignores it");
}

#[test]
fn a_case_keeps_passwords_out_of_its_expected_output() {
    let scratch = Scratch::new();
    let login = "{apiVersion: example.org/v1, kind: Login, metadata: {name: a}, \
                 spec: {text: a, code: hunter22}}";
    for (path, text) in FILES.iter().filter(|(path, _)| path.starts_with("packs/login/")) {
        scratch.write(path.trim_start_matches("packs/login/"), text);
    }
    scratch.write("fixtures/a/login.yaml", login).opless(&["test", "--update"]).success();
    assert!(scratch.read("snapshots/a.snap").contains(r#"code: "(hidden)""#));
}

#[test]
fn no_text_of_the_users_starts_a_workflow_command() {
    let scratch = Scratch::new();
    let text = r#""x\n::error::forged\r \u00a0::warning::forged ##[error]forged\n""#;
    let login = format!(
        "{{apiVersion: example.org/v1, kind: Login, metadata: {{name: a}}, \
         spec: {{text: {text}, code: hunter22}}}}\n---\n\
         {{apiVersion: v1, kind: ConfigMap, metadata: {{name: b}}, \
         data: {{a: \"x\\n::error::forged\\n##[error]forged\"}}}}"
    );
    for (path, text) in FILES.iter().filter(|(path, _)| path.starts_with("packs/login/")) {
        scratch.write(path, text);
    }
    scratch
        .write(
            "opless.yaml",
            "{apiVersion: opless.dev/v1, kind: Project, packs: [packs], output: out}",
        )
        .write("packs/login/a.yaml.j2", format!("{{{{ warn(spec.text) }}}}\n{LOGIN}"))
        .write("login.yaml", login);
    for command in
        ["check", "check --format github", "check --format json", "explain . ConfigMap/b"]
    {
        let run = scratch.opless(&command.split(' ').collect::<Vec<_>>());
        let all = run.stdout + &run.stderr;
        assert!(all.contains("forged"), "{all}");
        for line in all.split(['\n', '\r']).filter(|line| !line.contains("title=opless check::")) {
            assert!(!line.trim_start().starts_with("::") && !line.contains("##["), "{line}");
        }
    }
    let report = scratch.opless(&["check", "--format", "json"]).json();
    assert!(report["diagnostics"][0]["message"].as_str().unwrap().contains("##[error]"));
}
