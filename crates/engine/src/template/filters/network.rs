//! Filters on addresses and ranges, for IPv4 and IPv6 alike.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use minijinja::{Environment, Error, Value};
use opless_data::diagnostic::quote;

use crate::template::stop::refuse;
use crate::template::value;

pub fn register_tests(env: &mut Environment) {
    fn parses<T: std::str::FromStr>(value: &Value) -> bool {
        value.as_str().is_some_and(|text| text.parse::<T>().is_ok())
    }
    env.add_test("ip", parses::<IpAddr>);
    env.add_test("ipv4", parses::<Ipv4Addr>);
    env.add_test("ipv6", parses::<Ipv6Addr>);
    env.add_test("cidr", parses::<IpNet>);
}

fn range(text: &str) -> Result<IpNet, Error> {
    text.parse()
        .map_err(|_| refuse(format!("{} is not a CIDR range, such as 10.0.0.0/16", quote(text))))
}

/// A range, or an address as the range of only itself.
fn address_or_range(text: &str) -> Result<IpNet, Error> {
    let parsed = text.parse::<IpAddr>().map(IpNet::from).or_else(|_| text.parse());
    parsed.map_err(|_| refuse(format!("{} is not an IP address or a CIDR range", quote(text))))
}

/// The address `offset` after the start of `range`, if it is still inside.
fn nth(range: IpNet, offset: u128) -> Option<IpAddr> {
    let address = match range.network() {
        IpAddr::V4(start) => {
            IpAddr::V4(Ipv4Addr::from_bits(start.to_bits().checked_add(offset.try_into().ok()?)?))
        }
        IpAddr::V6(start) => IpAddr::V6(Ipv6Addr::from_bits(start.to_bits().checked_add(offset)?)),
    };
    range.contains(&address).then_some(address)
}

pub fn ip_family(text: &str) -> Result<&'static str, Error> {
    Ok(if address_or_range(text)?.addr().is_ipv4() { "IPv4" } else { "IPv6" })
}

pub fn cidr_host(text: &str, number: u64) -> Result<String, Error> {
    let address = nth(range(text)?, number.into())
        .ok_or_else(|| refuse(format!("{text} has no address number {number}")))?;
    Ok(address.to_string())
}

pub fn cidr_subnet(text: &str, prefix: u8, index: u64) -> Result<String, Error> {
    let missing = || refuse(format!("{text} has no /{prefix} subnet number {index}"));
    Ok(nth_subnet(range(text)?, prefix, index).ok_or_else(missing)?.to_string())
}

fn nth_subnet(whole: IpNet, prefix: u8, index: u64) -> Option<IpNet> {
    if prefix < whole.prefix_len() {
        return None;
    }
    let host_bits = whole.max_prefix_len().checked_sub(prefix)?;
    let size = 1u128.checked_shl(host_bits.into())?;
    let start = nth(whole, size.checked_mul(index.into())?)?;
    IpNet::new(start, prefix).ok()
}

pub fn cidr_prefix(text: &str) -> Result<u8, Error> {
    Ok(range(text)?.prefix_len())
}

pub fn cidr_contains(text: &str, inner: &str) -> Result<bool, Error> {
    Ok(range(text)?.contains(&address_or_range(inner)?))
}

pub fn host_port(host: &str, port: &Value) -> Result<String, Error> {
    let port: u16 = value::scalar_text(port)
        .and_then(|port| port.parse().ok())
        .ok_or_else(|| refuse("the port of `host_port` must be from 0 to 65535"))?;
    Ok(if host.parse::<Ipv6Addr>().is_ok() {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    })
}

/// `{host, port}`, without `port` if the text has none.
pub fn split_host_port(text: &str) -> Result<Value, Error> {
    let unbracketed = |host: &str| Value::from(host.trim_start_matches('[').trim_end_matches(']'));
    let is_bare_ipv6 = text.ends_with(']') || text.parse::<Ipv6Addr>().is_ok();
    match text.rsplit_once(':') {
        Some((host, port)) if !is_bare_ipv6 => {
            let port: u16 =
                port.parse().map_err(|_| refuse(format!("{} is not HOST:PORT", quote(text))))?;
            Ok(Value::from_pairs([("host", unbracketed(host)), ("port", Value::from(port))]))
        }
        _ => Ok(Value::from_pairs([("host", unbracketed(text))])),
    }
}
