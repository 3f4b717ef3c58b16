//! A sync tool in a throw-away cluster, with a git server.
//!
//! ```ignore
//! let controllers = Controllers::start(Tool::Flux);
//! let repo = controllers.publish("shop", project);
//! let sync = controllers.sync(Way::Flux, "shop", &repo, "local", &controllers.home);
//! sync.await_synced();
//! let live = controllers.home.api.get("v1 Service", "retail/shop");
//! ```
#![allow(dead_code, unused_imports)]

mod git_server;
mod programs;
mod repo;
mod site;
mod sync_object;

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub use opless_kubernetes::sync::Tool;
pub use repo::Repo;
pub use site::{NO_ADDRESS, Site};
pub use sync_object::{APPLICATION, KUSTOMIZATION, SyncObject, Way};

pub use crate::support::api::Api;

use self::git_server::GitServer;
use crate::support::Scratch;
use crate::support::cluster::Server;

/// How long a test waits for one thing. The machine may be busy.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Controllers {
    // Fields drop in this order: the programs, and then what they use.
    programs: Vec<Server>,
    _webhook: Chore,
    git: GitServer,
    /// The cluster that the tool runs in.
    pub home: Site,
    /// Has the programs' files and logs.
    dir: Scratch,
    pub tool: Tool,
}

impl Controllers {
    pub fn start(tool: Tool) -> Controllers {
        Controllers::start_in(tool, Site::start())
    }

    pub fn start_in(tool: Tool, home: Site) -> Controllers {
        let dir = Scratch::new();
        let git = GitServer::start();
        let programs = programs::start(tool, &home, &dir);
        let webhook = git.webhook(tool, home.api);
        Controllers { programs, _webhook: webhook, git, home, dir, tool }
    }

    /// Starts another cluster, which the tool can sync to.
    pub fn add_site(&self) -> Site {
        let site = Site::start();
        self.home.api.apply(&programs::credentials(self.tool, &site));
        site
    }

    /// Starts Argo CD's controller of ApplicationSets.
    pub fn start_application_sets(&self) -> Server {
        programs::application_sets(&self.dir)
    }

    /// Makes a repository of the files in `checkout`, and pushes them.
    pub fn publish(&self, name: &str, checkout: Scratch) -> Repo {
        let repo = self.repository(name, checkout);
        repo.git("git init -q -b main");
        repo.push("first");
        repo
    }

    /// An empty repository on the server, for a `checkout` that is a clone already.
    pub fn repository(&self, name: &str, checkout: Scratch) -> Repo {
        Repo::new(name, &self.git, checkout)
    }

    /// Lets the tool sync the project's `cluster` to `site`, with the shipped settings. A folder
    /// must be `rendered/CLUSTER`.
    pub fn sync<'a>(
        &'a self,
        way: Way,
        name: &str,
        repo: &'a Repo,
        cluster: &str,
        site: &Site,
    ) -> SyncObject<'a> {
        let sync = SyncObject::new(self, way, name, repo, cluster, site);
        sync.apply();
        sync
    }

    /// The log of a program, such as `kustomize-controller`.
    pub fn log(&self, program: &str) -> String {
        self.dir.read(format!("{program}.log"))
    }
}

/// Polls until `check` gives `Ok`. Its error says what is still amiss.
#[track_caller]
pub fn until<T>(what: &str, check: impl Fn() -> Result<T, String>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match check() {
            Ok(value) => return value,
            Err(state) => assert!(Instant::now() < deadline, "never came: {what}\n{state}"),
        }
        thread::sleep(Duration::from_millis(400));
    }
}

/// Polls until `read` gives `wanted`.
#[track_caller]
pub fn until_equal<T: PartialEq<W> + std::fmt::Debug, W: std::fmt::Debug>(
    what: &str,
    wanted: W,
    read: impl Fn() -> T,
) {
    until(what, || match read() {
        found if found == wanted => Ok(()),
        found => Err(format!("it is {found:?}, and not {wanted:?}")),
    });
}

/// A part of a test, with its name.
pub type Case<'a> = (&'a str, &'a (dyn Fn() + Sync));

/// Plays the cases at the same time, and names each that fails. With `OPLESS_CASE` set, it plays
/// only those whose name has that text.
pub fn side_by_side(cases: &[Case]) {
    let wanted = std::env::var("OPLESS_CASE").unwrap_or_default();
    for (name, _) in cases.iter().filter(|(name, _)| !name.contains(&wanted)) {
        // The test runner does not capture this stream.
        let line = format!("OPLESS_CASE leaves out the case {name:?}\n");
        io::stderr().write_all(line.as_bytes()).unwrap();
    }
    let failed: Vec<&str> = thread::scope(|scope| {
        let mut threads = Vec::new();
        for (name, play) in cases.iter().filter(|(name, _)| name.contains(&wanted)) {
            let thread = thread::Builder::new().name((*name).to_owned());
            threads.push((*name, thread.spawn_scoped(scope, play).unwrap()));
        }
        threads.into_iter().filter_map(|(name, it)| it.join().is_err().then_some(name)).collect()
    });
    assert!(failed.is_empty(), "these cases fail: {failed:?}");
}

/// A thread that repeats some work until it is dropped.
pub struct Chore {
    is_over: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Chore {
    pub fn every(pause: Duration, mut work: impl FnMut() + Send + 'static) -> Chore {
        let is_over = Arc::new(AtomicBool::new(false));
        let seen = is_over.clone();
        let thread = thread::spawn(move || {
            while !seen.load(Ordering::Relaxed) {
                work();
                thread::sleep(pause);
            }
        });
        Chore { is_over, thread: Some(thread) }
    }
}

impl Drop for Chore {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}
