//! An object that stands for a Secret whose data is not known. Argo CD neither applies nor prunes
//! it, so the live Secret stays as it is.
//!
//! Server-side diff still tries it on the live Secret, as a dry run. If that fails, the whole
//! Application stops. So it has all that a server asks of an update.

use opless_data::node::Node;
use smol_str::SmolStr;

use super::hooks;
use crate::object::ObjectId;

/// `{}` in base64, since some types of Secret must hold JSON.
const FILLER: &str = "e30=";
const ACCOUNT: &str = "kubernetes.io/service-account.name";

/// What decides the updates that a Secret can take. It tells nothing of the data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SecretForm {
    /// `None` for `Opaque`.
    pub secret_type: Option<SmolStr>,
    /// No stand-in passes as an update of such a Secret.
    pub is_immutable: bool,
}

impl SecretForm {
    pub fn of(secret: &Node) -> SecretForm {
        let stated = secret["type"].as_str().filter(|it| !matches!(*it, "" | "Opaque"));
        let is_immutable = secret["immutable"].as_bool() == Some(true);
        SecretForm { secret_type: stated.map(SmolStr::from), is_immutable }
    }
}

pub fn for_secret(id: &ObjectId, form: &SecretForm) -> Node {
    let metadata = Node::object([
        ("name", id.name.as_str().into()),
        ("namespace", id.namespace.as_str().into()),
        ("annotations", Node::object([(hooks::ARGO_HOOK, hooks::SKIP.into())])),
    ]);
    let mut secret = Node::object([
        ("apiVersion", "v1".into()),
        ("kind", "Secret".into()),
        ("metadata", metadata),
    ]);
    let Some(secret_type) = form.secret_type.as_deref() else { return secret };
    secret.set("type", secret_type.into());
    for key in required_keys(secret_type) {
        secret.set_at(&["data", key], FILLER.into());
    }
    if secret_type == "kubernetes.io/service-account-token" {
        secret.set_at(&["metadata", "annotations", ACCOUNT], "unknown".into());
    }
    secret
}

fn required_keys(secret_type: &str) -> &'static [&'static str] {
    match secret_type.strip_prefix("kubernetes.io/") {
        Some("basic-auth") => &["username"],
        Some("dockercfg") => &[".dockercfg"],
        Some("dockerconfigjson") => &[".dockerconfigjson"],
        Some("ssh-auth") => &["ssh-privatekey"],
        Some("tls") => &["tls.crt", "tls.key"],
        _ => &[],
    }
}
