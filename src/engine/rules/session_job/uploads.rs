//! Reads `web.submit.enable` of a session job's cluster. The job's own options do not reach the
//! JobManager.

use crate::engine::rules::prelude::*;
use crate::flink::Configuration;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "session-job/uploads",
        severity: Severity::Deny,
        basis: Basis::Cluster,
        cause: "A session job's cluster has `web.submit.enable` off. The operator submits every job by \
                       uploading its jar.",
        fix: "Set `web.submit.enable: \"true\"` on the FlinkDeployment. That restarts the cluster, and without \
              high availability its jobs are lost, so suspend them with a savepoint first.",
    },
    kinds: &[Kind::SessionJob],
    run,
};

const SUBMIT: &[&str] = &["web.submit.enable", "jobmanager.web.submit.enable"];

fn run(workload: &Workload, report: &mut Report) {
    let conf = &workload.spec.conf;
    if !workload.has_configured_job() || conf.find(SUBMIT).is_none() {
        return;
    }
    let of_cluster = Configuration {
        own: conf.cluster.clone(),
        cluster: <_>::default(),
        defaults: conf.defaults.clone(),
    };
    if of_cluster.is(SUBMIT, "false") {
        let message = "That cluster has `web.submit.enable` off. The operator submits a job by uploading its jar, so \
                       this one would never start.";
        report.at(workload.spec.path(field::DEPLOYMENT_NAME), message);
    }
}
