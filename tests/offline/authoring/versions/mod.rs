//! Published packs: from git repositories, and from a registry that misbehaves.
//! `tests/real/registry.rs` has a real one.

mod breaking;
mod copies;
#[cfg(feature = "registry")]
mod faults;
mod git;
mod git_files;
#[cfg(feature = "registry")]
mod mock;
#[cfg(feature = "registry")]
mod quirks;
mod units;
mod uses;
mod values;

use crate::support::integrations::sh;
use crate::support::{Scratch, published};

const GET: &[&str] = &["pack", "get"];

/// A git repository with a folder for each pack.
struct Repository(Scratch);

impl Repository {
    /// With these versions of `app`.
    fn with(versions: &[&str]) -> Repository {
        let repository = Repository(Scratch::new());
        repository.sh("git init -q -b main");
        for version in versions {
            repository.release("app", version, "");
        }
        repository
    }

    fn sh(&self, script: &str) -> String {
        sh(self.0.path(), script).stdout
    }

    /// Commits all files, and sets or moves the tag.
    fn tag(&self, tag: &str) {
        self.sh(&format!(
            "git add -A && git commit -q --allow-empty -m next && git tag -f -a -m next {tag}"
        ));
    }

    fn release(&self, name: &str, version: &str, more: &str) {
        published::pack(&self.0, name, version, more);
        self.tag(&format!("{name}/v{version}"));
    }

    /// An entry of `packs` or `uses`, with the keys in `more`.
    fn entry(&self, name: &str, more: &str) -> String {
        format!("{{git: '{}', path: {name}, {more}}}", self.0.path().display())
    }

    /// A project that has got `app`.
    fn project(&self, more: &str) -> Scratch {
        let project = published::project(&self.entry("app", more));
        project.opless(GET).success();
        project
    }
}
