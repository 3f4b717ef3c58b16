//! The cluster's verdict on one object, and the ways past it: placeholders, `validate: warn` and
//! the annotation.

use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics, Fault, FaultKind, Report};
use opless_data::node::{Node, Step};
use opless_kubernetes::object;
use opless_kubernetes::schema::{self, KindSchema, Mode, Schema};
use opless_kubernetes::{nulls, rules, secrets};

use super::stencil::Stencils;
use super::{Resource, blame};
use crate::project::ClusterProject;

const ANNOTATION: &str = "opless.dev/validate";

/// The entries of a list that only server-side apply refuses to see twice.
const MAY_REPEAT: [&str; 4] = ["ContainerPort", "EnvVar", "HostAlias", "LocalObjectReference"];

/// Checks a manifest against its schema and the API server's rules, and drops its null fields. If
/// it was `rendered`, no null in it has a meaning.
pub(super) fn on_manifest(
    own: ClusterProject,
    node: &mut Node,
    schema: &KindSchema,
    rendered: bool,
    stencils: Option<&mut Stencils>,
) -> Vec<Fault> {
    let settings = &own.settings;
    let is_secret = object::is_secret(node);
    let mut filled = settings.placeholders.fill(node);
    let judged = filled.as_ref().unwrap_or(node);
    let mut report = Report::new(judged);
    let served = own.registry.served(judged, schema, &mut report);
    let ty = served.as_ref().unwrap_or(schema.ty());
    let outcome = match stencils {
        Some(stencils) => stencils.validate(judged, ty, Mode::new(is_secret), &mut report),
        None => schema::validate(judged, ty, Mode::new(is_secret), &mut report),
    };
    outcome.mark_secrets(&own.project.sources);
    secrets::copies(node).for_each(|copy| own.project.sources.mark_secret(copy.node.origin));
    if outcome.has_nulls && !rendered {
        nulls::check(judged, &mut report);
    }
    let mut faults = report.into_faults();
    settings.rules.release.revise(&mut faults, ty);
    for fault in faults
        .iter_mut()
        .filter(|fault| settings.lenient && is_harmless_repeat(fault, judged, schema.ty()))
    {
        fault.kind = FaultKind::Warning;
        fault.hint(
            "keep one of the two: client-side apply takes both, but server-side apply refuses \
             the object",
        );
    }

    let written = outcome.has_nulls.then(|| node.clone());
    if outcome.has_nulls {
        *node = schema::without_nulls(node, schema.ty());
        filled = settings.placeholders.fill(node);
    }
    if faults.iter().all(|fault| fault.kind != FaultKind::Error) {
        let judged = filled.as_ref().unwrap_or(node);
        let mut report = Report::new(judged);
        rules::manifest(judged, &settings.rules, &mut report);
        schema.check_rules(judged, &mut report);
        let mut found = report.into_faults();
        rules::relax(judged, settings.rules.release, &mut found);
        faults.extend(found);
    }
    if let Some(written) = written
        && !rendered
    {
        *node = nulls::with_deletions(&written, node, schema.ty());
    }
    let sources = &own.project.sources;
    let is_hidden = |part: &Node| {
        is_secret
            || sources.is_secret(part.origin)
            || !sources.passwords.found_in(part.text()).is_empty()
    };
    settings.placeholders.explain(node, &is_hidden, &mut faults);
    obey_annotation(&mut faults, node);
    faults
}

/// The faults of a resource, and whether it has null fields.
pub(super) fn on_resource(
    own: ClusterProject,
    node: &Node,
    schema: &KindSchema,
) -> (Vec<Fault>, bool) {
    let filled = own.settings.placeholders.fill_resource(node);
    let judged = filled.as_ref().unwrap_or(node);
    let mut report = Report::new(judged);
    let outcome = schema::validate(judged, schema.ty(), Mode::default(), &mut report);
    outcome.mark_secrets(&own.project.sources);
    if !report.has(FaultKind::Error) {
        rules::metadata(judged, &mut report);
        schema.check_rules(judged, &mut report);
    }
    let mut faults = report.into_faults();
    own.settings.rules.release.revise(&mut faults, schema.ty());
    obey_annotation(&mut faults, node);
    (faults, outcome.has_nulls)
}

fn is_harmless_repeat(fault: &Fault, object: &Node, schema: &Schema) -> bool {
    let Some((Step::Named { index: Some(index), .. } | Step::Index(index), above)) =
        fault.path.0.split_last()
    else {
        return false;
    };
    if !fault.other.is_known() {
        return false;
    }
    let Some(list) = schema.below(above) else { return false };
    let [.., items, item] = fault.path.trail(object)[..] else { return false };
    list.items.as_ref().is_some_and(|ty| MAY_REPEAT.contains(&ty.short_name()))
        && items
            .items()
            .iter()
            .take(*index)
            .any(|earlier| list.key_of(earlier).eq(list.key_of(item)))
}

/// Whether the annotation on `object` makes its faults warnings. An object with no name has no way
/// out, since nothing could say which one it is.
pub(super) fn is_waived(object: &Node) -> bool {
    object["metadata"]["annotations"][ANNOTATION].text() == "warn"
        && !object["metadata"]["name"].text().is_empty()
}

fn obey_annotation(faults: &mut Vec<Fault>, object: &Node) {
    let stated = &object["metadata"]["annotations"][ANNOTATION];
    if stated.as_str().is_some_and(|text| text != "warn" && text != "error") {
        let mut report = Report::new(object);
        report.error(stated, format!("must be `warn` or `error`, not {}", stated.quoted()));
        faults.extend(report.into_faults());
    } else {
        waive(faults, object, None);
    }
}

/// The annotation on a resource counts for its manifests too.
pub(super) fn waive(faults: &mut [Fault], object: &Node, resource: Option<&Resource>) {
    let is_named = || !object["metadata"]["name"].text().is_empty();
    if !faults.is_empty()
        && is_named()
        && (is_waived(object)
            || resource.is_some_and(|it| it.lineage().any(|it| is_waived(&it.node))))
    {
        faults.iter_mut().for_each(|fault| fault.kind = FaultKind::Warning);
    }
}

/// Faults in `object`, which `resource` rendered if there is one, at the line of whoever can fix
/// them.
pub fn explain(
    own: ClusterProject,
    mut faults: Vec<Fault>,
    object: &Node,
    resource: Option<&Resource>,
) -> Diagnostics {
    waive(&mut faults, object, resource);
    faults.iter().map(|fault| place(own, fault, object, resource)).collect()
}

pub(super) fn place(
    own: ClusterProject,
    fault: &Fault,
    object: &Node,
    resource: Option<&Resource>,
) -> Diagnostic {
    match resource {
        Some(resource) => blame::in_manifest(own, fault, object, resource),
        None => blame::in_object(own, fault, object),
    }
}

/// The schema that a manifest was checked against, if any is known.
pub fn schema_of(
    own: ClusterProject,
    manifest: &Node,
    resource: Option<&Resource>,
) -> Option<Arc<KindSchema>> {
    let api_version = manifest["apiVersion"].text();
    let kind = manifest["kind"].text();
    own.registry.get(api_version, kind).cloned().or_else(|| {
        own.project.with_used(resource?.pack).into_iter().find_map(|pack| {
            let pack = &own.project.packs[pack];
            let index = pack.renders.iter().position(|entry| entry.is(api_version, kind))?;
            pack.compiled(&own.project.sources).ok()?.renders[index].clone()
        })
    })
}
