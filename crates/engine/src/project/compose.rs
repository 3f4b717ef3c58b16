//! Puts the settings of a project, and of each of its clusters, together from their parts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_kubernetes::object::OWN_API_VERSION;
use opless_kubernetes::selector::Selector;
use smol_str::SmolStr;

use super::document::{TARGETS, targets_in};
use super::fleet::{Fleet, only_name, picks_nothing};
use super::part::{Part, compose};
use super::paths::PackPath;
use super::{ClusterSettings, DEFAULT_CLUSTER, Settings, UnitId, pins};
use crate::chart::ChartEntry;
use crate::pack::Builtin;

impl Settings {
    /// The settings of a project that is put together from `parts`, and that has the `clusters`
    /// given, if any.
    pub fn of_parts(
        mut parts: Vec<Part>,
        clusters: Option<&Node>,
        root: &Path,
    ) -> Result<Settings, Diagnostics> {
        let listed = clusters.map(|clusters| Fleet::listed(clusters, &parts)).transpose()?;
        let for_all = compose(parts.iter().filter(|part| part.is_for_all()));
        let only = only_name(for_all["cluster"].as_str().unwrap_or(DEFAULT_CLUSTER));
        let applies =
            |part: &&Part| part.is_for_all() || (listed.is_none() && part.applies_to(&only));
        let mut settings =
            Settings::composed(&parts.iter().filter(applies).collect::<Vec<_>>(), None, root)?;
        if let Some(fleet) = listed {
            settings.fleet = Arc::new(fleet);
        }
        for part in &mut parts {
            if part.is_inherited {
                require_no_slips(part, &settings.fleet)?;
                continue;
            }
            require_picks(part, &settings.fleet)?;
            let errors = faults_in_selectors(&part.document, &settings.fleet);
            if !errors.is_empty() && (part.is_for_all() || !settings.fleet.is_listed) {
                return Err(errors);
            }
            part.errors.extend(errors);
        }
        let fleet = &settings.fleet;
        if let Some(name) = for_all.get("cluster") {
            let found = fleet
                .find(name.text())
                .ok_or_else(|| fleet.unknown(name.text()).at(name.origin))?;
            settings.default_cluster = found.clone();
        } else if let [only] = Vec::from_iter(fleet.clusters.keys())[..] {
            settings.default_cluster = only.clone();
        }
        if let Some(name) = for_all["sync"].get("cluster") {
            let unknown = || fleet.unknown(name.text()).at(name.origin);
            settings.sync.hub = Some(fleet.find(name.text()).ok_or_else(unknown)?.clone());
        }
        settings.sync.require_used_remotes(fleet)?;
        let own = parts.iter().find(|part| part.name.is_empty() && part.is_for_all());
        settings.resources = own.map(|own| own.resources.clone()).unwrap_or_default();
        Ok(Settings { parts: parts.into(), ..settings })
    }

    /// The settings of a project that is one file.
    pub fn of_one_file(document: &Node, root: &Path) -> Result<Settings, Diagnostics> {
        let settings = Settings::from_document(document, root)?;
        let errors = faults_in_selectors(document, &settings.fleet);
        if errors.is_empty() { Ok(settings) } else { Err(errors) }
    }

    /// With `labels`, a target's `clusters` is settled for that cluster.
    fn composed(
        parts: &[&Part],
        labels: Option<(&Fleet, &Node)>,
        root: &Path,
    ) -> Result<Settings, Diagnostics> {
        let errors: Diagnostics = parts.iter().flat_map(|part| part.errors.clone()).collect();
        if !errors.is_empty() {
            return Err(errors);
        }
        let mut document = compose(parts.iter().copied());
        document.set("apiVersion", OWN_API_VERSION.into());
        document.set("kind", "Project".into());
        document.set("images", pins::merged(parts.iter().map(|part| &part.document["images"])));
        // An entry replaces that of its name as a whole.
        let charts = parts.iter().flat_map(|part| part.document["charts"].entries());
        document.set("charts", Node::map(charts.cloned(), Origin::NONE));
        for path in TARGETS {
            if let Some((fleet, labels)) = labels
                && let Some(list) = document.remove_at(path)
            {
                document.set_at(
                    path,
                    Node::list(
                        list.items().iter().filter_map(|it| settled(it, fleet, labels)),
                        list.origin,
                    ),
                );
            }
        }
        let mut settings = Settings::from_document(&document, root)?;
        let own = &mut settings.stated_for_all;
        // A project that lists no packs has the built-in ones, whatever a layer adds to them.
        let listing = || parts.iter().filter(|part| part.document.has("packs"));
        let mut start = 0;
        if let Some(packs) = &mut own.packs
            && listing().all(|it| it.is_layer || it.cluster.is_some() || it.unit != UnitId::ROOT)
        {
            packs.splice(
                0..0,
                Builtin::by_default()
                    .map(|pack| PackPath::Builtin(pack.name().to_owned(), Origin::NONE)),
            );
            start = Builtin::by_default().count();
        }
        for part in listing() {
            own.pack_starts.push(start);
            start += part.document["packs"].items().len();
        }
        Ok(settings)
    }

    /// The labels of any cluster, described or not.
    pub fn labels_of(&self, cluster: &str) -> Node {
        let described = self.fleet.clusters.get(cluster);
        described.map_or_else(|| only_name(cluster), |cluster| cluster.labels.clone())
    }

    /// The indexes of the parts that apply to all of `cluster`, in order.
    pub fn parts_of(&self, cluster: &str) -> Vec<usize> {
        let labels = self.labels_of(cluster);
        let applies = |part: &Part| part.unit == UnitId::ROOT && part.applies_to(&labels);
        (0..self.parts.len()).filter(|index| applies(&self.parts[*index])).collect()
    }

    /// The settings of a cluster, with the flags.
    pub fn of_cluster(&self, cluster: &str) -> Result<ClusterSettings, Diagnostics> {
        if !self.fleet.is_listed {
            return Ok(self.for_all());
        }
        let parts: Vec<&Part> =
            self.parts_of(cluster).into_iter().map(|index| &self.parts[index]).collect();
        self.of_parts_in(cluster, &parts)
    }

    pub(super) fn of_parts_in(
        &self,
        cluster: &str,
        parts: &[&Part],
    ) -> Result<ClusterSettings, Diagnostics> {
        let labels = self.labels_of(cluster);
        let settled = self.fleet.unnamed().is_none().then_some((&*self.fleet, &labels));
        let own = Settings::composed(parts, settled, self.folder())?;
        Ok(self.with_flags(own.stated_for_all))
    }

    /// The settings of a cluster that no layer picks, with the flags.
    pub fn for_all(&self) -> ClusterSettings {
        self.with_flags(self.stated_for_all.clone())
    }

    fn with_flags(&self, mut settings: ClusterSettings) -> ClusterSettings {
        if let Some(packs) = &self.run.packs {
            settings.packs = Some(packs.clone());
            settings.pack_starts.clear();
        }
        if let Some(namespace) = &self.run.namespace {
            settings.namespace = namespace.clone();
        }
        if !self.run.images.is_empty() {
            settings.images = pins::merged([&settings.images, &self.run.images].into_iter());
        }
        settings
    }

    fn folder(&self) -> &Path {
        self.root.as_deref().unwrap_or(Path::new(""))
    }

    /// Each entry of `charts`, in any of the project's files.
    pub fn chart_entries(&self) -> Vec<ChartEntry> {
        self.chart_entries_by_unit().into_iter().map(|(_, entry)| entry).collect()
    }

    /// The same, each with the unit whose file has it.
    pub fn chart_entries_by_unit(&self) -> Vec<(UnitId, ChartEntry)> {
        if self.parts.is_empty() {
            return self
                .stated_for_all
                .charts
                .iter()
                .map(|it| (UnitId::ROOT, it.clone()))
                .collect();
        }
        let of_part = |part: &Part| {
            let unit = part.unit;
            let entries = ChartEntry::all(&part.document["charts"], self.folder());
            entries.into_iter().map(move |entry| (unit, entry))
        };
        self.parts.iter().flat_map(of_part).collect()
    }

    /// The clusters that have each distinct list of packs, by the parts that list them.
    pub fn pack_lists(&self) -> BTreeMap<Vec<usize>, Vec<SmolStr>> {
        let mut lists = BTreeMap::<Vec<usize>, Vec<SmolStr>>::new();
        let listing: Vec<usize> = (0..self.parts.len())
            .filter(|index| self.parts[*index].unit == UnitId::ROOT)
            .filter(|index| self.parts[*index].document.has("packs"))
            .collect();
        for (name, cluster) in &self.fleet.clusters {
            let own = listing
                .iter()
                .copied()
                .filter(|index| self.parts[*index].applies_to(&cluster.labels));
            lists.entry(own.collect()).or_default().push(name.clone());
        }
        lists
    }

    /// These settings, with the packs that the parts at `indexes` list.
    pub fn with_packs_of(&self, indexes: &[usize]) -> Result<Settings, Diagnostics> {
        let mut settings = self.clone();
        if !self.fleet.is_listed && indexes.iter().all(|it| self.parts[*it].unit == UnitId::ROOT) {
            return Ok(settings);
        }
        let only_packs = |index: &usize| {
            let part = &self.parts[*index];
            Part {
                document: Node::object([("packs", part.document["packs"].clone())]),
                ..part.clone()
            }
        };
        let parts: Vec<Part> = indexes.iter().map(only_packs).collect();
        let own = Settings::composed(&Vec::from_iter(&parts), None, self.folder())?.stated_for_all;
        settings.stated_for_all.packs = own.packs;
        settings.stated_for_all.pack_starts = own.pack_starts;
        settings.unit_of_packs = parts.last().map_or(UnitId::ROOT, |part| part.unit);
        Ok(settings)
    }

    /// Notes on `diagnostic` which cluster it arose in, if there are several.
    pub fn in_cluster(&self, mut diagnostic: Diagnostic, cluster: &SmolStr) -> Diagnostic {
        if self.fleet.is_listed && self.only_selected() != Some(cluster) {
            diagnostic.clusters = Some(Arc::new([cluster.clone()].into()));
        }
        diagnostic
    }

    /// Narrows a fleet to the cluster that has `name`, and to those that `selector` picks.
    pub fn select(&mut self, name: Option<&str>, selector: Option<&str>) -> Result<(), Diagnostic> {
        let selector = selector.map(|text| Selector::parse(text, Origin::NONE)).transpose()?;
        if !self.fleet.is_listed && selector.is_some() {
            let error = Diagnostic::error(
                "`--clusters` picks among the project's `clusters`, and it has none",
            );
            return Err(error.hint("to select one cluster by its name, pass `--cluster`"));
        }
        if let Some(selector) = &selector {
            self.fleet.require_labels(selector)?;
        }
        let picked: BTreeSet<SmolStr> = match (name, selector) {
            // A name that the project lacks may be one that a pack gives to a cluster of its own.
            (Some(name), _) if self.fleet.is_listed => [self.own_name(name).into()].into(),
            (None, Some(selector)) if self.fleet.picked_by(&selector).next().is_none() => {
                return Err(picks_nothing(&selector));
            }
            (None, Some(selector)) => self.fleet.picked_by(&selector).cloned().collect(),
            _ => return Ok(()),
        };
        self.run.selected = Some(Arc::new(picked));
        Ok(())
    }

    /// Reads no more than the files that serve `clusters`.
    pub fn narrow_to(&mut self, clusters: BTreeSet<SmolStr>) {
        if self.fleet.is_listed {
            self.run.selected = Some(Arc::new(clusters));
        }
    }

    /// `name`, or the name of the cluster whose alias it is.
    pub fn own_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.fleet.find(name).map_or(name, SmolStr::as_str)
    }

    pub fn is_selected(&self, cluster: &str) -> bool {
        self.run.selected.as_ref().is_none_or(|selected| selected.contains(cluster))
    }

    /// The cluster of a fleet that is selected, if only one is.
    pub fn only_selected(&self) -> Option<&SmolStr> {
        self.run.selected.as_ref().filter(|selected| selected.len() == 1)?.first()
    }

    /// The part in whose file `origin` lies.
    pub fn part_at(&self, origin: Origin) -> Option<&Part> {
        let has = |part: &&Part| part.document.origin.same_source(origin) && part.cluster.is_none();
        if origin.is_known() { self.parts.iter().find(has) } else { None }
    }

    /// The clusters that one of `parts` applies to.
    pub fn served_by<'a>(&'a self, parts: &'a [&Part]) -> impl Iterator<Item = &'a SmolStr> {
        let clusters = self.fleet.clusters.iter();
        clusters
            .filter(|(_, cluster)| parts.iter().any(|part| part.applies_to(&cluster.labels)))
            .map(|(name, _)| name)
    }

    /// The file in which to pin an image for `cluster`: its last layer that has pins, or else its
    /// last layer, or else the project's own.
    pub fn file_for_pins(&self, cluster: &str) -> Origin {
        let parts = self.parts_of(cluster).into_iter().map(|index| &self.parts[index]);
        let files = parts.filter(|it| !it.is_inherited && it.cluster.is_none());
        let files = files.filter(|it| it.document.origin.is_known());
        let best = files.max_by_key(|it| (!it.is_for_all(), it.document.has("images")));
        best.map_or(Origin::NONE, |part| part.document.origin)
    }

    pub fn is_inherited(&self, origin: Origin) -> bool {
        self.part_at(origin).is_some_and(|part| part.is_inherited)
    }
}

/// An error if a selector that leads to `part` cannot be meant. That stops every cluster, since it
/// may have been meant for any.
pub(super) fn require_picks(part: &Part, fleet: &Fleet) -> Result<(), Diagnostic> {
    for selector in &part.selectors {
        fleet.require_labels(selector)?;
        if fleet.picked_by(selector).next().is_none() {
            return Err(picks_nothing(selector));
        }
    }
    Ok(())
}

/// An error for a plain slip in a selector of an inherited part, or in one that leads to it.
fn require_no_slips(part: &Part, fleet: &Fleet) -> Result<(), Diagnostic> {
    let written = targets_in(&part.document).filter_map(|target| target.get("clusters"));
    let own: Vec<Selector> = written.filter_map(|it| Selector::of(it).ok()).collect();
    part.selectors.iter().chain(&own).try_for_each(|selector| fleet.require_no_slip(selector))
}

/// An error for each selector that cannot be meant, among the targets of a project file.
pub(super) fn faults_in_selectors(document: &Node, fleet: &Fleet) -> Diagnostics {
    let fault = |target: &Node| {
        let selector = Selector::of(target.get("clusters")?).ok()?;
        let is_idle = fleet.is_listed && fleet.picked_by(&selector).next().is_none();
        fleet.require_labels(&selector).err().or_else(|| is_idle.then(|| picks_nothing(&selector)))
    };
    targets_in(document).filter_map(fault).collect()
}

/// A patch or a target, less its `clusters` and with no alias; `None` if that does not pick the
/// cluster with these labels.
fn settled(entry: &Node, fleet: &Fleet, labels: &Node) -> Option<Node> {
    let mut entry = entry.clone();
    let target = if entry.has("target") { entry.get_mut("target")? } else { &mut entry };
    if let Some(name) = fleet.find(target["cluster"].text()) {
        target.set("cluster", name.as_str().into());
    }
    let selector = target.remove("clusters").map(|written| Selector::of(&written));
    selector
        .is_none_or(|selector| selector.is_ok_and(|selector| selector.picks(labels)))
        .then_some(entry)
}
