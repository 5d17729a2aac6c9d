//! The bounds of `docs/reference/limits.md`, on what is sent and on what is answered.

mod bursts;
mod connections;
mod failures;
mod memory;
mod simulated;

use serde_json::{Value, json};

use crate::support::{Server, assert_contains, binary, deployment, review, run, sample};

const NO_RBAC: &str = "rules: {rbac/service-account: off, rbac/jobmanager: off}\n";

fn with_template(spec: &Value) -> Value {
    let mut object = deployment("");
    object["spec"]["podTemplate"] = json!({"spec": spec});
    review(&object, None)
}

/// The answer to a review in which `"@"` stands for a JSON text that a `Value` could not hold.
fn ask_with(server: &Server, path: &str, review: &Value, text: &str) -> String {
    let (status, answer) = server.post(path, review.to_string().replace("\"@\"", text));
    assert_eq!(status, 200, "{answer}");
    answer
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn a_spec_past_a_bound_is_refused_by_that_bound() {
    let (server, resource) = (
        Server::offline(NO_RBAC, ""),
        with_template(&json!({"extra": "@"})),
    );
    let many = |item: &str, count| format!("[{}]", vec![item; count].join(","));
    for path in ["/mutate", "/validate"] {
        assert_contains(
            &ask_with(&server, path, &resource, &nested(97)),
            &[r#""allowed":true"#],
        );
        for (text, cause) in [
            (nested(98), "nested more than 100 levels deep"),
            (nested(1_000_000), "nested more than 100 levels deep"),
            (many("{}", 8000), "more than 8000 maps"),
            (
                many("0", 24_000),
                "more than 24000 values in its pod templates",
            ),
            (many("0", 120_000), "more than 120000 values"),
        ] {
            let answer = ask_with(&server, path, &resource, &text);
            assert_contains(
                &answer,
                &[r#""allowed":false"#, "[request/too-complex] spec", cause],
            );
        }
    }
}

#[test]
fn a_spec_may_hold_two_thousand_containers() {
    let server = Server::offline(NO_RBAC, "");
    let with = |count| {
        let containers =
            (0..count).map(|number| json!({"name": format!("c{number}"), "image": "busybox"}));
        with_template(&json!({"containers": containers.collect::<Vec<_>>()}))
    };
    assert_eq!(server.ask("/validate", &with(2000)).denial(), None);
    let mut update = with(2001);
    update["request"]["operation"] = "UPDATE".into();
    update["request"]["oldObject"] = with(2002)["request"]["object"].take();
    let of_a_stored_job = server.ask("/validate", &update);
    assert_eq!(of_a_stored_job.denial(), None);
    assert_contains(&of_a_stored_job.warnings(), &["[request/too-complex]"]);
    let answer = server.ask("/validate", &with(2001));
    assert_contains(
        answer.denial().unwrap(),
        &["[request/too-complex]", "more than 2000 containers"],
    );
}

#[test]
fn depth_in_what_is_never_built_does_no_harm() {
    let (server, mut pod) = (Server::offline("", ""), sample("pod-taskmanager-plugins"));
    pod["request"]["object"]["metadata"]["managedFields"] = "@".into();
    assert_contains(
        &ask_with(&server, "/mutate", &pod, &nested(1_000_000)),
        &["JSONPatch"],
    );
}

#[test]
fn an_answer_is_bounded_and_counts_what_it_leaves_out() {
    let containers = |count| (0..count).map(|number| json!({"name": format!("no-image-{number}")}));
    let faulty =
        |count| with_template(&json!({"containers": containers(count).collect::<Vec<_>>()}));
    let assert_all_counted = |text: &str| {
        let (listed, count) = text.split_once("Findings left out: ").unwrap();
        let left_out: usize = count.split('.').next().unwrap().parse().unwrap();
        assert_eq!(
            listed.matches("no-image-").count() + left_out,
            150,
            "{text}"
        );
    };

    let server = Server::offline(NO_RBAC, "");
    let answer = server.ask("/validate", &faulty(150));
    assert!(answer.denial().unwrap().len() <= 16 << 10);
    assert_all_counted(answer.denial().unwrap());
    let flood = server.ask("/validate", &faulty(1500));
    assert_contains(
        flood.denial().unwrap(),
        &[
            "[pod/image] spec: This rule has ",
            " more findings, which are not listed",
        ],
    );

    let warnings = Server::offline(&format!("{NO_RBAC}mode: warn"), "")
        .ask("/validate", &faulty(150))
        .warnings();
    assert!(warnings.lines().all(|line| line.len() <= 256));
    assert!(warnings.lines().map(str::len).sum::<usize>() <= 4096);
    assert_all_counted(&warnings);
}

#[test]
fn a_patch_that_would_outgrow_its_object_replaces_the_spec() {
    let (key, server) = ("k".repeat(2000), Server::offline("", ""));
    let sent = with_template(&json!({&key: vec![Value::Null; 2000]}));
    assert_eq!(server.ask("/mutate", &sent).patch().len(), 1);
    assert_eq!(
        server.mutated(&sent),
        with_template(&json!({key: []}))["request"]["object"]
    );
}

#[test]
fn yaml_aliases_cannot_multiply_without_end() {
    let level = |number: usize| {
        format!(
            "l{number}: &l{number} [{}]",
            vec![format!("*l{}", number - 1); 9].join(",")
        )
    };
    let bomb: Vec<_> = ["kind: FlinkDeployment\nl0: &l0 [x]".into()]
        .into_iter()
        .chain((1..12).map(level))
        .collect();
    let output = run(binary().args(["check", "-"]), bomb.join("\n"));
    assert_eq!(output.code, 2);
    assert_contains(&output.stderr, &["line ", "alias"]);
}
