//! The hazards that packs state. Their `hazards` templates run on live facts, and each warning of
//! theirs is a hazard.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics, has_errors};
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_engine::project::Project;
use opless_engine::render::{self, Options, Rendering, Resource};
use opless_engine::snapshot::{Mask, Observed, Query, SnapshotFile};
use opless_kubernetes::object::{OWN_API_VERSION, ObjectId};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::accept::Accepted;
use super::reading;
use super::report::{Adoption, Findings, HazardClass};
use crate::observe::{Keep, Kind, ListRequest, ListScope, Reader};

/// What has been read of one cluster.
#[derive(Default)]
struct Facts {
    /// Each question that was put to it, and whether it could answer.
    asked: BTreeMap<Query, bool>,
    items: BTreeMap<(SmolStr, ObjectId), Node>,
}

/// `project`, with each pack's `hazards` as its only templates.
pub fn with_hazards(project: &Project) -> Project {
    let packs: Arc<[_]> = project.packs.iter().map(|pack| Arc::new(pack.for_hazards())).collect();
    Project { packs, ..project.clone() }
}

pub fn find(
    project: &Project,
    rendering: &Rendering,
    readers: &BTreeMap<&SmolStr, &dyn Reader>,
    all: &mut Adoption,
) -> Result<(), Diagnostics> {
    let inner = rendering.inner_resources();
    let has_none = |own: &Resource| project.packs[own.pack].kinds[own.kind].hazards.is_empty();
    if rendering.resources.iter().chain(&inner).all(has_none) {
        return Ok(());
    }
    // No flag passes what a pack says.
    let accepted = &Accepted::default();
    let hazards = with_hazards(project);
    let mut prepared = render::prepare(&hazards, true);
    let options = Options { record_lookups: true, ..Options::default() };
    if has_errors(&prepared.diagnostics) {
        return Err(prepared.diagnostics);
    }
    let mut facts: BTreeMap<&SmolStr, Facts> =
        readers.keys().map(|cluster| (*cluster, Facts::default())).collect();
    // A render never sees the `status` of an exported resource. It stands in until the cluster
    // gives its own.
    let exported = project
        .each_with_units()
        .filter(|own| project.settings.selects(own.unit))
        .flat_map(|own| own.objects)
        .filter(|object| object.has("status"));
    let exported: FxHashMap<Origin, &Node> =
        exported.map(|object| (object["metadata"]["name"].origin, object)).collect();
    for resource in &prepared.resources {
        if let Some((export, facts)) =
            exported.get(&resource.origin()).zip(facts.get_mut(&resource.cluster))
        {
            let mut item = resource.node.clone();
            item.set("status", export["status"].clone());
            facts.items.insert((item["apiVersion"].text().into(), resource.id.clone()), item);
        }
    }
    // The templates that give these do not run here.
    prepared.resources.extend(inner);
    let resources = &prepared.resources;
    let run = loop {
        let files: Vec<SnapshotFile> =
            facts.iter().map(|(cluster, facts)| facts.file(cluster)).collect();
        let run =
            render::expand(&hazards, &prepared, &Arc::new(Observed::new(&files, "")?), &options);
        let mut is_settled = true;
        for (cluster, facts) in &mut facts {
            let asked = run.lookups.iter().filter(|(_, lookup)| lookup.cluster == **cluster);
            // One list for each namespace answers every question about a kind there.
            let wide = asked.map(|(_, lookup)| {
                ListScope::of(&lookup.query).query(&lookup.query.api_version, &lookup.query.kind)
            });
            let new: BTreeSet<Query> =
                wide.filter(|query| !facts.asked.contains_key(query)).collect();
            is_settled &= new.is_empty();
            facts.read(
                new,
                &hazards,
                readers[cluster],
                &mut Findings { cluster, accepted, all },
            )?;
        }
        if is_settled {
            break run;
        }
    };
    if has_errors(&run.diagnostics) {
        return Err(run.diagnostics);
    }

    let elsewhere = run.lookups.iter().filter(|(_, lookup)| !readers.contains_key(&lookup.cluster));
    let elsewhere: BTreeSet<usize> = elsewhere.map(|(resource, _)| *resource).collect();
    // A cluster that is not read is reported as such, or was left out on purpose.
    for wait in run.waits.iter().filter(|wait| !elsewhere.contains(&wait.resource)) {
        let resource = &resources[wait.resource];
        let message = format!("its pack cannot judge it: {}", wait.reason);
        Findings { cluster: &resource.cluster, accepted, all }
            .hazard(HazardClass::Unread, Some(&resource.id), message)
            .by_hand("read the cluster itself, or add that to the dump");
    }
    let read = run.lookups.iter().filter(|(_, lookup)| readers.contains_key(&lookup.cluster));
    let judged = read
        .map(|(index, _)| &resources[*index])
        .chain(resources.iter().filter(|own| readers.contains_key(&own.cluster)));
    // In a fleet, one resource is in several clusters, and a diagnostic says which it is about.
    let by_name: BTreeMap<(String, Option<&SmolStr>), _> = judged
        .flat_map(|own| [None, Some(&own.cluster)].map(|cluster| ((own.title(), cluster), own)))
        .collect();
    // A fragment that the ordinary templates use too may repeat one of their warnings.
    let ordinary: BTreeSet<_> =
        rendering.remarks.iter().map(|remark| (&remark.subject, &remark.message)).collect();
    for stated in run.diagnostics.iter().chain(&run.failures) {
        let resource = stated.subject.as_deref().and_then(|subject| {
            by_name.get(&(subject.to_owned(), stated.clusters.as_ref().and_then(|all| all.first())))
        });
        let Some(resource) = resource else { continue };
        if ordinary.contains(&(&stated.subject, &stated.message)) {
            continue;
        }
        let field = stated.field.as_ref().map(ToString::to_string);
        let hint =
            stated.hints.first().cloned().or(field.as_ref().map(|field| format!("set {field}")));
        let written = resource.chain()[0];
        let message = if written.id == resource.id {
            stated.message.clone()
        } else {
            format!("in its {}, {}", resource.id, stated.message)
        };
        Findings { cluster: &resource.cluster, accepted, all }
            .hazard(HazardClass::Pack, Some(&written.id), message)
            .by_hand(hint.unwrap_or_else(|| "see the pack's manual".to_owned()))
            .field = field;
    }
    Ok(())
}

impl Facts {
    fn read(
        &mut self,
        queries: BTreeSet<Query>,
        project: &Project,
        reader: &dyn Reader,
        findings: &mut Findings,
    ) -> Result<(), Diagnostic> {
        let request = |query: &Query| {
            let mut mask = Mask::identity();
            let observes = project
                .packs
                .iter()
                .filter_map(|pack| pack.observed_kind(&query.api_version, &query.kind));
            observes.for_each(|observes| mask.extend(&observes.readable));
            ListRequest {
                kind: Kind::new(&query.api_version, &query.kind),
                versions: vec![query.api_version.clone()],
                scope: ListScope::of(query),
                keep: Keep::Fields(Arc::new(mask)),
            }
        };
        let requests: Vec<ListRequest> = queries.iter().map(request).collect();
        for ((query, request), answer) in
            queries.into_iter().zip(&requests).zip(reader.list_permitted(&requests)?)
        {
            let listing =
                answer.inspect_err(|_| reading::refused(request, findings)).unwrap_or_default();
            let key = |item: &Node| (query.api_version.clone(), ObjectId::of(item));
            for item in &listing.items {
                if item.has("status")
                    || !self.items.get(&key(item)).is_some_and(|known| known.has("status"))
                {
                    self.items.insert(key(item), item.clone());
                }
            }
            self.asked.insert(query, listing.is_known());
        }
        Ok(())
    }

    fn file(&self, cluster: &SmolStr) -> SnapshotFile {
        let covers =
            self.asked.iter().filter(|(_, is_known)| **is_known).map(|(query, _)| query.to_node());
        let snapshot = Node::object([
            ("apiVersion", OWN_API_VERSION.into()),
            ("kind", "Snapshot".into()),
            ("covers", Node::list(covers, Origin::NONE)),
            ("items", Node::list(self.items.values().cloned(), Origin::NONE)),
        ]);
        SnapshotFile::new(Some(cluster.clone()), vec![snapshot])
    }
}
