//! Reads the configured operators' watched namespaces.

use crate::{
    finding::Quoted,
    flink::Kind,
    path::FieldPath,
    rules::{Basis, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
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

fn run(case: &Case, report: &mut Report) {
    if case.reading.operator.is_none() && !case.config.operators.is_empty() {
        let message = format!(
            "No configured operator watches {}, so nothing will reconcile this.",
            Quoted(case.resource.namespace)
        );
        report.at(FieldPath::of("metadata.namespace"), message);
    }
}
