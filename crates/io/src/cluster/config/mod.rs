//! Finds a cluster and its credentials as kubectl does. No message quotes a kubeconfig or a
//! plugin's output.

mod cause;
mod context;

use std::env;
use std::path::PathBuf;

use kube::config::{Config, Kubeconfig, KubeconfigError};
use opless_data::diagnostic::{Diagnostic, quote, suggest};

pub use cause::{explain, is_lasting, remedy};

/// The configuration of `context`, or of the current one. With neither, that of the pod's service
/// account.
pub fn load(context: Option<&str>) -> Result<Config, Diagnostic> {
    let kubeconfig = merged()?;
    let Some(context) = context.or(kubeconfig.current_context.as_deref()).map(str::to_owned) else {
        if env::var_os("KUBERNETES_SERVICE_HOST").is_none_or(|host| host.is_empty()) {
            let error =
                Diagnostic::error("no kubeconfig has a current context, and this is not a pod");
            return Err(error
                .hint("set KUBECONFIG, pass `--context NAME`, or read a dump with `--from FILE`"));
        }
        let unusable =
            |error| Diagnostic::error(format!("cannot use the pod's service account: {error}"));
        return Config::incluster().map_err(unusable);
    };
    let names = || kubeconfig.contexts.iter().map(|known| known.name.as_str());
    if names().all(|name| name != context) {
        let error = Diagnostic::error(format!("the kubeconfig has no context {}", quote(&context)));
        return Err(error.maybe_hint(suggest(&context, names())));
    }
    let unusable =
        |error| Diagnostic::error(format!("cannot use the context {}: {error}", quote(&context)));
    context::configure(&kubeconfig, &context).map_err(unusable)
}

/// The files in `KUBECONFIG`, or else `~/.kube/config`. One that does not exist is skipped, and the
/// first to set a key wins.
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
                KubeconfigError::Parse(_) => {
                    "it is malformed; `kubectl config view` says where".to_owned()
                }
                KubeconfigError::ReadConfig(error, _) => crate::files::describe(&error),
                other => other.to_string(),
            };
            Diagnostic::error(format!("cannot read the kubeconfig {}: {why}", path.display()))
        })
    })
}
