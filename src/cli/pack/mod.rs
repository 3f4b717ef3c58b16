//! `opless pack`.

mod diff;
mod get;
mod push;
mod used;

use clap::{Args, Subcommand};
use opless_data::diagnostic::Diagnostics;
use opless_io::fetch::Network;

use super::progress::Progress;
use super::{Console, Exit};

/// Get, update, publish and compare versions of packs
#[derive(Args)]
#[command(after_help = "Examples:\n  opless pack get\n  \
         opless pack push packs/app oci://registry.example.com/packs/app")]
pub struct PackCommand {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Get(get::Get),
    Update(get::PackUpdate),
    Push(push::Push),
    Diff(diff::PackDiff),
}

impl PackCommand {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        match self.command {
            Command::Get(command) => command.run(console),
            Command::Update(command) => command.run(console),
            Command::Push(command) => command.run(console),
            Command::Diff(command) => command.run(console),
        }
    }
}

#[derive(Args)]
struct Connection {
    /// Use plain HTTP, without TLS [default: only on loopback]
    #[arg(
        long,
        value_name = "BOOL",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "true",
    )]
    plain_http: Option<bool>,
}

impl Connection {
    /// Runs `work`, and shows its progress until it ends.
    fn with<T>(&self, work: impl FnOnce(&Network) -> T) -> T {
        let progress = Progress::default();
        work(&Network { plain_http: self.plain_http, progress: &|text| progress.show(text) })
    }
}
