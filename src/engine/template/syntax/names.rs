//! The names in a template, and the ones that nothing in its pack could give a meaning.

use minijinja::Environment;
use minijinja::machinery::ast::{CallArg, Expr, Stmt};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::signature;
use super::walk::{Syntax, walk};
use crate::data::diagnostic::{Diagnostic, Diagnostics, nearest, quote};
use crate::engine::template::globals::{self, GLOBALS, PROVIDED};
use crate::engine::template::{TemplateFile, filters, helm_hints};

/// Each with the offset of its use, where that matters.
#[derive(Default)]
pub struct Names {
    pub read: Vec<(SmolStr, usize)>,
    pub bound: Vec<SmolStr>,
    /// Its strings, and the names of its keyword arguments. The fragments that it calls, and their arguments, are among them.
    constants: Vec<SmolStr>,
    keywords: Vec<SmolStr>,
    filters: Vec<(SmolStr, usize)>,
    /// The filters that a whole block goes through.
    block_filters: Vec<SmolStr>,
    tests: Vec<(SmolStr, usize)>,
    /// Whether another file sees its variables.
    pub shares_variables: bool,
}

impl Names {
    pub fn of(body: &[Stmt]) -> Names {
        let (mut names, declaration) = (Names::default(), signature::declaration(body));
        walk(Syntax::Body(body), &mut |syntax| {
            let offset = |expression: &Expr| expression.span().start_offset as usize;
            match syntax {
                Syntax::Binding(name) => names.bound.push(name.into()),
                Syntax::Expression(it @ Expr::Var(variable)) => names.read.push((variable.id.into(), offset(it))),
                Syntax::Expression(it @ Expr::Filter(filter)) => {
                    names.filters.push((filter.name.into(), offset(it)));
                    names.block_filters.extend(filter.expr.is_none().then(|| filter.name.into()));
                }
                Syntax::Expression(it @ Expr::Test(test)) => names.tests.push((test.name.into(), offset(it))),
                Syntax::Expression(Expr::Const(it)) => names.constants.extend(it.value.as_str().map(SmolStr::from)),
                Syntax::Call(call) if declaration.is_some_and(|it| std::ptr::eq(it, call)) => {
                    names.bound.extend(signature::parameters(call).map(|(name, _)| name));
                }
                Syntax::Call(call) => names.keywords.extend(call.args.iter().filter_map(|argument| match argument {
                    CallArg::Kwarg(name, _) => Some(SmolStr::from(*name)),
                    _ => None,
                })),
                Syntax::Statement(Stmt::Include(_) | Stmt::Extends(_) | Stmt::Import(_) | Stmt::FromImport(_)) => {
                    names.shares_variables = true
                }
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

/// Also notes which globals each file hides.
pub fn check(env: &Environment, files: &mut [TemplateFile], names: &[Names]) -> Diagnostics {
    let keywords: FxHashSet<&str> = names.iter().flat_map(|it| &it.keywords).map(SmolStr::as_str).collect();
    let constants: FxHashSet<&str> = names.iter().flat_map(|it| &it.constants).map(SmolStr::as_str).collect();
    let shared: FxHashSet<&str> = match names.iter().any(|it| it.shares_variables) {
        true => names.iter().flat_map(|it| &it.bound).map(SmolStr::as_str).collect(),
        false => FxHashSet::default(),
    };
    let mut errors = Vec::new();
    for (file, names) in files.iter_mut().zip(names) {
        let is_bound = |name: &str| names.bound.iter().any(|bound| bound == name);
        let is_its_own = |name: &str| is_bound(name) || (!file.is_entry && keywords.contains(name));
        let hidden = GLOBALS.iter().filter(|global| global.gives_way && is_its_own(global.name));
        let hidden: Vec<SmolStr> = hidden.map(|global| global.name.into()).collect();
        file.signature.hidden.extend(hidden);
        if file.holes.iter().any(|hole| helm_hints::is_disguised(&hole.expression)) {
            continue;
        }
        let is_named = constants.contains(file.name.as_str());
        let is_passed = |name: &str| [&keywords, &constants, &shared].iter().any(|all| all.contains(name));
        // A file that the pack does not name may be called by a computed name, with any arguments.
        let may_be_passed =
            |name: &str| !file.signature.is_declared && if is_named { is_passed(name) } else { !file.is_entry };
        for (name, offset) in &names.read {
            if !globals::is_known(name) && !is_bound(name) && !may_be_passed(name) {
                let known = GLOBALS.iter().map(|global| global.name).chain(PROVIDED[..3].iter().copied());
                let known = known.chain(names.bound.iter().map(SmolStr::as_str));
                errors.push(unknown("variable or function", name, known).at(file.written_at(*offset)));
            }
        }
        for (name, offset) in names.filters.iter().filter(|(name, _)| !filters::NAMES.contains(&name.as_str())) {
            let known = filters::NAMES.iter().copied().chain(names.block_filters.contains(name).then_some("data"));
            errors.push(unknown("filter", name, known).at(file.written_at(*offset)));
        }
        for (name, offset) in &names.tests {
            if !minijinja::tests::is_test(&env.empty_state(), name) {
                errors.push(unknown("test", name, []).at(file.written_at(*offset)));
            }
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
    let hint = own.map(str::to_owned).or_else(|| nearest(name, known).map(|near| format!("did you mean `{near}`?")));
    Diagnostic::error(format!("there is no {what} {}", quote(name))).maybe_hint(hint)
}
