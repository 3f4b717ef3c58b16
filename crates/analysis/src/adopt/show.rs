//! A take-over as text and as JSON.

use opless_data::diagnostic::count;
use opless_kubernetes::object::ObjectId;
use serde_json::{Value as Json, json};

use super::report::{Adoption, Hazard, HazardClass, JudgedObject, MOST_FIELDS, SyncResult};

impl SyncResult {
    /// In JSON, and in text.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            SyncResult::Created => ("created", "created"),
            SyncResult::Unchanged => ("unchanged", "taken over unchanged"),
            SyncResult::Changed => ("changed", "changed in place"),
            SyncResult::RestartsPods => ("restartsPods", "restarts pods"),
            SyncResult::Immutable => ("immutable", "cannot be updated"),
            SyncResult::Left => ("left", "left behind"),
            SyncResult::Unknown => ("unknown", "not known"),
        }
    }
}

impl HazardClass {
    fn name(self) -> &'static str {
        match self {
            HazardClass::Unread => "unread",
            HazardClass::Pack => "pack",
            HazardClass::Immutable => "immutable",
            HazardClass::Data => "data",
            HazardClass::Missing => "missing",
            HazardClass::Serving => "serving",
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
    for JudgedObject { cluster, id, result, changes } in &adoption.objects {
        text += &format!("{:<21} {}\n", result.names().1, place(id, cluster, default_cluster));
        changes.iter().take(MOST_FIELDS).for_each(|path| text += &format!("{:<23} {path}\n", ""));
        if changes.len() > MOST_FIELDS {
            text += &format!("{:<23} and {} more\n", "", changes.len() - MOST_FIELDS);
        }
    }
    text += if adoption.hazards.is_empty() { "" } else { "\n" };
    for hazard in &adoption.hazards {
        text += &format!("{}\n", hazard_line(hazard, default_cluster));
        hazard.hint.iter().for_each(|hint| text += &format!("  by hand: {hint}\n"));
    }
    text
}

/// The last line, for people.
pub fn summary(adoption: &Adoption) -> String {
    let all = adoption.hazards.len();
    let by_hand = adoption.hazards.iter().filter(|own| own.hint.is_some()).count();
    match (all, all - by_hand) {
        (0, _) if adoption.steps.is_empty() => "no hazards".to_owned(),
        (0, _) => {
            "no hazards; `--format script` prints the commands that drop the old field managers"
                .to_owned()
        }
        (_, 0) => format!("{}, to clear by hand", count(all, "hazard")),
        (_, scripted) => {
            format!(
                "{}; `--format script` prints the commands that clear {scripted}",
                count(all, "hazard")
            )
        }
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
        let fields: Vec<String> = changes.iter().map(ToString::to_string).collect();
        json!({
            "cluster": **cluster,
            "object": identity(id),
            "state": result.names().0,
            "fields": fields,
        })
    };
    let hazard = |Hazard { cluster, class, subject, message, field, hint }: &Hazard| {
        json!({
            "cluster": **cluster,
            "class": class.name(),
            "object": subject.as_ref().map(identity),
            "message": message,
            "field": field,
            "byHand": hint,
        })
    };
    json!({
        "safe": adoption.is_safe(),
        "objects": adoption.objects.iter().map(object).collect::<Vec<_>>(),
        "hazards": adoption.hazards.iter().map(hazard).collect::<Vec<_>>(),
    })
}
