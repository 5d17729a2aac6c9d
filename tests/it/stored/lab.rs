//! The certificate Secret, at rest and in both phases of a CA's rotation.
//!
//! No private key is committed, so the fixtures have empty ones. Each certificate gets a new key
//! and a new signature, and keeps every other byte.

use std::{collections::HashMap, fs};

use base64::{Engine, prelude::BASE64_STANDARD};
use harness::{ControlPlane, Process, Release, eventually, free_ports, path_of, read, repository};
use rcgen::{KeyPair, PublicKeyData, SigningKey};
use serde_json::{Value, json};
use x509_parser::pem::parse_x509_pem;

use crate::support::binary;

const HOST: &str = "flink-admission.flink-operator.svc";

/// A DER value whose length fits in two bytes.
fn der(tag: u8, content: &[u8]) -> Vec<u8> {
    match u16::try_from(content.len()).unwrap().to_be_bytes() {
        [0, short @ ..0x80] => [&[tag, short], content].concat(),
        [high, low] => [&[tag, 0x82, high, low], content].concat(),
    }
}

fn rekeyed(pem: &str, key: &KeyPair, issuer: &KeyPair) -> String {
    const ECDSA_WITH_SHA384: [u8; 12] = [
        0x30, 0x0a, 0x06, 0x08, 0x2a, 0x86, 0x48, 0xce, 0x3d, 0x04, 0x03, 0x03,
    ];
    let (_, pem) = parse_x509_pem(pem.as_bytes()).unwrap();
    let certificate = pem.parse_x509().unwrap();
    let (mut signed, old) = (
        certificate.tbs_certificate.as_ref().to_vec(),
        certificate.public_key().raw,
    );
    let at = signed
        .windows(old.len())
        .position(|window| window == old)
        .unwrap();
    signed[at..at + old.len()].copy_from_slice(&key.subject_public_key_info());
    let signature = der(0x03, &[&[0], &*issuer.sign(&signed).unwrap()].concat());
    let text = BASE64_STANDARD.encode(der(
        0x30,
        &[&*signed, &ECDSA_WITH_SHA384, &signature].concat(),
    ));
    let lines: Vec<_> = text
        .as_bytes()
        .chunks(64)
        .map(|line| str::from_utf8(line).unwrap())
        .collect();
    format!(
        "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
        lines.join("\n")
    )
}

fn with_keys(mut secret: Value) -> Value {
    let keys = HashMap::from(["ca", "next-ca", "previous-ca", "tls"].map(|name| {
        (
            name,
            KeyPair::generate_for(&rcgen::PKCS_ECDSA_P384_SHA384).unwrap(),
        )
    }));
    for (file, text) in secret["stringData"].as_object_mut().unwrap() {
        *text = match file.split_once('.') {
            Some((name, "key")) => keys[name].serialize_pem().into(),
            Some(("tls", _)) => rekeyed(text.as_str().unwrap(), &keys["tls"], &keys["ca"]).into(),
            Some((name, _)) => rekeyed(text.as_str().unwrap(), &keys[name], &keys[name]).into(),
            None => continue,
        };
    }
    secret
}

/// Both, with the paths of the first release and the `caBundle` that it published for this Secret.
fn webhook_configurations(secret: &Value) -> Vec<Value> {
    let files = ["ca.crt", "next-ca.crt", "previous-ca.crt"];
    let bundle: String = files
        .iter()
        .filter_map(|file| secret["stringData"][file].as_str())
        .collect();
    let configuration = |(kind, path): (&str, &str)| {
        let mut object =
            read(repository(&format!("deploy/manifests/{kind}-webhook.yaml"))).remove(0);
        for webhook in object["webhooks"].as_array_mut().unwrap() {
            webhook["clientConfig"]["caBundle"] = BASE64_STANDARD.encode(&bundle).into();
            webhook["clientConfig"]["service"]["path"] = path.into();
        }
        object
    };
    [("mutating", "/mutate"), ("validating", "/validate")]
        .map(configuration)
        .into()
}

#[test]
fn the_secret_is_served_as_it_is() {
    let plane = ControlPlane::start(Release::Current, &[]);
    plane.api.create_namespace("flink-operator", &json!({}));
    let kubeconfig = plane.kubeconfig(&plane.api);
    let mut contexts = read(&kubeconfig).remove(0);
    contexts["contexts"][0]["context"]["namespace"] = "flink-operator".into();
    fs::write(&kubeconfig, contexts.to_string()).unwrap();

    let secrets = read(repository("tests/fixtures/format-1/secrets.yaml"));
    assert_eq!(secrets.len(), 3);
    for secret in secrets.into_iter().map(with_keys) {
        let objects = [vec![secret.clone()], webhook_configurations(&secret)].concat();
        plane.api.apply(&objects);
        let stored = || {
            objects
                .iter()
                .map(|object| plane.api.get(&path_of(object)).ok())
                .collect::<Vec<_>>()
        };
        let before = stored();
        let [port] = free_ports();
        let mut command = binary();
        command.env("KUBECONFIG", &kubeconfig).args([
            "serve",
            "--tls-secret=flink-admission",
            "--log-level=error",
        ]);
        command.args([
            &format!("--listen=127.0.0.1:{port}"),
            "--health-listen=127.0.0.1:0",
        ]);
        let _server = Process(command.spawn().unwrap());

        let ca = secret["stringData"]["ca.crt"].as_str().unwrap();
        let client = harness::client(ca.as_bytes())
            .resolve(HOST, ([127, 0, 0, 1], port).into())
            .build()
            .unwrap();
        eventually("a handshake under the stored CA", || {
            client.get(format!("https://{HOST}:{port}/")).send().ok()
        });
        assert_eq!(stored(), before);
    }
}
