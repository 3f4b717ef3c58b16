//! Which proxy leads to a server, by the rules of Go's HTTP client, which kubectl and docker use.
//! No message quotes a proxy's URL, since it may hold a password.

use std::env;
use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

/// A cluster's own `proxy-url` holds whatever the environment says.
pub fn choose(own: Option<&str>, server: &Uri) -> Result<Option<Uri>, String> {
    let variable = |name: &str| {
        [name.to_owned(), name.to_lowercase()]
            .iter()
            .find_map(|name| env::var(name).ok().filter(|set| !set.is_empty()))
    };
    let name = if server.scheme_str() == Some("https") { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    match (own, variable(name)) {
        (Some(own), _) => parse(own).map(Some).map_err(|why| format!("its `proxy-url` {why}")),
        (None, Some(set)) if !is_exempt(server, &variable("NO_PROXY").unwrap_or_default()) => {
            parse(&set).map(Some).map_err(|why| format!("{name} {why}"))
        }
        (None, _) => Ok(None),
    }
}

fn parse(text: &str) -> Result<Uri, &'static str> {
    const NO_URL: &str = "is no http, https or socks5 URL";
    let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
    let url: Uri = format!("{scheme}://{rest}").parse().map_err(|_| NO_URL)?;
    match (url.scheme_str(), url.authority().ok_or(NO_URL)?) {
        (Some("socks5" | "socks5h"), authority) if authority.as_str().contains('@') => {
            Err("has a user, and opless cannot log in to a SOCKS5 proxy")
        }
        (Some("socks5" | "socks5h"), authority) if authority.port().is_none() => {
            format!("socks5://{authority}:1080").parse().map_err(|_| NO_URL)
        }
        (Some("http" | "https" | "socks5" | "socks5h"), _) => Ok(url),
        _ => Err(NO_URL),
    }
}

/// Whether `server` is this machine, or is in `list`. An entry that means nothing is skipped.
fn is_exempt(server: &Uri, list: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let port =
        server.port_u16().unwrap_or(if server.scheme_str() == Some("https") { 443 } else { 80 });
    let address = host.parse::<IpAddr>().ok();
    let matches = |entry: &str| {
        if let Ok(network) = entry.parse::<IpNet>() {
            return address.is_some_and(|address| network.contains(&address));
        }
        let name = match entry.rsplit_once(':') {
            _ if entry.parse::<IpAddr>().is_ok() => entry,
            Some((name, only)) if only.is_empty() || only == port.to_string() => {
                name.trim_matches(['[', ']'])
            }
            Some(_) => return false,
            None => entry,
        };
        match (address, name.strip_prefix("*.").or(name.strip_prefix('.'))) {
            _ if entry == "*" => true,
            (Some(address), _) => name.parse() == Ok(address),
            (None, Some(domain)) => host.ends_with(&format!(".{domain}")),
            (None, None) => {
                !name.is_empty() && (host == name || host.ends_with(&format!(".{name}")))
            }
        }
    };
    let is_local = host == "localhost" || address.is_some_and(|address| address.is_loopback());
    is_local || list.to_lowercase().split(',').map(str::trim).any(matches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (server, exempt, proxied) in [
            (
                "https://api.example.com",
                "*|example.com,|,, .Example.com|*.example.com|api.example.com:443|no \
                 such/thing,com",
                "|,|ample.com|.api.example.com|example.com:6443|10.0.0.0/8|:443",
            ),
            (
                "https://192.0.2.5:6443",
                "192.0.2.5,|192.0.2.0/24|192.0.2.5:6443|a,*",
                "2.5|192.0.2.5:443|192.0.3.0/24",
            ),
            (
                "https://[2001:db8::1]",
                "2001:db8:0::1|[2001:db8::1]:443|2001:db8::/32",
                "2001:db8::2|[2001:db8::1]:1",
            ),
        ] {
            let server = Uri::from_static(server);
            exempt
                .split('|')
                .for_each(|list| assert!(is_exempt(&server, list), "{server} is in {list}"));
            proxied
                .split('|')
                .for_each(|list| assert!(!is_exempt(&server, list), "{server} is not in {list}"));
        }
        for local in ["http://localhost:8001", "https://127.0.0.2", "https://[::1]:6443"] {
            assert!(is_exempt(&Uri::from_static(local), ""));
        }
    }

    #[test]
    fn a_proxy_has_a_default_scheme_and_port() {
        assert_eq!(parse("proxy.example.com:3128").unwrap(), "http://proxy.example.com:3128/");
        assert_eq!(
            parse("socks5://proxy.example.com").unwrap(),
            "socks5://proxy.example.com:1080/"
        );
        assert!(
            parse("ftp://proxy.example.com").is_err()
                && parse("socks5://a:b@proxy.example.com").is_err()
        );
    }
}
