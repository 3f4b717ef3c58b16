//! What the plugin does about units.

use opless_data::diagnostic::Diagnostic;
use opless_engine::project::units::ROOT;
use opless_engine::project::{Settings, UnitScope};
use opless_engine::render::Rendering;
use opless_io::request::Request;

/// `settings` narrowed to the root, if that is all that is printed. A broken unit then keeps no
/// other from being added.
pub fn narrowed(mut settings: Settings) -> Settings {
    let has_applications = settings.sync.source.is_some() && !settings.units.is_empty();
    if has_applications && settings.run.units.is_none() && settings.run.preview.is_none() {
        settings.run.units = Some(UnitScope::of([ROOT.into()]));
    }
    settings
}

/// An error if the ledger does not know that the unit has an Application of its own. Nothing would
/// then stop a move out of it, which deletes the object on the way.
pub fn require_own_application(
    request: &Request,
    rendering: &Rendering,
    cluster: &str,
) -> Result<(), Diagnostic> {
    let Some(unit) = &request.options.unit else { return Ok(()) };
    if request.overrides.preview.is_some()
        || rendering.layout().sync_object_of(cluster, unit).is_some()
    {
        return Ok(());
    }
    let message =
        format!("the unit {unit} is synced with the rest of {cluster}, and not by itself");
    Err(Diagnostic::error(message).hint(
        "remove the parameter `unit`; or give `sync` a `repoURL`, and each unit gets an Application",
    ))
}
