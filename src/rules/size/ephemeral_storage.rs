//! Reads both roles' `resource.ephemeralStorage`.

use crate::{
    finding::Quoted,
    flink::Role,
    flink::size,
    json::Lenient,
    rules::{Basis, CLUSTERS, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "size/ephemeral-storage",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "`ephemeralStorage` is not a Kubernetes quantity.",
        fix: "Write a quantity such as `2Gi`.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(case: &Case, report: &mut Report) {
    for role in Role::BOTH {
        if let Some(text) = case.resource.spec[role.field()].at("resource.ephemeralStorage").text()
            && size::quantity(&text).is_none()
        {
            let path = case.resource.path(role.field()).field("resource.ephemeralStorage");
            report.at(path, format!("{} is no quantity, so the operator would refuse it.", Quoted(&text)));
        }
    }
}
