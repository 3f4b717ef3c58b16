//! Keeps an output folder equal to a rendering.
//!
//! Only files with opless's header are ever overwritten or removed, and no link below the folder is followed.

mod plan;
mod scan;
mod write;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

pub use plan::{Action, Change};
pub use write::write_atomically;

use super::layout;
use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::data::node::Node;
use crate::data::source::{Origin, Role};
use crate::data::yaml;
use crate::engine::render::{Manifest, PreviousOutput};
use crate::io::files::Files;
use crate::kubernetes::object::SOURCE_ANNOTATION;

pub struct Folder<'a> {
    pub root: &'a Path,
    /// If set, the other clusters' folders are left alone.
    pub cluster: Option<&'a str>,
    pub files: &'a Files,
}

impl Folder<'_> {
    /// A path relative to the root, with `/`, as a real one.
    pub fn join(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// The name of a path relative to the root, in messages.
    pub fn name(&self, relative: &str) -> String {
        self.files.name(&self.join(relative))
    }

    fn error(&self, verb: &str, relative: &str, error: &std::io::Error) -> Diagnostic {
        Diagnostic::error(format!("cannot {verb} {}: {}", self.name(relative), crate::io::files::describe(error)))
    }
}

fn relative_path(manifest: &Manifest) -> String {
    [manifest.cluster.as_str(), "/", &layout::path(&manifest.id)].concat()
}

impl PreviousOutput for Folder<'_> {
    fn manifests(&self, rendered: &[&Manifest]) -> Result<Vec<(SmolStr, Node)>, Diagnostics> {
        let scan::Listing { files: mut left, obstacles, .. } = self.scan()?;
        let hides_manifests = |path: &&String| match path.split('/').collect::<Vec<_>>()[..] {
            [_, _, name] => scan::is_manifest_name(name),
            [_] => self.join(path).join(layout::KUSTOMIZATION).exists(),
            _ => self.join(path).is_dir(),
        };
        if let Some(link) = obstacles.iter().filter(|path| self.join(path).is_symlink()).find(hides_manifests) {
            let error = Diagnostic::error(format!("{} is a link, and may hide manifests to hold", self.name(link)));
            return Err(error.hint("opless follows no link in its output folder; move it away").into());
        }
        if !left.is_empty() {
            let rendered: FxHashSet<String> = rendered.par_iter().map(|manifest| relative_path(manifest)).collect();
            left.retain(|path| !rendered.contains(path) && path.matches('/').count() == 2);
        }
        let read = |path: &String| {
            let mut bytes = std::fs::read(self.join(path)).map_err(|error| self.error("read", path, &error))?;
            // A merge conflict, a formatter or UTF-16 can displace the header. Passed over, the manifest would be pruned.
            bytes.retain(|byte| *byte != 0);
            if !layout::is_ours(&bytes) && memchr::memmem::find(&bytes, SOURCE_ANNOTATION.as_bytes()).is_none() {
                return Ok(None);
            }
            let source = self.files.source(&self.join(path), Role::Output, Origin::NONE)?;
            let hint = "it may be a manifest to hold: restore it from git, or delete it";
            let manifest = yaml::read_one(&source.text, source.start).map_err(|error| error.hint(hint))?;
            if layout::is_ours(&bytes) && !manifest["metadata"].has("name") {
                return Err(Diagnostic::error(format!("{} is cut short", self.name(path))).hint(hint));
            }
            Ok(Some((path.split('/').next().unwrap_or("").into(), manifest)))
        };
        let read: Vec<Result<_, Diagnostic>> = left.par_iter().map(read).collect();
        Ok(read.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?)
    }
}
