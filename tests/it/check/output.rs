//! The forms of `check`'s report.

use std::{collections::BTreeSet, path::Path};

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
   = fix: Set it to 1 or more. To stop a job, use `job.state: suspended`, which loses its state unless `upgradeMode` is `savepoint` or `last-state`.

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
        "fix": "Set it to 1 or more. To stop a job, use `job.state: suspended`, which loses its state unless `upgradeMode` is `savepoint` or `last-state`.",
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
fn sarif_fits_its_schema_and_every_result_has_a_place() {
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    let (below, outside) = (
        folder.write("a.yaml", FAULTY),
        elsewhere.write("b.yaml", FAULTY),
    );
    let places = |paths: &[&Path], input| {
        let mut command = binary();
        command
            .current_dir(&folder.0)
            .args(["check", "--output=sarif", "-"])
            .args(paths);
        let sarif: Value = serde_json::from_str(&run(&mut command, input).stdout).unwrap();
        // These types are generated from the schema, and drop what it does not have.
        let typed: serde_sarif::sarif::Sarif = serde_json::from_value(sarif.clone()).unwrap();
        assert_eq!(json!(typed), sarif);
        let results = sarif["runs"][0]["results"].as_array().unwrap().iter();
        let places = results.map(|result| &result["locations"][0]["physicalLocation"]);
        let place = |place: &Value| {
            format!(
                "{}:{}",
                place["artifactLocation"]["uri"].as_str().unwrap(),
                place["region"]["startLine"]
            )
        };
        places.map(place).collect::<BTreeSet<_>>()
    };
    assert_eq!(
        places(&[&below, &outside, Path::new("absent.yaml")], FAULTY),
        [
            "a.yaml:12".into(),
            format!("file://{}:12", outside.display()),
            "FlinkDeployment/default/orders:12".into()
        ]
        .into()
    );
    assert_eq!(places(&[], ""), ["input:1".to_owned()].into());
}

#[test]
fn github_gets_one_escaped_command_for_each_finding() {
    let folder = Folder::new();
    folder.write(
        "jobs/a,b: 100%.yaml",
        FAULTY.replace(
            "name: orders",
            "name: orders\n  namespace: \"a\\n::error::b\"",
        ),
    );
    let output = run(
        binary()
            .current_dir(&folder.0)
            .args(["check", "--output=github", "."]),
        "",
    );
    assert_eq!(output.code, 1);
    let expected = "\
::error file=jobs/a%2Cb%3A 100%25.yaml,line=13,title=size/replicas::FlinkDeployment/a :******/orders, spec.job.parallelism: \
The parallelism is unset or below 1, so the operator would refuse it. Fix: Set it to 1 or more. To stop a job, use `job.state: suspended`, which loses its state unless `upgradeMode` is `savepoint` or `last-state`.
1 resource checked: 1 denial, 0 warnings
";
    assert_eq!(output.stdout, expected);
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
        .flat_map(|input| ["text", "json", "sarif", "github"].map(|form| (input, form)))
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

#[test]
fn no_output_holds_a_control_character_of_the_input() {
    const HOSTILE: &str = "\u{1b}[2J\u{9b}\u{7}\r\n::error::x";
    let folder = Folder::new();
    let mut named = harness::documents(FAULTY).remove(0);
    named["metadata"]["name"] = HOSTILE.into();
    named["spec"]["flinkConfiguration"] = json!({HOSTILE: "1"});
    folder.write(&format!("a{HOSTILE}.json"), named.to_string());
    folder.write(&format!("b{HOSTILE}.yaml"), format!("{FAULTY}a: ["));
    let absent = format!("--baseline={HOSTILE}");
    for flag in ["-otext", "-ojson", "-osarif", "-ogithub", &absent] {
        let mut command = binary();
        // As on a terminal, where nothing strips escape sequences.
        command.env("CLICOLOR_FORCE", "1").current_dir(&folder.0);
        let output = run(command.args(["check", ".", flag]), "");
        assert_eq!(output.code, 2);
        let all = output.stdout + &output.stderr;
        for raw in ["\u{1b}[2J", "\u{9b}", "\u{7}", "\r", "\n::error::x"] {
            assert!(!all.contains(raw), "{flag} prints {raw:?} in {all:?}");
        }
    }
}
