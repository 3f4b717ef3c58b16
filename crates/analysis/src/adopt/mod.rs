//! What the first sync would do to a cluster whose objects an operator, Helm or kubectl made. All
//! that it would do is a hazard, unless it is known to be harmless or the user accepts it.
//!
//! | Module | Job |
//! |---|---|
//! | `reading` | Fills a `LiveCluster` |
//! | `changes`, `creations`, `tracking` | Find what the sync changes, creates and prunes |
//! | `take_over`, `refused`, `losses` | Report one object's changes, and why they matter |
//! | `needs`, `serving`, `ports`, `webhooks`, `waits` | Judge what stands around the objects |
//! | `owners`, `fields` | Find what ties them to the old owner, which the script undoes |
//! | `stated` | Runs the hazards that packs state |
//! | `accept`, `report` | Hold the flags and the findings |
//! | `show`, `script`, `patches` | Print the findings |
//!
//! No value leaves this module that is known to be secret, or that `secrecy` takes for a password.

mod accept;
mod changes;
mod creations;
mod fields;
mod helm;
mod live;
mod losses;
mod needs;
mod others;
mod owners;
mod patches;
mod ports;
mod reading;
mod references;
mod refused;
mod report;
mod script;
mod secrecy;
mod serving;
mod show;
mod stated;
mod steps;
mod take_over;
mod tracking;
mod unstated;
mod waits;
mod webhooks;

use std::collections::BTreeMap;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_engine::project::Project;
use opless_engine::render::Rendering;
use opless_kubernetes::object::ObjectId;
use smol_str::SmolStr;

pub use accept::Accepted;
pub use patches::yaml as patches;
pub use report::Adoption;
pub use script::script;
pub use show::{json, summary, text};
pub use stated::with_hazards;

use self::changes::Pair;
use self::creations::Creations;
use self::live::{LiveCluster, SyncedCluster};
use self::report::{Findings, HazardClass, KeepingPatch, SyncResult};
use crate::drift;
use crate::observe::{self, Reader};

/// One run of `opless adopt`.
pub struct Adopter<'a> {
    pub project: &'a Project,
    pub rendering: &'a Rendering,
    pub accepted: &'a Accepted<'a>,
    pub wants_patches: bool,
    /// Whether the output folder, which is what gets synced, has other manifests.
    pub is_folder_stale: bool,
}

impl Adopter<'_> {
    /// `readers` are those of the clusters to judge. Any other cluster that has manifests is a
    /// hazard.
    pub fn run(&self, readers: &BTreeMap<&SmolStr, &dyn Reader>) -> Result<Adoption, Diagnostics> {
        let clusters = self.rendering.selection.clusters.iter().map(|it| (it, readers.get(it)));
        let judged = observe::ask_all(clusters, |cluster, reader| {
            let mut own = Adoption::default();
            let mut findings = Findings { cluster, accepted: self.accepted, all: &mut own };
            match reader {
                Some(reader) => self.cluster(*reader, &mut findings)?,
                None if self.rendering.of_cluster(cluster).is_empty() => {}
                None => report_unread(&mut findings),
            }
            Ok(own)
        });
        let mut all = Adoption::default();
        for own in judged.map_err(|failure| failure.errors)? {
            all.objects.extend(own.objects);
            all.hazards.extend(own.hazards);
            all.steps.extend(own.steps);
            all.patches.extend(own.patches);
            all.remarks.extend(own.remarks);
        }
        stated::find(self.project, self.rendering, readers, &mut all)?;
        if self.is_folder_stale {
            Findings { cluster: &SmolStr::default(), accepted: self.accepted, all: &mut all }
                .hazard(HazardClass::Unread, None, "the output folder is not what was judged")
                .by_hand("run `opless render`");
        }
        all.settle(self.accepted);
        Ok(all)
    }

    fn cluster(&self, reader: &dyn Reader, findings: &mut Findings) -> Result<(), Diagnostic> {
        let cluster = findings.cluster;
        if let Some(known) = observe::known_id(self.project, cluster)
            && let Some(found) = reader.id()?.filter(|found| observe::is_another(known, found))
        {
            return Err(observe::wrong_cluster(cluster, known, &found));
        }
        let live = &reading::read(self.project, self.rendering, reader, findings)?;
        let updated = self.manifests(live, findings);
        let synced = &SyncedCluster { live, updated, pruned: tracking::find(live, findings) };
        waits::find(live, self.rendering, findings);
        webhooks::find(live, findings);
        needs::find(live, synced, findings);
        serving::find(synced, findings);
        ports::find(live, synced, findings);
        owners::find(live, synced, findings);
        others::find(live, reader, findings)
    }

    /// Judges each manifest, and gives those that exist as the sync leaves them.
    fn manifests(&self, live: &LiveCluster, findings: &mut Findings) -> BTreeMap<ObjectId, Node> {
        let creations = Creations::new(live);
        let mut updated = BTreeMap::new();
        for manifest in self.rendering.of_cluster(findings.cluster) {
            let id = &manifest.key.id;
            match live.of(manifest) {
                Some(object) if object["apiVersion"] == manifest.node()["apiVersion"] => {
                    let schema = drift::schema(self.project, self.rendering, manifest);
                    let pair = &Pair { live, manifest, object, schema };
                    updated.insert(ObjectId::of(object), take_over::judge(pair, findings));
                    if self.wants_patches {
                        patches::add(pair, findings);
                    }
                }
                Some(object) => report_other_version(id, object, findings),
                None if !live.is_known(id) => findings.object(id, SyncResult::Unknown, Vec::new()),
                None if creations.judge(manifest, findings) => {
                    let key = manifest.key.clone();
                    findings.all.patches.push(KeepingPatch { key, patch: None });
                }
                None => {}
            }
        }
        updated
    }
}

impl Adoption {
    pub fn is_safe(&self) -> bool {
        self.hazards.is_empty()
    }

    /// Puts the hazards in order, and takes out those that are accepted.
    fn settle(&mut self, accepted: &Accepted) {
        let hazards = &mut self.hazards;
        hazards.sort_by(|a, b| {
            (a.class, &a.cluster, &a.subject).cmp(&(b.class, &b.cluster, &b.subject))
        });
        hazards.dedup_by(|a, b| {
            (&a.cluster, &a.subject, &a.message) == (&b.cluster, &b.subject, &b.message)
        });
        let found = hazards.len();
        hazards.retain(|hazard| !hazard.consent.as_ref().is_some_and(|it| accepted.gives(it)));
        self.accepted = found - hazards.len();
        self.remarks.extend(accepted.idle());
    }
}

fn report_unread(findings: &mut Findings) {
    let cluster = findings.cluster;
    findings
        .hazard(HazardClass::Unread, None, format!("the cluster {cluster} is not read"))
        .by_hand(format!(
            "pass `--context {cluster}=NAME`, or take one cluster at a time with `--cluster`"
        ));
}

fn report_other_version(id: &ObjectId, object: &Node, findings: &mut Findings) {
    let message =
        format!("it was read as {}, so it cannot be compared", object["apiVersion"].quoted());
    let hint = "read it in the version of its manifest, which the cluster must serve";
    findings.hazard(HazardClass::Unread, Some(id), message).by_hand(hint);
    findings.object(id, SyncResult::Unknown, Vec::new());
}
