//! Several lists of packs in one lock, as the clusters of a fleet have.

use std::fs;
use std::path::Path;

use opless_data::source::Origin;
use opless_data::yaml;
use opless_engine::project::Settings;

use super::resolve::{UpdateNames, sync_one};
use super::{Network, UpdateScope};
use crate::files::Files;
use crate::git::{git, output};
use crate::load;

fn release(root: &Path, name: &str, version: &str, more: &str) {
    let kind = format!("{{group: example.com, kind: {name}, versions: [v1], schema: schema.yaml}}");
    let manifest = format!(
        "{{apiVersion: opless.dev/v1, kind: Pack, name: {name}, version: {version}, kinds: \
         [{kind}], {more}}}"
    );
    let source = root.join("source");
    let tag = format!("{name}/v{version}");
    fs::create_dir_all(source.join(name)).unwrap();
    fs::write(source.join(name).join("pack.yaml"), manifest).unwrap();
    for args in [&["init"][..], &["add", "-A"], &["commit", "-m", "next"], &["tag", &tag]] {
        let mut git = git(&source);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
        ]);
        output(git.args(args)).unwrap();
    }
}

/// Syncs one list for each range of `app`, each with `java`. Gives the version of `app` that each
/// list then loads.
fn versions(root: &Path, ranges: &[&str], update: UpdateScope) -> Vec<String> {
    let settings = |range: &&str| {
        let packs = format!(
            "[{{git: source, path: java}}, {{git: source, path: app, version: '{range}'}}]"
        );
        let project =
            format!("{{apiVersion: opless.dev/v1, kind: Project, resources: [], packs: {packs}}}");
        Settings::from_document(&yaml::read_one(&project, Origin::NONE).unwrap(), root).unwrap()
    };
    let (lists, files): (Vec<Settings>, _) =
        (ranges.iter().map(settings).collect(), Files::default());
    let names = UpdateNames { known: &mut Default::default(), are_all: true };
    sync_one(&lists, update, names, &Network { plain_http: None, progress: &|_| {} }, &files)
        .unwrap();
    lists
        .into_iter()
        .map(|settings| load::project(settings, &files).unwrap().packs[0].title())
        .collect()
}

#[test]
fn each_list_keeps_its_own_version_of_one_pack() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    release(root, "java", "1.0.0", "uses: [{name: app, git: source, path: app, version: '>=1'}]");
    release(root, "app", "1.4.0", "");
    assert_eq!(versions(root, &["^1.2", "^1.2"], UpdateScope::Nothing), ["app 1.4.0", "app 1.4.0"]);
    release(root, "app", "1.6.0", "");
    release(root, "app", "2.0.0", "");
    // The second list could take 1.6.0 too, and must not.
    assert_eq!(versions(root, &["^1.6", "^1.2"], UpdateScope::Nothing), ["app 1.6.0", "app 1.4.0"]);
    assert_eq!(versions(root, &["^2", "^1.2"], UpdateScope::Nothing), ["app 2.0.0", "app 1.4.0"]);
    assert_eq!(versions(root, &["^2", "^1.2"], UpdateScope::All), ["app 2.0.0", "app 1.6.0"]);
    assert_eq!(fs::read_dir(root.join("opless-packs")).unwrap().count(), 3);
}
