//! The command that an error tells its reader to run next.

use opless_engine::ledger::FOLDER;

/// What the reader of a refusal can do.
pub struct NextStep {
    /// The paths and flags that lead a command to the same project, and to the same clusters. Each
    /// follows a space.
    pub project: String,
    pub clusters: String,
    /// The same for the selected unit.
    pub unit: String,
    pub is_outdated: bool,
    /// Whether there is an `--allow-prune` to pass.
    pub may_allow: bool,
    pub has_place_for_ledger: bool,
}

impl NextStep {
    /// `opless COMMAND`, in backticks.
    pub fn command(&self, command: &str) -> String {
        self.with_flags(command, &format!("{}{}", self.clusters, self.unit))
    }

    /// The same, for every cluster and unit.
    pub fn command_for_all(&self, command: &str) -> String {
        self.with_flags(command, "")
    }

    fn with_flags(&self, command: &str, flags: &str) -> String {
        let first = if self.is_outdated {
            format!("`opless upgrade{}`, and then ", self.project)
        } else {
            String::new()
        };
        // A path comes before the names of manifests.
        let (verb, rest) = command.split_at(command.find(' ').unwrap_or(command.len()));
        format!("{first}`opless {verb}{}{rest}{flags}`", self.project)
    }

    /// The advice to bring the ledger up to date.
    pub fn record(&self) -> String {
        let command = if self.is_outdated {
            format!("`opless upgrade{}`", self.project)
        } else {
            self.command("check --fix")
        };
        format!("run {command}, and commit {FOLDER}/")
    }
}
