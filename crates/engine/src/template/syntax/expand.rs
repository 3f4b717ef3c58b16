//! Writes what opless adds to Jinja in Jinja's own terms, and notes where each `{{ }}` is.

use std::cell::LazyCell;
use std::ops::Range;

use minijinja::Environment;
use minijinja::machinery::ast::{BinOp, BinOpKind, Call, CallArg, Expr, SetBlock, Spanned, Stmt};
use minijinja::machinery::{Span, Token, tokenize};
use opless_data::diagnostic::{Diagnostic, Diagnostics};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::names::TemplateNames;
use super::walk::{SyntaxNode, walk};
use super::{is_data_block, signature};
use crate::template::edits::{Edit, Hole};
use crate::template::filters::TEXT;
use crate::template::{TemplateFile, globals};

/// The function that says which `{{ }}` prints next. The text before a `{{ }}` usually shows that,
/// so the call is added only where there is none.
pub const SITE: &str = "_site";

#[derive(Default)]
pub struct Expanded {
    pub edits: Vec<Edit>,
    /// In the order of the text.
    pub holes: Vec<Hole>,
    pub blocks: Vec<TemplateFile>,
    pub errors: Diagnostics,
}

type Tokens<'s> = [(Token<'s>, Range<usize>)];

pub fn range(span: Span) -> Range<usize> {
    span.start_offset as usize..span.end_offset as usize
}

pub fn tokens<'s>(env: &Environment, text: &'s str) -> Vec<(Token<'s>, Range<usize>)> {
    tokenize(text, false, env.syntax().clone())
        .map_while(Result::ok)
        .map(|(it, span)| (it, range(span)))
        .collect()
}

fn tokens_from<'t, 's>(tokens: &'t Tokens<'s>, offset: usize) -> &'t Tokens<'s> {
    &tokens[tokens.partition_point(|(_, range)| range.start < offset)..]
}

/// `file` is the template numbered `number`.
pub fn expand(env: &Environment, file: &TemplateFile, number: usize, body: &[Stmt]) -> Expanded {
    let mut out = Expanded::default();
    let tokens = LazyCell::new(|| tokens(env, &file.text));
    if let Some(call) = signature::declaration(body) {
        out.parameters(file, call, &tokens);
    }
    // The offsets of the `{{ }}` that directly follow text.
    let mut after_text = FxHashSet::default();
    // Up to this offset the walk is inside a macro or a captured block, where a `{{ }}` is no hole.
    let mut text_until = 0;
    walk(SyntaxNode::Body(body), &mut |syntax| {
        match syntax {
            SyntaxNode::Body(body) => {
                after_text.extend(body.array_windows().filter_map(|pair| match pair {
                    [Stmt::EmitRaw(text), Stmt::EmitExpr(emit)] if !text.raw.is_empty() => {
                        Some(emit.span().start_offset)
                    }
                    _ => None,
                }))
            }
            SyntaxNode::Statement(Stmt::SetBlock(set)) if is_data_block(set) => {
                out.block(file, set, &tokens);
                return false;
            }
            SyntaxNode::Statement(Stmt::SetBlock(set)) => {
                text_until = text_until.max(set.span().end_offset)
            }
            SyntaxNode::Statement(Stmt::Macro(declared)) => {
                text_until = text_until.max(declared.span().end_offset)
            }
            SyntaxNode::Statement(Stmt::FilterBlock(it)) => {
                text_until = out.text_block(file, it.span(), text_until)
            }
            SyntaxNode::Statement(Stmt::CallBlock(it)) => {
                text_until = out.text_block(file, it.span(), text_until)
            }
            SyntaxNode::Statement(Stmt::EmitExpr(emit))
                if emit.span().start_offset >= text_until =>
            {
                let follows_text = after_text.contains(&emit.span().start_offset);
                out.hole(file, number, range(emit.span()), follows_text);
            }
            SyntaxNode::Expression(Expr::BinOp(join)) if matches!(join.op, BinOpKind::Concat) => {
                out.join(join, &tokens)
            }
            _ => {}
        }
        true
    });
    out
}

/// The range of each default value in the call of `params` at `call`. The syntax tree lacks exact
/// ones.
fn default_values(tokens: &Tokens, call: &Range<usize>) -> Vec<Range<usize>> {
    let mut values = Vec::new();
    let mut value_start = None;
    let mut depth = 0;
    for (token, range) in
        tokens_from(tokens, call.start).iter().take_while(|(_, range)| range.end <= call.end)
    {
        match token {
            Token::Assign if depth == 1 => value_start = Some(range.end),
            Token::Comma | Token::ParenClose if depth == 1 => {
                values.extend(value_start.take().map(|start| start..range.start));
            }
            _ => {}
        }
        match token {
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => depth += 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose => depth -= 1,
            _ => {}
        }
    }
    values
}

impl Expanded {
    /// Notes the `{{ }}` whose expression is at `inside`, in the template numbered `number`.
    fn hole(
        &mut self,
        file: &TemplateFile,
        number: usize,
        inside: Range<usize>,
        follows_text: bool,
    ) {
        let before = file.text[..inside.start].trim_end();
        let open = before.trim_end_matches(['-', '+']).len().saturating_sub("{{".len());
        if !follows_text {
            let trim = if before.ends_with('-') { "-" } else { "" };
            self.edits.push((
                open..open,
                format!("{{%{trim} do {SITE}({number}, {}) %}}", self.holes.len()),
            ));
        }
        self.holes
            .push(Hole { offset: file.written_offset(open), expression: file.text[inside].into() });
    }

    /// `a ~ b` becomes `a|_text ~ b|_text`, but for an operand that is sure to be a string.
    fn join(&mut self, join: &Spanned<BinOp>, tokens: &Tokens) {
        let is_text = |operand: &Expr| match operand {
            Expr::BinOp(inner) => matches!(inner.op, BinOpKind::Concat),
            other => super::walk::constant(other).is_some(),
        };
        let mut add_filter = |end: usize| self.edits.push((end..end, format!("|{TEXT} ")));
        let after_left = tokens_from(tokens, range(join.left.span()).end);
        if !is_text(&join.left)
            && let Some((_, tilde)) =
                after_left.iter().find(|(token, _)| matches!(token, Token::Tilde))
        {
            add_filter(tilde.start);
        }
        if !is_text(&join.right) {
            add_filter(range(join.span()).end);
        }
    }

    /// A block that prints one string. Gives the offset up to which values are printed as text.
    fn text_block(&mut self, file: &TemplateFile, span: Span, text_until: u32) -> u32 {
        if span.start_offset >= text_until {
            self.holes.push(Hole {
                offset: file.written_offset(range(span).start),
                expression: "this block".into(),
            });
        }
        text_until.max(span.end_offset)
    }

    /// `{% do params(a, b=1) %}` becomes `{% set b = b|default(1) %}`.
    fn parameters(&mut self, file: &TemplateFile, call: &Spanned<Call>, tokens: &Tokens) {
        let whole = range(call.expr.span()).start..range(call.span()).end;
        let mut start = file.text[..whole.start].trim_end().len().saturating_sub("do".len());
        let mut closing = "";
        let mut values = default_values(tokens, &whole).into_iter();
        for argument in &call.args {
            match argument {
                CallArg::Pos(Expr::Var(_)) => {}
                CallArg::Kwarg(_, Expr::Const(default)) if default.value.is_none() => {
                    _ = values.next()
                }
                CallArg::Kwarg(name, _) if let Some(value) = values.next() => {
                    self.edits.push((
                        start..value.start,
                        format!("{closing}set {name} = {name}|default("),
                    ));
                    start = value.end;
                    closing = ") %}{% ";
                }
                other => {
                    let error = Diagnostic::error("a parameter is a name, or `name=default`");
                    let error = error.at(file.at(super::walk::start(super::walk::argument(other))));
                    self.errors
                        .push(error.hint("write `{% do params(name, port=80, labels=none) %}`"));
                }
            }
        }
        let end = if closing.is_empty() { "set _params = 0" } else { ")" };
        self.edits.push((start..whole.end, end.to_owned()));
    }

    /// `{% set x | data %}…{% endset %}` becomes a call of a fragment, with the variables that it
    /// reads.
    fn block(&mut self, file: &TemplateFile, set: &Spanned<SetBlock>, tokens: &Tokens) {
        let end = range(set.span()).end;
        let filter = set.filter.as_ref().map_or(0, |it| range(it.span()).start);
        let start = file.text[..filter].rfind('|').unwrap_or(filter);
        let opening =
            tokens_from(tokens, filter).iter().find(|(token, _)| matches!(token, Token::BlockEnd));
        let closing = tokens
            .iter()
            .rfind(|(token, range)| matches!(token, Token::BlockStart) && range.start < end);
        let (Some((_, opening)), Some((_, closing))) = (opening, closing) else { return };
        let first = opening.end + usize::from(file.text[opening.end..].starts_with('\n'));
        let last = file.text[..closing.start].trim_end_matches([' ', '\t']).len().max(first);

        let mut block = file.clone();
        block.name = format!("{}#{}", file.name, file.written_offset(start));
        block.is_entry = false;
        block.edit(vec![(0..first, String::new()), (last..file.text.len(), String::new())]);
        let mut read: Vec<SmolStr> =
            TemplateNames::of(&set.body).read.into_iter().map(|(name, _)| name).collect();
        read.sort();
        read.dedup();
        let passed = read
            .iter()
            .filter(|name| !globals::is_function(name))
            .map(|name| format!(", {name}={name}"));
        self.edits.push((
            start..end,
            format!("= fragment({:?}{})", block.name, passed.collect::<String>()),
        ));
        self.blocks.push(block);
    }
}
