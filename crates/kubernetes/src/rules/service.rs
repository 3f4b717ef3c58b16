//! Rules for Services and Endpoints.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::{FieldChecks, PORTS, is_zero, text_key, text_or};
use super::{Rules, address, meta};
use crate::syntax::Syntax;

const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
const ONLY_BALANCERS: &str = "unless `type` is `LoadBalancer`";

pub fn check(object: &Node, rules: &Rules, report: &mut Report) {
    let spec = report.require(object, "spec");
    let type_node = &spec["type"];
    let kind = text_or(type_node, "ClusterIP");
    if kind == "ExternalName" {
        external_name(spec, report);
    } else {
        cluster_ips(spec, kind, report);
    }
    for entry in spec.entries() {
        let node = &entry.node;
        match entry.key.as_str() {
            "ports" => ports(node, type_node, report),
            "selector" => meta::labels(node, report),
            "externalIPs" => node.items().iter().for_each(|ip| address::routable(ip, report)),
            "sessionAffinityConfig" if spec["sessionAffinity"].text() == "ClientIP" => {
                report.within(&node["clientIP"]["timeoutSeconds"], 1..=86400);
            }
            "trafficDistribution" => {
                report.choice(node, &["PreferClose", "PreferSameZone", "PreferSameNode"])
            }
            "externalTrafficPolicy"
                if kind == "ExternalName"
                    || (kind == "ClusterIP" && spec["externalIPs"].is_empty()) =>
            {
                report.forbid_nonzero(
                    node,
                    "unless `type` is `NodePort` or `LoadBalancer`, or there are `externalIPs`",
                    type_node,
                );
            }
            "healthCheckNodePort" if kind != "LoadBalancer" => {
                report.forbid_nonzero(node, ONLY_BALANCERS, type_node)
            }
            "healthCheckNodePort" if spec["externalTrafficPolicy"].text() != "Local" => {
                report.forbid_nonzero(
                    node,
                    "unless `externalTrafficPolicy` is `Local`",
                    &spec["externalTrafficPolicy"],
                );
            }
            "allocateLoadBalancerNodePorts" | "loadBalancerClass" if kind != "LoadBalancer" => {
                report.forbid(node, ONLY_BALANCERS, type_node);
            }
            "loadBalancerClass" => report.syntax(node, Syntax::QualifiedName),
            "loadBalancerSourceRanges" if kind != "LoadBalancer" => {
                report.forbid_nonzero(node, ONLY_BALANCERS, type_node)
            }
            "loadBalancerSourceRanges" => {
                node.items()
                    .iter()
                    .for_each(|range| report.syntax_of(range, range.text().trim(), Syntax::Cidr));
            }
            _ => {}
        }
    }

    let ranges = &object["metadata"]["annotations"][SOURCE_RANGES];
    if !ranges.is_null() && spec["loadBalancerSourceRanges"].is_empty() {
        if kind != "LoadBalancer" {
            report.forbid(ranges, ONLY_BALANCERS, type_node);
        } else if !ranges.text().trim().is_empty() {
            ranges
                .text()
                .split(',')
                .for_each(|range| report.syntax_of(ranges, range.trim(), Syntax::Cidr));
        }
    }
    node_port_numbers(spec, rules, report);
}

/// The NodePorts that a Service pins.
pub fn node_ports(spec: &Node) -> impl Iterator<Item = (i64, &Node)> {
    let allocates = matches!(spec["type"].text(), "NodePort" | "LoadBalancer");
    let nodes = spec["ports"]
        .items()
        .iter()
        .map(|port| &port["nodePort"])
        .chain([&spec["healthCheckNodePort"]]);
    nodes
        .filter(move |node| allocates && !is_zero(node))
        .filter_map(|node| Some((node.as_i64()?, node)))
}

pub fn endpoints(object: &Node, report: &mut Report) {
    for subset in object["subsets"].items() {
        let ready = subset["addresses"].items();
        let unready = subset["notReadyAddresses"].items();
        if ready.is_empty() && unready.is_empty() {
            report
                .error(subset, "needs `addresses` or `notReadyAddresses`")
                .hint("leave out a subset that has no address");
        }
        for address in ready.iter().chain(unready) {
            address::routable(&address["ip"], report);
            report.syntax_if_set(&address["hostname"], Syntax::Label);
            report.syntax(&address["nodeName"], Syntax::Subdomain);
        }
        port_basics(&subset["ports"], report);
    }
}

fn port_basics(ports: &Node, report: &mut Report) {
    for port in ports.items() {
        if ports.items().len() > 1 && is_zero(&port["name"]) {
            report.error(port, "needs a `name`, since there are several ports");
        }
        report.syntax_if_set(&port["name"], Syntax::Label);
        report.within(&port["port"], PORTS);
        report.syntax(&port["appProtocol"], Syntax::QualifiedName);
    }
}

fn ports(ports: &Node, type_node: &Node, report: &mut Report) {
    port_basics(ports, report);
    report.distinct_field(ports, "name", "port name");
    for port in ports.items() {
        report.protocol_key(port);
        if !is_zero(&port["targetPort"]) {
            report.port(&port["targetPort"]);
        }
        if text_or(type_node, "ClusterIP") == "ClusterIP" {
            report.forbid_nonzero(
                &port["nodePort"],
                "unless `type` is `NodePort` or `LoadBalancer`",
                type_node,
            );
        }
    }
    report.distinct(ports.items().iter(), "NodePort", |port| {
        let number = port["nodePort"].as_i64().filter(|number| *number != 0)?;
        Some(((number, text_or(&port["protocol"], "TCP")), &port["nodePort"]))
    });
    if text_or(type_node, "ClusterIP") != "ExternalName" {
        shared_node_ports(ports.items(), report);
    }
}

/// Two protocols can share a NodePort, but a server allocates it twice unless they share `port` as
/// well.
fn shared_node_ports(ports: &[Node], report: &mut Report) {
    // Only a port that is not TCP starts a search, which keeps long lists cheap.
    for port in ports
        .iter()
        .filter(|port| !is_zero(&port["nodePort"]) && text_or(&port["protocol"], "TCP") != "TCP")
    {
        let clashes = |other: &&Node| {
            other["nodePort"] == port["nodePort"]
                && other["port"] != port["port"]
                && other["protocol"] != port["protocol"]
        };
        if let Some(other) = ports.iter().find(clashes) {
            report
                .error(
                    &port["nodePort"],
                    format!(
                        "repeats the NodePort {} for another `port`",
                        port["nodePort"].quoted()
                    ),
                )
                .against(&other["nodePort"])
                .hint("two protocols can share a NodePort only if they have the same `port`");
        }
    }
}

fn node_port_numbers(spec: &Node, rules: &Rules, report: &mut Report) {
    let range = &rules.node_ports;
    let health = &spec["healthCheckNodePort"];
    for (number, node) in node_ports(spec) {
        if !range.contains(&number) {
            report
                .error(
                    node,
                    format!(
                        "must be in the NodePort range {}-{}, not `{number}`",
                        range.start(),
                        range.end()
                    ),
                )
                .hint("if the cluster has another range, set `nodePortRange` in opless.yaml");
        } else if node == health && !std::ptr::eq(node, health) {
            report
                .error(health, format!("repeats the NodePort `{number}`"))
                .against(node)
                .hint("change or remove one of the two");
        }
    }
}

fn external_name(spec: &Node, report: &mut Report) {
    let name = report.require(spec, "externalName");
    if let Some(text) = name.as_str() {
        report.syntax_of(name, text.strip_suffix('.').unwrap_or(text), Syntax::Subdomain);
    }
    for key in ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
        report.forbid_nonzero(&spec[key], "when `type` is `ExternalName`", &spec["type"]);
    }
}

fn cluster_ips(spec: &Node, kind: &str, report: &mut Report) {
    let first = &spec["clusterIP"];
    let all = &spec["clusterIPs"];
    let families = &spec["ipFamilies"];
    let headless = first.text() == "None";
    if !headless {
        report.require(spec, "ports");
        report.syntax_if_set(first, Syntax::Ip);
        all.items().iter().skip(1).for_each(|ip| report.syntax(ip, Syntax::Ip));
    } else if kind != "ClusterIP" {
        report
            .error(first, format!("must not be `None` when `type` is `{kind}`"))
            .against(&spec["type"]);
    }
    if let Some(ip) = all.items().first().filter(|ip| is_zero(first) || *ip != first) {
        report.error(ip, "must also be given as `clusterIP`").against(first);
    }
    report.at_most_items(all, if headless { 1 } else { 2 });
    report.distinct(families.items().iter(), "family", text_key);
    families.items().iter().for_each(|family| report.choice(family, &["IPv4", "IPv6"]));

    let ips = if all.is_empty() { std::slice::from_ref(first) } else { all.items() };
    let family_of =
        |node: &Node| address::ip(node.text()).map(|ip| if ip.is_ipv4() { "IPv4" } else { "IPv6" });
    for (ip, family) in ips.iter().zip(families.items()) {
        if family_of(ip).is_some_and(|actual| actual != family.text()) {
            report
                .error(
                    ip,
                    format!("is no {} address, which `ipFamilies` asks for", family.quoted()),
                )
                .against(family);
        }
    }
    if let [one, other] = ips
        && family_of(one).is_some()
        && family_of(one) == family_of(other)
    {
        report.error(other, "must be of the other IP family than the first address").against(one);
    }
    let policy = &spec["ipFamilyPolicy"];
    let default =
        if headless && spec["selector"].is_empty() { "RequireDualStack" } else { "SingleStack" };
    if text_or(policy, default) == "SingleStack"
        && let Some(list) = [all, families].into_iter().find(|list| list.items().len() == 2)
    {
        report
            .error(
                list,
                "may have two entries only if `ipFamilyPolicy` is `PreferDualStack` or \
                 `RequireDualStack`",
            )
            .against(policy);
    }
}
