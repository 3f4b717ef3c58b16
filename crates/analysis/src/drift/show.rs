//! Drift as text and as JSON.

use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use serde_json::{Value as Json, json};

use super::compare::Difference;
use super::{DriftFinding, DriftState};

/// Bytes of one value in text. JSON has it whole.
const WIDTH: usize = 160;

impl DriftState {
    fn name(&self) -> &'static str {
        match self {
            DriftState::Changed(_) => "changed",
            DriftState::Missing => "missing",
            DriftState::Stray => "stray",
        }
    }

    fn differences(&self) -> &[Difference] {
        if let DriftState::Changed(differences) = self { differences } else { &[] }
    }
}

pub fn text(findings: &[DriftFinding], default_cluster: &str) -> String {
    let mut text = String::new();
    for DriftFinding { cluster, id, source, state } in findings {
        text += &format!("{} {id}", state.name());
        if cluster != default_cluster {
            text += &format!(" in cluster {cluster}");
        }
        if let (DriftState::Stray, Some(source)) =
            (state, source.as_deref().and_then(ObjectId::parse))
        {
            text += &format!(": {source} no longer renders it");
        }
        text.push('\n');
        for Difference { path, rendered, live, is_hidden } in state.differences() {
            text += &match is_hidden {
                true => format!("  {path}: differs (secret, not shown)\n"),
                false => format!("  {path}: rendered {}, live {}\n", value(rendered), value(live)),
            };
        }
    }
    text
}

fn value(node: &Node) -> String {
    match node.json_text() {
        _ if node.is_null() => "nothing".to_owned(),
        text if text.len() > WIDTH => format!("{}…", &text[..text.floor_char_boundary(WIDTH)]),
        text => text,
    }
}

pub fn json(findings: &[DriftFinding]) -> Json {
    let field = |Difference { path, rendered, live, is_hidden }: &Difference| match is_hidden {
        true => json!({"path": path.to_string(), "hidden": true}),
        false => json!({"path": path.to_string(), "rendered": rendered, "live": live}),
    };
    let finding = |DriftFinding { cluster, id, source, state }: &DriftFinding| {
        json!({
            "state": state.name(),
            "cluster": **cluster,
            "group": *id.group,
            "kind": *id.kind,
            "namespace": *id.namespace,
            "name": *id.name,
            "source": source.as_deref(),
            "fields": state.differences().iter().map(field).collect::<Vec<_>>(),
        })
    };
    findings.iter().map(finding).collect()
}
