//! Compiles a pack's templates. Every choice about minijinja is made here.

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Error, UndefinedBehavior};

use super::engine::offset_of;
use super::{Engine, TemplateFile, filters, helm_hints, lint, record, skeleton, stop};
use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::data::limits;

fn environment() -> Result<Environment<'static>, Error> {
    let mut env = Environment::new();
    // A line that holds only a `{% %}` leaves nothing behind, so tags can be indented with the YAML.
    env.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?);
    // `spec.a.b` is unset if `spec.a` is. Printing and filters refuse an unset value themselves.
    env.set_undefined_behavior(UndefinedBehavior::Chainable);
    // Values are placed after parsing, so there is nothing to escape.
    env.set_auto_escape_callback(|_| AutoEscape::None);
    env.set_formatter(record::format);
    // Debug information holds the values of variables, which could be secrets.
    env.set_debug(false);
    env.remove_global("debug");
    env.set_fuel(Some(limits::TEMPLATE_STEPS));
    env.set_recursion_limit(100);
    filters::register(&mut env);
    Ok(env)
}

impl Engine {
    pub fn new(files: Vec<TemplateFile>) -> Result<Engine, Diagnostics> {
        let mut env = environment().map_err(|error| stop::describe(&error))?;
        let mut errors = Vec::new();
        for file in &files {
            if let Some(offset) = file.text.find(skeleton::MARKS) {
                errors.push(
                    Diagnostic::error("the characters U+FDD0 and U+FDD1 are reserved in templates").at(file.at(offset)),
                );
            } else if let Some(error) = super::excess::long_expression(file) {
                errors.push(error);
            } else if let Err(error) = env.add_template_owned(file.name.clone(), file.text.clone()) {
                errors.push(helm_hints::explain(file, offset_of(file, &error), stop::describe(&error)));
            }
        }
        errors.extend(lint::check(&env, &files));
        if !errors.is_empty() {
            return Err(errors);
        }
        Ok(Engine::of(env, files))
    }
}
