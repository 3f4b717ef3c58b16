//! Reads the parts of a CustomResourceDefinition that rendering needs.

use opless_data::node::Node;

pub fn is_crd(object: &Node) -> bool {
    object["kind"].text() == "CustomResourceDefinition"
        && object["apiVersion"].text() == "apiextensions.k8s.io/v1"
}

pub struct Crd<'a>(pub &'a Node);

impl<'a> Crd<'a> {
    pub fn group(&self) -> &'a str {
        self.0["spec"]["group"].text()
    }

    pub fn kind(&self) -> &'a str {
        self.0["spec"]["names"]["kind"].text()
    }

    pub fn namespaced(&self) -> bool {
        self.0["spec"]["scope"].text() != "Cluster"
    }

    /// The name and schema of each served version.
    pub fn versions(&self) -> impl Iterator<Item = (&'a str, &'a Node)> + use<'a> {
        let served = self.0["spec"]["versions"]
            .items()
            .iter()
            .filter(|version| version["served"].as_bool() != Some(false));
        served.map(|version| (version["name"].text(), &version["schema"]["openAPIV3Schema"]))
    }
}
