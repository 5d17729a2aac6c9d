//! Reads what a process's other parts leave for its heap.

use crate::engine::rules::prelude::*;
use crate::flink::size::{MIB, Size};

pub static CHECK: Check = Check {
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
    let spec = &workload.spec;
    for process in workload.processes() {
        let role = process.role;
        let (name, too_little) = role.choose(("heap", 64 * MIB), ("task heap", 16 * MIB));
        let heap = match process.heap {
            Ok(Some(heap)) if heap < too_little => heap,
            _ => continue,
        };
        let message = format!(
            "This leaves the {} {} of {name}. It would start, but a job is likely to run it out of memory.",
            role.name(),
            Size(heap)
        );
        let finding = report
            .at(process.path(spec), message)
            .doubt(workload.doubt_about_defaults());
        if let Some(size) = process.suggested_size(spec) {
            finding.fix(format!(
                "Write `{}m`, which leaves room for a job.",
                size / MIB
            ));
        }
    }
}
