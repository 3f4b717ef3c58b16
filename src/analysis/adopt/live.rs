//! Reads what a take-over touches: the rendered objects, their neighbours, and their owners.
//!
//! It asks namespace by namespace, so a team needs rights only in its own. What it may not read is a hazard.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use smol_str::SmolStr;

use super::needs::{self, Need};
use super::owners::{self, Release};
use super::{Class, Findings};
use crate::analysis::drift;
use crate::analysis::observe::{self, Keep, Kind, Reader, Request, Scope};
use crate::data::diagnostic::Diagnostic;
use crate::data::node::Node;
use crate::engine::project::Project;
use crate::engine::render::{Manifest, Rendering};
use crate::engine::snapshot::Mask;
use crate::kubernetes::object::{ObjectId, group_of};
use crate::kubernetes::schema::table;

/// The kinds among which an old owner's objects are looked for, besides those that the project renders.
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
/// The same for a Helm release, which unlike a resource in a namespace can own what is cluster-wide.
const CLUSTER_WIDE: [(&str, &[&str]); 2] = [
    ("admissionregistration.k8s.io/v1", &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]),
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

pub struct Live<'a> {
    /// Whole, if a manifest has its identity.
    pub objects: BTreeMap<ObjectId, Node>,
    /// By the identity that each has in the cluster, or else by its own.
    pub manifests: BTreeMap<ObjectId, &'a Manifest>,
    /// The project's resources, each with its `apiVersion`.
    pub resources: BTreeMap<ObjectId, SmolStr>,
    /// The objects that a waiting template will give, each with what it waits for.
    pub awaited: BTreeMap<ObjectId, &'a str>,
    /// What the manifests refer to.
    pub needs: Vec<Need>,
    /// The Namespaces and CRDs whose deletion would delete a rendered object.
    pub holders: BTreeSet<ObjectId>,
    /// The old owners: the project's resources, and whatever else owns a rendered object.
    pub old: BTreeSet<ObjectId>,
    /// The `apiVersion` of each resource, and of each owner of a custom kind.
    pub versions: BTreeMap<ObjectId, SmolStr>,
    /// The kinds, each in a namespace, that could not be read.
    unknown: BTreeSet<(Kind, SmolStr)>,
    project: &'a Project,
}

/// What it means if a request has no answer.
#[derive(Clone, Copy, PartialEq)]
enum Gap {
    Hazard,
    /// A dump cannot hold a kind of which the cluster has none.
    HazardIfRefused,
    Warning,
    /// The caller says.
    Open,
}

struct Reading<'a, 'b, 'c> {
    live: Live<'a>,
    reader: &'b dyn Reader,
    findings: &'b mut Findings<'c>,
    /// By the kinds that a dump lacks, whether that is a hazard.
    absent: BTreeMap<SmolStr, bool>,
}

impl<'a> Live<'a> {
    pub fn read(
        project: &'a Project,
        rendering: &'a Rendering,
        reader: &dyn Reader,
        findings: &mut Findings,
    ) -> Result<Live<'a>, Diagnostic> {
        let (cluster, manifests) = (findings.cluster, rendering.of_cluster(findings.cluster));
        let resources = rendering.resources.iter().filter(|resource| resource.cluster == *cluster);
        let awaited = rendering.waits.iter().filter(|wait| wait.holds()).flat_map(|wait| {
            wait.prospects.iter().filter_map(|prospect| Some((prospect.exact()?, wait.reason.as_str())))
        });
        let live = Live {
            objects: BTreeMap::new(),
            manifests: BTreeMap::new(),
            resources: resources.map(|own| (own.id.clone(), own.node["apiVersion"].text().into())).collect(),
            awaited: awaited.filter(|((own, _), _)| own == cluster).map(|((_, id), reason)| (id, reason)).collect(),
            needs: manifests.iter().flat_map(needs::of).collect(),
            holders: BTreeSet::new(),
            old: BTreeSet::new(),
            versions: BTreeMap::new(),
            unknown: BTreeSet::new(),
            project,
        };
        let mut reading = Reading { live, reader, findings, absent: BTreeMap::new() };
        let rendered =
            manifests.iter().map(|manifest| (manifest.id.clone(), manifest.node["apiVersion"].text().into()));
        reading.named(rendered.collect(), Gap::Hazard)?;
        for manifest in manifests {
            let id = reading.live.of(manifest).map_or_else(|| manifest.id.clone(), ObjectId::of);
            reading.live.manifests.insert(id, manifest);
        }
        reading.neighbours(rendering)?;
        let holders = reading.holders()?;
        reading.owners()?;
        reading.live.old = owners::old(&reading.live);
        reading.unread_holders(&holders);
        Ok(reading.finish())
    }

    /// The live object of `manifest`.
    pub fn of(&self, manifest: &Manifest) -> Option<&Node> {
        drift::places(manifest, self.project).find_map(|id| self.objects.get(&id))
    }

    /// The rendered objects that exist.
    pub fn taken_over(&self) -> impl Iterator<Item = (&ObjectId, &Node)> {
        self.manifests.keys().filter_map(|id| self.objects.get_key_value(id))
    }

    /// Whether `id` would be among the objects if it existed.
    pub fn is_known(&self, id: &ObjectId) -> bool {
        !self.unknown.contains(&(Kind::of_id(id), id.namespace.clone()))
    }
}

impl<'a> Reading<'a, '_, '_> {
    fn named(&mut self, objects: BTreeMap<ObjectId, SmolStr>, gap: Gap) -> Result<(), Diagnostic> {
        let mut by_namespace = BTreeMap::<&SmolStr, Vec<(&ObjectId, &str)>>::new();
        objects.iter().for_each(|(id, version)| by_namespace.entry(&id.namespace).or_default().push((id, version)));
        let requests = by_namespace.into_values().flat_map(|objects| observe::whole_objects(objects.into_iter()));
        self.ask(requests.collect(), gap)
    }

    fn neighbours(&mut self, rendering: &Rendering) -> Result<(), Diagnostic> {
        let (live, keep) = (&self.live, keep(&FIELDS));
        let request = |kind: (&str, &str), scope: Scope| request(kind, scope, &keep);
        let each = |(version, kinds): &(&'static str, &'static [&'static str])| {
            kinds.iter().map(|kind| (*version, *kind)).collect::<Vec<_>>()
        };

        let releases: BTreeSet<Release> = live.taken_over().filter_map(|(_, object)| Release::of(object)).collect();
        let namespaces =
            live.manifests.keys().chain(live.resources.keys()).chain(live.awaited.keys()).map(|id| &id.namespace);
        let namespaces: BTreeSet<&SmolStr> = namespaces.chain(releases.iter().map(|own| &own.namespace)).collect();
        let rendered = rendering.of_cluster(self.findings.cluster).iter().filter(|own| !own.id.namespace.is_empty());
        let rendered = rendered.map(|manifest| (manifest.node["apiVersion"].text(), manifest.id.kind.as_str()));
        let kinds: BTreeMap<Kind, (&str, &str)> = (rendered.chain(NEIGHBOURS.iter().flat_map(each)))
            .map(|(version, kind)| (Kind::new(version, kind), (version, kind)))
            .collect();
        let mut near = Vec::new();
        for namespace in namespaces.into_iter().filter(|namespace| !namespace.is_empty()) {
            let scope = Scope { namespace: Some(namespace.clone()), ..Scope::default() };
            near.extend(kinds.values().map(|kind| request(*kind, scope.clone())));
        }
        let helms = Scope { labels: vec![("app.kubernetes.io/managed-by".into(), "Helm".into())], ..Scope::default() };
        let wide = CLUSTER_WIDE.iter().filter(|_| !releases.is_empty()).flat_map(each);
        let wide = wide.map(|kind| request(kind, helms.clone())).collect();
        let class = |need: &Need| {
            let (version, ..) = needs::CLASSES.iter().find(|(_, kind, _)| need.id.kind == *kind)?;
            Some((need.id.clone(), SmolStr::from(*version)))
        };
        let classes = live.needs.iter().filter_map(class).collect();
        self.ask(near, Gap::HazardIfRefused)?;
        self.named(classes, Gap::Warning)?;
        self.ask(wide, Gap::Warning)?;

        let unknown = self.live.needs.iter().filter(|need| !self.live.is_known(&need.id) && !need.is_optional);
        for kind in unknown.map(|need| &need.id.kind) {
            self.absent.entry(kind.clone()).and_modify(|is_hazard| *is_hazard = true);
        }
        Ok(())
    }

    /// The Namespaces, and the CRDs if a custom kind is rendered. Gives the kinds that it asked for.
    fn holders(&mut self) -> Result<Vec<Kind>, Diagnostic> {
        let held = || self.live.manifests.keys().chain(self.live.awaited.keys());
        let namespaces: BTreeSet<SmolStr> = held().map(|id| id.namespace.clone()).filter(|it| !it.is_empty()).collect();
        let mut kinds: BTreeSet<Kind> = held().map(Kind::of_id).collect();
        kinds.retain(|kind| table::kind_in_group(&kind.group, &kind.name).is_none());
        let keep = keep(&["metadata", "spec.group", "spec.names.kind"]);
        let wanted = [(!namespaces.is_empty()).then_some(NAMESPACES), (!kinds.is_empty()).then_some(CRDS)];
        let requests: Vec<_> =
            wanted.into_iter().flatten().map(|kind| request(kind, Scope::default(), &keep)).collect();
        let asked = requests.iter().map(|request| request.kind.clone()).collect();
        self.ask(requests, Gap::Open)?;

        let holds = |(id, object): &(&ObjectId, &Node)| match (object["apiVersion"].text(), id.kind.as_str()) {
            NAMESPACES => namespaces.contains(&id.name),
            CRDS => {
                let spec = &object["spec"];
                kinds.contains(&Kind { group: spec["group"].text().into(), name: spec["names"]["kind"].text().into() })
            }
            _ => false,
        };
        self.live.holders = self.live.objects.iter().filter(holds).map(|(id, _)| id.clone()).collect();
        Ok(asked)
    }

    /// Only an owner without a namespace can own a holder, so without one nothing needs to be known of their `kinds`.
    fn unread_holders(&mut self, kinds: &[Kind]) {
        let live = &self.live;
        let may_exist = |id: &ObjectId| live.objects.contains_key(id) || self.absent.contains_key(&id.kind);
        let Some(owner) = live.old.iter().find(|id| id.namespace.is_empty() && may_exist(id)) else { return };
        for kind in kinds.iter().filter(|kind| live.unknown.contains(&((*kind).clone(), SmolStr::default()))) {
            let message = format!("it may own a {} that holds rendered objects, and that kind was not read", kind.name);
            let hint = "add that kind to the dump, or use an account that may list it";
            self.findings.hazard(Class::Unread, Some(owner), message, Some(hint));
        }
    }

    /// The resources as the cluster has them, and the owners of what is rendered, is used or holds those.
    fn owners(&mut self) -> Result<(), Diagnostic> {
        let live = &self.live;
        let used = live.needs.iter().map(|need| &need.id).chain(&live.holders).filter_map(|id| live.objects.get(id));
        let mut wanted = live.resources.clone();
        for object in live.taken_over().map(|(_, object)| object).chain(used) {
            for reference in object["metadata"]["ownerReferences"].items() {
                let (version, kind) = (reference["apiVersion"].text(), reference["kind"].text());
                // The data of a Secret is read only if the project renders it.
                if table::kind_in_group(group_of(version), kind).is_none() {
                    wanted.insert(owners::owner_id(reference, object), version.into());
                }
            }
        }
        let mut unread = wanted.clone();
        unread.retain(|id, _| !live.objects.contains_key(id) && !live.manifests.contains_key(id));
        self.live.versions = wanted;
        self.named(unread, Gap::Warning)
    }

    fn ask(&mut self, requests: Vec<Request>, gap: Gap) -> Result<(), Diagnostic> {
        for (request, answer) in requests.iter().zip(self.reader.list_permitted(&requests)?) {
            let namespace = request.scope.namespace.clone().unwrap_or_default();
            match answer {
                Ok(listing) if listing.is_known() => {
                    // A dump answers for every namespace at once.
                    let is_asked = |id: &ObjectId| namespace.is_empty() || [&*namespace, ""].contains(&&*id.namespace);
                    for (id, item) in listing.items.into_iter().map(|item| (ObjectId::of(&item), item)) {
                        if is_asked(&id) {
                            self.live.objects.entry(id).or_insert(item);
                        }
                    }
                    continue;
                }
                _ if gap == Gap::Open => {}
                Ok(_) => *self.absent.entry(request.kind.name.clone()).or_default() |= gap == Gap::Hazard,
                Err(_) if gap == Gap::Warning => {
                    let warning = Diagnostic::warning(refusal(request, self.findings.cluster));
                    self.findings
                        .all
                        .remarks
                        .push(warning.hint("whatever the old owner left of that kind is not shown"));
                }
                Err(_) => refused(request, self.findings),
            }
            self.live.unknown.insert((request.kind.clone(), namespace));
        }
        Ok(())
    }

    fn finish(self) -> Live<'a> {
        let kinds = |is_hazard: bool| {
            let kinds = self.absent.iter().filter(|(_, own)| **own == is_hazard).map(|(kind, _)| kind.as_str());
            Some(kinds.collect::<Vec<_>>().join(", ")).filter(|kinds| !kinds.is_empty())
        };
        let cluster = self.findings.cluster;
        if let Some(kinds) = kinds(true) {
            let message = format!("the dump holds none of these kinds, which the manifests have or use: {kinds}");
            let hint = "add them to the dump; a dump cannot show that there are none, so then read the cluster itself";
            self.findings.hazard(Class::Unread, None, message, Some(hint));
        }
        if let Some(kinds) = kinds(false) {
            let warning =
                Diagnostic::warning(format!("the dump of cluster {cluster} holds none of these kinds: {kinds}"));
            self.findings.all.remarks.push(warning.hint("whatever the old owner left of those kinds is not shown"));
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

pub fn request((api_version, kind): (&str, &str), scope: Scope, keep: &Keep) -> Request {
    Request { kind: Kind::new(api_version, kind), versions: vec![api_version.into()], scope, keep: keep.clone() }
}

fn refusal(request: &Request, cluster: &str) -> String {
    let place = request.scope.namespace.as_ref().map_or(String::new(), |own| format!(" in the namespace {own}"));
    format!("this account may not list the kind {}{place} of cluster {cluster}", request.kind.name)
}

pub fn refused(request: &Request, findings: &mut Findings) {
    let hint = "use an account that may; until then, nothing says that the switch is safe";
    findings.hazard(Class::Unread, None, refusal(request, findings.cluster), Some(hint));
}
