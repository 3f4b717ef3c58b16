//! The flags that say where each cluster is read from, and the way from them to readers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use clap::Args;
use opless_analysis::observe::{Dump, Reader};
use opless_data::diagnostic::{Diagnostic, Diagnostics, quote, suggest};
use opless_engine::project::Settings;
use opless_engine::project::names::{checked_namespace, is_cluster_name};
use opless_engine::project::paths::SnapshotPath;
use smol_str::SmolStr;

#[cfg(not(feature = "cluster"))]
pub use super::no_cluster::{Session, no_access};
use super::progress::Progress;
#[cfg(feature = "cluster")]
pub use opless_io::cluster::Session;
use opless_io::files::Files;
use opless_io::load::read_snapshots;

#[derive(Args)]
#[command(next_help_heading = "Clusters")]
pub struct ClusterFlags {
    /// The kubeconfig context of the default or selected cluster, or of CLUSTER; `CLUSTER=` is the
    /// current one; repeatable [default: the cluster's `context` in the project; for the default
    /// cluster, the current one or the pod's account]
    #[arg(long, value_name = "[CLUSTER=]NAME")]
    pub context: Vec<String>,
    /// Read a `kubectl get -o yaml` dump in place of a cluster; - is standard input; repeatable
    #[arg(long, value_name = "[CLUSTER=]FILE")]
    pub from: Vec<String>,
    /// List objects only in namespaces, and look for stray manifests only in these: for an account
    /// with no wider rights
    #[arg(
        long,
        value_name = "NAME,...",
        value_delimiter = ',',
        value_parser = namespace,
        conflicts_with = "from",
    )]
    pub only_namespaces: Vec<SmolStr>,
    /// How long one request may take
    #[arg(
        long,
        value_name = "SECONDS",
        default_value = "60",
        value_parser = clap::value_parser!(u32).range(1..),
    )]
    timeout: u32,
}

fn namespace(name: &str) -> Result<SmolStr, String> {
    checked_namespace(name).map_err(|error| error.message)
}

/// Where one cluster is read from.
pub enum ClusterSource {
    /// `None` for the current one.
    Context(Option<String>),
    Dumps(Vec<PathBuf>),
}

/// How many of `places` are API servers, which are waited for.
pub fn servers(places: &BTreeMap<SmolStr, ClusterSource>) -> usize {
    places.values().filter(|place| matches!(place, ClusterSource::Context(_))).count()
}

/// The clusters that could be opened, and the errors of the others.
pub struct Readers<'a> {
    open: BTreeMap<&'a SmolStr, Box<dyn Reader + 'a>>,
    pub errors: Diagnostics,
}

impl Readers<'_> {
    pub fn by_cluster(&self) -> BTreeMap<&SmolStr, &dyn Reader> {
        self.open.iter().map(|(cluster, reader)| (*cluster, &**reader as _)).collect()
    }
}

/// The cluster that reports leave unnamed. In a fleet, they name each.
pub fn unnamed_cluster(settings: &Settings) -> SmolStr {
    settings.fleet.unnamed().cloned().unwrap_or_default()
}

/// The clusters that a command could read.
pub struct Choice<'a> {
    pub known: BTreeSet<&'a str>,
    pub settings: &'a Settings,
    /// What `--cluster` names.
    pub selected: Option<&'a str>,
    /// What a cluster lacks if it is not among `known`, such as "manifests".
    pub lack: &'static str,
    /// Whether it is no loss if a cluster is not read.
    pub optional: &'a dyn Fn(&str) -> bool,
}

impl Choice<'_> {
    fn require(&self, cluster: &str) -> Result<(), Diagnostic> {
        if self.known.contains(&cluster) {
            return Ok(());
        }
        let error = Diagnostic::error(format!(
            "the project has no {} for the cluster {}",
            self.lack,
            quote(cluster)
        ));
        Err(error.maybe_hint(suggest(cluster, self.known.iter().copied())))
    }
}

impl ClusterFlags {
    /// The place of each cluster that has one, and a warning for each that has none. No context is
    /// ever guessed for a cluster other than the default one, and none at all beside `--from`.
    pub fn places(
        &self,
        choice: &Choice,
    ) -> Result<(BTreeMap<SmolStr, ClusterSource>, Diagnostics), Diagnostics> {
        let settings = choice.settings;
        let fleet = &settings.fleet;
        let selected = choice.selected.map(|name| settings.own_name(name));
        selected.map(|selected| choice.require(selected)).transpose()?;
        if choice.known.is_empty() {
            return Err(Diagnostic::error(format!(
                "the project has no {} for any selected cluster",
                choice.lack
            ))
            .into());
        }
        let is_described = |cluster: &str| fleet.is_listed && fleet.find(cluster).is_some();
        let unnamed = selected
            .or(settings.only_selected().map(SmolStr::as_str))
            .unwrap_or(&settings.default_cluster);
        let split = |flag: &str| {
            let named = flag
                .split_once('=')
                .filter(|(cluster, _)| is_cluster_name(cluster) || is_described(cluster));
            if named.is_none() && fleet.is_listed && !choice.known.contains(&unnamed) {
                let error =
                    Diagnostic::error(format!("nothing says which cluster {} is for", quote(flag)));
                return Err(
                    error.hint("write `CLUSTER=` before it, or select one with `--cluster`")
                );
            }
            let (cluster, value) = named
                .map_or((unnamed, flag), |(cluster, value)| (settings.own_name(cluster), value));
            if settings.is_selected(cluster) || !is_described(cluster) {
                choice.require(cluster)?;
            }
            Ok((SmolStr::from(cluster), value.to_owned()))
        };
        let twice = |cluster: &str| {
            Diagnostic::error(format!("the cluster {cluster} is given twice"))
                .hint("give it one `--context`, or else dumps")
        };
        let mut places = BTreeMap::new();
        for flag in &self.context {
            let (cluster, name) = split(flag)?;
            if places
                .insert(
                    cluster.clone(),
                    ClusterSource::Context(Some(name).filter(|name| !name.is_empty())),
                )
                .is_some()
            {
                return Err(twice(&cluster).into());
            }
        }
        for flag in &self.from {
            let (cluster, path) = split(flag)?;
            match places.entry(cluster.clone()).or_insert(ClusterSource::Dumps(Vec::new())) {
                ClusterSource::Dumps(paths) => paths.push(path.into()),
                ClusterSource::Context(_) => return Err(twice(&cluster).into()),
            }
        }
        for cluster in &choice.known {
            let stated =
                fleet.clusters.get(*cluster).and_then(|described| described.context.as_deref());
            if self.from.is_empty() && (stated.is_some() || *cluster == settings.default_cluster) {
                places
                    .entry((*cluster).into())
                    .or_insert(ClusterSource::Context(stated.map(str::to_owned)));
            }
        }

        let is_selected = |cluster: &str| {
            settings.is_selected(cluster) && selected.is_none_or(|it| it == cluster)
        };
        places.retain(|cluster, _| is_selected(cluster));
        let unread = choice
            .known
            .iter()
            .filter(|cluster| is_selected(cluster) && !places.contains_key(**cluster));
        let unread = unread.filter(|cluster| places.is_empty() || !(choice.optional)(cluster));
        let remark = |cluster: &&str| {
            let mut hint = format!("pass `--context {cluster}=NAME` or `--from {cluster}=FILE`");
            if is_described(cluster) && self.from.is_empty() {
                hint = format!("give it a `context` under `clusters`, or {hint}");
            }
            if places.is_empty() {
                Diagnostic::error(format!("nothing says where to read the cluster {cluster}"))
                    .hint(hint)
            } else {
                Diagnostic::warning(format!("the cluster {cluster} is not read"))
                    .hint(hint + "; or select another with `--cluster`")
            }
        };
        let remarks: Diagnostics = unread.map(remark).collect();
        if places.is_empty() && !remarks.is_empty() { Err(remarks) } else { Ok((places, remarks)) }
    }

    /// One after the other and before any progress is shown, since credential plugins may prompt.
    /// Only in a fleet do the others go on when one fails.
    pub fn open_all<'a>(
        &self,
        places: &'a BTreeMap<SmolStr, ClusterSource>,
        settings: &Settings,
        session: &'a Session,
        files: &Files,
        progress: &'a Progress,
    ) -> Result<Readers<'a>, Diagnostics> {
        let mut readers = Readers { open: BTreeMap::new(), errors: Vec::new() };
        for (cluster, place) in places {
            match self.open(cluster, place, session, files, progress) {
                Ok(reader) => _ = readers.open.insert(cluster, reader),
                Err(errors) => readers
                    .errors
                    .extend(errors.into_iter().map(|it| settings.in_cluster(it, cluster))),
            }
        }
        if readers.open.is_empty() && !readers.errors.is_empty() {
            Err(readers.errors)
        } else {
            Ok(readers)
        }
    }

    fn open<'a>(
        &self,
        cluster: &'a SmolStr,
        place: &ClusterSource,
        session: &'a Session,
        files: &Files,
        progress: &'a Progress,
    ) -> Result<Box<dyn Reader + 'a>, Diagnostics> {
        match place {
            ClusterSource::Dumps(paths) => {
                let path = |path: &PathBuf| SnapshotPath {
                    cluster: Some(cluster.clone()),
                    file: path.clone().into(),
                };
                Ok(Box::new(Dump::new(&read_snapshots(
                    &paths.iter().map(path).collect::<Vec<_>>(),
                    files,
                )?)?))
            }
            #[cfg(feature = "cluster")]
            ClusterSource::Context(name) => {
                let limit = std::time::Duration::from_secs(self.timeout.into());
                let show = Box::new(|objects| progress.read(cluster, objects));
                let live = opless_io::cluster::Live::connect(
                    session,
                    cluster,
                    name.as_deref(),
                    limit,
                    show,
                )?;
                Ok(Box::new(live.within(&self.only_namespaces)))
            }
            #[cfg(not(feature = "cluster"))]
            ClusterSource::Context(name) => {
                _ = (name, session, progress, self.timeout);
                Err(no_access().into())
            }
        }
    }
}
