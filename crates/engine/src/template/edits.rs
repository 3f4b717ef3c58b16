//! Changes a template's text, and keeps the way back to the position that its author wrote.

use std::ops::Range;

use smol_str::SmolStr;

use super::TemplateFile;

/// What to put in place of a range of the text.
pub type Edit = (Range<usize>, String);

/// A `{{ }}`, as its author wrote it.
#[derive(Clone)]
pub struct Hole {
    pub offset: usize,
    pub expression: SmolStr,
}

/// A stretch of a changed text, which lasts until the next.
#[derive(Clone, Copy)]
pub struct Shift {
    pub start: usize,
    /// Where it was before the change.
    pub before: usize,
    /// Whether it was copied from the old text. All of a new stretch maps to the one position
    /// `before`.
    pub is_copy: bool,
}

impl TemplateFile {
    /// `edits` must not overlap.
    pub(super) fn edit(&mut self, mut edits: Vec<Edit>) {
        if edits.is_empty() {
            return;
        }
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        let mut text = String::new();
        let mut shifts = Vec::new();
        let mut copied = 0;
        for (range, new) in
            edits.into_iter().chain([(self.text.len()..self.text.len(), String::new())])
        {
            shifts.push(Shift { start: text.len(), before: copied, is_copy: true });
            text += self.text.get(copied..range.start).unwrap_or("");
            shifts.push(Shift { start: text.len(), before: range.start, is_copy: false });
            text += &new;
            copied = range.end.max(copied);
        }
        self.text = text;
        self.shifts.push(shifts);
    }

    /// Where the author wrote what is at `offset` of the text.
    pub(super) fn written_offset(&self, offset: usize) -> usize {
        self.shifts.iter().rev().fold(offset, |offset, shifts| {
            match shifts[..shifts.partition_point(|shift| shift.start <= offset)].last() {
                Some(shift) if shift.is_copy => shift.before + offset - shift.start,
                Some(shift) => shift.before,
                None => offset,
            }
        })
    }

    /// Its quoted strings that end in `.j2`, each with its offset.
    pub fn named_templates(&self) -> impl Iterator<Item = (usize, &str)> {
        self.text.match_indices(".j2").filter_map(|(at, ending)| {
            let end = at + ending.len();
            let mark = self.text[end..].chars().next().filter(|mark| matches!(mark, '"' | '\''))?;
            let start = self.text[..at].rfind(mark)? + 1;
            Some((start, &self.text[start..end]))
        })
    }

    /// Makes the names of templates in it mean those of its own pack, which another pack knows by
    /// `prefix`.
    pub fn prefix_names(&mut self, prefix: &str) {
        let edits = self.named_templates().map(|(start, _)| (start..start, prefix.to_owned()));
        self.edit(edits.collect());
    }
}
