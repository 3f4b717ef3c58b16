//! `opless test --coverage`: the branches of the packs' templates that no case takes.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use opless_engine::pack::Pack;
use opless_engine::project::Project;
use serde_json::json;
use smol_str::SmolStr;

struct Branch {
    file: String,
    line: usize,
    untaken: &'static str,
    is_taken: bool,
}

/// Each pack's branches, by its name and their number: a case may have its own pack of the same
/// name.
#[derive(Default)]
pub struct Coverage(Mutex<BTreeMap<(SmolStr, usize), Vec<Branch>>>);

/// The project's own packs, or the built-in ones if it has no other.
fn packs(project: &Project) -> impl Iterator<Item = &Pack> {
    let has_own = project.packs.iter().any(|pack| !pack.is_builtin);
    project.packs.iter().map(|pack| &**pack).filter(move |pack| !pack.is_builtin || !has_own)
}

impl Coverage {
    fn packs(&self) -> MutexGuard<'_, BTreeMap<(SmolStr, usize), Vec<Branch>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes the branches that `render` takes in `project`.
    pub fn measure<T>(&self, project: &Project, render: impl FnOnce() -> T) -> T {
        // A pack that the case does not use is compiled once, to learn its branches.
        let is_new = |pack: &Pack| {
            !pack.is_builtin && self.packs().keys().all(|(name, _)| *name != pack.name)
        };
        let is_used = |pack: &Pack| {
            project
                .each_with_units()
                .flat_map(|own| own.objects)
                .any(|it| pack.expands(it["apiVersion"].text(), it["kind"].text()))
        };
        let is_inner = |pack: &Pack| {
            packs(project).flat_map(|user| &user.used).any(|used| used.name == pack.name)
        };
        let measured = packs(project).filter(|pack| {
            !pack.kinds.is_empty() && (is_used(pack) || is_inner(pack) || is_new(pack))
        });
        let engines: Vec<_> = measured
            .filter_map(|pack| Some((pack, &pack.compiled(&project.sources).ok()?.engine)))
            .collect();
        for (_, engine) in &engines {
            engine.measure();
        }
        let result = render();
        for (pack, engine) in engines {
            let branches = engine.branches();
            let new = branches.iter().map(|branch| Branch {
                file: branch.file.to_string(),
                line: project
                    .sources
                    .get(branch.origin)
                    .map_or(0, |it| it.line_and_column(branch.origin.offset()).0),
                untaken: branch.untaken,
                is_taken: false,
            });
            let mut all = self.packs();
            let known =
                all.entry((pack.name.clone(), branches.len())).or_insert_with(|| new.collect());
            for (known, branch) in known.iter_mut().zip(branches) {
                known.is_taken |= branch.is_taken();
            }
        }
        result
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for ((pack, count), branches) in self.packs().iter() {
            let untaken = untaken(branches);
            let taken = count - untaken.len();
            text += &format!(
                "\npack {pack}: {taken} of {count} branches taken ({}%)\n",
                (100 * taken).checked_div(*count).unwrap_or(100)
            );
            text.extend(
                untaken.iter().map(|branch| {
                    format!("  {}:{}: {}\n", branch.file, branch.line, branch.untaken)
                }),
            );
        }
        text
    }

    pub fn json(&self) -> serde_json::Value {
        let branch = |it: &Branch| json!({"file": it.file, "line": it.line, "message": it.untaken});
        let pack = |((pack, count), branches): (&(SmolStr, usize), &Vec<Branch>)| {
            let untaken: Vec<_> = untaken(branches).into_iter().map(branch).collect();
            let taken = count - untaken.len();
            json!({"pack": pack.as_str(), "branches": count, "taken": taken, "untaken": untaken})
        };
        self.packs().iter().map(pack).collect()
    }
}

fn untaken(branches: &[Branch]) -> Vec<&Branch> {
    let mut untaken: Vec<&Branch> = branches.iter().filter(|branch| !branch.is_taken).collect();
    untaken.sort_by_key(|branch| (&branch.file, branch.line));
    untaken
}
