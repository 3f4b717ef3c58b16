//! No Secret's value appears in a message, a diff, a report or a snapshot, and other errors keep
//! their excerpts.

use super::shop::{self, refused};
use crate::support::{Run, Scratch};

/// Valid base64, and in every value below.
const VALUE: &str = "hunter22";

const SECRET: &str = "\
apiVersion: v1
kind: Secret
metadata:
  name: db
  namespace: retail
data:
  a: hunter22
stringData:
  b: hunter22 too
  c: |
    -----BEGIN KEY-----
    hunter22
    -----END KEY-----
";

const LISTED: &str = "\
apiVersion: v1
items:
- apiVersion: v1
  data:
    a: plain
  kind: ConfigMap
  metadata:
    name: plain
- apiVersion: v1
  data:
    a: hunter22
  kind: Secret
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {\"apiVersion\":\"v1\",\"data\":{\"a\":\"hunter22\"},\"kind\":\"Secret\"}
    name: db
kind: List
";

const FLOW: &str =
    "{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {a: hunter22, b: \"hunter22\"}}\n";

const JSON: &str = r#"{
  "apiVersion": "v1",
  "data": {
    "a": "hunter22"
  },
  "kind": "Secret",
  "metadata": {"name": "db"}
}
"#;

/// [`SECRET`], as an output folder takes it.
fn plain_secret() -> String {
    SECRET.replace("  name: db", "  annotations: {opless.dev/plain: 'true'}\n  name: db")
}

#[track_caller]
fn assert_silent(run: &Run, input: &str) {
    let is_clean = !run.stdout.contains(VALUE) && !run.stderr.contains(VALUE);
    assert!(is_clean && (0..=2).contains(&run.code), "{run:?}\n--- input\n{input}");
}

#[test]
fn no_slip_in_a_secret_shows_its_value() {
    let slips = [
        "",
        "\t",
        " ",
        "\n",
        "\"",
        "'",
        ": ",
        ",",
        "[",
        "{",
        "}",
        "*",
        "&",
        "!",
        "!!",
        "@",
        "%",
        "`",
        "\\",
        "|",
        "- ",
        "? ",
        "\u{A0}",
        "\u{201C}",
        "\n---\n",
        "\n- ",
        "\n<<<<<<< HEAD\n",
        "\u{1B}",
    ];
    let scratch = Scratch::new();
    let mut random = fastrand::Rng::with_seed(8);
    let mut errors = 0;
    scratch.write("other.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: a}}");
    scratch.write(
        "opless.yaml",
        "{apiVersion: opless.dev/v1, kind: Project, packs: [], resources: [in]}",
    );
    for _ in 0..15 {
        // Many files in one run, each with one slip; fewer than the messages that a run shows.
        let mut inputs = String::new();
        for file in 0..20 {
            let mut text = random.choice([SECRET, LISTED, FLOW, JSON]).unwrap().to_owned();
            let values: Vec<usize> = text.match_indices(VALUE).map(|(at, _)| at).collect();
            let near = random.choice(values).unwrap() + [0, VALUE.len() + 1][random.usize(..2)]
                - random.usize(..2);
            let at = if random.bool() { near } else { random.usize(..text.len()) };
            let removed = if random.u8(..20) == 0 {
                text.len() - at
            } else {
                random.usize(..2).min(text.len() - at)
            };
            text.replace_range(at..at + removed, random.choice(slips).unwrap());
            scratch.write(format!("in/{file}.yaml"), &text);
            inputs += &format!("=== {file}\n{text}");
        }
        let as_snapshots: Vec<String> =
            (0..20).map(|file| format!("--observed=c{file}=in/{file}.yaml")).collect();
        let mut args = vec!["check", "other.yaml"];
        args.extend(as_snapshots.iter().map(String::as_str));
        assert_silent(&scratch.opless(&args), &inputs);
        // A syntax error anywhere ends a run before validation, so each file gets its own.
        for file in 0..20 {
            let name = format!("in/{file}.yaml");
            let run =
                scratch.opless(&["check", &name, "--packs", "builtin:kong", "--format", "json"]);
            let shown = if run.code == 2 {
                scratch.opless(&["check", &name, "--packs", "builtin:kong"])
            } else {
                run.clone()
            };
            errors += usize::from(run.code == 2);
            [run, shown].iter().for_each(|run| assert_silent(run, &scratch.read(&name)));
        }
    }
    assert!(errors > 100, "only {errors} slips were errors");
}

#[test]
fn the_usual_mistakes_in_a_secret_are_placed_but_not_quoted() {
    let cases = [
        (SECRET.replace("a: hunter22", "a: hunter22!"), "must be base64"),
        (SECRET.replace("b: hunter22 too", "b: [hunter22]"), "must be a string"),
        (SECRET.replace("b: hunter22 too", "b: hunter22: too"), "cannot stand here"),
        (SECRET.replace("b: hunter22 too", "b: *hunter22"), "no anchor"),
        (SECRET.replace("b: hunter22 too", "b: !hunter22"), "YAML tag"),
        (SECRET.replace("b: hunter22 too", "b: hunter22\n  b: hunter22"), "is repeated"),
        (SECRET.replace("    -----BEGIN KEY-----\n    ", "-----BEGIN KEY-----\n"), "db.yaml:"),
        (SECRET.replace("  b: hunter22 too", "---\n  b: hunter22 too"), "has no `apiVersion`"),
        (FLOW.replace("a: hunter22", "a:hunter22"), "has a key that is not valid"),
        (FLOW.replace("a: hunter22", "a: YWJj,hunter22"), "has a key that is not valid"),
        (FLOW.replace("Secret", "Secert"), "did you mean `Secret`?"),
        (FLOW.replace("db", "DB"), "metadata.name"),
    ];
    for (text, message) in cases {
        let run = refused(shop::project().write("db.yaml", &text).opless(&["render"]), message);
        assert_silent(&run.says("db.yaml:").says("may hold a secret"), &text);
    }
    let run = shop::project()
        .write("db.yaml", SECRET.replace("hunter22 too", "73914628"))
        .opless(&["render"]);
    assert!(!refused(run, "put the value in quotes").stderr.contains("73914628"));
}

#[test]
fn a_line_with_a_login_in_an_address_is_not_quoted() {
    let with = |text: &str| {
        let resources = shop::RESOURCES.replace("8080", &format!("['{text}']"));
        refused(shop::project().write("resources.yaml", resources).opless(&["render"]), "spec.port")
    };
    assert_silent(&with("root:hunter22@db:5432"), "a login");
    with("shop:1@sha256:abc").says("shop:1@sha256:abc");
}

#[test]
fn ordinary_errors_keep_their_excerpts() {
    let gateway = "apiVersion: a.example/v1\nkind: Gateway\nmetadata:\n  name: Bad_Name\nspec:\n  \
         ref: {kind: Secret, name: a}\n";
    let cases = [
        (format!("{SECRET}---\n{}", shop::RESOURCES.replace("8080", "70000")), "|   port: 70000"),
        (format!("{}---\n{SECRET}", shop::RESOURCES.replace("8080", "80: 80")), "|   port: 80: 80"),
        (shop::RESOURCES.replace("text: |", "on: on\n  text: |"), "|   on: on"),
        (LISTED.replace("a: plain", "a: 1.10"), "|     a: 1.10"),
        (gateway.replace("Bad_Name", "[a]"), "|   name: [a]"),
    ];
    for (text, excerpt) in cases {
        assert_silent(
            &refused(shop::project().write("resources.yaml", &text).opless(&["render"]), excerpt),
            &text,
        );
    }
}

#[test]
fn no_command_shows_a_secret_that_is_added_changed_or_removed() {
    let versions =
        [plain_secret(), plain_secret().replace("a: hunter22", "a: hunter22YWJj"), String::new()];
    let scratch = shop::project();
    let base = shop::project();
    let patch = "patches:\n  - target: {kind: Secret}\n    patch: {stringData: {d: hunter22}}\n";
    scratch.write(
        ".dump.yaml",
        format!("{}---\n{LISTED}---\n{}", shop::OBSERVED, SECRET.replace("too", "live")),
    );
    for version in versions {
        let patch = if version.is_empty() { "" } else { patch };
        scratch
            .write("db.yaml", format!("{version}\n# End.\n"))
            .write("opless.yaml", format!("{}output: out\n{patch}", shop::PROJECT));
        let base_path = base.path().to_str().unwrap();
        let mut commands = vec![
            vec!["check", "--allow-prune"],
            vec!["status"],
            vec!["diff", ".", "--base", base_path],
            vec!["drift", ".", "--from", ".dump.yaml"],
        ];
        commands.extend((!version.is_empty()).then(|| vec!["explain", ".", "Secret/db"]));
        for command in commands {
            for format in
                ["text", "json", "markdown"].iter().take(if command[0] == "diff" { 3 } else { 2 })
            {
                let run = scratch.opless(&[&command[..], &["--format", format]].concat());
                assert!(run.code < 2, "{command:?}: {run:?}");
                assert_silent(&run, &format!("{command:?}"));
            }
        }
        assert_silent(
            &scratch.opless(&["render", "--allow-prune"]).success().says("secret_db.yaml"),
            "render",
        );
        base.copy(scratch.path(), "");
    }
}

#[test]
fn neither_a_snapshot_nor_the_ledger_stores_a_secret() {
    let scratch = shop::project();
    let pack = scratch
        .read("pack/pack.yaml")
        .replace("observes: [", "observes: [{apiVersion: v1, kind: Secret}, ");
    scratch.write(
        "pack/pack.yaml",
        pack.replace("renders: [", "renders: [{apiVersion: v1, kind: Secret}, "),
    );
    let lookup = "{% do observed.get('v1', 'Secret', 'db') %}{% set a = observed.get('v1', \
         'Service', 'shop') | or_wait('a') %}";
    scratch.write("pack/address.yaml.j2", format!("{lookup}{SECRET}"));
    let live = LISTED.replace(
        "    name: db",
        "      opless.dev/source: example.com/WebApp/retail/shop\n    name: db\n    \
         namespace: retail",
    );
    for service in [shop::OBSERVED.to_owned(), shop::OBSERVED.replace("shop", "other")] {
        for flags in [&[][..], &["--all"]] {
            scratch.write(".dump.yaml", format!("{service}---\n{live}"));
            let run = scratch
                .opless(&[&["observe", ".", "--from", ".dump.yaml"], flags].concat())
                .success();
            assert_silent(&run, "observe");
            let snapshot = scratch.read("observed.yaml");
            assert!(snapshot.contains("name: db") && !snapshot.contains(VALUE), "{snapshot}");
            let ledger = scratch.read("opless-ledger/local.txt");
            assert!(ledger.contains("/Secret/retail/db") && !ledger.contains(VALUE), "{ledger}");
        }
    }
}

#[test]
fn a_template_cannot_read_a_secret() {
    for source in ["declared", "observed"] {
        let scratch = shop::project();
        scratch
            .write("db.yaml", SECRET)
            .write("observed.yaml", format!("{}---\n{SECRET}", shop::OBSERVED));
        let pack = scratch
            .read("pack/pack.yaml")
            .replace("observes: [", "observes: [{apiVersion: v1, kind: Secret}, ");
        scratch.write("pack/pack.yaml", pack);
        for (path, message) in
            [(".data.a", "`data`"), (".stringData.b", "`stringData`"), (" | json_text", "retail")]
        {
            scratch.write(
                "pack/address.yaml.j2",
                format!("{{{{ fail({source}.get('v1', 'Secret', 'db'){path}) }}}}"),
            );
            assert_silent(&refused(scratch.opless(&["render"]), message), source);
        }
    }
}

#[test]
fn a_damaged_secret_in_the_output_folder_is_not_quoted() {
    let scratch = shop::project();
    scratch.write("db.yaml", plain_secret()).opless(&["render", "-o", "out"]).success();
    let file = "out/local/retail/secret_db.yaml";
    scratch.write(
        file,
        scratch.read(file).replace("a: hunter22", "a: hunter22: x").replace("Secret", "Scret"),
    );
    assert_silent(&scratch.opless(&["check", "-o", "out"]).exits(1), file);
    let waiting =
        scratch.write("observed.yaml", shop::NOTHING_OBSERVED).opless(&["check", "-o", "out"]);
    assert_silent(&waiting.exits(1), file);
}

#[test]
fn a_password_field_of_a_resource_is_not_quoted() {
    let rules = "x-kubernetes-validations: [{rule: 'size(self.text) > 9', messageExpression: \
         \"'short: ' + self.text\"}]";
    for (field, around, message) in
        [("pattern: '^[0-9]+$'", "", "must match"), ("minLength: 1", rules, "breaks a rule")]
    {
        let scratch = shop::project();
        let properties =
            format!("properties: {{text: {{type: string, format: password, {field}}}}}");
        scratch.write(
            "pack/schema.yaml",
            format!("properties:\n  spec: {{{properties}, {around}}}\n"),
        );
        scratch.write(
            "resources.yaml",
            shop::RESOURCES.replace("spec:\n  port: 8080", "spec: {text: hunter22}"),
        );
        assert_silent(&refused(scratch.opless(&["render"]), message), field);
    }
}
