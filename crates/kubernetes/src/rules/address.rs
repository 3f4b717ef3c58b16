//! Rules on IP addresses.

use std::net::IpAddr;

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::FieldChecks;
use crate::syntax::Syntax;
pub use crate::syntax::{cidr, ip};

/// An address that other machines can reach.
pub fn routable(node: &Node, report: &mut Report) {
    report.syntax(node, Syntax::Ip);
    let Some(ip) = ip(node.text()) else { return };
    let link_local = match ip {
        IpAddr::V4(ip) => ip.is_link_local() || ip.octets().starts_with(&[224, 0, 0]),
        IpAddr::V6(ip) => ip.is_unicast_link_local() || ip.segments()[0] & 0xff0f == 0xff02,
    };
    if link_local || ip.is_loopback() || ip.is_unspecified() {
        report
            .error(
                node,
                format!("must be an address that other machines can reach, not {}", node.quoted()),
            )
            .hint("loopback, link-local and all-zero addresses are refused");
    }
}
