//! What the sync would take from an object for good: data, an address or replicas. Only a person
//! can decide on that.

use opless_data::node::{FieldPath, Node, Step};
use opless_kubernetes::object::ObjectId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::report::{Findings, HazardClass, some_of};

/// Each type of Service has the addresses of those before it.
const SERVICE_TYPES: [&str; 3] = ["ClusterIP", "NodePort", "LoadBalancer"];

/// Reports what the `changes` of `object` lose. True if they remove something that the script must
/// leave in place. `manifest` is as a server would store it.
pub fn find(
    id: &ObjectId,
    manifest: &Node,
    object: &Node,
    changes: &[FieldPath],
    findings: &mut Findings,
) -> bool {
    if let Some((now, then)) =
        object["spec"]["replicas"].as_i64().zip(manifest["spec"]["replicas"].as_i64())
        && then < now
    {
        let hint = format!(
            "give the manifest {now} replicas or leave the field out, or scale the live \
             object first"
        );
        let message = format!("the sync would scale it from {now} to {then}");
        findings.hazard(HazardClass::Serving, Some(id), message, Some(&hint));
    }
    let (class, what, hint, mut lost) = match (id.group.as_str(), id.kind.as_str()) {
        ("", "ConfigMap" | "Secret") => (
            HazardClass::Data,
            "the sync would delete",
            "add each key to the manifest, or do not render this object; if a key may go, \
             remove it from the live object",
            keys(manifest, object),
        ),
        ("", "Service") => (
            HazardClass::Serving,
            "its clients would lose an address by the change of",
            "give the manifest the live value; if the address may go, change the live \
             Service first",
            addresses(&manifest["spec"], &object["spec"]),
        ),
        _ => return false,
    };
    // What another manager added stays. Paths are compared as text, which names a list's entry by
    // its key alone.
    let changed: FxHashSet<String> = changes.iter().map(ToString::to_string).collect();
    lost.retain(|path| {
        (1..=path.0.len())
            .any(|end| changed.contains(&FieldPath(path.0[..end].to_vec()).to_string()))
    });
    if !lost.is_empty() {
        findings.hazard(class, Some(id), format!("{what} {}", some_of(&lost)), Some(hint));
    }
    !lost.is_empty()
}

fn path(section: &str, key: &str, more: impl IntoIterator<Item = Step>) -> FieldPath {
    FieldPath([section, key].map(|key| Step::Key(key.into())).into_iter().chain(more).collect())
}

/// The keys of a Secret or a ConfigMap that its manifest lacks.
fn keys(manifest: &Node, object: &Node) -> Vec<FieldPath> {
    let of_section = |section: &'static str| {
        let lacking = object[section]
            .entries()
            .iter()
            .filter(move |entry| !manifest[section].has(&entry.key));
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
