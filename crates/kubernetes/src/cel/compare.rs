//! Equality and order. Numbers of different types compare by value, and a schema's sets and keyed
//! lists in any order.

use std::cmp::Ordering;

use super::value::List;
use super::{Budget, Halt, Val, error};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
}

pub fn compare<'a>(
    how: Comparison,
    a: &Val<'a>,
    b: &Val<'a>,
    budget: &mut Budget,
) -> Result<bool, Halt> {
    match (how, b) {
        (Comparison::Equal, _) => equal(a, b, budget),
        (Comparison::NotEqual, _) => Ok(!equal(a, b, budget)?),
        (Comparison::Less, _) => Ok(order(a, b, budget)?.is_lt()),
        (Comparison::AtMost, _) => Ok(order(a, b, budget)?.is_le()),
        (Comparison::Greater, _) => Ok(order(a, b, budget)?.is_gt()),
        (Comparison::AtLeast, _) => Ok(order(a, b, budget)?.is_ge()),
        (Comparison::In, Val::List(list)) => Ok(list.position(a, budget)?.is_some()),
        (Comparison::In, Val::Map(map)) => Ok(map.get(a, budget)?.is_some()),
        (Comparison::In, _) => Err(error(format!("`in` does not take {}", b.type_name()))),
    }
}

fn numbers(a: &Val, b: &Val) -> Option<Ordering> {
    let whole = |value: &Val| match *value {
        Val::Int(number) => Some(i128::from(number)),
        Val::Uint(number) => Some(i128::from(number)),
        _ => None,
    };
    let real = |value: &Val| {
        if let Val::Double(number) = *value { Some(number) } else { Some(whole(value)? as f64) }
    };
    match (whole(a), whole(b)) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => real(a)?.partial_cmp(&real(b)?),
    }
}

pub fn order(a: &Val, b: &Val, budget: &mut Budget) -> Result<Ordering, Halt> {
    budget.spend(1)?;
    match (a, b) {
        (Val::Bool(a), Val::Bool(b)) => Ok(a.cmp(b)),
        (Val::Str(a), Val::Str(b)) => budget.read(a.len().min(b.len())).map(|()| (**a).cmp(b)),
        (Val::Bytes(a), Val::Bytes(b)) => budget.read(a.len().min(b.len())).map(|()| a.cmp(b)),
        (Val::Duration(a), Val::Duration(b)) => Ok(a.cmp(b)),
        (Val::Timestamp(a), Val::Timestamp(b)) => Ok(a.cmp(b)),
        _ => numbers(a, b)
            .ok_or_else(|| error(format!("{} and {} have no order", a.type_name(), b.type_name()))),
    }
}

/// Sorts `items` by the first of each pair.
pub fn sort<'a>(mut items: Vec<(Val<'a>, Val<'a>)>, budget: &mut Budget) -> Result<Val<'a>, Halt> {
    for (key, _) in &items {
        // One type, and no NaN, make the order total.
        order(key, key, budget)?;
        if key.type_name() != items[0].0.type_name() {
            return Err(error("only values of one type can be sorted"));
        }
    }
    let mut unlimited = Budget(u64::MAX);
    items.sort_by(|a, b| order(&a.0, &b.0, &mut unlimited).unwrap_or(Ordering::Equal));
    budget.spend((u64::MAX - unlimited.0) as usize)?;
    Ok(Val::list(items.into_iter().map(|(_, item)| item)))
}

pub fn equal<'a>(a: &Val<'a>, b: &Val<'a>, budget: &mut Budget) -> Result<bool, Halt> {
    budget.spend(1)?;
    Ok(match (a, b) {
        (Val::Str(a), Val::Str(b)) => {
            a.len() == b.len() && budget.read(a.len()).map(|()| **a == **b)?
        }
        (Val::Bytes(a), Val::Bytes(b)) => {
            a.len() == b.len() && budget.read(a.len()).map(|()| a == b)?
        }
        (Val::Null, Val::Null) | (Val::Optional(None), Val::Optional(None)) => true,
        (Val::Bool(a), Val::Bool(b)) => a == b,
        (Val::List(a), Val::List(b)) => a.len() == b.len() && equal_items(a, b, budget)?,
        (Val::Map(a), Val::Map(b)) if a.len() == b.len() => {
            for (key, value) in a.entries(budget)? {
                if !b.get(&key, budget)?.map_or(Ok(false), |other| equal(&value, &other, budget))? {
                    return Ok(false);
                }
            }
            true
        }
        (Val::Optional(Some(a)), Val::Optional(Some(b))) => equal(a, b, budget)?,
        (Val::Type(a), Val::Type(b)) | (Val::Format(a), Val::Format(b)) => a == b,
        (Val::Duration(a), Val::Duration(b)) => a == b,
        (Val::Timestamp(a), Val::Timestamp(b)) => a == b,
        (Val::Ip(a), Val::Ip(b)) => a == b,
        (Val::Cidr(a), Val::Cidr(b)) => a == b,
        (Val::Url(a), Val::Url(b)) => budget.read(a.size()).map(|()| a == b)?,
        (Val::Quantity(a, _), Val::Quantity(b, _)) => a == b,
        (Val::Version(a), Val::Version(b)) => {
            budget.read(a.pre.len()).map(|()| a.cmp_precedence(b).is_eq())?
        }
        _ => numbers(a, b) == Some(Ordering::Equal),
    })
}

fn equal_items<'a>(a: &List<'a>, b: &List<'a>, budget: &mut Budget) -> Result<bool, Halt> {
    for index in 0..a.len() {
        let other = b.at(index, budget)?;
        // The list on the left decides whether order counts.
        if !equal(&a.at(index, budget)?, &other, budget)?
            && (a.identity().is_none() || a.position(&other, budget)?.is_none())
        {
            return Ok(false);
        }
    }
    Ok(true)
}
