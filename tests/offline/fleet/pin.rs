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
        (&["layer.yaml", "--from", "empty.yaml"], "has no `images` and no `packs`"),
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
