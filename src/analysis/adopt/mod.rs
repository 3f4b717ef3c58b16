//! What the first sync would do to a cluster whose objects an operator, Helm or kubectl made, and what could go wrong.
//!
//! `live` reads the cluster. `owners`, `fields`, `losses`, `merged`, `needs` and `serving` each find one sort of hazard,
//! and `stated` runs those that packs state. No value of a live object leaves this module, but for names, numbers of
//! replicas and what a pack's template says.

mod defaults;
mod fields;
mod live;
mod losses;
mod merged;
mod needs;
mod others;
mod owners;
mod script;
mod serving;
mod show;
mod stated;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

pub use script::script;
pub use show::{json, summary, text};
pub use stated::with_hazards;

use self::live::Live;
use self::merged::Merged;
use self::script::{Action, Step};
use crate::analysis::diff::{Effect, effects};
use crate::analysis::drift;
use crate::analysis::observe::{self, Reader};
use crate::data::diagnostic::{Diagnostic, Diagnostics, count};
use crate::data::memory::Forecast;
use crate::data::node::{FieldPath, Node};
use crate::engine::project::Project;
use crate::engine::render::{Manifest, Rendering, THROUGH_ANNOTATION};
use crate::kubernetes::object::{self, ObjectId};
use crate::kubernetes::schema::table;
use crate::kubernetes::stored;

#[derive(Default)]
pub struct Adoption {
    objects: Vec<Object>,
    hazards: Vec<Hazard>,
    steps: Vec<Step>,
    pub remarks: Diagnostics,
}

struct Object {
    cluster: SmolStr,
    id: ObjectId,
    fate: Fate,
    /// The fields that the sync changes.
    changes: Vec<FieldPath>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Created,
    Unchanged,
    Changed,
    RestartsPods,
    Immutable,
    /// It was the old owner's, and no manifest replaces it.
    Left,
    Unknown,
}

struct Hazard {
    cluster: SmolStr,
    class: Class,
    /// The object or resource that it is about.
    subject: Option<ObjectId>,
    message: String,
    /// The field of the resource to set.
    field: Option<String>,
    /// What to do by hand; `None` if the script clears it.
    hint: Option<String>,
}

/// In the order in which to deal with them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Unread,
    Pack,
    Immutable,
    Data,
    Missing,
    Serving,
    Left,
    Owner,
    Finalizer,
    Fields,
}

/// The findings about one cluster.
struct Findings<'a> {
    cluster: &'a SmolStr,
    all: &'a mut Adoption,
}

impl Findings<'_> {
    fn hazard(&mut self, class: Class, subject: Option<&ObjectId>, message: String, hint: Option<&str>) {
        let (cluster, subject, hint) = (self.cluster.clone(), subject.cloned(), hint.map(str::to_owned));
        self.all.hazards.push(Hazard { cluster, class, subject, message, field: None, hint });
    }

    fn object(&mut self, id: &ObjectId, fate: Fate, changes: Vec<FieldPath>) {
        self.all.objects.push(Object { cluster: self.cluster.clone(), id: id.clone(), fate, changes });
    }

    fn step(&mut self, live: &Node, action: Action) {
        self.all.steps.push(Step::new(self.cluster, live, action));
    }
}

impl Adoption {
    /// `readers` are those of the clusters to judge. Any other cluster of `rendering` that has manifests is a hazard.
    pub fn new(
        project: &Project,
        rendering: &Rendering,
        readers: &BTreeMap<&SmolStr, &dyn Reader>,
    ) -> Result<Adoption, Diagnostics> {
        let judged = observe::ask_all(rendering.clusters.iter().map(|it| (it, readers.get(it))), |cluster, reader| {
            let mut own = Adoption::default();
            let mut findings = Findings { cluster, all: &mut own };
            match reader {
                Some(reader) => judge(project, rendering, *reader, &mut findings)?,
                None if rendering.of_cluster(cluster).is_empty() => {}
                None => {
                    let hint =
                        format!("pass `--context {cluster}=NAME`, or take one cluster at a time with `--cluster`");
                    findings.hazard(Class::Unread, None, format!("the cluster {cluster} is not read"), Some(&hint));
                }
            }
            Ok(own)
        });
        let mut all = Adoption::default();
        for own in judged.map_err(|failure| failure.errors)? {
            all.objects.extend(own.objects);
            all.hazards.extend(own.hazards);
            all.steps.extend(own.steps);
            all.remarks.extend(own.remarks);
        }
        stated::find(project, rendering, readers, &mut all)?;
        let waits = rendering.waits.iter().filter(|wait| wait.holds() && readers.keys().any(|own| wait.reaches(own)));
        if let waits @ 1.. = waits.count() {
            let message = format!("what waits is not judged: {}", count(waits, "template"));
            all.remarks.push(Diagnostic::warning(message).hint("run `opless observe`, and then this command again"));
        }
        all.hazards.sort_by(|a, b| (a.class, &a.cluster, &a.subject).cmp(&(b.class, &b.cluster, &b.subject)));
        all.hazards.dedup_by(|a, b| (&a.cluster, &a.subject, &a.message) == (&b.cluster, &b.subject, &b.message));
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
    let live = Live::read(project, rendering, reader, findings)?;
    for manifest in rendering.of_cluster(cluster) {
        match live.of(manifest) {
            Some(object) if object["apiVersion"] == manifest.node["apiVersion"] => {
                take_over(project, rendering, &live, manifest, object, findings)?;
            }
            Some(object) => {
                let message = format!("it was read as {}, so it cannot be compared", object["apiVersion"].quoted());
                let hint = "read it in the version of its manifest, which the cluster must serve";
                findings.hazard(Class::Unread, Some(&manifest.id), message, Some(hint));
                findings.object(&manifest.id, Fate::Unknown, Vec::new());
            }
            None if live.is_known(&manifest.id) => findings.object(&manifest.id, Fate::Created, Vec::new()),
            None => findings.object(&manifest.id, Fate::Unknown, Vec::new()),
        }
    }
    needs::find(&live, findings);
    serving::find(&live, findings);
    owners::find(&live, findings);
    others::find(&live, reader, findings)
}

/// Says what the sync does to `object`, once the script has run.
fn take_over(
    project: &Project,
    rendering: &Rendering,
    live: &Live,
    manifest: &Manifest,
    object: &Node,
    findings: &mut Findings,
) -> Result<(), Diagnostic> {
    let (id, schema) = (&manifest.id, drift::schema(project, rendering, manifest));
    let mut plain = manifest.node.clone();
    plain.remove_at(&["metadata", "labels", object::PACK_LABEL]);
    plain.remove_at(&["metadata", "annotations", object::SOURCE_ANNOTATION]);
    plain.remove_at(&["metadata", "annotations", THROUGH_ANNOTATION]);
    let mut differences = drift::compare(&plain, object, Some(schema.ty()), &project.sources, &Forecast::default())?;
    drift::drop_substituted(project.of(&manifest.cluster), &plain, object, &mut differences);
    let mut changes: Vec<FieldPath> = differences.into_iter().map(|one| one.path).collect();
    let filled = project.of(&manifest.cluster).settings.placeholders.fill(&manifest.node);
    let stored = stored::as_stored(filled.as_ref().unwrap_or(&manifest.node));
    // Of an encrypted manifest, only the keys can be read.
    let is_encrypted = object::is_encrypted(&plain);
    changes.retain(|path| !is_own_mark(path) && !(is_encrypted && (path.0.len() < 2 || path.get(&stored).is_some())));

    let is_builtin = table::kind(object["apiVersion"].text(), &id.kind).is_some();
    let Merged { dropped, clashes, .. } =
        if is_builtin { Merged::new(&stored, object, schema.ty()) } else { Merged::default() };
    // Not every default is known, so a dropped field counts only where it would fail the sync.
    let of_dropped = effects(id, dropped.iter(), object, &manifest.node);
    let dropped = dropped.into_iter().zip(of_dropped).filter(|(_, effect)| *effect == Some(Effect::Immutable));
    // The operator of a resource that its pack renders again stays, and so do its fields.
    let is_leaving = !live.resources.contains_key(id);
    let old = is_leaving.then(|| fields::find(live, &manifest.node, object, schema.ty(), findings)).flatten();
    let mut seen: FxHashSet<FieldPath> = changes.iter().cloned().collect();
    let more = old.iter().flat_map(|old| old.surviving.iter().cloned()).chain(dropped.map(|(path, _)| path));
    changes.extend(more.filter(|path| seen.insert(path.clone())));
    if !losses::find(id, &stored, object, &changes, findings)
        && let Some(old) = old
    {
        old.hand_over(object, findings);
    }

    let effects = effects(id, changes.iter(), object, &manifest.node);
    let refused = changes.iter().zip(&effects).filter(|(_, effect)| **effect == Some(Effect::Immutable));
    let refused: Vec<FieldPath> = refused.map(|(path, _)| path.clone()).collect();
    let fate = match effects.into_iter().flatten().min() {
        _ if !clashes.is_empty() => Fate::Immutable,
        Some(Effect::Immutable) => Fate::Immutable,
        Some(Effect::RestartsPods) => Fate::RestartsPods,
        None if changes.is_empty() => Fate::Unchanged,
        None => Fate::Changed,
    };
    if !clashes.is_empty() {
        let message = format!(
            "a server-side apply would keep {} beside what replaces it, and the server would refuse that",
            show::some_of(&clashes)
        );
        let hint =
            "give the manifest the live form, or make that change in the live object first, as with `kubectl edit`";
        findings.hazard(Class::Immutable, Some(id), message, Some(hint));
    }
    if !refused.is_empty() {
        let message = format!("the server would refuse the change of {}", show::some_of(&refused));
        let hint = "give the manifest the live value, or another name";
        findings.hazard(Class::Immutable, Some(id), message, Some(hint));
    }
    findings.object(id, fate, changes);
    Ok(())
}

/// Whether `path` is opless's own label or annotation, which every manifest gains.
fn is_own_mark(path: &FieldPath) -> bool {
    use crate::data::node::Step::Key;
    matches!(&path.0[..], [_, _, Key(key)] if [object::PACK_LABEL, object::SOURCE_ANNOTATION, THROUGH_ANNOTATION].contains(&key.as_str()))
}
