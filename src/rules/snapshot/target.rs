//! Reads the resource that `jobReference` names, and the snapshot's state.

use serde::Deserialize;

use crate::{
    cluster::Target,
    flink::Kind,
    json::Lenient,
    rules::{Basis, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "snapshot/target",
        severity: Severity::Deny,
        basis: Basis::Cluster,
        cause: "The job of a snapshot that is yet to be taken does not exist.",
        fix: "Name a FlinkDeployment or a FlinkSessionJob in this namespace.",
    },
    kinds: &[Kind::Snapshot],
    run,
};

#[derive(Deserialize)]
struct Status {
    state: String,
}

fn run(case: &Case, report: &mut Report) {
    let status = case.status.and_then(|status| serde_json::from_str::<Status>(status.get()).ok());
    if matches!(case.facts.target, Target::Missing)
        && status.is_none_or(|status| status.state == "TRIGGER_PENDING")
        && case.resource.spec.at("savepoint.alreadyExists") != true
    {
        report.at(
            case.resource.path("jobReference"),
            "That job does not exist, so the operator would refuse the snapshot.",
        );
    }
}
