//! Valid Jinja that would change a manifest's structure in silence, or that minijinja does not count as steps.

use std::ops::Range;

use minijinja::Environment;
use minijinja::machinery::ast::{BinOpKind, Expr, IfCond, Set, Spanned, Stmt};
use minijinja::machinery::{Token, tokenize};

use super::expand::{range, tokens};
use super::names::Names;
use super::walk::{Syntax, start, walk};
use super::{is_data_block, signature};
use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::data::limits;
use crate::engine::template::{TemplateFile, helm_hints};

pub fn find(env: &Environment, file: &TemplateFile, body: &[Stmt]) -> Diagnostics {
    let (mut errors, mut strings, mut helm) = (Vec::new(), Vec::new(), None);
    walk(Syntax::Body(body), &mut |syntax| {
        match syntax {
            Syntax::Statement(Stmt::Include(include)) => errors.extend(indented(file, range(include.span()).start)),
            Syntax::Statement(Stmt::Set(set)) => errors.extend(doubling(file, set)),
            Syntax::Statement(Stmt::IfCond(branch)) => errors.extend(half_hidden_clusters(file, body, branch)),
            Syntax::Statement(Stmt::Macro(declared)) => strings.push(range(declared.span())),
            Syntax::Statement(Stmt::SetBlock(set)) if !is_data_block(set) => strings.push(range(set.span())),
            Syntax::Statement(Stmt::EmitExpr(emit)) if helm_hints::is_disguised(&file.text[range(emit.span())]) => {
                helm.get_or_insert(range(emit.span()).start);
            }
            _ => {}
        }
        !matches!(syntax, Syntax::Expression(_))
    });
    if let Some(offset) = helm {
        return vec![helm_hints::explain(file, offset, Diagnostic::error("this is not valid"))];
    }
    errors.extend(harmful_trim(env, file, &strings));
    errors
}

/// A `{% set clusters = … %}` on one side of a condition, with a use after it. Coming from the other
/// side, the name is not unset as its author would expect: it is the project's clusters.
fn half_hidden_clusters(file: &TemplateFile, whole: &[Stmt], branch: &Spanned<IfCond>) -> Option<Diagnostic> {
    let offset = sets_clusters(&branch.true_body).xor(sets_clusters(&branch.false_body))?;
    let end = range(branch.span()).end;
    let is_read_later = Names::of(whole).read.iter().any(|(name, at)| name == "clusters" && *at > end);
    let is_parameter = signature::declaration(whole)
        .is_some_and(|call| signature::parameters(call).any(|parameter| parameter.name == "clusters"));
    let is_set_before = sets_clusters(whole).is_some_and(|earlier| earlier < offset);
    if !is_read_later || is_parameter || is_set_before {
        return None;
    }
    let error = Diagnostic::error("where this `set` does not run, `clusters` is the project's clusters");
    Some(error.at(file.at(offset)).hint("give the variable another name"))
}

/// Where `body` first sets `clusters`, if it does so on every branch.
fn sets_clusters(body: &[Stmt]) -> Option<usize> {
    body.iter().find_map(|statement| {
        let target = match statement {
            Stmt::Set(set) => &set.target,
            Stmt::SetBlock(set) => &set.target,
            Stmt::IfCond(it) => return sets_clusters(&it.false_body).and(sets_clusters(&it.true_body)),
            _ => return None,
        };
        matches!(target, Expr::Var(name) if name.id == "clusters").then(|| start(target))
    })
}

/// An included file lands at column 0 whatever the tag's indentation.
fn indented(file: &TemplateFile, keyword: usize) -> Option<Diagnostic> {
    let tag = file.text[..keyword].trim_end().trim_end_matches(['-', '+']).len().checked_sub(2)?;
    let error = Diagnostic::error("`include` is for whole documents, and must start its line").at(file.at(tag));
    (tag > 0 && !file.text[..tag].ends_with('\n'))
        .then(|| error.hint("for part of a manifest, write `key: {{ fragment(\"file.yaml.j2\") }}`"))
}

/// The first `-` that would join two lines of YAML, or take a line's indentation. Helm needs it, and here it does harm.
/// Macros and captured blocks, which are at `strings`, may trim as they like.
fn harmful_trim(env: &Environment, file: &TemplateFile, strings: &[Range<usize>]) -> Option<Diagnostic> {
    let text = file.text.as_str();
    ["{%-", "-%}", "{{-"].iter().find(|mark| text.contains(*mark))?;
    let tokens = tokens(env, text);
    let is_harmful = |index: usize, (token, mark): &(Token, Range<usize>)| {
        let (before, after) = (&text[..mark.start], &text[mark.end..]);
        let (kept_before, kept_after) = (before.trim_end(), after.trim_start());
        let (gap_before, gap_after) = (&before[kept_before.len()..], &after[..after.len() - kept_after.len()]);
        match token {
            Token::BlockStart => {
                let end = tokens[index..].iter().find(|(token, _)| matches!(token, Token::BlockEnd));
                let follows_yaml = kept_before.ends_with("}}") || kept_before.ends_with(|last| last != '}');
                let is_in_string = end.is_some_and(|(_, end)| strings.iter().any(|it| it.contains(&(end.start - 1))));
                let ends_line = after.lines().next().is_some_and(|line| line.trim_end().ends_with("%}"));
                follows_yaml && gap_before.contains('\n') && ends_line && !is_in_string
            }
            Token::BlockEnd => {
                let is_yaml = kept_after.starts_with("{{") || kept_after.starts_with(|first| first != '{');
                let is_in_string = strings.iter().any(|it| it.contains(&(kept_before.len() - 1)));
                is_yaml && gap_after.contains('\n') && gap_after.ends_with(' ') && !is_in_string
            }
            Token::VariableStart => {
                let line = kept_before.rsplit('\n').next().unwrap_or("");
                let is_in_string = strings.iter().any(|it| it.contains(&mark.start));
                (line.ends_with(':') || line.trim_start() == "-") && !gap_before.is_empty() && !is_in_string
            }
            _ => false,
        }
    };
    let mut trims = tokens.iter().enumerate().filter(|(_, (token, mark))| {
        matches!(token, Token::BlockStart | Token::BlockEnd | Token::VariableStart) && text[mark.clone()].contains('-')
    });
    let (_, (_, mark)) = trims.find(|(index, token)| is_harmful(*index, token))?;
    let error = Diagnostic::error("this `-` removes a line break or a space that the YAML needs");
    Some(error.at(file.at(mark.start)).hint("leave it out: a line that holds only a `{% %}` tag leaves nothing behind"))
}

/// A `{% set ns.x = ns.x + ns.x %}`. Lists are added lazily, for free, and then built all at once at any size.
fn doubling(file: &TemplateFile, set: &Set) -> Option<Diagnostic> {
    fn field<'s>(expression: &Expr<'s>) -> Option<(&'s str, &'s str)> {
        let Expr::GetAttr(field) = expression else { return None };
        if let Expr::Var(owner) = &field.expr { Some((owner.id, field.name)) } else { None }
    }
    fn uses(sum: &Expr, target: (&str, &str)) -> usize {
        match sum {
            Expr::BinOp(it) if matches!(it.op, BinOpKind::Add) => uses(&it.left, target) + uses(&it.right, target),
            operand => usize::from(field(operand) == Some(target)),
        }
    }
    let (owner, name) = field(&set.target).filter(|target| uses(&set.expr, *target) > 1)?;
    let error = Diagnostic::error(format!("this adds `{owner}.{name}` to itself, which doubles it each time"));
    Some(error.at(file.at(start(&set.expr))).hint("if that is meant, end with `| list` or `| string`"))
}

/// A tag with so long a chain of operators that compiling it would overflow the stack.
pub fn long_expression(file: &TemplateFile) -> Option<Diagnostic> {
    // Few templates have room for one, and the others need not be read twice.
    file.text.split("{{").flat_map(|part| part.split("{%")).find(|part| part.len() > limits::TEMPLATE_OPERATORS)?;
    let mut operators = 0;
    for (token, span) in tokenize(&file.text, false, Default::default()).map_while(Result::ok) {
        match token {
            Token::VariableStart | Token::BlockStart => operators = 0,
            Token::Ident("and" | "or" | "not" | "if" | "in" | "is") => operators += 1,
            Token::Ident(_) | Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Float(_) => {}
            Token::Comma | Token::Colon | Token::BracketClose | Token::ParenClose | Token::BraceClose => {}
            _ => operators += 1,
        }
        if operators > limits::TEMPLATE_OPERATORS {
            let error = Diagnostic::error(format!("this has more than {} operators", limits::TEMPLATE_OPERATORS));
            return Some(error.at(file.at(span.start_offset as usize)).hint("split it with `{% set %}`"));
        }
    }
    None
}
