//! What the plugin does about waits, besides the notice.

use opless_data::diagnostic::{Diagnostic, count};
use opless_data::node::Node;
use opless_engine::project::units::in_unit;
use opless_engine::render::Rendering;
use opless_kubernetes::sync::stand_in;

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

/// For each held Secret whose data is not known, an object that keeps the live one.
pub fn stand_ins(rendering: &Rendering) -> Vec<Node> {
    let settlement = &rendering.settlement;
    let secrets = settlement.left_live.iter();
    secrets.map(|key| stand_in::for_secret(&key.id, &settlement.ledger.secret_form(key))).collect()
}
