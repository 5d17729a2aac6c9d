//! Reads `job.upgradeMode` and the status of a resource that is being deleted.

use crate::{
    engine::{finding::Finding, resource::Resource, rules::prelude::*},
    flink::upgrade::{History, is_stateful},
    path::FieldPath,
    text::Quoted,
};

pub static RULE: Rule = Rule {
    id: "change/deletion",
    severity: Severity::Warn,
    basis: Basis::Object,
    cause: "A stateful job is deleted, and with it the operator's record of where its state is. A deletion is never \
            denied.",
    fix: "To create the job again with its state, name its newest savepoint or retained checkpoint in \
          `initialSavepointPath`. Any state after that snapshot is lost.",
};

pub fn check(stored: &Resource) -> Option<Finding> {
    if !is_stateful(stored.kind.job_spec(&stored.spec)) || stored.metadata.is_being_deleted() {
        return None;
    }
    // A job that was never deployed has no state.
    let history = History::of(
        &stored.status,
        stored.last_reconciled_spec().map(Into::into),
    )?;
    let snapshot = match history.status.last_snapshot() {
        Some(path) => format!("Its last recorded snapshot is {}.", Quoted(path)),
        None => "Its status names no snapshot.".into(),
    };
    let message = format!(
        "This job is stateful, and would not find its state if it were created again. {snapshot}"
    );
    Some(RULE.at(FieldPath::of("spec"), message))
}
