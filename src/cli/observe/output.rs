//! `opless observe --render`: the output folder follows the facts.
//!
//! The selected clusters are rendered as by `opless render`. Another cluster gets only what the
//! facts change. So its folder is rewritten only if it was up to date on the old facts.

use std::collections::BTreeSet;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_engine::project::Project;
use opless_engine::render::Rendering;
use opless_io::files::Files;
use opless_io::request::{Purpose, Request};
use opless_io::writer::FileChange;
use smol_str::SmolStr;

use super::Observe;

/// The renders that are due once the facts are written.
#[derive(Default)]
pub struct DueRenders(Vec<Request>);

impl Observe {
    /// Runs while the old facts are still on disk. `reached` are the other clusters whose output
    /// the new ones change.
    pub(super) fn due_renders(
        &self,
        reached: &BTreeSet<SmolStr>,
        remarks: &mut Diagnostics,
        files: &Files,
    ) -> DueRenders {
        let mut own = self.flags.request(Purpose::Write);
        // A wait must not keep back the manifest that would end it.
        own.options.strict = false;
        own.options.text_only = true;
        let mut due = vec![own.clone()];
        for cluster in reached {
            let mut other = own.clone();
            other.options.cluster = Some(cluster.clone());
            other.options.clusters = None;
            match self.plan(&other, files) {
                Ok(plan) if plan.is_up_to_date => due.push(other),
                _ => remarks.push(left_alone(cluster)),
            }
        }
        DueRenders(due)
    }

    /// A render that is refused writes nothing, and adds its errors to `remarks`. Only a failure to
    /// write is an error here, since the folder may then be half done.
    pub(super) fn write_output(
        &self,
        due: &DueRenders,
        remarks: &mut Diagnostics,
        files: &Files,
    ) -> Result<Vec<FileChange>, Diagnostics> {
        let mut changes = Vec::new();
        for request in &due.0 {
            match self.plan(request, files) {
                Ok(mut plan) => {
                    changes.extend(request.writer(&plan.project, files).write(&plan.rendering)?);
                    remarks.append(&mut plan.rendering.remarks);
                }
                Err(errors) => remarks.extend(errors),
            }
        }
        Ok(changes)
    }

    fn plan(&self, request: &Request, files: &Files) -> Result<OutputPlan, Diagnostics> {
        let project = request.load(&self.paths, files)?;
        let rendering = request.render(&project, files)?;
        let is_up_to_date = request.writer(&project, files).plan(&rendering)?.is_empty();
        Ok(OutputPlan { project, rendering, is_up_to_date })
    }
}

/// A rendering that may be written.
struct OutputPlan {
    project: Project,
    rendering: Rendering,
    is_up_to_date: bool,
}

fn left_alone(cluster: &str) -> Diagnostic {
    let message = format!(
        "the new facts reach the cluster {cluster}, which is not rendered, since it was already \
         stale or had errors"
    );
    Diagnostic::warning(message).hint(format!("run `opless check --fix --cluster {cluster}`"))
}
