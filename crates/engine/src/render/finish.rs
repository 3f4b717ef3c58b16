//! Makes one object a manifest: gives it its cluster, namespace and bookkeeping, patches it, and
//! checks it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use opless_data::diagnostic::{Diagnostic, Fault, nearest};
use opless_data::node::{Entry, Map, Node, Value};
use opless_data::source::Origin;
use opless_kubernetes::object::{
    self, CLUSTER_ANNOTATION, ObjectId, PACK_LABEL, SOURCE_ANNOTATION,
};
use opless_kubernetes::schema::KindSchema;
use smol_str::SmolStr;

use super::images::PinContext;
use super::patches::{AllPatches, Patched, Stage};
use super::stencil::Stencils;
use super::{Manifest, Resource, THROUGH_ANNOTATION, verdict};
use crate::key::ObjectKey;
use crate::project::names::{bad_cluster_name, is_cluster_name};
use crate::project::{ClusterProject, Project, UnitId};

/// What an object is given if it states none, and the keys that mark it as rendered.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    pub cluster: &'a SmolStr,
    pub unit: UnitId,
    pub namespace: &'a SmolStr,
    pub namespaced: Option<bool>,
    pub stamp: Option<&'a Stamp>,
    /// The resource whose template gives it.
    pub maker: Option<&'a Resource>,
    /// By cluster, the pins that a gate keeps in place of today's.
    pub pins: Option<&'a BTreeMap<SmolStr, Node>>,
    /// In a preview, the namespace that its resource has outside one. Patches go by that.
    pub real_namespace: Option<&'a SmolStr>,
}

impl<'a> Placement<'a> {
    pub fn new(cluster: &'a SmolStr, namespace: &'a SmolStr) -> Placement<'a> {
        Placement {
            cluster,
            unit: UnitId::ROOT,
            namespace,
            namespaced: None,
            stamp: None,
            maker: None,
            pins: None,
            real_namespace: None,
        }
    }

    /// For an object in the project's files: its cluster, its file's namespace, and no stamp.
    pub fn of_written(
        own: ClusterProject<'a>,
        object: &Node,
        schema: &KindSchema,
    ) -> Placement<'a> {
        Placement {
            unit: own.unit,
            namespaced: schema.namespaced,
            ..Placement::new(own.name, own.namespace_for(object))
        }
    }

    /// `id` as the targets of patches see it.
    pub fn as_targeted<'i>(&self, id: &'i ObjectId) -> Cow<'i, ObjectId> {
        match self.real_namespace {
            Some(real) if id.namespace == *self.namespace => {
                Cow::Owned(ObjectId { namespace: real.clone(), ..id.clone() })
            }
            _ => Cow::Borrowed(id),
        }
    }
}

/// The label and the annotations of one resource's manifests, as maps that those without others
/// share.
pub struct Stamp {
    labels: Node,
    annotations: Node,
}

impl Stamp {
    /// `through` names the inner resources, if there are any.
    pub fn new(pack: &str, source: &str, through: Option<String>) -> Stamp {
        let through = through.map(|through| (THROUGH_ANNOTATION, through.as_str().into()));
        Stamp {
            labels: Node::object([(PACK_LABEL, pack.into())]),
            annotations: Node::object(
                [(SOURCE_ANNOTATION, source.into())].into_iter().chain(through),
            ),
        }
    }
}

/// An error unless `object` is a map with an `apiVersion` and a `kind`.
pub fn require_type(object: &Node) -> Result<(), Diagnostic> {
    if !object.is_map() {
        return Err(Diagnostic::error(format!(
            "this is {}, where a Kubernetes object belongs",
            object.type_name()
        ))
        .at(object.origin));
    }
    let Some(key) = ["apiVersion", "kind"].into_iter().find(|key| object[*key].text().is_empty())
    else {
        return Ok(());
    };
    let keys = object.entries().iter().map(|entry| entry.key.as_str());
    Err(match nearest(key, keys).and_then(|near| object.entry(near)) {
        Some(entry) if entry.key == key => {
            Diagnostic::error(format!("`{key}` must be a string that is not empty"))
                .at(entry.origin)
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
    let metadata = &object["metadata"];
    let labels = &metadata["labels"];
    let annotations = &metadata["annotations"];
    let is_slip = |key: &str| {
        key.starts_with(['o', 'O'])
            && ![SOURCE_ANNOTATION, PACK_LABEL, CLUSTER_ANNOTATION].contains(&key)
            && key
                .split(['.', '/'])
                .next()
                .is_some_and(|owner| strsim::osa_distance(&owner.to_lowercase(), "opless") <= 1)
            && strsim::osa_distance(&key.to_lowercase(), CLUSTER_ANNOTATION) <= 3
    };
    let slip =
        labels.entries().iter().chain(annotations.entries()).find(|entry| is_slip(&entry.key));
    if let Some(entry) = slip.or_else(|| labels.entry(CLUSTER_ANNOTATION)) {
        let error = Diagnostic::error(
            "this does not choose a cluster, so the object would go to the wrong one",
        );
        return Err(error
            .at(entry.origin)
            .hint(format!("write `{CLUSTER_ANNOTATION}`, under `annotations`")));
    }
    match &annotations[CLUSTER_ANNOTATION] {
        name if name.is_null() => Ok(None),
        name if is_cluster_name(name.text()) => Ok(name.scalar_text()),
        name => Err(bad_cluster_name(name)),
    }
}

/// Sets the namespace and the stamp. Metadata of a wrong type is left as it is, for validation to
/// report.
pub fn place(object: &mut Node, placement: &Placement) {
    if placement.namespaced == Some(false) && object["metadata"].get("namespace").is_some() {
        object.get_mut("metadata").map(|metadata| metadata.remove("namespace"));
    }
    let metadata = &object["metadata"];
    let is_unset = |node: &Node| node.is_null() || node.as_str() == Some("");
    let lacks_namespace = placement.namespaced == Some(true) && is_unset(&metadata["namespace"]);
    // A tree that does not change stays shared.
    if !metadata.is_map() || (!lacks_namespace && placement.stamp.is_none()) {
        return;
    }
    let namespace = lacks_namespace.then(|| {
        let name = Node::string(placement.namespace.clone(), Origin::NONE);
        Entry::new(SmolStr::new_static("namespace"), name)
    });
    let (annotations, labels) = placement.stamp.map_or((None, None), |stamp| {
        let annotations = stamped(metadata, "annotations", &stamp.annotations);
        (annotations, stamped(metadata, "labels", &stamp.labels))
    });
    let added = [annotations, labels, namespace].into_iter().flatten();
    let merged = Value::Map(Map::merged(metadata.entries(), added));
    if let Some(metadata) = object.get_mut("metadata") {
        metadata.value = merged;
    }
}

/// The entry `key` of `metadata`, with the entries of `stamp` added. `None` if it is no map.
fn stamped(metadata: &Node, key: &'static str, stamp: &Node) -> Option<Entry> {
    match metadata.entry(key) {
        Some(own) if own.node.is_map() => {
            let both = Map::merged(own.node.entries(), stamp.entries().iter().cloned());
            Some(own.with(Node::new(Value::Map(both), own.node.origin)))
        }
        Some(own) if !own.node.is_null() => None,
        _ => Some(Entry::new(SmolStr::new_static(key), stamp.clone())),
    }
}

/// `object` with its namespace and stamp, and its key.
pub fn placed(object: &Node, placement: &Placement) -> Result<(ObjectKey, Node), Diagnostic> {
    let mut node = object.clone();
    place(&mut node, placement);
    let cluster = stated_cluster(&node)?.unwrap_or_else(|| placement.cluster.clone());
    Ok((ObjectKey { cluster, id: ObjectId::of(&node) }, node))
}

/// As [`placed`], for a manifest, which keeps no annotation that names its cluster.
fn place_manifest(node: &mut Node, placement: &Placement) -> Result<ObjectKey, Diagnostic> {
    let stated = stated_cluster(node)?;
    if stated.is_some() {
        node.remove_at(&["metadata", "annotations", CLUSTER_ANNOTATION]);
    }
    place(node, placement);
    Ok(ObjectKey {
        cluster: stated.unwrap_or_else(|| placement.cluster.clone()),
        id: ObjectId::of(node),
    })
}

/// In a preview, moves an object that has a namespace into the preview's.
pub fn move_to_preview(project: &Project, object: &mut Node, id: &mut ObjectId) {
    if let Some(preview) = &project.settings.run.preview
        && !id.namespace.is_empty()
    {
        id.namespace = preview.clone();
        object.set_at(&["metadata", "namespace"], preview.as_str().into());
    }
}

/// The manifest and its faults, unless a patch deletes it. The settings of the cluster that it goes
/// to count.
pub fn finish(
    project: &Project,
    patches: &AllPatches,
    mut node: Node,
    schema: &KindSchema,
    placement: &Placement,
    stage: Stage,
    stencils: Option<&mut Stencils>,
) -> Result<Option<(Manifest, Vec<Fault>)>, Diagnostic> {
    let mut faults = Vec::new();
    let mut key = place_manifest(&mut node, placement)?;
    let mut unpatched = stencils.is_none().then(|| Box::new(node.clone()));
    let targeted = placement.as_targeted(&key.id);
    match patches.get(&key.cluster).of(placement.unit).apply(
        &mut node,
        &targeted,
        &key.cluster,
        schema.ty(),
        stage,
        &mut faults,
    ) {
        Patched::No => {}
        Patched::Yes => {
            let cluster = key.cluster;
            key = place_manifest(&mut node, &Placement { cluster: &cluster, ..*placement })?;
            if let Some(unpatched) = &mut unpatched
                && key.cluster != cluster
            {
                unpatched.set_at(
                    &["metadata", "annotations", CLUSTER_ANNOTATION],
                    cluster.as_str().into(),
                );
            }
        }
        Patched::Deleted => return Ok(None),
    }
    move_to_preview(project, &mut node, &mut key.id);
    if !object::is_encrypted(&node) {
        let kept = placement.pins.and_then(|pins| pins.get(&key.cluster));
        let context = PinContext { project, schema: schema.ty(), maker: placement.maker, kept };
        let images = &patches.get(&key.cluster).of(placement.unit).images;
        images.apply(&mut node, &context, &mut faults)?;
        if !matches!(stage, Stage::Chart) {
            let own = project.of(&key.cluster).unit(placement.unit);
            let is_rendered = matches!(stage, Stage::Rendered);
            faults.extend(verdict::on_manifest(own, &mut node, schema, is_rendered, stencils));
        }
    }
    if key.id.is_secret() {
        faults.iter_mut().for_each(|fault| fault.hide_stray_key(&node));
    }
    let mut manifest = Manifest::new(key, node);
    manifest.unpatched = unpatched;
    manifest.unit = placement.unit;
    Ok(Some((manifest, faults)))
}

/// The error for an object that a confined pack puts into `cluster`.
pub fn leaves_its_cluster(cluster: &str) -> Diagnostic {
    Diagnostic::error(format!("the pack renders into another cluster, `{cluster}`"))
        .hint("in a project with `clusters`, that takes `crossCluster: true` in pack.yaml")
}
