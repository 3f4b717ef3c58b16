//! Turns an OpenAPI v3 schema, as written, into a [`Schema`].

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::validations::Validation;
use super::{Constraints, Dialect, ListKind, Schema, Shape, Ty, table};
use crate::data::diagnostic::{Diagnostic, Diagnostics, nearest, quote, suggest};
use crate::data::limits;
use crate::data::node::Node;

const KEYWORDS: [&str; 45] = [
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
    "x-opless-unsupported",
];

/// Keywords that may stand beside a `$ref` without making it a type of its own.
const REMARKS: [&str; 4] = ["$ref", "allOf", "title", "$comment"];

/// Compiles `schema`; a local `$ref` is looked up in `document`.
///
/// A pack's schema is `strict`: a misspelt keyword or a `$ref` cycle is an error there. Other people's CRDs and OpenAPI
/// documents are not, and the parts of them that cannot be understood take any value. Too large a schema is
/// an error in both.
pub fn compile(schema: &Node, document: &Node, strict: bool) -> Result<Ty, Diagnostics> {
    compile_as(Dialect::Plain, schema, document, strict)
}

pub(super) fn compile_as(dialect: Dialect, schema: &Node, document: &Node, strict: bool) -> Result<Ty, Diagnostics> {
    let (targets, errors) = (FxHashMap::default(), Vec::new());
    let mut compiler = Compiler { document, dialect, strict, targets, depth: 0, size: 0, rule_bytes: 0, errors };
    let ty = compiler.ty(schema);
    if compiler.rule_bytes > limits::CEL_BYTES {
        let message = format!("this schema has more than {} KiB of rules", limits::CEL_BYTES >> 10);
        compiler.errors.push(Diagnostic::error(message).at(schema.origin));
    }
    if compiler.errors.is_empty() { Ok(ty) } else { Err(compiler.errors) }
}

/// What the local reference `#/a/b` names in `document`.
pub fn local_target<'a>(document: &'a Node, reference: &str) -> Option<&'a Node> {
    let mut keys = reference.strip_prefix('#')?.split('/').skip(1);
    keys.try_fold(document, |node, key| node.get(&key.replace("~1", "/").replace("~0", "~")))
}

pub(super) struct Compiler<'a> {
    document: &'a Node,
    pub(super) dialect: Dialect,
    strict: bool,
    /// Each local reference with its expanded size and bytes of rules; `None` while it is being compiled.
    targets: FxHashMap<SmolStr, Option<(Ty, usize, usize)>>,
    depth: usize,
    size: usize,
    rule_bytes: usize,
    errors: Diagnostics,
}

impl Compiler<'_> {
    pub(super) fn refuse(&mut self, error: Diagnostic) {
        if self.strict && self.errors.len() < limits::FAULTS_PER_OBJECT {
            self.errors.push(error);
        }
    }

    /// The value of `keyword`, if it is set and `read` can read it as `expected`.
    pub(super) fn keyword<'n, T>(
        &mut self,
        node: &'n Node,
        keyword: &str,
        expected: &str,
        read: impl FnOnce(&'n Node) -> Option<T>,
    ) -> Option<T> {
        let value = node.get(keyword)?;
        let result = read(value);
        if result.is_none() {
            self.refuse(
                Diagnostic::error(format!("`{keyword}` must be {expected}, not {}", value.type_name()))
                    .at(value.origin),
            );
        }
        result
    }

    pub(super) fn flag(&mut self, node: &Node, keyword: &str) -> bool {
        self.keyword(node, keyword, "true or false", Node::as_bool).unwrap_or(false)
    }

    fn names(&mut self, node: &Node, keyword: &str) -> Vec<SmolStr> {
        let read = |list: &Node| {
            list.is_list().then(|| list.items().iter().map(|name| name.as_str().map(SmolStr::from)).collect())?
        };
        self.keyword(node, keyword, "a list of field names", read).unwrap_or_default()
    }

    pub(super) fn ty(&mut self, node: &Node) -> Ty {
        self.size += 1;
        if self.depth > limits::NESTING || self.size > limits::SCHEMA_NODES {
            let message = format!(
                "with each `$ref` expanded, this schema has more than {} parts or {} levels",
                limits::SCHEMA_NODES,
                limits::NESTING
            );
            if self.errors.is_empty() {
                self.errors.push(Diagnostic::error(message).at(node.origin));
            }
            return Schema::default().into();
        }
        if !node.is_map() {
            let message = format!("a schema must be a map, such as {{type: string}}, not {}", node.type_name());
            self.refuse(Diagnostic::error(message).at(node.origin));
        }
        // OpenAPI documents wrap a reference in `allOf`, so that a description can stand beside it.
        let reference = node
            .get("$ref")
            .or_else(|| node["allOf"].items().first().filter(|_| node["allOf"].items().len() == 1)?.get("$ref"));
        self.depth += 1;
        let ty = match reference.map(|reference| self.reference(reference)) {
            Some(target) if node.entries().iter().all(|entry| REMARKS.contains(&entry.key.as_str())) => target,
            Some(target) => self.schema(node, (*target).clone(), true).into(),
            None => self.schema(node, Schema::default(), false).into(),
        };
        self.depth -= 1;
        ty
    }

    fn reference(&mut self, reference: &Node) -> Ty {
        let name = reference.text();
        let last = name.rsplit('/').next().unwrap_or(name);
        if let Some(builtin) = table::named(last) {
            return builtin;
        }
        let error = match (self.targets.get(name), local_target(self.document, name)) {
            (Some(Some((ty, size, rule_bytes))), _) => {
                self.rule_bytes = self.rule_bytes.saturating_add(*rule_bytes);
                self.size = self.size.saturating_add(*size);
                return ty.clone();
            }
            (Some(None), _) => Diagnostic::error(format!("the `$ref` {} refers to itself", quote(name))).hint(
                "a CRD cannot be recursive either; end the cycle with `x-kubernetes-preserve-unknown-fields: true`",
            ),
            (None, Some(target)) => {
                self.targets.insert(name.into(), None);
                let (before, rule_bytes, dialect) = (self.size, self.rule_bytes, self.dialect);
                if last.starts_with("io.k8s.api") {
                    self.dialect = Dialect::Plain;
                }
                let ty = self.ty(target);
                self.dialect = dialect;
                self.targets.insert(name.into(), Some((ty.clone(), self.size - before, self.rule_bytes - rule_bytes)));
                return ty;
            }
            (None, None) => {
                let short = format!(".{}", last.rsplit('.').next().unwrap_or(last));
                let guess = table::type_names()
                    .find(|known| known.ends_with(&short))
                    .or_else(|| nearest(last, table::type_names()));
                Diagnostic::error(format!("the `$ref` {} names no type", quote(name))).hint(match guess {
                    Some(guess) => format!("did you mean `{guess}`?"),
                    None => "name a Kubernetes type, such as `io.k8s.api.core.v1.EnvVar`, or `#/definitions/NAME` in this file".to_owned(),
                })
            }
        };
        self.refuse(error.at(reference.origin));
        Schema::default().into()
    }

    /// `schema` with the keywords of `node` laid over it.
    fn schema(&mut self, node: &Node, mut schema: Schema, is_reference: bool) -> Schema {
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
        } else if self.flag(node, "x-kubernetes-int-or-string") || schema.format == "int-or-string" {
            schema.shape = Shape::IntOrString;
        }
        if let Some(properties) = self.keyword(node, "properties", "a map", |map| map.is_map().then(|| map.entries())) {
            schema.properties.retain(|(name, _)| properties.iter().all(|entry| entry.key != *name));
            schema.properties.extend(properties.iter().map(|entry| (entry.key.clone(), self.ty(&entry.node))));
            schema.properties.sort_by(|a, b| a.0.cmp(&b.0));
        }
        let additional = &node["additionalProperties"];
        if !additional.is_null() && additional.as_bool().is_none() {
            schema.additional = Some(self.ty(additional));
        }
        // In a CRD, an object with no `properties` has no fields.
        let is_closed = self.dialect == Dialect::Crd && schema.shape == Shape::Object && !self.document.has("openapi");
        let is_bare = !is_closed
            && !is_reference
            && schema.properties.is_empty()
            && !node.has("properties")
            && additional.is_null();
        schema.open |=
            is_bare || additional.as_bool() == Some(true) || self.flag(node, "x-kubernetes-preserve-unknown-fields");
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
            self.refuse(Diagnostic::error("a list of type `map` needs `x-kubernetes-list-map-keys`").at(node.origin));
            schema.list = ListKind::Atomic;
        }
        schema.required.extend(self.names(node, "required"));
        schema.description = node["description"].scalar_text().or(schema.description);
        schema.default = node.get("default").filter(|default| !default.is_null()).cloned().or(schema.default);
        schema.nullable |= self.flag(node, "nullable");
        schema.partial |= self.flag(node, "x-opless-overlay");
        schema.constraints = Constraints::compile(node, schema.constraints.take(), is_reference, self);
        self.add_validations(node, &mut schema);
        schema
    }

    fn add_validations(&mut self, node: &Node, schema: &mut Schema) {
        let rules = if self.dialect == Dialect::Plain { &[] } else { node["x-kubernetes-validations"].items() };
        for written in rules {
            let bytes = written["rule"].text().len() + written["messageExpression"].text().len() + 2;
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
        SHAPES.iter().find(|(known, _)| *known == name).map(|(_, shape)| *shape).unwrap_or_else(|| {
            let hint = suggest(name, SHAPES.map(|(known, _)| known));
            self.refuse(Diagnostic::error(format!("{} is not a type", quote(name))).at(at.origin).maybe_hint(hint));
            Shape::Any
        })
    }
}

/// Gives `schema` the three fields that every object has and a CRD need not state.
pub(super) fn add_object_fields(schema: &mut Schema) {
    let string = || Ty::from(Schema { shape: Shape::String, ..Schema::default() });
    // A CRD may restrict the name; all else in `metadata` is Kubernetes' to define.
    let metadata = match schema.property("metadata").and_then(|stated| stated.property("name")) {
        Some(name) => {
            let mut metadata = (*table::object_meta()).clone();
            metadata.properties.iter_mut().filter(|(key, _)| key == "name").for_each(|(_, ty)| *ty = name.clone());
            metadata.validations =
                schema.property("metadata").map(|stated| stated.validations.clone()).unwrap_or_default();
            metadata.into()
        }
        None => table::object_meta(),
    };
    schema.properties.retain(|(name, _)| !matches!(name.as_str(), "apiVersion" | "kind" | "metadata"));
    schema.properties.extend([
        ("apiVersion".into(), string()),
        ("kind".into(), string()),
        ("metadata".into(), metadata),
    ]);
    schema.properties.sort_by(|a, b| a.0.cmp(&b.0));
    schema.shape = Shape::Object;
}
