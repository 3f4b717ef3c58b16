//! The ledger: the manifests that each cluster was given. It is the only thing that opless
//! remembers, so a manifest stays until the ledger lets it go.

mod merge;
pub mod read;
mod units;
mod words;
pub mod write;

use std::collections::{BTreeMap, BTreeSet};

use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::sync::stand_in::SecretForm;
use smol_str::SmolStr;

pub use units::{ROOT, layer_of_unit};

use crate::key::ObjectKey;

/// The name of its folder.
pub const FOLDER: &str = "opless-ledger";

#[derive(Clone, Default)]
pub struct Ledger {
    /// By cluster.
    pub pages: BTreeMap<SmolStr, Page>,
}

/// What the ledger says of one cluster.
#[derive(Clone, Default, PartialEq)]
pub struct Page {
    /// The paths of its layers, and of the projects that it has through `extends`.
    pub layers: BTreeSet<SmolStr>,
    /// Whether `observe` has written its snapshot, so that the file may not be missing.
    pub is_observed: bool,
    /// The templates of its resources that wait. None names an inner resource.
    pub waits: BTreeMap<Maker, WaitHistory>,
    pub entries: BTreeMap<ObjectId, LedgerEntry>,
    pub copies: BTreeMap<CopyId, HeldCopy>,
    /// The entries that `prune` took out and that `check --base` asks about, each with its life.
    pub pruned: BTreeMap<ObjectId, u32>,
    /// Each unit that has a folder, with its sync object unless the root syncs it.
    pub units: BTreeMap<SmolStr, Option<ObjectKey>>,
    /// By unit, how often `handover --now` has moved manifests there. `check --base` passes a
    /// change that counts it up.
    pub moves_at_once: BTreeMap<SmolStr, u32>,
    /// The unit of each object that has lines and no entry, such as a resource that waits. The
    /// root's are left out.
    pub homes: BTreeMap<ObjectId, SmolStr>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WaitHistory {
    NeverFinished,
    FinishedBefore,
}

/// One manifest that a cluster was given.
#[derive(Clone, Debug, PartialEq)]
pub struct LedgerEntry {
    /// `None` if it passed through.
    pub maker: Option<Maker>,
    pub protection: Protection,
    /// Counts up each time that it comes back after `prune`. So a revert, which brings back the
    /// line of an earlier removal, cannot use that line again.
    pub life: u32,
    pub hold: Option<Hold>,
    /// The unit in whose folder it is.
    pub unit: SmolStr,
    pub step: Option<Box<HandoverStep>>,
    /// Recorded only in a project with units.
    pub role: Option<Box<EntryRole>>,
}

/// How far a manifest has come on its way to another sync object. It has the markers all along.
#[derive(Clone, Debug, PartialEq)]
pub enum HandoverStep {
    /// It is still on the old side. `to` is its own unit, if only that unit's sync object changes.
    Marked { to: SmolStr },
    /// `from` is the old side's sync object, if that is known.
    Moved { from: Option<ObjectKey> },
}

/// What a manifest is to the units.
#[derive(Clone, Debug, PartialEq)]
pub enum EntryRole {
    /// The CRD of this kind.
    Defines(SmolStr),
    /// The generated sync object of a unit in this cluster.
    Syncs(SmolStr),
}

/// The resource and the template that gave a manifest, or that wait.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Maker {
    /// The one that the user wrote.
    pub resource: ObjectKey,
    /// Its own template, and then that of each inner resource. Empty if that is not known.
    pub templates: Vec<SmolStr>,
    /// The inner resources between those templates, outermost first.
    pub inner: Vec<ObjectId>,
}

/// From the easiest to remove to the hardest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    /// It leaves without `prune`.
    Free,
    Plain,
    /// `prune` takes it out only by name, or with `--all`.
    Protected,
}

/// Why a manifest stays, though nothing gives it and its template does not wait.
#[derive(Clone, Debug, PartialEq)]
pub enum Hold {
    UntilPrune,
    /// By `prune --later`.
    UntilFinished(BTreeSet<ObjectKey>),
}

/// Names a manifest, or an inner resource, of which the ledger keeps a copy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CopyId {
    pub id: ObjectId,
    /// For an inner resource, the user's resource that it belongs to.
    pub owner: Option<ObjectKey>,
}

/// A template's last output, before patches and images.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HeldCopy {
    /// `None` in a file if it holds a secret. It is then read from git's history each time.
    pub document: Option<Node>,
    /// While its images may not change: by name, the pin that each had, or null.
    pub images: Option<Node>,
    /// A digest of the resource, pack and patches that gave it. `None` if opless did not see it
    /// being made; its images then stay as they are.
    pub inputs: Option<SmolStr>,
    /// What the plugin needs to stand in for a Secret that has no `document`. A patch may change
    /// it, so it is known only once the manifest is held.
    pub secret_form: SecretForm,
}

impl Maker {
    /// Whether this template, when it waits, keeps `other` from being given: it is the same one, or
    /// one on the way to it. The items of `each` and the inner resources do not matter.
    pub fn leads_to(&self, other: &Maker) -> bool {
        self.resource == other.resource
            && (other.templates.is_empty() || other.templates.starts_with(&self.templates))
    }

    /// The same templates, for any inner resource.
    pub fn without_inner(&self) -> Maker {
        Maker {
            resource: self.resource.clone(),
            templates: self.templates.clone(),
            inner: Vec::new(),
        }
    }
}

impl LedgerEntry {
    /// One of the root that nothing holds.
    pub fn new(maker: Option<Maker>, protection: Protection, life: u32) -> LedgerEntry {
        let unit = SmolStr::default();
        LedgerEntry { maker, protection, life, hold: None, unit, step: None, role: None }
    }

    /// If it is a generated sync object, the cluster that it syncs.
    pub fn synced_cluster(&self) -> Option<&SmolStr> {
        match self.role.as_deref()? {
            EntryRole::Syncs(cluster) => Some(cluster),
            EntryRole::Defines(_) => None,
        }
    }

    /// Of two lines for one manifest, as a merge can leave them, all that keeps it from removal.
    fn strictest(self, other: LedgerEntry) -> LedgerEntry {
        LedgerEntry {
            maker: self.maker.or(other.maker),
            protection: self.protection.max(other.protection),
            life: self.life.max(other.life),
            hold: self.hold.or(other.hold),
            unit: self.unit,
            step: self.step.or(other.step),
            role: self.role.or(other.role),
        }
    }
}

impl CopyId {
    pub fn of_manifest(id: &ObjectId) -> CopyId {
        CopyId { id: id.clone(), owner: None }
    }
}

impl Ledger {
    /// The form of a held Secret. With no copy, it is taken to be the usual one.
    pub fn secret_form(&self, key: &ObjectKey) -> SecretForm {
        let page = self.pages.get(&key.cluster);
        let copy = page.and_then(|page| page.copies.get(&CopyId::of_manifest(&key.id)));
        copy.map(|copy| copy.secret_form.clone()).unwrap_or_default()
    }

    pub fn entry(&self, key: &ObjectKey) -> Option<&LedgerEntry> {
        self.pages.get(&key.cluster)?.entries.get(&key.id)
    }

    pub fn drop_copies_not_in(&mut self, stored: &Ledger) {
        for (cluster, page) in &mut self.pages {
            let old = stored.pages.get(cluster);
            page.copies.retain(|id, _| old.is_some_and(|old| old.copies.contains_key(id)));
        }
    }

    /// True too for a cluster that has no page, since nothing is known of it.
    pub fn may_have(&self, key: &ObjectKey) -> bool {
        self.pages.get(&key.cluster).is_none_or(|page| page.entries.contains_key(&key.id))
    }
}

impl Page {
    /// Whether it has this manifest, or one that came through this inner resource.
    pub fn lists(&self, copy: &CopyId) -> bool {
        self.entry_for(copy).is_some()
    }

    /// The entry of such a manifest.
    pub fn entry_for(&self, copy: &CopyId) -> Option<&LedgerEntry> {
        let Some(owner) = &copy.owner else { return self.entries.get(&copy.id) };
        let is_it = |maker: &Maker| maker.resource == *owner && maker.inner.contains(&copy.id);
        self.entries.values().find(|entry| entry.maker.as_ref().is_some_and(is_it))
    }

    /// The life of the entry that a manifest has, or would get.
    pub fn life_of(&self, id: &ObjectId) -> u32 {
        let listed = self.entries.get(id).map_or(1, |entry| entry.life);
        let after_prune = self.pruned.get(id).map_or(1, |life| life.saturating_add(1));
        listed.max(after_prune)
    }

    /// Leaves the line that says that `prune` took out `entry`.
    pub fn note_pruned(&mut self, id: &ObjectId, entry: &LedgerEntry) {
        self.pruned.insert(id.clone(), entry.life);
        if self.units.contains_key(&entry.unit) {
            self.homes.insert(id.clone(), entry.unit.clone());
        }
    }

    /// Takes out an entry and its copy.
    pub fn remove(&mut self, id: &ObjectId) -> Option<LedgerEntry> {
        self.copies.remove(&CopyId::of_manifest(id));
        self.entries.remove(id)
    }
}
