//! Gets one chart as an archive. `helm` and `git` do the transfer, so the user's logins apply.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use opless_data::diagnostic::{Diagnostic, quote};
use opless_engine::chart::{ChartPlace, PublishedChart};
use opless_engine::pack::{Location, Pick};
use regex::Regex;

use super::Network;
use super::git::GitClient;
use crate::charts::{ChartContents, ChartOutline, Room};
use crate::files::{Files, cleaned};
use crate::git::scratch;
use crate::locked::LockedChart;
use crate::program::HELM;

pub struct Downloader<'a> {
    pub network: &'a Network<'a>,
    /// What a git repository's relative path starts from.
    pub folder: &'a Path,
}

impl Downloader<'_> {
    /// The version that `locked` has, or else the newest that `chart` allows. From git, with its
    /// commit.
    pub fn get(
        &self,
        chart: &PublishedChart,
        locked: Option<&LockedChart>,
    ) -> Result<(ChartContents, Option<String>), Diagnostic> {
        (self.network.progress)(&format!("getting {} of {}", chart.pick, chart.place));
        let into = scratch()?;
        let version = locked.map(|it| &it.version).or(chart.written_version.as_ref());
        let mut helm = match &chart.place {
            ChartPlace::Repository { url, name } => self.pull_from_repository(url, name)?,
            ChartPlace::Other(location @ Location::Oci { host, .. }) => {
                let mut helm = helm(&["pull", &format!("oci://{location}")]);
                helm.args(self.network.allows_plain(host).then_some("--plain-http"));
                helm
            }
            ChartPlace::Other(Location::Git { url, path }) => {
                let own = if let Pick::Ref(name) = &chart.pick { name.as_str() } else { "HEAD" };
                let revision = locked.and_then(|it| it.commit.as_deref()).unwrap_or(own);
                let git = GitClient::new(url, self.folder, self.network)?;
                let commit = self.package(&git, revision, path, into.path(), &chart.place)?;
                return Ok((archive_in(into.path(), &chart.place)?, Some(commit)));
            }
        };
        helm.args(version.map(|version| format!("--version={version}")));
        let pulled = transfer(helm.arg("--destination").arg(into.path()), &chart.place);
        pulled.map_err(|error| error.hint(what_to_check(&chart.place)))?;
        Ok((archive_in(into.path(), &chart.place)?, None))
    }

    /// Helm uses the login of `helm repo add` only for a repository that is called by its name.
    fn pull_from_repository(&self, url: &str, name: &str) -> Result<Command, Diagnostic> {
        self.require_encryption(url)?;
        let Some(added) = added_repository(url)? else {
            return Ok(helm(&["pull", &format!("--repo={url}"), &plain_word(name)?]));
        };
        transfer(&mut helm(&["repo", "update", "--", &added]), &url)?;
        Ok(helm(&["pull", &plain_word(&format!("{added}/{name}"))?]))
    }

    fn require_encryption(&self, url: &str) -> Result<(), Diagnostic> {
        if self.network.refuses_as_plain(url) {
            let error =
                Diagnostic::error(format!("the connection to {url} would not be encrypted"));
            return Err(error.hint("use https://, or allow it with `--plain-http`"));
        }
        Ok(())
    }

    /// Writes into `into` the archive of the chart at a revision and a path, with its subcharts. Gives the
    /// revision's commit.
    fn package(
        &self,
        git: &GitClient,
        revision: &str,
        path: &str,
        into: &Path,
        place: &ChartPlace,
    ) -> Result<String, Diagnostic> {
        let checkout = scratch()?;
        let mut room = Room::default();
        let mut copy = |revision: &str, path: &str| {
            let top = checkout.path().join(path);
            git.read(revision, path, &|_| true, &mut |file, bytes| room.write(&top, &file, &bytes))
        };
        let commit = copy(revision, path)?;
        let folder = checkout.path().join(path);
        let contents = ChartContents::read(&folder, &Files::default());
        let outline =
            contents.and_then(|it| ChartOutline::new(&it)).map_err(|why| unusable(place, &why))?;
        if outline.missing_subchart().is_some() {
            let addresses = outline.dependencies.iter().map(|it| it["repository"].text());
            let addresses = BTreeSet::from_iter(addresses.map(|it| it.trim_end_matches('/')));
            for address in addresses.iter().filter_map(|address| address.strip_prefix("file://")) {
                let beside = cleaned(&Path::new(path).join(address));
                if beside.has_root() || beside.starts_with("..") {
                    let why =
                        format!("its subchart {} lies outside the repository", quote(address));
                    return Err(unusable(place, &why));
                }
                copy(&commit, &beside.to_string_lossy().replace('\\', "/"))?;
            }
            self.add_subcharts(&folder, &addresses, place)?;
        }
        transfer(helm(&["package", "--destination"]).arg(into).arg(folder), place)?;
        Ok(commit)
    }

    /// Gets the subcharts at `addresses` into the chart's `folder`. Helm follows a `Chart.lock` only
    /// to repositories that were added, so they are added to a copy of the user's list.
    fn add_subcharts(
        &self,
        folder: &Path,
        addresses: &BTreeSet<&str>,
        place: &ChartPlace,
    ) -> Result<(), Diagnostic> {
        let home = scratch()?;
        let list = home.path().join("repositories.yaml");
        let users_list = HELM.run(&mut helm(&["env", "HELM_REPOSITORY_CONFIG"]))?;
        // It fails if the user has added none.
        _ = fs::copy(users_list.unwrap_or_default().trim(), &list);
        let with_copy = |arguments: &[&str]| {
            let mut helm = helm(arguments);
            helm.env("HELM_REPOSITORY_CONFIG", &list).env("HELM_REPOSITORY_CACHE", home.path());
            helm
        };
        for (number, url) in addresses.iter().filter(|it| it.starts_with("http")).enumerate() {
            self.require_encryption(url)?;
            if added_repository(url)?.is_none() {
                let name = format!("opless-{number}");
                transfer(&mut with_copy(&["repo", "add", &name, url]), place)?;
            }
        }
        transfer(with_copy(&["dependency", "build"]).arg(folder), place)
    }
}

fn helm(arguments: &[&str]) -> Command {
    let mut helm = HELM.online();
    helm.args(arguments);
    helm
}

/// `word`, unless Helm would take it for a flag.
fn plain_word(word: &str) -> Result<String, Diagnostic> {
    if word.starts_with('-') {
        return Err(Diagnostic::error(format!("{} cannot be a chart's name", quote(word))));
    }
    Ok(word.to_owned())
}

fn transfer(helm: &mut Command, place: &dyn std::fmt::Display) -> Result<(), Diagnostic> {
    let Err(complaint) = HELM.download(helm)? else { return Ok(()) };
    // An index may have a login in an address, or a token after it.
    let secrets = Regex::new(r#"(://)[^/\s]*@|\?[^\s"]+"#);
    let why = secrets.map(|it| it.replace_all(complaint.error(), "$1")).unwrap_or_default();
    Err(Diagnostic::error(format!("cannot get the chart at {place}: {why}")))
}

fn what_to_check(place: &ChartPlace) -> &'static str {
    match place {
        ChartPlace::Repository { .. } => {
            "check its address, name and version; if it needs a login, run `helm repo add`"
        }
        ChartPlace::Other(_) => {
            "check its address and version; if it needs a login, run `helm registry login`"
        }
    }
}

/// The name under which the user has added the repository at `url`.
fn added_repository(url: &str) -> Result<Option<String>, Diagnostic> {
    // It fails if there is none.
    let list = HELM.run(&mut helm(&["repo", "list", "--output=json"]))?.unwrap_or_default();
    let list: Vec<serde_json::Value> = serde_json::from_str(&list).unwrap_or_default();
    let has_url = |it: &&serde_json::Value| {
        it["url"].as_str().map(|it| it.trim_end_matches('/')) == Some(url)
    };
    Ok(list.iter().find(has_url).and_then(|it| Some(it["name"].as_str()?.to_owned())))
}

pub fn unusable(place: &ChartPlace, why: &str) -> Diagnostic {
    Diagnostic::error(format!("cannot use the chart at {place}: {why}"))
}

/// The one file in `folder`.
fn archive_in(folder: &Path, place: &ChartPlace) -> Result<ChartContents, Diagnostic> {
    let file = fs::read_dir(folder).into_iter().flatten().flatten().next();
    let file = file.ok_or_else(|| unusable(place, "Helm wrote no archive"))?;
    ChartContents::read(&file.path(), &Files::default()).map_err(|why| unusable(place, &why))
}
