//! Reads both roles' `resource.memory`, or without it the options from which Flink derives a size.

use crate::{
    finding::Quoted,
    flink::Role,
    flink::memory::{self, Fault},
    flink::size,
    json::Lenient,
    rules::{Basis, CLUSTERS, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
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

fn run(case: &Case, report: &mut Report) {
    let resource = case.resource;
    for role in Role::BOTH {
        let path = || resource.path(role.field()).field("resource.memory");
        let Some(text) = resource.spec[role.field()].at("resource.memory").text() else {
            let major = resource.version.map_or(1, |version| version.0);
            if memory::check(role, major, &|key| resource.conf.get(key).map(Into::into)) == Err(Fault::Unset)
            {
                let message =
                    format!("The {} has no memory size, so the operator would refuse it.", role.name());
                report.at(path(), message).doubt(case.unless_in_defaults());
            }
            continue;
        };
        // Kubernetes' notation is read from 1.7.
        let size = if case.until(6) { size::flink_size(&text) } else { size::resource_memory(&text) };
        if size.is_none() {
            let is_fraction = !case.until(6) && text.contains('.') && size::quantity(&text).is_some();
            report
                .at(
                    path(),
                    format!("The operator cannot read {} as a size, and would refuse it.", Quoted(&text)),
                )
                .doubt(is_fraction.then_some("Some of its releases may read a fraction."));
        }
    }
}
