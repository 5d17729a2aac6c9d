//! Reads both roles' `resource.memory`, or without it the options from which Flink derives a size.

use crate::{
    engine::{
        finding::Doubt,
        rules::{Basis, CLUSTERS, Check, Report, Rule, Severity, Workload},
    },
    flink::{
        Role, field,
        memory::{self, Fault},
        release, size,
    },
    json::Lenient,
    text::Quoted,
};

pub(in crate::engine::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "memory/size",
        severity: Severity::Deny,
        basis: Basis::Object,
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
        let Some(text) = spec.get(field::memory(role)).text() else {
            let major = spec.version.map_or(1, |version| version.0);
            if memory::check(role, major, &|key| spec.conf.get(key).map(Into::into)) == Err(Fault::Unset) {
                let message =
                    format!("The {} has no memory size, so the operator would refuse it.", role.name());
                report.at(path(), message).doubt(workload.doubt_about_defaults());
            }
            continue;
        };
        let reads_quantities = workload.operator_may(release::READS_MEMORY_AS_QUANTITY);
        let size = if reads_quantities { size::resource_memory(&text) } else { size::flink_size(&text) };
        if size.is_none() {
            let is_fraction = reads_quantities && text.contains('.') && size::quantity(&text).is_some();
            report
                .at(
                    path(),
                    format!("The operator cannot read {} as a size, and would refuse it.", Quoted(&text)),
                )
                .doubt(is_fraction.then_some(Doubt::Particular("Some of its releases may read a fraction.")));
        }
    }
}
