//! Files as people, editors and git save them give what the clean file gives; their usual slips are
//! named.

use super::shop::{self, OBSERVED, PROJECT, RESOURCES, refused};
use crate::support::{self, Scratch};
use serde_json::{Value, json};
use std::fs;
use std::os::unix::fs::symlink;

const INPUTS: [(&str, &str); 3] =
    [("resources.yaml", RESOURCES), ("observed.yaml", OBSERVED), ("opless.yaml", PROJECT)];

fn crlf(text: &str) -> String {
    text.replace('\n', "\r\n")
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

/// The one object of `text`, or a `List` of several.
fn as_json(text: &str) -> Value {
    match &support::objects(text)[..] {
        [only] => only.clone(),
        items => json!({"apiVersion": "v1", "kind": "List", "items": items}),
    }
}

/// As Python and PowerShell write JSON.
fn escaped(json: &str) -> String {
    let escape = |unit: u16| {
        if unit < 128 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") }
    };
    json.encode_utf16().map(escape).collect::<String>().replace('/', "\\/")
}

/// The forms that any text file may have, templates too.
fn encodings(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    vec![
        ("a byte-order mark", format!("\u{FEFF}{text}").into()),
        ("CRLF", crlf(text).into()),
        ("mixed line ends", text.replacen('\n', "\r\n", 3).into()),
        ("CR", text.replace('\n', "\r").into()),
        ("UTF-16 from PowerShell", utf16(&format!("\u{FEFF}{}", crlf(text)), u16::to_le_bytes)),
        ("big-endian UTF-16", utf16(&format!("\u{FEFF}{text}"), u16::to_be_bytes)),
        ("no final newline", text.trim_end().into()),
    ]
}

fn layouts(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let json = format!("{:#}\n", as_json(text));
    let forms = [
        ("a leading separator", format!("---\n{text}")),
        ("a trailing separator", format!("{text}---\n")),
        ("empty documents", format!("---\n---\n# nothing\n\n--- # here\n{text}---\n\n---\n")),
        ("a directive and an end marker", format!("%YAML 1.1\n---\n{text}...\n")),
        (
            "comments",
            format!("# first\n\n{}# last", text.replace("\nkind:", " # why\n  # how\nkind:")),
        ),
        ("trailing blanks", text.replace("\nkind:", " \t\nkind:")),
        (
            "anchors and merge keys",
            text.replace("\nkind: ", "\n<<: &type\n  kind: ")
                .replace("\nmetadata:", "\n<<: *type\nmetadata:"),
        ),
        ("JSON", json.clone()),
        ("JSON on one line", as_json(text).to_string()),
        ("JSON with tabs", json.replace("  ", "\t")),
        ("JSON with escapes", escaped(&json)),
    ];
    forms.into_iter().map(|(name, text)| (name, text.into())).collect()
}

#[track_caller]
fn assert_renders(scratch: &Scratch, expected: &str, what: &str) {
    let run = scratch.opless(&["render"]);
    assert!(run.code == 0 && run.stdout == expected && run.stderr.is_empty(), "{what}: {run:?}");
}

#[test]
fn resources_snapshots_and_the_project_file_read_alike_in_every_form() {
    let expected = shop::rendered();
    for (file, text) in INPUTS {
        for (form, bytes) in encodings(text).into_iter().chain(layouts(text)) {
            assert_renders(
                shop::project().write(file, bytes),
                &expected,
                &format!("{file} with {form}"),
            );
        }
    }
}

#[test]
fn packs_and_templates_read_alike_in_every_encoding() {
    let expected = shop::rendered();
    for index in 0..encodings("").len() {
        let scratch = Scratch::new();
        let mut what = "";
        for (file, text) in shop::FILES {
            let (form, bytes) = encodings(text).swap_remove(index);
            scratch.write(file, bytes);
            what = form;
        }
        assert_renders(&scratch, &expected, what);
    }
}

#[test]
fn standard_input_reads_alike_in_every_encoding() {
    let expected = shop::rendered();
    let flags = ["--packs", "pack", "--observed", "observed.yaml", "-n", "retail"];
    let args =
        [&["render", "-", "--set", "web.motto=première ligne\nlast line\n"], &flags[..]].concat();
    for (form, bytes) in encodings(RESOURCES) {
        assert_eq!(shop::project().opless_with(&args, bytes).success().stdout, expected, "{form}");
    }
}

#[test]
fn lists_and_kubectl_output_read_as_their_objects() {
    let expected = shop::rendered();
    for (file, text) in &INPUTS[..2] {
        let mut items = support::objects(text);
        for item in &mut items {
            let applied = item.to_string();
            let metadata = &mut item["metadata"];
            metadata["annotations"] =
                json!({"kubectl.kubernetes.io/last-applied-configuration": applied});
            metadata["managedFields"] =
                json!([{"manager": "kubectl", "fieldsV1": {"f:spec": {".": {}}}}]);
            metadata["creationTimestamp"] = json!("2030-01-02T03:04:05Z");
            metadata["resourceVersion"] = json!("812");
            metadata["generation"] = json!(3);
            metadata["uid"] = json!("5f0c7c1e-0000-4000-8000-000000000000");
            item["status"]["conditions"] = json!([{"type": "Ready", "status": "True"}]);
        }
        let list = json!({
            "apiVersion": "v1",
            "kind": "List",
            "metadata": {"resourceVersion": ""},
            "items": items,
        });
        let forms = [
            ("a YAML List", serde_yaml::to_string(&list).unwrap()),
            ("a JSON List", format!("{list:#}")),
            (
                "a List in a List",
                json!({"apiVersion": "v1", "kind": "List", "items": [list]}).to_string(),
            ),
        ];
        for (form, text) in forms {
            assert_renders(
                shop::project().write(file, text),
                &expected,
                &format!("{file} as {form}"),
            );
        }
    }
}

#[test]
fn any_name_and_extension_will_do() {
    let expected = shop::rendered();
    let moved = |from: &str, to: &str| {
        let scratch = shop::project();
        let text = scratch.read(from);
        fs::remove_file(scratch.path().join(from)).unwrap();
        scratch.write(to, text);
        scratch
    };
    for name in ["a.yml", "A.YAML", "a.Yml", "a.json", "mes données/café crème (1).yaml", "-a.yaml"]
    {
        assert_renders(&moved("resources.yaml", name), &expected, name);
        let project = PROJECT.replace("observed.yaml", &format!("\"{name}\""));
        assert_renders(moved("observed.yaml", name).write("opless.yaml", project), &expected, name);
    }
    for name in ["opless.yml", "opless.YAML", "opless.json"] {
        assert_renders(&moved("opless.yaml", name), &expected, name);
    }
    let outer = Scratch::new();
    outer.copy(shop::project().path(), "mon projet é");
    assert_eq!(outer.opless(&["render", "mon projet é"]).success().stdout, expected);
}

#[test]
fn links_are_followed_and_a_file_reached_twice_is_read_once() {
    let expected = shop::rendered();
    for name in ["resources.yaml", "observed.yaml", "opless.yaml", "pack", "pack/service.yaml.j2"] {
        let scratch = shop::project();
        let elsewhere = Scratch::new();
        let link = scratch.path().join(name);
        let target = elsewhere.path().join("target");
        fs::rename(&link, &target).unwrap();
        symlink(&target, &link).unwrap();
        assert_renders(&scratch, &expected, name);
    }
    let scratch = shop::project();
    symlink("resources.yaml", scratch.path().join("again.yaml")).unwrap();
    symlink("observed.yaml", scratch.path().join("latest.yaml")).unwrap();
    assert_renders(&scratch, &expected, "second names");
    symlink("gone.yaml", scratch.path().join("broken.yaml")).unwrap();
    refused(scratch.opless(&["render"]), "cannot read broken.yaml: no such file");
}

#[test]
fn an_output_folder_with_crlf_is_up_to_date_and_holds_the_same_manifest() {
    let scratch = shop::project();
    scratch.write("opless.yaml", format!("{PROJECT}output: out\n")).opless(&["render"]).success();
    for (file, text) in shop::tree(scratch.path().join("out")) {
        scratch.write(format!("out/{file}"), format!("\u{FEFF}{}", crlf(&text)));
    }
    let before = shop::tree(scratch.path().join("out"));
    scratch.opless(&["check"]).success();
    assert_eq!(scratch.opless(&["render"]).success().stderr, "");
    scratch
        .write("observed.yaml", shop::NOTHING_OBSERVED)
        .opless(&["render"])
        .success()
        .says("is held");
    assert_eq!(scratch.opless(&["render", "-o", "-"]).success().stdout, shop::rendered());
    assert_eq!(shop::tree(scratch.path().join("out")), before);
}

#[test]
fn a_sops_secret_passes_through_with_every_value_intact() {
    let text = "\
apiVersion: v1
kind: Secret
metadata:
    name: db
type: Opaque
data:
    password: ENC[AES256_GCM,data:3q2+7w==,iv:AAEC/w+=,tag:Zm9v,type:str]
stringData:
    port: ENC[AES256_GCM,data:MTIz,iv:AAED,tag:YmFy,type:int]
sops:
    kms: []
    age:
        - recipient: age1example
          enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24=
            -----END AGE ENCRYPTED FILE-----
    lastmodified: \"2030-01-02T03:04:05Z\"
    mac: ENC[AES256_GCM,data:bWFj,iv:AAEE,tag:YmF6,type:str]
    encrypted_regex: ^(data|stringData)$
    version: 3.9.0
";
    let scratch = shop::project();
    scratch.write("db.yaml", crlf(text));
    let printed = scratch.opless(&["render", "--strict"]).success().objects();
    let mut expected = support::objects(text);
    expected[0]["metadata"]["namespace"] = "retail".into();
    assert_eq!(support::find(&printed, "Secret", "db"), &expected[0]);
    scratch.opless(&["render", "-o", "out"]).success();
    assert_eq!(support::objects(&scratch.read("out/local/retail/secret_db.yaml")), expected);
}

#[test]
fn each_usual_slip_is_named_at_its_line() {
    let slips = [
        ("extra:\n\tkey: value\n", 2, "indented with a tab"),
        ("extra:\n  key: 1\n\tother: 2\n", 3, "indented with a tab"),
        ("extra: \u{201C}value\u{201D}\n", 1, "curly quotes"),
        ("extra: \u{2018}a: b\u{2019}\n", 1, "curly quotes"),
        ("\u{201C}extra\u{201D}: value\n", 1, "curly quotes"),
        ("extra:\n\u{A0}\u{A0}key: value\n", 2, "no-break"),
        ("extra:\u{A0}value\n", 1, "no-break"),
        ("extra: value\u{A0}\n", 1, "no-break"),
        ("<<<<<<< HEAD\nextra: 1\n=======\nextra: 2\n>>>>>>> topic\n", 1, "merge conflict"),
        ("extra: 1\nextra: 2\n", 2, "the key `extra` is repeated"),
    ];
    for (file, text) in INPUTS {
        let (first, rest) = text.split_once('\n').unwrap();
        for (slip, line, cause) in slips {
            let run =
                shop::project().write(file, format!("{first}\n{slip}{rest}")).opless(&["render"]);
            refused(run, cause).says(&format!("{file}:{}:", line + 1));
        }
    }
}

#[test]
fn json_objects_in_a_row_are_named() {
    let text: String =
        support::objects(RESOURCES).iter().map(|object| format!("{object}\n")).collect();
    refused(
        shop::project().write("resources.yaml", text).opless(&["render"]),
        "a second JSON object starts here",
    );
}

#[test]
fn a_damaged_file_is_an_error_and_never_a_shorter_one() {
    for (file, text) in INPUTS {
        let utf32 =
            format!("\u{FEFF}{text}").chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
        let damages: [(Vec<u8>, &str); 6] = [
            ([b"# caf\xE9\n", text.as_bytes()].concat(), "line 1 is not valid UTF-8"),
            (text.replacen("\nkind", "\n\0kind", 1).into(), "line 2 holds a zero byte"),
            (vec![0; 300], "holds a zero byte"),
            (utf32, "UTF-16"),
            (utf16("kind: List\n", u16::to_le_bytes), "UTF-16 with a byte-order mark"),
            (
                "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n".into(),
                "git lfs pull",
            ),
        ];
        for (bytes, cause) in damages {
            refused(shop::project().write(file, bytes).opless(&["render"]), cause).says(file);
        }
    }
}
