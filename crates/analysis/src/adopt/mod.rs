//! What the first sync would do to a cluster whose objects an operator, Helm or kubectl made, and
//! what could go wrong.
//!
//! `reading` fills a `LiveCluster`. `take_over`, `owners`, `fields`, `losses`, `needs`, `serving`
//! and `waits` each find one sort of hazard in it, and `stated` runs those that packs state. All
//! add to the `report`, which `show` and `script` print. No value of a live object leaves this
//! module, but for names, numbers of replicas and what a pack's template says.

mod fields;
mod helm;
mod live;
mod losses;
mod needs;
mod others;
mod owners;
mod reading;
mod references;
mod report;
mod script;
mod serving;
mod show;
mod stated;
mod steps;
mod take_over;
mod unstated;
mod waits;

use std::collections::BTreeMap;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_engine::project::Project;
use opless_engine::render::Rendering;
use smol_str::SmolStr;

pub use report::Adoption;
pub use script::script;
pub use show::{json, summary, text};
pub use stated::with_hazards;

use self::report::{Findings, HazardClass, SyncResult};
use crate::observe::{self, Reader};

impl Adoption {
    /// `readers` are those of the clusters to judge. Any other cluster of `rendering` that has
    /// manifests is a hazard.
    pub fn new(
        project: &Project,
        rendering: &Rendering,
        readers: &BTreeMap<&SmolStr, &dyn Reader>,
    ) -> Result<Adoption, Diagnostics> {
        let judged = observe::ask_all(
            rendering.selection.clusters.iter().map(|it| (it, readers.get(it))),
            |cluster, reader| {
                let mut own = Adoption::default();
                let mut findings = Findings { cluster, all: &mut own };
                match reader {
                    Some(reader) => judge(project, rendering, *reader, &mut findings)?,
                    None if rendering.of_cluster(cluster).is_empty() => {}
                    None => {
                        let hint = format!(
                            "pass `--context {cluster}=NAME`, or take one cluster at a time \
                             with `--cluster`"
                        );
                        findings.hazard(
                            HazardClass::Unread,
                            None,
                            format!("the cluster {cluster} is not read"),
                            Some(&hint),
                        );
                    }
                }
                Ok(own)
            },
        );
        let mut all = Adoption::default();
        for own in judged.map_err(|failure| failure.errors)? {
            all.objects.extend(own.objects);
            all.hazards.extend(own.hazards);
            all.steps.extend(own.steps);
            all.remarks.extend(own.remarks);
        }
        stated::find(project, rendering, readers, &mut all)?;
        all.hazards.sort_by(|a, b| {
            (a.class, &a.cluster, &a.subject).cmp(&(b.class, &b.cluster, &b.subject))
        });
        all.hazards.dedup_by(|a, b| {
            (&a.cluster, &a.subject, &a.message) == (&b.cluster, &b.subject, &b.message)
        });
        Ok(all)
    }

    pub fn is_safe(&self) -> bool {
        self.hazards.is_empty()
    }
}

fn judge(
    project: &Project,
    rendering: &Rendering,
    reader: &dyn Reader,
    findings: &mut Findings,
) -> Result<(), Diagnostic> {
    let cluster = findings.cluster;
    if let Some(known) = observe::known_id(project, cluster)
        && let Some(found) = reader.id()?.filter(|found| observe::is_another(known, found))
    {
        return Err(observe::wrong_cluster(cluster, known, &found));
    }
    let live = reading::read(project, rendering, reader, findings)?;
    for manifest in rendering.of_cluster(cluster) {
        match live.of(manifest) {
            Some(object) if object["apiVersion"] == manifest.node()["apiVersion"] => {
                take_over::judge(rendering, &live, manifest, object, findings);
            }
            Some(object) => {
                let message = format!(
                    "it was read as {}, so it cannot be compared",
                    object["apiVersion"].quoted()
                );
                let hint = "read it in the version of its manifest, which the cluster must serve";
                findings.hazard(HazardClass::Unread, Some(&manifest.key.id), message, Some(hint));
                findings.object(&manifest.key.id, SyncResult::Unknown, Vec::new());
            }
            None if live.is_known(&manifest.key.id) => {
                findings.object(&manifest.key.id, SyncResult::Created, Vec::new())
            }
            None => findings.object(&manifest.key.id, SyncResult::Unknown, Vec::new()),
        }
    }
    waits::find(&live, rendering, findings);
    needs::find(&live, findings);
    serving::find(&live, findings);
    owners::find(&live, findings);
    others::find(&live, reader, findings)
}
