//! Injection beside the API server's own admission plugins, another mutating webhook, and
//! `kubectl drain`.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use harness::{documents, eventually, path_of};
use rustls::{
    ServerConfig, ServerConnection, StreamOwned, crypto::aws_lc_rs, pki_types::PrivateKeyDer,
};
use serde_json::{Value, json};

use super::{pods::init_containers, stage::Stage};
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

/// Starts a webhook that adds `istio-init` to a pod, at the list position in its URL. Returns its
/// URL and certificate.
fn start_mesh() -> (String, String) {
    let pair = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(pair.signing_key.serialize_der().into());
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![pair.cert.der().clone()], key)
        .map(Arc::new)
        .unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            inject_mesh(StreamOwned::new(
                ServerConnection::new(Arc::clone(&config)).unwrap(),
                socket,
            ));
        }
    });
    (url, pair.cert.pem())
}

fn inject_mesh(stream: StreamOwned<ServerConnection, TcpStream>) {
    let mut stream = BufReader::new(stream);
    let head: Vec<_> = (&mut stream)
        .lines()
        .map(Result::unwrap)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("Content-Length: "))
        .unwrap();
    let review: Value =
        serde_json::from_reader((&mut stream).take(length.parse().unwrap())).unwrap();

    let position = head[0].split(['/', '?']).nth(1).unwrap();
    let container = json!({"name": "istio-init", "image": "mesh"});
    let operation = if init_containers(&review["request"]["object"]).is_empty() {
        json!({"op": "add", "path": "/spec/initContainers", "value": [container]})
    } else {
        json!({"op": "add", "path": format!("/spec/initContainers/{position}"), "value": container})
    };
    let patch = BASE64_STANDARD.encode(json!([operation]).to_string());
    let response = json!({"uid": review["request"]["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch});
    let body = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
        .to_string();
    let head = format!(
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: {}",
        body.len()
    );
    write!(stream.get_mut(), "{head}\r\n\r\n{body}").unwrap();
    stream.get_mut().flush().unwrap();
}

/// Webhooks are called in the order of their configurations' names, and ours is `flink-admission`.
pub fn the_download_precedes_a_mesh_in_either_order(stage: &Stage) {
    let _server = stage.serve("");
    let (url, ca) = start_mesh();
    for (name, position) in [("a-mesh", "-"), ("z-mesh", "-"), ("z-mesh", "0")] {
        let configuration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": name},
            "webhooks": [{
                "name": "inject.mesh.test", "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 30,
                "clientConfig": {"url": format!("{url}/{position}"), "caBundle": BASE64_STANDARD.encode(&ca)},
                "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
            }],
        });
        let pod_with = |count| {
            eventually(name, || {
                Some(stage.api.dry_run(&pod()).ok())
                    .filter(|pod| init_containers(pod).len() == count)
            })
        };
        stage.api.create(&configuration).ok();
        assert_eq!(
            init_containers(&pod_with(3)),
            [OURS[0], OURS[1], "istio-init"],
            "{name} at {position}"
        );
        stage.api.delete(&path_of(&configuration)).ok();
        pod_with(2);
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
