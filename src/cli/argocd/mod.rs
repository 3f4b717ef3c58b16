//! `opless argocd`: the config-management plugin.
//!
//! One sidecar serves every team's repositories, so nothing is read outside the checkout. Of Argo
//! CD's variables, neither the revision nor the temporary folder reaches the output.

mod limits;
mod notice;
mod parameters;
mod units;
mod waits;

use std::collections::BTreeMap;
use std::env;
use std::path::{Component, Path, PathBuf};

use clap::{Args, Subcommand};
use opless_analysis::status::notice::notice;
use opless_data::diagnostic::{Diagnostic, Diagnostics, quote};
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_data::yaml;
use opless_engine::project::{ClusterProject, Project, Settings, WaitNotice};
use opless_engine::render::Rendering;
use opless_io::files::{Files, describe};
use opless_io::load::{self, project_file};
use opless_io::output::stream;
use opless_io::project_file::read_document;
use opless_io::request::Request;

use self::parameters::PluginParameters;
use super::{Console, Exit, synced};

/// The Argo CD plugin, which its sidecar runs in an Application's folder
///
/// Settings come from opless.yaml and from the Application's plugin parameters, in
/// ARGOCD_APP_PARAMETERS, or its plugin variables, in ARGOCD_ENV_NAME.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  opless argocd discover\n  opless argocd parameters\n  opless argocd \
         generate"
)]
pub struct Argocd {
    #[command(subcommand)]
    step: Step,
}

#[derive(Subcommand)]
enum Step {
    /// Print the manifests of the `cluster` parameter's cluster, or else of the project's default
    /// one
    #[command(after_help = "Examples:\n  opless argocd generate")]
    Generate,
    /// Print the name of the project file, if this folder has one
    #[command(after_help = "Examples:\n  opless argocd discover")]
    Discover,
    /// Print the parameters that an Application can set, as JSON
    #[command(after_help = "Examples:\n  opless argocd parameters")]
    Parameters,
}

impl Argocd {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        match self.step {
            // A broken project is still ours. Disowned, its resources would be applied as they are,
            // and the rest pruned.
            Step::Discover => console.print(
                &project_file(Path::new(""))
                    .map_or(String::new(), |file| format!("{}\n", file.display())),
            )?,
            Step::Parameters => {
                let (settings, _) = settings(&confined(console)?)?;
                // A default here would replace each cluster's or layer's own, if the form were
                // saved with it.
                let cluster =
                    settings.fleet.find(&settings.default_cluster).map(|name| name.as_str());
                let mut others = settings.parts.iter().filter(|part| !part.name.is_empty());
                let has_one =
                    !settings.fleet.is_listed && !others.any(|part| part.document.has("namespace"));
                let namespace = has_one.then(|| settings.for_all().namespace);
                console.print_json(&parameters::announcement(cluster, namespace.as_deref()))?;
            }
            Step::Generate => generate(console).map_err(in_terms_of_parameters)?,
        }
        Ok(Exit::Fine)
    }
}

fn generate(console: &Console) -> Result<(), Diagnostics> {
    let files = &confined(console)?;
    let stated = variable(parameters::VARIABLE)?;
    let PluginParameters { request, show_waits } =
        PluginParameters::parse(&stated, &plugin_variables()?)?;
    let (settings, document) = settings(files)?;
    limits::refuse_other_tool(&settings, &document)?;
    let settings = units::narrowed(request.apply(settings, files)?);
    let render = |project: &Project| synced::render(project, &request, files);
    let (project, mut rendering) = request.open_and_render(settings, files, render)?;

    let destination = variable("ARGOCD_APP_NAMESPACE")?;
    let cluster =
        rendering.selection.clusters.first().unwrap_or(&project.settings.default_cluster).clone();
    let unit = request.options.unit.as_ref().map(|name| project.settings.units.id(name));
    let own = project.of(&cluster).unit(unit.unwrap_or_default());
    units::require_own_application(&request, &rendering, &cluster)?;
    waits::require_output(&rendering, &cluster, request.options.unit.as_deref())?;
    check_destination(own, &document, &request, &rendering, &destination)?;
    limits::refuse_ciphertext(&rendering.manifests)?;
    // `strict` leaves these as warnings, since nothing tells a plugin how the Application applies.
    rendering.remarks.extend(limits::too_large(&rendering.manifests));

    let mut extra = waits::stand_ins(&rendering);
    if show_waits && project.settings.wait_notice != WaitNotice::Off {
        let name = notice::name(&request, &cluster, own.default_namespace())?;
        extra.extend(notice(
            &project,
            &rendering,
            (&cluster, None),
            Some(&name),
            Some(&destination),
        ));
    }
    console.report(std::mem::take(&mut rendering.remarks));
    console.write(|out| {
        stream::write_yaml(&rendering.manifests, out)?;
        extra.iter().try_for_each(|object| write!(out, "---\n{}", yaml::to_string(object)))
    })?;
    // As in `render`: the process is about to end.
    std::mem::forget((project, rendering));
    Ok(())
}

/// Empty if it is unset.
fn variable(name: &str) -> Result<String, Diagnostic> {
    let value = env::var_os(name).unwrap_or_default();
    value.into_string().map_err(|_| Diagnostic::error(format!("{name} is not valid UTF-8")))
}

/// The entries of the Application's `plugin.env`.
fn plugin_variables() -> Result<BTreeMap<String, String>, Diagnostic> {
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names
        .filter_map(|name| Some((name.strip_prefix("ARGOCD_ENV_")?.to_owned(), variable(&name))))
        .map(|(name, value)| Ok((name, value?)))
        .collect()
}

fn confined(console: &Console) -> Result<Files, Diagnostic> {
    let here = Path::new(".").canonicalize().map_err(|error| {
        Diagnostic::error(format!("cannot find the working directory: {}", describe(&error)))
    })?;
    let root = checkout_root(&here, Path::new(&variable("ARGOCD_APP_SOURCE_PATH")?));
    Ok(Files { confine: Some(root), ..console.files.clone() })
}

/// The top of what the sidecar unpacked, given that the working directory `here` is `source` within
/// the repository.
///
/// `.git` may be missing, and so may the upper folders. So this climbs only while the names agree,
/// and the sidecar's randomly named folder agrees with none.
fn checkout_root(here: &Path, source: &Path) -> PathBuf {
    let mut names = Vec::new();
    for component in source.components() {
        match component {
            Component::Normal(name) => names.push(name),
            Component::ParentDir => _ = names.pop(),
            Component::CurDir => {}
            // Argo CD refuses an absolute path, so it says nothing of the checkout.
            Component::RootDir | Component::Prefix(_) => return here.to_owned(),
        }
    }
    let mut root = here.to_owned();
    while names.pop().is_some_and(|name| root.file_name() == Some(name)) {
        root.pop();
    }
    root
}

/// The project's settings, and its file as written.
fn settings(files: &Files) -> Result<(Settings, Node), Diagnostics> {
    let file = project_file(Path::new("")).ok_or_else(|| {
        Diagnostic::error("this folder has no opless.yaml")
            .hint("point the Application's `path` at a project's folder")
    })?;
    let document = read_document(&file, Origin::NONE, files)?;
    Ok((load::settings_in(&document, Path::new("."), files)?, document))
}

/// Argo CD puts an object that states no namespace in the Application's. opless cannot follow,
/// since `observe` and `check` do not know the Application; so where nobody chose between the two,
/// it asks.
fn check_destination(
    own: ClusterProject,
    document: &Node,
    request: &Request,
    rendering: &Rendering,
    destination: &str,
) -> Result<(), Diagnostic> {
    let settings = &own.project.settings;
    let default = &own.settings.namespace;
    if destination.is_empty()
        || destination == default
        || request.overrides.namespace.is_some()
        || request.overrides.preview.is_some()
        || document.has("namespace")
        || settings
            .parts_of(own.name)
            .into_iter()
            .any(|part| settings.parts[part].document["namespace"].text() == default)
    {
        return Ok(());
    }
    let resources = rendering
        .resources
        .iter()
        .filter(|it| own.serves(&it.cluster))
        .map(|resource| (&resource.id, &resource.node));
    let passed = rendering.manifests.iter().filter(|manifest| manifest.resource().is_none());
    let mut objects = resources.chain(passed.map(|manifest| (&manifest.key.id, manifest.node())));
    match objects.find(|(id, node)| {
        id.namespace == *default && !node["metadata"]["namespace"].origin.is_known()
    }) {
        None => Ok(()),
        Some((id, node)) => Err(Diagnostic::error(format!(
            "{} {} states no namespace, so it would go to `{default}` and not to the \
             Application's {}",
            id.kind,
            quote(&id.name),
            quote(destination)
        ))
        .at(node["metadata"]["name"].origin)
        .hint("set `namespace` in opless.yaml to the one that is meant")),
    }
}

/// The reader of these errors has an Application to edit, and no command line.
fn in_terms_of_parameters(mut errors: Diagnostics) -> Diagnostics {
    const FLAGS: [&str; 5] =
        ["`--allow-empty`", "`--cluster`", "`--namespace`", "`--packs`", "`--strict`"];
    for hint in errors.iter_mut().flat_map(|error| &mut error.hints) {
        for flag in FLAGS {
            *hint = hint.replace(flag, &format!("the plugin parameter `{}", &flag[3..]));
        }
    }
    errors
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_is_never_above_what_was_unpacked() {
        for (here, source, root) in [
            ("/tmp/r4nd/apps/shop", "apps/shop", "/tmp/r4nd"),
            ("/tmp/r4nd/apps/shop", "./apps/x/../shop/", "/tmp/r4nd"),
            ("/tmp/r4nd", ".", "/tmp/r4nd"),
            ("/tmp/r4nd/apps", "", "/tmp/r4nd/apps"),
            // Only the folders below `tmp/apps` were sent.
            ("/tmp/r4nd/shop", "tmp/apps/shop", "/tmp/r4nd"),
            ("/tmp/r4nd", "a/b/c/d", "/tmp/r4nd"),
            ("/tmp/r4nd/shop", "../../shop", "/tmp/r4nd"),
            ("/tmp/r4nd/shop", "/tmp/r4nd/shop", "/tmp/r4nd/shop"),
        ] {
            assert_eq!(
                checkout_root(Path::new(here), Path::new(source)),
                Path::new(root),
                "{source}"
            );
        }
    }
}
