//! Reports what the first sync does to one live object.

use opless_data::node::Node;
use opless_kubernetes::server::FirstApply;
use opless_kubernetes::sync::apply;

use super::accept::{Consent, REMAKE};
use super::changes::{FirstSync, LiveChange, Pair};
use super::report::{Findings, HazardClass, SyncResult};
use super::{losses, refused};
use crate::diff::{Effect, effects};

/// Bytes of one value in a message. JSON has it whole.
const WIDTH: usize = 100;

/// Gives the object as the sync leaves it.
pub fn judge(pair: &Pair, findings: &mut Findings) -> Node {
    let id = &pair.manifest.key.id;
    let FirstSync { applies, changes, old } = pair.first_sync(pair.manifest.node());
    for change in &changes {
        let hazard = findings.hazard(HazardClass::Change, Some(id), describe(change, pair));
        let difference = &change.difference;
        hazard.values =
            (!difference.is_hidden).then(|| [difference.live.clone(), difference.rendered.clone()]);
        hazard.field = Some(change.field.clone());
        hazard.passes_with(Consent::to_fields(id, [&change.field]));
    }
    losses::find(id, &applies, &changes, findings);
    if let Some(old) = old {
        let is_open = |change: &&LiveChange| !findings.accepted.covers(id, &change.field);
        let open: Vec<&str> = changes.iter().filter(is_open).map(|it| it.field.as_str()).collect();
        old.hand_over(pair.object, &open, findings);
    }

    let restarts = |first: &FirstApply| {
        let paths = changes.iter().map(|change| &change.difference.path);
        effects(&first.update, paths).contains(&Some(Effect::RestartsPods))
    };
    let is_run_again = is_run_again(pair, findings);
    let result = if refused::find(pair, &applies, &changes, findings) {
        SyncResult::Immutable
    } else if applies.iter().any(restarts) {
        SyncResult::RestartsPods
    } else if is_run_again || !changes.is_empty() {
        SyncResult::Changed
    } else {
        SyncResult::Unchanged
    };
    findings.object(id, result, changes.into_iter().map(|change| change.field).collect());
    let farthest = applies.iter().max_by_key(|first| first.update.changes().len());
    farthest.map_or(pair.object, |first| first.update.after()).clone()
}

/// Reports an object that each sync makes anew, such as a hook.
fn is_run_again(pair: &Pair, findings: &mut Findings) -> bool {
    let mut tools = pair.live.appliers.iter().filter_map(|applier| applier.tool());
    let Some(tool) = tools.find(|tool| apply::is_always_made_anew(pair.manifest.node(), *tool))
    else {
        return false;
    };
    let id = &pair.manifest.key.id;
    let message = format!("its annotations tell {tool} to delete it and make it again");
    findings
        .hazard(HazardClass::New, Some(id), message)
        .passes_with(Consent::to_fields(id, [REMAKE]));
    true
}

fn describe(change: &LiveChange, pair: &Pair) -> String {
    let LiveChange { field, difference, is_certain, appliers } = change;
    let mut text = if difference.is_hidden {
        format!("{field}: (secret, not shown)")
    } else {
        let [old, new] = shortened([&difference.live, &difference.rendered]);
        format!("{field}: {old} → {new}")
    };
    if !is_certain {
        text += ", if the sync tool makes another value of that";
    }
    if appliers.len() < pair.live.appliers.len() {
        let names = Vec::from_iter(appliers.iter().map(ToString::to_string));
        text += &format!(", under {}", names.join(" or "));
    }
    text
}

/// Long values are cut around their first difference.
fn shortened(values: [&Node; 2]) -> [String; 2] {
    let texts = values.map(|it| if it.is_null() { "nothing".to_owned() } else { it.json_text() });
    let shared = texts[0].bytes().zip(texts[1].bytes()).take_while(|(a, b)| a == b).count();
    let skipped = if shared > WIDTH * 3 / 4 { shared - WIDTH / 4 } else { 0 };
    texts.map(|text| {
        let start = text.floor_char_boundary(skipped);
        let end = text.floor_char_boundary(start + WIDTH);
        let dots = |is_cut| if is_cut { "…" } else { "" };
        format!("{}{}{}", dots(start > 0), &text[start..end], dots(end < text.len()))
    })
}
