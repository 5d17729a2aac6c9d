//! Reads `flinkVersion`.

use crate::{
    engine::rules::{Basis, CLUSTERS, Check, Report, Rule, Severity, Workload},
    flink::{FlinkVersion, field, release},
};

pub(in crate::engine::rules) static CHECK: Check = Check {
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

fn run(workload: &Workload, report: &mut Report) {
    let path = || workload.spec.path(field::FLINK_VERSION);
    match workload.spec.version {
        None => {
            report.at(path(), "No Flink version such as `v1_20` is given, so the operator would refuse it.");
        }
        Some(version)
            if version < FlinkVersion(1, 15) && workload.operator_may(release::REFUSES_FLINK_BEFORE_1_15) =>
        {
            let doubt = workload.doubt_about_release(release::REFUSES_FLINK_BEFORE_1_15);
            report.at(path(), format!("The operator no longer runs {version}.")).doubt(doubt);
        }
        Some(_) => {}
    }
}
