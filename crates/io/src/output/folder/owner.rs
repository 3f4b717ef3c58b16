//! Tells which clusters in an output folder are this project's, so that several projects can share
//! one.
//!
//! A cluster's kustomization names its project if the project file puts the folder outside the
//! project, or if the folder is seen to be shared. Otherwise it does not, so that the bytes do not
//! depend on where `-o` points.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use opless_data::diagnostic::Diagnostic;

use super::Folder;
use crate::files::project_file;
use crate::output::layout::{self, KUSTOMIZATION};

/// The clusters that have a folder.
#[derive(Default)]
pub struct Owners {
    /// This project's, each with the text of its kustomization if opless wrote one.
    pub own: BTreeMap<String, Option<String>>,
    /// Another project's, each with the path of that project.
    pub others: BTreeMap<String, PathBuf>,
    /// Those of which nothing says.
    pub unclaimed: BTreeSet<String>,
    /// What this project's kustomizations name it by, if they do.
    pub mark: Option<String>,
}

impl Folder<'_> {
    /// The path of the project from the folder; `None` if the folder lies inside it, or it has no
    /// project file.
    pub(super) fn mark(&self) -> Option<String> {
        let project = self.files.real(self.project?).ok()?;
        let root = self.files.real(self.root).ok()?;
        if root.ancestors().find(|folder| *folder == project || project_file(folder).is_some())
            == Some(&project)
        {
            return None;
        }
        Some(
            pathdiff::diff_paths(project, root)?
                .to_string_lossy()
                .replace('\\', "/")
                .replace(char::is_control, "?"),
        )
    }

    /// `clusters` are those that have a folder, and `is_used` takes those that the project renders
    /// for.
    pub(super) fn owners<'c>(
        &self,
        clusters: impl Iterator<Item = &'c str>,
        is_used: &dyn Fn(&str) -> bool,
    ) -> Owners {
        let read = |cluster: &str| self.files.text(&self.join(cluster).join(KUSTOMIZATION)).ok();
        let mark = self.mark();
        let this = self.project.and_then(|project| self.files.real(project).ok());
        let clusters = clusters.filter(|it| mark.is_some() || self.is_selected(it));
        let texts: Vec<_> = clusters
            .map(|it| (it, read(it).filter(|text| layout::is_ours(text.as_bytes()))))
            .collect();
        // A project that was moved is known by its old path, which the clusters that it still uses
        // have too.
        let used = texts.iter().filter(|(cluster, _)| is_used(cluster));
        let old_marks: Vec<Option<&str>> =
            used.filter_map(|(_, text)| Some(layout::owner(text.as_ref()?))).collect();
        let is_stated = self.project.is_some_and(|project| self.root.starts_with(project));
        let is_ours = |named: Option<&str>| match named {
            None if mark.is_none() || is_stated => mark.is_none(),
            _ => old_marks.contains(&named),
        };
        let mut owners = Owners::default();
        for (cluster, text) in &texts {
            let named = text.as_deref().and_then(layout::owner);
            let project = named
                .map(|named| self.root.join(Path::new(named)))
                .filter(|it| project_file(it).is_some());
            match project.map(|project| self.files.real(&project).unwrap_or(project)) {
                Some(project) if Some(&project) != this.as_ref() => {
                    _ = owners.others.insert((*cluster).into(), project)
                }
                None if !is_used(cluster) && !is_ours(named) => {
                    owners.unclaimed.extend(text.as_ref().map(|_| (*cluster).to_owned()));
                }
                _ => _ = owners.own.insert((*cluster).into(), text.clone()),
            }
        }
        let is_shared = !owners.others.is_empty()
            || !owners.unclaimed.is_empty()
            || old_marks.iter().any(Option::is_some);
        owners.mark = if is_stated || is_shared { mark } else { None };
        if self.cluster.is_some() || self.among.is_some() {
            owners.own.retain(|cluster, _| self.is_selected(cluster));
            owners.unclaimed.clear();
        }
        owners
    }

    pub(super) fn taken(&self, cluster: &str, project: &Path) -> Diagnostic {
        let project = std::env::current_dir()
            .ok()
            .and_then(|here| pathdiff::diff_paths(project, here))
            .unwrap_or_default();
        let message = format!(
            "{} belongs to the project in {}",
            self.name(cluster),
            self.files.name(&project)
        );
        Diagnostic::error(message).hint(format!(
            "two projects cannot write one cluster's folder; to hand it over, delete the \
             second line of its {KUSTOMIZATION}"
        ))
    }
}
