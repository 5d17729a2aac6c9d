//! Compares all of a job's pods with each `hard` limit of a ResourceQuota.

use super::usage;
use crate::engine::rules::prelude::*;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "quota/job",
        severity: Severity::Warn,
        basis: Basis::Cluster,
        cause: "The whole job exceeds a ResourceQuota. It runs only if its code, or an adaptive scheduler, uses \
                fewer TaskManagers. A blue-green deployment needs room for two jobs while it switches.",
        fix: "Lower the parallelism, give each TaskManager more slots, or raise the quota.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    for usage in usage::of(workload) {
        let hard = usage.line.hard;
        let consequence = if usage.minimum() > hard {
            continue;
        } else if usage.whole() > hard {
            "so some of its pods would be refused"
        } else if spec.kind == Kind::BlueGreen && usage.whole().times(2) > hard {
            "so a switch, which runs it twice, could not finish"
        } else {
            continue;
        };
        report.at(
            spec.path_of_first([field::TASK_MANAGER_REPLICAS, field::PARALLELISM]),
            format!(
                "The job needs {usage}, and {}, {consequence}.",
                usage.allowance()
            ),
        );
    }
}
