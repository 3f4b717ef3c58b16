//! Paths to fields, as users read and write them: `spec.containers[name=web].ports[0]`,
//! `labels["a.b/c"]`.

use std::fmt;

use smol_str::SmolStr;

use super::{Node, Value};
use crate::source::Origin;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldPath(pub Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Key(SmolStr),
    Index(usize),
    /// The first list entry whose `key` is `value`. A path found in a tree also knows its `index`.
    Named {
        key: SmolStr,
        value: SmolStr,
        index: Option<usize>,
    },
}

/// The fields that identify a list entry to a reader, best first.
const NAMING_FIELDS: [&str; 10] = [
    "mountPath",
    "devicePath",
    "containerPort",
    "port",
    "name",
    "topologyKey",
    "ip",
    "key",
    "host",
    "uid",
];

impl Step {
    /// The step to `item`, entry `index` of a list: by its key where it has one, since an index
    /// into a merged list means little to someone who cannot see the base.
    pub fn to_item(item: &Node, index: usize) -> Step {
        let named = NAMING_FIELDS.iter().find_map(|key| Some((*key, item[*key].scalar_text()?)));
        match named
            .filter(|(_, value)| (1..=80).contains(&value.len()) && !value.contains([']', '\n']))
        {
            Some((key, value)) => Step::Named { key: key.into(), value, index: Some(index) },
            None => Step::Index(index),
        }
    }

    fn take<'a>(&self, node: &'a Node) -> Option<&'a Node> {
        match self {
            Step::Key(key) => node.get(key),
            Step::Index(index) | Step::Named { index: Some(index), .. } => node.items().get(*index),
            Step::Named { key, value, .. } => node
                .items()
                .iter()
                .find(|item| item[key.as_str()].scalar_text().as_ref() == Some(value)),
        }
    }
}

impl FieldPath {
    pub fn parse(text: &str) -> Option<FieldPath> {
        let mut steps = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            if let Some(quoted) = rest.strip_prefix("[\"") {
                let (key, after) = quoted.split_once("\"]")?;
                steps.push(Step::Key(key.into()));
                rest = after;
            } else if let Some(bracketed) = rest.strip_prefix('[') {
                let (inside, after) = bracketed.split_once(']')?;
                steps.push(match inside.split_once('=') {
                    Some((key, value)) => {
                        Step::Named { key: key.into(), value: value.into(), index: None }
                    }
                    None => Step::Index(inside.parse().ok()?),
                });
                rest = after;
            } else {
                let name = if steps.is_empty() { rest } else { rest.strip_prefix('.')? };
                let (key, after) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
                steps.push(Step::Key(Some(key).filter(|key| !key.is_empty())?.into()));
                rest = after;
            }
        }
        Some(FieldPath(steps))
    }

    /// The path from `root` to `target`, which must be a reference into it.
    pub fn find(root: &Node, target: &Node) -> Option<FieldPath> {
        fn search(node: &Node, target: &Node) -> Option<Vec<Step>> {
            if std::ptr::eq(node, target) {
                return Some(Vec::new());
            }
            let (mut steps, step) = match &node.value {
                Value::Map(map) => map.iter().find_map(|entry| {
                    Some((search(&entry.node, target)?, Step::Key(entry.key.clone())))
                }),
                Value::List(items) => items.iter().enumerate().find_map(|(index, item)| {
                    Some((search(item, target)?, Step::to_item(item, index)))
                }),
                _ => None,
            }?;
            steps.push(step);
            Some(steps)
        }
        search(root, target).map(|steps| FieldPath(steps.into_iter().rev().collect()))
    }

    pub fn get<'a>(&self, root: &'a Node) -> Option<&'a Node> {
        self.0.iter().try_fold(root, |node, step| step.take(node))
    }

    /// Replaces the value at a path that was found in `root`.
    pub fn set(&self, root: &mut Node, value: Node) {
        let found = self.0.iter().try_fold(root, |node, step| match step {
            Step::Key(key) => node.get_mut(key),
            Step::Index(index) => node.item_mut(*index),
            Step::Named { index, .. } => node.item_mut((*index)?),
        });
        if let Some(node) = found {
            *node = value;
        }
    }

    /// A path that was found in `root`, with every list entry by its key where it has one.
    pub fn by_key(&self, root: &Node) -> FieldPath {
        let keyed = |(step, node): (&Step, &&Node)| match step {
            Step::Index(index) => Step::to_item(node, *index),
            other => other.clone(),
        };
        FieldPath(self.0.iter().zip(&self.trail(root)[1..]).map(keyed).collect())
    }

    /// The nodes on the way from `root` (first) to the deepest part of the path that exists.
    pub fn trail<'a>(&self, root: &'a Node) -> Vec<&'a Node> {
        let mut steps = self.0.iter();
        std::iter::successors(Some(root), |node| steps.next()?.take(node)).collect()
    }

    /// Where the deepest part of the path that exists in `root` was written. For a map or a list
    /// that is its key, since the value starts on the line below.
    pub fn origin_in(&self, root: &Node) -> Origin {
        match self.trail(root).as_slice() {
            trail @ [.., parent, node] => match &self.0[trail.len() - 2] {
                Step::Key(key) if node.is_map() || node.is_list() => parent
                    .entry(key)
                    .map(|entry| entry.origin)
                    .filter(|key| key.same_source(node.origin))
                    .unwrap_or(node.origin),
                _ => node.origin,
            },
            _ => root.origin,
        }
    }

    /// The path as an API server would name it, with every list entry by index.
    pub fn by_index(&self) -> FieldPath {
        let indexed = |step: &Step| match step {
            Step::Named { index: Some(index), .. } => Step::Index(*index),
            other => other.clone(),
        };
        FieldPath(self.0.iter().map(indexed).collect())
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = |key: &str| {
            !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-$".contains(c))
        };
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if is_word(key) => {
                    write!(f, "{}{key}", if position == 0 { "" } else { "." })?
                }
                Step::Key(key) => write!(f, "[{:?}]", &key[..key.floor_char_boundary(320)])?,
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Named { key, value, .. } => write!(f, "[{key}={value}]")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::testing::node;

    #[test]
    fn a_found_path_names_entries_by_key_and_leads_back() {
        let root =
            node("{spec: {containers: [{name: a}, {name: b, args: [x, z]}]}, labels: {a.b/c: v}}");
        for (target, text) in [
            (
                &root["spec"]["containers"].items()[1]["args"].items()[1],
                "spec.containers[name=b].args[1]",
            ),
            (&root["labels"]["a.b/c"], r#"labels["a.b/c"]"#),
        ] {
            assert_eq!(FieldPath::find(&root, target).unwrap().to_string(), text);
            assert_eq!(FieldPath::parse(text).unwrap().get(&root), Some(target));
        }
    }

    #[test]
    fn malformed_paths_are_refused() {
        for text in ["a..b", "a[", "a[x]", ".a", "a[0]b", "a."] {
            assert_eq!(FieldPath::parse(text), None, "{text}");
        }
    }
}
