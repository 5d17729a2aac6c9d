//! An amount of a resource, such as `200m` or `4Gi`, as the API server reads it.

use std::{fmt, iter::Sum};

use serde_json::Value;

/// A number of thousandths: the API server rounds every request, limit and quota up to those
/// before it compares them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity(i128);

/// The suffixes that multiply, from the largest down.
const UNITS: [(&str, i128); 12] = [
    ("Ei", 1 << 60),
    ("E", 10_i128.pow(18)),
    ("Pi", 1 << 50),
    ("P", 10_i128.pow(15)),
    ("Ti", 1 << 40),
    ("T", 10_i128.pow(12)),
    ("Gi", 1 << 30),
    ("G", 10_i128.pow(9)),
    ("Mi", 1 << 20),
    ("M", 10_i128.pow(6)),
    ("Ki", 1 << 10),
    ("k", 10_i128.pow(3)),
];

/// The API server cuts an amount with a binary suffix to this.
const MAX_BINARY: i128 = i64::MAX as i128 * 1000;

impl Quantity {
    pub const ZERO: Self = Self(0);

    /// Reads a string or a number.
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Self::parse(text),
            Value::Number(number) => match number.as_u64() {
                Some(whole) => Some(whole.into()),
                None => Self::parse(&number.to_string()),
            },
            _ => None,
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        // The server trims the raw JSON, in which a tab or a line break is an escape.
        let text = text.trim_matches(|c: char| c >= ' ' && c.is_whitespace());
        if text.is_empty() {
            return None;
        }
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (factor, exponent) = scale(suffix)?;
        // A bare suffix is read as zero, except where the server turns to big numbers.
        let needs_digits = exponent < -9 || matches!(suffix, "Pi" | "Ei");
        if needs_digits && whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let mut amount = rounded_up(whole, fraction, factor, exponent.saturating_add(3));
        if suffix.ends_with('i') {
            amount = amount.min(MAX_BINARY);
        }
        Some(Self(if text.starts_with('-') {
            -amount
        } else {
            amount
        }))
    }

    pub fn is_negative(self) -> bool {
        self.0 < 0
    }

    pub fn is_whole(self) -> bool {
        self.0 % 1000 == 0
    }

    pub fn thousandths(self) -> i128 {
        self.0
    }

    #[must_use]
    pub fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    /// The difference, which may be negative.
    #[must_use]
    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    #[must_use]
    pub fn times(self, count: u64) -> Self {
        Self(self.0.saturating_mul(count.into()))
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// What a suffix stands for: a factor, and a power of ten.
fn scale(suffix: &str) -> Option<(i128, i64)> {
    match suffix {
        "" => Some((1, 0)),
        "m" => Some((1, -3)),
        "u" => Some((1, -6)),
        "n" => Some((1, -9)),
        _ => match UNITS.iter().find(|(unit, _)| *unit == suffix) {
            Some(&(_, factor)) => Some((factor, 0)),
            None => Some((1, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)),
        },
    }
}

/// `whole.fraction` × `factor` × 10^`exponent`, rounded up. It is exact for any number of digits,
/// provided that `factor` is 1 where `exponent` is negative.
fn rounded_up(whole: &str, fraction: &str, factor: i128, exponent: i64) -> i128 {
    let digits = whole.bytes().chain(fraction.bytes());
    let mut digits = digits.map(|digit| i128::from(digit - b'0'));
    let shift = isize::try_from(exponent).unwrap_or(isize::MAX);
    let point = whole.len().saturating_add_signed(shift);
    let zeros = point.saturating_sub(whole.len() + fraction.len());

    let integer = digits.by_ref().take(point).fold(0_i128, |sum, digit| {
        sum.saturating_mul(10).saturating_add(digit)
    });
    let remainder = digits.rfold(0, |carry, digit| (digit * factor + carry + 9) / 10);
    integer
        .saturating_mul(10_i128.saturating_pow(zeros.try_into().unwrap_or(u32::MAX)))
        .saturating_mul(factor)
        .saturating_add(remainder)
}

impl From<u64> for Quantity {
    fn from(whole: u64) -> Self {
        Self(i128::from(whole) * 1000)
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Self::saturating_add)
    }
}

/// The exact amount in the largest unit that divides it: `1200Mi`, `4G`, `3`, `1.5`, `200m`.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_negative() { "-" } else { "" };
        match ((self.0 / 1000).abs(), (self.0 % 1000).abs()) {
            (0, 0) => f.write_str("0"),
            (0, thousandths) => write!(f, "{sign}{thousandths}m"),
            (whole, 0) => match UNITS.iter().find(|(_, factor)| whole % factor == 0) {
                Some((unit, factor)) => write!(f, "{sign}{}{unit}", whole / factor),
                None => write!(f, "{sign}{whole}"),
            },
            (whole, thousandths) => {
                f.write_str(format!("{sign}{whole}.{thousandths:03}").trim_end_matches('0'))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_amount_is_shown_exactly_in_its_largest_unit() {
        for (written, shown) in [
            (json!("1200Mi"), "1200Mi"),
            (json!("4096Mi"), "4Gi"),
            (json!("1.5Gi"), "1536Mi"),
            (json!("2e9"), "2G"),
            (json!(" 128M "), "128M"),
            (json!(0.2), "200m"),
            (json!("1500m"), "1.5"),
            (json!(3), "3"),
            (json!(-3), "-3"),
            (json!("-1n"), "-1m"),
            (json!("0.0000000000000000000000000000000000000001Ei"), "1m"),
            (json!("16Ei"), "9223372036854775807"),
            (json!("1e-9223372036854775808"), "1m"),
            (json!("0e9223372036854775807"), "0"),
            (json!("Mi"), "0"),
        ] {
            let amount = Quantity::of(&written).unwrap();
            assert_eq!(amount.to_string(), shown, "{written}");
            assert_eq!(Quantity::parse(shown), Some(amount), "{written}");
        }
    }

    #[test]
    fn other_units_and_types_are_no_quantity() {
        let texts = ["", "2g", "1K", "1GB", "1 Gi", "1e", "1.2.3", "1\n", "Ei"];
        for text in texts {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
        assert_eq!(Quantity::of(&json!(true)), None);
    }

    #[test]
    fn arithmetic_saturates() {
        let huge = Quantity::parse("1e99").unwrap();
        assert_eq!(huge.times(2).saturating_add(huge), huge);
        assert!(Quantity::ZERO.saturating_sub(huge).is_negative());
        assert!(!Quantity::parse("1.001").unwrap().is_whole());
    }
}
