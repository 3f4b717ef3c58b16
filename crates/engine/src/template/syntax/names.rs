//! The names in a template, and the ones that nothing in its pack could give a meaning.

use minijinja::Environment;
use minijinja::machinery::ast::{CallArg, Expr, Stmt};
use opless_data::diagnostic::{Diagnostic, Diagnostics, nearest, quote};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::signature;
use super::walk::{SyntaxNode, walk};
use crate::template::globals::{self, GLOBALS, PROVIDED};
use crate::template::signature::declare_hint;
use crate::template::{TemplateFile, filters, helm_hints};

/// The names in one template. Those that an error may point at have the offset of their use.
#[derive(Default)]
pub struct TemplateNames {
    pub read: Vec<(SmolStr, usize)>,
    pub bound: Vec<SmolStr>,
    /// Its strings. The names of the files that it calls or includes are among them.
    constants: Vec<SmolStr>,
    /// The names of the keyword arguments that it passes.
    keywords: Vec<SmolStr>,
    filters: Vec<(SmolStr, usize)>,
    /// The filters that a whole block goes through.
    block_filters: Vec<SmolStr>,
    tests: Vec<(SmolStr, usize)>,
    /// Whether another file sees its variables.
    shares_variables: bool,
}

impl TemplateNames {
    pub fn of(body: &[Stmt]) -> TemplateNames {
        let mut names = TemplateNames::default();
        let declaration = signature::declaration(body);
        walk(SyntaxNode::Body(body), &mut |syntax| {
            let offset = |expression: &Expr| expression.span().start_offset as usize;
            match syntax {
                SyntaxNode::Binding(name) => names.bound.push(name.into()),
                SyntaxNode::Expression(it @ Expr::Var(variable)) => {
                    names.read.push((variable.id.into(), offset(it)))
                }
                SyntaxNode::Expression(it @ Expr::Filter(filter)) => {
                    names.filters.push((filter.name.into(), offset(it)));
                    if filter.expr.is_none() {
                        names.block_filters.push(filter.name.into());
                    }
                }
                SyntaxNode::Expression(it @ Expr::Test(test)) => {
                    names.tests.push((test.name.into(), offset(it)))
                }
                SyntaxNode::Expression(Expr::Const(it)) => {
                    names.constants.extend(it.value.as_str().map(SmolStr::from))
                }
                SyntaxNode::Call(call) if declaration.is_some_and(|it| std::ptr::eq(it, call)) => {
                    names.bound.extend(signature::parameters(call).map(|parameter| parameter.name));
                }
                SyntaxNode::Call(call) => {
                    names.keywords.extend(call.args.iter().filter_map(|argument| match argument {
                        CallArg::Kwarg(name, _) => Some(SmolStr::from(*name)),
                        _ => None,
                    }))
                }
                SyntaxNode::Statement(
                    Stmt::Include(_) | Stmt::Extends(_) | Stmt::Import(_) | Stmt::FromImport(_),
                ) => names.shares_variables = true,
                _ => {}
            }
            true
        });
        let declared_at = declaration.map(|call| call.expr.span().start_offset as usize);
        names.read.retain(|(_, offset)| Some(*offset) != declared_at);
        names
    }

    /// Turns the offsets into those that the author wrote, before the text changes.
    pub fn locate(&mut self, file: &TemplateFile) {
        for (_, offset) in self.read.iter_mut().chain(&mut self.filters).chain(&mut self.tests) {
            *offset = file.written_offset(*offset);
        }
    }
}

/// The names in all of a pack's files.
#[derive(Default)]
struct PackNames<'a> {
    keywords: FxHashSet<&'a str>,
    constants: FxHashSet<&'a str>,
    /// The variables that may reach another file, through `include` or `import`.
    shared_variables: FxHashSet<&'a str>,
}

impl<'a> PackNames<'a> {
    fn new(all: &'a [TemplateNames]) -> PackNames<'a> {
        let shares_variables = all.iter().any(|names| names.shares_variables);
        let mut pack = PackNames::default();
        for names in all {
            pack.keywords.extend(names.keywords.iter().map(SmolStr::as_str));
            pack.constants.extend(names.constants.iter().map(SmolStr::as_str));
            if shares_variables {
                pack.shared_variables.extend(names.bound.iter().map(SmolStr::as_str));
            }
        }
        pack
    }

    /// Whether `file` may get the variable `name` from a template that includes it.
    fn may_inherit(&self, file: &TemplateFile, name: &str) -> bool {
        if file.signature.is_declared {
            false
        } else if self.constants.contains(file.name.as_str()) {
            self.shared_variables.contains(name)
        } else {
            // This pack does not name the file, so another pack may be the one to include it.
            !file.is_entry
        }
    }
}

/// An error for each name that means nothing. `all` has the names of each of `files`.
pub fn check(env: &Environment, files: &[TemplateFile], all: &[TemplateNames]) -> Diagnostics {
    let pack = PackNames::new(all);
    let mut errors = Vec::new();
    for (file, names) in files.iter().zip(all) {
        // Such a file gets one error about Helm, in place of one for each of Helm's names.
        if file.holes.iter().any(|hole| helm_hints::is_disguised(&hole.expression)) {
            continue;
        }
        errors.extend(unknown_variables(file, names, &pack));
        errors.extend(unknown_filters_and_tests(env, file, names));
    }
    errors
}

fn unknown_variables(file: &TemplateFile, names: &TemplateNames, pack: &PackNames) -> Diagnostics {
    let mut errors = Vec::new();
    for (name, offset) in &names.read {
        if globals::is_known(name) || names.bound.contains(name) || pack.may_inherit(file, name) {
            continue;
        }
        let known = GLOBALS.iter().map(|global| global.name).chain(PROVIDED[..3].iter().copied());
        let known = known.chain(names.bound.iter().map(SmolStr::as_str));
        let mut error = unknown("variable or function", name, known).at(file.written_at(*offset));
        if !file.is_entry && !file.signature.is_declared && pack.keywords.contains(name.as_str()) {
            error.hints = vec![declare_hint(name)];
        }
        errors.push(error);
    }
    errors
}

fn unknown_filters_and_tests(
    env: &Environment,
    file: &TemplateFile,
    names: &TemplateNames,
) -> Diagnostics {
    let mut errors = Vec::new();
    for (name, offset) in
        names.filters.iter().filter(|(name, _)| filters::names().all(|known| known != name))
    {
        let mut known: Vec<&str> = filters::names().collect();
        if names.block_filters.contains(name) {
            known.push("data");
        }
        errors.push(unknown("filter", name, known).at(file.written_at(*offset)));
    }
    for (name, offset) in &names.tests {
        if !minijinja::tests::is_test(&env.empty_state(), name) {
            errors.push(unknown("test", name, []).at(file.written_at(*offset)));
        }
    }
    errors
}

pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Diagnostic {
    let own = match name {
        "params" => Some("`{% do params(…) %}` must be the first tag of a fragment"),
        "data" if what == "filter" => {
            Some("it stands alone after a block's name: `{% set x | data %}` … `{% endset %}`")
        }
        _ => helm_hints::instead_of(name),
    };
    let hint = own
        .map(str::to_owned)
        .or_else(|| nearest(name, known).map(|near| format!("did you mean `{near}`?")));
    Diagnostic::error(format!("there is no {what} {}", quote(name))).maybe_hint(hint)
}
