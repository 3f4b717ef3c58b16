//! The project's `images`: sets the tag or digest of an image in every field that holds it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use opless_data::diagnostic::{Diagnostic, Fault, FaultKind, quote};
use opless_data::node::{Entry, FieldPath, Node, Step};
use opless_data::source::Origin;
use opless_data::words::shell_word;
use opless_kubernetes::image;
use opless_kubernetes::image_fields::{self, ImageField};
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::schema::Schema;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::Resource;
use crate::project::pins::ImagePath;
use crate::project::{ClusterProject, ClusterSettings, Project};

/// What one cluster's pins need, and which of them were used.
pub(super) struct Images {
    cluster: SmolStr,
    pins: Node,
    /// Those of all clusters.
    anywhere: Node,
    paths: Vec<ImagePath>,
    /// By the key of a pin, whether some manifest has its image.
    used_pins: FxHashMap<SmolStr, AtomicBool>,
    /// For each of `paths`, whether it led to a string.
    used_paths: Vec<AtomicBool>,
    /// The images of containers that have no pin, as written. Kept only if there are pins.
    unpinned: Mutex<FxHashSet<SmolStr>>,
    /// By its text, the places where a patch writes a scalar.
    patched: FxHashMap<SmolStr, FxHashSet<Origin>>,
}

/// What is known of the manifest that gets the pins.
pub(super) struct PinContext<'a> {
    pub project: &'a Project,
    pub schema: &'a Schema,
    /// The resource whose template gave it just now.
    pub maker: Option<&'a Resource>,
    /// By name, the pins that count in place of today's; null for none.
    pub kept: Option<&'a Node>,
}

impl Images {
    pub fn new(own: ClusterProject, anywhere: &Node) -> Images {
        let ClusterSettings { images, image_paths, patches, .. } = own.settings;
        let mut patched = FxHashMap::default();
        for patch in patches.items() {
            add_scalars(&patch["patch"], &mut patched);
            add_scalars(&patch["operations"], &mut patched);
        }
        Images {
            cluster: own.name.clone(),
            pins: images.clone(),
            anywhere: anywhere.clone(),
            paths: image_paths.clone(),
            used_pins: images.entries().iter().map(|pin| (pin.key.clone(), false.into())).collect(),
            used_paths: image_paths.iter().map(|_| false.into()).collect(),
            unpinned: Mutex::default(),
            patched,
        }
    }

    /// The names of the pins whose image some manifest has.
    pub fn matched(&self) -> impl Iterator<Item = &str> {
        let used = self.used_pins.iter().filter(|(_, is_used)| is_used.load(Relaxed));
        used.map(|(name, _)| name.as_str())
    }

    pub fn unpinned(&self) -> FxHashSet<SmolStr> {
        self.unpinned.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Where the entries of `imagePaths` are written that led to a string.
    pub fn matched_paths(&self) -> impl Iterator<Item = Origin> {
        let all = self.paths.iter().zip(&self.used_paths);
        all.filter(|(_, is_used)| is_used.load(Relaxed)).map(|(path, _)| path.written.origin)
    }

    pub fn apply(
        &self,
        object: &mut Node,
        context: &PinContext,
        faults: &mut Vec<Fault>,
    ) -> Result<(), Diagnostic> {
        if self.anywhere.is_empty() && self.paths.is_empty() && context.kept.is_none() {
            return Ok(());
        }
        let note_use = |index: usize| self.used_paths[index].store(true, Relaxed);
        for field in fields(object, Some(context.schema), &self.paths, note_use) {
            match self.pinned(&field, context)? {
                Some(pinned) => field.path.set(object, pinned),
                None if context.project.settings.run.is_base => {}
                None => faults.extend(self.fault_of_unpinned(&field, object, context.project)),
            }
        }
        Ok(())
    }

    /// The image of `field` with its pin, if it gets one.
    fn pinned(&self, field: &ImageField, context: &PinContext) -> Result<Option<Node>, Diagnostic> {
        let (name, _) = image::split(field.image.text());
        let stated = image::entry(&self.pins, name);
        if let Some(pin) = stated {
            self.used_pins[&pin.key].store(true, Relaxed);
        }
        if !field.is_certain {
            return Ok(None);
        }
        let pin = context.kept.and_then(|kept| image::entry(kept, name)).or(stated);
        match stated {
            Some(pin) => self.require_no_patch(&field.image, pin, context)?,
            None if pin.is_some() => {}
            None => {
                let mut unpinned = self.unpinned.lock().unwrap_or_else(PoisonError::into_inner);
                unpinned.extend(field.image.scalar_text());
            }
        }
        Ok(pin.filter(|pin| !pin.node.is_null()).map(|pin| with_pin(name, pin)))
    }

    /// An error if `pin` would undo what a patch says of `image`. A flag may do so.
    fn require_no_patch(
        &self,
        image: &Node,
        pin: &Entry,
        context: &PinContext,
    ) -> Result<(), Diagnostic> {
        let (name, version) = image::split(image.text());
        let run = &context.project.settings.run;
        let is_excused = run.is_base || run.images.has(&pin.key);
        if version.is_empty() || is_excused || with_pin(name, pin) == *image {
            return Ok(());
        }
        let Some(patch) = self.patch_that_sets(image, context) else { return Ok(()) };
        let message =
            format!("a patch sets the image {}, and `images` then replaces it", image.quoted());
        let error = Diagnostic::error(message).at(patch).labelled(pin.node.origin, "with this");
        Err(error.hint("pin the tag under `images` for that cluster, or leave it out of the patch"))
    }

    /// Where a patch writes `image` or its version, in the manifest or in its resource.
    fn patch_that_sets(&self, image: &Node, context: &PinContext) -> Option<Origin> {
        let texts = [image.text(), image::split(image.text()).1];
        let places = Vec::from_iter(texts.into_iter().filter_map(|text| self.patched.get(text)));
        let is_patch = |origin: &Origin| places.iter().any(|all| all.contains(origin));
        // To trace a value runs its templates again, so that comes last.
        if places.is_empty() {
            return None;
        } else if is_patch(&image.origin) {
            return Some(image.origin);
        }
        let sources = context.maker?.sources_of(context.project, image);
        sources.iter().map(|source| source.origin).find(is_patch)
    }

    /// For a field that gets no pin, though some cluster may have one for its image.
    fn fault_of_unpinned(
        &self,
        field: &ImageField,
        object: &Node,
        project: &Project,
    ) -> Option<Fault> {
        let (name, version) = image::split(field.image.text());
        image::entry(&self.anywhere, name)?;
        let (predicate, hint) = if !field.is_certain {
            let predicate = format!(
                "names the pinned image {}, but is not known to be a \
                 container's image",
                quote(name)
            );
            (predicate, path_hint(object, &field.path))
        } else if version.is_empty() && image::entry(&self.pins, name).is_none() {
            let predicate =
                format!("is {} with no tag, and only other clusters pin it", quote(name));
            let file = project.sources.get(project.settings.file_for_pins(&self.cluster));
            let file = shell_word(file.as_ref().map_or("opless.yaml", |file| &file.name));
            (predicate, format!("pin it for this cluster too: `opless pin {file} {name}:TAG`"))
        } else {
            return None;
        };
        Some(Fault {
            kind: FaultKind::Error,
            path: field.path.by_key(object),
            predicate,
            origin: field.image.origin,
            other: Origin::NONE,
            hint: Some(hint),
        })
    }
}

fn path_hint(object: &Node, path: &FieldPath) -> String {
    let keys = path.0.iter().filter(|step| matches!(step, Step::Key(_)));
    let path = FieldPath(keys.cloned().collect());
    format!(
        "to pin it, add `{{kind: {}, path: '{path}'}}` to `imagePaths` in opless.yaml; to leave \
         it as it is, put `pin: false` in that entry",
        object["kind"].text()
    )
}

fn add_scalars(node: &Node, all: &mut FxHashMap<SmolStr, FxHashSet<Origin>>) {
    if let Some(text) = node.scalar_text() {
        all.entry(text).or_default().insert(node.origin);
    }
    for child in node.items().iter().chain(node.entries().iter().map(|entry| &entry.node)) {
        add_scalars(child, all);
    }
}

/// The fields of `object` that hold an image, or may. `note_use` gets the index of each of `paths`
/// that leads to a string.
fn fields(
    object: &Node,
    schema: Option<&Schema>,
    paths: &[ImagePath],
    note_use: impl Fn(usize),
) -> Vec<ImageField> {
    let mut all = image_fields::find(object, schema);
    for (index, stated) in paths.iter().enumerate().filter(|(_, path)| path.is_for(object)) {
        for field in image_fields::at(object, &stated.path) {
            note_use(index);
            all.retain(|other| other.path != field.path);
            if stated.is_pinned {
                all.push(field);
            }
        }
    }
    // A pattern, as a policy has, is no image.
    all.retain(|field| !field.image.text().contains(['*', '?']));
    all
}

/// The name stays as the manifest spells it.
fn with_pin(name: &str, pin: &Entry) -> Node {
    Node::string(image::with_version(name, pin.node.text()), pin.node.origin)
}

/// The name and the version of each image of `object` that a pin may reach.
pub fn of(object: &Node, settings: &ClusterSettings) -> Vec<(SmolStr, SmolStr)> {
    let parts = |field: &ImageField| {
        let (name, version) = image::split(field.image.text());
        (name.into(), version.into())
    };
    fields(object, None, &settings.image_paths, |_| {}).iter().map(parts).collect()
}

/// The first image of a container of `object` that has no tag or digest.
pub fn untagged(object: &Node, settings: &ClusterSettings) -> Option<SmolStr> {
    let all = fields(object, None, &settings.image_paths, |_| {});
    let is_untagged = |field: &&ImageField| image::split(field.image.text()).1.is_empty();
    all.iter().filter(|field| field.is_certain).find(is_untagged)?.image.scalar_text()
}

/// Why a pin that nothing runs may not go while `image` runs with no tag.
pub fn untagged_hint(image: &str) -> String {
    format!(
        "{} runs with no tag: if the pin is for that, correct one of the two names; if not, first \
         give it a tag",
        quote(image)
    )
}

/// The pins among `stated` that do not reach a manifest which has the `kept` ones.
pub fn withheld<'a>(stated: &'a Node, kept: &'a Node) -> impl Iterator<Item = &'a Entry> {
    let changed = |old: &Entry| image::entry(stated, &old.key).filter(|pin| pin.node != old.node);
    kept.entries().iter().filter_map(changed)
}

pub fn withheld_warning(pin: &Entry, held: &ObjectId) -> Diagnostic {
    let image = with_pin(&pin.key, pin);
    let message = format!("the pin {} is withheld from {held}, which is held", image.text());
    Diagnostic::warning(message).at(pin.origin).hint("it arrives when the wait ends")
}
