//! Helm's commands and flags, each with the opless way, for the error that refuses them.

use clap::error::{ContextKind, ContextValue, Error};

/// `error`, with advice in place of clap's guess if it is about one of Helm's words.
pub(super) fn explain(mut error: Error) -> Error {
    let advice =
        [ContextKind::InvalidSubcommand, ContextKind::InvalidArg].into_iter().find_map(|kind| {
            if let ContextValue::String(word) = error.get(kind)? { instead_of(word) } else { None }
        });
    if let Some(advice) = advice {
        error.remove(ContextKind::SuggestedSubcommand);
        error.remove(ContextKind::SuggestedArg);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![advice.into()]));
    }
    error
}

fn instead_of(word: &str) -> Option<&'static str> {
    Some(match word {
        "template" => "`opless render` prints the manifests",
        "create" | "init" => "`opless new DIR` starts a project",
        "show" => "`opless kinds` lists each pack's fields and values",
        "install" | "upgrade" | "apply" | "uninstall" | "rollback" => {
            "opless changes no cluster: pass what `opless render` gives to Argo CD, Flux or kubectl"
        }
        "-f" | "--values" => {
            "name files of resources without a flag; a pack's values go under `values` in \
             opless.yaml, or in `--set`"
        }
        "--show-only" => "`opless explain KIND/NAME` shows one manifest",
        _ => return None,
    })
}
