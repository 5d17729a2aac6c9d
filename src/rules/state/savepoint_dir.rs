//! Reads the savepoint folder, and the four things that need one.

use crate::{
    flink::configuration::SAVEPOINT_DIR,
    rules::{Basis, Case, Check, JOBS, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "state/savepoint-dir",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "No savepoint folder is set for savepoint upgrades, a savepoint nonce, periodic savepoints or \
                a maximum checkpoint age.",
        fix: "Set `state.savepoints.dir`.",
    },
    kinds: JOBS,
    run,
};

const PERIODIC: &str = "kubernetes.operator.periodic.savepoint.interval";
const MAX_AGE: &str = "kubernetes.operator.job.upgrade.last-state.max.allowed.checkpoint.age";

fn run(case: &Case, report: &mut Report) {
    let resource = case.resource;
    let Some(job) = case.configured_job().filter(|_| case.folder(SAVEPOINT_DIR).is_none()) else { return };
    let (path, what, doubt) = if job["upgradeMode"] == "savepoint" {
        (resource.path("job.upgradeMode"), "A `savepoint` upgrade", None)
    } else if !job["savepointTriggerNonce"].is_null() {
        (resource.path("job.savepointTriggerNonce"), "A savepoint trigger", None)
    } else if resource.conf.get(PERIODIC).is_some() {
        (resource.option_path(PERIODIC), "A periodic savepoint", None)
    } else if let Some(doubt) = resource.conf.get(MAX_AGE).and(case.since(5)) {
        (resource.option_path(MAX_AGE), "A maximum checkpoint age", doubt)
    } else {
        return;
    };
    let message =
        format!("{what} needs a savepoint folder and none is set, so the operator would refuse it.");
    report.at(path, message).doubt(case.unless_in_defaults()).doubt(doubt);
}
