//! Errors, warnings and notes, as data: what, where, and what to do.

mod excerpt;
mod fault;
mod show;

use std::collections::BTreeSet;
use std::sync::Arc;

use smol_str::SmolStr;

pub use fault::{Fault, FaultKind, Report};
pub use show::{SHOWN, brief, json, text};

use crate::node::FieldPath;
use crate::source::{Origin, Sources};
pub use crate::words::{count, nearest, quote, suggest};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// The first is where to look first.
    pub places: Vec<Place>,
    /// The object that it is about, such as `WebApp retail/shop`.
    pub subject: Option<Box<str>>,
    pub field: Option<Box<FieldPath>>,
    pub hints: Vec<String>,
    /// The clusters of a fleet in which it arose.
    pub clusters: Option<Arc<BTreeSet<SmolStr>>>,
    /// Whether a template used up a budget. Each such run is slow, so the first one ends the
    /// render.
    pub is_runaway: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub origin: Origin,
    pub label: &'static str,
}

/// Failure, with every independent error.
pub type Diagnostics = Vec<Diagnostic>;

impl Diagnostic {
    #[cold]
    pub fn new(severity: Severity, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            severity,
            message: message.into(),
            places: Vec::new(),
            subject: None,
            field: None,
            hints: Vec::new(),
            clusters: None,
            is_runaway: false,
        }
    }

    #[cold]
    pub fn error(message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Error, message)
    }

    #[cold]
    pub fn warning(message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Warning, message)
    }

    #[cold]
    pub fn note(message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Note, message)
    }

    /// The error of a template that used up a budget.
    #[cold]
    pub fn runaway(message: String) -> Diagnostic {
        let error =
            Diagnostic::error(message).hint("look for a loop, a call or a value that runs away");
        Diagnostic { is_runaway: true, ..error }
    }

    pub fn at(self, origin: Origin) -> Diagnostic {
        self.labelled(origin, "")
    }

    /// Adds a place, unless it is unknown or already there.
    pub fn labelled(mut self, origin: Origin, label: &'static str) -> Diagnostic {
        if origin.is_known() && self.places.iter().all(|place| place.origin != origin) {
            self.places.push(Place { origin, label });
        }
        self
    }

    pub fn about(mut self, subject: impl ToString) -> Diagnostic {
        self.subject = Some(subject.to_string().into());
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Diagnostic {
        self.hints.push(hint.into());
        self
    }

    pub fn maybe_hint(mut self, hint: Option<String>) -> Diagnostic {
        self.hints.extend(hint);
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Diagnostics {
        vec![diagnostic]
    }
}

pub fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(Diagnostic::is_error)
}

/// What `--strict` does to warnings: each becomes an error.
pub fn make_strict(diagnostics: &mut [Diagnostic]) {
    for warning in
        diagnostics.iter_mut().filter(|diagnostic| diagnostic.severity == Severity::Warning)
    {
        warning.severity = Severity::Error;
    }
}

/// Hides passwords, drops repeats, and sorts by severity (errors last, nearest the prompt), file
/// and position.
pub fn tidy(diagnostics: &mut Diagnostics, sources: &Sources) {
    for Diagnostic { message, hints, .. } in diagnostics.iter_mut() {
        hints.iter_mut().chain([message]).for_each(|text| sources.passwords.hide(text));
    }
    let key = |diagnostic: &Diagnostic| {
        let origin = diagnostic.places.first().map_or(Origin::NONE, |place| place.origin);
        let file = sources.get(origin).map(|source| source.name.clone());
        (
            diagnostic.severity,
            file,
            origin.offset(),
            diagnostic.message.clone(),
            diagnostic.subject.clone(),
        )
    };
    diagnostics.sort_by_cached_key(key);
    diagnostics.dedup_by(|later, first| {
        let is_repeat = key(later) == key(first);
        if is_repeat && let Some(more) = &later.clusters {
            Arc::make_mut(first.clusters.get_or_insert_default()).extend(more.iter().cloned());
        }
        is_repeat
    });
}
