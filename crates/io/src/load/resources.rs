//! Reads a project's objects, and tells them from the other files that live beside them.
//!
//! Nothing that looks like a resource is skipped in silence, since its author expects it to count.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use opless_data::diagnostic::{Diagnostic, Diagnostics, Severity};
use opless_data::node::Node;
use opless_data::source::Role;
use opless_data::words::shell_word;
use opless_data::yaml;
use opless_engine::formats;
use opless_engine::project::Settings;
use opless_engine::project::paths::Named;
use opless_kubernetes::object;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::finder::{Excluded, File, Finder};
use super::{included, non_resources};
use crate::files::Files;
use crate::output::layout::is_ours;
use crate::{kustomize, reach};

/// What one file gave, or the search for the files of one part.
#[derive(Default)]
pub struct FileRead {
    pub objects: Vec<Node>,
    /// Errors and notes about them.
    pub remarks: Diagnostics,
    /// The indexes of the parts that it belongs to.
    pub parts: Vec<usize>,
    /// The real paths of the files that it names with `!file`, or as a kustomization's patches.
    /// They are no objects.
    pub uses: Vec<PathBuf>,
    /// Those that it names with `!file`, each with its text.
    pub included: Vec<(PathBuf, String)>,
}

impl FileRead {
    /// Whether it belongs to a part that is not inherited.
    pub fn is_own(&self, settings: &Settings) -> bool {
        let mut parts = self.parts.iter().filter_map(|index| settings.parts.get(*index));
        parts.any(|part| !part.is_inherited)
    }
}

/// Reads each file of the parts at `indexes` once; or, if the project has no parts, its own.
pub fn load(settings: &Settings, indexes: &BTreeSet<usize>, files: &Files) -> Vec<FileRead> {
    let excluded = Excluded::new(settings, files);
    let indexes: Vec<usize> = indexes.iter().copied().collect();
    let finders: Vec<Finder> = indexes
        .par_iter()
        .map(|index| Finder::run(settings, settings.parts.get(*index), &excluded, files))
        .collect();
    let mut found = Vec::<(&File, Vec<usize>)>::new();
    let mut seen = FxHashMap::default();
    for (index, finder) in indexes.iter().zip(&finders) {
        for file in &finder.found {
            let at = *seen.entry(&file.real).or_insert(found.len());
            found.extend((at == found.len()).then(|| (file, Vec::new())));
            found[at].1.push(*index);
        }
    }
    let reach = LazyLock::new(|| reach::of(settings, files));
    let real: FxHashSet<PathBuf> = found.iter().map(|(file, _)| file.real.clone()).collect();
    let above = LazyLock::new(|| {
        real.iter().flat_map(|file| file.ancestors()).collect::<FxHashSet<&Path>>()
    });
    let is_seen = |path: &Path| above.contains(path);
    let read = |(file, parts): &(&File, Vec<usize>)| FileRead {
        parts: parts.clone(),
        ..read(file, settings, files, &is_seen, &|| &reach)
    };
    let mut reads: Vec<FileRead> = found.par_iter().map(read).collect();
    included::hide_ignored(&reads, files);

    let uses: FxHashSet<(PathBuf, usize)> = reads
        .iter()
        .flat_map(|read| {
            read.uses.iter().flat_map(|path| read.parts.iter().map(|part| (path.clone(), *part)))
        })
        .collect();
    let is_used =
        |real: &PathBuf, part: usize| !uses.is_empty() && uses.contains(&(real.clone(), part));
    let mut more = Vec::new();
    for ((file, _), read) in found.iter().zip(&mut reads) {
        read.parts.retain(|part| !is_used(&file.real, *part));
    }
    for (index, finder) in indexes.iter().zip(&finders) {
        let unread = finder
            .misnamed
            .iter()
            .filter(|file| !real.contains(&file.real) && !is_used(&file.real, *index));
        let warnings = unread.filter_map(|file| non_resources::misnamed_warning(&file.path, files));
        let remarks = finder.diagnostics.iter().cloned().chain(warnings).collect();
        more.push(FileRead { parts: vec![*index], remarks, ..FileRead::default() });
    }
    more.extend(reads.into_iter().filter(|read| !read.parts.is_empty()));
    more.extend(build_all(&indexes, &finders, &|| &reach, files));
    more
}

/// Builds each kustomization that `finders`, which are those of the parts at `indexes`, have found.
fn build_all<'a>(
    indexes: &[usize],
    finders: &[Finder],
    reach: &(dyn Fn() -> &'a Vec<PathBuf> + Sync),
    files: &Files,
) -> Vec<FileRead> {
    let mut found = BTreeMap::<PathBuf, (&Named, Vec<usize>)>::new();
    for (index, finder) in indexes.iter().zip(finders) {
        for named in &finder.kustomizations {
            let real = files.real(&named.path).unwrap_or_else(|_| named.path.clone());
            found.entry(real).or_insert((named, Vec::new())).1.push(*index);
        }
    }
    let build = |(_, (named, parts))| {
        let built = kustomize::build(named, reach(), files);
        let (objects, remarks) = built.unwrap_or_else(|errors| (Vec::new(), errors));
        FileRead { objects, remarks, parts, ..FileRead::default() }
    };
    found.into_par_iter().map(build).collect()
}

/// `error` is about the kustomization at `path`. A base may be from before that was an error.
fn with_line_to_write(error: Diagnostic, path: &Path, settings: &Settings) -> Diagnostic {
    let severity = if settings.run.is_base { Severity::Warning } else { error.severity };
    let error = Diagnostic { severity, ..error };
    let folder = path.parent().unwrap_or(Path::new(""));
    let Some(root) = &settings.root else {
        let name = shell_word(&super::parts::name_of(folder)).into_owned();
        return error.hint(format!("pipe in `kustomize build {name}`, and give `-` as the path"));
    };
    let mut units = settings.units.iter().map(|(_, unit)| &unit.folder);
    let unit = units.find(|unit| folder.starts_with(root.join(unit)));
    let root = unit.map_or(root.to_owned(), |unit| root.join(unit));
    let name = super::parts::name_of(folder.strip_prefix(root).unwrap_or(folder));
    let file = unit.map_or("opless.yaml".to_owned(), |unit| format!("{unit}/opless.yaml"));
    error
        .hint(format!("to build it, write `{{kustomize: {name}}}` under `resources` in {file}"))
        .hint("to leave it out, list only the other files and folders there")
}

/// `seen` takes the real paths of the files that are read and of their folders. `reach` gives the
/// folders that `!file` may read in.
fn read<'a>(
    file: &File,
    settings: &Settings,
    files: &Files,
    seen: &dyn Fn(&Path) -> bool,
    reach: &dyn Fn() -> &'a Vec<PathBuf>,
) -> FileRead {
    let path = &file.named.path;
    let failed = |error: Diagnostic| FileRead { remarks: error.into(), ..FileRead::default() };
    let source = match files.source(path, Role::Resource, file.named.origin) {
        Ok(source) if is_ours(source.text.as_bytes()) => {
            let remarks = Vec::from_iter(non_resources::stray_output_warning(path, files));
            return FileRead { remarks, ..FileRead::default() };
        }
        Ok(source) => source,
        Err(error) => return failed(error),
    };
    let included = RefCell::new(Vec::new());
    let include = |name: &str| {
        let (real, text) = included::read(name, path, reach(), files)?;
        included.borrow_mut().push((real, text.clone()));
        Ok(text)
    };
    let documents = match yaml::read_with(&source.text, source.start, Some(&include)) {
        Ok(documents) => documents,
        // Such as CI configuration with its own tags, or JSON with comments.
        Err(_) if !file.is_explicit && !non_resources::may_hold_objects(&source.text) => Vec::new(),
        Err(error) => return failed(error),
    };
    let included = included.take();
    let mut uses: Vec<PathBuf> = included.iter().map(|(real, _)| real.clone()).collect();
    let is_called = |stem: &str| path.file_stem().is_some_and(|own| own.eq_ignore_ascii_case(stem));
    let mut objects = Vec::new();
    let mut diagnostics = Vec::new();
    if file.is_explicit && documents.is_empty() {
        let warning =
            Diagnostic::warning(format!("{} is empty", source.name)).at(file.named.origin);
        diagnostics.push(warning.hint("see whether a command that was to fill it has failed"));
    }
    for document in documents {
        if document["apiVersion"].text().starts_with("kustomize.config.k8s.io/")
            || (is_called("kustomization") && !document.has("kind"))
        {
            uses.extend(non_resources::patch_files(&document, path, files));
            let unbuilt = non_resources::unbuilt_kustomization(&document, path, files, seen);
            diagnostics.extend(unbuilt.map(|error| with_line_to_write(error, path, settings)));
        } else if formats::ALL.iter().any(|format| format.describes(&document)) {
            diagnostics.extend(non_resources::unread_project_warning(&document, path, files));
        } else if let Some(error) = non_resources::link_stub_error(&document) {
            diagnostics.push(error);
        } else if !is_called("Chart") || document.has("kind") {
            let items =
                if document.is_list() { document.items() } else { std::slice::from_ref(&document) };
            items.iter().for_each(|item| object::flatten_lists(item.clone(), &mut objects));
        }
    }
    if !file.is_explicit && !objects.iter().any(non_resources::looks_like_object) {
        objects.clear();
    }
    FileRead { objects, remarks: diagnostics, parts: Vec::new(), uses, included }
}
