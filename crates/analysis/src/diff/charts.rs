//! The charts whose versions differ between two renderings. Each is shown once, in place of the
//! labels that only repeat its version.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::count;
use opless_data::node::{Node, Step};
use opless_engine::chart::ChartVersion;
use opless_engine::render::{ChartKey, Rendering};
use serde_json::{Value as Json, json};
use smol_str::SmolStr;

use super::fields::ChangedField;
use super::{Change, DiffReport, Effect, Object};

/// By the chart's name in the project file, its old version and its new one.
pub(super) type ChartMoves = BTreeMap<(SmolStr, ChartVersion, ChartVersion), ChartMove>;

#[derive(Default)]
pub(super) struct ChartMove {
    clusters: Vec<SmolStr>,
    /// The number of objects that have a folded label.
    folded: usize,
}

impl DiffReport {
    pub(super) fn add_charts(&mut self, old: &Rendering, new: &Rendering) {
        for (key @ ChartKey { cluster, unit, name }, to) in &new.charts {
            let Some(from) = old.charts.get(key).filter(|from| *from != to) else { continue };
            let made =
                self.chart_moves.entry((name.clone(), from.clone(), to.clone())).or_default();
            if made.clusters.last() != Some(cluster) {
                made.clusters.push(cluster.clone());
            }
            let of_chart = new.of_cluster(cluster).iter().filter(|manifest| {
                let maker = manifest.maker(&new.resources);
                maker.is_some_and(|it| {
                    it.id.kind == "ChartRelease"
                        && it.node["spec"]["chart"].text() == name
                        && new.layout().units.name(it.unit) == unit
                })
            });
            let ids: BTreeSet<_> = of_chart.map(|it| &it.key.id).collect();
            let own =
                self.objects.iter_mut().filter(|it| it.cluster == *cluster && ids.contains(&it.id));
            made.folded += own.map(|object| usize::from(object.fold(from, to))).sum::<usize>();
        }
    }

    pub(super) fn chart_lines(&self) -> impl Iterator<Item = String> {
        self.chart_moves.iter().map(|((name, from, to), made)| {
            let mut line = format!("chart {name}: {} → {}", from.version, to.version);
            if from.app_version != to.app_version {
                line += &format!(" (app {} → {})", from.app_version, to.app_version);
            }
            if self.has_several_clusters || self.fleet.is_some() {
                line += &format!(" in {}", made.clusters.join(", "));
            }
            if made.folded > 0 {
                line += &format!("; labels repeat this in {}", count(made.folded, "object"));
            }
            line
        })
    }

    pub(super) fn charts_as_json(&self) -> Json {
        let moves = self.chart_moves.iter().map(|((name, from, to), made)| {
            let clusters: Vec<&str> = made.clusters.iter().map(SmolStr::as_str).collect();
            json!({"name": **name, "old": *from.version, "new": *to.version, "clusters": clusters})
        });
        moves.collect()
    }
}

impl Object {
    /// Folds the labels that only repeat the move, and gives whether there are any. One that has
    /// an effect stays, unless another field shows that it restarts the pods anyway.
    fn fold(&mut self, from: &ChartVersion, to: &ChartVersion) -> bool {
        let Change::Changed(fields) = &mut self.change else { return false };
        let mut others = fields.iter().filter(|field| !repeats(field, from, to));
        let restarts = others.any(|field| field.effect == Some(Effect::RestartsPods));
        for field in fields.iter_mut().filter(|field| repeats(field, from, to)) {
            field.is_folded = field.effect.is_none_or(|it| it == Effect::RestartsPods && restarts);
        }
        fields.iter().any(|field| field.is_folded)
    }
}

/// Whether `field` is a label that goes from one version to the other, and changes in nothing else.
fn repeats(field: &ChangedField, from: &ChartVersion, to: &ChartVersion) -> bool {
    let [.., Step::Key(above), Step::Key(map), Step::Key(_)] = &field.path.0[..] else {
        return false;
    };
    let texts = [&field.old, &field.new].map(|value| value.as_ref().map_or("", Node::text));
    let forms = |chart: &ChartVersion| {
        // A label cannot hold `+`.
        let version = chart.version.replace('+', "_");
        [format!("{}-{version}", chart.name), version, chart.app_version.to_string()]
    };
    let mut pairs = forms(from).into_iter().zip(forms(to));
    above == "metadata" && map == "labels" && pairs.any(|(old, new)| texts == [old, new])
}
