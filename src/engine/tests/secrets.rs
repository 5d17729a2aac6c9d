//! The audit's Events have no part of a planted secret. `tests/it/secrets.rs` looks at the other outputs.

use harness::secrets::{leaks, planted};
use serde_json::json;

use super::{config, context, facts, resource};
use crate::engine::{Admission, Change, Intent, audit, policy::Caller};

#[test]
fn no_event_repeats_a_secret() {
    let case = json!({"level": "baseline"});
    let (config, context) = (config(&case), context(&case));
    let mut notes = Vec::new();
    for resource in planted()
        .into_iter()
        .filter_map(|object| resource(object).ok())
    {
        let change = Change::new(
            &resource,
            Intent::Observe,
            config.operators.releases("flink"),
        );
        let admission = Admission::prepare(&change, &context, &config);
        let verdict = admission.evaluate(&facts(&case, &admission), Caller::default(), Vec::new());
        let faults = audit::faults(&verdict, false);
        notes.extend(faults.into_iter().filter_map(|fault| fault.note));
    }
    assert!(notes.len() > 200, "{}", notes.len());
    assert_eq!(leaks(&notes.join("\n")), [""; 0]);
}
