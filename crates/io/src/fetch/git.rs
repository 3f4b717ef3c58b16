//! Packs in git repositories, through the `git` program, so that the user's logins and settings
//! apply.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};

use opless_data::diagnostic::{Diagnostic, quote};
use regex::Regex;
use semver::Version;

use super::transfer::{Network, SILENCE, TransferFailure};
use crate::files::describe;
use crate::git::{git, output, scratch};
use crate::locked::Content;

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
    /// An empty bare repository to fetch into.
    repository: tempfile::TempDir,
}

impl<'a> GitClient<'a> {
    pub fn new(
        url: &'a str,
        folder: &'a Path,
        network: &'a Network<'a>,
    ) -> Result<GitClient<'a>, Diagnostic> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let is_plain =
            ["http", "git", "ftp"].iter().any(|plain| scheme.eq_ignore_ascii_case(plain));
        if is_plain && !network.allows_plain(rest.split('/').next().unwrap_or(rest)) {
            let error =
                Diagnostic::error(format!("the connection to {url} would not be encrypted"));
            return Err(error.hint("use https:// or ssh://, or allow it with `--plain-http`"));
        }
        let repository = scratch()?;
        output(git(repository.path()).args(["init", "--quiet", "--bare", "--template="]))?;
        Ok(GitClient { url, folder, network, repository })
    }

    fn git(&self) -> Command {
        let mut git = git(self.folder);
        git.arg("--git-dir").arg(self.repository.path()).args(["-c", "http.lowSpeedLimit=1", "-c"]);
        git.arg(format!("http.lowSpeedTime={}", SILENCE.as_secs()));
        git
    }

    fn transfer(&self, args: &[&str]) -> Result<String, Diagnostic> {
        self.network.retry(|| {
            output(self.git().args(args)).map_err(|error| {
                // The user's settings may have put a login into the address.
                let login = Regex::new(r"://[^/\s]*@")
                    .map(|login| login.replace_all(&error.message, "://"));
                let said = login.unwrap_or_default();
                let may_pass = PASSING.iter().any(|sign| said.contains(sign));
                let said =
                    said.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("; ");
                TransferFailure {
                    error: Diagnostic::error(format!("cannot read {}: {said}", self.url)),
                    may_pass,
                }
            })
        })
    }

    /// The tag of each version. Tags that start with the pack's folder, as `app/v1.2.3`, hide those
    /// that do not.
    pub fn versions(&self, path: &str) -> Result<BTreeMap<Version, String>, Diagnostic> {
        let listing = self.transfer(&["ls-remote", "--tags", "--refs", "--", self.url])?;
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
        self.transfer(&[
            "fetch",
            "--quiet",
            "--depth=1",
            "--no-tags",
            "--no-auto-gc",
            "--",
            self.url,
            name,
        ])?;
        let commit = output(self.git().args(["rev-parse", "--verify", "FETCH_HEAD^{commit}"]))?
            .trim()
            .to_owned();
        let tree = format!("{commit}:{path}");
        let name = quote(name.trim_start_matches("refs/tags/"));
        let unusable = |why: &str| {
            Diagnostic::error(format!("cannot use the pack at {name} of {}: {why}", self.url))
        };
        if !output(self.git().args(["cat-file", "-t", &tree]))
            .is_ok_and(|kind| kind.trim() == "tree")
        {
            return Err(unusable(&format!("there is no folder {}", quote(path))));
        }
        let mut archive = self.git();
        archive
            .args(["archive", "--format=tar", &tree])
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child =
            archive.stdin(Stdio::null()).spawn().map_err(|error| unusable(&describe(&error)))?;
        let content = child.stdout.take().map(|mut stream| {
            let content = Content::unpack(&mut stream)?;
            // The padding, without which git could not finish.
            _ = std::io::copy(&mut stream, &mut std::io::sink());
            Ok::<_, String>(content)
        });
        let is_whole = child.wait().is_ok_and(|status| status.success());
        let content = content.transpose().map_err(|why| unusable(&why))?;
        let content = if is_whole { content } else { None };
        Ok((content.ok_or_else(|| unusable("`git archive` failed"))?, commit))
    }
}
