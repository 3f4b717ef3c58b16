//! Finds a kind whose inner resources depend on a lookup of that same kind. No order of the
//! templates could answer it.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::Diagnostic;
use opless_data::source::Origin;

use super::Unfinished;
use crate::project::Project;
use crate::template::KindName;

/// A template that looked up kinds which may be inner resources, and gave some or may have.
pub struct Asker {
    /// Its resource and its name.
    pub title: String,
    pub origin: Origin,
    pub asked: BTreeSet<KindName>,
    pub given: BTreeSet<KindName>,
    pub unfinished: Vec<Unfinished>,
}

/// From a kind to each that is given after a lookup of it, with the first template that does so.
#[derive(Default)]
pub struct Dependencies(BTreeMap<KindName, BTreeMap<KindName, (String, Origin)>>);

impl Dependencies {
    pub fn add(&mut self, project: &Project, askers: &[Asker]) {
        for asker in askers {
            let possible = asker.unfinished.iter().flat_map(|run| run.kinds(project));
            for given in asker.given.iter().cloned().chain(possible) {
                for asked in &asker.asked {
                    let step = self.0.entry(asked.clone()).or_default().entry(given.clone());
                    step.or_insert_with(|| (asker.title.clone(), asker.origin));
                }
            }
        }
    }

    pub fn cycle(&self) -> Option<Diagnostic> {
        let route = self.0.keys().find_map(|kind| self.route(kind, kind, &mut BTreeSet::new()))?;
        let names: Vec<&str> = route.iter().map(|(_, kind)| kind.as_str()).collect();
        let mut error = Diagnostic::error(format!(
            "inner resources depend on each other in a cycle: {}",
            names.join(" → ")
        ));
        for [asked, given] in route.array_windows() {
            let (title, origin) = &self.0[*asked][*given];
            let step = format!("{title} looks up {} and gives {}", asked.1, given.1);
            error = error.at(*origin).hint(step);
        }
        Some(error.hint("`declared` finds inner resources too; take one of these lookups out"))
    }

    /// The kinds on a way of at least one step from `from` to `to`, with both ends.
    fn route<'a>(
        &'a self,
        from: &'a KindName,
        to: &'a KindName,
        seen: &mut BTreeSet<&'a KindName>,
    ) -> Option<Vec<&'a KindName>> {
        let rest = self.0.get(from)?.keys().find_map(|next| match next {
            _ if next == to => Some(vec![to]),
            _ if seen.insert(next) => self.route(next, to, seen),
            _ => None,
        })?;
        Some([vec![from], rest].concat())
    }
}
