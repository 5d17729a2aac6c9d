//! Reads a native application's `job.jarURI`, and its Flink version.

use crate::{
    flink::FlinkVersion,
    flink::Role,
    flink::image::OfficialTag,
    flink::uri,
    json::Lenient,
    rules::{Basis, CLUSTERS, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "job/remote-jar",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "A native application's jar is remote, and Flink fetches one only from 1.19. On an image that \
                is not an official one this is a warning, since vendors' builds may fetch it.",
        fix: "Put the jar in the image, or fetch it in an init container, and write `local:///PATH`. Or \
                move to Flink 1.19.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(case: &Case, report: &mut Report) {
    let resource = case.resource;
    let Some(job) = resource.job().filter(|_| resource.is_native()) else { return };
    let is_remote = job["jarURI"].as_str().and_then(uri::scheme).is_some_and(|scheme| scheme != "local");
    // A Python job's jar is only a placeholder.
    let is_python = job["entryClass"].as_str().is_some_and(|class| class.contains("Python"))
        || job["args"]
            .items()
            .iter()
            .any(|arg| matches!(arg.as_str(), Some("-py" | "--python" | "-pym" | "--pyModule")));
    let official = resource.image(Role::JobManager).and_then(OfficialTag::of).and_then(OfficialTag::version);
    if is_remote
        && !is_python
        && official.or(resource.version).is_some_and(|version| version < FlinkVersion(1, 19))
    {
        report
            .at(
                resource.path("job.jarURI"),
                "Flink before 1.19 runs only a `local://` jar, so the JobManager would exit.",
            )
            .doubt(official.is_none().then_some("A vendor's build may fetch it."));
    }
}
