//! Compares `job.savepointRedeployNonce` with the last reconciled spec.

use crate::engine::rules::prelude::*;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "change/redeploy",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "A redeploy from a savepoint is asked for, with no savepoint.",
        fix: "To keep the job's state, put the nonce back as it was. To go back to a savepoint, which loses all \
              state since then, name it in `job.initialSavepointPath`.",
    },
    kinds: &[Kind::Deployment],
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let Some(last) = &workload.change.last_reconciled else {
        return;
    };
    let spec = &workload.spec;
    let nonce = spec.get(field::REDEPLOY_NONCE);
    if !nonce.is_null()
        && nonce != field::REDEPLOY_NONCE.of(last)
        && spec
            .string(field::INITIAL_SAVEPOINT)
            .is_none_or(|path| path.trim().is_empty())
    {
        let message = "The nonce is new, but there is no savepoint to redeploy from, so the operator would refuse it.";
        report.at(spec.path(field::REDEPLOY_NONCE), message);
    }
}
