//! Reads a project's objects, and tells them from the other files that live beside them.
//!
//! Nothing that looks like a resource is skipped in silence: a missing object would be pruned.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{gaps, non_resources, project_file};
use crate::data::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::data::node::Node;
use crate::data::source::Role;
use crate::data::yaml;
use crate::engine::formats;
use crate::engine::project::Gap;
use crate::engine::project::settings::{Named, PackPath, Settings};
use crate::io::files::{Files, STDIN};
use crate::io::locked::holds_copies;
use crate::io::output::layout::is_ours;
use crate::io::walk::{Found, is_data_file, walk};
use crate::kubernetes::object;

struct File {
    named: Named,
    real: PathBuf,
    /// Whether the user named it, so that it must hold objects.
    is_explicit: bool,
}

/// What files gave.
#[derive(Default)]
pub struct Read {
    pub objects: Vec<Node>,
    /// Errors and notes about them.
    pub remarks: Diagnostics,
    pub gaps: Vec<Gap>,
    /// Whether some file holds an object, or says that it holds none.
    is_meant: bool,
}

pub fn load(settings: &Settings, files: &Files) -> Read {
    let mut finder = Finder {
        files,
        top: settings,
        found: Vec::new(),
        seen: FxHashSet::default(),
        misnamed: Vec::new(),
        folders: Vec::new(),
        diagnostics: Vec::new(),
        gaps: Vec::new(),
    };
    finder.project(settings);
    let Finder { found, seen, misnamed, folders, diagnostics, gaps, .. } = finder;
    let mut all = Read { remarks: diagnostics, gaps, ..Read::default() };
    for file in misnamed.iter().filter(|file| !seen.contains(&file.real)) {
        if let Some(warning) = non_resources::misnamed_warning(&file.path, files) {
            all.remarks.push(warning);
            all.gaps.push(gaps::skipped(&file.path, files));
        }
    }
    let mut spoken_for = FxHashSet::default();
    for (file, read) in found.iter().zip(found.par_iter().map(|file| read(file, files, &seen)).collect::<Vec<_>>()) {
        spoken_for.extend((read.is_meant || !read.gaps.is_empty()).then_some(&file.real));
        all.objects.extend(read.objects);
        all.remarks.extend(read.remarks);
        all.gaps.extend(read.gaps);
    }
    let empty = folders.iter().filter(|(_, below)| !below.iter().any(|file| spoken_for.contains(file)));
    all.gaps.extend(empty.map(|(named, _)| Gap { origin: named.origin, ..gaps::empty_folder(&named.path, files) }));
    all
}

struct Finder<'a> {
    files: &'a Files,
    /// The settings that count.
    top: &'a Settings,
    found: Vec<File>,
    /// The real paths of the files and projects met so far.
    seen: FxHashSet<PathBuf>,
    misnamed: Vec<Found>,
    /// Each folder that is named, with the real paths of the files below it.
    folders: Vec<(Named, Vec<PathBuf>)>,
    diagnostics: Diagnostics,
    gaps: Vec<Gap>,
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
        let policies: Vec<PathBuf> =
            settings.policies.iter().filter_map(|named| self.files.real(&named.path).ok()).collect();
        for named in &settings.resources {
            // Policies are resources too if the project names them, and not only a folder above them.
            let is_unnamed = |policy: &&PathBuf| !self.files.real(&named.path).is_ok_and(|own| own.starts_with(policy));
            let excluded: Vec<PathBuf> = excluded.iter().chain(policies.iter().filter(is_unnamed)).cloned().collect();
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
            if !excluded.contains(&real) && self.seen.insert(real.clone()) {
                self.found.push(File { named: named.clone(), real, is_explicit: true });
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
        // What `opless test` reads. Further down, a folder of that name is the user's own.
        let top = root.map(Path::to_owned).or_else(|| files.real(path).ok());
        let is_fixtures = |folder: &Path| {
            folder.ends_with("fixtures")
                && folder.with_file_name("snapshots").is_dir()
                && folder.parent().and_then(|parent| files.real(parent).ok()) == top
        };
        let mut enters = |folder: &Path| match project_file(folder) {
            _ if holds_copies(folder) => false,
            _ if holds_own_file(files, folder, "pack.yaml") || holds_own_file(files, folder, "case.yaml") => false,
            _ if is_fixtures(folder) => false,
            Some(_) if files.real(folder).ok().as_deref() == root => false,
            Some(_) => {
                // Below a folder that `resources` names, the user expects everything to count.
                let severity = if named.origin.is_known() { Severity::Warning } else { Severity::Note };
                let message = format!("{} is a project of its own, and is not rendered", files.name(folder));
                self.diagnostics.push(Diagnostic::new(severity, message));
                self.gaps.push(gaps::skipped(folder, files));
                false
            }
            None => {
                self.gaps.extend(gaps::is_missing_submodule(folder, files).then(|| gaps::empty_folder(folder, files)));
                true
            }
        };
        let wants = |path: &Path| is_data_file(path) || non_resources::is_misnamed(path);
        let below = walk(files, path, excluded, &mut enters, &wants)?;
        // The project's own folder is not named, and may hold nothing but its settings.
        if named.origin.is_known() || root.is_none() {
            self.folders.push((named.clone(), below.iter().map(|file| file.real.clone()).collect()));
        }
        for file in below {
            if !is_data_file(&file.path) {
                self.misnamed.push(file);
            } else if self.seen.insert(file.real.clone()) {
                self.found.push(File { named: file.path.into(), real: file.real, is_explicit: false });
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

/// `seen` holds the real path of every file that is read.
fn read(file: &File, files: &Files, seen: &FxHashSet<PathBuf>) -> Read {
    let (path, failed) = (&file.named.path, |error: Diagnostic| Read { remarks: error.into(), ..Read::default() });
    let source = match files.source(path, Role::Resource, file.named.origin) {
        Ok(source) if is_ours(source.text.as_bytes()) => {
            let remarks = Vec::from_iter(non_resources::stray_output_warning(path, files));
            return Read {
                gaps: remarks.iter().map(|_| gaps::skipped(path, files)).collect(),
                remarks,
                ..Read::default()
            };
        }
        Ok(source) => source,
        Err(error) => return failed(error),
    };
    let documents = match yaml::read(&source.text, source.start) {
        Ok(documents) => documents,
        // Such as CI configuration with its own tags, or JSON with comments.
        Err(_) if !file.is_explicit && !non_resources::may_hold_objects(&source.text) => Vec::new(),
        Err(error) => return failed(error),
    };
    let is_blank = documents.iter().all(|document| document.is_empty() || document.get("items").is_some());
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
    let gap = objects.is_empty().then(|| gaps::in_file(&source)).flatten();
    Read {
        is_meant: !objects.is_empty() || (is_blank && gaps::says_nothing(&source.text)),
        gaps: Vec::from_iter(gap),
        objects,
        remarks: diagnostics,
    }
}
