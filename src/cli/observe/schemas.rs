//! `opless observe --schemas`: saves each cluster's own schemas of the kinds that the project gives it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::json;
use smol_str::SmolStr;

use super::Observe;
use super::snapshots::Snapshots;
use crate::cli::clusters::{Choice, Session};
use crate::cli::progress::Progress;
use crate::cli::{Console, Exit, Format};
use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::data::yaml;
use crate::engine::project::Project;
use crate::io::files::describe;
use crate::io::load;
use crate::io::output::folder::write_atomically;
use crate::kubernetes::object::group_of;
use crate::kubernetes::schema::openapi;

const HEADER: &str = "# Written by `opless observe --schemas`.\n";

impl Observe {
    /// The project need not be valid, since these schemas may be what it lacks.
    pub(super) fn save_schemas(&self, folder: &Path, console: &Console) -> Result<Exit, Diagnostics> {
        let files = &console.files;
        let mut settings = self.flags.request().settings(&self.paths, files)?;
        let snapshots = Snapshots::read(&settings, files)?;
        let named = self.clusters.context.iter().filter_map(|flag| Some(flag.split_once('=')?.0));
        let (places, mut remarks) = self.clusters.places(&Choice {
            known: snapshots.own.keys().map(SmolStr::as_str).chain(named).chain([settings.cluster.as_str()]).collect(),
            default: &settings.cluster,
            selected: self.flags.cluster.as_deref(),
            lack: "path under `observed`",
            optional: &|_| true,
        })?;
        settings.replaced.extend(settings.observed.drain(..).map(|listed| listed.file.path).chain([folder.to_owned()]));
        settings.schemas.clear();
        let project = load::project(settings, files)?;
        let kinds = kinds(&project);
        let api_versions: BTreeSet<&str> = kinds.iter().map(|(api_version, _)| *api_version).collect();

        let (session, progress, mut saved) = (Session::new()?, Progress::default(), Vec::new());
        for (cluster, place) in &places {
            let reader = self.clusters.open(cluster, place, &session, files, &progress)?;
            let documents = reader.openapi(&api_versions)?;
            let document = openapi::trimmed(&documents, |api_version, kind| kinds.contains(&(api_version, kind)));
            let lacking = kinds.iter().filter(|(api_version, kind)| !openapi::defines(&document, api_version, kind));
            remarks.extend(lacking.map(|(api_version, kind)| {
                Diagnostic::note(format!("the cluster {cluster} does not serve {api_version} {kind}"))
            }));
            let path = folder.join(format!("{cluster}.yaml"));
            let old = fs::read(&path).ok();
            if old.as_ref().is_some_and(|old| !old.starts_with(HEADER.trim_end().as_bytes())) {
                let error = Diagnostic::error(format!("{} was not written by `observe --schemas`", files.name(&path)));
                return Err(error.hint("move it, or choose another folder").into());
            }
            let text = HEADER.to_owned() + &yaml::to_string(&document);
            let verb = old.map_or("created", |old| if old == text.as_bytes() { "unchanged" } else { "updated" });
            saved.push((cluster, path, text, verb));
        }
        drop(progress);

        for (_, path, text, verb) in saved.iter().filter(|(.., verb)| *verb != "unchanged") {
            fs::create_dir_all(folder).and_then(|()| write_atomically(path, text.as_bytes())).map_err(|error| {
                Diagnostic::error(format!("cannot write {}: {}", files.name(path), describe(&error)))
            })?;
            if self.format == Format::Text {
                console.say(&format!("{verb} {}", files.name(path)));
            }
        }
        match self.format {
            Format::Text => console.report(remarks),
            Format::Json => {
                let saved = saved.iter().map(
                    |(cluster, path, _, verb)| json!({"cluster": ***cluster, "file": files.name(path), "result": verb}),
                );
                console.print_json(
                    &json!({"schemas": saved.collect::<Vec<_>>(), "diagnostics": console.json(&remarks)}),
                )?;
            }
        }
        Ok(Exit::Fine)
    }
}

/// The `apiVersion` and `kind` of each object that passes through, and of all that the packs in use may render. A kind
/// whose CRD the project applies is left out: a saved schema would win over a change to that CRD.
fn kinds(project: &Project) -> BTreeSet<(&str, &str)> {
    let declared: BTreeSet<_> = project.objects.iter().map(|it| (it["apiVersion"].text(), it["kind"].text())).collect();
    let used: Vec<_> = project.packs.iter().filter(|pack| declared.iter().any(|(a, b)| pack.expands(a, b))).collect();
    let passed = declared.into_iter().filter(|(a, b)| !b.is_empty() && !used.iter().any(|pack| pack.expands(a, b)));
    let rendered =
        used.iter().flat_map(|pack| &pack.renders).map(|entry| (&*entry.api_version.text, &*entry.kind.text));
    let lacks_own_crd = |api_version, kind| project.registry.versions_of(group_of(api_version), kind).is_empty();
    passed.chain(rendered).filter(|(api_version, kind)| lacks_own_crd(api_version, kind)).collect()
}
