//! The packs under `templates/`, embedded at build time. They use nothing that a user's pack
//! cannot.

use std::borrow::Cow;

use opless_packs::FILES;

use super::{MANIFEST, PackFolder};

/// Those of a project that lists no packs. A later one is never added: its kinds pass through in
/// such projects, to an operator that needs them.
const BY_DEFAULT: [&str; 4] = ["kamaji", "kong", "kubeslice", "powervs"];

pub struct Builtin(&'static str);

impl Builtin {
    pub fn all() -> impl Iterator<Item = Builtin> {
        FILES
            .iter()
            .filter_map(|(path, _)| path.split_once('/'))
            .filter(|(_, file)| *file == MANIFEST)
            .map(|(name, _)| Builtin(name))
    }

    pub fn by_default() -> impl Iterator<Item = Builtin> {
        BY_DEFAULT.into_iter().map(Builtin)
    }

    pub fn named(name: &str) -> Option<Builtin> {
        Builtin::all().find(|pack| pack.0 == name)
    }

    pub fn name(&self) -> &'static str {
        self.0
    }

    /// Each file's path within the pack, and its text.
    pub fn files(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        FILES
            .iter()
            .filter_map(|(path, text)| Some((path.strip_prefix(self.0)?.strip_prefix('/')?, *text)))
    }
}

impl PackFolder for Builtin {
    fn name(&self) -> String {
        format!("builtin:{}", self.0)
    }

    fn read(&self, file: &str) -> Result<Cow<'static, str>, String> {
        self.files()
            .find(|(name, _)| *name == file)
            .map(|(_, text)| text.into())
            .ok_or_else(|| "there is no such file".to_owned())
    }

    fn is_builtin(&self) -> bool {
        true
    }

    fn list(&self) -> Result<Vec<String>, String> {
        Ok(self.files().map(|(name, _)| name.to_owned()).collect())
    }
}
