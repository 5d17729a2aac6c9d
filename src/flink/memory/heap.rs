//! A process size that leaves enough for the heap.

use super::{LARGEST_SUGGESTION_MIB, layout, settings::Settings};
use crate::flink::{role::Role, size::MIB};

/// The heap that a suggested size leaves. Flink's own default configuration gives a TaskManager's
/// tasks 384m.
const AMPLE: u64 = 256 * MIB;
/// Suggestions are multiples of this, which are easier to read and to plan with.
const STEP_MIB: u64 = 256;

/// A process size that works with the other settings unchanged, and leaves room for a job. None if
/// no size works.
pub fn suggested_size(
    role: Role,
    flink_major: u32,
    get: &dyn Fn(&str) -> Option<String>,
) -> Option<u64> {
    let settings = Settings::read(role, flink_major, get).ok()?;
    let minimum = super::minimum_process_size(settings)?;
    let fit = |mib| {
        layout::fit(&Settings {
            process: Some(mib * MIB),
            ..settings
        })
    };
    let is_ample =
        |heap: Option<u64>| settings.flink.is_some() || heap.is_none_or(|heap| heap >= AMPLE);
    let steps = (minimum / MIB).div_ceil(STEP_MIB)..=LARGEST_SUGGESTION_MIB / STEP_MIB;
    // Where the parts are set by hand, only a narrow range of sizes fits, and it may hold no round
    // one.
    let mut fitting = steps
        .map(|step| step * STEP_MIB)
        .map_while(|mib| Some((mib, fit(mib).ok()?)));
    Some(
        fitting
            .find(|(_, heap)| is_ample(*heap))
            .map_or(minimum, |(mib, _)| mib * MIB),
    )
}
