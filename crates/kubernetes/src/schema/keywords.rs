//! What the keywords of one part of a schema say.

use opless_data::diagnostic::{Diagnostic, quote, suggest};
use opless_data::node::Node;
use smol_str::SmolStr;

use super::compile::{Compiler, add_object_fields};
use super::validations::Validation;
use super::{Constraints, Dialect, ListKind, Schema, Shape};

const KEYWORDS: [&str; 46] = [
    "$comment",
    "$defs",
    "$id",
    "$ref",
    "$schema",
    "additionalProperties",
    "allOf",
    "anyOf",
    "default",
    "definitions",
    "deprecated",
    "description",
    "enum",
    "example",
    "examples",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "externalDocs",
    "format",
    "items",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "not",
    "nullable",
    "oneOf",
    "pattern",
    "properties",
    "required",
    "title",
    "type",
    "uniqueItems",
    "x-kubernetes-int-or-string",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-list-type",
    "x-kubernetes-preserve-unknown-fields",
    "x-opless-ignored",
    "x-opless-overlay",
    "x-opless-unread",
    "x-opless-unsupported",
];

impl Compiler<'_> {
    /// `schema` with the keywords of `node` laid over it.
    pub(super) fn schema(&mut self, node: &Node, mut schema: Schema, is_reference: bool) -> Schema {
        if self.strict {
            self.check_keywords(node);
        }
        if let Some(name) = self.keyword(node, "type", "a string", Node::as_str) {
            schema.shape = self.shape(name, &node["type"]);
        }
        if let Some(format) = self.keyword(node, "format", "a string", Node::as_str) {
            schema.format = format.into();
        }
        if schema.name.is_empty() {
            schema.dialect = self.dialect;
        }
        // These formats are our own, and a server ignores one that it does not know.
        if self.dialect == Dialect::Crd
            && !self.document.has("openapi")
            && matches!(schema.format.as_str(), "ip" | "quantity")
        {
            schema.format = SmolStr::default();
        }
        if schema.format == "quantity" {
            schema.shape = Shape::Quantity;
        } else if self.flag(node, "x-kubernetes-int-or-string") || schema.format == "int-or-string"
        {
            schema.shape = Shape::IntOrString;
        }
        if let Some(properties) =
            self.keyword(node, "properties", "a map", |map| map.is_map().then(|| map.entries()))
        {
            schema.properties.retain(|(name, _)| properties.iter().all(|entry| entry.key != *name));
            schema
                .properties
                .extend(properties.iter().map(|entry| (entry.key.clone(), self.ty(&entry.node))));
            schema.properties.sort_by(|a, b| a.0.cmp(&b.0));
        }
        let additional = &node["additionalProperties"];
        if !additional.is_null() && additional.as_bool().is_none() {
            schema.additional = Some(self.ty(additional));
        }
        // In a CRD, an object with no `properties` has no fields.
        let is_closed = self.dialect == Dialect::Crd
            && schema.shape == Shape::Object
            && !self.document.has("openapi");
        let is_bare = !is_closed
            && !is_reference
            && schema.properties.is_empty()
            && !node.has("properties")
            && additional.is_null();
        schema.open |= is_bare
            || additional.as_bool() == Some(true)
            || self.flag(node, "x-kubernetes-preserve-unknown-fields");
        if node["x-kubernetes-embedded-resource"].as_bool() == Some(true) {
            add_object_fields(&mut schema);
            schema.is_embedded = true;
        }
        if let Some(items) = node.get("items") {
            schema.items = Some(self.ty(items));
        }
        match node["x-kubernetes-list-type"].text() {
            "map" => schema.list = ListKind::Keyed(self.names(node, "x-kubernetes-list-map-keys")),
            "set" => schema.list = ListKind::Set,
            _ => {}
        }
        if schema.list == ListKind::Keyed(Vec::new()) {
            self.refuse(
                Diagnostic::error("a list of type `map` needs `x-kubernetes-list-map-keys`")
                    .at(node.origin),
            );
            schema.list = ListKind::Atomic;
        }
        schema.required.extend(self.names(node, "required"));
        schema.description = node["description"].scalar_text().or(schema.description);
        schema.default =
            node.get("default").filter(|default| !default.is_null()).cloned().or(schema.default);
        schema.nullable |= self.flag(node, "nullable");
        schema.partial |= self.flag(node, "x-opless-overlay");
        schema.constraints =
            Constraints::compile(node, schema.constraints.take(), is_reference, self);
        self.add_validations(node, &mut schema);
        schema
    }

    fn add_validations(&mut self, node: &Node, schema: &mut Schema) {
        let rules = if self.dialect == Dialect::Plain {
            &[]
        } else {
            node["x-kubernetes-validations"].items()
        };
        for written in rules {
            let bytes =
                written["rule"].text().len() + written["messageExpression"].text().len() + 2;
            self.rule_bytes = self.rule_bytes.saturating_add(bytes);
            schema.validations.push(Validation::new(written));
        }
    }

    fn check_keywords(&mut self, node: &Node) {
        for entry in node.entries() {
            let is_foreign = entry.key.starts_with("x-") && !entry.key.starts_with("x-opless");
            if !is_foreign && !KEYWORDS.contains(&entry.key.as_str()) {
                let hint = suggest(&entry.key, KEYWORDS)
                    .unwrap_or_else(|| "if it is a field, list it under `properties`".to_owned());
                self.refuse(
                    Diagnostic::error(format!("{} is not a schema keyword", quote(&entry.key)))
                        .at(entry.origin)
                        .hint(hint),
                );
            }
        }
    }

    fn shape(&mut self, name: &str, at: &Node) -> Shape {
        const SHAPES: [(&str, Shape); 6] = [
            ("object", Shape::Object),
            ("array", Shape::Array),
            ("string", Shape::String),
            ("integer", Shape::Integer),
            ("number", Shape::Number),
            ("boolean", Shape::Boolean),
        ];
        SHAPES.iter().find(|(known, _)| *known == name).map(|(_, shape)| *shape).unwrap_or_else(
            || {
                let hint = suggest(name, SHAPES.map(|(known, _)| known));
                self.refuse(
                    Diagnostic::error(format!("{} is not a type", quote(name)))
                        .at(at.origin)
                        .maybe_hint(hint),
                );
                Shape::Any
            },
        )
    }

    fn names(&mut self, node: &Node, keyword: &str) -> Vec<SmolStr> {
        let read = |list: &Node| {
            list.is_list().then(|| {
                list.items().iter().map(|name| name.as_str().map(SmolStr::from)).collect()
            })?
        };
        self.keyword(node, keyword, "a list of field names", read).unwrap_or_default()
    }
}
