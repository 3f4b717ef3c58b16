//! Puts the settings of a project, and of each of its clusters, together from their parts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use smol_str::SmolStr;

use super::fleet::{Fleet, only_name, picks_nothing};
use super::part::{Part, compose};
use super::settings::{PackPath, Settings, TARGETS};
use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::engine::pack::Builtin;
use crate::kubernetes::object::OWN_API_VERSION;
use crate::kubernetes::selector::Selector;

impl Settings {
    /// The settings of a project that is put together from `parts`, and that has the `clusters` given, if any.
    pub fn of_parts(parts: Vec<Part>, clusters: Option<&Node>, root: &Path) -> Result<Settings, Diagnostics> {
        let fleet = clusters.map(|clusters| Fleet::new(clusters, &parts)).transpose()?;
        let for_all = compose(parts.iter().filter(|part| part.is_for_all()));
        let labels = only_name(for_all["cluster"].as_str().unwrap_or(&Settings::default().cluster));
        let applies = |part: &&Part| part.is_for_all() || (fleet.is_none() && part.applies_to(&labels));
        let mut settings = Settings::composed(&parts.iter().filter(applies).collect::<Vec<_>>(), None, root)?;
        // A guard that picks no cluster guards nothing, and without `clusters` a layer can pick only the one.
        // A patch may match nothing yet, but not because its selector is a cluster's name.
        for part in parts.iter().filter(|part| !part.is_inherited) {
            let guards = part.document["removal"]["protect"]
                .items()
                .iter()
                .filter_map(|it| Selector::of(it.get("clusters")?).ok());
            let patches = part.document["patches"]
                .items()
                .iter()
                .filter_map(|it| Selector::of(it["target"].get("clusters")?).ok());
            let guards =
                guards.chain(patches.filter(|it| fleet.as_ref().is_some_and(|fleet| !fleet.named_in(it).is_empty())));
            let picks = |it: &Selector| {
                fleet.as_ref().map_or_else(|| it.picks(&labels), |fleet| fleet.picked_by(it).next().is_some())
            };
            if let Some(idle) =
                guards.chain(part.selectors.iter().filter(|_| fleet.is_none()).cloned()).find(|it| !picks(it))
            {
                return Err(picks_nothing(&idle, fleet.as_ref()).into());
            }
        }
        let own = parts.iter().find(|part| part.name.is_empty() && part.is_for_all());
        settings.resources = own.map(|own| own.resources.clone()).unwrap_or_default();
        match (&fleet, for_all.get("cluster")) {
            (Some(fleet), Some(name)) => {
                settings.cluster =
                    fleet.find(name.text()).ok_or_else(|| fleet.unknown(name.text()).at(name.origin))?.clone();
            }
            (Some(fleet), None) if fleet.clusters.len() == 1 => {
                settings.cluster = fleet.clusters.keys().next().cloned().unwrap_or_default()
            }
            _ => {}
        }
        Ok(Settings { parts: parts.into(), fleet: fleet.map(Arc::new), ..settings })
    }

    /// With `labels`, a target's `clusters` is settled for that cluster.
    fn composed(parts: &[&Part], labels: Option<(&Fleet, &Node)>, root: &Path) -> Result<Settings, Diagnostics> {
        let errors: Diagnostics = parts.iter().flat_map(|part| part.errors.clone()).collect();
        if !errors.is_empty() {
            return Err(errors);
        }
        let mut document = compose(parts.iter().copied());
        document.set("apiVersion", OWN_API_VERSION.into());
        document.set("kind", "Project".into());
        for path in TARGETS {
            if let Some((fleet, labels)) = labels
                && let Some(list) = document.remove_at(path)
            {
                document.set_at(
                    path,
                    Node::list(list.items().iter().filter_map(|it| settled(it, fleet, labels)), list.origin),
                );
            }
        }
        let mut settings = Settings::from_document(&document, root)?;
        // A project that lists no packs has the built-in ones, whatever a layer adds to them.
        let listing = || parts.iter().filter(|part| part.document.has("packs"));
        let mut start = 0;
        if let Some(packs) =
            settings.packs.as_mut().filter(|_| listing().all(|part| part.is_layer || part.cluster.is_some()))
        {
            packs.splice(0..0, Builtin::all().map(|pack| PackPath::Builtin(pack.name().to_owned(), Origin::NONE)));
            start = Builtin::all().count();
        }
        for part in listing() {
            settings.pack_starts.push(start);
            start += part.document["packs"].items().len();
        }
        Ok(settings)
    }

    /// The labels of any cluster, described or not.
    pub fn labels_of(&self, cluster: &str) -> Node {
        let described = self.fleet.as_ref().and_then(|fleet| fleet.clusters.get(cluster));
        described.map_or_else(|| only_name(cluster), |cluster| cluster.labels.clone())
    }

    /// The indexes of the parts that apply to `cluster`, in order.
    pub fn parts_of(&self, cluster: &str) -> Vec<usize> {
        let labels = self.labels_of(cluster);
        (0..self.parts.len()).filter(|index| self.parts[*index].applies_to(&labels)).collect()
    }

    /// The settings of one of the fleet's clusters. What flags have set in these settings holds there too.
    pub fn of_cluster(&self, cluster: &SmolStr) -> Result<Settings, Diagnostics> {
        let parts: Vec<&Part> = self.parts_of(cluster).into_iter().map(|index| &self.parts[index]).collect();
        let root = self.root.as_deref().unwrap_or(Path::new(""));
        let mut own = Settings::composed(&parts, self.fleet.as_deref().zip(Some(&self.labels_of(cluster))), root)?;
        if self.packs_replaced {
            (own.packs, own.pack_starts) = (self.packs.clone(), Vec::new());
        }
        Ok(Settings {
            cluster: cluster.clone(),
            namespace: if self.namespace_replaced { self.namespace.clone() } else { own.namespace.clone() },
            set: self.set.clone(),
            preview: self.preview.clone(),
            packs_replaced: self.packs_replaced,
            describes_only: self.describes_only,
            parts: self.parts.clone(),
            fleet: self.fleet.clone(),
            selected: self.selected.clone(),
            observed: Vec::new(),
            ..own
        })
    }

    /// The clusters that have each distinct list of packs, by the parts that list them.
    pub fn pack_lists(&self) -> BTreeMap<Vec<usize>, Vec<SmolStr>> {
        let mut lists = BTreeMap::<Vec<usize>, Vec<SmolStr>>::new();
        let listing: Vec<usize> =
            (0..self.parts.len()).filter(|index| self.parts[*index].document.has("packs")).collect();
        for (name, cluster) in self.fleet.iter().flat_map(|fleet| &fleet.clusters) {
            let own = listing.iter().copied().filter(|index| self.parts[*index].applies_to(&cluster.labels));
            lists.entry(own.collect()).or_default().push(name.clone());
        }
        lists
    }

    /// These settings, with the packs that the parts at `indexes` list.
    pub fn with_packs_of(&self, indexes: &[usize]) -> Result<Settings, Diagnostics> {
        let only_packs = |index: &usize| {
            let part = &self.parts[*index];
            Part { document: Node::object([("packs", part.document["packs"].clone())]), ..part.clone() }
        };
        let parts: Vec<Part> = indexes.iter().map(only_packs).collect();
        let own =
            Settings::composed(&parts.iter().collect::<Vec<_>>(), None, self.root.as_deref().unwrap_or(Path::new("")))?;
        Ok(if self.packs_replaced {
            self.clone()
        } else {
            Settings { packs: own.packs, pack_starts: own.pack_starts, ..self.clone() }
        })
    }

    /// Notes on `diagnostic` which cluster it arose in, if there are several.
    pub fn in_cluster(&self, mut diagnostic: Diagnostic, cluster: &SmolStr) -> Diagnostic {
        if self.fleet.is_some() && self.only_selected() != Some(cluster) {
            diagnostic.clusters = Some(Arc::new([cluster.clone()].into()));
        }
        diagnostic
    }

    /// Narrows a fleet to the cluster that has `name`, and to those that `selector` picks.
    pub fn select(&mut self, name: Option<&str>, selector: Option<&str>) -> Result<(), Diagnostic> {
        let selector = selector.map(|text| Selector::parse(text, Origin::NONE)).transpose()?;
        match (&self.fleet, name, selector) {
            (None, _, Some(_)) => {
                let error = Diagnostic::error("`--clusters` picks among the project's `clusters`, and it has none");
                return Err(error.hint("to select one cluster by its name, pass `--cluster`"));
            }
            (Some(fleet), None, Some(selector)) => {
                let picked: BTreeSet<SmolStr> = fleet.picked_by(&selector).cloned().collect();
                self.selected = Some(Arc::new(
                    Some(picked).filter(|it| !it.is_empty()).ok_or_else(|| picks_nothing(&selector, Some(fleet)))?,
                ));
            }
            // A name that the project lacks may be one that a pack gives to a cluster of its own.
            (Some(fleet), Some(name), _) => {
                self.selected = Some(Arc::new([fleet.find(name).cloned().unwrap_or(name.into())].into()))
            }
            (_, _, None) => {}
        }
        Ok(())
    }

    /// `name`, or the name of the cluster whose alias it is.
    pub fn own_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.fleet.as_ref().and_then(|fleet| fleet.find(name)).map_or(name, SmolStr::as_str)
    }

    pub fn is_selected(&self, cluster: &str) -> bool {
        self.selected.as_ref().is_none_or(|selected| selected.contains(cluster))
    }

    /// The cluster of a fleet that is selected, if only one is.
    pub fn only_selected(&self) -> Option<&SmolStr> {
        self.selected.as_ref().filter(|selected| selected.len() == 1)?.first()
    }

    /// The part in whose file `origin` lies.
    pub fn part_at(&self, origin: Origin) -> Option<&Part> {
        let has = |part: &&Part| part.document.origin.same_source(origin) && part.cluster.is_none();
        self.parts.iter().find(has).filter(|_| origin.is_known())
    }

    pub fn is_inherited(&self, origin: Origin) -> bool {
        self.part_at(origin).is_some_and(|part| part.is_inherited)
    }
}

/// A patch or a target, less its `clusters` and with no alias; `None` if that does not pick the cluster with these labels.
fn settled(entry: &Node, fleet: &Fleet, labels: &Node) -> Option<Node> {
    let mut entry = entry.clone();
    let target = if entry.has("target") { entry.get_mut("target")? } else { &mut entry };
    if let Some(name) = fleet.find(target["cluster"].text()) {
        target.set("cluster", name.as_str().into());
    }
    let selector = target.remove("clusters").map(|written| Selector::of(&written));
    selector.is_none_or(|selector| selector.is_ok_and(|selector| selector.picks(labels))).then_some(entry)
}
