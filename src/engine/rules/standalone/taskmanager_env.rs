//! Reads `containerized.taskmanager.env.*`, for an operator that is known to be old.

use crate::{engine::rules::prelude::*, flink::release};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "standalone/taskmanager-env",
        severity: Severity::Warn,
        basis: Basis::Operator,
        cause: "Operators up to 1.7 do not give standalone TaskManagers the variables of \
                       `containerized.taskmanager.env.*`.",
        fix: "Set the variable in `taskManager.podTemplate`, or use operator 1.8 or later.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    if spec.is_native() || !workload.operator_does(release::DROPS_STANDALONE_TASK_MANAGER_ENV) {
        return;
    }
    for key in spec
        .conf
        .own
        .keys()
        .filter(|key| key.starts_with("containerized.taskmanager.env."))
    {
        report.at(spec.option_path(key), "In standalone mode operators up to 1.7 ignore this option, so the TaskManagers would not get the variable.");
    }
}
