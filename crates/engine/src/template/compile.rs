//! Compiles a pack's templates. Every choice about minijinja is made here.

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Error, UndefinedBehavior};
use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::limits;

use super::{Engine, TemplateFile, filters, helm_hints, record, skeleton, stop, syntax};

fn environment() -> Result<Environment<'static>, Error> {
    let mut env = Environment::new();
    // A line that holds only a `{% %}` leaves nothing behind, so tags can be indented with the
    // YAML.
    env.set_syntax(
        SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .keep_trailing_newline(true)
            .build()?,
    );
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
    env.add_function(syntax::SITE, record::site);
    filters::register(&mut env);
    Ok(env)
}

impl Engine {
    pub fn new(mut files: Vec<TemplateFile>) -> Result<Engine, Diagnostics> {
        let mut env = environment().map_err(|error| stop::describe(&error))?;
        let mut errors = Vec::new();
        for file in &mut files {
            let reserved = file.text.find(skeleton::MARKS).map(|offset| {
                Diagnostic::error("the characters U+FDD0 and U+FDD1 are reserved in templates")
                    .at(file.at(offset))
            });
            if let Some(error) = reserved.or_else(|| syntax::long_expression(file)) {
                errors.push(error);
                file.text.clear();
            }
        }
        errors.extend(syntax::prepare(&env, &mut files));
        if errors.is_empty() {
            errors.extend(files.iter().filter_map(|file| add(&mut env, file).err()));
        }
        if errors.is_empty() { Ok(Engine::of(env, files)) } else { Err(errors) }
    }
}

pub(super) fn add(env: &mut Environment, file: &TemplateFile) -> Result<(), Diagnostic> {
    env.add_template_owned(file.name.clone(), file.text.clone())
        .map_err(|error| helm_hints::explain_error(file, &error))
}
