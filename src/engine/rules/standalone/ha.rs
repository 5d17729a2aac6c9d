//! Reads the HA type of a standalone cluster, whose JobManagers the operator tells their own
//! address on the command line.

use crate::{
    engine::rules::prelude::*,
    flink::{HighAvailability, release},
    json::Lenient,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "standalone/ha",
        severity: Severity::Warn,
        basis: Basis::Operator,
        cause: "With high availability, the operator gives a standalone JobManager its pod's address in a \
                       way that Flink does not read: up to operator 1.15 on Flink 2, and in operator 1.4 after \
                       `job.args`.",
        fix: "Use operator 1.16 or later. Native mode works too, but needs a new resource, which loses the state \
              unless it starts from a savepoint.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    if spec.is_native() || spec.conf.high_availability() == HighAvailability::Off {
        return;
    }
    if spec.version.is_some_and(|version| version.0 >= 2)
        && workload.operator_may(release::PASSES_HOST_AS_AN_OPTION)
    {
        let for_the_job = if spec.has_job() {
            ", and the job would get `--host ADDRESS` before its own arguments"
        } else {
            ""
        };
        let message = format!(
            "Operators up to 1.15 give a standalone JobManager its address in a way that Flink 2 no longer reads. It \
             would announce the Service's name as leader, which cannot tell it from a standby{for_the_job}."
        );
        report
            .at(spec.path(field::MODE), message)
            .doubt(workload.doubt_about_release(release::PASSES_HOST_AS_AN_OPTION));
    } else if !spec.get(field::ARGS).items().is_empty()
        && workload.operator_does(release::PASSES_HOST_AFTER_ARGUMENTS)
    {
        let message = "With high availability, operator 1.4 puts `--host ADDRESS` after these arguments. The job would \
                       get it, and the JobManager would not learn its own address.";
        report
            .at(spec.path(field::ARGS), message)
            .fix("Use operator 1.5 or later.");
    }
}
