//! The operator's bugs that cost a job its state or its upgrade, each with what sets it off.

use serde_json::Value;

use crate::engine::rules::prelude::*;
use crate::flink::{
    EffectiveSpec, FlinkVersion, HighAvailability, Releases, Status,
    configuration::{Names, ROLLBACK},
    release,
    upgrade::{Effect, Prediction, Reason, State, is_stateful},
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "operator/known-bug",
        severity: Severity::Warn,
        basis: Basis::Operator,
        cause: "The configured operator release has a bug that costs a job its state or its upgrade, and this resource \
                meets the bug's trigger.",
        fix: "Upgrade the operator first.",
    },
    kinds: JOBS,
    run,
};

const RESTART_FAILED: Names = &["kubernetes.operator.job.restart.failed"];
const HISTORY_SIZE: Names = &["kubernetes.operator.savepoint.history.max.count"];
const SNAPSHOT_RESOURCES: Names = &["kubernetes.operator.snapshot.resource.enabled"];

struct Bug {
    ticket: &'static str,
    releases: Releases,
    /// The patch release that has the fix, if the last of `releases` got one.
    fixed_in_patch: Option<u32>,
    is_triggered: fn(&Job) -> bool,
    consequence: &'static str,
    fix: &'static str,
}

/// What a trigger reads.
struct Job<'a> {
    spec: &'a EffectiveSpec<'a>,
    prediction: &'a Prediction,
    /// The last reconciled spec; null before the first deployment.
    last: &'a Value,
    status: &'a Status,
}

const BUGS: &[Bug] = &[
    Bug {
        ticket: "FLINK-33011",
        releases: release::until(6),
        fixed_in_patch: Some(1),
        is_triggered: |job| {
            job.restores_from_ha()
                && field::STATE.of(job.last) == "suspended"
                && job.status.job_manager_state() != "MISSING"
        },
        consequence: "deletes the HA data of a stopped job whose JobManager still exists, so the job would lose its state",
        fix: "Upgrade the operator to 1.6.1 or later first.",
    },
    Bug {
        ticket: "FLINK-33107",
        releases: release::until(6),
        fixed_in_patch: None,
        is_triggered: |job| {
            job.spec.conf.is(ROLLBACK, "true")
                && job.prediction.effect == Effect::Restart
                && !is_stateful(job.last)
        },
        consequence: "rolls back in the mode that it recorded earlier, which is `stateless` here, so a rollback of this \
                      update could lose the job's state",
        fix: "Turn rollback off for this update, or upgrade the operator to 1.7 or later first.",
    },
    Bug {
        ticket: "FLINK-35857",
        releases: release::until(9),
        fixed_in_patch: None,
        is_triggered: |job| {
            let was_upgraded = is_stateful(job.last) && job.status.last_snapshot().is_some();
            let is_upgraded_now =
                matches!(job.prediction.state, State::Savepoint | State::Checkpoint);
            job.spec.conf.is(RESTART_FAILED, "true") && !was_upgraded && !is_upgraded_now
        },
        consequence: "restarts a failed job without its checkpoint if the job has never been upgraded",
        fix: "Turn `kubernetes.operator.job.restart.failed` off, or upgrade the operator to 1.10 or later.",
    },
    Bug {
        ticket: "FLINK-37571",
        releases: release::between(11, 11),
        fixed_in_patch: None,
        is_triggered: |job| job.restores_from_ha() && job.spec.version >= Some(FlinkVersion(2, 0)),
        consequence: "leaves Flink 2's old job graph in the HA data, so the job would come back without this update",
        fix: "Use `upgradeMode: savepoint`, or upgrade the operator to 1.12.1 or later first.",
    },
    Bug {
        ticket: "FLINK-38033",
        releases: release::between(12, 12),
        fixed_in_patch: Some(1),
        is_triggered: |job| {
            let size = job
                .spec
                .conf
                .value(HISTORY_SIZE)
                .and_then(|size| size.parse().ok());
            matches!(job.prediction.effect, Effect::Restart | Effect::Suspend)
                && job.prediction.state == State::Savepoint
                && !job.spec.conf.is(SNAPSHOT_RESOURCES, "false")
                && job.status.savepoints_in_history() + 1 >= size.unwrap_or(10)
        },
        consequence: "deletes an upgrade's savepoint when the savepoint history is full, so the job could lose its state",
        fix: "Upgrade the operator to 1.12.1 or later first.",
    },
    Bug {
        ticket: "FLINK-40374",
        releases: release::between(10, 15),
        fixed_in_patch: None,
        is_triggered: |job| job.prediction.reasons.contains(&Reason::NoJobToCancel),
        consequence: "cannot redeploy a suspended session job from a savepoint, so the job would stay suspended",
        fix: "Delete the FlinkSessionJob, and create it again with this `initialSavepointPath`. Any state after that \
              savepoint is lost.",
    },
];

impl Job<'_> {
    fn restores_from_ha(&self) -> bool {
        self.spec.kind == Kind::Deployment
            && self.spec.conf.high_availability() != HighAvailability::Off
            && self.spec.get(field::UPGRADE_MODE) == "last-state"
            && matches!(self.prediction.effect, Effect::Restart | Effect::Resume)
            && self.prediction.state == State::Checkpoint
    }
}

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let history = workload.change.history.as_ref();
    for bug in BUGS {
        if !spec.releases.has_bug(bug.releases, bug.fixed_in_patch) {
            continue;
        }
        let job = Job {
            spec,
            prediction: workload.prediction(),
            last: workload
                .change
                .last_reconciled
                .as_deref()
                .unwrap_or(&Value::Null),
            status: history.map_or(&workload.change.resource.status, |history| history.status),
        };
        let has_state = is_stateful(spec.value) || spec.has(field::REDEPLOY_NONCE);
        if has_state && (bug.is_triggered)(&job) {
            let message = format!(
                "This operator release {} ({}).",
                bug.consequence, bug.ticket
            );
            report.at(spec.path(field::JOB), message).fix(bug.fix);
        }
    }
}
