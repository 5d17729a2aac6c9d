//! Injection as Pod Security sees it.

use std::{fs, thread};

use harness::eventually;
use serde_json::{Value, json};

use super::stage::Stage;
use crate::{
    rbac::objects::account,
    support::{Folder, assert_contains, changed, sample},
};

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
const ASKING: &str = "metadata: {annotations: {flink-admission/harden: 'true', flink-admission/plugins: s3-fs-presto@1.20.3}}";

/// The API server's record of the server's own calls.
pub struct AuditLog(pub Folder);

impl AuditLog {
    pub fn flags(&self) -> [String; 2] {
        let rule = json!({"level": "Metadata", "users": ["system:serviceaccount:flink-operator:flink-admission"]});
        let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]});
        [
            format!(
                "--audit-policy-file={}",
                self.0.write("policy.json", policy.to_string()).display()
            ),
            format!(
                "--audit-log-path={}",
                self.0.write("audit.log", "").display()
            ),
        ]
    }

    /// The path and query of each call so far.
    fn calls(&self) -> Vec<String> {
        let text = fs::read_to_string(self.0.0.path().join("audit.log")).unwrap();
        let events = text
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let received = events.filter(|event| event["stage"] == "RequestReceived");
        received
            .map(|event| event["requestURI"].as_str().unwrap().into())
            .collect()
    }
}

fn create_namespace(stage: &Stage, name: &str, level: &str) {
    stage.api.create_namespace(name, &json!({ENFORCE: level}));
    for owner in ["flink", "flink-operator"] {
        stage.api.apply(&account(&format!("{name}/{owner}"), &[]));
    }
}

fn pod(role: &str, namespace: &str) -> Value {
    let object = sample(&format!("pod-{role}"))["request"]["object"].take();
    changed(
        object,
        &format!("metadata: {{namespace: {namespace}, name: null, generateName: {role}-}}"),
    )
}

pub fn init_containers(pod: &Value) -> Vec<&str> {
    let containers = pod["spec"]["initContainers"]
        .as_array()
        .into_iter()
        .flatten();
    containers
        .map(|container| container["name"].as_str().unwrap())
        .collect()
}

fn is_restricted(pod: &Value) -> bool {
    pod["spec"]["containers"][0]["securityContext"]["runAsNonRoot"] == true
}

/// Asserts that each container has a read-only root, and a volume of its own on `/tmp` and on the
/// plugin folder.
#[track_caller]
fn assert_confined(pod: &Value) {
    let spec = &pod["spec"];
    for container in spec["containers"].as_array().unwrap() {
        assert_eq!(
            container["securityContext"]["readOnlyRootFilesystem"], true,
            "{pod}"
        );
        for path in ["/tmp", "/opt/flink/plugins"] {
            let mount = container["volumeMounts"]
                .as_array()
                .unwrap()
                .iter()
                .find(|mount| mount["mountPath"] == path);
            let name = &mount.unwrap_or_else(|| panic!("no {path} in {container}"))["name"];
            let volume = spec["volumes"]
                .as_array()
                .unwrap()
                .iter()
                .find(|volume| volume["name"] == *name);
            assert!(volume.unwrap()["emptyDir"].is_object());
        }
    }
}

pub fn flinks_and_the_operators_are_admitted(stage: &Stage) {
    create_namespace(stage, "strict", "restricted");
    let pods = ["jobmanager", "taskmanager", "operator"].map(|role| pod(role, "strict"));
    for pod in &pods {
        assert_contains(
            &stage.api.create(pod).refused(403),
            &["violates PodSecurity \"restricted:latest\""],
        );
    }

    let _server = stage.serve("");
    for pod in pods {
        // With a writable root, and as the user that owns the image's files, it needs no volume.
        let plain = stage.api.create(&pod).ok();
        assert!(
            is_restricted(&plain) && init_containers(&plain).is_empty(),
            "{plain}"
        );
        let with_plugin = stage.api.create(&changed(pod, ASKING)).ok();
        assert_eq!(
            init_containers(&with_plugin),
            ["flink-admission-prepare", "flink-admission-plugins"]
        );
        assert_confined(&with_plugin);
    }
}

pub fn a_changed_label_is_picked_up(stage: &Stage) {
    create_namespace(stage, "changing", "baseline");
    let _server = stage.serve("");
    for (level, is_injected) in [
        ("baseline", false),
        ("restricted", true),
        ("privileged", false),
    ] {
        stage
            .api
            .merge_patch(
                "/api/v1/namespaces/changing",
                &json!({"metadata": {"labels": {ENFORCE: level}}}),
            )
            .ok();
        eventually(level, || {
            let reply = stage.api.dry_run(&pod("taskmanager", "changing"));
            (reply.is_ok() && is_restricted(&reply.body) == is_injected).then_some(())
        });
    }
}

pub fn a_burst_is_injected_with_no_call(stage: &Stage, log: &AuditLog) {
    create_namespace(stage, "burst", "restricted");
    let _server = stage.serve("audit: {interval: off}");
    let labelled = "metadata: {labels: {flink-admission/inject: 'true'}}";
    let (pod, before) = (
        changed(changed(pod("taskmanager", "burst"), ASKING), labelled),
        log.calls().len(),
    );
    assert!(before > 0);

    let create_some = || {
        for _ in 0..25 {
            let created = stage.api.create(&pod).ok();
            assert_eq!(init_containers(&created).len(), 2);
            assert_confined(&created);
        }
    };
    thread::scope(|scope| (0..20).for_each(|_| drop(scope.spawn(create_some))));

    // The namespace watch and the probe of the API server go on at their own pace.
    let mut calls = log.calls().split_off(before);
    println!("calls during the burst: {calls:?}");
    calls.retain(|call| !call.contains("watch=true"));
    let probe = [
        "/version",
        "/apis",
        "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews",
    ];
    assert!(
        calls.len() < 30
            && calls
                .iter()
                .all(|call| probe.contains(&call.split('?').next().unwrap())),
        "{calls:?}"
    );
}
