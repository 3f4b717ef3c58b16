//! Judges a chart's object once for all the clusters that get the same form of it.

use std::sync::{Arc, PoisonError};

use opless_data::diagnostic::Fault;
use opless_data::node::Node;
use opless_kubernetes::object::is_encrypted;
use opless_kubernetes::schema::KindSchema;

use crate::chart::{AcceptedObject, ChartObject};
use crate::project::ClusterProject;
use crate::render::verdict;

/// The most forms of one object that are remembered.
const FORMS: usize = 8;

/// As [`verdict::on_manifest`], for `node`, which is `object` with its patches and images.
pub fn judge(
    own: ClusterProject,
    object: &ChartObject,
    node: &mut Node,
    schema: &Arc<KindSchema>,
) -> Vec<Fault> {
    if is_encrypted(node) {
        return Vec::new();
    }
    let forms = || object.accepted.lock().unwrap_or_else(PoisonError::into_inner);
    let is_it = |form: &&AcceptedObject| {
        Arc::ptr_eq(&form.registry, own.registry)
            && Arc::ptr_eq(&form.schema, schema)
            && form.rules == own.settings.rules
            && form.placeholders == own.settings.placeholders.0
            && is_identical(&form.before, node)
    };
    let known = forms().iter().find(is_it).map(|form| form.after.clone());
    if let Some(after) = known {
        *node = after;
        return Vec::new();
    }
    let before = node.clone();
    let faults = verdict::on_manifest(own, node, schema, false, None);
    let mut forms = forms();
    if faults.is_empty() && forms.len() < FORMS {
        forms.push(AcceptedObject {
            registry: own.registry.clone(),
            schema: schema.clone(),
            rules: own.settings.rules.clone(),
            placeholders: own.settings.placeholders.0.clone(),
            before,
            after: node.clone(),
        });
    }
    faults
}

/// Whether the two are equal, and were written in the same places. It skips what they share.
fn is_identical(a: &Node, b: &Node) -> bool {
    if a.origin != b.origin {
        false
    } else if a.is_map() && b.is_map() {
        let pairs = || a.entries().iter().zip(b.entries());
        std::ptr::eq(a.entries(), b.entries())
            || (a.entries().len() == b.entries().len()
                && pairs().all(|(a, b)| a.key == b.key && is_identical(&a.node, &b.node)))
    } else if a.is_list() && b.is_list() {
        let pairs = || a.items().iter().zip(b.items());
        std::ptr::eq(a.items(), b.items())
            || (a.items().len() == b.items().len() && pairs().all(|(a, b)| is_identical(a, b)))
    } else {
        a == b
    }
}
