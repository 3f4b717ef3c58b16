//! The first apply of a manifest to an object that something else made.
//!
//! What goes depends on the applier, on the step that it is at, and on who else owns a field. So
//! there are several results, and each may be the one that a server gets to see.

use opless_data::node::{ListIndex, Node};

use super::apply::NOTHING;
use super::lists;
use super::managers::{self, Manager, Member};
use super::stored::{is_builtin, type_of};
use super::update::Update;
use crate::object::{self, LAST_APPLIED};
use crate::schema::{Schema, Ty};
use crate::sync::Tool;
use crate::sync::applier::Applier;
use crate::sync::apply::{self, SyncScope};

/// One result, with the appliers that may bring it about.
pub struct FirstApply {
    pub appliers: Vec<Applier>,
    pub update: Update,
}

impl FirstApply {
    /// The distinct results under `appliers`. `known` is the project's schema for the kind.
    pub fn all(
        manifest: &Node,
        live: &Node,
        appliers: &[Applier],
        known: Option<&Ty>,
    ) -> Vec<FirstApply> {
        let mut records: Vec<(Node, Vec<Applier>)> = Vec::new();
        let updates = |applier: &&Applier| applier.scope(manifest, Some(live)) == SyncScope::Fields;
        for &applier in appliers.iter().filter(updates) {
            for record in records_of(applier, manifest, live) {
                match records.iter_mut().find(|(known, _)| *known == record) {
                    Some((_, shared)) if shared.contains(&applier) => {}
                    Some((_, shared)) => shared.push(applier),
                    None => records.push((record, vec![applier])),
                }
            }
        }
        let stated = managers::comparable(manifest.clone(), manifest);
        let ty = type_of(live, known);
        let base = match ty.as_deref() {
            Some(ty) if is_builtin(ty) => live.clone(),
            ty => without_replaced(live, &stated, &managers::union(Manager::all(live)), ty),
        };
        let result = |(record, appliers): (Node, _)| FirstApply {
            appliers,
            update: Update::onto(live, &base, &record, &stated, known),
        };
        records.into_iter().map(result).collect()
    }
}

/// Whether `applier` removes the fields of `manager` that `manifest` lacks.
pub fn is_cleared_by(applier: Applier, manager: Manager, manifest: &Node, live: &Node) -> bool {
    let wrote_last_applied = !manager.applies()
        && !manager.fields_at(&["metadata", "annotations", LAST_APPLIED]).is_null();
    is_own(applier, manager)
        || applier.takes_over(manager.name(), wrote_last_applied, [manifest, live])
}

/// kubectl may have been given any name to apply under.
fn is_own(applier: Applier, manager: Manager) -> bool {
    let is_renamed = applier == Applier::Kubectl && manager.wrote_a_manifest();
    manager.applies() && (manager.name() == applier.field_manager() || is_renamed)
}

/// Each tree has the fields that go if the manifest lacks them.
fn records_of(applier: Applier, manifest: &Node, live: &Node) -> Vec<Node> {
    let is_cleared = |manager: Manager| is_cleared_by(applier, manager, manifest, live);
    let owned_alone = |is_chosen: &dyn Fn(Manager) -> bool| {
        let (chosen, others): (Vec<_>, Vec<_>) = Manager::all(live).partition(|it| is_chosen(*it));
        let [chosen, others] = [chosen, others].map(|all| managers::union(all.into_iter()));
        managers::outline(&managers::difference(&chosen, &others), live)
    };
    let cleared = || Manager::all(live).filter(|manager| is_cleared(*manager));
    let mut records = vec![
        // A dry run comes before any manager is taken over, and must pass too.
        owned_alone(&|manager| is_own(applier, manager)),
        owned_alone(&is_cleared),
        // In a list entry that another manager shares, some fields may go and others stay.
        managers::outline(&managers::union(cleared()), live),
    ];
    if applier.may_apply_on_the_client(manifest) {
        records.extend(managers::last_applied(live));
    }
    // A server gives all fields of an object with no managers to this one.
    let is_unmanaged = !live["metadata"].has("managedFields")
        && applier.takes_over("before-first-apply", false, [manifest, live]);
    // A manager of another version names its fields in other words.
    let is_unclear = cleared().any(|manager| !manager.has_version_of(live));
    if applier.replaces([manifest, live]) || is_unmanaged || is_unclear {
        records.push(live.clone());
    }
    let tidy = |mut record: Node| {
        object::strip_server_fields(&mut record);
        record.remove_at(&["metadata", "name"]);
        if applier == Applier::Tool(Tool::Flux) {
            apply::remove_what_flux_adds(&mut record);
        }
        managers::comparable(record, manifest)
    };
    records.into_iter().map(tidy).collect()
}

/// A custom resource, less each value that the apply of `stated` replaces whole: a list with no
/// known keys, and a map that is owned as one value. `fields` are those of all managers.
fn without_replaced(live: &Node, stated: &Node, fields: &Node, schema: Option<&Schema>) -> Node {
    let mut rest = live.clone();
    for entry in stated.entries().iter().filter(|entry| live.has(&entry.key)) {
        let key = entry.key.as_str();
        let ty = schema.and_then(|schema| schema.field(key)).map(|ty| &**ty);
        let fields = &fields[format!("f:{key}").as_str()];
        let is_one_value = fields.is_map() && fields.is_empty() && key != "metadata";
        match ty.filter(|ty| lists::is_keyed(ty)) {
            Some(ty) => rest.set(key, each_without_replaced(&live[key], &entry.node, fields, ty)),
            None if entry.node.is_list() || is_one_value => _ = rest.remove(key),
            None => rest.set(key, without_replaced(&live[key], &entry.node, fields, ty)),
        }
    }
    rest
}

fn each_without_replaced(live: &Node, stated: &Node, fields: &Node, schema: &Schema) -> Node {
    let item_ty = schema.items.as_deref();
    let mut owned = vec![&NOTHING; live.items().len()];
    let mut index = ListIndex::new(live);
    for (member, entry) in managers::members(fields) {
        if let Member::Item(keys) = member
            && let Some((position, _)) = managers::find_item(&mut index, &keys, item_ty)
        {
            owned[position] = &entry.node;
        }
    }
    let positions = lists::matches(schema, live.items(), stated.items()).positions;
    let items = live.items().iter().zip(positions).zip(owned).map(|((item, position), fields)| {
        let stated = position.map_or(&NOTHING, |position| &stated.items()[position]);
        without_replaced(item, stated, fields, item_ty)
    });
    Node::list(items, live.origin)
}
