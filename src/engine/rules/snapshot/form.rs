//! Reads a snapshot's `savepoint`, `checkpoint` and `jobReference`.

use crate::engine::rules::prelude::*;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "snapshot/form",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "A snapshot is neither or both of a savepoint and a checkpoint, or names no job.",
        fix: "Set one of `savepoint: {}` and `checkpoint: {}`, and a `jobReference` with its `kind` and \
                `name`.",
    },
    kinds: &[Kind::Snapshot],
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    if spec.has(field::SAVEPOINT) == spec.has(field::CHECKPOINT) {
        report.at(
            spec.root(),
            "The operator refuses a snapshot that is not exactly one of a savepoint and a checkpoint.",
        );
    }
    if !spec.has(field::JOB_REFERENCE) && spec.get(field::SAVEPOINT_EXISTS) != true {
        report.at(
            workload.spec.path(field::JOB_REFERENCE),
            "No job is named, so the operator would refuse it.",
        );
    }
}
