//! The server before it has reached the API server, and after it has lost it.

use std::time::{Duration, Instant};

use harness::eventually;
use serde_json::Value;

use super::stage::{Stage, job};
use crate::support::{Answer, Server, assert_contains, changed, review, sample};

fn wait_for_log(server: &Server, message: &str) {
    let has_it = |line: &Value| {
        line["message"]
            .as_str()
            .is_some_and(|text| text.starts_with(message))
    };
    eventually(message, || server.log().iter().any(has_it).then_some(()));
}

/// The server's account must have no rights yet.
pub fn readiness_waits_for_the_namespaces(stage: &Stage) {
    let rights = stage.manifest("rbac");
    stage.api.apply(
        rights
            .iter()
            .filter(|object| object["kind"] == "ServiceAccount"),
    );
    let server = Server::spawn("", |command, _| {
        command.env("KUBECONFIG", stage.own_kubeconfig());
    });
    wait_for_log(&server, "API server probed");
    wait_for_log(&server, "cannot watch namespaces");
    assert_eq!(
        server.probe("/readyz"),
        (503, "waiting for the API server's namespaces\n".into())
    );
    assert_eq!(server.probe("/healthz").0, 200);

    stage.api.apply(&rights);
    eventually("readiness", || {
        (server.probe("/readyz").0 == 200).then_some(())
    });
}

/// Calls as the API server would, and gives up when it would.
fn call(server: &Server, path: &str, timeout: u64, review: &Value) -> Answer {
    let request = server
        .client
        .post(format!("https://{}{path}?timeout={timeout}s", server.https));
    let started = Instant::now();
    let response = request
        .timeout(Duration::from_secs(timeout))
        .body(review.to_string())
        .send()
        .unwrap();
    println!(
        "{path} answered after {:?} of {timeout}s",
        started.elapsed()
    );
    Answer(serde_json::from_slice::<Value>(&response.bytes().unwrap()).unwrap()["response"].take())
}

/// This ends the API server.
pub fn answers_and_readiness_outlast_the_api_server(stage: &Stage) {
    let timeout = stage.manifest("validating-webhook")[0]["webhooks"][0]["timeoutSeconds"]
        .as_u64()
        .unwrap();
    let [allowing, denying] = ["allow", "deny"].map(|mode| {
        Server::live(
            &format!("operators: [{{}}]\nonClusterError: {mode}"),
            &stage.own_kubeconfig(),
        )
    });
    // The watches show that this is faulty, and only the API server can confirm it.
    let object = job("orders", "spec: {serviceAccount: gone}");
    let suspension = review(
        &changed(object.clone(), "spec: {job: {state: suspended}}"),
        Some(&object),
    );
    let pod = changed(
        sample("pod-taskmanager"),
        "request: {object: {metadata: {annotations: {flink-admission/harden: 'true'}}}}",
    );
    let assert_answers = |reason| {
        let expected = ["[cluster/unavailable]", reason];
        let allowed = call(&allowing, "/validate", timeout, &review(&object, None));
        assert_eq!(allowed.denial(), None);
        assert_contains(&allowed.warnings(), &expected);
        assert_contains(
            call(&denying, "/validate", timeout, &review(&object, None))
                .denial()
                .unwrap(),
            &expected,
        );

        assert_eq!(
            call(&denying, "/validate", timeout, &suspension).denial(),
            None
        );
        let healthy = call(
            &denying,
            "/validate",
            timeout,
            &review(&job("orders", ""), None),
        );
        assert_eq!((healthy.denial(), &*healthy.warnings()), (None, ""));
        assert!(!call(&denying, "/mutate", timeout, &pod).patch().is_empty());
        assert_eq!(denying.probe("/readyz").0, 200);
    };

    stage.plane.apiserver.signal("STOP");
    assert_answers("did not answer in time");
    stage.plane.apiserver.signal("KILL");
    for server in [&allowing, &denying] {
        wait_for_log(server, "cannot watch namespaces");
    }
    assert_answers("cannot be reached");
}
