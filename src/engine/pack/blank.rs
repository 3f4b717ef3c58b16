//! Finds the templates that give nothing by accident.

use super::Pack;

impl Pack {
    /// The names in messages of the templates that have nothing in them; and of those listed under `kinds` that hold
    /// nothing but one `{% set %}`, as one does that is cut after its first line.
    pub fn blank_templates(&self) -> impl Iterator<Item = String> {
        let is_listed =
            |name: &str| self.kinds.iter().flat_map(|kind| &kind.templates).any(|it| it.file.file() == name);
        let is_one_set = |text: &str| {
            text.ends_with("%}")
                && text.matches("{%").count() == 1
                && text.trim_start_matches(['{', '%', '-', ' ']).starts_with("set ")
        };
        let is_blank = move |name: &&str| {
            self.files
                .text(name)
                .is_ok_and(|text| text.trim().is_empty() || (is_one_set(text.trim()) && is_listed(name)))
        };
        self.files.templates().filter(is_blank).map(|name| self.files.label(name))
    }
}
