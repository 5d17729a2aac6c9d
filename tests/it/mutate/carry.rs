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
    assert_eq!(
        stored["spec"]["podTemplate"],
        json!({"metadata": metadata, "spec": {}})
    );
    assert_eq!(server.mutated(&review(&stored, None)), stored);
    // A replace sends the spec without our keys.
    assert_eq!(
        server.mutated(&review(&deployment(PLUGIN), Some(&stored))),
        stored
    );
    assert_eq!(
        update(&server, &stored, "metadata: {annotations: null}"),
        deployment("")
    );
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
    let stored = changed(
        deployment(PLUGIN),
        "{metadata: {namespace: restricted}, spec: {serviceAccount: gone}}",
    );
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
        assert_eq!(
            server
                .ask("/validate", &review(&sent, Some(&stored)))
                .denial(),
            None,
            "{changes}"
        );
    }
    let redeployed = update(&server, &stored, "spec: {restartNonce: 1}");
    assert!(redeployed["spec"]["podTemplate"].is_object());
    assert_contains(
        server
            .ask("/validate", &review(&redeployed, Some(&stored)))
            .denial()
            .unwrap(),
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

#[test]
fn an_annotation_that_asks_for_nothing_new_changes_no_template() {
    let server = server("");
    let elder = deployment("metadata: {namespace: restricted}");
    let carrying = server.mutated(&review(
        &deployment("metadata: {annotations: {flink-admission/plugins: 'a,b'}}"),
        None,
    ));
    for (stored, annotation) in [
        (&elder, "flink-admission/harden: 'false'"),
        (&elder, "flink-admission/plugins: ''"),
        (&elder, "flink-admission/ignore: plugins/invalid"),
        (&carrying, "flink-admission/plugins: 'b, a'"),
    ] {
        let changes = format!("metadata: {{annotations: {{{annotation}}}}}");
        assert_eq!(
            update(&server, stored, &changes)["spec"],
            stored["spec"],
            "{annotation}"
        );
    }
}

#[test]
fn going_back_to_the_spec_that_runs_restarts_nothing() {
    let running = deployment("metadata: {namespace: restricted}");
    let mut refused = changed(
        running.clone(),
        "spec: {taskManager: {resource: {memory: much}}}",
    );
    refused["status"]["reconciliationStatus"]["lastReconciledSpec"] =
        json!({"spec": running["spec"]}).to_string().into();
    assert_eq!(
        server("").mutated(&review(&running, Some(&refused))),
        running
    );
}

#[test]
fn an_update_that_does_not_redeploy_is_denied_only_for_what_it_brings() {
    let server = server("operators: [{version: 1.15.0, defaults: none}]");
    let stored = deployment(
        "spec: {serviceAccount: gone, flinkConfiguration: {job.autoscaler.enabled: 'true'}}",
    );
    let answer = |option| {
        let sent = changed(
            stored.clone(),
            &format!("spec: {{flinkConfiguration: {{{option}}}}}"),
        );
        server.ask("/validate", &review(&sent, Some(&stored)))
    };
    let turned_off = answer("job.autoscaler.enabled: 'false'");
    assert_eq!(turned_off.denial(), None);
    assert_contains(&turned_off.warnings(), &["[rbac/service-account]"]);

    let broken = answer("job.autoscaler.utilization.target: '7'");
    assert_contains(broken.denial().unwrap(), &["[config/autoscaler]"]);
    assert!(!broken.denial().unwrap().contains("[rbac/"));
}

#[test]
fn the_operators_own_requests_are_mutated_and_never_denied() {
    let server = server("operators: [{namespace: ops, serviceAccount: operator}]");
    let owned = "metadata: {namespace: restricted, ownerReferences: [{kind: FlinkBlueGreenDeployment, name: a}]}";
    let child = changed(
        deployment(owned),
        "spec: {serviceAccount: gone, job: {args: [null]}}",
    );
    let by = |user: &str| {
        changed(
            review(&child, None),
            &format!("request: {{dryRun: true, userInfo: {{username: '{user}'}}}}"),
        )
    };

    let operator = by("system:serviceaccount:ops:operator");
    assert!(server.mutated(&operator)["spec"]["podTemplate"].is_object());
    assert_eq!(server.ask("/validate", &operator).denial(), None);
    assert_contains(
        server
            .ask("/validate", &by("system:serviceaccount:flink:operator"))
            .denial()
            .unwrap(),
        &["[spec/null-argument]"],
    );

    let line = harness::eventually("the log line", || {
        server
            .log()
            .into_iter()
            .find(|line| line["message"] == "reviewed")
    });
    assert_eq!(
        (&line["user"], &line["dry_run"]),
        (&json!("system:serviceaccount:ops:operator"), &json!(true))
    );
}

#[test]
fn local_recovery_forst_logs_and_profiling_get_their_directories() {
    let options = "taskmanager.state.local.root-dirs: '/a,/b', state.backend.forst.local-dir: /c, \
                   state.backend.forst.cache.dir: /d, state.backend.rocksdb.log.dir: /e, rest.profiling.dir: /f, \
                   state.backend.forst.primary-dir: 's3://bucket/g'";
    let object = deployment(&format!(
        "{{metadata: {{annotations: {{flink-admission/harden: 'true'}}}}, spec: {{flinkConfiguration: {{{options}}}}}}}"
    ));
    let stored = server("").mutated(&review(&object, None));
    assert_eq!(
        stored["spec"]["podTemplate"]["metadata"]["annotations"]["flink-admission/configured-paths"],
        r#"["/a","/b","/c","/d","/e","/f"]"#
    );
}
