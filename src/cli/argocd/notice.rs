//! The name of an Application's notice of waits.

use opless_data::words::hex;
use sha2::{Digest, Sha256};

/// A name that no other notice has. `source` is all that tells one source of the Application from
/// another.
pub fn name(application: &str, source: &[String]) -> String {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let plain: String =
        application.chars().take(60).map(|c| if is_plain(c) { c } else { '-' }).collect();
    let digest = Sha256::digest(format!("{application}\n{}", source.join("\n")));
    format!("{plain}-{}", hex(&digest[..4]))
}
