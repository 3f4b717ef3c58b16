//! Functions on lists, and those that take a string as well.

use std::rc::Rc;

use super::super::compare::{self, equal, order};
use super::super::value::List;
use super::super::{Budget, Halt, Outcome, Val, error};
use super::{Library, in_range, mismatch, numbers, strings};

pub const LIBRARY: Library = Library(
    "size/1 indexOf/23 lastIndexOf/23 isSorted/1 sum/1 first/1 last/1 slice/3 flatten/12 \
     distinct/1 reverse/1 sort/1 lists.range/1 sets.contains/2 sets.equivalent/2 \
     sets.intersects/2 unwrapOpt/1 optional.unwrap/1",
    call,
);

fn call<'a>(name: &str, args: &[Val<'a>], budget: &mut Budget) -> Outcome<'a> {
    use Val::{Bool, Int, Str};
    Ok(match (name, args) {
        ("size", [Val::List(list)]) => Int(list.len() as i64),
        ("size", [Val::Map(map)]) => Int(map.len() as i64),
        ("size", [Val::Bytes(bytes)]) => Int(bytes.len() as i64),
        ("size", [Str(text)]) => {
            budget.read(text.len()).map(|()| Int(text.chars().count() as i64))?
        }
        ("indexOf" | "lastIndexOf", [Str(text), Str(part), from @ ..]) => {
            budget.build_text(text.len())?;
            let from = if let [Int(from)] = from { Some(*from) } else { None };
            Int(strings::position(text, part, from, name == "lastIndexOf")?)
        }
        ("reverse", [Str(text)]) => budget
            .build_text(text.len())
            .map(|()| Val::text(&text.chars().rev().collect::<String>()))?,
        ("indexOf", [Val::List(list), item]) => {
            Int(list.position(item, budget)?.map_or(-1, |at| at as i64))
        }
        ("first" | "last", [Val::List(list)]) => {
            let at = list.len().checked_sub(1).map(|last| if name == "last" { last } else { 0 });
            Val::optional(at.map(|at| list.at(at, budget)).transpose()?)
        }
        ("lists.range", [Int(count)]) => {
            budget.build_items(in_range(usize::try_from(*count).ok())?)?;
            Val::list((0..*count).map(Int))
        }
        ("sets.contains", [Val::List(a), Val::List(b)]) => Bool(shared(a, b, budget)? == b.len()),
        ("sets.intersects", [Val::List(a), Val::List(b)]) => Bool(shared(a, b, budget)? > 0),
        ("sets.equivalent", [Val::List(a), Val::List(b)]) => {
            Bool(shared(a, b, budget)? == b.len() && shared(b, a, budget)? == a.len())
        }
        (_, [Val::List(list), rest @ ..]) => on_items(name, list.items(budget)?, rest, budget)?
            .ok_or_else(|| mismatch(name, args))?,
        _ => return Err(mismatch(name, args)),
    })
}

/// How many items of `b` are in `a`.
fn shared<'a>(a: &List<'a>, b: &List<'a>, budget: &mut Budget) -> Result<usize, Halt> {
    b.items(budget)?
        .iter()
        .try_fold(0, |count, item| Ok(count + usize::from(a.position(item, budget)?.is_some())))
}

fn on_items<'a>(
    name: &str,
    items: Vec<Val<'a>>,
    rest: &[Val<'a>],
    budget: &mut Budget,
) -> Result<Option<Val<'a>>, Halt> {
    Ok(Some(match (name, rest) {
        ("lastIndexOf", [wanted]) => {
            Val::Int((0..).zip(&items).try_fold(-1, |last, (at, item)| {
                equal(item, wanted, budget).map(|is| if is { at } else { last })
            })?)
        }
        ("isSorted", []) => Val::Bool(items.windows(2).try_fold(true, |sorted, pair| {
            order(&pair[0], &pair[1], budget).map(|order| sorted && order.is_le())
        })?),
        ("sum", []) => match items.split_first() {
            Some((first, rest)) => {
                rest.iter().try_fold(first.clone(), |sum, item| numbers::add(&sum, item, budget))?
            }
            None => Val::Int(0),
        },
        ("slice", [Val::Int(start), Val::Int(end)]) => {
            let slice = items
                .get(*start as usize..*end as usize)
                .ok_or_else(|| error("a slice lies outside its list"))?;
            Val::list(slice.iter().cloned())
        }
        ("flatten", []) => Val::list(flatten(items, 1, budget)?),
        ("flatten", [Val::Int(depth @ 0..)]) => Val::list(flatten(items, *depth, budget)?),
        ("distinct", []) => {
            let mut kept: Vec<Val> = Vec::new();
            for item in items {
                if !kept.iter().try_fold(false, |seen, earlier| {
                    Ok::<_, Halt>(seen || equal(earlier, &item, budget)?)
                })? {
                    kept.push(item);
                }
            }
            Val::list(kept)
        }
        ("reverse", []) => Val::list(items.into_iter().rev()),
        ("sort", []) => {
            compare::sort(items.into_iter().map(|item| (item.clone(), item)).collect(), budget)?
        }
        ("unwrapOpt" | "optional.unwrap", []) => {
            Val::list(items.into_iter().filter_map(|item| match item {
                Val::Optional(value) => value.map(Rc::unwrap_or_clone),
                other => Some(other),
            }))
        }
        _ => return Ok(None),
    }))
}

fn flatten<'a>(items: Vec<Val<'a>>, depth: i64, budget: &mut Budget) -> Result<Vec<Val<'a>>, Halt> {
    let mut flat = Vec::new();
    for item in items {
        match item {
            Val::List(inner) if depth > 0 => {
                flat.extend(flatten(inner.items(budget)?, depth - 1, budget)?)
            }
            other => flat.push(other),
        }
    }
    Ok(flat)
}
