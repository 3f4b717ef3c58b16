//! What becomes of a run that waits: it runs again on last known facts, or else says what it could have given.

use std::cell::OnceCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};
use smol_str::SmolStr;

use super::Resource;
use super::host::{PackHost, Renderable};
use super::inner::Fate;
use super::patches::AllPatches;
use super::prospect::{Address, Prospect};
use super::recall::{Answered, Facts, Recall};
use crate::data::node::Node;
use crate::engine::pack::Compiled;
use crate::engine::project::Project;
use crate::engine::snapshot::last_known::Extent;
use crate::engine::snapshot::{LastKnown, RunId};
use crate::engine::template::{Engine, Outline, Outlook, Run, RunReport, Scope, Stop};
use crate::kubernetes::object::{CLUSTER_ANNOTATION, ObjectId, group_of};

/// The item of the run that is a template's `each` expression.
pub const EACH: &str = "(each)";

/// The parts of one resource's expansion that its waits need.
pub struct Waiting<'a> {
    pub project: &'a Project,
    /// By pack.
    pub hosts: &'a [Option<Arc<PackHost>>],
    pub resource: &'a Resource,
    pub compiled: &'a Compiled,
    pub host: &'a Arc<PackHost>,
    pub patches: &'a AllPatches,
    pub scope: Arc<Scope>,
    pub records_lookups: bool,
    pub outlook: OnceCell<Outlook>,
}

impl Waiting<'_> {
    pub fn run_id(&self, file: usize, item: SmolStr) -> RunId {
        let (chain, name) = (self.resource.chain(), self.compiled.engine.name(file));
        // The run of an inner resource belongs to the user's, and is known by the way to its template.
        let way: String = chain[1..].iter().map(|inner| format!("{} → ", inner.id)).collect();
        let (resource, template) = (chain[0], (way + name).into());
        RunId { cluster: resource.cluster.clone(), resource: resource.id.key().into(), template, item }
    }

    /// What the template numbered `file` could give for `run`; without one, for any item.
    pub fn prospects(&self, file: usize, run: Option<&Run>) -> Vec<Prospect> {
        let outlines = self.outlook.get_or_init(|| Outlook::new(&self.scope)).of(file, run);
        let (engine, mut prospects) = (&self.compiled.engine, Vec::new());
        let or_own = |stated: &Option<SmolStr>, own: &SmolStr| {
            stated.as_ref().map(|stated| if stated.is_empty() { own.clone() } else { stated.clone() })
        };
        for outline in outlines.into_iter().map(Arc::new) {
            let stays_here = || {
                (self.scope.globals.is_confined || !engine.mentions(file, CLUSTER_ANNOTATION))
                    .then(|| self.resource.cluster.clone())
            };
            let cluster = or_own(&outline.cluster, &self.resource.cluster).or_else(stays_here);
            for renderable in kinds(self.host, engine, file, &outline) {
                let (kind, namespace) =
                    (&renderable.entry.kind.text, or_own(&outline.namespace, &self.scope.globals.namespace));
                let address = Address {
                    cluster: cluster.clone(),
                    namespace: if renderable.namespaced { namespace } else { Some(SmolStr::default()) },
                    name: outline.name.clone(),
                };
                let mut templates = self.compiled.kinds[self.resource.kind].templates.iter();
                let prospect = Prospect {
                    group: group_of(&renderable.entry.api_version.text).into(),
                    kind: kind.clone(),
                    unpatched: address.clone(),
                    address,
                    outline: outline.clone(),
                    through: self.resource.chain()[1..].iter().map(|inner| inner.id.clone()).collect(),
                    is_only_source: templates.all(|(other, each)| match *other == file {
                        true => each.is_none(),
                        false => !engine.mentions(*other, &format!("kind: {kind}")),
                    }),
                };
                self.add(prospect, renderable, &mut prospects);
            }
        }
        prospects
    }

    /// Adds `prospect`, where patches may move it, and all that a used pack could make of it.
    fn add(&self, prospect: Prospect, renderable: &Renderable, all: &mut Vec<Prospect>) {
        let patches = self.patches.of(prospect.address.cluster.as_ref().unwrap_or(&self.resource.cluster));
        let moved = patches.moved(&prospect, matches!(renderable.fate, Fate::Expanded(..)));
        for prospect in moved.into_iter().chain([prospect]) {
            if let Fate::Expanded(pack, kind, _) = renderable.fate {
                self.add_inner(&prospect, pack, kind, all);
            }
            all.push(prospect);
        }
    }

    /// The inner resource `outer` is not there to run on, so each kind that its pack renders may come, under any name.
    fn add_inner(&self, outer: &Prospect, pack: usize, kind: usize, all: &mut Vec<Prospect>) {
        let compiled = self.project.packs[pack].compiled(&self.project.sources);
        let (Some(host), Ok(Compiled { engine, kinds: own, .. })) = (&self.hosts[pack], compiled) else { return };
        let (outline, Address { cluster, namespace, name }) = (Arc::new(Outline::unknown()), &outer.address);
        let id = name.clone().map(|name| ObjectId {
            group: outer.group.clone(),
            kind: outer.kind.clone(),
            namespace: namespace.clone().unwrap_or_default(),
            name,
        });
        let through: Vec<ObjectId> = outer.through.iter().cloned().chain(id).collect();
        // The annotation may be in its templates, or reach them as data.
        let names_cluster = |engine: &Engine, kind: &[(usize, Option<usize>)]| {
            kind.iter().any(|(file, _)| engine.mentions(*file, CLUSTER_ANNOTATION))
        };
        let data = [&self.resource.node["spec"], &self.scope.globals.values, &self.project.packs[pack].values];
        let stays = self.project.confines(pack)
            || !(names_cluster(engine, &own[kind].templates)
                || names_cluster(&self.compiled.engine, &self.compiled.kinds[self.resource.kind].templates)
                || data.iter().any(|data| data.json_text().contains(CLUSTER_ANNOTATION)));
        for renderable in &host.renders {
            let namespace = (!renderable.namespaced).then(SmolStr::default);
            let address = Address { cluster: cluster.clone().filter(|_| stays), namespace, name: None };
            let (group, kind) =
                (group_of(&renderable.entry.api_version.text).into(), renderable.entry.kind.text.clone());
            let is_same =
                |it: &Prospect| (&it.group, &it.kind, &it.address, &it.through) == (&group, &kind, &address, &through);
            if !all.iter().any(is_same) {
                let (unpatched, outline, through) = (address.clone(), outline.clone(), through.clone());
                self.add(
                    Prospect { group, kind, address, unpatched, outline, is_only_source: false, through },
                    renderable,
                    all,
                );
            }
        }
    }

    /// Runs `work` in a scope of its own, in which lookups find `stored` where today's facts lack it.
    pub fn recalling<T>(
        &self,
        stored: Facts,
        extent: Extent,
        work: &dyn Fn(&Arc<Scope>) -> Result<T, Stop>,
    ) -> (Result<T, Stop>, Answered, RunReport) {
        let (host, engine) = (Recall::new(self.host, stored, extent), self.compiled.engine.clone());
        let scope = Scope::new(engine, host.clone(), self.scope.globals.clone(), self.records_lookups);
        let result = work(&scope);
        (result, host.take_answered(), scope.finish())
    }

    /// The result of `work` on the last known facts of `run`, if it has such facts and they are enough. What it looks up
    /// on the way is added to `traces`.
    pub fn again<T: PartialEq>(
        &self,
        run: &RunId,
        prospects: &[Prospect],
        work: &dyn Fn(&Arc<Scope>) -> Result<T, Stop>,
        traces: &mut Vec<RunReport>,
    ) -> Option<(T, Answered)> {
        let mut stored = Facts::new();
        for (cluster, state) in &self.host.observed.clusters {
            let entries = state.last_known.get(&run.resource).into_iter().flatten();
            let items = entries.filter(|entry| belongs_to(entry, run, prospects)).flat_map(|entry| &entry.items);
            stored.extend(items.map(|item| ((cluster.clone(), ObjectId::of(item)), item.clone())));
        }
        if stored.is_empty() {
            return None;
        }
        let (result, answered, left) = self.recalling(stored.clone(), Extent::Whole, work);
        // An object that comes back whole brings fields that are gates. The result must not rest on those.
        let is_sure = |result: &T| {
            !answered.has_more || self.recalling(stored, Extent::LastKnown, work).0.is_ok_and(|other| other == *result)
        };
        let result = result.ok().filter(|_| !answered.filled.is_empty()).filter(is_sure);
        traces.push(if result.is_some() { left } else { RunReport { lookups: left.lookups, ..RunReport::default() } });
        Some((result?, answered))
    }
}

/// The kinds that `outline` may be of. Where it does not say, those that its template names.
fn kinds<'h>(host: &'h PackHost, engine: &Engine, file: usize, outline: &Outline) -> Vec<&'h Renderable> {
    let all = host.renders.iter();
    let is_its = |it: &&Renderable| match &outline.kind {
        Some(kind) => {
            it.entry.kind.text == *kind
                && outline.api_version.as_ref().is_none_or(|own| *own == it.entry.api_version.text)
        }
        None => engine.mentions(file, &it.entry.kind.text),
    };
    let named: Vec<&Renderable> = all.clone().filter(is_its).collect();
    let is_computed = outline.kind.is_none() && (named.is_empty() || engine.mentions(file, "kind: {{"));
    if is_computed { all.collect() } else { named }
}

/// Whether `entry` is of `run`. An item that was edited is still known by the manifests that it gives.
pub fn belongs_to(entry: &LastKnown, run: &RunId, prospects: &[Prospect]) -> bool {
    let own = &entry.run;
    let gives_the_same = || prospects.iter().filter_map(Prospect::exact).any(|it| entry.manifests.contains_key(&it));
    (&own.cluster, &own.resource, &own.template) == (&run.cluster, &run.resource, &run.template)
        && (own.item == run.item || (own.item != EACH && run.item != EACH && gives_the_same()))
}

/// A name for each of `runs` that stays the same when other items come and go, and if it can, when the item is edited.
pub fn item_names(runs: &[Run]) -> Vec<SmolStr> {
    let name = |item: &Node| {
        let named = if item.has("metadata") { &item["metadata"] } else { item };
        let parts = [&named["cluster"], &named["namespace"], &named["name"], item.items().first().unwrap_or(item)];
        let name = parts.iter().filter_map(|part| part.scalar_text()).collect::<Vec<_>>().join("/");
        SmolStr::from(if name.len() <= 200 { &name } else { "" })
    };
    let items: Vec<Node> = runs.iter().map(Run::item).collect();
    let mut counts = FxHashMap::<SmolStr, usize>::default();
    items.iter().for_each(|item| *counts.entry(name(item)).or_default() += 1);
    let digest =
        |item: &Node| Sha256::digest(item.json_text()).iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    items
        .iter()
        .map(|item| {
            Some(name(item)).filter(|name| !name.is_empty() && counts[name] == 1).unwrap_or_else(|| digest(item))
        })
        .collect()
}
