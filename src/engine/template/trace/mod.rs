//! Compiles a pack's templates a second time, in the form that `tracing` runs.

mod print;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use minijinja::machinery::ast::Stmt;
use minijinja::machinery::parse;
use minijinja::syntax::SyntaxConfig;

use super::tracing::{Branch, SLOWDOWN, Tracer};
use super::{Engine, traced};
use crate::data::limits;

impl Engine {
    pub(super) fn tracer(&self) -> &Tracer {
        self.tracer.get_or_init(|| {
            let (mut env, mut branches) = (self.env.clone(), Vec::new());
            let files = self.files.iter().map(|file| match parse(&file.text, "", env.syntax().clone()) {
                Ok(Stmt::Template(tree)) => print::print(file, &tree.children, &mut branches),
                _ => file.clone(),
            });
            let (files, branches): (Vec<_>, Arc<[Branch]>) = (files.collect(), branches.into());
            env.clear_templates();
            env.set_syntax(SyntaxConfig::default());
            env.set_fuel(Some(limits::TEMPLATE_STEPS * SLOWDOWN));
            traced::register(&mut env);
            let marks = branches.clone();
            env.add_function("_took", move |branch: usize| {
                marks.get(branch).inspect(|branch| branch.is_taken.store(true, Ordering::Relaxed)).is_some()
            });
            // A file that is nested too deeply in this form has no origins.
            files.iter().for_each(|file| _ = env.add_template_owned(file.name.clone(), file.text.clone()));
            let mut engine = Engine::of(env, files);
            engine.is_traced = true;
            Tracer { engine: Arc::new(engine), branches }
        })
    }

    /// From now on, notes the branches that runs take.
    pub fn measure(&self) {
        self.is_measured.store(true, Ordering::Relaxed);
    }

    pub fn branches(&self) -> &[Branch] {
        &self.tracer().branches
    }
}
