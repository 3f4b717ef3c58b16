//! Keeps `$(NAME)` working: it expands only if NAME comes earlier in the list.

use opless_data::node::Node;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Waiting,
    /// With its place on the stack.
    Open(usize),
    Placed,
}

/// `variables` with each one that is referred to moved to just before its first user, and a
/// variable on a cycle of references, if there is one. A cycle is left in place.
pub fn sorted(variables: &[Node]) -> (Vec<Node>, Option<&Node>) {
    let mut on_cycle = vec![false; variables.len()];
    // Each attempt that fails marks more cycles, whose references the next attempt ignores.
    loop {
        if let Some(order) = attempt(variables, &mut on_cycle) {
            return (order, on_cycle.iter().position(|on| *on).map(|index| &variables[index]));
        }
    }
}

fn attempt(variables: &[Node], on_cycle: &mut [bool]) -> Option<Vec<Node>> {
    let known = on_cycle.to_vec();
    let positions: FxHashMap<&str, usize> = variables
        .iter()
        .enumerate()
        .map(|(index, variable)| (variable["name"].text(), index))
        .collect();
    let needs = |index: usize| {
        let found = references(variables[index]["value"].text())
            .filter_map(|name| positions.get(name).copied());
        let known = &known;
        found.filter(move |needed| *needed != index && !(known[index] && known[*needed]))
    };
    let mut marks = vec![Mark::Waiting; variables.len()];
    let mut order = Vec::new();
    // A stack of our own, since a chain of references can be as long as the list. With each
    // variable stands the lowest place on it that the variable leads back to.
    let mut stack = Vec::new();
    for first in 0..variables.len() {
        if marks[first] == Mark::Waiting {
            marks[first] = Mark::Open(0);
            stack.push((first, needs(first), usize::MAX));
        }
        while let Some((index, pending, lowest)) = stack.last_mut() {
            match pending.next() {
                Some(needed) if marks[needed] == Mark::Placed => {}
                Some(needed) if let Mark::Open(place) = marks[needed] => {
                    *lowest = place.min(*lowest)
                }
                Some(needed) => {
                    marks[needed] = Mark::Open(stack.len());
                    stack.push((needed, needs(needed), usize::MAX));
                }
                None => {
                    let index = *index;
                    let lowest = *lowest;
                    marks[index] = Mark::Placed;
                    order.push(variables[index].clone());
                    stack.pop();
                    on_cycle[index] |= lowest <= stack.len();
                    stack
                        .last_mut()
                        .into_iter()
                        .for_each(|(.., above)| *above = lowest.min(*above));
                }
            }
        }
    }
    (on_cycle == known).then_some(order)
}

/// The names in `$(NAME)`; `$$` is an escape.
fn references(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        loop {
            text = text.split_once('$')?.1;
            if let Some(rest) = text.strip_prefix('$') {
                text = rest;
            } else if let Some(inside) = text.strip_prefix('(') {
                let name;
                (name, text) = inside.split_once(')')?;
                return Some(name);
            }
        }
    })
}
