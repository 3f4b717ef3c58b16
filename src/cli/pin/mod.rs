//! `opless pin`.

mod edit;
mod withheld;

use std::path::{Path, PathBuf};

use clap::Args;
use opless_data::diagnostic::{Diagnostic, Diagnostics, quote};
use opless_data::node::Node;
use opless_data::source::{Origin, Role};
use opless_data::yaml;
use opless_engine::formats;
use opless_engine::pack::Location;
use opless_engine::project::Settings;
use opless_engine::project::paths::PackPath;
use opless_io::files::{Files, describe, project_file};
use opless_io::output::folder::write_atomically;
use opless_io::{load, upgrade};
use opless_kubernetes::image;
use smol_str::SmolStr;

use self::edit::EditedText;
use super::{Console, Exit};

/// Set the tags of images in a layer, or promote another layer's images and pack versions to it
///
/// It edits the file in place. Comments and layout stay.
#[derive(Args)]
#[command(after_help = "Examples:\n  opless pin opless.yaml registry.example.com/shop:1.4.2")]
pub struct Pin {
    /// A layer or a project file, or a folder with an opless.yaml
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// NAME:TAG, NAME@DIGEST or NAME:TAG@DIGEST [default: those of --from]
    #[arg(value_name = "IMAGE:TAG", required_unless_present = "from")]
    images: Vec<String>,
    /// Take the `images` and the `packs` that this other layer states
    #[arg(long, value_name = "OTHER", conflicts_with = "images")]
    from: Option<PathBuf>,
}

struct Layer {
    path: PathBuf,
    text: EditedText,
}

/// What makes two entries of `packs` versions of one pack.
#[derive(PartialEq)]
enum Identity {
    Published(Location),
    /// The names of the packs in a folder.
    Local(Vec<SmolStr>),
}

impl Pin {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let files = &console.files;
        let mut layer = Layer::read(&self.file, files)?;
        let name = files.name(&layer.path);
        let mut changes = Vec::new();
        let (images, packs) = match &self.from {
            Some(other) => Layer::read(other, files)?.pins(&layer, files)?,
            None => (given(&self.images)?, Vec::new()),
        };
        let refused = |what: &str| {
            let error = Diagnostic::error(format!(
                "cannot set {what} in {name} and leave the rest as it is"
            ));
            error.hint("write the value on one line, with no anchor, alias or tag")
        };
        for image in images.entries() {
            let old = layer.text.document["images"][&*image.key].clone();
            let new = image.node.text();
            layer
                .text
                .set_in_map("images", &image.key, new)
                .ok_or_else(|| refused(&quote(&image.key)))?;
            changes.extend((old != image.node).then(|| change(&image.key, &old, new)));
        }
        for (identity, pack) in packs {
            let own = layer.text.document["packs"].items().to_vec();
            let index = own
                .iter()
                .position(|entry| layer.identity(entry, files).is_ok_and(|own| own == identity));
            let old = index.map(|index| own[index].clone()).unwrap_or_default();
            let title = identity.title();
            let new = in_spelling_of(&old, &pack);
            layer.text.set_in_list("packs", index, &new).ok_or_else(|| refused(&title))?;
            changes
                .extend((old != new).then(|| change(&title, version(&old), version(&new).text())));
        }
        if changes.is_empty() {
            console.say(&format!("{name} is up to date"));
        } else {
            layer.write(files)?;
            changes.iter().for_each(|change| console.say(&format!("{name}: {change}")));
        }
        console.report(withheld::warnings(&layer.path, &images, files));
        Ok(Exit::Fine)
    }
}

fn change(what: &str, old: &Node, new: &str) -> String {
    format!(
        "{what} is {new}{}",
        old.scalar_text().map_or(String::new(), |old| format!(", was {old}"))
    )
}

/// The images on the command line, as `images` has them.
fn given(images: &[String]) -> Result<Node, Diagnostic> {
    let mut all = Node::default();
    for text in images {
        let (name, version) = image::split(text);
        if name.is_empty()
            || name.contains(|c: char| c.is_whitespace() || c == '=')
            || !image::is_version(version)
        {
            let error = Diagnostic::error(format!(
                "{} is not an image with a tag or a digest",
                quote(text)
            ));
            return Err(
                error.hint("write it as registry.example.com/shop:1.4.2, or as NAME@sha256:…")
            );
        } else if all[name].as_str().is_some_and(|earlier| earlier != version) {
            return Err(Diagnostic::error(format!("the image {} is given twice", quote(name))));
        }
        all.set(name, version.into());
    }
    Ok(all)
}

/// What says which version an entry of `packs` is.
fn version(entry: &Node) -> &Node {
    entry.get("version").or(entry.get("ref")).unwrap_or(entry)
}

/// The entry `new`, with its place written as `old` has it.
fn in_spelling_of(old: &Node, new: &Node) -> Node {
    if !old.is_map() {
        return new.clone();
    }
    let is_pick = |key: &str| key == "version" || key == "ref";
    let place = old.entries().iter().filter(|it| !is_pick(&it.key));
    let pick = new.entries().iter();
    Node::map(place.chain(pick.filter(|it| is_pick(&it.key))).cloned(), Origin::NONE)
}

impl Identity {
    fn title(&self) -> String {
        match self {
            Identity::Published(location) => format!("the pack {location}"),
            Identity::Local(names) => format!("the pack {}", names.join(", ")),
        }
    }
}

impl Layer {
    fn read(path: &Path, files: &Files) -> Result<Layer, Diagnostics> {
        let no_file = || Diagnostic::error(format!("{} holds no opless.yaml", files.name(path)));
        let path =
            if path.is_dir() { project_file(path).ok_or_else(no_file)? } else { path.to_owned() };
        files.real(&path).map_err(|why| files.cannot_read(&path, &why))?;
        let source = files.source(&path, Role::Project, Origin::NONE)?;
        let document = yaml::read_one(&source.text, source.start)?;
        let mut current = document.clone();
        upgrade::convert_project(&mut current);
        formats::PROJECT.check(&current)?;
        Ok(Layer { path, text: EditedText { text: source.text.to_string(), document } })
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    fn identity(&self, entry: &Node, files: &Files) -> Result<Identity, Diagnostics> {
        let Some(text) = entry.as_str() else {
            return Ok(Identity::Published(Location::from_entry(entry)?));
        };
        let packs = load::local_packs(&PackPath::parse(text, self.folder(), entry.origin), files)?;
        Ok(Identity::Local(packs.into_iter().map(|pack| pack.name).collect()))
    }

    /// Its images, and its packs as the file of `target` has to name them.
    fn pins(
        &self,
        target: &Layer,
        files: &Files,
    ) -> Result<(Node, Vec<(Identity, Node)>), Diagnostics> {
        let document = &self.text.document;
        let mut packs = Vec::new();
        let mut current = document.clone();
        upgrade::convert_project(&mut current);
        Settings::from_document(&current, self.folder())?;
        if document["images"].is_empty() && document["packs"].is_empty() {
            let error = Diagnostic::error(format!(
                "{} has no `images` and no `packs`",
                files.name(&self.path)
            ));
            return Err(error.hint("`--from` takes what that file itself states").into());
        }
        for entry in document["packs"].items() {
            let identity = self.identity(entry, files)?;
            let mut entry = entry.clone();
            if let Some(folder) = entry.as_str().filter(|text| !text.starts_with("builtin:")) {
                let real =
                    |path: &Path| files.real(path).map_err(|why| files.cannot_read(path, &why));
                let pack = real(&self.folder().join(folder))?;
                let from = real(target.folder())?;
                let path = pathdiff::diff_paths(&pack, from)
                    .unwrap_or(pack)
                    .to_string_lossy()
                    .replace('\\', "/");
                entry = if path.is_empty() { "." } else { &path }.into();
            } else if entry.is_map() && version(&entry).is_map() {
                entry.set("version", "*".into());
            }
            packs.push((identity, entry));
        }
        Ok((document["images"].clone(), packs))
    }

    /// Keeps the file's line ends, byte-order mark and permissions, and a link to it.
    fn write(&self, files: &Files) -> Result<(), Diagnostic> {
        let write = || {
            let path = self.path.canonicalize()?;
            let old = std::fs::read_to_string(&path)?;
            let mark = if old.starts_with('\u{FEFF}') { "\u{FEFF}" } else { "" };
            let text =
                self.text.text.replace('\n', if old.contains("\r\n") { "\r\n" } else { "\n" });
            write_atomically(&path, format!("{mark}{text}").as_bytes())
        };
        write().map_err(|why| {
            Diagnostic::error(format!(
                "cannot write {}: {}",
                files.name(&self.path),
                describe(&why)
            ))
        })
    }
}
