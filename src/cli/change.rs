//! `opless check --base`: judges the change from another revision.

use std::collections::BTreeMap;

use opless_analysis::diff;
use opless_analysis::handover::base::skipped_steps;
use opless_analysis::prune::base::{departure_error, differing_copies, old_copy_error};
use opless_data::diagnostic::{Diagnostic, Diagnostics, Severity};
use opless_engine::ledger::Ledger;
use opless_engine::render::past::{CopyKey, LastOutput};
use opless_io::history::History;

use super::Console;
use super::base::Base;

#[derive(Default)]
pub struct Judgement {
    pub diagnostics: Diagnostics,
    /// What the base gave in place of each of the ledger's copies that is older.
    pub newer_outputs: BTreeMap<CopyKey, LastOutput>,
}

pub fn judge(base: &Base, console: &Console) -> Result<Judgement, Diagnostics> {
    let (project, new) = base.new;
    let mut judgement = Judgement::default();
    let Some(side) = base.find(console)? else { return Ok(judgement) };
    let next = base.request.next_step(project, &console.files);
    let departed = base.departed(&side.ledger);
    judgement
        .diagnostics
        .extend(departed.iter().map(|removal| departure_error(removal, base.name, project, &next)));
    judgement.diagnostics.extend(skipped_steps(&side.ledger, base.name, project, new));
    match side.rendered {
        Ok((old_project, old)) => {
            judgement.diagnostics.extend(diff::refusals(project, &old, new));
            let [copies, mut in_base] = differing_copies((&old_project, &old), base.new);
            let made_since = History::new(base.request, project, &console.files)
                .made_since(base.name, &copies, &in_base);
            in_base.retain(|key, _| !made_since.contains(key));
            judgement
                .diagnostics
                .extend(in_base.keys().map(|key| old_copy_error(key, base.name, project, &next)));
            judgement.newer_outputs = in_base;
        }
        Err(errors) => {
            let instead = match base.last_that_renders(console) {
                Some((commit, old)) => {
                    judgement.diagnostics.extend(diff::refusals(project, &old, new));
                    format!("the change is judged from {commit:.12}, the last commit that does")
                }
                None => "the change is not judged".to_owned(),
            };
            // An error here would block the very change that repairs the base.
            judgement.diagnostics.extend(errors.into_iter().take(1).map(|error| {
                Diagnostic { severity: Severity::Warning, ..error }
                    .hint(format!("the base does not render, so {instead}"))
            }));
        }
    }
    Ok(judgement)
}

impl Judgement {
    /// `ledger`, with what the base gave in place of each copy that is older.
    pub fn repaired(&self, ledger: &Ledger) -> Ledger {
        let mut ledger = ledger.clone();
        for ((cluster, id), output) in &self.newer_outputs {
            let copies = &mut ledger.pages.entry(cluster.clone()).or_default().copies;
            let is_gated = copies.get(id).is_some_and(|copy| copy.images.is_some());
            copies.insert(id.clone(), output.clone().gated(is_gated).to_copy());
        }
        ledger
    }
}
