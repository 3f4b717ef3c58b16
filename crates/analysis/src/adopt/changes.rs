//! Every change that the first sync may make to one live object, once the script has run.

use std::sync::Arc;

use opless_data::node::{FieldPath, Node, Step};
use opless_engine::project::ClusterSettings;
use opless_engine::render::{Manifest, past};
use opless_kubernetes::object::{self, LAST_APPLIED};
use opless_kubernetes::schema::KindSchema;
use opless_kubernetes::server::{FieldChange, FirstApply};
use opless_kubernetes::sync::applier::Applier;
use opless_kubernetes::sync::{Tool, markers, owners};
use rustc_hash::FxHashMap;

use super::fields::{self, OldFields};
use super::live::LiveCluster;
use super::secrecy;
use crate::drift::{self, Difference};

/// Stands for the order of a list's entries, as if that were one of its fields.
const ORDER: &str = "$order";

/// A manifest and its live object.
pub struct Pair<'a> {
    pub live: &'a LiveCluster<'a>,
    pub manifest: &'a Manifest,
    pub object: &'a Node,
    pub schema: Arc<KindSchema>,
}

pub struct LiveChange {
    /// As reports and `--accept` name it.
    pub field: String,
    pub difference: Difference,
    /// False if only the sync tool learns the new value, from a variable or by decrypting it.
    pub is_certain: bool,
    pub appliers: Vec<Applier>,
}

pub struct FirstSync {
    pub applies: Vec<FirstApply>,
    /// Those that are not known to be harmless.
    pub changes: Vec<LiveChange>,
    pub old: Option<OldFields>,
}

impl Pair<'_> {
    pub fn settings(&self) -> &ClusterSettings {
        self.live.project.of(&self.manifest.key.cluster).unit(self.manifest.unit).settings
    }

    /// The first sync, if the manifest were `stated`.
    pub fn first_sync(&self, stated: &Node) -> FirstSync {
        let mut plain = stated.clone();
        if object::is_encrypted(stated) {
            plain.remove("sops");
        }
        let ty = self.schema.ty();
        // The operator of a resource that its pack renders again stays, and so do its fields.
        let is_rendered_again = self.live.resources.contains_key(&self.manifest.key.id);
        let old = (!is_rendered_again).then(|| fields::find(self.live, &plain, self.object, ty));
        let old = old.flatten();
        // The script need not run unless some field would survive.
        let needed = old.as_ref().filter(|old| !old.surviving.is_empty());
        let object = needed.map_or_else(|| self.object.clone(), |it| it.handed_over(self.object));
        let applies = FirstApply::all(&plain, &object, &self.live.appliers, Some(ty));
        FirstSync { changes: self.changes(stated, &applies), applies, old }
    }

    fn changes(&self, stated: &Node, applies: &[FirstApply]) -> Vec<LiveChange> {
        let project = self.live.project;
        let filled = self.settings().placeholders.fill(stated);
        let is_certain = |difference: &Difference| {
            let is_ciphertext = difference.is_hidden || has_ciphertext(&difference.rendered);
            let is_substituted =
                |filled: &Node| drift::is_substituted(difference, [stated, filled], self.object);
            let is_decrypted = object::is_encrypted(stated) && is_ciphertext;
            !(is_decrypted || filled.as_ref().is_some_and(is_substituted))
        };
        let mut all: Vec<LiveChange> = Vec::new();
        let mut positions = FxHashMap::<String, usize>::default();
        for FirstApply { appliers, update } in applies {
            let changes = update.every_change().into_iter();
            for change in changes.filter(|change| !self.is_harmless(change)) {
                let field = field_name(&change.path, change.is_order);
                let position = *positions.entry(field.clone()).or_insert(all.len());
                if position == all.len() {
                    let mut difference = Difference::new(change, update, &project.sources);
                    let is_certain = is_certain(&difference);
                    if past::may_hold_old_password(project, stated) {
                        difference.hide_live_text();
                    }
                    if secrecy::may_show_a_password(&difference, [self.object, stated]) {
                        difference.hide();
                    }
                    all.push(LiveChange { field, difference, is_certain, appliers: Vec::new() });
                }
                all[position].appliers.extend(appliers);
            }
        }
        for change in &mut all {
            change.appliers.sort();
            change.appliers.dedup();
        }
        all
    }

    /// Whether it is only opless or a sync tool that marks the object as its own.
    fn is_harmless(&self, change: &FieldChange) -> bool {
        let [Step::Key(top), Step::Key(section), Step::Key(key)] = &change.path.0[..] else {
            return false;
        };
        let adds_markers = || {
            let tools = [&Tool::ALL[..1], &Tool::ALL[1..], &Tool::ALL];
            tools.iter().any(|tools| {
                let mut marked = self.object.clone();
                markers::add(&mut marked, tools);
                change.new.is_some() && change.path.get(&marked) == change.new.as_ref()
            })
        };
        top == "metadata"
            && (key.starts_with("opless.dev/")
                || key == LAST_APPLIED
                || owners::ADDED_KEYS.contains(&(section, key))
                || (markers::KEYS.contains(&key.as_str()) && adds_markers()))
    }
}

/// The name of the change at `path`, or of the change to the order of the list there.
pub fn field_name(path: &FieldPath, is_order: bool) -> String {
    if is_order { format!("{path}.{ORDER}") } else { path.to_string() }
}

fn has_ciphertext(node: &Node) -> bool {
    node.text().starts_with("ENC[") || node.children().any(has_ciphertext)
}
