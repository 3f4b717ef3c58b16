//! An input that is empty, cut short or skipped. By itself that is harmless; it is an error if it would remove something.

use crate::data::diagnostic::Diagnostic;
use crate::data::source::Origin;
use crate::kubernetes::object::ObjectId;

#[derive(Clone, Debug)]
pub struct Gap {
    /// Such as "team-b holds no object".
    pub what: String,
    pub hint: &'static str,
    pub origin: Origin,
    /// All that it says, if it can be read but is not.
    pub text: Option<String>,
    /// Whether `text` is ciphertext, which may be that of any Secret.
    pub hides_secrets: bool,
}

impl Gap {
    pub fn new(what: String, hint: &'static str) -> Gap {
        Gap { what, hint, origin: Origin::NONE, text: None, hides_secrets: false }
    }

    /// For files of a cluster that is not selected, and that cannot be read.
    pub fn of_error(error: &Diagnostic) -> Gap {
        let what = format!("the files of another cluster have an error ({})", error.message);
        let origin = error.places.first().map_or(Origin::NONE, |place| place.origin);
        Gap { origin, ..Gap::new(what, "fix it: a resource there may give this cluster manifests") }
    }

    pub fn may_declare(&self, id: &ObjectId) -> bool {
        let has = |text: &str, word: &str| {
            text.split(|c: char| c.is_whitespace() || "\"',{}".contains(c)).any(|own| own == word)
        };
        self.text.as_ref().is_none_or(|text| has(text, &id.kind) && has(text, &id.name))
            || (self.hides_secrets && id.is_secret())
    }
}
