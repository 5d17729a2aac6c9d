//! The three forms of `check`'s report.

use serde_json::{Value, json};

use super::{FAULTY, check, findings};
use crate::support::{Folder, assert_contains, binary, run};

#[test]
fn text_points_at_the_source_line() {
    let expected = "\
error[size/replicas]: The parallelism is unset or below 1, so the operator would refuse it.
  --> <stdin>:12:5
   |
12 |     parallelism: 0
   |     ^^^^^^^^^^^^^^ FlinkDeployment default/orders, spec.job.parallelism
   |
   = fix: Set it to 1 or more. To stop a job, use `job.state: suspended`.

1 resource checked: 1 denial, 0 warnings
";
    assert_eq!(check(&[], FAULTY).stdout, expected);
    assert_contains(
        &run(
            binary().args(["check", "-"]).env("CLICOLOR_FORCE", "1"),
            FAULTY,
        )
        .stdout,
        &["\u{1b}["],
    );
}

#[test]
fn json_has_the_fields_of_the_interface() {
    let expected = json!({
        "file": "<stdin>", "line": 12, "kind": "FlinkDeployment", "namespace": "default", "name": "orders",
        "rule": "size/replicas", "severity": "deny", "path": "spec.job.parallelism",
        "message": "The parallelism is unset or below 1, so the operator would refuse it.",
        "fix": "Set it to 1 or more. To stop a job, use `job.state: suspended`.",
    });
    assert_eq!(findings(&check(&["--output", "json"], FAULTY)), [expected]);
}

#[test]
fn sarif_has_the_rule_and_the_place() {
    let folder = Folder::new();
    folder.write("my jobs/a.yaml", FAULTY);
    let output = run(
        binary()
            .current_dir(&folder.0)
            .args(["check", "--output", "sarif", "."]),
        "",
    );
    let sarif: Value = serde_json::from_str(&output.stdout).unwrap();
    let (result, rules) = (
        &sarif["runs"][0]["results"][0],
        &sarif["runs"][0]["tool"]["driver"]["rules"],
    );
    assert_eq!(
        [&sarif["version"], &result["ruleId"], &result["level"]],
        ["2.1.0", "size/replicas", "error"]
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "my%20jobs/a.yaml"}, "region": {"startLine": 12}})
    );
    assert!(
        rules
            .as_array()
            .unwrap()
            .iter()
            .any(|rule| rule["id"] == result["ruleId"])
    );
}

#[test]
fn no_form_repeats_a_secret() {
    let yaml = format!(
        "{FAULTY}    s3.secret-key: hunter2\n  flinkConfiguration:\n    s3.secret-key: hunter2\n  podTemplate:\n    spec:\n      containers:\n        \
         - {{env: [{{name: A, value: hunter2}}], name: b}}\n"
    );
    let one_line = harness::documents(&yaml)[0].to_string();
    for (input, form) in [&yaml, &one_line]
        .into_iter()
        .flat_map(|input| ["text", "json", "sarif"].map(|form| (input, form)))
    {
        let output = check(&["--output", form], input);
        assert_contains(
            &output.stdout,
            &["config/secret", "pod/image", "spec/unknown-field"],
        );
        assert!(
            !format!("{output:?}").contains("hunter2"),
            "{}",
            output.stdout
        );
    }
}
