//! Where values came from, and which branches were taken.
//!
//! A string or a number loses its origin inside minijinja, and keeping it would slow every render. But templates are pure.
//! So when a message or `explain` needs an origin, the same run is repeated with a second, slower form of the templates,
//! whose values carry their history. Nothing else is taken from that run.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use minijinja::Value;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::fill::Draft;
use super::history::{History, Placed};
use super::skeleton::{HoleSite, Part, Skeleton, Span};
use super::traced::{self, How, Traced};
use super::{Engine, Run, Scope, Stop};
use crate::data::diagnostic::{Diagnostic, Place};
use crate::data::node::{FieldPath, Node};
use crate::data::source::Origin;

/// How many more steps a traced run may take.
pub const SLOWDOWN: u64 = 8;

/// One way that a condition or a loop can go.
pub struct Branch {
    /// Its template's path within the pack.
    pub file: SmolStr,
    pub origin: Origin,
    /// What to say if no run takes it.
    pub untaken: &'static str,
    pub(super) is_taken: AtomicBool,
}

impl Branch {
    pub fn is_taken(&self) -> bool {
        self.is_taken.load(Ordering::Relaxed)
    }
}

/// A pack's templates in their traced form.
pub struct Tracer {
    pub engine: Arc<Engine>,
    pub branches: Arc<[Branch]>,
}

/// What a scope keeps for tracing.
#[derive(Default)]
pub struct Tracing {
    /// Of an ordinary scope: the one that repeats its runs, and whether a message of this run has `at`.
    twin: Option<Arc<Scope>>,
    pub has_unplaced: bool,
    /// Of a traced scope: its values, the items of each `each`, and the field of each message that has `at`.
    placed: Placed,
    items: FxHashMap<usize, Vec<Run>>,
    fields: VecDeque<(String, Option<FieldPath>)>,
}

impl Drop for Tracing {
    fn drop(&mut self) {
        self.twin.iter().for_each(|twin| _ = twin.finish());
    }
}

/// For each scalar that templates placed, by its origin and text: the scalars of files that went into it.
#[derive(Default)]
pub struct Links(FxHashMap<(Origin, SmolStr), Vec<Node>>);

impl Links {
    pub fn sources(&self, placed: &Node) -> &[Node] {
        placed.scalar_text().and_then(|text| self.0.get(&(placed.origin, text))).map_or(&[], Vec::as_slice)
    }

    /// `inside` is the history of `node` if it is part of a map or list that an expression built.
    fn add(&mut self, node: &Node, inside: Option<Arc<Traced>>, placed: &Placed) {
        let entry = placed.get(node.origin);
        let traced = inside.or_else(|| entry.map(|(_, traced)| traced.clone()));
        let fields = node.entries().iter().map(|entry| (Value::from(entry.key.as_str()), &entry.node));
        for (key, part) in fields.chain((0..).map(|index: usize| Value::from(index)).zip(node.items())) {
            self.add(part, traced.as_ref().filter(|_| part.origin == node.origin).map(|it| it.part(&key)), placed);
        }
        if let (Some((origin, _)), Some(traced), Some(text)) = (entry, traced, node.scalar_text()) {
            let mut sources = Vec::new();
            History::new(placed).sources(&traced, &mut sources);
            // A line that gave the same value twice vouches only for what went into both.
            let known = self.0.entry((*origin, text)).or_insert_with(|| sources.clone());
            let origins: FxHashSet<Origin> = sources.iter().map(|source| source.origin).collect();
            known.retain(|known| origins.contains(&known.origin));
        }
    }
}

impl Scope {
    fn twin(&self) -> Arc<Scope> {
        let new = || Scope::new(self.engine.tracer().engine.clone(), self.host.clone(), self.globals.clone(), false);
        self.shared().tracing.twin.get_or_insert_with(new).clone()
    }

    /// Of a traced scope: the runs of the `each` numbered `file`.
    fn with_items<T>(self: &Arc<Self>, file: usize, work: impl FnOnce(&[Run]) -> T) -> T {
        if !self.shared().tracing.items.contains_key(&file) {
            let runs = traced::isolated(|| self.runs(file)).unwrap_or_default();
            self.shared().tracing.items.insert(file, runs);
        }
        work(&self.shared().tracing.items[&file])
    }

    /// Repeats the run of `file` that gave `result`, if its messages need their fields or branches are counted. `run`
    /// is `Err` for an `each` itself.
    pub(super) fn retrace<T>(
        &self,
        file: usize,
        run: Result<Option<(usize, usize)>, ()>,
        result: &mut Result<T, Stop>,
    ) {
        let has_unplaced = std::mem::take(&mut self.shared().tracing.has_unplaced);
        if !has_unplaced && !self.engine.is_measured.load(Ordering::Relaxed) {
            return;
        }
        let twin = self.twin();
        match run {
            Err(()) => twin.with_items(file, |_| ()),
            Ok(item) => {
                let run = item.and_then(|(each, index)| twin.with_items(each, |runs| runs.get(index).cloned()));
                _ = traced::isolated(|| twin.run(file, run));
            }
        }
        let mut fields = std::mem::take(&mut twin.shared().tracing.fields);
        let failure = if let Err(Stop::Fail(error)) = result { Some(error) } else { None };
        let mut shared = self.shared();
        let is_unplaced = |remark: &&mut Diagnostic| remark.field.as_ref().is_some_and(|field| field.0.is_empty());
        for remark in shared.traces.warnings.iter_mut().chain(failure).filter(is_unplaced) {
            let index = fields.iter().position(|(message, _)| *message == remark.message);
            remark.field = index.and_then(|index| fields.remove(index)?.1).filter(|it| !it.0.is_empty()).map(Box::new);
            if let (Some(field), Some(place)) = (&remark.field, remark.places.first_mut()) {
                *place = Place { origin: field.origin_in(&self.globals.written), label: "" };
            }
        }
    }

    /// Notes that a `fail` or `warn` points at `value`. Its message has an empty field until the run is repeated.
    pub(super) fn point_at(&self, message: &str, value: &Value) {
        let tracing = &mut self.shared().tracing;
        if self.engine.is_traced {
            let roots = [&self.globals.resource, &self.globals.written];
            let field = History::new(&tracing.placed).field(&Traced::of(value), &roots);
            tracing.fields.push_back((message.to_owned(), field));
        } else {
            tracing.has_unplaced = true;
        }
    }

    /// Runs `templates`, each with its `each`, to learn where their values came from.
    pub fn links(&self, templates: &[(usize, Option<usize>)]) -> Links {
        let (twin, mut links) = (self.twin(), Links::default());
        for (file, each) in templates {
            let runs =
                each.map_or(vec![None], |each| twin.with_items(each, |it| it.iter().cloned().map(Some).collect()));
            for document in runs.into_iter().flat_map(|run| traced::isolated(|| twin.run(*file, run))).flatten() {
                links.add(&document, None, &twin.shared().tracing.placed);
            }
        }
        links
    }

    /// Of a traced scope: `draft` with plain values, each of which gets an origin that leads to its history.
    pub(super) fn untraced(&self, draft: Draft) -> Draft {
        let (values, placed): (Vec<_>, _) =
            (draft.holes.iter().map(Traced::of).collect(), &mut self.shared().tracing.placed);
        let holes = draft.skeleton.holes.iter().zip(&values).map(|(site, value)| HoleSite {
            origin: placed.add(site.origin, value.clone()),
            expression: site.expression.clone(),
        });
        let mut skeleton = Skeleton { holes: holes.collect(), documents: draft.skeleton.documents.clone() };
        skeleton.documents.iter_mut().for_each(|part| mark_texts(part, &values, placed));
        Draft { skeleton: Arc::new(skeleton), holes: values.iter().map(|traced| traced.value.clone()).collect() }
    }

    /// Of a traced scope: `value`, which is a fragment's whole `result`, with its history.
    pub(super) fn traced_result(tracing: &Tracing, result: &Node, value: Value) -> Value {
        match tracing.placed.get(result.origin) {
            Some((_, traced)) => Traced::new(value, traced.how.clone()).wrapped(),
            None => value,
        }
    }
}

fn mark_texts(part: &mut Part, values: &[Arc<Traced>], placed: &mut Placed) {
    match part {
        Part::Text(spans, origin) => {
            let hole = |span: &Span| if let Span::Hole(hole) = span { values.get(*hole).cloned() } else { None };
            let text = spans.iter().map(|span| match span {
                Span::Literal(text) => text.to_string(),
                Span::Hole(_) => {
                    hole(span).and_then(|it| super::value::scalar_text(&it.value)).unwrap_or_default().into()
                }
            });
            let how = How::Made(spans.iter().filter_map(hole).collect());
            *origin = placed.add(*origin, Traced::new(text.collect::<String>().into(), how));
        }
        Part::List(list) => Arc::make_mut(list).items.iter_mut().for_each(|item| mark_texts(item, values, placed)),
        Part::Map(map) => {
            let map = Arc::make_mut(map);
            let own = map.entries.iter_mut().map(|it| &mut it.2).chain(map.computed.iter_mut().map(|it| &mut it.2));
            let merged = map.spreads.iter_mut().chain(&mut map.overlays).map(|it| &mut it.1);
            own.chain(merged).for_each(|part| mark_texts(part, values, placed));
        }
        Part::Fixed(_) | Part::Nothing | Part::Hole(_) => {}
    }
}
