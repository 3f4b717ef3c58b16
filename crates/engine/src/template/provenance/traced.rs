//! A value with its history, and the filters by which a traced template keeps that history.

use std::cell::RefCell;
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, ObjectRepr, ValueKind};
use minijinja::{Environment, Error, State, Value};

/// Steps of history that are kept. It is followed and freed recursively, so it must not be deep.
const HISTORY: usize = 100;

#[derive(Debug)]
pub struct Traced {
    pub value: Value,
    pub how: How,
    depth: usize,
}

#[derive(Clone, Debug)]
pub enum How {
    /// A global, a constant, or what a function gave.
    Given,
    /// Read from a map or a list.
    Part(Arc<Traced>, Value),
    /// One of a map's keys.
    Key(Arc<Traced>),
    /// A map or a list written in the template, with each part by its key.
    Literal(Vec<(Value, Arc<Traced>)>),
    /// Computed from these.
    Made(Vec<Arc<Traced>>),
}

impl Traced {
    pub fn new(value: Value, how: How) -> Arc<Traced> {
        let depth = match &how {
            How::Given => 0,
            How::Part(whole, _) | How::Key(whole) => whole.depth + 1,
            How::Literal(parts) => parts.iter().map(|(_, part)| part.depth + 1).max().unwrap_or(0),
            How::Made(inputs) => inputs.iter().map(|input| input.depth + 1).max().unwrap_or(0),
        };
        Arc::new(if depth > HISTORY {
            Traced { value, how: How::Given, depth: 0 }
        } else {
            Traced { value, how, depth }
        })
    }

    pub fn of(value: &Value) -> Arc<Traced> {
        value.downcast_object().unwrap_or_else(|| Traced::new(value.clone(), How::Given))
    }

    pub fn wrapped(self: Arc<Traced>) -> Value {
        Value::from_dyn_object(self)
    }

    pub fn part(self: &Arc<Traced>, key: &Value) -> Arc<Traced> {
        let part = self.value.get_item(key).unwrap_or_default();
        // A `namespace()` holds traced values.
        part.downcast_object()
            .unwrap_or_else(|| Traced::new(part, How::Part(self.clone(), key.clone())))
    }

    /// What a loop over it gives.
    pub fn items(self: &Arc<Traced>) -> Vec<Arc<Traced>> {
        let how = |index: usize| match self.value.kind() {
            ValueKind::Map => How::Key(self.clone()),
            _ => How::Part(self.clone(), index.into()),
        };
        let items = self.value.try_iter().into_iter().flatten().enumerate();
        items.map(|(index, item)| Traced::new(item, how(index))).collect()
    }

    fn list(items: Vec<Arc<Traced>>) -> Arc<Traced> {
        let value = items.iter().map(|item| item.value.clone()).collect();
        Traced::new(
            value,
            How::Literal((0..).map(|index: usize| Value::from(index)).zip(items).collect()),
        )
    }
}

/// It can be tested, looped over and unpacked as its value can.
impl Object for Traced {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Iterable
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.value.is_true()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.items().into_iter().map(Traced::wrapped).collect())
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        self.value.len()
    }
}

thread_local! {
    /// The operands that `_input` has put aside, until their operation takes them.
    static INPUTS: RefCell<Vec<Arc<Traced>>> = RefCell::default();
}

/// Runs `work` with no operands put aside, and drops those that it leaves if it ends with an error.
pub fn isolated<T>(work: impl FnOnce() -> T) -> T {
    let outer = INPUTS.take();
    let result = work();
    INPUTS.set(outer);
    result
}

fn inputs(count: usize) -> Vec<Arc<Traced>> {
    INPUTS.with_borrow_mut(|inputs| inputs.split_off(inputs.len().saturating_sub(count)))
}

fn made(value: Value, inputs: Vec<Arc<Traced>>) -> Value {
    Traced::new(value, How::Made(inputs)).wrapped()
}

pub fn register(env: &mut Environment) {
    env.add_filter("_plain", |value: &Value| Traced::of(value).value.clone());
    env.add_filter("_input", |value: &Value| {
        let input = Traced::of(value);
        INPUTS.with_borrow_mut(|inputs| inputs.push(input.clone()));
        input.value.clone()
    });
    env.add_filter("_part", |whole: &Value, key: &Value| Traced::of(whole).part(key).wrapped());
    env.add_filter("_each", |state: &State, list: &Value| {
        let items = Traced::of(list).items();
        state.consume_fuel(4 * items.len() as u64)?;
        Ok::<Value, Error>(items.into_iter().map(Traced::wrapped).collect())
    });
    env.add_filter("_made", |value: &Value, count: usize| made(value.clone(), inputs(count)));
    env.add_filter("_same", |value: &Value| {
        Traced::new(value.clone(), inputs(1).pop().map_or(How::Given, |input| input.how.clone()))
            .wrapped()
    });
    // Of `default`: a fallback that was not needed is no part of the history.
    env.add_filter("_either", |value: &Value| match &inputs(2)[..] {
        [input, _] if input.value == *value => input.clone().wrapped(),
        both => made(value.clone(), both.to_vec()),
    });
    env.add_filter("_list", |value: &Value, count: usize| {
        Traced::new(value.clone(), Traced::list(inputs(count)).how.clone()).wrapped()
    });
    env.add_filter("_map", |value: &Value, count: usize| {
        let all = inputs(2 * count);
        let parts = all.as_chunks().0.iter().map(|[key, part]| (key.value.clone(), part.clone()));
        Traced::new(value.clone(), How::Literal(parts.collect())).wrapped()
    });
    env.add_filter("_entries", entries);
}

/// What `filter`, which is `items`, `keys` or `values`, gives for the map that was put aside.
fn entries(_: &Value, filter: &str) -> Value {
    let map = inputs(1).pop().unwrap_or_else(|| Traced::of(&Value::UNDEFINED));
    let entry = |key: Arc<Traced>| match filter {
        "keys" => key,
        "values" => map.part(&key.value),
        _ => Traced::list(vec![key.clone(), map.part(&key.value)]),
    };
    Traced::list(map.items().into_iter().map(entry).collect()).wrapped()
}
