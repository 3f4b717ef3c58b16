//! What `opless kinds` shows: packs, kinds, fields and values, each with its description.

use std::sync::Arc;

use opless_data::node::{FieldPath, Node, Step};
use opless_data::source::{Origin, Sources};
use opless_engine::pack::{Pack, type_of_value};
use opless_kubernetes::schema::export::description;
use opless_kubernetes::schema::{KindSchema, Schema, Shape};
use serde_json::{Value as Json, json};

use super::OfferedKind;

/// A field of a kind, or a value of a pack.
struct Row {
    path: String,
    ty: String,
    required: bool,
    default: Option<Node>,
    choices: Vec<Node>,
    description: Option<String>,
}

/// Every field below `ty`. A Kubernetes type is named, and not entered.
fn fields(ty: &Schema, prefix: &str, rows: &mut Vec<Row>) {
    if !ty.name.is_empty() {
        return;
    }
    let is_implied = |name: &str| {
        prefix.is_empty() && ["apiVersion", "kind", "metadata", "status"].contains(&name)
    };
    for (name, field) in ty.properties.iter().filter(|(name, _)| !is_implied(name)) {
        let path = if prefix.is_empty() { name.to_string() } else { format!("{prefix}.{name}") };
        let listed = field.items.as_ref().unwrap_or(field).constraints.as_ref();
        rows.push(Row {
            path: path.clone(),
            ty: type_name(field),
            required: ty.required.contains(name) && field.default.is_none(),
            default: field
                .default
                .clone()
                .filter(|default| !(default.is_map() && default.is_empty())),
            choices: listed.map_or(Vec::new(), |constraints| constraints.choices.clone()),
            description: description(field),
        });
        fields(field, &path, rows);
    }
    if let Some(items) = &ty.items {
        fields(items, &format!("{prefix}[]"), rows);
    }
    if let Some(values) = &ty.additional {
        fields(values, &format!("{prefix}.*"), rows);
    }
}

fn type_name(ty: &Schema) -> String {
    let name = match (ty.shape, &ty.items, &ty.additional) {
        _ if !ty.name.is_empty() => ty.short_name().to_owned(),
        (Shape::Array, Some(items), _) => format!("list of {}", type_name(items)),
        (Shape::Object, _, Some(values)) => format!("map of {}", type_name(values)),
        (Shape::Array, ..) => "list".to_owned(),
        (Shape::IntOrString, ..) => "integer or string".to_owned(),
        (shape, ..) => format!("{shape:?}").to_lowercase(),
    };
    if ty.partial { format!("overlay of {name}") } else { name }
}

/// The versions that share a schema, with its fields.
fn forms<'a>(kind: &'a OfferedKind) -> Vec<(Vec<&'a str>, Vec<Row>)> {
    let versions: Vec<_> = kind.versions().collect();
    let form = |same: &[(&'a str, &Arc<KindSchema>)]| {
        let mut rows = Vec::new();
        fields(same[0].1.ty(), "", &mut rows);
        (same.iter().map(|(version, _)| *version).collect(), rows)
    };
    versions.chunk_by(|a, b| Arc::ptr_eq(a.1, b.1)).map(form).collect()
}

fn about(kind: &OfferedKind) -> Option<String> {
    let stated = kind.stated.description.as_deref().map(str::to_owned);
    stated.or_else(|| description(kind.schemas.last()?.ty()))
}

/// Each value with the path that `--set` takes. A map of values has a row only if a comment
/// describes it.
fn values(pack: &Pack, sources: &Sources) -> Vec<Row> {
    fn walk(map: &Node, path: &FieldPath, sources: &Sources, rows: &mut Vec<Row>) {
        let mut entries: Vec<_> = map.entries().iter().collect();
        entries.sort_by_key(|entry| entry.origin.offset());
        for entry in entries {
            let path = FieldPath([&path.0[..], &[Step::Key(entry.key.clone())]].concat());
            let is_leaf = entry.node.entries().is_empty();
            let description = comment_above(entry.origin, sources);
            if is_leaf || description.is_some() {
                let ty = type_name(&type_of_value(&entry.node));
                let default = is_leaf.then(|| entry.node.clone());
                rows.push(Row {
                    path: path.to_string(),
                    ty,
                    required: false,
                    default,
                    choices: Vec::new(),
                    description,
                });
            }
            walk(&entry.node, &path, sources, rows);
        }
    }
    let mut rows = Vec::new();
    walk(&pack.defaults, &FieldPath(vec![Step::Key(pack.name.clone())]), sources, &mut rows);
    if pack.values_schema.is_some() {
        let given = std::mem::take(&mut rows);
        fields(&pack.values_ty, &pack.name, &mut rows);
        for row in &mut rows {
            if let Some(given) =
                given.iter().find(|given| given.path == row.path && given.default.is_some())
            {
                row.required = false;
                row.default = given.default.clone();
                row.description = row.description.take().or_else(|| given.description.clone());
            }
        }
    }
    rows
}

/// The comment lines directly above a key that starts its line.
fn comment_above(key: Origin, sources: &Sources) -> Option<String> {
    let source = sources.get(key)?;
    let (above, indent) = source.text.get(..key.offset())?.rsplit_once('\n')?;
    if !indent.trim().is_empty() {
        return None;
    }
    let upwards = above.rsplit('\n').map_while(|line| line.trim_start().strip_prefix('#'));
    upwards.map(|line| line.trim().to_owned()).reduce(|below, line| line + " " + &below)
}

fn by_pack<'a, 'k>(
    kinds: &'a [OfferedKind<'k>],
) -> impl Iterator<Item = (&'k Pack, &'a [OfferedKind<'k>])> {
    kinds.chunk_by(|a, b| a.pack.name == b.pack.name).map(|same| (same[0].pack, same))
}

pub fn json(kinds: &[OfferedKind], sources: &Sources) -> Json {
    let packs = by_pack(kinds).map(|(pack, kinds)| {
        json!({
            "name": pack.name.as_str(),
            "builtin": pack.is_builtin,
            "description": pack.description.as_deref(),
            "kinds": kinds.iter().flat_map(kind_json).collect::<Json>(),
            "values": values(pack, sources).iter().map(row_json).collect::<Json>(),
        })
    });
    json!({"packs": packs.collect::<Json>()})
}

/// One entry for each schema that the kind's versions have.
fn kind_json(kind: &OfferedKind) -> Vec<Json> {
    let entries = forms(kind).into_iter().map(|(versions, fields)| {
        json!({
            "group": kind.stated.group.as_str(),
            "kind": kind.stated.kind.as_str(),
            "versions": versions,
            "scope": if kind.is_namespaced() { "Namespaced" } else { "Cluster" },
            "description": about(kind),
            "fields": fields.iter().map(row_json).collect::<Json>(),
        })
    });
    entries.collect()
}

fn row_json(row: &Row) -> Json {
    json!({
        "path": row.path,
        "type": row.ty,
        "required": row.required,
        "description": row.description,
        "default": row.default.as_ref().map(Node::to_json),
        "choices": row.choices.iter().map(Node::to_json).collect::<Json>(),
    })
}

/// `has_fields` says of each pack whether its kinds' fields are listed.
pub fn text(
    kinds: &[OfferedKind],
    sources: &Sources,
    has_fields: impl Fn(&Pack) -> bool,
) -> String {
    let mut out = String::new();
    for (pack, kinds) in by_pack(kinds) {
        out += if out.is_empty() { "" } else { "\n" };
        let heading =
            format!("pack {}{}", pack.name, if pack.is_builtin { " (built in)" } else { "" });
        out += &entry(0, &heading, pack.description.as_deref());
        for kind in kinds {
            let scope = if kind.is_namespaced() { "" } else { ", cluster-wide" };
            for (versions, fields) in forms(kind) {
                let heading = format!(
                    "kind {} ({}/{}{scope})",
                    kind.stated.kind,
                    kind.stated.group,
                    versions.join(", ")
                );
                out += &entry(2, &heading, about(kind).as_deref());
                if has_fields(pack) {
                    out.extend(fields.iter().map(row_text));
                }
            }
        }
        let values = values(pack, sources);
        out += if values.is_empty() { "" } else { "  values\n" };
        out.extend(values.iter().map(row_text));
    }
    out
}

fn row_text(row: &Row) -> String {
    let choices: Vec<String> = row.choices.iter().map(Node::json_text).collect();
    let facts = [
        Some(row.ty.clone()),
        row.required.then(|| "required".to_owned()),
        (!choices.is_empty()).then(|| format!("one of {}", choices.join(" "))),
        row.default.as_ref().map(|default| format!("default {}", default.json_text())),
    ];
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    entry(4, &format!("{}: {}", row.path, facts.join(", ")), row.description.as_deref())
}

/// A heading, and below it the description, wrapped.
fn entry(indent: usize, heading: &str, description: Option<&str>) -> String {
    const WIDTH: usize = 110;
    let mut out = format!("{:indent$}{heading}", "");
    let mut column = WIDTH;
    for word in description.unwrap_or("").split_whitespace() {
        if column + word.len() >= WIDTH {
            column = indent + 3;
            out += &format!("\n{:column$}", "");
        }
        out += &format!(" {word}");
        column += word.len() + 1;
    }
    out + "\n"
}
