//! Compares `job.savepointRedeployNonce` with the last reconciled spec.

use crate::{
    flink::Kind,
    json::Lenient,
    rules::{Basis, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "change/redeploy",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "A redeploy from a savepoint is asked for, with no savepoint.",
        fix: "Set `job.initialSavepointPath`.",
    },
    kinds: &[Kind::Deployment],
    run,
};

fn run(case: &Case, report: &mut Report) {
    let (Some(last), Some(job)) = (case.last_reconciled, case.resource.job()) else { return };
    let nonce = &job["savepointRedeployNonce"];
    if !nonce.is_null()
        && nonce != last.at("job.savepointRedeployNonce")
        && job["initialSavepointPath"].as_str().is_none_or(|path| path.trim().is_empty())
    {
        let message = "A new nonce names no savepoint to redeploy from, so the operator would refuse it.";
        report.at(case.resource.path("job.savepointRedeployNonce"), message);
    }
}
