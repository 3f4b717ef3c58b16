//! The cases under `fixtures/`, rendered by the real binary, for tests that pass the manifests on.

use super::{Scratch, files, objects, opless, repo};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// One case's manifests.
pub struct Rendered {
    /// `GROUP/CASE`.
    pub name: String,
    /// The manifests of each cluster.
    pub clusters: BTreeMap<String, Vec<Value>>,
}

/// Renders each case of `fixtures/GROUP` that expects no errors, in order of name.
/// Panics if one fails, or if there is none.
pub fn render(group: &str) -> Vec<Rendered> {
    let root = repo().join("fixtures");
    let mut rendered = Vec::new();
    for file in files(root.join(group)).iter().filter(|file| file.ends_with("case.yaml")) {
        let dir = file.parent().expect("a file has a folder");
        let name = dir
            .strip_prefix(&root)
            .expect("the case is a fixture")
            .to_string_lossy()
            .replace('\\', "/");
        let case = read(file).pop().unwrap_or_default();
        if !name.split('/').any(|part| part.starts_with('_')) && case["expect"]["errors"].is_null()
        {
            let clusters = render_case(group, dir, &case);
            rendered.push(Rendered { name, clusters });
        }
    }
    assert!(!rendered.is_empty(), "fixtures/{group} has no case that renders");
    rendered
}

/// A case in a scratch folder, since a render to a folder starts a ledger beside the project file.
pub struct CopiedCase(Scratch, PathBuf);

impl CopiedCase {
    pub fn folder(&self) -> PathBuf {
        self.0.path().join(&self.1)
    }
}

/// Also copies what the cases of its group share, which lies in folders that start with `_`.
pub fn copy_of(dir: &Path) -> CopiedCase {
    let scratch = Scratch::new();
    let name = dir.file_name().expect("a case has a name");
    for entry in
        fs::read_dir(dir.parent().expect("a case has a group")).expect("the group can be listed")
    {
        let entry = entry.expect("the group can be listed");
        if entry.file_name() == name || entry.file_name().to_string_lossy().starts_with('_') {
            scratch.copy(entry.path(), entry.file_name());
        }
    }
    CopiedCase(scratch, name.into())
}

fn render_case(group: &str, dir: &Path, case: &Value) -> BTreeMap<String, Vec<Value>> {
    let output = Scratch::new();
    let copy = copy_of(dir);
    let mut args =
        vec!["render", ".", "-o", output.path().to_str().expect("the scratch path is UTF-8")];
    args.extend(
        case["args"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|arg| arg.as_str().expect("`args` are strings")),
    );
    let named = args.iter().any(|arg| arg.rsplit('=').next() == Some("observed.yaml"));
    if !named && !dir.join("opless.yaml").exists() && dir.join("observed.yaml").exists() {
        args.extend(["--observed", "observed.yaml"]);
    }
    let pack = format!("--packs=builtin:{group}");
    if !dir.join("opless.yaml").exists() {
        args.push(&pack);
    }
    let run = opless(copy.folder(), &args);
    assert!(run.code == 0, "{} does not render: {run:?}", dir.display());

    let mut clusters = BTreeMap::<String, Vec<Value>>::new();
    for file in files(output.path()) {
        let parts: Vec<_> =
            file.strip_prefix(output.path()).expect("the file is in the output").iter().collect();
        let is_index = parts.len() <= 2 && file.ends_with("kustomization.yaml");
        if !is_index && file.extension().is_some_and(|extension| extension == "yaml") {
            clusters
                .entry(parts[0].to_string_lossy().into_owned())
                .or_default()
                .extend(read(&file));
        }
    }
    clusters
}

fn read(file: &Path) -> Vec<Value> {
    objects(
        &fs::read_to_string(file)
            .unwrap_or_else(|error| panic!("cannot read {}: {error}", file.display())),
    )
}
