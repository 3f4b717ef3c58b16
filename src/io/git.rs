//! Asks the `git` program about a repository. Nothing here changes its work tree, index or refs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::data::diagnostic::{Diagnostic, quote};
use crate::io::files::describe;

pub struct Repository {
    /// The top of the work tree, with links resolved.
    pub root: PathBuf,
}

impl Repository {
    /// The repository that `folder` is in.
    pub fn around(folder: &Path) -> Result<Repository, Diagnostic> {
        let root = output(git(folder).args(["rev-parse", "--show-toplevel"]))?;
        let root = Path::new(root.trim_end_matches(['\r', '\n']));
        Ok(Repository { root: root.canonicalize().unwrap_or_else(|_| root.to_owned()) })
    }

    /// The id of the commit that `revision` names, if it names one.
    pub fn commit(&self, revision: &str) -> Option<String> {
        let verify = |name: &str| {
            let id = output(git(&self.root).args(["rev-parse", "--verify", "--quiet", "--end-of-options", name]));
            id.ok().map(|id| id.trim().to_owned())
        };
        // In two steps, since a revision such as `:/text` would swallow the suffix.
        verify(&format!("{}^{{commit}}", verify(revision)?))
    }

    /// Writes the files of `commit` into the existing folder `into`, as a checkout would: with links, with the
    /// repository's filters, and with those submodules that are checked out here.
    pub fn export(&self, commit: &str, into: &Path) -> Result<(), Diagnostic> {
        let scratch = scratch()?;
        let run = |args: &[&str]| {
            let mut git = git(&self.root);
            for setting in ["splitIndex", "fsmonitor", "sparseCheckout"] {
                git.arg("-c").arg(format!("core.{setting}=false"));
            }
            git.arg("-c").arg([OsStr::new("core.hooksPath="), scratch.path().as_os_str()].join(OsStr::new("")));
            output(git.arg("--work-tree").arg(into).env("GIT_INDEX_FILE", scratch.path().join("index")).args(args))
        };
        run(&["read-tree", commit])?;
        run(&["checkout-index", "--all", "--force"])?;
        let entries = run(&["ls-files", "--stage", "-z"])?;
        for (commit, path) in entries.split('\0').filter_map(submodule) {
            let root = self.root.join(path);
            if root.join(".git").exists() {
                let hint = format!("the submodule {} may need `git fetch`", quote(path));
                Repository { root }.export(commit, &into.join(path)).map_err(|error| error.hint(hint))?;
            }
        }
        Ok(())
    }
}

/// The commit and path of an index entry that is a submodule.
fn submodule(entry: &str) -> Option<(&str, &str)> {
    let (head, path) = entry.strip_prefix("160000 ")?.split_once('\t')?;
    Some((head.split(' ').next()?, path))
}

/// The files below `folder` that the next commit would lack, since git neither tracks nor ignores them.
pub fn untracked(folder: &Path) -> Result<Vec<String>, Diagnostic> {
    // With the caller's variables: in a hook, they name the index that is being committed.
    let args = ["--literal-pathspecs", "ls-files", "--others", "--exclude-standard", "-z", "--"];
    let list = output(Command::new("git").args(args).arg(folder))?;
    Ok(list.split_terminator('\0').map(str::to_owned).collect())
}

/// A temporary folder, removed on drop.
pub fn scratch() -> Result<tempfile::TempDir, Diagnostic> {
    let made = tempfile::Builder::new().prefix("opless-").tempdir();
    made.map_err(|error| Diagnostic::error(format!("cannot make a temporary folder: {}", describe(&error))))
}

/// `git` in the repository around `folder`, whichever one a surrounding hook is about.
pub(super) fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("-C").arg(folder).env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    git
}

pub(super) fn output(git: &mut Command) -> Result<String, Diagnostic> {
    match git.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => {
            let said = String::from_utf8_lossy(&output.stderr);
            Err(Diagnostic::error(format!("git says: {}", said.trim().trim_start_matches("fatal: "))))
        }
        Err(error) => Err(Diagnostic::error(format!("cannot run git: {}", describe(&error)))),
    }
}
