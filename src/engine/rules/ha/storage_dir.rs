//! Reads the HA type and its storage directory.

use crate::{
    engine::{operator::Vendor, rules::prelude::*},
    flink::{
        HighAvailability,
        configuration::{HA_STORAGE_DIR, HA_TYPE},
    },
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "ha/storage-dir",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "High availability is on, and `high-availability.storageDir` is not set.",
        fix: "Set `high-availability.storageDir` to a directory that all pods reach, such as \
                `s3://BUCKET/ha`.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let conf = &workload.spec.conf;
    if matches!(
        conf.high_availability(),
        HighAvailability::Kubernetes | HighAvailability::ZooKeeper
    ) && conf.value(HA_STORAGE_DIR).is_none()
        && workload.vendor() == Vendor::Apache
        && let Some((key, _)) = conf.find(HA_TYPE)
    {
        let message = "A JobManager exits if high availability has no storage directory, and the spec sets none.";
        report
            .at(workload.spec.option_path(key), message)
            .doubt(workload.doubt_about_defaults());
    }
}
