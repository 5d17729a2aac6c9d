//! What the rules on a job's state across an update share.

use serde_json::Value;

use super::{Report, Workload};
use crate::{
    engine::{change::Intent, finding::Doubt},
    flink::{
        Kind, field,
        upgrade::{Reason, Setting, State, is_stateful},
    },
};

/// The job's spec as it is stored, if this updates a job that the operator has deployed.
pub fn stored_job<'a>(workload: &Workload<'a>) -> Option<&'a Value> {
    match workload.change.intent {
        Intent::Update { stored }
            if workload.change.history.is_some() && workload.spec.has_job() =>
        {
            Some(stored.kind.job_spec(&stored.spec))
        }
        _ => None,
    }
}

/// Whether this update stops keeping a job's state, or carries that out for an earlier update that
/// restarted nothing.
pub fn gives_up_state(workload: &Workload) -> bool {
    let (Some(stored), Some(history)) = (stored_job(workload), &workload.change.history) else {
        return false;
    };
    let last = workload.spec.kind.job_spec(&history.reconciled);
    let has_no_state = field::STATE.of(last) == "suspended" && !is_stateful(last);
    if is_stateful(workload.spec.value) || has_no_state {
        return false;
    }
    // The operator records `savepoint` for any job that it starts from `initialSavepointPath`.
    let may_be_the_operators = workload.spec.kind != Kind::BlueGreen
        && field::UPGRADE_MODE.of(last) == "savepoint"
        && !field::INITIAL_SAVEPOINT.of(last).is_null();
    let was_stateful = is_stateful(last) && !may_be_the_operators;
    is_stateful(stored) || (was_stateful && workload.prediction().state == State::Empty)
}

/// Whether a job's owner has written `stateless`, in this update or in the stored spec.
pub fn says_stateless(workload: &Workload) -> bool {
    let mut specs = [workload.spec.value]
        .into_iter()
        .chain(stored_job(workload));
    specs.any(|spec| field::UPGRADE_MODE.of(spec) == "stateless")
}

pub fn report_mismatch(workload: &Workload, setting: Setting, report: &mut Report) {
    for reason in &workload.prediction().reasons {
        if let Reason::Mismatch(mismatch) = reason
            && mismatch.setting == setting
        {
            report
                .at(mismatch.path.clone(), &mismatch.message)
                .doubt(mismatch.doubt.map(Doubt::Particular));
        }
    }
}
