//! Finds a field in a document's text. That takes a second parse, so only a document with findings
//! pays for it.

use std::{collections::HashMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_saphyr::{Location, Spanned};

use super::Document;
use crate::{
    path::{FieldPath, Step},
    yaml,
};

/// Where a key or a list item starts. Both count from 1, the column in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub line: usize,
    pub column: usize,
}

pub struct Lines {
    root: Node,
    first_line: usize,
}

#[derive(Default)]
enum Node {
    #[default]
    Scalar,
    List(Vec<(Place, Node)>),
    Map(HashMap<String, (Place, Node)>),
}

impl Document<'_> {
    pub fn lines(self) -> Lines {
        Lines {
            root: yaml::parse(self.text).unwrap_or_default(),
            first_line: self.first_line,
        }
    }

    pub fn line_of(self, path: &FieldPath) -> usize {
        self.lines().find(path).line
    }
}

impl Lines {
    /// The place of the field at `path`, or if it is absent, of the nearest that encloses it.
    pub fn find(&self, path: &FieldPath) -> Place {
        let mut place = match &self.root {
            Node::Map(fields) => fields
                .values()
                .map(|(place, _)| *place)
                .min_by_key(|place| (place.line, place.column)),
            _ => None,
        };
        let mut node = &self.root;
        for step in path.steps() {
            let Some((own, child)) = node.child(step) else {
                break;
            };
            (place, node) = (Some(*own), child);
        }
        let Place { line, column } = place.unwrap_or(Place { line: 1, column: 1 });
        Place {
            line: line + self.first_line - 1,
            column,
        }
    }
}

impl Node {
    fn child(&self, step: &Step) -> Option<&(Place, Self)> {
        match (self, step) {
            (Self::List(items), Step::Index(index)) => items.get(*index),
            (_, Step::Key(key)) => self.field(key),
            _ => None,
        }
    }

    /// A Flink option such as `state.checkpoints.dir` may be nested at any of its dots.
    fn field(&self, key: &str) -> Option<&(Place, Self)> {
        let Self::Map(fields) = self else { return None };
        let nested = |(dot, _)| fields.get(&key[..dot])?.1.field(&key[dot + 1..]);
        fields
            .get(key)
            .or_else(|| key.match_indices('.').find_map(nested))
    }
}

impl From<Location> for Place {
    fn from(location: Location) -> Self {
        let [line, column] = [location.line(), location.column()]
            .map(|number| usize::try_from(number).unwrap_or(1).max(1));
        Self { line, column }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::Scalar)
    }
}

macro_rules! scalars {
    ($($visit:ident($($value:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $value)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for Node {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any YAML")
    }

    scalars!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element::<Spanned<Self>>()? {
            items.push((item.defined.into(), item.value));
        }
        Ok(Self::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let mut fields = HashMap::new();
        while let Some((key, value)) = map.next_entry::<Spanned<String>, Self>()? {
            fields.insert(key.value, (key.defined.into(), value));
        }
        Ok(Self::Map(fields))
    }
}
