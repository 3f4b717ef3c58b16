//! What the ledger refuses, in words, each with the command to run next.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::{Diagnostic, Diagnostics, count};
use opless_data::node::Node;
use opless_engine::key::ObjectKey;
use opless_engine::ledger::{FOLDER, Page, Protection};
use opless_engine::project::Project;
use opless_engine::removal::{Removal, RemovalStage};
use opless_engine::render::units::{Move, MoveState};
use opless_engine::render::{HeldFrom, Rendering, Wait, images};
use smol_str::SmolStr;

use super::next_step::NextStep;
use super::{handover, prune};

/// The most lines in a list, and the most clusters in a line.
const LINES: usize = 40;
const CLUSTERS: usize = 5;

/// The errors for what is in the ledger and not in the output.
pub fn removals(project: &Project, rendering: &Rendering, next: &NextStep) -> Diagnostics {
    let removals = &rendering.settlement.removals;
    let refused = || removals.iter().filter(|removal| removal.is_refused());
    // A file that another cluster cannot read may hold the resource that gave this one a manifest.
    let is_from_afar = |removal: &Removal| {
        let maker = project.ledger.entry(&removal.key).and_then(|entry| entry.maker.as_ref());
        maker.is_some_and(|maker| maker.resource.cluster != removal.key.cluster)
    };
    if !project.errors_elsewhere.is_empty() && refused().any(is_from_afar) {
        return project.errors_elsewhere.clone();
    }
    let lost = refused().filter(|removal| removal.stage == RemovalStage::Lost);
    lost.map(|removal| cannot_hold(project, removal, next))
        .chain(listed(project, rendering, next))
        .collect()
}

fn listed(project: &Project, rendering: &Rendering, next: &NextStep) -> Option<Diagnostic> {
    let settlement = &rendering.settlement;
    let listed: Vec<&Removal> =
        settlement.removals.iter().filter(|it| it.stage == RemovalStage::Listed).collect();
    let layers = &settlement.lost_layers;
    let message = match (listed.len(), layers.len()) {
        (0, 0) => return None,
        (manifests, 0) => format!("{} would be removed", count(manifests, "manifest")),
        (0, _) => "a cluster would lose a layer".to_owned(),
        (manifests, _) => {
            format!(
                "a cluster would lose a layer, and {} would be removed",
                count(manifests, "manifest")
            )
        }
    };
    let mut error = Diagnostic::error(message);
    let lost = layers
        .iter()
        .map(|layer| ((format!("the layer {}", layer.path), "no longer applies"), &layer.cluster));
    error.hints = lines(project, lost);
    error.hints.extend(describe(project, &listed));
    let clusters: BTreeSet<&SmolStr> = listed.iter().map(|removal| &removal.key.cluster).collect();
    let has_units =
        |cluster: &str| project.ledger.pages.get(cluster).is_some_and(|it| !it.units.is_empty());
    if let Some(gone) =
        clusters.iter().find(|it| !project.describes(it) && (!rendering.uses(it) || has_units(it)))
    {
        error.hints.push(format!(
            "the project no longer has the cluster {gone}; if it has a new name, give that to \
             {FOLDER}/{gone}.txt and to its output folder too"
        ));
        if has_units(gone) {
            error
                .hints
                .push(format!("its units are in {FOLDER}/{gone}/, which needs that name too"));
        }
    }
    let has_protected = listed.iter().any(|removal| removal.is_protected());
    let awaited = clusters.iter().find_map(|it| prune::awaited(rendering, it).pop_first());
    // With a lost layer, a pin may only seem to be idle.
    let first = if layers.is_empty() { settlement.command_to_drop_pins.as_deref() } else { None };
    error.hints.extend(how_to_prune(has_protected, awaited, first, next));
    Some(error)
}

/// `awaited` is a new resource that may replace what would be removed. `first` is a command to run
/// before they can go.
fn how_to_prune(
    has_protected: bool,
    awaited: Option<ObjectKey>,
    first: Option<&str>,
    next: &NextStep,
) -> Vec<String> {
    let first = first.map(|command| format!("`{command}`, and then ")).unwrap_or_default();
    let prune = if has_protected { "prune --all" } else { "prune" };
    let Some(ObjectKey { id, .. }) = awaited else {
        let caveat = if has_protected { "; without `--all`, what is protected stays" } else { "" };
        return vec![format!("if this is meant, run {first}{}{caveat}", next.command(prune))];
    };
    let later = next.command("prune --later");
    let now = next.command(&format!("{prune} --now"));
    vec![
        format!("if this is meant, run {later}, which holds them until {id} has finished"),
        format!("or if that does not replace them, run {now}"),
    ]
}

/// The errors for the manifests that would change their sync object or their unit.
pub fn moves(project: &Project, rendering: &Rendering, next: &NextStep) -> Diagnostics {
    let in_state =
        |state| Vec::from_iter(rendering.layout().moves.iter().filter(|it| it.state == state));
    let error = |moves: &[&Move], predicate: &str| {
        let routes = Vec::from_iter(moves.iter().map(|it| handover::route(&it.from, &it.to)));
        let items = moves
            .iter()
            .zip(&routes)
            .map(|(it, route)| ((it.key.id.to_string(), route.as_str()), &it.key.cluster));
        let error =
            Diagnostic::error(format!("{} would {predicate}", count(moves.len(), "manifest")));
        (!moves.is_empty()).then(|| Diagnostic { hints: lines(project, items), ..error })
    };
    let unmarked = error(
        &in_state(MoveState::Unmarked),
        "move to another sync object, and be deleted on the way",
    );
    let unmarked = unmarked.map(|error| {
        error
            .hint(format!(
                "if this is meant, run {}, which takes three commits",
                next.command_for_all("handover")
            ))
            .hint("for a cluster that was never synced, pass it `--now`")
    });
    let halves = error(
        &in_state(MoveState::HalfSelected),
        "move between two units, and only one is selected",
    );
    let halves =
        halves.map(|error| error.hint(format!("run {}", next.command_for_all("check --fix"))));
    unmarked.into_iter().chain(halves).collect()
}

/// A line for each of `removals`, shared by the clusters in which it is the same.
pub fn describe(project: &Project, removals: &[&Removal]) -> Vec<String> {
    let line = |removal: &'_ &Removal| {
        let protected = if removal.is_protected() { " (protected)" } else { "" };
        format!("{}{protected}", removal.key.id)
    };
    lines(
        project,
        removals
            .iter()
            .map(|removal| ((line(removal), removal.reason.as_str()), &removal.key.cluster)),
    )
}

/// Each item is a subject with what is said of it, and its cluster.
fn lines<'a>(
    project: &Project,
    items: impl Iterator<Item = ((String, &'a str), &'a SmolStr)>,
) -> Vec<String> {
    let mut clusters = BTreeMap::<_, Vec<&str>>::new();
    for (line, cluster) in items {
        clusters.entry(line).or_default().push(cluster);
    }
    let line = |((subject, reason), clusters): (&(String, &str), &Vec<&str>)| {
        if project.settings.fleet.unnamed().is_some_and(|only| *clusters == [only.as_str()]) {
            return format!("{subject}: {reason}");
        }
        let named = clusters[..clusters.len().min(CLUSTERS)].join(", ");
        let more =
            clusters.len().checked_sub(CLUSTERS + 1).map(|more| format!(" and {} more", more + 1));
        format!("{subject} in {named}{}: {reason}", more.unwrap_or_default())
    };
    let mut lines: Vec<String> = clusters.iter().take(LINES).map(line).collect();
    if clusters.len() > LINES {
        lines.push(format!("and {} more, which `opless status` lists", clusters.len() - LINES));
    }
    lines
}

fn cannot_hold(
    project: &Project,
    Removal { key, reason, .. }: &Removal,
    next: &NextStep,
) -> Diagnostic {
    let message =
        format!("{} must be held {reason}, and its content is not known", project.name_of(key));
    let copies = project.ledger.pages.get(&key.cluster).map(|page| &page.copies);
    let is_secret = key.id.is_secret()
        || copies.into_iter().flatten().any(|(id, it)| id.id == key.id && it.document.is_none());
    let hint = if is_secret {
        "the ledger keeps no secret: give the project an output folder, or wait until the \
         template finishes"
            .to_owned()
    } else {
        format!(
            "in a clone that has the commit in which its template last finished, {}",
            next.record()
        )
    };
    let prune = next.command(&format!("prune {}", prune::argument(&key.id)));
    let moved = "if the project has moved, commit the move first, with no other edit";
    Diagnostic::error(message)
        .hint(hint)
        .maybe_hint((!is_secret).then(|| moved.to_owned()))
        .hint(format!("or to remove it, run {prune}"))
}

/// A note on what `observe` holds.
pub fn held_until_prune(
    project: &Project,
    rendering: &Rendering,
    next: &NextStep,
) -> Option<Diagnostic> {
    let removals = rendering.settlement.removals.iter();
    let held: Vec<&Removal> =
        removals.filter(|removal| removal.stage == RemovalStage::HeldUntilPrune).collect();
    let command =
        if held.iter().any(|removal| removal.is_protected()) { "prune --all" } else { "prune" };
    let mut note =
        Diagnostic::note(format!("nothing gives {} any more", count(held.len(), "held manifest")));
    note.hints = describe(project, &held);
    (!held.is_empty()).then(|| note.hint(format!("to remove them, run {}", next.command(command))))
}

/// An error if the rendering has something that the ledger must know before it goes out.
pub fn unrecorded(project: &Project, rendering: &Rendering, next: &NextStep) -> Option<Diagnostic> {
    let empty = Page::default();
    let mut lacking = Vec::new();
    for (cluster, page) in &rendering.settlement.ledger.pages {
        let stored = project.ledger.pages.get(cluster).unwrap_or(&empty);
        let mut add = |subject: String| lacking.push(((subject, "not in the ledger"), cluster));
        for layer in page.layers.difference(&stored.layers) {
            add(format!("the layer {layer}"));
        }
        for (id, entry) in &page.entries {
            if entry.protection != Protection::Free && !stored.entries.contains_key(id) {
                add(id.to_string());
            }
        }
        for template in page.waits.keys().filter(|template| !stored.waits.contains_key(template)) {
            add(format!(
                "the wait of {} in {}",
                template.resource.id,
                template.templates.join(" → ")
            ));
        }
    }
    let mut error =
        Diagnostic::error("the ledger is out of date, and this command does not write it");
    error.hints = lines(project, lacking.into_iter());
    (!error.hints.is_empty()).then(|| error.hint(next.record()))
}

pub fn no_ledger(next: &NextStep) -> Diagnostic {
    Diagnostic::error(
        "the project has no ledger, so nothing would keep a manifest from being pruned by mistake",
    )
    .hint(format!("in the project's folder, {}", next.record()))
}

/// With no ledger, nothing says which manifests a template gave before it came to wait.
pub fn waits_without_ledger(
    project: &Project,
    rendering: &Rendering,
    next: &NextStep,
) -> Diagnostics {
    let start = if next.has_place_for_ledger {
        format!("to start a ledger, {}", next.record())
    } else {
        "write the manifests to a folder with `-o DIR`, which keeps a ledger".to_owned()
    };
    let error = |wait: &Wait| {
        let waiter = wait.waiter(&rendering.resources);
        let message = format!(
            "{} waits ({}), and no ledger says which manifests it had",
            waiter.title(),
            wait.reason
        );
        let error = Diagnostic::error(message).at(waiter.origin()).hint(&start);
        let allow = next
            .may_allow
            .then(|| "or if nothing is pruned by this output, pass `--allow-prune`".to_owned());
        project.settings.in_cluster(error.maybe_hint(allow), &waiter.cluster)
    };
    rendering.waits.iter().filter(|wait| wait.holds()).map(error).collect()
}

/// For a refusal of the plugin while parameters change the project.
pub fn by_parameters(rendering: &Rendering) -> Diagnostic {
    let cluster = rendering.selection.clusters.first().map_or("NAME", SmolStr::as_str);
    let layer = format!(
        "layers: [{{path: layers/{cluster}.yaml, clusters: \"opless.dev/cluster={cluster}\"}}]"
    );
    Diagnostic::error(
        "a plugin parameter may not change which objects exist, since the ledger does not see it",
    )
    .hint(format!(
        "state it in a layer: add `{layer}` to opless.yaml, and put `values`, `packs` \
             or `namespace` in that file"
    ))
    .hint("if no parameter does that, the ledger is out of date: run `opless check`")
}

/// The ledger's copy of a held manifest was made without the flags of this run, and would undo
/// them.
pub fn held_without_overrides(project: &Project, rendering: &Rendering) -> Option<Diagnostic> {
    let is_copy = |from: HeldFrom| from != HeldFrom::History;
    let held = rendering
        .manifests
        .iter()
        .find(|it| it.held.as_ref().is_some_and(|held| is_copy(held.from)))?;
    let name = project.name_of(&held.key);
    let error = Diagnostic::error(format!(
        "{name} is held as it was given without this run's values, packs or namespace"
    ));
    Some(error.hint("state them in opless.yaml or in a layer, where the ledger sees them"))
}

/// A gate keeps the pins that the repo had. Nothing recorded the image that an earlier run gave by
/// a flag, so the held manifest would go back to an older one.
pub fn gated_without_images(project: &Project, rendering: &Rendering) -> Option<Diagnostic> {
    let given = &project.settings.run.images;
    let (held, pin) = rendering.manifests.iter().find_map(|manifest| {
        let kept = manifest.held.as_ref()?.images.as_ref()?;
        Some((manifest, images::withheld(given, kept).next()?))
    })?;
    let error = Diagnostic::error(format!(
        "{} is held by a gate, and the ledger does not know which tag of {} it has",
        project.name_of(&held.key),
        pin.key
    ));
    Some(error.hint("pin the image in opless.yaml or in a layer, where the ledger sees it"))
}

/// An error if a preview in `namespace` could overwrite or prune what the project really gives.
pub fn of_preview(project: &Project, namespace: &str) -> Result<(), Diagnostic> {
    let ids = project.ledger.pages.values().flat_map(|page| page.entries.keys());
    let mut used =
        ids.map(|id| if id.kind == "Namespace" { id.name.as_str() } else { id.namespace.as_str() });
    let mut reserved = project
        .settings
        .units
        .iter()
        .filter_map(|(_, unit)| unit.namespaces())
        .flat_map(Node::items);
    let mut declared = project.each_with_units().flat_map(|own| {
        own.objects.iter().map(move |object| {
            object["metadata"]["namespace"].as_str().unwrap_or(own.namespace_for(object))
        })
    });
    if used.any(|used| used == namespace)
        || declared.any(|used| used == namespace)
        || reserved.any(|it| it.text() == namespace)
    {
        let error = Diagnostic::error(format!(
            "the project uses the namespace {namespace}, so no preview may go there"
        ));
        return Err(error.hint("give the preview a namespace of its own"));
    }
    Ok(())
}
