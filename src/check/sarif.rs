//! The report as SARIF 2.1.0, in the form that GitHub's code scanning takes.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Entry, Located, Report, json};
use crate::engine::{finding::Severity, rules};

const NOT_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let rules = rules::all().map(|rule| {
        json!({
            "id": rule.id,
            "shortDescription": {"text": rule.cause},
            "fullDescription": {"text": rule.cause},
            "help": {"text": rule.fix},
            "defaultConfiguration": {"level": level(rule.severity)},
        })
    });
    let errors = report
        .problems
        .iter()
        .map(|problem| json!({"level": "error", "message": {"text": problem.to_string()}}));
    let run = json!({
        "tool": {"driver": {"name": "flink-admission", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Value>()}},
        "invocations": [{"executionSuccessful": !report.is_incomplete(), "toolExecutionNotifications": errors.collect::<Value>()}],
        "results": report.findings().map(|(entry, located)| result(entry, located)).collect::<Value>(),
    });
    json::write_pretty(
        &json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}),
        out,
    )
}

fn result(entry: &Entry, located: &Located) -> Value {
    let line = located.excerpt.as_ref().map_or(1, |excerpt| excerpt.line);
    let mut location = json!({
        "physicalLocation": {"artifactLocation": {"uri": uri(entry)}, "region": {"startLine": line}},
    });
    if let Some(object) = entry.object() {
        location["logicalLocations"] = json!([{"fullyQualifiedName": object}]);
    }
    json!({
        "ruleId": located.finding.rule.id,
        "level": level(located.severity),
        "message": {"text": located.sentence()},
        "locations": [location],
    })
}

/// GitHub refuses the whole upload if one result has no file, so what has none gets a made-up one.
fn uri(entry: &Entry) -> String {
    let (scheme, path) = match entry.file_from_here() {
        Some(file) if file.starts_with('/') => ("file://", file),
        Some(file) => ("", file),
        None => ("", entry.object().unwrap_or("input".into())),
    };
    format!("{scheme}{}", utf8_percent_encode(&path, NOT_IN_PATH))
}

fn level(severity: Severity) -> &'static str {
    if severity == Severity::Deny {
        "error"
    } else {
        "warning"
    }
}
