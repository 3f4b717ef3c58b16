//! Checks a tree against a schema. It only reads: defaults and nulls are dealt with in `defaults`.

use std::net::{Ipv4Addr, Ipv6Addr};

use base64::Engine as _;
use opless_data::diagnostic::{FaultKind, Report, nearest, suggest};
use opless_data::limits;
use opless_data::node::{Entry, Node, Value};
use opless_data::source::{Origin, Sources};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Constraints, Dialect, ListKind, Schema, Shape, Ty, defaults};
use crate::formats;
use crate::quantity::Quantity;
use crate::secrets;
use crate::syntax::Syntax;

#[derive(Clone, Copy, Default)]
pub struct Mode {
    /// Nothing is required, and nulls and `$patch` are allowed.
    pub partial: bool,
    /// No value may appear in a message.
    pub secret: bool,
    /// Keys that the schema lacks are allowed, as in a branch of `anyOf`, which restates only some.
    open: bool,
}

impl Mode {
    pub fn new(secret: bool) -> Mode {
        Mode { secret, ..Mode::default() }
    }
}

/// What validation came across, besides faults.
#[derive(Default)]
pub struct Validated {
    /// Whether some field is null, and so counts as unset.
    pub has_nulls: bool,
    /// Where passwords and keys were written.
    secrets: Vec<Origin>,
    /// The values of the fields with `format: password`.
    passwords: Vec<SmolStr>,
    /// Whether a branch of the schema was tried. Their number is limited for the whole object.
    has_branches: bool,
}

impl Validated {
    /// Tells `sources` what no message may show.
    pub fn mark_secrets(&self, sources: &Sources) {
        self.secrets.iter().for_each(|origin| sources.mark_secret(*origin));
        let passwords = self.passwords.iter().filter(|value| !secrets::is_variable(value));
        passwords.for_each(|value| sources.passwords.add(value));
    }

    /// Whether it came across nothing.
    pub fn is_plain(&self) -> bool {
        !self.has_nulls && self.secrets.is_empty() && !self.has_branches
    }
}

/// Whether what fits `schema` still does when its parts are replaced by others that are not null,
/// and that fit their own schemas. A list may get any number of those, unless it [`has_repeats`].
pub fn judges_parts_alone(schema: &Schema) -> bool {
    schema.constraints.is_none()
        && schema.format.is_empty()
        && !schema.partial
        && !schema.is_embedded
}

/// Whether `list` has an item twice, where `schema` forbids that.
pub fn has_repeats(list: &Node, schema: &Schema) -> bool {
    if list.items().len() < 2 || schema.list == ListKind::Atomic {
        return false;
    }
    let mut report = Report::new(list);
    Validator { report: &mut report, outcome: Validated::default(), branches: 0 }
        .repeats(list.items(), schema);
    !report.is_empty()
}

/// Whether `node` is a string of which `schema` asks nothing more, as most values are.
#[inline(always)]
pub fn is_free_text(node: &Node, schema: &Schema) -> bool {
    schema.shape == Shape::String
        && schema.format.is_empty()
        && schema.constraints.is_none()
        && matches!(node.value, Value::String(_))
}

/// `node` must be the root of `report`, or lie within it.
pub fn validate(node: &Node, schema: &Schema, mode: Mode, report: &mut Report) -> Validated {
    let mut validator = Validator { report, outcome: Validated::default(), branches: 0 };
    validator.value(node, schema, mode);
    if validator.branches > limits::SCHEMA_BRANCHES {
        let most = limits::SCHEMA_BRANCHES;
        validator.report.error(
            node,
            format!("cannot be checked: its schema has more than {most} branches to try on it"),
        );
    }
    Validated { has_branches: validator.branches > 0, ..validator.outcome }
}

struct Validator<'r, 'a> {
    report: &'r mut Report<'a>,
    outcome: Validated,
    /// How many were tried. Through `$ref`s, a short schema can have exponentially many.
    branches: usize,
}

fn shown(node: &Node, mode: Mode) -> String {
    if mode.secret { "this value".to_owned() } else { node.quoted() }
}

impl Validator<'_, '_> {
    #[inline(always)]
    fn value(&mut self, node: &Node, schema: &Schema, mode: Mode) {
        if !is_free_text(node, schema) {
            self.check(node, schema, mode);
        }
    }

    #[inline(never)]
    fn check(&mut self, node: &Node, schema: &Schema, mut mode: Mode) {
        mode.partial |= schema.partial;
        let format = schema.format.as_str();
        if format == "byte" || format == "password" {
            mode.secret = true;
            self.outcome.secrets.push(node.origin);
        }
        if format == "password" {
            self.outcome.passwords.extend(node.scalar_text());
        }
        match (schema.shape, &node.value) {
            (Shape::String | Shape::Any, Value::String(text)) if !format.is_empty() => {
                self.format(node, text, schema, mode)
            }
            (Shape::String | Shape::IntOrString, Value::String(_))
            | (Shape::Boolean, Value::Bool(_)) => {}
            (Shape::Object | Shape::Any, Value::Map(map)) => self.map(node, map, schema, mode),
            (Shape::Array | Shape::Any, Value::List(items)) => self.list(items, schema, mode),
            (Shape::Integer | Shape::IntOrString, Value::Int(number)) => {
                let is_go_type =
                    schema.shape == Shape::IntOrString && schema.dialect == Dialect::Plain;
                if (is_go_type || (format == "int32" && schema.dialect != Dialect::Crd))
                    && i32::try_from(*number).is_err()
                {
                    self.report.error(node, "is too large for a 32-bit integer");
                }
            }
            (Shape::Quantity, Value::String(_)) if Quantity::of(node).is_none() => {
                self.report
                    .error(node, format!("must be a quantity, not {}", shown(node, mode)))
                    .hint(
                        "write a number with a suffix such as m, k, M, G, Ki, Mi or Gi: `500m`, \
                         `128Mi`",
                    );
            }
            (Shape::Quantity, Value::String(_))
            | (Shape::Quantity | Shape::Number, Value::Int(_) | Value::Float(_)) => {}
            (Shape::Any, _) => {}
            // A server wants even a null among the choices.
            (_, Value::Null) if schema.nullable && schema.dialect == Dialect::Crd => {
                return schema
                    .constraints
                    .iter()
                    .for_each(|all| all.check(node, &|| shown(node, mode), self.report));
            }
            (_, Value::Null)
                if schema.nullable
                    || (schema.default.is_some() && schema.dialect != Dialect::Plain) =>
            {
                return;
            }
            (expected, _) => return self.wrong_type(node, expected, mode),
        }
        if let Some(constraints) = &schema.constraints {
            let is_filled =
                schema.dialect != Dialect::Plain && !mode.partial && constraints.reads_inside(node);
            match is_filled.then(|| defaults::rewrite(node, schema, true)).flatten() {
                Some(filled) => self.constraints_on_filled(node, &filled, constraints, mode),
                None => self.constraints(node, constraints, mode),
            }
        }
    }

    /// A server fills in defaults before it validates. `filled` is `node` with them.
    #[inline(never)]
    fn constraints_on_filled(
        &mut self,
        node: &Node,
        filled: &Node,
        constraints: &Constraints,
        mode: Mode,
    ) {
        let mut report = Report::new(filled);
        let mut inner = Validator {
            report: &mut report,
            outcome: Validated::default(),
            branches: self.branches,
        };
        inner.constraints(filled, constraints, mode);
        self.branches = inner.branches;
        self.outcome.secrets.extend(inner.outcome.secrets);
        self.outcome.passwords.extend(inner.outcome.passwords);
        for fault in report.into_faults() {
            let own = self.report.add(fault.kind, node, fault.predicate);
            own.origin = if fault.path.0.is_empty() { own.origin } else { fault.origin };
            (own.other, own.hint) = (fault.other, fault.hint);
            own.path.0.extend(fault.path.0);
        }
    }

    #[cold]
    fn wrong_type(&mut self, node: &Node, expected: Shape, mode: Mode) {
        let name = match expected {
            Shape::Object => "a map",
            Shape::Array => "a list",
            Shape::String | Shape::Any => "a string",
            Shape::Integer => "an integer",
            Shape::Number => "a number",
            Shape::Boolean => "true or false",
            Shape::IntOrString => "an integer or a string",
            Shape::Quantity => "a quantity",
        };
        let fault = self.report.error(node, format!("must be {name}, not {}", node.type_name()));
        match (expected, &node.value) {
            (Shape::String, Value::Bool(_) | Value::Int(_) | Value::Float(_)) if mode.secret => {
                fault.hint("put the value in quotes")
            }
            (Shape::String, Value::Bool(_) | Value::Int(_) | Value::Float(_)) => {
                fault.hint(format!("quote it: without quotes, YAML reads it as {}", node.quoted()))
            }
            (Shape::String, Value::Null) => {
                fault.hint("write \"\" for an empty string, or remove it")
            }
            (Shape::Integer | Shape::Number, Value::String(text))
                if text.parse::<f64>().is_ok() =>
            {
                fault.hint("remove the quotes")
            }
            (Shape::Boolean, Value::String(text)) if text == "true" || text == "false" => {
                fault.hint("remove the quotes")
            }
            (Shape::Array, Value::Map(_) | Value::String(_)) => {
                fault.hint("start each item with `- `")
            }
            _ => fault,
        };
    }

    #[inline(never)]
    fn format(&mut self, node: &Node, text: &str, schema: &Schema, mode: Mode) {
        let expected = match schema.format.as_str() {
            format
                if schema.dialect == Dialect::Crd
                    || (schema.dialect == Dialect::Pack && !matches!(format, "byte" | "ip")) =>
            {
                let Some(expected) = formats::lacking(format, text) else { return };
                expected
            }
            "byte"
                if base64::prelude::BASE64_STANDARD
                    .decode(text.replace(['\n', '\r'], ""))
                    .is_err() =>
            {
                "base64"
            }
            "ip" if text.parse::<std::net::IpAddr>().is_err() => "an IP address",
            "ipv4" if text.parse::<Ipv4Addr>().is_err() => "an IPv4 address",
            "ipv6" if text.parse::<Ipv6Addr>().is_err() => "an IPv6 address",
            "cidr" if text.parse::<ipnet::IpNet>().is_err() => "a CIDR range, such as 10.0.0.0/16",
            "date-time" if !is_date_time(text) => "a time, such as 2030-01-02T03:04:05Z",
            _ => return,
        };
        self.report.error(node, format!("must be {expected}, and {} is not", shown(node, mode)));
    }

    fn map(&mut self, node: &Node, entries: &[Entry], schema: &Schema, mode: Mode) {
        let mut misspelt = Vec::new();
        let mut properties = schema.properties.iter();
        for entry in entries {
            // Both are sorted, so the search goes on from the last match.
            let mut rest = properties.clone();
            let property = rest.find(|(name, _)| *name == entry.key).map(|(_, ty)| ty);
            if property.is_some() {
                properties = rest;
            }
            match (property, &schema.additional) {
                _ if mode.partial && entry.key == "$patch" => {
                    if !matches!(entry.node.text(), "delete" | "replace" | "merge") {
                        self.report.error(&entry.node, "must be `delete` or `replace`");
                    }
                }
                (Some(_), _) | (_, Some(_)) if entry.node.is_null() && mode.partial => {}
                _ if entry.node.is_null() && schema.drops_null(&entry.key) => {
                    self.outcome.has_nulls = true
                }
                (Some(_), _) if entry.node.is_null() && schema.dialect != Dialect::Crd => {}
                (Some(ty), _) | (None, Some(ty)) => self.value(&entry.node, ty, mode),
                (None, None) if mode.open || schema.allows(&entry.key) => {}
                (None, None) => misspelt.extend(self.unknown_field(node, entry, schema)),
            }
        }
        if mode.partial {
            return;
        }
        if schema.is_embedded && schema.dialect == Dialect::Crd {
            let kind = &node["kind"];
            if !kind.text().is_empty() && !Syntax::ServiceName.accepts(&kind.text().to_lowercase())
            {
                self.report
                    .error(kind, format!("must be the name of a kind, not {}", shown(kind, mode)));
            }
            for name in
                ["apiVersion", "kind"].into_iter().filter(|name| node[*name].text().is_empty())
            {
                self.report.error(node, format!("needs the field `{name}`"));
            }
        }
        for name in &schema.required {
            let is_set = node.get(name).is_some_and(|value| {
                !value.is_null() || schema.property(name).is_some_and(|ty| ty.nullable)
            });
            if !is_set && schema.property(name).is_none_or(|ty| ty.default.is_none()) {
                // Under `validate: warn` the misspelling is only a warning, so this must still be
                // reported.
                let fault = self.report.error(node, format!("needs the field `{name}`"));
                fault.hint = misspelt
                    .contains(&name.as_str())
                    .then(|| "it is there, but misspelt".to_owned());
            }
        }
    }

    /// Gives the field that was probably meant.
    #[cold]
    fn unknown_field<'s>(
        &mut self,
        node: &Node,
        entry: &Entry,
        schema: &'s Schema,
    ) -> Option<&'s str> {
        let unset = || schema.property_names().filter(|name| node.get(name).is_none());
        let meant = nearest(&entry.key, unset());
        let fault = self.report.add(FaultKind::UnknownField, &entry.node, "is not a known field");
        fault.origin = entry.origin;
        fault.hint = if meant.is_some() {
            suggest(&entry.key, unset())
        } else {
            deeper_home(&entry.key, schema).or_else(|| suggest(&entry.key, unset()))
        };
        meant
    }

    fn list(&mut self, items: &[Node], schema: &Schema, mode: Mode) {
        if let Some(ty) = &schema.items {
            let is_directive = |item: &Node| {
                let is_known = matches!(item["$patch"].text(), "replace" | "keep");
                mode.partial && item.entries().len() == 1 && is_known
            };
            items
                .iter()
                .filter(|item| !is_directive(item))
                .for_each(|item| self.value(item, ty, mode));
        }
        if items.len() > 1 && schema.list != ListKind::Atomic && !mode.open {
            self.repeats(items, schema);
        }
    }

    #[inline(never)]
    fn repeats(&mut self, items: &[Node], schema: &Schema) {
        // Nearly always the first key alone tells the entries apart.
        if let (ListKind::Keyed(keys), ..=8) = (&schema.list, items.len()) {
            let mut seen = [None; 8];
            let is_new = |index: usize| {
                seen[index] =
                    keys.first().and_then(|key| items[index].get(key)).filter(|it| !it.is_null());
                seen[index].is_some() && !seen[..index].contains(&seen[index])
            };
            if (0..items.len()).all(is_new) {
                return;
            }
        }
        let same = |a: &Node, b: &Node| match schema.list {
            ListKind::Set => a == b,
            _ => schema.key_of(a).eq(schema.key_of(b)) && !schema.key_of(a).all(Node::is_null),
        };
        let mut by_key: FxHashMap<String, &Node> = FxHashMap::default();
        for (index, item) in items.iter().enumerate() {
            let earlier = if items.len() <= 32 {
                items[..index].iter().find(|earlier| same(earlier, item))
            } else {
                let key = if schema.list == ListKind::Set {
                    item.json_text()
                } else {
                    schema.key_of(item).map(Node::json_text).collect()
                };
                by_key.insert(key, item).filter(|earlier| same(earlier, item))
            };
            if let Some(earlier) = earlier {
                self.report
                    .error(item, "is listed twice")
                    .against(earlier)
                    .hint("keep one of the two");
            }
        }
    }

    fn constraints(&mut self, node: &Node, constraints: &Constraints, mode: Mode) {
        if let Some(why) = &constraints.unsupported {
            self.report.error(node, format!("is not supported: {why}"));
        } else if let Some(why) = &constraints.ignored {
            self.report.warning(node, format!("has no effect: {why}"));
        }
        if mode.partial && (node.is_map() || node.is_list()) {
            return;
        }
        constraints.check(node, &|| shown(node, mode), self.report);
        let mode = Mode { open: true, ..mode };
        let Constraints { all_of, any_of, one_of, not, .. } = constraints;
        self.branches += all_of.len() + any_of.len() + one_of.len() + not.iter().len();
        if self.branches > limits::SCHEMA_BRANCHES {
            return;
        }
        all_of.iter().for_each(|ty| self.value(node, ty, mode));
        if !any_of.is_empty() && !any_of.iter().any(|ty| self.fits(node, ty, mode)) {
            self.report.error(node, format!("needs at least one of {}", alternatives(any_of)));
        }
        if !one_of.is_empty() && one_of.iter().filter(|ty| self.fits(node, ty, mode)).count() != 1 {
            self.report.error(node, format!("needs exactly one of {}", alternatives(one_of)));
        }
        if not.iter().any(|ty| self.fits(node, ty, mode)) {
            self.report.error(node, "has a form that its schema rules out with `not`");
        }
    }

    fn fits(&mut self, node: &Node, branch: &Schema, mode: Mode) -> bool {
        let mut report = Report::new(node);
        let mut trial = Validator {
            report: &mut report,
            outcome: Validated::default(),
            branches: self.branches,
        };
        trial.value(node, branch, mode);
        self.branches = trial.branches;
        !report.has(FaultKind::Error)
    }
}

/// The fields that the branches require, which is what such branches are nearly always for.
fn alternatives(branches: &[Ty]) -> String {
    if branches.iter().all(|branch| !branch.required.is_empty()) {
        branches
            .iter()
            .map(|branch| format!("`{}`", branch.required.join("` with `")))
            .collect::<Vec<_>>()
            .join(", ")
    } else {
        format!("the {} forms that its schema allows", branches.len())
    }
}

/// A hint for a field that is indented one level too little.
fn deeper_home(key: &str, schema: &Schema) -> Option<String> {
    let mut homes = schema
        .properties
        .iter()
        .filter(|(_, ty)| ty.items.as_ref().unwrap_or(ty).property(key).is_some());
    let (home, _) = homes.next()?;
    if homes.next().is_some() {
        return None;
    }
    Some(format!("`{home}` has such a field; check the indentation"))
}

/// RFC 3339, less the space that it allows in place of the `T`.
fn is_date_time(text: &str) -> bool {
    !text.contains(' ') && chrono::DateTime::parse_from_rfc3339(text).is_ok()
}
