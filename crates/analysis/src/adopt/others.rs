//! The resources that share a CRD with an old owner and are not taken over. Deleting the CRD would
//! delete them too.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::Diagnostic;
use opless_kubernetes::object::ObjectId;

use super::live::LiveCluster;
use super::reading::{keep, request};
use super::report::{Findings, some_of};
use crate::observe::{Kind, ListRequest, ListScope, Reader};

/// Looks in every namespace.
pub fn find(
    live: &LiveCluster,
    reader: &dyn Reader,
    findings: &mut Findings,
) -> Result<(), Diagnostic> {
    let going = live.old.iter().filter(|id| !live.manifests.contains_key(id));
    let versioned = going.filter_map(|id| Some((Kind::of_id(id), live.versions.get(id)?)));
    let kinds: BTreeMap<_, _> = versioned.collect();
    let keep = keep(&[]);
    let requests: Vec<ListRequest> = kinds
        .iter()
        .map(|(kind, version)| request((version, &kind.name), ListScope::default(), &keep))
        .collect();
    for (request, answer) in requests.iter().zip(reader.list_permitted(&requests)?) {
        let kind = &request.kind.name;
        let cluster = findings.cluster;
        let others = answer.map(|listing| {
            listing
                .items
                .iter()
                .map(ObjectId::of)
                .filter(|id| !live.old.contains(id))
                .collect::<BTreeSet<_>>()
        });
        let message = match others {
            Ok(others) if others.is_empty() => continue,
            Ok(others) => {
                let names = some_of(&Vec::from_iter(others));
                format!("cluster {cluster} has resources that are not taken over: {names}")
            }
            Err(_) => {
                format!(
                    "this account may not list the kind {kind} in all of cluster {cluster}, \
                     so there may be others"
                )
            }
        };
        let hint = format!(
            "keep the CRD of {kind} until none is left: deleting it deletes each one, and \
             all that it owns"
        );
        findings.all.remarks.push(Diagnostic::warning(message).hint(hint));
    }
    Ok(())
}
