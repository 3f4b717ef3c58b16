//! What `opless handover` has done, and what it waits for.

use std::collections::BTreeSet;

use opless_data::diagnostic::count;
use opless_engine::project::units::{ROOT, title};
use opless_engine::render::units::SyncSide;
use serde_json::{Value as Json, json};

use super::{Batch, Handover, HandoverStage, InHandover, StepResult};

/// The most routes, and the most reasons to wait, below one batch.
const LINES: usize = 10;

/// Such as `from the unit shop to the unit cart`.
pub fn route(from: &SyncSide, to: &SyncSide) -> String {
    if from.unit != to.unit {
        return format!("from {} to {}", title(&from.unit), title(&to.unit));
    }
    let name = |side: &SyncSide| match &side.object {
        Some(own)
            if [from, to].iter().flat_map(|it| &it.object).any(|it| it.cluster != own.cluster) =>
        {
            format!("{} in {}", own.id, own.cluster)
        }
        Some(own) => own.id.to_string(),
        None => title(ROOT),
    };
    format!("from {} to {}", name(from), name(to))
}

impl HandoverStage {
    pub fn name(self) -> &'static str {
        match self {
            HandoverStage::Unmarked => "unmarked",
            HandoverStage::Marked => "marked",
            HandoverStage::Moved => "moved",
        }
    }
}

impl InHandover {
    fn route(&self) -> String {
        match self.stage {
            HandoverStage::Moved => format!("now in {}", title(&self.to.unit)),
            _ => route(&self.from, &self.to),
        }
    }

    pub fn describe(&self) -> String {
        format!("{}, {}", self.stage.name(), self.route())
    }
}

impl StepResult {
    fn name(&self) -> &'static str {
        match self {
            StepResult::Marked => "marked",
            StepResult::Moved => "moved",
            StepResult::Finished => "unmarked",
            StepResult::MovedAtOnce => "moved at once",
            StepResult::Waits(_) => "waits",
        }
    }

    fn awaited(&self) -> &[String] {
        if let StepResult::Waits(awaited) = self { awaited } else { &[] }
    }
}

impl Batch {
    /// The number of the step that is taken or awaited.
    fn step(&self) -> usize {
        self.stage() as usize + 1
    }
}

pub fn text(handover: &Handover) -> String {
    let mut lines = Vec::new();
    for (batch, progress) in &handover.done {
        let manifests = count(batch.manifests.len(), "manifest");
        let step = batch.step();
        let what = match progress {
            StepResult::MovedAtOnce => format!("moved {manifests} at once"),
            StepResult::Waits(_) => format!("step {step} of 3 waits, for {manifests}"),
            _ => format!("step {step} of 3: {} {manifests}", progress.name()),
        };
        let routes = BTreeSet::from_iter(batch.manifests.iter().map(InHandover::route));
        let mut details = Vec::from_iter(routes);
        let route =
            if details.len() == 1 { format!(", {}", details.remove(0)) } else { String::new() };
        lines.push(format!("{}: {what}{route}", batch.cluster));
        let skipped = batch.skipped.iter().filter(|_| progress.awaited().is_empty());
        let skipped =
            Vec::from_iter(skipped.map(|id| format!("{id} was not found, so it was not checked")));
        for list in [&details[..], progress.awaited(), &skipped] {
            lines.extend(list.iter().take(LINES).map(|line| format!("  {line}")));
            lines
                .extend((list.len() > LINES).then(|| format!("  and {} more", list.len() - LINES)));
        }
    }
    let has = |is_it: fn(&StepResult) -> bool| handover.done.iter().any(|(_, it)| is_it(it));
    let next = if handover.done.is_empty() {
        "nothing to hand over"
    } else if has(|it| matches!(it, StepResult::Marked | StepResult::Moved)) {
        "commit this; once it has synced, run `opless handover` again"
    } else if handover.waits() {
        "commit any change; once all has synced, run `opless handover` again"
    } else {
        "commit this, and the handover is done"
    };
    lines.push(next.to_owned());
    lines.into_iter().map(|line| line + "\n").collect()
}

pub fn json(handover: &Handover) -> Json {
    let side = |side: &SyncSide| {
        json!({
            "unit": Some(side.unit.as_str()).filter(|unit| *unit != ROOT),
            "syncObject": side.object.as_ref().map(|object| object.id.key()),
        })
    };
    let manifest = |it: &InHandover| {
        let mut from = side(&it.from);
        if let (HandoverStage::Moved, Some(from)) = (it.stage, from.as_object_mut()) {
            from.remove("unit");
        }
        json!({"object": it.key.id.key(), "from": from, "to": side(&it.to)})
    };
    let batch = |(batch, progress): &(Batch, StepResult)| {
        json!({
            "cluster": *batch.cluster,
            "step": batch.step(),
            "result": progress.name(),
            "waitsFor": progress.awaited(),
            "notFound": batch.skipped.iter().map(|id| id.key()).collect::<Json>(),
            "manifests": batch.manifests.iter().map(manifest).collect::<Json>(),
        })
    };
    json!({"steps": handover.done.iter().map(batch).collect::<Json>()})
}
