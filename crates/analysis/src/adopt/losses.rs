//! What the sync would take from an object for good: data, an address or replicas. Only a person
//! can decide on that.

use std::collections::BTreeSet;

use opless_data::node::{FieldPath, Node, Step};
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::server::FirstApply;
use rustc_hash::{FxHashMap, FxHashSet};

use super::accept::Consent;
use super::changes::LiveChange;
use super::report::{Findings, HazardClass, some_of};

/// Each type of Service has the addresses of those before it.
const SERVICE_TYPES: [&str; 3] = ["ClusterIP", "NodePort", "LoadBalancer"];

/// Says why some of `changes` matter.
pub fn find(
    id: &ObjectId,
    applies: &[FirstApply],
    changes: &[LiveChange],
    findings: &mut Findings,
) {
    let updates = || applies.iter().map(|it| (it.update.after(), it.update.before()));
    let replicas = |object: &Node| object["spec"]["replicas"].as_i64();
    let scaled = updates().filter_map(|(then, now)| replicas(then).zip(replicas(now))).min();
    if let Some((then, now)) = scaled.filter(|(then, now)| then < now) {
        let message = format!("the sync would scale it from {now} to {then}");
        let hint = "keep the number with a patch; for an autoscaler, take `spec.replicas` from the \
                    manager that applied it, as with `kubectl apply edit-last-applied`";
        let hazard = findings.hazard(HazardClass::Serving, Some(id), message).by_hand(hint);
        hazard.passes_with(Consent::to_fields(id, ["spec.replicas"]));
    }
    type Lost = fn(&Node, &Node) -> Vec<FieldPath>;
    let (class, what, hint, lost): (_, _, _, Lost) = match (id.group.as_str(), id.kind.as_str()) {
        ("", "ConfigMap" | "Secret") => (
            HazardClass::Data,
            "the sync would delete",
            "add each key to the manifest, or do not render this object",
            keys,
        ),
        ("", "Service") => (
            HazardClass::Serving,
            "its clients would lose an address by the change of",
            "keep the live value with a patch",
            |then, now| addresses(&then["spec"], &now["spec"]),
        ),
        _ => return,
    };
    let mut lost: BTreeSet<String> =
        updates().flat_map(|(then, now)| lost(then, now)).map(|path| path.to_string()).collect();
    changes.iter().filter(|it| !it.is_certain).for_each(|change| _ = lost.remove(&change.field));
    if !lost.is_empty() {
        let message = format!("{what} {}", some_of(&Vec::from_iter(&lost)));
        let hazard = findings.hazard(class, Some(id), message).by_hand(hint);
        hazard.passes_with(Consent::to_fields(id, lost));
    }
}

fn path(section: &str, key: &str, more: impl IntoIterator<Item = Step>) -> FieldPath {
    FieldPath([section, key].map(|key| Step::Key(key.into())).into_iter().chain(more).collect())
}

/// The keys of a Secret or a ConfigMap that it has `now`, and would not `then`.
fn keys(then: &Node, now: &Node) -> Vec<FieldPath> {
    let of_section = |section: &'static str| {
        let lacking =
            now[section].entries().iter().filter(move |entry| !then[section].has(&entry.key));
        lacking.map(move |entry| path(section, &entry.key, None))
    };
    ["binaryData", "data"].into_iter().flat_map(of_section).collect()
}

/// The fields of a Service's `spec` that give it an address `now`, and would not `then`.
fn addresses(then: &Node, now: &Node) -> Vec<FieldPath> {
    let types = [now, then].map(|spec| spec["type"].as_str().unwrap_or("ClusterIP"));
    let keeps_type = match types.map(|own| SERVICE_TYPES.iter().position(|known| *known == own)) {
        [Some(now), Some(then)] => now <= then,
        _ => types[0] == types[1],
    };
    let ips: FxHashSet<&Node> = then["externalIPs"].items().iter().collect();
    let kept = [
        ("type", keeps_type),
        ("externalIPs", now["externalIPs"].items().iter().all(|ip| ips.contains(ip))),
        (
            "loadBalancerIP",
            !now.has("loadBalancerIP") || now["loadBalancerIP"] == then["loadBalancerIP"],
        ),
    ];
    let mut lost: Vec<_> = kept
        .iter()
        .filter(|(_, is_kept)| !is_kept)
        .map(|(key, _)| path("spec", key, None))
        .collect();

    let key = |port: &Node| {
        (port["port"].as_i64(), port["protocol"].as_str().unwrap_or("TCP").to_owned())
    };
    let stated: FxHashMap<_, _> =
        then["ports"].items().iter().map(|port| (key(port), port)).collect();
    for (index, port) in now["ports"].items().iter().enumerate() {
        let step = Step::to_item(port, index);
        match stated
            .get(&key(port))
            .map(|stated| stated["nodePort"].as_i64().filter(|number| *number != 0))
        {
            None => lost.push(path("spec", "ports", [step])),
            Some(Some(number)) if port["nodePort"].as_i64().is_some_and(|own| own != number) => {
                lost.push(path("spec", "ports", [step, Step::Key("nodePort".into())]));
            }
            Some(_) => {}
        }
    }
    lost
}
