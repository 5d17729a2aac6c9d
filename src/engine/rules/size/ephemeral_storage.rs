//! Reads both roles' `resource.ephemeralStorage`.

use crate::{
    engine::rules::prelude::*,
    flink::{Role, size},
    json::Lenient,
    text::Quoted,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "size/ephemeral-storage",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "`ephemeralStorage` is not a Kubernetes quantity.",
        fix: "Write a quantity such as `2Gi`.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    for role in Role::BOTH {
        if let Some(text) = workload.spec.get(field::ephemeral_storage(role)).text()
            && size::quantity(&text).is_none()
        {
            let path = workload.spec.path(field::ephemeral_storage(role));
            report.at(
                path,
                format!(
                    "{} is not a quantity, so the operator would refuse it.",
                    Quoted(&text)
                ),
            );
        }
    }
}
