//! Compares `flinkVersion` with an official image's tag.

use crate::{
    flink::Role,
    flink::image::OfficialTag,
    rules::{Basis, CLUSTERS, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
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

fn run(case: &Case, report: &mut Report) {
    let in_image =
        case.resource.image(Role::JobManager).and_then(OfficialTag::of).and_then(OfficialTag::version);
    if let (Some(stated), Some(actual)) = (case.resource.version, in_image)
        && stated != actual
    {
        let message = format!(
            "It says {stated} and the image holds {actual}, so Flink would be configured for the wrong release."
        );
        report.at(case.resource.path("flinkVersion"), message);
    }
}
