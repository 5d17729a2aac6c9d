//! `--flink-version` and `--operator-version`.

use std::fmt::Display;

use serde_json::Value;

use crate::support::{assert_contains, binary, deployment, run};

/// `SEVERITY RULE` for each finding.
fn findings(flags: &str, input: impl Display) -> Vec<String> {
    let output = run(
        binary()
            .args(["check", "-", "--output=json"])
            .args(flags.split_whitespace()),
        input.to_string(),
    );
    let report: Value = serde_json::from_str(&output.stdout).expect(&output.stderr);
    let head = |finding: &Value| {
        format!(
            "{} {}",
            finding["severity"].as_str().unwrap(),
            finding["rule"].as_str().unwrap()
        )
    };
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(head)
        .collect()
}

#[test]
fn the_version_and_the_images_tag_are_upgraded_and_nothing_else() {
    for image in [
        "flink:1.20.3-java17",
        "r.test/data/flink:1.20.3-acme3",
        "r.test/orders:7",
    ] {
        assert_eq!(
            findings(
                "--flink-version 2.2",
                deployment(&format!("spec: {{image: '{image}'}}"))
            ),
            [""; 0]
        );
    }
    let plugin = "containerized.master.env.ENABLE_BUILT_IN_PLUGINS: flink-s3-fs-presto-1.20.3.jar";
    let job = deployment(&format!(
        "spec: {{image: 'flink:1.20.3', flinkConfiguration: {{{plugin}}}}}"
    ));
    assert_eq!(findings("", &job), [""; 0]);
    for release in ["2.2", "v2_2", "1.20.4"] {
        assert_eq!(
            findings(&format!("--flink-version {release}"), &job),
            ["deny plugins/release"]
        );
    }
}

#[test]
fn the_operators_release_is_assumed_with_no_configuration() {
    let job = deployment("");
    assert_eq!(
        findings("--flink-version 2.2 --operator-version 1.12", &job),
        ["deny spec/invalid-value"]
    );
    assert_eq!(
        findings("--flink-version 2.2 --operator-version 1.13", &job),
        [""; 0]
    );

    let session_job = "{apiVersion: flink.apache.org/v1beta1, kind: FlinkSessionJob, metadata: {name: a, namespace: flink}, \
                       spec: {deploymentName: orders, job: {parallelism: 1, jarURI: 'http://jars.test/a.jar'}}}";
    let both = format!("{}\n---\n{session_job}", deployment("spec: {job: null}"));
    assert_eq!(
        findings("--operator-version 1.14 --flink-version 2.2", &both),
        [""; 0]
    );
    assert_eq!(
        findings("--operator-version 1.16", &both),
        ["deny session-job/jar-uri"]
    );
}

#[test]
fn a_release_that_is_none_is_an_error() {
    for (flag, value, words) in [
        ("--flink-version", "2", "not a Flink release"),
        ("--flink-version", "2.2.x", "not a Flink release"),
        ("--operator-version", "latest", "not an operator version"),
    ] {
        let output = run(binary().args(["check", "-", flag, value]), "");
        assert_eq!(output.code, 2);
        assert_contains(&output.stderr, &[words]);
    }
}
