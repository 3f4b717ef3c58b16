//! The arguments of a call or a filter, as types.

use minijinja::machinery::ast::CallArg;
use opless_data::diagnostic::{Diagnostic, quote, suggest};
use opless_data::source::Origin;

use super::Checker;
use super::statements::Visit;
use super::types::{Id, ValueType};
use crate::template::syntax::walk;

/// Each has its place.
#[derive(Default)]
pub struct Arguments<'s> {
    pub positional: Vec<(ValueType, Origin)>,
    pub keywords: Vec<(&'s str, ValueType, Origin)>,
    /// Whether there are more, by `*` or `**`.
    pub is_open: bool,
}

impl Arguments<'_> {
    pub fn at(&self, index: usize) -> Option<(&ValueType, Origin)> {
        self.positional.get(index).map(|(ty, at)| (ty, *at))
    }

    pub fn keyword(&self, name: &str) -> Option<(&ValueType, Origin)> {
        self.keywords.iter().find(|(known, ..)| *known == name).map(|(_, ty, at)| (ty, *at))
    }

    pub fn all(&self) -> impl Iterator<Item = &ValueType> {
        self.positional.iter().map(|(ty, _)| ty).chain(self.keywords.iter().map(|(_, ty, _)| ty))
    }

    pub fn ids(&self) -> Vec<Id> {
        self.all().map(|argument| argument.id).collect()
    }
}

/// Which arguments of a call may be unset.
#[derive(Clone, Copy, PartialEq)]
pub enum MayBeUnset {
    None,
    /// Those of a lookup that hold a label selector.
    Selectors,
    Keywords,
    All,
}

impl Checker<'_> {
    pub(super) fn arguments<'s>(
        &mut self,
        visit: &mut Visit,
        written: &[CallArg<'s>],
        may_be_unset: MayBeUnset,
    ) -> Arguments<'s> {
        let mut arguments = Arguments::default();
        for argument in written {
            let expression = walk::argument(argument);
            let value = match (may_be_unset, argument) {
                (MayBeUnset::All, _)
                | (MayBeUnset::Keywords, CallArg::Kwarg(..))
                | (MayBeUnset::Selectors, CallArg::Kwarg("selector" | "namespaceSelector", _)) => {
                    self.expression(visit, expression)
                }
                _ => self.operand(visit, expression),
            };
            let value = visit.state.known(value);
            let at = self.at(visit, expression);
            match argument {
                CallArg::Pos(_) => arguments.positional.push((value, at)),
                CallArg::Kwarg(key, _) => arguments.keywords.push((key, value, at)),
                CallArg::PosSplat(_) | CallArg::KwargSplat(_) => {
                    self.use_whole(&value);
                    arguments.is_open = true;
                }
            }
        }
        arguments
    }

    pub(super) fn check_keywords(&mut self, function: &str, arguments: &Arguments, known: &[&str]) {
        for (key, _, at) in arguments.keywords.iter().filter(|(key, ..)| !known.contains(key)) {
            let error = Diagnostic::error(format!("`{function}` has no argument {}", quote(key)));
            self.judge(*at, key, Some(error.maybe_hint(suggest(key, known.iter().copied()))));
        }
    }
}
