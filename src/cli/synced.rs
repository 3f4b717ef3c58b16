//! Renders for a caller that deletes whatever it is not given: Argo CD, or whoever applies
//! kustomize's output.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_engine::project::Project;
use opless_engine::render::{Options, Rendering};
use opless_io::files::Files;
use opless_io::request::Request;

/// The rendering of one cluster: the selected one, or else the project's default.
///
/// Never "the only one that has manifests": which one that is changes as resources wait or are
/// deleted.
pub fn render(
    project: &Project,
    request: &Request,
    files: &Files,
) -> Result<Rendering, Diagnostics> {
    let asked = &request.options;
    let settings = &project.settings;
    let named = asked.cluster.as_ref().or(settings.only_selected());
    if named.is_none() && !project.describes(&settings.default_cluster) {
        let error =
            Diagnostic::error("the project has `clusters`, and nothing says which one this is");
        return Err(error.hint("name it with `--cluster`").into());
    }
    let cluster = settings.own_name(named.unwrap_or(&settings.default_cluster));
    let options = Options { cluster: Some(cluster.into()), ..asked.clone() };
    let mut rendering = Request { options, ..request.clone() }.render(project, files)?;
    rendering.keep_one_stream(asked.unit.as_deref());
    // The ledger has let go of all that an empty unit had, and a hub may have all of a root.
    let layout = rendering.layout();
    let is_a_part =
        layout.units_in(cluster).any(|unit| layout.sync_object_of(cluster, unit).is_some());
    if !rendering.manifests.is_empty() || asked.allow_empty || is_a_part {
        return Ok(rendering);
    }
    // On a first sync all may wait. But a wait excuses no cluster that loses something.
    if rendering.settlement.removals.is_empty()
        && rendering.waits.iter().any(|wait| wait.holds() && wait.reaches(cluster))
    {
        return Ok(rendering);
    }
    let others =
        Some(rendering.selection.unselected.join(", ")).filter(|others| !others.is_empty());
    let message = format!(
        "the cluster {cluster} has no manifests, and syncing an empty result would delete \
         everything"
    );
    Err(Diagnostic::error(message)
        .maybe_hint(others.map(|others| format!("choose another with `--cluster`: {others}")))
        .hint("pass `--allow-empty` if this is meant")
        .into())
}
