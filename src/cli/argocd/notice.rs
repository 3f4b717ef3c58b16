//! Fits the notice of waits into an Application: its name, and its place in a sync.

use opless_data::node::Node;
use opless_engine::render::Manifest;
use sha2::{Digest, Sha256};

const WAVE: &str = "argocd.argoproj.io/sync-wave";

/// A name that no other notice has. `source` is all that tells one source of the Application from
/// another.
pub fn name(application: &str, source: &[String]) -> String {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let plain: String =
        application.chars().take(60).map(|c| if is_plain(c) { c } else { '-' }).collect();
    let digest = Sha256::digest(format!("{application}\n{}", source.join("\n")));
    format!(
        "{plain}-{}",
        digest.iter().take(4).map(|byte| format!("{byte:02x}")).collect::<String>()
    )
}

/// The shipped health check holds the notice at Progressing. A sync that waited for it would never
/// end, and would keep out the very commit that ends the wait. But Argo CD waits for nothing in its
/// last step, unless that has a hook.
pub fn schedule(mut notice: Node, manifests: &[Manifest]) -> Node {
    let annotations =
        || manifests.iter().map(|manifest| &manifest.node()["metadata"]["annotations"]);
    let wave = |own: &Node| {
        [WAVE, "helm.sh/hook-weight"].iter().find_map(|key| own[*key].text().parse().ok())
    };
    let phases = |own: &Node, wanted: &[&str]| {
        let hooks = own.get("argocd.argoproj.io/hook").unwrap_or(&own["helm.sh/hook"]);
        hooks.text().split(',').any(|phase| wanted.contains(&phase.trim()))
    };
    let is_hook = |own: &Node| own.has("argocd.argoproj.io/hook") || own.has("helm.sh/hook");
    let synced = annotations().filter(|own| !is_hook(own) || phases(own, &["Sync"]));
    let last: i64 = synced.map(|own| wave(own).unwrap_or(0)).max().unwrap_or(0);
    if last != 0 {
        notice.set_at(&["metadata", "annotations", WAVE], last.to_string().as_str().into());
    }
    let ends_the_sync = |own: &Node| {
        phases(own, &["PostSync", "post-install", "post-upgrade"])
            || (phases(own, &["Sync"]) && wave(own).unwrap_or(0) == last)
    };
    if annotations().any(ends_the_sync) {
        notice.set_at(
            &["data", "healthy"],
            "This counts as healthy, or the sync would never get past its hook.".into(),
        );
    }
    notice
}
