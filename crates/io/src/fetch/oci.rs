//! Packs in OCI registries. A pack is an artifact with one layer, a tar archive of its files.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::time::Duration;

use docker_credential::{CredentialRetrievalError as NoLogin, DockerCredential};
use futures::TryStreamExt;
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::errors::{OciDistributionError as OciError, OciErrorCode as Code};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Reference, RegistryOperation};
use opless_data::diagnostic::{Diagnostic, quote};
use opless_data::limits;

use super::transfer::{Network, SILENCE, TransferFailure};
use crate::locked::Content;

const CONFIG_TYPE: &str = "application/vnd.opless.pack.config.v1+json";
const LAYER_TYPE: &str = "application/vnd.opless.pack.v1.tar";
/// For one try of one transfer.
const PATIENCE: Duration = Duration::from_secs(300);
/// The files, and for each the most that tar adds.
const ARCHIVE_BYTES: u64 = limits::PACK_BYTES + 2048 * limits::PACK_FILES as u64;
/// No registry cuts its list of tags into pages that are shorter than this.
const SHORTEST_PAGE: usize = 50;

pub struct Client<'a> {
    host: &'a str,
    repository: &'a str,
    network: &'a Network<'a>,
    client: oci_client::Client,
    login: RegistryAuth,
    /// Why there is no login, if there is none.
    no_login: Option<&'static str>,
    runtime: tokio::runtime::Runtime,
}

/// The login that Docker's configuration has for `host`. What a helper printed is never passed on.
fn login(host: &str) -> Result<RegistryAuth, &'static str> {
    match docker_credential::get_credential(if host == "docker.io" {
        "https://index.docker.io/v1/"
    } else {
        host
    }) {
        Ok(DockerCredential::UsernamePassword(name, password)) => {
            Ok(RegistryAuth::Basic(name, password))
        }
        Ok(DockerCredential::IdentityToken(_)) => {
            Err("Docker's login is an identity token, which opless cannot use")
        }
        Err(NoLogin::NoCredentialConfigured) => Err("Docker's configuration has no login for it"),
        Err(NoLogin::ConfigNotFound | NoLogin::ConfigReadError) => {
            Err("Docker's config.json is missing or not valid")
        }
        Err(NoLogin::CredentialDecodingError | NoLogin::CredentialMismatchError) => {
            Err("Docker's login is damaged")
        }
        Err(_) => Err("Docker's credential helper gave no login for it"),
    }
}

/// The HTTP status that the error stands for.
fn status(error: &OciError) -> Option<u16> {
    match error {
        OciError::ServerError { code, .. } => Some(*code),
        OciError::UnauthorizedError { .. } | OciError::AuthenticationFailure(_) => Some(401),
        OciError::RequestError(error) => error.status().map(|status| status.as_u16()),
        OciError::RegistryError { envelope, .. } => match envelope.errors.first()?.code {
            Code::Unauthorized | Code::Denied => Some(401),
            Code::ManifestUnknown | Code::NameUnknown | Code::NotFound => Some(404),
            Code::Toomanyrequests => Some(429),
            _ => None,
        },
        _ => None,
    }
}

/// The innermost cause. The outer ones hold the address, which after a redirect may be a signed
/// one.
fn cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string().split(" for url").take(1).collect(), cause)
}

impl<'a> Client<'a> {
    pub fn new(
        host: &'a str,
        repository: &'a str,
        network: &'a Network<'a>,
    ) -> Result<Client<'a>, Diagnostic> {
        let failed = |error: &dyn Error| {
            Diagnostic::error(format!("cannot connect to {host}: {}", cause(error)))
        };
        #[allow(
            deprecated,
            reason = "ring has no post-quantum algorithms, but it is what kube brings"
        )]
        let provider = rustls::crypto::ring::default_provider();
        // It fails only if there is one already.
        _ = provider.install_default();
        let config = ClientConfig {
            protocol: if network.allows_plain(host) {
                ClientProtocol::Http
            } else {
                ClientProtocol::Https
            },
            connect_timeout: Some(SILENCE),
            read_timeout: Some(SILENCE),
            use_monolithic_push: true,
            user_agent: concat!("opless/", env!("CARGO_PKG_VERSION")),
            ..ClientConfig::default()
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|it| failed(&it))?;
        let client = oci_client::Client::try_from(config).map_err(|error| failed(&error))?;
        let login = login(host);
        let no_login = login.as_ref().err().copied();
        let login = login.unwrap_or(RegistryAuth::Anonymous);
        Ok(Client { host, repository, network, client, login, no_login, runtime })
    }

    fn reference(&self, tag: &str) -> Reference {
        Reference::with_tag(self.host.to_owned(), self.repository.to_owned(), tag.to_owned())
    }

    /// Runs `request`, with a time-out and retries.
    fn run<T>(&self, request: impl AsyncFn() -> Result<T, OciError>) -> Result<T, Diagnostic> {
        self.network.retry(|| {
            match self.runtime.block_on(async { tokio::time::timeout(PATIENCE, request()).await }) {
                Ok(result) => result.map_err(|error| self.failure(&error)),
                Err(_) => Err(Diagnostic::error(format!(
                    "{} took over {} seconds",
                    self.host,
                    PATIENCE.as_secs()
                ))
                .into()),
            }
        })
    }

    /// A server's own text is left out where it could repeat a login or a token.
    fn failure(&self, error: &OciError) -> TransferFailure {
        let Client { host, repository, .. } = self;
        let says = |text: String| Diagnostic::error(text);
        let (error, may_pass) = match (status(error), error) {
            (Some(401 | 403), _) => {
                let why = self
                    .no_login
                    .unwrap_or("Docker's login for it is wrong, or has too few rights");
                let error = says(format!("{host} refuses access to {repository}: {why}"));
                (
                    error.hint(format!(
                        "check the repository's name, and run `docker login {host}`"
                    )),
                    false,
                )
            }
            (Some(404), _) => (says(format!("{host} has no repository {repository}")), false),
            (Some(429), _) => (
                says(format!("{host} limits the rate of requests"))
                    .hint("try again later, or log in"),
                true,
            ),
            (Some(code), _) => {
                (says(format!("{host} answers with the HTTP status {code}")), code >= 500)
            }
            (_, OciError::RequestError(error)) if error.is_timeout() => {
                let error = says(format!("{host} sent nothing for {} seconds", SILENCE.as_secs()));
                (error.hint("check its address and port, and the proxy variables"), false)
            }
            (_, OciError::RequestError(error)) if error.is_connect() => {
                let hint = if self.network.allows_plain(host) {
                    None
                } else {
                    Some("for a registry without TLS, add `--plain-http`".to_owned())
                };
                (says(format!("cannot connect to {host}: {}", cause(error))).maybe_hint(hint), true)
            }
            (_, OciError::RequestError(_) | OciError::IoError(_) | OciError::DigestError(_)) => (
                says(format!(
                    "the transfer with {host} was cut short or damaged: {}",
                    cause(error)
                )),
                true,
            ),
            (_, OciError::RegistryError { envelope, .. }) => {
                let code = envelope
                    .errors
                    .first()
                    .map(|error| format!("{:?}", error.code))
                    .unwrap_or_default();
                (says(format!("{host} refuses the request: {}", quote(&code))), false)
            }
            _ => (says(format!("{host} does not answer as an OCI registry does")), false),
        };
        TransferFailure { error, may_pass }
    }

    pub fn tags(&self) -> Result<Vec<String>, Diagnostic> {
        let reference = self.reference("latest");
        let mut tags = BTreeSet::new();
        let mut last = None::<String>;
        loop {
            let list = async || {
                self.client.list_tags(&reference, &self.login, Some(1000), last.as_deref()).await
            };
            let page = self.run(list)?.tags;
            let before = tags.len();
            last = page.last().cloned();
            tags.extend(page);
            if tags.len() < before + SHORTEST_PAGE {
                return Ok(tags.into_iter().collect());
            } else if tags.len() > limits::PACK_TAGS {
                let message = format!(
                    "{}/{} has over {} tags",
                    self.host,
                    self.repository,
                    limits::PACK_TAGS
                );
                return Err(Diagnostic::error(message));
            }
        }
    }

    /// `None` if there is no such tag.
    pub fn pull(&self, tag: &str) -> Result<Option<Content>, Diagnostic> {
        let reference = self.reference(tag);
        let name = format!("{}/{}:{tag}", self.host, self.repository);
        let unusable = |why: &str| Diagnostic::error(format!("cannot use the pack {name}: {why}"));
        (self.network.progress)(&format!("getting {name}"));
        let manifest =
            self.run(async || match self.client.pull_manifest(&reference, &self.login).await {
                Err(error) if status(&error) == Some(404) => Ok(None),
                result => result.map(|(manifest, _)| Some(manifest)),
            })?;
        let layer = match &manifest {
            None => return Ok(None),
            Some(OciManifest::Image(image)) => {
                image.layers.iter().find(|layer| layer.media_type == LAYER_TYPE)
            }
            Some(_) => None,
        };
        let layer = layer.ok_or_else(|| {
            unusable("it is another kind of artifact, such as an image or a chart")
        })?;
        let size = u64::try_from(layer.size).ok().filter(|size| *size <= ARCHIVE_BYTES);
        let size = size.ok_or_else(|| {
            unusable(&format!("it has more than {} MiB", limits::PACK_BYTES >> 20))
        })?;
        let archive = self.run(async || {
            // By its digest alone: a descriptor may also list addresses at other hosts.
            let mut stream =
                self.client.pull_blob_stream(&reference, layer.digest.as_str()).await?;
            let mut archive = Vec::new();
            while let Some(bytes) = stream.try_next().await? {
                archive.extend_from_slice(&bytes);
                if archive.len() as u64 > size {
                    return Ok(None);
                }
                (self.network.progress)(&format!(
                    "getting {name}: {} of {} KiB",
                    archive.len() >> 10,
                    size >> 10
                ));
            }
            Ok(Some(archive))
        })?;
        let archive =
            archive.ok_or_else(|| unusable("its archive is larger than its manifest states"))?;
        Content::unpack(archive.as_slice()).map(Some).map_err(|why| unusable(&why))
    }

    /// Uploads the parts of a pack, and gives the manifest that would publish them. It holds no
    /// time.
    pub fn upload(
        &self,
        name: &str,
        tag: &str,
        archive: Vec<u8>,
    ) -> Result<OciManifest, Diagnostic> {
        let reference = self.reference(tag);
        (self.network.progress)(&format!("sending {} KiB to {}", archive.len() >> 10, self.host));
        let title = BTreeMap::from([(
            "org.opencontainers.image.title".to_owned(),
            format!("{name}-{tag}.tar"),
        )]);
        let layer = ImageLayer::new(archive, LAYER_TYPE.to_owned(), Some(title));
        let config = Config::new(b"{}".as_slice(), CONFIG_TYPE.to_owned(), None);
        self.run(async || {
            self.client.auth(&reference, &self.login, RegistryOperation::Push).await?;
            self.client.push_blob(&reference, layer.data.clone(), &layer.sha256_digest()).await?;
            self.client.push_blob(&reference, config.data.clone(), &config.sha256_digest()).await
        })?;
        let manifest = OciImageManifest::build(&[layer], &config, None);
        Ok(OciImageManifest { media_type: Some(OCI_IMAGE_MEDIA_TYPE.to_owned()), ..manifest }
            .into())
    }

    pub fn publish(&self, tag: &str, manifest: OciManifest) -> Result<(), Diagnostic> {
        self.run(async || {
            self.client.push_manifest(&self.reference(tag), &manifest).await.map(drop)
        })
    }

    /// The digest of the tag's manifest.
    pub fn digest(&self, tag: &str) -> Result<String, Diagnostic> {
        self.run(async || {
            self.client.fetch_manifest_digest(&self.reference(tag), &self.login).await
        })
    }
}
