//! The project's `removal` settings.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;

#[derive(Clone, Debug)]
pub struct Guards {
    /// Targets.
    pub protect: Vec<Node>,
    pub free: Vec<Node>,
    /// The most manifests that one `observe` takes out of one cluster.
    pub limit: Option<Limit>,
    pub has_markers: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Count(f64),
    Percent(f64),
}

impl Guards {
    pub fn new(removal: &Node, errors: &mut Diagnostics) -> Guards {
        let limit = removal.get("limit").map(Limit::parse).transpose();
        Guards {
            protect: removal["protect"].items().to_vec(),
            free: removal["free"].items().to_vec(),
            limit: limit.map_err(|error| errors.push(error)).unwrap_or_default(),
            has_markers: removal["markers"].as_bool() != Some(false),
        }
    }
}

impl Default for Guards {
    fn default() -> Guards {
        Guards::new(&Node::default(), &mut Vec::new())
    }
}

impl Limit {
    fn parse(written: &Node) -> Result<Limit, Diagnostic> {
        let percent =
            written.text().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
        match (percent, written.as_f64()) {
            (Some(percent @ 0.0..=100.0), _) => Ok(Limit::Percent(percent)),
            (_, Some(count @ 0.0..)) => Ok(Limit::Count(count)),
            _ => Err(Diagnostic::error(format!("`removal.limit` cannot be {}", written.quoted()))
                .at(written.origin)
                .hint("write a number, such as 20, or a share, such as \"10%\"")),
        }
    }

    pub fn is_exceeded(self, removed: usize, existing: usize) -> bool {
        match self {
            Limit::Count(most) => removed as f64 > most,
            Limit::Percent(most) => removed as f64 * 100.0 > most * existing as f64,
        }
    }
}
