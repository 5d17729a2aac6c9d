//! Sizes in bytes, in the three notations that Flink and its operator read.

#[cfg(test)]
mod tests;

use std::fmt;

pub const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// Flink counts bytes in a Java `long`.
pub const MAX: u64 = i64::MAX.unsigned_abs();

/// A size as Flink's `MemorySize` reads it: a whole number and a binary unit, such as `2048m` or
/// `2 GB`.
pub fn flink_size(text: &str) -> Option<u64> {
    let text = java_trim(text);
    let (number, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let unit: u64 = match java_trim(unit).to_lowercase().as_str() {
        "" | "b" | "bytes" => 1,
        "k" | "kb" | "kibibytes" => 1 << 10,
        "m" | "mb" | "mebibytes" => MIB,
        "g" | "gb" | "gibibytes" => GIB,
        "t" | "tb" | "tebibytes" => 1 << 40,
        _ => return None,
    };
    unit.checked_mul(number.parse().ok()?)
        .filter(|&bytes| bytes <= MAX)
}

/// A Kubernetes quantity as the fabric8 client reads it, rounded up to whole bytes and capped at
/// `u64::MAX`.
///
/// A negative quantity gives `None`: the client reads it, but the API server refuses it in a pod.
pub fn quantity(text: &str) -> Option<u64> {
    Quantity::parse(text).map(|quantity| quantity.bytes())
}

/// A quantity in billionths, which tells small amounts of CPU apart.
pub fn quantity_in_nanos(text: &str) -> Option<u128> {
    Quantity::parse(text).map(|quantity| quantity.scaled(9))
}

/// Whether two texts are one quantity or number, as `1Gi` and `1024Mi` are, or `-1` and `-1.0`.
pub fn are_equal_quantities(one: &str, other: &str) -> bool {
    let nanos = |text: &str| {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        Some((text.starts_with('-'), quantity_in_nanos(unsigned)?))
    };
    nanos(one).is_some_and(|amount| Some(amount) == nanos(other))
}

/// The process size that the operator makes of `resource.memory`.
///
/// It tries Flink's notation first, so `2G` is 2 GiB, and then a quantity in any letter case. It
/// prints the quantity as a decimal for Flink to read, and Flink refuses a point in it. So `1.5Gi`,
/// which prints as `1610612736.0`, is no size, and neither are `1.5g` and `2.0Gi`.
pub fn resource_memory(text: &str) -> Option<u64> {
    flink_size(text).or_else(|| {
        let text = java_trim(text)
            .replace([' ', '\t', '\n', '\x0b', '\x0c', '\r'], "")
            .to_uppercase();
        let text = text.strip_suffix('B').unwrap_or(&text);
        let text = text
            .strip_suffix('I')
            .map_or_else(|| text.to_owned(), |rest| format!("{rest}i"));
        let quantity = Quantity::parse(&text).filter(Quantity::prints_as_integer)?;
        Some(quantity.bytes()).filter(|&bytes| bytes <= MAX)
    })
}

/// Java's `String.trim`, which takes control characters and leaves Unicode's other spaces.
pub fn java_trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

/// `whole.decimals` × 2^`twos` × 10^`tens`.
struct Quantity<'a> {
    whole: &'a str,
    decimals: &'a str,
    twos: u32,
    tens: i32,
}

impl<'a> Quantity<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (amount, unit) = text.split_at(
            text.find(|c| "eEinumkKMGTP".contains(c))
                .unwrap_or(text.len()),
        );
        let unsigned = amount.strip_prefix(['+', '-']).unwrap_or(amount);
        let (whole, decimals) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let (twos, tens) = match unit {
            "Ki" => (10, 0),
            "Mi" => (20, 0),
            "Gi" => (30, 0),
            "Ti" => (40, 0),
            "Pi" => (50, 0),
            "Ei" => (60, 0),
            "n" => (0, -9),
            "u" => (0, -6),
            "m" => (0, -3),
            "" => (0, 0),
            "k" => (0, 3),
            "M" => (0, 6),
            "G" => (0, 9),
            "T" => (0, 12),
            "P" => (0, 15),
            "E" => (0, 18),
            // The client takes a number after any unit's letter for an exponent, not only after
            // `e`.
            _ => (0, unit.get(1..)?.parse().ok()?),
        };
        let digits = || whole.bytes().chain(decimals.bytes());
        let is_number =
            digits().all(|b| b.is_ascii_digit()) && (digits().count() > 0 || amount == ".");
        let is_negative = amount.starts_with('-') && digits().any(|b| b != b'0');
        (is_number && !is_negative).then_some(Self {
            whole,
            decimals,
            twos,
            tens,
        })
    }

    /// The client keeps 16 digits of a unit, and prints a longer one with an exponent.
    fn prints_as_integer(&self) -> bool {
        self.decimals.is_empty() && self.twos <= 50 && (0..=15).contains(&self.tens)
    }

    fn bytes(&self) -> u64 {
        u64::try_from(self.scaled(0)).unwrap_or(u64::MAX)
    }

    /// The amount times 10^`places`, rounded up.
    fn scaled(&self, places: i32) -> u128 {
        // More decimals than these would not fit in 128 bits beside the largest unit.
        let decimals = self.decimals.bytes().take(18);
        let tens = decimals
            .clone()
            .fold(self.tens.saturating_add(places), |tens, _| {
                tens.saturating_sub(1)
            });
        let digits = self
            .whole
            .bytes()
            .chain(decimals)
            .map(|b| u128::from(b - b'0'));
        let amount = digits.fold(0, |sum: u128, digit| {
            sum.saturating_mul(10).saturating_add(digit)
        });
        let amount = amount.saturating_mul(1 << self.twos);
        let power = 10_u128.saturating_pow(tens.unsigned_abs());
        if tens < 0 {
            amount.div_ceil(power)
        } else {
            amount.saturating_mul(power)
        }
    }
}

/// Prints bytes in Flink's units: `2g`, `768m`, `172.8m`. Whole mebibytes read back exactly.
#[derive(Clone, Copy, Debug)]
pub struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, letter) = match self.0 {
            0..1024 => (1, 'b'),
            1024..MIB => (1024, 'k'),
            bytes if bytes.is_multiple_of(GIB) => (GIB, 'g'),
            _ => (MIB, 'm'),
        };
        let tenths = (u128::from(self.0) * 10 + u128::from(unit / 2)) / u128::from(unit);
        match (tenths / 10, tenths % 10) {
            (whole, 0) => write!(f, "{whole}{letter}"),
            (whole, tenth) => write!(f, "{whole}.{tenth}{letter}"),
        }
    }
}
