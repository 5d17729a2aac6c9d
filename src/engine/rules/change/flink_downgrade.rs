//! Compares `flinkVersion` with the spec that saved the state.

use crate::{
    engine::rules::{prelude::*, updates},
    flink::upgrade::Setting,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "change/flink-downgrade",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "A stateful job moves to an older Flink, which may not read its snapshots. Flink 1 cannot read those of \
                2.2. The job would not come back, and a revert fails too.",
        fix: "Stay on this Flink version. Or name a savepoint of the older one in `initialSavepointPath` and set a new \
              `savepointRedeployNonce`, which loses the state since that savepoint.",
    },
    kinds: JOBS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    updates::report_mismatch(workload, Setting::FlinkVersion, report);
}
