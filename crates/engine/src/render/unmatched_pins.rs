//! The pins whose image no manifest has.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::{Diagnostic, Diagnostics, SHOWN, nearest, quote};
use opless_data::node::Entry;
use opless_data::words::{is_slip, shell_word};
use opless_kubernetes::image;
use smol_str::SmolStr;

use super::unmatched::{Matching, Stated, stated};
use super::{Prepared, Wait, images};
use crate::project::part::INHERITED_HINT;
use crate::project::{Project, UnitId};

/// The pins of one image that no manifest has, each with its part. A flag has none.
type IdlePins<'a> = Vec<(&'a Entry, Option<&'a Stated<'a>>)>;

/// An error for each such image, or a note while its container may be waiting.
pub(super) fn check(matching: &Matching) -> Diagnostics {
    let Matching { project, prepared, stated, .. } = matching;
    let idle = idle_pins(project, prepared, stated);
    if idle.is_empty() {
        return Vec::new();
    }
    let running = Running::new(project, prepared);
    let message = |pin: &Entry| format!("no container runs the image {}", quote(&pin.key));
    let mut remarks = Vec::new();
    let mut wrong = Vec::new();
    for pins in idle {
        let is_for_a_wait = |(_, part): &(_, Option<&Stated>)| {
            part.map_or(!matching.waits.is_empty(), |part| matching.has_wait_for(part))
        };
        match own_pin(&pins) {
            _ if is_plain_slip(&pins, &running, matching) => wrong.push(pins),
            Some(pin) if pins.iter().any(is_for_a_wait) => {
                remarks.push(Diagnostic::note(message(pin) + " yet; its container may be waiting"));
            }
            Some(_) => wrong.push(pins),
            None => {}
        }
    }
    let command = drop_command(project, &wrong);
    for (index, pins) in wrong.iter().enumerate() {
        let pin = own_pin(pins).unwrap_or(pins[0].0);
        let names = running.names.iter().map(SmolStr::as_str);
        let near = (index < SHOWN).then(|| nearest(&pin.key, names)).flatten();
        let advice = match (&running.untagged, &command) {
            _ if own_pin(pins).is_none() => INHERITED_HINT.to_owned(),
            (Some(name), _) if pin.origin.is_known() => images::untagged_hint(name),
            (_, Some(command)) if pin.origin.is_known() => {
                format!("if nothing should run it any more, run `{command}`")
            }
            _ => "correct the name that you gave for this run, or leave it out".to_owned(),
        };
        let error = Diagnostic::error(message(pin)).at(pin.origin);
        let error = error.maybe_hint(near.map(|near| format!("did you mean `{near}`?")));
        remarks.push(error.hint(advice));
    }
    remarks
}

/// The command that drops the pins which nothing runs, if there are any and that is safe.
pub fn command_to_drop(project: &Project, prepared: &Prepared) -> Option<String> {
    let stated = stated(&project.settings);
    let command = drop_command(project, &idle_pins(project, prepared, &stated))?;
    Running::new(project, prepared).untagged.is_none().then_some(command)
}

/// The images of all manifests.
struct Running {
    names: BTreeSet<SmolStr>,
    /// One that has neither a tag nor a pin.
    untagged: Option<SmolStr>,
}

impl Running {
    fn new(project: &Project, prepared: &Prepared) -> Running {
        let all = Vec::from_iter(prepared.selected_patches(project));
        let unpinned: BTreeSet<SmolStr> = all.iter().flat_map(|it| it.images.unpinned()).collect();
        let pinned = all.iter().flat_map(|patches| patches.images.matched());
        let names = unpinned.iter().map(|it| image::split(it).0).chain(pinned);
        Running {
            names: names.map(SmolStr::from).collect(),
            untagged: unpinned.iter().find(|it| image::split(it).1.is_empty()).cloned(),
        }
    }
}

/// The first that is not inherited.
fn own_pin<'a>(pins: &IdlePins<'a>) -> Option<&'a Entry> {
    let mut own = pins.iter().filter(|(_, part)| part.is_none_or(|part| !part.is_inherited));
    own.next().map(|(pin, _)| *pin)
}

/// Whether the name is a slip for an image that runs, and that its file does not pin too. It is
/// none if a resource that waits has it.
fn is_plain_slip(pins: &IdlePins, running: &Running, matching: &Matching) -> bool {
    let (pin, part) = pins[0];
    let is_pinned = |name: &str| part.is_some_and(|it| image::entry(it.images, name).is_some());
    let has_it = |wait: &&Wait| {
        wait.waiter(&matching.prepared.resources).node.json_text().contains(pin.key.as_str())
    };
    !matching.project.settings.run.is_base
        && running.names.iter().any(|name| is_slip(&pin.key, name) && !is_pinned(name))
        && !matching.waits.iter().any(has_it)
}

/// For each image that no manifest has, its pins.
///
/// A pin is in use if any cluster pins and runs its image, so that a layer can have it before the
/// app comes. So an image that a cluster which is not selected pins too cannot be judged.
fn idle_pins<'a>(
    project: &'a Project,
    prepared: &Prepared,
    stated: &'a [Stated<'a>],
) -> Vec<IdlePins<'a>> {
    let settings = &project.settings;
    // A unit's pin is for that unit's manifests, and the root's for all.
    let mut matched = BTreeSet::new();
    for patches in prepared.selected_patches(project) {
        matched.extend(
            patches.images.matched().flat_map(|it| [(patches.unit, it), (UnitId::ROOT, it)]),
        );
    }
    let mut excused =
        BTreeSet::from_iter(matched.iter().map(|(unit, it)| (*unit, image::full_name(it))));
    let mut idle = BTreeMap::<(UnitId, String), IdlePins>::new();
    let is_used = |pin: &&Entry| excused.contains(&(UnitId::ROOT, image::full_name(&pin.key)));
    let of_flags = settings.run.images.entries().iter().filter(|pin| !is_used(pin));
    let of_flags: Vec<IdlePins> = of_flags.map(|pin| vec![(pin, None)]).collect();
    for part in stated {
        let is_elsewhere = part.clusters.iter().any(|cluster| !settings.is_selected(cluster));
        let is_judged = settings.run.selected.is_none() || !part.clusters.is_empty();
        for pin in part.images.entries() {
            let key = (part.unit(), image::full_name(&pin.key));
            if is_elsewhere {
                excused.insert(key);
            } else if is_judged {
                idle.entry(key).or_default().push((pin, Some(part)));
            }
        }
    }
    idle.retain(|name, _| !excused.contains(name));
    idle.into_values().chain(of_flags).collect()
}

/// The command that takes all of `idle` out of the project's own files.
fn drop_command(project: &Project, idle: &[IdlePins]) -> Option<String> {
    let written: Vec<&Entry> =
        idle.iter().filter_map(own_pin).filter(|pin| pin.origin.is_known()).collect();
    let first = written.first()?;
    // A unit's pin is dropped in that unit, since another may still run the image.
    let unit = idle.iter().find_map(|pins| Some(pins[0].1?.unit())).unwrap_or_default();
    let folder = project.settings.units.get(unit).map_or("", |unit| &unit.folder);
    let own =
        project.settings.parts.iter().find(|part| part.name == folder && part.cluster.is_none());
    let file = &project.sources.get(own.map_or(first.origin, |own| own.document.origin))?.name;
    let names: Vec<_> = written.iter().map(|pin| shell_word(&pin.key)).collect();
    Some(format!("opless pin {} --drop {}", shell_word(file), names.join(" ")))
}
