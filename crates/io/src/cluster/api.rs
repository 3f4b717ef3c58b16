//! GET requests to one API server, with a time limit and retries. A failure names the request.

use std::time::Duration;

use futures::AsyncBufRead;
use http::{StatusCode, header};
use opless_data::diagnostic::Diagnostic;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;
use smol_str::SmolStr;
use tokio::time::{sleep, timeout};

use super::config;

const ATTEMPTS: u32 = 5;
/// It doubles after each attempt.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// The form of an answer. Metadata has no fallback, so a server that cannot give it alone gives
/// nothing.
#[derive(Clone, Copy, PartialEq)]
pub enum AnswerForm {
    Whole,
    Metadata,
    MetadataList,
}

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    pub cluster: SmolStr,
    /// The host and port.
    server: String,
    is_plain_http: bool,
    limit: Duration,
}

pub struct ApiFailure {
    /// `None` if the server gave no answer.
    pub status: Option<StatusCode>,
    pub diagnostic: Box<Diagnostic>,
}

impl From<ApiFailure> for Diagnostic {
    fn from(failure: ApiFailure) -> Diagnostic {
        *failure.diagnostic
    }
}

impl Api {
    /// Asks nothing yet, but runs the credential plugin if there is one. `limit` is for each
    /// request.
    pub async fn new(
        cluster: &SmolStr,
        context: Option<&str>,
        limit: Duration,
    ) -> Result<Api, Diagnostic> {
        let mut config = config::load(context)?;
        // Retries are made here, where each attempt has its own time limit.
        config.default_retry = false;
        let authority = config.cluster_url.authority().map_or("", |authority| authority.as_str());
        let server = authority.rsplit('@').next().unwrap_or_default().to_owned();
        let is_plain_http = config.cluster_url.scheme_str() == Some("http");
        let client = kube::Client::try_from(config).map_err(|error| {
            Diagnostic::error(format!(
                "cannot connect to cluster {cluster} at {server}: {}",
                config::explain(&error)
            ))
            .maybe_hint(config::remedy(&error))
        })?;
        Ok(Api { client, cluster: cluster.clone(), server, is_plain_http, limit })
    }

    pub fn failure(&self, url: &str, status: Option<StatusCode>, why: &str) -> ApiFailure {
        // A page's token is long, and says nothing to a reader.
        let url = url.split("&continue=").next().unwrap_or(url);
        let error = Diagnostic::error(format!(
            "cannot read cluster {} at {}: GET {url}: {why}",
            self.cluster, self.server
        ));
        let hint = match status {
            Some(StatusCode::FORBIDDEN) => Some(
                "`opless observe --rbac` prints the role for `observe`, and `drift` and \
                 `adopt` list more kinds; with rights in only some namespaces, pass \
                 `--only-namespaces`",
            ),
            Some(StatusCode::UNAUTHORIZED) => {
                Some("the server does not accept the credentials of this context")
            }
            Some(StatusCode::BAD_REQUEST) if self.is_plain_http => Some(
                "the request was in plain HTTP; start the kubeconfig's `server` with `https://`",
            ),
            _ => None,
        };
        ApiFailure { status, diagnostic: Box::new(error.maybe_hint(hint.map(str::to_owned))) }
    }

    fn request<B: Default>(
        &self,
        url: &str,
        form: AnswerForm,
    ) -> Result<http::Request<B>, ApiFailure> {
        let accept = match form {
            AnswerForm::Whole => "application/json",
            AnswerForm::Metadata => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
            AnswerForm::MetadataList => {
                "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
            }
        };
        let request = http::Request::get(url).header(header::ACCEPT, accept);
        (request
            .header(header::USER_AGENT, concat!("opless/", env!("CARGO_PKG_VERSION")))
            .body(B::default()))
        .map_err(|error| self.failure(url, None, &error.to_string()))
    }

    /// Tries again after a lost connection, a 429 or a 5xx.
    pub async fn get(&self, url: &str, form: AnswerForm) -> Result<Json, ApiFailure> {
        let mut attempt = 1;
        loop {
            let request = self.request::<Vec<u8>>(url, form)?.map(kube::client::Body::from);
            let exchange = async {
                let (head, body) = self.client.send(request).await?.into_parts();
                Ok((head, body.collect_bytes().await?))
            };
            let (status, why, asked_pause) = match timeout(self.limit, exchange).await {
                Err(_) => {
                    let why = format!(
                        "no answer in {} s; `--timeout` gives it longer",
                        self.limit.as_secs()
                    );
                    return Err(self.failure(url, None, &why));
                }
                Ok(Err(error)) if config::is_lasting(&error) => {
                    let mut failure = self.failure(url, None, &config::explain(&error));
                    failure.diagnostic.hints.extend(config::remedy(&error));
                    return Err(failure);
                }
                Ok(Err(error)) => (None, config::explain(&error), None),
                Ok(Ok((head, body))) if head.status.is_success() => {
                    return serde_json::from_slice(&body)
                        .map_err(|_| self.failure(url, None, "the answer is not JSON"));
                }
                Ok(Ok((head, body))) => {
                    let seconds = head
                        .headers
                        .get(header::RETRY_AFTER)
                        .and_then(|value| value.to_str().ok()?.parse().ok());
                    let said: Json = serde_json::from_slice(&body).unwrap_or_default();
                    (
                        Some(head.status),
                        refusal(head.status, said["message"].as_str()),
                        seconds.map(Duration::from_secs),
                    )
                }
            };
            match status.is_none_or(|status| {
                status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error()
            }) {
                true if attempt < ATTEMPTS => {
                    sleep(
                        asked_pause
                            .unwrap_or(FIRST_PAUSE * (1 << (attempt - 1)))
                            .min(LONGEST_PAUSE),
                    )
                    .await
                }
                true => {
                    return Err(self.failure(
                        url,
                        status,
                        &format!("{why} (tried {ATTEMPTS} times)"),
                    ));
                }
                false => return Err(self.failure(url, status, &why)),
            }
            attempt += 1;
        }
    }

    /// `None` for a 404.
    pub async fn find(&self, url: &str) -> Result<Option<Json>, ApiFailure> {
        match self.get(url, AnswerForm::Whole).await {
            Err(ApiFailure { status: Some(StatusCode::NOT_FOUND), .. }) => Ok(None),
            other => other.map(Some),
        }
    }

    /// An answer that goes on. It is tried once.
    pub async fn stream(
        &self,
        url: &str,
        form: AnswerForm,
    ) -> Result<impl AsyncBufRead + use<>, ApiFailure> {
        self.client.request_stream(self.request(url, form)?).await.map_err(|error| match &error {
            kube::Error::Api(said) => {
                let status =
                    StatusCode::from_u16(said.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
                self.failure(url, Some(status), &refusal(status, Some(&said.message)))
            }
            _ => self.failure(url, None, &config::explain(&error)),
        })
    }
}

fn refusal(status: StatusCode, message: Option<&str>) -> String {
    let shown: String =
        message.unwrap_or_default().chars().filter(|c| !c.is_control()).take(400).collect();
    if shown.is_empty() { status.to_string() } else { format!("{status}: {shown}") }
}

/// `text` as part of a URL.
pub fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}
