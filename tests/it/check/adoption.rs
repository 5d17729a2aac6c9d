//! What lets a team with old findings use `check`, and what keeps it from passing by mistake.

use std::fs;

use super::{FAULTY, check, findings};
use crate::support::{Folder, Output, assert_contains, binary, deployment, run};

const MISSPELT: &str = "spec: {flinkConfiguration: {heartbeat.timeuot: 1m}}";

fn check_in(folder: &Folder, arguments: &[&str]) -> Output {
    run(
        binary().current_dir(&folder.0).arg("check").args(arguments),
        "",
    )
}

fn rules(output: &Output) -> Vec<String> {
    let rule = |finding: serde_json::Value| finding["rule"].as_str().unwrap().to_owned();
    findings(output).into_iter().map(rule).collect()
}

#[test]
fn fail_on_warn_fails_for_a_warning() {
    let codes = |changes| {
        ["deny", "warn"]
            .map(|level| check(&["--fail-on", level], deployment(changes).to_string()).code)
    };
    assert_eq!(codes(MISSPELT), [0, 1]);
    assert_eq!(codes(""), [0, 0]);
}

#[test]
fn an_input_with_no_resource_gets_a_warning() {
    for input in [
        "",
        "\n",
        "---\n# Source: a.yaml\n---\n",
        "{apiVersion: v1, kind: Service}",
    ] {
        let output = check(&["--output=json"], input);
        assert_eq!(
            (output.code, rules(&output)),
            (0, vec!["input/empty".into()]),
            "{input}"
        );
        assert_eq!(check(&["--fail-on=warn"], input).code, 1);
    }
    assert_contains(
        &check(&[], "").stdout,
        &["warning[input/empty]", "Standard input is empty"],
    );

    let folder = Folder::new();
    assert_eq!(rules(&check_in(&folder, &[".", "-ojson"])), ["input/empty"]);
    folder.write("orders.yaml", deployment("").to_string());
    assert_eq!(rules(&check_in(&folder, &[".", "-ojson"])), [""; 0]);
    assert_eq!(
        rules(&check_in(&folder, &[".", "-", "-ojson"])),
        ["input/empty"]
    );
}

#[test]
fn an_absent_config_dir_gets_a_warning() {
    let folder = Folder::new();
    folder.write(
        "settings",
        "operators: [{configDir: operator, version: 1.15.0}]",
    );
    folder.write(
        "orders.yaml",
        deployment("spec: {taskManager: {resource: {memory: 768m}}}").to_string(),
    );
    let arguments = ["orders.yaml", "--config=settings"];
    let output = check_in(&folder, &arguments);
    assert_eq!(output.code, 0);
    assert_contains(
        &output.stdout,
        &[
            "warning[input/no-defaults]",
            "operator",
            "warning[memory/fit]",
        ],
    );

    folder.write("operator/flink-conf.yaml", "parallelism.default: 1");
    let output = check_in(&folder, &arguments);
    assert_contains(
        &output.stdout,
        &["error[memory/fit]", "1 denial, 0 warnings"],
    );
}

#[test]
fn exclude_leaves_files_out() {
    let folder = Folder::new();
    folder.write("jobs/orders.yaml", deployment("").to_string());
    folder.write("jobs/old/a.yaml", FAULTY);
    folder.write("jobs/b.draft.yaml", FAULTY);
    assert_contains(
        &check_in(&folder, &["."]).stdout,
        &["3 resources checked: 2 denials"],
    );
    let output = check_in(
        &folder,
        &[".", "--exclude=jobs/old/**", "--exclude=*.draft.yaml"],
    );
    assert_contains(&output.stdout, &["1 resource checked: 0 denials"]);

    let output = check_in(&folder, &[".", "--exclude=a["]);
    assert_eq!(output.code, 2);
    assert_contains(&output.stderr, &["unclosed character class"]);
}

#[test]
fn a_baseline_hides_what_it_lists_and_nothing_else() {
    let folder = Folder::new();
    folder.write("jobs/a.yaml", FAULTY);
    let written = check_in(&folder, &["jobs", "--write-baseline=known.json"]);
    assert_eq!(written.code, 0, "{written:?}");
    let again = || {
        check_in(
            &folder,
            &["jobs", "--baseline=known.json", "--fail-on=warn"],
        )
    };
    assert_eq!(again().code, 0);

    // The finding moves to another file and another line.
    fs::remove_file(folder.0.path().join("jobs/a.yaml")).unwrap();
    folder.write("jobs/b.yaml", format!("# A comment.\n{FAULTY}"));
    assert_contains(
        &again().stdout,
        &["0 denials, 0 warnings, and 1 in the baseline"],
    );

    for new in [FAULTY.to_owned(), FAULTY.replace("orders", "payments")] {
        folder.write("jobs/c.yaml", new);
        let output = again();
        assert_eq!(output.code, 1);
        assert_contains(
            &output.stdout,
            &["jobs/c.yaml", "1 denial, 0 warnings, and 1 in the baseline"],
        );
    }

    folder.write(
        "jobs/b.yaml",
        FAULTY.replace("parallelism: 0", "parallelism: 1"),
    );
    assert_contains(
        &again().stderr,
        &["1 of the baseline's findings did not occur"],
    );
}

#[test]
fn a_baseline_does_not_hide_a_warning_that_became_a_denial_or_an_empty_input() {
    let folder = Folder::new();
    folder.write("lenient", "rules: {size/replicas: warn}");
    folder.write("a.yaml", FAULTY);
    check_in(
        &folder,
        &["a.yaml", "-", "--config=lenient", "--write-baseline=known"],
    );
    let output = check_in(&folder, &["a.yaml", "-", "--baseline=known", "-ojson"]);
    assert_eq!(rules(&output), ["input/empty", "size/replicas"]);
}

#[test]
fn a_baseline_that_cannot_be_used_is_an_error() {
    let folder = Folder::new();
    folder.write("a.yaml", FAULTY);
    folder.write("merged", "<<<<<<< HEAD");
    folder.write("later", r#"{"format": 2}"#);
    for (file, reason) in [
        ("absent", "No such file"),
        ("merged", "not what --write-baseline writes"),
        ("later", "format 2"),
    ] {
        let output = check_in(&folder, &["a.yaml", "--baseline", file]);
        assert_eq!(output.code, 2);
        assert_contains(&output.stderr, &[file, reason]);
    }

    // A run that could not read everything would drop that part's findings from the file.
    let output = check_in(
        &folder,
        &["a.yaml", "absent.yaml", "--write-baseline=later"],
    );
    assert_eq!(output.code, 2);
    assert_eq!(
        fs::read_to_string(folder.0.path().join("later")).unwrap(),
        r#"{"format": 2}"#
    );
}

#[test]
fn writing_a_baseline_loses_nothing() {
    let folder = Folder::new();
    let (manifest, known) = (
        folder.write("a.yaml", FAULTY),
        folder.0.path().join("known"),
    );
    let output = check_in(&folder, &["--write-baseline", "a.yaml", "."]);
    assert_eq!(output.code, 2);
    assert_contains(&output.stderr, &["not what --write-baseline writes"]);
    assert_eq!(fs::read_to_string(manifest).unwrap(), FAULTY);

    check_in(&folder, &["a.yaml", "--write-baseline=known"]);
    let output = check_in(&folder, &["-", "--write-baseline=known"]);
    assert_contains(&output.stderr, &["the baseline was not written"]);
    assert_contains(&fs::read_to_string(known).unwrap(), &["size/replicas"]);
}

#[test]
fn what_the_configuration_leaves_out_does_not_count_as_checked() {
    let output = check(&["--namespace=kube-system"], FAULTY);
    assert_contains(
        &output.stdout,
        &["warning[input/empty]", "0 resources checked"],
    );
}

#[test]
fn another_applications_broken_config_map_fails_no_run_but_a_broken_role_does() {
    let folder = Folder::new();
    folder.write("orders.yaml", deployment("").to_string());
    folder.write(
        "other.yaml",
        "apiVersion: v1\nkind: ConfigMap\ndata:\n  a: b: c\n",
    );
    assert_eq!(check_in(&folder, &["."]).code, 0);
    folder.write(
        "other.yaml",
        "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nrules: a: b\n",
    );
    assert_contains(&check_in(&folder, &["."]).stderr, &["other.yaml: line 3"]);
}

#[test]
fn the_pre_commit_hooks_find_a_fault_anywhere_in_a_repository() {
    let folder = Folder::new();
    folder.write("deep/down/a.yaml", FAULTY);
    let hooks = fs::read_to_string(harness::repository(".pre-commit-hooks.yaml")).unwrap();
    let hooks: serde_json::Value = serde_saphyr::from_str(&hooks).unwrap();
    assert_eq!(hooks.as_array().unwrap().len(), 2);
    for hook in hooks.as_array().unwrap() {
        assert_eq!(hook["entry"], "flink-admission check");
        let arguments: Vec<_> = hook["args"]
            .as_array()
            .unwrap()
            .iter()
            .map(|word| word.as_str().unwrap())
            .collect();
        assert_contains(
            &check_in(&folder, &arguments).stdout,
            &["error[size/replicas]"],
        );
    }
}
