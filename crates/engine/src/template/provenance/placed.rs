//! Keeps the history of a traced value once it is placed in a tree of nodes.
//!
//! A node has no room for a history, but it has an origin. So a placed value gets a made-up origin,
//! in no file, whose offset is the value's number in a list beside the tree.

use std::sync::Arc;

use minijinja::Value;
use opless_data::node::Node;
use opless_data::source::Origin;

use super::traced::{How, Traced};
use crate::template::fill::Draft;
use crate::template::skeleton::{HoleSite, Skeleton, Span, YamlPart};
use crate::template::value::scalar_text;

/// The values that a twin has placed, each with its real origin. Their numbers start at 1.
#[derive(Default)]
pub struct PlacedValues(Vec<(Origin, Arc<Traced>)>);

impl PlacedValues {
    /// Gives the made-up origin.
    fn add(&mut self, origin: Origin, value: Arc<Traced>) -> Origin {
        self.0.push((origin, value));
        Origin::NONE.at(self.0.len())
    }

    pub(super) fn get(&self, origin: Origin) -> Option<&(Origin, Arc<Traced>)> {
        if origin.is_known() {
            return None;
        }
        self.0.get(origin.offset().checked_sub(1)?)
    }

    /// `draft` with plain values, each of which gets an origin that leads to its history.
    pub fn place(&mut self, draft: Draft) -> Draft {
        let values: Vec<_> = draft.holes.iter().map(Traced::of).collect();
        let mut sites = Vec::new();
        for (site, value) in draft.skeleton.holes.iter().zip(&values) {
            let origin = self.add(site.origin, value.clone());
            sites.push(HoleSite { origin, expression: site.expression.clone() });
        }
        let mut documents = draft.skeleton.documents.clone();
        for document in &mut documents {
            self.place_texts(document, &values);
        }
        Draft {
            skeleton: Arc::new(Skeleton { holes: sites, documents }),
            holes: values.iter().map(|traced| traced.value.clone()).collect(),
        }
    }

    /// Gives a history to each string in `part` that is made of text and values.
    fn place_texts(&mut self, part: &mut YamlPart, values: &[Arc<Traced>]) {
        match part {
            YamlPart::Text(spans, origin) => *origin = self.add(*origin, joined(spans, values)),
            YamlPart::List(list) => {
                for item in &mut Arc::make_mut(list).items {
                    self.place_texts(item, values);
                }
            }
            YamlPart::Map(map) => {
                let map = Arc::make_mut(map);
                let fixed = map.entries.iter_mut().map(|(.., value)| value);
                let computed = map.computed.iter_mut().map(|(.., value)| value);
                let merged =
                    map.spreads.iter_mut().chain(&mut map.overlays).map(|(_, value)| value);
                for value in fixed.chain(computed).chain(merged) {
                    self.place_texts(value, values);
                }
            }
            YamlPart::Fixed(_) | YamlPart::Nothing | YamlPart::Hole(_) => {}
        }
    }

    /// `value`, which wraps a fragment's whole `result`, with the history of that result if it has
    /// one.
    pub fn with_history(&self, result: &Node, value: Value) -> Value {
        match self.get(result.origin) {
            Some((_, traced)) => Traced::new(value, traced.how.clone()).wrapped(),
            None => value,
        }
    }
}

fn joined(spans: &[Span], values: &[Arc<Traced>]) -> Arc<Traced> {
    let mut text = String::new();
    let mut inputs = Vec::new();
    for span in spans {
        match span {
            Span::Literal(literal) => text += literal,
            Span::Hole(hole) => {
                let Some(input) = values.get(*hole) else { continue };
                text += &scalar_text(&input.value).unwrap_or_default();
                inputs.push(input.clone());
            }
        }
    }
    Traced::new(text.into(), How::Made(inputs))
}
