//! Compares `flinkVersion` with the release in the image's name.

use crate::engine::rules::prelude::*;
use crate::flink::{Role, image::Release};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "spec/image-version",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "The image's name and tag give another Flink release than `flinkVersion` does. The operator writes \
                the configuration, and calls the REST API, for the wrong one.",
        fix: "Make `flinkVersion` and the image agree, on a release no older than the job runs now. An older \
              Flink may not restore its state.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let in_image = workload
        .image(Role::JobManager)
        .and_then(Release::of_image)
        .map(|release| release.version);
    if let (Some(stated), Some(actual)) = (workload.spec.version, in_image)
        && stated != actual
    {
        let message = format!(
            "`flinkVersion` is {stated} and the image's name says {actual}, so Flink would be configured for the wrong release."
        );
        report.at(workload.spec.path(field::FLINK_VERSION), message);
    }
}
