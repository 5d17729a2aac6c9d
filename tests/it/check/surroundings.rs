//! What `check` takes to exist around the pods, when it has only manifests.

use crate::{
    rbac::objects::{account, stream},
    support::{Folder, Output, assert_contains, binary, deployment, run},
};

const NEEDY: &str = "
    spec:
      podTemplate:
        spec:
          priorityClassName: urgent
          nodeSelector: {pool: flink}
          initContainers: [{name: wait, image: busybox, envFrom: [{secretRef: {name: s3}}]}]";

fn quota(hard: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: team}}, spec: {{hard: {{{hard}}}}}}}"
    )
}

fn check(changes: &str, inputs: &[String], state: Option<&[String]>) -> Output {
    let (folder, mut command) = (Folder::new(), binary());
    command.args(["check", "-", "--namespace=flink"]);
    if let Some(state) = state {
        let rights = stream(&account("flink/flink", &["* pods,deployments"]));
        let text = [state, &[rights]].concat().join("\n---\n");
        command
            .arg("--cluster-state")
            .arg(folder.write("state.yaml", text));
    }
    run(
        &mut command,
        [inputs, &[deployment(changes).to_string()]]
            .concat()
            .join("\n---\n"),
    )
}

#[test]
fn with_no_state_nothing_is_taken_to_be_absent() {
    assert_contains(&check(NEEDY, &[], None).stdout, &["0 denials, 0 warnings"]);

    let output = check(NEEDY, &[quota("limits.memory: 64Gi")], None);
    assert_eq!(output.code, 0);
    assert_contains(
        &output.stdout,
        &["quota/container", "a LimitRange that is not known"],
    );
}

#[test]
fn what_a_state_lacks_is_absent_but_fails_no_run() {
    let output = check(NEEDY, &[], Some(&[]));
    assert_eq!(output.code, 0);
    assert_contains(
        &output.stdout,
        &[
            "Secret `s3` does not exist",
            "PriorityClass `urgent` does not exist",
            "0 denials, 2 warnings",
        ],
    );
}

#[test]
fn an_input_replaces_the_states_object_of_its_name() {
    let (small, large) = ([quota("pods: 1")], [quota("pods: 2")]);
    assert_eq!(check("", &large, Some(&small)).code, 0);
    assert_contains(
        &check("", &small, Some(&large)).stdout,
        &["quota/minimum", "allows 1"],
    );
}

#[test]
fn overlays_that_disagree_about_a_quota_deny_nothing() {
    for hard in [["pods: 1", "pods: 2"], ["pods: 2", "pods: 1"]] {
        assert_contains(
            &check("", &hard.map(quota), None).stdout,
            &["0 denials, 0 warnings"],
        );
    }
}

#[test]
fn an_object_of_the_wrong_shape_fails_no_run() {
    let odd = [
        "LimitRange",
        "ResourceQuota",
        "Node",
        "Secret",
        "PersistentVolumeClaim",
    ]
    .map(|kind| {
        format!(
            "{{apiVersion: v1, kind: {kind}, metadata: {{name: a}}, spec: [1], data: 2, status: x}}"
        )
    });
    let output = check("", &odd, Some(&odd));
    assert_eq!(output.code, 0, "{output:?}");
    assert_contains(&output.stdout, &["0 denials, 0 warnings"]);
}
