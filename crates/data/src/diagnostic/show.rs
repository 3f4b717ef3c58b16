//! Diagnostics as text for a terminal, as JSON, and in brief for a case's expected output.

use annotate_snippets::{AnnotationKind, Group, Level, Origin as Location, Renderer, Snippet};
use serde_json::{Value as Json, json};

use super::excerpt::excerpt;
use super::{Diagnostic, Severity, count};
use crate::source::{Role, Sources};

/// Messages of one severity that are shown in full.
pub const SHOWN: usize = 50;

/// `diagnostics`, which must be tidy. One fault that many objects share is shown once.
pub fn text(diagnostics: &[Diagnostic], sources: &Sources, colour: bool) -> String {
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    let mut out = String::new();
    for same_severity in diagnostics.chunk_by(|a, b| a.severity == b.severity) {
        let mut groups = same_severity.chunk_by(|a, b| {
            a.message == b.message && !a.places.is_empty() && a.places.first() == b.places.first()
        });
        for group in groups.by_ref().take(SHOWN) {
            out += &full(&group[0], group.len() - 1, sources, &renderer);
        }
        if let left @ 1.. = groups.count() {
            let severity = same_severity[0].severity.name();
            out += &format!("{severity}: and {}\n", count(left, &format!("more {severity}")));
        }
    }
    out
}

fn full(diagnostic: &Diagnostic, others: usize, sources: &Sources, renderer: &Renderer) -> String {
    let level = match diagnostic.severity {
        Severity::Note => Level::NOTE,
        Severity::Warning => Level::WARNING,
        Severity::Error => Level::ERROR,
    };
    let places: Vec<_> = diagnostic
        .places
        .iter()
        .filter_map(|place| Some((place, sources.get(place.origin)?)))
        .collect();
    let mut group = Group::with_title(level.primary_title(&diagnostic.message));
    let mut withheld = false;
    for (place, source) in &places {
        let (line, column) = source.line_and_column(place.origin.offset());
        let location = Location::path(&source.name).line(line).char_column(column);
        let Some(excerpt) = excerpt(source, place.origin.offset(), &sources.passwords) else {
            withheld = true;
            group = group.element(location);
            continue;
        };
        let mark = AnnotationKind::Primary
            .span(excerpt.mark)
            .label(Some(place.label).filter(|label| !label.is_empty()));
        let snippet = Snippet::source(excerpt.text).line_start(line).annotation(mark);
        group = if excerpt.whole {
            group.element(snippet.path(&source.name))
        } else {
            group.element(location).element(snippet)
        };
    }
    if withheld {
        group =
            group.element(Level::NOTE.message("the text is not shown, since it may hold a secret"));
    }
    if let Some(subject) = &diagnostic.subject {
        let field =
            unnamed_field(diagnostic).map_or(String::new(), |field| format!("`{field}` of "));
        let others =
            if others == 0 { String::new() } else { format!(", and {}", count(others, "other")) };
        group = group.element(Level::NOTE.message(format!("in {field}{subject}{others}")));
    }
    let group = group.elements(in_clusters(diagnostic).map(|text| Level::NOTE.message(text)));
    let group = group.elements(diagnostic.hints.iter().map(|hint| Level::HELP.message(hint)));
    let text = renderer.render(&[group]);
    if text.contains('\n') { text + "\n\n" } else { text + "\n" }
}

fn in_clusters(diagnostic: &Diagnostic) -> Option<String> {
    const NAMED: usize = 8;
    match &diagnostic.clusters.as_ref()?.iter().map(|name| name.as_str()).collect::<Vec<_>>()[..] {
        [only] => Some(format!("in the cluster {only}")),
        all if all.len() <= NAMED => Some(format!("in the clusters {}", all.join(", "))),
        all => Some(format!(
            "in the clusters {} and {} more",
            all[..NAMED - 1].join(", "),
            all.len() + 1 - NAMED
        )),
    }
}

/// The diagnostic's field, unless its message names it already.
fn unnamed_field(diagnostic: &Diagnostic) -> Option<String> {
    let field = diagnostic.field.as_ref()?.to_string();
    (!diagnostic.message.contains(&field)).then_some(field)
}

pub fn json(diagnostic: &Diagnostic, sources: &Sources) -> Json {
    let places = diagnostic.places.iter().filter_map(|place| {
        let source = sources.get(place.origin)?;
        let (line, column) = source.line_and_column(place.origin.offset());
        Some(json!({"file": source.name, "line": line, "column": column, "label": place.label}))
    });
    let mut json = json!({
        "severity": diagnostic.severity.name(),
        "message": diagnostic.message,
        "object": diagnostic.subject,
        "field": diagnostic.field.as_ref().map(ToString::to_string),
        "fieldByIndex": diagnostic.field.as_ref().map(|field| field.by_index().to_string()),
        "places": places.collect::<Vec<_>>(),
        "hints": diagnostic.hints,
    });
    if let Some(clusters) = &diagnostic.clusters {
        json["clusters"] = clusters.iter().map(|cluster| cluster.as_str()).collect();
    }
    json
}

/// Without excerpts or positions in packs, so that editing a template does not change the messages
/// of every case.
pub fn brief(diagnostic: &Diagnostic, sources: &Sources) -> String {
    let mut out = format!("{}: {}\n", diagnostic.severity.name(), diagnostic.message);
    let own = diagnostic.places.iter().filter(|place| {
        !matches!(sources.role(place.origin), Some(Role::Template | Role::Pack | Role::Chart))
    });
    out.extend(
        own.filter_map(|place| sources.describe(place.origin))
            .map(|place| format!("  at {place}\n")),
    );
    out.extend(unnamed_field(diagnostic).map(|field| format!("  field {field}\n")));
    out.extend(diagnostic.subject.iter().map(|subject| format!("  in {subject}\n")));
    out.extend(in_clusters(diagnostic).map(|text| format!("  {text}\n")));
    out.extend(diagnostic.hints.iter().map(|hint| format!("  help: {hint}\n")));
    out
}
