//! The values of options, read exactly as Flink reads them. Sizes are in [`size`](super::size).
//!
//! A text that Flink refuses gives `None`.

use std::time::Duration;

use super::size::java_trim;

/// `true` or `false` in any case, with no space around it.
pub fn boolean(text: &str) -> Option<bool> {
    // Java's upper case of a long s is `S`.
    match text.to_uppercase().as_str() {
        "TRUE" => Some(true),
        "FALSE" => Some(false),
        _ => None,
    }
}

/// Java's `Integer.parseInt`, which allows a sign and no space.
pub fn integer(text: &str) -> Option<i32> {
    long(text)?.try_into().ok()
}

/// Java's `Long.parseLong`.
pub fn long(text: &str) -> Option<i64> {
    text.parse().ok()
}

/// Java's `Double.parseDouble`, which allows spaces, `1.5d`, `0x1p3`, `NaN` and `Infinity`.
pub fn double(text: &str) -> Option<f64> {
    let text = java_trim(text);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let number = unsigned.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(unsigned);
    let magnitude = match unsigned {
        "NaN" => f64::NAN,
        "Infinity" => f64::INFINITY,
        _ if number.starts_with("0x") || number.starts_with("0X") => hexadecimal(&number[2..])?,
        _ if number.starts_with(|c: char| c.is_ascii_digit() || c == '.') => number.parse().ok()?,
        _ => return None,
    };
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

fn hexadecimal(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent_digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    if whole.len() + fraction.len() == 0 || !exponent_digits.bytes().all(|b| b.is_ascii_digit()) {
        return None;
    }
    let mut digits = whole.chars().chain(fraction.chars());
    let amount = digits.try_fold(0.0, |sum, digit| Some(sum * 16.0 + f64::from(digit.to_digit(16)?)))?;
    let twos = exponent.parse::<f64>().ok()? - 4.0 * f64::from(u32::try_from(fraction.len()).ok()?);
    Some(if amount == 0.0 { 0.0 } else { amount * twos.exp2() })
}

/// A whole number and a unit, such as `10 s` or `5min`, as Flink 1.20 reads it. With no unit it is milliseconds.
pub fn duration(text: &str) -> Option<Duration> {
    const SECOND: u128 = 1_000_000_000;
    let text = java_trim(text);
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = match java_trim(unit).to_lowercase().as_str() {
        "d" | "day" | "days" => 86_400 * SECOND,
        "h" | "hour" | "hours" => 3_600 * SECOND,
        "m" | "min" | "minute" | "minutes" => 60 * SECOND,
        "s" | "sec" | "secs" | "second" | "seconds" => SECOND,
        "" | "ms" | "milli" | "millis" | "millisecond" | "milliseconds" => 1_000_000,
        "µs" | "micro" | "micros" | "microsecond" | "microseconds" => 1_000,
        "ns" | "nano" | "nanos" | "nanosecond" | "nanoseconds" => 1,
        _ => return None,
    };
    let nanos = unit.checked_mul(number.parse().ok()?)?;
    let seconds = i64::try_from(nanos / SECOND).ok()?;
    Some(Duration::new(seconds.unsigned_abs(), u32::try_from(nanos % SECOND).ok()?))
}

/// The items of a list in `flink-conf.yaml`, which are joined by `;` and may be in quotes.
pub fn list(text: &str) -> Option<Vec<String>> {
    split(text, ';')
}

/// The entries of a map in `flink-conf.yaml`, written `a:1,b:2`.
pub fn map(text: &str) -> Option<Vec<(String, String)>> {
    let pair = |entry: &String| <[String; 2]>::try_from(split(entry, ':')?).ok().map(Into::into);
    split(text, ',')?.iter().map(pair).collect()
}

/// Flink's `splitEscaped`. A quote counts only at the start of an item, and is doubled within it.
fn split(text: &str, delimiter: char) -> Option<Vec<String>> {
    let mut items = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(is_java_whitespace);
        match rest.chars().next() {
            None => return Some(items),
            Some(first) if first == delimiter => {
                rest = &rest[1..];
                if rest.trim_start_matches(is_java_whitespace).starts_with(delimiter) {
                    items.push(String::new());
                }
            }
            Some(quote @ ('\'' | '"')) => {
                let (item, after) = unquote(&rest[1..], quote)?;
                rest = after.trim_start_matches(is_java_whitespace);
                if !rest.is_empty() && !rest.starts_with(delimiter) {
                    return None;
                }
                items.push(item);
            }
            Some(_) => {
                let (item, after) = rest.split_at(rest.find(delimiter).unwrap_or(rest.len()));
                items.push(java_trim(item).into());
                rest = after;
            }
        }
    }
}

/// The text up to the closing quote, and what follows that.
fn unquote(mut rest: &str, quote: char) -> Option<(String, &str)> {
    let mut item = String::new();
    loop {
        let (part, after) = rest.split_once(quote)?;
        item.push_str(part);
        let Some(after) = after.strip_prefix(quote) else { return Some((item, after)) };
        item.push(quote);
        rest = after;
    }
}

/// Java's `Character.isWhitespace`, which leaves out the spaces that do not break.
fn is_java_whitespace(c: char) -> bool {
    matches!(c, '\x1c'..='\x1f')
        || c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}')
}
