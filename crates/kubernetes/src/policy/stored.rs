//! An object as an API server shows it to policies.

use opless_data::node::Node;

use crate::cel::{Typing, Val};
use crate::object::group_of;
use crate::schema::{KindSchema, table};
use crate::server::admitted;

pub fn stored(object: &Node, schema: Option<&KindSchema>) -> Node {
    admitted::object(object, schema.map(KindSchema::ty))
}

/// A stored object for CEL.
pub fn value(stored: &Node) -> Val<'_> {
    let group = group_of(stored["apiVersion"].text());
    match table::kind_in_group(group, stored["kind"].text()) {
        Some(_) => Val::of(stored, Typing::Assigned(admitted::is_assigned)),
        None => Val::of(stored, Typing::Free),
    }
}
