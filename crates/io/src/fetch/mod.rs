//! Gets and publishes packs: OCI registries (the default feature `registry`), and git repositories.

mod chart_download;
mod charts;
mod git;
#[cfg(feature = "registry")]
mod oci;
#[cfg(not(feature = "registry"))]
#[path = "no_oci.rs"]
mod oci;
mod resolve;
#[cfg(test)]
mod tests;
mod transfer;

use std::collections::BTreeMap;
use std::path::Path;

use opless_data::diagnostic::Diagnostic;
use opless_engine::pack::{Location, Pick, Remote};
use semver::Version;

pub use resolve::{UpdateScope, sync};
pub use transfer::Network;

use crate::locked::Content;

/// Asks each source for its versions only once.
pub struct Fetcher<'a> {
    network: &'a Network<'a>,
    /// What a git repository's relative path starts from.
    folder: &'a Path,
    /// Each version's tag.
    tags: BTreeMap<Location, BTreeMap<Version, String>>,
}

impl<'a> Fetcher<'a> {
    pub fn new(network: &'a Network<'a>, folder: &'a Path) -> Fetcher<'a> {
        Fetcher { network, folder, tags: BTreeMap::new() }
    }

    fn tags(&mut self, location: &Location) -> Result<&BTreeMap<Version, String>, Diagnostic> {
        if !self.tags.contains_key(location) {
            (self.network.progress)(&format!("listing the versions of {location}"));
            let tags = match location {
                Location::Git { url, path } => {
                    git::GitClient::new(url, self.folder, self.network)?.versions(path)?
                }
                Location::Oci { host, repository } => {
                    let tags = oci::Client::new(host, repository, self.network)?.tags()?;
                    tags.into_iter()
                        .filter_map(|tag| Some((tag.replace('_', "+").parse().ok()?, tag)))
                        .collect()
                }
            };
            self.tags.insert(location.clone(), tags);
        }
        Ok(&self.tags[location])
    }

    pub fn get(&mut self, location: &Location, version: &Version) -> Result<Content, Diagnostic> {
        match location {
            Location::Git { .. } => {
                let tag = self
                    .tags(location)?
                    .get(version)
                    .cloned()
                    .unwrap_or_else(|| format!("v{version}"));
                Ok(self.get_ref(location, &format!("refs/tags/{tag}"))?.0)
            }
            Location::Oci { host, repository } => {
                let found =
                    oci::Client::new(host, repository, self.network)?.pull(&oci_tag(version))?;
                found.ok_or_else(|| {
                    Diagnostic::error(format!("{location} has no version {version}"))
                })
            }
        }
    }

    /// The files that `remote` stands for today, with no lock.
    pub fn newest(&mut self, remote: &Remote) -> Result<Content, Diagnostic> {
        let Remote { location, pick, .. } = remote;
        match pick {
            Pick::Ref(name) => Ok(self.get_ref(location, name)?.0),
            Pick::Range(range) => {
                match self.tags(location)?.keys().rfind(|version| range.matches(version)).cloned() {
                    Some(version) => self.get(location, &version),
                    None => {
                        Err(Diagnostic::error(format!("no version of {location} fits {range}")))
                    }
                }
            }
        }
    }

    /// The files at a git ref, and its commit.
    fn get_ref(&self, location: &Location, name: &str) -> Result<(Content, String), Diagnostic> {
        let Location::Git { url, path } = location else {
            return Err(Diagnostic::error(format!(
                "{location} is no git repository, so it has no refs"
            )));
        };
        (self.network.progress)(&format!("getting {name} of {location}"));
        git::GitClient::new(url, self.folder, self.network)?.get(name, path)
    }
}

/// Publishes a pack, unless that version is there already. Gives its address with the digest, and
/// whether it is new.
pub fn push(
    (host, repository): (&str, &str),
    (name, version): (&str, &Version),
    content: &Content,
    network: &Network,
) -> Result<(String, bool), Diagnostic> {
    let archive = content
        .archive()
        .map_err(|error| Diagnostic::error(format!("cannot make the archive: {error}")))?;
    let client = oci::Client::new(host, repository, network)?;
    let tag = oci_tag(version);
    // First, since some registries answer no question about a repository that is still empty.
    let manifest = client.upload(name, &tag, archive)?;
    let published = client.pull(&tag)?;
    match &published {
        None => client.publish(&tag, manifest)?,
        Some(published) if published.digest() == content.digest() => {}
        Some(_) => {
            return Err(Diagnostic::error(format!(
                "{host}/{repository} already has {version}, with other content"
            ))
            .hint("a published version never changes: raise `version` in pack.yaml"));
        }
    }
    Ok((format!("{host}/{repository}:{tag}@{}", client.digest(&tag)?), published.is_none()))
}

/// A tag cannot hold `+`. Helm writes it the same way.
fn oci_tag(version: &Version) -> String {
    version.to_string().replace('+', "_")
}
