//! `opless fn`.

mod krm;

use std::io::{self, IsTerminal};
use std::path::Path;

use clap::Args;
use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_data::source::{Origin, Role};
use opless_data::yaml;
use opless_io::files::STDIN;
use opless_io::load;
use opless_io::request::Purpose;

use self::krm::ResourceList;
use super::flags::Flags;
use super::{Console, Exit, synced};

/// The KRM function, for kustomize: replace the resources in a ResourceList with their manifests
///
/// Reads the list on standard input. Its functionConfig is a Project, whose paths are relative to
/// the working directory. The manifests are those of --cluster, or else of the project's default
/// cluster.
#[derive(Args)]
#[command(after_help = "Examples:\n  echo '{kind: ResourceList, functionConfig: {apiVersion: \
         opless.dev/v1, kind: Project}}' |\n    opless fn --allow-empty --allow-prune")]
pub struct FunctionCommand {
    #[command(flatten)]
    flags: Flags,
}

impl FunctionCommand {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        if io::stdin().is_terminal() {
            let error = Diagnostic::error("`opless fn` reads a ResourceList on standard input");
            return Err(error
                .hint("it is for kustomize to call; by hand, use `opless render`")
                .into());
        }
        let files = &console.files;
        let source = files.source(Path::new(STDIN), Role::Resource, Origin::NONE)?;
        let mut list = ResourceList::read(&yaml::read_one(&source.text, source.start)?)?;
        // The folder's files are the kustomization's, and arrive as items.
        if list.config.is_map() && !list.config.has("resources") {
            list.config.set("resources", Node::list([], Origin::NONE));
        }
        let settings = load::settings_in(&list.config, Path::new("."), files)?;
        let request = self.flags.request(Purpose::Locked);
        let settings = request.apply(settings, files)?;
        let project = request.with_ledger(
            load::project_with(settings, files, std::mem::take(&mut list.objects))?,
            files,
        )?;
        let rendering = synced::render(&project, &request, files)?;
        // kustomize shows stderr, and never the results.
        let others = Some(rendering.selection.unselected.join(", "))
            .filter(|others| !others.is_empty() && self.flags.cluster.is_none());
        let left_out = others.map(|others| {
            Diagnostic::note(format!("the manifests of other clusters are left out: {others}"))
        });
        console.report(rendering.remarks.iter().cloned().chain(left_out).collect());
        let answer = yaml::to_string(&list.answer(&rendering));
        console.write(|out| out.write_all(answer.as_bytes()))?;
        Ok(Exit::Fine)
    }
}
