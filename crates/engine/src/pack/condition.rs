//! A kind's `when`: the pack takes only some objects of that kind, and they still go to the cluster.

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote};
use opless_data::node::{FieldPath, Node};
use smol_str::SmolStr;

use super::PackKind;

#[derive(Clone)]
pub struct Condition {
    field: Option<FieldPath>,
    written: Node,
}

impl Condition {
    pub(super) fn new(entry: &Node) -> Condition {
        Condition { field: FieldPath::parse(entry["field"].text()), written: entry.clone() }
    }

    /// `is_taken` says whether the pack has taken the object with this kind and name.
    pub fn holds(&self, object: &Node, is_taken: impl Fn(&str, &SmolStr) -> bool) -> bool {
        let value = self.field.as_ref().and_then(|field| field.get(object)?.scalar_text());
        match (self.written.get("is"), self.written.get("names")) {
            (Some(wanted), _) => value == wanted.scalar_text(),
            (_, Some(kind)) => value.is_some_and(|name| is_taken(kind.text(), &name)),
            _ => self.written["isSet"].as_bool() == Some(value.is_some()),
        }
    }

    /// The kind and the name of the other object that it goes by, if it does.
    pub fn named<'a>(&'a self, object: &'a Node) -> Option<(&'a str, &'a str)> {
        Some((self.written["names"].as_str()?, self.field.as_ref()?.get(object)?.as_str()?))
    }

    /// `earlier` are the kinds that the pack lists before this one's.
    pub(super) fn check(&self, earlier: &[PackKind], errors: &mut Diagnostics) {
        let written = &self.written;
        let mut refuse = |node: &Node, message: String| {
            errors.push(Diagnostic::error(message).at(node.origin));
        };
        if self.field.is_none() {
            let field = &written["field"];
            refuse(field, format!("{} is not a path, such as `spec.className`", field.quoted()));
        }
        if ["is", "isSet", "names"].iter().filter(|key| written.has(key)).count() != 1 {
            refuse(written, "a condition needs exactly one of `is`, `isSet` and `names`".into());
        }
        if let Some(kind) = written.get("names")
            && !earlier.iter().any(|it| it.kind == kind.text() && it.is_conditional())
        {
            refuse(kind, format!("{} is not an earlier kind with `when`", quote(kind.text())));
        }
    }
}
