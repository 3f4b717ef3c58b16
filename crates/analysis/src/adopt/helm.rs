//! Helm's record of a release.

use std::fmt;

use opless_data::node::Node;
use smol_str::SmolStr;

/// The script gives a revision this label in place of `owner=helm`.
pub const RETIRED: &str = "helm-retired";
/// Flux names the HelmRelease's namespace in this label. It keeps the revisions there by default.
const FLUX_NAMESPACE: &str = "helm.toolkit.fluxcd.io/namespace";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct HelmRelease {
    pub namespace: SmolStr,
    name: SmolStr,
    /// The namespace of its HelmRelease, if Flux made it.
    declared_in: Option<SmolStr>,
}

impl HelmRelease {
    /// The Helm release that made `object`.
    pub fn of(object: &Node) -> Option<HelmRelease> {
        let text = |key: &str| object["metadata"]["annotations"][key].scalar_text();
        Some(HelmRelease {
            namespace: text("meta.helm.sh/release-namespace")?,
            name: text("meta.helm.sh/release-name")?,
            declared_in: object["metadata"]["labels"][FLUX_NAMESPACE].scalar_text(),
        })
    }

    /// The namespaces in which a revision with its name is its own, the likelier first.
    pub fn homes(&self) -> impl Iterator<Item = &SmolStr> {
        self.declared_in.iter().chain([&self.namespace])
    }

    pub fn name(&self) -> &SmolStr {
        &self.name
    }

    pub fn is_same(&self, other: &HelmRelease) -> bool {
        (&self.namespace, &self.name) == (&other.namespace, &other.name)
    }
}

/// The name of the release of which `object` stores a revision, and whether Helm still sees it.
pub fn revision_in(object: &Node) -> Option<(&str, bool)> {
    let labels = &object["metadata"]["labels"];
    let owner = labels["owner"].as_str().filter(|owner| ["helm", RETIRED].contains(owner))?;
    Some((labels["name"].as_str()?, owner != RETIRED))
}

impl fmt::Display for HelmRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the Helm release {}/{}", self.namespace.escape_debug(), self.name.escape_debug())
    }
}
