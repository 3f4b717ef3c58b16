//! The releases of Kubernetes that opless knows, and what to say of a kind or a field that only
//! some of them have.

use std::fmt;

use opless_data::diagnostic::{Diagnostic, Fault, FaultKind};
use opless_data::node::{Node, Step};

use super::{Schema, table};

/// A minor release, such as 1.33.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(u8);

impl Release {
    pub const OLDEST: Release = Release(29);
    pub const DEFAULT: Release = Release(34);
    pub const NEWEST: Release = Release(37);
    pub(super) const COUNT: usize = Release::NEWEST.index() + 1;

    /// Reads `1.33`, and a server's own form too: `v1.33.4-eks-1`.
    pub fn parse(text: &str) -> Option<Release> {
        let minor = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.")?.split('.').next()?;
        Release::all().find(|release| minor.parse() == Ok(release.0))
    }

    /// The setting `kubernetes`.
    pub fn of(setting: &Node) -> Result<Release, Diagnostic> {
        Release::parse(setting.text()).ok_or_else(|| {
            let oldest = Release::OLDEST;
            let newest = Release::NEWEST;
            Diagnostic::error(format!(
                "`kubernetes` must be a release from {oldest} to {newest}, not {}",
                setting.quoted()
            ))
            .at(setting.origin)
            .hint(
                "for another, set the nearest one, and save the cluster's own schemas with \
                     `opless observe --schemas DIR`",
            )
        })
    }

    pub fn all() -> impl DoubleEndedIterator<Item = Release> + Clone {
        (Release::OLDEST.0..=Release::NEWEST.0).map(Release)
    }

    pub fn minor(self) -> u8 {
        self.0
    }

    pub(super) const fn index(self) -> usize {
        (self.0 - Release::OLDEST.0) as usize
    }

    /// `added in 1.31` or `removed in 1.32`, of something that this release lacks. `None` if every
    /// release does.
    pub fn history(self, has: impl Fn(Release) -> bool) -> Option<String> {
        let added = Release::all().find(|release| *release > self && has(*release));
        let last = || Release::all().rfind(|release| *release < self && has(*release));
        added
            .map(|release| format!("added in {release}"))
            .or_else(|| last().map(|release| format!("removed in {}", Release(release.0 + 1))))
    }

    /// Revises the faults that validation by `schema` found. A field of Kubernetes' own types that
    /// this release has is no fault, whichever release `schema` is of; and one that only others
    /// have is explained.
    pub fn revise(self, faults: &mut Vec<Fault>, schema: &Schema) {
        faults.retain_mut(|fault| {
            let (FaultKind::UnknownField, Some((Step::Key(key), above))) =
                (fault.kind, fault.path.0.split_last())
            else {
                return true;
            };
            let Some(parent) =
                schema.below(above).filter(|it| !it.name.is_empty() && it.property(key).is_none())
            else {
                return true;
            };
            let has = |release| {
                table::named_in(release, parent.name).is_some_and(|ty| ty.property(key).is_some())
            };
            if has(self) {
                return false;
            }
            if let Some(history) = self.history(has) {
                fault.predicate = format!("is not a field in Kubernetes {self}: it was {history}");
                fault.hint(Release::HINT);
            }
            true
        });
    }

    pub(super) const HINT: &str =
        "if the cluster runs another release, set `kubernetes` in opless.yaml";
}

impl Default for Release {
    fn default() -> Release {
        Release::DEFAULT
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

impl Schema {
    /// The type at the end of `path`, where one is known.
    pub fn below(&self, path: &[Step]) -> Option<&Schema> {
        path.iter().try_fold(self, |schema, step| match step {
            Step::Key(key) => schema.field(key).map(|ty| &**ty),
            Step::Index(_) | Step::Named { .. } => schema.items.as_deref(),
        })
    }
}
