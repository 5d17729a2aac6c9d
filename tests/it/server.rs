//! The protocol, the logs, the metrics and the configuration file.

use std::{fs, os::unix::fs::symlink};

use harness::eventually;
use serde_json::{Value, json};

use crate::support::{
    Folder, Server, assert_contains, binary, changed, deployment, review, run, sample,
};

const NO_RBAC: &str = "rules: {rbac/service-account: off, rbac/jobmanager: off}\n";

fn faulty() -> Value {
    review(
        &deployment("spec: {job: {parallelism: 0}, flinkConfiguration: {s3.secret-key: hunter2}}"),
        None,
    )
}

#[test]
fn both_http_versions_and_both_review_versions_are_served() {
    let server = Server::offline("", "");
    let builder = || harness::client(server.ca.as_bytes());
    for (client, version) in [
        (builder().http1_only(), reqwest::Version::HTTP_11),
        (builder(), reqwest::Version::HTTP_2),
    ] {
        let url = format!("https://{}/mutate?timeout=10s", server.https);
        let response = client
            .build()
            .unwrap()
            .post(url)
            .body(faulty().to_string())
            .send()
            .unwrap();
        assert_eq!(
            (response.version(), response.status().as_u16()),
            (version, 200)
        );
        assert_eq!(response.headers()["content-type"], "application/json");
    }
    let older = changed(
        sample("deployment-update-nulls"),
        "apiVersion: admission.k8s.io/v1beta1",
    );
    assert_eq!(server.ask("/mutate", &older).patch().len(), 12);
}

#[test]
fn what_is_not_ours_is_admitted_untouched() {
    let server = Server::offline("", "");
    for changes in [
        "kind: {kind: FlinkOther}",
        "kind: {group: example.org}",
        "{operation: DELETE, object: null}",
        "subResource: scale",
        "namespace: kube-system",
        "{kind: {group: '', kind: ConfigMap}, object: {metadata: 7}}",
    ] {
        for route in ["/mutate", "/validate"] {
            let answer = server.ask(
                route,
                &changed(
                    sample("deployment-update-nulls"),
                    &format!("request:\n  {changes}"),
                ),
            );
            assert_eq!(
                (answer.denial(), answer.patch().len(), &*answer.warnings()),
                (None, 0, ""),
                "{changes}"
            );
        }
    }
}

#[test]
fn a_body_that_is_no_review_gets_its_cause() {
    let server = Server::offline("", "");
    let with = |changes| changed(faulty(), changes).to_string();
    for (body, cause) in [
        (String::new(), "EOF"),
        ("7".into(), "expected a JSON object"),
        (with("request: null"), "missing field `request`"),
        (with("request: {uid: ''}"), "uid is empty"),
        (with("apiVersion: v1"), "its apiVersion is `v1`"),
        (with("kind: Pod"), "its kind is `Pod`"),
    ] {
        let (status, text) = server.post("/validate", body);
        assert_eq!(status, 400);
        assert_contains(&text, &["not an AdmissionReview", cause]);
    }
    assert_eq!(
        server.metric(r#"rejected_requests_total{reason="bad_request"}"#),
        6
    );
    assert_eq!(server.post("/other", "").0, 404);
}

#[test]
fn an_object_of_the_wrong_shape_gets_an_answer() {
    let server = Server::offline("", "");
    for (name, object) in [
        ("deployment-create", json!("text")),
        ("deployment-create", Value::Null),
        ("deployment-create", json!({"spec": ["hunter2"]})),
        (
            "deployment-create",
            json!({"metadata": {"labels": "hunter2"}}),
        ),
        (
            "pod-taskmanager",
            json!({"spec": {"containers": [{"env": "hunter2"}]}}),
        ),
    ] {
        let mut review = sample(name);
        review["request"]["object"] = object;
        let answer = server.ask("/mutate", &review);
        assert_eq!(answer.denial(), None);
        assert_contains(&answer.warnings(), &["[request/malformed]", "wrong shape"]);
        assert!(!answer.warnings().contains("hunter2"));
    }
}

#[test]
fn a_decision_is_logged_counted_and_annotated_and_no_value_is() {
    let server = Server::offline(NO_RBAC, "");
    let answer = server.ask("/validate", &faulty());
    let expected = "FlinkDeployment flink/orders would be refused by the operator:\n\
                    [size/replicas] spec.job.parallelism: The parallelism is unset or below 1, so the operator would refuse it.\n  \
                    Fix: Set it to 1 or more. To stop a job, use `job.state: suspended`, \
                    which loses its state unless `upgradeMode` is `savepoint` or `last-state`.";
    assert_eq!(
        (answer.denial(), &answer.0["status"]["code"]),
        (Some(expected), &json!(403))
    );
    assert_eq!(
        answer.0["auditAnnotations"],
        json!({"decision": "denied", "denying-rules": "size/replicas", "warning-rules": "config/secret"})
    );

    let line = eventually("the log line", || {
        server
            .log()
            .into_iter()
            .find(|line| line["uid"] == answer.0["uid"])
    });
    assert_eq!(
        [&line["decision"], &line["name"], &line["denying"]],
        ["denied", "orders", "size/replicas"]
    );
    assert!(!format!("{answer:?}{:?}", server.log()).contains("hunter2"));
    assert_eq!(
        server.metric(
            r#"decisions_total{webhook="validate",kind="FlinkDeployment",decision="denied"}"#
        ),
        1
    );
    assert_eq!(
        server.metric(
            r#"findings_total{kind="FlinkDeployment",rule="config/secret",severity="warn"}"#
        ),
        1
    );
    assert_eq!(
        server.metric(r#"request_duration_seconds_count{webhook="validate"}"#),
        1
    );
}

#[test]
fn warn_mode_admits_and_counts_what_it_would_deny() {
    let server = Server::offline(&format!("{NO_RBAC}mode: warn"), "");
    let answer = server.ask("/validate", &faulty());
    assert_eq!(answer.denial(), None);
    assert_contains(&answer.warnings(), &["Would be denied: [size/replicas]"]);
    assert_eq!(
        server.metric(
            r#"decisions_total{webhook="validate",kind="FlinkDeployment",decision="would_deny"}"#
        ),
        1
    );
    assert_eq!(
        server.metric(
            r#"findings_total{kind="FlinkDeployment",rule="size/replicas",severity="deny"}"#
        ),
        1
    );
}

#[test]
fn the_alerts_name_only_metrics_that_are_exported() {
    let server = Server::offline("", "");
    server.ask("/validate", &faulty());
    let (exported, alerts) = (
        server.probe("/metrics").1,
        fs::read_to_string(harness::repository("deploy/alerts/rules.yaml")).unwrap(),
    );
    let words = alerts.split(|c: char| !c.is_alphanumeric() && c != '_');
    let names: Vec<_> = words
        .filter(|word| word.starts_with("flink_admission_"))
        // A server with no cluster does not audit, and `background_audit` reads that gauge.
        .filter(|name| *name != "flink_admission_audit_resources")
        .map(|name| format!("\n{name}"))
        .collect();
    assert!(names.len() > 4);
    assert_contains(
        &exported,
        &names.iter().map(String::as_str).collect::<Vec<_>>(),
    );
}

#[test]
fn an_edit_applies_through_the_kubelets_symlink_swap_and_a_bad_one_does_not() {
    let volume = Folder::new();
    let root = volume.0.path();
    let publish = |version: &str, text: &str| {
        volume.write(
            &format!("{version}/config.yaml"),
            format!("reloadInterval: 20ms\n{text}"),
        );
        symlink(version, root.join("..new")).unwrap();
        fs::rename(root.join("..new"), root.join("..data")).unwrap();
    };
    publish("1", "");
    symlink("..data/config.yaml", root.join("config.yaml")).unwrap();
    let server = Server::start("", |command, folder| {
        command
            .arg("--config")
            .arg(root.join("config.yaml"))
            .arg("--cluster-state")
            .arg(folder.write("state.yaml", ""));
    });
    let admits = || server.ask("/validate", &faulty()).denial().is_none();
    let logged = |words: &str| {
        eventually(words, || {
            server.log().into_iter().find(|line| {
                line["error"]
                    .as_str()
                    .is_some_and(|text| text.contains(words))
            })
        })
    };
    assert!(!admits());

    publish("2", "namespaces: {exclude: [flink]}");
    eventually("the edit", || admits().then_some(()));

    publish("3", "mode: off");
    logged("line 2: mode: ");
    fs::remove_dir_all(root.join("3")).unwrap();
    logged("No such file");
    assert!(admits());
    assert_eq!(server.metric("config_stale"), 1);
    assert!(server.metric(r#"reload_failures_total{source="config"}"#) >= 2);

    publish("4", "namespaces: {include: [flink]}");
    eventually("the repair", || (!admits()).then_some(()));
    assert_eq!(server.metric("config_stale"), 0);
}

#[test]
fn a_file_that_is_emptied_leaves_the_last_good_configuration_in_force() {
    let config = "reloadInterval: 20ms\nmode: warn\noperators: [{configDir: conf}]";
    let operators_file = "kubernetes.operator.watched.namespaces: other";
    let server = Server::start(config, |command, folder| {
        folder.write("conf/flink-conf.yaml", operators_file);
        // This one has been empty from the start, which is no fault.
        folder.write("conf/config.yaml", "");
        command
            .arg("--cluster-state")
            .arg(folder.write("state.yaml", ""));
    });
    let publish = |file, text: &str, stale| {
        server.folder.write(file, text);
        eventually("the poll", || {
            (server.metric("config_stale") == stale).then_some(())
        });
    };
    let before = server.ask("/validate", &faulty());
    assert_eq!(before.denial(), None);

    for (file, good) in [
        ("config.yaml", config),
        ("conf/flink-conf.yaml", operators_file),
    ] {
        for empty in ["", " \n\n", "# mode: warn\r\n", "---\n", "null\n"] {
            publish(file, empty, 1);
            assert_eq!(server.ask("/validate", &faulty()).0, before.0);
            publish(file, good, 0);
        }
        let says_so = |line: &Value| {
            line["error"]
                .to_string()
                .contains(&format!("{file} has become empty"))
        };
        eventually("the reason", || server.log().into_iter().find(says_so));
    }

    server.folder.write("config.yaml", "{}");
    eventually("the defaults", || {
        server.ask("/validate", &faulty()).denial().map(drop)
    });
}

#[test]
fn a_bad_configuration_stops_the_start_naming_line_and_key() {
    for (text, cause) in [
        (
            "mode: warn\nnamespace: {}",
            "line 2: namespace: unknown field",
        ),
        (
            "operators:\n  - version: latest",
            "line 2: operators[0].version: not an operator version",
        ),
        (
            "\n\nrules: {rbac/node: deny}",
            "line 3: rules.rbac/node: there is no rule `rbac/node`; the nearest is `rbac/nodes`",
        ),
        (
            "reloadInterval: 0s",
            "line 1: reloadInterval: not a duration",
        ),
        ("mode: warn\nmode: enforce", "line 2: "),
        (
            "plugins:\n  catalog:\n    a: {url: 'http://m.test/a.jar'}",
            "line 3: plugins.catalog.a: ",
        ),
    ] {
        let folder = Folder::new();
        let mut command = binary();
        command
            .args(["serve", "--tls-cert=c", "--tls-key=k", "--config"])
            .arg(folder.write("config.yaml", text));
        let output = run(&mut command, "");
        assert_contains(&output.stderr, &[&format!("config.yaml: {cause}")]);
        assert_eq!(output.code, 2);
    }
}
