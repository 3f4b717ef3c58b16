//! Asks the `git` program about a repository. Nothing here changes its work tree, index or refs.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use opless_data::diagnostic::{Diagnostic, quote};

use crate::files::describe;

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

    /// The repository that the file or folder at `path` is in.
    pub fn holding(path: &Path) -> Result<Repository, Diagnostic> {
        Repository::around(
            path.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new(".")),
        )
    }

    /// `path`, which must exist, from the top of the work tree; `None` if it lies outside.
    pub fn relative(&self, path: &Path) -> Option<PathBuf> {
        let real = Path::new(".").join(path).canonicalize().ok()?;
        Some(real.strip_prefix(&self.root).ok()?.to_owned())
    }

    /// The first `most` commits that `git rev-list` gives for `revisions`.
    pub fn commits(&self, revisions: &[&str], most: usize) -> Vec<String> {
        let list = output(
            git(&self.root)
                .args(["rev-list", &format!("--max-count={most}")])
                .args(revisions)
                .arg("--"),
        );
        list.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// Whether a tracked file differs from `HEAD`.
    pub fn has_edits(&self) -> bool {
        let status = ["--no-optional-locks", "status", "--porcelain", "--untracked-files=no"];
        output(git(&self.root).args(status)).is_ok_and(|list| !list.is_empty())
    }

    /// The tracked files that lie directly in a folder of this name.
    pub fn files_in_folders(&self, name: &str) -> Vec<PathBuf> {
        let pattern = format!(":(glob)**/{name}/*");
        let list = output(git(&self.root).args(["ls-files", "-z", "--", &pattern]));
        list.unwrap_or_default().split_terminator('\0').map(|path| self.root.join(path)).collect()
    }

    pub fn merge_base(&self, a: &str, b: &str) -> Option<String> {
        output(git(&self.root).args(["merge-base", a, b]))
            .ok()
            .map(|commit| commit.trim().to_owned())
    }

    /// The text that `commit` has in the file at `path`.
    pub fn text_in(&self, commit: &str, path: &Path) -> Option<String> {
        blob(&format!("{commit}:"), path)
    }

    /// The id of the commit that `revision` names, if it names one.
    pub fn commit(&self, revision: &str) -> Option<String> {
        let verify = |name: &str| {
            let id = output(git(&self.root).args([
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                name,
            ]));
            id.ok().map(|id| id.trim().to_owned())
        };
        // In two steps, since a revision such as `:/text` would swallow the suffix.
        verify(&format!("{}^{{commit}}", verify(revision)?))
    }

    /// Writes the files of `commit` into the existing folder `into`, as a checkout would: with
    /// links, with the repository's filters, and with those submodules that are checked out here.
    pub fn export(&self, commit: &str, into: &Path) -> Result<(), Diagnostic> {
        let scratch = scratch()?;
        let run = |args: &[&str]| {
            let mut git = git(&self.root);
            for setting in ["splitIndex", "fsmonitor", "sparseCheckout"] {
                git.arg("-c").arg(format!("core.{setting}=false"));
            }
            git.arg("-c").arg(
                [OsStr::new("core.hooksPath="), scratch.path().as_os_str()].join(OsStr::new("")),
            );
            output(
                git.arg("--work-tree")
                    .arg(into)
                    .env("GIT_INDEX_FILE", scratch.path().join("index"))
                    .args(args),
            )
        };
        run(&["read-tree", commit])?;
        run(&["checkout-index", "--all", "--force"])?;
        let entries = run(&["ls-files", "--stage", "-z"])?;
        for (commit, path) in entries.split('\0').filter_map(submodule) {
            let root = self.root.join(path);
            if root.join(".git").exists() {
                let hint = format!("the submodule {} may need `git fetch`", quote(path));
                Repository { root }
                    .export(commit, &into.join(path))
                    .map_err(|error| error.hint(hint))?;
            }
        }
        Ok(())
    }
}

/// The text of the file at `path` in the commit or the stage of a merge that `prefix` names.
fn blob(prefix: &str, path: &Path) -> Option<String> {
    let name = format!("{prefix}./{}", path.file_name()?.to_str()?);
    output(git(path.parent()?).args(["cat-file", "blob", &name])).ok()
}

/// The text of a file whose merge is not finished: in the common ancestor, in ours, and in theirs.
pub fn merge_stages(path: &Path) -> [Option<String>; 3] {
    [":1:", ":2:", ":3:"].map(|stage| blob(stage, path))
}

/// The names of the files that `HEAD` has in `folder`, which need not exist. None outside a
/// repository.
pub fn files_in_head(folder: &Path) -> Vec<String> {
    let Ok(folder) = std::path::absolute(folder) else { return Vec::new() };
    let Some(start) = folder.ancestors().find(|above| above.is_dir()) else { return Vec::new() };
    // Starting git takes as long as rendering a small project.
    if top(start).is_none() {
        return Vec::new();
    }
    let within = Path::new(".").join(folder.strip_prefix(start).unwrap_or(&folder)).join("");
    let list = output(
        git(start)
            .args(["--literal-pathspecs", "ls-tree", "--name-only", "-z", "HEAD", "--"])
            .arg(within),
    );
    let name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
    list.unwrap_or_default().split_terminator('\0').map(name).collect()
}

/// The commit and path of an index entry that is a submodule.
fn submodule(entry: &str) -> Option<(&str, &str)> {
    let (head, path) = entry.strip_prefix("160000 ")?.split_once('\t')?;
    Some((head.split(' ').next()?, path))
}

/// The files at or below `name` in `folder` that the next commit would lack, whether git ignores
/// them or not. The paths start with `folder`.
pub fn untracked(folder: &Path, name: &str) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut list = git(folder);
    if let Some(index) = index_of_hook(folder)? {
        list.env("GIT_INDEX_FILE", index);
    }
    let list = output(list.args(["ls-files", "--others", "-z", "--", name]))?;
    Ok(list.split_terminator('\0').map(|path| folder.join(path)).collect())
}

/// The index that is being committed, if this is a hook of the repository around `folder`.
fn index_of_hook(folder: &Path) -> Result<Option<PathBuf>, Diagnostic> {
    let Some(index) = std::env::var_os("GIT_INDEX_FILE") else { return Ok(None) };
    // A relative path starts at the top, where git starts its hooks.
    let index = Repository::around(folder)?.root.join(index);
    let own = output(git(folder).args(["rev-parse", "--absolute-git-dir"]))?;
    let own = Path::new(own.trim_end_matches(['\r', '\n'])).canonicalize().ok();
    let is_own = index.parent().and_then(|above| above.canonicalize().ok()) == own;
    Ok(is_own.then_some(index))
}

/// The top of the work tree around `folder`, found without git. Git refuses a repository of another
/// user, as in a CI job's container.
pub fn top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// The files below `folder` that git ignores and does not track. None outside a repository.
pub fn ignored(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    if top(folder).is_none() {
        return Ok(Vec::new());
    }
    let args = ["ls-files", "--others", "--ignored", "--exclude-standard", "-z"];
    let list = output(git(folder).args(args))?;
    Ok(list.split_terminator('\0').map(|path| folder.join(path)).collect())
}

/// Those of `paths` that git ignores and does not track. They have no links, and need not exist.
/// Where git does not run, nothing is committed either, so there are none.
pub fn ignored_among<'a>(paths: impl Iterator<Item = &'a Path>) -> BTreeSet<PathBuf> {
    let mut tops = BTreeMap::new();
    let mut by_top = BTreeMap::<&Path, Vec<u8>>::new();
    for path in paths {
        let folder = path.parent().unwrap_or(path);
        if let Some(root) = *tops.entry(folder).or_insert_with(|| top(folder)) {
            let list = by_top.entry(root).or_default();
            list.extend(path.as_os_str().as_encoded_bytes().iter().chain(b"\0"));
        }
    }
    let mut ignored = BTreeSet::new();
    for (top, list) in by_top {
        // With the index, git takes long for each path. So it gets only those that a rule picks.
        let picked = check_ignore(top, &["--no-index"], &list).unwrap_or_default();
        if !picked.is_empty() {
            let untracked = check_ignore(top, &[], &picked).unwrap_or_default();
            let names = String::from_utf8_lossy(&untracked);
            ignored.extend(names.split_terminator('\0').map(PathBuf::from));
        }
    }
    ignored
}

/// Each path in `list`, and in the result, ends with a zero.
fn check_ignore(top: &Path, flags: &[&str], list: &[u8]) -> io::Result<Vec<u8>> {
    let mut input = tempfile::tempfile()?;
    input.write_all(list)?;
    input.rewind()?;
    Ok(git(top).args(["check-ignore", "--stdin", "-z"]).args(flags).stdin(input).output()?.stdout)
}

/// A temporary folder, removed on drop.
pub fn scratch() -> Result<tempfile::TempDir, Diagnostic> {
    let made = tempfile::Builder::new().prefix("opless-").tempdir();
    made.map_err(|error| {
        Diagnostic::error(format!("cannot make a temporary folder: {}", describe(&error)))
    })
}

/// `git` in the repository around `folder`, whichever one a surrounding hook is about.
pub(super) fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("-C")
        .arg(folder)
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_INDEX_FILE");
    git
}

pub(super) fn output(git: &mut Command) -> Result<String, Diagnostic> {
    match git.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => {
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        }
        Ok(output) => {
            let said = String::from_utf8_lossy(&output.stderr);
            Err(Diagnostic::error(format!(
                "git says: {}",
                said.trim().trim_start_matches("fatal: ")
            )))
        }
        Err(error) => Err(Diagnostic::error(format!("cannot run git: {}", describe(&error)))),
    }
}
