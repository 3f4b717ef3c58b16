//! Runs requests, watches and commands on the calling threads. One that watches also ends them
//! cleanly on SIGTERM or Ctrl-C.

use std::cell::Cell;
use std::future::pending;
use std::io;
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use opless_analysis::observe::Keep;
use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use tokio::runtime::{self, Runtime};
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::collection::Collection;
use crate::files::describe;

/// A burst of changes ends after this much quiet, or at the latest after [`LONGEST_BURST`].
const QUIET: Duration = Duration::from_secs(1);
const LONGEST_BURST: Duration = Duration::from_secs(10);

pub struct Session {
    /// What has been read since the last watch. `None` unless this session watches.
    read: Mutex<Option<Vec<Collection>>>,
    /// How many signals have asked for a stop.
    stops: watch::Sender<u32>,
    runtime: Runtime,
}

/// Why a watch ended.
pub enum Woken {
    /// Something changed, or the time is up.
    Due,
    /// The server ended it, so changes may be missed until all is read again.
    Ended,
    Failed(Diagnostic),
}

impl Session {
    pub fn new() -> Result<Session, Diagnostic> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| {
            Diagnostic::error(format!("cannot use the network: {}", describe(&error)))
        })?;
        Ok(Session { read: Mutex::new(None), stops: watch::Sender::new(0), runtime })
    }

    /// A session that remembers what it reads, and that takes over the signals which would end the
    /// process.
    pub fn watching() -> Result<Session, Diagnostic> {
        let session = Session::new()?;
        *session.read() = Some(Vec::new());
        session.count_stops().map_err(|error| {
            Diagnostic::error(format!("cannot listen for signals: {}", describe(&error)))
        })?;
        Ok(session)
    }

    fn count_stops(&self) -> io::Result<()> {
        let _context = self.runtime.enter();
        #[cfg(unix)]
        let signals = {
            use tokio::signal::unix::{SignalKind, signal};
            [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]
        };
        #[cfg(windows)]
        let signals = [tokio::signal::windows::ctrl_c()?];
        for mut signal in signals {
            let stops = self.stops.clone();
            self.runtime.spawn(async move {
                while signal.recv().await.is_some() {
                    stops.send_modify(|stops| *stops += 1);
                }
            });
        }
        Ok(())
    }

    pub fn is_stopped(&self) -> bool {
        *self.stops.borrow() > 0
    }

    async fn stopped(&self, times: u32) {
        _ = self.stops.subscribe().wait_for(|stops| *stops >= times).await;
    }

    /// Runs `work` to its end, or until a stop is asked for.
    pub(super) fn run<T>(
        &self,
        work: impl Future<Output = Result<T, Diagnostic>>,
    ) -> Result<T, Diagnostic> {
        self.runtime.block_on(async {
            tokio::select! {
                result = work => result,
                () = self.stopped(1) => Err(Diagnostic::error("stopped by a signal")),
            }
        })
    }

    pub(super) fn remember(&self, collection: Collection) {
        // Whole objects are read once, to be held; later edits to them change nothing. A kind
        // that cannot be watched is read again in the next round.
        if let Some(read) = self.read().as_mut()
            && collection.can_watch()
            && !matches!(collection.request.keep, Keep::Whole(_))
        {
            read.push(collection);
        }
    }

    fn read(&self) -> MutexGuard<'_, Option<Vec<Collection>>> {
        self.read.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Drops what has been read, so that it is not watched.
    pub fn forget(&self) {
        self.take_read();
    }

    /// Drops what has been read, and gives it.
    fn take_read(&self) -> Vec<Collection> {
        self.read().as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Drops what has been read, and waits.
    pub fn pause(&self, time: Duration) {
        self.forget();
        _ = self.run(async {
            sleep(time).await;
            Ok(())
        });
    }

    /// Watches what has been read, for at most `longest`, until a burst of changes is over. A
    /// change counts if it is to an object for which `is_fact` holds, given its cluster.
    pub fn watch(&self, longest: Duration, is_fact: &dyn Fn(&str, &Node) -> bool) -> Woken {
        let read = self.take_read();
        let changes = Notify::new();
        let has_changed = Cell::new(false);
        let watch = async |collection: &Collection| {
            let changed = |object: &Node| {
                if is_fact(&collection.api.cluster, object) {
                    has_changed.set(true);
                    changes.notify_one();
                }
            };
            collection.watch(&changed).await
        };
        let first_to_end = async {
            match read.iter().map(watch).collect::<FuturesUnordered<_>>().next().await {
                Some(result) => result,
                None => pending().await,
            }
        };
        let burst = async {
            if timeout(longest, changes.notified()).await.is_ok() {
                _ = timeout(LONGEST_BURST, async {
                    while timeout(QUIET, changes.notified()).await.is_ok() {}
                })
                .await;
            }
        };
        let woken = self.run(async {
            tokio::select! {
                () = burst => Ok(Woken::Due),
                result = first_to_end => result.map(|()| if has_changed.get() { Woken::Due } else { Woken::Ended }),
            }
        });
        woken.unwrap_or_else(Woken::Failed)
    }

    /// Runs `command`. A stop lets it finish, since it may be halfway through a commit; a second
    /// one kills it.
    pub fn execute(&self, command: Command) -> io::Result<ExitStatus> {
        self.runtime.block_on(async {
            let mut child = tokio::process::Command::from(command).spawn()?;
            tokio::select! {
                status = child.wait() => status,
                () = self.stopped(2) => {
                    child.start_kill()?;
                    child.wait().await
                }
            }
        })
    }
}
