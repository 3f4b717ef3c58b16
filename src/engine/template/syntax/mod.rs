//! The one pass over a template's syntax tree when its pack loads.
//!
//! It notes what the template names, finds the mistakes that need no types, and writes `params`, `data` blocks and `~`
//! in minijinja's own terms. So whatever runs or follows a template afterwards meets only `set`, filters and fragments.

mod expand;
mod names;
mod signature;
mod slips;
pub mod walk;

use minijinja::Environment;
use minijinja::machinery::ast::{Expr, SetBlock, Stmt};
use minijinja::machinery::parse;

pub use expand::SITE;
pub use names::unknown;
pub use slips::long_expression;

use self::names::Names;
use super::signature::Signature;
use super::{TemplateFile, helm_hints};
use crate::data::diagnostic::Diagnostics;

fn is_data_block(set: &SetBlock) -> bool {
    matches!(&set.filter, Some(Expr::Filter(it)) if it.name == "data" && it.expr.is_none() && it.args.is_empty())
}

/// Makes `files` ready to compile, and adds one for each `data` block.
pub fn prepare(env: &Environment, files: &mut Vec<TemplateFile>) -> Diagnostics {
    let (mut errors, mut names, written) = (Vec::new(), Vec::new(), files.len());
    let mut number = 0;
    while let Some(file) = files.get(number) {
        let mut found = Names::default();
        match parse(&file.text, &file.name, env.syntax().clone()) {
            Ok(Stmt::Template(tree)) => {
                found = Names::of(&tree.children);
                let expanded = expand::expand(env, file, number, &tree.children);
                let signature = Signature::new(&tree.children, number >= written);
                // A block was checked with the file that holds it.
                if number < written {
                    errors.extend(slips::find(env, file, &tree.children));
                }
                errors.extend(expanded.errors);
                found.locate(file);
                let file = &mut files[number];
                (file.holes, file.signature) = (expanded.holes, signature);
                file.edit(expanded.edits);
                files.extend(expanded.blocks);
            }
            Ok(_) => {}
            Err(error) => errors.push(helm_hints::explain_error(file, &error)),
        }
        names.push(found);
        number += 1;
    }
    errors.extend(names::check(env, &files[..written], &names[..written]));
    errors
}
