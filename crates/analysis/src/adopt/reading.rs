//! Reads what a take-over touches: the rendered objects, their neighbours, and their owners.
//!
//! It asks namespace by namespace, so a team needs rights only in its own. What it may not read is
//! a hazard.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_engine::project::Project;
use opless_engine::render::Rendering;
use opless_engine::snapshot::Mask;
use opless_kubernetes::object::{ObjectId, group_of};
use opless_kubernetes::schema::table;
use smol_str::SmolStr;

use super::helm::HelmRelease;
use super::live::{LiveCluster, owner_id};
use super::references::{self, Need};
use super::report::{Findings, HazardClass};
use super::waits;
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
/// The same for a Helm release, which unlike a resource in a namespace can own what is
/// cluster-wide.
const CLUSTER_WIDE: [(&str, &[&str]); 2] = [
    (
        "admissionregistration.k8s.io/v1",
        &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"],
    ),
    ("rbac.authorization.k8s.io/v1", &["ClusterRole", "ClusterRoleBinding"]),
];
/// What is kept of a neighbour. Of a Secret, a server sends only the first.
const FIELDS: [&str; 6] = [
    "metadata",
    "spec.replicas",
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
    /// The caller reports it, if it matters.
    Nothing,
}

struct Reading<'a, 'b, 'c> {
    live: LiveCluster<'a>,
    reader: &'b dyn Reader,
    findings: &'b mut Findings<'c>,
    /// By the kinds that a dump lacks, whether that is a hazard.
    absent: BTreeMap<SmolStr, bool>,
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
        needs: manifests.iter().flat_map(references::of).collect(),
        holders: BTreeSet::new(),
        old: BTreeSet::new(),
        versions: BTreeMap::new(),
        unknown: BTreeSet::new(),
        project,
    };
    let mut reading = Reading { live, reader, findings, absent: BTreeMap::new() };
    let rendered = manifests
        .iter()
        .map(|manifest| (manifest.key.id.clone(), manifest.node()["apiVersion"].text().into()));
    reading.named(rendered.collect(), IfUnanswered::Hazard)?;
    for manifest in manifests {
        let id = reading.live.of(manifest).map_or_else(|| manifest.key.id.clone(), ObjectId::of);
        reading.live.manifests.insert(id, manifest);
    }
    reading.neighbours(rendering)?;
    let holders = reading.holders()?;
    reading.owners()?;
    reading.live.old = reading.live.old_owners();
    reading.unread_holders(&holders);
    Ok(reading.finish())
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
        let request = |kind: (&str, &str), scope: ListScope| request(kind, scope, &keep);
        let each = |(version, kinds): &(&'static str, &'static [&'static str])| {
            kinds.iter().map(|kind| (*version, *kind)).collect::<Vec<_>>()
        };

        let releases: BTreeSet<HelmRelease> =
            live.taken_over().filter_map(|(_, object)| HelmRelease::of(object)).collect();
        let namespaces = live.manifests.keys().chain(live.resources.keys()).map(|id| &id.namespace);
        let namespaces: BTreeSet<&SmolStr> =
            namespaces.chain(releases.iter().map(|own| &own.namespace)).collect();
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
        let mut near = Vec::new();
        for namespace in namespaces.into_iter().filter(|namespace| !namespace.is_empty()) {
            let scope = ListScope { namespace: Some(namespace.clone()), ..ListScope::default() };
            near.extend(kinds.values().map(|kind| request(*kind, scope.clone())));
        }
        let helms = ListScope {
            labels: vec![("app.kubernetes.io/managed-by".into(), "Helm".into())],
            ..ListScope::default()
        };
        let mut wide = Vec::new();
        if !releases.is_empty() {
            wide.extend(
                CLUSTER_WIDE.iter().flat_map(each).map(|kind| request(kind, helms.clone())),
            );
        }
        let class = |need: &Need| {
            let (version, ..) =
                references::CLASSES.iter().find(|(_, kind, _)| need.id.kind == *kind)?;
            Some((need.id.clone(), SmolStr::from(*version)))
        };
        let classes = live.needs.iter().filter_map(class).collect();
        self.ask(near, IfUnanswered::HazardIfRefused)?;
        self.named(classes, IfUnanswered::Warning)?;
        self.ask(wide, IfUnanswered::Warning)?;

        let unknown = self
            .live
            .needs
            .iter()
            .filter(|need| !self.live.is_known(&need.id) && !need.is_optional);
        for kind in unknown.map(|need| &need.id.kind) {
            self.absent.entry(kind.clone()).and_modify(|is_hazard| *is_hazard = true);
        }
        Ok(())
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
            self.findings.hazard(HazardClass::Unread, Some(owner), message, Some(hint));
        }
    }

    /// The resources as the cluster has them, and the owners of what is rendered, is used or holds
    /// those.
    fn owners(&mut self) -> Result<(), Diagnostic> {
        let live = &self.live;
        let used = live
            .needs
            .iter()
            .map(|need| &need.id)
            .chain(&live.holders)
            .filter_map(|id| live.objects.get(id));
        let mut wanted = live.resources.clone();
        for object in live.taken_over().map(|(_, object)| object).chain(used) {
            for reference in object["metadata"]["ownerReferences"].items() {
                let version = reference["apiVersion"].text();
                let kind = reference["kind"].text();
                // The data of a Secret is read only if the project renders it.
                if table::kind_in_group(group_of(version), kind).is_none() {
                    wanted.insert(owner_id(reference, object), version.into());
                }
            }
        }
        let mut unread = wanted.clone();
        unread.retain(|id, _| !live.objects.contains_key(id) && !live.manifests.contains_key(id));
        self.live.versions = wanted;
        self.named(unread, IfUnanswered::Warning)
    }

    fn ask(
        &mut self,
        requests: Vec<ListRequest>,
        if_unanswered: IfUnanswered,
    ) -> Result<(), Diagnostic> {
        for (request, answer) in requests.iter().zip(self.reader.list_permitted(&requests)?) {
            let namespace = request.scope.namespace.clone().unwrap_or_default();
            match answer {
                Ok(listing) if listing.is_known() => {
                    // A dump answers for every namespace at once.
                    let is_asked = |id: &ObjectId| {
                        namespace.is_empty() || [&*namespace, ""].contains(&&*id.namespace)
                    };
                    for (id, item) in
                        listing.items.into_iter().map(|item| (ObjectId::of(&item), item))
                    {
                        if is_asked(&id) {
                            self.live.objects.entry(id).or_insert(item);
                        }
                    }
                    continue;
                }
                _ if if_unanswered == IfUnanswered::Nothing => {}
                Ok(_) => {
                    *self.absent.entry(request.kind.name.clone()).or_default() |=
                        if_unanswered == IfUnanswered::Hazard
                }
                Err(_) if if_unanswered == IfUnanswered::Warning => {
                    let warning = Diagnostic::warning(refusal(request, self.findings.cluster));
                    self.findings.all.remarks.push(
                        warning.hint("whatever the old owner left of that kind is not shown"),
                    );
                }
                Err(_) => refused(request, self.findings),
            }
            self.live.unknown.insert((request.kind.clone(), namespace));
        }
        Ok(())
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
            let message = format!(
                "the dump holds none of these kinds, which the manifests have or use: {kinds}"
            );
            let hint = "add them to the dump; a dump cannot show that there are none, so then \
                 read the cluster itself";
            self.findings.hazard(HazardClass::Unread, None, message, Some(hint));
        }
        if let Some(kinds) = kinds(false) {
            let warning = Diagnostic::warning(format!(
                "the dump of cluster {cluster} holds none of these kinds: {kinds}"
            ));
            self.findings
                .all
                .remarks
                .push(warning.hint("whatever the old owner left of those kinds is not shown"));
        }
        self.live
    }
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
    findings.hazard(HazardClass::Unread, None, refusal(request, findings.cluster), Some(hint));
}
