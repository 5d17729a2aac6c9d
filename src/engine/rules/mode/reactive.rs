//! Reads `scheduler-mode`, `mode`, and whether there is a job.

use crate::{
    engine::rules::{Basis, CLUSTERS, Check, Report, Rule, Severity, Workload},
    flink::job,
};

pub(in crate::engine::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "mode/reactive",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "Reactive mode is asked for, and the cluster is not a standalone application. The JobManager \
                       exits.",
        fix: "Set `mode: standalone` on an application. To rescale in native mode, remove this option and \
                     use `jobmanager.scheduler: adaptive` with the autoscaler.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    if !job::is_reactive(spec) || (spec.has_job() && !spec.is_native()) {
        return;
    }
    let cluster = if spec.has_job() {
        "is in native mode"
    } else {
        "is a session cluster"
    };
    let message = format!(
        "Flink has reactive mode only for a standalone application. This {cluster}, so the JobManager would exit."
    );
    report.at(spec.option_path(job::SCHEDULER_MODE), message);
}
