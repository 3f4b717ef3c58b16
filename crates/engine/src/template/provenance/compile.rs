//! Compiles a pack's templates a second time, in their traced form.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use minijinja::machinery::ast::Stmt;
use minijinja::machinery::parse;
use minijinja::syntax::SyntaxConfig;
use opless_data::limits;
use opless_data::source::Origin;
use smol_str::SmolStr;

use super::{SLOWDOWN, rewrite, traced};
use crate::template::Engine;

/// A pack's templates in their traced form.
pub struct Tracer {
    pub(super) engine: Arc<Engine>,
    branches: Arc<[Branch]>,
}

/// One way that a condition or a loop can go.
pub struct Branch {
    /// Its template's path within the pack.
    pub file: SmolStr,
    pub origin: Origin,
    /// What to say if no run takes it.
    pub untaken: &'static str,
    pub(super) is_taken: AtomicBool,
}

impl Branch {
    pub fn is_taken(&self) -> bool {
        self.is_taken.load(Ordering::Relaxed)
    }
}

impl Tracer {
    fn new(plain: &Engine) -> Tracer {
        let mut files = Vec::new();
        let mut branches = Vec::new();
        for file in &plain.files {
            files.push(match parse(&file.text, "", plain.env.syntax().clone()) {
                Ok(Stmt::Template(tree)) => rewrite::rewrite(file, &tree.children, &mut branches),
                _ => file.clone(),
            });
        }
        let branches: Arc<[Branch]> = branches.into();

        let mut env = plain.env.clone();
        env.clear_templates();
        env.set_syntax(SyntaxConfig::default());
        env.set_fuel(Some(limits::TEMPLATE_STEPS * SLOWDOWN));
        traced::register(&mut env);
        let marked = branches.clone();
        env.add_function("_took", move |number: usize| {
            if let Some(branch) = marked.get(number) {
                branch.is_taken.store(true, Ordering::Relaxed);
            }
            true
        });
        for file in &files {
            // The traced form nests more deeply, and may pass the parser's limit. Such a file still
            // renders; only its values have no origins.
            _ = env.add_template_owned(file.name.clone(), file.text.clone());
        }
        let mut engine = Engine::of(env, files);
        engine.is_traced = true;
        Tracer { engine: Arc::new(engine), branches }
    }
}

impl Engine {
    pub(super) fn tracer(&self) -> &Tracer {
        self.tracer.get_or_init(|| Tracer::new(self))
    }

    /// From now on, notes the branches that runs take.
    pub fn measure(&self) {
        self.is_measured.store(true, Ordering::Relaxed);
    }

    pub fn branches(&self) -> &[Branch] {
        &self.tracer().branches
    }
}
