//! Two releases of one chart both give its CRDs. Helm installs each once, and so does opless.

use opless_data::node::Node;
use rustc_hash::FxHashMap;

use crate::key::ObjectKey;
use crate::project::{Project, UnitId};
use crate::render::manifest::unstamped;
use crate::render::{Manifest, Resource};

/// Drops each CRD of a chart that an earlier one of `manifests` equals. One that differs stays, to
/// be reported as given twice. So does that of another unit, whose sync object may delete its own.
pub fn drop_crds(manifests: &mut Vec<Manifest>, resources: &[Resource], project: &Project) {
    let mut first = FxHashMap::<(ObjectKey, UnitId), Node>::default();
    manifests.retain(|manifest| {
        if manifest.key.id.kind != "CustomResourceDefinition" {
            return true;
        }
        let key = (manifest.key.clone(), manifest.unit);
        let Some(earlier) = first.get(&key) else {
            first.insert(key, manifest.node().clone());
            return true;
        };
        let maker = manifest.maker(resources);
        let is_from_chart = maker.is_some_and(|it| project.packs[it.pack].is_for_charts());
        !is_from_chart || unstamped(earlier) != unstamped(manifest.node())
    });
}
