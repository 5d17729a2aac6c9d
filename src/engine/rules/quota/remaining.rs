//! Compares a job with what others have left of a ResourceQuota, by its `status.used`.

use super::usage::{self, Usage};
use crate::engine::rules::prelude::*;
use crate::kubernetes::quantity::Quantity;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "quota/remaining",
        severity: Severity::Warn,
        basis: Basis::Cluster,
        cause: "The job fits a ResourceQuota, but not into what other pods have left of it. An update gets back \
                what the job holds now.",
        fix: "Make room in the namespace, or raise the quota.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let usages = usage::of(workload);
    let left = |usage: &Usage, held| {
        let by_others = usage.line.used.saturating_sub(held).max(Quantity::ZERO);
        usage
            .line
            .hard
            .saturating_sub(by_others)
            .max(Quantity::ZERO)
    };
    let is_short =
        |usage: &Usage, held| usage.whole() > left(usage, held) && usage.whole() <= usage.line.hard;
    if workload.spec.is_suspended() || !usages.iter().any(|usage| is_short(usage, Quantity::ZERO)) {
        return;
    }
    let deployed = workload.deployed().map_or_else(Vec::new, |(spec, pods)| {
        usage::of_pods(&spec, pods.each_ref(), &workload.context.capacity)
    });
    for (index, usage) in usages.iter().enumerate() {
        let held = deployed.get(index).map_or(Quantity::ZERO, Usage::whole);
        if is_short(usage, held) {
            let message = format!(
                "The job needs {usage}. {}, of which others have left {}, so it would have to wait for room.",
                usage.allowance(),
                left(usage, held)
            );
            let fields = [field::TASK_MANAGER_REPLICAS, field::PARALLELISM];
            report.at(workload.spec.path_of_first(fields), message);
        }
    }
}
