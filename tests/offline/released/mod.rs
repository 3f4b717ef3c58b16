//! What users of the release have keeps working: their packs and cases, their stored files, and their programs.

mod api;
mod cases;
mod files;

use crate::support::integrations::tool;
use crate::support::{Run, Scratch, repo};

const RELEASE: &str = "aca529d9556af8dfe0550ae547458087a3fa613c";

/// These files and folders as they were released, taken from git history.
fn checkout(paths: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    let archive = scratch.path().join("release.tar");
    let mut git = tool("git", repo());
    // The checkout may belong to another user, as in a container.
    git.args(["-c", "safe.directory=*", "archive", "--output"]).arg(&archive).arg(RELEASE).args(paths);
    let run = Run::of(&mut git);
    assert!(
        run.code == 0,
        "this test needs the released commit {RELEASE} from git history. In a shallow clone, run \
         `git fetch --unshallow`; in a copy without history, clone the repository.\n{run:?}"
    );
    Run::of(tool("tar", scratch.path()).arg("-xf").arg(&archive)).success();
    scratch
}
