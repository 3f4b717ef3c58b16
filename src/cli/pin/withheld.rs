//! Says which manifests a new pin does not reach yet. The ledger knows, so nothing is rendered.

use std::path::Path;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::{Entry, Node};
use opless_engine::ledger::FOLDER;
use opless_engine::render::images;
use opless_io::files::{Files, project_file};
use opless_io::{ledger, load};
use opless_kubernetes::image;

/// A warning for each of `pinned` that a gate withholds, in the nearest project above `layer` that
/// has a ledger. If that cannot be read, `opless check` says why.
pub fn warnings(layer: &Path, pinned: &Node, files: &Files) -> Diagnostics {
    let layer = files.real(layer).unwrap_or_default();
    let file =
        layer.ancestors().filter(|folder| folder.join(FOLDER).is_dir()).find_map(project_file);
    let Some(settings) = file.and_then(|file| load::read_settings(&file, files).ok()) else {
        return Vec::new();
    };
    let (ledger, _) = ledger::load(&settings, true, files).unwrap_or_default();
    let mut warnings = Vec::new();
    for (cluster, page) in ledger.pages.iter().filter(|(_, page)| !page.copies.is_empty()) {
        let stated = &settings.of_cluster(cluster).unwrap_or_default().images;
        for (copy, kept) in
            page.copies.iter().filter_map(|(copy, held)| Some((copy, held.images.as_ref()?)))
        {
            let is_new = |pin: &&Entry| {
                image::entry(pinned, &pin.key).is_some_and(|new| new.node == pin.node)
            };
            for pin in images::withheld(stated, kept).filter(is_new) {
                warnings
                    .push(settings.in_cluster(images::withheld_warning(pin, &copy.id), cluster));
            }
        }
    }
    warnings.into_iter().map(|warning| Diagnostic { places: Vec::new(), ..warning }).collect()
}
