//! An entry of `charts`: where a chart is, and which of its versions will do.

use std::fmt;
use std::path::{Path, PathBuf};

use opless_data::diagnostic::{Diagnostic, quote};
use opless_data::node::{Entry, Node};
use opless_data::source::Origin;
use semver::VersionReq;
use smol_str::SmolStr;

use crate::pack::{Location, Pick, Remote, remote};

#[derive(Clone, Debug)]
pub struct ChartEntry {
    /// What a ChartRelease calls it.
    pub name: SmolStr,
    pub source: ChartSource,
    pub skips_schema: bool,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ChartSource {
    /// A folder or an archive in the repo.
    Local(PathBuf),
    /// It is read from its committed copy.
    Published(PublishedChart),
}

#[derive(Clone, Debug, PartialEq)]
pub struct PublishedChart {
    pub place: ChartPlace,
    pub pick: Pick,
    /// Its `version` as written, which is how Helm gets it. A registry tells `v1.0.0` from `1.0.0`.
    pub written_version: Option<SmolStr>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChartPlace {
    /// A Helm repository, and the chart's name in its index.
    Repository { url: String, name: String },
    /// A registry or a git repository.
    Other(Location),
}

/// The keys that go with each of the four sources. The first names the source.
const KEYS: [&[&str]; 4] =
    [&["repository", "name", "version"], &["oci", "version"], &["git", "path", "ref"], &["path"]];

impl ChartEntry {
    /// `entry` fits the schema. A `path` starts at `root`.
    pub fn new(entry: &Entry, root: &Path) -> Result<ChartEntry, Diagnostic> {
        let written = &entry.node;
        let source = match source_key(entry)? {
            "path" => ChartSource::Local(root.join(written["path"].text())),
            _ => ChartSource::Published(PublishedChart::new(written)?),
        };
        Ok(ChartEntry {
            name: entry.key.clone(),
            source,
            skips_schema: written["skipSchema"].as_bool() == Some(true),
            origin: entry.origin,
        })
    }

    /// The entries of `charts` that are valid. `project::document` reports the others.
    pub fn all(charts: &Node, root: &Path) -> Vec<ChartEntry> {
        charts.entries().iter().filter_map(|entry| ChartEntry::new(entry, root).ok()).collect()
    }

    /// Whether the `path` of an entry as written is one in the repo.
    pub fn is_local(written: &Node) -> bool {
        written.has("path") && !written.has("git")
    }
}

/// The key that names the entry's source. Each other key must go with it.
fn source_key(entry: &Entry) -> Result<&'static str, Diagnostic> {
    let Some(keys) = KEYS.into_iter().find(|keys| entry.node.has(keys[0])) else {
        let name = quote(&entry.key);
        let message = format!("the chart {name} needs `repository`, `oci`, `git` or `path`");
        let hint = "write the whole entry, also in a layer: it replaces the one of the same name";
        return Err(Diagnostic::error(message).at(entry.origin).hint(hint));
    };
    let is_stray = |own: &&Entry| own.key != "skipSchema" && !keys.contains(&own.key.as_str());
    match entry.node.entries().iter().find(is_stray) {
        Some(stray) => {
            let message = format!("`{}` does not go with `{}`", stray.key, keys[0]);
            let hint = format!("such an entry takes {}", keys.join(", "));
            Err(Diagnostic::error(message).at(stray.origin).hint(hint))
        }
        None => Ok(keys[0]),
    }
}

impl PublishedChart {
    fn new(written: &Node) -> Result<PublishedChart, Diagnostic> {
        let place = ChartPlace::from_entry(written)?;
        let pick = match written.get("version") {
            Some(version) => Pick::Range(remote::range(version)?),
            None if written.has("ref") => Remote::from_entry(written, None)?.pick,
            None if written.has("git") => {
                let error = Diagnostic::error("a chart from git needs a `ref`").at(written.origin);
                return Err(error.hint("name a tag, a branch or a commit"));
            }
            None => Pick::Range(VersionReq::STAR),
        };
        Ok(PublishedChart { place, pick, written_version: written["version"].scalar_text() })
    }
}

impl ChartPlace {
    /// From the keys `repository` and `name`, or those of a published pack.
    pub fn from_entry(written: &Node) -> Result<ChartPlace, Diagnostic> {
        let Some(repository) = written.get("repository") else {
            return Location::from_entry(written).map(ChartPlace::Other);
        };
        let url = repository.text().trim_end_matches('/');
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        if rest.split('/').next().is_some_and(|authority| authority.contains('@')) {
            // It has no place, since the quoted line would show the login.
            let message =
                "a chart's `repository` holds a login, which would be written to opless.lock";
            let hint = "remove the part that ends in `@`, and use `helm repo add`";
            return Err(Diagnostic::error(message).hint(hint));
        }
        let name = written["name"].text();
        if name.is_empty() || name.contains('/') {
            let error = Diagnostic::error("`repository` needs the chart's `name`, with no `/`");
            return Err(error.at(written.get("name").unwrap_or(repository).origin));
        }
        match scheme {
            "https" | "http" => {
                Ok(ChartPlace::Repository { url: url.to_owned(), name: name.to_owned() })
            }
            "oci" => Location::oci(&format!("{rest}/{name}"), repository.origin).map(Self::Other),
            _ => {
                let message = format!("{} is not a Helm repository", repository.quoted());
                let hint = "write its address, such as https://charts.example.com";
                Err(Diagnostic::error(message).at(repository.origin).hint(hint))
            }
        }
    }
}

impl fmt::Display for ChartPlace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ChartPlace::Repository { url, name } => write!(f, "{url} ({name})"),
            ChartPlace::Other(location) => location.fmt(f),
        }
    }
}
