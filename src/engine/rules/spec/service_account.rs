//! Reads `serviceAccount`, and the two options that override it.

use crate::{
    engine::{operator::Vendor, rules::prelude::*},
    flink::Role,
    kubernetes::Name,
    text::Quoted,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "spec/service-account",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "`serviceAccount` is unset, or is not a name that a ServiceAccount can have.",
        fix: "Name the job's ServiceAccount. The operator's chart makes one called `flink`.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    if !spec.has(field::SERVICE_ACCOUNT) && workload.vendor() == Vendor::Apache {
        report.at(
            spec.path(field::SERVICE_ACCOUNT),
            "No ServiceAccount is named, so the operator would refuse it.",
        );
    }
    for role in Role::BOTH {
        if let Some(name) = spec.service_account(role)
            && Name::new(name).is_none()
        {
            report.at(
                spec.service_account_path(role),
                format!(
                    "{} is not a valid name for a ServiceAccount, so no pod could be created.",
                    Quoted(name)
                ),
            );
        }
    }
}
