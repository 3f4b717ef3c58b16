//! `matches`, `find` and `findAll`.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::OnceLock;

use opless_data::pattern::Pattern;
use rustc_hash::FxHashMap;

use super::super::{Budget, Outcome, Val, error};
use super::mismatch;
use crate::re2;

type Compiled = Result<Pattern, String>;

/// What a pattern that is computed costs on each use, whether or not it is still at hand.
const COMPILE_STEPS: usize = 500;

/// `kept` is where a constant pattern stays.
pub(in super::super) fn search<'a>(
    name: &str,
    args: &[Val<'a>],
    kept: Option<&OnceLock<Compiled>>,
    budget: &mut Budget,
) -> Outcome<'a> {
    let [Val::Str(text), Val::Str(written), rest @ ..] = args else {
        return Err(mismatch(name, args));
    };
    let computed;
    let compiled = match kept {
        Some(kept) => kept.get_or_init(|| re2::compile(written)),
        None => {
            budget.spend(COMPILE_STEPS + 20 * written.len())?;
            computed = recent(written);
            &*computed
        }
    };
    let pattern = compiled.as_ref().map_err(|_| error("a pattern is too large or not valid"))?;
    let cost = usize::try_from(pattern.cost(text)).unwrap_or(usize::MAX);
    budget.read(cost)?;
    Ok(match name {
        "matches" => Val::Bool(pattern.regex.is_match(text)),
        "find" => {
            let found = pattern.regex.find(text).map_or("", |found| found.as_str());
            budget.build_text(found.len()).map(|()| Val::text(found))?
        }
        _ => {
            let most = if let [Val::Int(most @ 0..)] = rest { *most as usize } else { usize::MAX };
            // Each search may read all the rest of the text.
            let found = pattern.regex.find_iter(text).take(most).map(|found| {
                budget.read(text.len() - found.start())?;
                budget.build_text(32 + found.len()).map(|()| Val::text(found.as_str()))
            });
            Val::list(found.collect::<Result<Vec<_>, _>>()?)
        }
    })
}

/// A policy's parameters give the same few patterns for every manifest.
fn recent(written: &str) -> Rc<Compiled> {
    thread_local!(static RECENT: RefCell<FxHashMap<String, Rc<Compiled>>> = RefCell::default());
    RECENT.with_borrow_mut(|recent| {
        if let Some(known) = recent.get(written) {
            return known.clone();
        }
        if recent.len() >= 32 {
            recent.clear();
        }
        recent.entry(written.to_owned()).or_insert(Rc::new(re2::compile(written))).clone()
    })
}
