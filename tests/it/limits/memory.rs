//! Requests whose text stands for something far larger take little memory.

use std::fs;

use serde_json::{Value, json};

use super::NO_RBAC;
use crate::support::{Answer, Server, assert_contains, deployment, review};

/// Each of these requests takes far more if it is built in full.
const MAX_MIB: usize = 48;

fn peak_mib(server: &Server) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", server.process.0.id())).unwrap();
    let (_, rest) = status.split_once("VmHWM:").unwrap();
    let kib: usize = rest.split_whitespace().next().unwrap().parse().unwrap();
    kib >> 10
}

#[track_caller]
fn ask_cheaply(object: &Value) -> Answer {
    let server = Server::offline(NO_RBAC, "");
    let before = peak_mib(&server);
    let answer = server.ask("/validate", &review(object, None));
    let taken = peak_mib(&server) - before;
    assert!(taken < MAX_MIB, "the request took {taken} MiB");
    answer
}

#[track_caller]
fn assert_admitted_cheaply(object: &Value) {
    assert_eq!(ask_cheaply(object).denial(), None);
}

fn with_option(key: &str, value: &str) -> Value {
    let mut object = deployment("");
    object["spec"]["flinkConfiguration"][key] = value.into();
    object
}

#[test]
fn aliases_behind_escapes_are_not_expanded() {
    let item = format!(
        r"{{key: \x26a {}, value: \x26b [{}], effect: [{}]}}",
        "x".repeat(10_000),
        r"\x2aa,".repeat(70),
        r"\x2ab,".repeat(70),
    );
    let key = "kubernetes.jobmanager.tolerations";
    assert_admitted_cheaply(&with_option(key, &format!(r#"["{item}"]"#)));
}

#[test]
fn an_option_is_not_cut_into_millions_of_items() {
    assert_admitted_cheaply(&with_option("pipeline.jars", &";".repeat(6 << 20)));
}

#[test]
fn managed_fields_are_not_all_built_at_once() {
    let mut object = deployment(
        "spec: {podTemplate: {metadata: {
           labels: {flink-admission/inject: 'true'},
           annotations: {flink-admission/carried: flink-admission/inject}}}}",
    );
    let metadata = json!({"a": vec![json!({"a": 0}); 1000]});
    let fields = json!({"f:spec": {"f:podTemplate": {"f:metadata": metadata}}});
    let entry = json!({"operation": "Apply", "fieldsV1": fields});
    object["metadata"]["managedFields"] = vec![entry; 200].into();
    assert_admitted_cheaply(&object);
}

#[test]
fn unknown_annotations_under_our_prefix_hide_no_known_one() {
    let mut object = deployment("metadata: {annotations: {flink-admission/plugins: 'ftp://x'}}");
    for number in 0..250_000 {
        object["metadata"]["annotations"][format!("flink-admission/{number}")] = "".into();
    }
    let answer = ask_cheaply(&object);
    assert_contains(answer.denial().unwrap(), &["flink-admission/plugins"]);
}
