//! Compares the HA type with the deployed spec, for an upgrade that goes through HA data.

use crate::engine::rules::prelude::*;
use crate::flink::{configuration::HA_TYPE, upgrade::Reason};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "change/high-availability",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "High availability is switched off or replaced in a `last-state` upgrade, which finds the state in the HA \
                data.",
        fix: "Keep high availability as it was. To change it, do so while the job runs, with `upgradeMode: savepoint`.",
    },
    kinds: &[Kind::Deployment],
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let (spec, reason) = (&workload.spec, Reason::LosesHighAvailability);
    if workload.prediction().reasons.contains(&reason) {
        let key = spec.conf.find(HA_TYPE).map_or(HA_TYPE[0], |(key, _)| key);
        report
            .at(spec.option_path(key), reason.to_string())
            .doubt(workload.doubt_about_vendor())
            .doubt(workload.doubt_about_defaults());
    }
}
