//! Reads the keys of `logConfiguration`.

use crate::{engine::rules::prelude::*, json::Lenient, text::Quoted};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "config/log-files",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "`logConfiguration` names a file that Flink's pods do not read.",
        fix: "Name it `log4j-console.properties` or `logback-console.xml`.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    for (file, _) in workload.spec.get(field::LOG_CONFIGURATION).entries() {
        if !matches!(file, "log4j-console.properties" | "logback-console.xml") {
            let message = format!(
                "{} is not one of the two console files, so the operator would refuse it.",
                Quoted(file)
            );
            report.at(
                workload.spec.path(field::LOG_CONFIGURATION).key(file),
                message,
            );
        }
    }
}
