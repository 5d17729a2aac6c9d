//! Writes that an API server refuses for their nulls.

use harness::path_of;
use serde_json::{Value, json};

use super::stage::{Stage, job};
use crate::support::{assert_contains, sample};

pub fn the_operators_writes_succeed(stage: &Stage) {
    let mut original = sample("deployment-update-nulls")["request"]["oldObject"].take();
    original["metadata"] = json!({"name": "orders", "namespace": "flink"});
    stage.api.create(&original).ok();
    let (path, operator) = (
        path_of(&original),
        stage.api.as_account("flink-operator", "flink-operator"),
    );
    let put = |review, subresource| {
        let (mut object, stored) = (
            sample(review)["request"]["object"].take(),
            stage.api.get(&path).ok(),
        );
        for field in ["uid", "resourceVersion"] {
            object["metadata"][field] = stored["metadata"][field].clone();
        }
        operator.put(&format!("{path}{subresource}"), &object)
    };
    assert_contains(
        &put("deployment-update-nulls", "").refused(422),
        &["spec.job", "\"null\""],
    );
    assert_contains(
        &put("deployment-status-nulls", "/status").refused(422),
        &["status.error", "\"null\""],
    );

    let _server = stage.serve("operators: [{}]");
    put("deployment-update-nulls", "").ok();
    let stored = put("deployment-status-nulls", "/status").ok();
    assert_eq!(
        stored["metadata"]["finalizers"],
        json!(["flinkdeployments.flink.apache.org/finalizer"])
    );
    assert_eq!(
        (&stored["metadata"]["generation"], &stored["spec"]),
        (&json!(1), &original["spec"])
    );
    assert_eq!(
        stored["status"],
        json!({"jobManagerDeploymentStatus": "MISSING", "jobStatus": {}})
    );
}

pub fn null_items_are_removed(stage: &Stage) {
    let with_env = |env| {
        let container = format!("{{name: flink-main-container, env: {env}}}");
        job(
            "orders",
            &format!("spec: {{podTemplate: {{spec: {{containers: [{container}]}}}}}}"),
        )
    };
    let (sent, clean) = (
        with_env("[null, {name: A, value: ''}, null]"),
        with_env("[{name: A, value: ''}]"),
    );
    assert_contains(
        &stage.api.create(&sent).refused(422),
        &["env[0]", "\"null\""],
    );

    let _server = stage.serve("operators: [{}]");
    let reply = stage.api.create(&sent);
    assert_contains(
        &reply.warnings.concat(),
        &["[spec/nulls]", "env[0]", "env[2]"],
    );
    let created = reply.ok();
    assert_eq!(created["spec"], clean["spec"]);

    let patch = |spec: &Value| {
        stage
            .api
            .merge_patch(&path_of(&sent), &json!({"spec": spec}))
    };
    assert_eq!(patch(&sent["spec"]).ok()["metadata"]["generation"], 1);
    let refusal = patch(&json!({"job": {"args": ["--from", null, "--to", "b"]}})).refused(403);
    assert_contains(&refusal, &["[spec/null-argument] spec.job.args[1]"]);
}
