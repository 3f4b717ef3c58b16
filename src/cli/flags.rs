//! The flags of every command that renders.

use std::path::PathBuf;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_engine::render::Options;
use opless_io::files::Files;
use opless_io::load::Overrides;
use opless_io::request::{Purpose, Request};

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Rendering")]
pub struct Flags {
    /// A snapshot or `kubectl get` dump of the default cluster, or of CLUSTER; repeatable [default:
    /// the project's `observed`]
    #[arg(long, value_name = "[CLUSTER=]PATH")]
    pub observed: Vec<String>,
    /// A pack, a folder of packs, or builtin:NAME; repeatable [default: the project's `packs`, or
    /// every built-in pack]
    #[arg(long, value_name = "PACK")]
    pub packs: Vec<String>,
    /// Set one value of a pack; repeatable
    #[arg(long, value_name = "PACK.KEY=VALUE")]
    pub set: Vec<String>,
    /// Set the tag or digest of an image, over the project's `images`; repeatable
    #[arg(long, value_name = "NAME:TAG")]
    pub image: Vec<String>,
    /// Select one cluster; this moves no object [default: all for a folder, the default or only one
    /// for a stream]
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// Select those of the project's `clusters` that a label selector picks, such as env=prod
    #[arg(long, value_name = "SELECTOR", conflicts_with = "cluster")]
    pub clusters: Option<String>,
    /// Select one of the project's `units`; a fault in another then stops nothing
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub unit: Option<String>,
    /// The namespace of resources that state none [default: the project's `namespace`, or
    /// `default`]
    #[arg(long, short = 'n', value_name = "NAME")]
    pub namespace: Option<String>,
    /// Make every wait and warning an error
    #[arg(long)]
    pub strict: bool,
    /// Go on, for this run, even if the ledger refuses the output; it takes nothing out of the
    /// ledger
    #[arg(long)]
    pub allow_prune: bool,
    /// Go on even if there are no objects at all
    #[arg(long)]
    pub allow_empty: bool,
}

impl Flags {
    /// For a command that works on whole clusters: `--unit` then selects those that have the unit.
    pub fn widen_unit(&mut self, paths: &[PathBuf], files: &Files) -> Result<(), Diagnostics> {
        let Some(name) = self.unit.take() else { return Ok(()) };
        let settings = self.request(Purpose::Report).settings(paths, files)?;
        let unit = settings.units.find(&name).ok_or_else(|| settings.units.unknown(&name))?;
        let (Some(selector), None) = (&unit.selector, settings.fleet.unnamed()) else {
            return Ok(());
        };
        match &self.cluster {
            Some(cluster) if !unit.is_in(&settings.labels_of(settings.own_name(cluster))) => {
                return Err(Diagnostic::error(format!(
                    "the cluster {cluster} does not have the unit {name}"
                ))
                .into());
            }
            Some(_) => {}
            None => {
                let selectors = self.clusters.take().into_iter().chain([selector.to_string()]);
                self.clusters = Some(Vec::from_iter(selectors).join(","));
            }
        }
        Ok(())
    }

    pub fn request(&self, purpose: Purpose) -> Request {
        let overrides = Overrides {
            observed: self.observed.clone(),
            packs: self.packs.clone(),
            set: self.set.clone(),
            images: self.image.clone(),
            namespace: self.namespace.clone(),
            ..Overrides::default()
        };
        let options = Options {
            cluster: self.cluster.as_deref().map(Into::into),
            clusters: self.clusters.clone(),
            unit: self.unit.as_deref().map(Into::into),
            strict: self.strict,
            allow_empty: self.allow_empty,
            ..Options::default()
        };
        Request { overrides, options, purpose, allow_prune: self.allow_prune }
    }
}
