//! Rules for probes and lifecycle hooks.

use opless_data::diagnostic::{Report, suggest};
use opless_data::node::Node;

use super::field::{FieldChecks, named};
use crate::syntax::Syntax;

/// `kind` is the probe's key in its container.
pub fn check(kind: &str, probe: &Node, container: &Node, report: &mut Report) {
    handler(probe, &["exec", "httpGet", "tcpSocket", "grpc"], container, report);
    let is_readiness = kind == "readinessProbe";
    for entry in probe.entries() {
        let node = &entry.node;
        match entry.key.as_str() {
            "successThreshold" if !is_readiness && node.as_i64() > Some(1) => {
                report.error(node, format!("must be 1 in a `{kind}`, not {}", node.quoted()));
            }
            "terminationGracePeriodSeconds" if is_readiness => {
                report.forbid(
                    node,
                    "in a `readinessProbe`, which never stops a container",
                    &Node::default(),
                );
            }
            "terminationGracePeriodSeconds" => report.at_least(node, 1),
            _ => report.at_least(node, 0),
        }
    }
}

pub fn lifecycle(lifecycle: &Node, container: &Node, pod: &Node, report: &mut Report) {
    for hook in [&lifecycle["postStart"], &lifecycle["preStop"]] {
        handler(hook, &["exec", "httpGet", "tcpSocket", "sleep"], container, report);
        let sleep = &hook["sleep"]["seconds"];
        let grace = &pod["terminationGracePeriodSeconds"];
        report.at_least(sleep, 0);
        // A server reads a negative grace period as one second.
        let most = grace.as_i64().map_or(30, |seconds| if seconds < 0 { 1 } else { seconds });
        if sleep.as_i64() > Some(most) {
            let predicate = format!(
                "must be at most the pod's `terminationGracePeriodSeconds` ({most}), not {}",
                sleep.quoted()
            );
            report.error(sleep, predicate).against(grace);
        }
    }
}

fn handler(node: &Node, kinds: &[&str], container: &Node, report: &mut Report) {
    let Some(action) = report.exactly_one(node, kinds) else { return };
    if action.key == "exec" {
        report.require(&action.node, "command");
    }
    report.port(&action.node["port"]);
    port_name(&action.node["port"], container, report);
    for header in action.node["httpHeaders"].items() {
        report.syntax(&header["name"], Syntax::HeaderName);
    }
}

/// A server accepts any name, but the kubelet looks for it only among the container's own ports.
fn port_name(port: &Node, container: &Node, report: &mut Report) {
    let Some(name) = port.as_str() else { return };
    let ports = &container["ports"];
    if named(ports, name).is_none() && Syntax::PortName.accepts(name) {
        let hint = suggest(name, ports.items().iter().filter_map(|port| port["name"].as_str()));
        report
            .warning(
                port,
                format!("is {}, but the container has no port of that name", port.quoted()),
            )
            .hint(hint.unwrap_or_else(|| {
                "use a name from the container's `ports`, or a number".to_owned()
            }));
    }
}
