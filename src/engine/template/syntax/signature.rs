//! What a fragment takes, and the shape of what it gives.

use minijinja::machinery::ast::{Call, CallArg, Expr, Spanned, Stmt};
use smol_str::SmolStr;

use super::names::Names;
use super::walk::{Syntax, callee, walk};
use crate::data::diagnostic::{Diagnostic, nearest, quote, suggest};
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::engine::template::globals;

#[derive(Clone, Default)]
pub struct Signature {
    /// Whether it starts with `params`.
    pub is_declared: bool,
    /// Each name that a caller can pass, and whether it must. If none are declared, those that it reads.
    pub parameters: Vec<(SmolStr, bool)>,
    /// The undeclared ones that only a caller can set.
    inputs: Vec<SmolStr>,
    /// Whether another file may read its arguments.
    is_open: bool,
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

/// The call of `params`, if it is the first tag.
pub fn declaration<'t, 's>(body: &'t [Stmt<'s>]) -> Option<&'t Spanned<Call<'s>>> {
    match body.iter().find(|statement| !matches!(statement, Stmt::EmitRaw(_)))? {
        Stmt::Do(first) if callee(&first.call) == Some("params") => Some(&first.call),
        _ => None,
    }
}

pub fn parameters<'t>(declaration: &'t Call) -> impl Iterator<Item = (SmolStr, bool)> + 't {
    declaration.args.iter().filter_map(|argument| match argument {
        CallArg::Pos(Expr::Var(name)) => Some((name.id.into(), true)),
        CallArg::Kwarg(name, _) => Some(((*name).into(), false)),
        _ => None,
    })
}

impl Signature {
    pub fn new(body: &[Stmt], names: &Names, is_block: bool) -> Signature {
        if let Some(declaration) = declaration(body) {
            let parameters: Vec<_> = parameters(declaration).collect();
            let hidden = parameters.iter().map(|(name, _)| name.clone()).filter(|it| globals::is_known(it)).collect();
            return Signature { is_declared: true, parameters, hidden, gives: gives(body), ..Signature::default() };
        }
        let mut read: Vec<SmolStr> = names.read.iter().map(|(name, _)| name.clone()).collect();
        read.sort();
        read.dedup();
        Signature {
            inputs: read.iter().filter(|it| !globals::is_known(it) && !names.bound.contains(it)).cloned().collect(),
            parameters: read.into_iter().map(|name| (name, false)).collect(),
            is_open: names.shares_variables || is_block,
            gives: if is_block { gives(body) } else { Gives::Value },
            ..Signature::default()
        }
    }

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
            let meant = nearest(name, self.parameters.iter().map(|(name, _)| name.as_str()));
            let mut left_out = self.inputs.iter().map(SmolStr::as_str).chain(meant.filter(|it| !globals::is_known(it)));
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

/// Goes by how the YAML is written, so that it is the same on every branch.
fn gives(body: &[Stmt]) -> Gives {
    // The text, with a letter for each value.
    let mut text = String::new();
    walk(Syntax::Body(body), &mut |syntax| {
        match syntax {
            Syntax::Statement(Stmt::EmitRaw(raw)) => text += raw.raw,
            Syntax::Statement(Stmt::EmitExpr(emit)) => match &emit.expr {
                Expr::Call(call) if matches!(callee(call), Some("fail" | "warn" | "wait")) => {}
                _ => text.push('x'),
            },

            Syntax::Statement(Stmt::Macro(_) | Stmt::SetBlock(_)) | Syntax::Expression(_) => return false,
            _ => {}
        }
        true
    });
    let starts = |line: &str, mark| line.split_whitespace().next() == Some(mark);
    let mut lines = text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'));
    match lines.clone().next() {
        _ if lines.any(|line| line.starts_with('-') && starts(line, "---")) => Gives::Documents,
        Some(first) if starts(first, "-") => Gives::List,
        _ => Gives::Value,
    }
}
