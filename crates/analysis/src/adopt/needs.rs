//! What the manifests need, and nothing provides.

use std::collections::{BTreeMap, BTreeSet};

use opless_kubernetes::object::ObjectId;
use opless_kubernetes::schema;

use super::accept::Consent;
use super::live::{LiveCluster, SyncedCluster};
use super::references::{Need, made_secret};
use super::report::{Findings, HazardClass};
use crate::observe::Kind;

pub fn find(live: &LiveCluster, synced: &SyncedCluster, findings: &mut Findings) {
    let made = live.manifests.iter().filter_map(|(id, manifest)| {
        Some(ObjectId::core("Secret", &id.namespace, made_secret(id, manifest.node())?))
    });
    let made: BTreeSet<ObjectId> = made.collect();
    for Need { id, by, .. } in live.needs.iter().filter(|need| !need.is_optional) {
        // Kubernetes puts this one in every namespace.
        let is_made = made.contains(id) || id.name == "kube-root-ca.crt";
        // Only its CRD says whether an issuer's kind has namespaces.
        let wide = ObjectId { namespace: "".into(), ..id.clone() };
        if is_made
            || synced.of(id).or(synced.of(&wide)).is_some()
            || live.of_other_units.contains(id)
        {
            continue;
        }
        if live.objects.contains_key(id) {
            let message = format!("it needs {id}, which the sync would prune");
            findings
                .hazard(HazardClass::Missing, Some(by), message)
                .by_hand("add its manifest, or mark it");
        } else if live.is_known(id) {
            missing(by, id, findings);
        } else {
            findings
                .hazard(HazardClass::Unread, Some(by), format!("it needs {id}, which was not read"))
                .by_hand("add that kind to the dump, or use an account that may list it")
                .unless("if it exists", Consent::to_object(id));
        }
    }
    namespaces(live, findings);
    kinds(live, findings);
}

fn missing(by: &ObjectId, id: &ObjectId, findings: &mut Findings) {
    let message = format!("it needs {id}, which neither exists nor is rendered");
    findings
        .hazard(HazardClass::Missing, Some(by), message)
        .by_hand("create it, or refer to the one that exists")
        .unless("if something else makes it, or it is not needed", Consent::to_object(id));
}

fn namespaces(live: &LiveCluster, findings: &mut Findings) {
    let mut first_in = BTreeMap::new();
    for id in live.manifests.keys().filter(|id| !id.namespace.is_empty()) {
        first_in.entry(&id.namespace).or_insert(id);
    }
    // A dump may have only some of the Namespaces.
    live.objects.keys().for_each(|id| _ = first_in.remove(&id.namespace));
    for (name, by) in first_in {
        let id = ObjectId::core("Namespace", "", name);
        let is_there = live.objects.contains_key(&id) || live.manifests.contains_key(&id);
        if live.is_known(&id) && !is_there && !live.of_other_units.contains(&id) {
            missing(by, &id, findings);
        }
    }
}

fn kinds(live: &LiveCluster, findings: &mut Findings) {
    let crds = live.manifests.values().map(|it| it.node()).filter(|it| schema::is_crd(it));
    let mut reported: BTreeSet<Kind> = crds
        .map(|crd| Kind {
            group: crd["spec"]["group"].text().into(),
            name: crd["spec"]["names"]["kind"].text().into(),
        })
        .collect();
    for (id, manifest) in &live.manifests {
        let api_version = manifest.node()["apiVersion"].text();
        let is_unserved = live.unserved.contains(&(api_version.into(), id.kind.clone()));
        if is_unserved && !live.objects.contains_key(id) && reported.insert(Kind::of_id(id)) {
            let message = format!("the cluster does not serve its kind in {api_version}");
            let hint = "install its CRD, or add that to the project";
            findings.hazard(HazardClass::Missing, Some(id), message).by_hand(hint);
        }
    }
}
