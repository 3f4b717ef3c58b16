//! Inner resources: the objects that a pack gives and that a pack which it `uses` expands in turn.

use std::sync::Arc;

use smol_str::SmolStr;

use super::finish::{self, Placement};
use super::patches::{AllPatches, Outcome, Stage};
use super::{Manifest, Resource, blame, classify, verdict};
use crate::data::diagnostic::{Diagnostic, Diagnostics, has_errors, quote};
use crate::data::node::Node;
use crate::engine::pack::{Pack, Renders};
use crate::engine::project::Project;
use crate::kubernetes::object::{ObjectId, group_of};
use crate::kubernetes::schema;

/// The annotation that names the inner resources which led to a manifest, each as `GROUP/KIND/NAMESPACE/NAME`, outermost
/// first, with commas between.
pub const THROUGH_ANNOTATION: &str = "opless.dev/through";

pub fn through_of(manifest: &Node) -> Option<SmolStr> {
    manifest["metadata"]["annotations"][THROUGH_ANNOTATION].scalar_text()
}

/// The resources that led to an existing manifest, as it recorded them.
#[derive(Clone, Copy)]
pub struct Makers<'a> {
    /// The one that the user wrote.
    pub source: Option<&'a ObjectId>,
    /// The value of [`THROUGH_ANNOTATION`].
    pub through: Option<&'a str>,
}

impl Makers<'_> {
    /// The inner resources, outermost first. If the user has come to write one of them, only those below it.
    pub fn inner(&self) -> Vec<ObjectId> {
        let mut all: Vec<_> = self.through.iter().flat_map(|it| it.split(',')).filter_map(ObjectId::parse).collect();
        all.split_off(all.iter().position(|it| Some(it) == self.source).map_or(0, |at| at + 1))
    }
}

/// The first of `chain` that would not be expanded now, if `pack` had the resource above them.
pub fn broken_link<'c>(pack: &Pack, chain: &'c [ObjectId]) -> Option<&'c ObjectId> {
    let mut giver = pack;
    for link in chain {
        // What counts is the group in which the kind is given today, which may have changed on either side.
        let mut given = giver.renders.iter().filter(|entry| entry.kind.text == link.kind).peekable();
        let has_it = |used: &&Arc<Pack>| used.kinds.iter().any(|it| it.group == link.group && it.kind == link.kind);
        let expander = match given.peek() {
            Some(_) => given.find_map(|entry| giver.expander_of(entry)),
            None => giver.used.iter().find(has_it),
        };
        match expander {
            Some(used) => giver = used,
            None => return Some(link),
        }
    }
    None
}

/// What becomes of the objects of one entry of `renders`.
pub enum Fate {
    Manifest,
    /// The indexes of the used pack, of its kind and of that kind's version.
    Expanded(usize, usize, usize),
    /// They are manifests, though the pack with this index would expand them if it were used.
    Unused(usize, Diagnostic),
    /// They are meant for a used pack, which does not take them.
    Refused(Diagnostic),
}

impl Fate {
    /// For `entry` of the pack `giver`, which is one of `project`'s own.
    pub fn of(project: &Project, giver: &Pack, entry: &Renders) -> Fate {
        let (api_version, kind) = (entry.api_version.text.as_str(), entry.kind.text.as_str());
        let others = || project.own_packs().filter(|(_, pack)| pack.name != giver.name);
        let used = || others().filter(|(_, pack)| giver.used.iter().any(|used| used.name == pack.name));
        if let Some((pack, (kind, version))) = used().find_map(|(at, it)| Some((at, it.serves(api_version, kind)?))) {
            return Fate::Expanded(pack, kind, version);
        }
        // Left raw, a kind or version that a used pack has dropped would take the place of all its manifests.
        let group = group_of(api_version);
        let is_foreign = || {
            let is_it = |it: &Renders| it.is(api_version, kind);
            entry.schema.is_some()
                || giver.expands(api_version, kind)
                || project.registry.get(api_version, kind).is_some()
                || used().any(|(_, it)| it.renders.iter().any(is_it) || it.observed_kind(api_version, kind).is_some())
        };
        let is_meant = |pack: &&Arc<Pack>| {
            (pack.kinds.iter().any(|it| it.group == group) || classify::misspelt(pack, api_version, kind).is_some())
                && !is_foreign()
        };
        if let Some(pack) = giver.expander_of(entry).or_else(|| giver.used.iter().find(is_meant)) {
            let served = pack
                .kinds
                .iter()
                .flat_map(|it| it.versions.iter().map(move |own| format!("{}/{own} {}", it.group, it.kind)));
            let message = format!(
                "{} gives {kind} in {}, which {} does not expand",
                giver.title(),
                quote(api_version),
                pack.title()
            );
            let error = Diagnostic::error(message).at(entry.kind.origin);
            let error = error.hint(format!("it expands {}", served.collect::<Vec<_>>().join(", ")));
            return Fate::Refused(error.hint("if this is a kind for the cluster, give its entry a `schema`"));
        }
        match others().find(|(_, pack)| pack.expands(api_version, kind)) {
            Some((index, pack)) if !giver.is_builtin && !giver.expands(api_version, kind) => {
                let message = format!(
                    "the pack `{}` gives {kind}, and the pack `{}` does not get to expand it",
                    giver.name, pack.name
                );
                let hint = format!(
                    "add `uses: [{{name: {}}}]` to its pack.yaml; or if an operator takes it, leave that pack out of `packs`",
                    pack.name
                );
                Fate::Unused(index, Diagnostic::warning(message).at(entry.kind.origin).hint(hint))
            }
            _ => Fate::Manifest,
        }
    }
}

/// `document`, which `outer` gave, as a resource: patched and validated. `None` if a patch deletes it.
pub fn resource(
    project: &Project,
    patches: &AllPatches,
    mut written: Node,
    outer: &Arc<Resource>,
    (pack, kind, version): (usize, usize, usize),
    namespace: &SmolStr,
    diagnostics: &mut Diagnostics,
) -> Result<Option<Resource>, Diagnostic> {
    let compiled = project.packs[pack].compiled(&project.sources);
    let schema = &compiled.map_err(|errors| errors[0].clone())?.kinds[kind].schemas[version];
    let placement = Placement { cluster: &outer.cluster, namespace, namespaced: schema.namespaced, stamp: None };
    let settle = |written: &Node| {
        let mut node = written.clone();
        finish::place(&mut node, &placement);
        let cluster = finish::stated_cluster(&node)?.unwrap_or_else(|| outer.cluster.clone());
        Ok::<_, Diagnostic>((ObjectId::of(&node), cluster, node))
    };
    let (mut faults, (mut id, mut cluster, mut node)) = (Vec::new(), settle(&written)?);
    match patches.of(&cluster).apply(&mut written, &id, &cluster, schema.ty(), Stage::Inner, &mut faults) {
        Outcome::Untouched => {}
        Outcome::Patched => (id, cluster, node) = settle(&written)?,
        Outcome::Deleted => return Ok(None),
    }
    if cluster != outer.cluster && project.confines(outer.pack) {
        return Err(finish::leaves_its_cluster(&cluster).at(node["kind"].origin));
    }
    let own = project.of(&cluster);
    let (found, has_nulls) = verdict::on_resource(own, &node, schema);
    faults.extend(found);
    let mut found = verdict::explain(own, faults, &node, Some(outer));
    let resource = Resource {
        id,
        cluster,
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

impl Resource {
    /// Itself, and then each resource that it came from, out to the one that the user wrote.
    pub fn lineage(&self) -> impl Iterator<Item = &Resource> {
        std::iter::successors(Some(self), |resource| resource.provenance.outer.as_deref())
    }

    /// The resources from the user's to this one, each once however it was converted.
    pub fn chain(&self) -> Vec<&Resource> {
        let mut chain: Vec<_> = self.lineage().filter(|it| it.provenance.converter.is_none()).collect();
        chain.reverse();
        chain
    }

    /// For an inner resource, the value of [`THROUGH_ANNOTATION`].
    pub(super) fn through(&self) -> String {
        self.chain()[1..].iter().map(|it| it.id.key()).collect::<Vec<_>>().join(",")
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

impl Manifest {
    /// The resource whose template gave it: an inner one, or else the user's.
    pub fn maker<'a>(&'a self, resources: &'a [Resource]) -> Option<&'a Resource> {
        self.inner.as_deref().or(self.resource.map(|index| &resources[index]))
    }
}

impl super::Wait {
    /// The resource whose template waits: an inner one, or else the user's.
    pub fn waiter<'a>(&'a self, resources: &'a [Resource]) -> &'a Resource {
        self.inner.as_deref().unwrap_or(&resources[self.resource])
    }
}
