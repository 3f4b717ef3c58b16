//! What a fragment takes, and the shape of what it gives.

use opless_data::diagnostic::{Diagnostic, quote, suggest};
use opless_data::node::Node;
use opless_data::source::Origin;
use smol_str::SmolStr;

#[derive(Clone, Default)]
pub struct Signature {
    /// Whether it starts with `params`. Without that, it takes no arguments.
    pub is_declared: bool,
    pub parameters: Vec<Parameter>,
    /// Whether it is a `data` block, which is passed each variable that it reads.
    pub is_block: bool,
    /// The globals that share a name with a parameter. Such a name is unset unless it is passed.
    pub hidden: Vec<SmolStr>,
    pub gives: Gives,
}

#[derive(Clone)]
pub struct Parameter {
    pub name: SmolStr,
    pub is_required: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Gives {
    /// Its document; a list if there are several, and unset if there is none.
    #[default]
    Value,
    /// Its document, which is written as a list, even if it has no item.
    List,
    /// The list of its documents.
    Documents,
}

impl Signature {
    /// What is wrong with calling the fragment `file` with the arguments called `given`.
    pub fn refuses(&self, file: &str, given: &[&str]) -> Option<Diagnostic> {
        if self.is_block {
            return None;
        }
        let names = || self.parameters.iter().map(|parameter| parameter.name.as_str());
        if let Some(unknown) = given.iter().find(|name| names().all(|known| known != **name)) {
            let error =
                Diagnostic::error(format!("{} has no parameter {}", quote(file), quote(unknown)));
            if self.is_declared {
                return Some(error.maybe_hint(suggest(unknown, names())));
            }
            return Some(error.hint(declare_hint(&given.join(", "))));
        }
        let is_missing = |it: &&Parameter| it.is_required && !given.contains(&it.name.as_str());
        let missing = self.parameters.iter().find(is_missing)?;
        Some(Diagnostic::error(format!("{} needs the argument `{}`", quote(file), missing.name)))
    }
}

/// How to make a fragment take the arguments `names`.
pub fn declare_hint(names: &str) -> String {
    format!(
        "a fragment takes only what it declares: start it with `{{% do params({names}) %}}`, \
         and write `name=none` for one that a caller may leave out"
    )
}

impl Gives {
    /// The result of a fragment that gave `documents`.
    pub fn result(self, mut documents: Vec<Node>, origin: Origin) -> Option<Node> {
        match (self, documents.len()) {
            (Gives::Value, 0) | (Gives::Value | Gives::List, 1) => documents.pop(),
            _ => Some(Node::list(documents, origin)),
        }
    }
}
