//! Turns a resource in an older version into the one that its pack's templates read.

use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics, has_errors};
use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::schema::{self, Ty};

use super::{Resource, blame, verdict};
use crate::project::ClusterProject;
use crate::snapshot::{Found, Kept, Mask, Query};
use crate::template::{Declaration, Host, Scope, Stop};

const ALONE: &str = "a conversion sees only its resource and the pack's values";

/// `resource`, which is written in the version numbered `version`, converted if the pack says how.
/// It is not valid if that fails.
pub fn up_to_date(
    own: ClusterProject,
    mut old: Resource,
    version: usize,
    diagnostics: &mut Diagnostics,
) -> Resource {
    let pack = &own.project.packs[old.pack];
    let (Ok(compiled), kind) = (pack.compiled(&own.project.sources), &pack.kinds[old.kind]) else {
        return old;
    };
    let (Some((file, _)), true) = (compiled.kinds[old.kind].converters[version], old.is_valid)
    else {
        return old;
    };
    let Some(current) = kind.current() else { return old };
    let schema = &compiled.kinds[old.kind].schemas[current];
    let title = old.title();
    let api_version = format!("{}/{}", kind.group, kind.versions[current]);

    let host: Arc<dyn Host> = Arc::new(Alone(schema.ty().clone()));
    let scope = Scope::new(compiled.engine.clone(), host.clone(), old.globals(own.project), false);
    let result = scope.run(file, None);
    let traces = scope.finish();
    let mut found = traces.warnings;
    let written = match result {
        Ok(documents) => {
            let named =
                kind.conversions.iter().find(|it| it.version.text == kind.versions[version]);
            let at_template =
                |error: Diagnostic| error.at(named.map_or(kind.origin, |it| it.template.origin));
            converted(&old, documents, &api_version).map_err(|error| vec![at_template(error)])
        }
        Err(Stop::Fail(error)) => Err(vec![error]),
        Err(Stop::Broken(errors)) => Err(errors),
        Err(Stop::Wait { origin, .. }) => {
            Err(vec![Diagnostic::error("a conversion cannot wait").at(origin).hint(ALONE)])
        }
        Err(Stop::Quiet) => Err(vec![Diagnostic::error(ALONE)]),
    };
    let written = written.map_err(|errors| {
        found.extend(
            errors
                .into_iter()
                .map(|error| error.labelled(old.origin(), "while converting this resource")),
        )
    });
    diagnostics
        .extend(found.into_iter().map(|it| blame::outwards(own.project, it, &old).about(&title)));
    let Ok(written) = written else { return Resource { is_valid: false, ..old } };

    let mut node = written.clone();
    if let (Some(metadata), Some(namespace)) =
        (node.get_mut("metadata"), old.node["metadata"].get("namespace"))
    {
        metadata.set("namespace", namespace.clone());
    }
    (old.provenance.host, old.provenance.converter) = (host.into(), Some(file));
    let (faults, has_nulls) = verdict::on_resource(own, &node, schema);
    let found =
        verdict::explain(own, traces.faults.into_iter().chain(faults).collect(), &node, Some(&old));
    let is_valid = !has_errors(&found);
    diagnostics.extend(
        found.into_iter().map(|it| it.about(format!("{title}, converted to {api_version}"))),
    );
    Resource {
        id: old.id.clone(),
        cluster: old.cluster.clone(),
        unit: old.unit,
        written: if has_nulls { schema::without_nulls(&written, schema.ty()) } else { written },
        node: schema::with_defaults(&node, schema.ty()),
        schema: schema.clone(),
        pack: old.pack,
        kind: old.kind,
        is_valid,
        provenance: blame::Provenance::given_by(Arc::new(old)),
    }
}

/// The one object among `documents`, with the identity of `old`, and its labels and annotations
/// unless it has others.
fn converted(
    old: &Resource,
    mut documents: Vec<Node>,
    api_version: &str,
) -> Result<Node, Diagnostic> {
    documents.retain(|document| !document.is_null());
    let Some(mut new) = documents.pop().filter(|new| new.is_map() && documents.is_empty()) else {
        return Err(Diagnostic::error("a conversion must give one map, such as one with a `spec`"));
    };
    let (mut metadata, ObjectId { kind, name, namespace, .. }) =
        (old.written["metadata"].clone(), &old.id);
    let fixed = [
        (&new["apiVersion"], api_version),
        (&new["kind"], kind.as_str()),
        (&new["metadata"]["name"], name.as_str()),
        (&new["metadata"]["namespace"], namespace.as_str()),
    ];
    if let Some((stated, own)) =
        fixed.into_iter().find(|(stated, own)| !stated.is_null() && stated.text() != *own)
    {
        let error = Diagnostic::error(format!(
            "a conversion must give `{own}` here, and not {}",
            stated.quoted()
        ));
        return Err(error.at(stated.origin).hint("leave it out: opless sets it"));
    }
    for entry in
        new["metadata"].entries().iter().filter(|it| it.key == "labels" || it.key == "annotations")
    {
        metadata.set(&entry.key, entry.node.clone());
    }
    new.set("apiVersion", Node::string(api_version, old.written["apiVersion"].origin));
    new.set("kind", old.written["kind"].clone());
    new.set("metadata", metadata);
    Ok(new)
}

/// A host with nothing to look up. It has the type of the converted resource.
struct Alone(Ty);

impl Host for Alone {
    fn type_of(&self, _: &str, _: &str) -> Option<Ty> {
        Some(self.0.clone())
    }

    fn is_namespaced(&self, _: &str, _: &str) -> Option<bool> {
        None
    }

    fn readable(&self, _: &str, _: &str) -> Option<Arc<Mask>> {
        None
    }

    fn observed(&self, _: &str, _: &Query) -> Option<Found<Kept>> {
        None
    }

    fn declared(&self, _: &str, _: &Query) -> Result<Found<Declaration>, Stop> {
        Err(Diagnostic::error(ALONE).into())
    }
}
