//! Where the content of a held manifest comes from: what its template gave last. It never comes
//! from a cluster.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_data::words::hex;
use opless_kubernetes::{image, object};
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
        HeldCopy { document, images: self.images.clone(), inputs: self.inputs.clone() }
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
    let settings = project.of(&manifest.key.cluster).settings;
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
        let own = project.of(&resource.cluster);
        digest.update(resource.node.json_text());
        digest.update(own.settings.patches.json_text());
        digest.update(project.settings.fleet.digest());
        for pack in project.with_used(resource.pack) {
            digest.update(project.packs[pack].digest());
            digest.update(project.packs[pack].values.json_text());
        }
    }
    hex(&digest.finalize()[..6]).into()
}

/// Whether `document` is a readable Secret, or repeats a password of its resource or its packs.
pub fn holds_secret(project: &Project, document: &Node, resource: Option<&Resource>) -> bool {
    if object::is_secret(document) {
        return !object::is_encrypted(document);
    }
    let mut secrets = Vec::new();
    add_secrets(project, document, &mut secrets);
    if let Some(resource) = resource {
        add_secrets(project, &resource.node, &mut secrets);
        for pack in project.with_used(resource.pack) {
            add_secrets(project, &project.packs[pack].values, &mut secrets);
        }
    }
    secrets.iter().any(|secret| repeats(document, secret))
}

fn add_secrets<'a>(project: &Project, node: &'a Node, secrets: &mut Vec<&'a str>) {
    // A sync tool fills in a placeholder, so its name is no secret.
    let is_placeholder = node.text().starts_with("${") && node.text().ends_with('}');
    if !node.text().is_empty() && !is_placeholder && project.sources.is_secret(node.origin) {
        secrets.push(node.text());
    }
    for child in node.items().iter().chain(node.entries().iter().map(|entry| &entry.node)) {
        add_secrets(project, child, secrets);
    }
}

fn repeats(node: &Node, secret: &str) -> bool {
    node.text().contains(secret)
        || node.items().iter().any(|item| repeats(item, secret))
        || node.entries().iter().any(|entry| repeats(&entry.node, secret))
}
