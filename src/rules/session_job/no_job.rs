//! Reads a session job's `job`.

use crate::{
    flink::Kind,
    rules::{Basis, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "session-job/no-job",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "A FlinkSessionJob has no `job`.",
        fix: "Add `job`, with its `jarURI` and `parallelism`.",
    },
    kinds: &[Kind::SessionJob],
    run,
};

fn run(case: &Case, report: &mut Report) {
    if case.resource.job().is_none() {
        report.at(case.resource.path("job"), "There is no job, so the operator would refuse it.");
    }
}
