//! Validates and writes only once what the manifests of one template have in common.
//!
//! A stencil is a manifest that fits its schema, with its text. The next one is compared with it,
//! and only the parts that differ are validated, weighed and written. On any fault the stencil is
//! of no use, and the manifest goes the long way, which gives the messages. So no result depends on
//! which manifest became the stencil; a debug build checks that.

use std::ops::Range;

use opless_data::diagnostic::Report;
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_data::yaml::{self, Position};
use opless_kubernetes::schema::{self, Mode, Schema, Ty, Validated};
use rustc_hash::FxHashMap;

/// The weight of the largest stencil, and of all that may differ from one; and the number of
/// stencils.
const WEIGHT: usize = 256 << 10;
const COUNT: usize = 64;

#[derive(Default)]
pub struct Stencils {
    /// By the place in the template, and the address of the schema.
    known: FxHashMap<(Origin, usize), Stencil>,
    /// The last manifest that a stencil served for, and its weight. Its YAML is in `text`.
    copied: Option<(Node, usize)>,
    text: String,
}

struct Stencil {
    root: Part,
    text: String,
}

struct Part {
    node: Node,
    /// `None` if anything may stand here.
    ty: Option<Ty>,
    weight: usize,
    place: Position,
    /// In the stencil's text.
    span: Range<usize>,
    /// One for each entry or item. None if it can only be judged as a whole.
    parts: Vec<Part>,
}

impl Stencils {
    /// As [`schema::validate`].
    pub fn validate(&mut self, node: &Node, ty: &Ty, mode: Mode, report: &mut Report) -> Validated {
        let key = (node.origin, std::ptr::from_ref::<Schema>(ty).addr());
        let stencil = self.known.get(&key);
        self.copied = stencil
            .and_then(|it| it.copy(node, &mut self.text))
            .map(|weight| (node.clone(), weight));
        if let Some((_, weight)) = &self.copied {
            debug_assert!(
                fits(node, ty)
                    && self.text == yaml::to_string(node)
                    && weigh(node, usize::MAX) == Some(*weight)
            );
            return Validated::default();
        }
        let is_wanted = stencil.is_none() && self.known.len() < COUNT;
        let outcome = schema::validate(node, ty, mode, report);
        if is_wanted && report.is_empty() && outcome.is_plain() && weigh(node, WEIGHT).is_some() {
            self.known.insert(key, Stencil::new(node, ty));
        }
        outcome
    }

    /// The YAML and the weight of `node`, if it was validated last, by a stencil, and has not
    /// changed since.
    pub fn take(&mut self, node: &Node) -> Option<(&str, usize)> {
        let (_, weight) = self.copied.take().filter(|(copied, _)| is_shared(copied, node))?;
        Some((&self.text, weight))
    }
}

#[inline(never)]
fn fits(node: &Node, schema: &Schema) -> bool {
    let mut report = Report::new(node);
    schema::validate(node, schema, Mode::default(), &mut report).is_plain() && report.is_empty()
}

fn weigh(node: &Node, most: usize) -> Option<usize> {
    let mut left = most;
    (node.weight(&mut left, usize::MAX) && left > 0).then(|| most - left)
}

/// Whether two maps or lists are one in memory. A tree that is shared is copied before it changes.
fn is_shared(a: &Node, b: &Node) -> bool {
    if a.is_map() {
        std::ptr::eq(a.entries(), b.entries())
    } else {
        a.is_list() && std::ptr::eq(a.items(), b.items())
    }
}

impl Stencil {
    fn new(node: &Node, ty: &Ty) -> Stencil {
        let mut text = String::new();
        let mut spans = Vec::new();
        yaml::emit_noting(node, Position::Inline(0), &mut text, &mut |place, span| {
            spans.push((place, span))
        });
        Stencil { root: Part::new(node, Some(ty), &mut spans.into_iter()), text }
    }

    /// Writes `node` to `out` and gives its weight, if it fits the schema.
    fn copy(&self, node: &Node, out: &mut String) -> Option<usize> {
        out.clear();
        let mut copy = Copying { text: &self.text, done: 0, out, added: 0, removed: 0 };
        copy.part(&self.root, node)?;
        copy.up_to(self.text.len());
        Some(self.root.weight + copy.added - copy.removed)
    }
}

impl Part {
    /// `spans` has those of the parts first.
    fn new(
        node: &Node,
        ty: Option<&Ty>,
        spans: &mut dyn Iterator<Item = (Position, Range<usize>)>,
    ) -> Part {
        let fields = node
            .entries()
            .iter()
            .map(|entry| (&entry.node, ty.and_then(|ty| ty.field(&entry.key))));
        let items = node.items().iter().map(|item| (item, ty.and_then(|ty| ty.items.as_ref())));
        let mut parts: Vec<Part> =
            fields.chain(items).map(|(node, ty)| Part::new(node, ty, spans)).collect();
        if ty.is_some_and(|ty| !schema::judges_parts_alone(ty)) {
            parts = Vec::new();
        }
        let (place, span) = spans.next().unwrap_or((Position::Inline(0), 0..0));
        Part {
            node: node.clone(),
            ty: ty.cloned(),
            weight: weigh(node, usize::MAX).unwrap_or(0),
            place,
            span,
            parts,
        }
    }
}

struct Copying<'a> {
    text: &'a str,
    /// How much of `text` is dealt with.
    done: usize,
    out: &'a mut String,
    /// The weight of the parts that differ: of the new ones, and of the stencil's.
    added: usize,
    removed: usize,
}

impl Copying<'_> {
    #[inline(always)]
    fn part(&mut self, old: &Part, new: &Node) -> Option<()> {
        match old.parts.is_empty() {
            true if old.node == *new => Some(()),
            true => self.replace(old, new),
            false => self.parts(old, new),
        }
    }

    fn parts(&mut self, old: &Part, new: &Node) -> Option<()> {
        let entries = new.entries();
        let has_same_keys =
            || old.node.entries().iter().zip(entries).all(|(old, new)| old.key == new.key);
        if is_shared(&old.node, new) {
            Some(())
        } else if old.node.is_map() && entries.len() == old.parts.len() && has_same_keys() {
            old.parts.iter().zip(entries).try_for_each(|(old, new)| self.part(old, &new.node))
        } else if old.node.is_list() && !new.items().is_empty() {
            self.items(old, new)
        } else {
            self.replace(old, new)
        }
    }

    /// The new list may be shorter. If it is longer, the old list's last item serves for the rest.
    fn items(&mut self, old: &Part, new: &Node) -> Option<()> {
        if old.ty.as_ref().is_some_and(|ty| schema::has_repeats(new, ty)) {
            return None;
        }
        let count = old.parts.len().min(new.items().len());
        let (used, unused) = old.parts.split_at(count);
        let (first, more) = new.items().split_at(count);
        used.iter().zip(first).try_for_each(|(old, new)| self.part(old, new))?;
        let last = used.last()?;
        self.up_to(last.span.end);
        for item in more {
            self.added = Some(self.added + last.weight).filter(|added| *added < WEIGHT)?;
            yaml::start_item(last.place, self.out);
            self.done = last.span.start;
            self.part(last, item)?;
            self.up_to(last.span.end);
        }
        self.removed += unused.iter().map(|part| part.weight).sum::<usize>();
        self.done = old.span.end;
        Some(())
    }

    /// What a null means is for the map that holds it to say.
    fn replace(&mut self, old: &Part, new: &Node) -> Option<()> {
        self.added += weigh(new, WEIGHT - self.added)?;
        self.removed += old.weight;
        let refuses = |ty: &Ty| !schema::is_free_text(new, ty) && !fits(new, ty);
        if new.is_null() || old.ty.as_ref().is_some_and(refuses) {
            return None;
        }
        self.up_to(old.span.start);
        self.done = old.span.end;
        yaml::emit_at(new, old.place, self.out);
        Some(())
    }

    /// Copies the stencil's text as it is.
    fn up_to(&mut self, end: usize) {
        self.out.push_str(&self.text[self.done..end]);
        self.done = end;
    }
}

#[cfg(test)]
mod tests;
