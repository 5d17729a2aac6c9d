//! Whether Flink can divide a process's memory among its parts. When it cannot, the process never
//! starts.
//!
//! [`settings`] reads the configuration, [`layout`] does Flink's arithmetic to the byte, and
//! [`budget`] puts a sum that fails into words. This module finds the key to blame, and [`heap`] a
//! size to suggest. [`process`] applies all that to a spec.

mod budget;
mod heap;
mod layout;
mod process;
mod settings;
mod share;

#[cfg(test)]
#[cfg(feature = "lab")]
mod conformance;
#[cfg(test)]
mod tests;

pub use self::process::Process;
use self::{budget::Misfit, settings::Settings};
use super::{role::Role, size::MIB};

/// The largest size worth suggesting. Fractions that add up to 1 fit in petabytes, but only by a
/// rounding error.
const LARGEST_SUGGESTION_MIB: u64 = 4 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MemoryError {
    /// No size is set from which Flink could derive the others.
    Unset,
    /// The value of this key is not a size or a number.
    Unparsable { key: &'static str },
    Misfit {
        /// The key most to blame, as the user spelled it. `None` blames the process size.
        key: Option<&'static str>,
        /// A lower-case clause that shows the sum.
        explanation: String,
        /// In bytes, the least whole MiB of process size that works with the other settings
        /// unchanged. Flink also refuses memory that no part may take, so this can be less than the
        /// present size.
        minimum_process_size: Option<u64>,
    },
}

/// Why a configuration has no layout.
enum Stop {
    Unset,
    Unparsable(&'static str),
    /// A value that is wrong at any process size, and why.
    Invalid(&'static str, String),
    Misfit(Box<Misfit>),
    /// A notation that Flink may read and this module does not.
    Unsure,
}

/// Checks one role's memory. `get` reads the effective configuration by literal key.
///
/// Returns what the process's size leaves for the JobManager's heap or the TaskManager's task heap,
/// unless other options decide that.
pub fn check(
    role: Role,
    flink_major: u32,
    get: &dyn Fn(&str) -> Option<String>,
) -> Result<Option<u64>, MemoryError> {
    match lay_out(role, flink_major, get) {
        Ok(heap) => Ok(heap),
        Err(Stop::Unsure) => Ok(None),
        Err(Stop::Unset) => Err(MemoryError::Unset),
        Err(Stop::Unparsable(key)) => Err(MemoryError::Unparsable { key }),
        Err(Stop::Invalid(key, explanation)) => Err(MemoryError::Misfit {
            key: Some(key),
            explanation,
            minimum_process_size: None,
        }),
        Err(Stop::Misfit(misfit)) => {
            let least = Settings::read(role, flink_major, get)
                .ok()
                .and_then(minimum_process_size);
            // When no process size helps, the process size is not to blame.
            let key = culprit(role, flink_major, get).or_else(|| {
                suspects(role, flink_major, get)
                    .next()
                    .filter(|_| least.is_none())
            });
            Err(MemoryError::Misfit {
                key,
                explanation: misfit.to_string(),
                minimum_process_size: least,
            })
        }
    }
}

fn lay_out(
    role: Role,
    flink_major: u32,
    get: &dyn Fn(&str) -> Option<String>,
) -> Result<Option<u64>, Stop> {
    let settings = Settings::read(role, flink_major, get)?;
    let heap = layout::fit(&settings)?;
    Ok(if settings.flink.is_some() { None } else { heap })
}

/// The keys that are set, apart from the process size.
fn suspects(
    role: Role,
    flink_major: u32,
    get: &dyn Fn(&str) -> Option<String>,
) -> impl Iterator<Item = &'static str> {
    settings::part_keys(role, flink_major).filter(move |key| get(key).is_some())
}

/// The first key without which everything fits.
fn culprit(
    role: Role,
    flink_major: u32,
    get: &dyn Fn(&str) -> Option<String>,
) -> Option<&'static str> {
    suspects(role, flink_major, get).find(|&suspect| {
        lay_out(role, flink_major, &|key| {
            if key == suspect { None } else { get(key) }
        })
        .is_ok()
    })
}

/// Sizes are first too small, then fit, then are too large, so bisection finds the first that is
/// not too small.
fn minimum_process_size(settings: Settings) -> Option<u64> {
    let fit = |mib| {
        layout::fit(&Settings {
            process: Some(mib * MIB),
            ..settings
        })
    };
    let (mut low, mut high) = (0, LARGEST_SUGGESTION_MIB);
    while low < high {
        let middle = low.midpoint(high);
        match fit(middle) {
            Err(Stop::Misfit(misfit)) if !misfit.is_surplus() => low = middle + 1,
            _ => high = middle,
        }
    }
    fit(low).is_ok().then_some(low * MIB)
}
