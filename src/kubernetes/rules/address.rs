//! IP addresses and ranges as an API server reads them: leading zeros pass, and so do host bits in a range.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;

use super::syntax::Syntax;
use crate::data::diagnostic::Report;
use crate::data::node::Node;

pub fn ip(text: &str) -> Option<IpAddr> {
    as_written(text).map(|ip| ip.to_canonical())
}

pub fn cidr(text: &str) -> Option<IpNet> {
    let (address, prefix) = text.split_once('/')?;
    IpNet::new(as_written(address)?, byte(prefix)?).ok()
}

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
            .error(node, format!("must be an address that other machines can reach, not {}", node.quoted()))
            .hint("loopback, link-local and all-zero addresses are refused");
    }
}

fn as_written(text: &str) -> Option<IpAddr> {
    if text.contains(':') {
        return text.parse().ok();
    }
    let mut parts = text.split('.');
    let mut next = || byte(parts.next()?);
    let ip = Ipv4Addr::new(next()?, next()?, next()?, next()?);
    parts.next().is_none().then_some(ip.into())
}

fn byte(text: &str) -> Option<u8> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
