//! What a word means to kubectl: YAML 1.1 as go-yaml v2 has it, then a trip through Go's JSON.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

#[derive(Clone, Debug)]
pub enum Scalar {
    Null,
    Bool(bool),
    Integer(i64),
    /// An integer that only 64 unsigned bits can hold.
    Large(f64),
    Float(f64),
    Text(String),
}

impl Scalar {
    /// A word with neither quotes nor a tag.
    pub fn plain(word: String) -> Self {
        match &*word {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
                Self::Bool(true)
            }
            "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off"
            | "OFF" => Self::Bool(false),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            _ => number(&word).unwrap_or(Self::Text(word)),
        }
    }

    /// None if the text is not what its tag says.
    pub fn tagged(tag: &str, text: String) -> Option<Self> {
        let tag = tag.strip_prefix("tag:yaml.org,2002:").unwrap_or_default();
        match tag {
            "binary" => {
                let bytes = STANDARD.decode(text.replace(['\r', '\n'], "")).ok()?;
                Some(Self::Text(String::from_utf8_lossy(&bytes).into_owned()))
            }
            "null" | "bool" | "int" | "float" => match (tag, Self::plain(text)) {
                ("float", Self::Integer(number)) => {
                    number.to_string().parse().ok().map(Self::Float)
                }
                ("null", scalar @ Self::Null)
                | ("bool", scalar @ Self::Bool(_))
                | ("int", scalar @ (Self::Integer(_) | Self::Large(_)))
                | ("float", scalar @ Self::Float(_)) => Some(scalar),
                _ => None,
            },
            _ => Some(Self::Text(text)),
        }
    }

    /// None for infinity and NaN, which JSON lacks.
    pub fn to_value(&self) -> Option<Value> {
        Some(match self {
            Self::Null => Value::Null,
            Self::Bool(value) => (*value).into(),
            Self::Integer(number) => (*number).into(),
            Self::Large(number) | Self::Float(number) => {
                number.is_finite().then(|| json_number(*number))?
            }
            Self::Text(text) => text.as_str().into(),
        })
    }

    /// None for what kubectl does not take as a key.
    pub fn into_key(self) -> Option<String> {
        match self {
            Self::Null | Self::Large(_) => None,
            Self::Bool(value) => Some(value.to_string()),
            Self::Integer(number) => Some(number.to_string()),
            Self::Float(number) => Some(float_key(number)),
            Self::Text(text) => Some(text),
        }
    }
}

/// A number too large to hold, such as the git hash `7e91234`, is none.
fn number(word: &str) -> Option<Scalar> {
    let float = |digits: &str| {
        let number = digits
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite());
        number.map(Scalar::Float)
    };
    match word.as_bytes().first()? {
        b'0'..=b'9' | b'+' | b'-' => {
            let digits = word.replace('_', "");
            integer(&digits).or_else(|| float(&digits))
        }
        b'.' => {
            let is_digit = |c: char| c.is_ascii_digit();
            let is_between_digits =
                |(at, _)| word[..at].ends_with(is_digit) && word[at + 1..].starts_with(is_digit);
            word.match_indices('_')
                .all(is_between_digits)
                .then(|| float(&word.replace('_', "")))?
        }
        _ => None,
    }
}

fn integer(word: &str) -> Option<Scalar> {
    // Only here may the sign follow the prefix.
    if let Some(Ok(number)) = word
        .strip_prefix("0b")
        .map(|digits| i64::from_str_radix(digits, 2))
    {
        return Some(Scalar::Integer(number));
    }
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let number = if word.starts_with('-') {
        -magnitude
    } else {
        magnitude
    };
    match i64::try_from(number) {
        Ok(number) => Some(Scalar::Integer(number)),
        Err(_) if word == unsigned => number.to_string().parse().ok().map(Scalar::Large),
        Err(_) => None,
    }
}

/// Go writes `2.0` as `2`, so that is an integer by the time an API server sees it.
fn json_number(number: f64) -> Value {
    number
        .to_string()
        .parse::<i64>()
        .map_or(number.into(), Value::from)
}

/// Gives the numbers of a JSON document the form in which kubectl sends them on.
pub fn round_trip_numbers(value: &mut Value) {
    match value {
        Value::Number(number) if !number.is_i64() => {
            *value = number.as_f64().map_or(Value::Null, json_number);
        }
        Value::Array(items) => items.iter_mut().for_each(round_trip_numbers),
        Value::Object(fields) => fields.values_mut().for_each(round_trip_numbers),
        _ => {}
    }
}

/// Go's `%g` of a 32-bit float.
fn float_key(number: f64) -> String {
    #[expect(clippy::cast_possible_truncation, reason = "kubectl rounds it so")]
    let number = number as f32;
    let scientific = format!("{number:e}");
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return scientific.replace("inf", ".inf").replace("NaN", ".nan");
    };
    match exponent.parse::<i32>() {
        Ok(exponent @ (..-4 | 6..)) => format!("{digits}e{exponent:+03}"),
        _ => number.to_string(),
    }
}
