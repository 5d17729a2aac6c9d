//! Reads both roles' `resource.memory`, or without it the options from which Flink derives a size.

use crate::{
    engine::rules::prelude::*,
    flink::{
        Role,
        memory::{self, MemoryError},
        release, size,
    },
    json::Lenient,
    text::Quoted,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "memory/size",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "A process has no memory size, or one that the operator cannot read.",
        fix: "Set `resource.memory` to a whole number with a unit, such as `2048m`.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    for role in Role::BOTH {
        let path = || spec.path(field::memory(role));
        // The operator validates `resource` even when `resources` takes its place.
        let stated = spec.get(field::memory(role)).text();
        if let Some(text) = &stated
            && !is_readable(workload, text)
        {
            let finding = report.at(
                path(),
                format!(
                    "The operator cannot read {} as a size, and would refuse it.",
                    Quoted(text)
                ),
            );
            if let Some(bytes) = size::quantity(text).filter(|bytes| *bytes >= size::MIB) {
                finding.fix(format!(
                    "Write a whole number with one of Flink's units: `{}m`.",
                    bytes.div_ceil(size::MIB)
                ));
            }
        }
        let major = spec.version.map_or(1, |version| version.0);
        let is_in_options = || {
            memory::check(role, major, &|key| spec.conf.get(key).map(Into::into))
                != Err(MemoryError::Unset)
        };
        if spec.memory(role).is_some() || is_in_options() {
            continue;
        }
        let finding = if spec.resources(role).is_some() {
            let message = format!(
                "`resources` takes the place of all of `resource`, and gives the {} no memory size, without which the operator cannot deploy it.",
                role.name()
            );
            report
                .at(spec.path(field::resources(role)), message)
                .fix("Set `resources.requests.memory`, such as `2Gi`.")
        } else {
            report.at(
                path(),
                format!(
                    "The operator refuses a {} that has no memory size, and the spec sets none.",
                    role.name()
                ),
            )
        };
        finding.doubt(workload.doubt_about_defaults());
    }
}

fn is_readable(workload: &Workload, text: &str) -> bool {
    if workload.operator_may(release::READS_MEMORY_AS_QUANTITY) {
        size::resource_memory(text).is_some()
    } else {
        size::flink_size(text).is_some()
    }
}
