//! A running `opless observe --watch`, whose command adds a line to a file.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::support::Scratch;

pub struct Watcher<'a> {
    child: Child,
    project: &'a Scratch,
}

impl Watcher<'_> {
    /// `then` is more shell for the command. With a long `interval`, only an event or a failure
    /// starts a round.
    pub fn start<'a>(
        mut opless: Command,
        project: &'a Scratch,
        then: &str,
        interval: &str,
    ) -> Watcher<'a> {
        project.write(".runs", "");
        let exec = format!("echo $OPLESS_CHANGED >> .runs; {then}");
        opless
            .args(["observe", "--watch", "--interval", interval, "--exec", &exec])
            .stdin(Stdio::null());
        let child =
            opless.stderr(fs::File::create(project.path().join(".log")).unwrap()).spawn().unwrap();
        Watcher { child, project }
    }

    /// How often the command has started.
    pub fn runs(&self) -> usize {
        self.project.read(".runs").lines().count()
    }

    pub fn log(&self) -> String {
        self.project.read(".log")
    }

    #[track_caller]
    pub fn until(&self, what: &str, done: impl Fn() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(180);
        while !done() {
            assert!(Instant::now() < deadline, "waited in vain until {what}:\n{}", self.log());
            sleep(Duration::from_millis(50));
        }
    }

    pub fn terminate(&self) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -TERM {}", self.child.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
