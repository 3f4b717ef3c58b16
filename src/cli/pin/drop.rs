//! `opless pin --drop`: takes the pins of some images out of a project and all its layers.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote};
use opless_engine::project::UnitId;
use opless_engine::render::{self, NoPast, images};
use opless_io::files::Files;
use opless_io::load;
use opless_io::request::Request;
use opless_kubernetes::image;

use super::{Layer, lock, refused};
use crate::cli::Console;

/// It writes no file unless it can edit all.
pub fn run(project: &Path, names: &[String], console: &Console) -> Result<(), Diagnostics> {
    let files = &console.files;
    let paths = own_files(project, files)?;
    let _turn = lock(&paths, files)?;
    let mut layers = Vec::new();
    let mut dropped = BTreeSet::new();
    for path in &paths {
        let mut layer = Layer::read(path, files)?;
        let mut own = Vec::new();
        for name in names {
            if drop_from(&mut layer, name, files)? {
                own.push(name);
            }
        }
        dropped.extend(own.iter().map(|name| image::full_name(name)));
        layers.push((layer, own));
    }
    if let Some(name) = names.iter().find(|name| !dropped.contains(&image::full_name(name))) {
        let message =
            format!("neither {} nor a layer of it pins {}", files.name(project), quote(name));
        return Err(Diagnostic::error(message).hint("give the name alone, without a tag").into());
    }
    require_unused(project, &dropped, files)?;
    for (layer, own) in layers.iter().filter(|(_, own)| !own.is_empty()) {
        layer.write(files)?;
        for name in own {
            console.say(&format!("{}: {name} is no longer pinned", files.name(&layer.path)));
        }
    }
    Ok(())
}

/// An error if a manifest, rendered or held, runs one of `names`, and would lose its tag. One
/// that runs an image with no tag may have mistyped its name.
///
/// It cannot ask for a whole rendering, which fails for the very pins that are to go.
fn require_unused(path: &Path, names: &BTreeSet<String>, files: &Files) -> Result<(), Diagnostics> {
    let request = Request::default();
    let project = &request.load(&[path.to_owned()], files)?;
    let options = &request.options(project);
    let prepared = &render::prepare(project, true);
    let mut expansion = render::expand(project, prepared, &project.observed, options);
    render::settle(project, prepared, options, (&project.ledger, &NoPast), &mut expansion);
    for manifest in &expansion.manifests {
        let settings = project.of(&manifest.key.cluster).unit(manifest.unit).settings;
        for (name, _) in images::of(manifest.node(), settings) {
            if names.contains(&image::full_name(&name)) {
                let user = project.name_of(&manifest.key);
                let error = Diagnostic::error(format!("{user} still runs {}", quote(&name)));
                let hint = "to go back to the tag that it states, delete the pin by hand";
                return Err(error.hint(hint).into());
            }
        }
    }
    for manifest in &expansion.manifests {
        let settings = project.of(&manifest.key.cluster).unit(manifest.unit).settings;
        if let Some(image) = images::untagged(manifest.node(), settings) {
            let user = project.name_of(&manifest.key);
            let error = Diagnostic::error(format!("the pin may be meant for {user}"));
            return Err(error.hint(images::untagged_hint(&image)).into());
        }
    }
    Ok(())
}

/// `project` and the project files of its layers, each once. What it extends belongs to others.
fn own_files(project: &Path, files: &Files) -> Result<Vec<PathBuf>, Diagnostics> {
    let mut paths = vec![project.to_owned()];
    for part in load::with_units(load::read_settings(project, files)?, files).parts.iter() {
        if !part.errors.is_empty() {
            return Err(part.errors.clone());
        }
        if (part.is_layer || part.unit != UnitId::ROOT)
            && !part.is_inherited
            && part.document.has("images")
        {
            paths.push(Layer::locate(&part.path, files)?);
        }
    }
    let mut seen = BTreeSet::new();
    paths.retain(|path| seen.insert(files.real(path)));
    Ok(paths)
}

/// Drops the pin from the file's own `images` and from those of its clusters. False if it has none.
fn drop_from(layer: &mut Layer, name: &str, files: &Files) -> Result<bool, Diagnostic> {
    let document = layer.text.document.clone();
    let clusters = document["clusters"].entries().iter();
    let sections = clusters.map(|cluster| vec!["clusters", cluster.key.as_str(), "images"]);
    let mut has_dropped = false;
    for section in sections.chain([vec!["images"]]) {
        let pins = section.iter().fold(&document, |node, key| &node[*key]);
        let Some(pin) = image::entry(pins, name) else { continue };
        let what = format!("drop {} from {}", quote(name), files.name(&layer.path));
        layer.text.remove_from_map(&section, &pin.key).ok_or_else(|| refused(&what))?;
        has_dropped = true;
    }
    Ok(has_dropped)
}
