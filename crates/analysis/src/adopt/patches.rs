//! The patches that give the manifests the live values, so that the first sync changes nothing but
//! what is accepted.

use opless_data::diagnostic::Diagnostic;
use opless_data::node::{FieldPath, Node, Step};
use opless_data::yaml;
use opless_kubernetes::merge::patch_between;
use opless_kubernetes::schema::Schema;
use opless_kubernetes::server::{FirstApply, lists};
use opless_kubernetes::{image, object};
use rustc_hash::FxHashSet;

use super::accept::Accepted;
use super::changes::{LiveChange, Pair, field_name};
use super::report::{Adoption, Findings, KeepingPatch, some_of};
use super::{refused, secrecy};
use crate::drift;

/// A value that is put back can bring out another change, as when it was the reason for a default.
const ROUNDS: usize = 4;

/// Adds the patch for one object, and a note on what it cannot keep.
pub fn add(pair: &Pair, findings: &mut Findings) {
    let key = &pair.manifest.key;
    let mut note = |message: String, hint: &str| {
        findings.all.remarks.push(Diagnostic::note(message).hint(hint));
    };
    let is_valid = |(wanted, _): &(Node, _)| refused::is_as_valid(pair, wanted);
    let mut found = restored(pair, findings.accepted);
    if !is_valid(&found) {
        found = restored(pair, &Accepted::default());
        if !is_valid(&found) {
            let message = format!("no patch can keep the live values of {}", key.id);
            return note(message, "the manifest would not be valid with them");
        }
        let message = format!("the patch of {} also undoes changes that are accepted", key.id);
        note(message, "they are not valid without the others: accept those too");
    }
    let (wanted, left) = found;
    if !left.is_empty() {
        let message = format!("no patch can keep {} of {}", some_of(&left), key.id);
        note(message, "a patch holds no secret, replaces no variable, and gives way to `images`");
    }
    let may_state = |value: &Node, ty: Option<&Schema>| {
        !drift::has_secret(value, ty, &pair.live.project.sources) && !secrecy::has_password(value)
    };
    let patch = patch_between(pair.manifest.node(), &wanted, Some(pair.schema.ty()), &may_state);
    let whole = patch_between(pair.manifest.node(), &wanted, Some(pair.schema.ty()), &|_, _| true);
    if patch != whole {
        let message = format!("no patch can restate a list of {} that holds a secret", key.id);
        note(message, "put its entries in the live order in the manifest, or accept the change");
    }
    if patch.is_some() {
        findings.all.patches.push(KeepingPatch { key: key.clone(), patch });
    }
}

/// The manifest with the live values, and the fields that still change though they are not accepted.
fn restored(pair: &Pair, accepted: &Accepted) -> (Node, Vec<String>) {
    let id = &pair.manifest.key.id;
    let mut wanted = pair.manifest.node().clone();
    let mut left = Vec::new();
    for _ in 0..ROUNDS {
        let sync = pair.first_sync(&wanted);
        let open = sync.changes.iter().filter(|change| !accepted.covers(id, &change.field));
        let (kept, others): (Vec<_>, Vec<_>) = open.partition(|change| can_keep(pair, change));
        left = others.iter().map(|change| change.field.clone()).collect();
        if kept.is_empty() {
            break;
        }
        let kept = &kept.iter().map(|change| change.field.as_str()).collect();
        for FirstApply { update, .. } in &sync.applies {
            let whole = Versions { stated: &wanted, live: update.before(), synced: update.after() };
            let mut restorer = Restorer { kept, path: FieldPath::default() };
            wanted = restorer.value(whole, Some(pair.schema.ty()));
        }
    }
    (wanted, left)
}

fn can_keep(pair: &Pair, LiveChange { difference, is_certain, .. }: &LiveChange) -> bool {
    let pins = &pair.settings().images;
    let is_image = difference.path.0.last() == Some(&Step::Key("image".into()));
    let is_pinned = is_image && is_overruled(&difference.live, pins);
    let is_sealed = object::is_encrypted(pair.manifest.node())
        && difference.path.0.first() != Some(&Step::Key("metadata".into()));
    *is_certain
        && !(difference.is_hidden || is_sealed || is_pinned)
        && !has_overruled_image(&difference.live, pins)
}

/// Whether a pin would replace the version of `image`.
fn is_overruled(image: &Node, pins: &Node) -> bool {
    let (name, version) = image::split(image.text());
    image::entry(pins, name).is_some_and(|pin| pin.node.text() != version)
}

fn has_overruled_image(node: &Node, pins: &Node) -> bool {
    is_overruled(&node["image"], pins) || node.children().any(|it| has_overruled_image(it, pins))
}

/// One place in the manifest, and in the object before and after the sync. Null stands for a field
/// that one lacks.
#[derive(Clone, Copy)]
struct Versions<'a> {
    stated: &'a Node,
    live: &'a Node,
    synced: &'a Node,
}

/// Puts the live value of each kept field into the manifest.
struct Restorer<'a> {
    kept: &'a FxHashSet<&'a str>,
    path: FieldPath,
}

impl Restorer<'_> {
    fn under(&mut self, step: Step, at: Versions, ty: Option<&Schema>) -> Node {
        self.path.0.push(step);
        let restored = self.value(at, ty);
        self.path.0.pop();
        restored
    }

    fn keeps(&self, is_order: bool) -> bool {
        self.kept.contains(field_name(&self.path, is_order).as_str())
    }

    fn value(&mut self, at: Versions, ty: Option<&Schema>) -> Node {
        if at.live == at.synced {
            at.stated.clone()
        } else if self.keeps(false) {
            at.live.clone()
        } else if let Some(ty) = ty.filter(|ty| lists::is_keyed(ty)) {
            self.keyed_list(at, ty)
        } else if at.stated.is_list() && at.stated.items().len() == at.live.items().len() {
            self.plain_list(at, ty)
        } else {
            self.map(at, ty)
        }
    }

    fn map(&mut self, at: Versions, ty: Option<&Schema>) -> Node {
        let mut restored = at.stated.clone();
        let added = at.synced.entries().iter().filter(|entry| !at.live.has(&entry.key));
        for entry in at.live.entries().iter().chain(added) {
            let key = entry.key.as_str();
            let below =
                Versions { stated: &at.stated[key], live: &at.live[key], synced: &at.synced[key] };
            let field_ty = ty.and_then(|ty| ty.field(key)).map(|ty| &**ty);
            match self.under(Step::Key(entry.key.clone()), below, field_ty) {
                value if value == *below.stated => {}
                value if value.is_null() => _ = restored.remove(key),
                value => restored.set(key, value),
            }
        }
        restored
    }

    fn plain_list(&mut self, at: Versions, ty: Option<&Schema>) -> Node {
        let item_ty = ty.and_then(|ty| ty.items.as_deref());
        let items = at.stated.items().iter().zip(at.live.items()).enumerate();
        let restored = items.map(|(index, (stated, live))| {
            let synced = at.synced.items().get(index).unwrap_or(live);
            self.under(Step::Index(index), Versions { stated, live, synced }, item_ty)
        });
        Node::list(restored.collect::<Vec<_>>(), at.stated.origin)
    }

    fn keyed_list(&mut self, at: Versions, ty: &Schema) -> Node {
        let nothing = &Node::default();
        let [stated, live, synced] = [at.stated, at.live, at.synced].map(Node::items);
        let in_live = lists::matches(ty, stated, live);
        let in_synced = lists::matches(ty, stated, synced).positions;
        // Each entry with its place in the live list. A new one follows the one before it.
        let mut entries: Vec<(usize, Node)> = Vec::new();
        for (index, item) in stated.iter().enumerate() {
            let [position, later] = [in_live.positions[index], in_synced[index]];
            let below = Versions {
                stated: item,
                live: position.map_or(nothing, |position| &live[position]),
                synced: later.map_or(nothing, |position| &synced[position]),
            };
            let step = Step::to_item(item, later.unwrap_or(index));
            let place = position.or(entries.last().map(|(place, _)| *place)).unwrap_or(0);
            entries.push((place, self.under(step, below, ty.items.as_deref())));
        }
        let staying = lists::matches(ty, live, synced).positions;
        for position in in_live.unmatched.into_iter().filter(|it| staying[*it].is_none()) {
            let below = Versions { stated: nothing, live: &live[position], synced: nothing };
            self.path.0.push(Step::to_item(below.live, position));
            entries.extend(self.keeps(false).then(|| (position, below.live.clone())));
            self.path.0.pop();
        }
        if entries.len() > stated.len() || self.keeps(true) {
            entries.sort_by_key(|(place, _)| *place);
        }
        let items = entries.into_iter().map(|(_, item)| item).filter(|item| !item.is_null());
        let list = Node::list(items, at.stated.origin);
        if list.is_empty() && list != *at.stated { Node::default() } else { list }
    }
}

/// The patches as a project file has them. One for `default_cluster` names no cluster.
pub fn yaml(adoption: &Adoption, default_cluster: &str) -> String {
    if adoption.patches.is_empty() {
        return String::new();
    }
    let kinds: FxHashSet<_> =
        adoption.objects.iter().map(|it| (&it.id.kind, &it.id.group)).collect();
    let entry = |KeepingPatch { key, patch }: &KeepingPatch| {
        let id = &key.id;
        let cluster = if key.cluster == default_cluster { "" } else { &key.cluster };
        let has_namesake =
            kinds.iter().any(|(kind, group)| **kind == id.kind && **group != id.group);
        let parts = [
            ("cluster", cluster),
            ("kind", &id.kind),
            ("namespace", &id.namespace),
            ("name", &id.name),
        ];
        let stated = parts.into_iter().filter(|(_, text)| !text.is_empty());
        let mut target = Node::object(stated.map(|(key, text)| (key, text.into())));
        if has_namesake {
            target.set("group", id.group.as_str().into());
        }
        let change = patch.clone().map_or(("delete", true.into()), |patch| ("patch", patch));
        let mut body = yaml::to_string(&Node::object([("target", target)]));
        body += &yaml::to_string(&Node::object([change]));
        let indent = |(number, line): (usize, &str)| match (number, line) {
            (0, _) => format!("  - {line}\n"),
            (_, "") => "\n".to_owned(),
            _ => format!("    {line}\n"),
        };
        body.lines().enumerate().map(indent).collect::<String>()
    };
    format!("patches:\n{}", adoption.patches.iter().map(entry).collect::<String>())
}
