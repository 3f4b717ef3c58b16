//! What the first sync does to one live object, once the script has run.

use opless_data::node::{FieldPath, Node, Step};
use opless_engine::render::{Manifest, Rendering, THROUGH_ANNOTATION};
use opless_kubernetes::object::{self, ObjectId, PACK_LABEL, SOURCE_ANNOTATION};
use opless_kubernetes::schema::Ty;
use opless_kubernetes::server::{exclusive, with_encoded_data};
use opless_kubernetes::sync::markers;
use rustc_hash::FxHashSet;

use super::live::LiveCluster;
use super::report::{Findings, HazardClass, SyncResult, some_of};
use super::{fields, losses};
use crate::diff::{Effect, effects};
use crate::drift;

/// opless's own label, annotations and markers, each with its section of `metadata`.
fn own_marks() -> impl Iterator<Item = (&'static str, &'static str)> {
    let annotations = [SOURCE_ANNOTATION, THROUGH_ANNOTATION].into_iter().chain(markers::KEYS);
    annotations.map(|key| ("annotations", key)).chain([("labels", PACK_LABEL)])
}

pub fn judge(
    rendering: &Rendering,
    live: &LiveCluster,
    manifest: &Manifest,
    object: &Node,
    findings: &mut Findings,
) {
    let id = &manifest.key.id;
    let schema = drift::schema(live.project, rendering, manifest);
    let filled = live.project.of(&manifest.key.cluster).settings.placeholders.fill(manifest.node());
    let stated = with_encoded_data(filled.as_ref().unwrap_or(manifest.node()));

    let mut changes = changed_fields(live, manifest, object, schema.ty());
    // The operator of a resource that its pack renders again stays, and so do its fields.
    let old = if live.resources.contains_key(id) {
        None
    } else {
        fields::find(live, manifest.node(), object, schema.ty(), findings)
    };
    let mut handed_over = Node::default();
    if let Some(old) = &old {
        let known: FxHashSet<FieldPath> = changes.iter().cloned().collect();
        changes.extend(old.surviving.iter().filter(|path| !known.contains(path)).cloned());
        handed_over = old.record.outline.clone();
    }
    let loses_something = losses::find(id, &stated, object, &changes, findings);
    if !loses_something && let Some(old) = old {
        old.hand_over(object, findings);
    }

    let sync = drift::next_sync(&stated, object, &handed_over, schema.ty());
    let effects = effects(&sync, changes.iter());
    // A server-side apply takes over the old fields only once it has passed beside them.
    let leftovers =
        sync.builtin_type().map(|ty| exclusive::leftovers(&stated, object, ty)).unwrap_or_default();
    let refused =
        changes.iter().zip(&effects).filter(|(_, effect)| **effect == Some(Effect::Immutable));
    let refused: Vec<FieldPath> = refused.map(|(path, _)| path.clone()).collect();
    report_refusals(id, &leftovers, &refused, findings);

    let result = match effects.into_iter().flatten().min() {
        _ if !leftovers.is_empty() => SyncResult::Immutable,
        Some(Effect::Immutable | Effect::MadeAnew) => SyncResult::Immutable,
        Some(Effect::RestartsPods) => SyncResult::RestartsPods,
        None if changes.is_empty() => SyncResult::Unchanged,
        None => SyncResult::Changed,
    };
    findings.object(id, result, changes);
}

/// The fields in which `object` has drifted from `manifest`.
fn changed_fields(
    live: &LiveCluster,
    manifest: &Manifest,
    object: &Node,
    ty: &Ty,
) -> Vec<FieldPath> {
    let mut plain = manifest.node().clone();
    for (section, key) in own_marks() {
        plain.remove_at(&["metadata", section, key]);
    }
    let sync = drift::next_sync(&plain, object, &Node::default(), ty);
    let mut differences = drift::differences(&sync, &live.project.sources);
    drift::drop_substituted(
        live.project.of(&manifest.key.cluster),
        &plain,
        object,
        &mut differences,
    );
    let mut changes: Vec<FieldPath> =
        differences.into_iter().map(|difference| difference.path).collect();
    changes.retain(|path| !is_own_mark(path));
    if object::is_encrypted(&plain) {
        // Only its keys can be read, so the one change that shows is a key that goes.
        let stated = with_encoded_data(&plain);
        changes.retain(|path| path.0.len() >= 2 && path.get(&stated).is_none());
    }
    changes
}

fn is_own_mark(path: &FieldPath) -> bool {
    matches!(&path.0[..], [_, _, Step::Key(key)] if own_marks().any(|(_, mark)| key == mark))
}

fn report_refusals(
    id: &ObjectId,
    leftovers: &[FieldPath],
    refused: &[FieldPath],
    findings: &mut Findings,
) {
    if !leftovers.is_empty() {
        let message = format!(
            "a server-side apply would keep {} beside what replaces it, and the server \
             would refuse that",
            some_of(leftovers)
        );
        let hint = "give the manifest the live form, or make that change in the live object first, \
            as with `kubectl edit`";
        findings.hazard(HazardClass::Immutable, Some(id), message, Some(hint));
    }
    if !refused.is_empty() {
        let message = format!("the server would refuse the change of {}", some_of(refused));
        let hint = "give the manifest the live value, or another name";
        findings.hazard(HazardClass::Immutable, Some(id), message, Some(hint));
    }
}
