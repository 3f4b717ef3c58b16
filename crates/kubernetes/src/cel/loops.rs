//! The macros: `all`, `map`, `filter` and their kin.

use std::rc::Rc;

use super::tree::{Loop, LoopKind};
use super::value::List;
use super::{CelMap, Halt, Interpreter, Outcome, Val, compare, error};

/// What a loop runs over.
enum Range<'a> {
    Items(List<'a>),
    Entries(Vec<(Val<'a>, Val<'a>)>),
}

impl<'a> Interpreter<'a> {
    pub(super) fn looped(&mut self, each: &'a Loop) -> Outcome<'a> {
        let (count, range) = match (each.kind, self.value(&each.over)?) {
            (LoopKind::Bind, value) => return self.with(None, value, |run| run.value(&each.body)),
            (LoopKind::OptMap | LoopKind::OptFlatMap, Val::Optional(value)) => {
                let Some(value) = value else { return Ok(Val::Optional(None)) };
                let result =
                    self.with(None, Rc::unwrap_or_clone(value), |run| run.value(&each.body))?;
                return Ok(if each.kind == LoopKind::OptMap {
                    Val::optional(Some(result))
                } else {
                    result
                });
            }
            (LoopKind::OptMap | LoopKind::OptFlatMap, other) => {
                return Err(super::library::mismatch("optMap", &[other]));
            }
            (_, Val::List(list)) => (list.len(), Range::Items(list)),
            (_, Val::Map(map)) if !each.is_pair => {
                (map.len(), Range::Items(List::Made(map.keys(&mut self.budget)?.into())))
            }
            (_, Val::Map(map)) => (map.len(), Range::Entries(map.entries(&mut self.budget)?)),
            (_, other) => return Err(error(format!("{} has no items", other.type_name()))),
        };
        let test =
            |run: &mut Self, index| run.turn(each, &range, index, |run| run.test(&each.body));
        match each.kind {
            LoopKind::All | LoopKind::Exists => {
                self.decide(each.kind == LoopKind::Exists, count, test)
            }
            LoopKind::ExistsOne => {
                let hits = (0..count).try_fold(0, |hits, index| {
                    Ok::<_, Halt>(hits + usize::from(test(self, index)?))
                })?;
                Ok(Val::Bool(hits == 1))
            }
            _ => self.transform(each, &range, count),
        }
    }

    fn with<T>(
        &mut self,
        first: Option<Val<'a>>,
        last: Val<'a>,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.locals.len();
        self.locals.extend(first);
        self.locals.push(last);
        let result = body(self);
        self.locals.truncate(outer);
        result
    }

    fn turn<T>(
        &mut self,
        each: &Loop,
        range: &Range<'a>,
        index: usize,
        body: impl FnOnce(&mut Self) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let (first, last) = match range {
            Range::Items(list) => {
                (each.is_pair.then_some(Val::Int(index as i64)), list.at(index, &mut self.budget)?)
            }
            Range::Entries(entries) => (Some(entries[index].0.clone()), entries[index].1.clone()),
        };
        self.with(first, last, body)
    }

    fn transform(&mut self, each: &'a Loop, range: &Range<'a>, count: usize) -> Outcome<'a> {
        // Each result, after the first variable of its turn.
        let mut results = Vec::new();
        for index in 0..count {
            self.turn(each, range, index, |run| {
                let read = run.trail.as_ref().map(Vec::len);
                if each.filter.as_ref().map_or(Ok(true), |filter| run.test(filter))? {
                    run.budget.build_items(2)?;
                    let first =
                        run.locals[run.locals.len() - 1 - usize::from(each.is_pair)].clone();
                    results.push((first, run.value(&each.body)?));
                } else {
                    run.forget_since(read);
                }
                Ok(())
            })?;
        }
        let budget = &mut self.budget;
        match each.kind {
            LoopKind::ToMap => CelMap::made(results, budget),
            LoopKind::ToEntries => {
                let mut entries = Vec::new();
                for (_, result) in results {
                    let Val::Map(map) = result else {
                        return Err(super::library::mismatch("transformMapEntry", &[result]));
                    };
                    entries.extend(map.entries(budget)?);
                }
                CelMap::made(entries, budget)
            }
            LoopKind::SortBy => {
                compare::sort(results.into_iter().map(|(item, key)| (key, item)).collect(), budget)
            }
            _ => Ok(Val::list(results.into_iter().map(|(_, result)| result))),
        }
    }
}
