//! The fields of a field set that a manifest does not state.

use opless_data::node::{Entry, FieldPath, ListIndex, Node, Step, Value};
use opless_data::source::Origin;
use opless_kubernetes::schema::Schema;
use opless_kubernetes::server::managers::{self, Member};

/// One place in the live object, in the manifest, and in the manifest as a server would store it.
#[derive(Clone, Copy)]
pub struct Compared<'a> {
    pub live: &'a Node,
    pub stated: &'a Node,
    pub stored: &'a Node,
}

/// Some fields, in the two forms in which an apply remembers what to remove.
#[derive(Default)]
pub struct FieldRecord {
    /// As in `managedFields`.
    pub fields: Node,
    /// As an object, in which only the keys of list entries have their values.
    pub outline: Node,
}

#[derive(Default)]
pub struct Unstated {
    pub paths: Vec<FieldPath>,
    pub record: FieldRecord,
    /// Whether the manifest states some other field of the set.
    pub overlaps: bool,
}

/// A manager also owns what the server filled in for it. Such defaults are left out.
pub fn find(fields: &Node, objects: Compared, schema: &Schema) -> Unstated {
    let mut walk = Walk::default();
    let record = walk.below(fields, objects, Some(schema)).unwrap_or_default();
    Unstated { paths: walk.found, record, overlaps: walk.overlaps }
}

pub fn empty() -> Node {
    Node::map([], Origin::NONE)
}

#[derive(Default)]
struct Walk {
    path: FieldPath,
    found: Vec<FieldPath>,
    overlaps: bool,
}

impl Walk {
    fn below(
        &mut self,
        fields: &Node,
        at: Compared,
        schema: Option<&Schema>,
    ) -> Option<FieldRecord> {
        let mut lacking = Vec::new();
        let mut entries = Vec::new();
        let mut items = Vec::new();
        let mut lists = [at.live, at.stated, at.stored].map(ListIndex::new);
        for (member, entry) in managers::members(fields) {
            let found = match &member {
                Member::Field(key) => self.field(key, &entry.node, at, schema),
                Member::Item(keys) => self.item(keys, &entry.node, &mut lists, schema),
            };
            let Some(found) = found else { continue };
            lacking.push(entry.with(found.fields));
            match member {
                Member::Field(key) => entries.push(Entry::new(key, found.outline)),
                Member::Item(_) => items.push(found.outline),
            }
        }
        if lacking.is_empty() {
            return None;
        }
        let outline = if items.is_empty() {
            Node::map(entries, Origin::NONE)
        } else {
            Node::list(items, Origin::NONE)
        };
        Some(FieldRecord { fields: Node::map(lacking, Origin::NONE), outline })
    }

    fn field(
        &mut self,
        key: &str,
        fields: &Node,
        parent: Compared,
        ty: Option<&Schema>,
    ) -> Option<FieldRecord> {
        let at = Compared {
            live: &parent.live[key],
            stated: &parent.stated[key],
            stored: &parent.stored[key],
        };
        // The server keeps the two equal.
        let is_alias = key == "serviceAccount" && parent.stated.has("serviceAccountName");
        if at.live.is_null() || is_alias || managers::is_left_to_the_cluster(&self.path, key) {
            return None;
        }
        let schema = ty.and_then(|ty| ty.field(key)).map(|ty| &**ty);
        self.path.0.push(Step::Key(key.into()));
        let found_before = self.found.len();
        let record = if fields.entries().iter().any(|entry| entry.key != ".") {
            self.below(fields, at, schema)
        } else {
            self.leaf(fields, at)
        };
        // Of a probe that is to go, its name says enough.
        let is_struct = at.live.is_map()
            && schema.is_some_and(|ty| ty.additional.is_none() && !ty.properties.is_empty());
        if record.is_some() && at.stated.is_null() && is_struct {
            self.found.truncate(found_before);
            self.found.push(self.path.clone());
        }
        self.path.0.pop();
        record
    }

    /// A field of which the set names no part.
    fn leaf(&mut self, fields: &Node, at: Compared) -> Option<FieldRecord> {
        if !at.stated.is_null() {
            self.overlaps |= !at.live.is_map() || !at.live.is_empty();
            return None;
        }
        // The manager made the map, and all that is in it is another's.
        let is_anothers = fields.has(".") && !at.live.is_empty();
        let is_default = at.live == at.stored || (at.live.is_empty() && at.stored.is_map());
        if is_anothers || is_default {
            return None;
        }
        self.found.push(self.path.clone());
        Some(FieldRecord { fields: empty(), outline: blank(at.live) })
    }

    /// `lists` are the live list, the stated one, and the stated one as a server stores it.
    fn item(
        &mut self,
        keys: &Node,
        fields: &Node,
        lists: &mut [ListIndex; 3],
        ty: Option<&Schema>,
    ) -> Option<FieldRecord> {
        let schema = ty.and_then(|ty| ty.items.as_deref());
        let [live, stated, stored] = lists;
        let [live, stated] = [live, stated].map(|list| managers::find_item(list, keys, schema));
        let (index, live) = live?;
        self.path.0.push(Step::to_item(live, index));
        let record = match stated {
            Some((position, stated)) => {
                let stored = stored.items.get(position).unwrap_or(stated);
                self.below(fields, Compared { live, stated, stored }, schema).map(|mut record| {
                    for key in keys.entries() {
                        record.outline.set(&key.key, key.node.clone());
                    }
                    record
                })
            }
            None if stored.with(None, live).next().is_some() => None,
            None => {
                self.found.push(self.path.clone());
                Some(FieldRecord { fields: empty(), outline: keys.clone() })
            }
        };
        self.path.0.pop();
        record
    }
}

/// A value of the same type that says nothing.
fn blank(value: &Node) -> Node {
    match value.value {
        Value::Map(_) => empty(),
        Value::List(_) => Node::list([], Origin::NONE),
        Value::String(_) => "".into(),
        Value::Bool(_) => false.into(),
        _ => 0.into(),
    }
}
