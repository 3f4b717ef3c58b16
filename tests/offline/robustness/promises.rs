//! The six promises, over a seeded sample of every built-in pack's cases. `ALL_CASES=1` runs them
//! over all cases.

use super::sample::{self, Case};
use super::shop;
use crate::support::{self, Run, Scratch};
use fastrand::Rng;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;

fn written(case: &Case, random: &mut Rng) -> Scratch {
    let scratch = Scratch::new();
    case.write(&scratch, random);
    scratch
}

/// `case`, with the ledger and the output folder that `earlier` has.
fn laid_over(earlier: &Scratch, case: &Case, random: &mut Rng) -> Scratch {
    let scratch = Scratch::new();
    case.write(scratch.copy(earlier.path(), ""), random);
    scratch
}

fn has_facts(case: &Case) -> bool {
    !case.fails && !case.snapshots.is_empty()
}

/// The JSON Pointer of everything inside `value`.
fn pointers(value: &Value) -> Vec<String> {
    let parts: Vec<(String, &Value)> = match value {
        Value::Object(map) => map
            .iter()
            .map(|(key, part)| (key.replace('~', "~0").replace('/', "~1"), part))
            .collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, part)| (index.to_string(), part)).collect()
        }
        _ => Vec::new(),
    };
    let below = |(step, part): (String, &Value)| {
        [String::new()].into_iter().chain(pointers(part)).map(move |rest| format!("/{step}{rest}"))
    };
    parts.into_iter().flat_map(below).collect()
}

fn manifests(tree: &BTreeMap<String, String>) -> Vec<Value> {
    tree.values().flat_map(|text| support::objects(text)).collect()
}

#[test]
fn pure_no_order_thread_count_or_environment_changes_a_byte() {
    let mut random = Rng::with_seed(1);
    for case in sample::cases(1, 4, |case| !case.fails) {
        let expected = case.expected();
        for (threads, locale, zone) in
            [("1", "tr_TR.UTF-8", "Asia/Kathmandu"), ("7", "C", "America/Adak")]
        {
            let scratch = written(&case, &mut random);
            let variables =
                [("RAYON_NUM_THREADS", threads), ("LC_ALL", locale), ("TZ", zone), ("HOME", zone)];
            Run::of(case.command(&scratch, "render", &["-o", "out"]).env_clear().envs(variables))
                .success();
            assert_eq!(shop::tree(scratch.path().join("out")), expected, "{case}");
        }
    }
}

#[test]
fn quiet_the_same_meaning_touches_no_file() {
    let mut random = Rng::with_seed(2);
    for case in sample::cases(2, 3, |case| !case.fails) {
        let scratch = written(&case, &mut random);
        case.render(&scratch, "out").0.success();
        let stamps = || {
            let stamp = |file| {
                fs::metadata(file)
                    .map(|file| (file.ino(), file.ctime(), file.ctime_nsec()))
                    .unwrap()
            };
            support::files(scratch.path().join("out")).into_iter().map(stamp).collect::<Vec<_>>()
        };
        let before = stamps();
        case.write(&scratch, &mut random);
        let again = case.render(&scratch, "out").0.success();
        assert!(stamps() == before && !again.stderr.contains(" out/"), "{case}: {again:?}");
        Run::of(&mut case.command(&scratch, "check", &["-o", "out"])).success();
    }
}

#[test]
fn values_are_never_text() {
    let payloads = [
        "\ninjected: 1\n---\ninjected: 1\n",
        "\", injected: \"",
        "', injected: '",
        " #{{ 6 * 7070 }}: [",
        "\u{FDD0}0\u{FDD1}",
    ];
    let mut random = Rng::with_seed(3);
    let mut placed = 0;
    for case in sample::cases(3, 4, |case| !case.fails) {
        let resources = json!(case.resources);
        let mut texts = pointers(&resources);
        texts.retain(|pointer| {
            pointer.contains("/spec/") && resources.pointer(pointer).is_some_and(Value::is_string)
        });
        for pointer in random.choose_multiple(texts, 4) {
            let mut resources = resources.clone();
            let mut spoilt = case.clone();
            let text = resources.pointer_mut(&pointer).unwrap();
            let new = format!("{}{}", text.as_str().unwrap(), random.choice(payloads).unwrap());
            *text = json!(new);
            spoilt.resources = resources.as_array().unwrap().clone();
            let (run, tree) = spoilt.render(&written(&spoilt, &mut random), "out");
            assert!(
                run.code == 0 || (run.code == 2 && tree.is_empty()),
                "{case} {pointer}: {run:?}"
            );
            let output = json!(manifests(&tree));
            for inner in pointers(&output) {
                let text = output.pointer(&inner).and_then(Value::as_str).unwrap_or("");
                assert!(
                    !inner.ends_with("/injected") && !text.contains("42420"),
                    "{case} {pointer} gave {inner}"
                );
                placed += usize::from(text.contains(&new));
            }
        }
    }
    assert!(placed > 0, "no payload reached a manifest");
}

#[test]
fn valid_an_error_prints_and_writes_nothing() {
    let mut random = Rng::with_seed(4);
    for case in sample::cases(4, 4, |case| case.fails) {
        let scratch = Scratch::new();
        shop::project()
            .opless(&["render", "-o", scratch.path().join("out").to_str().unwrap()])
            .success();
        let before = shop::tree(scratch.path().join("out"));
        case.write(&scratch, &mut random);
        let (run, after) = case.render(&scratch, "out");
        assert!(run.code == 2 && after == before, "{case}: {run:?}");
        shop::refused(Run::of(&mut case.command(&scratch, "render", &[])), "error");
    }
}

/// The objects in a snapshot or a dump.
fn items(documents: &[Value]) -> Vec<Value> {
    let of = |document: &Value| match document["kind"].as_str() {
        Some("Snapshot" | "List") => document["items"].as_array().cloned().unwrap_or_default(),
        _ => vec![document.clone()],
    };
    documents.iter().flat_map(of).collect()
}

/// Whether `object` is of a kind that no API server serves, so that it is in no cluster's dump.
fn is_external(object: &Value) -> bool {
    static OBSERVED: LazyLock<Vec<Value>> = LazyLock::new(|| {
        sample::packs()
            .iter()
            .flat_map(|pack| pack["observes"].as_array().cloned().unwrap_or_default())
            .collect()
    });
    OBSERVED.iter().any(|entry| entry["external"] == true && entry["kind"] == object["kind"])
}

/// `case` with what it knows of each cluster as one raw dump, and its external facts as another.
fn dumped(case: &Case) -> Case {
    let mut dumps = BTreeMap::<(String, bool), Vec<Value>>::new();
    for (cluster, documents) in &case.snapshots {
        dumps.entry((cluster.clone(), false)).or_default();
        for item in items(documents) {
            dumps.entry((cluster.clone(), is_external(&item))).or_default().push(item);
        }
    }
    let list = |((cluster, _), items)| {
        (cluster, vec![json!({"apiVersion": "v1", "kind": "List", "items": items})])
    };
    let mut dumped = case.clone();
    dumped.snapshots = dumps.into_iter().map(list).collect();
    dumped
}

/// `case`, which is [`dumped`], with the snapshots that `observe` makes of its clusters' dumps.
fn observed(case: &Case, random: &mut Rng) -> Case {
    let scratch = written(case, random);
    let mut from = Vec::new();
    let mut indexes = Vec::new();
    for (index, (cluster, documents)) in case.snapshots.iter().enumerate() {
        if !items(documents).iter().any(is_external) {
            fs::rename(
                scratch.path().join(format!("in/{index}.yaml")),
                scratch.path().join(format!("{index}.json")),
            )
            .unwrap();
            from.push(format!("--from={cluster}={index}.json"));
            indexes.push(index);
        }
    }
    let run = Run::of(case.command(&scratch, "observe", &[]).args(from));
    assert!(run.code == 0, "{case}: {run:?}");
    let mut observed = case.clone();
    for index in indexes {
        observed.snapshots[index].1 = support::objects(&scratch.read(format!("in/{index}.yaml")));
        assert_eq!(observed.snapshots[index].1[0]["kind"], "Snapshot");
    }
    observed
}

#[test]
fn a_raw_dump_and_its_trimmed_snapshot_render_alike() {
    let mut random = Rng::with_seed(5);
    for case in sample::cases(5, 4, has_facts).iter().map(dumped) {
        let (from_dump, expected) = case.render(&written(&case, &mut random), "out");
        let trimmed = observed(&case, &mut random);
        let (run, tree) = trimmed.render(&written(&trimmed, &mut random), "out");
        assert!(run.code == from_dump.code, "{case}: {from_dump:?}\n{run:?}");
        assert_eq!(tree, expected, "{case}");
    }
}

/// `case` with less known, in each way that there is: without a file, a kind, a question or a kept
/// field.
fn with_one_fact_unknown(case: &Case) -> Vec<(String, Case)> {
    let mut variants = Vec::new();
    for (index, (cluster, documents)) in case.snapshots.iter().enumerate() {
        let mut add = |what: String, change: &dyn Fn(&mut Value)| {
            let mut less = case.clone();
            less.snapshots[index].1.iter_mut().for_each(change);
            variants.push((format!("{what} in {cluster}"), less));
        };
        let retain = |document: &mut Value, key: &str, keep: &dyn Fn(&Value) -> bool| {
            document
                .get_mut(key)
                .and_then(Value::as_array_mut)
                .into_iter()
                .for_each(|list| list.retain(keep));
        };
        add("every fact".to_owned(), &|document| {
            ["items", "covers"].iter().for_each(|key| retain(document, key, &|_| false))
        });
        for item in items(documents) {
            add(format!("{} {}", item["kind"], item["metadata"]["name"]), &|document| {
                let is_snapshot = document["kind"] == "Snapshot";
                retain(document, "covers", &|cover| cover["kind"] != item["kind"]);
                // A dump that holds any object of a kind says that the rest are absent.
                retain(document, "items", &|other| {
                    if is_snapshot { *other != item } else { other["kind"] != item["kind"] }
                });
            });
        }
        for cover in documents.iter().flat_map(|document| document["covers"].as_array()).flatten() {
            add(cover.to_string(), &|document| retain(document, "covers", &|other| other != cover));
        }
        for (kind, fields) in
            documents.iter().flat_map(|document| document["fields"].as_object()).flatten()
        {
            for field in fields.as_array().unwrap() {
                add(format!("{kind} {field}"), &|document| {
                    retain(&mut document["fields"], kind, &|other| other != field)
                });
            }
        }
    }
    variants
}

#[test]
fn not_knowing_never_withdraws_a_manifest_from_the_output_folder() {
    let mut random = Rng::with_seed(6);
    let mut held = 0;
    for case in sample::cases(6, 3, has_facts) {
        let known = written(&case, &mut random);
        let (run, before) = case.render(&known, "out");
        run.success();
        for (fact, less) in random.choose_multiple(with_one_fact_unknown(&case), 4) {
            let (run, after) = less.render(&laid_over(&known, &less, &mut random), "out");
            let lost: Vec<_> = before.keys().filter(|file| !after.contains_key(*file)).collect();
            assert!(
                lost.is_empty() && [0, 2].contains(&run.code),
                "{case} without {fact} loses {lost:?}: {run:?}"
            );
            held += usize::from(run.stderr.contains("is held"));
        }
    }
    assert!(held > 0, "nothing was held");
}

#[test]
fn an_object_that_vanishes_from_the_cluster_withdraws_no_manifest() {
    let mut random = Rng::with_seed(9);
    for case in sample::cases(9, 3, has_facts) {
        let known = written(&case, &mut random);
        let (_, before) = case.render(&known, "out");
        for gone in random
            .choose_multiple(case.snapshots.iter().flat_map(|(_, documents)| items(documents)), 3)
        {
            let mut less = case.clone();
            for document in less.snapshots.iter_mut().flat_map(|(_, documents)| documents) {
                if let Some(items) = document.get_mut("items").and_then(Value::as_array_mut) {
                    items.retain(|item| *item != gone);
                }
            }
            let (run, after) = less.render(&laid_over(&known, &less, &mut random), "out");
            let lost: Vec<_> = before.keys().filter(|file| !after.contains_key(*file)).collect();
            assert!(
                lost.is_empty() && [0, 2].contains(&run.code),
                "{case} without {gone} loses {lost:?}: {run:?}"
            );
        }
    }
}

#[test]
fn with_no_content_to_hold_not_knowing_is_refused() {
    let mut random = Rng::with_seed(7);
    let mut refused = 0;
    for case in sample::cases(7, 3, has_facts) {
        let known = written(&case, &mut random);
        let (_, before) = case.render(&known, "out");
        fs::remove_dir_all(known.path().join("out")).unwrap();
        for (fact, less) in random.choose_multiple(with_one_fact_unknown(&case), 4) {
            let (run, after) = less.render(&laid_over(&known, &less, &mut random), "out");
            let lost: Vec<_> = before.keys().filter(|file| !after.contains_key(*file)).collect();
            assert!(
                run.code == 2 || (run.code == 0 && lost.is_empty()),
                "{case} without {fact} loses {lost:?}: {run:?}"
            );
            refused += usize::from(run.stderr.contains("its content is not known"));
        }
    }
    assert!(refused > 0, "nothing was in danger");
}

#[test]
fn no_built_in_pack_renders_secret_material() {
    for pack in sample::packs() {
        assert!(
            pack["renders"].as_array().unwrap().iter().all(|kind| kind["kind"] != "Secret"),
            "{}",
            pack["name"]
        );
    }
    let has_inline_keys =
        |case: &Case| !case.fails && json!(case.resources).to_string().contains("\"content\":");
    for case in sample::cases(8, 3, |case| !case.fails).into_iter().chain(sample::cases(
        8,
        3,
        has_inline_keys,
    )) {
        let resources = json!(case.resources);
        let inline =
            pointers(&resources).into_iter().filter(|pointer| pointer.ends_with("/content"));
        let mut secrets: Vec<&str> =
            inline.filter_map(|pointer| resources.pointer(&pointer)?.as_str()).collect();
        secrets.extend(["PRIVATE KEY", "client-key-data"]);
        let mut rendered = manifests(&case.expected());
        rendered.retain(|manifest| manifest["metadata"]["labels"]["opless.dev/pack"].is_string());
        let text = json!(rendered).to_string();
        assert!(secrets.iter().all(|secret| !text.contains(secret)), "{case}");
    }
}
