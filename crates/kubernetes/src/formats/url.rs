//! URLs as Go reads them. The `url` crate follows browsers, which repair and rewrite what a server
//! refuses or keeps.

use std::collections::BTreeMap;

#[derive(Debug, Default, PartialEq)]
pub struct Url {
    pub scheme: String,
    /// With its port.
    pub host: String,
    user: String,
    path: String,
    query: String,
    /// All after the scheme, where that is no path, as in `mailto:a@b`.
    opaque: String,
    fragment: String,
}

/// Whether it is an absolute URL or path.
pub fn is_uri(text: &str) -> bool {
    Url::without_fragment(text).is_some()
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-._~!$&'()*+,;=:".contains(c)
}

/// `None` if a `%` lacks its two digits.
fn decode(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) =
            part.split_at_checked(2).filter(|(digits, _)| super::is_hex(digits, 2))?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    Some(bytes)
}

fn is_host(host: &str) -> bool {
    let is_port = |text: &str| {
        text.is_empty()
            || text
                .strip_prefix(':')
                .is_some_and(|port| port.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let port = if host.starts_with('[') {
        host.rfind(']').map(|end| end + 1)
    } else {
        host.rfind(':').or(Some(host.len()))
    };
    // Only what is not ASCII may be escaped, and the `%` before a zone.
    let is_escape =
        |part: &str| part.starts_with("25") || !part.starts_with(|c: char| c.is_digit(8));
    port.is_some_and(|port| is_port(&host[port..]))
        && host.chars().all(|c| is_plain(c) || "[]<>\"%".contains(c) || !c.is_ascii())
        && decode(host).is_some()
        && host.split('%').skip(1).all(is_escape)
}

impl Url {
    pub fn parse(text: &str) -> Option<Url> {
        let (start, fragment) = text.split_once('#').unwrap_or((text, ""));
        let mut url =
            Url::without_fragment(text).and(decode(fragment)).and(Url::without_fragment(start))?;
        if let Some(path) = url
            .path
            .strip_prefix("//")
            .filter(|path| url.scheme.is_empty() && !path.starts_with('/'))
        {
            url = Url {
                scheme: String::new(),
                query: url.query.clone(),
                ..Url::without_fragment(&format!("a://{path}"))?
            };
        }
        Some(Url { fragment: fragment.to_owned(), ..url })
    }

    fn without_fragment(text: &str) -> Option<Url> {
        if text.contains(|c: char| c.is_ascii_control()) {
            return None;
        }
        let is_scheme = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        };
        let (scheme, rest) =
            text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (mut rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url =
            Url { scheme: scheme.to_ascii_lowercase(), query: query.to_owned(), ..Url::default() };
        if !rest.starts_with('/') && text != "*" {
            return (!scheme.is_empty()).then(|| Url { opaque: rest.to_owned(), ..url });
        }
        if let Some(after) = rest.strip_prefix("//")
            && !scheme.is_empty()
        {
            let authority;
            (authority, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
            let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
            if !is_host(host) || !user.chars().all(|c| is_plain(c) || "%@".contains(c)) {
                return None;
            }
            decode(user)?;
            (url.user, url.host) =
                (user.to_owned(), String::from_utf8_lossy(&decode(host)?).into_owned());
        }
        decode(rest).map(|_| Url { path: rest.to_owned(), ..url })
    }

    /// About its length as text.
    pub fn size(&self) -> usize {
        [
            &self.scheme,
            &self.host,
            &self.user,
            &self.path,
            &self.query,
            &self.opaque,
            &self.fragment,
        ]
        .map(String::len)
        .iter()
        .sum()
    }

    pub fn name_and_port(&self) -> (&str, &str) {
        let (name, port) = self
            .host
            .rsplit_once(':')
            .filter(|(_, port)| !port.contains(']'))
            .unwrap_or((&self.host, ""));
        (name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name), port)
    }

    /// As written, unless something in it needs an escape.
    pub fn escaped_path(&self) -> String {
        if self.path.chars().all(|c| is_plain(c) || "/@[]%".contains(c)) {
            return self.path.clone();
        }
        let escaped = |byte: u8| {
            if byte.is_ascii_alphanumeric() || b"-._~$&+,/:;=@".contains(&byte) {
                char::from(byte).to_string()
            } else {
                format!("%{byte:02X}")
            }
        };
        decode(&self.path).unwrap_or_default().into_iter().map(escaped).collect()
    }

    pub fn parameters(&self) -> BTreeMap<String, Vec<String>> {
        let mut all: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for pair in self.query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')) {
            let text = |part: &str| {
                Some(String::from_utf8_lossy(&decode(&part.replace('+', " "))?).into_owned())
            };
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            if let (Some(key), Some(value)) = (text(key), text(value)) {
                all.entry(key).or_default().push(value);
            }
        }
        all
    }
}
