//! Renders one case, and writes its result as text.

use std::path::{Path, PathBuf};

use clap::Parser;
use opless_analysis::adopt::with_hazards;
use opless_analysis::diff::without_secrets;
use opless_data::diagnostic::{self, Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_data::source::{Origin, Role};
use opless_data::yaml;
use opless_engine::pack::Pack;
use opless_engine::project::Settings;
use opless_engine::project::blanks;
use opless_engine::project::paths::{Named, SnapshotPath};
use opless_engine::render::Rendering;
use opless_engine::{formats, ledger};
use opless_io::files::Files;
use opless_io::load::{self, Overrides};
use opless_io::request::Purpose;

use super::coverage::Coverage;
use crate::cli::flags::Flags;

pub const CASE_FILE: &str = "case.yaml";
/// The default cluster's snapshot, in a case that has no project file.
const SNAPSHOT_FILES: [&str; 3] = ["observed.yaml", "observed.yml", "observed.json"];

/// A case's `args`.
#[derive(Parser)]
#[command(name = "args", no_binary_name = true)]
struct Arguments {
    #[command(flatten)]
    flags: Flags,
}

pub struct CaseRun {
    /// Names files relative to the case, so that its output does not depend on where the tests are
    /// run.
    pub files: Files,
    /// `case.yaml`; null if there is none.
    pub case: Node,
    pub result: Result<Rendering, Diagnostics>,
}

/// What cases inherit.
pub struct Inherited {
    settings: Settings,
    /// Read and compiled once for all cases. `None` if they are faulty: each case then says so.
    packs: Option<Vec<Pack>>,
}

impl Inherited {
    pub fn new(settings: Settings, files: &Files) -> Inherited {
        let packs =
            load::packs_without_values(&settings, &Files { base: PathBuf::new(), ..files.clone() })
                .ok();
        Inherited { settings, packs }
    }
}

/// Renders the case in `folder`. It takes the packs, charts, schemas, policies and values of
/// `suite` unless its own project file names packs. The error is for a case that cannot be run at all.
pub fn run(
    folder: &Path,
    suite: &Inherited,
    sources_of: &Files,
    coverage: Option<&Coverage>,
) -> Result<CaseRun, Diagnostics> {
    let files = Files { base: folder.to_owned(), ..sources_of.clone() };
    let mut case = Node::default();
    if folder.join(CASE_FILE).exists() {
        let source = sources_of.source(&folder.join(CASE_FILE), Role::Project, Origin::NONE)?;
        case = checked_case(&yaml::read_one(&source.text, source.start)?)?;
    }
    let request = Arguments::try_parse_from(case["args"].items().iter().map(Node::text))
        .map(|arguments| arguments.flags.request(Purpose::Case))
        .map_err(|error| {
            let reason = error.to_string();
            Diagnostic::error(format!(
                "`args` is not valid: {}",
                reason.lines().next().unwrap_or("").trim_start_matches("error: ")
            ))
            .at(case["args"].origin)
        })?;
    let result = settings(&request.overrides, &suite.settings, &files).and_then(
        |(settings, has_own_packs)| {
            let loaded = if has_own_packs { None } else { suite.packs.as_deref() };
            let project = load::project_of_packs(settings, &files, loaded)?;
            let project = request.with_ledger(project, &files)?;
            let project = if case["hazards"].as_bool() == Some(true) {
                with_hazards(&project)
            } else {
                project
            };
            let render = || request.render(&project, &files);
            coverage.map_or_else(render, |coverage| coverage.measure(&project, render))
        },
    );
    Ok(CaseRun { files, case, result })
}

fn checked_case(document: &Node) -> Result<Node, Diagnostics> {
    let expected = document["expect"]["manifests"].items().iter();
    let errors: Diagnostics = expected.flat_map(|it| blanks::in_target(&it["target"])).collect();
    if errors.is_empty() { formats::CASE.check(document) } else { Err(errors) }
}

/// Also whether the case names packs of its own.
fn settings(
    overrides: &Overrides,
    suite: &Settings,
    files: &Files,
) -> Result<(Settings, bool), Diagnostics> {
    let mut settings = load::settings(&[], &Default::default(), files)?;
    settings.run.takes_short_snapshots = true;
    if settings.root.is_none() {
        let snapshots =
            SNAPSHOT_FILES.iter().map(|name| files.base.join(name)).filter(|path| path.exists());
        settings.observed = snapshots
            .map(|path: PathBuf| SnapshotPath { cluster: None, file: Named::from(path) })
            .collect();
        settings.ledger = Some(files.base.join(ledger::FOLDER));
        settings.take_checks_and_values(suite);
    }
    let has_own_packs = settings.listed_packs().is_some() || !overrides.packs.is_empty();
    if settings.listed_packs().is_none() {
        settings.take_packs(suite);
    }
    Ok((overrides.apply(settings, files)?, has_own_packs))
}

impl CaseRun {
    /// Errors, or else notes and warnings, tidy.
    pub fn messages(&self) -> Diagnostics {
        let mut messages =
            self.result.as_ref().map_or_else(Clone::clone, |rendering| rendering.remarks.clone());
        diagnostic::tidy(&mut messages, &self.files.sources);
        // By file name alone, the order would depend on where the packs are kept.
        messages.sort_by_key(|message| {
            let role =
                message.places.first().and_then(|place| self.files.sources.role(place.origin));
            (message.severity, matches!(role, Some(Role::Template | Role::Pack)))
        });
        messages
    }

    /// The messages as comments, then each cluster's manifests: what its expected output holds.
    pub fn text(&self, hides_secrets: bool) -> String {
        let messages: String = self
            .messages()
            .iter()
            .map(|message| diagnostic::brief(message, &self.files.sources))
            .collect();
        let mut text: String = messages.lines().map(|line| format!("# {line}\n")).collect();
        for (rendering, cluster) in self.result.iter().flat_map(|rendering| {
            rendering.selection.clusters.iter().map(move |cluster| (rendering, cluster))
        }) {
            let manifests = rendering.of_cluster(cluster);
            text += &format!(
                "# cluster {cluster}: {}\n",
                diagnostic::count(manifests.len(), "manifest")
            );
            for manifest in manifests {
                let id = &manifest.key.id;
                let node = manifest.node();
                text += "---\n";
                let sources = &self.files.sources;
                let is_secret = |value: &Node| {
                    sources.passwords.is_in(value.text())
                        || (id.is_secret() && sources.is_secret(value.origin))
                };
                let shown =
                    if hides_secrets { &without_secrets(id, node, &is_secret) } else { node };
                yaml::emit(shown, &mut text);
            }
        }
        text
    }
}
