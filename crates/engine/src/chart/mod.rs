//! Helm charts, as the engine knows them. It runs no program: `io` gives it each chart as a
//! [`Chart`], and `render::expand` makes manifests of what that gives.

mod entry;
mod output;
pub mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_kubernetes::schema::{Registry, Release, table};
use smol_str::SmolStr;

pub use entry::{ChartEntry, ChartPlace, ChartSource, PublishedChart};
pub(crate) use output::AcceptedObject;
pub use output::{ChartObject, ChartOutput, kinds_of, template_of};

pub trait Chart: Send + Sync {
    fn facts(&self) -> &ChartFacts;

    /// Equal inputs give the same output, and share it.
    fn render(&self, inputs: &ChartInputs) -> Result<Arc<ChartOutput>, ChartFailure>;
}

/// What a chart's files say of it.
pub struct ChartFacts {
    pub version: ChartVersion,
    /// Of its files.
    pub digest: String,
    /// A tree with each key that its defaults or its schema have, and those of its subcharts.
    pub known_values: Node,
}

/// As `Chart.yaml` has them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChartVersion {
    pub name: SmolStr,
    pub version: SmolStr,
    /// Empty if it states none.
    pub app_version: SmolStr,
}

/// All that a chart's templates can learn, besides the chart's own files.
pub struct ChartInputs<'a> {
    pub name: &'a str,
    pub namespace: &'a str,
    pub values: &'a Node,
    pub capabilities: &'a Capabilities,
}

/// What Helm is told of a cluster.
#[derive(Default)]
pub struct Capabilities {
    pub release: Release,
    /// Each as `GROUP/VERSION`, and as `GROUP/VERSION/KIND`.
    pub api_versions: BTreeSet<String>,
}

#[derive(Clone)]
pub enum ChartFailure {
    /// The chart does not take these inputs.
    Refused(Vec<ChartRefusal>),
    /// Helm cannot run, or did not finish.
    Broken(Diagnostic),
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChartRefusal {
    /// It names the chart's file. If it is about a value, it completes a sentence that starts with
    /// that value's path.
    pub message: String,
    /// The keys and indexes that lead to the value, if it is about one.
    pub value: Option<Vec<String>>,
}

/// The charts of one cluster.
#[derive(Clone, Default)]
pub struct Charts {
    /// By their names in the project file.
    pub by_name: BTreeMap<SmolStr, Arc<dyn Chart>>,
    pub capabilities: Arc<Capabilities>,
}

impl Capabilities {
    pub fn new(release: Release, registry: &Registry) -> Capabilities {
        let builtin = table::kinds_in(release).iter().map(|known| (known.api_version, known.kind));
        let mut api_versions = BTreeSet::new();
        for (api_version, kind) in registry.added_kinds().chain(builtin) {
            api_versions.insert(api_version.to_owned());
            api_versions.insert(format!("{api_version}/{kind}"));
        }
        Capabilities { release, api_versions }
    }
}

impl std::fmt::Display for ChartVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}
