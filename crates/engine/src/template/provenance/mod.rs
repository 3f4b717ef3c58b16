//! Where values came from, and which branches were taken.
//!
//! A string or a number loses its origin inside minijinja, and keeping it would slow every render.
//! But templates are pure. So when a message or `explain` needs an origin, the same run is repeated
//! with a second, slower form of the templates, whose values carry their history. That form is
//! called *traced*, and the scope that runs it is the *twin*. No manifest is taken from it.
//!
//! | Module | Job |
//! |---|---|
//! | `compile`, `rewrite` | Make the traced form of a pack's templates |
//! | `traced` | A value with its history, and the filters that keep that history |
//! | `placed` | Keeps the history of a value once it is in a manifest |
//! | `history` | Follows a history back to the fields of files |
//! | `links` | The result for all of a resource's manifests, as `explain` needs it |

mod compile;
mod history;
mod links;
mod placed;
mod rewrite;
mod traced;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use minijinja::Value;
use opless_data::diagnostic::{Diagnostic, Place};
use opless_data::node::FieldPath;
use rustc_hash::FxHashMap;

pub use compile::Tracer;
pub use links::Links;

use self::history::ValueHistory;
use self::placed::PlacedValues;
use self::traced::Traced;
use super::{Run, Scope, Stop};

/// How many times more steps a traced run may take.
pub const SLOWDOWN: u64 = 8;

/// Which run of a file is to be repeated.
#[derive(Clone, Copy)]
pub enum Repeat {
    /// The file is the expression of an `each`.
    Each,
    /// The file is a template. Under `each`, it ran for this item.
    Template(Option<ItemNumber>),
}

/// Names an item of an `each`, so that the twin can find its own copy of the item.
#[derive(Clone, Copy)]
pub struct ItemNumber {
    /// The number of the file that holds the expression.
    pub each: usize,
    pub index: usize,
}

/// What a scope keeps to learn where values came from.
#[derive(Default)]
pub struct ProvenanceState {
    // In an ordinary scope:
    twin: Option<Arc<Scope>>,
    /// Whether a `fail` or `warn` of this run has `at`, and so needs the twin to find its field.
    needs_fields: bool,

    // In a twin:
    pub(super) placed: PlacedValues,
    /// The items of each `each`, by the number of its file.
    items: FxHashMap<usize, Vec<Run>>,
    /// Each message that has `at`, with the field that it points at.
    fields: VecDeque<(String, Option<FieldPath>)>,
}

impl Drop for ProvenanceState {
    fn drop(&mut self) {
        if let Some(twin) = &self.twin {
            twin.finish();
        }
    }
}

impl Scope {
    fn twin(&self) -> Arc<Scope> {
        let new = || {
            Scope::new(
                self.engine.tracer().engine.clone(),
                self.host.clone(),
                self.globals.clone(),
                false,
            )
        };
        self.shared().provenance.twin.get_or_insert_with(new).clone()
    }

    /// In a twin: gives `work` the runs of the `each` numbered `file`, which is evaluated once.
    fn with_items<T>(self: &Arc<Self>, file: usize, work: impl FnOnce(&[Run]) -> T) -> T {
        if !self.shared().provenance.items.contains_key(&file) {
            let runs = traced::isolated(|| self.runs(file)).unwrap_or_default();
            self.shared().provenance.items.insert(file, runs);
        }
        work(&self.shared().provenance.items[&file])
    }

    /// Repeats the run of `file` that gave `result` in the twin, if its messages need their fields
    /// or if branches are being counted.
    pub(super) fn repeat_traced<T>(
        &self,
        file: usize,
        repeat: Repeat,
        result: &mut Result<T, Stop>,
    ) {
        let needs_fields = std::mem::take(&mut self.shared().provenance.needs_fields);
        if !needs_fields && !self.engine.is_measured.load(Ordering::Relaxed) {
            return;
        }
        let twin = self.twin();
        match repeat {
            Repeat::Each => twin.with_items(file, |_| ()),
            Repeat::Template(item) => {
                let run = item.and_then(|item| {
                    twin.with_items(item.each, |runs| runs.get(item.index).cloned())
                });
                _ = traced::isolated(|| twin.run(file, run));
            }
        }
        let mut fields = std::mem::take(&mut twin.shared().provenance.fields);
        for warning in &mut self.shared().report.warnings {
            self.point_at_field(warning, &mut fields);
        }
        if let Err(Stop::Fail(error)) = result {
            self.point_at_field(error, &mut fields);
        }
    }

    /// If `remark` has `at`, takes its field out of those that the twin found.
    fn point_at_field(
        &self,
        remark: &mut Diagnostic,
        fields: &mut VecDeque<(String, Option<FieldPath>)>,
    ) {
        let lacks_field = remark.field.as_ref().is_some_and(|field| field.0.is_empty());
        if !lacks_field {
            return;
        }
        let index = fields.iter().position(|(message, _)| *message == remark.message);
        let field = index.and_then(|index| fields.remove(index)?.1);
        remark.field = field.filter(|field| !field.0.is_empty()).map(Box::new);
        if let (Some(field), Some(place)) = (&remark.field, remark.places.first_mut()) {
            *place = Place { origin: field.origin_in(&self.globals.written), label: "" };
        }
    }

    /// Notes that a `fail` or `warn` has `at=value`. Its field stays empty until the run is
    /// repeated.
    pub(super) fn point_at(&self, message: &str, value: &Value) {
        let provenance = &mut self.shared().provenance;
        if self.engine.is_traced {
            let roots = [&self.globals.resource, &self.globals.written];
            let field = ValueHistory::new(&provenance.placed).field(&Traced::of(value), &roots);
            provenance.fields.push_back((message.to_owned(), field));
        } else {
            provenance.needs_fields = true;
        }
    }
}
