//! What the selected units need of another, which cannot be read or has lost it. The ledger still
//! says that it is there.
//!
//! That is an error if a manifest may come out wrong, and a warning if it only goes unchecked.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::policy::is_policy_or_binding;
use opless_kubernetes::rules::pod_of;
use rustc_hash::FxHashSet;

use crate::ledger::{EntryRole, LedgerEntry};
use crate::project::units::title;
use crate::project::{ClusterProject, Project, Target};
use crate::render::cross_checks::declared_at;
use crate::render::{Expansion, Manifest, Resource};

/// One cluster's manifests in the selected units.
struct Selected<'a> {
    cluster: ClusterProject<'a>,
    manifests: &'a [Manifest],
    resources: &'a [Resource],
}

/// The manifests of `expansion` must be sorted.
pub fn check(project: &Project, expansion: &Expansion, resources: &[Resource]) -> Diagnostics {
    let settings = &project.settings;
    let mut found = Vec::new();
    for manifests in expansion.manifests.chunk_by(|a, b| a.key.cluster == b.key.cluster) {
        let name = &manifests[0].key.cluster;
        let Some(page) = project.ledger.pages.get(name) else { continue };
        let all = expansion.of_other_units.iter().filter(|it| it.key.cluster == *name);
        let present: FxHashSet<_> = all.chain(manifests).map(|it| &it.key.id).collect();
        let selected = Selected { cluster: project.of(name), manifests, resources };
        for (id, entry) in page.entries.iter().filter(|(id, _)| !present.contains(id)) {
            let is_broken = project.errors_of_units.contains_key(&settings.units.id(&entry.unit));
            // What a template gives may only wait.
            if !settings.selects_named(&entry.unit) && (entry.maker.is_none() || is_broken) {
                let remark = selected.without(id, entry);
                found.extend(remark.map(|it| settings.in_cluster(it, name)));
            }
        }
    }
    found
}

impl Selected<'_> {
    /// What comes of it that `id` is missing.
    fn without(&self, id: &ObjectId, entry: &LedgerEntry) -> Option<Diagnostic> {
        let mut remark = match entry.role.as_deref() {
            // Only a CRD among the files is a schema.
            Some(EntryRole::Defines(kind)) if entry.maker.is_none() => {
                self.without_crd(id, kind)?
            }
            _ if id.is_namespace() => self.without_namespace(id)?,
            _ if is_policy_or_binding(&id.group, &id.kind) => {
                Diagnostic::warning(format!("nothing is judged by {id}"))
            }
            _ => return None,
        };
        remark.message +=
            &format!(", and {}, which has that, cannot be read or has lost it", title(&entry.unit));
        Some(remark.hint("`opless check` shows that unit's errors"))
    }

    fn without_namespace(&self, namespace: &ObjectId) -> Option<Diagnostic> {
        let mut inside = self.manifests.iter().filter(|it| it.key.id.namespace == namespace.name);
        let workload = inside.find(|it| pod_of(it.node()).is_some())?;
        let message = format!("{} is not held to the Pod Security of {namespace}", workload.key.id);
        Some(Diagnostic::warning(message).at(declared_at(workload, self.resources)))
    }

    fn without_crd(&self, crd: &ObjectId, kind: &str) -> Option<Diagnostic> {
        if !self.cluster.registry.versions_of(crd.defined_group(), kind).is_empty() {
            return None;
        }
        // Helm is told of each CRD, and a chart may give other objects without one.
        let mut makers = self.manifests.iter().filter_map(|it| it.maker(self.resources));
        if let Some(release) = makers.find(|it| self.cluster.project.packs[it.pack].is_for_charts())
        {
            let message = format!("the chart of {} may ask for {crd}", release.id);
            return Some(Diagnostic::error(message).at(release.origin()));
        }
        let is_of_it =
            |it: &&Manifest| it.key.id.kind == kind && it.key.id.group == crd.defined_group();
        let mut users = self.manifests.iter().filter(is_of_it);
        if let Some(user) = users.clone().find(|it| self.needs_its_schema(it)) {
            let error = Diagnostic::error(format!("{} depends on its CRD", user.key.id));
            return Some(error.at(declared_at(user, self.resources)));
        }
        let user = users.next()?;
        let warning = Diagnostic::warning(format!("{} is not validated by its CRD", user.key.id));
        Some(warning.at(declared_at(user, self.resources)))
    }

    /// Only the schema says whether it has a namespace, and by which keys a patch merges its lists.
    fn needs_its_schema(&self, manifest: &Manifest) -> bool {
        let (cluster, id) = (&manifest.key.cluster, &manifest.key.id);
        let mut patches = self.cluster.unit(manifest.unit).settings.patches.items().iter();
        let is_new = self.cluster.project.ledger.entry(&manifest.key).is_none();
        (id.namespace.is_empty() && is_new)
            || patches.any(|it| {
                has_list(&it["patch"])
                    && Target(&it["target"]).matches(id, cluster, manifest.node())
            })
    }
}

fn has_list(node: &Node) -> bool {
    node.is_list() || node.children().any(has_list)
}
