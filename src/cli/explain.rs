//! `opless explain`.

use std::path::PathBuf;

use clap::Args;
use opless_analysis::explain::Explanation;
use opless_data::diagnostic::Diagnostics;
use opless_io::request::Purpose;

use super::flags::Flags;
use super::{Console, Exit, Format};

/// Show one manifest or resource, with where each field came from and the facts that were looked up
#[derive(Args)]
#[command(allow_missing_positional = true)]
#[command(after_help = "Examples:\n  opless explain Deployment/shop\n  opless explain . \
         WebApp/retail/shop --format json")]
pub struct Explain {
    /// A folder with an opless.yaml, or a file or folder of resources, or - for standard input
    #[arg(value_name = "PATH", default_value = ".")]
    path: PathBuf,
    /// KIND/NAME or KIND/NAMESPACE/NAME; KIND is in any letter case, and may be KIND.GROUP
    #[arg(value_name = "KIND/NAME")]
    object: String,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    flags: Flags,
}

impl Explain {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let mut request = self.flags.request(Purpose::Report);
        request.options.record_lookups = true;
        let project = request.load(&[self.path], &console.files)?;
        let rendering = request.render(&project, &console.files)?;
        let explanation = Explanation::find(&project, &rendering, &self.object)?;
        match self.format {
            Format::Text => console.write_report(|out| explanation.write_text(out))?,
            Format::Json => console.print_json(&explanation)?,
        }
        Ok(Exit::Fine)
    }
}
