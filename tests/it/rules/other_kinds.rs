//! Session jobs, snapshots and blue-green deployments.

use serde_json::{Value, json};

use super::{Setting, stock, update, with_spec};
use crate::support::{changed, deployment};

fn resource(kind: &str, spec: &str) -> Value {
    changed(
        deployment("spec: null"),
        &format!("{{kind: {kind}, metadata: {{name: mine}}, spec: {{{spec}}}}}"),
    )
}

fn session_job(changes: &str) -> Value {
    let valid = resource(
        "FlinkSessionJob",
        "deploymentName: orders, job: {jarURI: 'https://example.org/a.jar', parallelism: 1}",
    );
    changed(valid, &format!("spec: {{{changes}}}"))
}

#[test]
fn a_session_job_has_a_job_and_a_session_cluster() {
    stock().judge(&session_job(""), &[]);
    stock().judge(
        &session_job("job: null"),
        &["deny session-job/no-job spec.job | no job"],
    );
    stock().judge(
        &session_job("deploymentName: null"),
        &["deny spec/name spec.deploymentName | No name"],
    );
    Setting::beside(with_spec("")).judge(
        &session_job(""),
        &["deny session-job/target spec.deploymentName | is an application"],
    );
    stock().judge(
        &update(&session_job(""), session_job("deploymentName: other")),
        &["deny change/deployment-name spec.deploymentName | another cluster"],
    );
}

#[test]
fn a_session_job_is_judged_with_its_clusters_configuration() {
    let job = session_job("job: {upgradeMode: last-state}");
    let (bare, with_folder) = (
        with_spec("job: null"),
        with_spec("job: null, flinkConfiguration: {state.checkpoints.dir: 'hdfs:///c'}"),
    );
    Setting::beside(&bare).judge(
        &job,
        &["deny state/checkpoint-dir spec.job.upgradeMode | checkpoint directory"],
    );
    Setting::beside(&with_folder).judge(&job, &[]);
    stock().judge(&job, &[]);
    // Two overlays of one cluster leave it open which is meant.
    Setting::beside(format!("{with_folder}\n{bare}")).judge(&job, &[]);
}

#[test]
fn operator_1_15_limits_where_a_jar_comes_from() {
    let from = |uri: &str| session_job(&format!("job: {{jarURI: '{uri}'}}"));
    let newest = Setting::release("1.15");
    let no_plugin = "warn session-job/file-system spec.job.jarURI";
    newest.judge(
        &from("s3://b/a.jar"),
        &[
            "deny session-job/jar-uri spec.job.jarURI | `s3` | allowed-schemes",
            no_plugin,
        ],
    );
    newest.judge(
        &from("https://10.0.0.1/a.jar"),
        &["deny session-job/jar-uri spec.job.jarURI | private address"],
    );
    newest.judge(
        &from("a.jar"),
        &["deny session-job/jar-uri spec.job.jarURI | not a URI with a scheme"],
    );
    Setting::release("1.14").judge(&from("s3://b/a.jar"), &[no_plugin]);
    stock().judge(
        &from("s3://b/a.jar"),
        &[
            "warn session-job/jar-uri spec.job.jarURI | `operators[].version`",
            no_plugin,
        ],
    );
}

#[test]
fn a_snapshot_is_of_one_type_and_names_its_job() {
    let snapshot = |spec: &str| resource("FlinkStateSnapshot", spec);
    let job = "jobReference: {kind: FlinkDeployment, name: orders}";
    stock().judge(&snapshot(&format!("{job}, checkpoint: {{}}")), &[]);
    stock().judge(&snapshot("savepoint: {alreadyExists: true}"), &[]);
    stock().judge(&snapshot(job), &["deny snapshot/form spec | exactly one"]);
    stock().judge(
        &snapshot(&format!("{job}, checkpoint: {{}}, savepoint: {{}}")),
        &["deny snapshot/form spec | exactly one"],
    );
    stock().judge(
        &snapshot("savepoint: {}"),
        &["deny snapshot/form spec.jobReference | No job is named"],
    );
}

#[test]
fn a_blue_green_deployment_is_judged_by_its_template() {
    let mut object = resource("FlinkBlueGreenDeployment", "");
    object["spec"]["template"] = json!({"spec": with_spec("job: {parallelism: 0}")["spec"]});
    object["metadata"]["name"] = "a".repeat(40).into();
    object["metadata"]["annotations"] = json!({"flink-admission/harden": "true"});
    stock().judge(
        &object,
        &[
            "deny spec/name metadata.name | may have 39",
            "deny size/replicas spec.template.spec.job.parallelism",
            "warn annotations/no-effect metadata.annotations[flink-admission/harden] | spec.template.spec.podTemplate.metadata",
        ],
    );
}
