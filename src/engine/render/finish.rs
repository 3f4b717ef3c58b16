//! Makes one object a manifest: gives it its cluster, namespace and bookkeeping, patches it, and checks it.

use smol_str::SmolStr;

use super::patches::{AllPatches, Outcome, Stage};
use super::stencil::Stencils;
use super::{Manifest, order, verdict};
use crate::data::diagnostic::{Diagnostic, Fault, nearest};
use crate::data::node::{Entry, Map, Node, Value};
use crate::data::source::Origin;
use crate::engine::project::Project;
use crate::engine::project::settings::{Settings, bad_cluster_name, is_cluster_name};
use crate::kubernetes::object::{self, CLUSTER_ANNOTATION, ObjectId, PACK_LABEL, SOURCE_ANNOTATION};
use crate::kubernetes::schema::KindSchema;

/// What an object is given if it states none, and the keys that mark it as rendered.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    pub cluster: &'a SmolStr,
    pub namespace: &'a SmolStr,
    pub namespaced: Option<bool>,
    pub stamp: Option<&'a Stamp>,
}

impl<'a> Placement<'a> {
    /// For an object in the project's files: the project's cluster and namespace, and no stamp.
    pub fn of_written(settings: &'a Settings, schema: &KindSchema) -> Placement<'a> {
        Placement {
            cluster: &settings.cluster,
            namespace: &settings.namespace,
            namespaced: schema.namespaced,
            stamp: None,
        }
    }
}

/// The label and the annotation of one resource's manifests, as maps that those without others share.
pub struct Stamp {
    labels: Node,
    annotations: Node,
}

impl Stamp {
    pub fn new(pack: &str, source: &str) -> Stamp {
        Stamp {
            labels: Node::object([(PACK_LABEL, pack.into())]),
            annotations: Node::object([(SOURCE_ANNOTATION, source.into())]),
        }
    }
}

/// An error unless `object` is a map with an `apiVersion` and a `kind`.
pub fn require_type(object: &Node) -> Result<(), Diagnostic> {
    if !object.is_map() {
        return Err(Diagnostic::error(format!("this is {}, where a Kubernetes object belongs", object.type_name()))
            .at(object.origin));
    }
    let Some(key) = ["apiVersion", "kind"].into_iter().find(|key| object[*key].text().is_empty()) else {
        return Ok(());
    };
    let keys = object.entries().iter().map(|entry| entry.key.as_str());
    Err(match nearest(key, keys).and_then(|near| object.entry(near)) {
        Some(entry) if entry.key == key => {
            Diagnostic::error(format!("`{key}` must be a string that is not empty")).at(entry.origin)
        }
        Some(entry) => Diagnostic::error(format!("this object has no `{key}`"))
            .at(entry.origin)
            .hint(format!("did you mean `{key}`?")),
        None => Diagnostic::error(format!("this object has no `{key}`"))
            .at(object.origin)
            .hint("add it; if this belongs to the object above, remove the `---`"),
    })
}

/// The cluster that the object's annotation names.
pub fn stated_cluster(object: &Node) -> Result<Option<SmolStr>, Diagnostic> {
    let (labels, annotations) = (&object["metadata"]["labels"], &object["metadata"]["annotations"]);
    let is_slip = |key: &str| {
        key.starts_with(['o', 'O'])
            && ![SOURCE_ANNOTATION, PACK_LABEL, CLUSTER_ANNOTATION].contains(&key)
            && key
                .split(['.', '/'])
                .next()
                .is_some_and(|owner| strsim::osa_distance(&owner.to_lowercase(), "opless") <= 1)
            && strsim::osa_distance(&key.to_lowercase(), CLUSTER_ANNOTATION) <= 3
    };
    let slip = labels.entries().iter().chain(annotations.entries()).find(|entry| is_slip(&entry.key));
    if let Some(entry) = slip.or_else(|| labels.entry(CLUSTER_ANNOTATION)) {
        let error = Diagnostic::error("this does not choose a cluster, so the object would go to the wrong one");
        return Err(error.at(entry.origin).hint(format!("write `{CLUSTER_ANNOTATION}`, under `annotations`")));
    }
    match &annotations[CLUSTER_ANNOTATION] {
        name if name.is_null() => Ok(None),
        name if is_cluster_name(name.text()) => Ok(name.scalar_text()),
        name => Err(bad_cluster_name(name)),
    }
}

/// Sets the namespace and the stamp. Metadata of a wrong type is left as it is, for validation to report.
pub fn place(object: &mut Node, placement: &Placement) {
    let Some(metadata) = object.get_mut("metadata").filter(|metadata| metadata.is_map()) else { return };
    let is_unset = |node: &Node| node.is_null() || node.as_str() == Some("");
    if placement.namespaced == Some(false) {
        metadata.remove("namespace");
    }
    let namespace = (placement.namespaced == Some(true) && is_unset(&metadata["namespace"]))
        .then(|| Entry::new("namespace", Node::string(placement.namespace.clone(), Origin::NONE)));
    let stamped = |key: &'static str, stamp: &Node| match &metadata[key] {
        own if own.is_null() => Some(Entry::new(key, stamp.clone())),
        own if own.is_map() => {
            let both = Map::merged(own.entries(), stamp.entries().iter().cloned());
            metadata.entry(key).map(|entry| entry.with(Node::new(Value::Map(both), own.origin)))
        }
        _ => None,
    };
    let (annotations, labels) = placement
        .stamp
        .map_or((None, None), |stamp| (stamped("annotations", &stamp.annotations), stamped("labels", &stamp.labels)));
    if namespace.is_some() || placement.stamp.is_some() {
        metadata.value =
            Value::Map(Map::merged(metadata.entries(), [annotations, labels, namespace].into_iter().flatten()));
    }
}

/// The manifest and its faults, unless a patch deletes it. The settings of the cluster that it goes to count.
pub fn finish(
    project: &Project,
    patches: &AllPatches,
    mut node: Node,
    schema: &KindSchema,
    placement: &Placement,
    stage: Stage,
    stencils: Option<&mut Stencils>,
) -> Result<Option<(Manifest, Vec<Fault>)>, Diagnostic> {
    let (mut cluster, mut faults, is_encrypted) = (placement.cluster.clone(), Vec::new(), object::is_encrypted(&node));
    let mut settle = |node: &mut Node| {
        if let Some(stated) = stated_cluster(node)? {
            cluster = stated;
            node.remove_at(&["metadata", "annotations", CLUSTER_ANNOTATION]);
        }
        place(node, placement);
        Ok::<_, Diagnostic>((ObjectId::of(node), cluster.clone()))
    };
    let (mut id, mut cluster) = settle(&mut node)?;
    match patches.of(&cluster).apply(&mut node, &id, &cluster, schema.ty(), stage, &mut faults) {
        Outcome::Untouched => {}
        Outcome::Patched => (id, cluster) = settle(&mut node)?,
        Outcome::Deleted => return Ok(None),
    }
    let project = project.of(&cluster);
    if !is_encrypted && !matches!(stage, Stage::Held(_)) {
        patches.of(&cluster).images.apply(&mut node);
    }
    if !is_encrypted {
        faults.extend(verdict::on_manifest(project, &mut node, schema, matches!(stage, Stage::Rendered), stencils));
    }
    faults.iter_mut().filter(|_| id.is_secret()).for_each(|fault| fault.hide_stray_key(&node));
    Ok(Some((
        Manifest {
            rank: order::rank(&id),
            id,
            cluster,
            node,
            text: None,
            resource: None,
            inner: None,
            held: None,
            unpatched: None,
        },
        faults,
    )))
}

/// The error for an object that a confined pack puts into `cluster`.
pub fn leaves_its_cluster(cluster: &str) -> Diagnostic {
    Diagnostic::error(format!("the pack renders into another cluster, `{cluster}`"))
        .hint("in a project with `clusters`, that takes `crossCluster: true` in pack.yaml")
}
