//! The kustomizations of an output folder: one for each cluster, and one for each of its units.

use std::collections::BTreeMap;

use opless_analysis::status::notice::notice;
use opless_data::diagnostic::Diagnostic;
use opless_engine::project::units::{self, ROOT};
use opless_engine::render::Rendering;
use opless_kubernetes::sync::Tool;
use opless_kubernetes::sync::objects::BOOTSTRAP_FILE;

use super::Folder;
use crate::output::layout::{self, KUSTOMIZATION};

impl Folder<'_> {
    /// The path and the text of each that `cluster` has. `paths` are those of all manifests, and
    /// `owner` is what the cluster's own names its project by.
    pub(super) fn kustomizations(
        &self,
        rendering: &Rendering,
        cluster: &str,
        paths: &[String],
        owner: Option<&str>,
    ) -> Vec<(String, String)> {
        let layout = rendering.layout();
        let names = layout.units_in(cluster).map(|unit| unit.as_str()).chain([ROOT]);
        let mut listed = BTreeMap::from_iter(names.map(|unit| (unit, Vec::new())));
        let start = rendering.manifests.partition_point(|it| it.key.cluster.as_str() < cluster);
        for (manifest, path) in rendering.of_cluster(cluster).iter().zip(&paths[start..]) {
            // The last two names are the namespace and the file.
            let within = path.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at + 1);
            listed.entry(layout.unit_of(manifest)).or_default().push(&path[within..]);
        }
        let included =
            layout.units_in(cluster).filter(|it| layout.sync_object_of(cluster, it).is_none());
        let included = Vec::from_iter(included.map(|unit| format!("{}/{unit}", units::FOLDER)));
        listed.entry(ROOT).or_default().extend(included.iter().map(String::as_str));

        let file = |(unit, paths): (&str, Vec<&str>)| {
            let owner = if unit == ROOT { owner } else { None };
            let mut text = layout::kustomization_text(paths.into_iter(), owner);
            text.extend(self.notice_line(rendering, cluster, unit));
            (format!("{}/{KUSTOMIZATION}", units::folder(cluster, unit)), text)
        };
        listed.into_iter().filter(|(unit, _)| self.selects_unit(unit)).map(file).collect()
    }

    fn notice_line(&self, rendering: &Rendering, cluster: &str, unit: &str) -> Option<String> {
        let project = self.notice?;
        let name = project.settings.wait_notice.name();
        let name =
            name.map(|name| if unit == ROOT { name.to_owned() } else { format!("{name}-{unit}") });
        let notice = notice(project, rendering, (cluster, Some(unit)), name.as_deref(), None)?;
        Some(layout::generator_line(&notice))
    }

    /// A kustomization that leaves out Flux's own files would make it delete itself.
    pub(super) fn require_no_bootstrap(&self, rendering: &Rendering) -> Result<(), Diagnostic> {
        if self.tool != Some(Tool::Flux) {
            return Ok(());
        }
        let of_clusters =
            rendering.selection.clusters.iter().map(|it| format!("{it}/{BOOTSTRAP_FILE}"));
        let mut paths = of_clusters.chain([BOOTSTRAP_FILE.to_owned()]);
        let Some(path) = paths.find(|path| self.join(path).exists()) else { return Ok(()) };
        let message =
            format!("`flux bootstrap` owns the output folder, since it has {}", self.name(&path));
        Err(Diagnostic::error(message).hint(
            "choose another `output`, and put a Kustomization for it in the folder of `flux bootstrap`",
        ))
    }
}
