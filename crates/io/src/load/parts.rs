//! Reads the projects that one extends, and its layers, into one list of parts.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::limits;
use opless_data::node::Node;
use opless_engine::chart::ChartEntry;
use opless_engine::formats;
use opless_engine::project::document::{checked, faults_in};
use opless_engine::project::part::laid_over;
use opless_engine::project::paths::{Named, SnapshotPath};
use opless_engine::project::units::Unit;
use opless_engine::project::{Part, Settings, refuse_fleet_keys};
use opless_kubernetes::selector::Selector;

use super::patch_files::PatchFiles;
use crate::files::{Files, project_file};
use crate::project_file::read_document;
use crate::upgrade;

/// The keys that list paths.
const PATHS: [&str; 3] = ["packs", "schemas", "policies"];
/// The keys of a cluster that describe it, and are no settings.
const DESCRIPTION: [&str; 6] =
    ["labels", "aliases", "context", "observed", "destination", "kubeConfig"];

/// The settings in a Project document whose paths are relative to `root`, with all that it refers
/// to.
pub fn settings_in(document: &Node, root: &Path, files: &Files) -> Result<Settings, Diagnostics> {
    let mut document = document.clone();
    let is_outdated = upgrade::convert_project(&mut document);
    PatchFiles { top: root, folder: Path::new(""), files }.read_into(&mut document)?;
    let mut settings = current_settings_in(&document, root, files)?;
    settings.is_outdated = is_outdated;
    Ok(settings)
}

fn current_settings_in(
    document: &Node,
    root: &Path,
    files: &Files,
) -> Result<Settings, Diagnostics> {
    if !["extends", "layers", "clusters", "units"].iter().any(|key| document.has(key)) {
        return Settings::of_one_file(document, root);
    }
    let mut reader = Reader::new(root, false, files);
    reader.above.extend(project_file(root).and_then(|file| files.real(&file).ok()));
    let own = Part { path: root.to_owned(), ..Part::default() };
    let mut checked = checked(document)?;
    let units = checked.remove("units");
    reader.document(checked, own, Path::new(""), true)?;
    let mut settings = Settings::of_parts(reader.parts, reader.clusters.as_ref(), root)?;
    settings.name = document["metadata"]["name"].clone();
    if let Some(entries) = units {
        settings.units = Arc::new(super::unit_folders::find(&entries, root, &settings, files)?);
    }
    for cluster in document["clusters"].entries() {
        let snapshots = cluster.node["observed"].items().iter().map(|path| SnapshotPath {
            cluster: Some(cluster.key.clone()),
            file: Named { path: root.join(path.text()), origin: path.origin },
        });
        settings.observed.extend(snapshots);
    }
    Ok(settings)
}

/// The parts of a unit in the project at `root`: its folder, with its project file if it has one,
/// and all that this refers to. One of them has the errors.
pub(super) fn of_unit(unit: &Unit, root: &Path, files: &Files) -> Vec<Part> {
    let path = root.join(&unit.folder);
    let own = Part { name: unit.folder.clone(), path: path.clone(), ..Part::default() };
    let mut reader = Reader::new(root, true, files);
    let errors = if !unit.errors.is_empty() {
        unit.errors.clone()
    } else if project_file(&path).is_none() {
        let resources = vec![path.join(".").into()];
        return vec![Part { root: Some(path), resources, ..own }];
    } else {
        let written = Node::string(unit.folder.as_str(), unit.origin());
        match reader.reference(&written, Part::default(), Path::new("")) {
            Ok(()) => return reader.parts,
            Err(errors) => errors,
        }
    };
    vec![Part { errors, ..own }]
}

struct Reader<'a> {
    files: &'a Files,
    top: &'a Path,
    parts: Vec<Part>,
    /// What describes each cluster.
    clusters: Option<Node>,
    /// The real paths of the files that lead to the one being read.
    above: Vec<PathBuf>,
    is_for_a_unit: bool,
}

impl<'a> Reader<'a> {
    fn new(top: &'a Path, is_for_a_unit: bool, files: &'a Files) -> Reader<'a> {
        Reader { files, top, parts: Vec::new(), clusters: None, above: Vec::new(), is_for_a_unit }
    }

    /// Adds the parts of one project file, which lies in `folder` as seen from the top. `part` is
    /// what it is to the project.
    fn document(
        &mut self,
        mut document: Node,
        part: Part,
        folder: &Path,
        gives_folder: bool,
    ) -> Result<(), Diagnostics> {
        if self.is_for_a_unit {
            refuse_fleet_keys(&document)?;
        } else if let Some(units) = document.entry("units") {
            let error =
                Diagnostic::error("a layer, or a project that is extended, cannot have `units`");
            return Err(error.at(units.origin).hint("list them in the project's own file").into());
        }
        let [extends, layers, clusters] =
            ["extends", "layers", "clusters"].map(|key| document.remove(key));
        let is_own = part.name.is_empty();
        let namespace = document.get("namespace").unwrap_or(&part.namespace).clone();
        // The project's own namespace reaches other files only as the cluster's default.
        let part = if is_own { part } else { Part { namespace: namespace.clone(), ..part } };
        for path in extends.iter().flat_map(Node::items) {
            self.reference(path, Part { is_inherited: true, ..part.clone() }, folder)?;
        }
        if let Some(clusters) = clusters.as_ref()
            && part.is_layer
        {
            let error = Diagnostic::error("a layer cannot have `clusters`").at(clusters.origin);
            return Err(error
                .hint("list them in the project; to take over another project's, use `extends`")
                .into());
        }
        let implied = gives_folder.then(|| self.top.join(folder).join(".").into());
        self.add(document, Part { namespace, ..part.clone() }, folder, implied);
        for layer in layers.iter().flat_map(Node::items) {
            let selector = layer.get("clusters").map(Selector::of).transpose()?;
            let selectors = part.selectors.iter().cloned().chain(selector).collect();
            let layer_part = Part { selectors, is_layer: true, ..part.clone() };
            if let Err(errors) = self.reference(&layer["path"], layer_part.clone(), folder) {
                self.parts.push(Part {
                    name: name_of(&folder.join(layer["path"].text())),
                    errors,
                    ..layer_part
                });
            }
        }
        if let Some(clusters) = clusters {
            let mut described = Vec::new();
            for entry in clusters.entries() {
                let mut own = entry.node.clone();
                let description =
                    DESCRIPTION.into_iter().filter_map(|key| Some((key, own.remove(key)?)));
                described.push(entry.with(Node::object(
                    description.filter(|(key, _)| is_own || *key != "observed").collect::<Vec<_>>(),
                )));
                if !own.is_empty() {
                    let cluster = Some(entry.key.clone());
                    // A cluster's own namespace is its default, whatever resources it lists.
                    let namespace =
                        if own.has("namespace") { Node::default() } else { part.namespace.clone() };
                    self.add(own, Part { cluster, namespace, ..part.clone() }, folder, None);
                }
            }
            let earlier = self.clusters.take().unwrap_or_default();
            self.clusters =
                Some(laid_over(&earlier, &Node::map(described, clusters.origin), false));
        }
        Ok(())
    }

    /// `implied` is the resource of a document that lists none.
    fn add(&mut self, mut document: Node, part: Part, folder: &Path, implied: Option<Named>) {
        let own_folder = self.top.join(folder);
        let listed = document.remove("resources");
        let resources = listed.as_ref().map(|list| Named::all(list, &own_folder));
        let kustomizations = Named::kustomizations(&listed.unwrap_or_default(), &own_folder);
        ["apiVersion", "kind", "metadata", "requires"]
            .iter()
            .for_each(|key| _ = document.remove(key));
        if !part.name.is_empty() {
            document.remove("output");
            document.remove("observed");
            let from_top =
                |path: &Node| match path.as_str().filter(|text| !text.starts_with("builtin:")) {
                    Some(text) => Node::string(&*folder.join(text).to_string_lossy(), path.origin),
                    None => path.clone(),
                };
            for key in PATHS {
                if let Some(list) = document.get_mut(key) {
                    *list = Node::list(list.items().iter().map(from_top), list.origin);
                }
            }
            for chart in document["charts"].clone().entries() {
                if ChartEntry::is_local(&chart.node) {
                    document.set_at(&["charts", &chart.key, "path"], from_top(&chart.node["path"]));
                }
            }
        }
        let mut errors = faults_in(&document);
        if part.is_layer {
            document.remove("cluster");
            errors.extend(document.remove("sync").map(|sync| {
                Diagnostic::error("`sync` holds for the whole project, so a layer cannot have it")
                    .at(sync.origin)
                    .hint("move it to the project's own file")
            }));
        }
        let root = Some(own_folder);
        let resources = resources.unwrap_or_else(|| Vec::from_iter(implied));
        self.parts.push(Part { root, errors, document, resources, kustomizations, ..part });
    }

    /// Adds the project or layer that `written` names.
    fn reference(&mut self, written: &Node, part: Part, folder: &Path) -> Result<(), Diagnostics> {
        let files = self.files;
        let relative = folder.join(written.text());
        let path = self.top.join(&relative);
        let real =
            files.real(&path).map_err(|why| files.cannot_read(&path, &why).at(written.origin))?;
        let is_folder = real.is_dir();
        let part =
            Part { name: name_of(&relative), path: path.clone(), named: written.origin, ..part };
        let Some(file) = (if is_folder { project_file(&path) } else { Some(path.clone()) }) else {
            if !part.is_layer {
                let error =
                    Diagnostic::error(format!("{} holds no opless.yaml", files.name(&path)))
                        .at(written.origin);
                return Err(error
                    .hint("`extends` names projects; list a folder of resources under `resources`")
                    .into());
            }
            self.parts
                .push(Part { resources: vec![Named { path, origin: written.origin }], ..part });
            return Ok(());
        };
        let real =
            files.real(&file).map_err(|why| files.cannot_read(&file, &why).at(written.origin))?;
        if self.above.contains(&real) || self.parts.len() >= limits::PARTS {
            let what = if self.above.contains(&real) {
                "leads back to itself".to_owned()
            } else {
                format!("is past the limit of {} parts", limits::PARTS)
            };
            let error = Diagnostic::error(format!(
                "{} {what}, through `extends` or `layers`",
                files.name(&file)
            ));
            return Err(error
                .at(written.origin)
                .hint("remove one of the entries that make the cycle")
                .into());
        }
        // Two projects that are extended may both extend a third.
        let is_it = |known: &Part| {
            known.is_for_all()
                && !known.name.is_empty()
                && files.real(&known.path) == files.real(&path)
        };
        if !part.is_layer && self.parts.iter().any(is_it) {
            return Ok(());
        }
        let mut document = read_document(&file, written.origin, files)?;
        upgrade::convert_project(&mut document);
        let inner = if is_folder { &relative } else { relative.parent().unwrap_or(Path::new("")) };
        PatchFiles { top: self.top, folder: inner, files }.read_into(&mut document)?;
        let hint = "a file here is a project file; name a file of resources under its \
             `resources`, or put it in a folder";
        let explain = |error: Diagnostic| {
            if formats::PROJECT.describes(&document) {
                error
            } else {
                error.labelled(written.origin, "named here").hint(hint)
            }
        };
        let document = checked(&document)
            .map_err(|errors| errors.into_iter().map(explain).collect::<Vec<_>>())?;
        let gives_folder = is_folder
            || (!part.is_layer
                && project_file(&self.top.join(inner))
                    .is_some_and(|it| files.real(&it) == Ok(real.clone())));
        self.above.push(real);
        let result = self.document(document, part, inner, gives_folder);
        self.above.pop();
        result
    }
}

/// `path` with `/`, and without `.`.
pub(super) fn name_of(path: &Path) -> String {
    let parts = path
        .components()
        .filter(|part| *part != Component::CurDir)
        .map(|part| part.as_os_str().to_string_lossy());
    Some(parts.collect::<Vec<_>>().join("/"))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| ".".to_owned())
}
