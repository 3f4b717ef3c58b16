//! The `format`s of strings that an API server checks, as loosely or as strictly as it does.

mod time;
mod url;

use std::net::Ipv6Addr;
use std::sync::LazyLock;

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use regex::Regex;

pub use time::{date, duration, go_duration, timestamp};
pub use url::{Url, is_uri};

use crate::syntax::Syntax;

/// What `text` would have to be, if it does not have `format`. An unknown format takes any text.
pub fn lacking(format: &str, text: &str) -> Option<&'static str> {
    let (fits, expected) = match format.replace('-', "").as_str() {
        "byte" => (
            !text.is_empty()
                && text.len().is_multiple_of(4)
                && !text.contains(['\n', '\r'])
                && base64(text).is_some(),
            "base64",
        ),
        "ipv4" => (Syntax::Ip.accepts(text) && text.contains('.'), "an IPv4 address"),
        "ipv6" => (text.parse::<Ipv6Addr>().is_ok(), "an IPv6 address"),
        "cidr" => (Syntax::Cidr.accepts(text), "a CIDR range, such as 10.0.0.0/16"),
        "datetime" => (time::is_date_time(text), "a time, such as 2030-01-02T03:04:05Z"),
        "date" => (date(text).is_some(), "a date, such as 2030-01-02"),
        "duration" => (duration(text).is_some(), "a duration, such as 1h30m"),
        "uri" => (is_uri(text), "an absolute URL or path"),
        "email" => (is_email(text), "an email address"),
        "hostname" => (is_host_name(text), "a host name"),
        "mac" => (is_mac(text), "a MAC address"),
        "uuid" => (uuid(text).is_some(), "a UUID"),
        "uuid3" => (uuid(text).is_some_and(|(version, _)| version == b'3'), "a UUID of version 3"),
        "uuid4" => (uuid(text) == Some((b'4', true)), "a UUID of version 4"),
        "uuid5" => (uuid(text) == Some((b'5', true)), "a UUID of version 5"),
        "bsonobjectid" => (is_hex(text, 24), "24 hexadecimal digits"),
        "isbn" => (is_isbn(text, 10) || is_isbn(text, 13), "an ISBN"),
        "isbn10" => (is_isbn(text, 10), "an ISBN of 10 digits"),
        "isbn13" => (is_isbn(text, 13), "an ISBN of 13 digits"),
        "creditcard" => (is_card(text), "a credit card number"),
        "ssn" => (is_ssn(text), "a social security number"),
        "hexcolor" => (
            [3, 6].iter().any(|count| is_hex(text.strip_prefix('#').unwrap_or(text), *count)),
            "a colour, such as #ff8800",
        ),
        "rgbcolor" => (is_rgb(text), "a colour, such as rgb(255,136,0)"),
        _ => return None,
    };
    (!fits).then_some(expected)
}

/// Line breaks are skipped, and the padding may be left out.
pub fn base64(text: &str) -> Option<Vec<u8>> {
    const CONFIG: GeneralPurposeConfig = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent);
    static ENGINE: LazyLock<GeneralPurpose> =
        LazyLock::new(|| GeneralPurpose::new(&base64::alphabet::STANDARD, CONFIG));
    ENGINE.decode(text.replace(['\n', '\r'], "")).ok()
}

fn is_hex(text: &str, count: usize) -> bool {
    text.len() == count && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Its version, and whether it is of the usual variant. Each dash may be left out.
fn uuid(text: &str) -> Option<(u8, bool)> {
    let mut rest = text;
    let mut group = |count: usize| {
        let (digits, after) =
            rest.split_at_checked(count).filter(|(digits, _)| is_hex(digits, count))?;
        rest = if count < 12 { after.strip_prefix('-').unwrap_or(after) } else { after };
        digits.bytes().next()
    };
    let [_, _, version, variant, _] = [group(8)?, group(4)?, group(4)?, group(4)?, group(12)?];
    rest.is_empty().then(|| (version, b"89abAB".contains(&variant)))
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(mark, width)| {
        text.split(mark).all(|group| is_hex(group, width))
            && matches!(text.split(mark).count() * width, 12 | 16 | 40)
    })
}

fn is_host_name(text: &str) -> bool {
    static LETTERS: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^[-.0-9\p{S}\p{L}]+$").ok());
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
    let is_label = |label: &str| (1..=63).contains(&label.len()) && !label.starts_with('-');
    let has_shape = match text.rsplit_once('.') {
        // A name with no dot may have a dash only as its second character.
        None => is_label(text) && !text.chars().skip(2).any(|c| c == '-'),
        Some((_, last)) => {
            text.split('.').all(|label| is_label(label) && !label.ends_with('-'))
                && last.chars().count() > 1
                && last.chars().all(char::is_alphabetic)
        }
    };
    text.len() <= 255
        && has_shape
        && (is_plain || LETTERS.as_ref().is_some_and(|letters| letters.is_match(text)))
}

/// `a@b`, perhaps as `Name <a@b>` or before a comment.
fn is_email(text: &str) -> bool {
    let is_atoms = |text: &str| {
        text.split('.').all(|atom| {
            !atom.is_empty()
                && !atom.contains(|c: char| c <= ' ' || "()<>[]:;@\\,\"\x7f".contains(c))
        })
    };
    let is_within = |text: &str, open: char, close: char| {
        text.len() > 2 && text.starts_with(open) && text.ends_with(close)
    };
    let text = text.trim_matches([' ', '\t']);
    let text = match text.rsplit_once('(') {
        Some((before, _)) if text.ends_with(')') => before.trim_end(),
        _ => text,
    };
    let address = text
        .strip_suffix('>')
        .and_then(|text| text.rsplit_once('<'))
        .map_or(text, |(_, address)| address);
    address.rsplit_once('@').is_some_and(|(user, domain)| {
        let user = user.trim_start();
        let domain = domain.trim_start();
        (is_atoms(user) || is_within(user, '"', '"'))
            && (is_atoms(domain) || is_within(domain, '[', ']'))
    })
}

fn is_isbn(text: &str, length: usize) -> bool {
    let digits = text.chars().filter(|c| *c != '-' && !c.is_ascii_whitespace()).enumerate();
    let digits = digits
        .map(|(at, c)| if (c, at, length) == ('X', 9, 10) { Some(10) } else { c.to_digit(10) });
    digits.collect::<Option<Vec<u32>>>().filter(|digits| digits.len() == length).is_some_and(
        |digits| match length {
            10 => digits
                .iter()
                .zip(1..)
                .map(|(digit, weight)| digit * weight)
                .sum::<u32>()
                .is_multiple_of(11),
            _ => digits
                .iter()
                .zip([1, 3].iter().cycle())
                .map(|(digit, weight)| digit * weight)
                .sum::<u32>()
                .is_multiple_of(10),
        },
    )
}

fn is_card(text: &str) -> bool {
    let digits: Vec<u32> = text.chars().filter_map(|c| c.to_digit(10)).collect();
    let has_issuer = matches!(
        (&digits[..], digits.len()),
        ([4, ..], 13 | 16)
            | ([5, 1..=5, ..] | [6, 0, 1, 1, ..] | [6, 5, ..] | [3, 5, ..], 16)
            | ([3, 4 | 7, ..] | [2, 1, 3, 1, ..] | [1, 8, 0, 0, ..], 15)
            | ([3, 0, 0..=5, ..] | [3, 6 | 8, ..], 14)
    );
    let weighted =
        digits.iter().rev().zip([1, 2].iter().cycle()).map(|(digit, weight)| digit * weight);
    has_issuer && weighted.map(|number| number / 10 + number % 10).sum::<u32>().is_multiple_of(10)
}

fn is_ssn(text: &str) -> bool {
    text.split(['-', ' ']).map(|group| if is_digits(group) { group.len() } else { 0 }).eq([3, 2, 4])
}

fn is_rgb(text: &str) -> bool {
    let is_level = |part: &str| part.parse::<u8>().is_ok_and(|level| level.to_string() == part);
    let inside = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
    inside.is_some_and(|inside| {
        inside.split(',').map(|part| is_level(part.trim_ascii())).eq([true; 3])
    })
}
