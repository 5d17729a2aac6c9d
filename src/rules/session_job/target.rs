//! Reads the FlinkDeployment that `deploymentName` names.

use crate::{
    cluster::Target,
    flink::Kind,
    rules::{Basis, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "session-job/target",
        severity: Severity::Deny,
        basis: Basis::Cluster,
        cause: "A session job's cluster is an application, which takes no other job. One that does not exist \
                yet is a warning.",
        fix: "Name a FlinkDeployment in this namespace that has no `job`.",
    },
    kinds: &[Kind::SessionJob],
    run,
};

fn run(case: &Case, report: &mut Report) {
    let path = || case.resource.path("deploymentName");
    match &case.facts.target {
        Target::Found(cluster) if cluster["job"].is_object() => {
            report
                .at(path(), "That FlinkDeployment is an application, so the operator would refuse this job.");
        }
        Target::Missing => {
            report.at(path(), "That FlinkDeployment does not exist.").doubt("The job waits until it does.");
        }
        Target::Found(_) | Target::Unknown => {}
    }
}
