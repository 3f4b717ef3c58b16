//! A repository on the git server, with a person's clone and the shipped observer.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use super::git_server::GitServer;
use super::{Site, until};
use crate::support::cluster::merged_kubeconfig;
use crate::support::integrations::{sh, tool};
use crate::support::{Run, Scratch, command, repo};

/// For each cluster of a project, its name and the site that it is.
pub type Sites<'a> = &'a [(&'a str, &'a Site)];

pub struct Repo {
    pub name: String,
    /// Where the sync tool fetches it.
    pub url: String,
    bare: PathBuf,
    /// A person's clone. The project is at its top.
    pub checkout: Scratch,
}

impl Repo {
    pub(super) fn new(name: &str, server: &GitServer, checkout: Scratch) -> Repo {
        let bare = server.folder(name);
        sh(checkout.path(), &format!("git init -q --bare -b main --template= {bare:?}"));
        sh(&bare, "git config uploadpack.allowFilter true");
        Repo { name: name.to_owned(), url: server.url(name), bare, checkout }
    }

    /// Runs a shell script in the clone, where `$ORIGIN` is the repository on the server.
    #[track_caller]
    pub fn git(&self, script: &str) -> String {
        let mut shell = tool("sh", self.checkout.path());
        Run::of(shell.env("ORIGIN", &self.bare).args(["-ec", script])).success().stdout
    }

    /// Commits all files, and pushes.
    #[track_caller]
    pub fn push(&self, message: &str) {
        self.git(&format!("git add -A; git commit -q -m {message:?}; git push -q $ORIGIN main"));
    }

    /// Takes in what the observer has pushed.
    pub fn pull(&self) {
        self.git("git pull -q --ff-only $ORIGIN main");
    }

    /// Pulls, edits, brings the ledger and the output folder up to date, and pushes. If the
    /// observer pushes first, it starts again.
    #[track_caller]
    pub fn change(&self, message: &str, edit: impl Fn(&Scratch)) {
        until("the push", || {
            self.pull();
            edit(&self.checkout);
            let run = self.checkout.opless(&["check", "--fix"]);
            assert!(run.code < 2, "{run:?}");
            let refusal = self.git(&format!(
                "git add -A; git commit -q -m {message:?}
                 git push -q $ORIGIN main 2>&1 || git reset --hard HEAD^"
            ));
            if refusal.is_empty() { Ok(()) } else { Err(refusal) }
        });
    }

    /// The commit that the server's branch is at.
    pub fn head(&self) -> String {
        fs::read_to_string(self.bare.join("refs/heads/main")).unwrap().trim().to_owned()
    }

    /// Runs a command that reads clusters, such as `drift`, in the clone.
    pub fn opless(&self, args: &[&str], sites: Sites) -> Run {
        Run::of(with_contexts(command(self.checkout.path()).args(args), sites))
    }

    /// Starts `opless-commit --watch`.
    pub fn observer(&self, sites: Sites) -> Observer {
        let dir = Scratch::new();
        let log = File::create(dir.path().join("log")).unwrap();
        let mut script = tool("sh", dir.path());
        script
            .arg(repo().join("deploy/observer/opless-commit"))
            .arg("--watch")
            .env("OPLESS_REPOSITORY", format!("file://{}", self.bare.display()))
            .env("OPLESS_POLL", "3")
            .env("TMPDIR", dir.path())
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .process_group(0);
        Observer { script: with_contexts(&mut script, sites).spawn().unwrap(), dir }
    }
}

fn with_contexts<'a>(opless: &'a mut Command, sites: Sites) -> &'a mut Command {
    let clusters: Vec<_> = sites.iter().map(|(_, site)| &site.cluster).collect();
    let flag =
        |(name, site): &(&str, &Site)| format!("--context={name}={}", site.cluster.context());
    opless.env("KUBECONFIG", merged_kubeconfig(&clusters)).args(sites.iter().map(flag))
}

/// It ends when it is dropped.
pub struct Observer {
    script: Child,
    dir: Scratch,
}

impl Observer {
    pub fn log(&self) -> String {
        self.dir.read("log")
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        assert!(self.script.try_wait().unwrap().is_none(), "the observer ended:\n{}", self.log());
    }
}

impl Drop for Observer {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the observer's log\n{}", self.log());
        }
        // Its process group has the script's own children too.
        let kill = format!("kill -9 -{}", self.script.id());
        Run::of(Command::new("sh").args(["-c", &kill]));
        self.script.wait().ok();
    }
}
