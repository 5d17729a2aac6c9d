//! Reads the HA type and its storage folder.

use crate::{
    flink::HighAvailability,
    flink::configuration::{HA_STORAGE_DIR, HA_TYPE},
    rules::{Basis, CLUSTERS, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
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

fn run(case: &Case, report: &mut Report) {
    let conf = &case.resource.conf;
    if matches!(conf.high_availability(), HighAvailability::Kubernetes | HighAvailability::ZooKeeper)
        && conf.value(HA_STORAGE_DIR).is_none()
        && let Some((key, _)) = conf.find(HA_TYPE)
    {
        let message = "High availability has no storage folder, so the JobManager would exit.";
        report.at(case.resource.option_path(key), message).doubt(case.unless_in_defaults());
    }
}
