//! Our answers beside those of the operator's own classes.
//!
//! Each comparison runs twice: on thousands of random inputs in a JVM, and with no JVM on the
//! answers that are recorded in `tests/fixtures/operator`. With `UPDATE=1`, the first records those
//! of its release anew.

mod restarts;
pub mod specs;
mod validator;

use std::{env, fs};

use harness::{files_in, repository};
use serde_json::Value;

const RECORDED: usize = 150;

fn record(topic: &str, version: &str, cases: impl Iterator<Item = Value>) {
    if env::var_os("UPDATE").is_some() {
        let lines: Vec<_> = cases
            .take(RECORDED)
            .map(|case| format!("{case}\n"))
            .collect();
        fs::write(
            repository(&format!("tests/fixtures/operator/{topic}-{version}.jsonl")),
            lines.concat(),
        )
        .unwrap();
    }
}

/// The recorded cases of each release.
fn recorded(topic: &str) -> Vec<(String, Vec<Value>)> {
    let mut releases = Vec::new();
    for file in files_in(repository("tests/fixtures/operator")) {
        let name = file.file_stem().unwrap().to_str().unwrap();
        if let Some(version) = name.strip_prefix(&format!("{topic}-")) {
            let text = fs::read_to_string(&file).unwrap();
            releases.push((
                version.into(),
                text.lines()
                    .map(|line| serde_json::from_str(line).unwrap())
                    .collect(),
            ));
        }
    }
    assert!(
        releases.len() >= 2,
        "the answers of the oldest and the newest release are recorded"
    );
    releases
}
