//! The pins whose image no manifest has.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::{Diagnostic, Diagnostics, SHOWN, nearest, quote};
use opless_data::node::Entry;
use opless_data::words::shell_word;
use opless_kubernetes::image;
use smol_str::SmolStr;

use super::unmatched::{Stated, stated};
use super::{Expansion, Prepared, Wait, images};
use crate::project::Project;

/// An error for each such image, or a note while something waits.
pub fn check(project: &Project, prepared: &Prepared, expansion: &Expansion) -> Diagnostics {
    let idle = idle_pins(project, prepared);
    let message = |pin: &Entry| format!("no container runs the image {}", quote(&pin.key));
    if idle.is_empty() {
        return Vec::new();
    }
    let (waiting, idle): (Vec<_>, Vec<_>) =
        idle.into_iter().partition(|pins| may_be_waiting(pins, project, expansion));
    let note = |pins: &Vec<&Entry>| {
        Diagnostic::note(message(pins[0]) + " yet; its container may be waiting")
    };
    let running = running_images(project, expansion);
    let command = drop_command(project, &idle);
    let error = |(index, pins): (usize, &Vec<&Entry>)| {
        let mut error = Diagnostic::error(message(pins[0])).at(pins[0].origin);
        if index < SHOWN
            && let Some(near) = nearest(&pins[0].key, running.iter().map(SmolStr::as_str))
        {
            error = error.hint(format!("did you mean `{near}`?"));
        }
        error.hint(match &command {
            Some(command) if pins[0].origin.is_known() => {
                format!("if nothing should run it any more, run `{command}`")
            }
            _ => "correct the name that you gave for this run, or leave it out".to_owned(),
        })
    };
    idle.iter().enumerate().map(error).chain(waiting.iter().map(note)).collect()
}

/// Whether a template waits in a cluster that has one of `pins`.
fn may_be_waiting(pins: &[&Entry], project: &Project, expansion: &Expansion) -> bool {
    if pins.iter().any(|pin| !pin.origin.is_known()) {
        return expansion.waits.iter().any(Wait::holds);
    }
    let has_one = |part: &Stated| {
        let mut own = pins.iter().filter_map(|pin| Some((pin, part.images.entry(&pin.key)?)));
        own.any(|(pin, entry)| pin.origin == entry.origin)
    };
    let parts = stated(&project.settings);
    parts.iter().any(|part| has_one(part) && part.has_wait(&project.settings, expansion))
}

/// For each image that no manifest has, its pins.
///
/// A pin is in use if any cluster pins and runs its image, so that a layer can have it before the app comes.
/// So an image that a cluster which is not selected pins too cannot be judged.
fn idle_pins<'a>(project: &'a Project, prepared: &Prepared) -> Vec<Vec<&'a Entry>> {
    let settings = &project.settings;
    let all = prepared.patches.all();
    let matched = all.iter().flat_map(|patches| patches.images.matched());
    let mut excused: BTreeSet<String> = matched.map(image::full_name).collect();
    let mut idle = BTreeMap::<String, Vec<&Entry>>::new();
    let is_used = |pin: &&Entry| excused.contains(&image::full_name(&pin.key));
    let of_flags = settings.run.images.entries().iter().filter(|pin| !is_used(pin));
    let of_flags: Vec<Vec<&Entry>> = of_flags.map(|pin| vec![pin]).collect();
    for Stated { images, is_inherited, clusters, .. } in stated(settings) {
        let is_elsewhere = clusters.iter().any(|cluster| !settings.is_selected(cluster));
        let is_judged = settings.run.selected.is_none() || !clusters.is_empty();
        for pin in images.entries() {
            if is_elsewhere {
                excused.insert(image::full_name(&pin.key));
            } else if is_judged && !is_inherited {
                idle.entry(image::full_name(&pin.key)).or_default().push(pin);
            }
        }
    }
    idle.retain(|name, _| !excused.contains(name));
    idle.into_values().chain(of_flags).collect()
}

fn running_images(project: &Project, expansion: &Expansion) -> BTreeSet<SmolStr> {
    let mut names = BTreeSet::new();
    for manifest in &expansion.manifests {
        let settings = project.of(&manifest.key.cluster).settings;
        names.extend(images::of(manifest.node(), settings).into_iter().map(|(name, _)| name));
    }
    names
}

/// The command that takes all of `idle` out of the project's files.
fn drop_command(project: &Project, idle: &[Vec<&Entry>]) -> Option<String> {
    let written: Vec<&Entry> =
        idle.iter().map(|pins| pins[0]).filter(|pin| pin.origin.is_known()).collect();
    let own = project.settings.parts.iter().find(|part| part.name.is_empty() && part.is_for_all());
    let origin = own.map_or(written.first()?.origin, |own| own.document.origin);
    let file = &project.sources.get(origin)?.name;
    let names: Vec<_> = written.iter().map(|pin| shell_word(&pin.key)).collect();
    Some(format!("opless pin {} --drop {}", shell_word(file), names.join(" ")))
}
