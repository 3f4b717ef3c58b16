//! The shell script that clears the hazards which need no decision. `script.sh` is its fixed start.

use std::collections::BTreeMap;

use opless_data::diagnostic::Diagnostic;
use opless_kubernetes::object::{ObjectId, split_api_version};
use serde_json::json;
use smol_str::SmolStr;

use super::report::Adoption;
use super::steps::{self, LEFT_BY, ScriptAction, ScriptStep};
use super::{helm, show};

impl ScriptStep {
    /// An owner is let go last, when nothing depends on it any more.
    fn is_last(&self) -> bool {
        matches!(self.action, ScriptAction::Retire | ScriptAction::Unblock { is_owner: true, .. })
    }

    fn commands(&self) -> Vec<String> {
        let mark = |owner: &str| format!("mark {}", word(&format!("{LEFT_BY}={owner}")));
        match &self.action {
            ScriptAction::Disown { uid, left_by } => left_by
                .as_deref()
                .map(mark)
                .into_iter()
                .chain([format!("drop ownerReferences uid {}", word(uid))])
                .collect(),
            ScriptAction::Mark(owner) => vec![mark(owner)],
            ScriptAction::Unblock { finalizer, .. } => {
                vec![format!("drop finalizers '' {}", word(finalizer))]
            }
            ScriptAction::HandOver { managers, fields, outline } => {
                let entry = steps::receiver(&self.api_version, fields);
                let patch =
                    json!([{"op": "add", "path": "/metadata/managedFields/-", "value": entry}])
                        .to_string();
                let hand_over = |first: &SmolStr| {
                    format!(
                        "hand_over {} \\\n    {} \\\n    {}",
                        word(first),
                        word(&outline.json_text()),
                        word(&patch)
                    )
                };
                let drops = managers
                    .iter()
                    .map(|manager| format!("drop managedFields manager {}", word(manager)));
                managers.first().map(hand_over).into_iter().chain(drops).collect()
            }
            ScriptAction::Retire => {
                vec![format!(
                    r#"k label "$object" --overwrite 'owner={}' >/dev/null"#,
                    helm::RETIRED
                )]
            }
        }
    }
}

/// `text` as one word of a shell.
fn word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// `contexts` has each cluster that was read, with its context unless that is the current one or a
/// dump stood for it.
pub fn script(
    adoption: &Adoption,
    contexts: &BTreeMap<&SmolStr, Option<&str>>,
) -> Result<String, Diagnostic> {
    let mut clusters = BTreeMap::<&SmolStr, BTreeMap<(bool, &ObjectId), Vec<&ScriptStep>>>::new();
    for step in &adoption.steps {
        clusters
            .entry(&step.cluster)
            .or_default()
            .entry((step.is_last(), &step.id))
            .or_default()
            .push(step);
    }
    let context = |cluster: &SmolStr| contexts.get(cluster).copied().flatten();
    if let [first, second, ..] =
        clusters.keys().filter(|cluster| context(cluster).is_none()).collect::<Vec<_>>()[..]
    {
        let error = Diagnostic::error(format!(
            "the script would use the current context for both {first} and {second}"
        ));
        return Err(error.hint("print one script for each, with `--cluster`"));
    }

    let mut text = include_str!("script.sh").replace("\r\n", "\n");
    let by_hand: Vec<_> =
        adoption.hazards.iter().filter(|hazard| !hazard.is_for_the_script()).collect();
    if !by_hand.is_empty() {
        text += "\n# Do not sync yet. This script does not clear these:\n";
        for hazard in by_hand {
            text +=
                &format!("#   {}\n", show::hazard_line(hazard, "").replace(char::is_control, " "));
        }
    }
    for (cluster, objects) in clusters {
        let name = context(cluster).unwrap_or_default();
        let note = if name.is_empty() { ", through the current context" } else { "" };
        text +=
            &format!("\n# The cluster {}{note}.\ncontext={}\n", cluster.escape_debug(), word(name));
        for ((_, id), mut steps) in objects {
            // Dropping a manager first would lose the record of which finalizers came with the
            // owner.
            steps.sort_by_key(|step| matches!(step.action, ScriptAction::HandOver { .. }));
            let Some(ScriptStep { api_version, uid, .. }) = steps.first() else { continue };
            let kind = format!("{}.{}.{}", id.kind, split_api_version(api_version).1, id.group);
            text += &format!(
                "\nif object {}; then\n",
                [&kind, &*id.namespace, &*id.name, &**uid].map(word).join(" ")
            );
            steps
                .iter()
                .flat_map(|step| step.commands())
                .for_each(|command| text += &format!("  {command}\n"));
            text += "fi\n";
        }
    }
    Ok(text)
}
