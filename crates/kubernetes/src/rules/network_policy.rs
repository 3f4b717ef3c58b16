//! Rules for NetworkPolicies.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::{FieldChecks, PORTS};
use super::{address, selector};
use crate::syntax::Syntax;

pub fn check(spec: &Node, report: &mut Report) {
    selector::check(&spec["podSelector"], report);
    report.at_most_items(&spec["policyTypes"], 2);
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec[direction].items() {
            rule["ports"].items().iter().for_each(|item| port(item, report));
            rule[peers].items().iter().for_each(|item| peer(item, report));
        }
    }
}

fn port(entry: &Node, report: &mut Report) {
    let first = &entry["port"];
    let last = &entry["endPort"];
    report.port(first);
    match (first.as_i64(), last.as_i64()) {
        (None, _) => report.forbid(last, "unless `port` is a number", first),
        (Some(start), Some(end)) if end < start => {
            report
                .error(last, format!("must be at least `port` ({start}), not `{end}`"))
                .against(first);
        }
        _ => report.within(last, PORTS),
    }
}

fn peer(peer: &Node, report: &mut Report) {
    let block = &peer["ipBlock"];
    let selectors = [&peer["podSelector"], &peer["namespaceSelector"]];
    if block.is_null() && selectors.iter().all(|node| node.is_null()) {
        report.error(peer, "needs `podSelector`, `namespaceSelector` or `ipBlock`");
    }
    for node in selectors {
        selector::check(node, report);
        if !block.is_null() && !node.is_null() {
            report
                .error(node, "must not be set together with `ipBlock`")
                .against(block)
                .hint("make them two entries of the list");
        }
    }
    let cidr = &block["cidr"];
    report.syntax(cidr, Syntax::Cidr);
    for except in block["except"].items() {
        report.syntax(except, Syntax::Cidr);
        if let (Some(outer), Some(inner)) =
            (address::cidr(cidr.text()), address::cidr(except.text()))
            && !(outer.contains(&inner) && outer.prefix_len() < inner.prefix_len())
        {
            report
                .error(
                    except,
                    format!(
                        "must be a smaller range inside {}, not {}",
                        cidr.quoted(),
                        except.quoted()
                    ),
                )
                .against(cidr);
        }
    }
}
