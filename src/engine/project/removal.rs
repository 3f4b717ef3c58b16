//! The project's guards against removal.

use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::data::node::Node;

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
