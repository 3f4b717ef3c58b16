//! `opless completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use opless_data::diagnostic::Diagnostics;

use super::{Cli, Console, Exit};

/// Print a script that makes a shell complete opless's commands and flags
#[derive(Args)]
#[command(
    after_help = "Examples:\n  opless completions bash > opless.bash\n  opless completions zsh > _opless"
)]
pub struct Completions {
    /// The shell that will load the script
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        // In memory first: the generator panics if its reader goes away.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "opless", &mut script);
        console.write(|out| out.write_all(&script))?;
        Ok(Exit::Fine)
    }
}
