//! Why a connection failed, in words that name the cause.

use std::error::Error;

use kube::client::{AuthError, RustlsTlsError};
use opless_data::diagnostic::quote;

/// What kubectl takes and the TLS library does not, by a word of the library's error. It has no
/// types for most of them.
const TLS_LIMITS: [(&str, &str); 6] = [
    ("UnsupportedCertVersion", "is of X.509 version 1, and opless takes only version 3"),
    (
        "CaUsedAsEndEntity",
        "is that of an authority (`CA:TRUE`), and opless takes none as a server's own",
    ),
    (
        "UnsupportedSignatureAlgorithm",
        "is signed with an algorithm that opless lacks, such as ECDSA with P-521",
    ),
    ("UnsupportedCriticalExtension", "has a critical extension that opless does not know"),
    ("failed to parse private key", KEYS),
    (
        "HandshakeFailure",
        "may have a type of key that opless lacks, since the server found no algorithm in common",
    ),
];
const KEYS: &str = "has a key that opless cannot use: it takes RSA of 2,048 to 4,096 bits, P-256, \
     P-384 and Ed25519";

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
    let said = root(error);
    let (_, why) = TLS_LIMITS.iter().find(|(word, _)| said.contains(word))?;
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
