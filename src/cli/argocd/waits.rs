//! What the plugin does about waits, besides the notice.

use opless_data::diagnostic::{Diagnostic, count};
use opless_data::node::Node;
use opless_engine::project::units::in_unit;
use opless_engine::render::Rendering;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::sync::hooks;

/// The most reasons that one error gives.
const REASONS: usize = 10;

/// Argo CD calls an Application with no objects Synced and Healthy, and shows no message for it.
pub fn require_output(
    rendering: &Rendering,
    cluster: &str,
    unit: Option<&str>,
) -> Result<(), Diagnostic> {
    if !rendering.manifests.is_empty() {
        return Ok(());
    }
    let waits = rendering.waits.iter().filter(|wait| wait.holds() && wait.reaches(cluster));
    let mut reasons: Vec<String> = waits
        .map(|wait| format!("{} waits: {}", wait.waiter(&rendering.resources).title(), wait.reason))
        .collect();
    reasons.dedup();
    if reasons.is_empty() {
        return Ok(());
    }
    let rest = reasons.len().saturating_sub(REASONS);
    reasons.truncate(REASONS);
    reasons.extend((rest > 0).then(|| format!("and {}", count(rest, "other wait"))));
    let unit = in_unit(unit.unwrap_or_default());
    let message =
        format!("all that the cluster {cluster}{unit} would get waits, so nothing is synced");
    Err(Diagnostic { hints: reasons, ..Diagnostic::error(message) })
}

/// Stands for a Secret whose content is not known. Argo CD neither applies nor prunes it, so the
/// live Secret stays as it is.
pub fn stand_in(secret: &ObjectId) -> Node {
    let metadata = Node::object([
        ("name", secret.name.as_str().into()),
        ("namespace", secret.namespace.as_str().into()),
        ("annotations", Node::object([(hooks::ARGO_HOOK, hooks::SKIP.into())])),
    ]);
    Node::object([("apiVersion", "v1".into()), ("kind", "Secret".into()), ("metadata", metadata)])
}
