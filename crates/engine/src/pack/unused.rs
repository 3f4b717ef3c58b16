//! Finds the files of a pack that Helm would use and opless does not, so that none is left out in
//! silence.

use opless_data::diagnostic::{Diagnostic, Diagnostics};

use super::{MANIFEST, Pack};

impl Pack {
    /// A warning for each template of a manifest that nothing runs, and for a `values.yaml`.
    pub fn unused_files(&self) -> Diagnostics {
        if self.is_builtin || self.release.fetched_by.is_some() || self.kinds.is_empty() {
            return Vec::new();
        }
        let names = &self.files.names;
        let converters =
            self.kinds.iter().flat_map(|kind| &kind.conversions).map(|it| it.template.file());
        let listed =
            self.kinds.iter().flat_map(|kind| &kind.templates).map(|entry| entry.file.file());
        let listed: Vec<&str> = listed.chain(converters).collect();
        // What cannot be read is reported when the pack is compiled.
        let templates: Vec<_> = self
            .files
            .templates()
            .filter_map(|name| Some((name, self.files.text(name).ok()?)))
            .collect();
        let named: Vec<&str> =
            templates.iter().flat_map(|(_, text)| named_templates(text)).collect();
        // A string such as `".yaml.j2"` names no file. It is part of a computed name, which could
        // be any.
        let is_computed =
            named.iter().any(|name| !name.contains(':') && !names.iter().any(|file| file == name));

        let mut warnings = Vec::new();
        for (name, text) in &templates {
            let is_set_aside = name.split('/').any(|part| part.starts_with('_'));
            let is_manifest = text.lines().any(|line| line.starts_with("apiVersion:"));
            let may_run = is_computed || listed.contains(name) || named.contains(name);
            if is_manifest && !is_set_aside && !may_run {
                let warning =
                    Diagnostic::warning(format!("{} is never rendered", self.files.label(name)));
                warnings.push(warning.hint(format!(
                    "list it under a kind's `templates` in {MANIFEST}, or start its name \
                     with `_` to set it aside"
                )));
            }
        }
        if names.iter().any(|name| name == "values.yaml") {
            let warning =
                Diagnostic::warning(format!("{} is never read", self.files.label("values.yaml")));
            warnings.push(warning.hint(format!(
                "put a field's default in the schema, and a setting of the whole pack under \
                 `values` in {MANIFEST}"
            )));
        }
        warnings
    }
}

/// The quoted strings of a template that end in `.j2`.
fn named_templates(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(".j2").filter_map(|(at, ending)| {
        let end = at + ending.len();
        let mark = text[end..].chars().next().filter(|mark| matches!(mark, '"' | '\''))?;
        Some(text[text[..at].rfind(mark)? + 1..end].trim_start_matches("./"))
    })
}
