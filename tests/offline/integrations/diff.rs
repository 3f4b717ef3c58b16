//! `opless diff`.

use crate::support::integrations::*;
use crate::support::{Run, Scratch, files};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

/// Compares two files of plain objects.
fn between(old: &str, new: &str, format: &str) -> Run {
    let scratch = Scratch::new();
    scratch.write("old/objects.yaml", old).write("new/objects.yaml", new);
    scratch.opless(&["diff", "new", "--base", "old", "--format", format, "--allow-empty"])
}

fn repository(folder: &str) -> Scratch {
    let scratch = project(folder);
    init(scratch.path());
    scratch
}

/// The changed fields of the only changed object.
fn fields(run: Run) -> Vec<Value> {
    let objects = run.exits(1).json()["objects"].clone();
    assert_eq!(objects.as_array().unwrap().len(), 1, "{objects}");
    objects[0]["fields"].as_array().unwrap().clone()
}

fn paths(run: Run) -> Vec<String> {
    fields(run).iter().map(|field| field["path"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_docs_work() {
    let scratch = project("staging");
    let page = Page::named("diff");
    scratch
        .write("staging/resources/cart.yaml", webapp("cart", ""))
        .write("staging/resources/banner.json", config_map("banner", "hi"));
    scratch.write(
        "staging/observed.yaml",
        services(&[("cart", "203.0.113.8"), ("shop", "203.0.113.7")]),
    );
    record(&scratch, "staging");
    let staging = scratch.path().join("staging");
    scratch.copy(&staging, "production");
    init(&staging);
    sh(&staging, "rm resources/banner.json");
    edit(&scratch, "staging/templates/webapp/pack.yaml", "65532", "1000");

    let stdout = sh(&staging, &page.script()).stdout;
    let (text, json) = stdout.split_at(stdout.find('{').unwrap());
    assert_eq!(text, page.blocks("text")[0]);
    let json: Value = serde_json::from_str(json).unwrap();
    assert_eq!(json["objects"][0]["action"], "removed");
    assert_eq!(json["objects"][1]["fields"][0]["new"], 1000);
    assert!(json["objects"][1]["restartsPods"] == true && json["objects"][1]["immutable"] == false);
    assert!(scratch.read("staging/diff.md").contains(
        "```diff\n- removed ConfigMap retail/banner\n    since it is no longer declared; \
         this needs `opless prune`\n```"
    ));
}

#[test]
fn a_change_of_form_is_no_change() {
    let scratch = repository("");
    sh(
        scratch.path(),
        "git mv resources/shop.yaml resources/store.yaml; echo '  replicas: 2 # the \
         default' >> resources/store.yaml",
    );
    assert_eq!(scratch.opless(&["diff"]).success().stdout, "no manifest changes\n");
}

#[test]
fn neither_the_work_tree_nor_anything_of_git_is_touched() {
    let scratch = repository("apps/shop");
    let temporary = Scratch::new();
    let hook = "printf '#!/bin/sh\\ntouch %s/hooked\\n' \"$PWD\" > .git/hooks/post-index-change; \
         chmod +x .git/hooks/*";
    sh(
        scratch.path(),
        &format!(
            "git config core.splitIndex true; echo '  port: 81' >> \
             apps/shop/resources/shop.yaml; git add -A; {hook}"
        ),
    );
    append(&scratch, "apps/shop/resources/shop.yaml", "  replicas: 3\n");
    let state = || {
        let state = |path: std::path::PathBuf| {
            (std::fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap(), path)
        };
        files(scratch.path()).into_iter().map(state).collect::<Vec<_>>()
    };
    let before = state();
    // From a folder within, and with the variables that git gives a hook.
    let mut opless = tool("opless", scratch.path().join("apps"));
    opless
        .env("GIT_INDEX_FILE", scratch.path().join(".git/index"))
        .env("GIT_DIR", ".git")
        .env("TMPDIR", temporary.path());
    let run = Run::of(opless.args(["diff", "shop", "--base", "main"])).exits(1);
    assert!(
        run.stdout.contains("spec.replicas") && run.stdout.contains("containerPort=81"),
        "{run:?}"
    );
    assert!(state() == before);
    assert_eq!(std::fs::read_dir(temporary.path()).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn the_base_has_its_own_links_submodules_and_filters() {
    let scratch = project("env");
    let packs = Scratch::new();
    init(packs.copy("examples/webapp/templates", "").path());
    scratch
        .write(".gitattributes", "*.json filter=rot export-ignore\n")
        .write("env/resources/banner.json", config_map("banner", "hi"));
    sh(
        scratch.path(),
        &format!(
            "git init -q -b main; rm -r env/templates; ln -s ../packs env/templates
             git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
             git -c protocol.file.allow=always submodule -q add '{}' packs; git add -A; git commit -qm first",
            packs.path().display()
        ),
    );
    scratch.opless(&["diff", "env"]).success();
    edit(&scratch, "packs/webapp/pack.yaml", "65532", "1000");
    sh(scratch.path().join("packs"), "git commit -qam second");
    assert_eq!(
        paths(scratch.opless(&["diff", "env", "--format", "json"])),
        ["spec.template.spec.securityContext.runAsUser"]
    );
}

#[test]
fn a_flags_file_is_the_revisions_own_if_it_has_one() {
    let scratch = repository("");
    let moved = services(&[("shop", "203.0.113.99")]);
    scratch.write("observed.yaml", &moved).write("fresh.yaml", &moved);
    scratch
        .opless(&[
            "diff",
            "--observed",
            "local=fresh.yaml",
            "--packs",
            "templates",
            "--set",
            "webapp.runAsUser=1",
        ])
        .success();
    let run = scratch.opless(&["diff", "--observed", "observed.yaml", "--format", "json"]);
    assert_eq!(paths(run), ["spec.template.spec.containers[name=web].env[name=PUBLIC_URL].value"]);
}

#[test]
fn a_new_project_is_all_additions() {
    let scratch = repository("old");
    let run = scratch
        .copy("examples/webapp", "new")
        .opless(&["diff", "new"])
        .exits(1)
        .says("does not exist in `HEAD`");
    assert!(
        run.stdout.contains("+ added Service retail/shop\n+     apiVersion: v1\n")
            && run.stdout.ends_with("3 added\n")
    );
}

#[test]
fn a_base_that_cannot_be_used_is_an_error() {
    refuses(
        project("").opless(&["diff", "--base", "nowhere"]),
        "neither a git revision nor a path",
    );
    let scratch = repository("");
    for base in ["--base=nowhere", "--base=--output=x", "--base=HEAD:opless.yaml", "--base="] {
        refuses(scratch.opless(&["diff", base]), "neither a git revision nor a path");
    }
    refuses(
        scratch.opless_with(&["diff", "-"], config_map("a", "b")),
        "<stdin> is not in the git repository",
    );
    refuses(
        scratch.copy("examples/webapp", "main").opless(&["diff", "--base", "main"]),
        "both a git revision and a path",
    );
    scratch.opless(&["diff", "--base", "./main"]).success();
    scratch.opless(&["diff", "--base", "main~0"]).success();

    append(&scratch, "resources/shop.yaml", "  replicas: many\n");
    assert!(!refuses(scratch.opless(&["diff"]), "spec.replicas").stderr.contains("in the base"));
    sh(scratch.path(), "git commit -qam broken; git checkout -q HEAD^ -- resources");
    scratch
        .opless(&["diff"])
        .exits(1)
        .says("warning: in the base `HEAD`: `spec.replicas`")
        .says("--> resources/shop.yaml:10");
}

#[test]
fn clusters_are_named_and_can_be_selected() {
    let scratch = project("");
    scratch.write("resources/banner.json", config_map("banner", "hi"));
    init(scratch.path());
    edit(
        &scratch,
        "resources/banner.json",
        r#""name":"#,
        r#""annotations":{"opless.dev/cluster":"w1"},"name":"#,
    );
    let stdout = scratch.opless(&["diff"]).exits(1).stdout;
    assert!(
        stdout.starts_with(
            "- removed ConfigMap retail/banner in local\n    since it is no longer declared\n\n\
             + added ConfigMap retail/banner in w1\n"
        ),
        "{stdout}"
    );
    assert!(
        scratch
            .opless(&["diff", "--cluster", "w1"])
            .exits(1)
            .stdout
            .ends_with("0 removed, 0 changed, 1 added\n")
    );
}

#[test]
fn a_held_manifest_is_unchanged_and_the_wait_is_listed() {
    let scratch = project("");
    append(&scratch, "opless.yaml", "output: rendered\n");
    scratch.opless(&["render"]).success();
    init(scratch.path());
    edit(scratch.write("observed.yaml", EMPTY_CLUSTER), "resources/shop.yaml", "1.4.2", "2.0.0");
    let stdout = scratch.opless(&["diff", "--format", "markdown"]).success().stdout;
    assert!(
        stdout.contains("no manifest changes")
            && stdout.contains("retail/shop: the Service has no address"),
        "{stdout}"
    );
}

#[test]
fn a_shared_change_is_shown_once_even_beside_others() {
    let all = |text: &str, label: &str| {
        let one = |index| config_map(&format!("map{index:02}"), text);
        let special =
            one(7).replace(r#""name":"#, &format!(r#""labels":{{"tier":"{label}"}},"name":"#));
        (0..30)
            .map(|index| if index == 7 { special.clone() } else { one(index) })
            .collect::<Vec<_>>()
            .join("\n---\n")
    };
    let stdout = between(&all("before", "a"), &all("after", "b"), "text").exits(1).stdout;
    assert_eq!(stdout.matches("after").count(), 1, "{stdout}");
    assert!(
        stdout.contains("map09\n! and 20 more, alike\n")
            && stdout.contains("map07\n    metadata.labels.tier\n"),
        "{stdout}"
    );
}

#[test]
fn lists_and_texts_show_only_what_changed() {
    let pod = |args: &str, env: &str| {
        format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: p}}, spec: {{containers: \
             [{{name: c, image: i, args: [{args}], env: [{env}]}}]}}}}"
        )
    };
    let old = pod("a, b, c", "{name: A}, {name: B}, {name: C}");
    let found = fields(between(&old, &pod("a, x, b", "{name: C}, {name: A}, {name: D}"), "json"));
    let brief = |field: &Value| {
        format!("{} {} {}", &field["path"].as_str().unwrap()[24..], field["old"], field["new"])
            .replace('"', "")
    };
    assert_eq!(
        found.iter().map(brief).collect::<Vec<_>>(),
        [
            "args[1] null x",
            "args[2] c null",
            "env[name=B] {name:B} null",
            "env[name=D] null {name:D}",
            "env [A,C] [C,A]"
        ]
    );
    assert_eq!(found[4]["order"], true);

    let file: String = (0..100).map(|index| format!("line {index}\n")).collect();
    let stdout = between(
        &config_map("a", &file),
        &config_map("a", &file.replace("line 50", "fifty")),
        "text",
    )
    .stdout;
    assert!(
        stdout.contains("      line 49\n-     line 50\n+     fifty\n")
            && !stdout.contains("line 40"),
        "{stdout}"
    );
}

#[test]
fn immutable_changes_are_marked_and_come_first() {
    let scratch = repository("");
    append(
        &scratch,
        "opless.yaml",
        "patches: [{target: {kind: Service}, patch: {spec: {clusterIP: None, type: ClusterIP}}}]\n",
    );
    append(&scratch, "resources/shop.yaml", "  port: 81\n");
    let stdout = scratch.opless(&["diff"]).exits(1).stdout;
    let titles: Vec<_> =
        stdout.lines().filter_map(|line| line.strip_prefix("! changed ")).collect();
    assert_eq!(
        titles,
        ["Service retail/shop", "Deployment retail/shop", "NetworkPolicy retail/shop"]
    );
    assert!(
        stdout.contains("spec.clusterIP  (IMMUTABLE") && stdout.contains("    spec.type\n"),
        "{stdout}"
    );
    assert!(
        stdout.ends_with("; an immutable field changes in 1 object; pods restart in 1 object\n"),
        "{stdout}"
    );
}

#[test]
fn no_format_shows_a_secret() {
    let secret = |name: &str, rest: Value| {
        let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}});
        secret.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
        format!("{secret}\n---\n")
    };
    let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: logins.example.com}, spec: {
      group: example.com, scope: Namespaced, names: {kind: Login, plural: logins}, versions: [{name: v1, served: true, storage: true,
      schema: {openAPIV3Schema: {type: object, properties: {pin: {type: string, format: password}}}}}]}}\n---\n";
    let login = |name: &str, pin: &str| {
        format!(
            "{{apiVersion: example.com/v1, kind: Login, metadata: {{name: {name}}}, pin: \
             {pin}}}\n---\n"
        )
    };
    let old = [
        secret(
            "changed",
            json!({
                "data": {"one": "c2VjcmV0AAAA"},
                "stringData": {"file": "a\nc2VjcmV0 1\n", "gone": "c2VjcmV0"},
            }),
        ),
        secret("filled", json!({})),
        secret("removed", json!({"stringData": {"key": "c2VjcmV0"}})),
        crd.to_owned() + &login("changed", "c2VjcmV01"),
    ];
    let new = [
        secret(
            "changed",
            json!({"data": {"one": "c2VjcmV0BBBB"}, "stringData": {"file": "a\nc2VjcmV0 2\n"}}),
        ),
        secret("filled", json!({"stringData": {"key": "c2VjcmV0"}})),
        secret("added", json!({"stringData": {"key": "c2VjcmV0"}})),
        crd.to_owned() + &login("changed", "c2VjcmV02") + &login("added", "c2VjcmV03"),
    ];
    for format in ["text", "markdown", "json"] {
        let run = between(&old.concat(), &new.concat(), format).exits(1);
        assert!(!format!("{run:?}").contains("c2VjcmV0"), "{run:?}");
        assert!(
            ["data.one", "stringData.file", "stringData.gone", "(hidden)"]
                .iter()
                .all(|text| run.stdout.contains(text)),
            "{run:?}"
        );
    }
}

/// What a Markdown reader finds outside code blocks, where it must find only headings and plain
/// paragraphs.
fn prose(markdown: &str) -> String {
    let mut text = String::new();
    let mut is_code = false;
    for event in Parser::new_ext(markdown, Options::all()) {
        match event {
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => is_code = !is_code,
            Event::Text(piece) | Event::Code(piece) if !is_code => text += &piece,
            Event::Text(_)
            | Event::End(_)
            | Event::Start(Tag::Heading { .. } | Tag::Paragraph | Tag::Strong) => {}
            other => panic!("{other:?} in\n{markdown}"),
        }
    }
    text
}

#[test]
fn no_text_breaks_out_of_the_markdown() {
    const PIECES: [&str; 14] = [
        "```",
        "``````",
        "~~~",
        "\n",
        "\r",
        "\r\n",
        "\u{2028}",
        " ",
        "@EVIL",
        "<img src=EVIL>",
        "[EVIL](x)",
        "# EVIL",
        "\u{1b}[2J",
        "|",
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..12 {
        let mut text = || (0..12).map(|_| PIECES[random.usize(..PIECES.len())]).collect::<String>();
        let mut object = |name: &str| {
            let spec =
                json!({"text": text(), text(): text(), "list": [{"name": text(), "x": text()}]});
            format!(
                "{}\n---\n",
                json!({
                    "apiVersion": "example.com/v1",
                    "kind": "Thing",
                    "metadata": {"name": name},
                    "spec": spec,
                })
            )
        };
        let old = object("same") + &object("old");
        let new = object("same") + &object("new");
        let markdown = between(&old, &new, "markdown").exits(1).stdout;
        assert_eq!(
            prose(&markdown),
            "opless diff1 removed, 1 changed, 1 addedRemovedChangedAdded",
            "{markdown}"
        );
        assert!(
            markdown.contains("EVIL") && !markdown.contains(['\r', '\u{1b}', '\u{2028}']),
            "{markdown}"
        );
    }
}

#[test]
fn a_large_report_fits_a_comment_and_keeps_its_removals() {
    let all = |prefix: &str, text: &str| -> String {
        (0..300)
            .map(|index| {
                config_map(&format!("{prefix}{index}"), &format!("{index}{}", text.repeat(900)))
                    + "\n---\n"
            })
            .collect()
    };
    let markdown = between(
        &(all("old", "x") + &all("same", "é")),
        &(all("same", "`") + &all("new", "x")),
        "markdown",
    )
    .exits(1)
    .stdout;
    assert!(markdown.len() < 65_536, "{}", markdown.len());
    assert_eq!(markdown.matches("- removed ").count(), 300);
    assert!(prose(&markdown).contains("Added300 more lines did not fit"), "{}", prose(&markdown));
}

#[test]
fn what_a_server_stores_alike_is_no_change_and_restarts_nothing() {
    let workload = |spec: &str, container: &str| {
        format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: a}}, spec: {{{spec} \
             selector: {{matchLabels: {{a: b}}}}, template: {{metadata: {{labels: {{a: \
             b}}}}, spec: {{containers: [{{name: c, image: i, {container}}}]}}}}}}}}"
        )
    };
    let old = "resources: {limits: {cpu: 1000m, memory: 1Gi}, requests: {cpu: 1m}}, env: [{name: \
         A}], ports: [{containerPort: 1}]";
    let new = "resources: {limits: {cpu: 1, memory: 1024Mi}, requests: {cpu: 0.0001}}, env: \
         [{name: A, value: ''}], ports: [{containerPort: 1, protocol: TCP}], args: [], tty: \
         false";
    assert_eq!(
        between(&workload("", old), &workload("", new), "text").success().stdout,
        "no manifest changes\n"
    );
    let changed = fields(between(&workload("", old), &workload("replicas: 0,", new), "json"));
    assert!(
        matches!(&changed[..], [field] if field["path"] == "spec.replicas" && field["restartsPods"] == false)
    );

    let secret = |data| {
        format!("{{apiVersion: v1, kind: Secret, metadata: {{name: a}}, immutable: true, {data}}}")
    };
    between(&secret("stringData: {a: hunter2}"), &secret(r#"data: {a: "aHVu\ndGVyMg=="}"#), "text")
        .success();
    let custom = |cpu| {
        format!(
            "{{apiVersion: a.test/v1, kind: Thing, metadata: {{name: a}}, spec: {{cpu: {cpu}}}}}"
        )
    };
    assert_eq!(paths(between(&custom("1"), &custom("1000m"), "json")), ["spec.cpu"]);
}
