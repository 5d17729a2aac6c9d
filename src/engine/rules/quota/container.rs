//! Looks for the requests and limits that a ResourceQuota requires of every container.

use crate::engine::rules::{pods, prelude::*};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "quota/container",
        severity: Severity::Deny,
        basis: Basis::Cluster,
        cause: "A ResourceQuota counts CPU or memory, so every container must state it. One does not, and no \
                LimitRange gives a default.",
        fix: "Set the container's requests and limits.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let capacity = &workload.context.capacity;
    if capacity.quotas.is_empty() {
        return;
    }
    pods::report(workload, report, |pod| {
        let demand = capacity.demand(&pod.pod.object);
        let violations = capacity
            .quotas
            .iter()
            .flat_map(|quota| quota.unspecified(&demand));
        pods::refusals(workload, pod, violations.collect())
    });
}
