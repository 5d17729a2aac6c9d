//! Reads an application's `job.jarURI` as the operator does. It may hold a token, so it is not
//! repeated.

use crate::{engine::rules::prelude::*, flink::uri};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "job/jar-uri",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "An application's `jarURI` is not a URI, or has no scheme in standalone mode. The operator \
                       fails on it, and deploys nothing.",
        fix: "Write `local:///PATH` for a jar in the image, and percent-encode spaces and other special \
                     characters.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let Some(jar) = spec.string(field::JAR_URI) else {
        return;
    };
    let problem = if !uri::is_java_uri(jar) {
        "This is not a valid URI"
    } else if !spec.is_native() && uri::scheme(jar).is_none() {
        "In standalone mode a jar's URI needs a scheme"
    } else {
        return;
    };
    report.at(
        spec.path(field::JAR_URI),
        format!("{problem}, so the operator would fail to deploy the job."),
    );
}
