//! Reads the HA type of a session cluster that is redeployed, and the jobs on it.

use crate::{
    engine::{operator::Vendor, rules::prelude::*},
    flink::upgrade::{Effect, State},
    text::{Quoted, listed},
};

const MAX_NAMES: usize = 5;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "change/session-jobs",
        severity: Severity::Warn,
        basis: Basis::Object,
        cause: "A session cluster is redeployed without high availability, so it forgets its jobs and their state.",
        fix: "Suspend each job with `upgradeMode: savepoint` first, and resume it afterwards.",
    },
    kinds: &[Kind::Deployment],
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    if spec.has_job() || workload.vendor() != Vendor::Apache {
        return;
    }
    let cluster = workload.prediction();
    if (cluster.effect, cluster.state) != (Effect::Restart, State::Empty) {
        return;
    }
    let lost = match workload.context.session_jobs.found() {
        None => "any job that runs on it".into(),
        Some(jobs) => {
            let is_lost = |job| {
                cluster
                    .for_session_job(job, spec.possible_releases())
                    .effect
                    == Effect::Stuck
            };
            let lost = jobs.iter().filter(|(_, job)| is_lost(job));
            let mut names: Vec<_> = lost.map(|(name, _)| Quoted(name).to_string()).collect();
            if names.is_empty() {
                return;
            }
            if names.len() > MAX_NAMES {
                let others = names.split_off(MAX_NAMES).len();
                names.push(format!("{others} more"));
            }
            listed(names, "and")
        }
    };
    let path = cluster
        .causes
        .first()
        .cloned()
        .unwrap_or_else(|| spec.root());
    let message = format!(
        "This change redeploys the session cluster with no HA data to recover from, so it would lose {lost}."
    );
    report
        .at(path, message)
        .doubt(workload.doubt_about_defaults());
}
