//! What the operator says of a resource, in its status and its Events.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{
    cause::{Cause, Rank},
    evidence::{Evidence, is_being_deleted, last_seen, name, text, time},
    log::LATELY,
    trace::plain,
};
use crate::{
    engine::Fact,
    flink::Kind,
    json::Lenient,
    text::{Quoted, Shown},
};

/// How long a start may take before what passes by itself counts as a fault.
const STARTING: SignedDuration = SignedDuration::from_mins(5);
/// How long an operator may take to write its first status.
const NOTICING: SignedDuration = SignedDuration::from_mins(1);

/// The operator repeats these of a pod, and its Event outlives that pod.
const ECHOES: [&str; 5] = [
    "CrashLoopBackOff",
    "ErrImagePull",
    "ImagePullBackOff",
    "CreateContainerConfigError",
    "FailedCreate",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    Suspended,
    Finished,
    NotRunning,
}

pub fn state(evidence: &Evidence) -> State {
    let resource = &evidence.resource;
    let job = &evidence.kind().job_spec(&resource["spec"])["job"];
    let is_settled = !matches!(
        text(resource, "status.reconciliationStatus.state"),
        "UPGRADING" | "ROLLING_BACK"
    );
    let is_ready = resource.at("status.jobManagerDeploymentStatus") == "READY";
    match text(resource, "status.jobStatus.state") {
        _ if is_being_deleted(resource) => State::NotRunning,
        _ if !job.is_object() && is_ready => State::Running,
        "RUNNING" if resource.at("status.lifecycleState") != "SUSPENDED" => State::Running,
        _ if job["state"] == "suspended" => State::Suspended,
        // An upgrade with a savepoint finishes the old job too.
        "FINISHED" if is_settled && job.is_object() => State::Finished,
        _ => State::NotRunning,
    }
}

/// Whether it was created or deployed only a moment ago.
pub fn is_starting(evidence: &Evidence) -> bool {
    evidence.resources().any(|resource| {
        let since = deployed_at(resource).max(time(resource, "metadata.creationTimestamp"));
        evidence.is_within(STARTING, since)
    })
}

/// The states that the status gives, for when nothing else is known.
pub fn summary(resource: &Value) -> String {
    let fields = [
        ("the resource", "status.lifecycleState"),
        ("the JobManager", "status.jobManagerDeploymentStatus"),
        ("the job", "status.jobStatus.state"),
    ];
    let known = fields
        .into_iter()
        .filter(|(_, field)| !text(resource, field).is_empty());
    let clauses: Vec<_> = known
        .map(|(what, field)| format!("{what} is {}", Shown(text(resource, field))))
        .collect();
    if clauses.is_empty() {
        "it has no status".into()
    } else {
        clauses.join(", ")
    }
}

pub fn causes(evidence: &Evidence, state: State) -> Vec<Cause> {
    let resource = &evidence.resource;
    let mut causes = Vec::from_iter(error(resource));
    if state != State::NotRunning {
        return causes;
    }
    causes.extend(evidence.host.found().and_then(error));
    if evidence.kind() == Kind::SessionJob && evidence.host == Fact::Absent {
        let what = format!(
            "Its session cluster {} does not exist",
            Quoted(&evidence.host_name().unwrap_or_default())
        );
        let fix =
            "Create that FlinkDeployment in this namespace, or correct `spec.deploymentName`.";
        causes.push(Cause::new(
            Rank::Spec,
            what,
            "spec.deploymentName".into(),
            fix,
        ));
    }
    if causes.is_empty() {
        causes.extend(latest_event(evidence));
    }
    if is_being_deleted(resource) {
        let what = "It is being deleted, and waits for the operator to remove its finalizer";
        let fix = "Check that the operator runs, and read its log. It may be waiting for the job to stop.";
        causes.push(Cause::new(
            Rank::Silence,
            what,
            "metadata.deletionTimestamp".into(),
            fix,
        ));
    } else if resource["status"].entries().next().is_none()
        && !evidence.is_within(NOTICING, time(resource, "metadata.creationTimestamp"))
    {
        let fix = "Check that the operator runs, and that it watches this namespace.";
        let cause = Cause::new(
            Rank::Silence,
            "No operator has handled it",
            "its empty status".into(),
            fix,
        );
        causes.push(cause.rules(&["operator/unwatched", "rbac/operator"]));
    }
    causes
}

fn error(resource: &Value) -> Option<Cause> {
    let chain = chain(text(resource, "status.error"));
    let outermost = chain.first()?;
    let source = format!(
        "status.error of {} {}",
        text(resource, "kind"),
        name(resource)
    );
    if let Some(reason) = outermost.strip_prefix("ValidationException: ") {
        let fix = "Correct the spec. `flink-admission check` shows every fault at once.";
        let cause = Cause::new(Rank::Spec, "The operator refuses the spec", source, fix);
        return Some(Cause {
            detail: reason.into(),
            ..cause
        });
    }
    let fix = "Correct what the error names. The operator's log has its stack trace.";
    Some(Cause::new(Rank::Status, "The operator reports an error", source, fix).because(&chain))
}

/// The exceptions in `status.error`, the outermost first. It is JSON, or else plain text.
fn chain(error: &str) -> Vec<String> {
    let Ok(outermost @ Value::Object(_)) = serde_json::from_str(error) else {
        return Vec::from_iter((!error.trim().is_empty()).then(|| plain(error)));
    };
    let all = [&outermost]
        .into_iter()
        .chain(outermost["throwableList"].items());
    all.map(|thrown| {
        let parts = ["type", "message"]
            .into_iter()
            .filter_map(|field| thrown[field].as_str());
        plain(&parts.collect::<Vec<_>>().join(": "))
    })
    .collect()
}

/// The operator's latest warning, unless it is from before the last deployment.
fn latest_event(evidence: &Evidence) -> Option<Cause> {
    let resource = &evidence.resource;
    let is_operators_own = |event: &&Value| {
        event.at("source.component") != "flink-admission"
            && !ECHOES.contains(&text(event, "reason"))
    };
    let event = evidence.events_of(resource).find(is_operators_own)?;
    let seen = last_seen(event);
    if !evidence.is_within(LATELY, seen) || seen < deployed_at(resource) {
        return None;
    }
    let source = format!("its Event {}", Shown(text(event, "reason")));
    let fix = "Correct what the message names. The operator's log has more.";
    Some(
        Cause::new(Rank::Status, "The operator warns", source, fix)
            .saying(&plain(text(event, "message"))),
    )
}

fn deployed_at(resource: &Value) -> Option<Timestamp> {
    let millis = resource
        .at("status.reconciliationStatus.reconciliationTimestamp")
        .as_i64()?;
    Timestamp::from_millisecond(millis).ok()
}
