//! Reads the HA type and its storage folder.

use crate::{
    engine::rules::{Basis, CLUSTERS, Check, Report, Rule, Severity, Workload},
    flink::{
        HighAvailability,
        configuration::{HA_STORAGE_DIR, HA_TYPE},
    },
};

pub(in crate::engine::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "ha/storage-dir",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "High availability is on, and `high-availability.storageDir` is not set.",
        fix: "Set `high-availability.storageDir` to a folder that all pods reach, such as \
                `s3://BUCKET/ha`.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let conf = &workload.spec.conf;
    if matches!(conf.high_availability(), HighAvailability::Kubernetes | HighAvailability::ZooKeeper)
        && conf.value(HA_STORAGE_DIR).is_none()
        && let Some((key, _)) = conf.find(HA_TYPE)
    {
        let message = "High availability has no storage folder, so the JobManager would exit.";
        report.at(workload.spec.option_path(key), message).doubt(workload.doubt_about_defaults());
    }
}
