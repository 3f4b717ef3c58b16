//! The project's `sync` settings.

use std::path::PathBuf;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_kubernetes::sync::Tool;
use opless_kubernetes::sync::objects::{SyncContent, SyncSource};
use smol_str::SmolStr;

use super::fleet::Fleet;
use super::units;
use crate::key::ObjectKey;

#[derive(Clone, Debug, Default)]
pub struct SyncSettings {
    /// `None` if the project does not say.
    pub tool: Option<Tool>,
    /// With one, each unit has a sync object of its own.
    pub source: Option<SyncSource>,
    /// The cluster that has all sync objects, if each does not have its own.
    pub hub: Option<SmolStr>,
    pub written: Node,
    /// The project's folder, from the top of its repository. `None` until it is known.
    pub project_path: Option<PathBuf>,
    /// The output folder that is synced, from the project's.
    pub output_path: Option<PathBuf>,
}

impl SyncSettings {
    /// `project` has passed the schema. What else is wrong goes to `errors`.
    pub fn new(project: &Node, errors: &mut Diagnostics) -> SyncSettings {
        let sync = &project["sync"];
        let tool = Tool::parse(sync["tool"].text());
        let source = tool.and_then(|tool| source_in(sync, tool));
        errors.extend(misplaced_keys(sync, tool, source.is_some()));
        SyncSettings {
            tool,
            source,
            hub: sync["cluster"].scalar_text(),
            written: sync.clone(),
            project_path: None,
            output_path: project["output"].as_str().map(PathBuf::from),
        }
    }

    /// The tools that may sync the project. What is safe must be safe under each of them.
    pub fn tools(&self) -> &[Tool] {
        if self.tool.is_some() { self.tool.as_slice() } else { &Tool::ALL }
    }

    /// That of the sync objects; `None` if the units get none.
    pub fn namespace(&self) -> Option<&str> {
        let tool = self.source.as_ref()?.tool();
        Some(self.written["namespace"].as_str().unwrap_or(tool.namespace()))
    }

    /// The sync object that the settings give to a unit; `None` if the root syncs it.
    pub fn object_for(&self, cluster: &SmolStr, unit: &str) -> Option<ObjectKey> {
        let tool = self.source.as_ref()?.tool();
        let id = tool.sync_object(self.namespace()?, &format!("{cluster}-{unit}"));
        Some(ObjectKey { cluster: self.hub.as_ref().unwrap_or(cluster).clone(), id })
    }

    /// An error if a cluster says how a hub reaches it, and no hub does so. Its sync objects would
    /// apply to whatever cluster has them.
    pub(super) fn require_used_remotes(&self, fleet: &Fleet) -> Result<(), Diagnostic> {
        let unused =
            Tool::ALL.into_iter().filter(|it| self.hub.is_none() || self.tool != Some(*it));
        for tool in unused {
            let field = tool.remote_field();
            if let Some(entry) = fleet.clusters.values().find_map(|it| it.written.entry(field)) {
                let message =
                    format!("`{field}` is for a hub that runs {tool}, and `sync` names none");
                let error = Diagnostic::error(message).at(entry.origin);
                return Err(error.hint("name the hub as `sync.cluster`, or remove this"));
            }
        }
        Ok(())
    }

    /// What a tool must sync to get a unit. `None` if that lies outside the repository.
    pub fn content_of(&self, cluster: &str, unit: &str) -> Option<SyncContent> {
        let project = self.project_path.clone().unwrap_or_default();
        let Some(output) = &self.output_path else {
            return Some(SyncContent::Plugin(within_repository(project)?));
        };
        let folder = project.join(output).join(units::folder(cluster, unit));
        Some(SyncContent::Folder(within_repository(folder)?))
    }
}

/// `path` with `/`, and with no `.` or `..`.
fn within_repository(path: PathBuf) -> Option<String> {
    use std::path::Component;
    let mut names = Vec::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => names.push(name.to_str()?),
            Component::ParentDir => _ = names.pop()?,
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(if names.is_empty() { ".".to_owned() } else { names.join("/") })
}

fn source_in(sync: &Node, tool: Tool) -> Option<SyncSource> {
    Some(match tool {
        Tool::ArgoCd => SyncSource::ArgoCd {
            url: sync["repoURL"].scalar_text()?,
            revision: sync["revision"].as_str().unwrap_or("HEAD").into(),
        },
        Tool::Flux => {
            let stated = sync["source"].as_str()?;
            let (kind, name) = stated.split_once('/').unwrap_or(("GitRepository", stated));
            SyncSource::Flux { kind: kind.into(), name: name.into() }
        }
    })
}

/// An error for each key that would have no effect.
fn misplaced_keys(sync: &Node, tool: Option<Tool>, has_source: bool) -> Diagnostics {
    let needed = |key: &str| match key {
        "source" if tool != Some(Tool::Flux) => Some("`tool: flux`"),
        "repoURL" | "revision" if tool != Some(Tool::ArgoCd) => Some("`tool: argocd`"),
        "revision" if !has_source => Some("`repoURL`"),
        "cluster" | "namespace" if !has_source => Some("`source` or `repoURL`"),
        _ => None,
    };
    let errors = sync.entries().iter().filter_map(|entry| {
        let message = format!("`sync.{}` needs {} beside it", entry.key, needed(&entry.key)?);
        let hint = "write `{tool: flux, source: NAME}` or `{tool: argocd, repoURL: URL}`";
        Some(Diagnostic::error(message).at(entry.origin).hint(hint))
    });
    errors.collect()
}
