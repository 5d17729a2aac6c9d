//! Reads the FlinkDeployment that `deploymentName` names.

use crate::engine::{facts::Fact, finding::Certainty, rules::prelude::*};

pub static CHECK: Check = Check {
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

fn run(workload: &Workload, report: &mut Report) {
    let path = || workload.spec.path(field::DEPLOYMENT_NAME);
    match &workload.context.target {
        Fact::Found(cluster) if field::JOB.of(cluster).is_object() => {
            report.at(
                path(),
                "That FlinkDeployment is an application, so the operator would refuse this job.",
            );
        }
        Fact::Absent => {
            report
                .at(
                    path(),
                    "That FlinkDeployment does not exist. The job waits until it does.",
                )
                .certainty = Certainty::Tolerable;
        }
        Fact::Found(_) | Fact::Unknown(_) => {}
    }
}
