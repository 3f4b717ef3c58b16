//! CEL as an API server runs it, for the rules of schemas and for admission policies.
//!
//! The `cel` crate parses. Expressions are run here, straight on the tree: that lets a schema give
//! each value its type, counts every step, and copies nothing.

mod compare;
mod field;
mod library;
mod loops;
mod lower;
mod measure;
mod run;
mod syntax;
#[cfg(test)]
mod tests;
mod tree;
mod typecheck;
mod types;
mod value;

pub use run::Interpreter;
pub use typecheck::{Environment, StaticType, type_of};
pub use types::{Sort, Type};
pub use value::{Typing, Val};

use std::borrow::Cow;

use opless_data::diagnostic::quote;
use opless_data::limits;
use value::CelMap;

/// The names that an expression may read.
#[derive(Clone, Copy, Default)]
pub struct Names<'a> {
    /// In the order of the values that a [`Interpreter`] is given, each with its schema if it has
    /// one.
    pub globals: &'a [(&'a str, Option<&'a dyn Type>)],
    /// What may follow `variables.`.
    pub variables: &'a [&'a str],
}

/// A compiled expression.
#[derive(Debug)]
pub struct Program {
    root: tree::Expr,
    /// A bit for each global that it reads.
    reads: u32,
}

/// Why an expression cannot be compiled.
#[derive(Clone, Debug)]
pub enum Invalid {
    TooDeep,
    Wrong(String),
}

impl Program {
    pub fn compile(text: &str, names: Names) -> Result<Program, Invalid> {
        lower::lower(&syntax::parse(text)?, names).map_err(Invalid::Wrong)
    }

    pub fn reads(&self, global: usize) -> bool {
        self.reads & (1 << global) != 0
    }
}

impl Invalid {
    /// Completes a sentence that starts with the expression.
    pub fn predicate(&self) -> String {
        let operators = limits::CEL_OPERATORS;
        let nesting = limits::CEL_NESTING;
        match self {
            Invalid::TooDeep => {
                format!(
                    "has a chain of more than {operators} operators, or more than {nesting} levels"
                )
            }
            Invalid::Wrong(why) => format!("does not compile: {why}"),
        }
    }
}

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    /// It fails on a server too. The text holds no value of the object.
    Error(Cow<'static, str>),
    /// It depends on this, which opless does not know.
    Unknown(&'static str),
    /// It took more than [`limits::CEL_COST`] steps.
    Exhausted,
}

pub type Outcome<'a> = Result<Val<'a>, Halt>;

fn error(why: impl Into<Cow<'static, str>>) -> Halt {
    Halt::Error(why.into())
}

/// The steps that are left. A step is one operation, or a few bytes read or built, so this bounds
/// memory too.
struct Budget(u64);

impl Budget {
    fn spend(&mut self, steps: usize) -> Result<(), Halt> {
        self.0 = self.0.saturating_sub(steps as u64);
        if self.0 == 0 { Err(Halt::Exhausted) } else { Ok(()) }
    }

    fn read(&mut self, bytes: usize) -> Result<(), Halt> {
        self.spend(1 + bytes / 64)
    }

    fn build_text(&mut self, bytes: usize) -> Result<(), Halt> {
        self.spend(4 + bytes / 8)
    }

    fn build_items(&mut self, count: usize) -> Result<(), Halt> {
        self.spend(count.saturating_mul(4))
    }
}

/// An expression on one line, for a message.
pub fn shown(text: &str) -> String {
    quote(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}
