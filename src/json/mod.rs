//! Working with JSON of any shape.

pub mod bounds;
pub mod patch;

use std::{borrow::Cow, fmt, ops::Deref};

use serde::{Deserialize, Deserializer, Serialize, de::Visitor};
use serde_json::{Map, Value};

pub use patch::{Additions, Patch};

/// A string that borrows from its document where it can, also inside an `Option` or a `Vec`.
///
/// A number or a boolean is read as its text, as the operator reads one in a template.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Text<'a>(Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextVisitor)
    }
}

struct TextVisitor;

macro_rules! as_text {
    ($($visit:ident($type:ty)),*) => {
        $(fn $visit<E>(self, value: $type) -> Result<Self::Value, E> { Ok(value.to_string().into()) })*
    };
}

impl<'de> Visitor<'de> for TextVisitor {
    type Value = Text<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(text.into())
    }

    as_text!(
        visit_str(&str),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64)
    );
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Text<'_> {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

/// Reads a value leniently: what is absent or of another type counts as empty.
pub trait Lenient {
    /// The value below field names that are separated by dots.
    fn at(&self, fields: &str) -> &Value;
    fn items(&self) -> &[Value];
    fn entries(&self) -> impl Iterator<Item = (&str, &Value)>;
    /// A string, number or boolean as text, as Jackson and Flink read one.
    fn text(&self) -> Option<Cow<'_, str>>;
    /// The `name` field.
    fn name(&self) -> &str;
    /// This value as a map to write to, replacing whatever else it was.
    fn make_map(&mut self) -> &mut Map<String, Value>;
    /// The value below field names, to write to. The maps on the way are made.
    fn make(&mut self, fields: &str) -> &mut Value;
    /// Appends to this list, replacing whatever else it was.
    fn append(&mut self, item: Value);
}

impl Lenient for Value {
    fn at(&self, fields: &str) -> &Value {
        fields.split('.').fold(self, |value, field| &value[field])
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn entries(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| (key.as_str(), value))
    }

    fn text(&self) -> Option<Cow<'_, str>> {
        match self {
            Value::String(text) => Some(text.into()),
            Value::Number(_) | Value::Bool(_) => Some(self.to_string().into()),
            _ => None,
        }
    }

    fn name(&self) -> &str {
        self["name"].as_str().unwrap_or_default()
    }

    fn make_map(&mut self) -> &mut Map<String, Value> {
        match self {
            Value::Object(map) => map,
            other => {
                *other = Map::new().into();
                other.make_map()
            }
        }
    }

    fn make(&mut self, fields: &str) -> &mut Value {
        fields.split('.').fold(self, |value, field| {
            value.make_map().entry(field).or_insert(Value::Null)
        })
    }

    fn append(&mut self, item: Value) {
        match self {
            Value::Array(items) => items.push(item),
            other => *other = vec![item].into(),
        }
    }
}

/// Why JSON does not have a type's shape. serde would quote the value, which may be a secret.
pub fn shape_error(error: &serde_json::Error) -> String {
    let text = error.to_string();
    match text.rsplit_once(", expected ") {
        Some((_, expected)) if error.is_data() => format!("expected {expected}"),
        _ => text,
    }
}
