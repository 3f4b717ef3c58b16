//! Finds the files that the `resources` of a project, or of one of its parts, name.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use opless_data::diagnostic::{Diagnostic, Diagnostics, Severity};
use opless_data::node::Node;
use opless_engine::chart::ChartSource;
use opless_engine::ledger;
use opless_engine::project::DEFAULT_CLUSTER;
use opless_engine::project::Part;
use opless_engine::project::part::laid_over;
use opless_engine::project::paths::{Named, PackPath};
use opless_engine::project::{Settings, UnitId};
use rustc_hash::FxHashSet;

use super::{non_resources, project_file};
use crate::files::{Files, STDIN};
use crate::kustomize::KustomizeInputs;
use crate::locked::holds_copies;
use crate::reach;
use crate::walk::{FoundFile, is_data_file, walk};

pub struct File {
    pub named: Named,
    pub real: PathBuf,
    /// Whether the user named it, so that it must hold objects.
    pub is_explicit: bool,
}

pub struct Finder<'a> {
    files: &'a Files,
    /// The settings that count.
    top: &'a Settings,
    pub found: Vec<File>,
    pub kustomizations: Vec<Named>,
    /// The real paths of the files and projects met so far.
    seen: FxHashSet<PathBuf>,
    pub misnamed: Vec<FoundFile>,
    pub diagnostics: Diagnostics,
    /// Whether the project is one that is extended, so that other projects below it are to be
    /// expected.
    is_inherited: bool,
}

/// The real paths at and below which a project has no resources.
pub struct Excluded {
    always: Vec<PathBuf>,
    /// What layers and clusters list. That is skipped where a project's whole folder is read.
    listed: Vec<PathBuf>,
    /// These are resources too if the project names them, and not only a folder above them.
    policies: Vec<PathBuf>,
    /// The folder of each kustomization that is built, with what it uses.
    built: Vec<(PathBuf, KustomizeInputs)>,
}

impl Excluded {
    pub fn new(settings: &Settings, files: &Files) -> Excluded {
        let for_all = settings.for_all();
        let packs = for_all.packs.iter().flatten().filter_map(|pack| {
            if let PackPath::Folder(named) = pack { Some(&named.path) } else { None }
        });
        let others = settings
            .observed
            .iter()
            .map(|snapshot| &snapshot.file.path)
            .chain(packs)
            .chain(&settings.output)
            .chain(&settings.run.replaced);
        let parts = settings
            .parts
            .iter()
            .filter(|part| part.cluster.is_none())
            .map(|part| part.path.clone());
        let stated = |key: &'static str| {
            let paths = settings
                .parts
                .iter()
                .flat_map(move |part| part.document[key].items())
                .filter_map(Node::as_str);
            paths.filter_map(|path| Some(settings.root.as_ref()?.join(path)))
        };
        let policies =
            for_all.policies.iter().map(|named| named.path.clone()).chain(stated("policies"));
        let listed = settings
            .parts
            .iter()
            .filter(|part| !part.is_for_all() || part.unit != UnitId::ROOT)
            .flat_map(|part| &part.resources);
        let patches = settings.parts.iter().map(|part| &part.document["patches"]);
        let patches = patches.chain([&for_all.patches]).flat_map(Node::items);
        let patch_files =
            patches.filter_map(|it| Some(settings.root.as_ref()?.join(it["file"].as_str()?)));
        let charts = settings.chart_entries().into_iter().filter_map(|entry| match entry.source {
            ChartSource::Local(path) => Some(path),
            ChartSource::Published(_) => None,
        });
        Excluded {
            built: built_kustomizations(settings, files),
            always: others
                .cloned()
                .chain(parts)
                .chain(stated("packs"))
                .chain(patch_files)
                .chain(charts)
                .filter_map(|path| files.real(&path).ok())
                .chain(settings.units.iter().map(|(_, unit)| unit.real.clone()))
                .collect(),
            policies: policies.filter_map(|path| files.real(&path).ok()).collect(),
            listed: listed.filter_map(|named| files.real(&named.path).ok()).collect(),
        }
    }
}

/// Those of every part count, so that no cluster's objects depend on which clusters are read.
fn built_kustomizations(settings: &Settings, files: &Files) -> Vec<(PathBuf, KustomizeInputs)> {
    let reach = LazyCell::new(|| reach::of(settings, files));
    let of_parts = settings.parts.iter().flat_map(|part| &part.kustomizations);
    let inputs = |named: &Named| {
        Some((files.real(&named.path).ok()?, KustomizeInputs::of(named, &reach, files)))
    };
    of_parts.chain(&settings.kustomizations).filter_map(inputs).collect()
}

/// What is not read of a folder around a kustomization. A file outside the folders of that and its
/// bases may be meant as a plain resource too, so it is left to the kustomization only if that gives
/// its objects and `takes_all`.
fn files_to_skip(inputs: &KustomizeInputs, takes_all: bool) -> impl Iterator<Item = &PathBuf> {
    inputs.files.iter().filter(move |it| inputs.encloses(it) || (takes_all && !inputs.copies(it)))
}

impl<'a> Finder<'a> {
    /// The files of `part`, or of the project if it has no parts.
    pub fn run(
        top: &'a Settings,
        part: Option<&Part>,
        excluded: &Excluded,
        files: &'a Files,
    ) -> Finder<'a> {
        let mut finder = Finder {
            files,
            top,
            found: Vec::new(),
            kustomizations: Vec::new(),
            seen: FxHashSet::default(),
            misnamed: Vec::new(),
            diagnostics: Vec::new(),
            is_inherited: part.is_some_and(|part| part.is_inherited),
        };
        finder.part(top, part, excluded);
        finder
    }

    fn part(&mut self, settings: &Settings, part: Option<&Part>, excluded: &Excluded) {
        let (root, resources) = part
            .map_or((&settings.root, &settings.resources), |part| (&part.root, &part.resources));
        let root = root.as_deref().and_then(|root| self.files.real(root).ok());
        let kustomizations = part.map_or(&settings.kustomizations, |part| &part.kustomizations);
        self.kustomizations.extend(kustomizations.iter().cloned());
        if resources.is_empty() || root.clone().is_some_and(|root| !self.seen.insert(root)) {
            return;
        }
        for named in resources {
            let real = self.files.real(&named.path).ok();
            let policies = excluded
                .policies
                .iter()
                .filter(|policy| !real.as_ref().is_some_and(|own| own.starts_with(policy)));
            let listed = if real == root { excluded.listed.iter() } else { [].iter() };
            let is_around =
                |folder: &Path| real.as_ref().is_some_and(|own| folder.starts_with(own));
            let built = excluded.built.iter().filter(|(folder, _)| is_around(folder));
            let built = built.flat_map(|(folder, inputs)| {
                let is_it = |it: &Named| self.files.real(&it.path).is_ok_and(|it| it == *folder);
                files_to_skip(inputs, real == root || kustomizations.iter().any(is_it))
            });
            let others = policies.chain(listed).chain(built);
            let excluded: Vec<PathBuf> = excluded.always.iter().chain(others).cloned().collect();
            let errors = self.path(named, root.as_deref(), &excluded).err().into_iter().flatten();
            self.diagnostics.extend(
                errors.map(
                    |error| if error.places.is_empty() { error.at(named.origin) } else { error },
                ),
            );
        }
    }

    fn path(
        &mut self,
        named: &Named,
        root: Option<&Path>,
        excluded: &[PathBuf],
    ) -> Result<(), Diagnostics> {
        let files = self.files;
        let path = &named.path;
        if path == Path::new(STDIN) || !path.is_dir() {
            // A pipe, such as `<(…)`, has no real path.
            let real = files.real(path).unwrap_or_else(|_| path.clone());
            if !excluded.contains(&real) && self.seen.insert(real.clone()) {
                self.found.push(File { named: named.clone(), real, is_explicit: true });
            }
            return Ok(());
        }
        // A base that is a project itself gives its resources, and none of its other settings.
        if let Some(file) = project_file(path)
            && files.real(path).ok().as_deref() != root
        {
            let base = super::read_settings(&file, files)?;
            self.diagnostics.extend(
                uninherited(&base, self.top, &files.name(&file))
                    .map(|warning| warning.at(named.origin)),
            );
            let parts = base
                .parts
                .iter()
                .filter(|part| part.is_for_all())
                .map(Some)
                .chain(base.parts.is_empty().then_some(None));
            let excluded = Excluded::new(&base, files);
            parts.for_each(|part| self.part(&base, part, &excluded));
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
            _ if holds_copies(folder) || folder.ends_with(ledger::FOLDER) => false,
            _ if holds_own_file(files, folder, "pack.yaml")
                || holds_own_file(files, folder, "case.yaml") =>
            {
                false
            }
            _ if is_fixtures(folder) => false,
            Some(_) if files.real(folder).ok().as_deref() == root => false,
            Some(_) => {
                // Below a folder that `resources` names, the user expects everything to count.
                let severity =
                    if named.origin.is_known() { Severity::Warning } else { Severity::Note };
                let message =
                    format!("{} is a project of its own, and is not rendered", files.name(folder));
                self.diagnostics
                    .extend((!self.is_inherited).then(|| Diagnostic::new(severity, message)));
                false
            }
            None => true,
        };
        let wants = |path: &Path| is_data_file(path) || non_resources::is_misnamed(path);
        let below = walk(files, path, excluded, &mut enters, &wants)?;
        for file in below {
            if !is_data_file(&file.path) {
                self.misnamed.push(file);
            } else if self.seen.insert(file.real.clone()) {
                self.found.push(File {
                    named: file.path.into(),
                    real: file.real,
                    is_explicit: false,
                });
            }
        }
        Ok(())
    }
}

/// A warning if `base` says where its objects go or how they are patched, and `top`, which takes
/// them, does not.
fn uninherited(base: &Settings, top: &Settings, name: &str) -> Option<Diagnostic> {
    let has_own_cluster =
        base.default_cluster != DEFAULT_CLUSTER && top.default_cluster == DEFAULT_CLUSTER;
    let lists_clusters = base.fleet.is_listed;
    let has_units = !base.units.is_empty();
    let [base, top, unset] = [base, top, &Settings::default()].map(Settings::for_all);
    let lost = [
        ("namespace", base.namespace != unset.namespace && top.namespace == unset.namespace),
        ("cluster", has_own_cluster),
        ("patches", !base.patches.is_empty()),
        ("units", has_units),
    ];
    let is_stated = |base: &Node, top: &Node| {
        base.is_empty() || (top.is_map() && laid_over(base, top, false) == *top)
    };
    let inheritable = [
        ("values", !is_stated(&base.values, &top.values)),
        ("images", !is_stated(&base.images, &top.images)),
        ("clusters", lists_clusters),
    ];
    let Some((key, _)) = lost.into_iter().find(|(_, is_lost)| *is_lost) else {
        let (key, _) = inheritable.into_iter().find(|(_, is_lost)| *is_lost)?;
        let warning = Diagnostic::warning(format!(
            "the `{key}` of {name} are not used here: a base gives only its resources"
        ));
        return Some(warning.hint(
            "to take over its settings too, list it under `extends` and not under `resources`",
        ));
    };
    let warning = Diagnostic::warning(format!(
        "the `{key}` of {name} has no effect here: a base gives only its resources"
    ));
    Some(warning.hint(
        "state it in this project too; or list the base's resource files, and not its folder",
    ))
}

fn holds_own_file(files: &Files, folder: &Path, name: &str) -> bool {
    files.text(&folder.join(name)).is_ok_and(|text| text.contains("opless.dev/v"))
}
