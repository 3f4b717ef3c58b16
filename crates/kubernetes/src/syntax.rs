//! The forms that Kubernetes demands of names and other short strings, each with the words that
//! explain it.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;
use opless_data::byte_set::ByteSet;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    /// RFC 1123: `my-name`.
    Label,
    /// RFC 1035: a label that starts with a letter.
    ServiceName,
    /// `my.name`.
    Subdomain,
    /// A subdomain, perhaps after `*.`.
    Host,
    /// What fits between two slashes of a URL.
    PathSegment,
    /// `example.com/My_name`.
    QualifiedName,
    /// A qualified name whose prefix may have capitals.
    AnnotationKey,
    LabelValue,
    PortName,
    /// A key of a ConfigMap or Secret.
    ConfigKey,
    EnvName,
    HeaderName,
    /// A path that stays inside its folder.
    RelativePath,
    /// A relative path that avoids the names that the kubelet keeps for itself.
    VolumeFile,
    /// Any path without `..`.
    DirectPath,
    Sysctl,
    SearchDomain,
    Ip,
    Cidr,
}

impl Syntax {
    pub fn accepts(self, text: &str) -> bool {
        match self {
            Syntax::Label => text.len() <= 63 && is_label(text),
            Syntax::ServiceName => {
                Syntax::Label.accepts(text) && text.as_bytes()[0].is_ascii_lowercase()
            }
            Syntax::Subdomain => text.len() <= 253 && is_dotted(text, &LOWER),
            Syntax::Host => {
                text.len() <= 253
                    && Syntax::Subdomain.accepts(text.strip_prefix("*.").unwrap_or(text))
            }
            Syntax::PathSegment => !matches!(text, "" | "." | "..") && !text.contains(['/', '%']),
            Syntax::QualifiedName => is_qualified(text, &LOWER),
            Syntax::AnnotationKey => is_qualified(text, &ANY_CASE),
            Syntax::LabelValue => text.is_empty() || is_name(text),
            Syntax::PortName => {
                text.len() <= 15
                    && is_label(text)
                    && !text.contains("--")
                    && text.bytes().any(|b| b.is_ascii_lowercase())
            }
            Syntax::ConfigKey => {
                text.len() <= 253
                    && text != "."
                    && !text.starts_with("..")
                    && consists_of(text, |b| {
                        b.is_ascii_alphanumeric() || matches!(b, b'-' | b'_' | b'.')
                    })
            }
            Syntax::EnvName => consists_of(text, |b| matches!(b, b' '..=b'~') && b != b'='),
            Syntax::HeaderName => consists_of(text, |b| b.is_ascii_alphanumeric() || b == b'-'),
            Syntax::RelativePath => !text.starts_with('/') && Syntax::DirectPath.accepts(text),
            Syntax::VolumeFile => {
                !text.is_empty() && !text.starts_with("..") && Syntax::RelativePath.accepts(text)
            }
            Syntax::DirectPath => text.split('/').all(|part| part != ".."),
            Syntax::Sysctl => {
                text.len() <= 253
                    && text.split(['.', '/']).all(|part| is_word(part, &LOWER, &IN_SYSCTL))
            }
            Syntax::SearchDomain => {
                let name = text.strip_suffix('.').unwrap_or(text);
                let is_part = |part: &str| {
                    is_word(part.strip_prefix('_').unwrap_or(part), &LOWER, &IN_SYSCTL)
                };
                text == "." || (name.len() <= 253 && name.split('.').all(is_part))
            }
            Syntax::Ip => ip(text).is_some(),
            Syntax::Cidr => cidr(text).is_some(),
        }
    }

    /// What the text must be, and the advice on how to write one.
    pub fn explain(self) -> (&'static str, &'static str) {
        match self {
            Syntax::Label => (
                "a DNS label",
                "use at most 63 lowercase letters, digits and `-`, with no `-` at either end",
            ),
            Syntax::ServiceName => (
                "a Service name",
                "use at most 63 lowercase letters, digits and `-`; start with a letter, and \
                 do not end with `-`",
            ),
            Syntax::Subdomain => (
                "a DNS name",
                "use at most 253 lowercase letters, digits, `-` and `.`; each part starts \
                 and ends with a letter or digit",
            ),
            Syntax::Host => (
                "a host name",
                "write a lowercase name such as `shop.example.com` or `*.example.com`, with \
                 no port",
            ),
            Syntax::PathSegment => {
                ("usable in a URL", "leave out `/` and `%`, and use more than dots")
            }
            Syntax::QualifiedName | Syntax::AnnotationKey => (
                "a name with an optional prefix",
                "use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit \
                 at both ends, perhaps after a prefix such as `example.com/`",
            ),
            Syntax::LabelValue => (
                "a label value",
                "use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit \
                 at both ends; an annotation takes any text",
            ),
            Syntax::PortName => (
                "a port name",
                "use at most 15 lowercase letters, digits and single `-` between them, with \
                 at least one letter",
            ),
            Syntax::ConfigKey => (
                "a ConfigMap or Secret key",
                "use at most 253 letters, digits, `-`, `_` and `.`, and do not start with `..`",
            ),
            Syntax::EnvName => ("a variable name", "use printable ASCII characters other than `=`"),
            Syntax::HeaderName => ("an HTTP header name", "use letters, digits and `-`"),
            Syntax::RelativePath => ("a relative path", "leave out the leading `/` and any `..`"),
            Syntax::VolumeFile => {
                ("a file name inside the volume", "leave out the leading `/` and any `..`")
            }
            Syntax::DirectPath => ("a path without `..`", "write the path that it leads to"),
            Syntax::Sysctl => ("a sysctl name", "write it like `net.core.somaxconn`"),
            Syntax::SearchDomain => {
                ("a search domain", "write a lowercase name such as `svc.cluster.local`")
            }
            Syntax::Ip => (
                "an IP address",
                "write it like `10.0.0.1` or `fd00::1`, with no prefix length or port",
            ),
            Syntax::Cidr => (
                "a CIDR range",
                "write it like `10.0.0.0/8` or `fd00::/64`; one IPv4 address ends in `/32`",
            ),
        }
    }
}

fn consists_of(text: &str, allowed: impl Fn(u8) -> bool) -> bool {
    !text.is_empty() && text.bytes().all(allowed)
}

static LOWER: ByteSet = ByteSet::LOWERCASE_AND_DIGITS;
static ANY_CASE: ByteSet = ByteSet::ALPHANUMERIC;
static IN_LABEL: ByteSet = ByteSet::LOWERCASE_AND_DIGITS.with(b"-");
static IN_SYSCTL: ByteSet = ByteSet::LOWERCASE_AND_DIGITS.with(b"-_");
static IN_NAME: ByteSet = ByteSet::ALPHANUMERIC.with(b"-_.");

/// Made of `inner` bytes, with one of `ends` at each end.
fn is_word(text: &str, ends: &ByteSet, inner: &ByteSet) -> bool {
    let bytes = text.as_bytes();
    [bytes.first(), bytes.last()].iter().all(|end| end.is_some_and(|end| ends.has(*end)))
        && inner.has_all(bytes)
}

fn is_label(text: &str) -> bool {
    is_word(text, &LOWER, &IN_LABEL)
}

fn is_name(text: &str) -> bool {
    text.len() <= 63 && is_word(text, &ANY_CASE, &IN_NAME)
}

/// Words of `plain` bytes and inner dashes, with a dot between each two.
fn is_dotted(text: &str, plain: &ByteSet) -> bool {
    let last = text.bytes().try_fold(b'.', |last, byte| {
        (plain.has(byte) || (byte == b'-' && last != b'.') || (byte == b'.' && plain.has(last)))
            .then_some(byte)
    });
    last.is_some_and(|last| plain.has(last))
}

fn is_qualified(text: &str, in_prefix: &ByteSet) -> bool {
    match text.bytes().rposition(|byte| byte == b'/') {
        Some(slash) => {
            slash <= 253 && is_dotted(&text[..slash], in_prefix) && is_name(&text[slash + 1..])
        }
        None => is_name(text),
    }
}

/// As an API server reads it: leading zeros pass, and so do host bits in a range.
pub fn ip(text: &str) -> Option<IpAddr> {
    as_written(text).map(|ip| ip.to_canonical())
}

pub fn cidr(text: &str) -> Option<IpNet> {
    let (address, prefix) = text.split_once('/')?;
    IpNet::new(as_written(address)?, byte(prefix)?).ok()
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
    if text.starts_with('+') { None } else { text.parse().ok() }
}
