//! Reads both roles' `replicas`, and `job.parallelism`.

use crate::{engine::rules::prelude::*, flink::Role};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "size/replicas",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "Replicas or the parallelism are below 1. An unset parallelism counts as 0, unless \
                `taskManager.replicas` is set.",
        fix: "Set it to 1 or more. To stop a job, use `job.state: suspended`, which loses its state unless \
              `upgradeMode` is `savepoint` or `last-state`.",
    },
    kinds: JOBS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    for field in Role::BOTH.map(field::replicas) {
        if let Some(replicas @ ..1) = spec.get(field).as_i64() {
            report.at(
                spec.path(field),
                format!("The operator refuses {replicas} replicas."),
            );
        }
    }
    let parallelism = spec.get(field::PARALLELISM);
    let is_too_low = parallelism.is_null()
        || parallelism
            .as_i64()
            .is_some_and(|parallelism| parallelism < 1);
    if is_too_low && workload.has_configured_job() && !spec.has(field::TASK_MANAGER_REPLICAS) {
        report.at(
            spec.path(field::PARALLELISM),
            "The parallelism is unset or below 1, so the operator would refuse it.",
        );
    }
}
