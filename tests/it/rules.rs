//! The rules, through `check`. Each case is a change to one valid resource, with every finding that
//! it must give.

mod advice;
mod combinations;
mod configuration;
mod other_kinds;
mod pods;
mod schema;
mod spec;
mod state;

use serde_json::Value;

use crate::support::{Folder, assert_contains, binary, deployment, review, run};

/// What a resource is judged against.
#[derive(Clone, Default)]
struct Setting {
    config: String,
    /// More manifests among the inputs.
    beside: String,
}

impl Setting {
    /// A configured operator of this release whose defaults are known to be none.
    fn release(version: &str) -> Self {
        Self::config(&format!(
            "operators: [{{version: '{version}', defaults: none}}]"
        ))
    }

    /// An operator of which nothing is known.
    fn unknown() -> Self {
        Self::config("operators: [{}]")
    }

    fn config(config: &str) -> Self {
        Self {
            config: config.into(),
            ..Self::default()
        }
    }

    fn beside(manifests: impl std::fmt::Display) -> Self {
        Self {
            beside: manifests.to_string(),
            ..Self::default()
        }
    }

    fn level(level: &str) -> Self {
        Self::beside(format_args!(
            "{{apiVersion: v1, kind: Namespace, metadata: {{name: flink, labels: {{pod-security.kubernetes.io/enforce: {level}}}}}}}"
        ))
    }

    /// Each expectation is `SEVERITY RULE PATH`, then after ` | ` parts of its message or fix.
    #[track_caller]
    fn judge(&self, input: &Value, expected: &[&str]) {
        let folder = Folder::new();
        let mut command = binary();
        command
            .args(["check", "--output=json", "-"])
            .arg(folder.write("beside.yaml", &self.beside));
        let output = run(
            command
                .arg("--config")
                .arg(folder.write("config.yaml", &self.config)),
            input.to_string(),
        );
        let report: Value = serde_json::from_str(&output.stdout).expect(&output.stderr);
        let findings = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["file"] == "<stdin>");
        let text = |finding: &Value, fields: &[&str]| {
            fields
                .iter()
                .map(|field| finding[field].as_str().unwrap())
                .collect::<Vec<_>>()
                .join(" ")
        };
        let found: Vec<_> = findings
            .map(|finding| {
                (
                    text(finding, &["severity", "rule", "path"]),
                    text(finding, &["message", "fix"]),
                )
            })
            .collect();

        let heads: Vec<_> = expected
            .iter()
            .map(|line| line.split(" | ").next().unwrap())
            .collect();
        assert_eq!(
            found.iter().map(|(head, _)| head).collect::<Vec<_>>(),
            heads,
            "{found:#?}\n{}",
            output.stderr
        );
        for ((_, words), line) in found.iter().zip(expected) {
            assert_contains(words, &line.split(" | ").skip(1).collect::<Vec<_>>());
        }
        assert_eq!(
            output.code,
            i32::from(heads.iter().any(|head| head.starts_with("deny"))),
            "{}",
            output.stderr
        );
    }

    #[track_caller]
    fn spec(&self, changes: &str, expected: &[&str]) {
        self.judge(&with_spec(changes), expected);
    }

    #[track_caller]
    fn options(&self, options: &str, expected: &[&str]) {
        self.spec(&format!("flinkConfiguration: {{{options}}}"), expected);
    }
}

/// `check` with no configuration, which assumes the stock chart's defaults.
fn stock() -> Setting {
    Setting::default()
}

/// A Flink that the CRDs of old operators have.
const OLD_FLINK: &str = "image: 'flink:1.17', flinkVersion: v1_17";

fn with_spec(changes: &str) -> Value {
    deployment(&format!("spec: {{{changes}}}"))
}

/// The update to `new` of a resource that the operator last reconciled as `old`.
fn update(old: &Value, mut new: Value) -> Value {
    let last = serde_json::json!({"spec": old["spec"], "resource_metadata": {}});
    new["status"]["reconciliationStatus"]["lastReconciledSpec"] = last.to_string().into();
    review(&new, Some(old))
}

#[test]
fn the_valid_deployment_and_a_canary_pass() {
    stock().spec("", &[]);
    stock().judge(
        &deployment("{spec: null, metadata: {labels: {flink.apache.org/canary: 'true'}}}"),
        &[],
    );
}

#[test]
fn all_findings_come_together() {
    stock().spec(
        "serviceAccount: null, flinkVersion: null, job: {parallelism: 0}",
        &[
            "deny spec/service-account spec.serviceAccount",
            "deny spec/flink-version spec.flinkVersion",
            "deny size/replicas spec.job.parallelism",
        ],
    );
}

#[test]
fn the_configuration_and_the_annotation_set_a_severity() {
    let (fault, ignoring) = (
        with_spec("job: {parallelism: 0}"),
        "{metadata: {annotations: {flink-admission/ignore: size/replicas}}}",
    );
    let ignoring = crate::support::changed(fault.clone(), ignoring);
    let (denied, warned) = (
        ["deny size/replicas spec.job.parallelism"],
        ["warn size/replicas spec.job.parallelism"],
    );
    Setting::config("rules: {size/replicas: warn}").judge(&fault, &warned);
    Setting::config("rules: {size/replicas: off}").judge(&fault, &[]);
    Setting::config("rules: {size/replicas: false}").judge(&fault, &[]);
    Setting::config("rules: {spec/image-version: deny}").spec(
        "image: 'flink:2.1.1'",
        &["deny spec/image-version spec.flinkVersion"],
    );
    stock().judge(&ignoring, &warned);
    Setting::config("unignorable: [size/replicas]").judge(&ignoring, &denied);
    Setting::config("unignorable: ['*']").judge(&ignoring, &denied);
    Setting::config("mode: warn").judge(&fault, &denied);
}

#[test]
fn a_suspended_job_may_have_pods_that_would_fail() {
    let small = "taskManager: {resource: {memory: 768m}}, job: {state: suspended}";
    stock().spec(
        small,
        &["warn memory/fit spec.taskManager.resource.memory | once the job is resumed"],
    );
}

#[test]
fn a_namespace_that_no_operator_watches_is_a_warning() {
    Setting::config("operators: [{watchNamespaces: [other]}]").spec(
        "",
        &["warn operator/unwatched metadata.namespace | nothing will reconcile"],
    );
}

#[cfg(feature = "lab")]
mod lab {
    use super::*;

    #[test]
    fn no_complete_example_of_upstream_is_denied() {
        let examples = harness::upstream("examples");
        let folder = Folder::new();
        let newest = folder.write(
            "config.yaml",
            "operators: [{version: 1.15.0, defaults: none}]",
        );
        let files = harness::files_in(&examples);
        assert!(files.len() > 30);
        for file in files {
            // Upstream's scripts put a URL in place of this word.
            let text = std::fs::read_to_string(&file)
                .unwrap()
                .replace("STREAMING_EXAMPLES_JAR_URL", "https://example.org/a.jar");
            for config in [vec![], vec!["--config".as_ref(), newest.as_os_str()]] {
                let output = run(binary().args(["check", "-"]).args(config), &text);
                assert_eq!(
                    output.code,
                    0,
                    "{}\n{}{}",
                    file.display(),
                    output.stdout,
                    output.stderr
                );
                assert!(
                    !output.stdout.starts_with("0 resources"),
                    "{}",
                    file.display()
                );
            }
        }
    }
}
