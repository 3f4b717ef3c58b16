//! A fragment that is written as a list, or with `---`, always gives a list: also for one item, and
//! for none. This finds callers that expect something else, such as an `or_wait` that never waits.
//!
//! They would give a wrong manifest in silence, so the pack is refused when it loads. An author who
//! wants the list as it is says so with `params`.

use opless_data::diagnostic::{Diagnostic, quote};
use opless_data::source::Origin;

use super::Checker;
use super::arguments::Arguments;
use super::types::{Id, ValueType};
use crate::template::signature::Gives;

/// What a caller does with a value.
#[derive(Clone, Copy, PartialEq)]
pub enum ListUse {
    AsksIfSet,
    Field,
    /// Writes or hashes all of it, where a map and a list of one map both pass.
    Text,
}

impl ListUse {
    pub fn of_filter(name: &str, arguments: &Arguments) -> Option<ListUse> {
        match name {
            "optional" | "or_wait" => Some(ListUse::AsksIfSet),
            // `default([])` changes nothing, and `default(x, true)` also replaces an empty list.
            "default" => match arguments.all().collect::<Vec<_>>()[..] {
                [fallback] if !fallback.is_empty_literal() => Some(ListUse::AsksIfSet),
                _ => None,
            },
            "json_text" | "sha256" | "yaml_text" => Some(ListUse::Text),
            _ => None,
        }
    }
}

impl Checker<'_> {
    /// Notes that `result` stands for what the fragment numbered `file` gives.
    pub(super) fn note_list(&mut self, result: Id, file: usize) {
        let signature = &self.engine.files[file].signature;
        if !signature.is_declared && !signature.is_block && signature.gives != Gives::Value {
            self.list_results.insert(result, file);
        }
    }

    pub(super) fn check_list_use(&mut self, value: &ValueType, list_use: ListUse, at: Origin) {
        let Some(file) = self.list_results.get(&value.id) else { return };
        let file = &self.engine.files[*file];
        let (fact, advice) = match (list_use, file.signature.gives) {
            (ListUse::AsksIfSet, _) => {
                ("is never unset", "to take an empty list for unset, write `(fragment(…) or none)`")
            }
            (ListUse::Field | ListUse::Text, Gives::Documents) => (
                "gives the list of its documents",
                "for one document, remove the `---` from that file",
            ),
            _ => return,
        };
        let error = Diagnostic::error(format!("the fragment {} {fact}", quote(&file.name)))
            .at(at)
            .hint(advice)
            .hint("to use the list as it is, start that file with `{% do params() %}`");
        self.misused_lists.insert(at, error);
    }
}
