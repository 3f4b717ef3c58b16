//! The first syncs that a server would refuse.

use std::collections::BTreeSet;

use opless_data::diagnostic::{FaultKind, Report};
use opless_data::node::Node;
use opless_kubernetes::schema::{self, Mode};
use opless_kubernetes::server::{FirstApply, Update, exclusive, with_encoded_data};
use opless_kubernetes::sync::apply;
use opless_kubernetes::{object, rules};

use super::accept::{Consent, REMAKE};
use super::changes::{LiveChange, Pair};
use super::report::{Findings, HazardClass, some_of};
use crate::diff::{Effect, effects};

const CHANGE_IT_FIRST: &str = "keep the live form with a patch, or make that change in the live \
    object first, as with `kubectl edit`";

/// Reports why the server may refuse one of `applies`. True if it may.
pub fn find(
    pair: &Pair,
    applies: &[FirstApply],
    changes: &[LiveChange],
    findings: &mut Findings,
) -> bool {
    let id = &pair.manifest.key.id;
    let certain: Vec<&LiveChange> = changes.iter().filter(|change| change.is_certain).collect();
    if certain.is_empty() {
        return false;
    }
    let of_all = |reasons: &dyn Fn(&Update) -> Vec<String>| {
        let all = applies.iter().flat_map(|apply| reasons(&apply.update));
        Vec::from_iter(all.collect::<BTreeSet<_>>())
    };
    let fixed = of_all(&|update| immutable_fields(update, &certain));
    let leftovers = of_all(&|update| leftovers(pair, update));
    let hazards = findings.all.hazards.len();
    if !fixed.is_empty() && is_made_anew(pair) {
        let message = format!("the sync would delete it, to change {}", some_of(&fixed));
        findings
            .hazard(HazardClass::Prune, Some(id), message)
            .passes_with(Consent::to_fields(id, [REMAKE]));
    } else if !fixed.is_empty() {
        let message = format!("the server would refuse the change of {}", some_of(&fixed));
        let hint = "keep the live value with a patch, or give the manifest another name";
        findings.hazard(HazardClass::Immutable, Some(id), message).by_hand(hint);
    } else if !leftovers.is_empty() {
        let message = format!(
            "a server-side apply would keep {} beside what replaces it, and the server would \
             refuse that",
            some_of(&leftovers)
        );
        findings.hazard(HazardClass::Immutable, Some(id), message).by_hand(CHANGE_IT_FIRST);
    } else {
        for fault in of_all(&|update| new_faults(pair, update)) {
            let message = format!("the server would refuse the result: {fault}");
            findings.hazard(HazardClass::Immutable, Some(id), message).by_hand(CHANGE_IT_FIRST);
        }
    }
    findings.all.hazards.len() > hazards
}

fn immutable_fields(update: &Update, changes: &[&LiveChange]) -> Vec<String> {
    let effects = effects(update, changes.iter().map(|change| &change.difference.path));
    let refused = changes.iter().zip(effects).filter(|(_, it)| *it == Some(Effect::Immutable));
    refused.map(|(change, _)| change.field.clone()).collect()
}

fn is_made_anew(pair: &Pair) -> bool {
    let forces = |tool| apply::is_made_anew(pair.manifest.node(), tool);
    pair.live.appliers.iter().all(|applier| applier.tool().is_some_and(forces))
}

fn leftovers(pair: &Pair, update: &Update) -> Vec<String> {
    let Some(ty) = update.builtin_type() else { return Vec::new() };
    let stated = with_encoded_data(pair.manifest.node());
    exclusive::leftovers(&stated, update.after(), ty).iter().map(ToString::to_string).collect()
}

/// The faults that come of the merge: neither the live object nor the manifest has them.
fn new_faults(pair: &Pair, update: &Update) -> Vec<String> {
    if object::is_encrypted(pair.manifest.node()) {
        return Vec::new();
    }
    let mut found = faults(pair, update.after(), Some(update.before()));
    for alone in [update.before(), pair.manifest.node()] {
        if !found.is_empty() {
            found = &found - &faults(pair, alone, None);
        }
    }
    let hidden = |mut message: String| {
        pair.live.project.sources.passwords.hide(&mut message);
        message
    };
    found.into_iter().map(hidden).collect()
}

/// Whether `patched` has no fault that the manifest lacks.
pub fn is_as_valid(pair: &Pair, patched: &Node) -> bool {
    let manifest = pair.manifest.node();
    patched == manifest || faults(pair, patched, None).is_subset(&faults(pair, manifest, None))
}

/// `old` is the object that `object` would replace.
fn faults(pair: &Pair, object: &Node, old: Option<&Node>) -> BTreeSet<String> {
    let settings = pair.settings();
    let mut object = settings.placeholders.filled(object);
    object::strip_server_fields(&mut object);
    let mut report = Report::new(&object);
    schema::validate(&object, pair.schema.ty(), Mode::new(object::is_secret(&object)), &mut report);
    rules::manifest(&object, &settings.rules, &mut report);
    pair.schema.check_rules(&object, &mut report);
    if let Some(old) = old {
        pair.schema.check_change(old, &object, &mut report);
    }
    let mut faults = report.into_faults();
    rules::relax(&object, settings.rules.release, &mut faults);
    faults.iter().filter(|it| it.kind == FaultKind::Error).map(|it| it.message()).collect()
}
