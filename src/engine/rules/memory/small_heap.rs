//! Reads what a process's other parts leave for its heap.

use super::process::Process;
use crate::{
    engine::rules::{Basis, CLUSTERS, Check, Report, Rule, Severity, Workload},
    flink::{
        Role, memory,
        size::{MIB, Size},
    },
};

pub(in crate::engine::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "memory/small-heap",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "A process's memory adds up, but leaves less than 16m for a TaskManager's task heap, or less \
                       than 64m for a JobManager's heap.",
        fix: "Give the process more memory, or its other parts less.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    for role in Role::BOTH {
        let Some(process) = Process::of(&workload.spec, role) else {
            continue;
        };
        let (major, get) = (process.version.0, |key: &str| process.get(key));
        let (name, too_little) = role.choose(("heap", 64 * MIB), ("task heap", 16 * MIB));
        let Some(heap) =
            memory::remaining_heap(role, major, &get).filter(|heap| *heap < too_little)
        else {
            continue;
        };
        let message = format!(
            "This leaves the {} {} of {name}. It would start, but a job is likely to run it out of memory.",
            role.name(),
            Size(heap)
        );
        let finding = report
            .at(process.path.clone(), message)
            .doubt(workload.doubt_about_defaults());
        if let Some(size) = memory::suggested_size(role, major, &get) {
            finding.fix(format!(
                "Write `{}m`, which leaves room for a job.",
                size / MIB
            ));
        }
    }
}
