//! Compares a job's parallelism with `pipeline.max-parallelism`.

use crate::{engine::rules::prelude::*, flink::job};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "job/max-parallelism",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "A job's parallelism is above `pipeline.max-parallelism`. Flink refuses the job, unless its \
                       code sets either itself.",
        fix: "Lower the parallelism, and keep the maximum that the job was deployed with. No checkpoint or \
              savepoint can be restored with another maximum, so the job could start only by losing its state.",
    },
    kinds: JOBS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    // In reactive mode the job takes the slots that there are, up to its maximum.
    if !spec.has_job() || (job::is_reactive(spec) && spec.kind != Kind::SessionJob) {
        return;
    }
    let maximum = spec
        .conf
        .value(&["pipeline.max-parallelism"])
        .and_then(|text| text.parse::<u64>().ok());
    if let (Some((parallelism, field)), Some(maximum @ 1..)) = (job::parallelism(spec), maximum)
        && parallelism > maximum
    {
        let source = if field == field::PARALLELISM {
            ""
        } else {
            ", replicas times slots,"
        };
        let message = format!(
            "The parallelism of {parallelism}{source} is above the `pipeline.max-parallelism` of {maximum}. Flink would \
             refuse the job, unless its code sets either itself."
        );
        report.at(spec.path(field), message);
    }
}
