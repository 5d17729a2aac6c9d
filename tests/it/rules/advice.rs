//! Whoever follows one of our fixes to the letter keeps the job's state, or is told that it is lost.

use std::{fs, path::Path};

use harness::{files_in, repository};
use regex::Regex;
use serde_json::Value;

use crate::support::{assert_contains, binary, deployment, run};

/// The steps that lose or rewind a running job's state.
const RISKY: &str = concat!(
    r"(?i)`(?:upgradeMode: )?stateless`|`(?:job\.)?allowNonRestoredState`(?:,| to)",
    r"|\bdelete (?:it|the)|create it again|re-?create|\brenam\w+ (?:it|the|a|or)\b",
    r"|(?:turn|switch|disable) (?:off )?(?:HA|high availability) off|(?:turn off|disable) (?:HA|high availability)",
    r"|(?:rais|chang|lower)\w+ the maximum|set `job.initialSavepointPath`",
    r"|use native mode|native mode works|(?:set|take) `mode:|run the job as an application",
    r"|an emptyDir|(?:an|with) `ephemeral`|or remove the mount",
);

/// The sentences in the string literals below a directory, less its tests. Many fixes are worded
/// only when a finding is made, so the source is the one place that has them all.
fn sentences(directory: &Path) -> Vec<String> {
    let literal = Regex::new(r#"(?s)"(?: |\\n)?([A-Z](?:[^"\\]|\\.)*\.)(?:\\n)?""#).unwrap();
    let line_break = Regex::new(r"\\\n\s*").unwrap();
    let mut found = Vec::new();
    for file in files_in(directory) {
        if file.file_stem().unwrap() == "tests" {
            continue;
        }
        if file.is_dir() {
            found.extend(sentences(&file));
        } else if file.extension().is_some_and(|extension| extension == "rs") {
            let source = fs::read_to_string(&file).unwrap();
            let texts = literal.captures_iter(&source);
            found.extend(texts.map(|text| line_break.replace_all(&text[1], "").into_owned()));
        }
    }
    found
}

#[test]
fn a_fix_that_can_lose_state_says_so() {
    let (risky, loss) = (
        Regex::new(RISKY).unwrap(),
        Regex::new(r"\blos(?:es?|t|ing)\b").unwrap(),
    );
    let all = ["engine", "flink", "kubernetes", "why"]
        .map(|module| sentences(&repository("src").join(module)))
        .concat();
    assert!(all.len() > 300, "{}", all.len());
    let silent = all
        .iter()
        .filter(|text| risky.is_match(text) && !loss.is_match(text));
    assert_eq!(silent.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_rule_gives_the_way_that_keeps_state_first_and_in_one_warning() {
    let output = run(binary().args(["check", "-", "--output=sarif"]), "");
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let risky = Regex::new(RISKY).unwrap();
    for rule in report["runs"][0]["tool"]["driver"]["rules"]
        .as_array()
        .unwrap()
    {
        let [id, fix] = [&rule["id"], &rule["help"]["text"]].map(|text| text.as_str().unwrap());
        let line = format!("[{id}] Fix: {fix}");
        assert!(!risky.is_match(fix.split(". ").next().unwrap()), "{line}");
        // A longer warning is cut, and its end says what would be lost.
        assert!(line.len() <= 256, "{line}");
    }
}

#[test]
fn correcting_an_option_that_the_state_depends_on_comes_with_a_caution() {
    for (option, caution) in [
        ("pipeline.max-paralelism: '720'", "With another maximum"),
        (
            "state.backend.type: rocks",
            "only from a canonical savepoint",
        ),
        ("high-availability.type: k8s", "finds no state"),
    ] {
        let object = deployment(&format!("spec: {{flinkConfiguration: {{{option}}}}}"));
        let output = run(binary().args(["check", "-"]), object.to_string());
        assert_contains(
            &output.stdout,
            &["the value that the job runs with now", caution],
        );
    }
}
