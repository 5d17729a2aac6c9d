//! Reads a session job's `job`.

use crate::engine::rules::prelude::*;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "session-job/no-job",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "A FlinkSessionJob has no `job`.",
        fix: "Add `job`, with its `jarURI` and `parallelism`.",
    },
    kinds: &[Kind::SessionJob],
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    if !workload.spec.has_job() {
        report.at(
            workload.spec.path(field::JOB),
            "There is no job, so the operator would refuse it.",
        );
    }
}
