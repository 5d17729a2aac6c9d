//! Another mutating webhook for pods, beside ours.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use harness::{eventually, path_of};
use rustls::{
    ServerConfig, ServerConnection, StreamOwned, crypto::aws_lc_rs, pki_types::PrivateKeyDer,
};
use serde_json::{Value, json};

use super::stage::Stage;

/// Registers a webhook whose configuration has this name, until `body` returns. It answers with the
/// operations that `mutate` gives for a pod. `probe` is a pod that the API server admits.
pub fn beside(
    stage: &Stage,
    name: &str,
    probe: &Value,
    mutate: impl Fn(&Value) -> Vec<Value> + Send + 'static,
    body: impl FnOnce(),
) {
    let (url, ca) = start(mutate);
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": name},
        "webhooks": [{
            "name": "inject.neighbour.test", "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 30,
            "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(&ca)},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
        }],
    });
    let is_called = || stage.api.dry_run(probe).warnings.concat().contains(CALLED);
    stage.api.create(&configuration).ok();
    eventually(name, || is_called().then_some(()));
    body();
    stage.api.delete(&path_of(&configuration)).ok();
    eventually(name, || (!is_called()).then_some(()));
}

const CALLED: &str = "the neighbour was called";

/// Returns its URL and certificate.
fn start(mutate: impl Fn(&Value) -> Vec<Value> + Send + 'static) -> (String, String) {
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
            let connection = ServerConnection::new(Arc::clone(&config)).unwrap();
            answer(StreamOwned::new(connection, socket), &mutate);
        }
    });
    (url, pair.cert.pem())
}

fn answer(stream: StreamOwned<ServerConnection, TcpStream>, mutate: impl Fn(&Value) -> Vec<Value>) {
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

    let patch = BASE64_STANDARD.encode(json!(mutate(&review["request"]["object"])).to_string());
    let response = json!({
        "uid": review["request"]["uid"], "allowed": true, "warnings": [CALLED], "patchType": "JSONPatch", "patch": patch,
    });
    let body = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
        .to_string();
    let head = format!(
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: {}",
        body.len()
    );
    write!(stream.get_mut(), "{head}\r\n\r\n{body}").unwrap();
    stream.get_mut().flush().unwrap();
}
