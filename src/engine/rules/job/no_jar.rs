//! Reads a native application's `job.jarURI`. The operator's own Flink client needs one, whatever
//! the job's release is.

use crate::{engine::rules::prelude::*, flink::job};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "job/no-jar",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "A native application that is not a Python job names no jar. The operator fails on it, and \
                       deploys nothing.",
        fix: "Set `job.jarURI`. For a jar that is already on the class path, name it all the same: \
                     `local:///opt/flink/lib/NAME.jar`.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let has_jar = spec.has(field::JAR_URI) || spec.conf.value(&["pipeline.jars"]).is_some();
    if spec.has_job() && spec.is_native() && !has_jar && !job::is_python(spec) {
        report
            .at(
                spec.path(field::JAR_URI),
                "A native application needs a jar, so the operator would fail to deploy this one.",
            )
            .doubt(workload.doubt_about_defaults())
            .doubt(workload.doubt_about_vendor());
    }
}
