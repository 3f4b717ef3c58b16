//! The requests that Argo CD and Flux make in a sync. `tests/controllers/adopt.rs` holds this to
//! the real programs.

use opless_kubernetes::object::{LAST_APPLIED, group_of};
use opless_kubernetes::sync::Tool;
use serde_json::{Value, json};

use crate::support::api::Api;

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
const FLUX_NAME: &str = "kustomize.toolkit.fluxcd.io/name";

/// `object`, as the sync object that has its namespace's name sends it.
pub fn tracked(object: &Value, tool: Tool) -> Value {
    let mut object = object.clone();
    let place = Api::place_of(&object);
    let kind = [group_of(object["apiVersion"].as_str().unwrap()), object["kind"].as_str().unwrap()];
    let kind = kind.join("/");
    let metadata = &mut object["metadata"];
    let owner = metadata["namespace"].as_str().unwrap().to_owned();
    if tool == Tool::ArgoCd {
        metadata["annotations"][TRACKING_ID] = format!("{owner}:{kind}:{place}").into();
    } else {
        metadata["labels"][FLUX_NAME] = owner.into();
        metadata["labels"]["kustomize.toolkit.fluxcd.io/namespace"] = "flux-system".into();
    }
    object
}

/// An error is the server's refusal.
pub fn apply(api: Api, manifest: &Value, tool: Tool) -> Result<(), String> {
    let object = tracked(manifest, tool);
    let manager = tool.field_manager();
    api.write("PATCH", &format!("{manager}&dryRun=All"), &object)?;
    take_over(api, &object, tool)?;
    api.write("PATCH", manager, &object).map(drop)
}

/// Makes the fields of some managers the tool's own.
fn take_over(api: Api, object: &Value, tool: Tool) -> Result<(), String> {
    let mut live = api.get(&Api::kind_of(object), &Api::place_of(object));
    let Some(entries) = live["metadata"]["managedFields"].as_array() else { return Ok(()) };
    let is_taken = |entry: &&Value| {
        let name = entry["manager"].as_str().unwrap();
        let is_others = match tool {
            Tool::ArgoCd => name == "kubectl-client-side-apply",
            Tool::Flux => name.starts_with("kubectl"),
        };
        is_others || name == tool.field_manager()
    };
    let (taken, mut rest): (Vec<&Value>, Vec<&Value>) = entries.iter().partition(is_taken);
    let Some(mut own) = taken.first().copied().cloned() else { return Ok(()) };
    taken.iter().for_each(|entry| json_patch::merge(&mut own["fieldsV1"], &entry["fieldsV1"]));
    own["manager"] = tool.field_manager().into();
    own["operation"] = "Apply".into();
    rest.push(&own);
    live["metadata"]["managedFields"] = json!(rest);
    if tool == Tool::Flux {
        live["metadata"]["annotations"].as_object_mut().map(|all| all.remove(LAST_APPLIED));
    }
    api.write("PUT", tool.field_manager(), &live).map(drop)
}

/// Whether `tool` deletes `live` if no manifest has its name.
pub fn prunes(live: &Value, tool: Tool) -> bool {
    let [labels, annotations] = ["labels", "annotations"].map(|key| &live["metadata"][key]);
    match tool {
        Tool::ArgoCd => {
            annotations[TRACKING_ID].is_string()
                && !annotations["argocd.argoproj.io/sync-options"]
                    .to_string()
                    .contains("Prune=false")
        }
        Tool::Flux => {
            labels[FLUX_NAME].is_string()
                && annotations["kustomize.toolkit.fluxcd.io/prune"] != "disabled"
        }
    }
}
