//! What transfers from registries and from git share: plain HTTP, time-outs, retries and progress.

use std::net::IpAddr;
use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder};
use opless_data::diagnostic::Diagnostic;

/// How long a server may send nothing.
pub const SILENCE: Duration = Duration::from_secs(30);
const RETRIES: usize = 3;

pub struct Network<'a> {
    /// Whether to use plain HTTP. `None` for only on loopback.
    pub plain_http: Option<bool>,
    /// Is told what is going on.
    pub progress: &'a dyn Fn(&str),
}

pub struct TransferFailure {
    pub error: Diagnostic,
    /// Whether another try may go better.
    pub may_pass: bool,
    /// How many seconds the server asks to wait before that try.
    pub pause: u32,
}

impl TransferFailure {
    pub fn passing(error: Diagnostic) -> TransferFailure {
        TransferFailure { may_pass: true, ..error.into() }
    }
}

impl From<Diagnostic> for TransferFailure {
    fn from(error: Diagnostic) -> TransferFailure {
        TransferFailure { error, may_pass: false, pause: 0 }
    }
}

impl Network<'_> {
    /// `authority` is a host, with or without a port.
    pub(super) fn allows_plain(&self, authority: &str) -> bool {
        let host = match authority.strip_prefix('[') {
            Some(rest) => rest.split(']').next(),
            None => authority.split(':').next(),
        };
        let is_loopback = |host: &str| {
            host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        };
        self.plain_http.unwrap_or(host.is_some_and(is_loopback))
    }

    /// Whether `url` names a server to which the connection must be encrypted, and would not be.
    pub(super) fn refuses_as_plain(&self, url: &str) -> bool {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let is_plain = ["http", "git", "ftp"].iter().any(|it| scheme.eq_ignore_ascii_case(it));
        is_plain && !self.allows_plain(rest.split('/').next().unwrap_or(rest))
    }

    pub(super) fn retry<T>(
        &self,
        attempt: impl FnMut() -> Result<T, TransferFailure>,
    ) -> Result<T, Diagnostic> {
        let pauses = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(500))
            .with_max_times(RETRIES);
        let retry =
            attempt.retry(pauses).sleep(std::thread::sleep).when(|failure| failure.may_pass);
        let before_pause = |failure: &TransferFailure, pause: Duration| {
            (self.progress)("the transfer failed; trying again");
            std::thread::sleep(Duration::from_secs(failure.pause.into()).saturating_sub(pause));
        };
        retry.notify(before_pause).call().map_err(|failure| {
            let tries = failure.may_pass.then(|| format!("opless tried {} times", RETRIES + 1));
            failure.error.maybe_hint(tries)
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_loopback_is_plain_unless_asked() {
        let network = |plain_http| super::Network { plain_http, progress: &|_| {} };
        for host in ["localhost", "localhost:5000", "127.0.0.1:5000", "[::1]:5000"] {
            assert!(
                network(None).allows_plain(host) && !network(Some(false)).allows_plain(host),
                "{host}"
            );
        }
        for host in
            ["localhost.example.com", "127.0.0.1.example.com:80", "192.0.2.1:5000", "[2001:db8::1]"]
        {
            assert!(
                !network(None).allows_plain(host) && network(Some(true)).allows_plain(host),
                "{host}"
            );
        }
    }
}
