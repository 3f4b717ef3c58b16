//! A lookup, with what the snapshots answer to it.

use std::convert::Infallible;

use opless_data::node::{Node, Step};
use opless_data::source::Sources;
use opless_data::yaml::outline::{self, Order};
use opless_engine::project::Project;
use serde_json::{Value as Json, json};

use opless_engine::snapshot::Query;
use opless_engine::template::Lookup;
use opless_kubernetes::object::{ObjectId, group_of};

/// Objects shown as text for one lookup.
const SHOWN: usize = 10;

pub struct Fact<'a> {
    lookup: &'a Lookup,
    /// Trimmed to what the pack may read. `None` if the snapshots cannot say.
    pub found: Option<Vec<Node>>,
}

impl<'a> Fact<'a> {
    pub fn new(project: &Project, lookup: &'a Lookup) -> Fact<'a> {
        let asked = &lookup.query;
        let mut found = None::<Vec<Node>>;
        // As for the template, each version of the kind that the pack observes can answer.
        for observes in project.packs[lookup.pack].observes.iter().filter(|observes| {
            observes.kind == asked.kind
                && group_of(&observes.api_version) == group_of(&asked.api_version)
        }) {
            let query = Query { api_version: observes.api_version.clone(), ..asked.clone() };
            if let Some(items) = project.observed.answer(&lookup.cluster, &query) {
                found
                    .get_or_insert_default()
                    .extend(items.iter().map(|item| observes.readable.trim(&item.node())));
            }
        }
        Fact { lookup, found }
    }

    fn answer(&self) -> &'static str {
        match self.found.as_deref() {
            None => "not observed",
            Some([]) => "known absent",
            Some(_) => "present",
        }
    }

    pub fn text(&self, sources: &Sources) -> String {
        let mut out = format!(
            "{} in cluster {}: {}\n",
            self.lookup.query,
            self.lookup.cluster,
            self.answer()
        );
        let found = self.found.as_deref().unwrap_or_default();
        for object in found.iter().take(SHOWN) {
            out += &format!(
                "  {} at {}\n",
                ObjectId::of(object),
                place(object, sources).unwrap_or_default()
            );
            let Ok(()) = outline::each_line::<Infallible>(object, Order::Sorted, &mut |line| {
                let is_identity = |key: &str| ["apiVersion", "kind", "metadata"].contains(&key);
                match (line.leaf, line.path.0.as_slice()) {
                    (_, [Step::Key(key)]) if is_identity(key) => {}
                    (_, [Step::Key(key), Step::Key(field), ..])
                        if is_identity(key) && field != "annotations" => {}
                    (Some(leaf), _) => {
                        out += &format!("    {}: {}\n", line.path.by_index(), brief(leaf))
                    }
                    (None, _) => {}
                }
                Ok(())
            });
        }
        if found.len() > SHOWN {
            out += &format!("  and {} more\n", found.len() - SHOWN);
        }
        out
    }

    pub fn json(&self, sources: &Sources) -> Json {
        let object =
            |object: &Node| json!({"at": place(object, sources), "object": object.to_json()});
        json!({
            "cluster": self.lookup.cluster.as_str(),
            "query": self.lookup.query.to_node().to_json(),
            "answer": self.answer(),
            "found": self.found.iter().flatten().map(object).collect::<Vec<_>>(),
        })
    }
}

fn place(object: &Node, sources: &Sources) -> Option<String> {
    sources.describe(object["metadata"]["name"].origin)
}

/// A value on one line, cut if it is as long as a certificate.
fn brief(leaf: &Node) -> String {
    match leaf.json_text() {
        text if text.len() > 80 => format!("{}…", &text[..text.floor_char_boundary(79)]),
        text => text,
    }
}
