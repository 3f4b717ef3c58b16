//! Small packs with versions, and projects that use them.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use super::{Scratch, files, find};

/// Writes the pack `name` to the folder of that name. `more` is added to its `pack.yaml`. Its kind
/// is the name with a capital, and renders a ConfigMap that holds the version.
pub fn pack(scratch: &Scratch, name: &str, version: &str, more: &str) {
    let kind = name[..1].to_uppercase() + &name[1..];
    let manifest = format!(
        "apiVersion: opless.dev/v1\nkind: Pack\nname: {name}\nversion: {version}\n{more}\n\
         renders: [{{apiVersion: v1, kind: ConfigMap}}]\nkinds:\n  - {{group: example.com, \
         kind: {kind}, versions: [v1], schema: schema.yaml, templates: \
         [parts/map.yaml.j2]}}\n"
    );
    let template = format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{{{ metadata.name }}}}\n\
         data:\n  version: \"{version}\"\n"
    );
    scratch
        .write(format!("{name}/pack.yaml"), manifest)
        .write(format!("{name}/schema.yaml"), "type: object\n")
        .write(format!("{name}/parts/map.yaml.j2"), template);
}

pub const WEB: &str = "apiVersion: example.com/v1\nkind: App\nmetadata: {name: web}\n";

/// A project with one App, whose `packs` has these entries.
pub fn project(packs: &str) -> Scratch {
    let project = Scratch::new();
    project.write("web.yaml", WEB);
    set_packs(&project, packs);
    project
}

pub fn set_packs(project: &Scratch, packs: &str) {
    project.write(
        "opless.yaml",
        format!("apiVersion: opless.dev/v1\nkind: Project\npacks: [{packs}]\n"),
    );
}

/// The version of the pack that renders the App.
#[track_caller]
pub fn rendered_version(project: &Scratch) -> String {
    let objects = project.opless(&["render", "--strict"]).success().objects();
    assert_eq!(objects.len(), 1);
    find(&objects, "ConfigMap", "web")["data"]["version"].as_str().unwrap().to_owned()
}

/// Every file, with its bytes.
pub fn state(scratch: &Scratch) -> BTreeMap<PathBuf, Vec<u8>> {
    files(scratch.path()).into_iter().map(|file| (file.clone(), fs::read(file).unwrap())).collect()
}

/// The names in `opless-packs`.
pub fn copies(project: &Scratch) -> Vec<String> {
    let entries = fs::read_dir(project.path().join("opless-packs")).into_iter().flatten();
    let mut names: Vec<String> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Asserts that the command fails with `text`, and changes no file. Gives what it said.
#[track_caller]
pub fn fails(project: &Scratch, args: &[&str], text: &str) -> String {
    let before = state(project);
    let run = project.opless(args).exits(2).says(text);
    assert!(run.stdout.is_empty() && state(project) == before, "{run:?}");
    run.stderr
}
