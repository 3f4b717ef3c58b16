//! Whatever befalls `render -o`, every file stays whole, none outside the folder is touched, and
//! the next run repairs it.

use super::shop::{self, refused, tree};
use crate::support::{self, OPLESS, Run, Scratch};
use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

const WRITE: [&str; 3] = ["render", "-o", "out"];
const LEDGER: &str = "opless-ledger/local.txt";
const ADDRESS: &str = "out/local/retail/configmap_shop-address.yaml";

type Tree = BTreeMap<String, String>;

/// Two fleets, `a.yaml` and `b.yaml`, and their output. Going from one to the other creates,
/// updates and removes files.
fn two_fleets() -> (Scratch, [Tree; 2]) {
    let scratch = shop::project();
    scratch
        .write("pack/address.yaml.j2", "")
        .write("a.yaml", shop::fleet(0..40, 80))
        .write("b.yaml", shop::fleet(20..60, 81));
    let trees = [1, 0].map(|fleet| {
        assert!(start(&scratch, fleet).wait().unwrap().success());
        tree(scratch.path().join("out"))
    });
    // The ledger lies in the folder, and `--allow-prune` takes nothing out of it.
    let [mut b, a] = trees;
    b.insert(LEDGER.to_owned(), a[LEDGER].clone());
    (scratch, [a, b])
}

fn start(scratch: &Scratch, fleet: usize) -> Child {
    let args =
        ["render", ["a.yaml", "b.yaml"][fleet], "--packs", "pack", "-o", "out", "--allow-prune"];
    support::command(scratch.path()).args(args).stderr(Stdio::null()).spawn().unwrap()
}

#[test]
fn killed_at_a_hundred_moments() {
    let (scratch, trees) = two_fleets();
    let out = scratch.path().join("out");
    let mut random = fastrand::Rng::with_seed(8);
    let mut caught = 0;
    for round in 0..100 {
        let old = &trees[round % 2];
        let new = &trees[1 - round % 2];
        // The moment is when a file chosen by chance changes, so that it falls among the writes on
        // any machine.
        let names: Vec<&String> = old.keys().chain(new.keys()).collect();
        let watched = out.join(names[random.usize(..names.len())]);
        let before = fs::read(&watched).ok();
        let mut child = start(&scratch, 1 - round % 2);
        while fs::read(&watched).ok() == before && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_micros(50));
        }
        child.kill().unwrap();
        child.wait().unwrap();

        let left = tree(&out);
        caught += usize::from(left != *new);
        for (name, text) in left.iter().filter(|(name, _)| name.ends_with(".yaml")) {
            assert!(
                [old, new].iter().any(|tree| tree.get(name) == Some(text)),
                "{name} is not whole: {text}"
            );
        }
        assert!(
            old.keys().filter(|name| new.contains_key(*name)).all(|name| left.contains_key(name))
        );
        for listed in
            support::objects(&left["local/kustomization.yaml"])[0]["resources"].as_array().unwrap()
        {
            assert!(
                left.contains_key(&format!("local/{}", listed.as_str().unwrap())),
                "{listed} is listed, and gone"
            );
        }
        assert!(start(&scratch, 1 - round % 2).wait().unwrap().success());
        assert_eq!(tree(&out), *new);
        assert_eq!(fs::read_dir(out.join("local")).unwrap().count(), 5, "an empty folder is left");
    }
    assert!(caught > 0, "no run was caught in the middle");
}

#[test]
fn two_runs_at_once_leave_the_result_of_one() {
    let (scratch, trees) = two_fleets();
    for _ in 0..10 {
        let children = [0, 1, 0, 1].map(|fleet| start(&scratch, fleet));
        assert_eq!(children.map(|mut child| child.wait().unwrap().code()), [Some(0); 4]);
        assert!(trees.contains(&tree(scratch.path().join("out"))));
    }
}

#[test]
fn a_full_disk_loses_no_file() {
    let scratch = shop::project();
    scratch.opless(&WRITE).success();
    let before = tree(scratch.path().join("out"));
    scratch.write("resources.yaml", shop::RESOURCES.replace("last line", &"x".repeat(9000)));

    let run = Run::of(&mut shop::after("trap '' XFSZ && ulimit -f 4", &scratch, &WRITE));
    refused(run, "cannot write out/local/retail/configmap_banner.yaml: file too large")
        .says("run this again");
    assert_eq!(tree(scratch.path().join("out")), before);

    // The signal ends it in the middle of a write.
    Run::of(&mut shop::after("ulimit -c 0 && ulimit -f 4", &scratch, &WRITE)).exits(-1);
    let left = tree(scratch.path().join("out"));
    assert!(
        left.len() == before.len() + 1 && before.iter().all(|(name, text)| left[name] == *text)
    );
    scratch.opless(&WRITE).success().says("updated out/local/retail/configmap_banner.yaml");
    assert!(tree(scratch.path().join("out")).keys().eq(before.keys()));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_standard_output_is_an_error_and_a_full_standard_error_is_none() {
    let scratch = shop::project();
    for args in [&["render"][..], &["render", "--format", "json"], &["check", "--format", "json"]] {
        refused(
            Run::of(&mut shop::after("exec >/dev/full", &scratch, args)),
            "no space left on device",
        );
    }
    Run::of(&mut shop::after("exec 2>/dev/full", &scratch, &WRITE)).success();
    assert_eq!(tree(scratch.path().join("out")).len(), 4);
}

#[test]
fn a_closed_pipe_ends_each_command_quietly() {
    let scratch = shop::project();
    let commands: [(&[&str], i32); 7] = [
        (&["render"], 0),
        (&["render", "--format", "json"], 0),
        (&["check", "-o", "out"], 1),
        (&["status"], 0),
        (&["explain", ".", "Service/shop"], 0),
        (&["kinds"], 0),
        (&["completions", "bash"], 0),
    ];
    for (args, code) in commands {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = support::command(scratch.path()).args(args).stdout(writer).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(code) && !stderr.contains("pipe"),
            "{args:?}: {stderr}"
        );
    }
}

#[test]
fn a_folder_that_cannot_be_written_or_read_is_an_error() {
    let scratch = shop::project();
    let chmod = |path: &str, mode| {
        fs::set_permissions(scratch.path().join(path), Permissions::from_mode(mode)).unwrap()
    };
    scratch.opless(&WRITE).success();
    // Root may write anywhere, so then it runs as nobody, from a copy that nobody can reach.
    assert!(
        Command::new("cp")
            .arg(OPLESS)
            .arg(scratch.path().join(".opless"))
            .status()
            .unwrap()
            .success()
    );
    assert!(
        Command::new("chmod").args(["-R", "a+rX"]).arg(scratch.path()).status().unwrap().success()
    );
    let write = || {
        let mut command = Command::new(scratch.path().join(".opless"));
        if scratch.path().metadata().unwrap().uid() == 0 {
            command.uid(65534).gid(65534);
        }
        Run::of(command.current_dir(scratch.path()).args(WRITE))
    };
    let before = tree(scratch.path().join("out"));
    chmod("out/local/retail", 0o555);
    assert_eq!(write().success().stderr, "");
    scratch.write("resources.yaml", shop::RESOURCES.replace("8080", "9090"));
    refused(write(), "cannot write out/local/retail/service_shop.yaml: permission denied");
    chmod("out/local/retail", 0o000);
    refused(write(), "cannot read out/local/retail: permission denied");
    chmod("out/local/retail", 0o755);
    // Passed over, its resources would be pruned.
    fs::create_dir(scratch.path().join("more")).unwrap();
    chmod("more", 0o000);
    refused(write(), "cannot read more: permission denied");
    chmod("more", 0o755);
    assert_eq!(tree(scratch.path().join("out")), before);
}

#[test]
fn an_update_keeps_the_permissions_of_a_file() {
    let scratch = shop::project();
    scratch.opless(&WRITE).success();
    let file = scratch.path().join("out/local/retail/service_shop.yaml");
    fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
    scratch
        .write("resources.yaml", shop::RESOURCES.replace("8080", "9090"))
        .opless(&WRITE)
        .success()
        .says("updated");
    assert_eq!(file.metadata().unwrap().mode() & 0o777, 0o600);
}

#[test]
fn no_name_leads_out_of_the_folder() {
    for name in [
        "../../../x",
        "..",
        ".",
        "/tmp/x",
        "a/b",
        "..\\x",
        ".git",
        "kustomization.yaml",
        "\n",
        &"x".repeat(300),
    ] {
        for field in ["name", "namespace", "kind", "group", "cluster"] {
            let value = |own: &str, usual: &str| {
                if own == field { name.to_owned() } else { usual.to_owned() }
            };
            // Nothing checks the names of an encrypted object, so they reach the writer as they
            // are.
            let object = serde_json::json!({
                "apiVersion": format!("{}/v1", value("group", "a.example")),
                "kind": value("kind", "Thing"),
                "metadata": {
                    "name": value("name", "a"),
                    "namespace": value("namespace", "a"),
                    "annotations": {"opless.dev/cluster": value("cluster", "a")},
                },
                "sops": {"mac": "a"},
            });
            let scratch = Scratch::new();
            let render =
                || scratch.opless_with(&["render", "-", "-o", "a/b/c/out"], object.to_string());
            let run = render();
            let written = tree(scratch.path());
            assert!(
                written.keys().all(|file| file.starts_with("a/b/c/out/") && !file.contains("/.")),
                "{written:?}"
            );
            match run.code {
                0 => assert!(
                    written.len() >= 3 && render().success().stderr.is_empty(),
                    "{field} {name}"
                ),
                _ => assert!(written.is_empty() && run.code == 2, "{field} {name}: {run:?}"),
            }
        }
    }
}

#[test]
fn clusters_that_differ_only_in_case_are_refused() {
    let object = |cluster| {
        format!(
            "---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: a, annotations: \
             {{opless.dev/cluster: {cluster}}}}}}}\n"
        )
    };
    let run =
        Scratch::new().opless_with(&["render", "-", "-o", "out"], object("East") + &object("east"));
    refused(run, "only in letter case");
}

#[test]
fn no_link_in_the_folder_is_written_or_deleted_through() {
    for link in
        ["local", "local/retail", "local/retail/service_shop.yaml", "local/kustomization.yaml"]
    {
        let scratch = shop::project();
        let outside = Scratch::new();
        scratch.opless(&WRITE).success();
        let inside = scratch.path().join("out").join(link);
        let target = outside.path().join("target");
        fs::rename(&inside, &target).unwrap();
        symlink(&target, &inside).unwrap();
        let before = tree(outside.path());

        scratch.write(
            "resources.yaml",
            shop::RESOURCES.replace("8080", "9090").replace("banner", "other"),
        );
        refused(scratch.opless(&["prune", "-o", "out"]), &format!("out/{link} is in the way"));
        scratch
            .write("resources.yaml", "[]")
            .write("opless.yaml", format!("{}cluster: other\n", shop::PROJECT));
        scratch.opless(&["render", "-o", "out", "--allow-empty", "--allow-prune"]).success();
        assert!(tree(outside.path()) == before && inside.is_symlink(), "{link}");
    }
}

#[test]
fn files_of_others_are_never_overwritten_or_removed() {
    let scratch = shop::project();
    scratch.opless(&["render", "-o", "out/inner"]).success();
    scratch
        .write("out/README.md", "mine")
        .write("out/local/retail/configmap_mine.yaml", "mine: true\n");
    let before = tree(scratch.path().join("out"));
    scratch.opless(&WRITE).success();
    let after = tree(scratch.path().join("out"));
    assert!(before.iter().all(|(name, text)| after.get(name) == Some(text)), "{after:?}");

    scratch.write("out/local/retail/service_shop.yaml", "mine: true\n");
    refused(scratch.opless(&WRITE), "was not written by opless");
    assert_eq!(scratch.read("out/local/retail/service_shop.yaml"), "mine: true\n");
}

#[test]
fn a_damaged_manifest_that_should_be_held_is_never_dropped() {
    type Damage = fn(&Scratch, String);
    let damages: [(Damage, &str); 4] = [
        (
            |scratch, text| {
                _ = scratch.write(ADDRESS, format!("<<<<<<< HEAD\n{text}=======\n>>>>>>> b\n"))
            },
            "merge conflict",
        ),
        (
            |scratch, text| _ = scratch.write(ADDRESS, format!("---\n{text}")),
            "was not written by opless",
        ),
        (
            |scratch, text| _ = scratch.write(ADDRESS, &text[..text.find("metadata").unwrap()]),
            "is cut short",
        ),
        (
            |scratch, text| {
                fs::remove_file(scratch.write(".moved", text).path().join(ADDRESS)).unwrap();
                symlink("../../../.moved", scratch.path().join(ADDRESS)).unwrap();
            },
            "hides a manifest to hold",
        ),
    ];
    for (damage, message) in damages {
        let scratch = shop::project();
        scratch.opless(&WRITE).success();
        damage(&scratch, scratch.read(ADDRESS));
        refused(scratch.write("observed.yaml", shop::NOTHING_OBSERVED).opless(&WRITE), message);
        assert!(scratch.read("out/local/kustomization.yaml").contains("shop-address"));
    }
}
