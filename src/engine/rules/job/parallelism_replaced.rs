//! Compares `job.parallelism` with `taskManager.replicas`, which wins.

use crate::{engine::rules::prelude::*, flink::job};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "job/parallelism-replaced",
        severity: Severity::Warn,
        basis: Basis::Operator,
        cause: "`taskManager.replicas` is set, so the operator ignores `job.parallelism` and uses replicas \
                       times slots, which is another number.",
        fix: "Remove `taskManager.replicas` or `job.parallelism`, or make them agree.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let count = |field| spec.get(field).as_u64().filter(|count| *count > 0);
    let (Some(stated), Some(replicas), Some(slots)) = (
        count(field::PARALLELISM),
        count(field::TASK_MANAGER_REPLICAS),
        job::slots(spec),
    ) else {
        return;
    };
    let actual = replicas.saturating_mul(slots);
    let doubt = workload
        .doubt_about_defaults()
        .filter(|_| spec.conf.get(job::SLOTS).is_none());
    let unknown_slots_may_agree = doubt.is_some() && stated.is_multiple_of(replicas);
    if actual != stated && !unknown_slots_may_agree {
        let message = format!(
            "The operator ignores this field when `taskManager.replicas` is set. The job would run with a parallelism \
             of {actual}, which is replicas times slots, and not {stated}."
        );
        report
            .at(spec.path(field::PARALLELISM), message)
            .doubt(doubt);
    }
}
