//! Where an object's kind or cluster can come from, if it cannot be computed: the templates' text, or the data they see.

use std::collections::BTreeSet;

use smol_str::SmolStr;

use super::Outline;
use crate::data::node::Node;
use crate::engine::template::Engine;
use crate::kubernetes::object::CLUSTER_ANNOTATION;

/// For each outline whose kind or cluster is unknown, adds one with each that `data` names. A user's own objects or
/// annotations may pass through a template that names neither.
pub fn widen<'a>(outlines: &mut Vec<Outline>, data: impl Iterator<Item = &'a Node>) {
    let (mut kinds, mut clusters, mut nodes) = (BTreeSet::<SmolStr>::new(), BTreeSet::new(), Vec::from_iter(data));
    while let Some(node) = nodes.pop() {
        let is_kind = |text: &&str| text.starts_with(char::is_uppercase) && text.chars().all(char::is_alphanumeric);
        kinds.extend(node.as_str().filter(is_kind).map(SmolStr::from));
        clusters.extend(node.get(CLUSTER_ANNOTATION).and_then(Node::scalar_text));
        nodes.extend(node.items().iter().chain(node.entries().iter().map(|entry| &entry.node)));
    }
    for open in Vec::from_iter(outlines.iter().filter(|outline| outline.kind.is_none()).cloned()) {
        outlines.extend(kinds.iter().map(|kind| Outline { kind: Some(kind.clone()), ..open.clone() }));
    }
    for open in Vec::from_iter(outlines.iter().filter(|outline| outline.cluster.is_none()).cloned()) {
        outlines.extend(clusters.iter().map(|cluster| Outline { cluster: Some(cluster.clone()), ..open.clone() }));
    }
}

impl Engine {
    /// Whether `word` stands in the template numbered `file`, or in one that it may call, directly or through others.
    pub fn mentions(&self, file: usize, word: &str) -> bool {
        let (mut seen, mut next) = (vec![file], 0);
        while let Some(text) = seen.get(next).map(|file| &self.files[*file].text) {
            let ends_word = |at: usize| !text[at + word.len()..].starts_with(char::is_alphanumeric);
            if text.match_indices(word).any(|(at, _)| ends_word(at)) {
                return true;
            }
            let calls_any = self.computes_a_name(text);
            let named = (0..self.files.len()).filter(|other| calls_any || text.contains(&self.files[*other].name));
            let new: Vec<usize> = named.filter(|other| !seen.contains(other)).collect();
            seen.extend(new);
            next += 1;
        }
        false
    }

    /// Whether `text` calls a template whose name it does not write out, so that it may be any.
    fn computes_a_name(&self, text: &str) -> bool {
        let calls = ["fragment(", "% include ", "%- include "].into_iter().flat_map(|call| text.split(call).skip(1));
        calls.map(str::trim_start).any(|rest| match rest.strip_prefix(['"', '\'']) {
            Some(quoted) => quoted.split(['"', '\'']).next().and_then(|name| self.number(name)).is_none(),
            // A variable that is only set to a name, and that name is in the text.
            None => {
                let variable = rest.split([',', ')', '%']).next().unwrap_or(rest).trim();
                let values = Vec::from_iter(text.split(&format!("set {variable} = ")).skip(1).map(str::to_owned));
                let is_name = |value: &String| {
                    let written = value.split("%}").next().unwrap_or(value).trim_matches([' ', '-', '"', '\'']);
                    self.number(written).is_some()
                };
                values.is_empty() || !values.iter().all(is_name)
            }
        })
    }
}
