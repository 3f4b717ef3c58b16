//! Finds the files that a kustomization uses, without running kustomize. Only the keys that are
//! known here may appear, so no other can name a file or an address.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote, suggest};
use opless_data::node::{Entry, Node};
use opless_data::source::{Origin, Role};
use opless_data::yaml;
use opless_engine::project::paths::Named;

use crate::files::{Files, cleaned};
use crate::reach::real_within;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// What the value of a key is.
#[derive(Clone, Copy)]
enum Content {
    /// It names no file.
    Settings,
    /// A list of files, folders and objects that are written in place.
    Paths,
    /// The same, of plugins' settings. Those may name further files.
    Plugins,
    /// A map, or a list of maps, in which `path` names a file.
    WithPath,
    Generators,
    Charts,
}

const KEYS: [(&str, Content); 34] = [
    ("apiVersion", Content::Settings),
    ("bases", Content::Paths),
    ("buildMetadata", Content::Settings),
    ("commonAnnotations", Content::Settings),
    ("commonLabels", Content::Settings),
    ("components", Content::Paths),
    ("configMapGenerator", Content::Generators),
    ("configurations", Content::Paths),
    ("crds", Content::Paths),
    ("generatorOptions", Content::Settings),
    ("generators", Content::Plugins),
    ("helmChartInflationGenerator", Content::Charts),
    ("helmCharts", Content::Charts),
    ("helmGlobals", Content::Settings),
    ("imageTags", Content::Settings),
    ("images", Content::Settings),
    ("kind", Content::Settings),
    ("labels", Content::Settings),
    ("metadata", Content::Settings),
    ("namePrefix", Content::Settings),
    ("nameSuffix", Content::Settings),
    ("namespace", Content::Settings),
    ("openapi", Content::WithPath),
    ("patches", Content::WithPath),
    ("patchesJson6902", Content::WithPath),
    ("patchesStrategicMerge", Content::Paths),
    ("replacements", Content::WithPath),
    ("replicas", Content::Settings),
    ("resources", Content::Paths),
    ("secretGenerator", Content::Generators),
    ("sortOptions", Content::Settings),
    ("transformers", Content::Plugins),
    ("validators", Content::Plugins),
    ("vars", Content::Settings),
];

#[derive(Default)]
pub struct KustomizeInputs {
    /// The real path of its folder.
    pub(super) root: PathBuf,
    /// The real paths of its files, and of those of its bases.
    pub files: BTreeSet<PathBuf>,
    /// The real paths of its folder, and of those of its bases.
    folders: BTreeSet<PathBuf>,
    /// Where it lists plugins, which may use files that are not among them.
    pub(super) plugins: Option<Origin>,
    /// The real path of each file that a generator copies, and where it is named.
    copied: Vec<(PathBuf, Origin)>,
    pub(super) errors: Diagnostics,
}

impl KustomizeInputs {
    /// Of the kustomization at `named`, as far as they lie below the real paths in `reach`.
    pub fn of(named: &Named, reach: &[PathBuf], files: &Files) -> KustomizeInputs {
        let mut search = Search { reach, files, found: KustomizeInputs::default() };
        match files.real(&named.path) {
            Ok(root) => {
                search.found.root = root.clone();
                search.folder(&named.path, &root, named.origin);
            }
            Err(why) => {
                search.found.errors.push(files.cannot_read(&named.path, &why).at(named.origin))
            }
        }
        search.found
    }

    /// Whether `file`, which is one of its files, lies in its folder or in that of a base.
    pub fn encloses(&self, file: &Path) -> bool {
        self.folders.iter().any(|folder| file.starts_with(folder))
    }

    /// Whether a generator takes `file` as data.
    pub fn copies(&self, file: &Path) -> bool {
        self.copied.iter().any(|(copied, _)| copied == file)
    }

    /// Git may give a file CRLF on one machine and not on another.
    pub(super) fn warnings(&self) -> Diagnostics {
        let has_crlf =
            |path: &Path| std::fs::read_to_string(path).is_ok_and(|it| it.contains("\r\n"));
        let message = "this file has CRLF line ends, which kustomize copies into the object";
        let hint = "give it `text eol=lf` in .gitattributes, so that each checkout gives the same";
        let copied = self.copied.iter().filter(|(path, _)| has_crlf(path));
        copied.map(|(_, origin)| Diagnostic::warning(message).at(*origin).hint(hint)).collect()
    }
}

struct Search<'a> {
    reach: &'a [PathBuf],
    files: &'a Files,
    found: KustomizeInputs,
}

/// The folder of one kustomization: as messages name it, and its real path.
type Folder<'a> = (&'a Path, &'a Path);

impl Search<'_> {
    fn folder(&mut self, shown: &Path, real: &Path, named: Origin) {
        if let Err(error) = self.try_folder((shown, real), named) {
            self.found.errors.push(error);
        }
    }

    fn try_folder(&mut self, (shown, real): Folder, named: Origin) -> Result<(), Diagnostic> {
        let Some(name) = FILE_NAMES.into_iter().find(|name| real.join(name).exists()) else {
            let message =
                format!("{} is no folder with a kustomization.yaml", self.files.name(shown));
            let hint = real.is_file().then(|| "name the folder, and not the file".to_owned());
            return Err(Diagnostic::error(message).at(named).maybe_hint(hint));
        };
        let file = self.within_reach(&real.join(name), &shown.join(name), named)?;
        self.found.files.insert(file);
        // Its paths start at its folder, also if it is a link.
        if !self.found.folders.insert(real.to_owned()) {
            return Ok(());
        }
        let text = self.files.text(&real.join(name));
        let text = text.map_err(|why| self.files.cannot_read(&shown.join(name), &why).at(named))?;
        let source =
            self.files.sources.add(self.files.name(&shown.join(name)), Role::Project, text);
        for entry in yaml::read_one(&source.text, source.start)?.entries() {
            if let Err(error) = self.key(entry, (shown, real)) {
                self.found.errors.push(error);
            }
        }
        Ok(())
    }

    fn key(&mut self, entry: &Entry, folder: Folder) -> Result<(), Diagnostic> {
        let items = if entry.node.is_map() {
            std::slice::from_ref(&entry.node)
        } else {
            entry.node.items()
        };
        match content_of(entry)? {
            Content::Settings => {}
            Content::Paths => self.paths(items.iter(), folder),
            Content::Plugins => {
                self.found.plugins = self.found.plugins.or(items.first().map(|it| it.origin));
                items.iter().for_each(|item| self.plugins(item, folder));
            }
            Content::WithPath => self.paths(items.iter().flat_map(|it| fields(it, "path")), folder),
            Content::Generators => items.iter().for_each(|item| self.generator(item, folder)),
            Content::Charts => {
                let error = Diagnostic::error("opless does not let kustomize run Helm");
                let hint = "list the chart under `charts` in opless.yaml, and write a ChartRelease";
                return Err(error.at(entry.origin).hint(hint));
            }
        }
        Ok(())
    }

    /// `listed` is the settings of plugins, or a file or a kustomization that has some.
    fn plugins(&mut self, listed: &Node, folder: Folder) {
        let mut texts = vec![listed.text().to_owned()];
        if !is_written_in_place(listed) {
            let before = self.found.files.clone();
            let named = self.path(listed.text(), listed.origin, folder);
            let files = self.found.files.difference(&before).chain(&named);
            texts = BTreeSet::from_iter(files).iter().flat_map(|it| self.files.text(it)).collect();
        }
        let all = texts.iter().flat_map(|text| yaml::read_leniently(text, Origin::NONE)).flatten();
        for settings in all.filter(|it| it["apiVersion"].text() == "builtin") {
            let settings = Node::from_json(&settings.to_json(), listed.origin);
            let replacements = fields(&settings, "replacements").flat_map(Node::items);
            let paths = replacements.chain([&settings]).flat_map(|it| fields(it, "path"));
            let lists = fields(&settings, "paths").flat_map(Node::items);
            self.paths(paths.chain(lists).chain(fields(&settings, "targetFilePath")), folder);
            self.generator(&settings, folder);
        }
    }

    fn generator(&mut self, generator: &Node, folder: Folder) {
        let lists = fields(generator, "envs").flat_map(Node::items);
        self.paths(lists.chain(fields(generator, "env")), folder);
        for file in fields(generator, "files").flat_map(Node::items) {
            let path = file.text().split_once('=').map_or(file.text(), |(_, path)| path);
            if let Some(real) = self.path(path, file.origin, folder) {
                self.found.copied.push((real, file.origin));
            }
        }
    }

    fn paths<'n>(&mut self, paths: impl Iterator<Item = &'n Node>, folder: Folder) {
        for path in paths.filter(|path| !path.text().is_empty() && !is_written_in_place(path)) {
            self.path(path.text(), path.origin, folder);
        }
    }

    /// Notes the file or the kustomization at `path`, and gives its real path.
    fn path(&mut self, path: &str, origin: Origin, (shown, real): Folder) -> Option<PathBuf> {
        let joined = cleaned(&real.join(path));
        let shown = cleaned(&shown.join(path));
        let found = if is_address(path, &joined) {
            let error = Diagnostic::error("this is an address, and a render uses no network");
            Err(error.at(origin).hint("copy what it names into the repo, and list the copy"))
        } else {
            self.within_reach(&joined, &shown, origin)
        };
        let real = found.map_err(|error| self.found.errors.push(error)).ok()?;
        if real.is_dir() {
            self.folder(&shown, &real, origin);
        } else {
            self.found.files.insert(real.clone());
        }
        Some(real)
    }

    fn within_reach(
        &self,
        path: &Path,
        shown: &Path,
        origin: Origin,
    ) -> Result<PathBuf, Diagnostic> {
        let real = real_within(path, self.reach, self.files);
        real.map_err(|why| self.files.cannot_read(shown, &why).at(origin))
    }
}

/// kustomize takes a key in any letter case.
fn content_of(entry: &Entry) -> Result<Content, Diagnostic> {
    let known = KEYS.iter().find(|(key, _)| key.eq_ignore_ascii_case(&entry.key));
    known.map(|(_, content)| *content).ok_or_else(|| {
        Diagnostic::error(format!("{} is not a key of a kustomization", quote(&entry.key)))
            .at(entry.origin)
            .maybe_hint(suggest(&entry.key, KEYS.map(|(key, _)| key)))
    })
}

/// The values of `map` that kustomize would take for that of `key`.
fn fields<'a>(map: &'a Node, key: &'a str) -> impl Iterator<Item = &'a Node> {
    let same = map.entries().iter().filter(|entry| entry.key.to_uppercase() == key.to_uppercase());
    same.map(|entry| &entry.node)
}

fn is_written_in_place(entry: &Node) -> bool {
    let documents = yaml::read(entry.text(), Origin::NONE).unwrap_or_default();
    let is_object = |it: &Node| it.has("kind") && it["metadata"].has("name");
    !documents.is_empty() && documents.iter().all(is_object)
}

/// `local` is what it would name as a path.
fn is_address(text: &str, local: &Path) -> bool {
    let starts = ["git@", "git::", "github.com", "gitlab.com", "bitbucket.org"];
    text.contains("://") || (!local.exists() && starts.iter().any(|start| text.starts_with(start)))
}
