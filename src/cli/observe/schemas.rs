//! `opless observe --schemas`: saves each cluster's own schemas of the kinds that the project gives
//! it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use opless_analysis::observe::{Reader, ask_each};
use opless_data::diagnostic::{Diagnostic, Diagnostics, has_errors};
use opless_data::node::Node;
use opless_data::yaml;
use opless_engine::project::Project;
use opless_io::files::describe;
use opless_io::replace::write_atomically;
use opless_io::request::Purpose;
use opless_io::{load, threads};
use opless_kubernetes::object::group_of;
use opless_kubernetes::schema::openapi;
use serde_json::json;
use smol_str::SmolStr;

use super::Observe;
use super::snapshots::Snapshots;
use crate::cli::cluster_flags::{Choice, Session};
use crate::cli::progress::Progress;
use crate::cli::{Console, Exit, Format};

const HEADER: &str = "# Written by `opless observe --schemas`.\n";

impl Observe {
    /// The project need not be valid, since these schemas may be what it lacks.
    pub(super) fn save_schemas(
        &self,
        folder: &Path,
        console: &Console,
    ) -> Result<Exit, Diagnostics> {
        let files = &console.files;
        let mut settings = self.flags.request(Purpose::Report).settings(&self.paths, files)?;
        let snapshots = Snapshots::read(&settings, files)?;
        let named = self.clusters.context.iter().filter_map(|flag| Some(flag.split_once('=')?.0));
        let mut known: BTreeSet<&str> = snapshots.own.keys().map(SmolStr::as_str).collect();
        known.extend(named.map(|cluster| settings.own_name(cluster)));
        known.extend(settings.fleet.clusters.keys().map(SmolStr::as_str));
        let (places, mut remarks) = self.clusters.places(&Choice {
            known,
            settings: &settings,
            selected: self.flags.cluster.as_deref(),
            lack: "path under `observed`",
            optional: &|_| settings.fleet.unnamed().is_some(),
        })?;
        settings.run.replaced.extend(
            settings.observed.drain(..).map(|listed| listed.file.path).chain([folder.to_owned()]),
        );
        settings.drop_schemas();
        let project = load::project(settings, files)?;

        let session = Session::new()?;
        let progress = Progress::default();
        let mut saved = Vec::new();
        let readers =
            self.clusters.open_all(&places, &project.settings, &session, files, &progress)?;
        let read = |cluster, reader: &dyn Reader| {
            let (document, notes) = schemas(&project, cluster, reader)?;
            Ok((cluster, document, notes))
        };
        let open = readers.by_cluster();
        let (documents, failure) = threads::for_clusters(open.len(), || ask_each(open, read));
        let errors = [readers.errors.clone(), failure.errors].concat();
        if !errors.is_empty() && documents.is_empty() {
            return Err(errors);
        }
        remarks.extend(errors);
        for (cluster, document, notes) in documents {
            remarks.extend(notes);
            let path = folder.join(format!("{cluster}.yaml"));
            let old = fs::read(&path).ok();
            if old.as_ref().is_some_and(|old| !old.starts_with(HEADER.trim_end().as_bytes())) {
                let error = Diagnostic::error(format!(
                    "{} was not written by `observe --schemas`",
                    files.name(&path)
                ));
                return Err(error.hint("move it, or choose another folder").into());
            }
            let text = HEADER.to_owned() + &yaml::to_string(&document);
            let verb =
                old.map_or(
                    "created",
                    |old| if old == text.as_bytes() { "unchanged" } else { "updated" },
                );
            saved.push((cluster.clone(), path, text, verb));
        }
        drop(readers);
        drop(progress);

        for (_, path, text, verb) in saved.iter().filter(|(.., verb)| *verb != "unchanged") {
            fs::create_dir_all(folder)
                .and_then(|()| write_atomically(path, text.as_bytes()))
                .map_err(|error| {
                    Diagnostic::error(format!(
                        "cannot write {}: {}",
                        files.name(path),
                        describe(&error)
                    ))
                })?;
            if self.format == Format::Text {
                console.say(&format!("{verb} {}", files.name(path)));
            }
        }
        let exit = if has_errors(&remarks) { Exit::Error } else { Exit::Fine };
        match self.format {
            Format::Text => console.report(remarks),
            Format::Json => {
                let saved = saved.iter().map(|(cluster, path, _, verb)| {
                    json!({
                        "cluster": **cluster,
                        "file": files.name(path),
                        "result": verb,
                    })
                });
                console.print_json(&json!({
                    "schemas": saved.collect::<Vec<_>>(),
                    "diagnostics": console.json(&remarks),
                }))?;
            }
        }
        Ok(exit)
    }
}

/// The document for `cluster`, and a note for each kind that it does not serve.
fn schemas(
    project: &Project,
    cluster: &SmolStr,
    reader: &dyn Reader,
) -> Result<(Node, Diagnostics), Diagnostic> {
    let kinds = kinds(project, cluster);
    let documents = reader.openapi(&kinds.iter().map(|(api_version, _)| *api_version).collect())?;
    let document =
        openapi::trimmed(&documents, |api_version, kind| kinds.contains(&(api_version, kind)));
    let lacking =
        kinds.iter().filter(|(api_version, kind)| !openapi::defines(&document, api_version, kind));
    let note = |(api_version, kind): &(&str, &str)| {
        Diagnostic::note(format!("the cluster {cluster} does not serve {api_version} {kind}"))
    };
    let notes = lacking.map(note).collect();
    Ok((document, notes))
}

/// The `apiVersion` and `kind` of each object that passes through to `cluster`, and of all that the
/// packs in use may render there. A kind whose CRD the project applies is left out: a saved schema
/// would win over a change to that CRD.
fn kinds<'a>(project: &'a Project, cluster: &str) -> BTreeSet<(&'a str, &'a str)> {
    let mut kinds = BTreeSet::new();
    for own in project.each_with_units() {
        let is_here = own.serves(cluster);
        let declared: BTreeSet<_> =
            own.objects.iter().map(|it| (it["apiVersion"].text(), it["kind"].text())).collect();
        let packs = own.packs().filter(|(_, pack)| is_here || pack.is_cross_cluster);
        let used = packs.filter(|(_, pack)| declared.iter().any(|(a, b)| pack.expands(a, b)));
        let used: Vec<_> = used
            .flat_map(|(index, _)| project.with_used(index))
            .map(|it| &project.packs[it])
            .collect();
        let is_passed = |(a, b): &(&str, &str)| {
            is_here && !b.is_empty() && !used.iter().any(|pack| pack.expands(a, b))
        };
        kinds.extend(declared.into_iter().filter(is_passed));
        let rendered = used
            .into_iter()
            .flat_map(|pack| pack.renders.iter().filter(|it| pack.expander_of(it).is_none()));
        kinds.extend(rendered.map(|it| (&*it.api_version.text, &*it.kind.text)));
    }
    kinds.retain(|(api_version, kind)| {
        project.of(cluster).registry.versions_of(group_of(api_version), kind).is_empty()
    });
    kinds
}
