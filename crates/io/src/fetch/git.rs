//! Packs in git repositories, through the `git` program, so that the user's logins and settings
//! apply.

mod settings;
mod tree;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use opless_data::diagnostic::{Diagnostic, quote};
use regex::Regex;
use semver::Version;

use self::settings::ConnectionSettings;
use self::tree::TakeFile;
use super::transfer::{Network, SILENCE, TransferFailure};
use crate::git::{git, output, scratch};
use crate::locked::{Content, is_published};

/// What git says of a failure that may not happen again.
const PASSING: [&str; 8] = [
    "early EOF",
    "RPC failed",
    "imed out",
    "too slow",
    "onnection reset",
    "Failed to connect",
    "error: 429",
    "error: 5",
];

pub struct GitClient<'a> {
    url: &'a str,
    folder: &'a Path,
    network: &'a Network<'a>,
}

impl<'a> GitClient<'a> {
    pub fn new(
        url: &'a str,
        folder: &'a Path,
        network: &'a Network<'a>,
    ) -> Result<GitClient<'a>, Diagnostic> {
        if network.refuses_as_plain(url) {
            let error =
                Diagnostic::error(format!("the connection to {url} would not be encrypted"));
            return Err(error.hint("use https:// or ssh://, or allow it with `--plain-http`"));
        }
        Ok(GitClient { url, folder, network })
    }

    /// Runs a command of `git` that asks the server, with a time-out and retries.
    fn transfer(&self, git: &dyn Fn() -> Command, args: &[&str]) -> Result<String, Diagnostic> {
        let time_out = format!("http.lowSpeedTime={}", SILENCE.as_secs());
        let limits = ["-c", "http.lowSpeedLimit=1", "-c", &time_out];
        self.network.retry(|| {
            output(git().args(limits).args(args)).map_err(|error| {
                // The user's settings may have put a login into the address.
                let login = Regex::new(r"://[^/\s]*@")
                    .map(|login| login.replace_all(&error.message, "://"));
                let said = login.unwrap_or_default();
                let may_pass = PASSING.iter().any(|sign| said.contains(sign));
                let said =
                    said.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("; ");
                let error = Diagnostic::error(format!("cannot read {}: {said}", self.url));
                if may_pass { TransferFailure::passing(error) } else { error.into() }
            })
        })
    }

    fn list_refs(&self, args: &[&str]) -> Result<String, Diagnostic> {
        let repository = self.empty_repository("sha1")?;
        self.transfer(&|| repository.git(), &[&["ls-remote"], args].concat())
    }

    /// The tag of each version. Tags that start with the pack's folder, as `app/v1.2.3`, hide those
    /// that do not.
    pub fn versions(&self, path: &str) -> Result<BTreeMap<Version, String>, Diagnostic> {
        let listing = self.list_refs(&["--tags", "--refs", "--", self.url])?;
        let tags = || listing.lines().filter_map(|line| Some(line.split_once("\trefs/tags/")?.1));
        let with = |prefix: String| -> BTreeMap<Version, String> {
            tags()
                .filter_map(|tag| Some((tag.strip_prefix(&prefix)?.parse().ok()?, tag.to_owned())))
                .collect()
        };
        let prefixes = [
            format!("{path}/v"),
            format!("{}/v", path.rsplit('/').next().unwrap_or(path)),
            "v".to_owned(),
        ];
        Ok(prefixes.into_iter().map(with).find(|versions| !versions.is_empty()).unwrap_or_default())
    }

    /// The pack in the folder `path` at a ref, and the ref's commit.
    pub fn get(&self, name: &str, path: &str) -> Result<(Content, String), Diagnostic> {
        let mut content = Content::default();
        let take = &mut |path, bytes| content.add_fetched(path, bytes);
        let commit = self.read(name, path, &is_published, take)?;
        content.check_names().map_err(|why| self.unusable(name, path, &why))?;
        Ok((content, commit))
    }

    /// Gives `take` each file that `wants` takes, of the folder `path` at a ref. Gives the ref's
    /// commit.
    pub fn read(
        &self,
        name: &str,
        path: &str,
        wants: &dyn Fn(&str) -> bool,
        take: TakeFile,
    ) -> Result<String, Diagnostic> {
        let repository = self.empty_repository(self.hash(name)?)?;
        let git = || repository.git();
        let fetch = ["fetch", "--quiet", "--depth=1", "--no-tags", "--no-auto-gc", "--"];
        self.transfer(&git, &[&fetch[..], &[self.url, name]].concat())?;
        let commit = output(git().args(["rev-parse", "--verify", "FETCH_HEAD^{commit}"]))?;
        let commit = commit.trim();
        tree::read(&git, commit, path, wants, take)
            .map_err(|why| self.unusable(name, path, &why))?;
        Ok(commit.to_owned())
    }

    fn unusable(&self, name: &str, path: &str, why: &str) -> Diagnostic {
        let name = quote(name.trim_start_matches("refs/tags/"));
        let folder = if path.is_empty() { "the files".to_owned() } else { quote(path) };
        Diagnostic::error(format!("cannot use {folder} at {name} of {}: {why}", self.url))
    }

    /// The hash of the server's repository. Git fetches only into one that has the same.
    fn hash(&self, name: &str) -> Result<&'static str, Diagnostic> {
        let is_id = [40, 64].contains(&name.len()) && name.chars().all(|c| c.is_ascii_hexdigit());
        let listing =
            if is_id { name.to_owned() } else { self.list_refs(&["--", self.url, name])? };
        let id = listing.split('\t').next().unwrap_or_default();
        Ok(if id.len() == 64 { "sha256" } else { "sha1" })
    }

    fn empty_repository(&self, hash: &str) -> Result<EmptyRepository<'_>, Diagnostic> {
        let folder = scratch()?;
        let init = ["init", "--quiet", "--bare", "--template=", "--object-format", hash];
        output(git(folder.path()).args(init))?;
        let settings = ConnectionSettings::missing_in(folder.path(), self.folder)?;
        Ok(EmptyRepository { folder, project: self.folder, settings })
    }
}

/// A bare repository to fetch into, which is removed on drop.
struct EmptyRepository<'a> {
    folder: tempfile::TempDir,
    /// What a relative address starts from.
    project: &'a Path,
    settings: ConnectionSettings,
}

impl EmptyRepository<'_> {
    fn git(&self) -> Command {
        let mut git = git(self.project);
        git.arg("--git-dir").arg(self.folder.path());
        self.settings.apply(&mut git);
        git
    }
}
