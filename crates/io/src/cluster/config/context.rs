//! One context of a kubeconfig as a client's settings. kube's own reading of it refuses much that
//! kubectl takes.

use std::{fs, path};

use http::{HeaderValue, Uri};
use kube::config::{AuthInfo, Cluster, Config, ExecAuthCluster, Kubeconfig};
use opless_data::diagnostic::quote;
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::files::describe;
use crate::net::proxy;

pub fn configure(kubeconfig: &Kubeconfig, name: &str) -> Result<Config, String> {
    let context = kubeconfig
        .contexts
        .iter()
        .find(|known| known.name == name)
        .and_then(|known| known.context.as_ref());
    let context = context.ok_or("it names no cluster")?;
    let cluster = kubeconfig.clusters.iter().find(|known| known.name == context.cluster);
    let cluster = cluster.and_then(|known| known.cluster.as_ref());
    let cluster: Cluster =
        tidy(cluster.ok_or(format!("the kubeconfig has no cluster {}", quote(&context.cluster)))?)?;
    let user =
        kubeconfig.auth_infos.iter().find(|known| Some(&known.name) == context.user.as_ref());

    let server = cluster.server.as_deref().ok_or("its cluster has no `server`")?;
    let mut config =
        Config::new(url(server).ok_or("its `server` is no http or https URL, and no HOST:PORT")?);
    config.proxy_url = proxy::choose(cluster.proxy_url.as_deref(), &config.cluster_url)?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
    config.disable_compression = cluster.disable_compression == Some(true);
    config.tls_server_name = cluster.tls_server_name.clone();
    // The system's authorities are loaded only where they are needed, since a small image has none.
    config.root_cert = Some(Vec::new());
    // With no scheme the connection is not encrypted, though nobody asked for that. So it gets no
    // credentials.
    if !server.contains("://") {
        return Ok(config);
    }

    let described = ExecAuthCluster::try_from(&cluster).map_err(|error| error.to_string())?;
    if !config.accept_invalid_certs && config.cluster_url.scheme_str() == Some("https") {
        config.root_cert =
            described.certificate_authority_data.as_deref().map(certificates).transpose()?;
    }
    if let Some(user) = user.and_then(|known| known.auth_info.as_ref()) {
        config.auth_info = credentials(user)?;
    }
    if let Some(plugin) =
        config.auth_info.exec.as_mut().filter(|plugin| plugin.provide_cluster_info)
    {
        plugin.cluster = Some(described);
    }
    Ok(config)
}

fn url(server: &str) -> Option<Uri> {
    let url: Uri =
        if server.contains("://") { server.parse() } else { format!("http://{server}").parse() }
            .ok()?;
    (matches!(url.scheme_str(), Some("http" | "https")) && !url.host()?.is_empty()).then_some(url)
}

/// `entry` with an empty text read as no value, and with no line breaks in base64.
fn tidy<T: Serialize + DeserializeOwned>(entry: &T) -> Result<T, &'static str> {
    const MALFORMED: &str = "it is malformed";
    let Ok(Json::Object(mut fields)) = serde_json::to_value(entry) else { return Err(MALFORMED) };
    // By now an empty path has become the kubeconfig's folder.
    let is_path = |key: &str| {
        ["certificate-authority", "client-certificate", "client-key", "tokenFile"].contains(&key)
    };
    let is_empty = |key: &str, text: &str| {
        text.is_empty() || (is_path(key) && text.ends_with(path::is_separator))
    };
    fields.retain(|key, value| !value.as_str().is_some_and(|text| is_empty(key, text)));
    for (key, value) in &mut fields {
        if let (true, Json::String(text)) = (key.ends_with("-data"), value) {
            text.retain(|c| !c.is_ascii_whitespace());
        }
    }
    serde_json::from_value(fields.into()).map_err(|_| MALFORMED)
}

fn credentials(user: &AuthInfo) -> Result<AuthInfo, String> {
    let mut user = tidy(user)?;
    let inline =
        serde_json::to_value(&user).ok().and_then(|user| Some(user["token"].as_str()?.to_owned()));
    // The file wins while it has a token. Each round of a watch reads it again.
    let token = match user.token_file.take().map(|path| (fs::read_to_string(&path), path)) {
        Some((Ok(text), _)) if !text.trim().is_empty() => Some(text),
        Some((Err(error), path)) if inline.is_none() => {
            return Err(format!("cannot read its token file {path}: {}", describe(&error)));
        }
        Some((_, path)) if inline.is_none() => {
            return Err(format!("its token file {path} is empty"));
        }
        _ => inline,
    };
    let token = token.as_deref().map(str::trim);
    if token.is_some_and(|token| HeaderValue::from_str(token).is_err()) {
        return Err("its token holds a line break or another control character".to_owned());
    }
    user.token = token.map(Into::into);
    if user.client_certificate.is_none() && user.client_certificate_data.is_none() {
        (user.client_key, user.client_key_data) = (None, None);
    }
    Ok(user)
}

/// The certificates in a PEM file. Like kubectl, this skips every other block, and a damaged one.
fn certificates(pem: &[u8]) -> Result<Vec<Vec<u8>>, &'static str> {
    let all: Vec<_> =
        CertificateDer::pem_slice_iter(pem).flatten().map(|der| der.to_vec()).collect();
    if all.is_empty() {
        Err("its certificate authority holds no certificate in PEM")
    } else {
        Ok(all)
    }
}
