//! Arithmetic, and the `math` functions.

use super::super::compare::{equal, order};
use super::super::value::List;
use super::super::{Budget, Halt, Outcome, Val, error};
use super::{Library, in_range, mismatch, time};

pub const LIBRARY: Library = Library(
    "_+_/2 _-_/2 _*_/2 _/_/2 _%_/2 -_/1 min/* max/* math.least/* math.greatest/* math.abs/1 \
     math.sign/1 math.ceil/1 math.floor/1 math.round/1 math.trunc/1 math.sqrt/1 \
     math.isNaN/1 math.isInf/1 math.isFinite/1 math.bitAnd/2 math.bitOr/2 math.bitXor/2 \
     math.bitNot/1 math.bitShiftLeft/2 math.bitShiftRight/2",
    call,
);

fn call<'a>(name: &str, args: &[Val<'a>], budget: &mut Budget) -> Outcome<'a> {
    use Val::{Bool, Double, Int, Uint};
    Ok(match (name, args) {
        ("_+_", [a, b]) => add(a, b, budget)?,
        ("_-_" | "_*_" | "_/_" | "_%_", [a, b]) => arithmetic(name, a, b)?,
        ("-_", [Int(a)]) => Int(in_range(a.checked_neg())?),
        ("-_", [Double(a)]) => Double(-a),
        ("-_", [Val::Duration(a)]) => Val::Duration(in_range(a.checked_neg())?),
        ("min" | "max" | "math.least" | "math.greatest", _) => {
            let items =
                if let [Val::List(list)] = args { list.items(budget)? } else { args.to_vec() };
            let mut best = items
                .first()
                .ok_or_else(|| error(format!("`{name}` does not take an empty list")))?;
            for item in &items {
                let order = order(item, best, budget)?;
                if if matches!(name, "min" | "math.least") { order.is_lt() } else { order.is_gt() }
                {
                    best = item;
                }
            }
            best.clone()
        }
        ("math.abs", [Int(a)]) => Int(in_range(a.checked_abs())?),
        ("math.abs", [Double(a)]) => Double(a.abs()),
        ("math.abs", [Uint(a)]) => Uint(*a),
        ("math.sign", [Int(a)]) => Int(a.signum()),
        ("math.sign", [Double(a)]) => Double(if *a == 0.0 { 0.0 } else { a.signum() }),
        ("math.sign", [Uint(a)]) => Uint((*a).min(1)),
        ("math.ceil", [Double(a)]) => Double(a.ceil()),
        ("math.floor", [Double(a)]) => Double(a.floor()),
        ("math.round", [Double(a)]) => Double(a.round()),
        ("math.trunc", [Double(a)]) => Double(a.trunc()),
        ("math.sqrt", [a]) => Double(real(a).ok_or_else(|| mismatch(name, args))?.sqrt()),
        ("math.isNaN", [Double(a)]) => Bool(a.is_nan()),
        ("math.isInf", [Double(a)]) => Bool(a.is_infinite()),
        ("math.isFinite", [Double(a)]) => Bool(a.is_finite()),
        ("math.bitNot", [Int(a)]) => Int(!a),
        ("math.bitNot", [Uint(a)]) => Uint(!a),
        (_, [Int(a), Int(b)]) => Int(bits(name, *a as u64, *b as u64) as i64),
        (_, [Uint(a), Uint(b)]) => Uint(bits(name, *a, *b)),
        (_, [Uint(a), Int(b)]) => Uint(bits(name, *a, *b as u64)),
        _ => return Err(mismatch(name, args)),
    })
}

fn bits(name: &str, a: u64, b: u64) -> u64 {
    match name {
        "math.bitAnd" => a & b,
        "math.bitOr" => a | b,
        "math.bitXor" => a ^ b,
        "math.bitShiftLeft" => a.unbounded_shl(b.min(64) as u32),
        _ => a.unbounded_shr(b.min(64) as u32),
    }
}

fn real(value: &Val) -> Option<f64> {
    match *value {
        Val::Double(number) => Some(number),
        Val::Int(number) => Some(number as f64),
        Val::Uint(number) => Some(number as f64),
        _ => None,
    }
}

pub fn add<'a>(a: &Val<'a>, b: &Val<'a>, budget: &mut Budget) -> Outcome<'a> {
    match (a, b) {
        (Val::Str(a), Val::Str(b)) => {
            budget.build_text(a.len() + b.len()).map(|()| Val::text(&[&**a, &**b].concat()))
        }
        (Val::Bytes(a), Val::Bytes(b)) => {
            budget.build_text(a.len() + b.len()).map(|()| Val::Bytes([&**a, &**b].concat().into()))
        }
        (Val::List(a), Val::List(b)) => join(a, b, budget),
        _ => arithmetic("_+_", a, b),
    }
}

/// A schema's set takes only what it lacks, and in its keyed list an item replaces the one with the
/// same keys.
fn join<'a>(a: &List<'a>, b: &List<'a>, budget: &mut Budget) -> Outcome<'a> {
    let same = |x: &Val<'a>, y: &Val<'a>, budget: &mut Budget| match (a.identity(), x, y) {
        (Some(keys @ [_, ..]), Val::Map(x), Val::Map(y)) => {
            keys.iter().try_fold(true, |same, key| {
                let x = Val::optional(x.named(key, budget)?);
                let y = Val::optional(y.named(key, budget)?);
                Ok::<_, Halt>(same && equal(&x, &y, budget)?)
            })
        }
        _ => equal(x, y, budget),
    };
    let mut items = a.items(budget)?;
    'next: for item in b.items(budget)? {
        for own in items.iter_mut().take_while(|_| a.identity().is_some()) {
            if same(own, &item, budget)? {
                *own = item;
                continue 'next;
            }
        }
        items.push(item);
    }
    Ok(Val::list(items))
}

fn arithmetic<'a>(name: &str, a: &Val<'a>, b: &Val<'a>) -> Outcome<'a> {
    let whole = |a: i128, b: i128| match name {
        "_+_" => Ok(a + b),
        "_-_" => Ok(a - b),
        "_*_" => in_range(a.checked_mul(b)),
        _ if b == 0 => Err(error("it divides by zero")),
        "_/_" => Ok(a / b),
        _ => Ok(a % b),
    };
    Ok(match (name, a, b) {
        (_, Val::Int(a), Val::Int(b)) => {
            Val::Int(in_range(whole((*a).into(), (*b).into())?.try_into().ok())?)
        }
        (_, Val::Uint(a), Val::Uint(b)) => {
            Val::Uint(in_range(whole((*a).into(), (*b).into())?.try_into().ok())?)
        }
        ("_+_" | "_-_", Val::Duration(a), Val::Duration(b)) => {
            Val::Duration(in_range(whole((*a).into(), (*b).into())?.try_into().ok())?)
        }
        ("_+_", Val::Timestamp(at), Val::Duration(by))
        | ("_+_", Val::Duration(by), Val::Timestamp(at)) => time::moved(*at, *by)?,
        ("_-_", Val::Timestamp(at), Val::Duration(by)) => time::moved(*at, by.saturating_neg())?,
        ("_-_", Val::Timestamp(a), Val::Timestamp(b)) => {
            Val::Duration(in_range((*a - *b).num_nanoseconds())?)
        }
        // A server takes no mix of types. A pack's rule may have one, since it need not ever meet a
        // server.
        _ => match (name, real(a), real(b)) {
            ("_+_", Some(a), Some(b)) => Val::Double(a + b),
            ("_-_", Some(a), Some(b)) => Val::Double(a - b),
            ("_*_", Some(a), Some(b)) => Val::Double(a * b),
            ("_/_", Some(a), Some(b)) => Val::Double(a / b),
            _ => return Err(mismatch(name, &[a.clone(), b.clone()])),
        },
    })
}
