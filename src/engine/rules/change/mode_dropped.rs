//! Compares `job.upgradeMode` with the stored spec and the last reconciled one.

use crate::{
    engine::{
        finding::Doubt,
        rules::{prelude::*, updates},
    },
    flink::{
        diff,
        upgrade::{State, is_stateful},
    },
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
    } else if is_revert(workload) {
        finding.doubt(Doubt::Particular(
            "this update goes back to the last spec that ran well",
        ));
    }
}

/// Whether a failed update brought the line, and this one takes all of that back.
fn is_revert(workload: &Workload) -> bool {
    let (spec, history) = (&workload.spec, workload.change.history.as_ref());
    let differs = |earlier| diff::redeploys(earlier, spec.value, spec.releases);
    history.is_some_and(|history| {
        let stable = history.stable.as_ref();
        differs(&history.reconciled)
            && stable.is_some_and(|stable| !is_stateful(stable) && !differs(stable))
    })
}
