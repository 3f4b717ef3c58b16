//! Writes a template again so that its values carry their history, and its branches say when they
//! are taken.
//!
//! Variables hold traced values, and minijinja's operators and filters never see one: `_plain`
//! unwraps an operand, `_input` also puts it aside, and `_made` wraps the result with the operands
//! that were put aside.

use minijinja::machinery::ast::{
    BinOp, BinOpKind, Call, CallArg, CompareOpKind, Expr, Filter, ForLoop, IfCond, IfExpr, Macro,
    Spanned, Stmt, UnaryOpKind,
};

use super::compile::Branch;
use crate::template::TemplateFile;
use crate::template::edits::Shift;
use crate::template::filters::{self, Keeps};
use crate::template::syntax::SITE;
use crate::template::syntax::walk::{self, callee};

/// The traced form of `file`, whose syntax tree is `body`. Its branches are added to `branches`.
pub fn rewrite(file: &TemplateFile, body: &[Stmt], branches: &mut Vec<Branch>) -> TemplateFile {
    let mut printer =
        Printer { file, branches, text: String::new(), shifts: Vec::new(), prints_text: false };
    if file.is_whole_file() {
        printer.branch(0, "this file never runs", body);
    } else {
        printer.body(body);
    }
    let mut printed = file.clone();
    printed.text = printer.text;
    printed.shifts.push(printer.shifts);
    printed
}

struct Printer<'a> {
    file: &'a TemplateFile,
    branches: &'a mut Vec<Branch>,
    text: String,
    shifts: Vec<Shift>,
    /// Whether this is inside a macro or a captured block.
    prints_text: bool,
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// The left side of an assignment, or what is called.
fn name(expression: &Expr) -> String {
    match expression {
        Expr::Var(variable) => variable.id.to_owned(),
        Expr::GetAttr(field) => format!("{}.{}", name(&field.expr), field.name),
        Expr::List(it) => format!("({},)", list(it.items.iter().map(name))),
        Expr::Tuple(it) => format!("({},)", list(it.items.iter().map(name))),
        _ => "none".to_owned(),
    }
}

impl Printer<'_> {
    fn tag(&mut self, inside: &str) {
        self.text += &format!("{{% {inside} %}}");
    }

    /// Adds a branch, and gives the call that says that it is taken.
    fn mark(&mut self, offset: usize, untaken: &'static str) -> String {
        let file = self.file.name.split('#').next().unwrap_or("").into();
        self.branches.push(Branch {
            file,
            origin: self.file.at(offset),
            untaken,
            is_taken: Default::default(),
        });
        format!("_took({})", self.branches.len() - 1)
    }

    fn branch(&mut self, offset: usize, untaken: &'static str, body: &[Stmt]) {
        let mark = self.mark(offset, untaken);
        self.tag(&format!("do {mark}"));
        self.body(body);
    }

    fn body(&mut self, body: &[Stmt]) {
        for statement in body {
            self.statement(statement);
        }
    }

    fn block(&mut self, keyword: &str, head: &str, body: &[Stmt]) {
        self.tag(&format!("{keyword} {head}"));
        let outer = self.prints_text;
        self.prints_text |= matches!(keyword, "set" | "filter" | "macro" | "call");
        self.body(body);
        self.prints_text = outer;
        self.tag(&format!("end{keyword}"));
    }

    fn statement(&mut self, statement: &Stmt) {
        let tag = match statement {
            Stmt::Template(template) => return self.body(&template.children),
            Stmt::EmitRaw(text) => {
                let before =
                    text.raw.as_ptr().addr().saturating_sub(self.file.text.as_ptr().addr());
                self.tag("raw");
                self.shifts.push(Shift { start: self.text.len(), before, is_copy: true });
                self.text += text.raw;
                "endraw".to_owned()
            }
            Stmt::EmitExpr(emit) => {
                let value =
                    if self.prints_text { self.plain(&emit.expr) } else { self.traced(&emit.expr) };
                return self.text += &format!("{{{{ {value} }}}}");
            }
            Stmt::IfCond(branch) => {
                self.condition("if", branch);
                "endif".to_owned()
            }
            Stmt::ForLoop(each) => {
                self.for_loop(each);
                "endfor".to_owned()
            }
            Stmt::WithBlock(with) => {
                let head = list(
                    with.assignments
                        .iter()
                        .map(|(to, it)| format!("{} = {}", name(to), self.traced(it))),
                );
                return self.block("with", &head, &with.body);
            }
            Stmt::Set(set) => format!("set {} = {}", name(&set.target), self.traced(&set.expr)),
            Stmt::SetBlock(set) => {
                let filters = set
                    .filter
                    .as_ref()
                    .map_or(String::new(), |filter| format!("|{}", self.filters(filter)));
                return self.block("set", &(name(&set.target) + &filters), &set.body);
            }
            Stmt::AutoEscape(block) => return self.body(&block.body),
            Stmt::FilterBlock(block) => {
                let filters = self.filters(&block.filter);
                return self.block("filter", &filters, &block.body);
            }
            Stmt::Block(block) => return self.block("block", block.name, &block.body),
            Stmt::Import(import) => {
                format!("import {} as {}", self.plain(&import.expr), name(&import.name))
            }
            Stmt::FromImport(import) => {
                let names = import
                    .names
                    .iter()
                    .map(|(it, to)| format!("{} as {}", name(it), name(to.as_ref().unwrap_or(it))));
                format!("from {} import {}", self.plain(&import.expr), list(names))
            }
            Stmt::Extends(extends) => format!("extends {}", self.plain(&extends.name)),
            Stmt::Include(it) => {
                format!(
                    "include {}{}",
                    self.plain(&it.name),
                    if it.ignore_missing { " ignore missing" } else { "" }
                )
            }
            Stmt::Macro(declared) => {
                let head = format!("{}({})", declared.name, self.parameters(declared));
                return self.block("macro", &head, &declared.body);
            }
            Stmt::CallBlock(block) => {
                let head =
                    format!("({}) {}", self.parameters(&block.macro_decl), self.call(&block.call));
                return self.block("call", &head, &block.macro_decl.body);
            }
            Stmt::Continue(_) => "continue".to_owned(),
            Stmt::Break(_) => "break".to_owned(),
            Stmt::Do(statement) => format!("do {}", self.call(&statement.call)),
        };
        self.tag(&tag);
    }

    fn for_loop(&mut self, each: &ForLoop) {
        let items = self.traced(&each.iter);
        let at = walk::start(&each.iter);
        let filter = each
            .filter_expr
            .as_ref()
            .map_or(String::new(), |it| format!(" if {}", self.traced(it)));
        let recursive = if each.recursive { " recursive" } else { "" };
        self.tag(&format!("for {} in {items}|_each{filter}{recursive}", name(&each.target)));
        self.branch(at, "this loop never has an item", &each.body);
        if !each.else_body.is_empty() {
            self.tag("else");
            self.branch(at, "this loop always has an item", &each.else_body);
        }
    }

    fn condition(&mut self, keyword: &str, branch: &IfCond) {
        let test = self.traced(&branch.expr);
        let at = walk::start(&branch.expr);
        self.tag(&format!("{keyword} {test}"));
        self.branch(at, "this is never true", &branch.true_body);
        if let [Stmt::IfCond(next)] = &branch.false_body[..] {
            return self.condition("elif", next);
        }
        self.tag("else");
        self.branch(at, "this is never false", &branch.false_body);
    }

    fn parameters(&mut self, declared: &Macro) -> String {
        let required = declared.args.len() - declared.defaults.len();
        list(declared.args.iter().enumerate().map(|(index, parameter)| {
            match index.checked_sub(required) {
                Some(index) => {
                    format!("{}={}", name(parameter), self.traced(&declared.defaults[index]))
                }
                None => name(parameter),
            }
        }))
    }

    /// The filters of a block, which have no input.
    fn filters(&mut self, chain: &Expr) -> String {
        let Expr::Filter(filter) = chain else { return String::new() };
        let earlier =
            filter.expr.as_ref().map_or(String::new(), |earlier| self.filters(earlier) + "|");
        format!("{earlier}{}({})", filter.name, self.arguments(&filter.args, |_| "|_plain"))
    }

    /// `wrap` gives the filter to pass each through, by its keyword.
    fn arguments(
        &mut self,
        arguments: &[CallArg],
        wrap: impl Fn(Option<&str>) -> &'static str,
    ) -> String {
        list(arguments.iter().map(|argument| match argument {
            CallArg::Pos(value) => self.traced(value) + wrap(None),
            CallArg::Kwarg(key, value) => {
                format!("{key}={}{}", self.traced(value), wrap(Some(key)))
            }
            CallArg::PosSplat(values) => format!("*{}", self.plain(values)),
            CallArg::KwargSplat(values) => format!("**{}", self.plain(values)),
        }))
    }

    fn call(&mut self, call: &Spanned<Call>) -> String {
        let function = name(&call.expr);
        let is_lookup = function.starts_with("observed.") || function.starts_with("declared.");
        let arguments = self.arguments(&call.args, |key| match (callee(call), key) {
            (Some("fragment"), Some(_)) | (Some("fail" | "warn"), Some("at")) => "",
            (
                Some("fragment" | "fail" | "warn" | "wait" | "report" | "range" | "dict" | SITE),
                _,
            ) => "|_plain",
            _ if is_lookup => "|_plain",
            _ => "",
        });
        format!("{function}({arguments})")
    }

    fn plain(&mut self, expression: &Expr) -> String {
        self.traced(expression) + if matches!(expression, Expr::Const(_)) { "" } else { "|_plain" }
    }

    fn input(&mut self, expression: &Expr) -> String {
        self.traced(expression) + "|_input"
    }

    fn filter(&mut self, filter: &Filter, input: &Expr) -> String {
        let name = filter.name;
        let keeps = match filters::find(name).map_or(Keeps::Input, |known| known.keeps) {
            Keeps::Either if !matches!(filter.args[..], [CallArg::Pos(_)]) => Keeps::Input,
            keeps => keeps,
        };
        let keeps_arguments = matches!(keeps, Keeps::All | Keeps::Either);
        let input = self.traced(input);
        let arguments = self.arguments(&filter.args, |key| {
            if keeps_arguments && key.is_none() { "|_input" } else { "|_plain" }
        });
        let call = format!("{name}({arguments})");
        match keeps {
            Keeps::Nothing => format!("{input}|_plain|{call}"),
            Keeps::Input => format!("{input}|_input|{call}|_made(1)"),
            Keeps::All => {
                let positional =
                    filter.args.iter().filter(|it| matches!(it, CallArg::Pos(_))).count();
                format!("{input}|_input|{call}|_made({})", 1 + positional)
            }
            Keeps::Same => format!("{input}|_input|{call}|_same"),
            Keeps::Either => format!("{input}|_input|{call}|_either"),
            Keeps::Entries => format!("{input}|_input|{call}|_entries(\"{name}\")"),
        }
    }

    fn binary(&mut self, operation: &BinOp) -> String {
        let BinOp { op, left, right } = operation;
        match operator(*op) {
            sign @ ("and" | "or") => {
                format!("({} {sign} {})", self.traced(left), self.traced(right))
            }
            sign @ ("==" | "!=" | "<" | "<=" | ">" | ">=" | "in") => {
                format!("({} {sign} {})", self.plain(left), self.plain(right))
            }
            sign => {
                // A chain such as `a + b + c` is written flat, since the parser bounds the nesting.
                let mut operands = vec![right];
                let mut first = left;
                while let Expr::BinOp(inner) = first
                    && operator(inner.op) == sign
                {
                    operands.push(&inner.right);
                    first = &inner.left;
                }
                operands.push(first);
                let inputs: Vec<_> =
                    operands.into_iter().rev().map(|operand| self.input(operand)).collect();
                format!("({})|_made({})", inputs.join(&format!(" {sign} ")), inputs.len())
            }
        }
    }

    /// `a if test else b`.
    fn choice(&mut self, choice: &IfExpr) -> String {
        let at = walk::start(&choice.test_expr);
        let yes = self.mark(at, "this is never true");
        let no = self.mark(at, "this is never false");
        let otherwise = choice
            .false_expr
            .as_ref()
            .map_or(String::new(), |it| format!(" else {}", self.traced(it)));
        let value = self.traced(&choice.true_expr);
        let test = self.traced(&choice.test_expr);
        format!("({value} if ({yes} if {test} else not {no}){otherwise})")
    }

    /// The traced form of an expression. A filter can follow it with no parentheses around it.
    fn traced(&mut self, expression: &Expr) -> String {
        match expression {
            Expr::Var(variable) => variable.id.to_owned(),
            Expr::Const(constant) => match constant.value.as_str() {
                Some(text) => serde_json::Value::from(text).to_string(),
                None if constant.value.is_none() => "none".to_owned(),
                None => format!("{:?}", constant.value).to_lowercase(),
            },
            Expr::GetAttr(it) => format!("{}|_part(\"{}\")", self.traced(&it.expr), it.name),
            Expr::GetItem(it) => {
                format!("{}|_part({})", self.traced(&it.expr), self.plain(&it.subscript_expr))
            }
            Expr::Slice(it) => {
                let whole = self.input(&it.expr);
                let [start, stop, step] = [&it.start, &it.stop, &it.step]
                    .map(|bound| bound.as_ref().map_or(String::new(), |it| self.plain(it)));
                format!("({whole})[{start}:{stop}:{step}]|_made(1)")
            }
            Expr::UnaryOp(it) if matches!(it.op, UnaryOpKind::Not) => {
                format!("(not {})", self.traced(&it.expr))
            }
            Expr::UnaryOp(it) => format!("(-({}))", self.plain(&it.expr)),
            Expr::BinOp(it) => self.binary(it),
            Expr::Compare(it) => {
                let first = self.plain(&it.expr);
                let rest = it
                    .ops
                    .iter()
                    .map(|next| format!(" {} {}", comparison(next.op), self.plain(&next.expr)));
                format!("({first}{})", rest.collect::<String>())
            }
            Expr::IfExpr(it) => self.choice(it),
            Expr::Filter(filter) => {
                filter.expr.as_ref().map_or(String::new(), |input| self.filter(filter, input))
            }
            Expr::Test(it) => {
                format!(
                    "({} is {}({}))",
                    self.plain(&it.expr),
                    it.name,
                    self.arguments(&it.args, |_| "|_plain")
                )
            }
            Expr::Call(call) => self.call(call),
            Expr::List(it) => format!(
                "[{}]|_list({})",
                list(it.items.iter().map(|it| self.input(it))),
                it.items.len()
            ),
            Expr::Tuple(it) => {
                let items: String = it.items.iter().map(|it| self.input(it) + ", ").collect();
                format!("({items})|_list({})", it.items.len())
            }
            Expr::Map(it) => {
                let pairs = it
                    .keys
                    .iter()
                    .zip(&it.values)
                    .map(|(key, it)| format!("{}: {}", self.input(key), self.input(it)));
                format!("{{ {} }}|_map({})", list(pairs), it.keys.len())
            }
        }
    }
}

fn operator(kind: BinOpKind) -> &'static str {
    match kind {
        BinOpKind::Eq => "==",
        BinOpKind::Ne => "!=",
        BinOpKind::Lt => "<",
        BinOpKind::Lte => "<=",
        BinOpKind::Gt => ">",
        BinOpKind::Gte => ">=",
        BinOpKind::ScAnd => "and",
        BinOpKind::ScOr => "or",
        BinOpKind::Add => "+",
        BinOpKind::Sub => "-",
        BinOpKind::Mul => "*",
        BinOpKind::Div => "/",
        BinOpKind::FloorDiv => "//",
        BinOpKind::Rem => "%",
        BinOpKind::Pow => "**",
        BinOpKind::Concat => "~",
        BinOpKind::In => "in",
    }
}

fn comparison(kind: CompareOpKind) -> &'static str {
    match kind {
        CompareOpKind::Eq => "==",
        CompareOpKind::Ne => "!=",
        CompareOpKind::Lt => "<",
        CompareOpKind::Lte => "<=",
        CompareOpKind::Gt => ">",
        CompareOpKind::Gte => ">=",
        CompareOpKind::In => "in",
        CompareOpKind::NotIn => "not in",
    }
}
