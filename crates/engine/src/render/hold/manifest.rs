//! Holds one manifest, from its template's last output or else from the output folder.

use std::collections::BTreeMap;
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Fault};
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_kubernetes::schema::KindSchema;
use opless_kubernetes::sync::stand_in::SecretForm;

use super::past::LastOutput;
use super::{Held, HeldFrom, Holder, Missing, copy_key};
use crate::ledger::{Hold, LedgerEntry, Protection};
use crate::removal::{RemovalStage, protection};
use crate::render::finish::{self, Placement};
use crate::render::patches::Stage;
use crate::render::{Expansion, Manifest, Owner, blame, verdict};

/// A manifest with its faults; `None` if a patch deletes it.
type Finished = Result<Option<(Manifest, Vec<Fault>)>, Diagnostic>;

impl Holder<'_> {
    /// `wait` is the index of a wait that holds it, if one does.
    pub(super) fn hold_manifest(
        &mut self,
        missing: Missing,
        output: Option<LastOutput>,
        wait: Option<usize>,
        expansion: &mut Expansion,
    ) {
        let why = match (wait, &missing.entry.hold) {
            (Some(wait), _) => expansion.waits[wait].while_it_waits(&self.prepared.resources),
            (None, Some(Hold::UntilPrune)) => "until `opless prune`".to_owned(),
            (None, Some(Hold::UntilFinished(_))) => {
                "until the resources that replace it have finished".to_owned()
            }
            (None, None) => "while its resource fails".to_owned(),
        };
        match missing.entry.hold {
            Some(Hold::UntilPrune) => {
                self.note_removal(&missing, RemovalStage::HeldUntilPrune, self.reason(&missing));
            }
            Some(Hold::UntilFinished(_)) => {
                let reason = self.why_missing(&missing);
                self.note_removal(&missing, RemovalStage::HeldUntilFinished, reason);
            }
            None => {}
        }
        match output {
            Some(output) => self.hold_output(missing, &output, &why, expansion),
            None => self.hold_without_output(missing, why, expansion),
        }
    }

    fn hold_output(
        &mut self,
        missing: Missing,
        output: &LastOutput,
        why: &str,
        expansion: &mut Expansion,
    ) {
        let (mut manifest, mut faults) =
            match self.finish(&missing, &output.document, &output.images, expansion) {
                Ok(Some(finished)) => finished,
                Ok(None) => return self.patched_away(missing, "a patch deletes it", expansion),
                Err(error) => {
                    self.holds.diagnostics.push(error);
                    return self.keep_entry(missing);
                }
            };
        let key = manifest.key.clone();
        let entry = missing.entry.clone();
        if key != missing.key {
            self.patched_away(missing, "a patch gives it another name or place", expansion);
        }
        if !self.options.covers(self.project, &key.cluster) || !self.given.insert(key.clone()) {
            return;
        }
        verdict::waive(
            &mut faults,
            manifest.node(),
            self.resource_of(&entry).map(|(_, resource)| resource),
        );
        for fault in &faults {
            let diagnostic =
                blame::in_object(self.project.of(&key.cluster), fault, manifest.node());
            self.holds.diagnostics.push(diagnostic.about(format!("{}, which is held", key.id)));
        }
        manifest.held = Some(Held::of(output, entry.hold.is_none()));
        self.own(&mut manifest, &entry);
        self.note_held(&manifest, why);
        // What is free leaves when the wait ends, so no pin is on its way to it.
        if manifest.protection != Protection::Free {
            self.warn_of_pins(&copy_key(&key), manifest.unit, output);
        }
        let mut copy = output.to_copy();
        if key.id.is_secret() && output.holds_secret {
            copy.secret_form = SecretForm::of(manifest.node());
        }
        self.holds.copies.insert(copy_key(&key), copy);
        self.holds.entries.insert(key, LedgerEntry { protection: manifest.protection, ..entry });
        expansion.manifests.push(manifest);
    }

    /// A patch is a person's edit, so what it takes away goes as if nothing held it.
    fn patched_away(&mut self, missing: Missing, reason: &str, expansion: &mut Expansion) {
        self.holds.removals.pop_if(|removal| removal.key == missing.key);
        if missing.entry.protection == Protection::Free {
            return self.note_removal(&missing, RemovalStage::Freed, reason.to_owned());
        }
        self.list(missing, reason.to_owned(), expansion);
    }

    fn hold_without_output(&mut self, missing: Missing, why: String, expansion: &mut Expansion) {
        match self.hold_file(&missing, expansion) {
            Some(manifest) => self.warn_of_file(&missing, &manifest, &why, expansion),
            None => {
                self.holds.removals.pop_if(|removal| removal.key == missing.key);
                self.note_removal(&missing, RemovalStage::Lost, why);
            }
        }
        self.keep_entry(missing);
    }

    /// Puts the file of `missing` in the output as it is, if it has one.
    pub(super) fn hold_file(
        &mut self,
        missing: &Missing,
        expansion: &mut Expansion,
    ) -> Option<Manifest> {
        let written = self.past.written(&missing.key);
        let node = written.map_err(|error| self.holds.diagnostics.push(error)).ok()??;
        super::past::hide_old_passwords(self.project, &node);
        let mut manifest = Manifest::new(missing.key.clone(), node);
        let is_waiting = missing.entry.hold.is_none();
        manifest.held =
            Some(Arc::new(Held { from: HeldFrom::Output, is_waiting, inputs: None, images: None }));
        self.own(&mut manifest, &missing.entry);
        self.given.insert(missing.key.clone());
        expansion.manifests.push(manifest.clone());
        Some(manifest)
    }

    /// Says which edits do not reach a manifest that is held from its file.
    fn warn_of_file(
        &mut self,
        missing: &Missing,
        held: &Manifest,
        why: &str,
        expansion: &Expansion,
    ) {
        let name = self.project.name_of(&missing.key);
        let mut warning =
            Diagnostic::warning(format!("{name} is held from the output folder as it is, {why}"));
        match self.finish(missing, held.node(), &None, expansion) {
            Ok(Some((edited, _))) => {
                for origin in edits(edited.node(), held.node()) {
                    warning = warning.labelled(origin, "this does not reach it");
                }
            }
            _ => warning = warning.hint("the patch that deletes it is not applied"),
        }
        let cause = "no commit has its template's last output, so a patch or a pin that was \
             deleted still applies too";
        self.warn_of_wait(warning.hint(cause));
    }

    /// `document` with today's patches, and with today's pins but for those in `kept`.
    fn finish(
        &self,
        missing: &Missing,
        document: &Node,
        kept: &Option<Node>,
        expansion: &Expansion,
    ) -> Finished {
        let Missing { key, entry } = missing;
        let pins = BTreeMap::from_iter(kept.clone().map(|kept| (key.cluster.clone(), kept)));
        let unit = self.project.settings.units.id(&entry.unit);
        let placement = Placement {
            unit,
            pins: Some(&pins),
            ..Placement::new(&key.cluster, &key.id.namespace)
        };
        let stage = if entry.maker.is_some() { Stage::Rendered } else { Stage::Passed };
        let schema = self.schema_of(missing, document, expansion);
        finish::finish(
            self.project,
            &self.prepared.patches,
            document.clone(),
            &schema,
            &placement,
            stage,
            None,
        )
    }

    fn schema_of(
        &self,
        missing: &Missing,
        document: &Node,
        expansion: &Expansion,
    ) -> Arc<KindSchema> {
        let api_version = document["apiVersion"].text();
        let kind = document["kind"].text();
        let resource = self.resource_of(&missing.entry);
        let packs =
            resource.map(|(_, resource)| self.project.with_used(resource.pack)).unwrap_or_default();
        let mut hosts = packs.into_iter().flat_map(|pack| &expansion.hosts[pack]);
        let of_pack =
            hosts.find_map(|host| host.renderable(api_version, kind)).map(|known| &known.schema);
        let known = of_pack
            .or_else(|| self.project.of(&missing.key.cluster).registry.get(api_version, kind));
        known.cloned().unwrap_or_else(|| Arc::new(KindSchema::unknown(None)))
    }

    /// Gives a held manifest the resource and the protection of its entry.
    fn own(&self, manifest: &mut Manifest, entry: &LedgerEntry) {
        manifest.owner = self
            .resource_of(entry)
            .map_or(Owner::Files, |(resource, _)| Owner::HeldFor { resource });
        manifest.unit = self.project.settings.units.id(&entry.unit);
        let guards = &self.project.of(&manifest.key.cluster).unit(manifest.unit).settings.removal;
        let is_picked = |target| {
            let makers = protection::makers_of(entry);
            protection::picks(
                target,
                &manifest.key.cluster,
                (&manifest.key.id, Some(manifest.node())),
                &makers,
            ) == Some(true)
        };
        manifest.protection = if guards.protect.iter().any(is_picked) {
            Protection::Protected
        } else {
            entry.protection
        };
    }

    pub(super) fn note_held(&mut self, manifest: &Manifest, why: &str) {
        let name = self.project.name_of(&manifest.key);
        let from = manifest.held.as_ref().map_or("", |held| held.from.describe());
        self.holds.diagnostics.push(Diagnostic::note(format!("{name} is held from {from}, {why}")));
    }
}

/// Where the values are written by which `new` differs from `old`.
fn edits(new: &Node, old: &Node) -> Vec<Origin> {
    let found: Vec<Origin> = if new == old {
        return Vec::new();
    } else if new.is_map() && old.is_map() {
        new.entries()
            .iter()
            .flat_map(|entry| edits(&entry.node, &old[entry.key.as_str()]))
            .collect()
    } else {
        new.items().iter().zip(old.items()).flat_map(|(new, old)| edits(new, old)).collect()
    };
    if found.is_empty() { vec![new.origin] } else { found }
}
