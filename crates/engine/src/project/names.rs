//! What a cluster or a namespace may be called.

use opless_data::diagnostic::{Diagnostic, quote};
use opless_data::node::Node;
use smol_str::SmolStr;

/// A cluster's name is also a folder's.
pub fn is_cluster_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    name.len() <= 200
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(is_allowed)
}

pub fn bad_cluster_name(name: &Node) -> Diagnostic {
    let error =
        Diagnostic::error(format!("{} cannot be a cluster's name", name.quoted())).at(name.origin);
    error.hint(
        "it names a folder too: use letters, digits, `-`, `_` and `.`, and start with a letter \
         or a digit",
    )
}

pub fn checked_namespace(namespace: &str) -> Result<SmolStr, Diagnostic> {
    // A pack's name follows the same rule: both are DNS labels.
    if !crate::pack::is_pack_name(namespace) {
        return Err(Diagnostic::error(format!("{} cannot be a namespace", quote(namespace)))
            .hint("use up to 63 lower-case letters, digits and dashes"));
    }
    Ok(namespace.into())
}
