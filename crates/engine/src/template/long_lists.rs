//! Remembers what was worked out about a long list, since every resource may read the same one from
//! a snapshot.

use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use opless_data::node::{Node, Value};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

/// A shorter list is quicker to read again.
const LONG: usize = 32;

/// The positions of each string.
type Index = FxHashMap<SmolStr, Vec<usize>>;

#[derive(Default)]
struct Known {
    /// Its weight, and a depth that it does not pass.
    weight: Option<(usize, usize)>,
    /// By path. The first search leaves `None`: an index pays only if there is a second.
    indexes: FxHashMap<SmolStr, Option<Arc<Index>>>,
}

/// By a list's address. The weak reference keeps any other list from getting that address.
type Lists = FxHashMap<usize, (Weak<[Node]>, Known)>;

/// `None` unless `list` is a long list.
fn with_known<T>(list: &Node, work: impl FnOnce(&mut Known) -> Option<T>) -> Option<T> {
    static LISTS: LazyLock<Mutex<Lists>> = LazyLock::new(Mutex::default);
    let Value::List(items) = &list.value else { return None };
    if items.len() < LONG {
        return None;
    }
    let mut lists = LISTS.lock().unwrap_or_else(PoisonError::into_inner);
    let address = items.as_ptr().addr();
    // Before the table grows, it forgets the lists that have been freed.
    if lists.len() == lists.capacity() && !lists.contains_key(&address) {
        lists.retain(|_, (list, _)| list.strong_count() > 0);
        let alive = lists.len();
        lists.reserve(alive);
    }
    work(&mut lists.entry(address).or_insert_with(|| (Arc::downgrade(items), Known::default())).1)
}

/// As [`Node::weight`].
pub fn weigh(node: &Node, budget: &mut usize, depth: usize) -> bool {
    let before = *budget;
    if let Some((weight, known_depth)) = with_known(node, |known| known.weight)
        && weight <= before
        && known_depth <= depth
    {
        *budget -= weight;
        return true;
    }
    let fits = node.weight(budget, depth);
    if fits {
        with_known(node, |known| known.weight.replace((before - *budget, depth)));
    }
    fits
}

/// The items of `list` that have the string `wanted` at the dotted `path`.
pub fn select<'a>(list: &'a Node, path: &str, wanted: &str) -> Vec<&'a Node> {
    let value = |item: &'a Node| path.split('.').fold(item, |node, key| &node[key]).as_str();
    let known = with_known(list, |known| {
        let index = known.indexes.get(path).cloned();
        known.indexes.entry(path.into()).or_default();
        index
    });
    let Some(index) = known else {
        return list.items().iter().filter(|item| value(item) == Some(wanted)).collect();
    };
    let index = index.unwrap_or_else(|| {
        let mut index = Index::default();
        for (position, text) in
            list.items().iter().enumerate().filter_map(|(at, item)| Some((at, value(item)?)))
        {
            index.entry(text.into()).or_default().push(position);
        }
        let index = Arc::new(index);
        with_known(list, |known| known.indexes.insert(path.into(), Some(index.clone())));
        index
    });
    index.get(wanted).into_iter().flatten().map(|position| &list.items()[*position]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use opless_data::yaml::testing::node;

    fn long_list() -> Node {
        node(&(0..50).map(|n| format!("- {{n: {n}, a: {{b: v{}}}}}\n", n % 20)).collect::<String>())
    }

    #[test]
    fn a_search_gives_the_same_items_in_order_before_and_after_the_index_is_built() {
        let list = long_list();
        for _ in 0..3 {
            let numbers = |path, wanted| {
                select(&list, path, wanted).iter().map(|it| it["n"].json_text()).collect()
            };
            let found: [Vec<String>; 3] =
                [numbers("a.b", "v3"), numbers("a.b", "v"), numbers("n", "3")];
            assert_eq!(found.map(|numbers| numbers.join(" ")), ["3 23 43", "", ""]);
        }
    }

    #[test]
    fn a_known_weight_is_still_paid_and_still_refused() {
        let list = long_list();
        let mut left = 100_000;
        assert!(list.weight(&mut left, 3));
        for _ in 0..2 {
            let mut budget = 100_000;
            assert!(weigh(&list, &mut budget, 3) && budget == left);
        }
        assert!(!weigh(&list, &mut 100_000, 2) && !weigh(&list, &mut (100_000 - left - 1), 3));
    }
}
