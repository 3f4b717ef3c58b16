//! The project's guards against removal, and the inputs that may be hiding objects.

use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::kubernetes::object::ObjectId;

/// The project file's `removal`.
#[derive(Clone, Debug, Default)]
pub struct Guards {
    /// Targets.
    pub protect: Vec<Node>,
    pub allow: Vec<Node>,
    pub limit: Option<Limit>,
    pub require_observed: bool,
}

#[derive(Clone, Debug)]
pub struct Limit {
    number: f64,
    is_percent: bool,
    pub written: Node,
}

impl Guards {
    pub fn new(removal: &Node, errors: &mut Diagnostics) -> Guards {
        let limit = removal.get("limit").and_then(|written| {
            let percent = written.text().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
            let number =
                percent.filter(|percent| *percent <= 100.0).or(written.as_f64()).filter(|number| *number >= 0.0);
            if number.is_none() {
                let error = Diagnostic::error(format!("`removal.limit` cannot be {}", written.quoted()));
                errors.push(error.at(written.origin).hint("write a number, such as 20, or a share, such as \"10%\""));
            }
            Some(Limit { number: number?, is_percent: percent.is_some(), written: written.clone() })
        });
        Guards {
            protect: removal["protect"].items().to_vec(),
            allow: removal["allow"].items().to_vec(),
            limit,
            require_observed: removal["requireObserved"].as_bool() == Some(true),
        }
    }
}

impl Limit {
    pub fn is_exceeded(&self, removed: usize, existing: usize) -> bool {
        removed as f64 * 100.0 > self.number * if self.is_percent { existing as f64 } else { 100.0 }
    }
}

/// An input that is empty, cut short or skipped. By itself that is harmless; it is an error if it would remove something.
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
