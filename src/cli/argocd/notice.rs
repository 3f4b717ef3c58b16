//! The name of an Application's notice of waits.

use opless_data::diagnostic::Diagnostic;
use opless_data::words::hex;
use opless_io::request::Request;
use sha2::{Digest, Sha256};

use super::variable;

/// A name that no other notice has: of the Application, and of what tells its sources apart. Pins
/// do not count, since a new image makes no new source.
pub fn name(request: &Request, cluster: &str, namespace: &str) -> Result<String, Diagnostic> {
    let application = variable("ARGOCD_APP_NAME")?;
    let mut source =
        vec![variable("ARGOCD_APP_SOURCE_REPO_URL")?, variable("ARGOCD_APP_SOURCE_PATH")?];
    source.extend([cluster, namespace].map(str::to_owned));
    source.extend(request.options.unit.iter().map(ToString::to_string));
    let given = &request.overrides;
    source.extend(
        given.set.iter().chain(&given.packs).chain(&given.observed).chain(&given.preview).cloned(),
    );

    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let plain: String =
        application.chars().take(60).map(|c| if is_plain(c) { c } else { '-' }).collect();
    let digest = Sha256::digest(format!("{application}\n{}", source.join("\n")));
    Ok(format!("{plain}-{}", hex(&digest[..4])))
}
