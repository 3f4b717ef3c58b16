//! HTTP with one repository of a registry: proxies, redirects, time-outs and retries.
//!
//! A login or token goes only to the server that it is for, and never from TLS to plain HTTP.

use std::cell::{OnceCell, RefCell};
use std::time::Duration;

use opless_data::diagnostic::{Diagnostic, quote};
use reqwest::header::{AUTHORIZATION, HeaderMap, LOCATION};
use reqwest::{Method, Proxy, Request, RequestBuilder, StatusCode, Url, redirect};

use super::authorize::Permit;
use super::login::{self, Login};
use crate::fetch::transfer::{Network, SILENCE, TransferFailure};
use crate::net::proxy;

/// For one try of one transfer.
const PATIENCE: Duration = Duration::from_secs(300);
const REDIRECTS: usize = 10;
/// The most that is read of any answer but an archive.
pub const DOCUMENT_BYTES: u64 = 16 << 20;

pub struct Connection<'a> {
    pub host: &'a str,
    pub repository: &'a str,
    pub network: &'a Network<'a>,
    pub http: reqwest::Client,
    /// The registry's `/v2/`.
    pub root: Url,
    /// Looked for when the registry first asks, since a credential helper may prompt.
    pub login: OnceCell<Login>,
    /// What the registry's last challenge was answered with.
    pub permit: RefCell<Option<Permit>>,
    runtime: tokio::runtime::Runtime,
}

pub struct Answer {
    /// Who gave it, after any redirects.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// Whether the body went on past the limit, and was not read to its end.
    pub is_too_long: bool,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn location(&self) -> Option<Url> {
        self.url.join(self.header(LOCATION.as_str())?).ok()
    }

    /// Where to repeat a request. Only two statuses say that more than a GET may be repeated.
    fn redirect(&self, method: &Method) -> Option<Url> {
        match self.status.as_u16() {
            307 | 308 => self.location(),
            301..=303 if method == Method::GET => self.location(),
            _ => None,
        }
    }
}

/// The proxy that leads to `url`.
pub fn proxy_for(url: &Url) -> Result<Option<String>, String> {
    let Ok(server) = url.origin().ascii_serialization().parse() else { return Ok(None) };
    Ok(proxy::choose(None, &server)?.map(|proxy| proxy.to_string()))
}

impl<'a> Connection<'a> {
    pub fn new(
        host: &'a str,
        repository: &'a str,
        network: &'a Network<'a>,
    ) -> Result<Connection<'a>, Diagnostic> {
        let failed = |error: &(dyn std::error::Error + 'static)| {
            Diagnostic::error(format!("cannot connect to {host}: {}", super::failure::cause(error)))
        };
        #[allow(
            deprecated,
            reason = "ring has no post-quantum algorithms, but it is what kube brings"
        )]
        let provider = rustls::crypto::ring::default_provider();
        // It fails only if there is one already.
        _ = provider.install_default();
        let scheme = if network.allows_plain(host) { "http" } else { "https" };
        let server = if login::is_docker_hub(host) { "registry-1.docker.io" } else { host };
        let root = Url::parse(&format!("{scheme}://{server}/v2/")).map_err(|it| failed(&it))?;
        let http = reqwest::Client::builder()
            .user_agent(concat!("opless/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(SILENCE)
            .read_timeout(SILENCE)
            .redirect(redirect::Policy::none())
            .proxy(Proxy::custom(|url| proxy_for(url).ok().flatten()))
            .build()
            .map_err(|error| failed(&error))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        Ok(Connection {
            host,
            repository,
            network,
            http,
            root,
            login: OnceCell::new(),
            permit: RefCell::new(None),
            runtime: runtime.map_err(|error| failed(&error))?,
        })
    }

    /// The address of `path` in the repository.
    pub fn url(&self, path: &str) -> Url {
        let mut url = self.root.clone();
        url.set_path(&format!("/v2/{}/{path}", self.repository));
        url
    }

    pub fn is_registry(&self, url: &Url) -> bool {
        url.origin() == self.root.origin()
    }

    /// Runs `transfer`, with a time-out and retries.
    pub fn run<T>(
        &self,
        transfer: impl AsyncFn() -> Result<T, TransferFailure>,
    ) -> Result<T, Diagnostic> {
        let too_slow = || format!("{} took over {} seconds", self.host, PATIENCE.as_secs());
        self.network.retry(|| {
            let timed = async { tokio::time::timeout(PATIENCE, transfer()).await };
            self.runtime.block_on(timed).map_err(|_| Diagnostic::error(too_slow()))?
        })
    }

    /// Sends `request`, follows redirects, and reads at most about `limit` bytes of the answer.
    pub async fn send(
        &self,
        request: RequestBuilder,
        limit: u64,
    ) -> Result<Answer, TransferFailure> {
        let mut request = request.build().map_err(|_| self.is_no_registry())?;
        for _ in 0..REDIRECTS {
            let copy = request.try_clone().ok_or_else(|| self.is_no_registry())?;
            let answer = self.send_once(copy, limit).await?;
            let Some(next) = answer.redirect(request.method()) else { return Ok(answer) };
            if next.origin() != answer.url.origin() {
                request.headers_mut().remove(AUTHORIZATION);
            }
            *request.url_mut() = next;
        }
        Err(Diagnostic::error(format!("{} redirects over {REDIRECTS} times", self.host)).into())
    }

    async fn send_once(&self, request: Request, limit: u64) -> Result<Answer, TransferFailure> {
        let url = request.url().clone();
        self.require_way_to(&url)?;
        let broken = |error: reqwest::Error| self.broken(&url, &error);
        let mut response = self.http.execute(request).await.map_err(broken)?;
        let limit = if response.status().is_success() { limit } else { DOCUMENT_BYTES };
        let mut body = Vec::new();
        while body.len() as u64 <= limit
            && let Some(bytes) = response.chunk().await.map_err(broken)?
        {
            body.extend_from_slice(&bytes);
            if body.len() >= 1 << 20 {
                (self.network.progress)(&format!(
                    "got {} MiB from {}",
                    body.len() >> 20,
                    self.host
                ));
            }
        }
        Ok(Answer {
            url,
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            is_too_long: body.len() as u64 > limit,
            body,
        })
    }

    /// An error if `url`, which the registry may have named, must not or cannot be asked.
    fn require_way_to(&self, url: &Url) -> Result<(), Diagnostic> {
        let server = url.host_str().unwrap_or_default();
        let may_be_plain = self.root.scheme() == "http" && self.network.allows_plain(server);
        if url.scheme() != "https" && !(url.scheme() == "http" && may_be_plain) {
            let message = format!("{} sends opless to {} without TLS", self.host, quote(server));
            return Err(Diagnostic::error(message).hint("its owner must name an https:// address"));
        }
        proxy_for(url).map(drop).map_err(Diagnostic::error)
    }
}
