//! An amount of memory, the parts that it must hold, and the words for a sum that does not come
//! out.

use std::fmt;

use super::{Stop, share::Share};
use crate::flink::size::Size;

/// A name and a size in bytes.
#[derive(Clone, Copy)]
pub struct Part(pub &'static str, pub u64);

pub fn sum(parts: &[Part]) -> u64 {
    parts.iter().fold(0, |sum, part| sum.saturating_add(part.1))
}

#[derive(Clone, Copy)]
pub enum Budget {
    Process(u64),
    Flink(u64),
    /// What the JVM's own parts leave of the process.
    Remainder(u64, [Part; 2]),
}

/// What may be left of a budget, and the part that gets it.
#[derive(Clone, Copy)]
pub enum Rest {
    Any,
    Nothing,
    Needed(&'static str),
    Within(&'static str, Share),
}

impl Budget {
    pub fn bytes(self) -> u64 {
        match self {
            Self::Process(bytes) | Self::Flink(bytes) => bytes,
            Self::Remainder(process, jvm) => process.saturating_sub(sum(&jvm)),
        }
    }

    /// Returns what is left.
    pub(super) fn spend(self, parts: &[Part], rest: Rest) -> Result<u64, Stop> {
        let problem = match (self.bytes().checked_sub(sum(parts)), rest) {
            (None, _) => Problem::Overdrawn,
            (Some(left @ 1..), Rest::Nothing) => Problem::Unused(left),
            (Some(0), Rest::Needed(name)) => Problem::Starved(name),
            (Some(left), Rest::Within(name, Share { min, .. })) if left < min => {
                Problem::Below { name, left, min }
            }
            (Some(left), Rest::Within(name, Share { max, .. })) if left > max => {
                Problem::Above { name, left, max }
            }
            (Some(left), _) => return Ok(left),
        };
        let parts = parts.iter().filter(|part| part.1 > 0).copied().collect();
        Err(Stop::Misfit(Box::new(Misfit {
            budget: self,
            parts,
            problem,
        })))
    }
}

pub struct Misfit {
    budget: Budget,
    parts: Vec<Part>,
    problem: Problem,
}

enum Problem {
    Overdrawn,
    Unused(u64),
    Starved(&'static str),
    Below {
        name: &'static str,
        left: u64,
        min: u64,
    },
    Above {
        name: &'static str,
        left: u64,
        max: u64,
    },
}

impl Misfit {
    /// Whether the budget is too large rather than too small.
    pub fn is_surplus(&self) -> bool {
        matches!(self.problem, Problem::Unused(_) | Problem::Above { .. })
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (budget, spent) = (self.budget, sum(&self.parts));
        match self.parts.as_slice() {
            [] => write!(f, "{budget}, but no other part takes any")?,
            [Part(name, _)] => write!(f, "{budget}, but {name} takes {}", Size(spent))?,
            parts => {
                let terms: Vec<_> = parts.iter().map(Part::to_string).collect();
                write!(f, "{budget}, but {} = {}", terms.join(" + "), Size(spent))?;
            }
        }
        match self.problem {
            Problem::Overdrawn => near_miss(f, spent, budget.bytes(), "over"),
            Problem::Unused(left) => {
                write!(f, ", which leaves {} that no part may take", Size(left))
            }
            Problem::Starved(name) => write!(f, ", which leaves nothing for {name}"),
            Problem::Below { name, left, min } => {
                write!(
                    f,
                    ", which leaves {} for {name}, below its minimum of {}",
                    Size(left),
                    Size(min)
                )?;
                near_miss(f, left, min, "short")
            }
            Problem::Above { name, left, max } => {
                write!(
                    f,
                    ", which leaves {} for {name}, above its maximum of {}",
                    Size(left),
                    Size(max)
                )?;
                near_miss(f, left, max, "over")
            }
        }
    }
}

/// Gives the difference between two sizes that print alike.
fn near_miss(f: &mut fmt::Formatter<'_>, one: u64, other: u64, direction: &str) -> fmt::Result {
    if Size(one).to_string() == Size(other).to_string() {
        write!(f, " ({} {direction})", Size(one.abs_diff(other)))?;
    }
    Ok(())
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = Size(self.bytes());
        match *self {
            Self::Process(_) => write!(f, "the process has {bytes}"),
            Self::Flink(_) => write!(f, "total Flink memory is {bytes}"),
            Self::Remainder(process, [first, second]) => {
                write!(
                    f,
                    "{} less {first} and {second} leaves {bytes}",
                    Size(process)
                )
            }
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.0, Size(self.1))
    }
}
