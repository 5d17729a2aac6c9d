//! Reads the configured operators' watched namespaces.

use crate::{engine::rules::prelude::*, path::FieldPath, text::Quoted};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "operator/unwatched",
        severity: Severity::Warn,
        basis: Basis::Cluster,
        cause: "No configured operator watches the namespace, so nothing will reconcile the resource.",
        fix: "Add the namespace to `watchNamespaces` in the operator's chart, or add its operator to this \
                webhook's `operators`.",
    },
    kinds: &Kind::ALL,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    if workload.operator.is_unwatched {
        let message = format!(
            "No configured operator watches {}, so nothing will reconcile this.",
            Quoted(workload.spec.namespace)
        );
        report.at(FieldPath::of("metadata.namespace"), message);
    }
}
