//! A running job is never restarted or trapped.

use harness::{Release, Reply, documents, eventually, path_of};
use serde_json::{Value, json};

use super::stage::{Stage, job};
use crate::{
    rbac::objects::{account, snapshot},
    support::{assert_contains, changed},
};

/// The operator changes its finalizer by sending the whole object, as Java writes it.
fn put_finalizers(stage: &Stage, path: &str, finalizers: &[&str]) -> Reply {
    let mut object = stage.api.get(path).ok();
    object["metadata"]["finalizers"] = json!(finalizers);
    object["spec"]["ingress"] = Value::Null;
    // A newer server counts 1.0 for 1 as a new generation by itself, and shows a webhook 1 for
    // both.
    if stage.release == Release::Old {
        object["spec"]["jobManager"]["resource"]["cpu"] = json!(1.0);
    }
    let operator = stage.api.as_account("flink-operator", "flink-operator");
    operator.put(path, &object)
}

fn patch(stage: &Stage, path: &str, changes: &str) -> Reply {
    stage.api.merge_patch(path, &documents(changes)[0])
}

/// Were it created now, it would be both changed and denied.
pub fn a_job_from_before_the_webhook_is_left_alone(stage: &Stage) {
    let original = job(
        "elder",
        "metadata: {annotations: {flink-admission/harden: 'true'}}\n\
         spec: {serviceAccount: gone, restartNonce: 7, taskManager: {resource: {memory: 768m}}}",
    );
    let path = &path_of(&original);
    stage.unregister();
    stage.api.create(&original).ok();
    let _server = stage.serve("operators: [{defaults: none}]");

    put_finalizers(
        stage,
        path,
        &["flinkdeployments.flink.apache.org/finalizer"],
    )
    .ok();
    let stored = patch(stage, path, "metadata: {labels: {team: data}}").ok();
    assert_eq!(
        (&stored["metadata"]["generation"], &stored["spec"]),
        (&json!(1), &original["spec"])
    );
    let unchanged = patch(stage, path, "spec: {restartNonce: 7}").ok();
    assert_eq!(
        unchanged["metadata"]["resourceVersion"],
        stored["metadata"]["resourceVersion"]
    );

    let reasons = ["[rbac/service-account]", "[memory/"];
    assert_contains(
        &patch(stage, path, "spec: {restartNonce: 8}").refused(403),
        &reasons,
    );
    let mut expected = original.clone();
    for control in [
        "spec: {job: {savepointTriggerNonce: 1}}",
        "spec: {job: {state: suspended}}",
    ] {
        expected = changed(expected, control);
        assert_eq!(patch(stage, path, control).ok()["spec"], expected["spec"]);
    }
    assert_contains(
        &patch(stage, path, "spec: {job: {state: running}}").refused(403),
        &reasons,
    );
}

pub fn a_job_that_lost_its_rights_can_be_deleted(stage: &Stage) {
    let (rights, object) = (
        account(
            "flink/brief",
            &["* pods,deployments,deployments/finalizers"],
        ),
        job("brief", "spec: {serviceAccount: brief}"),
    );
    let path = &path_of(&object);
    stage.api.apply(&rights);
    let first = stage.serve("operators: [{}]");
    stage.api.create(&object).ok();
    put_finalizers(
        stage,
        path,
        &["flinkdeployments.flink.apache.org/finalizer"],
    )
    .ok();

    for right in &rights {
        stage.api.delete(&path_of(right)).ok();
    }
    // A new server remembers no grant.
    drop(first);
    let _server = stage.serve("operators: [{}]\ndryRun: enforce");
    eventually("the rights to be missed", || {
        let reply = patch(
            stage,
            &format!("{path}?dryRun=All"),
            "spec: {restartNonce: 1}",
        );
        reply.body["message"]
            .as_str()?
            .contains("[rbac/jobmanager]")
            .then_some(())
    });

    stage.api.delete(path).ok();
    put_finalizers(stage, path, &[]).ok();
    assert_contains(&stage.api.get(path).refused(404), &["not found"]);
}

pub fn what_passes_an_outage_is_mutated_otherwise(stage: &Stage) {
    let server = stage.serve("operators: [{}]");
    let operator = stage.api.as_account("flink-operator", "flink-operator");
    let child = job(
        "orders-blue",
        "{metadata: {annotations: {flink-admission/harden: 'true'}}, spec: {serviceAccount: gone}}",
    );
    let created = operator.dry_run(&child).ok();
    assert_eq!(
        created["spec"]["podTemplate"]["metadata"]["labels"]["flink-admission/inject"],
        "true"
    );

    let formless = changed(snapshot(), "spec: {savepoint: null, checkpoint: null}");
    assert_contains(
        &stage.api.dry_run(&formless).refused(403),
        &["[snapshot/form]"],
    );
    operator.dry_run(&formless).ok();
    let mutated =
        r#"decisions_total{webhook="mutate",kind="FlinkStateSnapshot",decision="allowed"}"#;
    assert_eq!(server.metric(mutated), 2);
}
