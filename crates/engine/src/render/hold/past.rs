//! Where the content of a held manifest comes from: what its template gave last. It never comes
//! from a cluster.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_data::source::Sources;
use opless_data::words::hex;
use opless_kubernetes::sync::stand_in::SecretForm;
use opless_kubernetes::{image, object, secrets};
use sha2::{Digest, Sha256};
use smol_str::SmolStr;

use crate::key::ObjectKey;
use crate::ledger::{CopyId, HeldCopy};
use crate::project::Project;
use crate::render::{Manifest, Resource, images};

/// A copy, with the cluster on whose page it stands.
pub type CopyKey = (SmolStr, CopyId);

/// What was given before, as far as the ledger has no copy of it.
pub trait Past: Sync {
    /// Those of `wanted` that an earlier rendering has.
    fn last_outputs(&self, wanted: &BTreeSet<CopyKey>) -> BTreeMap<CopyKey, LastOutput>;

    /// A manifest's file in the output folder, if it has one.
    fn written(&self, key: &ObjectKey) -> Result<Option<Node>, Diagnostic>;

    /// Whether a file that git tracks differs from the last commit.
    fn has_uncommitted_edits(&self) -> bool {
        false
    }
}

pub struct NoPast;

impl Past for NoPast {
    fn last_outputs(&self, _: &BTreeSet<CopyKey>) -> BTreeMap<CopyKey, LastOutput> {
        BTreeMap::new()
    }

    fn written(&self, _: &ObjectKey) -> Result<Option<Node>, Diagnostic> {
        Ok(None)
    }
}

/// A manifest or an inner resource, as its template gave it.
#[derive(Clone)]
pub struct LastOutput {
    pub document: Node,
    /// As in [`HeldCopy`].
    pub images: Option<Node>,
    pub inputs: Option<SmolStr>,
    pub holds_secret: bool,
}

impl LastOutput {
    pub fn of_copy(copy: &HeldCopy) -> Option<LastOutput> {
        let document = copy.document.clone()?;
        Some(LastOutput {
            document,
            images: copy.images.clone(),
            inputs: copy.inputs.clone(),
            holds_secret: false,
        })
    }

    /// Unless it is gated, today's pins apply to it.
    pub fn gated(mut self, is_gated: bool) -> LastOutput {
        if !is_gated && self.inputs.is_some() {
            self.images = None;
        }
        self
    }

    /// Whether `other` would give the same manifests. Pins count only if both keep theirs.
    pub fn is_same_as(&self, other: &LastOutput) -> bool {
        let pins = self.images.as_ref().zip(other.images.as_ref());
        self.document == other.document && pins.is_none_or(|(own, other)| own == other)
    }

    /// What the ledger may keep of it.
    pub fn to_copy(&self) -> HeldCopy {
        let document = if self.holds_secret { None } else { Some(self.document.clone()) };
        let (images, inputs) = (self.images.clone(), self.inputs.clone());
        HeldCopy { document, images, inputs, secret_form: SecretForm::default() }
    }
}

/// Those of `wanted` that are among `manifests`, or that led to one.
pub fn last_outputs<'a>(
    project: &Project,
    resources: &[Resource],
    manifests: impl Iterator<Item = &'a Manifest>,
    wanted: &BTreeSet<CopyKey>,
) -> BTreeMap<CopyKey, LastOutput> {
    let mut found = BTreeMap::<CopyKey, LastOutput>::new();
    for manifest in manifests {
        let resource = manifest.resource().map(|index| &resources[index]);
        for (id, document) in documents(manifest, resource) {
            let key = (manifest.key.cluster.clone(), id);
            if !wanted.contains(&key) {
                continue;
            }
            let output = found.entry(key).or_insert_with(|| LastOutput {
                document: document.clone(),
                images: Some(Node::object::<&str>([])),
                inputs: match &manifest.held {
                    Some(held) => held.inputs.clone(),
                    None => Some(inputs_digest(project, resource)),
                },
                holds_secret: holds_secret(project, document, resource),
            });
            add_pins(project, manifest, output.images.get_or_insert_default());
        }
    }
    found
}

/// The manifest as its template gave it, and each inner resource that led to it.
fn documents<'a>(manifest: &'a Manifest, resource: Option<&Resource>) -> Vec<(CopyId, &'a Node)> {
    let own = manifest
        .unpatched
        .iter()
        .map(|document| (CopyId::of_manifest(&manifest.key.id), &**document));
    let chain = manifest.inner().into_iter().flat_map(|inner| inner.lineage());
    let inner = chain.filter_map(|inner| {
        let id = CopyId { id: inner.id.clone(), owner: resource.map(Resource::key) };
        Some((id, &inner.provenance.given.as_ref()?.document))
    });
    own.chain(inner).collect()
}

/// Adds to `pins`, for each image of `manifest`, the pin that it has or else null.
fn add_pins(project: &Project, manifest: &Manifest, pins: &mut Node) {
    let settings = project.of(&manifest.key.cluster).unit(manifest.unit).settings;
    let kept = manifest.held.as_ref().and_then(|held| held.images.as_ref());
    for (name, _) in images::of(manifest.node(), settings) {
        let pin = kept.and_then(|kept| image::entry(kept, &name));
        let pin = pin.or(image::entry(&settings.images, &name));
        pins.set(&name, pin.map(|pin| pin.node.clone()).unwrap_or_default());
    }
}

/// A digest of all in the repo that decides which objects `resource` gives, but for other objects.
pub fn inputs_digest(project: &Project, resource: Option<&Resource>) -> SmolStr {
    let mut digest = Sha256::new();
    if let Some(resource) = resource {
        let own = project.of(&resource.cluster).unit(resource.unit);
        digest.update(resource.node.json_text());
        digest.update(own.settings.patches.json_text());
        digest.update(project.settings.fleet.digest());
        for pack in project.with_used(resource.pack) {
            digest.update(project.packs[pack].digest());
            digest.update(project.packs[pack].values.json_text());
            if project.packs[pack].is_for_charts() {
                own.charts.by_name.values().for_each(|chart| digest.update(&chart.facts().digest));
            }
        }
    }
    hex(&digest.finalize()[..6]).into()
}

/// Whether `document` is a readable Secret, or repeats a secret that its templates could read.
pub fn holds_secret(project: &Project, document: &Node, resource: Option<&Resource>) -> bool {
    if object::is_secret(document) {
        return !object::is_encrypted(document) || secrets::readable_value(document).is_some();
    }
    if has_secret_number(project, document) {
        return true;
    }
    let mut own = Vec::new();
    add_secrets(project, document, &mut own);
    for resource in resource.into_iter().flat_map(Resource::lineage) {
        add_secrets(project, &resource.node, &mut own);
        for pack in project.with_used(resource.pack) {
            add_secrets(project, &project.packs[pack].values, &mut own);
        }
    }
    // Otherwise another resource's password, such as `postgres`, is here only by chance.
    let reads_others = resource.is_some_and(|it| it.provenance.has_read_declared.get().is_some());
    has_text(document, &|text| {
        let passwords = project.sources.passwords.found_in(text);
        own.iter().any(|secret| text.contains(secret) || passwords.contains(*secret))
            || (reads_others && !passwords.is_empty())
    })
}

/// Whether a manifest in the output folder or a cluster may hold a password that has left the
/// project. Nothing marks one there, so this goes by the pack that gave it.
pub fn may_hold_old_password(project: &Project, manifest: &Node) -> bool {
    let Some(name) = manifest["metadata"]["labels"][object::PACK_LABEL].as_str() else {
        return false;
    };
    let mut packs = project.packs.iter().filter(|pack| pack.name == name).peekable();
    packs.peek().is_none() || packs.any(|pack| pack.takes_passwords(&project.sources))
}

/// Keeps the values of a manifest from the output folder out of reports, if one may be a password.
pub(super) fn hide_old_passwords(project: &Project, manifest: &Node) {
    fn mark(node: &Node, sources: &Sources) {
        if node.as_str().is_some() {
            sources.mark_secret(node.origin);
        }
        node.children().for_each(|child| mark(child, sources));
    }
    if may_hold_old_password(project, manifest) {
        let is_content = |key: &str| !["apiVersion", "kind", "metadata"].contains(&key);
        let content = manifest.entries().iter().filter(|entry| is_content(&entry.key));
        content.for_each(|entry| mark(&entry.node, &project.sources));
    }
}

fn add_secrets<'a>(project: &Project, node: &'a Node, found: &mut Vec<&'a str>) {
    let text = node.text();
    if !text.is_empty() && !secrets::is_variable(text) && project.sources.is_secret(node.origin) {
        found.push(text);
    }
    node.children().for_each(|child| add_secrets(project, child, found));
}

fn has_secret_number(project: &Project, node: &Node) -> bool {
    (node.as_f64().is_some() && project.sources.is_secret(node.origin))
        || node.children().any(|child| has_secret_number(project, child))
}

fn has_text(node: &Node, test: &dyn Fn(&str) -> bool) -> bool {
    node.as_str().is_some_and(test) || node.children().any(|child| has_text(child, test))
}
