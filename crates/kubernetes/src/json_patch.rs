//! Applies a JSON patch (RFC 6902) as kustomize does. Each value keeps its origin.

use opless_data::diagnostic::{Fault, FaultKind};
use opless_data::limits;
use opless_data::node::{FieldPath, Node};
use opless_data::source::Origin;

/// Why an operation fails. It completes a sentence that starts with "the object".
type Refusal = String;

/// `object` after each of `operations`, which must fit the schema of a project's `operations`.
pub fn apply(object: &Node, operations: &Node) -> Result<Node, Box<Fault>> {
    let mut patched = object.clone();
    for operation in operations.items() {
        apply_one(&mut patched, operation).map_err(|predicate| Fault {
            kind: FaultKind::Error,
            path: FieldPath::default(),
            predicate,
            origin: operation["path"].origin,
            other: Origin::NONE,
            hint: Some("correct the operation, or narrow the patch's target".to_owned()),
        })?;
    }
    Ok(patched)
}

fn apply_one(object: &mut Node, operation: &Node) -> Result<(), Refusal> {
    let path = &operation["path"];
    let from = &operation["from"];
    let value = operation["value"].clone();
    match operation["op"].text() {
        "add" => add(object, path, value)?,
        "remove" => _ = remove(object, path)?,
        // kustomize also replaces a key that is not there.
        "replace" if parent(object, path)?.0.is_map() => add(object, path, value)?,
        "replace" => {
            remove(object, path)?;
            add(object, path, value)?;
        }
        "move" => {
            let moved = remove(object, from)?;
            add(object, path, moved)?;
        }
        "copy" => {
            let copied = get(object, from)?;
            add(object, path, copied)?;
        }
        _ if get(object, path)? == value => {}
        _ => return Err(format!("fails the `test` of {}", path.quoted())),
    }
    let mut room = limits::RUN_WEIGHT;
    if object.weight(&mut room, limits::NESTING) {
        return Ok(());
    }
    Err("becomes too large or too deep by this operation".to_owned())
}

fn add(object: &mut Node, pointer: &Node, value: Node) -> Result<(), Refusal> {
    // kustomize has annotations of its own on every object, so patches rely on the map.
    let is_annotation = pointer.text().starts_with("/metadata/annotations/");
    if is_annotation && !object["metadata"].has("annotations") {
        object.set_at(&["metadata", "annotations"], Node::map([], pointer.origin));
    }
    let (parent, last) = parent(object, pointer)?;
    if parent.is_map() {
        parent.set(&last, value);
        return Ok(());
    }
    let mut items = parent.items().to_vec();
    let index = if last == "-" { Some(items.len()) } else { last.parse().ok() };
    match index {
        Some(index) if parent.is_list() && index <= items.len() => items.insert(index, value),
        _ => return Err(missing(pointer)),
    }
    *parent = Node::list(items, parent.origin);
    Ok(())
}

fn remove(object: &mut Node, pointer: &Node) -> Result<Node, Refusal> {
    let removed = get(object, pointer)?;
    let (parent, last) = parent(object, pointer)?;
    match last.parse() {
        Ok(index) if parent.is_list() => {
            let mut items = parent.items().to_vec();
            items.remove(index);
            *parent = Node::list(items, parent.origin);
        }
        _ => _ = parent.remove(&last),
    }
    Ok(removed)
}

fn get(object: &mut Node, pointer: &Node) -> Result<Node, Refusal> {
    let (parent, last) = parent(object, pointer)?;
    child(parent, &last).map(|node| node.clone()).ok_or_else(|| missing(pointer))
}

/// What holds the value at `pointer`, and the key or index that it has there.
fn parent<'a>(object: &'a mut Node, pointer: &Node) -> Result<(&'a mut Node, String), Refusal> {
    let unescaped = |step: &str| step.replace("~1", "/").replace("~0", "~");
    let mut steps: Vec<String> = pointer.text().split('/').skip(1).map(unescaped).collect();
    let last = steps.pop();
    let parent = steps.iter().try_fold(object, |node, step| child(node, step));
    parent.zip(last).ok_or_else(|| missing(pointer))
}

fn child<'a>(node: &'a mut Node, step: &str) -> Option<&'a mut Node> {
    if node.is_list() { node.item_mut(step.parse().ok()?) } else { node.get_mut(step) }
}

fn missing(pointer: &Node) -> Refusal {
    format!("has no place {}, which a patch names", pointer.quoted())
}
