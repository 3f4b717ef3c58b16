//! Reads what a take-over touches: the rendered objects, their neighbours, and their owners.
//!
//! It asks namespace by namespace, so a team needs rights only in its own. What it may not read
//! there is a hazard. What it may not read elsewhere, such as webhooks, is a warning.

mod around;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_engine::project::Project;
use opless_engine::render::Rendering;
use opless_engine::snapshot::Mask;
use opless_kubernetes::object::{ObjectId, group_of};
use opless_kubernetes::schema::table;
use opless_kubernetes::sync::applier::Applier;
use smol_str::SmolStr;

use super::helm::HelmRelease;
use super::live::{LiveCluster, owner_id};
use super::report::{Findings, HazardClass};
use super::{references, waits};
use crate::observe::{self, Keep, Kind, ListRequest, ListScope, Reader};

/// The kinds among which an old owner's objects are looked for, besides those that the project
/// renders.
#[rustfmt::skip]
const NEIGHBOURS: [(&str, &[&str]); 7] = [
    ("v1", &["ConfigMap", "PersistentVolumeClaim", "Pod", "Secret", "Service", "ServiceAccount"]),
    ("apps/v1", &["DaemonSet", "Deployment", "StatefulSet"]),
    ("autoscaling/v2", &["HorizontalPodAutoscaler"]),
    ("batch/v1", &["CronJob", "Job"]),
    ("networking.k8s.io/v1", &["Ingress", "NetworkPolicy"]),
    ("policy/v1", &["PodDisruptionBudget"]),
    ("rbac.authorization.k8s.io/v1", &["Role", "RoleBinding"]),
];
/// Custom kinds that name ports, each with its versions. Most clusters lack some of them.
const NAMERS: [(&str, &[&str]); 4] = [
    ("HTTPRoute", &["gateway.networking.k8s.io/v1", "gateway.networking.k8s.io/v1beta1"]),
    ("GRPCRoute", &["gateway.networking.k8s.io/v1", "gateway.networking.k8s.io/v1alpha2"]),
    ("PodMonitor", &["monitoring.coreos.com/v1"]),
    ("ServiceMonitor", &["monitoring.coreos.com/v1"]),
];
/// What is kept of a neighbour. Of a Secret, a server sends only the first.
const FIELDS: [&str; 13] = [
    "metadata",
    "spec.defaultBackend",
    "spec.endpoints",
    "spec.ingress",
    "spec.podMetricsEndpoints",
    "spec.podSelector",
    "spec.ports",
    "spec.replicas",
    "spec.rules",
    "spec.scaleTargetRef",
    "spec.selector",
    "spec.template.metadata.labels",
    "status.phase",
];
const NAMESPACES: (&str, &str) = ("v1", "Namespace");
const CRDS: (&str, &str) = ("apiextensions.k8s.io/v1", "CustomResourceDefinition");

/// What it means if a request has no answer.
#[derive(Clone, Copy, PartialEq)]
enum IfUnanswered {
    Hazard,
    /// A dump cannot hold a kind of which the cluster has none.
    HazardIfRefused,
    Warning,
    WarningIfRefused,
    /// The caller reports it, if it matters.
    Nothing,
}

struct Reading<'a, 'b, 'c> {
    live: LiveCluster<'a>,
    reader: &'b dyn Reader,
    findings: &'b mut Findings<'c>,
    /// By the kinds that a dump lacks, whether that is a hazard.
    absent: BTreeMap<SmolStr, bool>,
    /// Those whose neighbours were read.
    namespaces: BTreeSet<SmolStr>,
}

/// Reads the cluster of `findings`.
pub fn read<'a>(
    project: &'a Project,
    rendering: &'a Rendering,
    reader: &dyn Reader,
    findings: &mut Findings,
) -> Result<LiveCluster<'a>, Diagnostic> {
    let cluster = findings.cluster;
    let manifests = rendering.of_cluster(cluster);
    let resources = rendering.resources.iter().filter(|resource| resource.cluster == *cluster);
    let live = LiveCluster {
        objects: BTreeMap::new(),
        manifests: BTreeMap::new(),
        resources: resources
            .map(|own| (own.id.clone(), own.node["apiVersion"].text().into()))
            .collect(),
        needs: Vec::new(),
        holders: BTreeSet::new(),
        old: BTreeSet::new(),
        versions: BTreeMap::new(),
        unknown: BTreeSet::new(),
        unseen: BTreeSet::new(),
        unserved: BTreeSet::new(),
        revisions: BTreeMap::new(),
        possible_revisions: BTreeMap::new(),
        trackers: BTreeMap::new(),
        sync_objects: BTreeMap::new(),
        idle_services: BTreeSet::new(),
        appliers: Applier::all(project.settings.sync.tool),
        of_other_units: of_other_units(project, rendering, cluster),
        project,
    };
    let mut reading =
        Reading { live, reader, findings, absent: BTreeMap::new(), namespaces: BTreeSet::new() };
    let rendered = manifests
        .iter()
        .map(|manifest| (manifest.key.id.clone(), manifest.node()["apiVersion"].text().into()));
    reading.named(rendered.collect(), IfUnanswered::Hazard)?;
    for manifest in manifests {
        let object = reading.live.of(manifest);
        let id = object.map_or_else(|| manifest.key.id.clone(), ObjectId::of);
        reading.live.needs.extend(references::of(&id, manifest.node(), object));
        let layout = rendering.layout();
        let sync_object = layout.sync_object_of(cluster, layout.unit_of(manifest));
        reading.live.sync_objects.extend(sync_object.map(|key| (id.clone(), &key.id)));
        reading.live.manifests.insert(id, manifest);
    }
    reading.neighbours(rendering)?;
    reading.needs()?;
    reading.webhooks()?;
    reading.releases()?;
    let holders = reading.holders()?;
    reading.owners()?;
    reading.trackers()?;
    reading.unread_holders(&holders);
    Ok(reading.finish())
}

fn of_other_units<'a>(
    project: &'a Project,
    rendering: &'a Rendering,
    cluster: &str,
) -> BTreeSet<&'a ObjectId> {
    let ledgers = [&*project.ledger, &rendering.settlement.ledger];
    let entries =
        ledgers.into_iter().filter_map(|it| it.pages.get(cluster)).flat_map(|it| &it.entries);
    let others = entries.filter(|(_, entry)| !project.settings.selects_named(&entry.unit));
    others.map(|(id, _)| id).collect()
}

impl<'a> Reading<'a, '_, '_> {
    fn named(
        &mut self,
        objects: BTreeMap<ObjectId, SmolStr>,
        if_unanswered: IfUnanswered,
    ) -> Result<(), Diagnostic> {
        let mut by_namespace = BTreeMap::<&SmolStr, Vec<(&ObjectId, &str)>>::new();
        objects.iter().for_each(|(id, version)| {
            by_namespace.entry(&id.namespace).or_default().push((id, version))
        });
        let requests = by_namespace
            .into_values()
            .flat_map(|objects| observe::whole_objects(objects.into_iter()));
        self.ask(requests.collect(), if_unanswered)
    }

    fn neighbours(&mut self, rendering: &Rendering) -> Result<(), Diagnostic> {
        let live = &self.live;
        let keep = keep(&FIELDS);
        let each = |(version, kinds): &(&'static str, &'static [&'static str])| {
            kinds.iter().map(|kind| (*version, *kind)).collect::<Vec<_>>()
        };

        let releases: BTreeSet<HelmRelease> =
            live.taken_over().filter_map(|(_, object)| HelmRelease::of(object)).collect();
        let namespaces = live.manifests.keys().chain(live.resources.keys()).map(|id| &id.namespace);
        let namespaces = namespaces.chain(releases.iter().map(|release| &release.namespace));
        self.namespaces = namespaces.filter(|namespace| !namespace.is_empty()).cloned().collect();
        let rendered = rendering
            .of_cluster(self.findings.cluster)
            .iter()
            .filter(|own| !own.key.id.namespace.is_empty());
        let rendered = rendered
            .map(|manifest| (manifest.node()["apiVersion"].text(), manifest.key.id.kind.as_str()));
        let waits = waits::with_kinds(live.project, rendering, self.findings.cluster);
        let awaited = waits.into_iter().flat_map(|(_, kinds)| kinds);
        let awaited =
            awaited.map(|entry| (entry.api_version.text.as_str(), entry.kind.text.as_str()));
        let awaited = awaited
            .filter(|(version, kind)| table::kind(version, kind).is_some_and(|it| it.namespaced));
        let kinds: BTreeMap<Kind, (&str, &str)> =
            (rendered.chain(awaited).chain(NEIGHBOURS.iter().flat_map(each)))
                .map(|(version, kind)| (Kind::new(version, kind), (version, kind)))
                .collect();
        let (mut near, mut namers) = (Vec::new(), Vec::new());
        for namespace in &self.namespaces {
            near.extend(kinds.values().map(|kind| request(*kind, within(namespace), &keep)));
            namers.extend(NAMERS.map(|(kind, versions)| ListRequest {
                versions: versions.iter().map(|version| (*version).into()).collect(),
                ..request((versions[0], kind), within(namespace), &keep)
            }));
        }
        namers.retain(|request| !kinds.contains_key(&request.kind));
        self.ask(near, IfUnanswered::HazardIfRefused)?;
        self.ask(namers, IfUnanswered::WarningIfRefused)
    }

    /// The classes and issuers. `needs` reports those that cannot be read.
    fn needs(&mut self) -> Result<(), Diagnostic> {
        let live = &self.live;
        let wanted = live.needs.iter().filter(|need| !live.manifests.contains_key(&need.id));
        let wanted = wanted.filter_map(|need| Some((need.id.clone(), need.api_version.clone()?)));
        self.named(wanted.collect(), IfUnanswered::Nothing)
    }

    /// The Namespaces, and the CRDs if a custom kind is rendered. Gives the kinds that it asked
    /// for.
    fn holders(&mut self) -> Result<Vec<Kind>, Diagnostic> {
        let held = || self.live.manifests.keys();
        let namespaces: BTreeSet<SmolStr> =
            held().map(|id| id.namespace.clone()).filter(|it| !it.is_empty()).collect();
        let mut kinds: BTreeSet<Kind> = held().map(Kind::of_id).collect();
        kinds.retain(|kind| table::kind_in_group(&kind.group, &kind.name).is_none());
        let keep = keep(&["metadata", "spec.group", "spec.names.kind"]);
        let wanted =
            [(!namespaces.is_empty()).then_some(NAMESPACES), (!kinds.is_empty()).then_some(CRDS)];
        let requests: Vec<_> = wanted
            .into_iter()
            .flatten()
            .map(|kind| request(kind, ListScope::default(), &keep))
            .collect();
        let asked = requests.iter().map(|request| request.kind.clone()).collect();
        self.ask(requests, IfUnanswered::Nothing)?;

        let holds = |(id, object): &(&ObjectId, &Node)| match (
            object["apiVersion"].text(),
            id.kind.as_str(),
        ) {
            NAMESPACES => namespaces.contains(&id.name),
            CRDS => {
                let spec = &object["spec"];
                kinds.contains(&Kind {
                    group: spec["group"].text().into(),
                    name: spec["names"]["kind"].text().into(),
                })
            }
            _ => false,
        };
        self.live.holders =
            self.live.objects.iter().filter(holds).map(|(id, _)| id.clone()).collect();
        Ok(asked)
    }

    /// Only an owner without a namespace can own a holder, so without one nothing needs to be known
    /// of their `kinds`.
    fn unread_holders(&mut self, kinds: &[Kind]) {
        let live = &self.live;
        let may_exist =
            |id: &ObjectId| live.objects.contains_key(id) || self.absent.contains_key(&id.kind);
        let Some(owner) = live.old.iter().find(|id| id.namespace.is_empty() && may_exist(id))
        else {
            return;
        };
        for kind in kinds
            .iter()
            .filter(|kind| live.unknown.contains(&((*kind).clone(), SmolStr::default())))
        {
            let message = format!(
                "it may own a {} that holds rendered objects, and that kind was not read",
                kind.name
            );
            let hint = "add that kind to the dump, or use an account that may list it";
            self.findings.hazard(HazardClass::Unread, Some(owner), message).by_hand(hint);
        }
    }

    /// The resources as the cluster has them, and the owners of what is rendered, is used or holds
    /// those. Then the owners of those owners.
    fn owners(&mut self) -> Result<(), Diagnostic> {
        let mut wanted = self.live.resources.clone();
        loop {
            let live = &self.live;
            let used = live.needs.iter().map(|need| &need.id).chain(&live.holders);
            let owned = live.manifests.keys().chain(used).chain(&live.old);
            for object in owned.filter_map(|id| live.objects.get(id)) {
                for reference in object["metadata"]["ownerReferences"].items() {
                    let version = reference["apiVersion"].text();
                    // The data of a Secret is read only if the project renders it.
                    if table::kind_in_group(group_of(version), reference["kind"].text()).is_none() {
                        wanted.insert(owner_id(reference, object), version.into());
                    }
                }
            }
            let mut unread = wanted.clone();
            unread.retain(|id, _| {
                !(live.versions.contains_key(id)
                    || live.objects.contains_key(id)
                    || live.manifests.contains_key(id))
            });
            self.live.versions = wanted.clone();
            self.named(unread, IfUnanswered::Warning)?;
            let old = self.live.old_owners();
            if old == self.live.old {
                return Ok(());
            }
            self.live.old = old;
        }
    }

    /// Adds the answers to the objects.
    fn ask(
        &mut self,
        requests: Vec<ListRequest>,
        if_unanswered: IfUnanswered,
    ) -> Result<(), Diagnostic> {
        for object in self.fetch(requests, if_unanswered)? {
            self.live.objects.entry(ObjectId::of(&object)).or_insert(object);
        }
        Ok(())
    }

    fn fetch(
        &mut self,
        requests: Vec<ListRequest>,
        if_unanswered: IfUnanswered,
    ) -> Result<Vec<Node>, Diagnostic> {
        let mut objects = Vec::new();
        for (request, answer) in requests.iter().zip(self.reader.list_permitted(&requests)?) {
            let namespace = request.scope.namespace.clone().unwrap_or_default();
            let listing = match answer {
                Ok(listing) if listing.is_known() => listing,
                unanswered => {
                    self.unanswered(request, unanswered.is_err(), if_unanswered);
                    self.live.unknown.insert((request.kind.clone(), namespace));
                    continue;
                }
            };
            if listing.is_unserved(&request.versions[0]) {
                self.live.unserved.insert((request.versions[0].clone(), request.kind.name.clone()));
            }
            let is_seen = listing.namespaces.as_ref().is_none_or(|seen| seen.contains(&namespace));
            if !is_seen && !namespace.is_empty() {
                self.live.unseen.insert(namespace);
            }
            objects.extend(listing.items);
        }
        Ok(objects)
    }

    /// Unless the request `is_refused`, a dump lacks its kind.
    fn unanswered(&mut self, request: &ListRequest, is_refused: bool, meaning: IfUnanswered) {
        match (meaning, is_refused) {
            (IfUnanswered::Nothing, _) | (IfUnanswered::WarningIfRefused, false) => {}
            (_, false) => {
                *self.absent.entry(request.kind.name.clone()).or_default() |=
                    meaning == IfUnanswered::Hazard;
            }
            (IfUnanswered::Warning | IfUnanswered::WarningIfRefused, true) => {
                let warning = Diagnostic::warning(refusal(request, self.findings.cluster));
                self.findings.all.remarks.push(warning.hint("nothing of that kind is judged"));
            }
            (IfUnanswered::Hazard | IfUnanswered::HazardIfRefused, true) => {
                refused(request, self.findings)
            }
        }
    }

    fn finish(self) -> LiveCluster<'a> {
        let kinds = |is_hazard: bool| {
            let kinds = self
                .absent
                .iter()
                .filter(|(_, own)| **own == is_hazard)
                .map(|(kind, _)| kind.as_str());
            Some(kinds.collect::<Vec<_>>().join(", ")).filter(|kinds| !kinds.is_empty())
        };
        let cluster = self.findings.cluster;
        if let Some(kinds) = kinds(true) {
            let message =
                format!("the dump holds none of these kinds, which the manifests have: {kinds}");
            let hint = "add them to the dump; a dump cannot show that there are none, so then \
                 read the cluster itself";
            self.findings.hazard(HazardClass::Unread, None, message).by_hand(hint);
        }
        if let Some(kinds) = kinds(false) {
            let warning = Diagnostic::warning(format!(
                "the dump of cluster {cluster} holds none of these kinds: {kinds}"
            ));
            self.findings.all.remarks.push(warning.hint("nothing of those kinds is judged"));
        }
        let has_managers = |object: &Node| object["metadata"].has("managedFields");
        if self.live.taken_over().next().is_some() && !self.live.objects.values().any(has_managers)
        {
            let message = "nothing says who manages the fields, so none can tell which would go";
            let hint = "make the dump with `--show-managed-fields`";
            self.findings.hazard(HazardClass::Unread, None, message).by_hand(hint);
        }
        self.live
    }
}

fn within(namespace: &SmolStr) -> ListScope {
    ListScope { namespace: Some(namespace.clone()), ..ListScope::default() }
}

/// An object's identity and labels, and `fields`.
pub fn keep(fields: &[&str]) -> Keep {
    let mut mask = Mask::identity();
    fields.iter().for_each(|field| _ = mask.add(field));
    Keep::Fields(Arc::new(mask))
}

pub fn request((api_version, kind): (&str, &str), scope: ListScope, keep: &Keep) -> ListRequest {
    ListRequest {
        kind: Kind::new(api_version, kind),
        versions: vec![api_version.into()],
        scope,
        keep: keep.clone(),
    }
}

fn refusal(request: &ListRequest, cluster: &str) -> String {
    let place = request
        .scope
        .namespace
        .as_ref()
        .map_or(String::new(), |own| format!(" in the namespace {own}"));
    format!("this account may not list the kind {}{place} of cluster {cluster}", request.kind.name)
}

pub fn refused(request: &ListRequest, findings: &mut Findings) {
    let hint = "use an account that may; until then, nothing says that the switch is safe";
    findings.hazard(HazardClass::Unread, None, refusal(request, findings.cluster)).by_hand(hint);
}
