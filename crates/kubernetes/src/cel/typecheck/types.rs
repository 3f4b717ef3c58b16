//! The type that an expression has before it runs, and how two types are made to agree.

use std::fmt;

use opless_data::limits;
use smol_str::SmolStr;

#[derive(Clone, Debug, PartialEq)]
pub enum StaticType {
    /// Known only when the expression runs, as for every field of `object`. It fits anywhere.
    Dyn,
    /// Not found out yet, as for the items of `[]`. The number is its place in [`Inference`].
    Unknown(usize),
    /// Such as `int`, or `list` with the type of its items.
    Named(SmolStr, Vec<StaticType>),
}

use StaticType::{Dyn, Named, Unknown};

impl StaticType {
    pub fn named(name: &str) -> StaticType {
        StaticType::of(name, [])
    }

    pub(super) fn of(name: &str, parts: impl Into<Vec<StaticType>>) -> StaticType {
        Named(name.into(), parts.into())
    }

    pub fn name(&self) -> &str {
        match self {
            Named(name, _) => name,
            Dyn | Unknown(_) => "dyn",
        }
    }

    pub(super) fn parts(&self) -> &[StaticType] {
        match self {
            Named(_, parts) => parts,
            Dyn | Unknown(_) => &[],
        }
    }

    /// This type with `change` applied to each unknown in it.
    pub(super) fn map_unknowns(&self, change: &impl Fn(usize) -> StaticType) -> StaticType {
        match self {
            Dyn => Dyn,
            Unknown(index) => change(*index),
            Named(name, parts) => {
                Named(name.clone(), parts.iter().map(|part| part.map_unknowns(change)).collect())
            }
        }
    }

    /// The type that later expressions see in a policy's variable of this type. A server keeps only
    /// plain values, lists and maps.
    pub fn as_variable(&self) -> StaticType {
        match self.name() {
            "bool" | "bytes" | "double" | "duration" | "int" | "list" | "map" | "null"
            | "string" | "timestamp" | "uint" => Named(
                self.name().into(),
                self.parts().iter().map(StaticType::as_variable).collect(),
            ),
            _ => Dyn,
        }
    }

    fn may_be_null(&self) -> bool {
        !matches!(
            self.name(),
            "bool" | "bytes" | "double" | "int" | "list" | "map" | "string" | "type" | "uint"
        )
    }

    /// Whether it says no more about a value than `other` does.
    fn is_as_general_as(&self, other: &StaticType) -> bool {
        match (self, other) {
            (Dyn | Unknown(_), _) => true,
            (_, Dyn | Unknown(_)) => false,
            (Named(name, parts), Named(other_name, others)) => {
                let mut pairs = parts.iter().zip(others);
                name == other_name && (name == "type" || pairs.all(|(a, b)| a.is_as_general_as(b)))
            }
        }
    }

    pub(super) fn more_general<'t>(&'t self, other: &'t StaticType) -> &'t StaticType {
        if self.is_as_general_as(other) { self } else { other }
    }
}

impl fmt::Display for StaticType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        if self.parts().is_empty() {
            return Ok(());
        }
        let parts: Vec<String> = self.parts().iter().map(StaticType::to_string).collect();
        write!(f, "({})", parts.join(", "))
    }
}

/// What has been found out about each unknown type of one expression.
#[derive(Default)]
pub struct Inference {
    found: Vec<Option<StaticType>>,
    /// The entries of `found` that the current attempt replaced, to put back if it fails.
    replaced: Vec<(usize, Option<StaticType>)>,
    /// A short expression can have a type that doubles at each step, so the work is counted.
    steps: usize,
}

impl Inference {
    pub fn new_unknown(&mut self) -> StaticType {
        self.found.push(None);
        Unknown(self.found.len() - 1)
    }

    /// Whether the types were too large to follow. No answer since then means anything.
    pub fn gave_up(&self) -> bool {
        self.steps > limits::CEL_TYPE_STEPS
    }

    /// Counts one step at `depth` levels inside a type, and says whether to go on.
    fn step(&mut self, depth: usize) -> bool {
        self.steps += if depth > limits::NESTING { limits::CEL_TYPE_STEPS } else { 1 };
        !self.gave_up()
    }

    /// `ty` with all that is known by now filled in.
    pub fn resolve(&mut self, ty: &StaticType) -> StaticType {
        self.resolve_at(ty, 0)
    }

    /// The same at the end, when what is still unknown counts as `dyn`.
    pub fn finish(&mut self, ty: &StaticType) -> StaticType {
        self.resolve(ty).map_unknowns(&|_| Dyn)
    }

    fn resolve_at(&mut self, ty: &StaticType, depth: usize) -> StaticType {
        if !self.step(depth) {
            return Dyn;
        }
        match ty {
            Dyn => Dyn,
            Unknown(index) => match self.found[*index].clone() {
                Some(found) => self.resolve_at(&found, depth + 1),
                None => ty.clone(),
            },
            Named(name, parts) => Named(
                name.clone(),
                parts.iter().map(|part| self.resolve_at(part, depth + 1)).collect(),
            ),
        }
    }

    /// Whether each of `given` fits its place in `wanted`. If so, what that shows is remembered.
    pub fn fit_all(&mut self, given: &[StaticType], wanted: &[StaticType]) -> bool {
        self.replaced.clear();
        let fits = self.each_fits(given, wanted, 0);
        if !fits {
            while let Some((index, earlier)) = self.replaced.pop() {
                self.found[index] = earlier;
            }
        }
        fits
    }

    pub fn fit(&mut self, given: &StaticType, wanted: &StaticType) -> bool {
        self.fit_all(std::slice::from_ref(given), std::slice::from_ref(wanted))
    }

    fn each_fits(&mut self, given: &[StaticType], wanted: &[StaticType], depth: usize) -> bool {
        given.len() == wanted.len() && given.iter().zip(wanted).all(|(a, b)| self.fits(a, b, depth))
    }

    fn fits(&mut self, given: &StaticType, wanted: &StaticType, depth: usize) -> bool {
        if !self.step(depth) {
            return true;
        }
        match (given, wanted) {
            (ty, Unknown(index)) | (Unknown(index), ty) => self.learn(*index, ty, depth + 1),
            (Dyn, _) | (_, Dyn) => true,
            (null, other) | (other, null) if null.name() == "null" => other.may_be_null(),
            (Named(name, parts), Named(other_name, others)) => {
                name == other_name && (name == "type" || self.each_fits(parts, others, depth + 1))
            }
        }
    }

    /// Takes the unknown `index` to be `ty`, unless that contradicts what is known of it.
    fn learn(&mut self, index: usize, ty: &StaticType, depth: usize) -> bool {
        if *ty == Unknown(index) {
            return true;
        }
        let known = self.found[index].clone();
        let new = match &known {
            Some(known) if !self.fits(ty, known, depth) => return false,
            Some(known) => ty.more_general(known),
            None => ty,
        };
        // No type can hold itself.
        if self.mentions(new, index, depth) {
            return known.is_some();
        }
        let earlier = self.found[index].replace(new.clone());
        self.replaced.push((index, earlier));
        true
    }

    fn mentions(&mut self, ty: &StaticType, index: usize, depth: usize) -> bool {
        if !self.step(depth) {
            return true;
        }
        match ty {
            Unknown(own) if *own == index => true,
            Unknown(own) => self.found[*own]
                .clone()
                .is_some_and(|found| self.mentions(&found, index, depth + 1)),
            _ => ty.parts().iter().any(|part| self.mentions(part, index, depth + 1)),
        }
    }
}
