//! Why a connection failed, in words that name the cause.

use std::error::Error;

use kube::client::{AuthError, RustlsTlsError};
use opless_data::diagnostic::quote;

use crate::net::tls;

/// `error` and its causes, outermost first.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

/// Why there are no credentials, if that is what `error` is about.
fn credentials_fault(error: &kube::Error) -> Option<String> {
    Some(match causes(error).find_map(|cause| cause.downcast_ref::<AuthError>())? {
        AuthError::AuthExecRun { out, .. } => {
            let said = String::from_utf8_lossy(&out.stderr);
            let said =
                said.lines().next_back().map_or(String::new(), |line| format!(": {}", quote(line)));
            format!("the credential plugin ended with {}{said}", out.status)
        }
        AuthError::AuthExecParse(_) => "the credential plugin printed no ExecCredential".to_owned(),
        AuthError::AuthExecStart(error) => {
            format!("the credential plugin cannot be started: {}", crate::files::describe(error))
        }
        other => other.to_string(),
    })
}

/// The root cause, which says more than the layers around it.
fn root(error: &kube::Error) -> String {
    let cause = causes(error).last().unwrap_or(error);
    cause.downcast_ref().map_or_else(|| cause.to_string(), crate::files::describe)
}

/// Which certificate the TLS library cannot take, and why, if that is what `error` is about.
fn tls_limit(error: &kube::Error) -> Option<String> {
    let why = tls::limit(&root(error))?;
    let whose = match error {
        kube::Error::RustlsTls(RustlsTlsError::AddRootCertificate(_)) => "the authority's",
        kube::Error::RustlsTls(_) => "the client's",
        _ => "the server's",
    };
    Some(format!("{whose} certificate {why}"))
}

pub fn explain(error: &kube::Error) -> String {
    credentials_fault(error).or_else(|| tls_limit(error)).unwrap_or_else(|| root(error))
}

/// Whether another attempt would fail in the same way.
pub fn is_lasting(error: &kube::Error) -> bool {
    credentials_fault(error).or_else(|| tls_limit(error)).is_some()
}

/// A way around `error`, where kubectl would have connected.
pub fn remedy(error: &kube::Error) -> Option<String> {
    tls_limit(error).map(|_| {
        "issue another certificate, or run `kubectl proxy` and use its address as the server".into()
    })
}
