//! All that opless knows of the files that its releases before the ledger wrote.
//!
//! Their project files and snapshots have keys that are gone now, and they remembered manifests in
//! the output folder and in the snapshots. Every command converts those in memory. `opless upgrade`
//! writes the result.

mod edit;
mod memory;
mod rewrite;

pub use memory::remembered;
pub use rewrite::Rewrites;

use opless_analysis::next_step::NextStep;
use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_engine::project::{LedgerState, Project};
use opless_engine::snapshot::{is_snapshot, text};

/// The keys of `removal` that are gone.
const REMOVAL_KEYS: [&str; 2] = ["allow", "requireObserved"];
const SNAPSHOT_KEYS: [&str; 3] = ["inventory", "held", "pickedBy"];
/// In an output folder: where a fleet's labels and layers were kept, and what followed the name of
/// a held manifest's file for its copy without patches.
const LABELS_FOLDER: &str = ".opless";
const UNPATCHED: &str = ".unpatched";

/// Gives a project file or a layer today's form. False if it has that already.
pub fn convert_project(document: &mut Node) -> bool {
    let paths = old_project_keys(document);
    for path in &paths {
        document.remove_at(&path.iter().map(String::as_str).collect::<Vec<_>>());
    }
    !paths.is_empty()
}

fn old_project_keys(document: &Node) -> Vec<Vec<String>> {
    let clusters = document["clusters"].entries().iter();
    let owners = clusters
        .map(|cluster| (vec!["clusters", &cluster.key], &cluster.node))
        .chain([(Vec::new(), document)]);
    let mut paths = Vec::new();
    for (above, settings) in owners {
        for key in REMOVAL_KEYS.into_iter().filter(|key| settings["removal"].entry(key).is_some()) {
            paths.push(above.iter().copied().chain(["removal", key]).map(str::to_owned).collect());
        }
    }
    paths
}

/// Gives a snapshot today's form. False if it has that already, or is no snapshot.
pub fn convert_snapshot(document: &mut Node) -> bool {
    if !is_snapshot(document) || SNAPSHOT_KEYS.iter().all(|key| document.entry(key).is_none()) {
        return false;
    }
    for key in SNAPSHOT_KEYS {
        document.remove(key);
    }
    if let Some(entries) = document.get_mut("lastKnown") {
        *entries = without_uids(entries);
    }
    true
}

/// `lastKnown` had the UID of each manifest.
fn without_uids(entries: &Node) -> Node {
    let each = |list: &Node, change: &dyn Fn(&mut Node)| {
        let mut items = list.items().to_vec();
        items.iter_mut().for_each(change);
        Node::list(items, list.origin)
    };
    each(entries, &|entry| {
        if let Some(manifests) = entry.get_mut("manifests") {
            *manifests = each(manifests, &|manifest| _ = manifest.remove("uid"));
        }
    })
}

/// For a snapshot that does not say how it ends. Those of `observe` ended with the key `held`.
pub fn has_its_end(snapshot: &str) -> bool {
    !text::is_from_observe(snapshot) || snapshot.contains("\nheld:")
}

/// For the commands that write.
pub fn require_current(project: &Project, next: &NextStep) -> Result<(), Diagnostic> {
    if !project.is_outdated() {
        return Ok(());
    }
    let upgrade = format!(
        "run `opless upgrade{}`, which converts them; then commit the result",
        next.project
    );
    let mut error =
        Diagnostic::error("the project has files from a release of opless that kept no ledger")
            .hint(upgrade);
    if project.ledger_state == LedgerState::Stored && project.settings.output.is_some() {
        error = error
            .hint("or if you renamed a cluster and its ledger file, rename its output folder too");
    }
    Err(error)
}
