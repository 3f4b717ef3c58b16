//! Whole documents about kinds: a JSON Schema for an editor, and a CRD for an API server.

use std::collections::BTreeSet;
use std::sync::Arc;

use opless_data::node::Node;
use opless_data::source::{Origin, Sources};
use opless_data::yaml;
use opless_engine::formats::{self, Format};
use opless_engine::pack::Pack;
use opless_engine::project::Settings;
use opless_kubernetes::object;
use opless_kubernetes::plural::guess_plural;
use opless_kubernetes::schema::export::{Editor, structural};
use opless_kubernetes::schema::{Crd, is_crd};
use serde_json::{Value as Json, json};

use super::OfferedKind;

/// The JSON Schema of one of opless's own files.
pub fn of_format(format: &Format) -> Json {
    let mut editor = Editor::default();
    let root = editor.schema(format.ty());
    editor.document(root)
}

/// The JSON Schema of a project's file and of its layers, with the values of `packs` and the labels
/// of its clusters.
pub fn of_project(settings: &Settings, packs: &[Arc<Pack>]) -> Json {
    let mut editor = Editor::default();
    let mut root = editor.schema(formats::PROJECT.ty());
    let mut values = root["properties"]["values"].clone();
    for pack in packs {
        let mut schema = editor.schema(&pack.values_ty);
        for_one_layer(&mut schema, &pack.defaults);
        // Two versions of a pack may have different values.
        let known = &mut values["properties"][pack.name.as_str()];
        *known = if known.is_null() || *known == schema {
            schema
        } else {
            json!({"anyOf": [known.take(), schema]})
        };
    }
    let keys = &mut root["properties"];
    keys["clusters"]["additionalProperties"]["properties"]["values"] =
        json!({"$ref": "#/properties/values"});
    keys["values"] = values;
    if settings.fleet.unnamed().is_none() {
        let labels = settings.fleet.clusters.values().flat_map(|cluster| cluster.labels.entries());
        let selectors: BTreeSet<String> =
            labels.map(|label| format!("{}={}", label.key, label.node.text())).collect();
        keys["layers"]["items"]["properties"]["clusters"]["examples"] = json!(selectors);
    }
    editor.document(root)
}

/// Adds the defaults of values, and requires none, since another layer may give it.
fn for_one_layer(schema: &mut Json, default: &Node) {
    let Some(keywords) = schema.as_object_mut() else { return };
    for keyword in ["required", "minProperties"] {
        keywords.remove(keyword);
    }
    if !default.is_null() && !default.is_map() {
        keywords.insert("default".to_owned(), default.to_json());
    }
    keywords
        .get_mut("additionalProperties")
        .into_iter()
        .for_each(|inner| for_one_layer(inner, &Node::default()));
    for (name, inner) in
        keywords.get_mut("properties").and_then(Json::as_object_mut).into_iter().flatten()
    {
        for_one_layer(inner, &default[name.as_str()]);
    }
}

/// The JSON Schema of a resource of one of `kinds`. If it is `open`, objects of other kinds pass.
pub fn of_kinds(kinds: &[OfferedKind], open: bool) -> Json {
    let mut editor = Editor::default();
    let mut forms = Vec::new();
    for kind in kinds {
        let versions: Vec<_> = kind.versions().collect();
        for same in versions.chunk_by(|a, b| Arc::ptr_eq(a.1, b.1)) {
            let names: Vec<String> =
                same.iter().map(|(name, _)| format!("{}/{name}", kind.stated.group)).collect();
            let kind_name = kind.stated.kind.as_str();
            let identity = json!({"apiVersion": {"enum": names}, "kind": {"enum": [kind_name]}});
            let mut schema = editor.schema(same[0].1.ty());
            schema["properties"]["status"] =
                json!({"description": "Has no effect: opless drops a resource's status."});
            forms.push((identity, schema));
        }
    }
    let choices = |key: &str| {
        let mut all: Vec<&str> =
            (forms.iter().flat_map(|(identity, _)| identity[key]["enum"].as_array()))
                .flatten()
                .filter_map(Json::as_str)
                .collect();
        all.sort_unstable();
        all.dedup();
        if open {
            json!({"type": "string", "examples": all})
        } else {
            json!({"type": "string", "enum": all})
        }
    };
    let mut root = match &forms[..] {
        [(_, only)] if !open => only.clone(),
        _ => {
            let conditional = |(identity, schema): &(Json, Json)| {
                let condition = json!({"properties": identity, "required": ["apiVersion", "kind"]});
                json!({"if": condition, "then": schema})
            };
            json!({"type": "object", "allOf": forms.iter().map(conditional).collect::<Vec<_>>()})
        }
    };
    let mut required = root["required"].as_array().cloned().unwrap_or_default();
    for key in ["apiVersion", "kind"] {
        root["properties"][key] = choices(key);
        if !required.contains(&key.into()) {
            required.push(key.into());
        }
    }
    root["required"] = required.into();
    editor.document(root)
}

/// The CRD that the pack takes the kind's schema from, or else one made of its schema.
/// `entries` are the pack's for that kind: several, if its versions have different templates.
pub fn crd(entries: &[OfferedKind], sources: &Sources) -> Node {
    let Some(kind) = entries.first() else { return Node::default() };
    written_crd(kind, sources).unwrap_or_else(|| made_crd(kind, entries))
}

fn written_crd(kind: &OfferedKind, sources: &Sources) -> Option<Node> {
    let group = kind.stated.group.as_str();
    let name = kind.stated.kind.as_str();
    let source = sources.get(kind.schemas.first()?.written.origin)?;
    let documents = yaml::read(&source.text, source.start).ok()?;
    let is_its_own = |document: &Node| {
        is_crd(document) && Crd(document).group() == group && Crd(document).kind() == name
    };
    let mut own = documents.into_iter().find(is_its_own)?;
    object::strip_server_fields(&mut own);
    Some(own)
}

/// `kind` is the first of `entries`.
fn made_crd(kind: &OfferedKind, entries: &[OfferedKind]) -> Node {
    let group = kind.stated.group.as_str();
    let name = kind.stated.kind.as_str();
    let all: Vec<_> = entries.iter().flat_map(OfferedKind::versions).collect();
    let versions = all.iter().enumerate().map(|(index, (version, schema))| {
        let is_stored = index + 1 == kind.schemas.len();
        let mut entry = json!({
            "name": version,
            "served": true,
            "storage": is_stored,
            "schema": {"openAPIV3Schema": structural(schema)},
        });
        if schema.ty().property("status").is_some() {
            entry["subresources"] = json!({"status": {}});
        }
        entry
    });
    let singular = name.to_ascii_lowercase();
    let plural = guess_plural(&singular);
    let mut crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "names": {
                "kind": name,
                "listKind": format!("{name}List"),
                "plural": plural,
                "singular": singular,
            },
            "scope": if kind.is_namespaced() { "Namespaced" } else { "Cluster" },
            "versions": versions.collect::<Vec<_>>(),
        },
    });
    if ["k8s.io", "kubernetes.io"]
        .iter()
        .any(|own| format!(".{group}").ends_with(&format!(".{own}")))
    {
        crd["metadata"]["annotations"] =
            json!({"api-approved.kubernetes.io": "unapproved, made from an opless pack"});
    }
    Node::from_json(&crd, Origin::NONE)
}
