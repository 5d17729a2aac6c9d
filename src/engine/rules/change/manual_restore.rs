//! Reads the stored job's status, for signs that the operator no longer applies its spec.

use crate::{
    engine::rules::{prelude::*, updates},
    flink::{
        release,
        upgrade::{Effect, Reason, is_stateful},
    },
    text::Quoted,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "change/manual-restore",
        severity: Severity::Warn,
        basis: Basis::Object,
        cause: "The operator has lost track of a job's state, as after a failed restore. It applies no update, not even \
                a revert, until the job is restored manually.",
        fix: "Correct the spec, name the newest snapshot in `initialSavepointPath`, and set a new \
              `savepointRedeployNonce`. Any state after that snapshot is lost.",
    },
    kinds: JOBS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let (Some(_), Some(history)) = (updates::stored_job(workload), &workload.change.history) else {
        return;
    };
    let (spec, prediction) = (&workload.spec, workload.prediction());
    let stays_lost = prediction.effect == Effect::None
        && history.status.has_lost_the_job()
        && is_stateful(spec.value)
        && !spec.is_suspended();
    if !stays_lost && !prediction.reasons.contains(&Reason::NeedsManualRestore) {
        return;
    }
    let newest = match history.status.last_snapshot() {
        Some(path) => format!("The status names {}, but the checkpoint directory may hold a newer snapshot.", Quoted(path)),
        None => "Look for the newest snapshot in the checkpoint directory, or after `Restoring job` in the JobManager's log.".into(),
    };
    let finding = report.at(
        spec.path(field::JOB),
        format!("{} {newest}", Reason::NeedsManualRestore),
    );
    if !workload.operator_may(release::REDEPLOYS_FROM_SAVEPOINT) {
        finding.fix(
            "Delete the resource, and create it again with the newest snapshot in `initialSavepointPath`. Any state after \
             that snapshot is lost.",
        );
    }
}
