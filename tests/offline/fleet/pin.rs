use super::HEAD;
use crate::support::{Scratch, example};

#[track_caller]
fn pins(before: &str, args: &[&str], after: &str, scratch: &Scratch) {
    scratch.write("layer.yaml", before).opless(&[&["pin", "layer.yaml"], args].concat()).success();
    assert_eq!(scratch.read("layer.yaml"), after);
    scratch.opless(&[&["pin", "layer.yaml"], args].concat()).success().says("is up to date");
}

#[test]
fn only_the_tag_changes_in_any_layout() {
    let scratch = Scratch::new();
    for (before, after) in [
        ("images:\n  a: '1' # why\n  b: x\n", "images:\n  a: '1.10' # why\n  b: x\n"),
        ("images:\n  a:   v1   # why\n", "images:\n  a:   \"1.10\"   # why\n"),
        ("images: {b: é, a: v1}\n", "images: {b: é, a: \"1.10\"}\n"),
        (
            "images:\n    b: x # why\n\n# end\n",
            "images:\n    b: x # why\n    a: \"1.10\"\n\n# end\n",
        ),
        ("images: {b: x} # why\n", "images: {a: \"1.10\", b: x} # why\n"),
        ("images: {}\n", "images: {a: \"1.10\"}\n"),
        ("images: # none\nnamespace: x\n", "images: # none\n  a: \"1.10\"\nnamespace: x\n"),
        ("namespace: x # why", "namespace: x # why\nimages:\n  a: \"1.10\""),
        ("", "images:\n  a: \"1.10\"\n"),
    ] {
        let [before, after] = [before, after].map(|text| format!("{HEAD}{text}"));
        pins(&before, &["a:1.10"], &after, &scratch);
        let windows = |text: &str| format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        pins(&windows(&before), &["a:1.10"], &windows(&after), &scratch);
    }
    let json = |first: &str| {
        format!("{{\n  {first}\"apiVersion\": \"opless.dev/v1\",\n  \"kind\": \"Project\"\n}}\n")
    };
    let digest = format!("sha256:{}", "0a".repeat(32));
    let pinned = json(&format!("\"images\": {{\"host:5000/a\": \"{digest}\"}},\n  "));
    pins(&json(""), &[&format!("host:5000/a@{digest}")], &pinned, &scratch);
}

#[test]
fn what_cannot_be_pinned_leaves_the_file_as_it_is() {
    let scratch = Scratch::new();
    let text = format!("{HEAD}images: {{a: &v v1, b: *v, c: v1}}\n");
    scratch.write("layer.yaml", &text).write("empty.yaml", HEAD).write("other.yaml", "a: b");
    for (args, error) in [
        (&["layer.yaml", "c:v2", "a:v2"][..], "cannot set `a` in layer.yaml"),
        (&["layer.yaml", "host:5000/c"], "is not an image with a tag or a digest"),
        (&["layer.yaml", "c:v2", "c:v3"], "given twice"),
        (&["layer.yaml", "--from", "empty.yaml"], "has no `images`, no `packs` and no `charts`"),
        (&["other.yaml", "c:v2"], "not an opless Project"),
        (&["absent.yaml", "c:v2"], "cannot read absent.yaml"),
    ] {
        scratch.opless(&[&["pin"], args].concat()).exits(2).says(error);
        assert_eq!(scratch.read("layer.yaml"), text);
    }
}

#[test]
fn published_packs_are_promoted_by_their_place() {
    let scratch = Scratch::new();
    let packs = "packs:\n  - {oci: example.com/a, version: ^2.1}\n  - {git: ../b.git, version: \
         '>=1, <3'}\n";
    scratch.write("from.yaml", format!("{HEAD}namespace: other\n{packs}"));
    let a = "{oci: \"example.com/a\", version: \"^2.1\"}";
    let b = "{git: \"../b.git\", version: \">=1, <3\"}";
    for (before, after) in [
        (
            "packs:\n- oci: oci://example.com/a\n  version: ^1 # why\n- {git: ../b.git, \
             ref: 'main'}\n",
            "packs:\n- oci: oci://example.com/a\n  version: \"^2.1\" # why\n- {git: \
             ../b.git, version: '>=1, <3'}\n"
                .to_owned(),
        ),
        ("", format!("packs:\n  - {b}\n  - {a}\n")),
        ("packs: [builtin:kong]\n", format!("packs: [{b}, {a}, builtin:kong]\n")),
    ] {
        pins(
            &format!("{HEAD}{before}"),
            &["--from", "from.yaml"],
            &format!("{HEAD}{after}"),
            &scratch,
        );
    }
}

#[test]
fn a_pack_in_a_folder_is_promoted_by_its_name() {
    let fleet = example("fleet");
    fleet.copy("examples/fleet/packs/app", "next/app");
    fleet.write("next/app/pack.yaml", fleet.read("packs/app/pack.yaml").replace("1.0.0", "2.0.0"));
    fleet.write("canary.yaml", format!("{HEAD}packs: [next/app]\n"));
    fleet.write("envs/dev.yaml", fleet.read("envs/dev.yaml") + "packs: [../packs/app]\n");
    fleet
        .opless(&["pin", "envs/dev.yaml", "--from", "canary.yaml"])
        .success()
        .says("app is ../next/app, was");
    let clusters = fleet.opless(&["clusters", "--format", "json"]).success().json();
    assert_eq!([&clusters[0]["packs"]["app"], &clusters[2]["packs"]["app"]], ["2.0.0", "1.0.0"]);
    fleet.opless(&["check", "--strict", "-o", "-"]).success();
}

#[test]
fn only_the_named_images_are_promoted_under_the_name_that_the_file_has() {
    let scratch = Scratch::new();
    let other = "images: {docker.io/library/a: v2, b: v2}\npacks: [builtin:kong]\n";
    scratch.write("from.yaml", format!("{HEAD}{other}"));
    let [before, after] = ["v1", "v2"].map(|tag| format!("{HEAD}images: {{a: {tag}, b: v1}}\n"));
    pins(&before, &["--from", "from.yaml", "a"], &after, &scratch);
    for wrong in ["c", "b:v2"] {
        let run = scratch.opless(&["pin", "layer.yaml", "--from", "from.yaml", "b", wrong]);
        run.exits(2).says(&format!("from.yaml does not pin `{wrong}`"));
        assert_eq!(scratch.read("layer.yaml"), after);
    }
}

#[cfg(unix)]
#[test]
fn runs_at_the_same_time_lose_no_pin() {
    let scratch = &Scratch::new();
    scratch.write("layer.yaml", HEAD);
    std::thread::scope(|scope| {
        for number in 0..16 {
            let image = format!("app{number}:v2");
            scope.spawn(move || scratch.opless(&["pin", "layer.yaml", &image]).success());
        }
    });
    assert_eq!(scratch.read("layer.yaml").matches("v2").count(), 16);
}

#[test]
fn only_the_pin_is_dropped_in_any_layout() {
    let scratch = Scratch::new();
    for (before, after) in [
        ("images:\n  a: '1' # why\n  b: x # stays\n", "images:\n  b: x # stays\n"),
        ("images:\n  b: x\n  library/a: v1", "images:\n  b: x"),
        ("images: # all\n  a: v1\nnamespace: x\n", "images: {} # all\nnamespace: x\n"),
        ("images: {a: v1, b: x}\n", "images: {b: x}\n"),
        ("images: {é: x, \"a\": \"1\"} # why\n", "images: {é: x} # why\n"),
        ("images: {a: v1}\n", "images: {}\n"),
        ("images: {\n  b: x,\n  a: v1\n}\n", "images: {\n  b: x,\n}\n"),
        (
            "clusters:\n  eu:\n    images:\n      a: v1\n  us: {images: {a: v2}}\n",
            "clusters:\n  eu:\n    images: {}\n  us: {images: {}}\n",
        ),
    ] {
        for line_end in ["\n", "\r\n"] {
            let text = |body| format!("{HEAD}{body}").replace('\n', line_end);
            scratch
                .write("opless.yaml", text(before))
                .opless(&["pin", ".", "--drop", "a"])
                .success();
            assert_eq!(scratch.read("opless.yaml"), text(after));
        }
    }
    let text = format!("{HEAD}images: {{a: v1}}\n");
    let run = scratch.write("opless.yaml", &text).opless(&["pin", ".", "--drop", "a", "b"]);
    run.exits(2).says("pins `b`");
    assert_eq!(scratch.read("opless.yaml"), text);
}

#[test]
fn one_command_drops_the_pins_of_a_deleted_app() {
    let fleet = example("fleet");
    fleet.opless(&["render"]).success();
    std::fs::remove_file(fleet.path().join("apps/cart.yaml")).unwrap();
    let command = ["pin", "opless.yaml", "--drop", "registry.example.com/cart"];
    let both = format!("run `opless {}`, and then `opless prune`", command.join(" "));
    fleet.opless(&["render"]).exits(2).says(&both);
    let run = fleet.opless(&["prune"]).exits(2).says(&format!("`opless {}`", command.join(" ")));
    assert_eq!(run.stderr.matches("error:").count(), 1, "{run:?}");
    fleet.opless(&command).success().says("envs/dev.yaml").says("envs/prod.yaml");
    fleet.opless(&["prune"]).success();
    fleet.opless(&["render", "--strict"]).success();
}

#[test]
fn the_pin_of_an_image_that_still_runs_is_not_dropped() {
    let fleet = crate::support::example("fleet");
    let before = fleet.read("envs/prod.yaml");
    let run = fleet.opless(&["pin", "opless.yaml", "--drop", "registry.example.com/shop"]);
    run.exits(2).says("still runs `registry.example.com/shop`");
    assert_eq!(fleet.read("envs/prod.yaml"), before);
}
