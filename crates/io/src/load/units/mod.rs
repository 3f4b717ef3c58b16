//! Reads the project files of the units that a run needs.

pub(super) mod inputs;

use std::path::Path;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::words::shell_word;
use opless_engine::ledger::Ledger;
use opless_engine::project::units::ROOT;
use opless_engine::project::{Depth, LedgerState, Settings, UnitId};
use rayon::prelude::*;

use super::parts;
use crate::files::{Files, project_file};
use crate::{git, ledger};

/// `settings` with the parts of each unit that the run reads.
pub fn with_units(mut settings: Settings, files: &Files) -> Settings {
    if settings.units.is_empty() || settings.parts.iter().any(|part| part.unit != UnitId::ROOT) {
        return settings;
    }
    // The root leaves out what any unit lists, wherever that lies.
    let is_read = |id| settings.selects(UnitId::ROOT) || settings.depth_of(id) > Depth::Unread;
    let wanted = Vec::from_iter(settings.units.iter().filter(|(id, _)| is_read(*id)));
    let root = settings.root.as_deref().unwrap_or(Path::new(""));
    let parts =
        wanted.into_par_iter().map(|(id, unit)| (id, parts::of_unit(unit, root, files))).collect();
    settings.add_unit_parts(parts);
    settings
}

/// An error if `path` is the folder or the project file of a unit. By itself, that would lack the
/// project's packs, patches and guards.
pub fn refuse_lone_unit(path: &Path, files: &Files) -> Result<(), Diagnostic> {
    let Ok(real) = files.real(path) else { return Ok(()) };
    let is_its_file = |folder: &&Path| project_file(folder).is_some_and(|file| file == real);
    let folder = real.parent().filter(is_its_file).unwrap_or(&real);
    let top = git::top(folder);
    let above =
        folder.ancestors().skip(1).take_while(|it| top.is_none_or(|top| it.starts_with(top)));
    for (project, file) in above.filter_map(|it| Some((it, project_file(it)?))) {
        let Ok(settings) = super::read_settings(&file, files) else { continue };
        if let Some((_, unit)) = settings.units.iter().find(|(_, unit)| unit.real == folder) {
            let here = files.real(&files.base.join(".")).unwrap_or_default();
            let project =
                parts::name_of(&pathdiff::diff_paths(project, here).unwrap_or(project.to_owned()));
            let message = format!("this is the unit {}, and no project of its own", unit.name);
            let hint = format!(
                "give the project's folder and the unit: `{} --unit {}`",
                shell_word(&project),
                unit.name
            );
            return Err(Diagnostic::error(message).hint(hint));
        }
    }
    Ok(())
}

/// For a run that selects units: reads the ledger, and adds the units that must come with them.
/// Gives that ledger, unless the run needs more of it now.
pub(super) fn complete_scope(
    settings: &mut Settings,
    files: &Files,
) -> Result<Option<(Ledger, LedgerState)>, Diagnostics> {
    let Some(mut scope) = settings.run.units.clone() else { return Ok(None) };
    let (ledger, state) = ledger::load(settings, false, files)?;
    let asked = scope.selected.clone();
    scope.complete(settings, &ledger);
    // A glimpse has whole pages only of the units that were asked for, and the root needs all.
    let may_glimpse = state == LedgerState::Stored && !asked.contains(ROOT);
    let is_enough = scope.selected == asked && (may_glimpse || !scope.is_glimpse);
    scope.is_glimpse &= is_enough;
    let is_known = |name: &str| {
        name == ROOT
            || settings.run.is_base
            || settings.units.find(name).is_some()
            || ledger.pages.values().any(|page| page.units.contains_key(name))
    };
    if let Some(name) = asked.iter().find(|name| !is_known(name)) {
        return Err(settings.units.unknown(name).into());
    }
    settings.run.units = Some(scope);
    Ok(is_enough.then_some((ledger, state)))
}

/// Notes where the project lies in its repository, which its sync objects must say. Outside a
/// repository, it is taken to be at the top of one.
pub(super) fn locate(settings: &mut Settings, files: &Files) {
    let Some(root) = settings.root.as_deref().and_then(|root| files.real(root).ok()) else {
        return;
    };
    let by_git = || root.ancestors().find(|it| it.join(".git").exists()).map(Path::to_owned);
    let exported = Some(&files.base).filter(|base| !base.as_os_str().is_empty());
    let top = files.confine.clone().or_else(|| files.real(exported?).ok()).or_else(by_git);
    let within = top.and_then(|top| Some(root.strip_prefix(top).ok()?.to_owned()));
    let sync = &mut settings.sync;
    sync.project_path = sync.project_path.take().or(within);
    if let (None, Some(output), Some(root)) = (&sync.output_path, &settings.output, &settings.root)
    {
        let [output, root] = [output, root]
            .map(|it| std::path::absolute(Path::new(".").join(it)).unwrap_or_default());
        sync.output_path = pathdiff::diff_paths(output, root);
    }
}
