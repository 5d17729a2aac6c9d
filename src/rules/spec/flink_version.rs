//! Reads `flinkVersion`.

use crate::{
    flink::FlinkVersion,
    rules::{Basis, CLUSTERS, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "spec/flink-version",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "`flinkVersion` is unset, malformed, or below 1.15, which operators from 1.7 do not run.",
        fix: "Write the image's Flink version, 1.15 or later, in the form `v1_20`.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(case: &Case, report: &mut Report) {
    let path = || case.resource.path("flinkVersion");
    match case.resource.version {
        None => {
            report.at(path(), "No Flink version such as `v1_20` is given, so the operator would refuse it.");
        }
        Some(version) if version < FlinkVersion(1, 15) => {
            if let Some(doubt) = case.since(7) {
                report.at(path(), format!("The operator no longer runs {version}.")).doubt(doubt);
            }
        }
        Some(_) => {}
    }
}
