//! `opless clusters`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use opless_data::diagnostic::Diagnostics;
use opless_data::words::table;
use opless_engine::project::{ClusterSettings, Settings};
use opless_engine::render::Options;
use opless_io::files::Files;
use opless_io::load;
use opless_io::request::Request;
use opless_kubernetes::object::CLUSTER_ANNOTATION;
use serde_json::{Value as Json, json};
use smol_str::SmolStr;

use super::{Console, Exit, Format};

/// List the project's clusters, with their labels, layers and pack versions
///
/// The JSON is a list with one entry for each cluster, as an ApplicationSet or a CI matrix takes
/// it.
#[derive(Args)]
#[command(after_help = "Examples:\n  opless clusters\n  opless clusters --format json")]
pub struct Clusters {
    /// A folder with an opless.yaml
    #[arg(value_name = "PATH", default_value = ".")]
    path: PathBuf,
    /// List only the cluster that has this name or alias
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// List only those that a label selector picks, such as env=prod
    #[arg(long, value_name = "SELECTOR", conflicts_with = "cluster")]
    clusters: Option<String>,
    /// List only those that have this unit
    #[arg(long, value_name = "NAME")]
    unit: Option<String>,
    /// The form of the list
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// The version of each pack, by name.
type Versions = BTreeMap<SmolStr, Option<String>>;

struct Row<'a> {
    name: SmolStr,
    settings: &'a Settings,
    own: ClusterSettings,
    packs: Versions,
}

impl Clusters {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let cluster = self.cluster.as_deref().map(Into::into);
        let options = Options {
            cluster,
            clusters: self.clusters.clone(),
            allow_empty: true,
            ..Options::default()
        };
        let request = Request { options, ..Request::default() };
        let settings = request.settings(std::slice::from_ref(&self.path), &console.files)?;
        let mut rows = if settings.fleet.is_listed {
            self.listed(&settings, &console.files)?
        } else {
            rendered(&request, &settings, &console.files)?
        };
        if let Some(name) = &self.unit {
            let unit = settings.units.find(name).ok_or_else(|| settings.units.unknown(name))?;
            rows.retain(|row| unit.is_in(&settings.labels_of(&row.name)));
        }
        match self.format {
            Format::Json => console.print_json(&rows.iter().map(Row::json).collect::<Vec<_>>())?,
            Format::Text => {
                let heading = ["CLUSTER", "LABELS", "LAYERS", "PACKS"].map(str::to_owned);
                console.print(&table(
                    [heading].into_iter().chain(rows.iter().map(Row::cells)).collect(),
                ))?
            }
        }
        Ok(Exit::Fine)
    }

    fn listed<'a>(
        &self,
        settings: &'a Settings,
        files: &Files,
    ) -> Result<Vec<Row<'a>>, Diagnostics> {
        if let Some(name) =
            self.cluster.as_deref().filter(|name| settings.fleet.find(name).is_none())
        {
            return Err(settings.fleet.unknown(name).into());
        }
        let mut rows = Vec::new();
        for (parts, mut names) in settings.pack_lists() {
            names.retain(|name| settings.is_selected(name));
            let packs = if names.is_empty() {
                continue;
            } else {
                versions(&settings.with_packs_of(&parts)?, files)?
            };
            for name in names {
                rows.push(Row {
                    own: settings.of_cluster(&name)?,
                    name,
                    settings,
                    packs: packs.clone(),
                });
            }
        }
        rows.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(rows)
    }
}

/// Without `clusters`, only the manifests say which there are.
fn rendered<'a>(
    request: &Request,
    settings: &'a Settings,
    files: &Files,
) -> Result<Vec<Row<'a>>, Diagnostics> {
    let packs = versions(settings, files)?;
    let project = load::project(settings.clone(), files)?;
    let row = |name| Row { name, settings, own: settings.for_all(), packs: packs.clone() };
    Ok(request.rendering(&project, files)?.selection.clusters.into_iter().map(row).collect())
}

fn versions(settings: &Settings, files: &Files) -> Result<Versions, Diagnostics> {
    let packs = load::packs_without_values(settings, files)?.into_iter();
    Ok(packs
        .map(|pack| (pack.name, pack.release.version.as_ref().map(ToString::to_string)))
        .collect())
}

impl Row<'_> {
    fn layers(&self) -> Vec<String> {
        let parts =
            self.settings.parts_of(&self.name).into_iter().map(|index| &self.settings.parts[index]);
        parts.filter(|part| part.is_layer).map(|part| part.name.clone()).collect()
    }

    fn cells(&self) -> [String; 4] {
        let labels = self.settings.labels_of(&self.name);
        let labels = labels.entries().iter().filter(|label| label.key != CLUSTER_ANNOTATION);
        let labels = labels.map(|label| format!("{}={}", label.key, label.node.text())).collect();
        let pack = |(name, version): (&SmolStr, &Option<String>)| match version {
            Some(version) => format!("{name}@{version}"),
            None => name.to_string(),
        };
        let cell =
            |items: Vec<String>| if items.is_empty() { "-".to_owned() } else { items.join(",") };
        [
            self.name.to_string(),
            cell(labels),
            cell(self.layers()),
            cell(self.packs.iter().map(pack).collect()),
        ]
    }

    fn json(&self) -> Json {
        let described = self.settings.fleet.clusters.get(&self.name);
        let aliases = described.iter().flat_map(|it| &it.aliases);
        let images =
            self.own.images.entries().iter().map(|image| (image.key.as_str(), image.node.text()));
        let packs = self.packs.iter().map(|(name, version)| (name.as_str(), version));
        json!({
            "name": *self.name,
            "labels": self.settings.labels_of(&self.name).to_json(),
            "aliases": aliases.map(SmolStr::as_str).collect::<Vec<_>>(),
            "context": described.and_then(|cluster| cluster.context.as_deref()),
            "kubernetes": self.own.rules.release.to_string(),
            "layers": self.layers(),
            "packs": packs.collect::<BTreeMap<_, _>>(),
            "images": images.collect::<BTreeMap<_, _>>(),
        })
    }
}
