//! Rules for the security contexts of pods and containers.

use std::ops::RangeInclusive;

use opless_data::diagnostic::Report;
use opless_data::node::{Entry, Node};

use super::field::{FieldChecks, is_true};
use crate::syntax::Syntax;

const IDS: RangeInclusive<i64> = 0..=i32::MAX as i64;

pub fn pod(context: &Node, pod: &Node, report: &mut Report) {
    for entry in context.entries() {
        match entry.key.as_str() {
            "supplementalGroups" => {
                entry.node.items().iter().for_each(|group| report.within(group, IDS))
            }
            "seLinuxChangePolicy" => report.choice(&entry.node, &["Recursive", "MountOption"]),
            "sysctls" => sysctls(&entry.node, pod, report),
            _ => shared(entry, pod, report),
        }
    }
}

pub fn container(context: &Node, pod: &Node, report: &mut Report) {
    for entry in context.entries() {
        let node = &entry.node;
        match entry.key.as_str() {
            "allowPrivilegeEscalation" if node.as_bool() == Some(false) => {
                let privileged = Some(&context["privileged"]).filter(|node| is_true(node));
                let mut added = context["capabilities"]["add"].items().iter();
                if let Some(grant) =
                    privileged.or(added.find(|name| name.text() == "CAP_SYS_ADMIN"))
                {
                    report
                        .error(
                            grant,
                            format!(
                                "must not be {} when `allowPrivilegeEscalation` is false",
                                grant.quoted()
                            ),
                        )
                        .against(node)
                        .hint("set `allowPrivilegeEscalation: true` as well, or do without");
                }
            }
            "procMount"
                if node.text() == "Unmasked" && pod["hostUsers"].as_bool() != Some(false) =>
            {
                report.error(node, "may be `Unmasked` only if the pod sets `hostUsers: false`");
            }
            _ => shared(entry, pod, report),
        }
    }
}

/// A pod that names its operating system cannot use the settings of the other.
pub fn operating_system(pod: &Node, report: &mut Report) {
    let name = &pod["os"]["name"];
    report.choice(name, &["linux", "windows"]);
    let containers = pod["containers"].items().iter().chain(pod["initContainers"].items());
    for entry in containers.chain([pod]).flat_map(|owner| owner["securityContext"].entries()) {
        match (name.text(), entry.key.as_str()) {
            ("linux", "windowsOptions") => report.forbid(&entry.node, "in a Linux pod", name),
            ("windows", "windowsOptions" | "runAsNonRoot") => {}
            ("windows", _) if entry.node.is_list() && entry.node.is_empty() => {}
            ("windows", _) => report.forbid(&entry.node, "in a Windows pod", name),
            _ => {}
        }
    }
    if name.text() == "windows" {
        for key in ["hostUsers", "shareProcessNamespace", "resources"] {
            report.forbid(&pod[key], "in a Windows pod", name);
        }
        for key in ["hostPID", "hostIPC"] {
            report.forbid_nonzero(&pod[key], "in a Windows pod", name);
        }
    }
}

/// A field that pods and containers both have.
fn shared(entry: &Entry, pod: &Node, report: &mut Report) {
    let node = &entry.node;
    match entry.key.as_str() {
        "runAsUser" | "runAsGroup" | "fsGroup" => report.within(node, IDS),
        "seccompProfile" | "appArmorProfile" if node["type"].text() != "Localhost" => {
            report.forbid(&node["localhostProfile"], "unless `type` is `Localhost`", &node["type"]);
        }
        "seccompProfile" if node.has("localhostProfile") => {
            report.syntax(&node["localhostProfile"], Syntax::RelativePath)
        }
        "seccompProfile" | "appArmorProfile" => {
            let profile = report.require(node, "localhostProfile");
            if profile.text() != profile.text().trim() {
                report.error(profile, "must not start or end with white space");
            }
        }
        "windowsOptions" => {
            report.syntax(&node["gmsaCredentialSpecName"], Syntax::Subdomain);
            if !is_true(&pod["hostNetwork"]) {
                report.forbid_nonzero(
                    &node["hostProcess"],
                    "unless `hostNetwork` is true",
                    &pod["hostNetwork"],
                );
            }
        }
        _ => {}
    }
}

fn sysctls(sysctls: &Node, pod: &Node, report: &mut Report) {
    report.distinct_field(sysctls, "name", "sysctl");
    for sysctl in sysctls.items() {
        let name = &sysctl["name"];
        report.syntax(name, Syntax::Sysctl);
        let shared_by = match name.text().split_once(['.', '/']) {
            Some(("net", _)) => "hostNetwork",
            Some((
                "kernel",
                "sem" | "msgmax" | "msgmnb" | "msgmni" | "shmall" | "shmmax" | "shmmni"
                | "shm_rmid_forced",
            )) => "hostIPC",
            Some(("fs", rest)) if rest.starts_with("mqueue") => "hostIPC",
            _ => continue,
        };
        if is_true(&pod[shared_by]) {
            report
                .error(name, format!("would change the node itself, since `{shared_by}` is true"))
                .against(&pod[shared_by]);
        }
    }
}
