//! Addresses, ranges, URLs, and the forms of names.

use std::net::IpAddr;
use std::rc::Rc;

use ipnet::IpNet;

use super::super::{Budget, CelMap, Outcome, Val};
use super::{Library, mismatch, parsed, pay_for_text};
use crate::formats::{self, Url};
use crate::syntax::Syntax;

pub const LIBRARY: Library = Library(
    "ip/1 isIP/1 isIPv4/1 isIPv6/1 ip.isCanonical/1 family/1 isUnspecified/1 isLoopback/1 \
     isLinkLocalMulticast/1 isLinkLocalUnicast/1 isGlobalUnicast/1 cidr/1 isCIDR/1 \
     isCIDRv4/1 isCIDRv6/1 containsIP/2 containsCIDR/2 masked/1 prefixLength/1 url/1 \
     isURL/1 getScheme/1 getHost/1 getHostname/1 getPort/1 getEscapedPath/1 getQuery/1 \
     validate/2 format.named/1 format.dns1123Label/0 format.dns1123Subdomain/0 \
     format.dns1035Label/0 format.qualifiedName/0 format.dns1123LabelPrefix/0 \
     format.dns1123SubdomainPrefix/0 format.dns1035LabelPrefix/0 format.labelValue/0 \
     format.uri/0 format.uuid/0 format.byte/0 format.date/0 format.datetime/0",
    call,
);

fn call<'a>(name: &str, args: &[Val<'a>], budget: &mut Budget) -> Outcome<'a> {
    use Val::{Bool, Cidr, Int, Ip, Str};
    pay_for_text(args, budget)?;
    let address = |text: &str| parsed(ip(text), "an IP address");
    let range = |text: &str| parsed(cidr(text), "a CIDR range");
    Ok(match (name, args) {
        ("ip", [Str(text)]) => Ip(address(text)?),
        ("ip", [Cidr(range)]) => Ip(range.addr()),
        ("isIP", [Str(text)]) => Bool(ip(text).is_some()),
        ("isIPv4" | "isIPv6", [Str(text)]) => {
            Bool(ip(text).is_some_and(|ip| ip.is_ipv4() == name.ends_with('4')))
        }
        ("ip.isCanonical", [Str(text)]) => Bool(address(text)?.to_string() == **text),
        ("family", [Ip(ip)]) => Int(if ip.is_ipv4() { 4 } else { 6 }),
        ("isUnspecified", [Ip(ip)]) => Bool(ip.is_unspecified()),
        ("isLoopback", [Ip(ip)]) => Bool(ip.is_loopback()),
        ("isLinkLocalMulticast", [Ip(IpAddr::V4(ip))]) => {
            Bool(ip.octets().starts_with(&[224, 0, 0]))
        }
        ("isLinkLocalMulticast", [Ip(IpAddr::V6(ip))]) => Bool(ip.segments()[0] & 0xff0f == 0xff02),
        ("isLinkLocalUnicast", [Ip(ip)]) => Bool(is_link_local(ip)),
        ("isGlobalUnicast", [Ip(ip)]) => {
            let is_broadcast = matches!(ip, IpAddr::V4(ip) if ip.is_broadcast());
            Bool(
                !(ip.is_unspecified()
                    || ip.is_loopback()
                    || ip.is_multicast()
                    || is_link_local(ip)
                    || is_broadcast),
            )
        }
        ("cidr", [Str(text)]) => Cidr(range(text)?),
        ("isCIDR", [Str(text)]) => Bool(cidr(text).is_some()),
        ("isCIDRv4" | "isCIDRv6", [Str(text)]) => {
            Bool(cidr(text).is_some_and(|range| range.addr().is_ipv4() == name.ends_with('4')))
        }
        ("containsIP", [Cidr(outer), Ip(ip)]) => Bool(outer.contains(ip)),
        ("containsIP", [Cidr(outer), Str(text)]) => Bool(outer.contains(&address(text)?)),
        ("containsCIDR", [Cidr(outer), Cidr(inner)]) => Bool(outer.contains(inner)),
        ("containsCIDR", [Cidr(outer), Str(text)]) => Bool(outer.contains(&range(text)?)),
        ("masked", [Cidr(range)]) => Cidr(range.trunc()),
        ("prefixLength", [Cidr(range)]) => Int(range.prefix_len().into()),
        ("url", [Str(text)]) => Val::Url(Rc::new(parsed(Url::parse(text), "a URL")?)),
        ("isURL", [Str(text)]) => Bool(formats::is_uri(text)),
        ("getScheme", [Val::Url(url)]) => Val::text(&url.scheme),
        ("getHost", [Val::Url(url)]) => Val::text(&url.host),
        ("getHostname", [Val::Url(url)]) => Val::text(url.name_and_port().0),
        ("getPort", [Val::Url(url)]) => Val::text(url.name_and_port().1),
        ("getEscapedPath", [Val::Url(url)]) => Val::text(&url.escaped_path()),
        ("getQuery", [Val::Url(url)]) => {
            budget.build_items(url.size())?;
            let entry = |(key, values): (String, Vec<String>)| {
                (Val::text(&key), Val::list(values.iter().map(|value| Val::text(value))))
            };
            Val::Map(CelMap::Made(url.parameters().into_iter().map(entry).collect()))
        }
        ("format.named", [Str(wanted)]) => Val::optional(named(wanted)),
        (_, []) => named(name.trim_start_matches("format.")).ok_or_else(|| mismatch(name, args))?,
        ("validate", [Val::Format(form), Str(text)]) => Val::optional(
            (!has_form(form, text))
                .then(|| Val::list([Val::text(&format!("does not have the form {form}"))])),
        ),
        _ => return Err(mismatch(name, args)),
    })
}

fn named<'a>(wanted: &str) -> Option<Val<'a>> {
    let mut forms =
        LIBRARY.0.split(' ').filter_map(|entry| entry.strip_prefix("format.")?.strip_suffix("/0"));
    forms.find(|form| *form == wanted).map(Val::Format)
}

fn has_form(form: &str, text: &str) -> bool {
    match (form, form.strip_suffix("Prefix")) {
        // The start of a name may end with a dash.
        (_, Some(whole)) if text.len() > 1 && text.ends_with('-') => {
            text.get(..text.len() - 2).is_some_and(|start| has_form(whole, &format!("{start}a")))
        }
        (_, Some(whole)) => has_form(whole, text),
        ("dns1123Label", _) => Syntax::Label.accepts(text),
        ("dns1123Subdomain", _) => Syntax::Subdomain.accepts(text),
        ("dns1035Label", _) => Syntax::ServiceName.accepts(text),
        ("qualifiedName", _) => Syntax::QualifiedName.accepts(text),
        ("labelValue", _) => Syntax::LabelValue.accepts(text),
        _ => formats::lacking(form, text).is_none(),
    }
}

/// An IPv4 address may not be written as an IPv6 one.
fn ip(text: &str) -> Option<IpAddr> {
    text.parse::<IpAddr>().ok().filter(|ip| ip.to_canonical() == *ip)
}

fn cidr(text: &str) -> Option<IpNet> {
    let (address, bits) = text.split_once('/')?;
    IpNet::new(ip(address)?, bits.parse::<u8>().ok().filter(|number| number.to_string() == bits)?)
        .ok()
}

fn is_link_local(ip: &IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}
