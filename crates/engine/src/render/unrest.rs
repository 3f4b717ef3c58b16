//! Finds what would keep the loop from settling.
//!
//! Only a few kinds can. They are found by their place in apply order, so a project with none of
//! them pays nothing.

use opless_data::diagnostic::{Diagnostic, Diagnostics, Report};
use opless_data::node::{Node, Step};
use opless_kubernetes::object::{ObjectId, group_of};
use opless_kubernetes::sync::unrest::{self, Rerun};
use opless_kubernetes::sync::{Tool, hooks};
use rustc_hash::FxHashMap;

use super::{Manifest, Resource, order, verdict};
use crate::project::{ClusterProject, Project, Target};
use crate::snapshot::Query;
use crate::template::Lookup;

/// The labels that a server gives a Job, with its name as their value.
const NAME_LABELS: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];

const RENAME: &str = "remove the annotation, and give the Job a new name whenever it must run";
const REMOVE_TTL: &str = "remove the field. The sync deletes a Job once it is no longer rendered";
const UNDONE: &str = "is written by a controller, and each sync would undo that";

/// Whether [`check`] reads the manifests of this kind, which must then keep their trees.
pub(super) fn reads(kind: &str) -> bool {
    matches!(kind, "Job" | "HorizontalPodAutoscaler" | "ClusterRole" | "Endpoints")
}

/// `manifests` must be sorted. `lookups` must have all that ask for a Job.
pub(super) fn check(
    project: &Project,
    resources: &[Resource],
    mut manifests: &[Manifest],
    lookups: &[(usize, Lookup)],
) -> Diagnostics {
    let mut found = Vec::new();
    while let Some(first) = manifests.first() {
        let cluster = &first.key.cluster;
        let (same, rest) =
            manifests.split_at(manifests.partition_point(|it| it.key.cluster == *cluster));
        let synced = Synced { own: project.of(cluster), resources, manifests: same };
        let own = [synced.jobs(lookups), synced.autoscalers(), synced.roles(), synced.endpoints()];
        found.extend(own.into_iter().flatten().map(|it| project.settings.in_cluster(it, cluster)));
        manifests = rest;
    }
    found
}

/// What one cluster is given.
struct Synced<'a> {
    own: ClusterProject<'a>,
    resources: &'a [Resource],
    manifests: &'a [Manifest],
}

impl<'a> Synced<'a> {
    fn tools(&self) -> &'a [Tool] {
        self.own.project.settings.sync.tools()
    }

    fn names_no_tool(&self) -> bool {
        self.own.project.settings.sync.tool.is_none()
    }

    /// Sorted by namespace and name.
    fn of_kind(&self, group: &str, kind: &str) -> &'a [Manifest] {
        let any = ObjectId {
            group: group.into(),
            kind: kind.into(),
            namespace: "".into(),
            name: "".into(),
        };
        let wanted = (order::rank(&any), kind, group);
        let place = |it: &Manifest| (it.rank, &*it.key.id.kind, &*it.key.id.group).cmp(&wanted);
        let start = self.manifests.partition_point(|it| place(it).is_lt());
        let end = self.manifests.partition_point(|it| place(it).is_le());
        &self.manifests[start..end]
    }

    fn find(&self, [group, kind, namespace, name]: [&str; 4]) -> Option<&'a Manifest> {
        let all = self.of_kind(group, kind);
        let place =
            |it: &Manifest| (&*it.key.id.namespace, &*it.key.id.name).cmp(&(namespace, name));
        all.binary_search_by(place).ok().map(|index| &all[index])
    }

    /// Whether the sync puts back a field that something else changes. An entry of `drift.ignore`
    /// is the user's word that it does not.
    fn heals(&self, manifest: &Manifest, field: &[&str]) -> bool {
        let Manifest { key, .. } = manifest;
        let steps: Vec<Step> = field.iter().map(|key| Step::Key((*key).into())).collect();
        let is_ignored = self.own.settings.drift_ignore.iter().any(|(target, path)| {
            steps.starts_with(&path.0)
                && Target(target).matches(&key.id, &key.cluster, manifest.node())
        });
        !is_ignored && unrest::is_healed(manifest.node(), self.tools())
    }

    fn explain(&self, manifest: &Manifest, report: Report) -> Diagnostics {
        let maker = manifest.maker(self.resources);
        verdict::explain(self.own, report.into_faults(), manifest.node(), maker)
    }

    fn warn(&self, manifest: &Manifest, field: &Node, predicate: &str, hint: &str) -> Diagnostics {
        let mut report = Report::new(manifest.node());
        report.warning(field, predicate.to_owned()).hint(hint.to_owned());
        self.explain(manifest, report)
    }

    fn jobs(&self, lookups: &[(usize, Lookup)]) -> Diagnostics {
        let mut readers = None;
        let mut found = Vec::new();
        for job in self.of_kind("batch", "Job") {
            // An expiry is the worse of two: it goes on with no commit.
            let reruns = self.tools().iter().filter_map(|tool| unrest::rerun(job.node(), *tool));
            let Some(rerun) = reruns.max_by_key(|it| matches!(it, Rerun::Expiry(_))) else {
                continue;
            };
            let readers = readers.get_or_insert_with(|| Readers::new(lookups, &job.key.cluster));
            if let Some(reader) = readers.of(job) {
                found.extend(self.looked_up(job, rerun, &self.resources[reader]));
            } else if let Rerun::Expiry(seconds) = rerun {
                found.extend(self.expiring(job, seconds));
            }
        }
        found
    }

    /// Each new run changes the facts, so the observer commits, and the commit starts a sync.
    fn looked_up(&self, job: &Manifest, rerun: Rerun, reader: &Resource) -> Diagnostics {
        let (field, cause, hint) = match rerun {
            Rerun::Hook(annotation) => {
                (annotation, "makes the Job a hook, which Argo CD runs again in each sync", RENAME)
            }
            Rerun::Replaced(annotation) => {
                (annotation, "makes Argo CD run the Job again in each sync", RENAME)
            }
            Rerun::Expiry(seconds) => {
                (seconds, "lets the Job expire, and the sync then runs it again", REMOVE_TTL)
            }
        };
        let mut report = Report::new(job.node());
        let predicate = format!("{cause}. A template looks it up, so the loop would never settle");
        report.error(field, predicate).hint(hint);
        let is_argos_only = !matches!(rerun, Rerun::Expiry(_)) && self.names_no_tool();
        let other = "or, if Flux syncs the project, set `sync: {tool: flux}` in opless.yaml";
        let complete = |error: Diagnostic| {
            error
                .labelled(reader.origin(), "a template of this resource looks it up")
                .maybe_hint(is_argos_only.then(|| other.to_owned()))
        };
        self.explain(job, report).into_iter().map(complete).collect()
    }

    fn expiring(&self, job: &Manifest, seconds: &Node) -> Diagnostics {
        let hint = if hooks::is_annotated(job.node()) && self.names_no_tool() {
            "remove the field. Or, if Argo CD syncs the project, set `sync: {tool: argocd}` in \
             opless.yaml"
        } else {
            REMOVE_TTL
        };
        let predicate = "lets the Job expire, and the sync then runs it again, for ever";
        self.warn(job, seconds, predicate, hint)
    }

    fn autoscalers(&self) -> Diagnostics {
        let mut found = Vec::new();
        for autoscaler in self.of_kind("autoscaling", "HorizontalPodAutoscaler") {
            let target = &autoscaler.node()["spec"]["scaleTargetRef"];
            let group = group_of(target["apiVersion"].text());
            let namespace = &autoscaler.key.id.namespace;
            if let Some(workload) =
                self.find([group, target["kind"].text(), namespace, target["name"].text()])
                && workload.may_have_key("replicas")
                && unrest::overrules_replicas(autoscaler.node(), workload.node())
                && self.heals(workload, &["spec", "replicas"])
            {
                let predicate = format!(
                    "is {}, which states `replicas`. Each sync would undo the autoscaler's work",
                    workload.key.id
                );
                let hint = "leave `replicas` out. If the sync tool ignores that field, list it \
                    under `drift.ignore` in opless.yaml";
                found.extend(self.warn(autoscaler, target, &predicate, hint));
            }
        }
        found
    }

    fn roles(&self) -> Diagnostics {
        let mut found = Vec::new();
        for role in self.of_kind("rbac.authorization.k8s.io", "ClusterRole") {
            if let Some(rules) = unrest::aggregated_rules(role.node())
                && self.heals(role, &["rules"])
            {
                let hint = "leave `rules` out of a role that has `aggregationRule`";
                found.extend(self.warn(role, rules, UNDONE, hint));
            }
        }
        found
    }

    fn endpoints(&self) -> Diagnostics {
        let mut found = Vec::new();
        for endpoints in self.of_kind("", "Endpoints") {
            let id = &endpoints.key.id;
            if let Some(subsets) = endpoints.node().get("subsets")
                && let Some(service) = self.find(["", "Service", &id.namespace, &id.name])
                && service.may_have_key("selector")
                && unrest::writes_endpoints(service.node())
                && self.heals(endpoints, &["subsets"])
            {
                let hint = format!("remove `selector` from {}, or leave this out", service.key.id);
                found.extend(self.warn(endpoints, subsets, UNDONE, &hint));
            }
        }
        found
    }
}

/// The resources whose templates ask for one cluster's Jobs.
#[derive(Default)]
struct Readers<'a> {
    /// By namespace and name.
    named: FxHashMap<(&'a str, &'a str), usize>,
    lists: FxHashMap<&'a Query, usize>,
}

impl<'a> Readers<'a> {
    fn new(lookups: &'a [(usize, Lookup)], cluster: &str) -> Readers<'a> {
        let mut readers = Readers::default();
        let own = lookups.iter().filter(|(_, it)| it.cluster == cluster && it.query.is_for_jobs());
        for (resource, Lookup { query, .. }) in own {
            match query.namespace.as_deref().zip(query.name.as_deref()) {
                Some(key) => readers.named.entry(key).or_insert(*resource),
                None => readers.lists.entry(query).or_insert(*resource),
            };
        }
        readers
    }

    /// The first that may get `job` as an answer.
    fn of(&self, job: &Manifest) -> Option<usize> {
        let id = &job.key.id;
        let named = self.named.get(&(id.namespace.as_str(), id.name.as_str()));
        let listing = self.lists.iter().filter(|(query, _)| may_list(query, job));
        listing.map(|(_, resource)| resource).chain(named).min().copied()
    }
}

/// A query's `fields` may be about the Job's status, so they rule nothing out.
fn may_list(query: &Query, job: &Manifest) -> bool {
    let id = &job.key.id;
    let node = job.node();
    // A Job with no labels gets those of its pods.
    let own = Some(&node["metadata"]["labels"]).filter(|labels| !labels.is_empty());
    let labels = own.unwrap_or(&node["spec"]["template"]["metadata"]["labels"]);
    let has = |key: &str, value: &str| {
        labels[key].text() == value || (NAME_LABELS.contains(&key) && id.name == value)
    };
    query.namespace.as_ref().is_none_or(|namespace| *namespace == id.namespace)
        && query.labels.iter().all(|(key, value)| has(key, value))
}
