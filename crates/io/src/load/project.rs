//! Reads a project: each file once, and from those the inputs of each cluster.
//!
//! Of a cluster that is not selected, only what packs that cross clusters need is kept, and its
//! faults stop nothing.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostics, has_errors};
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_engine::pack::Pack;
use opless_engine::project::paths::Named;
use opless_engine::project::{
    ByCluster, ClusterInputs, ClusterSettings, Project, Settings, UnitId,
};
use opless_kubernetes::policy::Policies;
use opless_kubernetes::schema::{Registry, is_crd};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::charts::ChartShelf;
use super::memory::Memory;
use super::objects::Objects;
use super::units::inputs::{UnitDraft, UnitDrafter, own_lists};
use super::values::{PackList, Setter};
use super::{packs, policies, schemas, units};
use crate::files::Files;

/// `given` are objects that come from no file. `loaded` are the packs, if the caller has them.
pub fn load(
    mut settings: Settings,
    files: &Files,
    given: Vec<Node>,
    loaded: Option<&[Pack]>,
) -> Result<Project, Diagnostics> {
    let mut ledger = units::complete_scope(&mut settings, files)?;
    let settings = units::with_units(settings, files);
    let mut loader = Loader::new(&settings, files);
    let lists = loader.pack_lists(loaded);
    let lists_of_units = own_lists(&settings, files);
    let every_list = lists.iter().chain(lists_of_units.iter().flat_map(|(_, list)| list));
    let every_pack: Vec<&Pack> = every_list.flat_map(|(_, packs)| packs).collect();
    let crossing = Crossing::among(&every_pack, &settings);

    // A snapshot can take as long to read as all resources. The two are read side by side, unless
    // the resources decide whether the snapshots of other clusters are needed.
    let may_cross = !crossing.0.is_empty();
    let mut read_memory = |with_others| Memory::read(&settings, ledger.take(), with_others, files);
    let (objects, early_memory) = rayon::join(
        || Objects::read(&settings, may_cross, given, files),
        || (!may_cross).then(|| read_memory(false)),
    );
    let (remarks, errors_elsewhere) = objects.remarks();
    loader.remarks.extend(remarks);
    loader.remarks.extend(objects.in_several_clusters(&crossing.0));
    loader.errors_elsewhere = errors_elsewhere;
    loader.errors_of_units = objects.errors_of_units();
    let with_others = objects.all().any(|object| crossing.may_expand(object));

    let mut wanted: Vec<(&SmolStr, &[Pack])> = Vec::new();
    for (names, packs) in &lists {
        let names = names.iter().filter(|name| with_others || settings.is_selected(name));
        wanted.extend(names.map(|name| (name, packs.as_slice())));
    }
    let setter = Setter { settings: &settings, lists: &lists, files };
    let drafter = UnitDrafter::new(&setter, &objects, &lists_of_units);
    let draft = |(name, packs): &(&SmolStr, &[Pack])| -> Result<Draft, Diagnostics> {
        let mut own = settings.of_cluster(name)?;
        if let Some((default, of_files)) = objects.namespaces(name)? {
            own.namespace = default;
            own.file_namespaces = Arc::new(of_files);
        }
        let mut objects = objects.of_cluster(name);
        let mut units = drafter.of_cluster(name, &own, packs);
        if !settings.is_selected(name) {
            let of_units = units.iter_mut().flat_map(|(_, draft)| draft).map(|it| &mut it.objects);
            of_units.chain([&mut objects]).for_each(|it| it.retain(|it| crossing.may_need(it)));
        }
        let mut packs = packs.to_vec();
        let remarks = setter.set(&mut packs, &own.values);
        if has_errors(&remarks) {
            return Err(remarks);
        }
        Ok(Draft { settings: own, packs, objects, units, remarks })
    };
    let (memory, drafts): (_, Vec<_>) = rayon::join(
        || early_memory.unwrap_or_else(|| read_memory(with_others)),
        || wanted.par_iter().map(draft).collect(),
    );
    for ((name, _), draft) in wanted.iter().zip(drafts) {
        loader.add_cluster(name, draft);
    }
    let mut project = loader.finish(memory, with_others)?;
    if project.has_units() {
        units::locate(&mut project.settings, files);
    }
    Ok(project)
}

/// The packs that may reach the selected clusters from the others.
struct Crossing<'a>(Vec<&'a Pack>);

impl<'a> Crossing<'a> {
    fn among(packs: &[&'a Pack], settings: &Settings) -> Crossing<'a> {
        let has_others = settings.fleet.is_listed;
        Crossing(packs.iter().copied().filter(|pack| has_others && pack.is_cross_cluster).collect())
    }

    fn may_expand(&self, object: &Node) -> bool {
        self.0.iter().any(|pack| pack.is_near(object["apiVersion"].text(), object["kind"].text()))
    }

    fn may_need(&self, object: &Node) -> bool {
        self.may_expand(object)
            || is_crd(object)
            || self.0.iter().any(|pack| pack.quotes(object["kind"].text()))
    }
}

/// A cluster's inputs, before its schemas and policies are read.
struct Draft {
    settings: ClusterSettings,
    packs: Vec<Pack>,
    objects: Vec<Node>,
    units: Vec<(UnitId, Result<UnitDraft, Diagnostics>)>,
    remarks: Diagnostics,
}

/// All that decides a cluster's schemas and policies. Clusters that agree in it share them.
#[derive(PartialEq, Eq, Hash)]
struct ChecksKey {
    release: String,
    paths: [Vec<PathBuf>; 2],
    crds: Vec<Origin>,
    /// The cluster, if a listed folder has a file for it alone.
    cluster: Option<SmolStr>,
}

#[derive(Clone)]
struct Checks {
    registry: Arc<Registry>,
    policies: Arc<Policies>,
    remarks: Diagnostics,
}

struct Loader<'a> {
    settings: &'a Settings,
    files: &'a Files,
    packs: Vec<Arc<Pack>>,
    pack_owners: Vec<(SmolStr, UnitId)>,
    clusters: Vec<ClusterInputs>,
    checks: FxHashMap<ChecksKey, Checks>,
    charts: ChartShelf<'a>,
    remarks: Diagnostics,
    errors_elsewhere: Diagnostics,
    errors_of_units: BTreeMap<UnitId, Diagnostics>,
}

impl<'a> Loader<'a> {
    fn new(settings: &'a Settings, files: &'a Files) -> Loader<'a> {
        Loader {
            settings,
            files,
            packs: Vec::new(),
            pack_owners: Vec::new(),
            clusters: Vec::new(),
            checks: FxHashMap::default(),
            charts: ChartShelf::new(settings, files),
            remarks: Vec::new(),
            errors_elsewhere: Vec::new(),
            errors_of_units: BTreeMap::new(),
        }
    }

    /// Each distinct list of packs that can be read.
    fn pack_lists(&mut self, loaded: Option<&[Pack]>) -> Vec<PackList> {
        let Loader { settings, files, .. } = *self;
        let mut lists = Vec::new();
        for (parts, names) in settings.pack_lists() {
            let packs = match loaded {
                Some(packs) if !settings.fleet.is_listed => Ok(packs.to_vec()),
                _ => settings
                    .with_packs_of(&parts)
                    .and_then(|own| packs::without_values(&own, files)),
            };
            if names.iter().any(|name| settings.is_selected(name)) {
                match &packs {
                    Ok(packs) => self.remarks.extend(packs.iter().flat_map(Pack::unused_files)),
                    Err(errors) => self.remarks.extend(errors.iter().cloned()),
                }
            }
            lists.extend(packs.map(|packs| (names, packs)));
        }
        lists
    }

    fn add_cluster(&mut self, name: &SmolStr, draft: Result<Draft, Diagnostics>) {
        match draft.and_then(|draft| self.inputs(name, draft)) {
            Ok(inputs) => self.clusters.push(inputs),
            Err(errors) if self.settings.is_selected(name) => {
                self.remarks
                    .extend(errors.into_iter().map(|error| self.settings.in_cluster(error, name)));
            }
            Err(errors) => self.errors_elsewhere.extend(errors),
        }
    }

    fn inputs(&mut self, name: &SmolStr, draft: Draft) -> Result<ClusterInputs, Diagnostics> {
        let Draft { settings, packs, objects, units, remarks: on_values } = draft;
        let units = Vec::from_iter(units.into_iter().filter_map(|it| self.sound_unit(name, it)));
        let all = objects.iter().chain(units.iter().flat_map(|unit| &unit.objects));
        let crds = all.filter(|object| is_crd(object)).collect();
        let Checks { registry, policies, remarks } =
            self.schemas_and_policies(name, &settings, crds);
        if has_errors(&remarks) {
            return Err(remarks);
        } else if self.settings.is_selected(name) {
            self.remarks.extend(remarks);
            self.remarks.extend(on_values.into_iter().map(|it| self.settings.in_cluster(it, name)));
        }
        let charts = self.charts.of_cluster(&settings, UnitId::ROOT, &registry)?;
        let packs = Vec::from_iter(packs.into_iter().map(Arc::new));
        let packs = self.add_packs(&packs, &settings, (name, UnitId::ROOT))?;
        let mut inputs = ClusterInputs {
            name: name.clone(),
            settings,
            packs,
            charts,
            registry,
            policies,
            objects: objects.into(),
            unit: UnitId::ROOT,
            units: Vec::new(),
        };
        for draft in units {
            let unit = draft.unit;
            match self.inputs_of_unit(draft, &inputs) {
                Ok(own) => inputs.units.push(own),
                Err(errors) => self.note_of_unit(name, unit, errors),
            }
        }
        Ok(inputs)
    }

    fn inputs_of_unit(
        &mut self,
        UnitDraft { unit, settings, packs, objects, .. }: UnitDraft,
        cluster: &ClusterInputs,
    ) -> Result<ClusterInputs, Diagnostics> {
        let (packs, charts) = match packs {
            Some(own) => {
                let charts = self.charts.of_cluster(&settings, unit, &cluster.registry)?;
                (self.add_packs(&own, &settings, (&cluster.name, unit))?, charts)
            }
            None => (cluster.packs.clone(), cluster.charts.clone()),
        };
        Ok(ClusterInputs {
            name: cluster.name.clone(),
            settings,
            packs,
            charts,
            registry: cluster.registry.clone(),
            policies: cluster.policies.clone(),
            objects: objects.into(),
            unit,
            units: Vec::new(),
        })
    }

    /// Adds the packs of one cluster or unit, and gives where they are among all.
    fn add_packs(
        &mut self,
        packs: &[Arc<Pack>],
        own: &ClusterSettings,
        (cluster, unit): (&SmolStr, UnitId),
    ) -> Result<Range<usize>, Diagnostics> {
        let first = self.packs.len();
        // Its name sorts before each of the others.
        self.packs.extend(self.charts.pack_for(own, packs)?);
        self.packs.extend_from_slice(packs);
        self.pack_owners.resize(self.packs.len(), (cluster.clone(), unit));
        Ok(first..self.packs.len())
    }

    /// The draft of a unit in `cluster`, unless it has errors.
    fn sound_unit(
        &mut self,
        cluster: &SmolStr,
        (unit, mut draft): (UnitId, Result<UnitDraft, Diagnostics>),
    ) -> Option<UnitDraft> {
        let remarks = std::mem::take(draft.as_mut().map_or_else(|all| all, |it| &mut it.remarks));
        self.note_of_unit(cluster, unit, remarks);
        draft.ok()
    }

    fn note_of_unit(&mut self, cluster: &SmolStr, unit: UnitId, remarks: Diagnostics) {
        let settings = self.settings;
        let is_broken = has_errors(&remarks);
        let remarks = remarks.into_iter().map(|remark| settings.in_cluster(remark, cluster));
        if settings.is_selected(cluster) && settings.selects(unit) {
            self.remarks.extend(remarks);
        } else if is_broken && settings.is_selected(cluster) {
            self.errors_of_units.entry(unit).or_default().extend(remarks);
        } else if is_broken {
            self.errors_elsewhere.extend(remarks);
        }
    }

    /// `crds` are those among the cluster's objects. They are schemas too.
    fn schemas_and_policies(
        &mut self,
        cluster: &SmolStr,
        own: &ClusterSettings,
        crds: Vec<&Node>,
    ) -> Checks {
        let Loader { settings, files, .. } = *self;
        let paths = |list: &[Named]| list.iter().map(|named| named.path.clone()).collect();
        let key = ChecksKey {
            release: own.rules.release.to_string(),
            paths: [paths(&own.schemas), paths(&own.policies)],
            crds: crds.iter().map(|crd| crd.origin).collect(),
            cluster: schemas::has_own(&own.schemas, cluster).then(|| cluster.clone()),
        };
        let read = || {
            let mut registry = Registry::new(own.rules.release);
            let mut remarks = Vec::new();
            for named in &own.schemas {
                remarks.extend(
                    schemas::add(&mut registry, named, cluster, &settings.fleet, files).err(),
                );
            }
            for crd in crds {
                registry.add(crd);
            }
            let policies = policies::load(own, files, &mut registry, &mut remarks);
            Checks { registry: Arc::new(registry), policies: Arc::new(policies), remarks }
        };
        self.checks.entry(key).or_insert_with(read).clone()
    }

    fn by_cluster(&mut self) -> Option<ByCluster<ClusterInputs>> {
        if !self.settings.fleet.is_listed {
            return self.clusters.pop().map(ByCluster::One);
        }
        let name = self.settings.default_cluster.clone();
        let settings = self.settings.for_all();
        let Checks { registry, policies, remarks } =
            self.schemas_and_policies(&name, &settings, Vec::new());
        self.remarks.extend(remarks);
        let packs = 0..self.packs.len();
        // Only a pack that crosses clusters can give a ChartRelease to one that is not described.
        let may_need_charts =
            self.packs.iter().any(|it| it.is_cross_cluster && it.gives_chart_releases());
        let charts =
            may_need_charts.then(|| self.charts.of_cluster(&settings, UnitId::ROOT, &registry));
        let charts = charts.and_then(Result::ok).unwrap_or_default();
        let others = ClusterInputs {
            name,
            settings,
            packs,
            charts,
            registry,
            policies,
            objects: Arc::default(),
            unit: UnitId::ROOT,
            units: Vec::new(),
        };
        let listed = self.clusters.drain(..).map(|inputs| (inputs.name.clone(), inputs)).collect();
        Some(ByCluster::Listed { listed, others })
    }

    fn finish(
        mut self,
        memory: Result<Memory, Diagnostics>,
        with_others: bool,
    ) -> Result<Project, Diagnostics> {
        let settings = self.settings;
        // An entry of `units` may be meant for any cluster, and the root lists them all.
        let units = settings
            .units
            .iter()
            .filter(|(id, _)| settings.selects(*id) || settings.selects(UnitId::ROOT));
        self.remarks.extend(units.flat_map(|(_, unit)| unit.errors.iter().cloned()));
        if settings.selects(UnitId::ROOT) {
            self.remarks.extend(settings.units.errors.iter().cloned());
        }
        let memory = memory.map_err(|errors| self.remarks.extend(errors)).ok();
        // A cluster that has left the project can still be selected, to prune it.
        let has_page =
            |name| memory.as_ref().is_some_and(|memory| memory.ledger.pages.contains_key(name));
        if let Some(name) = settings.only_selected()
            && !(with_others || settings.fleet.clusters.contains_key(name) || has_page(name))
        {
            self.remarks.push(settings.fleet.unknown(name));
        }
        match (self.by_cluster(), memory) {
            (Some(inputs), Some(memory)) if !has_errors(&self.remarks) => Ok(Project {
                settings: settings.clone(),
                sources: self.files.sources.clone(),
                packs: self.packs.into(),
                pack_owners: self.pack_owners.into(),
                inputs: Arc::new(inputs),
                observed: Arc::new(memory.observed),
                remarks: self.remarks,
                errors_elsewhere: self.errors_elsewhere,
                errors_of_units: self.errors_of_units,
                ledger: Arc::new(memory.ledger),
                ledger_state: memory.ledger_state,
            }),
            _ => Err(self.remarks),
        }
    }
}
