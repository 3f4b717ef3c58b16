//! An expression in the form that is run: every name is resolved, and every macro is a loop.

use std::sync::OnceLock;

use opless_data::node::Node;
use opless_data::pattern::Pattern;
use smol_str::SmolStr;

use super::compare::Comparison;
use super::field::Field;
use super::library::Function;

#[derive(Debug)]
pub enum Expr {
    Constant(Node),
    Uint(u64),
    Double(f64),
    Bytes(Box<[u8]>),
    Type(&'static str),
    Global(usize),
    Variable(usize),
    /// Counted from the innermost.
    Local(usize),
    Select(Box<Expr>, Field, Access),
    Index(Box<[Expr; 2]>, Access),
    /// Each item or entry with whether it is optional.
    List(Vec<(Expr, bool)>),
    Map(Vec<(Expr, Expr, bool)>),
    Not(Box<Expr>),
    /// `||` if the value that decides is true, or else `&&`.
    Logic(bool, Vec<Expr>),
    If(Box<[Expr; 3]>),
    Compare(Comparison, Box<[Expr; 2]>),
    /// `or`, or with true `orValue`.
    Otherwise(bool, Box<[Expr; 2]>),
    /// A receiver is the first argument.
    Call(Function, Vec<Expr>),
    /// `matches`, `find` or `findAll`. A pattern that is a constant is kept once it is compiled.
    Search(SmolStr, Vec<Expr>, OnceLock<Result<Pattern, String>>),
    Loop(Box<Loop>),
}

/// What a missing field or item gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Required,
    Optional,
    /// `has`.
    Test,
}

#[derive(Debug)]
pub struct Loop {
    pub kind: LoopKind,
    pub over: Expr,
    /// Whether it names the index or key as well as the value.
    pub is_pair: bool,
    pub filter: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoopKind {
    All,
    Exists,
    ExistsOne,
    ToList,
    ToMap,
    ToEntries,
    SortBy,
    OptMap,
    OptFlatMap,
    Bind,
}
