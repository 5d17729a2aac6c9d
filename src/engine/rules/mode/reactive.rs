//! Reads `scheduler-mode`, `mode`, and whether there is a job.

use crate::{engine::rules::prelude::*, flink::job};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "mode/reactive",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "Reactive mode is asked for, and the cluster is not a standalone application. The JobManager \
                       exits.",
        fix: "Remove this option, and rescale with `jobmanager.scheduler: adaptive` and the autoscaler. Only a \
              new application can take `mode: standalone`, and it loses the state unless it starts from a \
              savepoint.",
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
