//! Reads whether a blue-green deployment's template has a `job`.

use crate::engine::rules::prelude::*;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "blue-green/no-job",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "A blue-green deployment's template has no `job`. The operator fails on it, and deploys \
                       nothing.",
        fix: "Add `spec.template.spec.job`. For a session cluster, use a FlinkDeployment.",
    },
    kinds: &[Kind::BlueGreen],
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    if !workload.spec.has_job() {
        report.at(
            workload.spec.path(field::JOB),
            "A blue-green deployment needs a job, so the operator would fail to deploy this one.",
        );
    }
}
