//! Completes a list of packs with those that they use. A list holds one version of each name.
//!
//! The first entry that asks for a name chooses the version: the project's, or else that of the
//! nearest pack. Every later entry only has to fit it.

use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote};
use opless_data::source::Origin;
use semver::VersionReq;

use super::Pack;
use super::release::{self, Use};
use super::remote::Remote;

/// Gives the pack that an entry chooses.
pub type Open<'a> = dyn FnMut(&Remote) -> Result<Pack, Diagnostics> + 'a;

/// A range in `uses` that the list's version of that pack does not fit.
#[derive(Clone)]
pub struct Misfit {
    pub user: String,
    pub range: VersionReq,
    pub origin: Origin,
    /// The pack that the list has: its title, and where its name is written.
    found: (String, Origin),
    /// The entry that chose that pack.
    pub fetched_by: Option<Remote>,
}

impl Pack {
    /// Its name, with its version if it has one.
    pub fn title(&self) -> String {
        release::title(&self.name, self.release.version.as_ref())
    }

    /// The pack, as the one that `remote` chose.
    pub fn fetched_by(mut self, remote: &Remote) -> Pack {
        self.release.fetched_by = Some(remote.clone());
        self
    }
}

impl Misfit {
    pub fn error(&self) -> Diagnostic {
        let (found, origin) = &self.found;
        let message = format!("{} asks for {}, but the project has {found}", self.user, self.range);
        let error = Diagnostic::error(message).at(self.origin);
        match &self.fetched_by {
            Some(chooser) => error.labelled(chooser.origin, "chosen here").hint(format!(
                "{} asks for {}; `opless pack get` looks for a version that fits both",
                chooser.asker(),
                chooser.pick
            )),
            None => error.labelled(*origin, "this pack"),
        }
    }
}

/// Adds to `packs` what they use and lack, and gives the first range that is not met. The order of
/// `packs` changes.
pub fn follow(packs: &mut Vec<Pack>, open: &mut Open) -> Result<Option<Misfit>, Diagnostics> {
    let mut done = 0;
    while done < packs.len() {
        // Sorted, so that the result does not depend on the order of the project's entries.
        packs[done..].sort_by(|a, b| a.name.cmp(&b.name));
        let wanted: Vec<Use> =
            packs[done..].iter().flat_map(|pack| pack.release.uses.clone()).collect();
        done = packs.len();
        for used in &wanted {
            let Some(remote) = &used.remote else { continue };
            if find(packs, used).is_some() {
                continue;
            }
            let pack = open(remote)?.fetched_by(remote);
            if pack.name != used.name {
                let message = format!(
                    "{} holds the pack `{}`, not {}",
                    remote.location,
                    pack.name,
                    quote(&used.name)
                );
                return Err(Diagnostic::error(message).at(used.origin).into());
            }
            packs.push(pack);
        }
    }
    let uses =
        || packs.iter().flat_map(|user| user.release.uses.iter().map(move |used| (user, used)));
    if let Some(misfit) = uses().find_map(|(user, used)| misfit(user, used, find(packs, used)?)) {
        return Ok(Some(misfit));
    }
    let errors: Diagnostics =
        uses().filter_map(|(user, used)| fault(user, used, packs)).chain(cycle(packs)).collect();
    if !errors.is_empty() {
        return Err(errors);
    }
    link(packs);
    Ok(None)
}

/// Gives each pack those that it uses, the innermost first.
fn link(packs: &mut [Pack]) {
    let is_linked = |pack: &Pack| {
        pack.used.iter().filter(|used| !used.is_for_charts()).count() == pack.release.uses.len()
    };
    let used_by = |pack: &Pack, packs: &[Pack]| -> Option<Vec<Arc<Pack>>> {
        let found =
            pack.release.uses.iter().map(|used| find(packs, used).filter(|found| is_linked(found)));
        found.map(|found| found.cloned().map(Arc::new)).collect()
    };
    while let Some((index, used)) = (packs.iter().enumerate().filter(|(_, pack)| !is_linked(pack)))
        .find_map(|(index, pack)| Some((index, used_by(pack, packs)?)))
    {
        packs[index].link(used);
    }
}

fn find<'a>(packs: &'a [Pack], used: &Use) -> Option<&'a Pack> {
    packs.iter().find(|pack| pack.name == used.name)
}

/// A pack with no version, such as a built-in one, fits every range.
fn misfit(user: &Pack, used: &Use, found: &Pack) -> Option<Misfit> {
    let range = used.range.as_ref()?;
    let version = found.release.version.as_ref()?;
    (!range.matches(version)).then(|| Misfit {
        user: user.title(),
        range: range.clone(),
        origin: used.origin,
        found: (found.title(), found.origin),
        fetched_by: found.release.fetched_by.clone(),
    })
}

fn fault(user: &Pack, used: &Use, packs: &[Pack]) -> Option<Diagnostic> {
    let Some(found) = find(packs, used) else {
        let message = format!(
            "{} uses the pack {}, which the project does not have",
            user.title(),
            quote(&used.name)
        );
        let entry = super::Builtin::named(&used.name)
            .map_or("it".to_owned(), |_| format!("`builtin:{}`", used.name));
        return Some(
            Diagnostic::error(message).at(used.origin).hint(format!("add {entry} to `packs`")),
        );
    };
    // The project may replace what a pack asks for, as with a mirror. Another pack may not.
    let other = found
        .release
        .fetched_by
        .as_ref()
        .filter(|other| other.user.is_some() && used.contradicts(other))?;
    let mut error =
        Diagnostic::error(format!("two packs ask for different packs called `{}`", used.name));
    for remote in [other].into_iter().chain(&used.remote) {
        error = error.at(remote.origin).hint(format!(
            "{} asks for {} of {}",
            remote.asker(),
            remote.pick,
            remote.location
        ));
    }
    Some(error.hint("to choose, add one to the project's `packs`"))
}

fn cycle(packs: &[Pack]) -> Option<Diagnostic> {
    let next = |among: &[&Pack], pack: &Pack| {
        pack.release
            .uses
            .iter()
            .find_map(|used| Some((among.iter().position(|it| it.name == used.name)?, used.origin)))
    };
    // Take away each pack that uses none of the rest. Any pack that is left then leads into a
    // cycle.
    let mut left: Vec<&Pack> = packs.iter().collect();
    while let Some(free) = left.iter().position(|pack| next(&left, pack).is_none()) {
        left.remove(free);
    }
    let mut route = vec![0];
    loop {
        let (used, origin) = next(&left, left.get(*route.last()?)?)?;
        let start = route.iter().position(|index| *index == used);
        route.push(used);
        if let Some(start) = start {
            let names: Vec<&str> =
                route[start..].iter().map(|index| left[*index].name.as_str()).collect();
            return Some(
                Diagnostic::error(format!(
                    "packs use each other in a cycle: {}",
                    names.join(" → ")
                ))
                .at(origin),
            );
        }
    }
}
