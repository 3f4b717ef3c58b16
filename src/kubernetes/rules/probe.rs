//! Rules for probes and lifecycle hooks.

use crate::data::diagnostic::Report;
use crate::data::node::Node;
use crate::kubernetes::syntax::Syntax;

/// `kind` is the probe's key in its container.
pub fn check(kind: &str, probe: &Node, report: &mut Report) {
    handler(probe, &["exec", "httpGet", "tcpSocket", "grpc"], report);
    let is_readiness = kind == "readinessProbe";
    for entry in probe.entries() {
        let node = &entry.node;
        match entry.key.as_str() {
            "successThreshold" if !is_readiness && node.as_i64() > Some(1) => {
                report.error(node, format!("must be 1 in a `{kind}`, not {}", node.quoted()));
            }
            "terminationGracePeriodSeconds" if is_readiness => {
                report.forbid(node, "in a `readinessProbe`, which never stops a container", &Node::default());
            }
            "terminationGracePeriodSeconds" => report.at_least(node, 1),
            _ => report.at_least(node, 0),
        }
    }
}

pub fn lifecycle(lifecycle: &Node, pod: &Node, report: &mut Report) {
    for hook in [&lifecycle["postStart"], &lifecycle["preStop"]] {
        handler(hook, &["exec", "httpGet", "tcpSocket", "sleep"], report);
        let (sleep, grace) = (&hook["sleep"]["seconds"], &pod["terminationGracePeriodSeconds"]);
        report.at_least(sleep, 0);
        // A server reads a negative grace period as one second.
        let most = grace.as_i64().map_or(30, |seconds| if seconds < 0 { 1 } else { seconds });
        if sleep.as_i64() > Some(most) {
            let predicate =
                format!("must be at most the pod's `terminationGracePeriodSeconds` ({most}), not {}", sleep.quoted());
            report.error(sleep, predicate).against(grace);
        }
    }
}

fn handler(node: &Node, kinds: &[&str], report: &mut Report) {
    let Some(action) = report.exactly_one(node, kinds) else { return };
    if action.key == "exec" {
        report.require(&action.node, "command");
    }
    report.port(&action.node["port"]);
    for header in action.node["httpHeaders"].items() {
        report.syntax(&header["name"], Syntax::HeaderName);
    }
}
