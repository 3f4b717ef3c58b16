//! Finds a cluster and its credentials as kubectl does. No message quotes a kubeconfig or a plugin's output.

use std::env;
use std::error::Error;
use std::path::PathBuf;

use kube::client::AuthError;
use kube::config::{Config, KubeConfigOptions, Kubeconfig, KubeconfigError};

use crate::data::diagnostic::{Diagnostic, quote, suggest};

/// The configuration of `context`, or of the current one. With neither, that of the pod's service account.
pub async fn load(context: Option<&str>) -> Result<Config, Diagnostic> {
    let kubeconfig = merged()?;
    let Some(context) = context.or(kubeconfig.current_context.as_deref()).map(str::to_owned) else {
        if env::var_os("KUBERNETES_SERVICE_HOST").is_none_or(|host| host.is_empty()) {
            let error = Diagnostic::error("no kubeconfig has a current context, and this is not a pod");
            return Err(error.hint("set KUBECONFIG, pass `--context NAME`, or read a dump with `--from FILE`"));
        }
        let unusable = |error| Diagnostic::error(format!("cannot use the pod's service account: {error}"));
        return Config::incluster().map_err(unusable);
    };
    let names = || kubeconfig.contexts.iter().map(|known| known.name.as_str());
    if names().all(|name| name != context) {
        let error = Diagnostic::error(format!("the kubeconfig has no context {}", quote(&context)));
        return Err(error.maybe_hint(suggest(&context, names())));
    }
    let options = KubeConfigOptions { context: Some(context.clone()), ..KubeConfigOptions::default() };
    let unusable = |error| Diagnostic::error(format!("cannot use the context {}: {error}", quote(&context)));
    Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(unusable)
}

/// The files in `KUBECONFIG`, or else `~/.kube/config`. One that does not exist is skipped, and the first to set a key
/// wins.
fn merged() -> Result<Kubeconfig, Diagnostic> {
    let paths: Vec<PathBuf> = match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => env::split_paths(&list).collect(),
        None => env::home_dir().map(|home| home.join(".kube").join("config")).into_iter().collect(),
    };
    paths.iter().filter(|path| path.exists()).try_fold(Kubeconfig::default(), |merged, path| {
        let read = Kubeconfig::read_from(path).and_then(|mut next| {
            next.current_context.take_if(|context| context.is_empty());
            merged.merge(next)
        });
        read.map_err(|error| {
            let why = match error {
                KubeconfigError::Parse(_) => "it is malformed; `kubectl config view` says where".to_owned(),
                KubeconfigError::ReadConfig(error, _) => crate::io::files::describe(&error),
                other => other.to_string(),
            };
            Diagnostic::error(format!("cannot read the kubeconfig {}: {why}", path.display()))
        })
    })
}

/// `error` and its causes, outermost first.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

/// Why there are no credentials, if that is what `error` is about.
pub fn credentials_fault(error: &kube::Error) -> Option<String> {
    Some(match causes(error).find_map(|cause| cause.downcast_ref::<AuthError>())? {
        AuthError::AuthExecRun { out, .. } => {
            let said = String::from_utf8_lossy(&out.stderr);
            let said = said.lines().next_back().map_or(String::new(), |line| format!(": {}", quote(line)));
            format!("the credential plugin ended with {}{said}", out.status)
        }
        AuthError::AuthExecParse(_) => "the credential plugin printed no ExecCredential".to_owned(),
        AuthError::AuthExecStart(error) => {
            format!("the credential plugin cannot be started: {}", crate::io::files::describe(error))
        }
        other => other.to_string(),
    })
}

/// The root cause, which says more than the layers around it.
pub fn explain(error: &kube::Error) -> String {
    credentials_fault(error).unwrap_or_else(|| match causes(error).last().unwrap_or(error) {
        cause if cause.is::<std::io::Error>() => {
            cause.downcast_ref().map(crate::io::files::describe).unwrap_or_default()
        }
        cause => cause.to_string(),
    })
}
