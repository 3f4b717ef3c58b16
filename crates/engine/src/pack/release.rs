//! What `pack.yaml` says of versions: the pack's own, the opless that it needs, and the packs that
//! it uses.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_data::source::Origin;
use semver::{Version, VersionReq};
use smol_str::SmolStr;

use super::remote::{self, Pick, Remote};

#[derive(Clone, Default)]
pub struct PackRelease {
    pub version: Option<Version>,
    pub uses: Vec<Use>,
    /// The entry that chose this version, if the pack is the copy of a published one.
    pub fetched_by: Option<Remote>,
}

/// An entry of `uses`.
#[derive(Clone)]
pub struct Use {
    pub name: SmolStr,
    /// The versions that will do, wherever the pack comes from.
    pub range: Option<VersionReq>,
    /// Where to get it, unless the project has a pack of that name.
    pub remote: Option<Remote>,
    pub origin: Origin,
}

impl PackRelease {
    /// From a `pack.yaml` that fits the format.
    pub(super) fn new(manifest: &Node, errors: &mut Diagnostics) -> PackRelease {
        let version = manifest
            .get("version")
            .and_then(|text| version(text).map_err(|error| errors.push(error)).ok());
        let user = title(manifest["name"].text(), version.as_ref());
        let uses = manifest["uses"].items().iter().map(|entry| Use::new(entry, &user));
        let uses = uses.filter_map(|used| used.map_err(|error| errors.push(error)).ok()).collect();
        PackRelease { version, uses, fetched_by: None }
    }
}

impl Use {
    fn new(entry: &Node, user: &str) -> Result<Use, Diagnostic> {
        let is_remote = ["oci", "git", "path", "ref"].iter().any(|key| entry.has(key));
        let remote = is_remote.then(|| Remote::from_entry(entry, Some(user.into()))).transpose()?;
        let range = entry.get("version").map(remote::range).transpose()?;
        Ok(Use { name: entry["name"].text().into(), range, remote, origin: entry.origin })
    }

    /// Whether it asks for another repository or another ref than `other`, so that no version can
    /// fit both.
    pub(super) fn contradicts(&self, other: &Remote) -> bool {
        self.remote.as_ref().is_some_and(|own| {
            own.location != other.location
                || (matches!(own.pick, Pick::Ref(_)) && own.pick != other.pick)
        })
    }
}

pub fn version(written: &Node) -> Result<Version, Diagnostic> {
    Version::parse(written.text()).map_err(|_| {
        Diagnostic::error(format!("{} is not a version", written.quoted()))
            .at(written.origin)
            .hint("write three numbers, such as 1.4.0 or 2.0.0-rc.1")
    })
}

/// A pack in messages: `app 1.4.0`, or `app`.
pub fn title(name: &str, version: Option<&Version>) -> String {
    version.map_or_else(|| name.to_owned(), |version| format!("{name} {version}"))
}

/// Runs before the format is checked: a pack for a later opless may have keys that this one does
/// not know.
pub fn check_requires(manifest: &Node) -> Result<(), Diagnostic> {
    let written = &manifest["requires"]["opless"];
    let own = Version::parse(env!("CARGO_PKG_VERSION"))
        .map(|own| Version::new(own.major, own.minor, own.patch));
    match (written.as_str().map(|_| remote::range(written)).transpose()?, own) {
        (Some(range), Ok(own)) if !range.matches(&own) => {
            let (what, otherwise) = match manifest.get("name") {
                Some(name) => {
                    (format!("the pack {}", name.quoted()), ", or use another version of the pack")
                }
                None => ("the project".to_owned(), ""),
            };
            let error =
                Diagnostic::error(format!("{what} needs opless {range}, and this is {own}"));
            Err(error
                .at(written.origin)
                .hint(format!("install a release of opless that fits{otherwise}")))
        }
        _ => Ok(()),
    }
}
