//! The targets that name a kind, a group or a cluster which nothing knows, and so pick nothing.

use std::collections::BTreeSet;

use opless_data::diagnostic::{Diagnostic, Diagnostics, nearest, suggest};
use opless_data::node::Node;
use opless_kubernetes::object::group_of;
use opless_kubernetes::plural::{guess_plural, kind_of_short_name};
use opless_kubernetes::schema::{Release, table};

use super::{Expansion, Settlement, Wait};
use crate::project::document::targets_in;
use crate::project::{Part, Project, UnitId};

/// Each as its kind and its group.
type Kinds<'a> = BTreeSet<(&'a str, &'a str)>;

pub fn check(project: &Project, expansion: &Expansion, settlement: &Settlement) -> Diagnostics {
    let mut errors = Vec::new();
    let mut kinds = None;
    for (target, is_certain) in stated(project) {
        errors.extend(unknown_cluster(project, target, is_certain));
        let is_builtin =
            table::kinds().iter().any(|it| fits(target, it.kind, group_of(it.api_version)));
        if !is_builtin {
            let kinds = kinds.get_or_insert_with(|| known_kinds(project, expansion, settlement));
            let is_certain = is_certain && !may_wait_for_chart(project, expansion);
            errors.extend(unknown_kind(target, kinds, is_certain));
        }
    }
    errors
}

/// Each target of the selected clusters, and whether all that it could be meant for was read. That
/// is not so if it is inherited, or if it is also for a cluster that is not selected.
fn stated(project: &Project) -> Vec<(&Node, bool)> {
    let settings = &project.settings;
    if settings.parts.is_empty() {
        let own = &settings.stated_for_all;
        let patches = own.patches.items().iter().map(|patch| &patch["target"]);
        let guards = own.removal.protect.iter().chain(&own.removal.free);
        let ignored = own.drift_ignore.iter().map(|(target, _)| target);
        return patches.chain(guards).chain(ignored).map(|target| (target, true)).collect();
    }
    let mut all = Vec::new();
    for part in settings.parts.iter().filter(|part| targets_in(&part.document).next().is_some()) {
        let only: [&Part; 1] = [part];
        let selected: Vec<bool> =
            settings.served_by(&only).map(|cluster| settings.is_selected(cluster)).collect();
        if selected.contains(&true) && (part.unit == UnitId::ROOT || settings.selects(part.unit)) {
            let is_certain =
                !part.is_inherited && !selected.contains(&false) && settings.sees_all_of(part.unit);
            all.extend(targets_in(&part.document).map(|target| (target, is_certain)));
        }
    }
    all
}

fn fits(target: &Node, kind: &str, group: &str) -> bool {
    target["kind"].as_str().is_none_or(|stated| stated == kind)
        && target["group"].as_str().is_none_or(|stated| stated == group)
}

/// Only when a chart has run is it known which kinds it gives.
fn may_wait_for_chart(project: &Project, expansion: &Expansion) -> bool {
    project.packs.iter().any(|pack| pack.gives_chart_releases())
        && expansion.waits.iter().any(Wait::holds)
}

fn known_kinds<'a>(
    project: &'a Project,
    expansion: &'a Expansion,
    settlement: &'a Settlement,
) -> Kinds<'a> {
    let builtin = Release::all().flat_map(table::kinds_in);
    let mut kinds: Kinds = builtin.map(|known| (known.kind, group_of(known.api_version))).collect();
    for pack in project.packs.iter() {
        kinds.extend(pack.kinds.iter().map(|known| (known.kind.as_str(), known.group.as_str())));
        let rendered = pack.renders.iter();
        kinds.extend(rendered.map(|it| (it.kind.text.as_str(), group_of(&it.api_version.text))));
    }
    for own in project.each_with_units() {
        let declared = own.objects.iter().map(|it| (it["apiVersion"].text(), it["kind"].text()));
        for (api_version, kind) in own.registry.added_kinds().chain(declared) {
            kinds.insert((kind, group_of(api_version)));
        }
    }
    kinds
        .extend(expansion.charts.kinds.iter().map(|(kind, group)| (kind.as_str(), group.as_str())));
    // The last object of a kind may be gone from the files, and still wait for `prune`.
    for id in settlement.ledger.pages.values().flat_map(|page| page.entries.keys()) {
        kinds.insert((&id.kind, &id.group));
    }
    kinds
}

/// Unless it `is_certain`, only a plain slip is an error.
fn unknown_kind(target: &Node, kinds: &Kinds, is_certain: bool) -> Option<Diagnostic> {
    if kinds.iter().any(|(kind, group)| fits(target, kind, group)) {
        return None;
    }
    let written = &target["kind"];
    let of_kind = kinds.iter().filter(|(kind, _)| written.is_null() || *kind == written.text());
    let groups: BTreeSet<&str> = of_kind.map(|(_, group)| *group).collect();
    if !groups.is_empty() {
        return is_certain.then(|| wrong_group(target, groups));
    }
    let names = || kinds.iter().map(|(kind, _)| *kind);
    let slip = kind_of_short_name(written.text())
        .or_else(|| names().find(|kind| is_slip_for(written.text(), kind)));
    if slip.is_none() && !is_certain {
        return None;
    }
    let hint = match slip.or_else(|| nearest(written.text(), names())) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "correct it, or remove the target; for a custom kind that the project has none \
                 of, list its CRD under `schemas`"
            .to_owned(),
    };
    let message = format!("there is no kind {}, so this target picks nothing", written.quoted());
    Some(Diagnostic::error(message).at(written.origin).hint(hint))
}

fn is_slip_for(written: &str, kind: &str) -> bool {
    // Short names, such as `Role` and `Rule`, are near each other by chance.
    let most = usize::from(kind.len() > 5);
    let written = written.to_lowercase();
    let forms = [kind.to_lowercase(), guess_plural(kind)];
    forms.iter().any(|form| strsim::osa_distance(form, &written) <= most)
}

fn wrong_group(target: &Node, groups: BTreeSet<&str>) -> Diagnostic {
    let group = &target["group"];
    let what = target["kind"].as_str().unwrap_or("known kind");
    let message =
        format!("the group {} has no {what}, so this target picks nothing", group.quoted());
    let shown = groups.into_iter().map(|name| if name.is_empty() { "\"\"" } else { name });
    Diagnostic::error(message).at(group.origin).maybe_hint(suggest(group.text(), shown))
}

/// Only a fleet lists its clusters, and a pack that crosses clusters may give to others.
fn unknown_cluster(project: &Project, target: &Node, is_certain: bool) -> Option<Diagnostic> {
    let fleet = &project.settings.fleet;
    let name = target.get("cluster")?;
    let is_unknown = is_certain
        && fleet.home_of(project.settings.own_name(name.text())).is_none()
        && !project.packs.iter().any(|pack| pack.is_cross_cluster);
    is_unknown.then(|| fleet.unknown(name.text()).at(name.origin))
}
