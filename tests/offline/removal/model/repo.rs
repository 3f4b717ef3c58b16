//! What the people of a history mean, the files that say it, and the slips that they make in those.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use fastrand::Rng;
use serde_json::json;

use super::packs;
use crate::support::Scratch;
use crate::support::units::{ARGO, FLUX};

pub const CLUSTERS: [&str; 2] = ["dev", "eu"];
/// `pay` is in the layer `prod`. The others are in the project `base`, which every cluster extends.
pub const APPS: [&str; 3] = ["shop", "cart", "pay"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct App {
    /// Whether it is a Site, whose pack gives an App.
    pub is_chained: bool,
    pub image: u32,
    pub queues: BTreeSet<u32>,
    pub is_public: bool,
    pub has_storage: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Repo {
    pub apps: BTreeMap<&'static str, App>,
    /// Whether the cluster `dev` has the label that gives it the layer `prod`.
    pub dev_is_prod: bool,
    pub patch: Option<u32>,
    pub sidecar_pin: Option<u32>,
    /// A number that the pack puts in each Deployment.
    pub revision: u32,
    pub keeps_last_known: bool,
    pub has_folder: bool,
    /// With it, each cluster has a namespace of its own, so that many fit in one real cluster.
    pub prefix: Option<String>,
    pub units: Option<Units>,
}

/// The folders `teams/0` and `teams/1`, as units.
#[derive(Clone, Debug)]
pub struct Units {
    pub names: [String; 2],
    /// The number of each app's folder. An app that has none is in the root.
    pub homes: BTreeMap<&'static str, usize>,
    pub has_source: bool,
}

impl Units {
    pub fn new(has_source: bool) -> Units {
        let names = ["red", "blue"].map(str::to_owned);
        Units { names, homes: [("shop", 0), ("cart", 1)].into(), has_source }
    }
}

/// Mistakes that look like wishes.
pub const SLIPS: [&str; 9] = [
    "deleted",
    "renamed",
    "emptied",
    "cut",
    "commented out",
    "name",
    "label",
    "selector",
    "extends",
];

fn file_in(unit: Option<usize>, app: &str) -> String {
    match unit {
        Some(index) => format!("teams/{index}/{app}.yaml"),
        None if app == "pay" => "prod/pay.yaml".to_owned(),
        None => format!("base/apps/{app}.yaml"),
    }
}

fn config_map(name: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}")
}

impl App {
    fn text(&self, name: &str) -> String {
        let App { image, is_public, has_storage, .. } = self;
        let (group, kind) =
            if self.is_chained { ("sites.example", "Site") } else { ("apps.example", "App") };
        let queues = json!(self.queues);
        format!(
            "apiVersion: {group}/v1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec:\n  \
             image: {image}\n  queues: {queues}\n  public: {is_public}\n  storage: \
             {has_storage}\n"
        )
    }
}

impl Repo {
    fn file_of(&self, app: &str) -> String {
        file_in(self.units.as_ref().and_then(|units| units.homes.get(app).copied()), app)
    }

    pub fn is_prod(&self, cluster: &str) -> bool {
        cluster == "eu" || self.dev_is_prod
    }

    pub fn apps_of(&self, cluster: &str) -> impl Iterator<Item = (&'static str, &App)> {
        let is_prod = self.is_prod(cluster);
        self.apps
            .iter()
            .filter(move |(name, _)| **name != "pay" || is_prod)
            .map(|(name, app)| (*name, app))
    }

    pub fn namespace(&self, cluster: &str) -> String {
        self.prefix.as_ref().map_or("default".to_owned(), |prefix| format!("{prefix}-{cluster}"))
    }

    fn project(&self) -> String {
        let [in_dev, in_eu] = CLUSTERS.map(|cluster| self.namespace(cluster));
        let dev = if self.dev_is_prod { "prod" } else { "dev" };
        let mut text = format!(
            "apiVersion: opless.dev/v1\nkind: Project\nextends: [base]\npacks: [packs]\n\
             resources: [keep.yaml]\nlayers: [{{path: prod, clusters: env=prod}}]\n\
             clusters:\n  dev: {{observed: [observed/dev.yaml], namespace: {in_dev}, \
             labels: {{env: {dev}}}}}\n  \
             eu: {{observed: [observed/eu.yaml], namespace: {in_eu}, \
             labels: {{region: eu, env: prod}}}}\n"
        );
        // With no app, a patch or a pin would match nothing, which is an error.
        let has_apps = !self.apps.is_empty();
        if has_apps && let Some(seconds) = self.patch {
            text += &format!(
                "patches: [{{target: {{kind: Deployment}}, patch: {{spec: {{minReadySeconds: \
                 {seconds}}}}}}}]\n"
            );
        }
        if has_apps && let Some(pin) = self.sidecar_pin {
            text += &format!("images: {{sidecar: '{pin}'}}\n");
        }
        if self.has_folder {
            text += "output: out\n";
        }
        if let Some(Units { names: [first, second], has_source, .. }) = &self.units {
            text += &format!(
                "units: [{{path: teams/0, name: {first}}}, {{path: teams/1, name: {second}}}]\n"
            );
            if *has_source {
                text += if self.has_folder { FLUX } else { ARGO };
            }
        }
        text
    }

    pub fn write(&self, folder: &Scratch) {
        for name in APPS {
            for unit in [None, Some(0), Some(1)] {
                fs::remove_file(folder.path().join(file_in(unit, name))).ok();
            }
            let path = folder.path().join(self.file_of(name));
            fs::remove_file(path.with_extension("yaml.bak")).ok();
            if let Some(app) = self.apps.get(name) {
                folder.write(&path, app.text(name));
            }
        }
        if self.units.is_some() {
            folder.write("teams/0/README", "").write("teams/1/README", "");
        }
        folder
            .write("opless.yaml", self.project())
            .write("keep.yaml", config_map("keep"))
            .write(
                "base/opless.yaml",
                "{apiVersion: opless.dev/v1, kind: Project, resources: [apps]}",
            )
            .write("base/apps/common.yaml", config_map("common"))
            .write("prod/audit.yaml", config_map("audit"));
        packs::write(self, folder);
    }

    /// Spoils the files that [`Repo::write`] wrote.
    pub fn slip(&self, slip: &str, app: &str, folder: &Scratch, rng: &mut Rng) {
        let edit = |file: &str, from: &str, to: &str| {
            _ = folder.write(file, folder.read(file).replace(from, to))
        };
        let file = self.file_of(app);
        let path = folder.path().join(&file);
        match slip {
            "label" => edit("opless.yaml", "eu, env: prod", "eu, env: prdo"),
            "selector" => edit(
                "opless.yaml",
                "env=prod",
                if self.dev_is_prod { "'!region'" } else { "env=prdo" },
            ),
            "extends" => edit("opless.yaml", "extends: [base]\n", ""),
            _ if !path.exists() => {}
            "deleted" => fs::remove_file(path).unwrap(),
            "renamed" => fs::rename(&path, path.with_extension("yaml.bak")).unwrap(),
            "emptied" => _ = folder.write(file, ""),
            "commented out" => {
                _ = folder.write(&file, format!("# {}", folder.read(&file).replace('\n', "\n# ")))
            }
            "name" => edit(&file, &format!("name: {app}"), &format!("name: {app}x")),
            "cut" => {
                let text = folder.read(&file);
                let kept: Vec<&str> = text.split_inclusive('\n').take(rng.usize(5..8)).collect();
                folder.write(file, kept.concat());
            }
            _ => unreachable!("{slip}"),
        }
    }
}
