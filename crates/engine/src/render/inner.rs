//! Inner resources: the objects that a pack gives and that a pack which it `uses` expands in turn.

use std::collections::BTreeMap;
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics, has_errors, quote};
use opless_data::node::Node;
use opless_kubernetes::object::group_of;
use opless_kubernetes::schema;

use super::finish::{self, Placement};
use super::patches::{Patched, Stage};
use super::{Manifest, Prepared, Rendering, Resource, blame, classify, verdict};
use crate::key::ObjectKey;
use crate::ledger::Maker;
use crate::pack::{Pack, Renders};
use crate::project::{ClusterProject, Project};

/// The annotation that names the inner resources which led to a manifest, each as
/// `GROUP/KIND/NAMESPACE/NAME`, outermost first, with commas between.
pub const THROUGH_ANNOTATION: &str = "opless.dev/through";

/// What becomes of the objects of one entry of `renders`.
pub enum OutputHandling {
    Manifest,
    /// The indexes of the used pack, of its kind and of that kind's version.
    Expanded(usize, usize, usize),
    /// They are manifests, though another pack would expand them if it were used.
    Unused(Diagnostic),
    /// They are meant for a used pack, which does not take them.
    Refused(Diagnostic),
}

impl OutputHandling {
    /// For `entry` of the pack `giver`, which is one of this cluster's.
    pub fn of(own: ClusterProject, giver: &Pack, entry: &Renders) -> OutputHandling {
        let api_version = entry.api_version.text.as_str();
        let kind = entry.kind.text.as_str();
        let others = || own.packs().filter(|(_, pack)| pack.name != giver.name);
        let used =
            || others().filter(|(_, pack)| giver.used.iter().any(|used| used.name == pack.name));
        if let Some((pack, (kind, version))) =
            used().find_map(|(at, it)| Some((at, it.serves(api_version, kind)?)))
        {
            return OutputHandling::Expanded(pack, kind, version);
        }
        // Left raw, a kind or version that a used pack has dropped would take the place of all its
        // manifests.
        let group = group_of(api_version);
        let is_foreign = || {
            let is_it = |it: &Renders| it.is(api_version, kind);
            entry.schema.is_some()
                || giver.expands(api_version, kind)
                || own.registry.get(api_version, kind).is_some()
                || used().any(|(_, it)| {
                    it.renders.iter().any(is_it) || it.observed_kind(api_version, kind).is_some()
                })
        };
        let is_meant = |pack: &&Arc<Pack>| {
            (pack.own_kinds().any(|it| it.group == group)
                || classify::misspelt(pack, api_version, kind).is_some())
                && !is_foreign()
        };
        if let Some(pack) = giver.expander_of(entry).or_else(|| giver.used.iter().find(is_meant)) {
            let served = pack.own_kinds().flat_map(|it| {
                it.versions.iter().map(move |version| format!("{}/{version} {}", it.group, it.kind))
            });
            let message = format!(
                "{} gives {kind} in {}, which {} does not expand",
                giver.title(),
                quote(api_version),
                pack.title()
            );
            let error = Diagnostic::error(message).at(entry.kind.origin);
            let error = error.hint(format!("it expands {}", served.collect::<Vec<_>>().join(", ")));
            return OutputHandling::Refused(
                error.hint("if this is a kind for the cluster, give its entry a `schema`"),
            );
        }
        match others().find(|(_, pack)| pack.expands(api_version, kind)) {
            Some((_, pack)) if !giver.is_builtin && !giver.expands(api_version, kind) => {
                let message = format!(
                    "the pack `{}` gives {kind}, and the pack `{}` does not get to expand it",
                    giver.name, pack.name
                );
                let hint = format!(
                    "add `uses: [{{name: {}}}]` to its pack.yaml; or if an operator takes \
                     it, leave that pack out of `packs`",
                    pack.name
                );
                OutputHandling::Unused(
                    Diagnostic::warning(message).at(entry.kind.origin).hint(hint),
                )
            }
            _ => OutputHandling::Manifest,
        }
    }
}

/// `document`, which `outer` gave, as a resource: patched and validated. `None` if a patch deletes
/// it.
pub fn resource(
    project: &Project,
    prepared: &Prepared,
    mut written: Node,
    outer: &Arc<Resource>,
    (pack, kind, version): (usize, usize, usize),
    placement: &Placement,
    diagnostics: &mut Diagnostics,
) -> Result<Option<Resource>, Diagnostic> {
    let compiled = project.packs[pack].compiled(&project.sources);
    let schema = &compiled.map_err(|errors| errors[0].clone())?.kinds[kind].schemas[version];
    let placement = Placement { namespaced: schema.namespaced, stamp: None, ..*placement };
    let mut faults = Vec::new();
    let (mut key, mut node) = finish::placed(&written, &placement)?;
    let targeted = placement.as_targeted(&key.id);
    match prepared.patches.get(&key.cluster).of(outer.unit).apply(
        &mut written,
        &targeted,
        &key.cluster,
        schema.ty(),
        Stage::Inner,
        &mut faults,
    ) {
        Patched::No => {}
        Patched::Yes => (key, node) = finish::placed(&written, &placement)?,
        Patched::Deleted => return Ok(None),
    }
    let ObjectKey { cluster, mut id } = key;
    finish::move_to_preview(project, &mut node, &mut id);
    if cluster != outer.cluster && project.confines(outer.pack) {
        return Err(finish::leaves_its_cluster(&cluster).at(node["kind"].origin));
    }
    let own = project.of(&cluster).unit(outer.unit);
    let (found, has_nulls) = verdict::on_resource(own, &node, schema);
    faults.extend(found);
    faults.extend(prepared.unread.faults(&node, schema));
    let mut found = verdict::explain(own, faults, &node, Some(outer));
    let resource = Resource {
        id,
        cluster,
        unit: outer.unit,
        written: if has_nulls { schema::without_nulls(&written, schema.ty()) } else { written },
        node: schema::with_defaults(&node, schema.ty()),
        schema: schema.clone(),
        pack,
        kind,
        is_valid: !has_errors(&found),
        provenance: blame::Provenance::given_by(outer.clone()),
    };
    diagnostics.append(&mut found);
    Ok(Some(super::convert::up_to_date(own, resource, version, diagnostics)))
}

impl Rendering {
    /// Each inner resource that led to a manifest, in the version that its pack expanded.
    pub fn inner_resources(&self) -> Vec<Resource> {
        let innermost = self.manifests.iter().filter_map(Manifest::inner);
        let is_expanded =
            |it: &&Resource| it.provenance.converter.is_none() && it.chain().len() > 1;
        let all = innermost.flat_map(Resource::lineage).filter(is_expanded);
        let distinct: BTreeMap<ObjectKey, &Resource> = all.map(|it| (it.key(), it)).collect();
        distinct.into_values().cloned().collect()
    }
}

impl Resource {
    /// Itself, and then each resource that it came from, out to the one that the user wrote.
    pub fn lineage(&self) -> impl Iterator<Item = &Resource> {
        std::iter::successors(Some(self), |resource| resource.provenance.outer.as_deref())
    }

    /// The resources from the user's to this one, each once however it was converted.
    pub fn chain(&self) -> Vec<&Resource> {
        let mut chain: Vec<_> =
            self.lineage().filter(|it| it.provenance.converter.is_none()).collect();
        chain.reverse();
        chain
    }

    /// For an inner resource, the value of [`THROUGH_ANNOTATION`].
    pub(super) fn through(&self) -> String {
        self.chain()[1..].iter().map(|it| it.id.key()).collect::<Vec<_>>().join(",")
    }

    /// How the ledger knows its template with this number.
    pub(super) fn maker_of(&self, project: &Project, template: usize) -> Maker {
        let chain = self.chain();
        let inner = &chain[1..];
        let given = inner.iter().filter_map(|inner| inner.provenance.given.as_ref());
        let numbers = given.map(|given| given.template).chain([template]);
        let name = |(resource, number): (&&Resource, usize)| {
            let compiled = project.packs[resource.pack].compiled(&project.sources);
            compiled.map(|compiled| compiled.engine.name(number).into()).unwrap_or_default()
        };
        Maker {
            resource: chain[0].key(),
            templates: chain.iter().zip(numbers).map(name).collect(),
            inner: inner.iter().map(|inner| inner.id.clone()).collect(),
        }
    }

    /// Its name in messages: `JavaApp shop/web → App shop/web`.
    pub fn title(&self) -> String {
        self.chain().iter().map(|resource| resource.id.to_string()).collect::<Vec<_>>().join(" → ")
    }
}

impl std::fmt::Debug for Resource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.title())
    }
}
