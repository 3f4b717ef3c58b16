//! `opless observe --render`: the output folder follows the facts.
//!
//! The selected clusters are rendered as by `opless render`. Another cluster gets only what the
//! facts change. So its folder is left alone if it was stale on the old facts.

use std::collections::BTreeSet;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_engine::project::Project;
use opless_engine::render::Rendering;
use opless_io::files::Files;
use opless_io::request::{Purpose, Request};
use opless_io::writer::FileChange;
use smol_str::SmolStr;

use super::Observe;

/// A render that is due once the facts are written.
pub struct DueRender {
    request: Request,
    /// Its cluster, if that is another one and had errors on the old facts. The new ones may end
    /// them; if not, they are no fault of this run.
    broken: Option<SmolStr>,
}

impl Observe {
    /// Runs while the old facts are still on disk. `reached` are the other clusters whose output
    /// the new ones change.
    pub(super) fn due_renders(
        &self,
        reached: &BTreeSet<SmolStr>,
        remarks: &mut Diagnostics,
        files: &Files,
    ) -> Vec<DueRender> {
        let mut own = self.flags.request(Purpose::Write);
        // A wait must not keep back the manifest that would end it.
        own.options.strict = false;
        own.options.text_only = true;
        let mut due = vec![DueRender { request: own.clone(), broken: None }];
        for cluster in reached {
            let mut request = own.clone();
            request.options.cluster = Some(cluster.clone());
            request.options.clusters = None;
            match self.plan(&request, files) {
                Ok(plan) if plan.is_up_to_date => due.push(DueRender { request, broken: None }),
                Ok(_) => remarks.push(left_alone(cluster, "was already stale")),
                Err(_) => due.push(DueRender { request, broken: Some(cluster.clone()) }),
            }
        }
        due
    }

    /// A render that is refused writes nothing, and adds its errors to `remarks`. Only a failure to
    /// write is an error here, since the folder may then be half done.
    pub(super) fn write_output(
        &self,
        due: &[DueRender],
        remarks: &mut Diagnostics,
        files: &Files,
    ) -> Result<Vec<FileChange>, Diagnostics> {
        let mut changes = Vec::new();
        for DueRender { request, broken } in due {
            match (self.plan(request, files), broken) {
                (Ok(mut plan), _) => {
                    changes.extend(request.writer(&plan.project, files).write(&plan.rendering)?);
                    remarks.append(&mut plan.rendering.remarks);
                }
                (Err(_), Some(cluster)) => remarks.push(left_alone(cluster, "already had errors")),
                (Err(errors), None) => remarks.extend(errors),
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

fn left_alone(cluster: &str, why: &str) -> Diagnostic {
    let message = format!("the new facts reach {cluster}, which is not rendered, since it {why}");
    Diagnostic::warning(message).hint(format!("run `opless check --fix --cluster {cluster}`"))
}
