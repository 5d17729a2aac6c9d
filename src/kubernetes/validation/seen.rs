//! Finding the items of a list that share a key.

use std::{
    borrow::Cow,
    collections::{BTreeMap, btree_map::Entry},
};

use super::field::Field;
use crate::text::Quoted;

/// The first item with each key.
pub struct Seen<'a>(BTreeMap<Cow<'a, str>, Field<'a>>);

impl<'a> Seen<'a> {
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub fn get(&self, key: &str) -> Option<Field<'a>> {
        self.0.get(key).copied()
    }

    /// Remembers an item, or returns the earlier one with this key. An empty key is no key.
    pub fn insert(&mut self, key: Cow<'a, str>, item: Field<'a>) -> Option<Field<'a>> {
        match self.0.entry(key) {
            Entry::Occupied(earlier) => return Some(*earlier.get()),
            Entry::Vacant(free) if free.key().is_empty() => {}
            Entry::Vacant(free) => _ = free.insert(item),
        }
        None
    }

    /// Refuses an item whose field `key` repeats an earlier item's. `plural` names the items.
    pub fn must_be_unique(&mut self, item: Field<'a>, key: &str, plural: &str) {
        if let Some(earlier) = self.insert(item.text_of(key), item) {
            let (owner, value) = (item.owner(), item.text_of(key));
            item.get(key).clash(
                &earlier,
                format_args!("two {plural}{owner} have the {key} {}", Quoted(&value)),
                format_args!("Remove one of them, or change its {key}."),
            );
        }
    }
}
