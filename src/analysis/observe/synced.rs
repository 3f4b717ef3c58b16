//! The manifest that was last synced, from a live object and from what the old facts render.
//!
//! Neither is enough. The rendering lacks an Application's parameters, and has edits that were never synced. After a
//! server-side apply, the live object lacks each field that someone has edited, and has the server's spelling.

use crate::data::node::{ListIndex, Node, Step};
use crate::engine::snapshot::applied;
use crate::kubernetes::quantity::Quantity;
use crate::kubernetes::schema::{Schema, Shape, table};
use crate::kubernetes::secrets;

/// `None` if `live` does not say what was applied.
pub fn manifest(live: &Node, rendered: Option<&Node>) -> Option<Node> {
    let (mut recovered, outline) = (applied::manifest_of(live)?, applied::outline_of(live));
    secrets::remove_data(&mut recovered);
    let Some(rendered) = rendered.filter(|it| it["apiVersion"] == recovered["apiVersion"] && !applied::is_exact(live))
    else {
        return Some(recovered);
    };
    let ty = table::kind(live["apiVersion"].text(), live["kind"].text()).and_then(|kind| kind.ty());
    let mut manifest = unite(Sides { rendered, recovered: &recovered, outline: &outline, live }, ty.as_deref());
    for key in ["name", "namespace"].into_iter().filter(|key| recovered["metadata"].has(key)) {
        manifest.set_at(&["metadata", key], recovered["metadata"][key].clone());
    }
    Some(manifest)
}

/// One place in each of the trees. `outline` has only what the sync tool still owns.
#[derive(Clone, Copy)]
struct Sides<'a> {
    rendered: &'a Node,
    recovered: &'a Node,
    outline: &'a Node,
    live: &'a Node,
}

fn unite(sides: Sides, ty: Option<&Schema>) -> Node {
    let Sides { rendered, recovered, outline, live } = sides;
    if rendered.is_null() {
        recovered.clone()
    } else if outline.is_null() {
        // Someone took the field over, or the server dropped it as empty; or else it was never synced.
        if !live.is_null() || is_zero(rendered) { rendered.clone() } else { Node::default() }
    } else if rendered.is_map() && outline.is_map() && !outline.is_empty() {
        let entries = recovered.entries().iter().chain(rendered.entries()).map(|entry| {
            let [rendered, recovered, outline, live] =
                [rendered, recovered, outline, live].map(|it| &it[entry.key.as_str()]);
            entry.with(unite(
                Sides { rendered, recovered, outline, live },
                ty.and_then(|ty| ty.field(&entry.key)).map(|ty| &**ty),
            ))
        });
        Node::map(entries.filter(|entry| !entry.node.is_null()), rendered.origin)
    } else if rendered.is_list() && outline.items().iter().any(Node::is_map) {
        let mut lists = [rendered, recovered, outline, live].map(ListIndex::new);
        let more: Vec<&Node> = recovered.items().iter().filter(|it| namesake(&mut lists[0], it).is_none()).collect();
        let null = Node::default();
        let items = rendered.items().iter().chain(more).map(|item| {
            let [rendered, recovered, outline, live] =
                lists.each_mut().map(|list| namesake(list, item).unwrap_or(&null));
            unite(Sides { rendered, recovered, outline, live }, ty.and_then(|ty| ty.items.as_deref()))
        });
        Node::list(items.filter(|item| !item.is_null()), rendered.origin)
    } else if is_stored_as(rendered, recovered, ty) {
        rendered.clone()
    } else {
        recovered.clone()
    }
}

/// The entry of `list` that has the key of `item`.
fn namesake<'a>(list: &mut ListIndex<'a>, item: &Node) -> Option<&'a Node> {
    let protocol = |it: &Node| it["protocol"].scalar_text().unwrap_or("TCP".into());
    let key = if let Step::Named { key, .. } = Step::to_item(item, 0) { Some(key) } else { None };
    let namesakes = list.with(key.as_deref(), key.as_deref().map_or(item, |key| &item[key]));
    namesakes.map(|(_, other)| other).find(|other| protocol(other) == protocol(item)).filter(|it| !it.is_null())
}

/// Whether a server would make `stored` of `rendered`, by filling in defaults and by spelling quantities its way.
fn is_stored_as(rendered: &Node, stored: &Node, ty: Option<&Schema>) -> bool {
    if rendered.is_map() && stored.is_map() {
        let has_defaults = ty.is_none_or(|ty| !ty.properties.is_empty());
        let field = |key: &str| ty.and_then(|ty| ty.field(key)).map(|ty| &**ty);
        (has_defaults || stored.entries().iter().all(|entry| rendered.has(&entry.key)))
            && rendered.entries().iter().all(|it| is_stored_as(&it.node, &stored[it.key.as_str()], field(&it.key)))
    } else if rendered.is_list() && stored.is_list() && rendered.items().len() == stored.items().len() {
        let ty = ty.and_then(|ty| ty.items.as_deref());
        rendered.items().iter().zip(stored.items()).all(|(rendered, stored)| is_stored_as(rendered, stored, ty))
    } else {
        let is_quantity = ty.is_some_and(|ty| ty.shape == Shape::Quantity);
        rendered == stored
            || (stored.is_null() && is_zero(rendered))
            || (is_quantity && Quantity::of(rendered).is_some_and(|own| Some(own) == Quantity::of(stored)))
    }
}

fn is_zero(node: &Node) -> bool {
    node.is_empty() || node.as_bool() == Some(false) || node.as_i64() == Some(0) || node.as_str() == Some("")
}
