//! Finds the packs that one pack uses, for a command that is given only that pack's folder.

use std::path::{Path, PathBuf};

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote};
use opless_engine::pack::release::Use;
use opless_engine::pack::{Builtin, MANIFEST, Pack};
use opless_engine::project::Settings;
use opless_engine::project::paths::PackPath;

use super::packs::{folders_at, local, without_values};
use crate::files::{Files, project_file};
use crate::locked::LOCK;

/// What a pack uses, directly or not, but for the published packs that it has to fetch itself.
#[derive(Default)]
pub struct Used {
    paths: Vec<PackPath>,
    pub packs: Vec<Pack>,
    /// The folder of the project that supplies them, if one does.
    pub project: Option<PathBuf>,
}

impl Used {
    /// Those that `pack`, which is in `folder`, names with no source: from beside it or built in.
    /// If one is neither, all come from the project above. With `needs_copies`, they also do if the
    /// folder has no lock for its published ones.
    pub fn by(
        pack: &Pack,
        folder: &Path,
        needs_copies: bool,
        files: &Files,
    ) -> Result<Used, Diagnostics> {
        let (near, left) = Used::follow(pack, &|used| beside(used, folder, files))?;
        let missing = left.iter().find(|used| used.remote.is_none());
        if missing.is_none() && (left.is_empty() || !needs_copies || folder.join(LOCK).exists()) {
            return Ok(near);
        }
        if let Some(file) = project_above(folder, files) {
            let settings = super::read_settings(&file, files)?;
            let all = without_values(&settings, files)?;
            let (supplied, left) = Used::follow(pack, &|used| {
                let pack = all.iter().find(|it| it.name == used.name);
                Ok(pack.and_then(|pack| Some((path_in(&settings, pack, files)?, pack.clone()))))
            })?;
            if left.is_empty() {
                return Ok(Used { project: settings.lock_folder, ..supplied });
            }
        }
        let Some(used) = missing else { return Ok(near) };
        let message = format!(
            "the pack {} is not beside this one, built in, or in a project above",
            quote(&used.name)
        );
        let hint =
            "give this entry an `oci` or a `git`, or list that pack under the project's `packs`";
        Err(Diagnostic::error(message).at(used.origin).hint(hint).into())
    }

    /// With the entries of `uses` for which `find` has nothing.
    fn follow(pack: &Pack, find: &dyn Fn(&Use) -> Found) -> Result<(Used, Vec<Use>), Diagnostics> {
        let mut all = Used::default();
        let mut wanted = pack.release.uses.clone();
        let mut left = Vec::new();
        while let Some(used) = wanted.pop() {
            if all.packs.iter().chain([pack]).any(|known| known.name == used.name) {
                continue;
            }
            match find(&used)? {
                Some((path, found)) => {
                    wanted.extend(found.release.uses.iter().cloned());
                    all.paths.push(path);
                    all.packs.push(found);
                }
                None => left.push(used),
            }
        }
        Ok((all, left))
    }

    /// The settings that load the pack in `folder` and these.
    pub fn settings(self, folder: &Path) -> Settings {
        let packs =
            [PackPath::Folder(folder.to_owned().into())].into_iter().chain(self.paths).collect();
        let mut settings = Settings::of_packs(packs);
        settings.lock_folder = self.project.or(Some(folder.to_owned()));
        settings
    }
}

/// For the pack in `folder`, to run its templates. If it cannot be read, loading the settings says
/// why.
pub fn settings(folder: &Path, files: &Files) -> Result<Settings, Diagnostics> {
    let pack = local(&PackPath::Folder(folder.to_owned().into()), files)
        .ok()
        .and_then(|mut packs| packs.pop());
    let used = pack.map(|pack| Used::by(&pack, folder, true, files)).transpose()?;
    Ok(used.unwrap_or_default().settings(folder))
}

type Found = Result<Option<(PackPath, Pack)>, Diagnostics>;

fn beside(used: &Use, folder: &Path, files: &Files) -> Found {
    let sibling = folder.join("..").join(used.name.as_str());
    let path = match Builtin::named(&used.name) {
        _ if used.remote.is_some() => return Ok(None),
        _ if sibling.join(MANIFEST).exists() => PackPath::Folder(sibling.into()),
        Some(_) => PackPath::Builtin(used.name.to_string(), used.origin),
        None => return Ok(None),
    };
    Ok(local(&path, files)?.pop().filter(|pack| pack.name == used.name).map(|pack| (path, pack)))
}

/// The nearest project file above `folder`, within its git checkout.
fn project_above(folder: &Path, files: &Files) -> Option<PathBuf> {
    let real = files.real(folder).ok()?;
    let mut path = folder.to_owned();
    for own in real.ancestors().take_while(|own| !own.join(".git").exists()) {
        // Without `..` where that is the same, since the path shows in messages.
        let parent =
            path.parent().filter(|parent| files.real(parent).ok().as_deref() == own.parent());
        path = parent.map_or_else(|| path.join(".."), Path::to_owned);
        if let Some(file) = project_file(&path) {
            return Some(file);
        }
    }
    None
}

/// An entry of `packs` that gives only `pack`, which is one of the project's.
fn path_in(settings: &Settings, pack: &Pack, files: &Files) -> Option<PackPath> {
    if let Some(remote) = &pack.release.fetched_by {
        return Some(PackPath::Remote(remote.clone()));
    } else if pack.is_builtin {
        return Some(PackPath::Builtin(pack.name.to_string(), pack.origin));
    }
    let listed =
        settings.listed_packs().unwrap_or_default().iter().rev().filter_map(|path| match path {
            PackPath::Folder(named) => folders_at(named, files).ok(),
            _ => None,
        });
    let is_it = |path: &PackPath| {
        local(path, files).is_ok_and(|found| found.iter().any(|it| it.name == pack.name))
    };
    listed.flatten().map(|folder| PackPath::Folder(folder.into())).find(is_it)
}
