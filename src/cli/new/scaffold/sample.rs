//! Makes up a small resource that a schema accepts. Where it finds none, it gives its best try and
//! says why.

use opless_data::diagnostic::{Fault, FaultKind, Report};
use opless_data::node::{FieldPath, Node, Step, Value};
use opless_data::source::Origin;
use opless_engine::pack::is_pack_name;
use opless_kubernetes::schema::{self, Constraints, KindSchema, Mode, Schema, Shape};
use regex_syntax::hir::{Class, Hir, HirKind};

/// No sample has more items in a list, characters in a string or levels of maps than this.
const LARGEST: usize = 64;
/// Values in one sample.
const BUDGET: usize = 10_000;

/// `head` with the required fields, and those others that the schema's rules turn out to ask for.
/// With it comes its first fault, if it is not valid or could not be checked in full.
pub fn resource(head: Node, schema: &KindSchema) -> (Node, Option<Fault>) {
    let ty = schema.ty();
    let mut best = head;
    for (name, field) in &ty.properties {
        if !best.has(name) && name != "status" && (name == "spec" || ty.required.contains(name)) {
            best.set(name, sample(field));
        }
    }
    let mut verdict = Verdict::of(&best, schema);
    for _ in 0..LARGEST {
        let better =
            verdict.faults.iter().flat_map(|fault| repairs(&best, ty, &fault.path)).find_map(
                |trial| {
                    let new = Verdict::of(&trial, schema);
                    (new.distance() < verdict.distance()).then_some((trial, new))
                },
            );
        let Some(better) = better else { break };
        (best, verdict) = better;
    }
    (best, verdict.faults.into_iter().next())
}

/// A name for an object, and if possible one that `schema` allows.
pub fn name(schema: &KindSchema) -> String {
    let name = schema
        .ty()
        .property("metadata")
        .and_then(|metadata| metadata.property("name"))
        .map(|ty| sample(ty));
    let name =
        name.as_ref().and_then(Node::as_str).filter(|name| name.split('.').all(is_pack_name));
    name.unwrap_or("example").to_owned()
}

/// What a schema says of an object.
struct Verdict {
    /// Whether validation failed before the CEL rules could run.
    is_malformed: bool,
    /// Warnings count too, since they mean that something was not checked.
    faults: Vec<Fault>,
}

impl Verdict {
    fn of(object: &Node, schema: &KindSchema) -> Verdict {
        let mut report = Report::new(object);
        schema::validate(object, schema.ty(), Mode::default(), &mut report);
        let is_malformed = report.has(FaultKind::Error);
        if !is_malformed {
            schema.check_rules(object, &mut report);
        }
        Verdict { is_malformed, faults: report.into_faults() }
    }

    /// How far the object is from valid. One that reaches the rules is nearer, however many it
    /// breaks.
    fn distance(&self) -> (bool, usize) {
        (self.is_malformed, self.faults.len())
    }
}

/// Each object that differs from `root` by one field, in a map on the way to `path`. The deepest
/// come first.
fn repairs(root: &Node, ty: &Schema, path: &FieldPath) -> Vec<Node> {
    fn below(node: &Node, ty: &Schema, steps: &[Step]) -> Vec<Node> {
        let with = |key: &str, value: Node| {
            let mut changed = node.clone();
            changed.set(key, value);
            changed
        };
        let mut found = match (steps.split_first(), node.items().first(), &ty.items) {
            (Some((Step::Key(key), rest)), ..) => (ty.field(key).zip(node.get(key)).into_iter())
                .flat_map(|(ty, child)| below(child, ty, rest))
                .map(|child| with(key, child))
                .collect(),
            (Some((_, rest)), Some(item), Some(ty)) => below(item, ty, rest)
                .into_iter()
                .map(|item| Node::list([item], Origin::NONE))
                .collect(),
            _ => Vec::new(),
        };
        let is_free = |name: &str| {
            node.is_map() && !["apiVersion", "kind", "metadata", "status"].contains(&name)
        };
        for (name, field) in ty.properties.iter().filter(|(name, _)| is_free(name)) {
            let choices = field
                .constraints
                .iter()
                .flat_map(|constraints| constraints.choices.iter().cloned());
            let values = choices.chain((!node.has(name)).then(|| sample(field)));
            found.extend(values.map(|value| with(name, value)));
        }
        found
    }
    below(root, ty, &path.0)
}

fn sample(ty: &Schema) -> Node {
    value(ty, 0, &mut BUDGET.clone())
}

fn value(ty: &Schema, depth: usize, budget: &mut usize) -> Node {
    let none = Constraints::default();
    let constraints = ty.constraints.as_deref().unwrap_or(&none);
    let choice = constraints.choices.iter().find(|choice| choice.as_str() != Some(""));
    *budget = budget.saturating_sub(1);
    if let Some(given) = ty.default.as_ref().or(choice) {
        return given.clone();
    } else if depth > LARGEST || *budget == 0 {
        return Node::default();
    }
    let least = constraints.min_size.unwrap_or(0).min(LARGEST);
    match ty.shape {
        Shape::Boolean => false.into(),
        Shape::Integer | Shape::Number | Shape::IntOrString => number(constraints),
        Shape::Quantity => "1".into(),
        Shape::String => text(ty, constraints).as_str().into(),
        Shape::Array => {
            let item =
                ty.items.as_ref().map_or("example".into(), |items| value(items, depth + 1, budget));
            let length = least.max(1).min(constraints.max_size.unwrap_or(LARGEST));
            Node::list(vec![item; length], Origin::NONE)
        }
        Shape::Object | Shape::Any => map(ty, least, depth, budget),
    }
}

/// The required fields, and others until there are at `least` so many.
fn map(ty: &Schema, least: usize, depth: usize, budget: &mut usize) -> Node {
    let mut map = Node::object::<&str>([]);
    let required = ty.required.iter().map(|name| name.to_string());
    let filler = ty
        .property_names()
        .map(str::to_owned)
        .chain((1..=least).map(|index| format!("key{index}")));
    for (index, name) in required.chain(filler).enumerate() {
        if index < ty.required.len() || map.entries().len() < least {
            map.set(
                &name,
                ty.field(&name).map_or("example".into(), |field| value(field, depth + 1, budget)),
            );
        }
    }
    // An embedded object needs a type, whatever its schema requires.
    if ["apiVersion", "kind", "metadata"].iter().all(|name| ty.property(name).is_some()) {
        for (name, plain) in [("apiVersion", "v1"), ("kind", "ConfigMap")] {
            if map.get(name).is_none_or(|value| value.text() == "example") {
                map.set(name, plain.into());
            }
        }
    }
    map
}

/// 1, or the nearest number that the bounds allow.
fn number(constraints: &Constraints) -> Node {
    let bound = |bound: Option<(f64, bool)>, inward: f64| {
        bound.map(|(at, open)| if open { at + inward } else { at })
    };
    let number = 1f64
        .min(bound(constraints.maximum, -1.0).unwrap_or(f64::MAX))
        .max(bound(constraints.minimum, 1.0).unwrap_or(f64::MIN));
    let number = constraints.multiple_of.map_or(number, |step| (number / step).ceil() * step);
    Node::new(Value::number(number).unwrap_or_default(), Origin::NONE)
}

fn example_of(format: &str) -> &'static str {
    // A server ignores the dashes in a format's name.
    match format.replace('-', "").as_str() {
        "bsonobjectid" => "0123456789abcdef01234567",
        "byte" => "ZXhhbXBsZQ==",
        "cidr" => "192.0.2.0/24",
        "creditcard" => "4111111111111111",
        "date" => "2030-01-02",
        "datetime" => "2030-01-02T03:04:05Z",
        "duration" => "1h",
        "email" => "user@example.com",
        "hexcolor" => "#336699",
        "hostname" => "example.com",
        "ip" | "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        "isbn" | "isbn10" => "0000000000",
        "isbn13" => "9780000000002",
        "mac" => "00:00:5e:00:53:01",
        "rgbcolor" => "rgb(51,102,153)",
        "ssn" => "000-00-0000",
        "uri" => "https://example.com",
        "uuid" | "uuid4" => "00000000-0000-4000-8000-000000000000",
        "uuid3" => "00000000-0000-3000-8000-000000000000",
        "uuid5" => "00000000-0000-5000-8000-000000000000",
        _ => "example",
    }
}

fn text(ty: &Schema, constraints: &Constraints) -> String {
    let plain = example_of(&ty.format);
    let least = constraints.min_size.unwrap_or(0).min(LARGEST);
    let plain: String = format!("{plain:x<least$}")
        .chars()
        .take(constraints.max_size.unwrap_or(usize::MAX))
        .collect();
    let fits = |text: &String| {
        let node = Node::from(text.as_str());
        let mut report = Report::new(&node);
        schema::validate(&node, ty, Mode::default(), &mut report);
        !report.has(FaultKind::Error)
    };
    let pattern =
        constraints.pattern.as_ref().and_then(|pattern| regex_syntax::parse(pattern).ok());
    let matches = pattern.iter().flat_map(|pattern| {
        (0..LARGEST as u32).map(|repeats| {
            let mut text = String::new();
            matching(pattern, repeats, &mut text);
            text
        })
    });
    [plain.clone()]
        .into_iter()
        .chain(matches)
        .find(|text| !text.is_empty() && fits(text))
        .unwrap_or(plain)
}

/// Appends a text that `pattern` matches, taking each repetition `repeats` times if it may.
fn matching(pattern: &Hir, repeats: u32, out: &mut String) {
    match pattern.kind() {
        _ if out.len() > LARGEST * 4 => {}
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => out.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(Class::Unicode(class)) => {
            let has =
                |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
            out.extend(
                ['a', '1', 'A']
                    .into_iter()
                    .chain(class.iter().map(|range| range.start()))
                    .find(has),
            );
        }
        HirKind::Class(Class::Bytes(class)) => {
            out.extend(class.iter().next().map(|range| char::from(range.start())))
        }
        HirKind::Repetition(repetition) => {
            for _ in 0..repeats.max(repetition.min).min(repetition.max.unwrap_or(u32::MAX)) {
                let before = out.len();
                matching(&repetition.sub, repeats, out);
                if out.len() == before {
                    break;
                }
            }
        }
        HirKind::Capture(capture) => matching(&capture.sub, repeats, out),
        HirKind::Concat(parts) => parts.iter().for_each(|part| matching(part, repeats, out)),
        HirKind::Alternation(choices) => {
            choices.iter().take(1).for_each(|choice| matching(choice, repeats, out))
        }
    }
}
