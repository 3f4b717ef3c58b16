//! Merges lists. The base's entries keep their order, and new ones follow in the overlay's.

use opless_data::diagnostic::FaultKind;
use opless_data::node::{Node, Step};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Merger, env_order};
use crate::schema::{ListKind, Schema};
use crate::server::lists::{identity, is_keyed};

/// The entry `{$patch: replace}`, which discards the base's list.
fn is_marker(item: &Node) -> bool {
    item.entries().len() == 1 && item["$patch"].text() == "replace"
}

/// The entry `{$patch: keep}`, which stands for the base's entries in a list with no keys.
fn is_keep(item: &Node) -> bool {
    item.entries().len() == 1 && item["$patch"].text() == "keep"
}

/// Whether both lists have entries with names, and `base` has an entry or a field of one that
/// `overlay` lacks. A merge by name would keep that.
fn loses_named(base: &Node, overlay: &Node) -> bool {
    let is_named = |list: &Node| !list.is_empty() && list.items().iter().all(|it| it.has("name"));
    if !is_named(base) || !is_named(overlay) {
        return false;
    }
    let stated: FxHashMap<_, _> = overlay.items().iter().map(|it| (&it["name"], it)).collect();
    let is_restated = |old: &Node| {
        let has_all = |new: &&Node| old.entries().iter().all(|it| new.get(&it.key).is_some());
        stated.get(&old["name"]).is_some_and(has_all)
    };
    !base.items().iter().all(is_restated)
}

impl Merger<'_> {
    pub(super) fn list(
        &mut self,
        base: Option<&Node>,
        overlay: &Node,
        schema: Option<&Schema>,
    ) -> Node {
        let item_schema = schema.and_then(|schema| schema.items.as_deref());
        let Some(schema) = schema.filter(|schema| is_keyed(schema)) else {
            let default = schema.and_then(|schema| schema.default.as_ref());
            let base = if self.composing { base } else { base.or(default) };
            return self.replacement(base, overlay, item_schema);
        };
        if let Some(keep) = overlay.items().iter().find(|item| is_keep(item)) {
            let predicate = "has keys, so its entries stay without `$patch: keep`".to_owned();
            self.fault(FaultKind::Error, keep.origin, predicate, "remove this entry");
            return base.unwrap_or(overlay).clone();
        }

        let replaces = overlay.items().iter().any(is_marker)
            || (self.composing && base.is_some_and(Node::is_null));
        let kept = match base {
            Some(base) if !replaces => base.items(),
            _ => &[],
        };
        let mut merged: Vec<Option<Node>> = kept.iter().cloned().map(Some).collect();
        if self.composing && replaces {
            merged.push(Some(Node::object([("$patch", "replace".into())])));
        }
        let positions: FxHashMap<_, usize> = kept
            .iter()
            .enumerate()
            .rev()
            .map(|(index, item)| (identity(schema, item), index))
            .collect();
        let mut seen = FxHashSet::default();
        let mut appended = FxHashSet::default();
        for (index, item) in overlay.items().iter().enumerate().filter(|(_, item)| !is_marker(item))
        {
            self.under(Step::to_item(item, index), |merger| {
                let key = identity(schema, item);
                if !merger.has_its_keys(schema, item) {
                } else if !seen.insert(key.clone()) && schema.list != ListKind::Set {
                    merger.fault(
                        FaultKind::Error,
                        item.origin,
                        "is listed twice".to_owned(),
                        "keep one of the two",
                    );
                } else if let Some(position) = positions.get(&key) {
                    merged[*position] = merger.value(merged[*position].as_ref(), item, item_schema);
                } else if !appended.contains(item) {
                    let added = merger.value(None, item, item_schema);
                    if !merger.composing
                        && item_schema.is_some_and(|ty| ty.short_name() == "Volume")
                        && added.as_ref().is_some_and(|volume| volume.entries().len() == 1)
                    {
                        let predicate =
                            "has no source, so the API server makes it an emptyDir".to_owned();
                        merger.fault(
                            FaultKind::Warning,
                            item.origin,
                            predicate,
                            "the base has no volume of this name; check the name, or give \
                             it a source",
                        );
                    }
                    if schema.list == ListKind::Set {
                        appended.extend(added.clone());
                    }
                    merged.push(added);
                }
            });
        }

        let mut items: Vec<Node> = merged.into_iter().flatten().collect();
        if !self.composing
            && !overlay.is_empty()
            && item_schema.is_some_and(|ty| ty.short_name() == "EnvVar")
        {
            let (sorted, on_cycle) = env_order::sorted(&items);
            if let Some(variable) = on_cycle {
                let predicate = format!(
                    "has variables that refer to each other in a cycle, through {}",
                    variable["name"].quoted()
                );
                self.fault(
                    FaultKind::Warning,
                    variable.origin,
                    predicate,
                    "a $(NAME) that comes before NAME stays as text",
                );
            }
            items = sorted;
        }
        let last_stated = if overlay.is_empty() { base.unwrap_or(overlay) } else { overlay };
        Node::list(items, last_stated.origin)
    }

    /// The overlay's list, which replaces the base's since entries cannot be matched.
    fn replacement(
        &mut self,
        base: Option<&Node>,
        overlay: &Node,
        item_schema: Option<&Schema>,
    ) -> Node {
        let directives = overlay.items().iter().filter(|item| is_keep(item) || is_marker(item));
        if let Some(second) = directives.clone().nth(1)
            && directives.clone().any(is_keep)
        {
            let predicate = "has `$patch: keep` and a second directive".to_owned();
            self.fault(FaultKind::Error, second.origin, predicate, "keep one of the two");
            return base.unwrap_or(overlay).clone();
        }
        if self.is_patch && item_schema.is_none() && base.is_some_and(|it| loses_named(it, overlay))
        {
            let predicate = "has no known keys, so the patch would drop some of what it holds";
            let hint = "to replace the list, add the entry `{$patch: replace}`; if the kind has a \
                 CRD, list that under `schemas` to merge by key";
            self.fault(FaultKind::Error, overlay.origin, predicate.to_owned(), hint);
        }
        let mut items = Vec::new();
        for (index, item) in overlay.items().iter().enumerate().filter(|(_, item)| !is_marker(item))
        {
            if is_keep(item) {
                match base {
                    Some(base) => {
                        items.extend(base.items().iter().filter(|it| !is_marker(it)).cloned())
                    }
                    None if self.composing => items.push(item.clone()),
                    None => {}
                }
                continue;
            }
            self.under(Step::to_item(item, index), |merger| {
                if item["$patch"].text() == "delete" {
                    let predicate =
                        "cannot be deleted by itself, since this list has no key".to_owned();
                    merger.fault(
                        FaultKind::Error,
                        item.origin,
                        predicate,
                        "your list replaces the base's, so list the entries that should stay",
                    );
                }
                items.extend(merger.value(None, item, item_schema));
            });
        }
        Node::list(items, overlay.origin)
    }

    fn has_its_keys(&mut self, schema: &Schema, item: &Node) -> bool {
        let ListKind::Keyed(keys) = &schema.list else { return true };
        let Some((missing, _)) =
            keys.iter().zip(schema.key_of(item)).find(|(_, value)| value.is_null())
        else {
            return true;
        };
        let hint = format!("entries of this list are matched by `{}`", keys.join("` and `"));
        self.fault(FaultKind::Error, item.origin, format!("needs its key `{missing}`"), &hint);
        false
    }
}
