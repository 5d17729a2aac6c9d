//! A deployment's annotations reach its pod template, and never restart a job by themselves.

use serde_json::{Value, json};

use super::server;
use crate::support::{Server, assert_contains, changed, deployment, review};

const PLUGIN: &str = "metadata: {annotations: {flink-admission/plugins: s3-fs-presto}}";

fn update(server: &Server, stored: &Value, changes: &str) -> Value {
    server.mutated(&review(&changed(stored.clone(), changes), Some(stored)))
}

#[test]
fn annotations_are_carried_as_map_keys_and_taken_off_again() {
    let server = server("");
    let stored = server.mutated(&review(&deployment(PLUGIN), None));
    let metadata = json!({
        "labels": {"flink-admission/inject": "true"},
        "annotations": {
            "flink-admission/plugins": "s3-fs-presto",
            "flink-admission/carried": "flink-admission/inject,flink-admission/plugins",
            "flink-admission/format": "2",
        },
    });
    assert_eq!(stored["spec"]["podTemplate"], json!({"metadata": metadata, "spec": {}}));
    assert_eq!(server.mutated(&review(&stored, None)), stored);
    // A replace sends the spec without our keys.
    assert_eq!(server.mutated(&review(&deployment(PLUGIN), Some(&stored))), stored);
    assert_eq!(update(&server, &stored, "metadata: {annotations: null}"), deployment(""));
}

#[test]
fn the_users_own_keys_stay() {
    let server = server("");
    let own = "spec: {podTemplate: {metadata: {labels: {team: a}, annotations: {flink-admission/plugins: own}}, spec: {priority: 1}}}";
    let stored = server.mutated(&review(&changed(deployment(PLUGIN), own), None));
    let without = update(&server, &stored, "metadata: {annotations: null}");
    for object in [stored, without] {
        assert_eq!(changed(object.clone(), own), object);
    }
}

#[test]
fn only_pods_that_need_injection_get_the_label() {
    let server = server("");
    let label = |changes| {
        server.mutated(&review(&deployment(changes), None))["spec"]["podTemplate"]["metadata"]["labels"]["flink-admission/inject"].take()
    };
    assert_eq!(label(""), Value::Null);
    assert_eq!(label("metadata: {namespace: restricted}"), "true");
    assert_eq!(label("metadata: {namespace: openshift}"), "true");
    assert_eq!(
        label("metadata: {namespace: restricted, labels: {flink-admission/inject: 'false'}}"),
        "false"
    );
}

#[test]
fn the_folders_that_the_configuration_moves_are_carried() {
    let object = deployment(
        "{metadata: {annotations: {flink-admission/harden: 'true'}}, spec: {flinkConfiguration: {io.tmp.dirs: '/a,/b c'}}}",
    );
    let stored = server("").mutated(&review(&object, None));
    assert_eq!(
        stored["spec"]["podTemplate"]["metadata"]["annotations"]["flink-admission/configured-paths"],
        r#"["/a","/b c"]"#
    );
}

#[test]
fn a_job_from_before_the_webhook_is_neither_restarted_nor_trapped() {
    let server = server("");
    let stored =
        changed(deployment(PLUGIN), "{metadata: {namespace: restricted}, spec: {serviceAccount: gone}}");
    for changes in [
        "metadata: {labels: {team: a}}",
        "metadata: {finalizers: [a]}",
        "metadata: {deletionTimestamp: '2030-01-01T00:00:00Z'}",
        "spec: {job: {state: suspended}}",
        "spec: {job: {savepointTriggerNonce: 1}}",
        "spec: {job: {checkpointTriggerNonce: 1}}",
    ] {
        let sent = changed(stored.clone(), changes);
        assert_eq!(update(&server, &stored, changes), sent);
        assert_eq!(server.ask("/validate", &review(&sent, Some(&stored))).denial(), None, "{changes}");
    }
    let redeployed = update(&server, &stored, "spec: {restartNonce: 1}");
    assert!(redeployed["spec"]["podTemplate"].is_object());
    assert_contains(
        server.ask("/validate", &review(&redeployed, Some(&stored))).denial().unwrap(),
        &["restricted/gone does not exist"],
    );
}

#[test]
fn a_session_job_gets_upstreams_label() {
    let job = deployment("{kind: FlinkSessionJob, spec: {deploymentName: shared}}");
    assert_eq!(
        server("").mutated(&review(&job, None))["metadata"]["labels"],
        json!({"target.session": "shared"})
    );
}
