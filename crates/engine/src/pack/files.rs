//! A pack's files, read once when it loads. Nothing reads its folder afterwards.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

/// The text of a file, or why it cannot be read.
type Content = Result<Cow<'static, str>, String>;

/// Where a pack is read from. Paths are relative, with `/`.
pub trait PackFolder {
    /// Its name in messages.
    fn name(&self) -> String;
    fn read(&self, file: &str) -> Content;
    /// Every file, sorted.
    fn list(&self) -> Result<Vec<String>, String>;
    fn is_builtin(&self) -> bool {
        false
    }
}

#[derive(Clone)]
pub struct PackFiles {
    folder: String,
    /// Every file in the folder, sorted.
    pub names: Vec<String>,
    /// Of the templates, and of the files that `pack.yaml` names.
    contents: BTreeMap<String, Content>,
}

/// The name in messages of `file` in the folder called `folder`.
pub fn label(folder: &str, file: &str) -> String {
    let path = Path::new(folder).join(file);
    path.components()
        .filter(|part| *part != Component::CurDir)
        .collect::<PathBuf>()
        .display()
        .to_string()
}

impl PackFiles {
    /// Reads every template, and the files in `named`. Any data file of a library may be a schema.
    pub fn read<'a>(
        folder: &dyn PackFolder,
        named: impl Iterator<Item = &'a str>,
        is_library: bool,
    ) -> Result<PackFiles, String> {
        let names = folder.list()?;
        let mut contents = BTreeMap::new();
        let endings: &[&str] =
            if is_library { &[".j2", ".yaml", ".yml", ".json"] } else { &[".j2"] };
        let by_ending =
            names.iter().filter(|name| endings.iter().any(|ending| name.ends_with(ending)));
        for file in by_ending.cloned().chain(named.map(str::to_owned)) {
            contents.entry(file).or_insert_with_key(|file| folder.read(file));
        }
        Ok(PackFiles { folder: folder.name(), names, contents })
    }

    /// The file's name in messages.
    pub fn label(&self, file: &str) -> String {
        label(&self.folder, file)
    }

    pub fn text(&self, file: &str) -> Content {
        self.contents.get(file).cloned().unwrap_or_else(|| Err("there is no such file".to_owned()))
    }

    /// The names of the files whose text it has.
    pub fn read_names(&self) -> impl Iterator<Item = &str> {
        self.contents.keys().map(String::as_str)
    }

    /// The names of the files that end in `.j2`.
    pub fn templates(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str).filter(|name| name.ends_with(".j2"))
    }
}
