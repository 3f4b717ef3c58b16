//! Cases from `fixtures/` as data, so that a test can change one and write it out again.

use super::shop;
use crate::support::{self, Run, Scratch};
use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

#[derive(Clone)]
pub struct Case {
    pub folder: PathBuf,
    pub fails: bool,
    args: Vec<String>,
    /// The project file, less `resources` and `observed`.
    settings: Value,
    pub resources: Vec<Value>,
    /// Each file's cluster and documents.
    pub snapshots: Vec<(String, Vec<Value>)>,
}

/// The `pack.yaml` of each built-in pack.
pub fn packs() -> Vec<Value> {
    let files = support::files(support::repo().join("templates"));
    files
        .iter()
        .filter(|file| file.ends_with("pack.yaml"))
        .flat_map(|file| documents(file))
        .collect()
}

/// Up to `count` cases of each built-in pack that `wanted` takes, chosen by `seed`. `ALL_CASES=1`
/// takes them all.
pub fn cases(seed: u64, count: usize, wanted: impl Fn(&Case) -> bool) -> Vec<Case> {
    let count = if env::var_os("ALL_CASES").is_some() { usize::MAX } else { count };
    let mut chosen = Vec::new();
    for manifest in packs() {
        let pack = manifest["name"].as_str().unwrap();
        let mut files = support::files(support::repo().join("fixtures").join(pack));
        files.retain(|file| file.ends_with("case.yaml"));
        assert!(!files.is_empty(), "the pack {pack:?} has no cases");
        Rng::with_seed(seed).shuffle(&mut files);
        let cases = files.iter().map(|file| Case::read(file.parent().unwrap(), pack));
        chosen.extend(cases.filter(&wanted).take(count));
    }
    assert!(!chosen.is_empty(), "no case fits");
    chosen
}

/// Unlike `support::objects`, this keeps a `List` whole and resolves `<<`.
fn documents(file: &Path) -> Vec<Value> {
    let document = |document| {
        let mut value = serde_yaml::Value::deserialize(document).unwrap();
        value.apply_merge().unwrap();
        serde_json::to_value(value).unwrap()
    };
    let text = fs::read_to_string(file).unwrap();
    serde_yaml::Deserializer::from_str(&text)
        .map(document)
        .filter(|value| !value.is_null())
        .collect()
}

fn strings(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().map(|text| text.as_str().unwrap().to_owned()).collect()
}

/// JSON with its keys in an order chosen by chance.
fn shuffled_text(value: &Value, random: &mut Rng) -> String {
    match value {
        Value::Object(map) => {
            let mut entries: Vec<String> = map
                .iter()
                .map(|(key, value)| format!("{}: {}", json!(key), shuffled_text(value, random)))
                .collect();
            random.shuffle(&mut entries);
            format!("{{{}}}", entries.join(", "))
        }
        Value::Array(items) => {
            format!(
                "[{}]",
                items.iter().map(|item| shuffled_text(item, random)).collect::<Vec<_>>().join(", ")
            )
        }
        scalar => scalar.to_string(),
    }
}

impl Case {
    fn read(folder: &Path, pack: &str) -> Case {
        let case = documents(&folder.join("case.yaml")).remove(0);
        let mut settings = json!({"apiVersion": "opless.dev/v1", "kind": "Project"});
        if folder.join("opless.yaml").exists() {
            settings = documents(&folder.join("opless.yaml")).remove(0);
        } else if folder.join("observed.yaml").exists() {
            settings["observed"] = json!(["observed.yaml"]);
        }
        // A project has to list some of the built-in packs.
        if settings["packs"].is_null() {
            settings["packs"] = json!([format!("builtin:{pack}")]);
        }
        let mut take =
            |key: &str| settings.as_object_mut().unwrap().remove(key).map(|list| strings(&list));
        let listed = take("resources").unwrap_or(vec![".".to_owned()]);
        let observed = take("observed").unwrap_or_default();
        let mut snapshots = Vec::new();
        let mut others = vec![folder.join("case.yaml"), folder.join("opless.yaml")];
        for entry in &observed {
            let (cluster, file) = entry
                .split_once('=')
                .unwrap_or((settings["cluster"].as_str().unwrap_or("local"), entry));
            snapshots.push((cluster.to_owned(), documents(&folder.join(file))));
            others.push(folder.join(file));
        }
        let files = listed
            .iter()
            .map(|path| folder.join(path))
            .flat_map(|path| if path.is_dir() { support::files(path) } else { vec![path] });
        let resources =
            files.filter(|file| !others.contains(file)).flat_map(|file| documents(&file)).collect();
        let args = strings(&case["args"]);
        let fails = !case["expect"]["errors"].is_null();
        Case { folder: folder.to_owned(), fails, args, settings, resources, snapshots }
    }

    /// Replaces the project in `scratch` with this one, its files, documents and keys in an order
    /// chosen by chance. Its ledger stays.
    pub fn write(&self, scratch: &Scratch, random: &mut Rng) {
        _ = fs::remove_dir_all(scratch.path().join("in/resources"));
        let mut files = BTreeMap::<String, Vec<Value>>::new();
        let mut observed = Vec::new();
        for resource in &self.resources {
            let name = format!("in/resources/{}/{}.yaml", random.alphabetic(), random.u8(..2));
            let name = files
                .keys()
                .next()
                .filter(|_| random.bool())
                .cloned()
                .unwrap_or(name.to_lowercase());
            files.entry(name).or_default().push(resource.clone());
        }
        for (index, (cluster, documents)) in self.snapshots.iter().enumerate() {
            let mut documents = documents.clone();
            for (document, key) in
                (0..documents.len()).flat_map(|index| [(index, "items"), (index, "covers")])
            {
                if let Some(list) = documents[document].get_mut(key).and_then(Value::as_array_mut) {
                    random.shuffle(list);
                }
            }
            files.insert(format!("in/{index}.yaml"), documents);
            observed.push(format!("{cluster}={index}.yaml"));
        }
        let mut settings = self.settings.clone();
        (settings["resources"], settings["observed"]) = (json!(["resources"]), json!(observed));
        files.insert("in/opless.yaml".to_owned(), vec![settings]);
        for (name, mut documents) in files {
            random.shuffle(&mut documents);
            let text: String = documents
                .iter()
                .map(|value| format!("---\n{}\n", shuffled_text(value, random)))
                .collect();
            scratch.write(name, text);
        }
    }

    /// `opless COMMAND in ARGS`, on the project in `scratch`.
    pub fn command(&self, scratch: &Scratch, name: &str, args: &[&str]) -> std::process::Command {
        let mut command = support::command(scratch.path());
        command.args([name, "in"]).args(args).args(&self.args);
        command
    }

    /// Renders the project in `scratch` to the folder `out` there. Gives the run, and all that the
    /// folder then holds.
    pub fn render(&self, scratch: &Scratch, out: &str) -> (Run, BTreeMap<String, String>) {
        (
            Run::of(&mut self.command(scratch, "render", &["-o", out])),
            shop::tree(scratch.path().join(out)),
        )
    }

    /// What the case gives as it stands in `fixtures/`.
    pub fn expected(&self) -> BTreeMap<String, String> {
        let out = Scratch::new();
        let copy = support::cases::copy_of(&self.folder);
        let mut command = support::command(copy.folder());
        command.args(["render", "-o"]).arg(out.path()).args(&self.args);
        if !self.args.iter().any(|arg| arg.starts_with("--packs")) {
            for pack in strings(&self.settings["packs"]) {
                command.args(["--packs", &pack]);
            }
        }
        if !self.folder.join("opless.yaml").exists() && !self.snapshots.is_empty() {
            command.args(["--observed", "observed.yaml"]);
        }
        Run::of(&mut command).success();
        // With no project file, the ledger lies in the output folder.
        _ = fs::remove_dir_all(out.path().join("opless-ledger"));
        shop::tree(out.path())
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.folder.strip_prefix(support::repo()).unwrap().display().fmt(f)
    }
}
