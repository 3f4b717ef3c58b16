//! Promotes the entries of `charts` from one layer to another.

use opless_data::diagnostic::{Diagnostic, quote};
use opless_data::node::Node;
use opless_engine::chart::ChartEntry;
use opless_io::files::Files;

use super::{Layer, change, refused, version};

impl Layer {
    /// Sets each chart that `other` states. Gives a line for each change.
    pub(super) fn take_charts(
        &mut self,
        other: &Layer,
        files: &Files,
    ) -> Result<Vec<String>, Diagnostic> {
        let mut changes = Vec::new();
        for chart in other.text.document["charts"].entries() {
            let mut new = chart.node.clone();
            if ChartEntry::is_local(&new) {
                new.set("path", other.path_for(self, new["path"].text(), files)?);
            } else if !new.has("version") && !new.has("ref") {
                // This means the same, and replaces the range that the old entry may have.
                new.set("version", "*".into());
            }
            let old = self.text.document["charts"][chart.key.as_str()].clone();
            let title = format!("the chart {}", chart.key);
            if self.text.set_in_map("charts", &chart.key, &new).is_none() {
                let action = format!("set {} in {}", quote(&chart.key), files.name(&self.path));
                return Err(refused(&action).hint("the two entries may differ only in one key"));
            }
            if old != new {
                changes.push(change(&title, what_it_picks(&old), what_it_picks(&new).text()));
            }
        }
        Ok(changes)
    }
}

fn what_it_picks(entry: &Node) -> &Node {
    if ChartEntry::is_local(entry) { &entry["path"] } else { version(entry) }
}
