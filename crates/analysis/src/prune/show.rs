//! What `opless prune` has done, and what is left to do by hand.

use opless_data::diagnostic::count;
use opless_data::words::shell_word;
use opless_engine::key::ObjectKey;
use opless_engine::ledger::Protection;
use opless_engine::project::Project;
use opless_engine::removal::Removal;
use opless_engine::render::Rendering;
use serde_json::{Value as Json, json};

use super::{Pruning, user_of};

/// `after` is the rendering with the pruned ledger.
pub fn text(pruning: &Pruning, project: &Project, after: &Rendering) -> String {
    let mut lines = Vec::new();
    for layer in &pruning.layers {
        lines.push(format!("took the layer {} off the cluster {}", layer.path, layer.cluster));
    }
    for removal in &pruning.taken {
        lines.push(format!("took out {}", project.name_of(&removal.key)));
    }
    for removal in &pruning.held {
        lines.push(format!(
            "holding {} until the new resources have finished",
            project.name_of(&removal.key)
        ));
    }
    if pruning.protected > 0 {
        let kept = count(pruning.protected, "protected manifest");
        lines.push(format!("kept {kept}; `--all` or a name takes out what is protected"));
    }
    if lines.is_empty() {
        lines.push("nothing to take out".to_owned());
    }
    let protected: Vec<&Removal> =
        pruning.taken.iter().filter(|removal| has_markers(removal, project)).collect();
    if !protected.is_empty() {
        lines.push(
            "\nA sync leaves a live object that has the markers. To delete it, wait until this \
             commit has synced, and run:"
                .to_owned(),
        );
    }
    if protected.iter().any(|removal| stated_context(&removal.key.cluster, project).is_none()) {
        lines.push("  # If your context has another name, put that in.".to_owned());
    }
    for Removal { key, .. } in protected {
        if let Some(user) = user_of(key, after) {
            lines.push(format!(
                "  # Keep {}: {} still needs it.",
                project.name_of(key),
                user.key.id
            ));
            continue;
        }
        let claims = claims_in(key, project);
        if !claims.is_empty() {
            lines
                .push(format!("  # The next line also deletes the data of {}.", claims.join(", ")));
        }
        lines.push(format!("  {}", delete_command(key, project)));
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

pub fn json(pruning: &Pruning, project: &Project, after: &Rendering) -> Json {
    let object = |Removal { key: ObjectKey { cluster, id }, reason, .. }: &Removal| {
        json!({
            "cluster": **cluster,
            "group": *id.group,
            "kind": *id.kind,
            "namespace": *id.namespace,
            "name": *id.name,
            "reason": reason,
        })
    };
    let taken = |removal: &Removal| {
        let mut json = object(removal);
        if has_markers(removal, project) && user_of(&removal.key, after).is_none() {
            json["delete"] = delete_command(&removal.key, project).into();
        }
        json
    };
    let layers =
        pruning.layers.iter().map(|layer| json!({"cluster": *layer.cluster, "path": *layer.path}));
    json!({
        "removed": pruning.taken.iter().map(taken).collect::<Json>(),
        "held": pruning.held.iter().map(object).collect::<Json>(),
        "layers": layers.collect::<Json>(),
    })
}

/// A handover gives them to what is not protected too.
fn has_markers(removal: &Removal, project: &Project) -> bool {
    removal.is_protected() || project.ledger.entry(&removal.key).is_some_and(|it| it.step.is_some())
}

fn stated_context<'a>(cluster: &str, project: &'a Project) -> Option<&'a str> {
    project.settings.fleet.clusters.get(cluster)?.context.as_deref()
}

/// If the project names no context, the cluster's name stands for it. The current one may be
/// another cluster's.
fn delete_command(ObjectKey { cluster, id }: &ObjectKey, project: &Project) -> String {
    let context = stated_context(cluster, project).unwrap_or(cluster);
    let kind = if id.group.is_empty() {
        id.kind.to_lowercase()
    } else {
        format!("{}.{}", id.kind.to_lowercase(), id.group)
    };
    let mut words = vec!["kubectl", "--context", context, "delete", &kind, &id.name];
    if !id.namespace.is_empty() {
        words.extend(["--namespace", &id.namespace]);
    }
    words.into_iter().map(shell_word).collect::<Vec<_>>().join(" ")
}

/// The claims that the project has given to a Namespace, also through a StatefulSet.
fn claims_in(namespace: &ObjectKey, project: &Project) -> Vec<String> {
    let page = project.ledger.pages.get(&namespace.cluster);
    if namespace.id.kind != "Namespace" {
        return Vec::new();
    }
    let Some(page) = page else { return Vec::new() };
    let protected =
        page.entries.iter().filter(|(_, entry)| entry.protection == Protection::Protected);
    let inside = protected
        .map(|(id, _)| id)
        .chain(page.pruned.keys())
        .filter(|id| id.namespace == namespace.id.name);
    inside
        .filter(|id| id.kind == "PersistentVolumeClaim" || id.kind == "StatefulSet")
        .map(ToString::to_string)
        .collect()
}
