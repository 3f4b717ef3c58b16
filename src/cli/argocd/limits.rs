//! What `render` may print, and Argo CD cannot apply.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_engine::project::Settings;
use opless_engine::render::Manifest;
use opless_kubernetes::object::{self, LAST_APPLIED};
use opless_kubernetes::sync::{SYNC_OPTIONS, Tool, apply};

/// What an object's annotations may hold in all.
const ANNOTATION_BYTES: usize = 256 << 10;

/// A project for Flux has only Flux's markers, and was checked only by Flux's rules.
pub fn refuse_other_tool(settings: &Settings, document: &Node) -> Result<(), Diagnostic> {
    if settings.sync.tool != Some(Tool::Flux) {
        return Ok(());
    }
    Err(Diagnostic::error("the project is for Flux, so Argo CD would prune what it protects")
        .at(document["sync"]["tool"].origin)
        .hint("set `sync: {tool: argocd}`; or, while both tools sync it, remove `tool`"))
}

/// Argo CD decrypts nothing, and an API server that is lenient would store the ciphertext as the
/// secret.
pub fn refuse_ciphertext(manifests: &[Manifest]) -> Result<(), Diagnostics> {
    let refusal = |manifest: &Manifest| {
        Diagnostic::error(format!(
            "SOPS encrypted {}, and Argo CD does not decrypt it",
            manifest.key.id
        ))
        .at(manifest.node()["metadata"]["name"].origin)
        .hint(
            "move it out of the project, to an Application or a source whose plugin \
                 decrypts it",
        )
        .hint(
            "or have a controller make it in the cluster, as from an ExternalSecret or a \
                 SealedSecret",
        )
    };
    let errors: Diagnostics =
        manifests.iter().filter(|it| object::is_encrypted(it.node())).map(refusal).collect();
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// A warning for each object that client-side apply, which copies it into an annotation, would fail
/// on.
pub fn too_large(manifests: &[Manifest]) -> impl Iterator<Item = Diagnostic> {
    manifests.iter().filter_map(|manifest| {
        let id = &manifest.key.id;
        let node = manifest.node();
        // Most are far too small to be worth writing out. No character takes more than six bytes in
        // JSON.
        if node.weight(&mut (ANNOTATION_BYTES / 6), usize::MAX) {
            return None;
        }
        let annotations = &node["metadata"]["annotations"];
        let own: usize = annotations
            .entries()
            .iter()
            .map(|entry| entry.key.len() + entry.node.text().len())
            .sum();
        // Go writes each of these as `\u00XX`.
        let json = node.json_text();
        let size =
            own + LAST_APPLIED.len() + json.len() + 5 * json.matches(['<', '>', '&']).count();
        (size >= ANNOTATION_BYTES && !apply::avoids_client_side_apply(node)).then(|| {
            Diagnostic::warning(format!(
                "{id} takes over 256 KiB, so only server-side apply can sync it"
            ))
            .at(node["metadata"]["name"].origin)
            .hint(
                "add `ServerSideApply=true` to the Application's `syncOptions`, if it is \
                     not there",
            )
            .hint(format!(
                "or to the object's annotation `{SYNC_OPTIONS}`, which also ends this warning"
            ))
        })
    })
}
