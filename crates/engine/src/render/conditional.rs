//! Makes resources of the plain manifests that meet a kind's `when`, such as the Gateways of one
//! controller. The manifests stay, since that controller reads them in the cluster.

use opless_data::diagnostic::{Diagnostic, Diagnostics, has_errors};
use opless_kubernetes::schema;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::{Manifest, Resource, blame, verdict};
use crate::key::ObjectKey;
use crate::pack::PackKind;
use crate::project::Project;

/// A cluster, a kind, a namespace and a name.
type Taken = FxHashSet<[SmolStr; 4]>;

/// The errors in a unit that is not selected are left out.
pub fn resources(
    project: &Project,
    passed: &mut [Manifest],
    diagnostics: &mut Diagnostics,
) -> Vec<Resource> {
    let has_any = |pack: &usize| project.packs[*pack].kinds.iter().any(PackKind::is_conditional);
    let packs: Vec<usize> = (0..project.packs.len()).filter(has_any).collect();
    let kinds: FxHashSet<&SmolStr> = (packs.iter().flat_map(|pack| &project.packs[*pack].kinds))
        .filter_map(|kind| kind.is_conditional().then_some(&kind.kind))
        .collect();
    let mut candidates: Vec<&mut Manifest> =
        passed.iter_mut().filter(|it| kinds.contains(&it.key.id.kind)).collect();
    let mut resources = Vec::new();
    let mut taken = Taken::default();
    // A condition may name an object of an earlier kind, so all of that kind come first.
    let most = packs.iter().map(|pack| project.packs[*pack].kinds.len()).max().unwrap_or(0);
    for kind in 0..most {
        for manifest in &mut candidates {
            let own = project.of(&manifest.key.cluster).unit(manifest.unit);
            let takes = |(pack, _): &(usize, _)| {
                project.packs[*pack].kinds.get(kind).is_some_and(|it| takes(it, manifest, &taken))
            };
            let Some((pack, _)) = own.packs().find(takes) else { continue };
            let id = &manifest.key.id;
            taken.insert(
                [&manifest.key.cluster, &id.kind, &id.namespace, &id.name].map(Clone::clone),
            );
            let mut found = Vec::new();
            resources.extend(resource(project, manifest, (pack, kind), &mut found));
            if project.settings.selects(manifest.unit) {
                let cluster = &manifest.key.cluster;
                diagnostics
                    .extend(found.into_iter().map(|it| project.settings.in_cluster(it, cluster)));
            }
        }
    }
    resources
}

/// For a run in which a unit that is not selected has errors: an error for each manifest that may
/// have been left only because the object that it names is in that unit.
pub fn in_doubt(project: &Project, passed: &[Manifest]) -> Diagnostics {
    let entries = project.ledger.pages.values().flat_map(|page| page.entries.values());
    let makers: FxHashSet<_> =
        entries.filter_map(|it| Some(&it.maker.as_ref()?.resource)).collect();
    let mut errors = Vec::new();
    for manifest in passed.iter().filter(|it| project.settings.selects(it.unit)) {
        let ObjectKey { cluster, id } = &manifest.key;
        // The ledger knows whether it was taken before.
        if project.ledger.pages.contains_key(cluster) && !makers.contains(&manifest.key) {
            continue;
        }
        let kinds = project.of(cluster).unit(manifest.unit).packs().flat_map(|(_, it)| &it.kinds);
        let kinds = kinds.filter(|kind| (&kind.group, &kind.kind) == (&id.group, &id.kind));
        let conditions = kinds.flat_map(|kind| &kind.when);
        for (kind, name) in conditions.filter_map(|it| it.named(manifest.node())) {
            let mut keys = passed.iter().map(|other| &other.key);
            if !keys.any(|it| it.cluster == *cluster && it.id.kind == kind && it.id.name == name) {
                let message =
                    format!("{id} names {kind} {name}, which a unit with errors may declare");
                errors.push(
                    Diagnostic::error(message).at(manifest.origin()).hint("correct that unit"),
                );
            }
        }
    }
    errors
}

fn takes(kind: &PackKind, manifest: &Manifest, taken: &Taken) -> bool {
    let (cluster, id) = (&manifest.key.cluster, &manifest.key.id);
    let is_taken = |kind: &str, name: &SmolStr| {
        let has = |namespace: &str| {
            taken.contains(&[cluster.clone(), kind.into(), namespace.into(), name.clone()])
        };
        has("") || has(&id.namespace)
    };
    kind.is_conditional()
        && (&kind.group, &kind.kind) == (&id.group, &id.kind)
        && kind.when.iter().all(|condition| condition.holds(manifest.node(), is_taken))
}

/// Gives `manifest` the kind's annotations too.
fn resource(
    project: &Project,
    manifest: &mut Manifest,
    (pack, kind): (usize, usize),
    diagnostics: &mut Diagnostics,
) -> Option<Resource> {
    let own = project.of(&manifest.key.cluster).unit(manifest.unit);
    let definition = &project.packs[pack].kinds[kind];
    let compiled = project.packs[pack].compiled(&project.sources);
    let compiled = compiled.map_err(|errors| diagnostics.extend(errors.clone())).ok()?;
    let written = manifest.node().clone();
    let version = written["apiVersion"].text().rsplit('/').next();
    let version = definition.versions.iter().position(|known| Some(known.as_str()) == version);
    let schema = &compiled.kinds[kind].schemas[version.or(definition.current())?];
    for annotation in definition.annotations.entries() {
        let path = ["metadata", "annotations", &annotation.key];
        manifest.edit(|node| node.set_at(&path, annotation.node.clone()));
    }
    let (faults, _) = verdict::on_resource(own, &written, schema);
    diagnostics.extend(faults.iter().map(|fault| blame::in_object(own, fault, &written)));
    Some(Resource {
        id: manifest.key.id.clone(),
        cluster: manifest.key.cluster.clone(),
        unit: manifest.unit,
        node: schema::with_defaults(&written, schema.ty()),
        written,
        schema: schema.clone(),
        pack,
        kind,
        is_valid: !has_errors(diagnostics),
        provenance: blame::Provenance::default(),
    })
}
