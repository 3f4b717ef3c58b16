//! The checks that no manifest can fail by itself. Each is one pass over the sorted manifests.

use rustc_hash::FxHashMap;

use super::{Manifest, Resource, blame};
use crate::data::diagnostic::{Diagnostic, Diagnostics, Report};
use crate::engine::project::Project;
use crate::kubernetes::rules;

pub fn check(manifests: &[Manifest], resources: &[Resource], project: &Project) -> Diagnostics {
    let mut errors = Vec::new();
    let resource_of = |manifest: &Manifest| manifest.resource.map(|index| &resources[index]);
    let maker = |manifest: &Manifest| {
        resource_of(manifest).map_or("the project's files".to_owned(), |resource| resource.id.to_string())
    };
    let origin =
        |manifest: &Manifest| resource_of(manifest).map_or(manifest.node["metadata"]["name"].origin, Resource::origin);

    let is_same = |a: &Manifest, b: &Manifest| {
        a.id.name == b.id.name && a.id == b.id && a.cluster == b.cluster && !a.id.name.is_empty()
    };
    for [first, again] in manifests.array_windows().filter(|[a, b]| is_same(a, b)) {
        let error = match (first.resource, again.resource) {
            (None, None) => Diagnostic::error(format!("{} is declared twice", first.id))
                .at(origin(again))
                .labelled(origin(first), "also here"),
            (a, b) if a == b => {
                let error = Diagnostic::error(format!("{} is rendered twice by {}", first.id, maker(first)));
                error
                    .at(again.origin())
                    .labelled(first.origin(), "also here")
                    .labelled(origin(first), "for this resource")
            }
            _ => {
                let error =
                    Diagnostic::error(format!("{} comes from both {} and {}", first.id, maker(first), maker(again)));
                error.at(origin(again)).labelled(origin(first), "the other")
            }
        };
        errors.push(error.hint(
            "one would overwrite the other: rename one; to change a rendered object, use `patches` in opless.yaml",
        ));
    }

    let mut folders = FxHashMap::default();
    for same_cluster in manifests.chunk_by(|a, b| a.cluster == b.cluster) {
        let cluster = &same_cluster[0].cluster;
        if let Some(other) = folders.insert(cluster.to_ascii_lowercase(), cluster) {
            errors.push(
                Diagnostic::error(format!("the clusters `{other}` and `{cluster}` differ only in letter case"))
                    .at(origin(&same_cluster[0])),
            );
        }
        let mut claims = FxHashMap::<i64, &Manifest>::default();
        for service in
            same_cluster.iter().filter(|manifest| manifest.id.kind == "Service" && manifest.id.group.is_empty())
        {
            for (port, node) in rules::claimed_node_ports(&service.node) {
                let owner = *claims.entry(port).or_insert(service);
                if owner.id != service.id {
                    let mut report = Report::new(&service.node);
                    report
                        .error(node, format!("is {port}, which {} claims too", owner.id))
                        .hint("a NodePort belongs to one Service in a cluster");
                    errors.extend(report.into_faults().iter().map(|fault| {
                        let error = service.maker(resources).map_or_else(
                            || blame::in_object(project, fault, &service.node),
                            |resource| blame::in_manifest(project, fault, &service.node, resource),
                        );
                        error.labelled(origin(owner), "the other claim")
                    }));
                }
            }
        }
    }
    errors
}
