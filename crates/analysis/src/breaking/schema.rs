//! Where one schema refuses what another takes. What cannot be decided, as for two patterns, counts
//! as refused.

use opless_data::diagnostic::quote;
use opless_data::node::Node;
use opless_kubernetes::schema::{Constraints, ListKind, Schema, Shape};

/// The formats that limit a value.
const FORMATS: [&str; 8] = ["int32", "byte", "date-time", "ip", "ipv4", "ipv6", "cidr", "quantity"];

/// One place in a schema.
pub struct SchemaSide<'a> {
    ty: &'a Schema,
    /// The place as written, then what its `$ref`s lead to. Only these have its CEL rules.
    written: Vec<&'a Node>,
    document: &'a Node,
    /// What the pack's `values` supply here.
    given: Node,
}

impl<'a> SchemaSide<'a> {
    pub fn new(ty: &'a Schema, document: &'a Node, given: Node) -> SchemaSide<'a> {
        SchemaSide::at(ty, Some(document), document, given)
    }

    fn at(
        ty: &'a Schema,
        written: Option<&'a Node>,
        document: &'a Node,
        given: Node,
    ) -> SchemaSide<'a> {
        let target = |node: &&'a Node| {
            let reference =
                node.get("$ref").or_else(|| node["allOf"].items().first()?.get("$ref"))?;
            let mut keys = reference.text().strip_prefix("#/")?.split('/');
            keys.try_fold(document, |node, key| {
                node.get(&key.replace("~1", "/").replace("~0", "~"))
            })
        };
        // A schema with a cycle of references does not compile, so the bound is only a safeguard.
        SchemaSide {
            ty,
            written: std::iter::successors(written, target).take(128).collect(),
            document,
            given,
        }
    }

    fn inner(&self, ty: &'a Schema, keys: &[&str], given: Node) -> SchemaSide<'a> {
        let written = self
            .written
            .iter()
            .find_map(|node| keys.iter().try_fold(*node, |node, key| node.get(key)));
        SchemaSide::at(ty, written, self.document, given)
    }

    /// The values under keys that it does not name.
    fn rest(&self, any: &'a Schema) -> Option<SchemaSide<'a>> {
        let ty = self.ty.additional.as_deref().or(self.ty.allows("").then_some(any))?;
        Some(self.inner(ty, &["additionalProperties"], Node::default()))
    }

    fn field(&self, name: &str, any: &'a Schema) -> Option<SchemaSide<'a>> {
        let named = self
            .ty
            .property(name)
            .map(|ty| self.inner(ty, &["properties", name], self.given[name].clone()));
        named.or_else(|| self.rest(any))
    }

    /// Whether the user has to state the field.
    fn needs(&self, name: &str) -> bool {
        let has_default = self.ty.property(name).is_some_and(|ty| ty.default.is_some());
        self.ty.required.iter().any(|it| it == name)
            && !self.ty.partial
            && !has_default
            && self.given[name].is_null()
    }

    fn rules(&self) -> impl Iterator<Item = &'a str> {
        self.written
            .iter()
            .flat_map(|node| node["x-kubernetes-validations"].items())
            .map(|rule| rule["rule"].text())
    }

    fn keyword(&self, keyword: &str) -> Option<String> {
        let is_reference =
            |list: &&Node| matches!(list.items(), [only] if only.has("$ref") && keyword == "allOf");
        self.written
            .iter()
            .find_map(|node| node.get(keyword).filter(|it| !is_reference(it)))
            .map(Node::json_text)
    }
}

/// Each field that `new` is stricter about, and how.
pub fn compare(old: &SchemaSide, new: &SchemaSide) -> Vec<(String, String)> {
    let mut found = Vec::new();
    walk(old, new, "", &Schema { open: true, nullable: true, ..Schema::default() }, &mut found);
    found
}

fn walk<'a>(
    old: &SchemaSide<'a>,
    new: &SchemaSide<'a>,
    path: &str,
    any: &'a Schema,
    found: &mut Vec<(String, String)>,
) {
    if std::ptr::eq(new.ty, any) {
        return;
    }
    if !takes(new.ty.shape, old.ty.shape) {
        found.push((
            path.to_owned(),
            format!("must now be {}, not {}", noun(new.ty.shape), noun(old.ty.shape)),
        ));
        return;
    }
    found.extend(stricter(old, new).into_iter().map(|change| (path.to_owned(), change)));
    // Kubernetes' own types refer to each other in cycles, so they are compared by name.
    if !new.ty.name.is_empty()
        && (new.ty.name == old.ty.name || old.ty.name.is_empty() && old.ty.properties.is_empty())
    {
        let is_same = new.ty.name == old.ty.name;
        if !is_same {
            found.push((path.to_owned(), format!("must now be a {}", new.ty.short_name())));
            return;
        }
        if !new.written.iter().any(|node| node.has("properties") || node.has("required")) {
            return;
        }
    }
    let below =
        |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    let names = old
        .ty
        .property_names()
        .chain(new.ty.property_names())
        .chain(new.ty.required.iter().map(|it| &**it));
    for name in names.collect::<std::collections::BTreeSet<_>>() {
        if new.needs(name) && !old.needs(name) {
            found.push((below(name), "is now required".to_owned()));
        }
        match (old.field(name, any), new.field(name, any)) {
            (Some(old), Some(new)) => walk(&old, &new, &below(name), any, found),
            (Some(_), None) => found.push((below(name), "is gone".to_owned())),
            (None, _) => {}
        }
    }
    if matches!(old.ty.shape, Shape::Object | Shape::Any)
        && let Some(old) = old.rest(any)
    {
        match new.rest(any) {
            Some(new) => walk(&old, &new, &below("*"), any, found),
            None => found.push((path.to_owned(), "no longer takes any keys".to_owned())),
        }
    }
    if let Some(items) = &new.ty.items {
        let before = old.inner(old.ty.items.as_deref().unwrap_or(any), &["items"], Node::default());
        walk(
            &before,
            &new.inner(items, &["items"], Node::default()),
            &format!("{path}[]"),
            any,
            found,
        );
    }
}

fn takes(new: Shape, old: Shape) -> bool {
    use Shape::{Any, IntOrString, Integer, Number, Quantity, String};
    new == old
        || matches!((new, old), (Any, _) | (Number | IntOrString | Quantity, Integer))
        || matches!((new, old), (IntOrString, String) | (Quantity, Number))
}

fn noun(shape: Shape) -> &'static str {
    match shape {
        Shape::Any => "any value",
        Shape::Object => "a map",
        Shape::Array => "a list",
        Shape::String => "a string",
        Shape::Integer => "an integer",
        Shape::Number => "a number",
        Shape::Boolean => "true or false",
        Shape::IntOrString => "an integer or a string",
        Shape::Quantity => "a quantity",
    }
}

/// The changes at this place itself.
fn stricter(old: &SchemaSide, new: &SchemaSide) -> Vec<String> {
    let none = Constraints::default();
    let [was, is] = [old, new].map(|side| side.ty.constraints.as_deref().unwrap_or(&none));
    let mut changes = Vec::from_iter(fewer_choices(&was.choices, &is.choices));
    changes.extend(tighter_limits(was, is));
    let is_unique =
        |side: &SchemaSide, own: &Constraints| own.unique || side.ty.list != ListKind::Atomic;
    let has_new_keys = matches!(new.ty.list, ListKind::Keyed(_)) && new.ty.list != old.ty.list;
    let has_new_format =
        new.ty.format != old.ty.format && FORMATS.contains(&new.ty.format.as_str());
    let flags = [
        (
            has_new_format && new.ty.shape == old.ty.shape,
            format!("must now have the format `{}`", new.ty.format),
        ),
        (
            (is_unique(new, is) && !is_unique(old, was)) || has_new_keys,
            "must now have distinct entries".to_owned(),
        ),
        (
            is.unsupported.is_some() && was.unsupported.is_none(),
            "is no longer supported".to_owned(),
        ),
        (is.ignored.is_some() && was.ignored.is_none(), "no longer has an effect".to_owned()),
        (old.ty.partial && !new.ty.partial, "is no longer an overlay".to_owned()),
    ];
    changes.extend(
        flags.into_iter().filter_map(|(has_changed, change)| has_changed.then_some(change)),
    );
    for keyword in ["allOf", "anyOf", "oneOf", "not"] {
        if new.keyword(keyword).is_some_and(|now| Some(now) != old.keyword(keyword)) {
            changes.push(format!("has a new or changed `{keyword}`"));
        }
    }
    let rules = new.rules().filter(|rule| old.rules().all(|known| known != *rule));
    changes.extend(rules.map(|rule| format!("has the new rule {}", quote(rule))));
    changes
}

/// With no choices, any value passes.
fn fewer_choices(was: &[Node], is: &[Node]) -> Option<String> {
    if is.is_empty() {
        return None;
    }
    if was.is_empty() {
        let choices: Vec<String> = is.iter().map(Node::quoted).collect();
        return Some(format!("must now be one of {}", choices.join(", ")));
    }
    let is_lost = |choice: &&Node| is.iter().all(|kept| kept.json_text() != choice.json_text());
    let lost: Vec<String> = was.iter().filter(is_lost).map(Node::quoted).collect();
    if lost.is_empty() { None } else { Some(format!("can no longer be {}", lost.join(", "))) }
}

fn tighter_limits(was: &Constraints, is: &Constraints) -> Vec<String> {
    let mut changes = Vec::new();
    if let Some((bound, is_open)) = is.minimum
        && is.minimum > was.minimum
    {
        changes.push(format!(
            "must now be {} {bound}",
            if is_open { "more than" } else { "at least" }
        ));
    }
    // Negated, a tighter maximum compares as greater, like a tighter minimum.
    let negated = |bound: Option<(f64, bool)>| bound.map(|(bound, is_open)| (-bound, is_open));
    if let Some((bound, is_open)) = is.maximum
        && negated(is.maximum) > negated(was.maximum)
    {
        changes
            .push(format!("must now be {} {bound}", if is_open { "less than" } else { "at most" }));
    }
    if let Some(factor) = is.multiple_of
        && was.multiple_of.is_none_or(|before| before % factor != 0.0)
    {
        changes.push(format!("must now be a multiple of {factor}"));
    }
    if let Some(size) = is.min_size
        && size > was.min_size.unwrap_or(0)
    {
        changes.push(format!("must now have a length of at least {size}"));
    }
    if let Some(size) = is.max_size
        && was.max_size.is_none_or(|before| size < before)
    {
        changes.push(format!("must now have a length of at most {size}"));
    }
    if let Some(pattern) = &is.pattern
        && is.pattern != was.pattern
    {
        changes.push(format!("must now match {}", quote(pattern)));
    }
    changes
}
