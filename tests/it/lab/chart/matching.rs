//! Which requests the API server sends to the webhooks.

use harness::{Api, ControlPlane, Release, Reply, eventually, path_of};
use serde_json::{Value, json};

use super::{cluster, manifest, run};
use crate::rbac::objects::account;

const CANARY: &str = "flink.apache.org/canary";
const SESSION: &str = "target.session";

/// Registers the webhooks with no Service behind them, so that a call fails before it connects to
/// anything.
fn register(api: &Api, file: &str, edit: impl Fn(&mut Value)) {
    let mut registration = manifest(file);
    registration["webhooks"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(edit);
    api.apply([&registration]);
}

/// The first part of the name of the webhook that a request was sent to.
#[track_caller]
fn called(reply: Reply) -> Option<String> {
    (!reply.is_ok()).then(|| {
        let message = reply.refused(500);
        let (_, name) = message
            .split_once("failed calling webhook \"")
            .expect(&message);
        name.split('.').next().unwrap().to_owned()
    })
}

#[test]
fn an_outage_blocks_only_the_updates_that_matter() {
    let plane = cluster(Release::Current);
    plane.install_crds("1.15.0");
    let api = &plane.api;
    let resource = |name, metadata: Value| {
        let mut object = json!({
            "apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkDeployment", "metadata": metadata,
            "spec": {"image": "flink", "jobManager": {"resource": {"cpu": 1}}},
        });
        object["metadata"]["namespace"] = json!("default");
        object["metadata"]["name"] = json!(name);
        object
    };
    let annotated = json!({"annotations": {"flink-admission/harden": "true"}});
    let [bare, marked] = [resource("bare", json!({})), resource("marked", annotated)];
    let mut empty = resource("empty", json!({}));
    empty["spec"].take();
    let labelled = resource(
        "labelled",
        json!({"labels": {CANARY: "true", SESSION: "shared"}}),
    );
    api.apply([&bare, &marked, &empty, &labelled]);
    register(api, "mutating-webhook", |_| ());
    api.apply([&manifest("validating-webhook")]);
    eventually("the registration", || {
        called(api.dry_run(&resource("new", json!({}))))
    });

    let is_blocked = |object, patch| called(api.merge_patch(&path_of(object), &patch)).is_some();
    for object in [&bare, &marked, &empty] {
        assert!(is_blocked(object, json!({"spec": {"image": "other"}})));
        assert!(is_blocked(
            object,
            json!({"metadata": {"annotations": {"flink-admission/harden": "false"}}})
        ));
        assert!(is_blocked(
            object,
            json!({"metadata": {"labels": {"flink-admission/inject": "true"}}})
        ));
        assert!(!is_blocked(
            object,
            json!({"metadata": {"finalizers": ["example.org/hold"]}})
        ));
        assert!(!is_blocked(
            object,
            json!({"metadata": {"finalizers": null}})
        ));
        assert!(!is_blocked(
            object,
            json!({"metadata": {"labels": {"a": "b"}, "annotations": {"a": "b"}}})
        ));
    }
    assert!(is_blocked(
        &marked,
        json!({"metadata": {"annotations": null}})
    ));
    for labels in [
        json!({CANARY: null}),
        json!({CANARY: "false"}),
        json!({SESSION: null}),
        json!({SESSION: "other"}),
        json!(null),
    ] {
        assert!(
            is_blocked(&labelled, json!({"metadata": {"labels": labels}})),
            "{labels}"
        );
    }
    assert!(!is_blocked(
        &labelled,
        json!({"metadata": {"labels": {"a": "b"}, "annotations": {CANARY: "a"}}})
    ));

    // The operator adds its finalizer with a PUT that has nulls, and 1.0 for 1.
    let path = path_of(&marked);
    let mut put = api.get(&path).ok();
    put["metadata"]["finalizers"] = json!(["flinkdeployments.flink.apache.org/finalizer"]);
    put["spec"]["jobManager"]["resource"] = json!({"cpu": 1.0, "memory": null});
    put["spec"]["job"] = Value::Null;
    api.put(&path, &put).ok();

    api.delete(&path).ok();
    assert!(!is_blocked(
        &marked,
        json!({"metadata": {"finalizers": null}, "spec": {"image": "other"}})
    ));
    assert!(api.get(&path).refused(404).contains("not found"));
}

/// Installs the chart, whose Service has no replica. Returns the API as the operator and as a
/// deployment tool see it.
fn outage(plane: &ControlPlane) -> [Api; 2] {
    plane.install_crds("1.15.0");
    let operators =
        r#"--set-json=config.operators=[{}, {"namespace": "default", "serviceAccount": "second"}]"#;
    run(
        plane,
        "helm",
        &["install", "flink-admission", "chart", operators],
    );
    // With no Service, a call fails before it connects to anything.
    plane.api.delete(&path_of(&manifest("service"))).ok();
    let apis = ["second", "flux"].map(|name| {
        plane
            .api
            .apply(&account(&format!("default/{name}"), &["* *"]));
        plane.api.as_account("default", name)
    });
    for api in &apis {
        eventually("the rights", || {
            api.dry_run(&snapshot()).is_ok().then_some(())
        });
    }
    eventually("the webhooks", || {
        let reply = apis[1].dry_run(&flink("FlinkDeployment", &json!({})));
        (reply.status == 500).then_some(())
    });
    apis
}

fn flink(kind: &str, labels: &Value) -> Value {
    json!({
        "apiVersion": "flink.apache.org/v1beta1", "kind": kind,
        "metadata": {"namespace": "default", "name": "orders", "labels": labels}, "spec": {},
    })
}

fn snapshot() -> Value {
    flink("FlinkStateSnapshot", &json!({}))
}

/// A blue-green child's create, and the update that suspends it. Gives the webhook that refused.
fn switch(api: &Api) -> Option<String> {
    let child = flink(
        "FlinkDeployment",
        &json!({"flink/blue-green-deployment-type": "BLUE"}),
    );
    let suspend = json!({"spec": {"job": {"state": "suspended"}}});
    called(api.create(&child)).or_else(|| called(api.merge_patch(&path_of(&child), &suspend)))
}

#[test]
fn an_outage_stops_neither_the_operator_nor_a_snapshot() {
    let plane = cluster(Release::Current);
    let [operator, tool] = outage(&plane);
    for kind in ["FlinkDeployment", "FlinkSessionJob"] {
        assert_eq!(called(operator.dry_run(&flink(kind, &json!({})))), None);
    }
    for other in [&tool, &plane.api] {
        assert_eq!(called(other.dry_run(&snapshot())), None);
        assert_eq!(switch(other).as_deref(), Some("resources"));
    }
    assert_eq!(switch(&operator), None);
}

#[test]
fn on_an_old_server_an_outage_stops_neither_a_switch_nor_a_snapshot() {
    let plane = cluster(Release::Old);
    let [operator, _] = outage(&plane);
    assert_eq!(called(operator.create(&snapshot())), None);
    assert_eq!(switch(&operator), None);
}

#[test]
fn a_pod_reaches_one_webhook_at_most() {
    let plane = cluster(Release::Current);
    let pod = |namespace: &str, labels: &Value| {
        called(plane.api.dry_run(&json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": "a", "labels": labels},
            "spec": {"containers": [{"name": "a", "image": "a"}]},
        })))
    };
    let (flink, operator) = ("flink-native-kubernetes", "flink-kubernetes-operator");
    let cases = [
        (
            json!({"flink-admission/inject": "true", "type": flink, "app.kubernetes.io/name": operator}),
            "labelled-pods",
        ),
        (
            json!({"type": flink, "app.kubernetes.io/name": operator}),
            "flink-pods",
        ),
        (json!({"type": "flink-standalone-kubernetes"}), "flink-pods"),
        (json!({"app.kubernetes.io/name": operator}), "operator-pods"),
        (
            json!({"flink-admission/inject": "false", "type": flink}),
            "none",
        ),
        (
            json!({"flink-admission/inject": "false", "app.kubernetes.io/name": operator}),
            "none",
        ),
        (
            manifest("deployment")["spec"]["template"]["metadata"]["labels"].take(),
            "none",
        ),
        (json!({}), "none"),
    ];
    // With only one webhook set to Fail, a failure shows that the pod matches that one.
    for strict in ["labelled-pods", "flink-pods", "operator-pods"] {
        register(&plane.api, "pod-webhook", |webhook| {
            let is_strict = webhook["name"].as_str().unwrap().starts_with(strict);
            webhook["failurePolicy"] = json!(if is_strict { "Fail" } else { "Ignore" });
        });
        let (probe, _) = cases
            .iter()
            .find(|(_, expected)| *expected == strict)
            .unwrap();
        eventually("the registration", || {
            pod("default", probe).filter(|name| name == strict)
        });
        for (labels, expected) in &cases {
            assert_eq!(
                pod("default", labels).is_some(),
                *expected == strict,
                "{strict}: {labels}"
            );
            assert_eq!(pod("kube-system", labels), None);
        }
    }
}
