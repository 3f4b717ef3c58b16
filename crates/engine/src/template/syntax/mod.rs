//! The one pass over a template's syntax tree when its pack loads.
//!
//! It notes what the template names, finds the mistakes that need no types, and writes `params`,
//! `data` blocks and `~` in minijinja's own terms. So whatever runs or follows a template
//! afterwards meets only `set`, filters and fragments.

mod expand;
mod names;
mod pitfalls;
mod signature;
pub mod walk;

use minijinja::Environment;
use minijinja::machinery::ast::{Expr, SetBlock, Stmt};
use minijinja::machinery::parse;
use opless_data::diagnostic::Diagnostics;

pub use expand::SITE;
pub use names::unknown;
pub use pitfalls::long_expression;

use self::names::TemplateNames;
use super::signature::Signature;
use super::{TemplateFile, helm_hints};

fn is_data_block(set: &SetBlock) -> bool {
    let Some(Expr::Filter(filter)) = &set.filter else { return false };
    filter.name == "data" && filter.expr.is_none() && filter.args.is_empty()
}

/// Makes `files` ready to compile, and adds one for each `data` block.
pub fn prepare(env: &Environment, files: &mut Vec<TemplateFile>) -> Diagnostics {
    let written = files.len();
    let mut errors = Vec::new();
    let mut names = Vec::new();
    // The list grows on the way, since a block may hold further blocks.
    while names.len() < files.len() {
        let number = names.len();
        let is_block = number >= written;
        names.push(prepare_file(env, files, number, is_block, &mut errors));
    }
    errors.extend(names::check(env, &files[..written], &names[..written]));
    errors
}

fn prepare_file(
    env: &Environment,
    files: &mut Vec<TemplateFile>,
    number: usize,
    is_block: bool,
    errors: &mut Diagnostics,
) -> TemplateNames {
    let file = &files[number];
    let tree = match parse(&file.text, &file.name, env.syntax().clone()) {
        Ok(Stmt::Template(tree)) => tree,
        Ok(_) => return TemplateNames::default(),
        Err(error) => {
            errors.push(helm_hints::explain_error(file, &error));
            return TemplateNames::default();
        }
    };
    let mut names = TemplateNames::of(&tree.children);
    names.locate(file);
    let expanded = expand::expand(env, file, number, &tree.children);
    let signature = Signature::new(&tree.children, is_block);
    // A block was checked with the file that holds it.
    if !is_block {
        errors.extend(pitfalls::find(env, file, &tree.children));
    }
    errors.extend(expanded.errors);
    drop(tree);

    let file = &mut files[number];
    file.holes = expanded.holes;
    file.signature = signature;
    file.edit(expanded.edits);
    files.extend(expanded.blocks);
    names
}
