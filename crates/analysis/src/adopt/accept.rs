//! `--accept`: what the user lets the first sync do.

use std::sync::atomic::{AtomicBool, Ordering};

use opless_data::diagnostic::{Diagnostic, quote};
use opless_data::node::FieldPath;
use opless_data::words::shell_word;
use opless_kubernetes::object::ObjectId;
use rustc_hash::FxHashMap;

use crate::object_name::ObjectName;

/// In place of `KIND/NAME`, with a field: each object.
pub const ANY_OBJECT: &str = "*";
/// Accepted of an object, it lets the sync delete that and make it again.
pub const REMAKE: &str = "$remake";

/// What must be accepted for a hazard to pass: each of these fields, or with none the object. A
/// hazard that is about no field has a name with `$` in its place, which a flag must state exactly.
#[derive(Clone, PartialEq)]
pub struct Consent {
    pub id: ObjectId,
    pub fields: Vec<String>,
}

impl Consent {
    pub fn to_object(id: &ObjectId) -> Consent {
        Consent::to_fields(id, [""; 0])
    }

    pub fn to_fields(id: &ObjectId, fields: impl IntoIterator<Item: ToString>) -> Consent {
        Consent { id: id.clone(), fields: fields.into_iter().map(|it| it.to_string()).collect() }
    }

    /// The values of `--accept` that give it.
    pub fn arguments(&self) -> Vec<String> {
        let object = ObjectName::of(&self.id);
        if self.fields.is_empty() {
            return vec![object];
        }
        self.fields.iter().map(|field| format!("{object}:{field}")).collect()
    }

    /// For a message.
    pub fn flags(&self) -> String {
        let flags = Vec::from_iter(self.arguments().iter().map(|argument| flag(argument)));
        format!("`{}`", flags.join(" "))
    }
}

pub fn flag(argument: &str) -> String {
    format!("--accept {}", shell_word(argument))
}

/// A flag's number, and the object that it names unless it is for each.
type FlagReading<'a> = (usize, Option<ObjectName<'a>>);

/// The flags of one run.
#[derive(Default)]
pub struct Accepted<'a> {
    /// Each with whether it has passed something.
    flags: Vec<(&'a str, AtomicBool)>,
    /// By the object's name and the field, the number of each flag that can be read so. A name may
    /// hold a colon, so a flag can have several readings.
    readings: FxHashMap<(String, String), Vec<FlagReading<'a>>>,
}

impl<'a> Accepted<'a> {
    pub fn parse(arguments: &'a [String]) -> Result<Accepted<'a>, Diagnostic> {
        let mut all = Accepted::default();
        for (number, text) in arguments.iter().enumerate() {
            let splits =
                text.match_indices(':').map(|(at, _)| (&text[..at], Some(&text[at + 1..])));
            let mut is_read = false;
            for (object, field) in splits.chain([(text.as_str(), None)]) {
                is_read |= all.add(number, object, field).is_some();
            }
            if !is_read {
                let message = format!("{} is not KIND/[NAMESPACE/]NAME[:FIELD]", quote(text));
                let hint =
                    "`opless adopt` ends with the flags to copy; `*:FIELD` is for every object";
                return Err(Diagnostic::error(message).hint(hint));
            }
            all.flags.push((text, false.into()));
        }
        Ok(all)
    }

    fn add(&mut self, number: usize, object: &'a str, field: Option<&str>) -> Option<()> {
        let object = match (object, field) {
            (ANY_OBJECT, Some(_)) => None,
            _ => Some(ObjectName::parse(object).ok().filter(|it| !it.name.is_empty())?),
        };
        let field = match field {
            None => String::new(),
            // A key with an escape in it does not read back as it was printed.
            Some(field) if field.contains('\\') => field.to_owned(),
            Some(field) => FieldPath::parse(field).filter(|path| !path.0.is_empty())?.to_string(),
        };
        let name = object.as_ref().map_or("", |object| object.name).to_owned();
        self.readings.entry((name, field)).or_default().push((number, object));
        Some(())
    }

    pub fn gives(&self, Consent { id, fields }: &Consent) -> bool {
        if fields.is_empty() {
            return self.covers(id, "");
        }
        let passes = |field: &&String| {
            if field.starts_with('$') { self.names(id, field) } else { self.covers(id, field) }
        };
        // Each field is asked about, so that its flags count as used.
        fields.iter().filter(passes).count() == fields.len()
    }

    /// Whether a flag names `field` of the object, or a field above it, or the whole object.
    pub fn covers(&self, id: &ObjectId, field: &str) -> bool {
        let ends = field.match_indices(['.', '[']).map(|(at, _)| at).chain([0, field.len()]);
        // Each flag that covers it is to count as used.
        !self.flags.is_empty() && ends.filter(|end| self.names(id, &field[..*end])).count() > 0
    }

    /// Whether a flag names exactly `field` of the object.
    pub fn names(&self, id: &ObjectId, field: &str) -> bool {
        let keys = [&*id.name, ""].map(|name| (name.to_owned(), field.to_owned()));
        let mut is_named = false;
        for (number, object) in keys.iter().filter_map(|key| self.readings.get(key)).flatten() {
            if object.as_ref().is_none_or(|object| object.means(id)) {
                self.flags[*number].1.store(true, Ordering::Relaxed);
                is_named = true;
            }
        }
        is_named
    }

    /// A warning for each flag that has passed nothing.
    pub fn idle(&self) -> impl Iterator<Item = Diagnostic> {
        let idle = self.flags.iter().filter(|(_, is_used)| !is_used.load(Ordering::Relaxed));
        idle.map(|(text, _)| {
            Diagnostic::warning(format!("`--accept` {} passes no hazard", quote(text)))
                .hint("copy the flag from the end of the report")
        })
    }
}
