//! Reads a standalone TaskManager's CPU, for which the operator has no default.

use crate::{engine::rules::prelude::*, flink::Role};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "standalone/cpu",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "A standalone cluster gives its TaskManagers no CPU. The operator then asks for -1, which \
                       the API server refuses.",
        fix: "Give the TaskManagers a CPU, such as `cpu: 1`.",
    },
    kinds: CLUSTERS,
    run,
};

const OPTION: &[&str] = &[
    "kubernetes.taskmanager.cpu.amount",
    "kubernetes.taskmanager.cpu",
];

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let (is_stated, path) = match spec.resources(Role::TaskManager) {
        Some(resources) => (
            ["requests", "limits"]
                .iter()
                .any(|bound| !resources[bound]["cpu"].is_null()),
            spec.path(field::TASK_MANAGER_RESOURCES)
                .field("requests.cpu"),
        ),
        None => (
            spec.has(field::TASK_MANAGER_CPU),
            spec.path(field::TASK_MANAGER_CPU),
        ),
    };
    if spec.is_native() || is_stated || spec.conf.value(OPTION).is_some() {
        return;
    }
    let message = "In standalone mode a TaskManager's CPU has no default. The operator would ask for -1 CPUs, and \
                   nothing would be deployed.";
    report
        .at(path, message)
        .doubt(workload.doubt_about_defaults())
        .doubt(workload.doubt_about_vendor());
}
