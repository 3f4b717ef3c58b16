//! Says why a request to a registry failed, and whether another try may go better. A server's own
//! text and a full address are left out, since they could hold a login or a token.

use std::error::Error;
use std::io;
use std::time::SystemTime;

use opless_data::diagnostic::{Diagnostic, quote};
use reqwest::header::RETRY_AFTER;
use reqwest::{StatusCode, Url};
use rustls::CertificateError;
use serde_json::Value as Json;

use super::connection::{Answer, Connection, proxy_for};
use super::login::Login;
use crate::fetch::transfer::{SILENCE, TransferFailure};
use crate::files::describe;
use crate::net::tls;

/// The most seconds that opless waits when a server asks it to.
const LONGEST_PAUSE: u32 = 60;
const PLAIN_HINT: &str = "for a registry without TLS, add `--plain-http`";

impl Answer {
    /// The code of the first error in the body, such as `NAME_UNKNOWN`.
    fn error_code(&self) -> Option<String> {
        let said: Json = serde_json::from_slice(&self.body).ok()?;
        let code = said["errors"][0]["code"].as_str()?;
        code.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_').then(|| code.to_owned())
    }

    /// The status, or the one that goes with the error's code. Some registries say 400 to anything.
    pub fn meaning(&self) -> StatusCode {
        if self.status != StatusCode::BAD_REQUEST {
            return self.status;
        }
        match self.error_code().as_deref() {
            Some("UNAUTHORIZED" | "DENIED") => StatusCode::FORBIDDEN,
            Some("MANIFEST_UNKNOWN" | "NAME_UNKNOWN" | "NOT_FOUND") => StatusCode::NOT_FOUND,
            Some("TOOMANYREQUESTS") => StatusCode::TOO_MANY_REQUESTS,
            _ => self.status,
        }
    }

    /// The seconds until the time in `Retry-After`, which is a number of them or a date.
    fn pause(&self) -> Option<u32> {
        let stated = self.header(RETRY_AFTER.as_str())?;
        stated.parse().ok().or_else(|| {
            let date = chrono::DateTime::parse_from_rfc2822(stated).ok()?;
            let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs();
            date.timestamp().checked_sub_unsigned(now)?.try_into().ok()
        })
    }
}

/// The failure that `answer` is, if it says nothing of the login or the repository.
pub fn of_status(server: &str, answer: &Answer) -> TransferFailure {
    let status = answer.meaning();
    let error = if status == StatusCode::TOO_MANY_REQUESTS {
        Diagnostic::error(format!("{server} limits the rate of requests"))
            .hint("try again later, or log in")
    } else {
        let code = answer.error_code().map_or(String::new(), |code| format!(": {}", quote(&code)));
        Diagnostic::error(format!(
            "{server} answers with the HTTP status {}{code}",
            status.as_u16()
        ))
    };
    let pause = answer.pause().unwrap_or_default();
    match status.as_u16() {
        408 | 429 | 500.. if pause > LONGEST_PAUSE => {
            error.hint(format!("it asks to wait {pause} seconds")).into()
        }
        408 | 429 | 500.. => TransferFailure { pause, ..TransferFailure::passing(error) },
        _ => error.into(),
    }
}

impl Connection<'_> {
    pub fn require_success(&self, answer: Answer) -> Result<Answer, TransferFailure> {
        let Connection { host, repository, .. } = self;
        let is_own = self.is_registry(&answer.url);
        Err(match answer.meaning().as_u16() {
            200..300 if answer.is_too_long => self.is_no_registry().into(),
            200..300 => return Ok(answer),
            401 | 403 if is_own => self.refuses_access().into(),
            404 if is_own => {
                Diagnostic::error(format!("{host} has no repository {repository}")).into()
            }
            _ => of_status(&self.name_of(&answer.url), &answer),
        })
    }

    pub fn refuses_access(&self) -> Diagnostic {
        let Connection { host, repository, .. } = self;
        let why = match self.login.get() {
            Some(Login::Missing(why)) => why,
            Some(_) => "Docker's login for it is wrong, or has too few rights",
            None => "it asks for no login",
        };
        Diagnostic::error(format!("{host} refuses access to {repository}: {why}"))
            .hint(format!("check the repository's name, and run `docker login {host}`"))
    }

    pub fn is_no_registry(&self) -> Diagnostic {
        Diagnostic::error(format!("{} does not answer as an OCI registry does", self.host))
    }

    pub fn damaged(&self, why: &str) -> TransferFailure {
        let message = format!("the transfer with {} was cut short or damaged: {why}", self.host);
        TransferFailure::passing(Diagnostic::error(message))
    }

    /// The server at `url`, in messages.
    fn name_of(&self, url: &Url) -> String {
        if self.is_registry(url) {
            self.host.to_owned()
        } else {
            format!("{}, which {} uses,", url.host_str().unwrap_or_default(), self.host)
        }
    }

    /// The failure of a request to `url` that got no whole answer.
    pub fn broken(&self, url: &Url, error: &reqwest::Error) -> TransferFailure {
        let mut server = self.name_of(url);
        let is_proxied = matches!(proxy_for(url), Ok(Some(_)));
        if is_proxied {
            server += &format!(" through the proxy in {}_PROXY", url.scheme().to_uppercase());
        }
        let cannot_connect = |why: &str| {
            Diagnostic::error(format!("cannot connect to {}: {why}", server.trim_end_matches(',')))
        };
        if error.is_timeout() {
            let message = format!("{server} sent nothing for {} seconds", SILENCE.as_secs());
            let hint = "check its address and port, and the proxy variables";
            Diagnostic::error(message).hint(hint).into()
        } else if let Some(refusal) = causes(error).find_map(|cause| cause.downcast_ref()) {
            let (why, hint) = of_tls(refusal);
            cannot_connect(&why).maybe_hint(hint.map(str::to_owned)).into()
        } else if error.is_connect() {
            // Nothing listens on the port of TLS.
            let may_be_plain = !is_proxied && url.scheme() == "https" && url.port().is_none();
            let hint = may_be_plain.then(|| PLAIN_HINT.to_owned());
            TransferFailure::passing(cannot_connect(&cause(error)).maybe_hint(hint))
        } else {
            self.damaged(&cause(error))
        }
    }
}

/// Why TLS failed, and what to do.
fn of_tls(error: &rustls::Error) -> (String, Option<&'static str>) {
    if let Some(limit) = tls::limit(&error.to_string()) {
        let hint = "give the registry a certificate that an authority of yours has signed, and \
             name that authority in SSL_CERT_FILE";
        return (format!("its certificate {limit}"), Some(hint));
    }
    match error {
        rustls::Error::InvalidMessage(_) => ("it does not speak TLS".to_owned(), Some(PLAIN_HINT)),
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => (
            "its certificate is from an authority that this system does not trust".to_owned(),
            Some("add the authority to the system's certificates, or name it in SSL_CERT_FILE"),
        ),
        other => (other.to_string(), None),
    }
}

/// `error` and its causes, outermost first. `source` would skip what an I/O error wraps.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
        None => (*error).source(),
    })
}

/// The innermost cause. The outer ones hold the address, which after a redirect may be a signed
/// one.
pub fn cause(error: &(dyn Error + 'static)) -> String {
    let cause = causes(error).last().unwrap_or(error);
    let text = cause.downcast_ref().map_or_else(|| cause.to_string(), describe);
    text.split(" for url").take(1).collect()
}
