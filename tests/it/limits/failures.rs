//! An API server that fails, is too busy, or whose watches are behind.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use harness::eventually;
use serde_json::{Value, json};

use super::simulated::ApiServer;
use crate::support::{Output, assert_contains, binary, deployment, review, run};

fn failure(code: u16) -> (u16, Value) {
    (
        code,
        json!({"kind": "Status", "code": code, "message": "it is broken"}),
    )
}

fn check(api: &ApiServer) -> Output {
    let mut command = binary();
    command
        .env("KUBECONFIG", &api.kubeconfig)
        .args(["check", "--live", "-"]);
    run(&mut command, deployment("").to_string())
}

#[test]
fn a_list_that_fails_is_never_a_pass() {
    for kind in ["resourcequotas", "limitranges", "priorityclasses"] {
        let api = ApiServer::start(
            |_, _| true,
            move |path| path.contains(kind).then(|| failure(500)),
        );
        let expected = ["cluster/unavailable", "it is broken"];
        let output = check(&api);
        assert_eq!(output.code, 2, "{output:?}");
        assert_contains(&output.stdout, &expected);
        let answer = api
            .webhook()
            .ask("/validate", &review(&deployment(""), None));
        assert_contains(answer.denial().unwrap(), &expected);
    }
}

#[test]
fn a_call_that_is_throttled_is_made_again() {
    let calls = AtomicUsize::new(0);
    let api = ApiServer::start(
        |_, _| true,
        move |path| {
            (path.contains("subjectaccessreviews") && calls.fetch_add(1, Relaxed) < 3)
                .then(|| failure(429))
        },
    );
    let output = check(&api);
    assert_eq!(output.code, 0, "{output:?}");
    assert_contains(&output.stdout, &["0 denials, 0 warnings"]);
}

#[test]
fn no_denial_rests_on_a_watch_that_is_behind() {
    // The watch shows both as restricted. One of them has since been relabelled.
    let api = ApiServer::start(
        |_, _| true,
        |path| {
            let restricted = |name: &str| json!({"metadata": {"name": name, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
            let list = json!({"metadata": {"resourceVersion": "1"}, "items": [restricted("strict"), restricted("relabelled")]});
            match path.split('?').next()? {
                "/api/v1/namespaces" if !path.contains("watch=true") => Some((200, list)),
                "/api/v1/namespaces/strict" => Some((200, restricted("strict"))),
                _ => None,
            }
        },
    );
    let server = api.webhook();
    eventually("the watch", || {
        (server.probe("/readyz").0 == 200).then_some(())
    });
    let validate = |namespace: &str| {
        let job = deployment(&format!(
            "{{metadata: {{namespace: {namespace}}}, spec: {{podTemplate: {{spec: {{hostPID: true}}}}}}}}"
        ));
        server.ask("/validate?timeout=30s", &review(&job, None))
    };
    assert_contains(validate("strict").denial().unwrap(), &["[pod/security]"]);
    assert_eq!(validate("relabelled").denial(), None);
}
