//! Reads a fragment's signature from its syntax tree.

use minijinja::machinery::ast::{Call, CallArg, Expr, Spanned, Stmt};
use smol_str::SmolStr;

use super::names::Names;
use super::walk::{Syntax, callee, walk};
use crate::engine::template::globals;
use crate::engine::template::signature::{Gives, Signature};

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
        let mut defaulted = Vec::new();
        walk(Syntax::Body(body), &mut |syntax| {
            if let Syntax::Statement(Stmt::Set(set)) = syntax
                && let Expr::Var(name) = &set.target
                && !globals::is_known(name.id)
            {
                defaulted.push(SmolStr::from(name.id));
            }
            true
        });
        Signature {
            inputs: read.iter().filter(|it| !globals::is_known(it) && !names.bound.contains(it)).cloned().collect(),
            defaulted,
            parameters: read.into_iter().map(|name| (name, false)).collect(),
            is_open: names.shares_variables || is_block,
            gives: if is_block { gives(body) } else { Gives::Value },
            ..Signature::default()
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
