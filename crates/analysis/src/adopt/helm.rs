//! Helm's record of a release.

use std::fmt;

use opless_data::node::Node;
use smol_str::SmolStr;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct HelmRelease {
    pub namespace: SmolStr,
    name: SmolStr,
}

impl HelmRelease {
    /// The Helm release that made `object`.
    pub fn of(object: &Node) -> Option<HelmRelease> {
        let text = |key: &str| object["metadata"]["annotations"][key].scalar_text();
        Some(HelmRelease {
            namespace: text("meta.helm.sh/release-namespace")?,
            name: text("meta.helm.sh/release-name")?,
        })
    }

    /// The release of which `object` stores a revision.
    pub fn stored_in(object: &Node) -> Option<HelmRelease> {
        let metadata = &object["metadata"];
        let labels = &metadata["labels"];
        let release = HelmRelease {
            namespace: metadata["namespace"].scalar_text()?,
            name: labels["name"].scalar_text()?,
        };
        (labels["owner"].text() == "helm").then_some(release)
    }
}

impl fmt::Display for HelmRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the Helm release {}/{}", self.namespace.escape_debug(), self.name.escape_debug())
    }
}
