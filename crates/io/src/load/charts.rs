//! Opens the charts of each cluster. Clusters that have the same chart share it, and so its runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_engine::chart::{Capabilities, Chart, ChartEntry, ChartSource, Charts};
use opless_engine::pack::Pack;
use opless_engine::project::{ClusterSettings, Settings, UnitId};
use opless_kubernetes::schema::Registry;

use crate::charts::{ChartContents, ChartOutline, Helm, HelmChart};
use crate::files::Files;
use crate::locked::{Lock, Store};
use crate::reach;

type Opened = Result<Arc<dyn Chart>, Diagnostics>;

/// The charts that have been opened.
pub struct ChartShelf<'a> {
    settings: &'a Settings,
    files: &'a Files,
    /// Each is read when the first of its unit's charts is opened.
    locks: BTreeMap<UnitId, Result<Lock, Diagnostics>>,
    /// By the version that a lock records. Each asks the program for its own just once.
    helms: BTreeMap<String, Arc<Helm>>,
    /// Each with the unit whose files list it.
    opened: Vec<(UnitId, ChartEntry, Opened)>,
    pack: Option<Arc<Pack>>,
}

impl<'a> ChartShelf<'a> {
    pub fn new(settings: &'a Settings, files: &'a Files) -> ChartShelf<'a> {
        ChartShelf {
            settings,
            files,
            locks: BTreeMap::new(),
            helms: BTreeMap::new(),
            opened: Vec::new(),
            pack: None,
        }
    }

    /// The pack that expands ChartReleases, if a cluster or unit with `packs` may have any.
    pub fn pack_for(
        &mut self,
        own: &ClusterSettings,
        packs: &[Arc<Pack>],
    ) -> Result<Option<Arc<Pack>>, Diagnostics> {
        if own.charts.is_empty() && !packs.iter().any(|pack| pack.gives_chart_releases()) {
            return Ok(None);
        }
        if self.pack.is_none() {
            self.pack = Some(Arc::new(Pack::for_charts(&self.files.sources)?));
        }
        Ok(self.pack.clone())
    }

    /// `own` are the settings of `unit` in that cluster.
    pub fn of_cluster(
        &mut self,
        own: &ClusterSettings,
        unit: UnitId,
        registry: &Registry,
    ) -> Result<Charts, Diagnostics> {
        let mut charts = Charts::default();
        let mut errors = Vec::new();
        for entry in &own.charts {
            match self.get(entry, self.settings.lister_of(entry.origin, unit)) {
                Ok(chart) => _ = charts.by_name.insert(entry.name.clone(), chart),
                Err(more) => errors.extend(more),
            }
        }
        if !own.charts.is_empty() {
            charts.capabilities = Arc::new(Capabilities::new(own.rules.release, registry));
        }
        if errors.is_empty() { Ok(charts) } else { Err(errors) }
    }

    fn get(&mut self, entry: &ChartEntry, lister: UnitId) -> Opened {
        let is_same =
            |it: &ChartEntry| it.source == entry.source && it.skips_schema == entry.skips_schema;
        if let Some((.., opened)) =
            self.opened.iter().find(|(unit, known, _)| *unit == lister && is_same(known))
        {
            return opened.clone();
        }
        let opened = self.open(entry, lister);
        self.opened.push((lister, entry.clone(), opened.clone()));
        opened
    }

    fn open(&mut self, entry: &ChartEntry, lister: UnitId) -> Opened {
        let ChartShelf { settings, files, .. } = *self;
        let store = Store::of_unit(settings, lister, files);
        let lock = self.locks.entry(lister).or_insert_with(|| store.lock());
        let lock = lock.as_ref().map_err(Clone::clone)?;
        // An earlier commit has to render with today's Helm, or no upgrade could be reviewed.
        let locked = if settings.run.is_base { Node::default() } else { lock.helm.clone() };
        let helm = self.helms.entry(locked.text().to_owned());
        let helm = helm.or_insert_with(|| Arc::new(Helm::new(locked)));
        let unusable = |why: String| {
            let place = match &entry.source {
                ChartSource::Local(path) => files.name(path),
                ChartSource::Published(chart) => chart.place.to_string(),
            };
            Diagnostic::error(format!("cannot use the chart at {place}: {why}")).at(entry.origin)
        };
        let contents = match &entry.source {
            ChartSource::Local(path) => {
                ChartContents::read_within(path, reach::of(settings, files), files)
                    .map_err(unusable)?
            }
            ChartSource::Published(chart) => store.open_chart(lock, chart, entry.origin)?,
        };
        let outline = ChartOutline::new(&contents).map_err(unusable)?;
        outline.require_usable(entry)?;
        let sources = files.sources.clone();
        Ok(Arc::new(HelmChart::new(contents, outline, entry.skips_schema, helm.clone(), sources)))
    }
}
