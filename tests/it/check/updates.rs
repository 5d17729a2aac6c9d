//! Files that are applied over what `--cluster-state` holds.

use serde_json::{Value, json};

use super::{check, findings};
use crate::{
    rbac::objects::{account, session_job, stream},
    support::{Folder, changed, deployment},
};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const TOO_SMALL: &str = "spec: {taskManager: {resource: {memory: 768m}}}";

fn job_account() -> Vec<Value> {
    account("flink/flink", &["* pods,configmaps,deployments"])
}

/// Each finding as `SEVERITY RULE`. The state also holds the job's ServiceAccount and Role.
#[track_caller]
fn found(state: &[Value], inputs: &[Value]) -> Vec<String> {
    let folder = Folder::new();
    let file = folder.write("state.yaml", stream(&[&job_account(), state].concat()));
    let output = check(
        &["--output=json", "--cluster-state", file.to_str().unwrap()],
        stream(inputs),
    );
    assert!(output.code < 2, "{output:?}");
    let line = |finding: &Value| {
        ["severity", "rule"]
            .map(|key| finding[key].as_str().unwrap())
            .join(" ")
    };
    findings(&output).iter().map(line).collect()
}

/// A manifest as a cluster gives it back once the operator has deployed it.
fn deployed(manifest: &Value, metadata: &Value) -> Value {
    let reconciled = json!({"spec": manifest["spec"]}).to_string();
    let mut stored = manifest.clone();
    let added = json!({"metadata": metadata, "status": {"reconciliationStatus": {"lastReconciledSpec": reconciled}}});
    json_patch::merge(&mut stored, &added);
    stored
}

#[test]
fn a_file_is_an_update_of_the_stored_resource() {
    let (native, standalone) = (deployment(""), deployment("spec: {mode: standalone}"));
    for stored in [native.clone(), deployed(&native, &json!({}))] {
        let rules = found(&[stored], std::slice::from_ref(&standalone));
        assert!(
            rules.contains(&"deny change/cluster-type".into()),
            "{rules:?}"
        );
    }
    let faulty = deployment(&format!(
        "{TOO_SMALL}\n---\nspec: {{job: {{parallelism: 0}}}}"
    ));
    let suspended = changed(faulty.clone(), "spec: {job: {state: suspended}}");
    assert!(found(&[], std::slice::from_ref(&suspended)).contains(&"deny size/replicas".into()));
    assert_eq!(found(&[faulty], &[suspended]), [""; 0]);
}

#[test]
fn a_field_that_the_file_leaves_out_goes_only_if_it_was_applied() {
    let standalone = deployment("spec: {mode: standalone}");
    let applied = json!([{"operation": "Apply", "fieldsV1": {"f:spec": {"f:mode": {}}}}]);
    for (metadata, is_removed) in [
        (
            json!({"annotations": {LAST_APPLIED: standalone.to_string()}}),
            true,
        ),
        (
            json!({"annotations": {LAST_APPLIED: deployment("").to_string()}}),
            false,
        ),
        (json!({"managedFields": applied}), true),
        (
            json!({"labels": {"app.kubernetes.io/managed-by": "Helm"}}),
            true,
        ),
        (json!({"uid": "made-by-kubectl-create"}), false),
    ] {
        let rules = found(
            &[deployed(&standalone, &metadata)],
            &[deployment("spec: {restartNonce: 1}")],
        );
        assert_eq!(
            rules.contains(&"deny change/cluster-type".into()),
            is_removed,
            "{metadata}: {rules:?}"
        );
    }
}

#[test]
fn an_edited_binding_or_role_replaces_the_stored_one() {
    let [_, role, binding] = job_account().try_into().unwrap();
    let job = deployment("");
    let rescaled = changed(
        job.clone(),
        "spec: {flinkConfiguration: {job.autoscaler.enabled: 'false'}}",
    );
    for edited in [
        changed(
            binding.clone(),
            "subjects: [{kind: ServiceAccount, name: other}]",
        ),
        changed(role.clone(), "rules: []"),
    ] {
        // The job is new, stored as it is, or changed in place.
        for (state, manifest) in [
            (vec![], &job),
            (vec![job.clone()], &job),
            (vec![job.clone()], &rescaled),
        ] {
            let rules = found(&state, &[edited.clone(), manifest.clone()]);
            assert_eq!(
                rules
                    .iter()
                    .filter(|rule| *rule == "deny rbac/jobmanager")
                    .count(),
                1,
                "{rules:?}"
            );
        }
    }
    assert_eq!(found(&[], &[role, binding.clone(), job]), [""; 0]);

    let faulty = deployment(TOO_SMALL);
    assert_eq!(
        found(std::slice::from_ref(&faulty), &[binding, faulty.clone()]),
        [""; 0]
    );
}

#[test]
fn a_session_job_is_judged_against_its_cluster_as_the_inputs_have_it() {
    let job = session_job();
    let name = job["spec"]["deploymentName"].as_str().unwrap();
    let cluster = |uploads: bool| {
        deployment(&format!(
            "{{metadata: {{name: {name}}}, spec: {{job: null, flinkConfiguration: {{web.submit.enable: '{uploads}'}}}}}}"
        ))
    };
    assert_eq!(
        found(&[cluster(true)], &[cluster(false), job.clone()]),
        ["deny session-job/uploads"]
    );
    assert_eq!(found(&[cluster(false)], &[cluster(true), job]), [""; 0]);
}

#[test]
fn only_a_stored_job_gets_back_its_part_of_a_quota() {
    let memory = json!({"requests.memory": "4Gi"});
    let full = json!({
        "apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"namespace": "flink", "name": "team"},
        "spec": {"hard": memory}, "status": {"used": memory},
    });
    // A snapshot makes its job one that other inputs refer to.
    let snapshot = json!({
        "apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkStateSnapshot",
        "metadata": {"namespace": "flink", "name": "nightly"},
        "spec": {"checkpoint": {}, "jobReference": {"kind": "FlinkDeployment", "name": "orders"}},
    });
    let inputs = [deployment("spec: {restartNonce: 1}"), snapshot];
    assert_eq!(
        found(std::slice::from_ref(&full), &inputs),
        ["warn quota/remaining"]
    );
    assert_eq!(found(&[full, deployment("")], &inputs), [""; 0]);
}
