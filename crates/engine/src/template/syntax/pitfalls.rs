//! Valid Jinja that is refused when a pack loads: it would change a manifest in silence, or take
//! time and memory that minijinja does not count.

use std::ops::Range;

use minijinja::Environment;
use minijinja::machinery::ast::{BinOpKind, Expr, IfCond, Set, Spanned, Stmt};
use minijinja::machinery::{Token, tokenize};
use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::limits;

use super::expand::{range, tokens};
use super::names::TemplateNames;
use super::walk::{SyntaxNode, start, walk};
use super::{is_data_block, signature};
use crate::template::{TemplateFile, helm_hints};

pub fn find(env: &Environment, file: &TemplateFile, body: &[Stmt]) -> Diagnostics {
    let mut errors = Vec::new();
    let mut strings = Vec::new();
    let mut helm = None;
    walk(SyntaxNode::Body(body), &mut |syntax| {
        match syntax {
            SyntaxNode::Statement(Stmt::Include(include)) => {
                errors.extend(indented(file, range(include.span()).start))
            }
            SyntaxNode::Statement(Stmt::Set(set)) => errors.extend(doubling(file, set)),
            SyntaxNode::Statement(Stmt::IfCond(branch)) => {
                errors.extend(half_hidden_clusters(file, body, branch))
            }
            SyntaxNode::Statement(Stmt::Macro(declared)) => strings.push(range(declared.span())),
            SyntaxNode::Statement(Stmt::SetBlock(set)) if !is_data_block(set) => {
                strings.push(range(set.span()))
            }
            SyntaxNode::Statement(Stmt::EmitExpr(emit))
                if helm_hints::is_disguised(&file.text[range(emit.span())]) =>
            {
                helm.get_or_insert(range(emit.span()).start);
            }
            _ => {}
        }
        !matches!(syntax, SyntaxNode::Expression(_))
    });
    if let Some(offset) = helm {
        return vec![helm_hints::explain(file, offset, Diagnostic::error("this is not valid"))];
    }
    errors.extend(harmful_trim(env, file, &strings));
    errors
}

/// A `{% set clusters = … %}` on one side of a condition, with a use after it. Coming from the
/// other side, the name is not unset as its author would expect: it is the project's clusters.
fn half_hidden_clusters(
    file: &TemplateFile,
    whole: &[Stmt],
    branch: &Spanned<IfCond>,
) -> Option<Diagnostic> {
    let offset = sets_clusters(&branch.true_body).xor(sets_clusters(&branch.false_body))?;
    let end = range(branch.span()).end;
    let is_read_later =
        TemplateNames::of(whole).read.iter().any(|(name, at)| name == "clusters" && *at > end);
    let is_parameter = signature::declaration(whole).is_some_and(|call| {
        signature::parameters(call).any(|parameter| parameter.name == "clusters")
    });
    let is_set_before = sets_clusters(whole).is_some_and(|earlier| earlier < offset);
    if !is_read_later || is_parameter || is_set_before {
        return None;
    }
    let error =
        Diagnostic::error("where this `set` does not run, `clusters` is the project's clusters");
    Some(error.at(file.at(offset)).hint("give the variable another name"))
}

/// Where `body` first sets `clusters`, if it does so on every branch.
fn sets_clusters(body: &[Stmt]) -> Option<usize> {
    body.iter().find_map(|statement| {
        let target = match statement {
            Stmt::Set(set) => &set.target,
            Stmt::SetBlock(set) => &set.target,
            Stmt::IfCond(it) => {
                return sets_clusters(&it.false_body).and(sets_clusters(&it.true_body));
            }
            _ => return None,
        };
        matches!(target, Expr::Var(name) if name.id == "clusters").then(|| start(target))
    })
}

/// An included file lands at column 0 whatever the tag's indentation.
fn indented(file: &TemplateFile, keyword: usize) -> Option<Diagnostic> {
    let tag = file.text[..keyword].trim_end().trim_end_matches(['-', '+']).len().checked_sub(2)?;
    if tag == 0 || file.text[..tag].ends_with('\n') {
        return None;
    }
    let error = Diagnostic::error("`include` is for whole documents, and must start its line")
        .at(file.at(tag));
    Some(error.hint("for part of a manifest, write `key: {{ fragment(\"file.yaml.j2\") }}`"))
}

/// The first `-` that would join two lines of YAML, or take a line's indentation. Helm needs it,
/// and here it does harm. Macros and captured blocks, which are at `strings`, may trim as they
/// like.
fn harmful_trim(
    env: &Environment,
    file: &TemplateFile,
    strings: &[Range<usize>],
) -> Option<Diagnostic> {
    let text = file.text.as_str();
    if !["{%-", "-%}", "{{-"].iter().any(|mark| text.contains(mark)) {
        return None;
    }
    let tokens = tokens(env, text);
    let is_in_string = |offset: usize| strings.iter().any(|string| string.contains(&offset));
    for (index, (token, mark)) in tokens.iter().enumerate() {
        let is_mark = matches!(token, Token::BlockStart | Token::BlockEnd | Token::VariableStart);
        if !is_mark || !text[mark.clone()].contains('-') {
            continue;
        }
        let before = &text[..mark.start];
        let after = &text[mark.end..];
        let is_harmful = match token {
            Token::BlockStart => {
                let end =
                    tokens[index..].iter().find(|(token, _)| matches!(token, Token::BlockEnd));
                joins_lines(before, after)
                    && !end.is_some_and(|(_, end)| is_in_string(end.start - 1))
            }
            Token::BlockEnd => {
                takes_indentation(after) && !is_in_string(before.trim_end().len() - 1)
            }
            _ => takes_space_before_value(before) && !is_in_string(mark.start),
        };
        if is_harmful {
            let error =
                Diagnostic::error("this `-` removes a line break or a space that the YAML needs");
            let hint = "leave it out: a line that holds only a `{% %}` tag leaves nothing behind";
            return Some(error.at(file.at(mark.start)).hint(hint));
        }
    }
    None
}

/// For a `{%-` between `before` and `after`. The line break after the tag is always removed, so
/// removing the one before it too puts two lines of YAML on one.
fn joins_lines(before: &str, after: &str) -> bool {
    let kept = before.trim_end();
    let follows_yaml = kept.ends_with("}}") || kept.ends_with(|last| last != '}');
    let ends_line = after.lines().next().is_some_and(|line| line.trim_end().ends_with("%}"));
    follows_yaml && before[kept.len()..].contains('\n') && ends_line
}

/// For a `-%}` that stands before `after`.
fn takes_indentation(after: &str) -> bool {
    let kept = after.trim_start();
    let removed = &after[..after.len() - kept.len()];
    let is_yaml = kept.starts_with("{{") || kept.starts_with(|first| first != '{');
    is_yaml && removed.contains('\n') && removed.ends_with(' ')
}

/// For a `{{-` that follows `before`: `key: {{- x }}` and `- {{- x }}` lose the space that YAML
/// needs.
fn takes_space_before_value(before: &str) -> bool {
    let kept = before.trim_end();
    let line = kept.rsplit('\n').next().unwrap_or("");
    (line.ends_with(':') || line.trim_start() == "-") && kept.len() < before.len()
}

/// A `{% set ns.x = ns.x + ns.x %}`. minijinja adds lists lazily, in one step whatever their size.
/// So in a loop this would reach any size without passing the limit on steps.
fn doubling(file: &TemplateFile, set: &Set) -> Option<Diagnostic> {
    fn field<'s>(expression: &Expr<'s>) -> Option<(&'s str, &'s str)> {
        let Expr::GetAttr(field) = expression else { return None };
        if let Expr::Var(owner) = &field.expr { Some((owner.id, field.name)) } else { None }
    }
    fn uses(sum: &Expr, target: (&str, &str)) -> usize {
        match sum {
            Expr::BinOp(it) if matches!(it.op, BinOpKind::Add) => {
                uses(&it.left, target) + uses(&it.right, target)
            }
            operand => usize::from(field(operand) == Some(target)),
        }
    }
    let (owner, name) = field(&set.target).filter(|target| uses(&set.expr, *target) > 1)?;
    let error = Diagnostic::error(format!(
        "this adds `{owner}.{name}` to itself, which doubles it each time"
    ));
    Some(
        error
            .at(file.at(start(&set.expr)))
            .hint("if that is meant, end with `| list` or `| string`"),
    )
}

/// A tag with so long a chain of operators that compiling it would overflow the stack.
pub fn long_expression(file: &TemplateFile) -> Option<Diagnostic> {
    // Each operator takes a byte at least, so a file with only short tags need not be tokenized.
    let mut tags = file.text.split("{{").flat_map(|part| part.split("{%"));
    if tags.all(|tag| tag.len() <= limits::TEMPLATE_OPERATORS) {
        return None;
    }
    let mut operators = 0;
    for (token, span) in tokenize(&file.text, false, Default::default()).map_while(Result::ok) {
        match token {
            Token::VariableStart | Token::BlockStart => operators = 0,
            Token::Ident("and" | "or" | "not" | "if" | "in" | "is") => operators += 1,
            Token::Ident(_)
            | Token::Str(_)
            | Token::String(_)
            | Token::Int(_)
            | Token::Float(_) => {}
            Token::Comma
            | Token::Colon
            | Token::BracketClose
            | Token::ParenClose
            | Token::BraceClose => {}
            _ => operators += 1,
        }
        if operators > limits::TEMPLATE_OPERATORS {
            let error = Diagnostic::error(format!(
                "this has more than {} operators",
                limits::TEMPLATE_OPERATORS
            ));
            return Some(
                error.at(file.at(span.start_offset as usize)).hint("split it with `{% set %}`"),
            );
        }
    }
    None
}
