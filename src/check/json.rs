//! The report as our own JSON.

use std::io::{self, Write};

use serde::Serialize;

use super::{Located, Report};
use crate::engine::finding::Severity;

#[derive(Serialize)]
struct Findings<'a> {
    findings: Vec<Row<'a>>,
}

#[derive(Serialize)]
pub struct Row<'a> {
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

pub fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    write_pretty(
        &Findings {
            findings: rows(report),
        },
        out,
    )
}

pub fn rows(report: &Report) -> Vec<Row<'_>> {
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
    rows.collect()
}

pub fn write_pretty(document: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    // JSON allows the control characters from U+007F in a string, but a terminal acts on them.
    let is_raw_control = |c: char| c.is_control() && c != '\n';
    for part in serde_json::to_string_pretty(document)?.split_inclusive(is_raw_control) {
        write!(out, "{}", part.trim_end_matches(is_raw_control))?;
        if let Some(control) = part.chars().next_back().filter(|c| is_raw_control(*c)) {
            write!(out, "\\u{:04x}", u32::from(control))?;
        }
    }
    writeln!(out)
}
