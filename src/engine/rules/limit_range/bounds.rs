//! Applies the namespace's LimitRanges to both pods, as injection will leave them.

use crate::{
    engine::rules::{pods, prelude::*},
    kubernetes::capacity::limit_violations,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "limit-range/bounds",
        severity: Severity::Deny,
        basis: Basis::Cluster,
        cause: "With a LimitRange's defaults applied, a container or a pod is outside its minimum, its maximum or \
                its ratio of limit to request.",
        fix: "Change the container's resources, or the LimitRange.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let capacity = &workload.context.capacity;
    if capacity.limit_ranges.is_empty() {
        return;
    }
    pods::report(workload, report, |pod| {
        let demand = capacity.demand(&pod.pod.object);
        let violations = limit_violations(&demand, &capacity.limit_ranges);
        pods::refusals(workload, pod, violations)
    });
}
