//! `opless new`.

mod scaffold;

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use opless_data::diagnostic::Diagnostics;
use opless_engine::project::{DEFAULT_CLUSTER, Project, Settings};
use opless_engine::render::{self, NoPast, Options};
use opless_io::files::Files;
use opless_io::load;

use self::scaffold::{ChosenNames, Scaffold};
use super::{Console, Exit};

/// Start a project, with a pack, a resource, a snapshot and a passing case
///
/// Nothing is overwritten. A folder that is a project already gets only the pack and its case.
#[derive(Args)]
#[command(group(ArgGroup::new("from").args(["from_crd", "from_manifests", "from_builtin"])))]
#[command(after_help = "Examples:\n  opless new demo\n  opless new tenants --kind Tenant --group \
         platform.example.com\n  opless new gateway --from-builtin kong\n  opless render -o - | \
         opless new copy --from-manifests -")]
pub struct New {
    /// The project's folder, which is made if it is missing
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Take the kind and its schema from a CRD; - for standard input
    #[arg(long, value_name = "PATH")]
    from_crd: Option<PathBuf>,
    /// Make templates of manifests, such as `helm template` prints; - for standard input
    #[arg(long, value_name = "PATH")]
    from_manifests: Option<PathBuf>,
    /// Copy a built-in pack, to change it
    #[arg(long, value_name = "PACK", conflicts_with_all = ["kind", "group", "name", "namespace"])]
    from_builtin: Option<String>,
    /// The new kind, which in lower case names the pack [default: WebApp; App for manifests; the
    /// only CRD's]
    #[arg(long)]
    kind: Option<String>,
    /// The new kind's API group [default: example.com, or the CRD's]
    #[arg(long)]
    group: Option<String>,
    /// The first resource's name [default: shop; the one that the manifests share; example for a
    /// CRD]
    #[arg(long)]
    name: Option<String>,
    /// The first resource's namespace [default: retail; that of most of the manifests; none for a
    /// CRD]
    #[arg(long, short = 'n', value_name = "NAME")]
    namespace: Option<String>,
    /// A resource of the CRD's kind to start with [default: one is made up]
    #[arg(
        long,
        value_name = "FILE",
        requires = "from_crd",
        conflicts_with_all = ["name", "namespace"],
    )]
    example: Option<PathBuf>,
}

impl New {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let files = &console.files;
        let project_exists = scaffold::is_project(&self.folder);
        let mut scaffold = self.scaffold(files)?;
        let made = scaffold::write(&scaffold, &self.folder, files)?;
        made.iter().for_each(|path| console.say(&format!("created {}", files.name(path))));
        console.report(std::mem::take(&mut scaffold.remarks));
        let folder = files.name(&self.folder);
        console.say(&match project_exists {
            true => format!(
                "next: see that `packs` in opless.yaml covers templates/{}",
                scaffold.pack_name
            ),
            false if !scaffold.has_resource() => {
                "next: correct the draft in resources/, and take `.draft` off its name".to_owned()
            }
            false if folder == "." => "next: opless render".to_owned(),
            false => format!("next: cd {folder} && opless render"),
        });
        Ok(Exit::Fine)
    }

    fn scaffold(&self, files: &Files) -> Result<Scaffold, Diagnostics> {
        let names = ChosenNames {
            kind: self.kind.clone(),
            group: self.group.clone(),
            name: self.name.clone(),
            namespace: self.namespace.clone(),
        };
        names.check()?;
        if let Some(path) = &self.from_crd {
            let paths = self.example.as_deref().into_iter().chain([path.as_path()]);
            scaffold::from_crd(read(paths, files)?.of(DEFAULT_CLUSTER).objects, &names)
        } else if let Some(path) = &self.from_manifests {
            let input = read([path.as_path()], files)?;
            // Rendering them as they are reports a mistake in the user's own file, and not in a
            // template made of it.
            render::render(&input, &Options::default(), &NoPast)?;
            let own = input.of(DEFAULT_CLUSTER);
            let mut scaffold = scaffold::from_manifests(own.objects, own.registry, &names)?;
            scaffold.remarks.extend(input.remarks);
            Ok(scaffold)
        } else if let Some(name) = &self.from_builtin {
            Ok(scaffold::from_builtin(name)?)
        } else {
            Ok(scaffold::starter(&names))
        }
    }
}

/// The objects at `paths`, as a project without packs.
fn read<'a>(
    paths: impl IntoIterator<Item = &'a Path>,
    files: &Files,
) -> Result<Project, Diagnostics> {
    let resources = paths.into_iter().map(|path| path.to_owned().into()).collect();
    let mut settings = Settings::of_packs(Vec::new());
    settings.resources = resources;
    load::project(settings, files)
}
