//! Reads a snapshot's `savepoint`, `checkpoint` and `jobReference`.

use crate::{
    flink::Kind,
    json::Lenient,
    path::FieldPath,
    rules::{Basis, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "snapshot/form",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "A snapshot is neither or both of a savepoint and a checkpoint, or names no job.",
        fix: "Set one of `savepoint: {}` and `checkpoint: {}`, and a `jobReference` with its `kind` and \
                `name`.",
    },
    kinds: &[Kind::Snapshot],
    run,
};

fn run(case: &Case, report: &mut Report) {
    let spec = case.resource.spec;
    if spec["savepoint"].is_null() == spec["checkpoint"].is_null() {
        report.at(
            FieldPath::of("spec"),
            "The operator refuses a snapshot that is not exactly one of a savepoint and a checkpoint.",
        );
    }
    if spec["jobReference"].is_null() && spec.at("savepoint.alreadyExists") != true {
        report.at(case.resource.path("jobReference"), "No job is named, so the operator would refuse it.");
    }
}
