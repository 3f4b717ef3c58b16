//! Sorts a project's objects into resources, which packs expand, and others, which pass through;
//! patches and validates both.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use opless_data::diagnostic::{Diagnostic, Diagnostics, FaultKind, Severity, has_errors};
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_kubernetes::object::{self, ObjectId};
use opless_kubernetes::schema::{self, KindSchema};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::classify::{Class, classify};
use super::declared::Declared;
use super::finish::{self, Placement};
use super::patches::{AllPatches, Patched, Patches, Stage};
use super::unread_fields::UnreadByKind;
use super::{Manifest, blame, conditional, convert, cross_checks, verdict};
use crate::key::ObjectKey;
use crate::pack::Pack;
use crate::project::namespaces::DEFAULT_NAMESPACE;
use crate::project::{ClusterProject, Project, UnitId};
use crate::removal::{generated, protection};
use crate::template::Globals;

/// A custom resource that a pack expands.
#[derive(Clone)]
pub struct Resource {
    pub id: ObjectId,
    pub cluster: SmolStr,
    pub unit: UnitId,
    /// With patches, but no defaults.
    pub written: Node,
    /// With defaults and its namespace too.
    pub node: Node,
    pub schema: Arc<KindSchema>,
    /// The indexes of its pack in the project, and of its kind in the pack.
    pub pack: usize,
    pub kind: usize,
    pub is_valid: bool,
    pub(super) provenance: super::blame::Provenance,
}

impl Resource {
    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(&self.cluster, &self.id)
    }

    /// As its templates see it.
    pub(super) fn globals(&self, project: &Project) -> Globals {
        let pack = &project.packs[self.pack];
        Globals {
            resource: self.node.clone(),
            written: self.written.clone(),
            ty: self.schema.ty().clone(),
            values: pack.values.clone(),
            values_ty: pack.values_ty.clone(),
            cluster: self.cluster.clone(),
            clusters: project.settings.fleet.for_templates.clone(),
            images: project.of(&self.cluster).settings.images.clone(),
            is_confined: project.confines(self.pack),
            namespace: self.namespace_of_manifests(project).clone(),
        }
    }

    /// The namespace of what it gives, if a template states none.
    fn namespace_of_manifests<'a>(&'a self, project: &'a Project) -> &'a SmolStr {
        if !self.id.namespace.is_empty() {
            return &self.id.namespace;
        }
        let written = &self.lineage().last().unwrap_or(self).written;
        let preview = project.settings.run.preview.as_ref();
        preview.unwrap_or(project.of(&self.cluster).unit(self.unit).namespace_for(written))
    }

    /// Whether it gives nothing, and is in no cluster itself.
    pub(super) fn is_only_for_lookups(&self, project: &Project) -> bool {
        let kind = &project.packs[self.pack].kinds[self.kind];
        kind.templates.is_empty() && !kind.is_conditional()
    }

    /// Of such a resource, whether a lookup has found it.
    pub(super) fn was_read(&self) -> bool {
        self.provenance.was_read.get().is_some_and(|was_read| was_read.load(Relaxed))
    }

    /// Where the user's resource is named.
    pub fn origin(&self) -> Origin {
        let written = &self.lineage().last().unwrap_or(self).written;
        written["metadata"].get("name").unwrap_or(written).origin
    }
}

pub struct Prepared {
    /// Sorted by identity and cluster.
    pub resources: Vec<Resource>,
    /// The objects that pass through, finished.
    pub passed: Vec<Manifest>,
    pub diagnostics: Diagnostics,
    /// The errors in the units that are not selected.
    pub(super) errors_of_other_units: Diagnostics,
    pub(super) patches: AllPatches,
    pub(super) declared: Arc<Declared>,
    pub(super) unread: UnreadByKind,
}

impl Prepared {
    /// Those of each cluster and unit, but for the units that are not selected.
    pub(super) fn selected_patches<'a>(
        &'a self,
        project: &'a Project,
    ) -> impl Iterator<Item = &'a Patches> {
        let all = self.patches.all().into_iter().flat_map(Patches::with_units);
        all.filter(|patches| project.settings.selects(patches.unit))
    }

    /// The index of a resource.
    pub fn find(&self, key: &ObjectKey) -> Option<usize> {
        self.resources
            .binary_search_by(|it| (&it.id, &it.cluster).cmp(&(&key.id, &key.cluster)))
            .ok()
    }
}

/// Why a manifest that `source` gave is not rendered in `cluster`. `resources` are sorted.
pub fn why_missing(resources: &[Resource], cluster: &str, source: Option<&ObjectId>) -> String {
    let Some(source) = source else { return "it is no longer declared".to_owned() };
    let from = &resources[resources.partition_point(|resource| resource.id < *source)..];
    match &from[..from.partition_point(|resource| resource.id == *source)] {
        [] => format!("{source} is no longer declared, or no pack expands it"),
        namesakes if namesakes.binary_search_by(|it| it.cluster.as_str().cmp(cluster)).is_ok() => {
            format!("{source} no longer renders it")
        }
        _ => format!("{source} no longer renders it for this cluster"),
    }
}

enum Sorted {
    Resource(Resource),
    Passed(Manifest),
    Neither,
}

pub fn prepare(project: &Project, allow_empty: bool) -> Prepared {
    let pins = project.settings.pins_anywhere();
    let of_units = project.settings.pins_of_units(&pins);
    let patches = project.inputs.map(|it| Patches::new(project.with(it), &pins, &of_units));
    let clusters = Vec::from_iter(project.each_with_units());
    let unread = UnreadByKind::new(project);
    let mut all: Vec<_> =
        clusters.par_iter().map(|own| sort_all(*own, &patches, &unread)).collect();
    let (errors_of_other_units, unclear) = take_errors_of_other_units(project, &clusters, &mut all);
    let mut diagnostics = Diagnostics::new();
    let mut resources = Vec::with_capacity(all.iter().map(Vec::len).sum());
    let mut passed = Vec::new();
    for (sorted, more) in all.into_iter().flatten() {
        diagnostics.extend(more);
        match sorted {
            Sorted::Resource(resource) => resources.push(resource),
            Sorted::Passed(manifest) => passed.push(manifest),
            Sorted::Neither => {}
        }
    }
    resources.extend(conditional::resources(project, &mut passed, &mut diagnostics));
    if !unclear.is_empty() {
        let doubts = conditional::in_doubt(project, &passed);
        diagnostics.extend(errors_of_other_units.iter().filter(|_| !doubts.is_empty()).cloned());
        diagnostics.extend(doubts);
    }
    let may_be_empty = allow_empty || project.settings.run.units.is_some();
    if resources.is_empty() && passed.is_empty() && !may_be_empty && !has_errors(&diagnostics) {
        let error = Diagnostic::error(
            "no Kubernetes objects were found, and syncing an empty result would delete everything",
        );
        diagnostics.push(error.hint("check the path; pass `--allow-empty` if this is meant"));
    }

    resources.par_sort_by(|a, b| (&a.id, &a.cluster).cmp(&(&b.id, &b.cluster)));
    resources.dedup_by(|again, first| {
        let is_same =
            again.id == first.id && again.cluster == first.cluster && !first.id.name.is_empty();
        if is_same && !project.settings.selects(first.unit) {
            std::mem::swap(first, again);
        }
        if is_same && is_declared_twice(project, first, again) {
            let error = Diagnostic::error(format!("{} is declared twice", first.id))
                .at(again.origin())
                .labelled(first.origin(), "also here");
            let units = cross_checks::of_two_units(project, [first.unit, again.unit]);
            diagnostics.push(error.maybe_hint(units).hint(
                "remove or rename one; to change a shared resource, use `patches` in opless.yaml",
            ));
        }
        is_same
    });
    let declared = Arc::new(Declared::new(&resources, &passed, project, &unclear));
    Prepared { resources, passed, diagnostics, errors_of_other_units, patches, declared, unread }
}

/// False if the fault is that of a unit which is not selected. If only one is, it is `first`.
fn is_declared_twice(project: &Project, first: &Resource, again: &Resource) -> bool {
    let settings = &project.settings;
    let was_its_own = || {
        let entries = project.ledger.pages.values().flat_map(|page| page.entries.values());
        let mut own = entries.filter(|entry| entry.unit == *settings.units.name(first.unit));
        own.any(|entry| entry.maker.as_ref().is_some_and(|maker| maker.resource == first.key()))
    };
    settings.selects(again.unit) || (settings.selects(first.unit) && !was_its_own())
}

/// Takes the diagnostics of the units that are not selected out of `all`, which has a list for
/// each of `clusters`. Gives their errors, and the units of which some object is not understood.
fn take_errors_of_other_units(
    project: &Project,
    clusters: &[ClusterProject],
    all: &mut [Vec<(Sorted, Diagnostics)>],
) -> (Diagnostics, BTreeSet<UnitId>) {
    let mut errors: Diagnostics = project.errors_of_units.values().flatten().cloned().collect();
    let mut unclear: BTreeSet<UnitId> = project.errors_of_units.keys().copied().collect();
    for (own, list) in clusters.iter().zip(all).filter(|(it, _)| !project.settings.selects(it.unit))
    {
        for (sorted, diagnostics) in list {
            if matches!(sorted, Sorted::Neither) && has_errors(diagnostics) {
                unclear.insert(own.unit);
            }
            errors.extend(diagnostics.drain(..).filter(Diagnostic::is_error));
        }
    }
    (errors, unclear)
}

/// What each object of one cluster is, with its diagnostics; and last, those of the packs.
fn sort_all(
    own: ClusterProject,
    patches: &AllPatches,
    unread: &UnreadByKind,
) -> Vec<(Sorted, Diagnostics)> {
    let settings = &own.project.settings;
    let mut classes = FxHashMap::default();
    for object in own.objects {
        let api_version = object["apiVersion"].text();
        let kind = object["kind"].text();
        classes.entry((api_version, kind)).or_insert_with(|| classify(own, api_version, kind));
    }
    let is_selected = settings.is_selected(own.name);
    // A mistake in a pack of the user's own is reported even before anything uses it.
    let is_needed = |(index, pack): &(usize, &Arc<Pack>)| {
        (is_selected && !pack.is_builtin)
            || classes
                .values()
                .any(|class| matches!(class, Class::Resource { pack, .. } if pack == index))
    };
    let compiled =
        own.packs().filter(is_needed).map(|(_, pack)| pack.compiled(&own.project.sources));
    let of_packs = compiled.filter_map(Result::err).flatten().cloned().collect();

    let sort = |object: &Node| {
        let mut diagnostics = Vec::new();
        let class = &classes[&(object["apiVersion"].text(), object["kind"].text())];
        let sorted = sort_one(own, patches, unread, object, class, &mut diagnostics);
        let sorted = sorted.map_err(|error| diagnostics.push(error)).unwrap_or(Sorted::Neither);
        if !is_selected && matches!(sorted, Sorted::Passed(_)) {
            diagnostics.clear();
        }
        (sorted, diagnostics.into_iter().map(|it| settings.in_cluster(it, own.name)).collect())
    };
    own.objects.par_iter().map(sort).chain([(Sorted::Neither, of_packs)]).collect()
}

/// In a fleet, an object goes where its file and its annotations say.
fn stays(own: ClusterProject, cluster: &str, object: &Node) -> Result<(), Diagnostic> {
    if own.serves(cluster) {
        return Ok(());
    }
    let error = Diagnostic::error(
        "in a project with `clusters`, a patch cannot move an object to another cluster",
    );
    Err(error
        .at(object["kind"].origin)
        .hint("state `opless.dev/clusters` among the object's own annotations"))
}

fn sort_one(
    own: ClusterProject,
    patches: &AllPatches,
    unread: &UnreadByKind,
    written: &Node,
    class: &Class,
    diagnostics: &mut Diagnostics,
) -> Result<Sorted, Diagnostic> {
    finish::require_type(written)?;
    let mut object = written.clone();
    if !object::is_encrypted(&object) {
        object::strip_server_fields(&mut object);
    }
    let about = |diagnostic: Diagnostic| diagnostic.about(ObjectId::of(written));
    let schema = match class {
        Class::Miss(miss) => {
            return Err(about(miss.diagnostic.clone().at(object[miss.field].origin)));
        }
        // Output is never expanded again.
        Class::Resource { .. } if object::source_of(&object).is_some() => {
            let known = own.registry.get(object["apiVersion"].text(), object["kind"].text());
            let message = format!(
                "{} was rendered by opless, so it passes through and is not expanded",
                ObjectId::of(&object)
            );
            diagnostics.push(Diagnostic::note(message));
            known.cloned().unwrap_or_else(|| Arc::new(KindSchema::unknown(None)))
        }
        Class::Resource { .. } if object::is_encrypted(&object) => {
            return Err(about(
                Diagnostic::error("SOPS encrypted this resource, so it cannot be expanded")
                    .at(object["sops"].origin)
                    .hint("keep secrets in a Secret, and refer to it by name"),
            ));
        }
        Class::Resource { pack, kind, version } => {
            let Ok(compiled) = own.project.packs[*pack].compiled(&own.project.sources) else {
                return Ok(Sorted::Neither);
            };
            let schema = &compiled.kinds[*kind].schemas[*version];
            return resource(own, patches, unread, object, schema, (*pack, *kind), diagnostics)
                .map(|resource| {
                    resource.map(|it| convert::up_to_date(own, it, *version, diagnostics))
                })
                .map(|resource| resource.map_or(Sorted::Neither, Sorted::Resource))
                .map_err(about);
        }
        // kustomize's mark for configuration that is never applied.
        Class::Other(..)
            if object["metadata"]["annotations"]["config.kubernetes.io/local-config"].text()
                == "true" =>
        {
            return Ok(Sorted::Neither);
        }
        Class::Other(_, Some(miss)) if !own.settings.lenient && !verdict::is_waived(&object) => {
            return Err(about(miss.diagnostic.clone().at(object[miss.field].origin)));
        }
        Class::Other(schema, miss) => {
            let warning = miss.as_ref().map(|miss| {
                Diagnostic { severity: Severity::Warning, ..miss.diagnostic.clone() }
                    .at(object[miss.field].origin)
            });
            diagnostics.extend(warning.map(about));
            schema.clone()
        }
    };
    let settings = own.settings;
    let placement = Placement::of_written(own, written, &schema);
    let finished =
        finish::finish(own.project, patches, object, &schema, &placement, Stage::Passed, None)
            .map_err(about)?;
    let Some((mut manifest, faults)) = finished else { return Ok(Sorted::Neither) };
    stays(own, &manifest.key.cluster, written).map_err(about)?;
    manifest.protection = protection::of_manifest(
        &settings.removal,
        &manifest.key.cluster,
        (&manifest.key.id, manifest.node()),
        &[],
        generated::is_named_by_hash(written),
    );
    diagnostics.extend(faults.iter().map(|fault| blame::in_object(own, fault, manifest.node())));
    let may_need_one = schema.namespaced.is_none() && !manifest.key.id.kind.starts_with("Cluster");
    if may_need_one
        && manifest.key.id.namespace.is_empty()
        && placement.namespace != DEFAULT_NAMESPACE
    {
        let message = format!(
            "{} does not get the namespace `{}`, since its kind may have none",
            manifest.key.id, placement.namespace
        );
        let hint = "state its namespace, or list its CRD under `schemas` in opless.yaml";
        diagnostics.push(Diagnostic::warning(message).at(written["kind"].origin).hint(hint));
    }
    Ok(Sorted::Passed(manifest))
}

fn resource(
    own: ClusterProject,
    patches: &AllPatches,
    unread: &UnreadByKind,
    mut written: Node,
    schema: &Arc<KindSchema>,
    (pack, kind): (usize, usize),
    diagnostics: &mut Diagnostics,
) -> Result<Option<Resource>, Diagnostic> {
    let ty = schema.ty();
    let placement = Placement::of_written(own, &written, schema);
    let mut faults = Vec::new();
    let (mut key, mut node) = finish::placed(&written, &placement)?;
    match patches.get(&key.cluster).of(own.unit).apply(
        &mut written,
        &key.id,
        &key.cluster,
        ty,
        Stage::Resource,
        &mut faults,
    ) {
        Patched::No => {}
        Patched::Yes => (key, node) = finish::placed(&written, &placement)?,
        Patched::Deleted => return Ok(None),
    }
    let ObjectKey { cluster, mut id } = key;
    let mut provenance = blame::Provenance::default();
    if own.project.settings.run.preview.is_some() {
        provenance.real_namespace =
            Some(if id.namespace.is_empty() { placement.namespace } else { &id.namespace }.clone());
        finish::move_to_preview(own.project, &mut node, &mut id);
    }
    stays(own, &cluster, &written)?;

    let (found, has_nulls) = verdict::on_resource(own, &node, schema);
    faults.extend(found);
    diagnostics.extend(faults.iter().map(|fault| {
        let follows = (fault.kind == FaultKind::UnknownField)
            .then(|| own.project.packs[pack].kinds[kind].follows);
        let label = "if the field is newer than this, the pack does not know it yet";
        blame::in_object(own, fault, &node).labelled(follows.unwrap_or_default(), label)
    }));
    // The templates still run, since a slip in one may be why a field is unread.
    let is_valid = !has_errors(diagnostics);
    let unread = unread.faults(&node, schema);
    diagnostics.extend(unread.iter().map(|fault| blame::in_object(own, fault, &node)));
    if has_nulls {
        written = schema::without_nulls(&written, ty);
    }
    let node = schema::with_defaults(&node, ty);
    Ok(Some(Resource {
        id,
        cluster,
        unit: own.unit,
        written,
        node,
        schema: schema.clone(),
        pack,
        kind,
        is_valid,
        provenance,
    }))
}
