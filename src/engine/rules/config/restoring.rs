//! The options that a deployed job needs unchanged to get its state back.

use crate::flink::configuration::HA_TYPE;

/// `fix` tells the user to set the option `key`. If another value could cost a job its state, this
/// adds a line that says so.
pub fn with_caution(fix: &str, key: &str) -> String {
    let consequence = match key {
        "pipeline.max-parallelism" => "With another maximum, its state cannot be restored.",
        "state.backend" | "state.backend.type" => {
            "Another backend can restore its state only from a canonical savepoint."
        }
        _ if HA_TYPE.contains(&key) => "With another type, a `last-state` upgrade finds no state.",
        _ => return fix.into(),
    };
    format!(
        "{fix}\nFor a deployed job, give it the value that the job runs with now. {consequence}"
    )
}
