//! Reads a project's objects, and tells them from the other files that live beside them.
//!
//! Nothing that looks like a resource is skipped in silence: a missing object would be pruned.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{non_resources, project_file};
use crate::data::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::data::node::Node;
use crate::data::source::{Origin, Role};
use crate::data::yaml;
use crate::engine::formats;
use crate::engine::project::settings::{Named, PackPath, Settings};
use crate::io::files::{Files, STDIN};
use crate::io::locked::holds_copies;
use crate::io::output::layout::is_ours;
use crate::io::walk::{Found, is_data_file, walk};
use crate::kubernetes::object;

struct File {
    named: Named,
    /// Whether the user named it, so that it must hold objects.
    is_explicit: bool,
}

/// The objects, and errors and notes about the files.
pub fn load(settings: &Settings, files: &Files) -> (Vec<Node>, Diagnostics) {
    let mut finder = Finder {
        files,
        top: settings,
        found: Vec::new(),
        seen: FxHashSet::default(),
        misnamed: Vec::new(),
        diagnostics: Vec::new(),
    };
    finder.project(settings);
    let Finder { found, seen, misnamed, mut diagnostics, .. } = finder;
    let unread = misnamed.iter().filter(|file| !seen.contains(&file.real));
    diagnostics.extend(unread.filter_map(|file| non_resources::misnamed_warning(&file.path, files)));
    let mut objects = Vec::new();
    for (more, remarks) in found.par_iter().map(|file| read(file, files, &seen)).collect::<Vec<_>>() {
        objects.extend(more);
        diagnostics.extend(remarks);
    }
    (objects, diagnostics)
}

struct Finder<'a> {
    files: &'a Files,
    /// The settings that count.
    top: &'a Settings,
    found: Vec<File>,
    /// The real paths of the files and projects met so far.
    seen: FxHashSet<PathBuf>,
    misnamed: Vec<Found>,
    diagnostics: Diagnostics,
}

impl Finder<'_> {
    fn project(&mut self, settings: &Settings) {
        let root = settings.root.as_deref().and_then(|root| self.files.real(root).ok());
        if root.clone().is_some_and(|root| !self.seen.insert(root)) {
            return;
        }
        let packs = settings
            .packs
            .iter()
            .flatten()
            .filter_map(|pack| if let PackPath::Folder(named) = pack { Some(&named.path) } else { None });
        let snapshots = settings.observed.iter().map(|snapshot| &snapshot.file.path);
        let others = snapshots.chain(packs).chain(&settings.output).chain(&settings.replaced);
        let excluded: Vec<PathBuf> = others.filter_map(|path| self.files.real(path).ok()).collect();
        for named in &settings.resources {
            if let Err(errors) = self.path(named, root.as_deref(), &excluded) {
                self.diagnostics.extend(
                    errors
                        .into_iter()
                        .map(|error| if error.places.is_empty() { error.at(named.origin) } else { error }),
                );
            }
        }
    }

    fn path(&mut self, named: &Named, root: Option<&Path>, excluded: &[PathBuf]) -> Result<(), Diagnostics> {
        let (files, path) = (self.files, &named.path);
        if path == Path::new(STDIN) || !path.is_dir() {
            // A pipe, such as `<(…)`, has no real path.
            let real = files.real(path).unwrap_or_else(|_| path.clone());
            if !excluded.contains(&real) && self.seen.insert(real) {
                self.found.push(File { named: named.clone(), is_explicit: true });
            }
            return Ok(());
        }
        // A base that is a project itself gives its resources, and none of its other settings.
        if let Some(file) = project_file(path).filter(|_| files.real(path).ok().as_deref() != root) {
            let base = super::read_settings(&file, files)?;
            self.diagnostics
                .extend(uninherited(&base, self.top, &files.name(&file)).map(|warning| warning.at(named.origin)));
            self.project(&base);
            return Ok(());
        }
        let mut enters = |folder: &Path| match project_file(folder) {
            _ if holds_copies(folder) => false,
            _ if holds_own_file(files, folder, "pack.yaml") || holds_cases(files, folder) => false,
            Some(_) if files.real(folder).ok().as_deref() == root => false,
            Some(_) => {
                // Below a folder that `resources` names, the user expects everything to count.
                let severity = if named.origin.is_known() { Severity::Warning } else { Severity::Note };
                let message = format!("{} is a project of its own, and is not rendered", files.name(folder));
                self.diagnostics.push(Diagnostic::new(severity, message));
                false
            }
            None => true,
        };
        for file in
            walk(files, path, excluded, &mut enters, &|path| is_data_file(path) || non_resources::is_misnamed(path))?
        {
            if !is_data_file(&file.path) {
                self.misnamed.push(file);
            } else if self.seen.insert(file.real) {
                self.found.push(File { named: Named { path: file.path, origin: Origin::NONE }, is_explicit: false });
            }
        }
        Ok(())
    }
}

/// A warning if `base` says where its objects go or how they are patched, and `top`, which takes them, does not.
fn uninherited(base: &Settings, top: &Settings, name: &str) -> Option<Diagnostic> {
    let unset = Settings::default();
    let lost = [
        ("namespace", base.namespace != unset.namespace && top.namespace == unset.namespace),
        ("cluster", base.cluster != unset.cluster && top.cluster == unset.cluster),
        ("patches", !base.patches.is_empty()),
    ];
    let (key, _) = lost.into_iter().find(|(_, is_lost)| *is_lost)?;
    let warning =
        Diagnostic::warning(format!("the `{key}` of {name} has no effect here: a base gives only its resources"));
    Some(warning.hint("state it in this project too; or list the base's resource files, and not its folder"))
}

fn holds_own_file(files: &Files, folder: &Path, name: &str) -> bool {
    files.text(&folder.join(name)).is_ok_and(|text| text.contains("opless.dev/v"))
}

/// Whether `folder` is a test case, or the `fixtures` that `opless test` reads.
fn holds_cases(files: &Files, folder: &Path) -> bool {
    holds_own_file(files, folder, "case.yaml")
        || (folder.ends_with("fixtures") && folder.with_file_name("snapshots").is_dir())
}

/// `seen` holds the real path of every file that is read.
fn read(file: &File, files: &Files, seen: &FxHashSet<PathBuf>) -> (Vec<Node>, Diagnostics) {
    let path = &file.named.path;
    let source = match files.source(path, Role::Resource, file.named.origin) {
        Ok(source) if is_ours(source.text.as_bytes()) => {
            return (Vec::new(), Vec::from_iter(non_resources::stray_output_warning(path, files)));
        }
        Ok(source) => source,
        Err(error) => return (Vec::new(), error.into()),
    };
    let documents = match yaml::read(&source.text, source.start) {
        Ok(documents) => documents,
        // Such as CI configuration with its own tags, or JSON with comments.
        Err(_) if !file.is_explicit && !non_resources::may_hold_objects(&source.text) => return Default::default(),
        Err(error) => return (Vec::new(), error.into()),
    };
    let is_called = |stem: &str| path.file_stem().is_some_and(|own| own.eq_ignore_ascii_case(stem));
    let (mut objects, mut diagnostics) = (Vec::new(), Vec::new());
    if file.is_explicit && documents.is_empty() {
        let warning = Diagnostic::warning(format!("{} is empty", source.name)).at(file.named.origin);
        diagnostics.push(warning.hint("if a command that failed was to fill it, its objects would be pruned"));
    }
    for document in documents {
        if document["apiVersion"].text().starts_with("kustomize.config.k8s.io/")
            || (is_called("kustomization") && !document.has("kind"))
        {
            diagnostics.extend(non_resources::kustomization_warning(&document, path, files, seen));
        } else if formats::ALL.iter().any(|format| format.describes(&document)) {
            diagnostics.extend(non_resources::unread_project_warning(&document, path, files));
        } else if let Some(error) = non_resources::link_stub_error(&document) {
            diagnostics.push(error);
        } else if !is_called("Chart") || document.has("kind") {
            let items = if document.is_list() { document.items() } else { std::slice::from_ref(&document) };
            items.iter().for_each(|item| object::flatten_lists(item.clone(), &mut objects));
        }
    }
    if !file.is_explicit && !objects.iter().any(non_resources::looks_like_object) {
        objects.clear();
    }
    (objects, diagnostics)
}
