//! Visits every part of minijinja's syntax tree, in the order of the text.

use minijinja::machinery::ast::{Call, CallArg, Expr, Macro, Spanned, Stmt};

#[derive(Clone, Copy)]
pub enum SyntaxNode<'t, 's> {
    /// Statements that follow each other.
    Body(&'t [Stmt<'s>]),
    Statement(&'t Stmt<'s>),
    Expression(&'t Expr<'s>),
    Call(&'t Spanned<Call<'s>>),
    /// A name that is given a value.
    Binding(&'s str),
}

/// Says whether to visit what is inside.
type Visitor<'v, 't, 's> = &'v mut dyn FnMut(SyntaxNode<'t, 's>) -> bool;

pub fn walk<'t, 's>(syntax: SyntaxNode<'t, 's>, see: Visitor<'_, 't, 's>) {
    if !see(syntax) {
        return;
    }
    match syntax {
        SyntaxNode::Body(body) => {
            body.iter().for_each(|statement| walk(SyntaxNode::Statement(statement), see))
        }
        SyntaxNode::Statement(inner) => statement(inner, see),
        SyntaxNode::Expression(inner) => expression(inner, see),
        SyntaxNode::Call(call) => {
            all([&call.expr].into_iter().chain(call.args.iter().map(argument)), see)
        }
        SyntaxNode::Binding(_) => {}
    }
}

pub fn argument<'t, 's>(argument: &'t CallArg<'s>) -> &'t Expr<'s> {
    let (CallArg::Pos(inner)
    | CallArg::Kwarg(_, inner)
    | CallArg::PosSplat(inner)
    | CallArg::KwargSplat(inner)) = argument;
    inner
}

/// The name of the function, if it is called by one.
pub fn callee<'s>(call: &Call<'s>) -> Option<&'s str> {
    if let Expr::Var(function) = &call.expr { Some(function.id) } else { None }
}

pub fn constant<'t>(expression: &'t Expr) -> Option<&'t str> {
    if let Expr::Const(constant) = expression { constant.value.as_str() } else { None }
}

fn all<'t, 's: 't>(expressions: impl IntoIterator<Item = &'t Expr<'s>>, see: Visitor<'_, 't, 's>) {
    for expression in expressions {
        walk(SyntaxNode::Expression(expression), see);
    }
}

fn target<'t, 's>(assigned: &'t Expr<'s>, see: Visitor<'_, 't, 's>) {
    match assigned {
        Expr::Var(variable) => walk(SyntaxNode::Binding(variable.id), see),
        Expr::List(list) => list.items.iter().for_each(|item| target(item, see)),
        Expr::Tuple(tuple) => tuple.items.iter().for_each(|item| target(item, see)),
        Expr::GetAttr(field) => all([&field.expr], see),
        _ => {}
    }
}

fn declaration<'t, 's>(declared: &'t Macro<'s>, see: Visitor<'_, 't, 's>) {
    walk(SyntaxNode::Binding(declared.name), see);
    for parameter in &declared.args {
        target(parameter, see);
    }
    all(&declared.defaults, see);
    walk(SyntaxNode::Body(&declared.body), see);
}

fn statement<'t, 's>(statement: &'t Stmt<'s>, see: Visitor<'_, 't, 's>) {
    match statement {
        Stmt::Template(template) => walk(SyntaxNode::Body(&template.children), see),
        Stmt::EmitExpr(emit) => all([&emit.expr], see),
        Stmt::ForLoop(each) => {
            target(&each.target, see);
            all([&each.iter].into_iter().chain(&each.filter_expr), see);
            walk(SyntaxNode::Body(&each.body), see);
            walk(SyntaxNode::Body(&each.else_body), see);
        }
        Stmt::IfCond(branch) => {
            all([&branch.expr], see);
            walk(SyntaxNode::Body(&branch.true_body), see);
            walk(SyntaxNode::Body(&branch.false_body), see);
        }
        Stmt::WithBlock(with) => {
            for (name, value) in &with.assignments {
                target(name, see);
                all([value], see);
            }
            walk(SyntaxNode::Body(&with.body), see);
        }
        Stmt::Set(set) => {
            target(&set.target, see);
            all([&set.expr], see);
        }
        Stmt::SetBlock(set) => {
            target(&set.target, see);
            // `data` is a mark, and no filter.
            if !super::is_data_block(set) {
                all(&set.filter, see);
            }
            walk(SyntaxNode::Body(&set.body), see);
        }
        Stmt::AutoEscape(block) => {
            all([&block.enabled], see);
            walk(SyntaxNode::Body(&block.body), see);
        }
        Stmt::FilterBlock(block) => {
            all([&block.filter], see);
            walk(SyntaxNode::Body(&block.body), see);
        }
        Stmt::Block(block) => walk(SyntaxNode::Body(&block.body), see),
        Stmt::Import(import) => {
            all([&import.expr], see);
            target(&import.name, see);
        }
        Stmt::FromImport(import) => {
            all([&import.expr], see);
            for (name, alias) in &import.names {
                target(alias.as_ref().unwrap_or(name), see);
            }
        }
        Stmt::Extends(extends) => all([&extends.name], see),
        Stmt::Include(include) => all([&include.name], see),
        Stmt::Macro(declared) => declaration(declared, see),
        Stmt::CallBlock(block) => {
            walk(SyntaxNode::Call(&block.call), see);
            declaration(&block.macro_decl, see);
        }
        Stmt::Do(statement) => walk(SyntaxNode::Call(&statement.call), see),
        Stmt::EmitRaw(_) | Stmt::Continue(_) | Stmt::Break(_) => {}
    }
}

fn expression<'t, 's>(expression: &'t Expr<'s>, see: Visitor<'_, 't, 's>) {
    match expression {
        Expr::Var(_) | Expr::Const(_) => {}
        Expr::Slice(it) => {
            all([&it.expr].into_iter().chain(&it.start).chain(&it.stop).chain(&it.step), see)
        }
        Expr::UnaryOp(it) => all([&it.expr], see),
        Expr::BinOp(it) => all([&it.left, &it.right], see),
        Expr::Compare(it) => {
            all([&it.expr].into_iter().chain(it.ops.iter().map(|op| &op.expr)), see)
        }
        Expr::IfExpr(it) => {
            all([&it.true_expr, &it.test_expr].into_iter().chain(&it.false_expr), see)
        }
        Expr::Filter(it) => all(it.expr.iter().chain(it.args.iter().map(argument)), see),
        Expr::Test(it) => all([&it.expr].into_iter().chain(it.args.iter().map(argument)), see),
        Expr::GetAttr(it) => all([&it.expr], see),
        Expr::GetItem(it) => all([&it.expr, &it.subscript_expr], see),
        Expr::Call(call) => walk(SyntaxNode::Call(call), see),
        Expr::List(it) => all(&it.items, see),
        Expr::Tuple(it) => all(&it.items, see),
        Expr::Map(it) => {
            it.keys.iter().zip(&it.values).for_each(|(key, value)| all([key, value], see))
        }
    }
}

/// Where an expression starts. minijinja's own span of a chain starts in its middle.
pub fn start(expression: &Expr) -> usize {
    match expression {
        Expr::Slice(it) => start(&it.expr),
        Expr::BinOp(it) => start(&it.left),
        Expr::Compare(it) => start(&it.expr),
        Expr::IfExpr(it) => start(&it.true_expr),
        Expr::Filter(it) if let Some(input) = &it.expr => start(input),
        Expr::Test(it) => start(&it.expr),
        Expr::GetAttr(it) => start(&it.expr),
        Expr::GetItem(it) => start(&it.expr),
        Expr::Call(it) => start(&it.expr),
        Expr::UnaryOp(it) => start(&it.expr).min(it.span().start_offset as usize),
        other => other.span().start_offset as usize,
    }
}
