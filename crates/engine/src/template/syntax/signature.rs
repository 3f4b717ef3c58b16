//! Reads a fragment's signature from its syntax tree.

use minijinja::machinery::ast::{Call, CallArg, Expr, Spanned, Stmt};

use super::walk::{SyntaxNode, callee, walk};
use crate::template::globals;
use crate::template::signature::{Gives, Parameter, Signature};

/// The call of `params`, if it is the first tag.
pub fn declaration<'t, 's>(body: &'t [Stmt<'s>]) -> Option<&'t Spanned<Call<'s>>> {
    match body.iter().find(|statement| !matches!(statement, Stmt::EmitRaw(_)))? {
        Stmt::Do(first) if callee(&first.call) == Some("params") => Some(&first.call),
        _ => None,
    }
}

pub fn parameters<'t>(declaration: &'t Call) -> impl Iterator<Item = Parameter> + 't {
    declaration.args.iter().filter_map(|argument| match argument {
        CallArg::Pos(Expr::Var(name)) => {
            Some(Parameter { name: name.id.into(), is_required: true })
        }
        CallArg::Kwarg(name, _) => Some(Parameter { name: (*name).into(), is_required: false }),
        _ => None,
    })
}

impl Signature {
    pub fn new(body: &[Stmt], is_block: bool) -> Signature {
        let declaration = declaration(body);
        let parameters: Vec<Parameter> =
            declaration.into_iter().flat_map(|call| parameters(call)).collect();
        let names = parameters.iter().map(|parameter| &parameter.name);
        let hidden = names.filter(|name| globals::is_known(name)).cloned().collect();
        Signature {
            is_declared: declaration.is_some(),
            parameters,
            is_block,
            hidden,
            gives: gives(body),
        }
    }
}

/// The shape goes by how the YAML is written, so that it is the same on every branch.
fn gives(body: &[Stmt]) -> Gives {
    let text = yaml_with_placeholders(body);
    let starts_with_word = |line: &str, word| line.split_whitespace().next() == Some(word);
    if text.lines().any(|line| line.starts_with('-') && starts_with_word(line, "---")) {
        return Gives::Documents;
    }
    let first_line =
        text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    if first_line.is_some_and(|line| starts_with_word(line, "-")) {
        Gives::List
    } else {
        Gives::Value
    }
}

/// The YAML of all branches, one after the other, with a letter in place of each value.
fn yaml_with_placeholders(body: &[Stmt]) -> String {
    let mut text = String::new();
    walk(SyntaxNode::Body(body), &mut |syntax| {
        match syntax {
            SyntaxNode::Statement(Stmt::EmitRaw(raw)) => text += raw.raw,
            SyntaxNode::Statement(Stmt::EmitExpr(emit)) => match &emit.expr {
                Expr::Call(call)
                    if matches!(callee(call), Some("fail" | "warn" | "wait" | "report")) => {}
                _ => text.push('x'),
            },
            SyntaxNode::Statement(Stmt::Macro(_) | Stmt::SetBlock(_))
            | SyntaxNode::Expression(_) => return false,
            _ => {}
        }
        true
    });
    text
}
