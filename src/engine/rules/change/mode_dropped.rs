//! Compares `job.upgradeMode` with the stored spec and the last reconciled one.

use crate::{
    engine::{
        finding::Doubt,
        rules::{prelude::*, updates},
    },
    flink::upgrade::State,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "change/mode-dropped",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "The `upgradeMode` line disappears from a stateful job. The default is `stateless`, so the job would lose \
                its state.",
        fix: "Put `upgradeMode` back. To lose the state on purpose, write `upgradeMode: stateless`.",
    },
    kinds: JOBS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    if spec.has(field::UPGRADE_MODE)
        || !updates::gives_up_state(workload)
        || updates::says_stateless(workload)
    {
        return;
    }
    let state = workload.prediction().state;
    let when = if state == State::Empty {
        "this update"
    } else {
        "its next restart"
    };
    let message = format!(
        "This stateful job no longer has an `upgradeMode`. The default is `stateless`, so {when} would lose its state."
    );
    let finding = report.at(spec.path(field::UPGRADE_MODE), message);
    finding.loses_state = true;
    finding.doubt(workload.doubt_about_vendor());
    if state == State::Named {
        finding.doubt(Doubt::Particular(
            "this update restores the savepoint that it names",
        ));
    }
}
