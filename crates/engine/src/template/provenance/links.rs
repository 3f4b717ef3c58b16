//! For each scalar in a resource's manifests, the scalars of files that went into it.

use std::sync::Arc;

use minijinja::Value;
use opless_data::node::Node;
use opless_data::source::Origin;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::history::ValueHistory;
use super::placed::PlacedValues;
use super::traced::{self, Traced};
use crate::template::Scope;

/// By the origin and the text of a scalar that a template placed.
#[derive(Default)]
pub struct Links(FxHashMap<(Origin, SmolStr), Vec<Node>>);

impl Links {
    pub fn sources(&self, placed: &Node) -> &[Node] {
        let sources = placed.scalar_text().and_then(|text| self.0.get(&(placed.origin, text)));
        sources.map_or(&[], Vec::as_slice)
    }

    /// `inherited` is the history of `node` if it is part of a map or list that an expression
    /// built.
    fn add(&mut self, node: &Node, inherited: Option<Arc<Traced>>, placed: &PlacedValues) {
        let entry = placed.get(node.origin);
        let traced = inherited.or_else(|| entry.map(|(_, traced)| traced.clone()));
        let fields =
            node.entries().iter().map(|entry| (Value::from(entry.key.as_str()), &entry.node));
        let items = node.items().iter().enumerate().map(|(index, item)| (Value::from(index), item));
        for (key, part) in fields.chain(items) {
            let inherited = match &traced {
                Some(whole) if part.origin == node.origin => Some(whole.part(&key)),
                _ => None,
            };
            self.add(part, inherited, placed);
        }
        if let (Some((origin, _)), Some(traced), Some(text)) = (entry, traced, node.scalar_text()) {
            let mut sources = Vec::new();
            ValueHistory::new(placed).sources(&traced, &mut sources);
            // A line may give the same text twice, as in a loop. The two cannot be told apart, so
            // only the sources that they share are kept.
            let known = self.0.entry((*origin, text)).or_insert_with(|| sources.clone());
            let origins: FxHashSet<Origin> = sources.iter().map(|source| source.origin).collect();
            known.retain(|known| origins.contains(&known.origin));
        }
    }
}

impl Scope {
    /// Runs `templates`, each with its `each`, to learn where their values came from.
    pub fn links(&self, templates: &[(usize, Option<usize>)]) -> Links {
        let twin = self.twin();
        let mut links = Links::default();
        for (file, each) in templates {
            let runs = match each {
                Some(each) => {
                    twin.with_items(*each, |runs| runs.iter().cloned().map(Some).collect())
                }
                None => vec![None],
            };
            for run in runs {
                for document in traced::isolated(|| twin.run(*file, run)).unwrap_or_default() {
                    links.add(&document, None, &twin.shared().provenance.placed);
                }
            }
        }
        links
    }
}
