//! Reads the keys of `logConfiguration`.

use crate::{
    finding::Quoted,
    json::Lenient,
    rules::{Basis, CLUSTERS, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "config/log-files",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "`logConfiguration` names a file that Flink's pods do not read.",
        fix: "Name it `log4j-console.properties` or `logback-console.xml`.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(case: &Case, report: &mut Report) {
    for (file, _) in case.resource.spec["logConfiguration"].entries() {
        if !matches!(file, "log4j-console.properties" | "logback-console.xml") {
            let message = format!(
                "{} is not one of the two console files, so the operator would refuse it.",
                Quoted(file)
            );
            report.at(case.resource.path("logConfiguration").key(file), message);
        }
    }
}
