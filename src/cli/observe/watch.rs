//! `opless observe --watch`: a round, the command if a file changed, a watch until the next change,
//! and so on.
//!
//! Each round reads the project and the clusters again, so nothing that is lost with a connection
//! can stay lost. Only the first round's failure ends the process: it is most likely a mistake, and
//! later ones an outage.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use opless_data::diagnostic::{Diagnostic, Diagnostics, Severity};
use opless_data::node::Node;
use opless_engine::snapshot::Query;
use opless_io::cluster::{Session, Woken};
use opless_io::files::describe;

use super::{Observe, Round};
use crate::cli::{Console, Exit, Format};

/// The pause after a failure doubles from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub fn run(observe: &Observe) -> Result<Exit, Diagnostics> {
    let session = Session::watching()?;
    let mut watcher =
        Watcher { observe, session: &session, unannounced: BTreeSet::new(), said: Vec::new() };
    watcher.set_ready(false);
    let mut is_first = true;
    let mut pause = FIRST_PAUSE;
    while !session.is_stopped() {
        // Each round has sources of its own, or they would pile up.
        let console = Console::default();
        let is_sound = match observe.round(&session, &console.files, observe.replace && is_first) {
            Ok(round) if observe.until_change && round.has_news => break,
            Ok(mut round) if observe.until_change => {
                // Whoever waits for a change has seen the other remarks on these facts.
                round.remarks.retain(|remark| remark.severity == Severity::Error);
                watcher.follow(&round, is_first, &console)
            }
            Ok(round) if round.is_partial && is_first && !session.is_stopped() => {
                watcher.publish(&round, &console);
                return Ok(Exit::Error);
            }
            Ok(round) => watcher.follow(&round, is_first, &console),
            Err(_) if session.is_stopped() => break,
            Err(errors) if is_first => {
                console.report(errors);
                return Ok(Exit::Error);
            }
            Err(errors) => {
                watcher.report(errors, &console);
                false
            }
        };
        is_first = false;
        if is_sound {
            pause = FIRST_PAUSE;
        } else {
            watcher.set_ready(false);
            session.pause(pause);
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }
    watcher.set_ready(false);
    Ok(Exit::Fine)
}

struct Watcher<'a> {
    observe: &'a Observe,
    session: &'a Session,
    /// The files that have changed since the command last succeeded.
    unannounced: BTreeSet<String>,
    /// The messages that were shown last.
    said: Vec<String>,
}

impl Watcher<'_> {
    /// Makes or removes the file of `--ready-file`.
    fn set_ready(&self, is_ready: bool) {
        let Some(path) = &self.observe.ready_file else { return };
        let result = match (is_ready, path.exists()) {
            (true, false) => fs::write(path, ""),
            (false, true) => fs::remove_file(path),
            _ => Ok(()),
        };
        if let Err(error) = result {
            let message = format!("cannot write {}: {}", path.display(), describe(&error));
            Console::default().report(Diagnostic::warning(message).into());
        }
    }

    /// Reports `round` and runs the command. False if that fails.
    fn publish(&mut self, round: &Round, console: &Console) -> bool {
        self.report(round.remarks.clone(), console);
        round.list_changes(console);
        if self.observe.format == Format::Json && round.changed().next().is_some() {
            _ = console.print(&format!("{}\n", round.json(console)));
        }
        self.unannounced.extend(round.changed().map(|(_, name)| name.clone()));
        self.announce().map_err(|error| console.report(error.into())).is_ok()
    }

    /// Publishes `round`, and watches until another round is due. False if that should come after a
    /// pause.
    fn follow(&mut self, round: &Round, is_first: bool, console: &Console) -> bool {
        if !self.publish(round, console) {
            return false;
        }
        self.set_ready(!round.is_partial);
        if is_first {
            console.say("watching for changes");
        }

        let covers: Vec<(&str, Query)> = (round.files.iter())
            .flat_map(|file| {
                file.snapshot["covers"]
                    .items()
                    .iter()
                    .map(|cover| (&*file.cluster, Query::from_node(cover)))
            })
            .collect();
        let is_fact = |cluster: &str, object: &Node| {
            covers.iter().any(|(own, query)| {
                *own == cluster && query.kind == object["kind"].text() && query.matches(object)
            })
        };
        // A cluster that could not be read has no watch to say that it is back.
        let started = Instant::now();
        let interval = Duration::from_secs(self.observe.interval.into());
        match self
            .session
            .watch(if round.is_partial { interval.min(LONGEST_PAUSE) } else { interval }, &is_fact)
        {
            Woken::Due => true,
            Woken::Ended if started.elapsed() > LONGEST_PAUSE => true,
            // A server that ends every watch at once must not be read without a pause.
            Woken::Ended => {
                console
                    .say("the server ended a watch before any change; reading again after a pause");
                false
            }
            Woken::Failed(error) => {
                if !self.session.is_stopped() {
                    console.report(Diagnostic { severity: Severity::Warning, ..error }.into());
                }
                false
            }
        }
    }

    fn announce(&mut self) -> Result<(), Diagnostic> {
        if self.unannounced.is_empty() {
            return Ok(());
        }
        let Some(line) = &self.observe.exec else { return Ok(()) };
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
        let mut command = Command::new(shell);
        command
            .args([flag, line])
            .env("OPLESS_CHANGED", Vec::from_iter(self.unannounced.iter().cloned()).join("\n"));
        let why = match self.session.execute(command) {
            Ok(status) if status.success() => {
                self.unannounced.clear();
                return Ok(());
            }
            Ok(status) => format!("ended with {status}"),
            Err(error) => format!("cannot be started: {}", describe(&error)),
        };
        Err(Diagnostic::warning(format!(
            "the command of `--exec` {why}; it runs again after a pause"
        )))
    }

    /// Shows `diagnostics`, unless they are those of the round before.
    fn report(&mut self, diagnostics: Diagnostics, console: &Console) {
        let messages: Vec<String> =
            diagnostics.iter().map(|diagnostic| diagnostic.message.clone()).collect();
        if std::mem::replace(&mut self.said, messages) != self.said {
            console.report(diagnostics);
        }
    }
}
