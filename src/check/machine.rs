//! The report for programs: our own JSON, and SARIF 2.1.0.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Entry, Located, Report};
use crate::engine::{finding::Severity, rules};

const NOT_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

#[derive(Serialize)]
struct Findings<'a> {
    findings: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    file: Option<&'a str>,
    line: Option<usize>,
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
    rule: &'a str,
    severity: Severity,
    path: String,
    message: &'a str,
    fix: &'a str,
}

pub fn write_json(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let rows = report.findings().map(
        |(
            entry,
            Located {
                severity,
                finding,
                excerpt,
            },
        )| Row {
            file: entry.file.as_deref(),
            line: excerpt.as_ref().map(|excerpt| excerpt.line),
            kind: entry.kind,
            namespace: &entry.namespace,
            name: &entry.name,
            rule: finding.rule.id,
            severity: *severity,
            path: finding.path.to_string(),
            message: &finding.message,
            fix: &finding.fix,
        },
    );
    write(
        &Findings {
            findings: rows.collect(),
        },
        out,
    )
}

pub fn write_sarif(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let rules = rules::all().map(|rule| {
        json!({
            "id": rule.id,
            "shortDescription": {"text": rule.cause},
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
    write(
        &json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}),
        out,
    )
}

fn result(
    entry: &Entry,
    Located {
        severity,
        finding,
        excerpt,
    }: &Located,
) -> Value {
    let object = format!("{}/{}/{}", entry.kind, entry.namespace, entry.name);
    let mut location = json!({"logicalLocations": [{"fullyQualifiedName": object}]});
    if let (Some(file), Some(excerpt)) = (&entry.file, excerpt) {
        let uri = utf8_percent_encode(file.trim_start_matches("./"), NOT_IN_PATH).to_string();
        location["physicalLocation"] =
            json!({"artifactLocation": {"uri": uri}, "region": {"startLine": excerpt.line}});
    }
    json!({
        "ruleId": finding.rule.id,
        "level": level(*severity),
        "message": {"text": format!("{}: {} Fix: {}", finding.path, finding.message, finding.fix)},
        "locations": [location],
    })
}

fn level(severity: Severity) -> &'static str {
    if severity == Severity::Deny {
        "error"
    } else {
        "warning"
    }
}

fn write(document: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    writeln!(out)
}
