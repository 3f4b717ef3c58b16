//! Asks for memory before it is needed, so that a shortage is an error. An allocation that fails would abort.
//!
//! The system refuses only under a cap such as `ulimit -v`. Without one, no input is turned away.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::diagnostic::Diagnostic;
use super::node::{FieldPath, Node};

/// Less than this is not worth asking for.
const STEP: usize = 16 << 20;

/// The memory that some work will take, as far as that is known yet.
#[derive(Default)]
pub struct Forecast(AtomicUsize);

pub struct Shortage;

impl Shortage {
    /// `work` is what cannot be done, such as "read dump.yaml".
    pub fn error(self, work: &str, way_out: &str) -> Diagnostic {
        Diagnostic::error(format!("there is not enough memory to {work}"))
            .hint(format!("allow opless more, or {way_out}"))
    }
}

impl Forecast {
    pub fn add(&self, bytes: usize) -> Result<(), Shortage> {
        let before = self.0.fetch_add(bytes, Relaxed);
        let (total, mut trial) = (before.saturating_add(bytes), Vec::<u8>::new());
        if total / STEP > before / STEP {
            trial.try_reserve_exact(total + STEP).map_err(|_| Shortage)?;
            std::hint::black_box(&trial);
        }
        Ok(())
    }

    /// For the tree of a YAML or JSON text, which has a value for each line or comma.
    pub fn add_parsed(&self, text: &str) -> Result<(), Shortage> {
        let values = [b'\n', b','].map(|byte| memchr::memchr_iter(byte, text.as_bytes()).count());
        self.add(text.len() / 2 + 100 * values[0].max(values[1]))
    }

    /// For a tree that is kept, and for what is made of it.
    pub fn add_kept(&self, tree: &Node) -> Result<(), Shortage> {
        self.add(sum(tree, 0, &|node, _| 48 + node.text().len()))
    }

    /// For `tree` as YAML, with each alias written out.
    pub fn add_written(&self, tree: &Node) -> Result<(), Shortage> {
        self.add(sum(tree, 0, &|node, depth| 3 * (4 + 2 * depth + node.text().len())))
    }

    /// For a line of a report, as text or as JSON, that shows `values`.
    pub fn add_shown<'a>(&self, path: &FieldPath, values: impl IntoIterator<Item = &'a Node>) -> Result<(), Shortage> {
        let size =
            |node: &Node, depth: usize| 96 + 8 * depth + 3 * node.text().len() + 600 * usize::from(node.is_map());
        self.add(600 + 64 * path.0.len() + values.into_iter().map(|value| sum(value, 0, &size)).sum::<usize>())
    }
}

fn sum(node: &Node, depth: usize, size: &dyn Fn(&Node, usize) -> usize) -> usize {
    let entries = node.entries().iter().map(|entry| 3 * entry.key.len() + sum(&entry.node, depth + 1, size));
    size(node, depth) + entries.chain(node.items().iter().map(|item| sum(item, depth + 1, size))).sum::<usize>()
}
