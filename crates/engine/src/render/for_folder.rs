//! The checks that hold only in an output folder: it is committed, and kustomize reads it.

use opless_data::diagnostic::{self, Diagnostic, Diagnostics, Report};
use opless_data::node::Node;
use opless_data::source::Role;
use opless_data::words::shell_word;
use opless_kubernetes::object::{self, ObjectId};
use opless_kubernetes::sync::Tool;
use opless_kubernetes::{kustomize, secrets};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{HeldFrom, Manifest, Rendering, verdict};
use crate::chart::template_of;
use crate::key::ObjectKey;
use crate::project::Project;

/// With the value `"true"`, a Secret may be committed as it is.
const PLAIN_ANNOTATION: &str = "opless.dev/plain";

/// An error for each manifest that cannot go in an output folder.
pub fn check(project: &Project, rendering: &Rendering) -> Result<(), Diagnostics> {
    let of_manifest = |manifest| errors_of(project, rendering, manifest);
    let mut errors: Diagnostics =
        rendering.manifests.par_iter().flat_map_iter(of_manifest).collect();
    errors.extend(namesakes(&rendering.manifests));
    diagnostic::tidy(&mut errors, &project.sources);
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// False if [`check`] is sure to find nothing in `object`, whose text is `yaml`.
pub(super) fn may_refuse(object: &Node, yaml: &str) -> bool {
    exposed_value(object).is_some()
        || object::is_encrypted(object)
        || kustomize::may_refuse(object, yaml)
}

fn exposed_value(object: &Node) -> Option<&Node> {
    let is_plain = object["metadata"]["annotations"][PLAIN_ANNOTATION].text() == "true";
    if is_plain { None } else { secrets::readable_value(object) }
}

fn errors_of(project: &Project, rendering: &Rendering, manifest: &Manifest) -> Diagnostics {
    // No edit reaches a file that is held as it is.
    let is_kept_file = manifest.held.as_ref().is_some_and(|held| held.from == HeldFrom::Output);
    let (Some(object), false) = (manifest.kept_tree(), is_kept_file) else { return Vec::new() };
    let mut report = Report::new(object);
    kustomize::check(object, &mut report);
    if let Some(value) = exposed_value(object) {
        project.sources.mark_secret(value.origin);
        let hint = how_to_hide(project, manifest);
        report.error(value, "is readable, and the output folder is committed").hint(hint);
    }
    if project.settings.sync.tool == Some(Tool::ArgoCd) && object::is_encrypted(object) {
        report.error(&object["sops"], "shows that SOPS encrypted it, and Argo CD does not decrypt it").hint(
            "have a controller make it, as from an ExternalSecret or a SealedSecret. If a plugin \
             of your own decrypts the folder, remove `sync.tool`",
        );
    }
    let cluster = &manifest.key.cluster;
    let maker = manifest.maker(&rendering.resources);
    let place = |fault| {
        let error = verdict::place(project.of(cluster), &fault, object, maker);
        project.settings.in_cluster(error, cluster)
    };
    report.into_faults().into_iter().map(place).collect()
}

fn how_to_hide(project: &Project, secret: &Manifest) -> String {
    if secrets::readable_data(secret.node()).is_none() {
        return "remove this annotation: it is a copy of the Secret".to_owned();
    }
    if template_of(secret.node(), &project.sources).is_some() {
        return format!(
            "give the chart the name of an encrypted Secret, as with `existingSecret`; if this is \
             no secret, patch it with the annotation `{PLAIN_ANNOTATION}: \"true\"`"
        );
    }
    if project.settings.sync.tool == Some(Tool::ArgoCd) {
        return format!(
            "have a controller make it, as from an ExternalSecret or a SealedSecret; if it is no \
             secret, annotate it with `{PLAIN_ANNOTATION}: \"true\"`"
        );
    }
    let file = project.sources.get(secret.origin()).filter(|file| file.role == Role::Resource);
    let (first, file) = match &file {
        Some(file) => ("", shell_word(&file.name)),
        None => ("move it from the template to secret.yaml, and ", "secret.yaml".into()),
    };
    format!(
        "{first}encrypt it: `sops encrypt --in-place --age RECIPIENT --encrypted-regex \
         '^(data|stringData)$' {file}`; if it is no secret, annotate it with \
         `{PLAIN_ANNOTATION}: \"true\"`"
    )
}

/// kustomize takes an object with no namespace to be in `default`.
fn namesakes(manifests: &[Manifest]) -> Diagnostics {
    let in_namespace =
        |name: &'static str| manifests.iter().filter(move |it| it.key.id.namespace == name);
    let in_default: FxHashSet<&ObjectKey> = in_namespace("default").map(|it| &it.key).collect();
    let has_namesake = |manifest: &&Manifest| {
        let id = ObjectId { namespace: "default".into(), ..manifest.key.id.clone() };
        in_default.contains(&ObjectKey::new(&manifest.key.cluster, &id))
    };
    let error = |manifest: &Manifest| {
        let id = &manifest.key.id;
        Diagnostic::error(format!("kustomize cannot tell {id} from the one in `default`"))
            .at(manifest.origin())
            .hint("give it `metadata.namespace`")
    };
    in_namespace("").filter(has_namesake).map(error).collect()
}
