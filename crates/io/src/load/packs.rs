//! Loads the packs that a project names.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote, suggest};
use opless_data::source::Origin;
use opless_engine::pack::{Builtin, MANIFEST, Misfit, Pack, PackFolder, Remote, uses};
use opless_engine::project::paths::{Named, PackPath};
use opless_engine::project::{ClusterSettings, Settings};

use crate::files::{Files, describe};
use crate::locked::{CommonPacks, Store, holds_copies};
use crate::walk::{is_data_file, walk};

/// Those that `settings` lists for all clusters, sorted by name.
pub fn without_values(settings: &Settings, files: &Files) -> Result<Vec<Pack>, Diagnostics> {
    let store = Store::of(settings, files);
    let lock = LazyCell::new(|| store.lock());
    let common = CommonPacks::of(settings, files)?;
    let open = &mut |remote: &Remote| match &common {
        Some(common) if common.has(remote) => common.open(remote),
        _ => store.open(lock.as_ref().map_err(Clone::clone)?, remote),
    };
    let (packs, misfit) = gather(settings, files, open)?;
    misfit.map_or(Ok(packs), |misfit| Err(misfit.error().into()))
}

/// The packs that `settings` lists and those that they use, sorted by name; and a range among them
/// that is not met.
pub fn gather(
    settings: &Settings,
    files: &Files,
    open: &mut uses::Open,
) -> Result<(Vec<Pack>, Option<Misfit>), Diagnostics> {
    let by_default = || {
        Builtin::by_default()
            .map(|pack| PackPath::Builtin(pack.name().to_owned(), Origin::NONE))
            .collect()
    };
    let mut packs = Vec::new();
    let mut errors = Vec::new();
    let mut earlier: Vec<Pack> = Vec::new();
    let ClusterSettings { packs: listed, pack_starts, .. } = settings.for_all();
    for (index, path) in listed.unwrap_or_else(by_default).into_iter().enumerate() {
        if pack_starts.contains(&index) {
            earlier.append(&mut packs);
        }
        let found = match &path {
            PackPath::Remote(remote) => open(remote).map(|pack| vec![pack.fetched_by(remote)]),
            _ => local(&path, files),
        };
        packs.extend(found.map_err(|more| errors.extend(more)).unwrap_or_default());
        earlier.retain(|old| packs.iter().all(|new: &Pack| new.name != old.name));
    }
    packs.append(&mut earlier);
    let misfit = if errors.is_empty() { uses::follow(&mut packs, open)? } else { None };
    packs.sort_by(|a, b| a.name.cmp(&b.name));
    if misfit.is_none() {
        errors.extend(conflicts(&packs));
    }
    if errors.is_empty() { Ok((packs, misfit)) } else { Err(errors) }
}

/// The packs at `path` that are built in or lie in folders, without their values.
pub fn local(path: &PackPath, files: &Files) -> Result<Vec<Pack>, Diagnostics> {
    let mut packs = Vec::new();
    let mut errors = Vec::new();
    for folder in folders(path, files)? {
        packs.extend(Pack::load(&*folder, &files.sources).map_err(|more| errors.extend(more)));
    }
    if errors.is_empty() { Ok(packs) } else { Err(errors) }
}

fn folders(path: &PackPath, files: &Files) -> Result<Vec<Box<dyn PackFolder>>, Diagnostic> {
    match path {
        PackPath::Folder(named) => {
            let open = |folder| {
                Box::new(FolderPack { files: files.clone(), folder }) as Box<dyn PackFolder>
            };
            Ok(folders_at(named, files)?.into_iter().map(open).collect())
        }
        PackPath::Remote(_) => Ok(Vec::new()),
        PackPath::Builtin(name, origin) => {
            let unknown = || {
                Diagnostic::error(format!("there is no built-in pack {}", quote(name))).at(*origin)
            };
            let pack = Builtin::named(name).ok_or_else(|| {
                unknown().maybe_hint(suggest(name, Builtin::all().map(|pack| pack.name())))
            })?;
            Ok(vec![Box::new(pack)])
        }
    }
}

/// The folder itself if it is a pack's, or else those of the packs in it.
pub(super) fn folders_at(
    Named { path, origin }: &Named,
    files: &Files,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let builtin_hint = || {
        path.file_name()
            .and_then(|name| Builtin::named(name.to_str()?))
            .map(|pack| format!("for the built-in pack, write `builtin:{}`", pack.name()))
    };
    let unreadable =
        |why: String| files.cannot_read(path, &why).at(*origin).maybe_hint(builtin_hint());
    if path.to_string_lossy().contains("://") {
        let error = Diagnostic::error("this is an address, where a pack's folder belongs");
        return Err(error.at(*origin).hint(
            "list a published pack in opless.yaml as `{oci: HOST/REPOSITORY, version: 1.0.0}` or \
             `{git: URL}`, and run `opless pack get`",
        ));
    }
    files.real(path).map_err(unreadable)?;
    let is_pack = |folder: &Path| folder.join(MANIFEST).exists();
    let mut found = vec![path.clone()];
    if !is_pack(path) {
        let entries = path
            .read_dir()
            .and_then(|entries| entries.map(|entry| Ok(path.join(entry?.file_name()))).collect());
        found = entries.map_err(|error| unreadable(describe(&error)))?;
        found.retain(|folder| {
            !folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        });
        found.retain(|folder| !holds_copies(folder));
        found.sort();
        // Left out in silence, its resources would pass through unexpanded.
        if let Some(file) = found
            .iter()
            .filter(|folder| !is_pack(folder))
            .find_map(|folder| misplaced_manifest(folder, files))
        {
            let error = Diagnostic::error(format!("{} is not read as a pack", files.name(&file)))
                .at(*origin);
            return Err(error.hint(format!(
                "a pack's file is called `{MANIFEST}`, and its folder lies directly in {}",
                files.name(path)
            )));
        }
        found.retain(|folder| is_pack(folder));
    }
    if found.is_empty() {
        let error = Diagnostic::error(format!("{} holds no pack", files.name(path))).at(*origin);
        return Err(error.hint(format!(
            "a pack is a folder with a `{MANIFEST}`; name one, or the folder just above it"
        )));
    }
    Ok(found)
}

/// A pack in a folder.
struct FolderPack {
    files: Files,
    folder: PathBuf,
}

impl PackFolder for FolderPack {
    fn name(&self) -> String {
        self.files.name(&self.folder)
    }

    fn read(&self, file: &str) -> Result<Cow<'static, str>, String> {
        self.files.text(&self.folder.join(file)).map(Cow::Owned)
    }

    fn list(&self) -> Result<Vec<String>, String> {
        let found =
            walk(&self.files, &self.folder, &[], &mut |folder| !holds_copies(folder), &|_| true)
                .map_err(|error| error.message)?;
        let relative = |path: &Path| {
            path.strip_prefix(&self.folder).unwrap_or(path).to_string_lossy().replace('\\', "/")
        };
        Ok(found.iter().map(|file| relative(&file.path)).collect())
    }
}

/// A file below `folder` that is meant as a pack's manifest.
fn misplaced_manifest(folder: &Path, files: &Files) -> Option<PathBuf> {
    let is_meant = |path: &Path| {
        is_data_file(path) && path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("pack"))
    };
    let is_near = &mut |inner: &Path| inner.parent() == Some(folder);
    let found = folder.is_dir().then(|| walk(files, folder, &[], is_near, &is_meant).ok())??;
    found.into_iter().map(|file| file.path).next()
}

fn conflicts(packs: &[Pack]) -> Diagnostics {
    let mut errors = Vec::new();
    for [first, again] in packs.array_windows().filter(|[a, b]| a.name == b.name) {
        let error =
            Diagnostic::error(format!("two packs are called `{}`", first.name)).at(again.origin);
        errors.push(
            error
                .labelled(first.origin, "the other")
                .hint("leave one out of `packs`, or rename it"),
        );
    }
    if !errors.is_empty() {
        return errors;
    }
    let kinds: Vec<_> = packs.iter().flat_map(Pack::own_kinds).collect();
    for (index, kind) in kinds.iter().enumerate() {
        let overlaps = |other: &&&opless_engine::pack::PackKind| {
            other.group == kind.group
                && other.kind == kind.kind
                && other.versions.iter().any(|version| kind.versions.contains(version))
        };
        if let Some(other) = kinds[..index].iter().find(overlaps) {
            let error = Diagnostic::error(format!(
                "the kind {} of {} is expanded twice",
                kind.kind, kind.group
            ))
            .at(kind.origin);
            errors.push(
                error
                    .labelled(other.origin, "also here")
                    .hint("leave one of the packs out of `packs`"),
            );
        }
    }
    errors
}
