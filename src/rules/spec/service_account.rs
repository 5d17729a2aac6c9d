//! Reads `serviceAccount`, and the two options that override it.

use crate::{
    finding::Quoted,
    flink::Role,
    name::Name,
    rules::{Basis, CLUSTERS, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "spec/service-account",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "`serviceAccount` is unset, or is not a name that a ServiceAccount can have.",
        fix: "Name the job's ServiceAccount. The operator's chart makes one called `flink`.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(case: &Case, report: &mut Report) {
    let resource = case.resource;
    if resource.spec["serviceAccount"].is_null() {
        report.at(
            resource.path("serviceAccount"),
            "No ServiceAccount is named, so the operator would refuse it.",
        );
    }
    for (name, path) in Role::BOTH.into_iter().filter_map(|role| resource.account(role)) {
        if Name::new(name).is_none() {
            report.at(
                path,
                format!("No ServiceAccount can be called {}, so no pod could be created.", Quoted(name)),
            );
        }
    }
}
