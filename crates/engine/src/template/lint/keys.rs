//! Finds a key that only one branch of a fragment misspells. The check of fields cannot, since the
//! other branches supply the name that callers read.

use opless_data::diagnostic::{Diagnostic, Diagnostics, nearest, quote};
use opless_data::source::Origin;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::Checker;
use super::types::{TypeKind, ValueType};

#[derive(Default)]
pub struct Keys {
    /// The keys of what templates give.
    written: FxHashMap<Origin, SmolStr>,
    /// The names of the fields that are read, of any value.
    pub read: FxHashSet<SmolStr>,
    /// The keys of the maps that are used as a whole.
    pub used: FxHashSet<SmolStr>,
}

impl Keys {
    /// The keys that nothing reads, and that are nearly a key that something does.
    pub fn likely_typos(&self) -> Diagnostics {
        let read: FxHashSet<&str> = self
            .written
            .values()
            .filter(|key| self.read.contains(*key))
            .map(SmolStr::as_str)
            .collect();
        let unread = self
            .written
            .iter()
            .filter(|(_, key)| !self.read.contains(*key) && !self.used.contains(*key));
        let warning = |(at, key): (&Origin, &SmolStr)| {
            let hint = format!("did you mean `{}`?", nearest(key, read.iter().copied())?);
            Some(Diagnostic::warning(format!("nothing reads {}", quote(key))).at(*at).hint(hint))
        };
        unread.filter_map(warning).collect()
    }
}

impl Checker<'_> {
    pub(super) fn note_keys(&mut self, document: &ValueType) {
        let mut pending: Vec<&TypeKind> = document.kinds.iter().collect();
        while let Some(kind) = pending.pop()
            && self.spend()
        {
            match kind {
                TypeKind::List(item) => pending.extend(&item.kinds),
                TypeKind::Record(record) => {
                    for (key, at, value) in record.fields.iter().filter(|(_, at, _)| at.is_known())
                    {
                        self.keys.written.insert(*at, key.clone());
                        pending.extend(&value.kinds);
                    }
                }
                _ => {}
            }
        }
    }
}
