//! Reads `declarations.txt`, which lists the functions and fields that a server's CEL has.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::StaticType;

/// One way to call a function.
pub struct Overload {
    /// Whether it is written `a.name(b)`. Then `a` is the first of `parameters`.
    pub is_method: bool,
    pub parameters: Vec<StaticType>,
    pub result: StaticType,
    /// The first minor release that takes it in a new policy: 34 for 1.34.
    pub since: u8,
}

#[derive(Default)]
pub struct Declarations {
    pub functions: BTreeMap<String, Vec<Overload>>,
    /// By the name of the type that has them.
    pub fields: BTreeMap<String, BTreeMap<String, StaticType>>,
}

pub static DECLARATIONS: LazyLock<Declarations> = LazyLock::new(|| {
    read(include_str!("declarations.txt"))
        .expect("declarations.txt has the form that its header gives")
});

fn read(text: &str) -> Option<Declarations> {
    let mut declarations = Declarations::default();
    let mut since = 0;
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(minor) = line.strip_prefix("from 1.") {
            since = minor.parse().ok()?;
        } else if let Some(rest) = line.strip_prefix("for T in ") {
            let (types, pattern) = rest.split_once(": ")?;
            for name in types.split(' ') {
                declarations.add(&pattern.replace('T', name), since)?;
            }
        } else {
            declarations.add(line, since)?;
        }
    }
    Some(declarations)
}

impl Declarations {
    fn add(&mut self, line: &str, since: u8) -> Option<()> {
        let (left, result) = line.split_once(" -> ")?;
        let result = parse_type(result);
        let Some((name, arguments)) = left.split_once('(') else {
            let (owner, field) = left.split_once('.')?;
            self.fields.entry(owner.to_owned()).or_default().insert(field.to_owned(), result);
            return Some(());
        };
        let mut parameters = parse_types(arguments.strip_suffix(')')?);
        let (receiver, name) = split_receiver(name);
        if let Some(receiver) = receiver {
            parameters.insert(0, parse_type(receiver));
        }
        let overload = Overload { is_method: receiver.is_some(), parameters, result, since };
        self.functions.entry(name.to_owned()).or_default().push(overload);
        Some(())
    }
}

/// Tells the method `string.trim` from the function `sets.contains`, whose name has a dot.
fn split_receiver(name: &str) -> (Option<&str>, &str) {
    const NAMESPACES: [&str; 6] = ["format", "ip", "lists", "optional", "sets", "strings"];
    match name.split_once('.') {
        Some((receiver, method)) if !NAMESPACES.contains(&receiver) => (Some(receiver), method),
        _ => (None, name),
    }
}

/// Reads a list such as `int, map<A, B>`.
fn parse_types(text: &str) -> Vec<StaticType> {
    let mut depth = 0;
    let is_separator = |c: char| {
        match c {
            '<' => depth += 1,
            '>' => depth -= 1,
            _ => {}
        }
        c == ',' && depth == 0
    };
    text.split_terminator(is_separator).map(|part| parse_type(part.trim())).collect()
}

fn parse_type(text: &str) -> StaticType {
    match (text, text.strip_suffix('>').and_then(|rest| rest.split_once('<'))) {
        ("A", _) => StaticType::Unknown(0),
        ("B", _) => StaticType::Unknown(1),
        ("dyn", _) => StaticType::Dyn,
        (_, Some((name, parts))) => StaticType::of(name, parse_types(parts)),
        (name, None) => StaticType::named(name),
    }
}
