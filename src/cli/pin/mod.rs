//! `opless pin`.

mod charts;
mod drop;
mod edit;
mod withheld;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use clap::Args;
use opless_data::diagnostic::{Diagnostic, Diagnostics, quote, suggest};
use opless_data::node::Node;
use opless_data::source::{Origin, Role};
use opless_data::yaml;
use opless_engine::formats;
use opless_engine::pack::Location;
use opless_engine::project::paths::PackPath;
use opless_engine::project::{Settings, pins};
use opless_io::files::{Files, describe, project_file};
use opless_io::replace::{lock_folder, write_atomically};
use opless_io::{load, upgrade};
use opless_kubernetes::image;
use smol_str::SmolStr;

use self::edit::EditedText;
use super::{Console, Exit};

/// Set the tags of images in a layer, or promote another layer's images, packs and charts to it
///
/// It edits the file in place. Comments and layout stay.
#[derive(Args)]
#[command(after_help = "Examples:
  opless pin opless.yaml registry.example.com/shop:1.4.2")]
pub struct Pin {
    /// A layer or a project file, or a folder with an opless.yaml
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// NAME:TAG, NAME@DIGEST or NAME:TAG@DIGEST; with --from or --drop, the NAME alone [default:
    /// all of --from, with its packs and charts]
    #[arg(value_name = "IMAGE", required_unless_present = "from")]
    images: Vec<String>,
    /// Take the pins of these images from this other layer
    #[arg(long, value_name = "OTHER")]
    from: Option<PathBuf>,
    /// Take the pins of these images out of FILE, its clusters and its layers, once nothing runs
    /// them
    #[arg(long, conflicts_with = "from")]
    drop: bool,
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

/// Entries of `packs`.
type Packs = Vec<(Identity, Node)>;

impl Pin {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let files = &console.files;
        let path = Layer::locate(&self.file, files)?;
        if self.drop {
            drop::run(&path, &self.images, console)?;
            return Ok(Exit::Fine);
        }
        let _turn = lock(std::slice::from_ref(&path), files)?;
        let mut layer = Layer::read(&path, files)?;
        let other = self.from.as_ref().map(|it| Layer::read(&Layer::locate(it, files)?, files));
        let other = other.transpose()?;
        let (images, packs) = match &other {
            None => (pins::given(&self.images)?, Vec::new()),
            Some(other) => other.promoted(&self.images, &layer, files)?,
        };
        let name = files.name(&path);
        let mut changes = layer.set_images(&images, &name)?;
        changes.extend(layer.set_packs(packs, files)?);
        if let Some(other) = &other
            && self.images.is_empty()
        {
            changes.extend(layer.take_charts(other, files)?);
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

/// Makes other runs wait until the result is dropped. A write replaces the file, so its folder
/// carries the lock. Every run takes the folders in the same order.
fn lock(paths: &[PathBuf], files: &Files) -> Result<Vec<Option<File>>, Diagnostic> {
    let mut folders = BTreeSet::new();
    for path in paths {
        let real = files.real(path).map_err(|why| files.cannot_read(path, &why))?;
        folders.insert(real.with_file_name(""));
    }
    let lock =
        |folder: &PathBuf| lock_folder(folder).map_err(|why| files.cannot_lock(folder, &why));
    folders.iter().map(lock).collect()
}

fn refused(action: &str) -> Diagnostic {
    Diagnostic::error(format!("cannot {action} and leave the rest as it is"))
        .hint("write the value on one line, with no anchor, alias or tag")
}

fn change(what: &str, old: &Node, new: &str) -> String {
    format!(
        "{what} is {new}{}",
        old.scalar_text().map_or(String::new(), |old| format!(", was {old}"))
    )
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
    /// The project file that `path` is or holds.
    fn locate(path: &Path, files: &Files) -> Result<PathBuf, Diagnostic> {
        let no_file = || Diagnostic::error(format!("{} holds no opless.yaml", files.name(path)));
        let path =
            if path.is_dir() { project_file(path).ok_or_else(no_file)? } else { path.to_owned() };
        files.real(&path).map_err(|why| files.cannot_read(&path, &why))?;
        Ok(path)
    }

    fn read(path: &Path, files: &Files) -> Result<Layer, Diagnostics> {
        let path = path.to_owned();
        let source = files.source(&path, Role::Project, Origin::NONE)?;
        let document = yaml::read_one(&source.text, source.start)?;
        let mut current = document.clone();
        upgrade::convert_project(&mut current);
        formats::PROJECT.check(&current)?;
        Ok(Layer { path, text: EditedText { text: source.text.to_string(), document } })
    }

    /// Gives a line for each change. An image keeps the name that the file has for it.
    fn set_images(&mut self, images: &Node, file: &str) -> Result<Vec<String>, Diagnostic> {
        let mut changes = Vec::new();
        for pin in images.entries() {
            let old = image::entry(&self.text.document["images"], &pin.key).cloned();
            let old = old.unwrap_or_else(|| pin.with(Node::default()));
            let new = pin.node.text();
            let refusal = || refused(&format!("set {} in {file}", quote(&pin.key)));
            self.text.set_in_map("images", &old.key, &pin.node).ok_or_else(refusal)?;
            if old.node != pin.node {
                changes.push(change(&old.key, &old.node, new));
            }
        }
        Ok(changes)
    }

    /// Gives a line for each change.
    fn set_packs(&mut self, packs: Packs, files: &Files) -> Result<Vec<String>, Diagnostic> {
        let file = files.name(&self.path);
        let mut changes = Vec::new();
        for (identity, pack) in packs {
            let own = self.text.document["packs"].items();
            let is_it = |entry: &Node| self.identity(entry, files).is_ok_and(|own| own == identity);
            let index = own.iter().position(is_it);
            let old = index.map(|index| own[index].clone()).unwrap_or_default();
            let title = identity.title();
            let new = in_spelling_of(&old, &pack);
            let refusal = || refused(&format!("set {title} in {file}"));
            self.text.set_in_list("packs", index, &new).ok_or_else(refusal)?;
            if old != new {
                changes.push(change(&title, version(&old), version(&new).text()));
            }
        }
        Ok(changes)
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

    /// Its pins of the images that have `names`.
    fn pins_of(&self, names: &[String], files: &Files) -> Result<Node, Diagnostic> {
        let pins = &self.text.document["images"];
        let pin = |name: &String| {
            image::entry(pins, name).cloned().ok_or_else(|| {
                let message = format!("{} does not pin {}", files.name(&self.path), quote(name));
                let hint = suggest(name, pins.entries().iter().map(|pin| pin.key.as_str()));
                Diagnostic::error(message).maybe_hint(hint)
            })
        };
        let chosen: Vec<_> = names.iter().map(pin).collect::<Result<_, _>>()?;
        Ok(Node::map(chosen, Origin::NONE))
    }

    /// Its pins of `names`. With no name, all its pins, and its packs as the file of `target` has
    /// to name them.
    fn promoted(
        &self,
        names: &[String],
        target: &Layer,
        files: &Files,
    ) -> Result<(Node, Packs), Diagnostics> {
        let document = &self.text.document;
        let mut packs = Vec::new();
        let mut current = document.clone();
        upgrade::convert_project(&mut current);
        Settings::from_document(&current, self.folder())?;
        if !names.is_empty() {
            return Ok((self.pins_of(names, files)?, packs));
        }
        if ["images", "packs", "charts"].iter().all(|key| document[*key].is_empty()) {
            let error = Diagnostic::error(format!(
                "{} has no `images`, no `packs` and no `charts`",
                files.name(&self.path)
            ));
            return Err(error.hint("`--from` takes what that file itself states").into());
        }
        for entry in document["packs"].items() {
            let identity = self.identity(entry, files)?;
            let mut entry = entry.clone();
            if let Some(folder) = entry.as_str().filter(|text| !text.starts_with("builtin:")) {
                entry = self.path_for(target, folder, files)?;
            } else if entry.is_map() && version(&entry).is_map() {
                entry.set("version", "*".into());
            }
            packs.push((identity, entry));
        }
        Ok((document["images"].clone(), packs))
    }

    /// One of its own paths, as the file of `target` has to write it.
    fn path_for(&self, target: &Layer, path: &str, files: &Files) -> Result<Node, Diagnostic> {
        let real = |path: &Path| files.real(path).map_err(|why| files.cannot_read(path, &why));
        let own = real(&self.folder().join(path))?;
        let path = pathdiff::diff_paths(&own, real(target.folder())?).unwrap_or(own);
        let path = path.to_string_lossy().replace('\\', "/");
        Ok(if path.is_empty() { "." } else { &path }.into())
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
