//! The audit's Events have no part of a planted secret. `tests/it/secrets.rs` looks at the other outputs.

use harness::secrets::{leaks, planted};
use serde_json::json;

use super::{config, resource, verdict};
use crate::engine::{Request, audit};

#[test]
fn no_event_repeats_a_secret() {
    let case = json!({"level": "baseline"});
    let config = config(&case);
    let mut notes = Vec::new();
    for resource in planted()
        .into_iter()
        .filter_map(|object| resource(object).ok())
    {
        let verdict = verdict(&case, Request::observing(&resource), &config);
        let faults = audit::faults(&verdict, false);
        notes.extend(faults.into_iter().filter_map(|fault| fault.note));
    }
    assert!(notes.len() > 200, "{}", notes.len());
    assert_eq!(leaks(&notes.join("\n")), [""; 0]);
}
