//! A layer whose `clusters` is lost is still valid, and reaches every cluster. Only the ledger
//! shows that it was for some.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_kubernetes::object::CLUSTER_ANNOTATION;
use smol_str::SmolStr;

use crate::ledger::{Ledger, Page};
use crate::project::Project;

/// An error for each layer with no selector that some pages of `old` list, and others lack. Those
/// keep their layers in `new`, so that no command records the slip.
pub fn refuse(project: &Project, old: &Ledger, new: &mut Ledger) -> Diagnostics {
    let settings = &project.settings;
    let mut errors = Vec::new();
    if settings.run.is_base || settings.run.selected.is_some() {
        return errors;
    }
    for layer in settings.parts.iter().filter(|part| part.is_layer && part.cluster.is_none()) {
        let unit = settings.units.get(layer.unit);
        let has_selector =
            layer.selectors.len() > usize::from(unit.is_some_and(|it| it.selector.is_some()));
        if has_selector || !settings.selects(layer.unit) {
            continue;
        }
        let is_for = |(cluster, page): &(&SmolStr, &Page)| {
            project.describes(cluster)
                && unit.is_none_or(|unit| page.units.contains_key(&unit.name))
        };
        let pages = || old.pages.iter().filter(is_for);
        let name = unit.map_or(layer.name.as_str().into(), |unit| unit.layer_name(&layer.name));
        let has_it = |page: &Page| page.layers.contains(&name);
        if !pages().any(|(_, page)| has_it(page)) {
            continue;
        }
        for (cluster, stored) in pages().filter(|(_, page)| !has_it(page)) {
            if let Some(page) = new.pages.get_mut(cluster) {
                page.layers = stored.layers.clone();
            }
            let message = format!(
                "the layer {} was for some clusters, and now has no `clusters`",
                layer.name
            );
            let hint = format!(
                "bring its selector back; or for all, write `clusters: {CLUSTER_ANNOTATION}`"
            );
            let error = Diagnostic::error(message).at(layer.named).hint(hint);
            errors.push(settings.in_cluster(error, cluster));
        }
    }
    errors
}
