//! Decides what becomes of a chart's hooks. Helm runs each at its event, and no sync tool does
//! quite the same.

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::sync::apply::FLUX_FORCE;
use opless_kubernetes::sync::{Tool, hooks};

/// The most hooks that one error names.
const NAMED: usize = 8;

/// The error for a `release` that has these hooks, and does not say what to do with them.
pub fn undecided(release: &Node, found: &[Node]) -> Diagnostic {
    let message = "the chart has hooks, and `spec.hooks` does not say what to do with them";
    let mut error = Diagnostic::error(message).at(release["spec"]["chart"].origin);
    for hook in found.iter().take(NAMED) {
        error = error.hint(format!("{} is a hook for {}", ObjectId::of(hook), events(hook)));
    }
    error.hint("write `hooks: keep` to sync them, or `hooks: drop` to leave them out")
}

/// The error for a hook of `release` that one of `tools` would run at the wrong time.
pub fn ill_timed(release: &Node, hook: &Node, tools: &[Tool]) -> Option<Diagnostic> {
    let (tool, how) = tools.iter().find_map(|it| Some((it, hooks::wrong_time(hook, *it)?)))?;
    let id = ObjectId::of(hook);
    let message = format!("{id} is a hook for {}, and {tool} {how}", events(hook));
    let error = Diagnostic::error(message).at(release["spec"]["hooks"].origin).hint(format!(
        "leave it out with the patch `{{target: {{kind: {}, name: {}}}, delete: true}}`, or write \
         `hooks: drop`",
        id.kind, id.name
    ));
    let is_fine_with_one = tools.iter().any(|tool| hooks::wrong_time(hook, *tool).is_none());
    Some(error.maybe_hint(is_fine_with_one.then(|| "or name your tool under `sync`".to_owned())))
}

/// Lets Flux make a hook again when it changes. Its pod cannot be updated, and the failure would
/// block every later sync. And it must not expire, or Flux would run it again for ever.
pub fn suit_to_flux(hook: &mut Node, tools: &[Tool]) {
    if is_run(hook) && tools.contains(&Tool::Flux) {
        hook.set_at(&["metadata", "annotations", FLUX_FORCE], "enabled".into());
    }
    if is_run(hook) && tools == [Tool::Flux] {
        hook.remove_at(&["spec", "ttlSecondsAfterFinished"]);
    }
}

/// Whether one of `tools` keeps `hook` like any object, so that workloads may come to need it.
pub fn lasts(hook: &Node, tools: &[Tool]) -> bool {
    !is_run(hook) && tools.contains(&Tool::Flux)
}

fn is_run(hook: &Node) -> bool {
    matches!(hook["kind"].text(), "Job" | "Pod")
}

fn events(hook: &Node) -> String {
    Vec::from_iter(hooks::helm_events(hook)).join(" and ")
}
