//! The types of options, and which texts each takes.

use std::fmt;

use serde_json::Value;

use crate::{
    flink::{FlinkVersion, size, value},
    json::Lenient,
    text::listed,
    yaml,
};

/// A longer text is not parsed as YAML, and passes.
const MAX_YAML: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// The release's code has the key, and declares no option for it.
    Mentioned,
    Text,
    Boolean,
    Integer,
    Long,
    /// Java's `float` or `double`, which are written alike.
    Number,
    Duration,
    Size,
    /// The allowed values, joined by `|`.
    Enum(&'static str),
    Map,
    List(Box<Type>),
}

/// Whose parser reads a value.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub version: FlinkVersion,
    /// With `config.yaml`, a list or a map may also be written in YAML.
    pub is_yaml: bool,
}

impl Type {
    pub(super) fn parse(text: &'static str) -> Option<Self> {
        Some(match text.split_once(' ').unwrap_or((text, "")) {
            ("mentioned", _) => Self::Mentioned,
            ("text", _) => Self::Text,
            ("boolean", _) => Self::Boolean,
            ("integer", _) => Self::Integer,
            ("long", _) => Self::Long,
            ("float" | "double", _) => Self::Number,
            ("duration", _) => Self::Duration,
            ("size", _) => Self::Size,
            ("enum", values) => Self::Enum(values),
            ("map", _) => Self::Map,
            ("list", item) => Self::List(Self::parse(item)?.into()),
            _ => return None,
        })
    }

    /// Whether Flink can read `text`. Where that cannot be told, it passes.
    pub fn accepts(&self, text: &str, dialect: Dialect) -> bool {
        match self {
            Self::Mentioned | Self::Text => true,
            Self::Boolean => value::boolean(text).is_some(),
            // Java also reads the digits of other scripts.
            Self::Integer | Self::Long
                if text.contains(|c: char| c.is_numeric() && !c.is_ascii()) =>
            {
                true
            }
            Self::Integer => value::integer(text).is_some(),
            Self::Long => value::long(text).is_some(),
            Self::Number => value::double(text).is_some(),
            Self::Duration => value::duration_in(text, dialect.version).is_some(),
            Self::Size => size::flink_size(text).is_some(),
            Self::Enum(values) => {
                let text = text.to_uppercase();
                values
                    .split('|')
                    .any(|value| value.eq_ignore_ascii_case(&text))
            }
            Self::Map => {
                value::map(text).is_some() || dialect.is_yaml && may_be_yaml(text, is_full_map)
            }
            Self::List(item) => {
                let fits = |node: &Value| match **item {
                    Self::Map => is_full_map(node),
                    Self::Text => true,
                    _ => node.text().is_some_and(|text| item.accepts(&text, dialect)),
                };
                let is_list =
                    |node: &Value| node.as_array().is_some_and(|nodes| nodes.iter().all(fits));
                // Before 2.0, the items of a list in the old syntax must be in the old syntax too.
                let inner = Dialect {
                    is_yaml: dialect.is_yaml && dialect.version.0 >= 2,
                    ..dialect
                };
                value::list(text)
                    .is_some_and(|items| items.iter().all(|text| item.accepts(text, inner)))
                    || dialect.is_yaml && may_be_yaml(text, is_list)
            }
        }
    }

    /// Whether two texts are the same value, as `60 s` and `1 min` are.
    pub fn are_equal(&self, one: &str, other: &str) -> bool {
        fn by<T: PartialEq>(parse: fn(&str) -> Option<T>, one: &str, other: &str) -> bool {
            parse(one).is_some_and(|value| Some(value) == parse(other))
        }
        let (one, other) = (one.trim(), other.trim());
        one.eq_ignore_ascii_case(other)
            || match self {
                Self::Integer | Self::Long | Self::Number => by(value::double, one, other),
                Self::Duration => by(value::duration, one, other),
                Self::Size => by(size::flink_size, one, other),
                Self::Map => by(value::map, one, other),
                Self::List(_) => by(value::list, one, other),
                _ => one.trim_end_matches('/') == other.trim_end_matches('/'),
            }
    }
}

/// Flink fails on an entry with no value.
fn is_full_map(node: &Value) -> bool {
    node.as_object()
        .is_some_and(|map| !map.values().any(Value::is_null))
}

/// YAML parsers differ on what is malformed, and on tags, anchors and directives. Only a plain text
/// is judged.
fn may_be_yaml(text: &str, has_shape: impl Fn(&Value) -> bool) -> bool {
    if text.len() > MAX_YAML || text.contains(['!', '&', '?', '%', '\t']) {
        return true;
    }
    text.contains([':', '[', '{', '-'])
        && yaml::parse_strictly(text).is_ok_and(|node| has_shape(&node))
}

/// The accepted form, as what follows "Write".
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Mentioned | Self::Text => "any text",
            Self::Boolean => "`true` or `false`",
            Self::Integer => "a whole number of at most 2147483647",
            Self::Long => "a whole number, with no unit",
            Self::Number => "a number, such as `0.5`",
            Self::Duration => "a whole number and a unit (`ms`, `s`, `min`, `h` or `d`), such as `90 s`",
            Self::Size => "a whole number and a unit (`b`, `kb`, `mb`, `gb` or `tb`), such as `512 mb`",
            Self::Enum(values) => {
                return f.write_str(&listed(values.split('|').map(|value| format!("`{value}`")), "or"));
            }
            Self::Map => {
                "pairs such as `a:1,b:2`, with each key once, and quotes around a value that has `:` or `,`"
            }
            Self::List(item) if **item == Self::Text => {
                "items joined by `;`, where an item that opens a quote ends with it"
            }
            Self::List(item) => return write!(f, "items joined by `;`, each of them {item}"),
        })
    }
}
