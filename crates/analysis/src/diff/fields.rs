//! The changed fields of one object as `diff` shows them: with their effect, and with no secret.

use opless_data::node::{FieldPath, Node, Step, Value};
use opless_data::passwords::HIDDEN;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::server::{FieldChange, Update};

use super::IsSecret;
use super::effect::{Effect, effects};

pub struct ChangedField {
    pub path: FieldPath,
    /// `None` where the field does not exist.
    pub old: Option<Node>,
    pub new: Option<Node>,
    /// Whether `old` and `new` are not the list, but the names of its entries in their two orders.
    pub is_order: bool,
    pub effect: Option<Effect>,
    /// Whether it only repeats the version of a chart, so that the text leaves it out.
    pub is_folded: bool,
}

/// Two ways to write what a server stores alike are no difference.
pub fn compare(id: &ObjectId, old: &Node, new: &Node, is_secret: IsSecret) -> Vec<ChangedField> {
    of_update(id, &Update::between(old, new, None), is_secret)
}

pub fn of_update(id: &ObjectId, update: &Update, is_secret: IsSecret) -> Vec<ChangedField> {
    let changes = update.changes();
    let effects = effects(update, changes.iter().map(|change| &change.path));
    let shown = |(change, effect): (FieldChange, Option<Effect>)| {
        let FieldChange { path, old, new, is_order, .. } = change;
        // If either side is a secret, the other is too.
        let is_hidden = (id.is_secret() && path.0.first().is_some_and(is_data))
            || old.iter().chain(&new).any(|value| is_scalar(value) && is_secret(value));
        let hide = |value: Node| hidden(&value, &|part| is_hidden || is_secret(part));
        ChangedField {
            path,
            old: old.map(hide),
            new: new.map(hide),
            is_order,
            effect,
            is_folded: false,
        }
    };
    changes.into_iter().zip(effects).map(shown).collect()
}

pub fn without_secrets(id: &ObjectId, object: &Node, is_secret: IsSecret) -> Node {
    let entries = object.entries().iter().map(|entry| {
        let is_hidden = id.is_secret() && is_data(&Step::Key(entry.key.clone()));
        entry.with(hidden(&entry.node, &|part| is_hidden || is_secret(part)))
    });
    Node::map(entries, object.origin)
}

fn is_data(step: &Step) -> bool {
    matches!(step, Step::Key(key) if key == "data" || key == "stringData")
}

fn is_scalar(node: &Node) -> bool {
    !node.is_map() && !node.is_list()
}

fn hidden(node: &Node, is_secret: IsSecret) -> Node {
    match &node.value {
        Value::Map(map) => Node::map(
            map.iter().map(|entry| entry.with(hidden(&entry.node, is_secret))),
            node.origin,
        ),
        Value::List(items) => {
            Node::list(items.iter().map(|item| hidden(item, is_secret)), node.origin)
        }
        _ if is_secret(node) => HIDDEN.into(),
        _ => node.clone(),
    }
}
