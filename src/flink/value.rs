//! The values of options, read exactly as Flink reads them. Sizes are in [`size`](super::size).
//!
//! A text that Flink refuses gives `None`.

use std::{collections::BTreeMap, time::Duration};

use super::{size::java_trim, version::FlinkVersion};

const SECOND: i128 = 1_000_000_000;
/// Each item of a list or a map takes many times the one byte that can make it. The rest are not read.
const MAX_ITEMS: usize = 100_000;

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
    let number = unsigned
        .strip_suffix(['d', 'D', 'f', 'F'])
        .unwrap_or(unsigned);
    let magnitude = match unsigned {
        "NaN" => f64::NAN,
        "Infinity" => f64::INFINITY,
        _ if number.starts_with("0x") || number.starts_with("0X") => hexadecimal(&number[2..])?,
        _ if number.starts_with(|c: char| c.is_ascii_digit() || c == '.') => number.parse().ok()?,
        _ => return None,
    };
    Some(if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    })
}

fn hexadecimal(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent_digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    if whole.len() + fraction.len() == 0 || !exponent_digits.bytes().all(|b| b.is_ascii_digit()) {
        return None;
    }
    let mut digits = whole.chars().chain(fraction.chars());
    let amount = digits.try_fold(0.0, |sum, digit| {
        Some(sum * 16.0 + f64::from(digit.to_digit(16)?))
    })?;
    let twos = exponent.parse::<f64>().ok()? - 4.0 * f64::from(u32::try_from(fraction.len()).ok()?);
    Some(if amount == 0.0 {
        0.0
    } else {
        amount * twos.exp2()
    })
}

/// A whole number and a unit, such as `10 s` or `5min`, as Flink 1.20 reads it. With no unit it is
/// milliseconds.
pub fn duration(text: &str) -> Option<Duration> {
    duration_in(text, FlinkVersion(1, 20))
}

/// From 2.0 the number may be larger than a `long`, and from 2.1 the text may be ISO 8601, such as
/// `PT5M`.
pub fn duration_in(text: &str, version: FlinkVersion) -> Option<Duration> {
    let text = java_trim(text);
    let (number, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    if number.is_empty() && version >= FlinkVersion(2, 1) {
        return from_nanos(iso_nanos(text)?);
    }
    let unit: i128 = match java_trim(unit).to_lowercase().as_str() {
        "d" | "day" | "days" => 86_400 * SECOND,
        "h" | "hour" | "hours" => 3_600 * SECOND,
        "m" | "min" | "minute" | "minutes" => 60 * SECOND,
        "s" | "sec" | "secs" | "second" | "seconds" => SECOND,
        "" | "ms" | "milli" | "millis" | "millisecond" | "milliseconds" => 1_000_000,
        "µs" | "micro" | "micros" | "microsecond" | "microseconds" => 1_000,
        "ns" | "nano" | "nanos" | "nanosecond" | "nanoseconds" => 1,
        _ => return None,
    };
    let number = if version.0 < 2 {
        long(number)?.into()
    } else {
        number.parse().ok()?
    };
    from_nanos(unit.checked_mul(number)?)
}

fn from_nanos(nanos: i128) -> Option<Duration> {
    let seconds = i64::try_from(nanos / SECOND).ok()?;
    Some(Duration::new(
        seconds.try_into().ok()?,
        (nanos % SECOND).try_into().ok()?,
    ))
}

/// Java's `Duration.parse`: days, hours, minutes and seconds, each with a sign of its own.
fn iso_nanos(text: &str) -> Option<i128> {
    let upper = text.to_ascii_uppercase();
    let amounts = upper
        .strip_prefix(['+', '-'])
        .unwrap_or(&upper)
        .strip_prefix('P')?;
    let (date, mut time) = amounts.split_once('T').unwrap_or((amounts, ""));
    // Java refuses a `T` with nothing after it only in upper case.
    if date.len() + time.len() == 0 || text.ends_with('T') {
        return None;
    }
    let seconds =
        |number: &str, unit: i64| Some(i128::from(long(number)?.checked_mul(unit)?) * SECOND);
    let mut nanos = if date.is_empty() {
        0
    } else {
        seconds(date.strip_suffix('D')?, 86_400)?
    };
    for (letter, unit) in [('H', 3_600), ('M', 60)] {
        if let Some((number, rest)) = time.split_once(letter) {
            nanos += seconds(number, unit)?;
            time = rest;
        }
    }
    if !time.is_empty() {
        let number = time.strip_suffix('S')?;
        let (whole, fraction) = number.split_once(['.', ',']).unwrap_or((number, ""));
        if fraction.len() > 9 || !fraction.bytes().all(|b| b.is_ascii_digit()) {
            return None;
        }
        let fraction: i128 = format!("{fraction:0<9}").parse().ok()?;
        nanos += seconds(whole, 1)?
            + if whole.starts_with('-') {
                -fraction
            } else {
                fraction
            };
    }
    Some(if text.starts_with('-') { -nanos } else { nanos })
}

/// The items of a list in `flink-conf.yaml`, which are joined by `;` and may be in quotes.
pub fn list(text: &str) -> Option<Vec<String>> {
    split(text, ';')
}

/// The entries of a map in `flink-conf.yaml`, written `a:1,b:2`, in the order of their keys. No key
/// may repeat.
pub fn map(text: &str) -> Option<Vec<(String, String)>> {
    let mut map = BTreeMap::new();
    for entry in split(text, ',')? {
        let [key, value] = split(&entry, ':')?.try_into().ok()?;
        if map.insert(key, value).is_some() {
            return None;
        }
    }
    Some(map.into_iter().collect())
}

/// What Flink's pods get of a value, or None if the option is unset for them.
///
/// The operator gives Flink 1 a `flink-conf.yaml`, in which a value ends at a `#` or a line break.
pub fn in_pods(text: &str, version: FlinkVersion) -> Option<&str> {
    if version.0 >= 2 {
        return Some(text);
    }
    let value = java_trim(text.split(['#', '\n', '\r']).next()?);
    (!value.is_empty()).then_some(value)
}

/// Flink's `splitEscaped`. A quote counts only at the start of an item, and is doubled within it.
fn split(text: &str, delimiter: char) -> Option<Vec<String>> {
    let mut items = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(is_java_whitespace);
        match rest.chars().next() {
            None => return Some(items),
            Some(_) if items.len() == MAX_ITEMS => return Some(items),
            Some(first) if first == delimiter => {
                rest = &rest[1..];
                if rest
                    .trim_start_matches(is_java_whitespace)
                    .starts_with(delimiter)
                {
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
        let Some(after) = after.strip_prefix(quote) else {
            return Some((item, after));
        };
        item.push(quote);
        rest = after;
    }
}

/// Java's `Character.isWhitespace`, which leaves out the spaces that do not break.
fn is_java_whitespace(c: char) -> bool {
    matches!(c, '\x1c'..='\x1f')
        || c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}')
}
