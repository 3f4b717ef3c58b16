//! What the manifests refer to, and nothing provides.

use std::collections::BTreeSet;

use opless_kubernetes::object::ObjectId;

use super::live::LiveCluster;
use super::references::{Need, core, made_secret};
use super::report::{Findings, HazardClass};

pub fn find(live: &LiveCluster, findings: &mut Findings) {
    let made = live
        .manifests
        .values()
        .filter_map(|manifest| Some(core("Secret", manifest, made_secret(manifest)?)));
    let made: BTreeSet<ObjectId> = made.collect();
    for Need { id, by, .. } in
        live.needs.iter().filter(|need| !need.is_optional && live.is_known(&need.id))
    {
        // Kubernetes puts this one in every namespace.
        let is_provided = made.contains(id) || id.name == "kube-root-ca.crt";
        if !is_provided && !live.objects.contains_key(id) && !live.manifests.contains_key(id) {
            let message = format!("its pods need {id}, which neither exists nor is rendered");
            findings.hazard(
                HazardClass::Missing,
                Some(by),
                message,
                Some("create it, or refer to the one that exists"),
            );
        }
    }
}
