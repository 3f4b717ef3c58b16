//! Opens the charts of each cluster. Clusters that have the same chart share it, and so its runs.

use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_engine::chart::{Capabilities, Chart, ChartEntry, ChartSource, Charts};
use opless_engine::pack::Pack;
use opless_engine::project::{ClusterSettings, Settings};
use opless_kubernetes::schema::Registry;

use crate::charts::{ChartContents, ChartOutline, Helm, HelmChart};
use crate::files::Files;
use crate::locked::{Lock, Store};

type Opened = Result<Arc<dyn Chart>, Diagnostics>;

/// The charts that have been opened.
pub struct ChartShelf<'a> {
    settings: &'a Settings,
    files: &'a Files,
    /// Read when the first chart is opened.
    lock: Option<Result<(Lock, Arc<Helm>), Diagnostics>>,
    opened: Vec<(ChartEntry, Opened)>,
    pack: Option<Pack>,
}

impl<'a> ChartShelf<'a> {
    pub fn new(settings: &'a Settings, files: &'a Files) -> ChartShelf<'a> {
        ChartShelf { settings, files, lock: None, opened: Vec::new(), pack: None }
    }

    /// Adds to a cluster's `packs` the one that expands ChartReleases, if it may have any.
    pub fn add_pack(
        &mut self,
        own: &ClusterSettings,
        packs: &mut Vec<Pack>,
    ) -> Result<(), Diagnostics> {
        if own.charts.is_empty() && !packs.iter().any(Pack::gives_chart_releases) {
            return Ok(());
        }
        let pack = self.pack.take().map_or_else(|| Pack::for_charts(&self.files.sources), Ok)?;
        // Its name sorts before each of the others.
        packs.insert(0, self.pack.insert(pack).clone());
        Ok(())
    }

    pub fn of_cluster(
        &mut self,
        own: &ClusterSettings,
        registry: &Registry,
    ) -> Result<Charts, Diagnostics> {
        let mut charts = Charts::default();
        let mut errors = Vec::new();
        for entry in &own.charts {
            match self.get(entry) {
                Ok(chart) => _ = charts.by_name.insert(entry.name.clone(), chart),
                Err(more) => errors.extend(more),
            }
        }
        if !own.charts.is_empty() {
            charts.capabilities = Arc::new(Capabilities::new(own.rules.release, registry));
        }
        if errors.is_empty() { Ok(charts) } else { Err(errors) }
    }

    fn get(&mut self, entry: &ChartEntry) -> Opened {
        let is_same =
            |it: &ChartEntry| it.source == entry.source && it.skips_schema == entry.skips_schema;
        if let Some((_, opened)) = self.opened.iter().find(|(known, _)| is_same(known)) {
            return opened.clone();
        }
        let opened = self.open(entry);
        self.opened.push((entry.clone(), opened.clone()));
        opened
    }

    fn open(&mut self, entry: &ChartEntry) -> Opened {
        let ChartShelf { settings, files, .. } = *self;
        let store = Store::of(settings, files);
        let read_lock = || {
            let lock = store.lock()?;
            // An earlier commit has to render with today's Helm, or no upgrade could be reviewed.
            let locked = if settings.run.is_base { Node::default() } else { lock.helm.clone() };
            Ok((lock, Arc::new(Helm::new(locked))))
        };
        let (lock, helm) =
            self.lock.get_or_insert_with(read_lock).as_ref().map_err(Clone::clone)?;
        let unusable = |why: String| {
            let place = match &entry.source {
                ChartSource::Local(path) => files.name(path),
                ChartSource::Published(chart) => chart.place.to_string(),
            };
            Diagnostic::error(format!("cannot use the chart at {place}: {why}")).at(entry.origin)
        };
        let contents = match &entry.source {
            ChartSource::Local(path) => ChartContents::read(path, files).map_err(unusable)?,
            ChartSource::Published(chart) => store.open_chart(lock, chart, entry.origin)?,
        };
        let outline = ChartOutline::new(&contents).map_err(unusable)?;
        outline.require_usable(entry)?;
        let sources = files.sources.clone();
        Ok(Arc::new(HelmChart::new(contents, outline, entry.skips_schema, helm.clone(), sources)))
    }
}
