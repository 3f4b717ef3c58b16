//! Turns an OpenAPI v3 schema, as written, into a [`Schema`]: follows each `$ref`, within the
//! limits.

use opless_data::diagnostic::{Diagnostic, Diagnostics, nearest, quote};
use opless_data::limits;
use opless_data::node::Node;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Dialect, Schema, Shape, Ty, table};

/// Keywords that may stand beside a `$ref` without making it a type of its own.
const REMARKS: [&str; 4] = ["$ref", "allOf", "title", "$comment"];

/// Compiles `schema`; a local `$ref` is looked up in `document`.
///
/// A pack's schema is `strict`: a misspelt keyword or a `$ref` cycle is an error there. Other
/// people's CRDs and OpenAPI documents are not, and the parts of them that cannot be understood
/// take any value. Too large a schema is an error in both.
pub fn compile(schema: &Node, document: &Node, strict: bool) -> Result<Ty, Diagnostics> {
    compile_as(Dialect::Plain, schema, document, strict)
}

pub(super) fn compile_as(
    dialect: Dialect,
    schema: &Node,
    document: &Node,
    strict: bool,
) -> Result<Ty, Diagnostics> {
    let targets = FxHashMap::default();
    let errors = Vec::new();
    let mut compiler =
        Compiler { document, dialect, strict, targets, depth: 0, size: 0, rule_bytes: 0, errors };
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
    pub(super) document: &'a Node,
    pub(super) dialect: Dialect,
    pub(super) strict: bool,
    /// Each local reference with its expanded size and bytes of rules; `None` while it is being
    /// compiled.
    targets: FxHashMap<SmolStr, Option<(Ty, usize, usize)>>,
    depth: usize,
    size: usize,
    pub(super) rule_bytes: usize,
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
                Diagnostic::error(format!(
                    "`{keyword}` must be {expected}, not {}",
                    value.type_name()
                ))
                .at(value.origin),
            );
        }
        result
    }

    pub(super) fn flag(&mut self, node: &Node, keyword: &str) -> bool {
        self.keyword(node, keyword, "true or false", Node::as_bool).unwrap_or(false)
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
            let message = format!(
                "a schema must be a map, such as {{type: string}}, not {}",
                node.type_name()
            );
            self.refuse(Diagnostic::error(message).at(node.origin));
        }
        // OpenAPI documents wrap a reference in `allOf`, so that a description can stand beside it.
        let reference = node
            .get("$ref")
            .or_else(|| if let [only] = node["allOf"].items() { only.get("$ref") } else { None });
        self.depth += 1;
        let ty = match reference.map(|reference| self.reference(reference)) {
            Some(target)
                if node.entries().iter().all(|entry| REMARKS.contains(&entry.key.as_str())) =>
            {
                target
            }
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
            (Some(None), _) => {
                Diagnostic::error(format!("the `$ref` {} refers to itself", quote(name))).hint(
                    "a CRD cannot be recursive either; end the cycle with \
                 `x-kubernetes-preserve-unknown-fields: true`",
                )
            }
            (None, Some(target)) => {
                self.targets.insert(name.into(), None);
                let before = self.size;
                let rule_bytes = self.rule_bytes;
                let dialect = self.dialect;
                if last.starts_with("io.k8s.api") {
                    self.dialect = Dialect::Plain;
                }
                let ty = self.ty(target);
                self.dialect = dialect;
                self.targets.insert(
                    name.into(),
                    Some((ty.clone(), self.size - before, self.rule_bytes - rule_bytes)),
                );
                return ty;
            }
            (None, None) => {
                let short = format!(".{}", last.rsplit('.').next().unwrap_or(last));
                let guess = table::type_names()
                    .find(|known| known.ends_with(&short))
                    .or_else(|| nearest(last, table::type_names()));
                Diagnostic::error(format!("the `$ref` {} names no type", quote(name))).hint(
                    match guess {
                        Some(guess) => format!("did you mean `{guess}`?"),
                        None => "name a Kubernetes type, such as `io.k8s.api.core.v1.EnvVar`, or \
                         `#/definitions/NAME` in this file"
                            .to_owned(),
                    },
                )
            }
        };
        self.refuse(error.at(reference.origin));
        Schema::default().into()
    }
}

/// Gives `schema` the three fields that every object has and a CRD need not state.
pub(super) fn add_object_fields(schema: &mut Schema) {
    let string = || Ty::from(Schema { shape: Shape::String, ..Schema::default() });
    // A CRD may restrict the name; all else in `metadata` is Kubernetes' to define.
    let metadata = match schema.property("metadata").and_then(|stated| stated.property("name")) {
        Some(name) => {
            let mut metadata = (*table::object_meta()).clone();
            metadata
                .properties
                .iter_mut()
                .filter(|(key, _)| key == "name")
                .for_each(|(_, ty)| *ty = name.clone());
            metadata.validations = schema
                .property("metadata")
                .map(|stated| stated.validations.clone())
                .unwrap_or_default();
            metadata.into()
        }
        None => table::object_meta(),
    };
    schema
        .properties
        .retain(|(name, _)| !matches!(name.as_str(), "apiVersion" | "kind" | "metadata"));
    schema.properties.extend([
        ("apiVersion".into(), string()),
        ("kind".into(), string()),
        ("metadata".into(), metadata),
    ]);
    schema.properties.sort_by(|a, b| a.0.cmp(&b.0));
    schema.shape = Shape::Object;
}
