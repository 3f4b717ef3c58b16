//! Reads what an output folder holds and a rendering lacks, for the removal step.

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::scan::{self, Listing};
use super::{Folder, relative_path};
use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::data::node::Node;
use crate::data::source::{Origin, Role};
use crate::data::yaml;
use crate::engine::render::removal::{HeldFrom, Previous, PreviousManifest, PreviousOutput, Wanted};
use crate::io::output::layout::{self, KUSTOMIZATION, UNPATCHED};
use crate::kubernetes::object::{ObjectId, SOURCE_ANNOTATION, group_of};

const HINT: &str = "it is a manifest to hold: restore it from git; or pass `--allow-prune`";

impl PreviousOutput for Folder<'_> {
    fn read(&self, wanted: &Wanted) -> Result<Previous, Diagnostics> {
        let is_used = |it: &str| {
            wanted.clusters.contains(it)
                || wanted.project.observed.clusters.contains_key(it)
                || wanted.project.members.contains_key(it)
        };
        let listing = Folder { cluster: wanted.selected, among: self.among.filter(|_| !wanted.is_everywhere), ..*self }
            .scan(&is_used)?;
        if wanted.must_be_whole {
            self.refuse_links(&listing)?;
        }
        let mut previous = Previous::default();
        previous.remarks.extend(listing.owners.unclaimed.iter().map(|cluster| {
            let note = Diagnostic::note(format!(
                "{} is left alone: nothing says that it is this project's",
                self.name(cluster)
            ));
            note.hint("if it is, and its cluster is gone, delete it")
        }));
        if listing.owners.own.is_empty() {
            return Ok(previous);
        }
        let rendered: FxHashSet<String> = wanted.rendered.par_iter().map(|manifest| relative_path(manifest)).collect();
        let is_left =
            |path: &String| !rendered.contains(path) && path.ends_with(".yaml") && path.matches('/').count() == 2;
        let mut listed = FxHashSet::default();
        for (cluster, text) in &listing.owners.own {
            let Some(text) = text else { continue };
            previous.picked_by.extend(self.picked_by(cluster).map(|entries| (cluster.into(), entries)));
            previous.counts.insert(cluster.into(), layout::listed(text).count());
            listed.extend(layout::listed(text).map(|path| [cluster, "/", path].concat()).filter(is_left));
        }
        let left: FxHashSet<&String> = listing.files.iter().filter(|path| is_left(path)).chain(&listed).collect();
        let read = |path: &&String| {
            let (cluster, within) = path.split_once('/')?;
            let (id, manifest) = match self.manifest(path, listed.contains(*path), &listing) {
                Ok(found) => found?,
                Err(damage) => {
                    let renders = wanted.project.packs.iter().flat_map(|pack| &pack.renders);
                    let id =
                        layout::identity(within, renders.map(|it| (group_of(&it.api_version.text), &*it.kind.text)))?;
                    (id, PreviousManifest { damage: Some(damage.hint(HINT)), is_in_output: true, ..Default::default() })
                }
            };
            Some(((SmolStr::from(cluster), id), manifest))
        };
        let mut left = Vec::from_iter(left);
        left.sort();
        previous.manifests = left.par_iter().filter_map(read).collect();
        Ok(previous)
    }
}

impl Folder<'_> {
    fn refuse_links(&self, listing: &Listing) -> Result<(), Diagnostic> {
        let hides_manifests = |path: &&String| match path.split('/').collect::<Vec<_>>()[..] {
            [_, _, name] => scan::is_manifest_name(name),
            [_] => self.join(path).join(KUSTOMIZATION).exists(),
            _ => self.join(path).is_dir(),
        };
        let link = listing.obstacles.iter().filter(|path| self.join(path).is_symlink()).find(hides_manifests);
        link.map_or(Ok(()), |link| {
            let error = Diagnostic::error(format!("{} is a link, and may hide manifests to hold", self.name(link)));
            Err(error.hint("opless follows no link in its output folder; move it away"))
        })
    }

    /// The manifest at `path`, without the patches that were added during a hold; `None` if the file is someone else's.
    fn manifest(
        &self,
        path: &str,
        is_listed: bool,
        listing: &Listing,
    ) -> Result<Option<(ObjectId, PreviousManifest)>, Diagnostic> {
        let has = |path: &str| listing.files.binary_search_by(|own| own.as_str().cmp(path)).is_ok();
        if !has(path) {
            return Err(Diagnostic::error(format!("{} is missing, though {KUSTOMIZATION} lists it", self.name(path))));
        }
        let mut bytes = std::fs::read(self.join(path)).map_err(|error| self.error("read", path, &error))?;
        // A merge conflict, a formatter or UTF-16 can displace the header. Passed over, the manifest would be pruned.
        bytes.retain(|byte| *byte != 0);
        if !is_listed
            && !layout::is_ours(&bytes)
            && memchr::memmem::find(&bytes, SOURCE_ANNOTATION.as_bytes()).is_none()
        {
            return Ok(None);
        }
        let (manifest, copy) = (self.whole_file(path)?, [path, UNPATCHED].concat());
        let id = ObjectId::of(&manifest);
        Ok(Some((
            id,
            PreviousManifest::new(HeldFrom::Output, if has(&copy) { self.whole_file(&copy)? } else { manifest }),
        )))
    }

    fn whole_file(&self, path: &str) -> Result<Node, Diagnostic> {
        let source = self.files.source(&self.join(path), Role::Output, Origin::NONE)?;
        let manifest = yaml::read_one(&source.text, source.start)?;
        match manifest["metadata"].has("name") {
            true => Ok(manifest),
            false => Err(Diagnostic::error(format!("{} is cut short", self.name(path)))),
        }
    }
}
