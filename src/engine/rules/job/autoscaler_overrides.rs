//! Reads the autoscaler's switches, for an application on Flink 2.

use crate::engine::rules::prelude::*;
use crate::flink::configuration::AUTOSCALER;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "job/autoscaler-overrides",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "The autoscaler is on for an application on Flink 2. Flink 2.0.0 and 2.2.1 do not apply its \
                       parallelisms when the job is submitted, and no release is known to fix that.",
        fix: "After a redeploy, compare the job's parallelisms with the autoscaler's. With \
                     `jobmanager.scheduler: adaptive` it rescales without one.",
    },
    kinds: CLUSTERS,
    run,
};

const SCALING: &[&str] = &[
    "job.autoscaler.scaling.enabled",
    "kubernetes.operator.job.autoscaler.scaling.enabled",
];

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let scales =
        spec.has_job() && spec.conf.is(AUTOSCALER, "true") && !spec.conf.is(SCALING, "false");
    if let Some((key, _)) = spec.conf.find(AUTOSCALER)
        && scales
        && spec.version.is_some_and(|version| version.0 >= 2)
    {
        let message = "Flink 2.0.0 and 2.2.1 are known to ignore the autoscaler's parallelisms when an application is \
                       submitted, so a redeploy would put the job back to the parallelism in its spec.";
        report.at(spec.option_path(key), message);
    }
}
