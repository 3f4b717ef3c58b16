//! The command line: one file for each command. Stdout carries data only; all that is for people
//! goes to stderr.

mod adopt;
mod argocd;
mod base;
mod change;
mod check;
mod cluster_flags;
mod clusters;
mod completions;
mod console;
mod diff;
mod drift;
mod explain;
mod flags;
mod function;
mod handover;
mod helm_hints;
mod kinds;
mod lint;
mod new;
#[cfg(not(feature = "cluster"))]
mod no_cluster;
mod observe;
mod pack;
mod pin;
mod progress;
mod projects;
mod prune;
mod render;
mod resolve;
mod schema;
mod stale;
mod status;
mod synced;
mod test;
mod units;
mod upgrade;

use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};
use opless_data::diagnostic::Diagnostics;
use opless_io::threads;

use self::console::Console;

/// Does the work of Kubernetes operators without running one.
///
/// opless reads custom resources and a snapshot of observed cluster state, and renders the
/// manifests that Argo CD or Flux then sync. Exit status: 0 fine, 1 differences found, 2 error.
#[derive(Parser)]
#[command(name = "opless", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Render(render::Render),
    Check(check::Check),
    Prune(prune::Prune),
    Handover(handover::HandoverCommand),
    Status(status::StatusCommand),
    Observe(observe::Observe),
    Drift(drift::DriftCommand),
    Adopt(adopt::Adopt),
    Diff(diff::Diff),
    Lint(lint::Lint),
    Test(test::Test),
    Explain(explain::Explain),
    New(new::New),
    Pack(pack::PackCommand),
    Clusters(clusters::Clusters),
    Units(units::UnitsCommand),
    Pin(pin::Pin),
    Kinds(kinds::Kinds),
    Schema(schema::SchemaCommand),
    Resolve(resolve::Resolve),
    Upgrade(upgrade::Upgrade),
    Argocd(argocd::Argocd),
    #[command(name = "fn")]
    Function(function::FunctionCommand),
    Completions(completions::Completions),
}

/// How a command that did its work ends.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Fine = 0,
    Differences = 1,
    /// Its errors are reported already.
    Error = 2,
}

/// The form of a report.
#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

impl Command {
    fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        match self {
            Command::Render(command) => command.run(console),
            Command::Check(command) => command.run(console),
            Command::Prune(command) => command.run(console),
            Command::Handover(command) => command.run(console),
            Command::Resolve(command) => command.run(console),
            Command::Upgrade(command) => command.run(console),
            Command::Status(command) => command.run(console),
            Command::Observe(command) => command.run(console),
            Command::Drift(command) => command.run(console),
            Command::Adopt(command) => command.run(console),
            Command::Diff(command) => command.run(console),
            Command::Lint(command) => command.run(console),
            Command::Test(command) => command.run(console),
            Command::Explain(command) => command.run(console),
            Command::New(command) => command.run(console),
            Command::Pack(command) => command.run(console),
            Command::Clusters(command) => command.run(console),
            Command::Units(command) => command.run(console),
            Command::Pin(command) => command.run(console),
            Command::Kinds(command) => command.run(console),
            Command::Schema(command) => command.run(console),
            Command::Argocd(command) => command.run(console),
            Command::Function(command) => command.run(console),
            Command::Completions(command) => command.run(console),
        }
    }
}

/// Runs the `opless` command with this process's arguments.
pub fn main() -> ExitCode {
    let command =
        Cli::try_parse().unwrap_or_else(|error| helm_hints::explain(error).exit()).command;
    threads::use_for_process();
    let console = Console::default();
    let exit = command.run(&console).unwrap_or_else(|errors| {
        console.report(errors);
        Exit::Error
    });
    ExitCode::from(exit as u8)
}
