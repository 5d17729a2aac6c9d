//! What a container's log says about its end, and a running JobManager's about its job.

use std::sync::LazyLock;

use k8s_openapi::jiff::SignedDuration;
use regex::Regex;

use super::{
    cause::{Cause, Rank},
    evidence::{Evidence, Log, text},
    signs::passes_by_itself,
    trace::{Entry, entries},
};
use crate::{flink::Kind, text::regex};

/// Flink asks for a refused TaskManager again every few seconds, for as long as it needs one.
const RETRYING: SignedDuration = SignedDuration::from_mins(2);
/// A job that restarts this often in this time is failing, even if it is RUNNING in between.
const RESTARTS: usize = 3;
pub const LATELY: SignedDuration = SignedDuration::from_mins(10);

/// What is logged with the exception that ends a process. Later ones come from its shutdown.
static FATAL: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        "Could not start cluster entrypoint|Could not create application program|Fatal error occurred\
         |Application failed unexpectedly|Exception in thread \"main\"|Terminating TaskManagerRunner",
    )
});
static COMPLAINT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b(?:ERROR|FATAL)\b|^(?i:error|fatal)\b"));
static JOB_FAILED: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"reached terminal state FAILED|switched from (?:state )?\w+ to FAIL|Application failed unexpectedly",
    )
});
static WORKER_REFUSED: LazyLock<Regex> =
    LazyLock::new(|| regex("Could not create pod|Failed requesting worker"));
static WORKER_CREATED: LazyLock<Regex> = LazyLock::new(|| regex(r"Pod \S+ is created"));
/// Flink deletes a TaskManager's pod that has ended, so only this line tells how it did.
static WORKER_ENDED: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"is terminated\. Diagnostics: (.*(?:reason=(?:OOMKilled|Error|Evicted|StartError)).*)")
});

/// Why a container ended: its fatal exception, or else its last complaint or its last line.
///
/// The log of the run that ended comes first. If the container restarted while it was being read,
/// the exception is in the other.
pub fn last_words<'a>(logs: impl Iterator<Item = &'a Log>) -> Vec<String> {
    let runs: Vec<_> = logs.map(entries).collect();
    let Some(ended) = runs.first() else {
        return Vec::new();
    };
    let complains = |entry: &&Entry| !entry.chain.is_empty() || COMPLAINT.is_match(&entry.line);
    let last = runs
        .iter()
        .find_map(|run| fatal(run))
        .or_else(|| ended.iter().rfind(complains));
    last.or(ended.last()).map(words).unwrap_or_default()
}

fn fatal(entries: &[Entry]) -> Option<&Entry> {
    entries
        .iter()
        .find(|entry| !entry.chain.is_empty() && FATAL.is_match(&entry.line))
}

fn words(entry: &Entry) -> Vec<String> {
    if entry.chain.is_empty() {
        vec![entry.line.clone()]
    } else {
        entry.chain.clone()
    }
}

/// What a running JobManager still suffers from.
pub fn causes(evidence: &Evidence, log: &Log, is_running: bool) -> Vec<Cause> {
    let entries = entries(log);
    let source = || format!("the log of pod {}", log.pod);
    let mut causes = Vec::new();

    let since_last_pod = entries
        .iter()
        .rev()
        .take_while(|entry| !WORKER_CREATED.is_match(&entry.line));
    let mut refusals = since_last_pod.filter(|entry| WORKER_REFUSED.is_match(&entry.line));
    if let Some(refusal) = refusals.find(|entry| !entry.chain.is_empty())
        && (!is_running || evidence.is_within(RETRYING, refusal.time))
        && !refusal
            .chain
            .iter()
            .any(|message| passes_by_itself(message))
    {
        let what = "The API server refuses a TaskManager's pod";
        let fix = "Correct the TaskManager's pod template, or the policy that refuses it.";
        let cause = Cause::new(Rank::TaskManagerPod, what, source(), fix).rules(&["pod/"]);
        causes.push(cause.because(&refusal.chain));
    }

    // A session cluster's log tells of all its jobs, and only some lines say of which.
    let job_id = text(&evidence.resource, "status.jobStatus.jobId");
    let is_own = |entry: &&Entry| match evidence.kind() {
        Kind::SessionJob => !job_id.is_empty() && entry.line.contains(job_id),
        kind => kind.job_spec(&evidence.resource["spec"])["job"].is_object(),
    };
    let lately = || {
        entries
            .iter()
            .filter(|entry| evidence.is_within(LATELY, entry.time))
    };
    let restarts = lately()
        .filter(is_own)
        .filter(|entry| entry.line.contains("to RESTARTING"));
    let keeps_restarting = restarts.count() >= RESTARTS;
    if is_running && !keeps_restarting {
        return causes;
    }

    if let Some(ended) = lately()
        .rev()
        .find_map(|entry| WORKER_ENDED.captures(&entry.line))
        && !ended[1].contains("exitCode=143")
    {
        let fix = "Read the next TaskManager's log with `kubectl logs --follow`, before Flink deletes its pod.";
        let cause = Cause::new(
            Rank::TaskManagerExit,
            "A TaskManager has ended",
            source(),
            fix,
        );
        causes.push(cause.saying(&ended[1]));
    }
    let mut failures = entries
        .iter()
        .filter(is_own)
        .filter(|entry| JOB_FAILED.is_match(&entry.line));
    let failure = failures.rfind(|entry| !entry.chain.is_empty());
    if failure.is_some() || keeps_restarting {
        let what = if keeps_restarting {
            "The job keeps restarting"
        } else {
            "The job has failed"
        };
        let fix = "Correct what the exception names. The JobManager's log has its stack trace.";
        causes.push(
            Cause::new(Rank::Job, what, source(), fix)
                .because(&failure.map(words).unwrap_or_default()),
        );
    } else if let Some(fatal) = fatal(&entries) {
        let fix = "Correct what the exception names. The JobManager's log has its stack trace.";
        let cause = Cause::new(
            Rank::JobManagerExit,
            "The JobManager is shutting down",
            source(),
            fix,
        );
        causes.push(cause.because(&fatal.chain));
    }
    causes
}
