//! The autoscaler's excluded periods, which the operator gives to Quartz as daily ranges and cron
//! expressions.

use std::ops::RangeInclusive;

use super::value;

/// A longer period is left to the operator, since its parts would take many times its size.
const MAX_LENGTH: usize = 4096;

/// What is wrong with the first faulty period of a list, as the object of "refuses".
pub fn first_problem(list: &str) -> Option<&'static str> {
    // What Flink may read as a YAML list is left to the operator.
    if list.trim_start().starts_with('[') {
        return None;
    }
    let periods = value::list(list)?;
    let mut readable = periods.iter().filter(|period| period.len() <= MAX_LENGTH);
    readable.find_map(|period| problem(period))
}

fn problem(period: &str) -> Option<&'static str> {
    let parts = java_split(period, "&&");
    let parts: Vec<_> = parts.iter().map(|part| part.trim()).collect();
    if let Some(faulty) = parts.iter().find(|part| !is_daily(part) && !is_cron(part)) {
        return Some(match daily_range(faulty) {
            Some(_) => {
                "a daily range that does not end after it starts; split one that crosses midnight in two"
            }
            None => "a period that is neither a daily range nor a Quartz cron expression",
        });
    }
    match parts.as_slice() {
        [] | [_] => None,
        [first, second] if is_daily(first) != is_daily(second) => None,
        _ => Some("`&&` between anything but one daily range and one cron expression"),
    }
}

/// Java's `split` drops the empty parts at the end, unless there is nothing to split.
fn java_split<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let mut parts: Vec<_> = text.split(separator).collect();
    while !text.is_empty() && parts.pop_if(|part| part.is_empty()).is_some() {}
    parts
}

fn is_daily(text: &str) -> bool {
    daily_range(text).is_some_and(|(start, end)| start < end)
}

fn daily_range(text: &str) -> Option<([u32; 4], [u32; 4])> {
    let [start, end] = java_split(text, "-")[..] else {
        return None;
    };
    Some((time_of_day(start)?, time_of_day(end)?))
}

/// Hours and minutes, and optionally seconds and milliseconds.
fn time_of_day(text: &str) -> Option<[u32; 4]> {
    let parts = java_split(text, ":");
    let mut time = [0; 4];
    for ((slot, part), most) in time.iter_mut().zip(&parts).zip([23, 59, 59, 999]) {
        *slot = part.parse().ok().filter(|number| *number <= most)?;
    }
    (parts.len() >= 2).then_some(time)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Second,
    Minute,
    Hour,
    DayOfMonth,
    Month,
    DayOfWeek,
    Year,
}

fn is_cron(text: &str) -> bool {
    use Unit::{DayOfMonth, DayOfWeek, Hour, Minute, Month, Second, Year};
    let text = text.to_uppercase();
    let fields: Vec<_> = text
        .split([' ', '\t'])
        .filter(|field| !field.is_empty())
        .collect();
    let [_, _, _, day_of_month, _, day_of_week, ..] = fields[..] else {
        return false;
    };
    let is_open = |field: &str| field.split(',').any(|item| item.starts_with('?'));
    let mut units = fields
        .iter()
        .zip([Second, Minute, Hour, DayOfMonth, Month, DayOfWeek, Year]);
    // Quartz needs `?` for exactly one of the two kinds of day.
    is_open(day_of_month) != is_open(day_of_week)
        && day_of_week.matches('#').count() <= 1
        && !(day_of_week.contains('L') && day_of_week.contains(','))
        && units.all(|(field, unit)| {
            field
                .split(',')
                .filter(|item| !item.is_empty())
                .all(|item| unit.takes(item))
        })
}

impl Unit {
    fn range(self) -> RangeInclusive<u32> {
        match self {
            Self::Second | Self::Minute => 0..=59,
            Self::Hour => 0..=23,
            Self::DayOfMonth => 1..=31,
            Self::Month => 1..=12,
            Self::DayOfWeek => 1..=7,
            Self::Year => 0..=u32::MAX,
        }
    }

    /// Whether Quartz reads one item of a field. It ignores much that follows a value, and so does
    /// this.
    fn takes(self, item: &str) -> bool {
        let is_step = |text: &str| {
            text.parse()
                .is_ok_and(|step: u32| step <= *self.range().end())
        };
        if item.starts_with('?') {
            matches!(self, Self::DayOfMonth | Self::DayOfWeek) && item.len() <= 2
        } else if let Some(step) = item.strip_prefix("*/").or(item.strip_prefix('/')) {
            is_step(step)
        } else if item == "L" || item == "LW" || item.starts_with("L-") {
            leading_number(item.trim_start_matches(['L', '-']))
                .is_none_or(|(offset, _)| offset <= 30)
        } else if let Some((start, rest)) = leading_number(item) {
            self.range().contains(&start) && self.takes_after_number(start, rest, is_step)
        } else {
            item.starts_with('*') || self.takes_name(item)
        }
    }

    fn takes_after_number(self, start: u32, rest: &str, is_step: impl Fn(&str) -> bool) -> bool {
        match rest.split_at_checked(1) {
            Some(("L", _)) => self == Self::DayOfWeek,
            Some(("W", _)) => self == Self::DayOfMonth,
            Some(("#", nth)) => self == Self::DayOfWeek && is_nth_week(nth),
            Some(("/", step)) => is_step(step),
            Some(("-", rest)) => leading_number(rest).is_some_and(|(end, rest)| {
                let has_step = rest
                    .strip_prefix('/')
                    .is_none_or(|step| leading_number(step).is_some());
                end <= *self.range().end() && has_step && (self != Self::Year || start <= end)
            }),
            _ => true,
        }
    }

    fn takes_name(self, item: &str) -> bool {
        let names = match self {
            Self::Month => "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC",
            Self::DayOfWeek => "SUN MON TUE WED THU FRI SAT",
            _ => return false,
        };
        let after_name = |text| {
            names
                .split(' ')
                .find_map(|name| str::strip_prefix(text, name))
        };
        after_name(item).is_some_and(|rest| match rest.split_at_checked(1) {
            Some(("-", end)) => after_name(end).is_some(),
            Some(("#", nth)) if self == Self::DayOfWeek => is_nth_week(nth),
            _ => true,
        })
    }
}

fn is_nth_week(text: &str) -> bool {
    matches!(text.parse(), Ok(1..=5))
}

fn leading_number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    Some((digits.parse().ok()?, rest))
}
