//! A take-over as text and as JSON.

use std::collections::BTreeMap;

use opless_data::diagnostic::count;
use opless_kubernetes::object::ObjectId;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value as Json, json};

use super::accept::{ANY_OBJECT, Consent, flag};
use super::report::{Adoption, Hazard, HazardClass, JudgedObject, SyncResult, some_of};

/// From this many objects on, what they share is shown once.
const GROUP: usize = 3;

impl SyncResult {
    /// In JSON, and in text.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            SyncResult::Created => ("created", "created"),
            SyncResult::Unchanged => ("unchanged", "taken over unchanged"),
            SyncResult::Changed => ("changed", "changed in place"),
            SyncResult::RestartsPods => ("restartsPods", "restarts pods"),
            SyncResult::Immutable => ("immutable", "cannot be updated"),
            SyncResult::Pruned => ("pruned", "pruned"),
            SyncResult::Left => ("left", "left behind"),
            SyncResult::Unknown => ("unknown", "not known"),
        }
    }
}

impl HazardClass {
    fn name(self) -> &'static str {
        match self {
            HazardClass::Unread => "unread",
            HazardClass::Webhook => "webhook",
            HazardClass::Pack => "pack",
            HazardClass::Immutable => "immutable",
            HazardClass::Missing => "missing",
            HazardClass::Data => "data",
            HazardClass::Serving => "serving",
            HazardClass::Prune => "prune",
            HazardClass::New => "new",
            HazardClass::Change => "change",
            HazardClass::Left => "left",
            HazardClass::Owner => "owner",
            HazardClass::Finalizer => "finalizer",
            HazardClass::Fields => "fields",
        }
    }
}

fn place(id: &ObjectId, cluster: &str, default_cluster: &str) -> String {
    if cluster == default_cluster { id.to_string() } else { format!("{id} in cluster {cluster}") }
}

pub fn hazard_line(
    Hazard { cluster, class, subject, message, .. }: &Hazard,
    default_cluster: &str,
) -> String {
    let subject =
        subject.as_ref().map_or(String::new(), |id| place(id, cluster, default_cluster) + ": ");
    format!("hazard ({}): {subject}{message}", class.name())
}

pub fn text(adoption: &Adoption, default_cluster: &str) -> String {
    let mut text = String::new();
    for JudgedObject { cluster, id, result, .. } in &adoption.objects {
        text += &format!("{:<21} {}\n", result.names().1, place(id, cluster, default_cluster));
    }
    text += if adoption.hazards.is_empty() { "" } else { "\n" };
    let groups = groups(&adoption.hazards);
    for group in &groups {
        text += &group_text(group, default_cluster);
    }
    let flags = Vec::from_iter(arguments(&groups).iter().map(|argument| flag(argument)));
    if !flags.is_empty() {
        text += "\n`--format patches` prints patches that keep the live values. To let the sync \
                 go ahead, add:\n";
        text += &format!("  {}\n", flags.join(" \\\n  "));
    }
    text
}

/// In order. A group is one hazard, or the same change or pruning of many objects.
fn groups(hazards: &[Hazard]) -> Vec<Vec<&Hazard>> {
    let mut groups: Vec<Vec<&Hazard>> = Vec::new();
    let mut positions = FxHashMap::default();
    let mut sizes = FxHashMap::<_, usize>::default();
    let key = |it: &Hazard| (it.message.clone(), it.values.clone());
    let can_share = |it: &&Hazard| matches!(it.class, HazardClass::Change | HazardClass::Prune);
    hazards.iter().filter(can_share).for_each(|it| *sizes.entry(key(it)).or_default() += 1);
    for hazard in hazards {
        if can_share(&hazard) && sizes[&key(hazard)] >= GROUP {
            let position = *positions.entry(key(hazard)).or_insert(groups.len());
            if let Some(group) = groups.get_mut(position) {
                group.push(hazard);
                continue;
            }
        }
        groups.push(vec![hazard]);
    }
    groups
}

fn group_text(group: &[&Hazard], default_cluster: &str) -> String {
    let first = group[0];
    let mut text = if group.len() == 1 {
        hazard_line(first, default_cluster) + "\n"
    } else {
        let name = |it: &&Hazard| Some(place(it.subject.as_ref()?, &it.cluster, default_cluster));
        let names: Vec<String> = group.iter().filter_map(name).collect();
        let class = first.class.name();
        let objects = count(group.len(), "object");
        format!("hazard ({class}): {objects}: {}\n  in: {}\n", first.message, some_of(&names))
    };
    text.extend(first.hint.iter().map(|hint| format!("  by hand: {hint}\n")));
    text
}

/// The values of `--accept` for each hazard that is a choice.
fn arguments(groups: &[Vec<&Hazard>]) -> Vec<String> {
    let choices = || groups.iter().filter(|group| group[0].class.is_a_choice());
    let mut uses = BTreeMap::<&str, usize>::new();
    for field in choices().filter_map(|group| group[0].field.as_deref()) {
        *uses.entry(field).or_default() += 1;
    }
    // One flag for a group must pass no other change.
    let is_only_theirs = |field: &&str| {
        let below = uses.range(*field..).take_while(|(other, _)| other.starts_with(field));
        let is_within =
            |other: &str| other == *field || other[field.len()..].starts_with(['.', '[']);
        below.filter(|(other, _)| is_within(other)).map(|(_, uses)| uses).sum::<usize>() == 1
    };
    let mut all = Vec::new();
    for group in choices() {
        match group[0].field.as_deref().filter(|_| group.len() > 1).filter(is_only_theirs) {
            Some(field) => all.push(format!("{ANY_OBJECT}:{field}")),
            None => {
                all.extend(group.iter().flat_map(|it| &it.consent).flat_map(Consent::arguments))
            }
        }
    }
    let mut seen = FxHashSet::default();
    all.retain(|argument| seen.insert(argument.clone()));
    all
}

/// The last line, for people.
pub fn summary(adoption: &Adoption) -> String {
    let number = |test: fn(&Hazard) -> bool| adoption.hazards.iter().filter(|it| test(it)).count();
    let choices = number(|it| it.class.is_a_choice() && it.consent.is_some());
    let scripted = number(Hazard::is_for_the_script);
    let parts = [
        (adoption.hazards.len() - choices - scripted, "to clear by hand"),
        (choices, "to keep or accept"),
        (scripted, "that `--format script` clears"),
    ];
    let stated = parts.iter().filter(|(number, _)| *number > 0);
    let stated = Vec::from_iter(stated.map(|(number, what)| format!("{number} {what}")));
    match (adoption.hazards.len(), adoption.accepted) {
        (0, 0) if adoption.steps.is_empty() => "no hazards".to_owned(),
        (0, accepted) if adoption.steps.is_empty() => format!("no hazards; {accepted} accepted"),
        (0, _) => {
            "no hazards; `--format script` prints the commands that drop the old field managers"
                .to_owned()
        }
        (all, _) => format!("{}: {}", count(all, "hazard"), stated.join(", ")),
    }
}

pub fn json(adoption: &Adoption) -> Json {
    let identity = |id: &ObjectId| {
        json!({
            "group": *id.group,
            "kind": *id.kind,
            "namespace": *id.namespace,
            "name": *id.name,
        })
    };
    let object = |JudgedObject { cluster, id, result, changes }: &JudgedObject| {
        json!({
            "cluster": **cluster,
            "object": identity(id),
            "state": result.names().0,
            "fields": changes,
        })
    };
    let hazard = |hazard: &Hazard| {
        let mut json = json!({
            "cluster": *hazard.cluster,
            "class": hazard.class.name(),
            "object": hazard.subject.as_ref().map(identity),
            "message": hazard.message,
            "field": hazard.field,
            "byHand": hazard.hint,
            "accept": hazard.consent.as_ref().map(Consent::arguments).unwrap_or_default(),
        });
        if let Some([old, new]) = &hazard.values {
            json["old"] = old.to_json();
            json["new"] = new.to_json();
        }
        json
    };
    json!({
        "safe": adoption.is_safe(),
        "objects": adoption.objects.iter().map(object).collect::<Vec<_>>(),
        "hazards": adoption.hazards.iter().map(hazard).collect::<Vec<_>>(),
    })
}
