//! Reads the keys of `flinkConfiguration`, where the CRD takes anything.

use crate::{engine::rules::prelude::*, json::Lenient};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "config/misplaced",
        severity: Severity::Warn,
        basis: Basis::Object,
        cause: "A field of the spec is indented under `flinkConfiguration`, where it has no effect.",
        fix: "Move it up, beside `flinkConfiguration`.",
    },
    kinds: JOBS,
    run,
};

const FIELDS: [&str; 11] = [
    "flinkConfiguration",
    "flinkVersion",
    "image",
    "imagePullPolicy",
    "ingress",
    "jobManager",
    "logConfiguration",
    "podTemplate",
    "restartNonce",
    "serviceAccount",
    "taskManager",
];
const LOG_FILES: [&str; 2] = ["log4j-console.properties", "logback-console.xml"];

fn run(workload: &Workload, report: &mut Report) {
    for (key, value) in workload.spec.get(field::FLINK_CONFIGURATION).entries() {
        // Options such as `job.autoscaler.enabled` may nest under `job` too.
        if FIELDS.contains(&key) || (key == "job" && value.get("jarURI").is_some()) {
            let message =
                format!("`{key}` is a field of the spec, and has no effect as a Flink option.");
            report.at(
                workload.spec.path(field::FLINK_CONFIGURATION).key(key),
                message,
            );
        } else if LOG_FILES.contains(&key) {
            let message = format!("`{key}` is a file, and has no effect as a Flink option.");
            report
                .at(
                    workload.spec.path(field::FLINK_CONFIGURATION).key(key),
                    message,
                )
                .fix("Move it under `logConfiguration`.");
        }
    }
}
