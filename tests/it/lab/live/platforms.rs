//! Injection beside the API server's own admission plugins, another mutating webhook, and
//! `kubectl drain`.

use harness::documents;
use serde_json::{Value, json};

use super::{neighbour::beside, pods::init_containers, stage::Stage};
use crate::{
    rbac::objects::account,
    support::{assert_contains, changed},
};

const OURS: [&str; 2] = ["flink-admission-prepare", "flink-admission-plugins"];

fn pod() -> Value {
    let text = "
        apiVersion: v1
        kind: Pod
        metadata:
          namespace: flink
          name: downloading
          labels: {flink-admission/inject: 'true'}
          annotations: {flink-admission/plugins: s3-fs-presto@1.20.3}
        spec: {serviceAccountName: worker, containers: [{name: flink-main-container, image: 'flink:1.20'}]}";
    documents(text).remove(0)
}

pub fn our_containers_get_no_token_and_cost_no_second_call(stage: &Stage) {
    stage.api.apply(&account("flink/worker", &[]));
    let server = stage.serve("");
    let calls = || server.metric(r#"request_duration_seconds_count{webhook="mutate"}"#);
    let before = calls();
    let created = stage.api.dry_run(&pod()).ok();

    assert_eq!(init_containers(&created), OURS);
    assert!(
        created["spec"]["containers"]
            .to_string()
            .contains("kube-api-access"),
        "{created}"
    );
    assert!(
        !created["spec"]["initContainers"]
            .to_string()
            .contains("kube-api-access"),
        "{created}"
    );
    assert_eq!(calls() - before, 1);
}

fn add(path: &str, value: &Value) -> Value {
    json!({"op": "add", "path": path, "value": value})
}

/// Webhooks are called in the order of their configurations' names, so only the last two here come
/// after ours.
pub fn the_download_precedes_a_mesh_in_either_order(stage: &Stage) {
    let _server = stage.serve("");
    for (name, position) in [("istio", "-"), ("zzzzz", "-"), ("zzzzz", "0")] {
        let inject = move |pod: &Value| {
            let container = json!({"name": "istio-init", "image": "mesh"});
            if init_containers(pod).is_empty() {
                vec![add("/spec/initContainers", &json!([container]))]
            } else {
                vec![add(&format!("/spec/initContainers/{position}"), &container)]
            }
        };
        beside(stage, name, &pod(), inject, || {
            assert_eq!(
                init_containers(&stage.api.dry_run(&pod()).ok()),
                [OURS[0], OURS[1], "istio-init"],
                "{name} at {position}"
            );
        });
    }
}

pub fn a_user_that_another_webhook_gives_is_kept(stage: &Stage) {
    let level = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    stage.api.create_namespace("strict", &level);
    stage.api.apply(&account("strict/worker", &[]));
    let _server = stage.serve("");
    let meshed = changed(
        pod(),
        "{metadata: {namespace: strict, labels: {flink-admission/inject: null, type: flink-native-kubernetes}}, \
          spec: {containers: [{name: flink-main-container, image: 'flink:1.20'}, {name: istio-proxy, image: auto}]}}",
    );
    // The user of Flink's container, of the proxy, and of our first init container.
    let users = || {
        let spec = stage.api.dry_run(&meshed).ok()["spec"].take();
        [
            &spec["containers"][0],
            &spec["containers"][1],
            &spec["initContainers"][0],
        ]
        .map(|container| {
            let own = container["securityContext"]["runAsUser"].as_i64();
            own.or(spec["securityContext"]["runAsUser"].as_i64())
        })
    };
    assert_eq!(users(), [Some(9999), None, Some(9999)]);

    let (on_flink, on_proxy) = ("/spec/containers/0", "/spec/containers/1");
    for (name, defaults, expected) in [
        ("a-policy", vec![("/spec", 1000)], [1000; 3]),
        (
            "kyverno-resource-mutating-webhook-cfg",
            vec![("/spec", 1000)],
            [1000; 3],
        ),
        (
            "zzz-policy",
            vec![(on_flink, 1000), (on_proxy, 1000)],
            [1000; 3],
        ),
        (
            "istio-sidecar-injector",
            vec![(on_proxy, 1337)],
            [9999, 1337, 9999],
        ),
    ] {
        let give_users = move |pod: &Value| {
            let mut operations = Vec::new();
            for (holder, user) in &defaults {
                let path = format!("{holder}/securityContext");
                let mut context = pod.pointer(&path).cloned().unwrap_or_default();
                if context["runAsUser"].is_null() {
                    context["runAsUser"] = json!(user);
                    operations.push(add(&path, &context));
                }
            }
            operations
        };
        beside(stage, name, &pod(), give_users, || {
            assert_eq!(users(), expected.map(Some), "{name}");
        });
    }
}

pub fn draining_needs_a_flag_for_our_volumes(stage: &Stage) {
    let _server = stage.serve("");
    stage
        .api
        .create(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "old"}}))
        .ok();
    stage
        .api
        .create(&changed(pod(), "spec: {nodeName: old}"))
        .ok();
    // `--force` is only because this pod has no controller.
    let drain = |flag: &str| {
        stage.shell(
            &format!("kubectl drain old --force --dry-run=server {flag}"),
            "",
        )
    };
    assert_contains(
        &drain("").stderr,
        &[
            "local storage",
            "--delete-emptydir-data",
            "flink/downloading",
        ],
    );
    let drained = drain("--delete-emptydir-data");
    assert_eq!(drained.code, 0, "{drained:?}");
}
