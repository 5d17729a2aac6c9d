//! Reads both roles' `replicas`, and `job.parallelism`.

use crate::{
    json::Lenient,
    rules::{Basis, Case, Check, JOBS, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "size/replicas",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "Replicas or the parallelism are below 1. An unset parallelism counts as 0, unless \
                `taskManager.replicas` is set.",
        fix: "Set it to 1 or more. To stop a job, use `job.state: suspended`.",
    },
    kinds: JOBS,
    run,
};

fn run(case: &Case, report: &mut Report) {
    let resource = case.resource;
    for field in ["jobManager.replicas", "taskManager.replicas"] {
        if let Some(replicas @ ..1) = resource.spec.at(field).as_i64() {
            report.at(resource.path(field), format!("The operator refuses {replicas} replicas."));
        }
    }
    if let Some(job) = case.configured_job().filter(|_| resource.spec.at("taskManager.replicas").is_null())
        && (job["parallelism"].is_null()
            || job["parallelism"].as_i64().is_some_and(|parallelism| parallelism < 1))
    {
        report.at(
            resource.path("job.parallelism"),
            "The parallelism is unset or below 1, so the operator would refuse it.",
        );
    }
}
