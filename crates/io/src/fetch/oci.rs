//! Packs in OCI registries. A pack is an artifact with one layer, a tar archive of its files.

mod authorize;
mod connection;
mod failure;
mod login;

use std::collections::BTreeSet;

use opless_data::diagnostic::Diagnostic;
use opless_data::limits;
use regex::Regex;
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LINK};
use reqwest::{StatusCode, Url};
use serde_json::{Value as Json, json};

use self::connection::{Answer, Connection, DOCUMENT_BYTES};
use super::transfer::{Network, TransferFailure};
use crate::locked::{Content, sha256};

const CONFIG_TYPE: &str = "application/vnd.opless.pack.config.v1+json";
const LAYER_TYPE: &str = "application/vnd.opless.pack.v1.tar";
const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
/// A registry may say that a tag is missing if its type is not asked for, and a push would then
/// replace it.
const ANY_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json, \
     application/vnd.oci.image.index.v1+json, \
     application/vnd.docker.distribution.manifest.v2+json, \
     application/vnd.docker.distribution.manifest.list.v2+json";
const CONFIG: &[u8] = b"{}";
/// The files, and for each the most that tar adds.
const ARCHIVE_BYTES: u64 = limits::PACK_BYTES + 2048 * limits::PACK_FILES as u64;
const PAGES_OF_TAGS: usize = 10_000;

pub struct Client<'a>(Connection<'a>);

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256(bytes))
}

impl<'a> Client<'a> {
    pub fn new(
        host: &'a str,
        repository: &'a str,
        network: &'a Network<'a>,
    ) -> Result<Client<'a>, Diagnostic> {
        Connection::new(host, repository, network).map(Client)
    }

    /// Every tag. Only a `Link` header says that there are more: how many a page holds is the
    /// registry's choice, and so is what it takes as the start of the next.
    pub fn tags(&self) -> Result<Vec<String>, Diagnostic> {
        let registry = &self.0;
        let mut tags = BTreeSet::new();
        let mut asked = BTreeSet::new();
        let mut next = Some(registry.url("tags/list"));
        while let Some(url) = next {
            let is_new = asked.insert(url.clone());
            if !is_new || asked.len() > PAGES_OF_TAGS || tags.len() > limits::PACK_TAGS {
                return Err(Diagnostic::error(format!(
                    "{}/{} has over {} tags, or lists them without end",
                    registry.host,
                    registry.repository,
                    limits::PACK_TAGS
                )));
            }
            let answer = registry.run(async || {
                let answer = registry.ask(registry.http.get(url.clone()), DOCUMENT_BYTES).await?;
                registry.require_success(answer)
            })?;
            tags.extend(listed_tags(&answer).ok_or_else(|| registry.is_no_registry())?);
            let link = next_link(&answer).map(|link| answer.url.join(&link));
            next = link.transpose().map_err(|_| registry.is_no_registry())?;
        }
        Ok(tags.into_iter().collect())
    }

    /// `None` if there is no such tag.
    pub fn pull(&self, tag: &str) -> Result<Option<Content>, Diagnostic> {
        let registry = &self.0;
        let name = format!("{}/{}:{tag}", registry.host, registry.repository);
        let unusable = |why: &str| Diagnostic::error(format!("cannot use the pack {name}: {why}"));
        (registry.network.progress)(&format!("getting {name}"));
        let Some(manifest) = self.manifest(tag)? else { return Ok(None) };
        let manifest: Json =
            serde_json::from_slice(&manifest).map_err(|_| registry.is_no_registry())?;
        let mut layers = manifest["layers"].as_array().into_iter().flatten();
        let layer = layers.find(|layer| layer["mediaType"] == LAYER_TYPE).ok_or_else(|| {
            unusable("it is another kind of artifact, such as an image or a chart")
        })?;
        // By its digest alone: a descriptor may also list addresses at other hosts.
        let stated = layer["digest"].as_str().filter(|digest| is_sha256(digest));
        let (Some(stated), Some(size)) = (stated, layer["size"].as_u64()) else {
            return Err(unusable("its manifest states no size or no SHA-256 digest"));
        };
        if size > ARCHIVE_BYTES {
            return Err(unusable(&format!("it has more than {} MiB", limits::PACK_BYTES >> 20)));
        }
        let archive = registry.run(async || {
            let request = registry.http.get(registry.url(&format!("blobs/{stated}")));
            let answer = registry.ask(request, size).await?;
            if answer.status == StatusCode::NOT_FOUND {
                return Err(unusable("the registry has lost its archive").into());
            } else if answer.status.is_success() && answer.is_too_long {
                return Err(unusable("its archive is larger than its manifest states").into());
            }
            self.verified(registry.require_success(answer)?.body, stated)
        })?;
        Content::unpack(archive.as_slice()).map(Some).map_err(|why| unusable(&why))
    }

    /// `None` if there is no such tag.
    fn manifest(&self, tag: &str) -> Result<Option<Vec<u8>>, Diagnostic> {
        let registry = &self.0;
        registry.run(async || {
            let request = registry.http.get(registry.url(&format!("manifests/{tag}")));
            let answer = registry.ask(request.header(ACCEPT, ANY_MANIFEST), DOCUMENT_BYTES).await?;
            if answer.meaning() == StatusCode::NOT_FOUND {
                return Ok(None);
            }
            let answer = registry.require_success(answer)?;
            match answer.header("docker-content-digest").map(str::to_owned) {
                Some(stated) if is_sha256(&stated) => self.verified(answer.body, &stated).map(Some),
                _ => Ok(Some(answer.body)),
            }
        })
    }

    fn verified(&self, bytes: Vec<u8>, stated: &str) -> Result<Vec<u8>, TransferFailure> {
        if digest(&bytes) == stated {
            Ok(bytes)
        } else {
            Err(self.0.damaged("its digest is wrong"))
        }
    }

    /// Uploads the parts of a pack, and gives the manifest that would publish them. It holds no
    /// time, and its keys are sorted, so its digest depends on the pack alone.
    pub fn upload(&self, name: &str, tag: &str, archive: Vec<u8>) -> Result<String, Diagnostic> {
        let registry = &self.0;
        let progress = format!("sending {} KiB to {}", archive.len() >> 10, registry.host);
        (registry.network.progress)(&progress);
        for blob in [&archive, CONFIG] {
            registry.run(async || self.upload_blob(blob).await)?;
        }
        let manifest = json!({
            "config": {"digest": digest(CONFIG), "mediaType": CONFIG_TYPE, "size": CONFIG.len()},
            "layers": [{
                "annotations": {"org.opencontainers.image.title": format!("{name}-{tag}.tar")},
                "digest": digest(&archive),
                "mediaType": LAYER_TYPE,
                "size": archive.len(),
            }],
            "mediaType": MANIFEST_TYPE,
            "schemaVersion": 2,
        });
        Ok(manifest.to_string())
    }

    async fn upload_blob(&self, blob: &[u8]) -> Result<(), TransferFailure> {
        let registry = &self.0;
        let start = registry.http.post(registry.url("blobs/uploads/")).header(CONTENT_LENGTH, 0);
        let started = registry.require_success(registry.ask(start, DOCUMENT_BYTES).await?)?;
        let mut url = started.location().ok_or_else(|| registry.is_no_registry())?;
        url.query_pairs_mut().append_pair("digest", &digest(blob));
        self.put(url, "application/octet-stream", blob).await
    }

    pub fn publish(&self, tag: &str, manifest: String) -> Result<(), Diagnostic> {
        let url = self.0.url(&format!("manifests/{tag}"));
        self.0.run(async || self.put(url.clone(), MANIFEST_TYPE, manifest.as_bytes()).await)
    }

    async fn put(&self, url: Url, media_type: &str, body: &[u8]) -> Result<(), TransferFailure> {
        let request = self.0.http.put(url).header(CONTENT_TYPE, media_type).body(body.to_vec());
        self.0.require_success(self.0.ask(request, DOCUMENT_BYTES).await?).map(drop)
    }

    /// The digest of the tag's manifest.
    pub fn digest(&self, tag: &str) -> Result<String, Diagnostic> {
        let Connection { host, repository, .. } = self.0;
        let missing = || Diagnostic::error(format!("{host}/{repository} does not show {tag}"));
        self.manifest(tag)?.map(|manifest| digest(&manifest)).ok_or_else(missing)
    }
}

fn is_sha256(digest: &str) -> bool {
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    digest.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && is_hex(hex))
}

/// `None` if the answer is no list of tags. A repository with none may say `null`.
fn listed_tags(answer: &Answer) -> Option<Vec<String>> {
    let mut page: Json = serde_json::from_slice(&answer.body).ok()?;
    let tags: Option<Vec<String>> = serde_json::from_value(page.get_mut("tags")?.take()).ok()?;
    Some(tags.unwrap_or_default())
}

/// The address in the link `<ADDRESS>; rel="next"`, among any others.
fn next_link(answer: &Answer) -> Option<String> {
    let next = Regex::new(r#"(?i)<([^>]*)>[^<]*\brel\s*=\s*"?[^",;]*\bnext\b"#).ok()?;
    let mut headers = answer.headers.get_all(LINK).iter();
    headers.find_map(|it| Some(next.captures(&String::from_utf8_lossy(it.as_bytes()))?[1].into()))
}
