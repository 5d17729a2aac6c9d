//! Reads the path in an application's `job.jarURI`, if the jar is in the pod.

use crate::{engine::rules::prelude::*, flink::job, text::quoted_part};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "job/jar-path",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "A `local:` or `file:` jar is written with two slashes, which makes its first directory a \
                       host's name, or has no path at all.",
        fix: "Write three slashes and an absolute path: `local:///opt/flink/usrlib/NAME.jar`.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let Some(jar) = spec
        .string(field::JAR_URI)
        .filter(|_| !job::is_python(spec))
    else {
        return;
    };
    let (scheme, rest) = jar.split_once(':').unwrap_or((jar, ""));
    let is_in_pod = matches!(scheme, "local" | "file");
    let host = rest
        .strip_prefix("//")
        .and_then(|rest| rest.split('/').next())
        .unwrap_or_default();
    let problem = if is_in_pod && !matches!(host, "" | "localhost") {
        format!(
            "After two slashes, {} is a host's name and no part of the path",
            quoted_part(host, jar)
        )
    } else if jar.is_empty() || (is_in_pod && !rest.starts_with('/')) {
        "This URI has no absolute path".into()
    } else {
        return;
    };
    report.at(
        spec.path(field::JAR_URI),
        format!("{problem}, so the JobManager would not find the jar."),
    );
}
