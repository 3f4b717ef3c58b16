//! The YAML that a template can give, on all its paths, and the type of that.

use minijinja::machinery::ast::{Expr, Stmt};
use opless_data::diagnostic::Diagnostics;
use opless_data::source::Origin;
use rustc_hash::{FxHashMap, FxHashSet};

use super::types::{Record, TypeKind, ValueType};
use crate::template::TemplateFile;
use crate::template::record::{HOLE, SourcePiece};
use crate::template::signature::Gives;
use crate::template::skeleton::{Skeleton, Span, YamlPart};
use crate::template::syntax::walk::callee;

/// With more combinations of branches than this, each branch is still on some path, but not each
/// combination.
const PATHS: usize = 32;

/// The type of each hole, by its place.
pub type Holes = FxHashMap<Origin, ValueType>;

#[derive(Default)]
pub struct Layout {
    skeletons: Vec<Skeleton>,
    /// Whether the template can give no other tree. A loop's body stands once.
    pub is_exact: bool,
    /// Whether some of its output is not among the skeletons at all.
    pub is_open: bool,
    has_separator: bool,
    /// The holes that may be unset.
    pub overlays: FxHashSet<Origin>,
    /// Of the text that is YAML on no path.
    pub errors: Diagnostics,
}

/// The number of the hole whose expression starts at `offset`.
pub fn hole_at(file: &TemplateFile, offset: u32) -> usize {
    let written = file.written_offset(offset as usize);
    file.holes.partition_point(|hole| hole.offset <= written).saturating_sub(1)
}

impl Layout {
    pub fn new(files: &[TemplateFile], file: usize, body: &[Stmt]) -> Layout {
        let mut layout = Layout { is_exact: true, ..Layout::default() };
        let mut valid = FxHashSet::default();
        let mut broken = Vec::new();
        for path in layout.paths(&files[file], file as u32, body) {
            match Skeleton::parse(&path, files, file) {
                Ok(skeleton) => {
                    for part in &skeleton.documents {
                        note_overlays(part, &skeleton, &mut layout.overlays);
                    }
                    layout.skeletons.push(skeleton);
                    valid.extend(path);
                }
                Err(error) => broken.push((path, error)),
            }
        }
        // Two conditions may always go the same way, so no run takes a path that mixes them. A path
        // is therefore at fault only if it has a piece that is in no valid path.
        broken.retain(|(path, _)| path.iter().any(|piece| !valid.contains(piece)));
        if layout.is_exact && !layout.is_open {
            layout.errors.extend(broken.iter().take(1).map(|(_, error)| error.clone()));
        }
        layout.is_open |= !broken.is_empty();
        layout
    }

    fn paths(&mut self, file: &TemplateFile, number: u32, body: &[Stmt]) -> Vec<Vec<SourcePiece>> {
        let mut paths = vec![Vec::new()];
        for statement in body {
            let hole = |at| {
                vec![vec![
                    SourcePiece { file: number, start: hole_at(file, at) as u32, length: 0 },
                    HOLE,
                ]]
            };
            let ways = match statement {
                Stmt::EmitRaw(text) if !text.raw.is_empty() => {
                    self.has_separator |= text.raw.contains("---");
                    let start =
                        text.raw.as_ptr().addr().saturating_sub(file.text.as_ptr().addr()) as u32;
                    vec![vec![SourcePiece { file: number, start, length: text.raw.len() as u32 }]]
                }
                Stmt::EmitExpr(emit) => match &emit.expr {
                    Expr::Call(call)
                        if matches!(callee(call), Some("fail" | "warn" | "wait" | "report")) =>
                    {
                        continue;
                    }
                    _ => hole(emit.span().start_offset),
                },
                Stmt::FilterBlock(block) => hole(block.span().start_offset),
                Stmt::CallBlock(block) => hole(block.span().start_offset),
                Stmt::IfCond(it) => {
                    [&it.true_body, &it.false_body].map(|it| self.paths(file, number, it)).concat()
                }
                Stmt::ForLoop(it) => {
                    [&it.body, &it.else_body].map(|it| self.paths(file, number, it)).concat()
                }
                Stmt::WithBlock(block) => self.paths(file, number, &block.body),
                Stmt::AutoEscape(block) => self.paths(file, number, &block.body),
                Stmt::Include(_) | Stmt::Extends(_) | Stmt::Block(_) => {
                    self.is_open = true;
                    continue;
                }
                Stmt::Break(_) | Stmt::Continue(_) => {
                    self.is_exact = false;
                    continue;
                }
                _ => continue,
            };
            self.extend_paths(&mut paths, ways);
        }
        paths
    }

    /// Continues `paths` with each of the `ways` that one statement can go.
    fn extend_paths(&mut self, paths: &mut Vec<Vec<SourcePiece>>, mut ways: Vec<Vec<SourcePiece>>) {
        let mut seen = FxHashSet::default();
        ways.retain(|way| seen.insert(way.clone()));
        if let [only] = &ways[..] {
            for path in paths {
                path.extend(only);
            }
        } else if paths.len() * ways.len() <= PATHS {
            *paths = paths
                .iter()
                .flat_map(|path| ways.iter().map(move |way| [&path[..], way].concat()))
                .collect();
        } else {
            self.is_exact = false;
            let pair = |index: usize| {
                [&paths[index % paths.len()][..], &ways[index % ways.len()]].concat()
            };
            *paths = (0..paths.len().max(ways.len())).map(pair).collect();
        }
    }

    /// The type of any one of its documents.
    pub fn document(&self, holes: &Holes) -> ValueType {
        let documents = self
            .skeletons
            .iter()
            .flat_map(|it| it.documents.iter().map(move |part| typed(part, it, holes)));
        ValueType::union(documents.chain(self.is_open.then(ValueType::any)))
    }

    /// The type of its result as a fragment.
    pub fn result(&self, document: ValueType, gives: Gives) -> ValueType {
        match gives {
            Gives::Documents => ValueType::list(document.set()),
            _ if self.has_separator => {
                ValueType::union([ValueType::list(document.clone().set()), document])
            }
            _ => document,
        }
    }

    /// The holes that are part of a string.
    pub fn texts(&self) -> Vec<Origin> {
        let mut found = Vec::new();
        for skeleton in &self.skeletons {
            let mut pending: Vec<&YamlPart> = skeleton.documents.iter().collect();
            while let Some(part) = pending.pop() {
                pending.extend(parts(part));
                let YamlPart::Text(spans, _) = part else { continue };
                found.extend(spans.iter().filter_map(|span| match span {
                    Span::Hole(hole) => Some(skeleton.holes[*hole].origin),
                    Span::Literal(_) => None,
                }));
            }
        }
        found
    }
}

fn parts(part: &YamlPart) -> Vec<&YamlPart> {
    match part {
        YamlPart::List(list) => list.items.iter().collect(),
        YamlPart::Map(map) => {
            let computed = map.computed.iter().flat_map(|(key, _, value)| [key, value]);
            let merged = map.spreads.iter().chain(&map.overlays).map(|(_, part)| part);
            map.entries.iter().map(|(.., part)| part).chain(computed).chain(merged).collect()
        }
        _ => Vec::new(),
    }
}

fn note_overlays(part: &YamlPart, skeleton: &Skeleton, found: &mut FxHashSet<Origin>) {
    if let YamlPart::Map(map) = part {
        for overlay in
            map.overlays.iter().flat_map(|(_, part)| [part].into_iter().chain(parts(part)))
        {
            if let YamlPart::Hole(hole) = overlay {
                found.insert(skeleton.holes[*hole].origin);
            }
        }
    }
    for part in parts(part) {
        note_overlays(part, skeleton, found);
    }
}

fn typed(part: &YamlPart, skeleton: &Skeleton, holes: &Holes) -> ValueType {
    let hole = |hole: &usize| {
        holes.get(&skeleton.holes[*hole].origin).cloned().unwrap_or_else(ValueType::any)
    };
    let inner = |part| typed(part, skeleton, holes);
    match part {
        YamlPart::Fixed(node) => ValueType::of(node),
        YamlPart::Nothing => ValueType::default(),
        YamlPart::Hole(number) => hole(number),
        YamlPart::Text(spans, _) => {
            spans.iter().fold(TypeKind::Text(Some("".into())).into(), |text, span| match span {
                Span::Literal(literal) => {
                    joined(&text, &TypeKind::Text(Some(literal.clone())).into())
                }
                Span::Hole(number) => joined(&text, &hole(number)),
            })
        }
        YamlPart::List(list) => {
            ValueType::list(ValueType::union(list.items.iter().map(|item| inner(item).set())))
        }
        YamlPart::Map(map) => {
            let mut record = Record { origin: map.origin, ..Record::default() };
            for (_, part) in &map.spreads {
                record.merge(&inner(part));
            }
            for (key, origin, part) in &map.entries {
                let value = inner(part);
                if value.needs.is_empty() && !value.kinds.is_empty() {
                    record.fields.retain(|(known, ..)| known != key);
                }
                record.add(key, *origin, value);
            }
            for (key, origin, part) in &map.computed {
                record.add_computed(&inner(key), *origin, inner(part));
            }
            for (_, part) in &map.overlays {
                record.merge(&inner(part));
            }
            ValueType::record(record)
        }
    }
}

/// Two strings as one.
pub fn joined(start: &ValueType, end: &ValueType) -> ValueType {
    match (start.texts(), end.texts()) {
        (Some(starts), Some(ends))
            if starts.len() * ends.len() <= 8 && starts[0].len() + ends[0].len() <= 100 =>
        {
            let pairs =
                starts.iter().flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")));
            ValueType::union(pairs.map(|text| TypeKind::Text(Some(text.into())).into()))
        }
        _ => ValueType { id: super::types::id((start.id, end.id)), ..ValueType::text() },
    }
}
