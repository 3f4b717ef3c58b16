//! Why a run of a template ended early, and how that travels through minijinja's errors.

use std::fmt;

use minijinja::{Error, ErrorKind};
use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::limits;
use opless_data::source::Origin;

use super::Engine;

/// Places shown for one error: the fault, and the calls that led to it.
const TRACE: usize = 3;

#[derive(Clone, Debug)]
pub enum Stop {
    Wait {
        reason: String,
        origin: Origin,
        cause: WaitCause,
    },
    /// The template called `fail`.
    Fail(Diagnostic),
    /// The template, or a value that it was given, is at fault.
    Broken(Diagnostics),
    /// It read an invalid resource, whose own errors say all there is to say.
    Quiet,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WaitCause {
    /// The template called `wait`.
    Gate,
    /// `or_wait` found no value. A last known one may do.
    Missing,
    /// The snapshot cannot say.
    NotObserved,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the template stopped")
    }
}

impl std::error::Error for Stop {}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Stop {
        Stop::Broken(vec![error])
    }
}

impl From<Stop> for Error {
    fn from(stop: Stop) -> Error {
        Error::new(ErrorKind::InvalidOperation, "").with_source(stop)
    }
}

/// An error for a filter or function to return. It is placed at the call.
pub fn refuse(message: impl Into<String>) -> Error {
    Stop::from(Diagnostic::error(message)).into()
}

pub fn refuse_with(message: impl Into<String>, hint: impl Into<String>) -> Error {
    Stop::from(Diagnostic::error(message).hint(hint)).into()
}

impl Stop {
    pub(super) fn wait(cause: WaitCause, reason: impl Into<String>) -> Stop {
        Stop::Wait { reason: reason.into(), origin: Origin::NONE, cause }
    }

    /// Adds the place in a template where this arose, or through which it passed.
    pub(super) fn passing(self, at: Origin) -> Stop {
        let trace = |error: Diagnostic| match error.places.len() {
            0 => error.at(at),
            1..TRACE => error.labelled(at, "called from here"),
            _ => error,
        };
        match self {
            Stop::Wait { reason, origin, cause } if !origin.is_known() => {
                Stop::Wait { reason, origin: at, cause }
            }
            Stop::Fail(error) if error.places.len() < 2 => {
                Stop::Fail(error.labelled(at, "the pack refuses it here"))
            }
            Stop::Broken(errors) => Stop::Broken(errors.into_iter().map(trace).collect()),
            other => other,
        }
    }

    /// What `error` stands for. An `include` or a macro wraps the error that arose inside it.
    pub(super) fn of(error: &Error, engine: &Engine) -> Stop {
        let first: &(dyn std::error::Error + 'static) = error;
        let chain: Vec<_> = std::iter::successors(Some(first), |error| error.source()).collect();
        let layers: Vec<&Error> = chain.iter().filter_map(|error| error.downcast_ref()).collect();
        let innermost = layers.last().copied().unwrap_or(error);
        let stop = chain
            .iter()
            .find_map(|error| error.downcast_ref::<Stop>())
            .cloned()
            .unwrap_or_else(|| describe(innermost).into());
        layers.iter().rev().fold(stop, |stop, layer| stop.passing(engine.origin_of(layer)))
    }
}

pub const NO_METHODS_HINT: &str =
    "values have no methods: use a filter, such as `| items` or `| split(\",\")`";
pub const UNSET_HINT: &str = "give it a default in the schema or with `| default(…)`, \
    test it with `{% if %}`, or wait for it with `| or_wait(\"why\")`";

pub(super) fn too_many_steps() -> Diagnostic {
    Diagnostic::runaway(format!("this template takes more than {} steps", limits::TEMPLATE_STEPS))
        .hint("a step is one instruction, or 64 bytes built")
}

/// One of minijinja's own errors, in this project's words.
pub(super) fn describe(error: &Error) -> Diagnostic {
    let detail = error.detail().unwrap_or("");
    match error.kind() {
        ErrorKind::OutOfFuel => too_many_steps(),
        ErrorKind::WriteFailure => Diagnostic::runaway(format!(
            "this template gives more than {} MiB",
            limits::RUN_WEIGHT >> 20
        )),
        ErrorKind::UndefinedError => {
            Diagnostic::error("this uses a value that is not set").hint(UNSET_HINT)
        }
        ErrorKind::InvalidOperation if detail.contains("undefined") => {
            Diagnostic::error(format!("this uses a value that is not set: {detail}"))
                .hint(UNSET_HINT)
        }
        ErrorKind::InvalidOperation
            if detail.contains("+ operator") && detail.contains("string") =>
        {
            Diagnostic::error(detail).hint("`+` joins a string only to a string: use `| string`")
        }
        ErrorKind::UnknownMethod => Diagnostic::error(detail).hint(NO_METHODS_HINT),
        ErrorKind::CannotUnpack => Diagnostic::error("this cannot be split into several variables")
            .hint(
                "a loop over a map gives its keys; for pairs, write `{% for key, value in \
                 map | items %}`",
            ),
        ErrorKind::MissingArgument => Diagnostic::error("this call lacks an argument"),
        ErrorKind::UnknownFilter => Diagnostic::error("this names a filter that does not exist"),
        ErrorKind::InvalidOperation
            if detail.ends_with(" literal") || detail.contains("invalid digit") =>
        {
            Diagnostic::error("this string is not a number")
        }
        ErrorKind::InvalidOperation if let Some((given, wanted)) = conversion(detail) => {
            Diagnostic::error(format!(
                "an argument here must be {wanted}, and the {given} given is not"
            ))
        }
        ErrorKind::InvalidOperation if !detail.is_empty() => Diagnostic::error(detail),
        kind if detail.is_empty() => Diagnostic::error(kind.to_string()),
        kind => Diagnostic::error(format!("{kind}: {detail}")),
    }
}

/// The two sides of "cannot convert string to usize", with Rust's type put in words.
fn conversion(detail: &str) -> Option<(&str, &str)> {
    let (given, wanted) = detail.strip_prefix("cannot convert ")?.split_once(" to ")?;
    match wanted {
        "u8" => Some((given, "a whole number from 0 to 255")),
        "u16" | "u32" | "u64" | "usize" => Some((given, "a whole number, 0 or more")),
        "i32" | "i64" | "i128" | "isize" => Some((given, "a whole number")),
        _ => None,
    }
}
