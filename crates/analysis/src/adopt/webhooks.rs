//! Webhooks and APIServices that nothing serves, as happens once their operator is stopped.

use std::collections::BTreeSet;

use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;

use super::accept::Consent;
use super::live::LiveCluster;
use super::report::{Findings, HazardClass, some_of};

/// A Service that the API server calls, and cannot do without.
pub struct Callee<'a> {
    pub service: ObjectId,
    /// The webhook, or the APIService's `spec`.
    entry: &'a Node,
}

pub fn callees<'a>(id: &ObjectId, object: &'a Node) -> Vec<Callee<'a>> {
    let callee = |entry: &'a Node, service: &Node| {
        let [namespace, name] = ["namespace", "name"].map(|key| service[key].text());
        (!name.is_empty())
            .then(|| Callee { service: ObjectId::core("Service", namespace, name), entry })
    };
    match id.group.as_str() {
        "admissionregistration.k8s.io" => (object["webhooks"].items().iter())
            .filter(|webhook| webhook["failurePolicy"].text() != "Ignore")
            .filter_map(|webhook| callee(webhook, &webhook["clientConfig"]["service"]))
            .collect(),
        "apiregistration.k8s.io" => {
            Vec::from_iter(callee(&object["spec"], &object["spec"]["service"]))
        }
        _ => Vec::new(),
    }
}

pub fn find(live: &LiveCluster, findings: &mut Findings) {
    for (id, object) in &live.objects {
        let mut dead = callees(id, object);
        dead.retain(|callee| live.idle_services.contains(&callee.service));
        let Some(Callee { service, .. }) = dead.first() else { continue };
        let rules = dead.iter().flat_map(|callee| callee.entry["rules"].items());
        let guarded: BTreeSet<&str> =
            rules.flat_map(|rule| rule["resources"].items()).map(Node::text).collect();
        let effect = if id.kind == "APIService" {
            "each request to its group fails, and no namespace can be deleted".to_owned()
        } else {
            format!("the server refuses writes to {}", some_of(&Vec::from_iter(guarded)))
        };
        let message = format!("no ready pod serves {service}, so {effect}");
        findings
            .hazard(HazardClass::Webhook, Some(id), message)
            .by_hand("if the old operator served it, delete it")
            .unless("if it is no concern of this sync", Consent::to_fields(id, ["$unserved"]));
    }
}
