//! Reads `flinkVersion`.

use crate::{
    engine::{operator::Vendor, rules::prelude::*},
    flink::{FlinkVersion, Releases, release},
    json::Lenient,
    text::Quoted,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "spec/flink-version",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "`flinkVersion` is unset, malformed, or below 1.15, which operators from 1.7 do not run.",
        fix: "Write the image's Flink version, 1.15 or later, in the form `v1_20`.",
    },
    kinds: CLUSTERS,
    run,
};

const REFUSED_BY: Releases = release::REFUSES_FLINK_BEFORE_1_15;

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let path = || spec.path(field::FLINK_VERSION);
    match (spec.version, spec.get(field::FLINK_VERSION).text()) {
        (None, None) if workload.vendor() == Vendor::Apache => {
            report.at(
                path(),
                "`flinkVersion` is not set, so the operator would refuse it.",
            );
        }
        (None, Some(text)) => {
            let finding = report.at(
                path(),
                format!("{} is not a valid flinkVersion.", Quoted(&text)),
            );
            if let Some(meant) = FlinkVersion::guess(&text) {
                finding.fix(format!("Write `{meant}`."));
            }
        }
        (Some(version), _)
            if version < FlinkVersion(1, 15) && workload.operator_may(REFUSED_BY) =>
        {
            let message = format!(
                "Operator {REFUSED_BY} refuse Flink {}.{}.",
                version.0, version.1
            );
            report
                .at(path(), message)
                .doubt(workload.doubt_about_release(REFUSED_BY));
        }
        _ => {}
    }
}
