//! What a server that cannot watch roles asks of a simulated API server, and over how many
//! connections.

use std::{
    collections::HashSet,
    sync::{Arc, atomic::Ordering::Relaxed},
    thread,
};

use harness::eventually;
use serde_json::{Value, json};

use super::simulated::ApiServer;
use crate::support::{Answer, Server, assert_contains, deployment, review, sample};

const OPERATOR: &str = "system:serviceaccount:flink-operator:flink-operator";

fn start(allows: fn(&str, &Value) -> bool) -> (Arc<ApiServer>, Server) {
    let api = ApiServer::start(allows, |_| None);
    let server = api.webhook();
    (api, server)
}

fn create_in(namespace: &str) -> Value {
    review(
        &deployment(&format!("metadata: {{namespace: {namespace}}}")),
        None,
    )
}

fn validate(server: &Server, review: &Value) -> Answer {
    server.ask("/validate?timeout=30s", review)
}

#[test]
fn a_burst_shares_its_connections_and_its_questions() {
    let (api, server) = start(|_, _| true);
    let creates: Vec<_> = (0..100)
        .map(|number| create_in(&format!("team-{}", number / 2)))
        .collect();
    thread::scope(|scope| {
        for create in &creates {
            scope.spawn(|| {
                let answer = validate(&server, create);
                assert_eq!((answer.denial(), &*answer.warnings()), (None, ""));
            });
        }
    });

    assert!(
        api.connections.load(Relaxed) <= 64,
        "{:?} connections",
        api.connections
    );
    let reviews = api.reviews();
    assert_eq!(
        reviews.iter().collect::<HashSet<_>>().len(),
        reviews.len(),
        "a question was asked twice"
    );
    let (operators, jobs): (Vec<_>, Vec<_>) =
        reviews.iter().partition(|spec| spec["user"] == OPERATOR);
    let namespaces: HashSet<_> = operators
        .iter()
        .map(|spec| spec["resourceAttributes"]["namespace"].as_str())
        .collect();
    assert_eq!(namespaces, [None, Some("flink-operator")].into());
    // Four verbs on pods, and one on the JobManager's Deployment.
    assert_eq!(jobs.len(), 50 * 5);
}

#[test]
fn a_no_to_a_wider_question_is_never_a_refusal() {
    let (_api, server) = start(|user, asked| {
        let has_the_name =
            user == OPERATOR || asked["resource"] != "deployments" || asked["name"] == "orders";
        has_the_name
            && asked["namespace"].is_string()
            && !(user == OPERATOR && asked["namespace"] == "other")
    });
    for _ in 0..2 {
        let answer = validate(&server, &create_in("flink"));
        assert_eq!((answer.denial(), &*answer.warnings()), (None, ""));
    }
    // Nor does a narrow yes answer for another namespace or another name.
    assert_contains(
        validate(&server, &create_in("other")).denial().unwrap(),
        &["[rbac/operator]", "in other"],
    );
    let renamed = review(&deployment("metadata: {name: refunds}"), None);
    assert_contains(
        validate(&server, &renamed).denial().unwrap(),
        &["flink/flink cannot get deployments"],
    );
}

#[test]
fn a_large_request_that_waits_for_the_api_server_holds_up_no_other() {
    let (api, server) = start(|_, _| true);
    let env: Value = (0..5000)
        .map(|number| json!({"name": format!("V{number}"), "value": "1"}))
        .collect();
    let (mut resource, mut pod) = (create_in("flink"), sample("pod-taskmanager-plugins"));
    resource["request"]["object"]["spec"]["podTemplate"] =
        json!({"spec": {"containers": [{"name": "flink-main-container", "env": env}]}});
    pod["request"]["object"]["spec"]["containers"][0]["env"] = env;

    thread::scope(|scope| {
        let gate = api.gate.write().unwrap();
        let waiting = scope.spawn(|| validate(&server, &resource));
        eventually("a question", || api.reviews().pop());
        assert!(!server.ask("/mutate?timeout=30s", &pod).patch().is_empty());
        assert_eq!(server.ask("/mutate?timeout=30s", &resource).denial(), None);
        drop(gate);
        // Had the others waited for it, it would have run into its deadline and been denied.
        assert_eq!(waiting.join().unwrap().denial(), None);
    });
}
