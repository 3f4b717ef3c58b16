//! What a fragment takes, and the shape of what it gives.

use smol_str::SmolStr;

use crate::data::diagnostic::{Diagnostic, nearest, quote, suggest};
use crate::data::node::Node;
use crate::data::source::Origin;

#[derive(Clone, Default)]
pub struct Signature {
    /// Whether it starts with `params`.
    pub is_declared: bool,
    /// Each name that a caller can pass, and whether it must. If none are declared, those that it reads.
    pub parameters: Vec<(SmolStr, bool)>,
    /// The undeclared ones that only a caller can set.
    pub inputs: Vec<SmolStr>,
    /// The undeclared ones that it may also `set` by itself, as for a default.
    pub defaulted: Vec<SmolStr>,
    /// Whether another file may read its arguments.
    pub is_open: bool,
    /// The globals whose names are its own variables, which are unset until something sets them.
    pub hidden: Vec<SmolStr>,
    pub gives: Gives,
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
    fn takes(&self, name: &str) -> bool {
        self.is_open || self.parameters.iter().any(|(known, _)| known == name)
    }

    /// The first of the arguments called `given` that the fragment called `file` has no use for.
    pub fn stray<'a>(&self, file: &str, given: &[&'a str]) -> Option<(&'a str, Diagnostic)> {
        let name = *given.iter().find(|name| !self.takes(name))?;
        let all = || self.parameters.iter().map(|(name, _)| name.as_str());
        let hint = match self.is_declared {
            true => suggest(name, all()),
            false => suggest(name, nearest(name, all()).into_iter().chain(self.inputs.iter().map(SmolStr::as_str))),
        };
        Some((name, Diagnostic::error(format!("{} has no parameter {}", quote(file), quote(name))).maybe_hint(hint)))
    }

    /// What is wrong with a call, as it runs. Without `params`, an argument too many is wrong only in place of another.
    pub fn refuses(&self, file: &str, given: &[&str]) -> Option<Diagnostic> {
        let lacks = |name: &str| !given.contains(&name);
        if let Some((name, error)) = self.stray(file, given) {
            // Any one letter is near any other.
            let meant = nearest(name, self.defaulted.iter().map(SmolStr::as_str)).filter(|_| name.len() > 1);
            let mut left_out = self.inputs.iter().map(SmolStr::as_str).chain(meant);
            return (self.is_declared || left_out.any(lacks)).then_some(error);
        }
        let (name, _) = self.parameters.iter().find(|(name, is_required)| *is_required && lacks(name))?;
        Some(Diagnostic::error(format!("{} needs the argument `{name}`", quote(file))))
    }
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
