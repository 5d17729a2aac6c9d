//! What is reported of which resource.

use harness::path_of;
use serde_json::{Value, json};

use super::{EVERY_SECOND, affected, await_round, events, history, reconfigure};
use crate::{
    lab::live::stage::{Stage, job},
    rbac::objects::{blue_green, grant, session_job, snapshot},
    support::{Server, assert_contains, changed},
};

const RULE: &str = "rbac/service-account";
const START: &str = "Warning rbac/service-account";
const END: &str = "Normal rbac/service-account";
const NO_ACCOUNT: &str = "spec: {serviceAccount: gone}";

/// A job whose ServiceAccount does not exist.
pub fn orphan(name: &str, changes: &str) -> Value {
    changed(job(name, NO_ACCOUNT), changes)
}

/// With these, the missing ServiceAccount is such a job's only fault.
pub fn rights_of_orphans() -> Vec<Value> {
    grant("flink/gone", Some("flink"), &["* *"])
}

fn message(stage: &Stage, name: &str) -> String {
    events(stage, name)[0]["message"].as_str().unwrap().into()
}

fn set_status(stage: &Stage, object: &Value, status: &Value) {
    let path = format!("{}/status", path_of(object));
    stage
        .api
        .merge_patch(&path, &json!({"status": status}))
        .ok();
}

pub fn resources_are_judged_as_they_are(stage: &Stage, server: &Server) {
    let config = format!("{EVERY_SECOND}\nmode: warn\nnamespaces: {{exclude: [flink]}}");
    reconfigure(server, &config);
    await_round(server, "complete");
    let harden = "metadata: {annotations: {flink-admission/harden: 'true'}}";
    let suspend = "spec: {job: {state: suspended}}";
    let leaving = orphan("leaving", "metadata: {finalizers: [example.org/hold]}");
    stage.api.apply(&[
        job("sound", ""),
        orphan("lost", ""),
        orphan(
            "waived",
            "metadata: {annotations: {flink-admission/ignore: rbac/service-account}}",
        ),
        job("uncarried", harden),
        job(
            "wasteful",
            "spec: {flinkConfiguration: {state.checkpoints.dir: 'file:///tmp/a'}}",
        ),
        changed(orphan("paused", suspend), harden),
        orphan(
            "canary",
            "metadata: {labels: {flink.apache.org/canary: 'true'}}",
        ),
        leaving.clone(),
        changed(session_job(), "spec: {deploymentName: sound}"),
        job("deep", ""),
    ]);
    stage.api.delete(&path_of(&leaving)).ok();
    let deep = (0..110).fold(json!(1), |inner, _| json!([inner]));
    let patch = json!({"spec": {"flinkConfiguration": {"a": deep}}});
    stage
        .api
        .merge_patch(&path_of(&job("deep", "")), &patch)
        .ok();
    await_round(server, "complete");
    assert_eq!(history(stage, "lost"), [""; 0], "its namespace is excluded");

    reconfigure(server, &format!("{EVERY_SECOND}\nmode: warn"));
    await_round(server, "complete");
    for quiet in ["sound", "wasteful", "paused", "canary", "leaving"] {
        assert_eq!(history(stage, quiet), [""; 0], "{quiet}");
    }
    assert_eq!(history(stage, "lost"), [START]);
    assert_eq!(history(stage, "waived"), [START]);
    assert_contains(
        &message(stage, "waived"),
        &["Waived by flink-admission/ignore", "flink/gone"],
    );
    assert_eq!(
        history(stage, "uncarried"),
        ["Warning annotations/no-effect"]
    );
    assert_contains(
        &message(stage, "uncarried"),
        &["The running pods do not have this value"],
    );
    assert_eq!(history(stage, "report"), ["Warning session-job/target"]);
    assert_eq!(history(stage, "deep"), ["Warning request/too-complex"]);
    let by_severity = ["deny", "waived", "warn"].map(|severity| affected(server, RULE, severity));
    assert_eq!(by_severity, [1, 1, 0]);
    assert_eq!(affected(server, "state/ephemeral", "warn"), 1);
    assert_eq!(affected(server, "annotations/no-effect", "warn"), 1);
    assert_eq!(server.metric("access_reviews_total{result=\"allowed\"}"), 0);

    stage.api.delete(&path_of(&job("waived", ""))).ok();
    await_round(server, "complete");
    assert_eq!(affected(server, RULE, "waived"), 0);
}

pub fn a_child_does_not_repeat_its_parent(stage: &Stage, server: &Server) {
    let parent = stage.api.create(&blue_green(NO_ACCOUNT)).ok();
    let mut child = orphan("orders-blue", "spec: {job: {parallelism: 0}}");
    child["metadata"]["ownerReferences"] = json!([{
        "apiVersion": parent["apiVersion"], "kind": parent["kind"], "name": "orders", "uid": parent["metadata"]["uid"],
    }]);
    let taken = changed(
        snapshot(),
        "{metadata: {name: taken}, spec: {jobReference: {name: sound}}}",
    );
    stage.api.apply([&child, &taken, &snapshot()]);
    set_status(stage, &taken, &json!({"state": "COMPLETED"}));
    stage
        .api
        .merge_patch(&path_of(&taken), &json!({"spec": {"savepoint": {}}}))
        .ok();
    await_round(server, "complete");
    assert_eq!(history(stage, "orders"), [START]);
    assert_eq!(history(stage, "orders-blue"), ["Warning size/replicas"]);
    assert_eq!(history(stage, "nightly"), ["Warning snapshot/target"]);
    assert_eq!(history(stage, "taken"), [""; 0]);
}

pub fn a_tightened_allow_list_shows_on_running_jobs(stage: &Stage, server: &Server) {
    let template = "spec: {podTemplate: {spec: {}, metadata: {annotations: {\
                    flink-admission/plugins: 'https://old.test/a.jar', flink-admission/carried: flink-admission/plugins}}}}";
    let asking = "metadata: {annotations: {flink-admission/plugins: 'https://old.test/a.jar'}}";
    let running = changed(job("running", template), asking);
    // Its spec no longer has the plugin, but the operator has not acted on that.
    let behind = job("behind", "");
    stage.api.apply([&running, &behind]);
    let deployed = json!({"spec": running["spec"]}).to_string();
    for job in [&running, &behind] {
        set_status(
            stage,
            job,
            &json!({"reconciliationStatus": {"lastReconciledSpec": deployed}}),
        );
    }
    await_round(server, "complete");
    assert_eq!(history(stage, "running"), [""; 0]);

    reconfigure(
        server,
        &format!("{EVERY_SECOND}\nplugins: {{allowedUrls: ['https://new.test/']}}"),
    );
    await_round(server, "complete");
    for name in ["running", "behind"] {
        assert_eq!(history(stage, name), ["Warning plugins/not-allowed"]);
        let message = message(stage, name);
        assert_contains(
            &message,
            &["allowedUrls", "a lost pod could not be replaced"],
        );
        assert_eq!(message.matches("old.test").count(), 1, "{message}");
    }
    assert_eq!(affected(server, "plugins/not-allowed", "deny"), 2);
}

pub fn what_cannot_be_judged_stays_as_it_was(stage: &Stage, server: &Server) {
    let mut rights = stage.manifest("rbac");
    let role = rights
        .iter_mut()
        .find(|object| object["kind"] == "ClusterRole")
        .unwrap();
    let rules = role["rules"].as_array_mut().unwrap();
    // Without these, no refusal can be confirmed.
    rules.retain(|rule| {
        rule["resources"][0] != "subjectaccessreviews" && rule["verbs"] != json!(["get"])
    });
    stage.api.apply([&*role]);
    await_round(server, "incomplete");

    let before = affected(server, RULE, "deny");
    stage.api.apply([&orphan("late", "")]);
    await_round(server, "incomplete");
    assert_eq!(history(stage, "lost"), [START]);
    assert_eq!(history(stage, "late"), [""; 0]);
    assert_eq!(affected(server, RULE, "deny"), before);
    assert_eq!(server.metric("audit_failing"), 1);

    let mend = json!({"spec": {"serviceAccount": "flink"}});
    stage
        .api
        .merge_patch(&path_of(&job("lost", "")), &mend)
        .ok();
    stage.api.apply(&stage.manifest("rbac"));
    await_round(server, "complete");
    assert_eq!(history(stage, "lost"), [START, END]);
    assert_eq!(history(stage, "late"), [START]);
}

pub fn every_page_is_read_within_the_selected_namespaces(stage: &Stage, server: &Server) {
    let before = affected(server, RULE, "deny");
    let many: Vec<_> = (0..60)
        .map(|number| orphan(&format!("many-{number}"), ""))
        .collect();
    stage.api.apply(&many);
    await_round(server, "complete");
    assert_eq!(affected(server, RULE, "deny"), before + 60);

    reconfigure(
        server,
        "audit: {interval: 1s, namespaceSelector: {matchLabels: {team: a}}}",
    );
    await_round(server, "complete");
    assert_eq!(affected(server, RULE, "deny"), 0);
    assert_eq!(history(stage, "many-9"), [START, END]);
}
