//! The report as GitHub Actions' workflow commands, which annotate a pull request.

use std::io::{self, Write};

use super::Report;
use crate::{engine::finding::Severity, text::one_line};

pub fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    for (entry, located) in report.findings() {
        let command = match located.severity {
            Severity::Deny => "error",
            Severity::Warn => "warning",
        };
        write!(out, "::{command} ")?;
        if let Some(file) = entry.file_from_here() {
            let line = located.excerpt.as_ref().map_or(1, |excerpt| excerpt.line);
            write!(out, "file={},line={line},", property(&file))?;
        }
        let object = entry
            .object()
            .map(|object| object + ", ")
            .unwrap_or_default();
        let message = data(&(object + &located.sentence()));
        writeln!(
            out,
            "title={}::{message}",
            property(located.finding.rule.id)
        )?;
    }
    for problem in &report.problems {
        writeln!(
            out,
            "::error title=flink-admission::{}",
            data(&problem.to_string())
        )?;
    }
    writeln!(out, "{}", report.summary())
}

/// The runner undoes only these escapes, so a general percent-encoding would show. Any other control
/// character becomes a space.
fn data(text: &str) -> String {
    let escaped = text.replace('%', "%25").replace('\n', "%0A");
    one_line(&escaped, usize::MAX)
}

/// The runner shows a property as it is, so it must hold no line break once its escapes are undone.
fn property(text: &str) -> String {
    let line = one_line(text, usize::MAX);
    data(&line).replace(':', "%3A").replace(',', "%2C")
}
