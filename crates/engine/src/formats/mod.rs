//! The schemas of opless's own files. They check those files, and `opless schema` prints them for
//! editors.

use std::sync::OnceLock;

use opless_data::diagnostic::{Diagnostic, Diagnostics, Report};
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_data::yaml;
use opless_kubernetes::object::OWN_API_VERSION;
use opless_kubernetes::schema::{self, Mode, Schema, Ty};

pub struct Format {
    pub kind: &'static str,
    text: &'static str,
    ty: OnceLock<Ty>,
}

pub static PROJECT: Format = Format::new("Project", include_str!("project.yaml"));
pub static PACK: Format = Format::new("Pack", include_str!("pack.yaml"));
pub static SNAPSHOT: Format = Format::new("Snapshot", include_str!("snapshot.yaml"));
pub static CASE: Format = Format::new("Case", include_str!("case.yaml"));
pub static LOCK: Format = Format::new("Lock", include_str!("lock.yaml"));

/// The keys of a project that cannot be stated for one cluster.
const ONLY_AT_TOP: [&str; 12] = [
    "apiVersion",
    "kind",
    "metadata",
    "requires",
    "extends",
    "clusters",
    "layers",
    "cluster",
    "output",
    "sync",
    "waitNotice",
    "units",
];

/// The formats that people write.
pub static ALL: [&Format; 4] = [&PROJECT, &PACK, &SNAPSHOT, &CASE];

impl Format {
    const fn new(kind: &'static str, text: &'static str) -> Format {
        Format { kind, text, ty: OnceLock::new() }
    }

    /// The schema as written.
    pub fn written(&self) -> Node {
        let mut written =
            yaml::read_one(&self.text.replace('\r', ""), Origin::NONE).unwrap_or_default();
        // One of a project's `clusters` takes the project's own keys too.
        let all = written["properties"].clone();
        let path = ["properties", "clusters", "additionalProperties", "properties"];
        if let Some(own) = path.iter().try_fold(&mut written, |node, key| node.get_mut(key)) {
            let settings =
                all.entries().iter().filter(|entry| !ONLY_AT_TOP.contains(&entry.key.as_str()));
            *own = Node::map(settings.chain(own.entries()).cloned(), Origin::NONE);
        }
        written
    }

    pub fn ty(&self) -> &Ty {
        self.ty.get_or_init(|| {
            let written = self.written();
            schema::compile(&written, &written, false).unwrap_or_else(|_| Schema::default().into())
        })
    }

    /// Whether `document` says that it is of this format, in any version.
    pub fn describes(&self, document: &Node) -> bool {
        document["kind"].text() == self.kind
            && document["apiVersion"].text().starts_with("opless.dev/")
    }

    /// `document` without its null fields, if it is a valid file of this format.
    pub fn check(&self, document: &Node) -> Result<Node, Diagnostics> {
        if !self.describes(document) {
            let hint =
                format!("start it with `apiVersion: {OWN_API_VERSION}` and `kind: {}`", self.kind);
            return Err(Diagnostic::error(format!("this is not an opless {}", self.kind))
                .at(document.origin)
                .hint(hint)
                .into());
        }
        let version = &document["apiVersion"];
        if version.text() != OWN_API_VERSION {
            let message = format!(
                "this release of opless reads `{OWN_API_VERSION}`, not {}",
                version.quoted()
            );
            return Err(Diagnostic::error(message)
                .at(version.origin)
                .hint("correct the version, or upgrade opless")
                .into());
        }
        let mut report = Report::new(document);
        let outcome = schema::validate(document, self.ty(), Mode::default(), &mut report);
        match report.into_faults() {
            faults if !faults.is_empty() => Err(faults.into_iter().map(Diagnostic::from).collect()),
            _ if outcome.has_nulls => Ok(schema::without_nulls(document, self.ty())),
            _ => Ok(document.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_format_has_a_sound_schema() {
        for format in super::ALL.into_iter().chain([&super::LOCK]) {
            let written = format.written();
            let ty = opless_kubernetes::schema::compile(&written, &written, true).unwrap();
            assert!(ty.property("kind").is_some() && !ty.open, "{}", format.kind);
        }
    }
}
