//! What a pack's author meets: `new`, `kinds`, `schema`, `explain`, template errors, and the
//! manual.

mod catalog;
mod explain;
mod helm_habits;
mod help;
mod json_schema;
mod language;
mod lint;
mod manual;
mod markdown;
mod new;
mod reference;
mod template_errors;
mod versions;

use crate::support::Scratch;

/// The project that `opless new` makes.
fn starter() -> Scratch {
    let project = Scratch::new();
    project.opless(&["new"]).success();
    project
}

/// Replaces the one occurrence of `old` in a file.
#[track_caller]
fn edit(project: &Scratch, file: &str, old: &str, new: &str) {
    let text = project.read(file);
    assert_eq!(text.matches(old).count(), 1, "{file} must hold {old:?} once:\n{text}");
    project.write(file, text.replace(old, new));
}
