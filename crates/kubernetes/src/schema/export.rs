//! Writes a schema for others to read: as JSON Schema for editors, or in the structural form that a
//! CRD needs.
//!
//! What a form cannot say is left out, so it may accept more than opless does.

use std::collections::BTreeMap;

use opless_data::limits;
use opless_data::node::{Node, Value};
use serde_json::{Map, Value as Json, json};
use smol_str::SmolStr;

use super::compile::local_target;
use super::{Constraints, KindSchema, ListKind, Schema, Shape, Ty, with_defaults};

type Keywords = Map<String, Json>;

/// Builds one JSON Schema (draft 7). Kubernetes' types are defined once, and referred to.
#[derive(Default)]
pub struct Editor {
    definitions: BTreeMap<String, Json>,
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// Within an overlay, where nothing is required and `$patch` is a key.
    partial: bool,
    /// Within a branch of `anyOf` or the like, which restates only some keys.
    branch: bool,
    /// The value of a field, which null leaves unset.
    optional: bool,
}

impl Editor {
    pub fn schema(&mut self, ty: &Schema) -> Json {
        self.inline(ty, Place::default())
    }

    /// `root`, made of this editor's schemas, as a document.
    pub fn document(self, mut root: Json) -> Json {
        root["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        if !self.definitions.is_empty() {
            root["definitions"] = json!(self.definitions);
        }
        root
    }

    fn refer(&mut self, ty: &Ty, place: Place) -> Json {
        if !matches!(ty, Ty::Builtin(_)) || ty.properties.is_empty() {
            return self.inline(ty, place);
        }
        let name = format!("{}{}", ty.name, if place.partial { ".partial" } else { "" });
        if !self.definitions.contains_key(&name) {
            // A type may hold itself.
            self.definitions.insert(name.clone(), Json::Null);
            let definition = self.inline(ty, Place { branch: false, optional: true, ..place });
            self.definitions.insert(name.clone(), definition);
        }
        json!({"$ref": format!("#/definitions/{name}")})
    }

    fn inline(&mut self, ty: &Schema, mut place: Place) -> Json {
        place.partial |= ty.partial;
        let mut out = described(ty);
        let takes_null = place.optional || ty.nullable;
        let mut types = match ty.shape {
            Shape::IntOrString => vec!["integer", "string"],
            Shape::Quantity => vec!["number", "string"],
            shape => type_name(shape).into_iter().collect(),
        };
        if !types.is_empty() {
            types.extend(takes_null.then_some("null"));
            out.insert(
                "type".into(),
                if types.len() == 1 { types[0].into() } else { types.into() },
            );
        }
        if ["date-time", "ipv4", "ipv6"].contains(&ty.format.as_str()) {
            out.insert("format".into(), ty.format.as_str().into());
        }
        out.extend(ty.default.iter().map(|default| ("default".into(), default.to_json())));

        let is_required = |name: &&str| {
            !place.partial
                && ty.required.iter().any(|required| required == name)
                && ty.property(name).is_none_or(|field| field.default.is_none())
        };
        let mut properties = Keywords::new();
        for (name, field) in &ty.properties {
            properties.insert(
                name.to_string(),
                self.refer(field, Place { optional: !is_required(&name.as_str()), ..place }),
            );
        }
        if place.partial && ty.shape == Shape::Object {
            properties.insert("$patch".into(), json!({"enum": ["delete", "merge", "replace"]}));
        }
        put(&mut out, "properties", properties.into());
        put(
            &mut out,
            "required",
            ty.required.iter().map(|name| name.as_str()).filter(is_required).collect(),
        );
        if let Some(values) = &ty.additional {
            out.insert(
                "additionalProperties".into(),
                self.refer(values, Place { optional: place.partial, ..place }),
            );
        } else if !place.branch
            && !ty.open
            && (ty.shape == Shape::Object || !ty.properties.is_empty())
        {
            out.insert("additionalProperties".into(), false.into());
        }
        if let Some(items) = &ty.items {
            let mut item = self.refer(items, Place { optional: false, ..place });
            if place.partial && ty.list == super::ListKind::Atomic {
                item = json!({"if": {"const": {"$patch": "keep"}}, "else": item});
            }
            out.insert("items".into(), item);
        }

        let Some(constraints) = &ty.constraints else { return out.into() };
        if !place.partial || !matches!(ty.shape, Shape::Object | Shape::Array) {
            bounds(ty.shape, constraints, false, &mut out);
            out.extend(constraints.unique.then(|| ("uniqueItems".into(), true.into())));
            if let Some(Json::Array(choices)) = out.get_mut("enum")
                && takes_null
            {
                choices.push(Json::Null);
            }
            let branch = Place { branch: true, optional: false, ..place };
            for (keyword, branches) in junctions(constraints) {
                put(&mut out, keyword, branches.iter().map(|ty| self.refer(ty, branch)).collect());
            }
            out.extend(constraints.not.as_ref().map(|ty| ("not".into(), self.refer(ty, branch))));
        }
        if constraints.unsupported.is_some() {
            out.insert("enum".into(), json!([null]));
        }
        out.into()
    }
}

/// The `openAPIV3Schema` of a CRD.
pub fn structural(schema: &KindSchema) -> Json {
    let mut root = Structural { document: &schema.document, within: Vec::new() }
        .schema(schema.ty(), &[&schema.written]);
    // An API server lets a CRD say nothing of an object's metadata but what its name must be like.
    let name = root["properties"]["metadata"]["properties"]["name"].take();
    root["properties"]["metadata"] = json!({"type": "object", "properties": {"name": name}});
    root
}

struct Structural<'a> {
    document: &'a Node,
    /// The Kubernetes types on the way here.
    within: Vec<&'static str>,
}

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

impl<'a> Structural<'a> {
    /// `written` are the places that state this schema. Only they have its CEL rules.
    fn schema(&mut self, ty: &Schema, written: &[&'a Node]) -> Json {
        let target = |node: &&'a Node| {
            let reference =
                node.get("$ref").or_else(|| node["allOf"].items().first()?.get("$ref"))?;
            local_target(self.document, reference.text())
        };
        let chain =
            |node: &&'a Node| std::iter::successors(Some(*node), target).take(limits::NESTING);
        let written: Vec<&'a Node> = written.iter().flat_map(chain).collect();

        let mut out = described(ty);
        out.extend(type_name(ty.shape).map(|name| ("type".into(), name.into())));
        out.extend(ty.nullable.then(|| ("nullable".into(), true.into())));
        // Defaults and `required` would spoil an overlay, and a CRD cannot be recursive.
        if ty.partial || (!ty.name.is_empty() && self.within.contains(&ty.name)) {
            match ty.shape {
                Shape::Array => out.insert("items".into(), json!({PRESERVE: true})),
                Shape::Object | Shape::Any | Shape::IntOrString | Shape::Quantity => {
                    out.insert(PRESERVE.into(), true.into())
                }
                _ => None,
            };
            return out.into();
        }
        self.within.push(ty.name);
        self.contents(ty, &written, &mut out);
        self.within.pop();

        if ["byte", "cidr", "date-time", "int32", "int64", "ipv4", "ipv6", "password"]
            .contains(&ty.format.as_str())
        {
            out.insert("format".into(), ty.format.as_str().into());
        }
        out.extend(
            ty.default
                .iter()
                .map(|default| ("default".into(), with_defaults(default, ty).to_json())),
        );
        let rules = written.iter().flat_map(|node| node["x-kubernetes-validations"].items());
        put(&mut out, "x-kubernetes-validations", rules.map(Node::to_json).collect());
        checks(ty, ty, &mut out);
        out.into()
    }

    fn contents(&mut self, ty: &Schema, written: &[&'a Node], out: &mut Keywords) {
        let below = |step: &dyn Fn(&'a Node) -> Option<&'a Node>| -> Vec<&'a Node> {
            written.iter().filter_map(|node| step(node)).collect()
        };
        match ty.shape {
            Shape::IntOrString | Shape::Quantity => {
                _ = out.insert("x-kubernetes-int-or-string".into(), true.into())
            }
            Shape::Any => _ = out.insert(PRESERVE.into(), true.into()),
            Shape::Object => {
                let properties = ty.properties.iter().map(|(name, field)| {
                    (
                        name.to_string(),
                        self.schema(field, &below(&|node| node["properties"].get(name))),
                    )
                });
                put(out, "properties", properties.collect::<Keywords>().into());
                match &ty.additional {
                    Some(values) if ty.properties.is_empty() => {
                        let values =
                            self.schema(values, &below(&|node| node.get("additionalProperties")));
                        out.insert("additionalProperties".into(), values);
                    }
                    other => out.extend(
                        (ty.open || other.is_some()).then(|| (PRESERVE.into(), true.into())),
                    ),
                }
            }
            Shape::Array => {
                let any = Ty::from(Schema::default());
                let items = ty.items.as_ref().unwrap_or(&any);
                out.insert("items".into(), self.schema(items, &below(&|node| node.get("items"))));
                let is_scalar = |ty: &Schema| {
                    !matches!(ty.shape, Shape::Any | Shape::Array | Shape::Object) && !ty.nullable
                };
                let is_key = |key| {
                    let field = items.property(key).filter(|field| is_scalar(field));
                    field.is_some_and(|field| {
                        field.default.is_some() || items.required.iter().any(|name| name == key)
                    })
                };
                let is_unique = ty.list == ListKind::Set
                    || ty.constraints.as_ref().is_some_and(|rules| rules.unique);
                match &ty.list {
                    ListKind::Keyed(keys)
                        if !items.partial && keys.iter().all(|key| is_key(key)) =>
                    {
                        out.insert("x-kubernetes-list-type".into(), "map".into());
                        out.insert(
                            "x-kubernetes-list-map-keys".into(),
                            keys.iter().map(|key| key.as_str()).collect(),
                        );
                    }
                    _ if is_unique && is_scalar(items) => {
                        _ = out.insert("x-kubernetes-list-type".into(), "set".into())
                    }
                    _ => {}
                }
            }
            Shape::String | Shape::Integer | Shape::Number | Shape::Boolean => {}
        }
    }
}

/// Adds what `ty` asks of a value whose structure `outer` states.
fn checks(ty: &Schema, outer: &Schema, out: &mut Keywords) {
    put(out, "required", ty.required.iter().map(|name| name.as_str()).collect());
    let Some(constraints) = &ty.constraints else { return };
    bounds(outer.shape, constraints, true, out);
    for (keyword, branches) in junctions(constraints) {
        put(
            out,
            keyword,
            branches.iter().map(|ty| branch(ty, outer)).collect::<Option<_>>().unwrap_or_default(),
        );
    }
    out.extend(
        constraints.not.as_ref().and_then(|ty| branch(ty, outer)).map(|not| ("not".into(), not)),
    );
}

/// A branch of `anyOf` or the like, if a CRD can hold it: it states no type, and no field that
/// `outer` lacks.
fn branch(ty: &Schema, outer: &Schema) -> Option<Json> {
    let is_plain = (ty.shape == Shape::Any || ty.shape == outer.shape)
        && ty.additional.is_none()
        && ty.format.is_empty();
    let field = |(name, field): &(SmolStr, Ty)| {
        Some((name.to_string(), branch(field, outer.property(name)?)?))
    };
    let mut out = Keywords::new();
    put(
        &mut out,
        "properties",
        ty.properties.iter().map(field).collect::<Option<Keywords>>()?.into(),
    );
    if let Some(items) = &ty.items {
        out.insert("items".into(), branch(items, outer.items.as_ref()?)?);
    }
    checks(ty, outer, &mut out);
    let is_whole = |constraints: &Constraints| {
        junctions(constraints)
            .iter()
            .all(|(keyword, branches)| branches.is_empty() || out.contains_key(*keyword))
            && constraints.not.is_some() == out.contains_key("not")
    };
    (is_plain && ty.constraints.as_deref().is_none_or(is_whole)).then(|| out.into())
}

fn junctions(constraints: &Constraints) -> [(&'static str, &[Ty]); 3] {
    [("allOf", &constraints.all_of), ("anyOf", &constraints.any_of), ("oneOf", &constraints.one_of)]
}

/// Sets `keyword`, unless `value` is null or empty.
fn put(out: &mut Keywords, keyword: &str, value: Json) {
    if !(value.is_null()
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(Map::is_empty))
    {
        out.insert(keyword.into(), value);
    }
}

fn type_name(shape: Shape) -> Option<&'static str> {
    match shape {
        Shape::Object => Some("object"),
        Shape::Array => Some("array"),
        Shape::String => Some("string"),
        Shape::Integer => Some("integer"),
        Shape::Number => Some("number"),
        Shape::Boolean => Some("boolean"),
        Shape::Any | Shape::IntOrString | Shape::Quantity => None,
    }
}

fn described(ty: &Schema) -> Keywords {
    description(ty).map(|text| ("description".to_owned(), text.into())).into_iter().collect()
}

/// A field's description, and why it has no effect or cannot be set.
pub fn description(ty: &Schema) -> Option<String> {
    let constraints = ty.constraints.as_deref();
    let parts = [
        ty.description.as_ref().map(|text| text.trim().to_owned()),
        constraints.and_then(|constraints| {
            Some(format!("Has no effect: {}", constraints.ignored.as_ref()?))
        }),
        constraints.and_then(|constraints| {
            Some(format!("Not supported: {}", constraints.unsupported.as_ref()?))
        }),
    ];
    parts.into_iter().flatten().reduce(|text, more| text + " " + &more)
}

/// In OpenAPI, `exclusiveMinimum` is a flag beside the bound; in JSON Schema it is the bound.
fn bounds(shape: Shape, constraints: &Constraints, is_openapi: bool, out: &mut Keywords) {
    let number = |number: f64| {
        Node::new(Value::number(number).unwrap_or_default(), Default::default()).to_json()
    };
    put(out, "enum", constraints.choices.iter().map(Node::to_json).collect());
    let limits = [
        ("minimum", "exclusiveMinimum", constraints.minimum),
        ("maximum", "exclusiveMaximum", constraints.maximum),
    ];
    for (keyword, exclusive, limit) in limits {
        let Some((limit, is_exclusive)) = limit else { continue };
        put(out, if is_exclusive && !is_openapi { exclusive } else { keyword }, number(limit));
        out.extend((is_exclusive && is_openapi).then(|| (exclusive.into(), true.into())));
    }
    put(out, "multipleOf", constraints.multiple_of.map(number).into());
    put(out, "pattern", constraints.pattern.as_deref().into());
    let units: &[&str] = match shape {
        Shape::Object => &["Properties"],
        Shape::Array => &["Items"],
        Shape::Any => &["Items", "Length", "Properties"],
        _ => &["Length"],
    };
    for unit in units {
        put(out, &format!("min{unit}"), constraints.min_size.into());
        put(out, &format!("max{unit}"), constraints.max_size.into());
    }
}
