//! Git's settings for connections, as they hold in the project's folder.
//!
//! A fetch runs in a temporary repository. There git would miss the project's own settings, and
//! those that `includeIf` picks by the repository's place.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use opless_data::diagnostic::Diagnostic;

use crate::git::{git, output};

/// The starts of the keys that say how to reach a server and how to log in.
const KEYS: [&str; 8] = [
    "core.askpass",
    "core.gitproxy",
    "core.sshcommand",
    "credential.",
    "http.",
    "protocol.",
    "ssh.",
    "url.",
];

/// Keys and values, in the order in which git reads them.
pub struct ConnectionSettings(Vec<(String, String)>);

impl ConnectionSettings {
    /// Those that hold in `project`, and that git does not find by itself in `repository`.
    pub fn missing_in(repository: &Path, project: &Path) -> Result<ConnectionSettings, Diagnostic> {
        let present = list(git(project).arg("--git-dir").arg(repository))?;
        let mut settings = list(&mut git(project))?;
        // The last value of a key counts, so all that follow a missing one are given again.
        let mut started = BTreeSet::new();
        settings.retain(|setting| {
            if !present.contains(setting) {
                started.insert(setting.0.clone());
            }
            started.contains(&setting.0)
        });
        Ok(ConnectionSettings(settings))
    }

    /// Through variables, since others can read a program's arguments.
    pub fn apply(&self, git: &mut Command) {
        let stated = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok());
        let first: usize = stated.unwrap_or(0);
        for (number, (key, value)) in (first..).zip(&self.0) {
            git.env(format!("GIT_CONFIG_KEY_{number}"), key);
            git.env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        git.env("GIT_CONFIG_COUNT", (first + self.0.len()).to_string());
    }
}

fn list(git: &mut Command) -> Result<Vec<(String, String)>, Diagnostic> {
    let listing = output(git.args(["config", "--list", "-z"]))?;
    let entries = listing.split_terminator('\0');
    let settings = entries.map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
    let wanted = settings.filter(|(key, _)| KEYS.iter().any(|start| key.starts_with(start)));
    Ok(wanted.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
}
