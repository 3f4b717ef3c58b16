//! Rules for one container: its image, ports, mounts and devices.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::{FieldChecks, PORTS, either, is_true, is_zero, named, text_or};
use super::pod::Pod;
use super::{env, probe, resources, security};
use crate::syntax::Syntax;

pub fn check(container: &Node, pod: Pod, report: &mut Report) {
    if container.has("image") {
        report.require(container, "image");
    } else {
        report.error(container, "needs the field `image`").hint(
            "if an overlay or patch is meant for an existing container, it must use that \
                 container's name",
        );
    }
    for entry in container.entries() {
        let node = &entry.node;
        match entry.key.as_str() {
            "name" => report.syntax(node, Syntax::Label),
            "ports" => ports(node, pod, report),
            "env" => node.items().iter().for_each(|item| env::variable(item, report)),
            "envFrom" => node.items().iter().for_each(|item| env::source(item, report)),
            "resources" => resources::of_container(node, pod.spec, report),
            "livenessProbe" | "readinessProbe" | "startupProbe" => {
                probe::check(&entry.key, node, container, report)
            }
            "lifecycle" => probe::lifecycle(node, container, pod.spec, report),
            "securityContext" => security::container(node, pod.spec, report),
            "volumeMounts" => {
                node.items().iter().for_each(|item| mount(item, container, pod, report))
            }
            "volumeDevices" => devices(node, container, pod, report),
            "resizePolicy" => resize_policy(node, report),
            _ => {}
        }
    }
}

fn ports(ports: &Node, pod: Pod, report: &mut Report) {
    report.distinct_field(ports, "name", "port name");
    for port in ports.items() {
        let inside = &port["containerPort"];
        let outside = &port["hostPort"];
        report.syntax_if_set(&port["name"], Syntax::PortName);
        report.within(inside, PORTS);
        report.protocol_key(port);
        if !is_zero(outside) {
            report.within(outside, PORTS);
            if outside != inside && is_true(&pod.spec["hostNetwork"]) {
                report
                    .error(outside, "must equal `containerPort` when `hostNetwork` is true")
                    .against(&pod.spec["hostNetwork"]);
            }
        }
    }
}

/// Whether the volume that `name` refers to is a claim. Reports it if there is none.
fn find_volume(name: &Node, pod: Pod, report: &mut Report) -> Option<bool> {
    let claim_names = pod.claims.items().iter().map(|claim| claim["metadata"]["name"].text());
    if claim_names.clone().any(|claim| claim == name.text()) {
        return Some(true);
    }
    let volumes = &pod.spec["volumes"];
    let volume = named(volumes, name.text());
    if volume.is_none() && !name.is_null() {
        let known: Vec<_> = volumes
            .items()
            .iter()
            .map(|volume| volume["name"].text())
            .chain(claim_names)
            .take(20)
            .collect();
        let other =
            if known.is_empty() { String::new() } else { format!(", or use {}", either(&known)) };
        report
            .error(name, format!("is {}, but the pod has no such volume", name.quoted()))
            .against(volumes)
            .hint(format!("add the volume, or remove this entry{other}"));
    }
    volume.map(|volume| volume.has("persistentVolumeClaim") || volume.has("ephemeral"))
}

fn mount(mount: &Node, container: &Node, pod: Pod, report: &mut Report) {
    find_volume(&mount["name"], pod, report);
    report.require(mount, "mountPath");
    let sub_path = report
        .at_most_one(mount, |entry| entry.key.starts_with("subPath") && !is_zero(&entry.node));
    if let Some(entry) = sub_path {
        report.syntax(&entry.node, Syntax::RelativePath);
    }
    let propagation = &mount["mountPropagation"];
    let recursive = &mount["recursiveReadOnly"];
    if propagation.text() == "Bidirectional"
        && !is_true(&container["securityContext"]["privileged"])
    {
        report.error(propagation, "may be `Bidirectional` only in a privileged container");
    }
    report.choice(recursive, &["Disabled", "IfPossible", "Enabled"]);
    if matches!(recursive.text(), "IfPossible" | "Enabled") {
        if !is_true(&mount["readOnly"]) {
            report.forbid(recursive, "unless `readOnly` is true", &mount["readOnly"]);
        } else if text_or(propagation, "None") != "None" {
            report.forbid(recursive, "unless `mountPropagation` is `None`", propagation);
        }
    }
}

fn devices(devices: &Node, container: &Node, pod: Pod, report: &mut Report) {
    report.distinct_field(devices, "name", "volume");
    for device in devices.items() {
        let name = &device["name"];
        let path = &device["devicePath"];
        if find_volume(name, pod, report) == Some(false) {
            report.error(name, "must name a `persistentVolumeClaim` or `ephemeral` volume");
        }
        report.required_syntax(device, "devicePath", Syntax::DirectPath);
        let mut mounts = container["volumeMounts"].items().iter();
        if let Some(mount) =
            mounts.find(|mount| mount["name"] == *name || mount["mountPath"] == *path)
        {
            report
                .error(device, "uses a volume or path that is in `volumeMounts` too")
                .against(mount);
        }
    }
    if pod.spec["hostUsers"].as_bool() == Some(false) {
        report.forbid_nonzero(devices, "when `hostUsers` is false", &pod.spec["hostUsers"]);
    }
}

fn resize_policy(policies: &Node, report: &mut Report) {
    report.distinct_field(policies, "resourceName", "resource");
    for policy in policies.items() {
        report.choice(&policy["resourceName"], &["cpu", "memory"]);
        report.choice(&policy["restartPolicy"], &["NotRequired", "RestartContainer"]);
    }
}
