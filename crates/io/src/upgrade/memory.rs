//! Makes a ledger of what earlier releases remembered: the output folder, and the `inventory`,
//! `held` and `pickedBy` of snapshots.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_engine::key::ObjectKey;
use opless_engine::ledger::{CopyId, Ledger, LedgerEntry, Maker, Page, Protection, WaitHistory};
use opless_engine::project::Project;
use opless_engine::removal::protection;
use opless_engine::render::past::{self, LastOutput};
use opless_engine::render::{self, NoPast, Options, Rendering, THROUGH_ANNOTATION, images};
use opless_kubernetes::image;
use opless_kubernetes::object::{self, ObjectId};
use opless_kubernetes::selector::Selector;
use smol_str::SmolStr;

use super::rewrite::old_snapshots;
use super::{LABELS_FOLDER, UNPATCHED};
use crate::files::{Files, project_file};
use crate::output::folder::Folder;
use crate::output::layout;
use crate::project_file::read_document;

/// What was remembered of one cluster.
#[derive(Default)]
struct Remembered {
    manifests: BTreeMap<ObjectId, OldManifest>,
    /// The lines of `pickedBy`.
    picked_by: Vec<String>,
    /// The resources of which the inventory knows every manifest; `None` if the folder knows all.
    resources: Option<BTreeSet<ObjectId>>,
    has_inventory: bool,
}

#[derive(Default)]
struct OldManifest {
    source: Option<ObjectId>,
    inner: Vec<ObjectId>,
    content: Option<Node>,
    /// Only the inventory has it: it has left the output folder, and the sync is yet to follow.
    has_left: bool,
}

/// The project's ledger, with a page for each cluster that has none and that an earlier release
/// remembered. `None` if there is no such cluster.
pub fn remembered(
    project: &Project,
    options: &Options,
    folder: Option<&Folder>,
    files: &Files,
) -> Result<Option<Ledger>, Diagnostics> {
    let has_old_folder = folder.is_some_and(|folder| has_cluster_without_page(folder, project));
    if !project.observed.is_outdated && !has_old_folder {
        return Ok(None);
    }
    let options = Options {
        has_ledger: true,
        allow_empty: true,
        strict: false,
        text_only: false,
        ..options.clone()
    };
    let rendering = render::render(project, &options, &NoPast)?;
    let mut clusters = from_snapshots(project, files)?;
    if let Some(folder) = folder {
        add_folder(&mut clusters, folder, project, &rendering)?;
    }
    clusters.retain(|cluster, _| {
        !project.ledger.pages.contains_key(cluster) && options.covers(project, cluster)
    });
    if clusters.is_empty() {
        return Ok(None);
    }
    let mut ledger = (*project.ledger).clone();
    let converter =
        Converter { project, rendering: &rendering, own_file: own_file(project, files) };
    for (cluster, page) in &rendering.settlement.ledger.pages {
        ledger.pages.entry(cluster.clone()).or_insert_with(|| page.clone());
    }
    for (cluster, remembered) in clusters {
        converter.add(&cluster, remembered, ledger.pages.entry(cluster.clone()).or_default());
    }
    Ok(Some(ledger))
}

/// A cluster with no manifests needs no page, so its folder says nothing about the release.
fn has_cluster_without_page(folder: &Folder, project: &Project) -> bool {
    let entries = folder.root.read_dir().into_iter().flatten().flatten();
    let mut names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    names.any(|name| {
        folder.is_selected(&name)
            && !project.ledger.pages.contains_key(name.as_str())
            && folder
                .files
                .text(&folder.join(&name).join(layout::KUSTOMIZATION))
                .is_ok_and(|text| layout::listed(&text).next().is_some())
    })
}

/// The project file as it is written; null if there is none.
fn own_file(project: &Project, files: &Files) -> Node {
    let file = project.settings.root.as_deref().and_then(project_file);
    file.and_then(|file| read_document(&file, Origin::NONE, files).ok()).unwrap_or_default()
}

fn from_snapshots(
    project: &Project,
    files: &Files,
) -> Result<BTreeMap<SmolStr, Remembered>, Diagnostic> {
    let mut clusters = BTreeMap::<SmolStr, Remembered>::new();
    for old in old_snapshots(&project.settings, files)? {
        for snapshot in old
            .documents
            .iter()
            .filter(|snapshot| snapshot.has("inventory") || snapshot.has("held"))
        {
            let own = clusters.entry(old.cluster.clone()).or_default();
            own.add_inventory(&snapshot["inventory"]);
            own.picked_by
                .extend(snapshot["pickedBy"].items().iter().map(|line| line.text().to_owned()));
            for manifest in snapshot["held"].items() {
                own.add_content(manifest.clone());
            }
        }
    }
    Ok(clusters)
}

impl Remembered {
    fn add_inventory(&mut self, inventory: &Node) {
        self.has_inventory |= inventory.is_map();
        let ids = |list: &Node| {
            list.items().iter().filter_map(|key| ObjectId::parse(key.text())).collect::<Vec<_>>()
        };
        for entry in inventory.entries().iter().filter(|entry| entry.key != "unseen") {
            let through = entry.key.strip_prefix("through ");
            let source = if through.is_none() { ObjectId::parse(&entry.key) } else { None };
            for id in ids(&entry.node) {
                let manifest = self.manifests.entry(id).or_default();
                match through {
                    Some(chain) => manifest.inner = inner_resources(chain),
                    None => manifest.source = source.clone(),
                }
            }
            self.resources.get_or_insert_default().extend(source);
        }
        for unseen in ids(&inventory["unseen"]) {
            self.resources.get_or_insert_default().remove(&unseen);
        }
        self.resources.get_or_insert_default();
    }

    fn add_content(&mut self, content: Node) {
        let manifest = self.manifests.entry(ObjectId::of(&content)).or_default();
        manifest.source =
            object::source_of(&content).and_then(ObjectId::parse).or(manifest.source.take());
        manifest.inner =
            inner_resources(content["metadata"]["annotations"][THROUGH_ANNOTATION].text());
        manifest.content = Some(content);
        manifest.has_left = false;
    }
}

fn inner_resources(chain: &str) -> Vec<ObjectId> {
    chain.split(',').filter_map(ObjectId::parse).collect()
}

/// What the folder has is newer than what a snapshot says.
fn add_folder(
    clusters: &mut BTreeMap<SmolStr, Remembered>,
    folder: &Folder,
    project: &Project,
    rendering: &Rendering,
) -> Result<(), Diagnostic> {
    for (cluster, kustomization) in folder.own_clusters(rendering)? {
        if project.ledger.pages.contains_key(cluster.as_str()) {
            continue;
        }
        let own = clusters.entry(cluster.as_str().into()).or_default();
        own.resources = None;
        own.manifests.values_mut().for_each(|manifest| manifest.has_left = true);
        if let Ok(text) =
            folder.files.text(&folder.join(LABELS_FOLDER).join(format!("{cluster}.txt")))
        {
            own.picked_by = text.lines().map(str::to_owned).collect();
        }
        let rendered: BTreeSet<String> =
            rendering.of_cluster(&cluster).iter().map(|it| layout::path(&it.key.id)).collect();
        for path in layout::listed(&kustomization).filter(|path| !rendered.contains(*path)) {
            let path = format!("{cluster}/{path}");
            let unpatched = format!("{path}{UNPATCHED}");
            let written = folder.manifest_at(&path)?;
            // A patch that renamed the copy has done its work, and the ledger goes by the new name.
            let copy = if folder.join(&unpatched).exists() {
                Some(folder.manifest_at(&unpatched)?)
            } else {
                None
            };
            own.add_content(
                copy.filter(|copy| ObjectId::of(copy) == ObjectId::of(&written)).unwrap_or(written),
            );
        }
    }
    Ok(())
}

struct Converter<'a> {
    project: &'a Project,
    /// What the project gives with no memory.
    rendering: &'a Rendering,
    own_file: Node,
}

impl Converter<'_> {
    /// Adds to `page`, which has what is rendered now, all else that was remembered.
    fn add(&self, cluster: &SmolStr, remembered: Remembered, page: &mut Page) {
        page.is_observed = remembered.has_inventory;
        if !self
            .allowed(cluster)
            .any(|target| target.entries().iter().all(|it| it.key.starts_with("cluster")))
        {
            page.layers.extend(
                remembered
                    .picked_by
                    .iter()
                    .filter_map(|line| line.strip_prefix("layer "))
                    .map(SmolStr::from),
            );
        }
        if let Some(known) = &remembered.resources {
            page.waits.retain(|template, _| known.contains(&template.resource.id));
        }
        for (id, old) in remembered.manifests {
            if !page.entries.contains_key(&id) {
                self.add_manifest(cluster, id, old, page);
            }
        }
    }

    fn add_manifest(&self, cluster: &SmolStr, id: ObjectId, old: OldManifest, page: &mut Page) {
        let waiting = self.waiting_resource(cluster, &id, &old);
        let makers: Vec<_> = old.source.iter().chain(&old.inner).map(|id| (id, None)).collect();
        let picks = |target: &Node| {
            protection::picks(target, cluster, (&id, old.content.as_ref()), &makers) == Some(true)
        };
        let is_allowed = self.allowed(cluster).any(|target| picks(&without_clusters(target)));
        if old.has_left || (is_allowed && (waiting.is_none() || old.content.is_none())) {
            return;
        }
        let protection = match &old.content {
            Some(node) => protection::of_manifest(
                &self.project.of(cluster).settings.removal,
                cluster,
                (&id, node),
                &makers,
                false,
            ),
            None if protection::holds_data(&id, None) => Protection::Protected,
            None if protection::runs_once(&id, &Node::default()) => Protection::Free,
            None => Protection::Plain,
        };
        for (_, history) in
            page.waits.iter_mut().filter(|(template, _)| Some(&template.resource) == waiting)
        {
            *history = WaitHistory::FinishedBefore;
        }
        if let Some(content) = old.content {
            page.copies.insert(
                CopyId::of_manifest(&id),
                self.last_output(cluster, content, waiting).to_copy(),
            );
        }
        let resource =
            waiting.cloned().or(old.source.map(|id| ObjectKey { cluster: cluster.clone(), id }));
        // Nothing says which template gave it, so any of its resource's that waits holds it.
        let maker =
            resource.map(|resource| Maker { resource, templates: Vec::new(), inner: Vec::new() });
        page.entries.insert(id, LedgerEntry::new(maker, protection, 1));
    }

    /// The resource that a manifest was held for: its source, or one that has taken its source's
    /// place.
    fn waiting_resource(
        &self,
        cluster: &str,
        id: &ObjectId,
        old: &OldManifest,
    ) -> Option<&ObjectKey> {
        let waits = self.rendering.waits.iter().filter(|wait| wait.holds());
        let resources = waits.map(|wait| &wait.maker.resource);
        let was = old.source.as_ref().unwrap_or(id);
        let may_replace = old.source.is_some() || old.content.is_some();
        let fitting = resources.filter(|it| {
            let is_namesake = it.id.name == was.name && it.id.namespace == was.namespace;
            it.id == *was || (may_replace && is_namesake && it.cluster == cluster)
        });
        let home = |cluster| self.project.settings.fleet.home_of(cluster).map_or(cluster, |it| it);
        let candidates =
            fitting.filter(|it| home(it.cluster.as_str()) == home(cluster) || self.crosses(it));
        candidates.max_by_key(|it| (it.id == *was, it.cluster == cluster))
    }

    fn crosses(&self, resource: &ObjectKey) -> bool {
        let mut resources = self.rendering.resources.iter();
        resources.any(|it| {
            it.id == resource.id
                && it.cluster == resource.cluster
                && !self.project.confines(it.pack)
        })
    }

    /// No pin reached a held manifest, and a gate may rest on that. So it keeps its images.
    fn last_output(
        &self,
        cluster: &str,
        document: Node,
        resource: Option<&ObjectKey>,
    ) -> LastOutput {
        let settings = self.project.of(cluster).settings;
        let pin = |(name, version): (SmolStr, SmolStr)| {
            let is_pinned = image::entry(&settings.images, &name).is_some() && !version.is_empty();
            (name, if is_pinned { version.as_str().into() } else { Node::default() })
        };
        let images = Node::object(images::of(&document, settings).into_iter().map(pin));
        let resource = self.rendering.resources.iter().find(|it| Some(&it.key()) == resource);
        let holds_secret = past::holds_secret(self.project, &document, resource);
        LastOutput { document, images: Some(images), inputs: None, holds_secret }
    }

    /// The targets of `removal.allow` that count in `cluster`.
    fn allowed<'s>(&'s self, cluster: &'s str) -> impl Iterator<Item = &'s Node> {
        let settings = &self.project.settings;
        let lists = [&self.own_file, &self.own_file["clusters"][cluster]]
            .map(|own| own["removal"]["allow"].items());
        lists.into_iter().flatten().filter(move |target| {
            let is_picked = |written| {
                Selector::of(written).is_ok_and(|it| it.picks(&settings.labels_of(cluster)))
            };
            target.get("clusters").is_none_or(is_picked)
                && target
                    .get("cluster")
                    .is_none_or(|name| settings.own_name(name.text()) == cluster)
        })
    }
}

fn without_clusters(target: &Node) -> Node {
    Node::map(
        target.entries().iter().filter(|entry| !entry.key.starts_with("cluster")).cloned(),
        target.origin,
    )
}

/// The files in an output folder that only earlier releases read.
pub(super) fn leftovers(
    folder: &Folder,
    rendering: &Rendering,
) -> Result<Vec<std::path::PathBuf>, Diagnostic> {
    let mut paths = Vec::new();
    for (cluster, kustomization) in folder.own_clusters(rendering)? {
        paths.push(folder.join(LABELS_FOLDER).join(format!("{cluster}.txt")));
        paths.extend(
            layout::listed(&kustomization)
                .map(|path| folder.join(&format!("{cluster}/{path}{UNPATCHED}"))),
        );
    }
    let is_ours = |path: &Path| std::fs::read(path).is_ok_and(|bytes| layout::is_ours(&bytes));
    paths.retain(|path| is_ours(path));
    Ok(paths)
}
