//! The RBAC verdict with manifests as the cluster's state.

mod configuration;
mod grants;
#[cfg(feature = "lab")]
mod lab;
mod least;
mod manifests;
pub mod objects;
mod operators;

use serde_json::Value;

use crate::support::{Folder, Output, assert_contains, binary, run};

/// The job's Role in the operator's chart.
const STOCK_ROLE: &[&str] = &["* pods,configmaps,deployments,deployments/finalizers"];
/// An operator whose release is known, and whose files a test may add.
const MOUNTED: &str = "operators: [{configDir: operator, version: 1.15.0}]";

/// A configuration, the operator's files beside it, and a cluster's state.
struct Setting {
    folder: Folder,
    state: Vec<Value>,
}

/// The findings about accounts and operators.
#[derive(Debug)]
pub struct Findings(Vec<Value>);

impl Setting {
    fn new(config: &str, state: impl IntoIterator<Item = Vec<Value>>) -> Self {
        let folder = Folder::new();
        folder.write("config.yaml", config);
        Self {
            folder,
            state: state.into_iter().flatten().collect(),
        }
    }

    /// Adds a file of the operator's, for `configDir: operator`.
    fn with_file(self, name: &str, content: &str) -> Self {
        self.folder.write(&format!("operator/{name}"), content);
        self
    }

    fn run(&self, args: &[&str], input: &[Value]) -> Output {
        self.folder
            .write("state.yaml", objects::stream(&self.state));
        let mut command = binary();
        command.current_dir(&self.folder.0).args(args);
        run(
            command.args(["--config=config.yaml", "--cluster-state=state.yaml", "-"]),
            objects::stream(input),
        )
    }

    #[track_caller]
    fn check(&self, input: &[Value]) -> Findings {
        Findings::of(&self.run(&["check", "--output=json"], input))
    }
}

impl Findings {
    /// Reads the output of `check --output=json`.
    #[track_caller]
    pub fn of(output: &Output) -> Self {
        assert!(output.code < 2, "{output:?}");
        let report: Value = serde_json::from_str(&output.stdout).unwrap();
        let is_ours = |finding: &&Value| {
            ["rbac/", "operator/no-account", "operator/unwatched"]
                .iter()
                .any(|group| finding["rule"].as_str().unwrap().starts_with(group))
        };
        Self(
            report["findings"]
                .as_array()
                .unwrap()
                .iter()
                .filter(is_ours)
                .cloned()
                .collect(),
        )
    }

    fn denials(mut self) -> Self {
        self.0.retain(|finding| finding["severity"] == "deny");
        self
    }

    /// Asserts that these are all: for each, its severity and rule, and a part of its message.
    #[track_caller]
    pub fn are(&self, expected: &[(&str, &str)]) {
        let text = |finding: &Value, field| finding[field].as_str().unwrap().to_owned();
        let found = self.0.iter().map(|finding| {
            (
                format!("{} {}", text(finding, "severity"), text(finding, "rule")),
                text(finding, "message"),
            )
        });
        let (mut found, mut expected) = (found.collect::<Vec<_>>(), expected.to_vec());
        found.sort_by(|a, b| a.0.cmp(&b.0));
        expected.sort_by_key(|(head, _)| *head);
        assert!(
            found
                .iter()
                .map(|(head, _)| head)
                .eq(expected.iter().map(|(head, _)| head)),
            "{found:#?}"
        );
        for ((_, message), (_, part)) in found.iter().zip(expected) {
            assert_contains(message, &[part]);
        }
    }
}
