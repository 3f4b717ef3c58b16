//! Finds the entries of a list by a field, so that matching two long lists takes one pass over
//! each.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::Node;

pub struct ListIndex<'a> {
    pub items: &'a [Node],
    /// For each field that was asked about, the positions of each value.
    fields: FxHashMap<Option<SmolStr>, FxHashMap<&'a Node, Vec<usize>>>,
}

impl<'a> ListIndex<'a> {
    pub fn new(list: &'a Node) -> ListIndex<'a> {
        ListIndex { items: list.items(), fields: FxHashMap::default() }
    }

    /// In order, the entries whose field `key` is `value`; without a key, those that are `value`.
    pub fn with(
        &mut self,
        key: Option<&str>,
        value: &Node,
    ) -> impl Iterator<Item = (usize, &'a Node)> {
        let items = self.items;
        let positions = self.fields.entry(key.map(SmolStr::from)).or_insert_with(|| {
            let mut positions = FxHashMap::<&Node, Vec<usize>>::default();
            for (position, item) in items.iter().enumerate() {
                positions.entry(key.map_or(item, |key| &item[key])).or_default().push(position);
            }
            positions
        });
        positions
            .get(value)
            .into_iter()
            .flatten()
            .map(move |position| (*position, &items[*position]))
    }
}
