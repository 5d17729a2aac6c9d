//! Finding the items of a list that share a key.

use std::{borrow::Cow, collections::BTreeMap};

use super::field::Field;
use crate::text::Quoted;

const INLINE: usize = 12;

/// The first item with each key. It allocates only for a list that is longer than is usual.
pub struct Seen<'a> {
    few: [Option<(Cow<'a, str>, Field<'a>)>; INLINE],
    rest: BTreeMap<Cow<'a, str>, Field<'a>>,
}

impl<'a> Seen<'a> {
    pub fn new() -> Self {
        Self {
            few: [const { None }; INLINE],
            rest: BTreeMap::new(),
        }
    }

    pub fn get(&self, key: &str) -> Option<Field<'a>> {
        let mut few = self.few.iter().map_while(Option::as_ref);
        match few.find(|(known, _)| known == key) {
            Some((_, item)) => Some(*item),
            None => self.rest.get(key).copied(),
        }
    }

    /// Remembers an item, or returns the earlier one with this key. An empty key is no key.
    pub fn insert(&mut self, key: Cow<'a, str>, item: Field<'a>) -> Option<Field<'a>> {
        let earlier = self.get(&key);
        if earlier.is_none() && !key.is_empty() {
            match self.few.iter_mut().find(|slot| slot.is_none()) {
                Some(slot) => *slot = Some((key, item)),
                None => drop(self.rest.insert(key, item)),
            }
        }
        earlier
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
