//! Compares `flinkVersion` with an official image's tag.

use crate::{
    engine::rules::{Basis, CLUSTERS, Check, Report, Rule, Severity, Workload},
    flink::{Role, field, image::OfficialTag},
};

pub(in crate::engine::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "spec/image-version",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "An official image holds another Flink release than `flinkVersion` says. The operator writes \
                the configuration, and calls the REST API, for the wrong one.",
        fix: "Make `flinkVersion` and the image agree.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let in_image = workload.image(Role::JobManager).and_then(OfficialTag::of).and_then(OfficialTag::version);
    if let (Some(stated), Some(actual)) = (workload.spec.version, in_image)
        && stated != actual
    {
        let message = format!(
            "`flinkVersion` is {stated} and the image holds {actual}, so Flink would be configured for the wrong release."
        );
        report.at(workload.spec.path(field::FLINK_VERSION), message);
    }
}
