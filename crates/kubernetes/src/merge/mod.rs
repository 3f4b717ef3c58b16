//! Lays a partial object over a base, by its Kubernetes type, for someone who cannot see the base.
//!
//! Maps merge by key, keyed lists by their keys, and other lists are replaced. `null` and `$patch`
//! remove and replace, and neither reaches the result. `docs/overlays.md` has the rules.

mod between;
mod env_order;
pub mod kustomize_order;
mod list;
#[cfg(test)]
mod tests;

use opless_data::diagnostic::{Fault, FaultKind, quote};
use opless_data::node::{Entry, FieldPath, Node, Step, Value};
use opless_data::source::Origin;

pub use between::patch_between;

use crate::schema::Schema;
use crate::server::{exclusive, lists};

/// `overlay` merged over `base`, whose type is `schema` where that is known. Faults name fields
/// below `path`.
pub fn merge(
    base: &Node,
    overlay: &Node,
    schema: Option<&Schema>,
    path: FieldPath,
    faults: &mut Vec<Fault>,
) -> Node {
    Merger { path, faults, composing: false, is_patch: false }.whole(base, overlay, schema)
}

/// As [`merge`], for a patch of a whole object. No pack's author has chosen its type, so it may
/// reach a list whose keys are not known.
pub fn merge_patch(object: &Node, patch: &Node, schema: &Schema, faults: &mut Vec<Fault>) -> Node {
    let mut merger =
        Merger { path: FieldPath::default(), faults, composing: false, is_patch: true };
    merger.whole(object, patch, Some(schema))
}

#[derive(Clone, Copy, PartialEq)]
enum Directive {
    Merge,
    Replace,
    Delete,
}

struct Merger<'a> {
    path: FieldPath,
    faults: &'a mut Vec<Fault>,
    /// Whether the base is itself an overlay, as when a patch reaches one in a resource. Nulls and
    /// directives then stay, so that the result does what the two would have done in turn.
    composing: bool,
    is_patch: bool,
}

impl Merger<'_> {
    fn whole(&mut self, base: &Node, overlay: &Node, schema: Option<&Schema>) -> Node {
        if overlay.is_null() {
            return base.clone();
        }
        self.value(Some(base), overlay, schema).unwrap_or_else(|| Node::map([], overlay.origin))
    }

    fn fault(&mut self, kind: FaultKind, origin: Origin, predicate: String, hint: &str) {
        let hint = Some(hint.to_owned());
        self.faults.push(Fault {
            kind,
            path: self.path.clone(),
            predicate,
            origin,
            other: Origin::NONE,
            hint,
        });
    }

    fn under<T>(&mut self, step: Step, work: impl FnOnce(&mut Self) -> T) -> T {
        self.path.0.push(step);
        let result = work(self);
        self.path.0.pop();
        result
    }

    /// `None` if the overlay removes the value.
    fn value(
        &mut self,
        base: Option<&Node>,
        overlay: &Node,
        schema: Option<&Schema>,
    ) -> Option<Node> {
        let was_composing = self.composing;
        self.composing |= schema.is_some_and(|schema| schema.partial);
        let merged = match &overlay.value {
            Value::Null => was_composing.then(|| overlay.clone()),
            Value::Map(_) => self.map(base, overlay, schema),
            Value::List(_) => Some(self.list(base, overlay, schema)),
            _ => Some(overlay.clone()),
        };
        self.composing = was_composing;
        merged
    }

    fn directive(&mut self, map: &Node) -> Directive {
        match map.get("$patch").map(|directive| (directive.text(), directive)) {
            None | Some(("merge", _)) => Directive::Merge,
            Some(("replace", _)) => Directive::Replace,
            Some(("delete", _)) => Directive::Delete,
            Some((_, directive)) => {
                let predicate = "has a `$patch` that means nothing".to_owned();
                self.fault(
                    FaultKind::Error,
                    directive.origin,
                    predicate,
                    "`$patch` is `delete` or `replace`; `{$patch: keep}` is an entry of a list",
                );
                Directive::Merge
            }
        }
    }

    fn map(
        &mut self,
        base: Option<&Node>,
        overlay: &Node,
        schema: Option<&Schema>,
    ) -> Option<Node> {
        let mut directive = self.directive(overlay);
        if directive == Directive::Delete {
            return self.composing.then(|| overlay.clone());
        }
        if self.composing
            && base.is_some_and(|base| base.is_null() || base["$patch"].text() == "delete")
        {
            directive = Directive::Replace;
        }
        let type_name = schema.map_or("", Schema::short_name);
        let is_replaced = directive == Directive::Replace || is_replaced_whole(type_name, overlay);
        let base = base.filter(|base| base.is_map() && !is_replaced);
        if let Some((first, second)) = exclusive::clash(type_name, overlay) {
            let predicate =
                format!("sets both `{}` and `{}`, which exclude each other", first.key, second.key);
            self.fault(FaultKind::Error, second.origin, predicate, "keep one of the two");
        }

        let is_kept = |entry: &&Entry| {
            overlay.get(&entry.key).is_none()
                && !exclusive::is_displaced(type_name, &entry.key, overlay)
        };
        let mut entries: Vec<Entry> =
            base.map_or(&[][..], Node::entries).iter().filter(is_kept).cloned().collect();
        for entry in overlay.entries().iter().filter(|entry| entry.key != "$patch") {
            if is_foreign_directive(&entry.key, schema) {
                let predicate =
                    format!("has the directive {}, which opless does not take", quote(&entry.key));
                self.fault(
                    FaultKind::Error,
                    entry.origin,
                    predicate,
                    "use null, `$patch: delete` or `$patch: replace`",
                );
                continue;
            }
            let old = base.and_then(|base| base.get(&entry.key));
            let ty = schema.and_then(|schema| schema.field(&entry.key));
            let ty = ty.map(|ty| &**ty);
            let merged = self
                .under(Step::Key(entry.key.clone()), |merger| merger.value(old, &entry.node, ty));
            // An empty keyed list adds nothing, not even itself.
            let adds_nothing = old.is_none() && !self.composing && ty.is_some_and(lists::is_keyed);
            entries.extend(
                merged
                    .filter(|merged| !(adds_nothing && merged.is_empty()))
                    .map(|merged| entry.with(merged)),
            );
        }
        if self.composing && directive == Directive::Replace {
            entries.push(Entry::new("$patch", Node::string("replace", overlay.origin)));
        }
        Some(Node::map(
            entries,
            if overlay.is_empty() { base.unwrap_or(overlay).origin } else { overlay.origin },
        ))
    }
}

/// Strategic merge's other directives. Any other `$` key is data only where the schema takes
/// arbitrary keys.
fn is_foreign_directive(key: &str, schema: Option<&Schema>) -> bool {
    let is_known = ["$retainKeys", "$setElementOrder", "$deleteFromPrimitiveList", "$overlay"]
        .iter()
        .any(|known| key.starts_with(known));
    is_known || (key.starts_with('$') && schema.is_some_and(|schema| !schema.allows(key)))
}

/// Small references are replaced, since merging one by field would keep the base's
/// `optional: true` or `divisor`.
fn is_replaced_whole(type_name: &str, overlay: &Node) -> bool {
    const REFERENCES: [&str; 5] = [
        "SecretKeySelector",
        "ConfigMapKeySelector",
        "ObjectFieldSelector",
        "ResourceFieldSelector",
        "FileKeySelector",
    ];
    REFERENCES.contains(&type_name) && !overlay.is_empty()
}
